//! Models: feature settings, mixtures and decision settings, and their serialisation.

mod bundled;
pub(crate) mod container;
mod error;
pub(crate) mod file;
mod framing;
mod thresholds;

use std::collections::BTreeMap;
use std::sync::{Arc, OnceLock};

pub use bundled::BUNDLED;
pub use error::{FormatError, ModelError};
use serde::{Deserialize, Serialize};
pub(crate) use thresholds::Competition;

use crate::decide::cascade::{Cascade, Layout};
use crate::decide::{Decider, Decision, EnergySettings, Pooling};
use crate::features::{FeaturePlan, FeatureSettings};
use crate::gmm::scorer::MAX_COMPONENT_COUNT;
use crate::gmm::{Gmm, Scorer};
use crate::settings::{SettingError, validate_range};

/// How mixtures give each track its evidence.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[serde(tag = "kind", rename_all = "kebab-case", deny_unknown_fields)]
#[non_exhaustive]
pub enum Backend {
    /// No mixtures: the one track's evidence is the energy VAD's margin.
    Energy,
    /// One mixture for each track, in order, and one for any background: the evidence is its
    /// log-likelihood.
    Bayes,
    /// Two mixtures for each overlapping track, of frames with it and without: the evidence is the
    /// log of their likelihoods' ratio.
    Ratios,
    /// Stages of small mixtures over time, which give log-likelihood ratios of overlapping tracks.
    Cascade(Layout),
}

/// A mixture and what it models.
#[derive(Debug, Clone, PartialEq)]
pub struct Mixture {
    /// The class that it was trained on, or its index in a cascade.
    pub name: String,
    /// Its parameters.
    pub gmm: Gmm,
}

/// The output of training, which [`Model::new`] validates.
#[derive(Debug, Clone, PartialEq)]
pub struct AcousticModel {
    /// The features that the mixtures score.
    pub features: FeatureSettings,
    /// The mixtures.
    pub mixtures: Vec<Mixture>,
    /// How the mixtures' scores become evidence.
    pub backend: Backend,
    /// The back end's other parameters, by name.
    pub arrays: BTreeMap<String, Vec<f32>>,
    /// Free-text provenance, by topic.
    pub notes: BTreeMap<String, String>,
}

/// A detector's whole configuration. Clones are cheap and share the parameters, so any number of
/// streams and threads can use one model.
#[derive(Debug, Clone)]
pub struct Model {
    prepared: Arc<PreparedModel>,
    /// One of the plans in `prepared`.
    plan: FeaturePlan,
    decision: Arc<Decision>,
}

#[derive(Debug)]
struct PreparedModel {
    acoustic_model: AcousticModel,
    plan: FeaturePlan,
    half_rate_plan: OnceLock<Option<FeaturePlan>>,
    scoring: Scoring,
    column_count: usize,
    /// The decision that the model was built or read with.
    stored_decision: Decision,
}

/// A back end, packed for scoring.
#[derive(Debug)]
pub(crate) enum Scoring {
    Energy,
    Bayes(Scorer),
    Ratios(Scorer),
    Cascade(Cascade),
}

impl Model {
    /// Validates the parts against each other and packs them for scoring.
    pub fn new(acoustic_model: AcousticModel, decision: Decision) -> Result<Self, ModelError> {
        let plan = FeaturePlan::new(acoustic_model.features.clone())?;
        let gmms: Vec<&Gmm> = acoustic_model.mixtures.iter().map(|mixture| &mixture.gmm).collect();
        let (scoring, column_count) = match &acoustic_model.backend {
            Backend::Energy => (Scoring::Energy, 1),
            Backend::Bayes | Backend::Ratios => {
                if let Some(mixture) = acoustic_model
                    .mixtures
                    .iter()
                    .find(|mixture| mixture.gmm.get_dim() != plan.get_dim())
                {
                    let (actual, expected) = (mixture.gmm.get_dim(), plan.get_dim());
                    let message = format!(
                        "has {actual} dimensions, but the feature settings give {expected}"
                    );
                    return Err(SettingError::new(
                        format!("the mixture for {}", mixture.name),
                        message,
                    )
                    .into());
                }
                let component_count = gmms.iter().map(|gmm| gmm.get_component_count()).sum();
                validate_range(
                    "the number of components",
                    component_count,
                    0..=MAX_COMPONENT_COUNT,
                )?;
                match acoustic_model.backend {
                    Backend::Bayes => (Scoring::Bayes(Scorer::new(&gmms)?), gmms.len()),
                    _ => (Scoring::Ratios(Scorer::new(&gmms)?), gmms.len() / 2),
                }
            }
            Backend::Cascade(layout) => {
                let tracks = decision.tracks.len();
                (
                    Scoring::Cascade(Cascade::new(
                        layout,
                        (plan.get_dim(), tracks),
                        &gmms,
                        &acoustic_model.arrays,
                    )?),
                    tracks,
                )
            }
        };
        let prepared = PreparedModel {
            acoustic_model,
            plan,
            half_rate_plan: OnceLock::new(),
            scoring,
            column_count,
            stored_decision: decision.clone(),
        };
        Self::from_prepared(Arc::new(prepared), decision)
    }

