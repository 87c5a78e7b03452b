//! Plans the mixtures for a set of labels, and trains them.

use std::collections::BTreeMap;

use super::LabelledFeatures;
use super::scaling::round_prior;
use crate::decide::{Decision, Track};
use crate::features::Frames;
use crate::model::{AcousticModel, Backend, Mixture};
use crate::train::em::{self, EmSettings};
use crate::train::{TrainError, Trainer};
use FrameSelector::{Only, Unlabelled, With, Without};

/// Classes overlap if one shares this fraction of its time. Less is due to imprecise boundaries.
const MIN_OVERLAP_FRACTION: f64 = 0.1;
/// A smaller fraction of unlabelled time is due to gaps between adjacent labels.
const MIN_BACKGROUND_FRACTION: f64 = 0.01;
/// The component count of a background mixture, relative to that of a class.
const BACKGROUND_FACTOR: usize = 2;
/// With fewer frames for each Gaussian and dimension, a mixture gets fewer Gaussians.
const MIN_FRAME_RATIO: usize = 5;
/// With more frames for each Gaussian and dimension, the frames are subsampled.
const MAX_FRAME_RATIO: usize = 100;

/// Selects the frames of one mixture by class index.
#[derive(Clone, Copy)]
enum FrameSelector {
    /// The frames with this class and no other.
    Only(usize),
    With(usize),
    Without(usize),
    Unlabelled,
}

impl FrameSelector {
    fn iter_rows<'a>(
        self,
        example: &'a LabelledFeatures,
    ) -> impl Iterator<Item = (usize, &'a [f32])> {
        let mask = match self {
            Only(class) | With(class) | Without(class) => example.class_masks.get(&class),
            Unlabelled => None,
        };
        let has_class = move |frame: usize| mask.is_some_and(|mask| mask[frame]);
        let may_occur = mask.is_some() || self.is_background();
        let rows = may_occur.then(|| example.iter_usable_rows()).into_iter().flatten();
        rows.filter(move |&(frame, _)| match self {
            Only(_) => has_class(frame) && example.label_counts[frame] == 1,
            With(_) => has_class(frame),
            Without(_) => !has_class(frame),
            Unlabelled => example.label_counts[frame] == 0,
        })
    }

    fn is_background(self) -> bool {
        matches!(self, Without(_) | Unlabelled)
    }
}

/// The training recordings, the uncalibrated decision, and the name and frames of each mixture.
pub(super) struct MixturePlan<'a> {
    pub trainer: &'a Trainer<'a>,
    pub examples: &'a [&'a LabelledFeatures<'a>],
    pub decision: Decision,
    selectors: Vec<(String, FrameSelector)>,
}

/// Takes the indices of a recording and of a frame, and returns whether to train on the frame.
type FrameFilter<'a> = &'a dyn Fn(usize, usize) -> bool;

