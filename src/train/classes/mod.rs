//! Trains a model of arbitrary classes on labelled recordings, with all features in memory.

mod calibrate;
mod cross_validate;
mod labelled_features;
mod mixtures;
mod scaling;

use std::collections::BTreeMap;

pub use cross_validate::{Fold, FoldMetrics, HeldOut};
use labelled_features::LabelledFeatures;
use mixtures::MixturePlan;
use serde::{Deserialize, Serialize};

use super::{TrainError, Trainer};
use crate::Diagnostic;
use crate::corpus::Dataset;
use crate::decide::Pooling;
use crate::model::Model;

/// How labelled recordings become a model.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[cfg_attr(feature = "cli", derive(clap::Args))]
#[serde(default, deny_unknown_fields, rename_all = "kebab-case")]
pub struct ClassSettings {
    /// Whether classes may sound at once. Unset, they may if the labels often overlap.
    #[cfg_attr(feature = "cli", arg(long, value_name = "BOOL", num_args = 0..=1, default_missing_value = "true"))]
    pub overlap: Option<bool>,
    /// The seconds over which evidence is averaged. Unset, held-out training audio decides.
    #[cfg_attr(feature = "cli", arg(long, value_name = "S"))]
    pub context: Option<f64>,
    /// The most that one frame counts for or against a class, in nats.
    #[cfg_attr(feature = "cli", arg(long, value_name = "X"))]
    pub evidence_limit: f32,
    /// Whether only frames that pass the energy VAD are trained on and detected.
    #[cfg_attr(feature = "cli", arg(long, action = clap::ArgAction::Set, value_name = "BOOL"))]
    pub energy_gate: bool,
}

impl Default for ClassSettings {
    fn default() -> Self {
        let evidence_limit = Pooling::default().limit;
        Self { overlap: None, context: None, evidence_limit, energy_gate: false }
    }
}

impl ClassSettings {
    /// Returns the uncalibrated pooling.
    pub(super) fn to_pooling(&self) -> Pooling {
        let (context, limit) = (self.context.unwrap_or(0.0), self.evidence_limit);
        Pooling { context, limit, scales: Vec::new() }
    }
}

impl Trainer<'_> {
    fn get_class_settings(&self) -> ClassSettings {
        self.preset.classes.clone().unwrap_or_default()
    }

    /// Trains a model with a track for each label of `dataset`: the preset's cascade if it has one, and
    /// else mixtures with calibrated pooling. Time without a label is learnt as none of the tracks.
    pub(super) fn train_labelled(&self, dataset: &Dataset) -> Result<Model, TrainError> {
        let examples = self.extract_dataset_features(dataset)?;
        let model = self
            .fit_labelled_features(&examples.iter().collect::<Vec<_>>(), &dataset.list_classes())?;
        let summary = model.get_acoustic_model().notes.get("tracks").cloned();
        let thresholds = model.list_unreachable_thresholds();
        for message in summary.into_iter().chain(thresholds.iter().map(ToString::to_string)) {
            self.reporter.report(&Diagnostic::note(message));
        }
        Ok(model)
    }

    fn fit_labelled_features(
        &self,
        examples: &[&LabelledFeatures],
        classes: &[&str],
    ) -> Result<Model, TrainError> {
        let data = format!("{} labelled recordings", examples.len());
        let mut notes = BTreeMap::from([("data".to_owned(), data)]);
        if self.preset.cascade.is_some() {
            let shift = self.plan.get_frame_shift();
            let regions =
                (examples.iter().flat_map(|example| example.split_annotated_regions(shift)))
                    .map(|(features, segments)| self.create_example(features, &segments, classes));
            return self.train_cascade(&regions.collect::<Result<Vec<_>, _>>()?, classes, notes);
        }
        let plan = MixturePlan::new(self, examples, classes)?;
        let mut acoustic_model = plan.fit_mixtures(&|_, _| true)?;
        let decision = plan.calibrate_decision()?;
        let kind = if decision.overlap { "overlapping" } else { "exclusive" };
        let tail = if decision.background.is_some() { ", and unlabelled time as none" } else { "" };
        let names = classes.join(", ");
        let context = decision.pooling.as_ref().map_or(0.0, |pooling| pooling.context);
        notes.insert("tracks".into(), format!("{kind} classes {names}{tail}; context {context} s"));
        acoustic_model.notes.append(&mut notes);
        Ok(Model::new(acoustic_model, decision)?)
    }
}
