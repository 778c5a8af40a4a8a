//! CSV that a spreadsheet opens as it is meant.

/// A cell that starts with one of these is taken for a formula, or loses its first character.
pub const FRAGILE_STARTS: [char; 8] = ['=', '+', '-', '@', '\t', '\r', '\'', ' '];

/// Excel reads UTF-8 only after a byte-order mark.
pub fn writer() -> csv::Writer<Vec<u8>> {
    csv::Writer::from_writer("\u{feff}".as_bytes().to_vec())
}

/// A cell that stays text.
pub fn text(text: &str) -> String {
    if text.starts_with(FRAGILE_STARTS) { format!("'{text}") } else { text.to_owned() }
}
