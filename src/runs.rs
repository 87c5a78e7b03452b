//! Runs of indices.

use std::ops::Range;

/// Returns the runs of `indices` that satisfy `predicate`, joined across gaps of up to `max_gap`.
pub(crate) fn find_runs(
    indices: Range<usize>,
    max_gap: usize,
    predicate: impl Fn(usize) -> bool,
) -> Vec<Range<usize>> {
    let mut runs: Vec<Range<usize>> = Vec::new();
    for index in indices.filter(|&index| predicate(index)) {
        match runs.last_mut() {
            Some(last) if index - last.end <= max_gap => last.end = index + 1,
            _ => runs.push(index..index + 1),
        }
    }
    runs
}
