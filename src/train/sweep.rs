//! Speech against music at several K: the experiment of the MUSAN paper's Table 1.

use std::collections::HashMap;
use std::ops::Range;

use super::class_frames::compute_vad_mask;
use super::em::EmSettings;
use super::{ClassUsage, TrainError, Trainer};
use crate::audio::Source;
use crate::corpus::{Dataset, Recording};
use crate::detect::extract_features;
use crate::features::select_frames;
use crate::gmm::{ComponentScores, Scorer};
use crate::labels::{TrialScores, compute_frame_mask};
use crate::parallel::for_each_in_order;
use crate::runs::find_runs;
use gmmvad_core::internal::validate_range;

const CLASSES: [&str; 2] = ["speech", "music"];

/// The result at one K. Speech trials are the targets, and music trials the non-targets.
#[derive(Debug, Clone, Default, PartialEq)]
pub struct SweepPoint {
    /// The number of Gaussians in each of the two mixtures.
    pub components: usize,
    /// A trial for each labelled segment.
    pub segments: TrialScores,
    /// A trial for each complete piece of a segment.
    pub pieces: TrialScores,
}

impl Trainer<'_> {
    /// Trains speech and music mixtures for each of `component_counts`, and scores `test_set` by
    /// segment and in pieces of `piece_duration` seconds. Time with both labels is excluded.
    pub fn sweep(
        &self,
        mut corpus: Dataset,
        test_set: &Dataset,
        component_counts: &[usize],
        piece_duration: f64,
    ) -> Result<(Vec<SweepPoint>, [ClassUsage; 2]), TrainError> {
        if self.preset.cascade.is_some() {
            let message = "a sweep trains one mixture for each class, not a cascade";
            return Err(TrainError::from_message("the preset", message));
        }
        validate_range("piece", piece_duration, self.plan.get_frame_shift()..=86400.0)?;
        let mut points = Vec::new();
        for &components in component_counts {
            EmSettings { components, ..self.preset.em }.validate()?;
            points.push(SweepPoint { components, ..Default::default() });
        }
        let mut test_set = test_set.clone().into_labelled()?;
        if let Some(class) = CLASSES.iter().find(|class| !test_set.has_class(class)) {
            let message = format!("the test set has nothing labelled {class}");
            return Err(TrainError::from_message(test_set.name, message));
        }
        exclude_test_audio(&mut corpus, &test_set);
        self.check_classes(&corpus, &CLASSES)?;

        let (speech, speech_usage) = self.fit_class(&corpus, CLASSES[0], component_counts)?;
        let (music, music_usage) = self.fit_class(&corpus, CLASSES[1], component_counts)?;
        let pairs = speech.iter().zip(&music).map(|(speech, music)| Scorer::new(&[speech, music]));
        let scorers = pairs.collect::<Result<Vec<_>, _>>()?;

        let recordings = &mut test_set.recordings;
        recordings.retain(|recording| CLASSES.iter().any(|class| recording.has_class(class)));
        let score = |index: usize| self.score_trials(&recordings[index], &scorers, piece_duration);
        for_each_in_order(recordings.len(), 64, score, |index, result| {
            self.reporter.report_progress("testing", index + 1, recordings.len());
            for (total, point) in points.iter_mut().zip(result?) {
                total.segments.extend_from(&point.segments);
                total.pieces.extend_from(&point.pieces);
            }
            Ok::<_, TrainError>(())
        })?;
        Ok((points, [speech_usage, music_usage]))
    }

    fn score_trials(
        &self,
        recording: &Recording,
        scorers: &[Scorer],
        piece_duration: f64,
    ) -> Result<Vec<SweepPoint>, TrainError> {
        let mut features = extract_features(&recording.input.source, &self.options, &self.plan)?;
        features.warnings.extend(recording.check_length(features.duration)?);
        self.reporter.report_all(&features.warnings);
        let mask = compute_vad_mask(&features.value.log_energy, Some(&self.preset.energy));
        let (rows, shift) = (select_frames(features.value, &mask), self.plan.get_frame_shift());
        let [is_speech, is_music] =
            CLASSES.map(|class| compute_frame_mask(&recording.segments, class, mask.len(), shift));
        let to_frame = |time: f64| ((time / shift).round() as usize).min(mask.len());
        let mut trials = Vec::new();
        for segment in &recording.segments {
            if CLASSES.contains(&segment.label.as_str()) {
                let frames = to_frame(segment.start)..to_frame(segment.end);
                let runs = find_runs(frames, 0, |frame| !(is_speech[frame] && is_music[frame]));
                trials.extend((!runs.is_empty()).then_some((segment.label == CLASSES[0], runs)));
            }
        }

        let piece_len = (piece_duration / shift).round() as usize;
        let mut scratch = ComponentScores::default();
        let compute_point = |scorer: &Scorer| {
            let mut likelihoods = Vec::new();
            scorer.compute_log_likelihoods(rows.as_slice(), &mut scratch, &mut likelihoods);
            let mut row_votes =
                likelihoods.as_chunks().0.iter().map(|[speech, music]| speech > music);
            let votes: Vec<Option<bool>> =
                mask.iter().map(|&is_voiced| is_voiced.then(|| row_votes.next())?).collect();
            let mut point = SweepPoint::default();
            for (is_target, runs) in &trials {
                let runs = runs.iter().map(|run| &votes[run.clone()]);
                add_trial(&mut point.segments, *is_target, runs.clone().flatten());
                for piece in runs.flat_map(|run| run.chunks_exact(piece_len)) {
                    add_trial(&mut point.pieces, *is_target, piece.iter());
                }
            }
            point
        };
        Ok(scorers.iter().map(compute_point).collect())
    }
}

/// Adds a trial whose score is the fraction of speech votes. Unvoiced frames have no vote.
fn add_trial<'a>(
    trials: &mut TrialScores,
    is_target: bool,
    votes: impl Iterator<Item = &'a Option<bool>>,
) {
    let (voiced_count, speech_count) =
        votes.flatten().fold((0u32, 0), |(all, speech), &vote| (all + 1, speech + u32::from(vote)));
    match voiced_count {
        0 => trials.unscored_count += 1,
        _ => trials.push((f64::from(speech_count) / f64::from(voiced_count)).into(), is_target),
    }
}

/// Removes the recordings of `corpus` that overlap a segment of `test_set` in the same file.
fn exclude_test_audio(corpus: &mut Dataset, test_set: &Dataset) {
    let get_canonical_name = |source: &Source| match source {
        Source::File(path) => path.canonicalize().unwrap_or(path.clone()).display().to_string(),
        other => other.to_string(),
    };
    let mut test_segments: HashMap<_, Vec<_>> = HashMap::new();
    for Recording { input, segments, .. } in &test_set.recordings {
        test_segments.entry(get_canonical_name(&input.source)).or_default().extend(segments);
    }
    corpus.retain_recordings("they are in the test set", |recording| {
        let name = get_canonical_name(&recording.input.source);
        let Some(segments) = test_segments.get(&name) else { return true };
        let is_tested = |span: &Range<f64>| {
            segments.iter().any(|segment| segment.start < span.end && span.start < segment.end)
        };
        let spans = recording.list_spans();
        !(spans.is_empty() || spans.iter().any(is_tested))
    });
}
