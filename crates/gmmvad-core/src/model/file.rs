//! Model serialisation.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};

use super::container::{self, Arrays};
use super::{AcousticModel, Backend, FormatError, Mixture, Model, ModelError};
use crate::decide::Decision;
use crate::features::FeatureSettings;
use crate::gmm::Gmm;

#[derive(Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
struct Content {
    features: FeatureSettings,
    mixtures: Vec<String>,
    backend: Backend,
    /// The names of the back end's other arrays.
    #[serde(default)]
    parameters: Vec<String>,
    decision: Decision,
    notes: BTreeMap<String, String>,
}

/// Adds the parameters of `gmm` to `arrays`, with names that start with `prefix`.
pub fn insert_gmm<'a>(arrays: &mut Arrays<'a>, prefix: &str, gmm: &'a Gmm) {
    arrays.insert(format!("{prefix}.weights"), gmm.get_weights());
    arrays.insert(format!("{prefix}.means"), gmm.get_means());
    arrays.insert(format!("{prefix}.whiteners"), gmm.get_whiteners());
}

/// Reads the mixture whose array names start with `prefix`.
pub fn get_gmm(arrays: &Arrays, prefix: &str) -> Result<Gmm, FormatError> {
    let get_array = |part: &str| arrays.get(&format!("{prefix}.{part}"));
    Gmm::new(get_array("weights")?, get_array("means")?, get_array("whiteners")?)
        .map_err(|source| FormatError::Mixture { name: prefix.to_owned(), source })
}

impl Model {
    /// Reads a model file's content; `origin` names it in errors.
    pub fn from_bytes(bytes: &[u8], origin: &str) -> Result<Self, ModelError> {
        Self::decode(bytes)
            .map_err(|source| ModelError::Unreadable { origin: origin.into(), source })
    }

    fn decode(bytes: &[u8]) -> Result<Self, FormatError> {
        let (Content { features, mixtures, backend, parameters, decision, notes }, arrays) =
            container::decode(bytes)?;
        let mixture = |(index, name)| {
            Ok(Mixture { name, gmm: get_gmm(&arrays, &format!("mixture{index}"))? })
        };
        let mixtures =
            mixtures.into_iter().enumerate().map(mixture).collect::<Result<_, FormatError>>()?;
        let parameter = |name: String| arrays.get(&name).map(|values| (name, values));
        let arrays = parameters.into_iter().map(parameter).collect::<Result<_, _>>()?;
        Self::new(AcousticModel { features, mixtures, backend, arrays, notes }, decision)
            .map_err(|error| FormatError::Model(Box::new(error)))
    }

    /// The content of this model's file.
    pub fn to_bytes(&self) -> Vec<u8> {
        let AcousticModel { features, mixtures, backend, arrays: parameters, notes } =
            self.get_acoustic_model();
        let mut arrays = Arrays::default();
        parameters.iter().for_each(|(name, values)| arrays.insert(name.clone(), values));
        for (index, mixture) in mixtures.iter().enumerate() {
            insert_gmm(&mut arrays, &format!("mixture{index}"), &mixture.gmm);
        }
        let content = Content {
            features: features.clone(),
            mixtures: mixtures.iter().map(|mixture| mixture.name.clone()).collect(),
            backend: backend.clone(),
            parameters: parameters.keys().cloned().collect(),
            decision: self.decision().clone(),
            notes: notes.clone(),
        };
        container::encode(&content, &arrays)
    }
}
