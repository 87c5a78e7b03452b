//! Confusion matrices over frames or clips: accuracy, MAP@3, purity and NMI.

use std::collections::{BTreeMap, BTreeSet};

use super::align::align_for_scoring;
use super::{Alignment, AnnotationSet, EvalError, FileChoice, Selection, Settings};
use crate::InvalidInput;
use crate::labels::{Labels, Regions, Segment, Spans};

/// The label of a clip or frame that has none, in `classify`, `tag` and `eval`.
pub const NO_LABEL: &str = "(none)";
/// The last rank included in the mean average precision.
const MAX_RANK: usize = 3;
/// The maximum number of classes that overlap in a frame, whose label lists all of them.
const MAX_OVERLAPPING_CLASSES: usize = 100;

/// Whether a clip's `label` means that it has none: [`NO_LABEL`], also without the parentheses.
pub(super) fn is_no_label(label: &str) -> bool {
    [NO_LABEL, "none"].iter().any(|name| label.eq_ignore_ascii_case(name))
}

/// Replaces the synonyms of [`NO_LABEL`] and removes duplicates. An empty list gets that label.
fn normalize_clip_labels<'a>(labels: &[&'a str]) -> Vec<&'a str> {
    let mut seen = BTreeSet::new();
    let labels = if labels.is_empty() { &[NO_LABEL] } else { labels };
    let normalized = labels.iter().map(|&label| if is_no_label(label) { NO_LABEL } else { label });
    normalized.filter(|label| seen.insert(*label)).collect()
}

/// Counts of frames or clips, by their label in the reference and in the hypothesis.
///
/// ```
/// let mut confusion = gmmvad::eval::Confusion::default();
/// confusion.add_clip(&["dog"], &["dog", "rain"]);
/// confusion.add_clip(&["rain"], &["dog", "rain"]);
/// assert_eq!((confusion.compute_accuracy(), confusion.compute_map_at_3()), (0.5, Some(0.75)));
/// ```
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Confusion {
    counts: BTreeMap<(String, String), u64>,
    /// `None` for frames.
    average_precision_sum: Option<f64>,
}

/// What a [`Confusion`] counts.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Unit {
    /// Whole recordings. A system's labels are ranked by their start times.
    Clips,
    /// Frames in the regions, or else up to the end of the reference's last segment.
    Frames {
        /// The frame length in seconds.
        resolution: f64,
        /// The seconds that are not scored on each side of every reference boundary.
        forgiveness_collar: f64,
    },
}

/// Returns the name and confusion matrix of each of `systems`. With `are_clusters`, class names
/// that differ from the reference's are not reported.
pub fn compute_confusions(
    reference: Labels,
    systems: Vec<AnnotationSet>,
    selection: &Selection,
    unit: Unit,
    are_clusters: bool,
) -> Result<(Vec<(String, Confusion)>, Alignment), EvalError> {
    let forgiveness_collar = match unit {
        Unit::Frames { resolution, forgiveness_collar } => {
            Settings { resolution, forgiveness_collar, ..Settings::default() }.validate()?;
            forgiveness_collar
        }
        Unit::Clips if selection.regions.is_some() => {
            let message = "clips are scored whole, without regions or a duration";
            return Err(EvalError::Mismatch(message.to_owned()));
        }
        Unit::Clips => 0.0,
    };
    // A recording that only a system names must not add to the total, unless the regions list it.
    let mut selection = selection.clone();
    if selection.files == FileChoice::All
        && matches!(selection.regions, None | Some(Regions::Everywhere(_)))
    {
        selection.files = FileChoice::Reference;
    }
    let (sets, mut alignment) =
        align_for_scoring(reference, systems, &selection, forgiveness_collar)?;
    if unit != Unit::Clips {
        sets.iter().try_for_each(check_overlapping_classes)?;
        let metric_names = "the confusion matrix or its figures";
        alignment.notes.extend(sets[1..].iter().filter_map(|system| {
            alignment.scored_time.describe_unscored_segments(system, metric_names)
        }));
    }
    if !are_clusters {
        alignment.append_class_notes();
    }
    let compare_system = |system: &AnnotationSet| {
        let mut confusion = Confusion::default();
        for id in &alignment.ids {
            let [reference, hypothesis] =
                [&sets[0], system].map(|set| set.labels.get(id).unwrap_or_default());
            let Unit::Frames { resolution, .. } = unit else {
                confusion
                    .add_clip(&list_labels_by_start(reference), &list_labels_by_start(hypothesis));
                continue;
            };
            let scored_spans = alignment.scored_time.get(id).remove_all_collars();
            confusion.add_frames([reference, hypothesis], &scored_spans, resolution);
        }
        (system.name.clone(), confusion)
    };
    Ok((sets[1..].iter().map(compare_system).collect(), alignment))
}

