//! Models by name and in files.

use std::fs::File;
use std::io::{self, Read, Write};
use std::ops::Deref;
use std::path::Path;

use gmmvad_core::internal::container::MAGIC;
pub use gmmvad_core::model::{AcousticModel, BUNDLED, Backend, Mixture};

use crate::SettingError;
use crate::decide::Decision;
use crate::files::{FileError, write_atomically};
use crate::gmm::GmmError;

/// Three mixtures of 4096 Gaussians in 100 dimensions take a quarter of this.
const MAX_FILE_BYTES: u64 = 1 << 30;

/// A model cannot be read, built or changed.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum ModelError {
    /// The file could not be read or written.
    #[error(transparent)]
    File(#[from] FileError),
    /// The name is neither a bundled model's nor a file's.
    #[error("{0}: no such file, and not a bundled model ({names})", names = BUNDLED.join(", "))]
    Unknown(String),
    /// The content or a setting is invalid.
    #[error(transparent)]
    Invalid(#[from] gmmvad_core::model::ModelError),
}

impl From<GmmError> for ModelError {
    fn from(error: GmmError) -> Self {
        Self::Invalid(error.into())
    }
}

impl From<SettingError> for ModelError {
    fn from(error: SettingError) -> Self {
        Self::Invalid(error.into())
    }
}

/// A detector's whole configuration: a [`gmmvad_core::Model`] with methods that read files.
///
/// Clones are cheap and share the parameters, so any number of streams and threads can use one model.
#[derive(Debug, Clone)]
pub struct Model(gmmvad_core::Model);

impl Deref for Model {
    type Target = gmmvad_core::Model;

    fn deref(&self) -> &Self::Target {
        &self.0
    }
}

impl From<gmmvad_core::Model> for Model {
    fn from(model: gmmvad_core::Model) -> Self {
        Self(model)
    }
}

impl Model {
    /// Validates that the parts fit together, and prepares them for scoring.
    pub fn new(acoustic_model: AcousticModel, decision: Decision) -> Result<Self, ModelError> {
        crate::simd::apply_environment();
        Ok(gmmvad_core::Model::new(acoustic_model, decision)?.into())
    }

    /// Returns the bundled model of that name (see [`BUNDLED`]), or else the model file at that path.
    pub fn load(name_or_path: impl AsRef<Path>) -> Result<Self, ModelError> {
        crate::simd::apply_environment();
        let path = name_or_path.as_ref();
        match path.to_str().and_then(gmmvad_core::Model::load_bundled) {
            Some(model) => Ok(model?.into()),
            None if !path.exists() => Err(ModelError::Unknown(path.display().to_string())),
            None => Self::read(path),
        }
    }

    /// Reads a model file.
    pub fn read(path: impl AsRef<Path>) -> Result<Self, ModelError> {
        let path = path.as_ref();
        Self::from_bytes(&read_container(path)?, &path.display().to_string())
    }

    /// Parses the content of a model file. `origin` names it in errors.
    pub fn from_bytes(bytes: &[u8], origin: &str) -> Result<Self, ModelError> {
        crate::simd::apply_environment();
        Ok(gmmvad_core::Model::from_bytes(bytes, origin)?.into())
    }

    /// Writes a model file atomically.
    pub fn write(&self, path: impl AsRef<Path>) -> Result<(), ModelError> {
        Ok(write_atomically(path.as_ref(), |file| file.write_all(&self.to_bytes()))?)
    }

    /// Returns the same mixtures under other priors, thresholds or segment rules.
    ///
    /// ```
    /// let model = gmmvad::Model::load("energy")?;
    /// let mut decision = model.decision().clone();
    /// decision.rules.min_silence = 0.5;
    /// assert_eq!(model.with_decision(decision)?.decision().rules.min_silence, 0.5);
    /// # Ok::<(), gmmvad::model::ModelError>(())
    /// ```
    pub fn with_decision(&self, decision: Decision) -> Result<Self, ModelError> {
        Ok(self.0.with_decision(decision)?.into())
    }
}

/// Reads a file in the container format of models, or only the first bytes of any other file.
pub(crate) fn read_container(path: &Path) -> Result<Vec<u8>, FileError> {
    let read_bytes = || {
        let (mut file, mut bytes) = (File::open(path)?, Vec::new());
        Read::take(&mut file, MAGIC.len() as u64).read_to_end(&mut bytes)?;
        if bytes == MAGIC {
            let byte_count = file.metadata()?.len();
            if byte_count > MAX_FILE_BYTES {
                let message = format!("it has {byte_count} bytes; the limit is 1 GiB");
                return Err(io::Error::other(message));
            }
            file.take(MAX_FILE_BYTES).read_to_end(&mut bytes)?;
        }
        Ok(bytes)
    };
    read_bytes().map_err(FileError::with_path(path))
}
