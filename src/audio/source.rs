//! The source and the id of a recording.

use std::fmt;
use std::path::{Path, PathBuf};

use super::Excerpt;

/// Where a recording's bytes come from.
#[derive(Clone, Debug, PartialEq, serde::Serialize, serde::Deserialize)]
pub enum Source {
    /// A file or a named pipe.
    File(PathBuf),
    /// Standard input.
    Stdin,
    /// The output of a shell command from a `wav.scp`, without its final `|`.
    Command(String),
    /// A WAV inside a Kaldi archive, `file.ark:offset` in a `wav.scp`.
    Archive {
        /// The archive.
        path: PathBuf,
        /// The byte at which the WAV starts.
        offset: u64,
    },
    /// A line of a Kaldi `segments` file.
    Excerpt(Box<Excerpt>),
}

impl Source {
    /// The file that is read, if there is one.
    pub fn get_path(&self) -> Option<&Path> {
        match self {
            Self::File(path) | Self::Archive { path, .. } => Some(path),
            Self::Stdin | Self::Command(_) => None,
            Self::Excerpt(excerpt) => excerpt.recording.get_path(),
        }
    }

    /// Makes the path of the file, if there is one, independent of the working directory.
    pub(crate) fn make_path_absolute(&mut self) {
        match self {
            Self::File(path) | Self::Archive { path, .. } => {
                *path = std::path::absolute(&path).unwrap_or_else(|_| path.clone());
            }
            Self::Excerpt(excerpt) => excerpt.recording.make_path_absolute(),
            Self::Stdin | Self::Command(_) => {}
        }
    }

    /// Every path that reading it may open, which no output should replace.
    pub fn list_files(&self) -> Vec<PathBuf> {
        match self {
            // The link leads to the file, if standard input is redirected from one.
            Self::Stdin => vec!["/dev/stdin".into()],
            Self::Command(line) => {
                let words = line.split(|c: char| c.is_whitespace() || "<|;=()'\"".contains(c));
                words.chain(line.split(['\'', '"'])).map(PathBuf::from).collect()
            }
            Self::File(path) | Self::Archive { path, .. } => vec![path.clone()],
            Self::Excerpt(excerpt) => excerpt.recording.list_files(),
        }
    }
}

impl fmt::Display for Source {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::File(path) => path.display().fmt(f),
            Self::Stdin => f.write_str("standard input"),
            Self::Command(command) => write!(f, "command `{command}`"),
            Self::Archive { path, offset } => write!(f, "{}:{offset}", path.display()),
            Self::Excerpt(excerpt) => excerpt.fmt(f),
        }
    }
}

/// A recording and the id that results give it.
#[derive(Clone, Debug, PartialEq)]
pub struct Input {
    /// The name in results. Pass it through [`encode_file_name`](super::encode_file_name) to name a file.
    pub id: String,
    /// The source of the audio.
    pub source: Source,
}

impl Input {
    /// A file, with its stem as the id.
    pub fn file(path: impl Into<PathBuf>) -> Self {
        let path = path.into();
        let id = path.file_stem().unwrap_or("audio".as_ref()).to_string_lossy().into_owned();
        Self { id, source: Source::File(path) }
    }

    /// Standard input, with the id `stdin`.
    pub fn stdin() -> Self {
        Self { id: "stdin".to_owned(), source: Source::Stdin }
    }
}