/// Fails if more than `MAX_OVERLAPPING_CLASSES` classes of any recording overlap.
fn check_overlapping_classes(set: &AnnotationSet) -> Result<(), EvalError> {
    let limit = MAX_OVERLAPPING_CLASSES;
    for (id, segments) in set.labels.iter() {
        let (mut starts, mut ends): (Vec<f64>, Vec<f64>) =
            Spans::group_by_class(segments).values().flat_map(Spans::iter).unzip();
        starts.sort_by(f64::total_cmp);
        ends.sort_by(f64::total_cmp);
        if let Some((&time, _)) =
            starts.iter().skip(limit).zip(&ends).find(|(start, end)| start < end)
        {
            let message = format!(
                "more than {limit} classes of {id:?} overlap at {time} s, which is the limit for a \
                 confusion matrix; reduce them with --classes or --map"
            );
            return Err(InvalidInput::new(&set.name, message).into());
        }
    }
    Ok(())
}

/// Returns the distinct classes of `segments`, ordered by their first start time.
pub fn list_labels_by_start(segments: &[Segment]) -> Vec<&str> {
    let mut sorted: Vec<&Segment> = segments.iter().collect();
    sorted.sort_by(|a, b| a.start.total_cmp(&b.start));
    let mut seen = BTreeSet::new();
    let labels = sorted.into_iter().map(|segment| segment.label.as_str());
    labels.filter(|label| seen.insert(*label)).collect()
}

impl Confusion {
    fn add_count(&mut self, reference: &str, hypothesis: &str, count: u64) {
        *self.counts.entry((reference.to_owned(), hypothesis.to_owned())).or_default() += count;
    }

    /// Adds a clip with its reference labels and a system's labels, best first. It is correct if
    /// the first of `ranked_labels` is in `reference`.
    pub fn add_clip(&mut self, reference: &[&str], ranked_labels: &[&str]) {
        let [reference, ranked_labels] = [reference, ranked_labels].map(normalize_clip_labels);
        let best = ranked_labels[0];
        self.add_count(if reference.contains(&best) { best } else { reference[0] }, best, 1);
        let hits =
            (1..=MAX_RANK).zip(&ranked_labels).filter(|(_, label)| reference.contains(label));
        let sum: f64 = (1..).zip(hits).map(|(hit, (rank, _))| f64::from(hit) / rank as f64).sum();
        *self.average_precision_sum.get_or_insert(0.0) +=
            sum / reference.len().min(MAX_RANK) as f64;
    }

