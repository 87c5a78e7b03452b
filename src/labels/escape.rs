//! Escaping text in CSV cells and in whitespace-separated fields.

use std::borrow::Cow;
use std::io::{self, Write};

/// Whether a spreadsheet would evaluate `text` as a formula, ignoring leading apostrophes.
///
/// A hyphen and one plain word (a YouTube id, a negative number) can call no function. It is not
/// escaped, so that other tools still match it with its recording.
fn is_formula(text: &str) -> bool {
    let text = text.trim_start_matches(['\'', ' ', '\t', '\r', '\n']);
    let is_plain = |c: char| c.is_alphanumeric() || matches!(c, '-' | '_' | '.');
    text.starts_with(['=', '+', '@']) || (text.starts_with('-') && !text.chars().all(is_plain))
}

/// Escapes `text` as one CSV cell: quoted if necessary, and prefixed with an apostrophe if a formula.
///
/// The label reader removes that apostrophe.
pub fn escape_csv_cell(text: &str) -> Cow<'_, str> {
    let prefix = if is_formula(text) { "'" } else { "" };
    if text.contains([',', ';', '"', '\t', '\r', '\n'])
        || text.starts_with('#')
        || text.trim() != text
    {
        format!("\"{prefix}{}\"", text.replace('"', "\"\"")).into()
    } else if prefix.is_empty() {
        text.into()
    } else {
        format!("{prefix}{text}").into()
    }
}

/// Removes the apostrophe that escapes a formula.
pub(super) fn unescape_csv_cell(cell: &str) -> &str {
    cell.strip_prefix('\'').filter(|text| is_formula(text)).unwrap_or(cell)
}

/// Writes one CSV row of escaped cells.
pub fn write_csv_row<S: AsRef<str>>(
    out: &mut impl Write,
    cells: impl IntoIterator<Item = S>,
) -> io::Result<()> {
    for (index, cell) in cells.into_iter().enumerate() {
        write!(out, "{}{}", if index == 0 { "" } else { "," }, escape_csv_cell(cell.as_ref()))?;
    }
    writeln!(out)
}

const WHITESPACE_ESCAPES: [(&str, &str); 4] =
    [(" ", "%20"), ("\t", "%09"), ("\n", "%0A"), ("\r", "%0D")];

/// Escapes `text` as one field of RTTM or Kaldi segments, which have no quoting: a space is `%20`.
pub(crate) fn escape_field(text: &str) -> String {
    let is_ambiguous =
        text.contains("%25") || WHITESPACE_ESCAPES.iter().any(|(_, escape)| text.contains(escape));
    let text = if is_ambiguous { text.replace('%', "%25") } else { text.to_owned() };
    WHITESPACE_ESCAPES
        .iter()
        .fold(text, |text, (character, escape)| text.replace(character, escape))
}

/// Restores the whitespace and percent signs of an escaped field.
pub(super) fn unescape_field(word: &str) -> String {
    if !word.contains('%') {
        return word.to_owned();
    }
    let text = WHITESPACE_ESCAPES
        .iter()
        .fold(word.to_owned(), |text, (character, escape)| text.replace(escape, character));
    text.replace("%25", "%")
}
