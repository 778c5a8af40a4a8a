use super::id;
use knack_data::labels::{Choice, Label};
use knack_run::workflows::win_rate::ComparedPairs;

/// The earlier policy has the clips from 0, and the later one those from 100.
fn pairs(count: usize) -> ComparedPairs {
    ComparedPairs((0..count).map(|number| (id(number), id(100 + number))).collect())
}

fn label(a: usize, b: usize, choice: Choice) -> Label {
    Label::new(id(a), id(b), choice, "ada")
}

#[test]
fn each_clip_gets_one_partner_and_the_sides_alternate() {
    let (before, after): (Vec<_>, Vec<_>) = pairs(9).0.into_iter().unzip();
    let (first, mut second): (Vec<_>, Vec<_>) =
        ComparedPairs::draw(&before, &after, 1).0.into_iter().unzip();
    assert_ne!(second, after);
    second.sort();
    assert_eq!((first, second), (before, after));
    assert_eq!(pairs(2).with_alternating_sides(), [(id(0), id(100)), (id(101), id(1))]);
}

#[test]
fn the_latest_label_counts_with_a_tie_as_half_and_a_skip_as_nothing() {
    let labels = [
        label(0, 100, Choice::A),
        label(0, 100, Choice::B),
        label(101, 1, Choice::A),
        label(2, 102, Choice::Tie),
        label(3, 103, Choice::A),
        label(4, 104, Choice::Skip),
    ];
    assert_eq!(pairs(6).count_unanswered(&labels), 1);
    let json = pairs(6).win_rate_from_labels(&labels).unwrap().to_json();
    assert_eq!((json["win_rate"].as_f64(), json["pairs"].as_u64()), (Some(0.625), Some(4)));
    assert!(json.get("before_score").is_none());
    let error = pairs(6).win_rate_from_labels(&labels[5..]).unwrap_err();
    assert_eq!(error.to_string(), "no pair was answered, so there is no win rate");
}

#[test]
fn the_words_follow_the_interval() {
    for (count, choice, end) in [
        (10, Choice::B, "It is better."),
        (10, Choice::A, "It is worse."),
        (2, Choice::B, "compare more pairs."),
    ] {
        let labels: Vec<_> = (0..count).map(|at| label(at, 100 + at, choice)).collect();
        let words = pairs(count).win_rate_from_labels(&labels).unwrap().in_words();
        assert!(words.ends_with(end), "{words}");
    }
}

#[test]
fn by_rule_a_small_margin_is_a_tie() {
    // The earlier scores have a standard deviation of 1: two wins, a tie and a loss.
    let scores = [(0, -1.0), (1, 1.0), (2, -1.0), (3, 1.0)].into_iter();
    let scores = scores.chain([(100, 0.0), (101, 3.0), (102, -0.75), (103, -0.25)]);
    let steps = |clip| {
        let (_, mean) = scores.clone().find(|&(number, _)| id(number) == clip).unwrap();
        Ok(vec![mean - 1.0, mean + 1.0])
    };
    let json = pairs(4).win_rate_by_rule(steps).unwrap().to_json();
    for (key, expected) in [("win_rate", 0.625), ("before_score", 0.0), ("after_score", 0.5)] {
        assert!((json[key].as_f64().unwrap() - expected).abs() < 1e-6, "{json}");
    }
}