    fn from_prepared(prepared: Arc<PreparedModel>, decision: Decision) -> Result<Self, ModelError> {
        let (overlap, has_energy_vad) = (decision.overlap, decision.energy.is_some());
        let (is_compatible, requirement) = match prepared.scoring {
            Scoring::Energy => {
                (overlap && has_energy_vad, "needs the energy VAD and one overlapping track")
            }
            Scoring::Bayes(_) => (
                !overlap && prepared.column_count >= 2,
                "needs two or more exclusive tracks, and a mixture for each",
            ),
            Scoring::Ratios(_) => (
                overlap && prepared.acoustic_model.mixtures.len() == 2 * prepared.column_count,
                "needs overlapping tracks, and two mixtures for each",
            ),
            Scoring::Cascade(_) => (
                overlap && !has_energy_vad,
                "needs the overlapping tracks that it was trained for, and no energy VAD",
            ),
        };
        if !is_compatible
            || decision.get_column_count() != prepared.column_count
            || (overlap && decision.background.is_some())
        {
            return Err(SettingError::new("this model's back end", requirement).into());
        }
        let model = Self { plan: prepared.plan.clone(), prepared, decision: Arc::new(decision) };
        model.decision.validate(model.get_frame_shift())?;
        Ok(model)
    }

    /// The same mixtures under other priors, thresholds or segment rules. A threshold below 1 that
    /// no audio can reach is an error.
    ///
    /// ```
    /// let model = gmmvad_core::Model::load_bundled("energy").unwrap()?;
    /// let mut decision = model.decision().clone();
    /// decision.rules.min_silence = 0.5;
    /// let modified = model.with_decision(decision)?;
    /// assert_eq!(modified.decision().rules.min_silence, 0.5);
    /// # Ok::<(), gmmvad_core::model::ModelError>(())
    /// ```
    pub fn with_decision(&self, decision: Decision) -> Result<Self, ModelError> {
        let model = Self::from_prepared(self.prepared.clone(), decision)?;
        model.check_detection_thresholds()?;
        Ok(model)
    }

    /// The feature settings, mixtures and back end.
    pub fn get_acoustic_model(&self) -> &AcousticModel {
        &self.prepared.acoustic_model
    }

    /// The tracks, priors, thresholds and segment rules.
    pub fn decision(&self) -> &Decision {
        &self.decision
    }

    /// The features, which give the model's sample rate.
    pub fn get_feature_plan(&self) -> &FeaturePlan {
        &self.plan
    }

    /// The seconds between rows of scores. A feature frame may have several rows.
    pub fn get_frame_shift(&self) -> f64 {
        self.get_feature_plan().get_frame_shift() / self.get_scores_per_frame() as f64
    }

    /// The maximum seconds of audio needed after the end of a row of scores, or `None` if scores
    /// may depend on the end of the stream.
    pub fn look_ahead(&self) -> Option<f64> {
        let frames = match self.get_scoring() {
            Scoring::Cascade(cascade) => cascade.get_look_ahead(),
            _ => self.decision.energy.as_ref().map_or(Some(0), EnergySettings::get_look_ahead)?,
        };
        // The first row of a frame also waits for the rest of that frame.
        let backend_delay = (frames + 1) as f64 * self.get_feature_plan().get_frame_shift()
            - self.get_frame_shift();
        let context = self.decision.pooling.as_ref().map_or(0.0, |pooling| pooling.context);
        let pooling_delay = Pooling::compute_half_window(context, self.get_frame_shift()) as f64
            * self.get_frame_shift();
        Some(self.get_feature_plan().look_ahead()? + backend_delay + pooling_delay)
    }

    pub(crate) fn get_scores_per_frame(&self) -> usize {
        match &self.get_acoustic_model().backend {
            Backend::Cascade(layout) => layout.scores_per_frame,
            _ => 1,
        }
    }

    pub(crate) fn get_scoring(&self) -> &Scoring {
        &self.prepared.scoring
    }

    /// Creates the stage that converts this model's evidence to events.
    #[doc(hidden)]
    pub fn create_decider(&self) -> Decider {
        Decider::new(self.decision.clone(), self.get_frame_shift())
    }
}
