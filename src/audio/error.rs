//! Errors of finding, reading and writing audio.

use std::io;

use super::{RateError, Source};
use crate::InvalidInput;
use crate::files::FileError;

/// Audio could not be found, read or written.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum AudioError {
    /// A list or directory could not be read, or an output could not be written.
    #[error(transparent)]
    File(#[from] FileError),
    /// A system call failed while reading a recording.
    #[error("cannot read {input}")]
    Io {
        /// The recording.
        input: Source,
        /// The system's error.
        #[source]
        cause: io::Error,
    },
    /// The bytes are not audio, are damaged, or do not suit the options.
    #[error("{input}: {message}")]
    Invalid {
        /// The recording.
        input: Source,
        /// What is wrong with it.
        message: String,
    },
    /// The format needs ffmpeg, which is not installed.
    #[error(
        "{input}: reading {format} needs ffmpeg; install it, or convert the audio to WAV or FLAC"
    )]
    NeedsFfmpeg {
        /// The recording.
        input: Source,
        /// The format's name.
        format: String,
    },
    /// A `wav.scp` holds a command, and [`ReadOptions::allow_commands`](super::ReadOptions) is not set.
    #[error("{0}: not run; pass --allow-commands if you trust this wav.scp")]
    CommandNotAllowed(Source),
    /// A list or directory of recordings cannot be used, or the audio does not fit a WAV file.
    #[error(transparent)]
    InvalidInput(#[from] InvalidInput),
    /// A sample rate is out of range.
    #[error(transparent)]
    Rate(#[from] RateError),
}

/// An error from code that sees only bytes, and so cannot name the recording.
#[derive(Debug)]
pub(super) enum DecodeError {
    Io(io::Error),
    Invalid(String),
    /// Only ffmpeg can read the named format.
    NeedsFfmpeg(String),
    /// The recording that an excerpt is part of failed.
    Recording(Box<AudioError>),
}

impl DecodeError {
    /// The error for data that cannot be decoded after `seconds`.
    pub fn unreadable(format_name: &str, seconds: f64, cause: impl std::fmt::Display) -> Self {
        Self::Invalid(format!("the {format_name} data cannot be read past {seconds:.3} s: {cause}"))
    }

    /// The error for an `--audio-stream` index that the recording does not have.
    pub fn missing_stream(index: usize) -> Self {
        Self::Invalid(format!("there is no audio stream {index}; streams are counted from 0"))
    }

    pub fn with_source(self, source: &Source) -> AudioError {
        let input = source.clone();
        match self {
            Self::Io(cause) => AudioError::Io { input, cause },
            Self::Invalid(message) => AudioError::Invalid { input, message },
            Self::NeedsFfmpeg(format) => AudioError::NeedsFfmpeg { input, format },
            Self::Recording(error) => *error,
        }
    }
}

impl From<io::Error> for DecodeError {
    fn from(cause: io::Error) -> Self {
        Self::Io(cause)
    }
}

impl From<AudioError> for DecodeError {
    fn from(error: AudioError) -> Self {
        Self::Recording(Box::new(error))
    }
}

impl From<String> for DecodeError {
    fn from(message: String) -> Self {
        Self::Invalid(message)
    }
}

impl From<&str> for DecodeError {
    fn from(message: &str) -> Self {
        Self::Invalid(message.to_owned())
    }
}
