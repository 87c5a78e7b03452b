//! Validates a preset, and selects the training method for a dataset.

use super::{Preset, TrainError, Workspace};
use crate::Reporter;
use crate::audio::ReadOptions;
use crate::corpus::{Dataset, Layout};
use crate::features::FeaturePlan;
use crate::model::Model;
use gmmvad_core::internal::validate_range;

/// The algorithm that [`Trainer::train`] runs.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum TrainingMethod {
    /// The MUSAN paper's system: one mixture for each class. Only this method uses a work directory.
    ClassMixtures,
    /// A cascade for speech and music, on scenes mixed from the dataset.
    MixedScenes,
    /// A track for each label: the preset's cascade if it has one, else mixtures with calibrated pooling.
    Labelled,
}

impl TrainingMethod {
    /// Returns the method for training on `dataset` under `preset`.
    pub fn select(preset: &Preset, dataset: &Dataset) -> Self {
        if preset.classes.is_some() || dataset.layout != Layout::Classes {
            Self::Labelled
        } else if preset.cascade.is_some() {
            Self::MixedScenes
        } else {
            Self::ClassMixtures
        }
    }
}

/// Trains, sweeps and cross-validates under one validated preset, on all of rayon's threads.
///
/// ```no_run
/// use gmmvad::corpus::Dataset;
/// use gmmvad::train::{Preset, Trainer};
///
/// let corpus = Dataset::open_classes("musan".as_ref())?;
/// let trainer = Trainer::new(Preset::default(), Default::default(), &())?;
/// trainer.train(&corpus)?.write("vad.gmmvad")?;
/// # Ok::<(), Box<dyn std::error::Error>>(())
/// ```
pub struct Trainer<'a> {
    pub(super) preset: Preset,
    pub(super) plan: FeaturePlan,
    pub(super) options: ReadOptions,
    pub(super) reporter: &'a dyn Reporter,
    pub(super) workspace: Option<Workspace>,
}

impl<'a> Trainer<'a> {
    /// Validates `preset`. Audio will be read under `options`, and progress goes to `reporter`.
    pub fn new(
        preset: Preset,
        options: ReadOptions,
        reporter: &'a dyn Reporter,
    ) -> Result<Self, TrainError> {
        let plan = FeaturePlan::new(preset.features.clone())?;
        preset.em.validate()?;
        preset.energy.validate()?;
        preset.classes.iter().try_for_each(|classes| classes.to_pooling().validate())?;
        if preset.classes.is_some() && preset.cascade.is_some() {
            let message = "a cascade takes none of the settings under [classes]";
            return Err(TrainError::from_message("the preset", message));
        }
        validate_range("subsample", preset.subsample.unwrap_or(1), 1..=1_000_000)?;
        if let Some(cascade) = &preset.cascade {
            cascade.check_ranges(plan.get_dim(), preset.em.components)?;
        }
        Ok(Self { preset, plan, options, reporter, workspace: None })
    }

    /// Caches features and checkpoints in `workspace`, and resumes from those that it has.
    pub fn with_workspace(self, workspace: Workspace) -> Result<Self, TrainError> {
        if self.preset.cascade.is_some() {
            let message = "a cascade is trained in memory, without a work directory";
            return Err(TrainError::from_message("the preset", message));
        }
        Ok(Self { workspace: Some(workspace), ..self })
    }

    /// Trains a model by the method that [`TrainingMethod::select`] gives for the preset and `dataset`.
    pub fn train(&self, dataset: &Dataset) -> Result<Model, TrainError> {
        match TrainingMethod::select(&self.preset, dataset) {
            TrainingMethod::ClassMixtures => self.train_class_mixtures(dataset),
            TrainingMethod::MixedScenes => self.train_on_scenes(dataset),
            TrainingMethod::Labelled => self.train_labelled(&dataset.clone().into_labelled()?),
        }
    }
}