impl<'a> MixturePlan<'a> {
    pub fn new(
        trainer: &'a Trainer,
        examples: &'a [&'a LabelledFeatures],
        classes: &[&str],
    ) -> Result<Self, TrainError> {
        let settings = trainer.get_class_settings();
        let count_rows = |selector: FrameSelector| {
            examples.iter().flat_map(|example| selector.iter_rows(example)).count() as f64
        };
        let total = (count_rows(With(0)) + count_rows(Without(0))).max(1.0);
        let is_overlapping = |class| {
            count_rows(Only(class)) < (1.0 - MIN_OVERLAP_FRACTION) * count_rows(With(class))
        };
        let overlap = settings.overlap.unwrap_or_else(|| (0..classes.len()).any(is_overlapping));
        let min_count = (MIN_BACKGROUND_FRACTION * total).max(trainer.plan.get_dim() as f64);
        let has_background = !overlap && (classes.len() == 1 || count_rows(Unlabelled) > min_count);

        // The size of a class directory is no estimate of the class's prior.
        let are_clips = examples.iter().all(|example| example.recording.is_whole_clip());
        let (mut selectors, mut tracks) = (Vec::new(), Vec::new());
        for (class, &name) in classes.iter().enumerate() {
            selectors.push((name.to_owned(), if overlap { With(class) } else { Only(class) }));
            selectors.extend(overlap.then(|| (format!("time without {name}"), Without(class))));
            let prior = if are_clips {
                1.0 / classes.len() as f64
            } else {
                count_rows(With(class)) / total
            };
            tracks.push(Track::new(name, round_prior(prior)));
        }
        selectors.extend(has_background.then(|| ("unlabelled time".to_owned(), Unlabelled)));
        let background = has_background.then(|| round_prior(count_rows(Unlabelled) / total));
        let energy = settings.energy_gate.then(|| trainer.preset.energy.clone());
        let decision = Decision { overlap, tracks, background, energy, ..Decision::default() };
        Ok(Self {
            trainer,
            examples,
            decision: trainer.preset.complete_decision(decision)?,
            selectors,
        })
    }

    fn iter_rows(
        &self,
        selector: FrameSelector,
        filter: FrameFilter<'a>,
    ) -> impl Iterator<Item = &'a [f32]> {
        self.examples.iter().enumerate().flat_map(move |(index, example)| {
            let rows = selector.iter_rows(example);
            rows.filter_map(move |(frame, row)| filter(index, frame).then_some(row))
        })
    }

    /// Returns each mixture's number of frames that pass `filter`. Fails if one has too few.
    pub fn count_frames(&self, filter: FrameFilter) -> Result<Vec<usize>, TrainError> {
        let Trainer { preset, plan, .. } = self.trainer;
        let min_count = (plan.get_dim() + 1) * preset.subsample.unwrap_or(1);
        let count_rows = |&(ref name, selector): &(String, FrameSelector)| {
            let count = self.iter_rows(selector, filter).count();
            if count >= min_count {
                return Ok(count);
            }
            let [actual, minimum] =
                [count, min_count].map(|count| count as f64 * plan.get_frame_shift());
            let hint = match selector.is_background() {
                true => "add audio of other sounds as negative examples",
                false => "label more of it, or drop or merge it with --map",
            };
            let message = format!(
                "too little audio: {actual:.2} s, but the minimum is {minimum:.2} s; {hint}"
            );
            Err(TrainError::from_message(name, message))
        };
        self.selectors.iter().map(count_rows).collect()
    }

    /// Trains every mixture on the frames that pass `filter`.
    pub fn fit_mixtures(&self, filter: FrameFilter) -> Result<AcousticModel, TrainError> {
        let Trainer { preset, plan, .. } = self.trainer;
        let (mut mixtures, mut notes, dim) = (Vec::new(), BTreeMap::new(), plan.get_dim());
        for ((name, selector), count) in self.selectors.iter().zip(self.count_frames(filter)?) {
            let factor = if selector.is_background() { BACKGROUND_FACTOR } else { 1 };
            let max_components = (preset.em.components * factor).min(em::MAX_COMPONENTS);
            let max_count = MAX_FRAME_RATIO * max_components * (dim + 1).max(50);
            let step = preset.subsample.unwrap_or(count.div_ceil(max_count));
            let (mut frames, rows) = (Frames::new(dim), self.iter_rows(*selector, filter));
            rows.step_by(step).for_each(|row| frames.values.extend_from_slice(row));
            let components =
                (frames.len() / (MIN_FRAME_RATIO * (dim + 1))).clamp(1, max_components);
            let gmm = em::fit_gmm(&frames, &EmSettings { components, ..preset.em }, |_, _| {})
                .map_err(|cause| TrainError::Class { class: name.clone(), cause })?;
            let seconds = count as f64 * plan.get_frame_shift();
            notes.insert(format!("data ({name})"), format!("{seconds:.1} s, K={components}"));
            mixtures.push(Mixture { name: name.clone(), gmm });
        }
        let backend = if self.decision.overlap { Backend::Ratios } else { Backend::Bayes };
        let (features, arrays) = (preset.features.clone(), BTreeMap::new());
        Ok(AcousticModel { features, mixtures, backend, arrays, notes })
    }
}
