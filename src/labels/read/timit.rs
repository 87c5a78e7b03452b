//! TIMIT's `.wrd` and `.phn` alignments: `start end symbol`, in samples.

use super::table::Table;
use super::time_unit::TimeUnit;
use super::{directory, lab};
use crate::labels::{LabelError, Labels, SPEECH};

/// The symbols of non-speech: the margins of an utterance, and a pause.
const SILENCE_SYMBOLS: [&str; 4] = ["h#", "#h", "pau", "sil"];

/// Whether `table`, which has integer times, is an alignment. `h#` occurs in no other format.
pub(super) fn is_timit(table: &Table) -> bool {
    let starts_with_margin =
        table.rows.first().is_some_and(|row| table.get_label(row).eq_ignore_ascii_case("h#"));
    table.columns.file.is_none()
        && (starts_with_margin
            || ["wrd", "phn"].contains(&&*directory::get_extension(&table.input.path)))
}

/// Parses the words or phones as speech, under the id "".
pub(super) fn parse_timit(mut table: Table, unit: Option<TimeUnit>) -> Result<Labels, LabelError> {
    if unit.is_none() && lab::is_htk(&table) {
        return Err(table.input.make_error(
            "the times may be samples or HTK's units of 100 ns; \
             pass --time-unit with the sample rate or 10000000",
        ));
    }
    table.columns.times.set_unit(unit.unwrap_or(TimeUnit::TIMIT_SAMPLES));
    let mut labels = table.parse_labels()?;
    let duration = labels.get_min_duration("");
    for segments in labels.recordings.values_mut() {
        segments.retain(|segment| !SILENCE_SYMBOLS.contains(&&*segment.label.to_lowercase()));
        segments.iter_mut().for_each(|segment| segment.label = SPEECH.to_owned());
    }
    if labels.get_min_duration("") < duration {
        labels.durations.insert(String::new(), duration);
    }
    if unit.is_none() {
        labels.add_note("read TIMIT's times as samples at 16 kHz (see --time-unit)");
    }
    Ok(labels)
}
