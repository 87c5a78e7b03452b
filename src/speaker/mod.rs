//! Speaker verification with i-vectors and PLDA, by which the MUSAN paper judges a VAD.
//!
//! Nothing else in the library depends on this module.

mod compare;
mod data;
mod extractor;
mod file;
mod plda;
mod prepare;
mod statistics;
mod system;
mod trials;

use std::fmt::Display;

use crate::InvalidInput;

pub use compare::{Comparison, compare_systems};
use data::create_feature_plan;
pub use data::{SpeakerData, SpeechSelection, Vad};
pub use extractor::IvectorExtractor;
pub use plda::Plda;
pub use prepare::prepare_experiment;
pub use statistics::{Aligner, UtteranceStatistics};
pub use system::{Method, System, SystemSettings};
pub use trials::{Ivectors, ScoredTrial, Trial, read_scores, read_trials, score_trials};

/// A system cannot be trained or used.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum SpeakerError {
    /// A file cannot be accessed.
    #[error(transparent)]
    File(#[from] crate::files::FileError),
    /// Audio or a `wav.scp` cannot be read.
    #[error(transparent)]
    Audio(#[from] crate::audio::AudioError),
    /// A corpus or a data directory cannot be read.
    #[error(transparent)]
    Corpus(#[from] crate::corpus::CorpusError),
    /// Labels or a table cannot be read.
    #[error(transparent)]
    Labels(#[from] crate::labels::LabelError),
    /// An ark cannot be read or written.
    #[error(transparent)]
    Kaldi(#[from] crate::kaldi::KaldiError),
    /// The background model cannot be trained.
    #[error("the UBM")]
    Ubm(#[source] crate::gmm::GmmError),
    /// A setting is out of range.
    #[error(transparent)]
    Setting(#[from] crate::SettingError),
    /// An input has invalid content.
    #[error(transparent)]
    InvalidInput(#[from] InvalidInput),
    /// A covariance could not be factorised.
    #[error("{0} is singular or not finite; use more speech, or a smaller system")]
    Singular(&'static str),
}

fn create_input_error(origin: impl Display, message: impl Display) -> SpeakerError {
    InvalidInput::new(origin.to_string(), message.to_string()).into()
}
