//! Labels to and from other tools: JSON Lines, CSV, and a JSON list of `chosen` and `rejected`.

use super::{Choice, Judge, Label, Record, VERSION};
use crate::clip::Id;
use crate::csv_text::{self, FRAGILE_STARTS, text};
use anyhow::{Context, Result, bail, ensure};
use knack_infer::files;
use knack_infer::tensor_file;
use serde_json::Value;
use std::collections::{BTreeMap, HashMap, HashSet};
use std::path::Path;

pub const MAX_FILE_BYTES: u64 = 64 << 20;
/// Over 150,000 labels with every column.
const MAX_VALUES: usize = 2_000_000;

const COLUMNS: [&str; 12] = [
    "id", "a", "b", "choice", "person", "judge", "time", "seconds", "question", "reason",
    "both_bad", "moment",
];
const MAX_TITLE_ROWS: usize = 20;

/// Besides those that are written.
const OTHER_COLUMNS: [&str; 4] = ["chosen", "rejected", "version", "undo"];

/// The fields that Knack knows, by lower-case name.
type Row = BTreeMap<&'static str, String>;

fn known_column(name: &str) -> Option<&'static str> {
    COLUMNS.into_iter().chain(OTHER_COLUMNS).find(|known| known.eq_ignore_ascii_case(name.trim()))
}

pub fn export(labels: &[Label], path: &Path) -> Result<()> {
    let bytes = match path.extension().unwrap_or_default().to_ascii_lowercase().to_str() {
        Some("csv") => to_csv(labels)?,
        Some("jsonl") => {
            let lines = labels.iter().map(|label| Record::Label(label.clone()).to_line());
            lines.collect::<Result<String>>()?.into()
        }
        _ => bail!("{} must end in .csv or .jsonl", path.display()),
    };
    files::write_atomically(path, &bytes)
}

fn to_csv(labels: &[Label]) -> Result<Vec<u8>> {
    let mut csv = csv_text::writer();
    csv.write_record(COLUMNS)?;
    for label in labels {
        let Label { id, a, b, choice, person, judge, time, seconds, question, reason, .. } = label;
        let [id, a, b] = [id, a, b].map(Id::to_string);
        let [person, question, reason] = [person, question, reason].map(|cell| text(cell));
        let (choice, judge) = (choice.name().into(), judge.name().into());
        let (time, seconds) = (time.to_string(), seconds.to_string());
        let both_bad = if label.both_bad { "true" } else { "" }.into();
        let moment = label.moment.map(|moment| moment.to_string()).unwrap_or_default();
        csv.write_record([
            id, a, b, choice, person, judge, time, seconds, question, reason, both_bad, moment,
        ])?;
    }
    Ok(csv.into_inner()?)
}

/// Reads a file of any of the three kinds, by its content. One bad row refuses it whole.
pub fn parse(bytes: &[u8]) -> Result<Vec<Label>> {
    files::check_size(bytes.len() as u64, MAX_FILE_BYTES)?;
    let text = files::decode_text(bytes)?;
    files::check_value_count(&text, MAX_VALUES)?;
    let rows = match text.trim_start().chars().next() {
        None => bail!("the file is empty"),
        Some('[' | '{') => json_rows(&text)?,
        Some(_) => csv_rows(&text)?,
    };
    let (mut labels, mut repeats, mut undone) = (Vec::new(), HashMap::new(), HashSet::new());
    for (place, row) in rows {
        match row.get("undo") {
            Some(id) => drop(undone.insert(Id::parse(id).context(place)?)),
            None => labels.push(label_of(&row, &mut repeats).context(place)?),
        }
    }
    labels.retain(|label| !undone.contains(&label.id));
    Ok(labels)
}

fn json_rows(text: &str) -> Result<Vec<(String, Row)>> {
    files::check_no_conflict(text)?;
    let mut values = Vec::new();
    for value in serde_json::Deserializer::from_str(text).into_iter() {
        match value.context("it is not valid JSON")? {
            Value::Array(list) => values.extend(list),
            other => values.push(other),
        }
    }
    let rows = values.into_iter().enumerate().map(|(index, value)| {
        let place = format!("entry {}", index + 1);
        let Value::Object(fields) = value else { bail!("{place} is not an object") };
        let fields =
            fields.into_iter().filter(|(_, value)| !value.is_null()).filter_map(|(name, value)| {
                let text = if let Value::String(text) = value { text } else { value.to_string() };
                Some((known_column(&name)?, text))
            });
        Ok((place, fields.collect()))
    });
    rows.collect()
}

