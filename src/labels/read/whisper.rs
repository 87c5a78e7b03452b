//! The tables of Whisper and its ports: `start`, `end` and `text`, in integer milliseconds.

use super::columns::{FILE_NAMES, LABEL_NAMES, find_column, parse_names};
use super::rows::Row;
use super::text_file::TextFile;
use super::time_unit::TimeUnit;
use super::times::{TimeColumns, build_segment, is_integer, parse_seconds};
use super::transcript::push_transcribed;
use crate::labels::utterances::normalize_class_name;
use crate::labels::{LabelError, Labels, SPEECH_MUSIC_NOISE};

/// A table with no segment this long in milliseconds is in seconds.
const MIN_LONGEST_DURATION: f64 = 100.0;

/// Returns the time columns and the text column, unless `header` also names a recording or a class.
fn find_columns(header: &Row) -> Option<(TimeColumns, usize)> {
    let [start, end, text] = ["start", "end", "text"].map(|name| header.find_cell(name));
    let columns = (TimeColumns::new(start?, end?), text?);
    let mut names = parse_names(header.iter());
    names.retain(|name| !["id", "speaker", "text"].contains(&name.base.as_str()));
    find_column(&names, FILE_NAMES)
        .or(find_column(&names, LABEL_NAMES))
        .is_none()
        .then_some(columns)
}

pub(super) fn is_whisper_header(row: &Row) -> bool {
    find_columns(row).is_some()
}

/// What a table with the columns `start`, `end` and `text` holds.
enum TableKind {
    Classes,
    /// A transcript whose unit is requested, or is seconds.
    Transcript(TimeUnit),
    /// A transcript whose unit is inferred to be milliseconds.
    MillisecondTranscript,
    /// Integer times and single words, which may be classes or a transcript.
    Ambiguous,
}

fn classify_table(
    header_line: &str,
    rows: &[Row],
    (times, text): (TimeColumns, usize),
    unit: Option<TimeUnit>,
) -> TableKind {
    let iter_texts = || rows.iter().map(|row| row.get(text));
    let has_sentences = iter_texts().any(|text| text.ends_with(['.', '?', '!', '。']));
    // A data frame that was saved again may have `500.0` for `500`.
    let is_integral = |cell: &str| {
        is_integer(cell) || parse_seconds(cell).is_none_or(|t| has_sentences && t.fract() == 0.0)
    };
    if !rows.iter().flat_map(|row| times.get_cells(row)).all(is_integral) {
        return if has_sentences {
            TableKind::Transcript(TimeUnit::SECONDS)
        } else {
            TableKind::Classes
        };
    }
    let mut spans = rows.iter().filter_map(|row| times.parse_span(row).ok());
    let is_in_seconds = spans.all(|[start, end]| end - start < MIN_LONGEST_DURATION);
    let is_known_class = |text| SPEECH_MUSIC_NOISE.contains(&&*normalize_class_name(text));
    match unit {
        None if has_sentences && is_in_seconds => TableKind::Transcript(TimeUnit::SECONDS),
        None if has_sentences => TableKind::MillisecondTranscript,
        Some(unit) if has_sentences => TableKind::Transcript(unit),
        _ if is_in_seconds || iter_texts().all(is_known_class) => TableKind::Classes,
        Some(TimeUnit::SECONDS) => TableKind::Classes,
        Some(unit) => TableKind::Transcript(unit),
        None if header_line.contains("start\tend\ttext") => TableKind::MillisecondTranscript,
        None if iter_texts().any(|text| text.contains(' ')) => TableKind::MillisecondTranscript,
        None => TableKind::Ambiguous,
    }
}

/// Parses a transcript as speech, under the id "". Returns `None` for another kind of table.
pub(super) fn parse_whisper_table(
    input: &TextFile,
    unit: Option<TimeUnit>,
) -> Option<Result<Labels, LabelError>> {
    let (header, rows) = input.read_exported_table(is_whisper_header)?;
    let columns @ (mut times, text) = find_columns(&header)?;
    let header_line = input.text[header.offset..].trim_start().split(['\n', '\r']).next()?;
    let mut labels = Labels::default();
    match classify_table(header_line, &rows, columns, unit) {
        TableKind::Classes => return None,
        TableKind::Transcript(unit) => times.set_unit(unit),
        TableKind::MillisecondTranscript => {
            labels.add_note("read Whisper's times as milliseconds (see --time-unit)");
            times.set_unit(TimeUnit::MILLISECONDS);
        }
        TableKind::Ambiguous => {
            return Some(Err(input.make_error(
                "the times are integers and each text is one word: pass --time-unit ms for a \
                 transcript, or --time-unit s for classes",
            )));
        }
    }
    let result = input.visit_rows(&rows, |row| {
        push_transcribed(&mut labels, "", build_segment(times.parse_span(row)?, row.get(text))?);
        Ok(())
    });
    Some(result.map(|()| labels))
}
