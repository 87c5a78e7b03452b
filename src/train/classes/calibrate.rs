//! Selects the context, the priors and the scale of the evidence on held-out training audio.
//!
//! Neighbouring frames are not independent, and mixtures overfit their training frames. So each
//! fold is scored by a model that was trained without it, and the cross-entropy there is minimised.

use super::scaling::CalibrationFrames;
use super::{LabelledFeatures, MixturePlan};
use crate::Diagnostic;
use crate::corpus::{Recording, assign_folds};
use crate::decide::{Decision, Pooling};
use crate::model::Model;
use crate::train::TrainError;

const FOLD_COUNT: usize = 3;
/// The number of chunks in a recording that cannot be held out whole.
const CHUNK_COUNT: usize = 12;
/// The window lengths that get a scale, in seconds, besides a single frame.
const WINDOWS: [f64; 10] = [0.02, 0.04, 0.1, 0.2, 0.5, 1.0, 2.0, 3.0, 5.0, 10.0];
const MAX_CONTEXT: f64 = 3.0;
/// The context for clip labels, which have no boundaries to select one by.
const CLIP_CONTEXT: f64 = 1.0;
const MAX_SAMPLE_SIZE: usize = 20_000;

impl MixturePlan<'_> {
    /// Returns the decision with calibrated priors and pooling.
    pub fn calibrate_decision(&self) -> Result<Decision, TrainError> {
        let settings = self.trainer.get_class_settings();
        let shift = self.trainer.plan.get_frame_shift();
        let mut windows = vec![shift];
        windows.extend(
            WINDOWS.iter().filter(|&&window| Pooling::compute_half_window(window, shift) > 0),
        );

        let recordings: Vec<&Recording> =
            self.examples.iter().map(|example| example.recording).collect();
        let fold_indices = assign_folds(&recordings, FOLD_COUNT);
        let mut samples = self.sample_held_out(&windows, &|index, _| fold_indices[index])?;
        if samples[0].targets.is_empty() {
            // Some class occurs in only one recording, so chunks of recordings are held out.
            samples = self.sample_held_out(&windows, &|index, frame| {
                frame * CHUNK_COUNT / self.examples[index].is_usable.len() % FOLD_COUNT
            })?;
        }
        let (mut decision, mut pooling) = (self.decision.clone(), settings.to_pooling());
        if samples[0].targets.is_empty() {
            let message =
                "there is too little audio to hold any out, so probabilities are not calibrated";
            self.trainer.reporter.report(&Diagnostic::note(message));
        } else {
            if recordings.iter().all(|recording| recording.is_whole_clip()) {
                pooling.context = settings.context.unwrap_or(CLIP_CONTEXT);
            } else {
                (decision, pooling.context) =
                    self.select_context(&windows, &samples, settings.context);
            }
            let scales = samples.iter().map(|sample| sample.fit_scale(&decision));
            pooling.scales = windows.into_iter().zip(scales).collect();
        }
        self.trainer.preset.complete_decision(Decision { pooling: Some(pooling), ..decision })
    }

    /// Returns the `requested` context or else the best of `windows`, with priors fitted for it.
    fn select_context(
        &self,
        windows: &[f64],
        samples: &[CalibrationFrames],
        requested: Option<f64>,
    ) -> (Decision, f64) {
        let max_context = requested.unwrap_or(MAX_CONTEXT);
        let end = windows.partition_point(|&window| window <= max_context);
        let candidates = if requested.is_some() { end.max(1) - 1..end.max(1) } else { 0..end };
        let (mut best, mut min_loss) = ((self.decision.clone(), 0.0), f64::INFINITY);
        for index in candidates {
            let decision = samples[index].fit_priors(&self.decision);
            let loss = samples[index].compute_loss(&decision);
            // Select a longer window only if it reduces the loss by over 1%.
            if loss < 0.99 * min_loss - 1e-4 {
                (best, min_loss) = ((decision, requested.unwrap_or(windows[index])), loss);
            }
        }
        best
    }

    /// Returns held-out frames for each of `windows`, from the folds that training does not need.
    /// `get_fold` takes the indices of a recording and of a frame.
    fn sample_held_out(
        &self,
        windows: &[f64],
        get_fold: &dyn Fn(usize, usize) -> usize,
    ) -> Result<Vec<CalibrationFrames>, TrainError> {
        let pooling = self.trainer.get_class_settings().to_pooling();
        let shift = self.trainer.plan.get_frame_shift();
        let row_count = self.examples.iter().flat_map(|example| example.iter_usable_rows()).count();
        let step = row_count.div_ceil(MAX_SAMPLE_SIZE).max(1);
        let mut samples = vec![CalibrationFrames::default(); windows.len()];
        for fold in 0..FOLD_COUNT {
            self.trainer.reporter.report_progress("calibrating", fold + 1, FOLD_COUNT);
            let is_training = |index, frame| get_fold(index, frame) != fold;
            if self.count_frames(&is_training).is_err() {
                continue;
            }
            let model = Model::new(self.fit_mixtures(&is_training)?, self.decision.clone())?;
            for (index, example) in self.examples.iter().enumerate() {
                let frames = example.iter_usable_rows().map(|(frame, _)| frame);
                let mut frames = frames
                    .filter(|&frame| !is_training(index, frame) && self.has_column(example, frame))
                    .step_by(step)
                    .peekable();
                if frames.peek().is_none() {
                    continue;
                }
                let evidence = model.compute_evidence(&example.features);
                let vote_sums = pooling.accumulate_votes(&evidence, self.decision.overlap);
                for frame in frames {
                    let background =
                        self.decision.background.map(|_| example.label_counts[frame] == 0);
                    let tracks = (0..self.decision.tracks.len())
                        .map(|class| example.has_class(class, frame));
                    let targets: Vec<bool> = tracks.chain(background).collect();
                    for (&window, sample) in windows.iter().zip(&mut samples) {
                        let half_window = Pooling::compute_half_window(window, shift);
                        let range = frame.saturating_sub(half_window)..frame + half_window + 1;
                        sample.means.extend(vote_sums.compute_means(&range));
                        sample.targets.extend_from_slice(&targets);
                    }
                }
            }
        }
        Ok(samples)
    }

    /// Returns whether the model's columns can represent the labels of `frame`.
    fn has_column(&self, example: &LabelledFeatures, frame: usize) -> bool {
        let count = example.label_counts[frame];
        self.decision.overlap || count == 1 || (count == 0 && self.decision.background.is_some())
    }
}
