//! The errors of building and decoding models.

use std::error::Error;

use crate::gmm::GmmError;
use crate::settings::SettingError;

/// A model cannot be read, built or changed.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum ModelError {
    /// The bytes are not a valid model file.
    #[error("{origin}")]
    Unreadable {
        /// The file name or bundled name.
        origin: String,
        /// The cause.
        source: FormatError,
    },
    /// A setting is out of range, or the parts are inconsistent.
    #[error(transparent)]
    Setting(#[from] SettingError),
    /// A mixture is invalid.
    #[error(transparent)]
    Mixture(#[from] GmmError),
}

/// Bytes in the model file format cannot be decoded.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum FormatError {
    /// The magic number is missing.
    #[error("not a gmmvad model file")]
    Magic,
    /// The checksum or a length is wrong.
    #[error("the file is damaged or cut short; copy or train it again")]
    Corrupt,
    /// The format version is unsupported.
    #[error("format version {actual} is newer than {max}; upgrade gmmvad")]
    Version {
        /// The file's version.
        actual: u32,
        /// The newest supported version.
        max: u32,
    },
    /// The JSON header does not match the schema.
    #[error("unsupported header")]
    Header(#[source] serde_json::Error),
    /// A required array is missing or has another element type.
    #[error("missing {dtype} array {name:?}")]
    MissingArray {
        /// The array's name.
        name: String,
        /// The expected element type.
        dtype: &'static str,
    },
    /// A mixture's arrays are invalid.
    #[error("{name}")]
    Mixture {
        /// The prefix of the arrays' names.
        name: String,
        /// The cause.
        source: GmmError,
    },
    /// The decoded parts do not form a valid model.
    #[error(transparent)]
    Model(Box<ModelError>),
}

/// Formats the error and its sources, separated by colons.
impl From<FormatError> for String {
    fn from(error: FormatError) -> Self {
        let chain = std::iter::successors(Some(&error as &dyn Error), |&error| error.source());
        chain.map(ToString::to_string).collect::<Vec<_>>().join(": ")
    }
}
