//! Which paths a job may write, and output directories that stay consistent across runs.
//!
//! [`OutputTarget`] interprets an output path, [`OutputGuard`] refuses to replace inputs and other
//! protected files, and [`OutputDirectory`] writes the files of each recording under an index.

mod committer;
mod directory;
mod file_state;
mod guard;
mod index;
mod kaldi_tables;
mod own_outputs;
mod staged_directory;
mod target;

use std::path::PathBuf;

pub use directory::{CommitStatus, OutputDirectory, OutputKind};
pub use guard::{OutputGuard, check_distinct_paths};
pub use own_outputs::OwnOutputs;
pub use staged_directory::{check_new_directory, is_empty_directory, write_staged_directory};
pub use target::{
    FileType, OutputTarget, get_recording_path, infer_label_format, is_directory_path,
    is_standard_output,
};

use crate::diagnostic::{InvalidInput, format_error_chain};
use crate::files::FileError;

/// An output path was refused, or could not be written.
#[derive(Debug, thiserror::Error)]
pub enum OutputError {
    #[error(transparent)]
    File(#[from] FileError),
    #[error(transparent)]
    InvalidPath(InvalidInput),
    /// The outputs of several recordings failed.
    #[error("{}", .0.iter().map(|error| format_error_chain(error)).collect::<Vec<_>>().join("\n"))]
    Multiple(Vec<OutputError>),
}

impl OutputError {
    fn invalid_path(path: impl Into<PathBuf>, message: impl Into<String>) -> Self {
        Self::InvalidPath(InvalidInput::new(path, message))
    }
}
