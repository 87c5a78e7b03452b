//! Event-based counts, as sed_eval defines them: a maximum bipartite matching within collars.

use std::collections::VecDeque;

use super::{AnnotationSet, EvalError, Tally};
use crate::InvalidInput;
use crate::labels::Segment;

/// The maximum number of events of one recording that start within one collar. Every pair of such
/// events is a candidate match, so this bounds the work for each event.
const MAX_EVENTS_PER_COLLAR: usize = 1000;

/// The tolerance between a hypothesis event and a reference event.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Collar {
    /// The maximum onset and offset difference, in seconds.
    pub seconds: f64,
    /// The maximum offset difference as a fraction of the reference event's duration, where that
    /// exceeds `seconds`. With `None`, offsets are not compared.
    pub offset_tolerance: Option<f64>,
}

impl Default for Collar {
    /// The DCASE challenges' 200 ms and 20%.
    fn default() -> Self {
        Self { seconds: 0.2, offset_tolerance: Some(0.2) }
    }
}

impl Collar {
    fn accepts_offset(&self, reference: &Segment, hypothesis: &Segment) -> bool {
        self.offset_tolerance.is_none_or(|fraction| {
            (reference.end - hypothesis.end).abs()
                <= self.seconds.max(fraction * (reference.end - reference.start))
        })
    }
}

/// The events of the reference or the hypothesis, with their indices sorted by start time.
struct Events<'a> {
    segments: &'a [Segment],
    sorted_indices: Vec<usize>,
}

impl<'a> Events<'a> {
    fn new(segments: &'a [Segment]) -> Self {
        let mut sorted_indices: Vec<usize> = (0..segments.len()).collect();
        sorted_indices.sort_by(|&a, &b| segments[a].start.total_cmp(&segments[b].start));
        Self { segments, sorted_indices }
    }

    /// Yields the indices of the events that start within `collar` seconds of `time`.
    fn iter_indices_near(&self, time: f64, collar: f64) -> impl Iterator<Item = usize> {
        let get_lead = move |index: usize| time - self.segments[index].start;
        let first = self.sorted_indices.partition_point(|&index| get_lead(index) > collar);
        let indices = self.sorted_indices[first..].iter().copied();
        indices.take_while(move |&index| get_lead(index) >= -collar)
    }
}

/// The unmatched events determine the substitution count, so ties are broken in sed_eval's order.
struct Matching<'a> {
    reference: Events<'a>,
    hypothesis: Events<'a>,
    collar: Collar,
    reference_matches: Vec<Option<usize>>,
    hypothesis_matches: Vec<Option<usize>>,
}

