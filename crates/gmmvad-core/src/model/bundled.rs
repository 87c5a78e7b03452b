//! The embedded models.

use super::{AcousticModel, Backend, Model, ModelError};
use crate::decide::{Decision, EnergySettings, Track};
use crate::features::{FeatureSettings, MeanMode};

/// The names of the bundled models. Each but `energy` needs its cargo feature.
pub const BUNDLED: &[&str] = &["default", "live", "musan", "energy"];

impl Model {
    /// Returns the bundled model `name`, or `None` if this build has none of that name.
    pub fn load_bundled(name: &str) -> Option<Result<Self, ModelError>> {
        Some(match name {
            #[cfg(feature = "model-default")]
            "default" => Self::from_bytes(include_bytes!("../../models/default.gmmvad"), name),
            #[cfg(feature = "model-live")]
            "live" => Self::from_bytes(include_bytes!("../../models/live.gmmvad"), name),
            #[cfg(feature = "model-musan")]
            "musan" => Self::from_bytes(include_bytes!("../../models/musan.gmmvad"), name),
            "energy" => build_energy_model(),
            _ => return None,
        })
    }
}

fn build_energy_model() -> Result<Model, ModelError> {
    let mut features = FeatureSettings::default();
    features.mfcc.cepstra = 1;
    features.deltas.delta_order = 0;
    features.mean.mean = MeanMode::Off;
    let decision = Decision {
        overlap: true,
        avoid_upsampling: true,
        tracks: vec![Track::new("speech", 0.5)],
        energy: Some(EnergySettings::default()),
        ..Decision::default()
    };
    let (mixtures, arrays, notes) = Default::default();
    Model::new(
        AcousticModel { features, mixtures, backend: Backend::Energy, arrays, notes },
        decision,
    )
}
