use crate::library::{fill, open};
use crate::{assert_refused, seeded};
use knack_data::clip::Id;
use knack_data::labels::{Choice, Judge, Label, exchange};
use proptest::prelude::*;

fn ids() -> [Id; 2] {
    [Id::of(b"a"), Id::of(b"b")]
}

fn exported(labels: &[Label], name: &str) -> Vec<u8> {
    let folder = tempfile::tempdir().unwrap();
    exchange::export(labels, &folder.path().join(name)).unwrap();
    std::fs::read(folder.path().join(name)).unwrap()
}

#[test]
fn a_formula_stays_text_in_a_spreadsheet() {
    let [a, b] = ids();
    let csv = exported(
        &[Label { question: "=1+1".into(), ..Label::new(a, b, Choice::A, "@cmd") }],
        "labels.CSV",
    );
    let csv = String::from_utf8(csv).unwrap();
    assert!(csv.contains(",'=1+1,") && csv.contains(",'@cmd,"), "{csv}");
}

#[test]
fn files_as_people_save_them_read_like_clean_ones() {
    let [a, b] = ids();
    let loud = a.to_string().to_uppercase();
    for text in [
        format!("a,b,choice\n{a},{b},a"),
        format!("\u{feff}sep=;\r\nMy labels;;\r\n\r\n Choice ;B;A;\r\n;;\r\nA; {b} ;{loud};\r\n"),
        format!("Chosen\tRejected\tnote\n{a}\t{b}\tnice\n"),
        format!("[{{\"chosen\": \"{a}\", \"rejected\": \"{b}\"}}]"),
        format!(
            "\n{{\"A\": \"{a}\", \"b\": \"{b}\", \"choice\": \"Left\", \"person\": null}}\r\n\r\n"
        ),
    ] {
        let labels = exchange::parse(text.as_bytes()).unwrap();
        assert!(
            matches!(&labels[..], [label] if (label.a, label.b, label.choice) == (a, b, Choice::A)),
            "{text}"
        );
    }
}

#[test]
fn both_bad_and_a_moment_are_read_as_typed_and_outlast_an_export() {
    let [a, b] = ids();
    let text = format!(
        "a;b;choice;both_bad;moment\n{a};{b};Both_Bad;;\n{a};{b};tie;TRUE;\n{a};{b};a;;1.5"
    );
    let labels = exchange::parse(text.as_bytes()).unwrap();
    let answers: Vec<_> = labels.iter().map(|it| (it.choice, it.both_bad, it.moment)).collect();
    let both_bad = (Choice::Tie, true, None);
    assert_eq!(answers, [both_bad, both_bad, (Choice::A, false, Some(1.5))]);
    for name in ["labels.csv", "labels.jsonl"] {
        assert_eq!(exchange::parse(&exported(&labels, name)).unwrap(), labels);
    }
}

#[test]
fn spaces_after_separators_are_no_part_of_the_text() {
    let [a, b] = ids();
    let header = r#""a", "b", "choice", "question", "reason""#;
    let text = format!("{header}\n{a}, {b}, a, the 5\" step,  \" calm, and \"\"slow\"\", too\"");
    let label = exchange::parse(text.as_bytes()).unwrap().remove(0);
    assert_eq!([label.question, label.reason], ["the 5\" step", " calm, and \"slow\", too"]);
}

#[test]
fn a_bad_row_refuses_the_file_and_is_named() {
    let [a, b] = ids();
    let refused = |text: String, words| assert_refused(exchange::parse(text.as_bytes()), words);
    refused(format!("a,b,choice\n{a},{b},a\n{a},{b},maybe"), &["line 3", "maybe"]);
    refused(format!("a,b,choice\n../../x,{b},a"), &["line 2", "32 hex digits"]);
    refused(format!("a,b,choice\n{a},{a},a"), &["line 2", "different clips"]);
    refused(format!("[{{\"chosen\": \"{a}\"}}]"), &["entry 1", "rejected"]);
    refused("winner,loser\n1,2".into(), &["columns"]);
    refused("<<<<<<< HEAD\n".into(), &["conflict"]);
    let row = format!("{a},{b},a,\"two\nlines\"\n");
    refused(format!("a,b,choice,reason\n{row}<<<<<<< HEAD\n{row}"), &["line 4", "conflict"]);
    refused(format!("<<<<<<< HEAD\na,b,choice,reason\n{row}"), &["line 1", "conflict"]);
    refused("[\n<<<<<<< HEAD\n]".into(), &["line 2", "conflict"]);
    refused("[".repeat(100_000), &["JSON"]);
}

#[test]
fn importing_twice_adds_nothing_and_keeps_repeated_rows() {
    let folder = tempfile::tempdir().unwrap();
    let clips = fill(folder.path(), 2);
    let text = format!("chosen,rejected\n{0},{1}\n{0},{1}\n{0},{2}", clips[0], clips[1], ids()[0]);
    let import = || open(folder.path()).import(exchange::parse(text.as_bytes()).unwrap()).unwrap();
    assert_eq!([import(), import()], [3, 0]);
    assert!(open(folder.path()).problems()[0].contains("1 labels name a clip that is missing"));
}

proptest! {
    #![proptest_config(seeded(64))]

    #[test]
    fn any_text_survives_both_formats(person in "[a-zé=@'][a-z,;\"]{0,8}", question in "[ -~äあ\n\t]{0,30}", seconds in 0.0..99f32) {
        let [a, b] = ids();
        let labels = [Label { question, seconds, judge: Judge::Model, reason: " -a\n<<<<<<< ours\n=======\n>>>>>>> theirs".into(), ..Label::new(a, b, Choice::Tie, &person) }];
        for name in ["labels.csv", "labels.jsonl"] {
            prop_assert_eq!(&exchange::parse(&exported(&labels, name)).unwrap(), &labels);
        }
    }
}