    /// Adds the frames of `resolution` seconds whose centres lie in `scored_spans`. `sets` holds
    /// the reference and the hypothesis. A frame with several labels has them joined by `+`, so it
    /// is correct only if all of them are.
    pub fn add_frames(&mut self, sets: [&[Segment]; 2], scored_spans: &Spans, resolution: f64) {
        const SCORED_INDEX: usize = 2;
        let labelled = sets.into_iter().enumerate().flat_map(|(source, segments)| {
            segments
                .iter()
                .map(move |segment| (source, segment.label.as_str(), segment.start, segment.end))
        });
        let mut edges = Vec::new();
        for (source, label, start, end) in
            labelled.chain(scored_spans.iter().map(|(start, end)| (SCORED_INDEX, "", start, end)))
        {
            let to_frame = |time| Spans::find_first_frame(time, resolution) as u64;
            edges.extend([(to_frame(start), source, label, 1), (to_frame(end), source, label, -1)]);
        }
        edges.sort_by_key(|edge| edge.0);
        let (mut open_counts, mut previous_frame): ([BTreeMap<&str, i64>; 3], _) =
            (Default::default(), 0);
        for (frame, source, label, delta) in edges {
            if frame > previous_frame && !open_counts[SCORED_INDEX].is_empty() {
                let [reference, hypothesis] =
                    [&open_counts[0], &open_counts[1]].map(|labels| match labels.len() {
                        0 => NO_LABEL.to_owned(),
                        _ => labels.keys().copied().collect::<Vec<_>>().join("+"),
                    });
                self.add_count(&reference, &hypothesis, frame - previous_frame);
            }
            previous_frame = frame;
            let depth = open_counts[source].entry(label).or_default();
            *depth += delta;
            if *depth == 0 {
                open_counts[source].remove(label);
            }
        }
    }

    /// Yields the reference label, hypothesis label and count of each non-zero cell.
    pub fn iter_cells(&self) -> impl Iterator<Item = (&str, &str, u64)> {
        self.counts.iter().map(|((reference, hypothesis), &count)| {
            (reference.as_str(), hypothesis.as_str(), count)
        })
    }

    /// Returns the number of frames or clips.
    pub fn count_items(&self) -> u64 {
        self.counts.values().sum()
    }

    /// Returns the fraction with the same label in the reference and the hypothesis.
    pub fn compute_accuracy(&self) -> f64 {
        let correct =
            self.iter_cells().filter(|(reference, hypothesis, _)| reference == hypothesis);
        correct.map(|(.., count)| count).sum::<u64>() as f64 / self.count_items().max(1) as f64
    }

    /// Returns the clips' mean average precision at rank 3: with one reference label, a clip scores
    /// 1, 1/2 or 1/3 by that label's rank. `None` for frames.
    pub fn compute_map_at_3(&self) -> Option<f64> {
        self.average_precision_sum.map(|sum| sum / self.count_items() as f64)
    }

    /// Yields the cells that have a reference label. Items without a hypothesis label form one more
    /// cluster, so that a system cannot select its frames.
    fn iter_labelled_cells(&self) -> impl Iterator<Item = (&str, &str, f64)> {
        let cells = self.iter_cells().filter(|(reference, ..)| *reference != NO_LABEL);
        cells.map(|(reference, hypothesis, count)| (reference, hypothesis, count as f64))
    }

    /// Returns the fraction of labelled items that have the most frequent reference label of their
    /// cluster.
    pub fn compute_purity(&self) -> f64 {
        let (mut max_counts, mut total) = (BTreeMap::new(), 0.0);
        for (_, hypothesis, count) in self.iter_labelled_cells() {
            let max_count = max_counts.entry(hypothesis).or_insert(0.0);
            (*max_count, total) = (count.max(*max_count), total + count);
        }
        max_counts.values().fold(0.0, |sum, count| sum + count) / f64::max(total, 1.0)
    }

    /// Returns the normalised mutual information of the labelled items: the mutual information
    /// divided by the mean of both entropies. Unlike purity, it decreases when a class is split
    /// among clusters.
    pub fn compute_nmi(&self) -> f64 {
        let (mut rows, mut columns, mut cells) = (BTreeMap::new(), BTreeMap::new(), Vec::new());
        for (reference, hypothesis, count) in self.iter_labelled_cells() {
            *rows.entry(reference).or_insert(0.0) += count;
            *columns.entry(hypothesis).or_insert(0.0) += count;
            cells.push(count);
        }
        if cells.len() < 2 {
            return cells.len() as f64;
        }
        let compute_entropy = |counts: Vec<f64>| {
            let total: f64 = counts.iter().sum();
            counts.iter().map(|count| count / total * (total / count).ln()).sum::<f64>()
        };
        let marginal_entropy_sum = compute_entropy(rows.into_values().collect())
            + compute_entropy(columns.into_values().collect());
        (2.0 * (marginal_entropy_sum - compute_entropy(cells)) / marginal_entropy_sum).max(0.0)
    }
}
