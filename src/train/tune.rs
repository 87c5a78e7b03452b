//! Finds the priors and thresholds that maximise the frame F1 on a labelled dataset.

use rayon::prelude::*;

use super::TrainError;
use crate::audio::ReadOptions;
use crate::corpus::Dataset;
use crate::decide::{Decision, Evidence};
use crate::detect::AudioResult;
use crate::eval::Counts;
use crate::labels::compute_frame_mask;
use crate::model::Model;
use crate::parallel::for_each_in_order;
use crate::{Diagnostic, Reporter};

/// The step sizes of the coordinate search in log-odds, and the number of steps in each direction.
const STEP_SIZES: [f32; 6] = [4.0, 2.0, 1.0, 0.5, 0.25, 0.1];
const MAX_STEP_COUNT: i8 = 3;
/// A smaller gain is rejected, as it would overfit single frames with extreme values.
const MIN_F1_GAIN: f64 = 2e-4;
/// A more extreme threshold is equivalent to a change of the prior.
const THRESHOLD_BOUNDS: (f32, f32) = (0.1, 0.9);
/// The minimum distance of a prior from 0 and 1, which would disable a track permanently.
const PRIOR_MARGIN: f32 = 1e-5;

/// The result of [`tune_model`].
#[derive(Debug, Clone)]
pub struct TuningResult {
    /// The model with the best priors and thresholds.
    pub model: Model,
    /// The name of each tuned track, with its frame counts before and after tuning.
    pub counts: Vec<(String, Counts, Counts)>,
}

struct ScoredRecording {
    evidence: AudioResult<Evidence>,
    /// The reference mask of each tuned track.
    references: Vec<Vec<bool>>,
    is_annotated: Vec<bool>,
}

/// Scores `dataset` once, then maximises the mean F1 of `labels` under the model's segment rules.
/// If `labels` is empty, every track that occurs in the dataset is tuned.
pub fn tune_model(
    model: &Model,
    dataset: &Dataset,
    labels: &[String],
    options: &ReadOptions,
    reporter: &dyn Reporter,
) -> Result<TuningResult, TrainError> {
    let (mut dataset, decision) = (dataset.clone().into_labelled()?, model.decision());
    normalize_label_case(&mut dataset, decision, reporter);
    let tracks = select_tracks(decision, &dataset, labels)?;
    let names: Vec<&str> = tracks.iter().map(|&track| &*decision.tracks[track].name).collect();
    let (recordings, shift) = (&dataset.recordings, model.get_frame_shift());
    let mut scored_recordings = Vec::new();
    let score = |index: usize| model.read_evidence(&recordings[index].input.source, options);
    for_each_in_order(recordings.len(), 64, score, |index, evidence| {
        let (mut evidence, recording) = (evidence?, &recordings[index]);
        evidence.warnings.extend(recording.check_length(evidence.duration)?);
        reporter.report_all(&evidence.warnings);
        reporter.report_progress("scoring", index + 1, recordings.len());
        let len = evidence.value.voiced.len();
        let masks =
            names.iter().map(|name| compute_frame_mask(&recording.segments, name, len, shift));
        let is_annotated =
            recording.get_annotated_time(f64::INFINITY).compute_mask(0.0, shift, len);
        scored_recordings.push(ScoredRecording {
            references: masks.collect(),
            is_annotated,
            evidence,
        });
        Ok::<_, TrainError>(())
    })?;

    let evaluate_model = |model: &Model| {
        let rows = scored_recordings.par_iter().map(|scored| count_frames(model, scored, &names));
        let mut totals = vec![Counts::default(); names.len()];
        for row in rows.collect::<Vec<_>>() {
            totals.iter_mut().zip(row).for_each(|(total, counts)| *total += counts);
        }
        totals
    };
    let sum_f1 = |counts: &[Counts]| counts.iter().map(Counts::compute_f1).sum::<f64>();
    let before = evaluate_model(model);
    let (mut best_model, mut after) = (model.clone(), before.clone());
    for step_size in STEP_SIZES {
        for &track in &tracks {
            for shift_parameter in [shift_prior, shift_threshold] {
                let centre = best_model.decision().clone();
                for step_count in (1..=MAX_STEP_COUNT).flat_map(|count| [count, -count]) {
                    let mut decision = centre.clone();
                    shift_parameter(&mut decision, track, f32::from(step_count) * step_size);
                    // This fails if the step makes a threshold unreachable.
                    let Ok(candidate) = model.with_decision(decision) else { continue };
                    let counts = evaluate_model(&candidate);
                    if sum_f1(&counts) > sum_f1(&after) + MIN_F1_GAIN {
                        (best_model, after) = (candidate, counts);
                    }
                }
            }
        }
    }
    let rows = (0..names.len()).map(|track| (names[track].to_owned(), before[track], after[track]));
    Ok(TuningResult { model: best_model, counts: rows.collect() })
}

