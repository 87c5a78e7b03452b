//! Kaldi's binary files: ark and scp tables, and full-covariance `.ubm` models.

mod ark;
mod binary;
#[cfg(feature = "train")]
mod ubm;
mod vad;

pub use ark::{ArkWriter, read_ark};
#[cfg(feature = "train")]
pub use ubm::{read_ubm, write_ubm};
pub use vad::VadFrames;

use crate::diagnostic::InvalidInput;
use crate::files::FileError;

/// A Kaldi file cannot be read or written.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum KaldiError {
    /// An I/O operation failed.
    #[error(transparent)]
    File(#[from] FileError),
    /// The content is invalid. The message starts with the byte offset.
    #[error(transparent)]
    InvalidInput(#[from] InvalidInput),
}
