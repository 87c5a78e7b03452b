//! Frame scores as trials, with the reference sampled at each frame's centre.

use super::align::describe_recordings;
use super::{Alignment, AnnotationSet, OperatingPoint, Roc};
use crate::Diagnostic;
use crate::labels::{Labels, Score, Spans, TrialScores};

/// Returns the trials of one class and one system, for each recording of `alignment`.
pub(super) fn collect_frame_trials(
    reference: &Labels,
    system: &AnnotationSet,
    class: &str,
    alignment: &Alignment,
) -> Vec<TrialScores> {
    let collect_recording = |id: &String| {
        let frames = system.scores.get(id)?;
        let scores = frames.classes.get(class)?;
        let is_target =
            frames.compute_mask(&Spans::from_class(reference.get(id).unwrap_or_default(), class));
        let regions = alignment.regions.as_ref().and_then(|regions| regions.get(id));
        let is_scored =
            frames.compute_mask(&alignment.scored_time.get(id).compute_trial_spans(regions, class));
        let mut trials = TrialScores::default();
        for index in (0..scores.len().min(is_scored.len())).filter(|&index| is_scored[index]) {
            trials.push(scores[index], is_target[index]);
        }
        Some(trials)
    };
    alignment.ids.iter().map(|id| collect_recording(id).unwrap_or_default()).collect()
}

/// Histograms of target and non-target scores by recording, for fast resampling.
pub(super) struct BinnedTrials {
    thresholds: Vec<Score>,
    recordings: Vec<Vec<[u32; 2]>>,
}

impl BinnedTrials {
    /// Counts each recording's trials between a few hundred thresholds spread along `roc`.
    pub fn new(recordings: &[TrialScores], roc: &Roc) -> Self {
        let to_bin_index = |point: &OperatingPoint| {
            let (false_alarm, miss) = roc.compute_error_rates(point);
            ((false_alarm + 1.0 - miss) * 200.0) as usize
        };
        // Keeping both ends of each step leaves a large group of tied scores in a bin of its own.
        let pairs = roc.get_points().windows(2);
        let steps = pairs.filter(|pair| to_bin_index(&pair[0]) != to_bin_index(&pair[1]));
        let mut thresholds: Vec<Score> =
            steps.flatten().map(|point| point.threshold).chain([Score::NEG_INFINITY]).collect();
        thresholds.dedup();
        let compute_histogram = |trials: &TrialScores| {
            let mut bins = vec![[0; 2]; thresholds.len()];
            for (kind, scores) in [&trials.targets, &trials.nontargets].into_iter().enumerate() {
                for score in scores {
                    bins[thresholds.partition_point(|threshold| threshold > score)][kind] += 1;
                }
            }
            bins
        };
        Self { recordings: recordings.iter().map(compute_histogram).collect(), thresholds }
    }

    /// Returns the ROC with the recordings weighted by `weights`.
    pub fn compute_roc(&self, weights: &[u32]) -> Option<Roc> {
        let mut sums = vec![[0u64; 2]; self.thresholds.len()];
        for (bins, &weight) in
            self.recordings.iter().zip(weights).filter(|(_, weight)| **weight > 0)
        {
            for (sum, &count) in sums.as_flattened_mut().iter_mut().zip(bins.as_flattened()) {
                *sum += u64::from(count) * u64::from(weight);
            }
        }
        let mut point = OperatingPoint { threshold: Score::INFINITY, hits: 0, false_alarms: 0 };
        let mut points = vec![point];
        for (&threshold, [targets, nontargets]) in self.thresholds.iter().zip(sums) {
            let (hits, false_alarms) = (point.hits + targets, point.false_alarms + nontargets);
            point = OperatingPoint { threshold, hits, false_alarms };
            points.push(point);
        }
        Roc::from_points(points)
    }
}

/// Returns notes on the labelled time that a system's frame scores do not cover.
pub(super) fn describe_score_coverage(
    reference: &Labels,
    system: &AnnotationSet,
    ids: &[String],
) -> Vec<Diagnostic> {
    /// Systems drop a final partial window, which is not reported.
    const TOLERANCE_SECONDS: f64 = 1.0;
    let unscored: Vec<&String> = ids.iter().filter(|id| !system.scores.contains_key(*id)).collect();
    let is_truncated = |id: &&String| {
        let segments = reference.get(id).unwrap_or_default();
        system.scores.get(*id).is_some_and(|frames| {
            segments.iter().any(|segment| {
                segment.end > frames.get_frame_start(frames.count_frames()) + TOLERANCE_SECONDS
            })
        })
    };
    let truncated: Vec<&String> = ids.iter().filter(is_truncated).collect();
    let name = &system.name;
    let notes = [
        (
            unscored,
            format!("without frame scores from {name}, left out of the figures from scores"),
        ),
        (truncated, format!("whose frame scores from {name} stop before the reference does")),
    ];
    notes.iter().filter_map(|(ids, description)| describe_recordings(ids, description)).collect()
}
