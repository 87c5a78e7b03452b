//! Training settings, from a built-in preset or a TOML file.

use std::collections::BTreeMap;
use std::path::Path;

use serde::{Deserialize, Serialize};

use super::{CascadeSettings, ClassSettings, TrainError};
use crate::corpus::{Dataset, Layout, SPEECH_MUSIC_NOISE};
use crate::decide::{Decision, EnergySettings, SegmentRules, Track};
use crate::features::FeatureSettings;
use crate::files::read_text;
use crate::model::{AcousticModel, Backend, Mixture, Model};
use crate::train::em::EmSettings;

/// The names of the built-in presets.
pub const PRESETS: &[&str] =
    &["musan", "default", "live", "classes", "singing", "tagging", "birdsong"];

/// The priors of speech, music and noise in the MUSAN paper.
const PAPER_PRIORS: [f32; 3] = [0.75, 0.07, 0.18];

/// How a model is trained. The default is the MUSAN paper's system, and a file overrides parts of it.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[cfg_attr(feature = "cli", derive(clap::Args))]
#[serde(default, deny_unknown_fields, rename_all = "kebab-case")]
pub struct Preset {
    /// Train on every Nth voiced frame. Unset, N is 5, or less for a class under 250,000 frames.
    #[cfg_attr(feature = "cli", arg(long, value_name = "N"))]
    pub subsample: Option<usize>,
    /// Whether `train` keeps to LibriVox speech and music without vocals, where they are marked.
    #[cfg_attr(feature = "cli", arg(long, action = clap::ArgAction::Set, value_name = "BOOL"))]
    pub paper_subsets: bool,
    /// How each mixture is trained.
    #[cfg_attr(feature = "cli", command(flatten))]
    pub em: EmSettings,
    /// The features.
    #[cfg_attr(feature = "cli", command(flatten))]
    pub features: FeatureSettings,
    /// The energy VAD that picks the frames, in training and in the model.
    #[cfg_attr(feature = "cli", command(flatten))]
    pub energy: EnergySettings,
    /// Priors by class. Without them, speech, music and noise take the paper's, and other sets of
    /// classes equal ones.
    #[cfg_attr(feature = "cli", arg(skip))]
    pub priors: BTreeMap<String, f32>,
    /// The model's segment rules.
    #[cfg_attr(feature = "cli", arg(skip))]
    pub rules: SegmentRules,
    /// With this, the model is a cascade with overlapping tracks. The EM settings then start each
    /// of its mixtures, and the subsampling, subsets and energy VAD are not used.
    #[cfg_attr(feature = "cli", arg(skip))]
    pub cascade: Option<CascadeSettings>,
    /// With this, class directories are trained on as time labels always are: into a model that pools
    /// and calibrates its evidence.
    #[cfg_attr(feature = "cli", arg(skip))]
    pub classes: Option<ClassSettings>,
}

impl Default for Preset {
    fn default() -> Self {
        Self {
            subsample: None,
            paper_subsets: true,
            em: EmSettings::default(),
            features: FeatureSettings::default(),
            energy: EnergySettings::default(),
            priors: BTreeMap::new(),
            rules: SegmentRules::default(),
            cascade: None,
            classes: None,
        }
    }
}

impl Preset {
    /// Returns the default preset's name: `musan` for class directories of speech, music and noise
    /// unless the caller sets [`ClassSettings`], and else `classes`.
    pub fn select_name(dataset: &Dataset, has_class_settings: bool) -> &'static str {
        let is_paper_layout = dataset.layout == Layout::Classes && dataset.is_speech_music_noise;
        if is_paper_layout && !has_class_settings { "musan" } else { "classes" }
    }

    /// Loads one of [`PRESETS`], or else the TOML file at that path.
    pub fn load(name_or_path: impl AsRef<Path>) -> Result<Self, TrainError> {
        let path = name_or_path.as_ref();
        let text = match path.to_str() {
            Some("musan") => return Ok(Self::default()),
            Some("default") => include_str!("presets/default.toml").to_owned(),
            Some("live") => include_str!("presets/live.toml").to_owned(),
            Some("classes") => include_str!("presets/classes.toml").to_owned(),
            Some("tagging") => {
                let classes = Some(ClassSettings { context: Some(1.0), ..Default::default() });
                return Ok(Self { classes, ..Self::load("classes")? });
            }
            Some("singing") => include_str!("presets/singing.toml").to_owned(),
            Some("birdsong") => include_str!("presets/birdsong.toml").to_owned(),
            _ if path.exists() => read_text(path)?,
            _ => {
                let message = format!("no such file, and not a preset ({})", PRESETS.join(", "));
                return Err(TrainError::from_message(path.display(), message));
            }
        };
        toml::from_str(&text)
            .map_err(|error| TrainError::from_message(path.display(), error.to_string().trim_end()))
    }

    /// Creates the decision for one exclusive mixture for each of `classes`.
    pub(super) fn create_decision(&self, classes: &[&str]) -> Result<Decision, TrainError> {
        let uniform_priors = vec![1.0 / classes.len() as f32; classes.len()];
        let priors =
            if classes == SPEECH_MUSIC_NOISE { &PAPER_PRIORS[..] } else { &uniform_priors };
        let tracks = classes.iter().zip(priors).map(|(&class, &prior)| Track::new(class, prior));
        let (tracks, energy) = (tracks.collect(), Some(self.energy.clone()));
        self.complete_decision(Decision { tracks, energy, ..Decision::default() })
    }

    /// Applies this preset's priors and segment rules to `decision`, and validates it.
    pub(super) fn complete_decision(&self, mut decision: Decision) -> Result<Decision, TrainError> {
        decision.rules = self.rules.clone();
        self.priors.iter().try_for_each(|(class, &prior)| decision.set_prior(class, prior))?;
        decision.validate(self.features.frames.get_shift_in_seconds())?;
        Ok(decision)
    }

    /// Creates a model with a track for each of `mixtures`, which were trained under these settings.
    pub fn create_model(
        &self,
        mixtures: Vec<Mixture>,
        notes: BTreeMap<String, String>,
    ) -> Result<Model, TrainError> {
        let classes: Vec<&str> = mixtures.iter().map(|mixture| mixture.name.as_str()).collect();
        let decision = self.create_decision(&classes)?;
        let (features, backend, arrays) = (self.features.clone(), Backend::Bayes, BTreeMap::new());
        Ok(Model::new(AcousticModel { features, mixtures, backend, arrays, notes }, decision)?)
    }
}
