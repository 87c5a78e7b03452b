//! Reads class directories, Kaldi data directories and audio with time labels as a [`Dataset`].

mod annotations;
mod credits;
mod data_dir;
mod dataset;
mod directories;
mod folds;
mod labelled;
mod recording;
mod split;
mod time_labels;

use std::path::{Path, PathBuf};

pub(crate) use data_dir::read_speakers;
pub use dataset::{Dataset, Layout};
pub(crate) use folds::assign_folds;
pub use labelled::LabelSource;
pub(crate) use recording::check_label_ends;
pub use recording::{Recording, Utterance};
pub use split::Part;

use crate::audio::AudioError;
use crate::diagnostic::format_name_list;
use crate::files::FileError;
use crate::labels::LabelError;
pub(crate) use crate::labels::{SPEECH_MUSIC_NOISE, normalize_class_name};
use crate::{Diagnostic, InvalidInput};

/// The table beside class directories that gives the spans of speech in speech recordings.
pub(crate) const ACTIVITY_TABLE: &str = "activity.csv";

/// A dataset cannot be read.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum CorpusError {
    /// A file or directory cannot be accessed.
    #[error(transparent)]
    File(#[from] FileError),
    /// Audio or a `wav.scp` cannot be read.
    #[error(transparent)]
    Audio(#[from] AudioError),
    /// Reference labels cannot be read.
    #[error(transparent)]
    Labels(#[from] LabelError),
    /// A file or directory has invalid content.
    #[error(transparent)]
    InvalidInput(#[from] InvalidInput),
}

impl CorpusError {
    pub(crate) fn from_message(path: impl Into<PathBuf>, message: impl ToString) -> Self {
        InvalidInput::new(path, message.to_string()).into()
    }
}

/// Returns the sort key that puts speech, music and noise before every other class.
pub(crate) fn get_class_rank(class: &str) -> usize {
    SPEECH_MUSIC_NOISE.iter().take_while(|&&known| known != class).count()
}

fn get_directory_name(directory: &Path) -> String {
    let canonical =
        directory.file_name().is_none().then(|| directory.canonicalize().ok()).flatten();
    let directory = canonical.as_deref().unwrap_or(directory);
    directory.file_name().unwrap_or(directory.as_os_str()).to_string_lossy().into_owned()
}

/// Formats the number of `ids`, their `description` and the first few of them.
fn describe_ids(ids: &[&str], description: &str) -> String {
    format!("{} {description} ({})", ids.len(), format_name_list(ids))
}

/// Returns a note on `path` that lists `ids`, unless there are none.
fn create_id_note(path: &Path, ids: &[&str], description: &str) -> Option<Diagnostic> {
    (!ids.is_empty()).then(|| {
        Diagnostic::note(format!("{}: {}", path.display(), describe_ids(ids, description)))
    })
}
