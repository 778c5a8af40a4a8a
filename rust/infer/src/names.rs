//! Names that users type: finding the one they meant, and using one as a file name.

use anyhow::{Error, Result, anyhow, ensure};
use std::fmt::Write;

/// Escaped, a name this long still fits a file name.
const MAX_NAME_BYTES: usize = 64;

/// The error for a name that is not among `known`, with the nearest that is.
pub fn unknown<'a>(kind: &str, name: &str, known: impl IntoIterator<Item = &'a str>) -> Error {
    let shown = format!("{name:.MAX_NAME_BYTES$}");
    let typed = shown.to_lowercase();
    let likeness = |other: &str| strsim::jaro_winkler(&typed, &other.to_lowercase());
    match known.into_iter().max_by(|a, b| likeness(a).total_cmp(&likeness(b))) {
        Some(nearest) => anyhow!("unknown {kind} {shown:?}; the nearest is {nearest:?}"),
        None => anyhow!("unknown {kind} {shown:?}; there is none"),
    }
}

/// Whether one name is probably a slip for the other. Numbered and lettered series are not.
pub fn look_alike(a: &str, b: &str) -> bool {
    let stem = |name: &str| {
        let name = name.trim_end_matches(|c: char| c.is_ascii_digit());
        match name.rsplit_once(['_', '-', ' ']) {
            Some((stem, tail)) if tail.chars().count() <= 1 => stem.to_owned(),
            _ => name.to_owned(),
        }
    };
    let (a, b) = (stem(a), stem(b));
    a != b && a.len().min(b.len()) > 3 && strsim::damerau_levenshtein(&a, &b) <= 1
}

pub fn check_behavior(name: &str) -> Result<()> {
    ensure!(!name.trim().is_empty(), "the name is empty");
    ensure!(name.len() <= MAX_NAME_BYTES, "the name is longer than {MAX_NAME_BYTES} bytes");
    Ok(())
}

/// `name` as part of a file name on any system: all but letters, digits, `-` and `_` becomes `%XX`.
pub fn file_stem(name: &str) -> String {
    let device = name.trim_end_matches(|c: char| c.is_ascii_digit()).to_lowercase();
    let reserved_on_windows = ["con", "prn", "aux", "nul", "com", "lpt"].contains(&device.as_str());
    let mut stem = String::new();
    for (index, letter) in name.char_indices() {
        let plain = letter.is_alphanumeric() || letter == '-' || letter == '_';
        if plain && !(reserved_on_windows && index == 0) {
            stem.push(letter);
        } else {
            for byte in letter.encode_utf8(&mut [0; 4]).bytes() {
                let _ = write!(stem, "%{byte:02X}");
            }
        }
    }
    stem
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn file_stems_cannot_leave_the_folder_or_name_a_device() {
        assert_eq!(file_stem("wächter_2"), "wächter_2");
        assert_eq!(file_stem("../a b"), "%2E%2E%2Fa%20b");
        assert_eq!(file_stem("CON"), "%43ON");
        assert_ne!(file_stem("a/b"), file_stem("a%2Fb"));
    }

    #[test]
    fn slips_look_alike_and_series_do_not() {
        assert!(look_alike("guard", "gaurd"));
        assert!(look_alike("guard", "guards"));
        for (a, b) in [("team1", "team2"), ("team_a", "team_b"), ("hider", "seeker"), ("x", "o")] {
            assert!(!look_alike(a, b), "{a} {b}");
        }
    }
}