fn csv_rows(text: &str) -> Result<Vec<(String, Row)>> {
    for delimiter in [b',', b';', b'\t', b'|'] {
        let bytes = without_padding(text, delimiter);
        let mut reader = csv::ReaderBuilder::new()
            .delimiter(delimiter)
            .has_headers(false)
            .flexible(true)
            .from_reader(&bytes[..]);
        let mut records = reader.records();
        let names = |record: csv::StringRecord| {
            record.iter().map(|name| name.trim().to_lowercase()).collect::<Vec<_>>()
        };
        let has = |header: &Vec<String>, wanted: &[&str]| {
            wanted.iter().all(|name| header.iter().any(|found| found == name))
        };
        let is_header = |header: &Vec<String>| {
            has(header, &["a", "b", "choice"]) || has(header, &["chosen", "rejected"])
        };
        let Some(header) =
            records.by_ref().take(MAX_TITLE_ROWS).flatten().map(names).find(is_header)
        else {
            continue;
        };
        let title = &bytes[..records.reader().position().byte() as usize];
        files::check_no_conflict(&String::from_utf8_lossy(title))?;
        let is_repeated = |column: &&str| header.iter().filter(|name| *name == column).count() > 1;
        if let Some(twice) = COLUMNS.into_iter().chain(OTHER_COLUMNS).find(is_repeated) {
            bail!("there are two columns named {twice}");
        }

        let columns: Vec<_> = header.iter().map(|name| known_column(name)).collect();
        let mut rows = Vec::new();
        for record in records {
            let record = record?;
            let place = format!("line {}", record.position().map_or(0, csv::Position::line));
            // A label's text may hold such a mark, but is never a whole row.
            let is_mark = record.len() == 1 && files::is_conflict_mark(&record[0]);
            ensure!(!is_mark, "{place} is a git conflict mark; finish the merge");
            let is_blank = |cell: &str| cell.trim().is_empty();
            ensure!(
                record.iter().skip(header.len()).all(is_blank),
                "{place} has more cells than the header"
            );
            if !record.iter().all(is_blank) && names(record.clone()) != header {
                let cells = columns.iter().zip(record.iter().map(unescaped));
                let fields = cells.filter_map(|(name, cell)| Some(((*name)?, cell.to_owned())));
                rows.push((place, fields.collect()));
            }
        }
        return Ok(rows);
    }
    files::check_no_conflict(text)?;
    bail!("no row names the columns a, b and choice, or chosen and rejected")
}

fn unescaped(cell: &str) -> &str {
    cell.strip_prefix('\'').filter(|rest| rest.starts_with(FRAGILE_STARTS)).unwrap_or(cell)
}

/// Drops the spaces that people type before a cell, which would also hide its opening quote.
fn without_padding(text: &str, delimiter: u8) -> Vec<u8> {
    #[derive(Clone, Copy)]
    enum Place {
        BeforeCell,
        Plain,
        Quoted,
        AfterQuote,
    }
    let mut place = Place::BeforeCell;
    let is_kept = |&byte: &u8| {
        place = match (place, byte) {
            (Place::BeforeCell, b' ') => return false,
            (Place::BeforeCell | Place::AfterQuote, b'"') => Place::Quoted,
            (Place::Quoted, b'"') => Place::AfterQuote,
            (Place::Quoted, _) => Place::Quoted,
            _ if byte == delimiter || byte == b'\n' => Place::BeforeCell,
            _ => Place::Plain,
        };
        true
    };
    text.bytes().filter(is_kept).collect()
}

/// `repeats` counts rows of the same content, so that each gets an id of its own and importing
/// the file again adds nothing.
fn label_of(row: &Row, repeats: &mut HashMap<Id, u64>) -> Result<Label> {
    let text = |name: &str| row.get(name).map_or("", String::as_str);
    let id = |name: &str| Id::parse(text(name).trim()).with_context(|| name.to_owned());
    let number = |name: &str| match text(name).trim() {
        "" => Ok(0.0),
        cell => cell
            .replace(',', ".")
            .parse::<f64>()
            .ok()
            .filter(|x| (0.0..1e11).contains(x))
            .with_context(|| format!("{name} must be a plain number of seconds, not {cell:?}")),
    };
    if row.contains_key("version") {
        tensor_file::check_version("label", number("version")? as u32, VERSION)?;
    }
    let (a, b, answer) = match row.contains_key("chosen") {
        true => (id("chosen")?, id("rejected")?, Choice::A.name()),
        false => (id("a")?, id("b")?, text("choice")),
    };
    let person = Some(text("person").trim()).filter(|name| !name.is_empty()).unwrap_or("imported");
    let answered = Label::answering(a, b, answer, person)?;
    let (choice, has_moment) = (answered.choice, !text("moment").trim().is_empty());
    let mut label = Label {
        both_bad: answered.both_bad || text("both_bad").trim().eq_ignore_ascii_case("true"),
        moment: has_moment.then(|| number("moment")).transpose()?.map(|moment| moment as f32),
        judge: Judge::parse(text("judge"))?,
        time: number("time")? as u64,
        seconds: number("seconds")? as f32,
        question: text("question").into(),
        reason: text("reason").into(),
        ..answered
    };
    // Another tool's row numbers are not ids of ours.
    label.id = id("id").unwrap_or_else(|_| {
        let content =
            Id::of(format!("{a} {b} {} {person} {}", choice.name(), label.time).as_bytes());
        let count = repeats.entry(content).and_modify(|count| *count += 1).or_default();
        Id::of(format!("{content} {count}").as_bytes())
    });
    label.check().map(|()| label)
}
