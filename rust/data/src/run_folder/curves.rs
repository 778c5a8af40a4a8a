//! Reads `metrics.jsonl` for a chart, in a time that does not grow with the file.

use super::metrics::Row;
use std::collections::BTreeMap;
use std::fs::File;
use std::io::{BufRead, BufReader, Read};
use std::path::Path;

/// A chart needs from this many rows to twice as many.
const ROWS: u64 = 256;
/// The rows in this much of the file's end are all read, so that every behaviour has its latest.
const TAIL_BYTES: u64 = 16 << 10;
const MAX_LINE_BYTES: u64 = 128 << 10;

/// Steps and values, by behaviour and tag.
pub type Curves = BTreeMap<String, BTreeMap<String, Vec<(u64, f64)>>>;

/// A missing file has no curves, and a torn or damaged line no point.
pub fn read(path: &Path) -> Curves {
    let mut curves = Curves::new();
    for row in sample(path).unwrap_or_default() {
        let by_tag = curves.entry(row.behavior).or_default();
        for (tag, value) in row.scalars {
            by_tag.entry(tag).or_default().push((row.step, value));
        }
    }
    curves
}

fn sample(path: &Path) -> std::io::Result<Vec<Row>> {
    let file = File::open(path)?;
    let length = file.metadata()?.len();
    // A power of two, so that the same rows are picked as the file grows, and the chart holds still.
    let stride = (length / (2 * ROWS)).next_power_of_two();
    let (mut reader, mut line, mut rows) =
        (BufReader::with_capacity(4096, file), Vec::new(), Vec::new());
    let mut position = 0;
    // Each place yields a row, after the rest of the line that it falls into.
    for _ in 0..4 * ROWS + TAIL_BYTES / 32 {
        line.clear();
        position += (&mut reader).take(MAX_LINE_BYTES).read_until(b'\n', &mut line)? as u64;
        if line.is_empty() {
            break;
        }
        let Ok(row) = serde_json::from_slice(line.strip_prefix(b"\xef\xbb\xbf").unwrap_or(&line))
        else {
            continue;
        };
        rows.push(row);
        let next = (position - line.len() as u64 + 1).next_multiple_of(stride);
        let next = next.min(length.saturating_sub(TAIL_BYTES));
        if next > position {
            reader.seek_relative((next - position) as i64)?;
            position = next;
        }
    }
    Ok(rows)
}

#[cfg(test)]
mod tests {
    use super::*;

    fn curve_of(rows: u64, ending: &str) -> Vec<(u64, f64)> {
        let line = |step| {
            serde_json::to_string(&Row::new("a", step, [("x".into(), 0.5 * step as f64)].into()))
        };
        let text: String = (1..=rows).map(|step| line(step).unwrap() + "\r\n").collect();
        let file = tempfile::NamedTempFile::new().unwrap();
        std::fs::write(&file, format!("\u{feff}{text}{ending}")).unwrap();
        read(file.path()).remove("a").unwrap().remove("x").unwrap()
    }

    #[test]
    fn a_short_log_is_read_whole_but_for_its_torn_end() {
        assert_eq!(curve_of(3, "{\"version\":1,\"beh"), [(1, 0.5), (2, 1.0), (3, 1.5)]);
        assert!(read(Path::new("no such file")).is_empty());
    }

    #[test]
    fn a_long_log_is_thinned_evenly_from_its_first_row_to_its_last() {
        let curve = curve_of(200_000, "");
        assert!((256..1100).contains(&curve.len()), "{}", curve.len());
        assert_eq!((curve[0].0, curve[curve.len() - 1].0), (1, 200_000));
        assert!(curve.windows(2).all(|two| (1..1000).contains(&(two[1].0 - two[0].0))));
        assert!(curve.iter().all(|&(step, value)| value == 0.5 * step as f64));
    }
}
