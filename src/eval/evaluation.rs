//! Scoring any number of systems against one reference.

use std::collections::{BTreeMap, BTreeSet};

use super::align::align_for_scoring;
use super::bootstrap::{add_intervals, generate_resamples};
use super::events::check_event_density;
use super::frames::{BinnedTrials, collect_frame_trials, describe_score_coverage};
use super::metrics::{FrameMetrics, compute_rows};
use super::segments::count_segment_cells;
use super::{
    Alignment, AnnotationSet, Collar, Costs, DetectionTally, EvalError, Metric, Roc, Row,
    Selection, Tally, count_events,
};
use crate::Diagnostic;
use crate::labels::{Labels, Score, TrialScores};

/// The metrics to compute, and their parameters.
#[derive(Clone, Debug, PartialEq)]
pub struct Settings {
    /// The segment length of the segment-based metrics, in seconds.
    pub resolution: f64,
    /// The seconds that are not scored on each side of every reference boundary of a class.
    pub forgiveness_collar: f64,
    /// The collars of the event-based metrics, or `None` to omit those metrics.
    pub events: Option<Collar>,
    /// The lowest frame score that counts as a detection.
    pub threshold: Score,
    /// The weights of the detection cost.
    pub costs: Costs,
    /// The false-alarm rate at which the hit rate is reported.
    pub false_alarm_rate: f64,
    /// The number of bootstrap resamples of the recordings; 0 for no intervals.
    pub resample_count: usize,
    /// The seed of the resamples, which are the same for every system.
    pub seed: u64,
    /// Whether to compute rows for each recording.
    pub by_file: bool,
}

impl Default for Settings {
    fn default() -> Self {
        Self {
            resolution: 0.01,
            forgiveness_collar: 0.0,
            events: None,
            threshold: Score::from(0.5),
            costs: Costs { miss: 0.75, false_alarm: 0.25 },
            false_alarm_rate: 0.05,
            resample_count: 0,
            seed: 0,
            by_file: false,
        }
    }
}

impl Settings {
    pub(super) fn validate(&self) -> Result<(), EvalError> {
        let Collar { seconds, offset_tolerance } = self.events.unwrap_or_default();
        let (finite, non_negative) = (f64::MIN..=f64::MAX, 0.0..=f64::MAX);
        for (name, value, range, expected) in [
            ("resolution", self.resolution, &(1e-6..=f64::MAX), "at least 0.000001 s"),
            ("collar", seconds, &non_negative, "0 s or more"),
            ("offset tolerance", offset_tolerance.unwrap_or(0.0), &non_negative, "0 or more"),
            ("forgiveness collar", self.forgiveness_collar, &non_negative, "0 s or more"),
            ("threshold", self.threshold.into(), &finite, "a finite number"),
            ("miss cost", self.costs.miss, &non_negative, "0 or more"),
            ("false-alarm cost", self.costs.false_alarm, &non_negative, "0 or more"),
            ("false-alarm rate", self.false_alarm_rate, &(0.0..=1.0), "between 0 and 1"),
            (
                "bootstrap resample count",
                self.resample_count as f64,
                &(0.0..=1e5),
                "at most 100000",
            ),
        ] {
            if !range.contains(&value) {
                return Err(EvalError::InvalidSetting { name, expected, value });
            }
        }
        Ok(())
    }

    fn compute_curve_metrics(&self, roc: &Roc) -> Vec<(Metric, f64)> {
        let eer = roc.compute_eer();
        vec![
            (Metric::Eer, eer.rate),
            (Metric::EerThreshold, f64::from(eer.threshold)),
            (Metric::Auc, roc.compute_auc()),
            (Metric::MinDcf, roc.compute_min_dcf(self.costs)),
            (Metric::HitRate, roc.compute_hit_rate(self.false_alarm_rate)),
        ]
    }

    /// The rates at the threshold need only one kind of trial, so a music-only set has a
    /// false-alarm rate for speech.
    fn compute_frame_metrics(
        &self,
        TrialScores { targets, nontargets, .. }: &TrialScores,
        roc: Option<&Roc>,
    ) -> Vec<(Metric, f64)> {
        let compute_accept_rate = |scores: &[Score]| {
            scores.iter().filter(|&&score| score >= self.threshold).count() as f64
                / scores.len() as f64
        };
        let rates = [
            (Metric::ThresholdMissRate, 1.0 - compute_accept_rate(targets)),
            (Metric::ThresholdFalseAlarmRate, compute_accept_rate(nontargets)),
        ];
        let rates = rates.into_iter().filter(|(_, rate)| rate.is_finite());
        rates.chain(roc.into_iter().flat_map(|roc| self.compute_curve_metrics(roc))).collect()
    }
}

/// One system's results on one recording, or pooled over all recordings.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct RecordingResult {
    /// The segment-based counts.
    pub segments: Tally,
    /// The target, non-target, missed and false-alarm seconds.
    pub detection: DetectionTally,
    /// The event-based counts, if requested.
    pub events: Option<Tally>,
    /// The metrics. A single recording has them only with [`Settings::by_file`].
    pub rows: Vec<Row>,
}

/// One system's results.
#[derive(Clone, Debug)]
pub struct SystemResult {
    /// The system's name.
    pub name: String,
    /// The segments after alignment.
    pub labels: Labels,
    /// The results pooled over all recordings.
    pub pooled: RecordingResult,
    /// The results of each recording, in the order of [`Alignment::ids`].
    pub recordings: Vec<RecordingResult>,
    /// The ROC of each class that has both target and non-target frames.
    pub curves: BTreeMap<String, Roc>,
}

