//! Reads and writes a system in the container format of model files.

use std::path::{Path, PathBuf};

use ndarray::{Array1, Array2};
use serde::{Deserialize, Serialize};

use super::{Aligner, IvectorExtractor, Plda, SpeakerError, System, create_input_error};
use crate::features::{FeaturePlan, FeatureSettings};
use gmmvad_core::internal::container::{self, Arrays};
use gmmvad_core::internal::{get_gmm, insert_gmm};

#[derive(Serialize, Deserialize)]
struct Content {
    speaker_features: Option<FeatureSettings>,
}

/// Returns the CRC-32 that ends a valid file.
fn get_checksum(bytes: &[u8]) -> u32 {
    bytes.last_chunk().copied().map_or(0, u32::from_le_bytes)
}

impl System {
    /// The content of this system's file.
    pub fn to_bytes(&self) -> Vec<u8> {
        let Plda { mean, transform, between } = &self.plda;
        let matrix = self.extractor.to_vec();
        let back_end = [
            ("centre", self.centre.to_vec()),
            ("plda.mean", mean.to_vec()),
            ("plda.transform", transform.iter().copied().collect()),
            ("plda.between", between.to_vec()),
        ];
        let mut arrays = Arrays::default();
        insert_gmm(&mut arrays, "ubm", &self.aligner.ubm);
        arrays.insert("extractor".into(), &matrix);
        back_end.iter().for_each(|(name, values)| arrays.insert(name.to_string(), values));
        let speaker_features = self.features.as_ref().map(|plan| plan.get_settings().clone());
        container::encode(&Content { speaker_features }, &arrays)
    }

    /// Returns the path of the file that identifies the system behind `ark`, and this system's id.
    pub fn get_id_file(&self, ark: &Path) -> (PathBuf, String) {
        let checksum = self.checksum.get_or_init(|| get_checksum(&self.to_bytes()));
        (ark.with_extension("ark.system-id"), format!("{checksum:08x}\n"))
    }

    /// Reads a system's file.
    pub fn read(path: &Path) -> Result<Self, SpeakerError> {
        let bytes = crate::model::read_container(path)?;
        Self::decode(&bytes).map_err(|message| create_input_error(path.display(), message))
    }

    fn decode(bytes: &[u8]) -> Result<Self, String> {
        let (Content { speaker_features }, arrays) = container::decode(bytes)?;
        let matrix =
            arrays.get("extractor").map_err(|_| "not a system from `gmmvad speaker train`")?;
        let ubm = get_gmm(&arrays, "ubm")?;
        let extractor = IvectorExtractor::new(&ubm, matrix).ok_or("its extractor is not valid")?;
        let dim = extractor.get_dim();
        let read_array = |name: &str, len: usize| {
            let values = arrays.get::<f64>(name)?;
            let is_valid = values.len() == len && values.iter().all(|value| value.is_finite());
            is_valid.then_some(values).ok_or_else(|| format!("its {name} is not valid"))
        };
        let read_vector = |name| read_array(name, dim).map(Array1::from);
        let transform =
            Array2::from_shape_vec((dim, dim), read_array("plda.transform", dim * dim)?);
        let plda = Plda {
            mean: read_vector("plda.mean")?,
            transform: transform.expect("its length was checked"),
            between: read_vector("plda.between")?,
        };
        let features = speaker_features.map(FeaturePlan::new).transpose();
        Ok(Self {
            features: features.map_err(|error| error.to_string())?,
            aligner: Aligner::new(ubm),
            centre: read_vector("centre")?,
            extractor,
            plda,
            checksum: get_checksum(bytes).into(),
        })
    }
}