/// Gives the labels the letter case of their tracks, and reports those that match no track.
fn normalize_label_case(dataset: &mut Dataset, decision: &Decision, reporter: &dyn Reporter) {
    for class in dataset.list_classes().into_iter().filter(|class| decision.track(class).is_err()) {
        let message = format!("the label {class:?} is not a track of this model");
        reporter.report(&Diagnostic::note(message));
    }
    for segment in dataset.recordings.iter_mut().flat_map(|recording| &mut recording.segments) {
        if let Ok(track) = decision.track(&segment.label) {
            segment.label.clone_from(&decision.tracks[track].name);
        }
    }
}

fn select_tracks(
    decision: &Decision,
    dataset: &Dataset,
    labels: &[String],
) -> Result<Vec<usize>, TrainError> {
    let is_labelled = |&track: &usize| dataset.has_class(&decision.tracks[track].name);
    let (tracks, expected): (Vec<_>, _) = if labels.is_empty() {
        let tracks = (0..decision.tracks.len()).filter(is_labelled);
        (tracks.collect(), decision.get_track_names().join(" or "))
    } else {
        let tracks = labels.iter().map(|label| decision.track(label));
        (tracks.collect::<Result<_, _>>()?, labels.join(" and "))
    };
    if tracks.is_empty() || !tracks.iter().all(is_labelled) {
        let message = format!("tuning needs labels of {expected}");
        return Err(TrainError::from_message(&dataset.name, message));
    }
    Ok(tracks)
}

fn count_frames(model: &Model, recording: &ScoredRecording, names: &[&str]) -> Vec<Counts> {
    let ScoredRecording { evidence, references, is_annotated } = recording;
    let segments = model.compute_segments(&evidence.value, evidence.duration);
    let count_track = |(name, reference): (&&str, &Vec<bool>)| {
        let hypothesis =
            compute_frame_mask(&segments, name, reference.len(), model.get_frame_shift());
        let count_pairs = |expected: (bool, bool)| {
            let pairs = reference.iter().zip(&hypothesis).zip(is_annotated);
            pairs.filter(|((a, b), is_annotated)| **is_annotated & ((**a, **b) == expected)).count()
        };
        let [hits, false_alarms, misses] =
            [(true, true), (false, true), (true, false)].map(|pair| count_pairs(pair) as u64);
        Counts { hits, false_alarms, misses }
    };
    names.iter().zip(references).map(count_track).collect()
}

fn shift_threshold(decision: &mut Decision, track: usize, log_odds: f32) {
    let (threshold, (min, max)) = (&mut decision.tracks[track].threshold, THRESHOLD_BOUNDS);
    *threshold = round_probability(add_log_odds(*threshold, log_odds).clamp(min, max));
}

/// Changes the prior of `track`, and preserves the ratios between the other priors.
fn shift_prior(decision: &mut Decision, track: usize, log_odds: f32) {
    let tracks = &mut decision.tracks;
    // With a fixed background prior, as with overlap, the priors need no normalisation.
    if decision.overlap || decision.background.is_some() {
        tracks[track].prior = round_probability(add_log_odds(tracks[track].prior, log_odds));
    } else {
        tracks[track].prior *= log_odds.exp();
        let total: f32 = tracks.iter().map(|track| track.prior).sum();
        tracks.iter_mut().for_each(|track| track.prior = round_probability(track.prior / total));
    }
}

fn add_log_odds(probability: f32, log_odds: f32) -> f32 {
    probability / (probability + (1.0 - probability) * (-log_odds).exp())
}

/// Rounds to six decimals, so that the printed value is the evaluated one.
fn round_probability(probability: f32) -> f32 {
    ((f64::from(probability.clamp(PRIOR_MARGIN, 1.0 - PRIOR_MARGIN)) * 1e6).round() / 1e6) as f32
}