/// The results of all systems.
#[derive(Clone, Debug)]
pub struct Evaluation {
    /// The settings that were applied.
    pub settings: Settings,
    /// The scored recordings, and the diagnostics.
    pub alignment: Alignment,
    /// The reference after alignment.
    pub reference: Labels,
    /// The systems, in the order given.
    pub systems: Vec<SystemResult>,
}

/// Scores `systems` against `reference`.
pub fn evaluate(
    reference: Labels,
    systems: Vec<AnnotationSet>,
    selection: &Selection,
    settings: &Settings,
) -> Result<Evaluation, EvalError> {
    settings.validate()?;
    let (mut sets, mut alignment) =
        align_for_scoring(reference, systems, selection, settings.forgiveness_collar)?;
    alignment.append_class_notes();
    if let Some(collar) = settings.events {
        sets.iter().try_for_each(|set| check_event_density(set, collar))?;
    }
    for system in &sets[1..] {
        let note =
            alignment.scored_time.describe_unscored_segments(system, "false_alarm_rate and dcf");
        alignment.notes.extend(note);
    }
    let reference = sets.remove(0).labels;
    for system in sets.iter().filter(|system| !system.scores.is_empty()) {
        alignment.notes.extend(describe_score_coverage(&reference, system, &alignment.ids));
    }
    let mut settings = settings.clone();
    if settings.resample_count > 0 && alignment.ids.len() < 2 {
        settings.resample_count = 0;
        alignment.notes.push(Diagnostic::note("one recording gives no bootstrap interval"));
    }
    let systems = sets
        .into_iter()
        .map(|system| score_system(&reference, system, &alignment, &settings))
        .collect();
    Ok(Evaluation { settings, alignment, reference, systems })
}

/// Returns the sum of the counts of `recordings`, weighted by `weights`.
fn pool_results(recordings: &[RecordingResult], weights: &[u32]) -> RecordingResult {
    let mut pooled = RecordingResult::default();
    for (recording, &weight) in recordings.iter().zip(weights).filter(|(_, weight)| **weight > 0) {
        pooled.segments.add_weighted(&recording.segments, weight.into());
        pooled.detection.add_weighted(&recording.detection, weight.into());
        if let Some(events) = &recording.events {
            pooled.events.get_or_insert_default().add_weighted(events, weight.into());
        }
    }
    pooled
}

fn score_system(
    reference: &Labels,
    system: AnnotationSet,
    alignment: &Alignment,
    settings: &Settings,
) -> SystemResult {
    let score_recording = |id: &String| {
        let [reference, hypothesis] =
            [reference, &system.labels].map(|labels| labels.get(id).unwrap_or_default());
        let time = alignment.scored_time.get(id);
        let segments =
            count_segment_cells(reference, hypothesis, &time.collars, settings.resolution);
        let detection = DetectionTally::new(reference, hypothesis, time);
        let events = settings.events.map(|collar| count_events(reference, hypothesis, collar));
        RecordingResult { segments, detection, events, rows: Vec::new() }
    };
    let mut recordings: Vec<RecordingResult> = alignment.ids.iter().map(score_recording).collect();
    let mut pooled = pool_results(&recordings, &vec![1; recordings.len()]);

    let scored_classes: BTreeSet<&String> =
        system.scores.values().flat_map(|frames| frames.classes.keys()).collect();
    let (mut curves, mut binned_trials) = (BTreeMap::new(), Vec::new());
    let mut pooled_frame_metrics = FrameMetrics::new();
    let mut recording_frame_metrics =
        vec![FrameMetrics::new(); if settings.by_file { recordings.len() } else { 0 }];
    for class in scored_classes {
        let recording_trials = collect_frame_trials(reference, &system, class, alignment);
        let mut pooled_trials = TrialScores::default();
        recording_trials.iter().for_each(|trials| pooled_trials.extend_from(trials));
        let roc = Roc::from_trials(&pooled_trials).ok();
        pooled_frame_metrics
            .insert(class, settings.compute_frame_metrics(&pooled_trials, roc.as_ref()));
        for (metrics, trials) in recording_frame_metrics.iter_mut().zip(&recording_trials) {
            let roc = Roc::from_trials(trials).ok();
            metrics.insert(class, settings.compute_frame_metrics(trials, roc.as_ref()));
        }
        if let Some(roc) = roc {
            if settings.resample_count > 0 {
                binned_trials.push((class.as_str(), BinnedTrials::new(&recording_trials, &roc)));
            }
            curves.insert(class.clone(), roc);
        }
    }

    pooled.rows = compute_rows(&pooled, &pooled_frame_metrics, settings.costs);
    for (recording, frames) in recordings.iter_mut().zip(&recording_frame_metrics) {
        recording.rows = compute_rows(recording, frames, settings.costs);
    }
    let resamples =
        generate_resamples(recordings.len(), settings.seed).take(settings.resample_count);
    let resampled_rows = resamples.flat_map(|weights| {
        let frames = binned_trials.iter().filter_map(|(class, trials)| {
            let roc = trials.compute_roc(&weights)?;
            let (eer, auc) = (roc.compute_eer().rate, roc.compute_auc());
            Some((*class, vec![(Metric::Eer, eer), (Metric::Auc, auc)]))
        });
        compute_rows(&pool_results(&recordings, &weights), &frames.collect(), settings.costs)
    });
    add_intervals(&mut pooled.rows, resampled_rows);
    SystemResult { name: system.name, labels: system.labels, pooled, recordings, curves }
}
