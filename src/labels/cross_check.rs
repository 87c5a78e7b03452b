//! Finding and resolving the differences between two sets of labels for the same recordings.

use std::collections::{BTreeMap, BTreeSet};

use super::{Labels, Segment, Spans};

/// One of the two sets of labels.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[cfg_attr(feature = "cli", derive(clap::ValueEnum))]
pub enum LabelSide {
    /// The first set
    First,
    /// The second set
    Second,
}

/// An interval that has a class in one set and not in the other.
#[derive(Clone, Debug, PartialEq)]
pub struct Disagreement {
    /// The recording.
    pub id: String,
    /// The interval and its class.
    pub segment: Segment,
    /// The set that has it.
    pub only_in: LabelSide,
}

impl Disagreement {
    /// Whether it lasts less than `max_duration` seconds, by more than the rounding error.
    pub fn is_shorter_than(&self, max_duration: f64) -> bool {
        self.segment.end - self.segment.start < max_duration - 1e-9
    }
}

/// Times are written to the millisecond, so a smaller difference is rounding error.
const MIN_DISAGREEMENT_SECONDS: f64 = 0.000_501;

/// Returns every disagreement, sorted by recording and then by start.
pub fn find_disagreements(first: &Labels, second: &Labels) -> Vec<Disagreement> {
    let ids: BTreeSet<&str> = first.iter().chain(second.iter()).map(|(id, _)| id).collect();

    let mut disagreements = Vec::new();
    for id in ids {
        let [first, second] =
            [first, second].map(|labels| Spans::group_by_class(labels.get(id).unwrap_or_default()));
        let first_index = disagreements.len();
        for (only_in, classes, other_classes) in
            [(LabelSide::First, &first, &second), (LabelSide::Second, &second, &first)]
        {
            for (&class, spans) in classes {
                let difference =
                    spans.difference(other_classes.get(class).unwrap_or(&Spans::EMPTY));
                for (start, end) in difference.iter() {
                    if end - start >= MIN_DISAGREEMENT_SECONDS {
                        let segment = Segment::new(start, end, class);
                        disagreements.push(Disagreement { id: id.to_owned(), segment, only_in });
                    }
                }
            }
        }
        disagreements[first_index..].sort_by(|a, b| a.segment.start.total_cmp(&b.segment.start));
    }
    disagreements
}

/// Returns the set that is not `preferred`, changed to agree with the other where they differ for less
/// than `max_duration` seconds.
pub fn resolve_disagreements(
    first: &Labels,
    second: &Labels,
    preferred: LabelSide,
    max_duration: f64,
) -> Labels {
    let mut resolved = if preferred == LabelSide::First { second.clone() } else { first.clone() };
    let mut disagreements = find_disagreements(first, second);
    disagreements.retain(|disagreement| disagreement.is_shorter_than(max_duration));
    for changes in disagreements.chunk_by(|a, b| a.id == b.id) {
        let collect_segments = |is_preferred: bool| -> Vec<Segment> {
            let selected =
                changes.iter().filter(|change| (change.only_in == preferred) == is_preferred);
            selected.map(|change| change.segment.clone()).collect()
        };
        let id = &changes[0].id;
        let (mut retained, removed) = (collect_segments(true), collect_segments(false));
        retained.extend_from_slice(resolved.get(id).unwrap_or_default());
        let mut classes: BTreeMap<&str, Spans> = Spans::group_by_class(&retained);
        for (class, removed) in Spans::group_by_class(&removed) {
            classes.entry(class).and_modify(|spans| *spans = spans.difference(&removed));
        }
        resolved.insert(id.clone(), Spans::to_segments(&classes));
    }
    resolved
}
