//! NIST's RTTM format, with the record types that `md-eval.pl` uses to score speech.

use super::rows::{Row, Separator};
use super::text_file::{TextFile, quote_text};
use super::times::{TimeColumns, build_segment};
use crate::labels::escape::unescape_field;
use crate::labels::non_speech::{get_non_speech_subtype, get_subtype_class};
use crate::labels::{ChannelId, ChannelLabels, LabelError, Labels, SPEECH};

const TIMES: TimeColumns = TimeColumns { end_is_duration: true, ..TimeColumns::new(3, 4) };
const SUPPORTED_TYPES: [&str; 3] = ["SPEAKER", "NON-SPEECH", "NOSCORE"];
const IGNORED_TYPES: [&str; 11] = [
    "SPKR-INFO",
    "SEGMENT",
    "NO_RT_METADATA",
    "LEXEME",
    "NON-LEX",
    "FILLER",
    "EDIT",
    "IP",
    "CB",
    "A/P",
    "SU",
];

pub(super) fn is_rttm(input: &TextFile) -> bool {
    input.find_first_row().is_some_and(|row| {
        row.len() >= 8
            && SUPPORTED_TYPES.iter().chain(&IGNORED_TYPES).any(|name| *name == row.get(0))
    })
}

pub(super) fn parse_rttm(input: &TextFile) -> Result<Labels, LabelError> {
    let mut labels =
        Labels { has_speaker_names: true, has_channel_field: true, ..Labels::default() };
    input.split_rows(Separator::Whitespace).visit_data_rows(|row| {
        let record_type = row.get(0).to_uppercase();
        if !IGNORED_TYPES.contains(&record_type.as_str()) {
            let record = parse_record(&record_type, row)?;
            let (id, channel) = (unescape_field(row.get(1)), ChannelId::parse(row.get(2)));
            labels.extend_channel(&id, channel, record);
        } else if record_type != "SPKR-INFO" {
            labels.add_note(format!("ignored RTTM records of type {record_type}"));
        }
        Ok(())
    })?;
    Ok(labels)
}

fn parse_record(record_type: &str, row: &Row) -> Result<ChannelLabels, String> {
    if !SUPPORTED_TYPES.contains(&record_type) || !(8..=10).contains(&row.len()) {
        return Err(match record_type {
            "NON-SPEECH" => {
                "expected `NON-SPEECH file channel start duration <NA> subtype <NA> <NA> <NA>`"
            }
            "NOSCORE" => "expected `NOSCORE file channel start duration <NA> <NA> <NA> <NA> <NA>`",
            _ => "expected `SPEAKER file channel start duration <NA> <NA> name <NA> <NA>`",
        }
        .into());
    }
    let span = TIMES.parse_span(row)?;
    let name = (!row.get(7).eq_ignore_ascii_case("<NA>")).then(|| unescape_field(row.get(7)));
    let class = match record_type {
        "NON-SPEECH" => parse_non_speech_class(row.get(6), name.as_deref())?,
        _ => name.as_deref().unwrap_or(SPEECH),
    };
    let segment = build_segment(span, class)?;
    let mut record = ChannelLabels::default();
    match record_type {
        "NOSCORE" => record.noscore_spans.push((segment.start, segment.end)),
        _ => record.segments.push(segment),
    }
    Ok(record)
}

/// Returns `name` if it is a class of this `subtype`, such as `silence`, or else the subtype's class.
fn parse_non_speech_class<'a>(subtype: &str, name: Option<&'a str>) -> Result<&'a str, String> {
    let Some(class) = get_subtype_class(subtype) else {
        let actual = quote_text(subtype);
        return Err(format!("expected the NON-SPEECH subtype music, noise or other, got {actual}"));
    };
    let has_subtype = |name: &&str| get_non_speech_subtype(name) == get_non_speech_subtype(class);
    Ok(name.filter(has_subtype).unwrap_or(class))
}
