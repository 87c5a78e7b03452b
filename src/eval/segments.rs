//! Segment-based counts, as sed_eval defines them, in time that does not depend on the resolution.

use std::collections::BTreeMap;

use super::{Counts, Tally};
use crate::labels::{Segment, Spans};

/// The index of the forgiveness collars in `Track::open_counts`.
const COLLAR_INDEX: usize = 2;

/// The state of one class during the sweep over a recording.
#[derive(Default)]
struct ClassState {
    /// The numbers of open reference segments, hypothesis segments and collars.
    open_counts: [i64; 3],
    last_cell: u64,
    counts: Counts,
}

impl ClassState {
    /// Whether the class is active in the reference and in the hypothesis, outside a collar.
    fn get_activity(&self) -> [bool; 2] {
        [0, 1].map(|source| self.open_counts[source] > 0 && self.open_counts[COLLAR_INDEX] == 0)
    }

    /// Returns 1 or 0 for whether the current cell is a miss, and a false alarm.
    fn get_error_flags(&self) -> [u64; 2] {
        let [in_reference, in_hypothesis] = self.get_activity();
        [in_reference && !in_hypothesis, in_hypothesis && !in_reference].map(u64::from)
    }

    fn advance_to(&mut self, cell: u64) {
        let length = cell - std::mem::replace(&mut self.last_cell, cell);
        let [miss, false_alarm] = self.get_error_flags();
        self.counts.misses += length * miss;
        self.counts.false_alarms += length * false_alarm;
        self.counts.hits += length * u64::from(self.get_activity() == [true; 2]);
    }
}

/// Compares one recording on a grid of cells `resolution` seconds long.
///
/// A segment marks the cells from floor(start / resolution) up to ceil(end / resolution).
///
/// ```
/// use gmmvad::labels::Segment;
/// let (reference, hypothesis) = ([Segment::new(0.0, 2.5, "speech")], [Segment::new(1.0, 4.0, "speech")]);
/// let counts = gmmvad::eval::count_segments(&reference, &hypothesis, 1.0).sum_classes();
/// assert_eq!((counts.hits, counts.misses, counts.false_alarms), (2, 1, 1));
/// ```
pub fn count_segments(reference: &[Segment], hypothesis: &[Segment], resolution: f64) -> Tally {
    count_segment_cells(reference, hypothesis, &BTreeMap::new(), resolution)
}

/// As [`count_segments`], without the cells whose centres lie in the `collars` of their class.
pub(super) fn count_segment_cells(
    reference: &[Segment],
    hypothesis: &[Segment],
    collars: &BTreeMap<String, Spans>,
    resolution: f64,
) -> Tally {
    let mut class_indices: BTreeMap<&str, usize> = BTreeMap::new();
    let mut edges = Vec::with_capacity(2 * (reference.len() + hypothesis.len()));
    for (source, segments) in [reference, hypothesis].into_iter().enumerate() {
        for segment in segments {
            let next_index = class_indices.len();
            let class = *class_indices.entry(&segment.label).or_insert(next_index);
            let start_cell = (segment.start / resolution).floor() as u64;
            let end_cell = ((segment.end / resolution).ceil() as u64).max(start_cell);
            edges.extend([(start_cell, class, source, 1), (end_cell, class, source, -1)]);
        }
    }
    for (label, &class) in &class_indices {
        for (start, end) in collars.get(*label).into_iter().flat_map(Spans::iter) {
            let [start_cell, end_cell] =
                [start, end].map(|time| Spans::find_first_frame(time, resolution) as u64);
            edges.extend([
                (start_cell, class, COLLAR_INDEX, 1),
                (end_cell, class, COLLAR_INDEX, -1),
            ]);
        }
    }
    edges.sort_by_key(|edge| edge.0);
    let mut states: Vec<ClassState> = class_indices.iter().map(|_| ClassState::default()).collect();
    let (mut misses, mut false_alarms, mut substitutions, mut previous_cell) = (0, 0, 0, 0);
    for (cell, class, source, delta) in edges {
        substitutions += (cell - previous_cell) * u64::min(misses, false_alarms);
        previous_cell = cell;
        let state = &mut states[class];
        state.advance_to(cell);
        let previous_errors = state.get_error_flags();
        state.open_counts[source] += delta;
        let errors = state.get_error_flags();
        misses = misses + errors[0] - previous_errors[0];
        false_alarms = false_alarms + errors[1] - previous_errors[1];
    }
    let classes =
        class_indices.into_iter().map(|(class, index)| (class.to_owned(), states[index].counts));
    Tally { classes: classes.collect(), substitutions }
}
