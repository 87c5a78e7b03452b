//! The speech activity files of NIST's OpenSAT and OpenSAD evaluations.
//!
//! System output: `definition set test SAD file start end type [confidence]`.
//! Reference: `file channel start end type [provenance]...`.

use super::rows::{Row, Separator};
use super::text_file::{TextFile, quote_text};
use super::times::{TimeColumns, build_segment, is_time};
use crate::labels::{LabelError, Labels, SPEECH, Segment};

/// Column indices.
#[derive(Clone, Copy)]
pub(super) struct Layout {
    file: usize,
    times: TimeColumns,
    interval_type: usize,
}

const SYSTEM: Layout = Layout { file: 4, times: TimeColumns::new(5, 6), interval_type: 7 };
const REFERENCE: Layout = Layout { file: 0, times: TimeColumns::new(2, 3), interval_type: 4 };

pub(super) fn detect_layout(row: &Row) -> Option<Layout> {
    if row.get(3).eq_ignore_ascii_case("SAD") && SYSTEM.times.count_times(row) == 2 {
        return Some(SYSTEM);
    }
    // `S` alone may be a class of any table.
    let interval_type = row.get(REFERENCE.interval_type).to_lowercase();
    let has_provenance = ["manual", "automatic"].contains(&&*row.get(5).to_lowercase());
    let is_reference =
        ["ns", "nt"].contains(&&*interval_type) || (has_provenance && interval_type == "s");
    let has_channel = row.get(1).len() <= 1 || is_time(row.get(1));
    (is_reference && has_channel && REFERENCE.times.count_times(row) == 2).then_some(REFERENCE)
}

/// Parses the speech intervals.
pub(super) fn parse_opensat(
    input: &TextFile,
    separator: Separator,
    layout: Layout,
) -> Result<Labels, LabelError> {
    let mut labels = Labels::default();
    input.split_rows(separator).visit_data_rows(|row| {
        let is_title = labels.is_empty() && layout.times.count_times(row) == 0;
        if is_title { Ok(()) } else { add_interval(&mut labels, layout, row) }
    })?;
    Ok(labels)
}

fn add_interval(labels: &mut Labels, layout: Layout, row: &Row) -> Result<(), String> {
    let (id, interval_type) = (row.get(layout.file), row.get(layout.interval_type));
    let interval = build_segment(layout.times.parse_span(row)?, SPEECH)?;
    let duration = labels.durations.entry(id.to_owned()).or_default();
    *duration = duration.max(interval.end);
    match &*interval_type.to_lowercase() {
        _ if id.is_empty() => return Err("the file id is missing".into()),
        "s" | "ri" | "speech" => labels.push(id, Some(interval)),
        "ns" | "nt" | "non-speech" | "nonspeech" => labels.push(id, None),
        // These are neither speech nor non-speech.
        class @ ("rs" | "rx" | "uncertain") => {
            labels.add_note(format!("read the OpenSAT type {class} as a class (see --map)"));
            labels.push(id, Some(Segment { label: class.to_owned(), ..interval }));
        }
        _ => {
            let actual = quote_text(interval_type);
            return Err(format!("expected the type S, NS, NT, speech or non-speech, got {actual}"));
        }
    }
    Ok(())
}