impl Matching<'_> {
    /// Yields the indices of the reference events that hypothesis event `index` can match.
    fn iter_candidates(&self, index: usize) -> impl Iterator<Item = usize> {
        let hypothesis = &self.hypothesis.segments[index];
        let indices = self.reference.iter_indices_near(hypothesis.start, self.collar.seconds);
        indices.filter(move |&candidate| {
            let reference = &self.reference.segments[candidate];
            reference.label == hypothesis.label && self.collar.accepts_offset(reference, hypothesis)
        })
    }

    /// Whether the reference event `index` has no match.
    fn is_available(&self, index: usize) -> bool {
        self.reference_matches[index].is_none()
    }

    fn assign_match(&mut self, reference: usize, hypothesis: usize) -> Option<usize> {
        self.reference_matches[reference] = Some(hypothesis);
        self.hypothesis_matches[hypothesis].replace(reference)
    }

    fn match_hits(&mut self) {
        let mut unmatched: Vec<usize> = (0..self.hypothesis.segments.len()).collect();
        unmatched.sort_by_cached_key(|&hypothesis| self.iter_candidates(hypothesis).min());
        unmatched.retain(|&hypothesis| {
            let candidates = self.iter_candidates(hypothesis);
            let available = candidates.filter(|&index| self.is_available(index)).min();
            available.map(|reference| self.assign_match(reference, hypothesis)).is_none()
        });
        let mut predecessors = vec![None; self.reference.segments.len()];
        for hypothesis in unmatched {
            self.augment_matching(hypothesis, &mut predecessors);
        }
    }

    /// Matches the hypothesis event `unmatched` along an augmenting path, if there is one.
    fn augment_matching(&mut self, unmatched: usize, predecessors: &mut [Option<usize>]) {
        let (mut queue, mut visited) = (VecDeque::from([unmatched]), Vec::new());
        while let Some(hypothesis) = queue.pop_front() {
            let visited_count = visited.len();
            let candidates = self.iter_candidates(hypothesis);
            visited.extend(candidates.filter(|&index| predecessors[index].is_none()));
            let frontier = &mut visited[visited_count..];
            frontier.sort_unstable();
            frontier.iter().for_each(|&reference| predecessors[reference] = Some(hypothesis));
            let mut displaced = frontier.iter().copied().find(|&index| self.is_available(index));
            if displaced.is_some() {
                while let Some((reference, hypothesis)) =
                    displaced.and_then(|reference| Some((reference, predecessors[reference]?)))
                {
                    displaced = self.assign_match(reference, hypothesis);
                }
                // Only a success clears `predecessors`: no later path can pass through an event
                // that a failed search visited.
                return visited.into_iter().for_each(|reference| predecessors[reference] = None);
            }
            queue.extend(frontier.iter().filter_map(|&index| self.reference_matches[index]));
        }
    }

    /// Matches each unmatched reference event with the first unmatched hypothesis event of any
    /// class within the collars, and returns the number of such matches.
    fn match_substitutions(&mut self) -> u64 {
        let mut substitution_count = 0;
        for (index, reference) in self.reference.segments.iter().enumerate() {
            if !self.is_available(index) {
                continue;
            }
            let indices = self.hypothesis.iter_indices_near(reference.start, self.collar.seconds);
            let candidates = indices.filter(|&candidate| {
                self.hypothesis_matches[candidate].is_none()
                    && self.collar.accepts_offset(reference, &self.hypothesis.segments[candidate])
            });
            if let Some(hypothesis) = candidates.min() {
                self.assign_match(index, hypothesis);
                substitution_count += 1;
            }
        }
        substitution_count
    }
}

/// Fails if more than `MAX_EVENTS_PER_COLLAR` events of any recording start within one `collar`.
pub(super) fn check_event_density(set: &AnnotationSet, collar: Collar) -> Result<(), EvalError> {
    let limit = MAX_EVENTS_PER_COLLAR;
    for (id, segments) in set.labels.iter() {
        let mut starts: Vec<f64> = segments.iter().map(|segment| segment.start).collect();
        starts.sort_by(f64::total_cmp);
        if let Some(window) =
            starts.windows(limit + 1).find(|window| window[limit] - window[0] <= collar.seconds)
        {
            let message = format!(
                "more than {limit} events of {id:?} start within {} s from {} s; \
                 remove duplicate events or reduce --collar",
                collar.seconds, window[0]
            );
            return Err(InvalidInput::new(&set.name, message).into());
        }
    }
    Ok(())
}

/// Compares the events of one recording.
pub fn count_events(reference: &[Segment], hypothesis: &[Segment], collar: Collar) -> Tally {
    let mut matching = Matching {
        reference: Events::new(reference),
        hypothesis: Events::new(hypothesis),
        collar,
        reference_matches: vec![None; reference.len()],
        hypothesis_matches: vec![None; hypothesis.len()],
    };
    matching.match_hits();
    let mut tally = Tally::default();
    for (event, matched_index) in reference.iter().zip(&matching.reference_matches) {
        let counts = tally.classes.entry(event.label.clone()).or_default();
        *if matched_index.is_some() { &mut counts.hits } else { &mut counts.misses } += 1;
    }
    for (event, matched_index) in hypothesis.iter().zip(&matching.hypothesis_matches) {
        if matched_index.is_none() {
            tally.classes.entry(event.label.clone()).or_default().false_alarms += 1;
        }
    }
    tally.substitutions = matching.match_substitutions();
    tally
}
