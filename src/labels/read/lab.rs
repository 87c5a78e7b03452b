//! Inferring whether the second column of a .lab file is an end or a duration.

use std::collections::HashMap;

use super::table::Table;
use crate::labels::LabelError;

/// The meaning of the second column of a .lab file.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
#[cfg_attr(feature = "cli", derive(clap::ValueEnum))]
pub enum LabTimes {
    /// Start and end
    End,
    /// Start and duration
    Duration,
}

/// The interpretations that the rows of a file are consistent with.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Inference {
    /// Only this one.
    Unique(LabTimes),
    /// Both, and they give the same segments.
    Equivalent,
    /// Both or neither, and they give different segments.
    Ambiguous,
}

/// The maximum difference between two roundings of one boundary, in seconds.
const BOUNDARY_TOLERANCE: f64 = 0.0151;

/// Row counts under one interpretation.
#[derive(Default)]
struct RowCounts {
    /// Rows that end where the next one starts.
    adjacent: usize,
    /// Rows that start before the previous one of their class ends.
    overlapping: usize,
    /// Rows that end before they start.
    reversed: usize,
}

fn count_rows(rows: &[([f64; 2], String)], get_end: impl Fn([f64; 2]) -> f64) -> RowCounts {
    let mut counts = RowCounts::default();
    let mut class_ends: HashMap<&str, f64> = HashMap::new();
    for (index, (times, label)) in rows.iter().enumerate() {
        let (start, end) = (times[0], get_end(*times));
        // A row that starts at 0 is the same under both interpretations.
        let next = rows.get(index + 1).filter(|_| start > 2.0 * BOUNDARY_TOLERANCE);
        let is_adjacent = next.is_some_and(|next| (next.0[0] - end).abs() < BOUNDARY_TOLERANCE);
        let previous_end = class_ends.insert(label, end).unwrap_or(f64::NEG_INFINITY);
        counts.adjacent += usize::from(is_adjacent);
        counts.overlapping += usize::from(start < previous_end - BOUNDARY_TOLERANCE);
        counts.reversed += usize::from(end < start);
    }
    counts
}

/// Compares the two interpretations of a table without a header.
pub(super) fn infer_lab_times(table: &Table) -> Result<Inference, LabelError> {
    let mut rows = Vec::new();
    table.input.visit_rows(&table.rows, |row| {
        rows.push((table.columns.times.parse_span(row)?, table.get_label(row)));
        Ok(())
    })?;
    rows.sort_by(|a, b| a.0[0].total_cmp(&b.0[0]));
    let ends = count_rows(&rows, |[_, end]| end);
    let durations = count_rows(&rows, |[start, duration]| start + duration);
    let [end_errors, duration_errors] = [&ends, &durations].map(|c| c.overlapping + c.reversed);
    // Adjacency has priority, so that one mistyped time is an error and does not flip the result.
    Ok(if rows.iter().all(|([start, _], _)| *start == 0.0) {
        Inference::Equivalent
    } else if ends.adjacent > durations.adjacent && end_errors <= duration_errors {
        Inference::Unique(LabTimes::End)
    } else if durations.adjacent > ends.adjacent && duration_errors <= end_errors {
        Inference::Unique(LabTimes::Duration)
    } else if end_errors == 0 && duration_errors > 0 {
        Inference::Unique(LabTimes::End)
    } else if duration_errors == 0 && ends.reversed > 0 && ends.adjacent == 0 {
        Inference::Unique(LabTimes::Duration)
    } else {
        Inference::Ambiguous
    })
}

/// Returns whether the times are HTK's integer multiples of 100 ns; as seconds they would span days.
pub(super) fn is_htk(table: &Table) -> bool {
    let parse_ends =
        || table.rows.iter().map(|row| row.get(table.columns.times.end).parse::<u64>());
    parse_ends().all(|end| end.is_ok_and(|end| end % 25 == 0))
        && parse_ends().flatten().any(|end| end >= 1_000_000)
}
