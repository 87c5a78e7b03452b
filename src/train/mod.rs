//! Training, cross-validation, sweeps over K, tuning and clustering.

mod cache;
mod checkpoint;
mod class_frames;
mod class_mixtures;
mod classes;
mod cluster;
mod discriminative;
pub mod em;
mod preset;
mod scenes;
mod spool;
mod store;
mod sweep;
mod trainer;
mod tune;
mod workspace;

#[cfg(feature = "cli")]
pub(crate) use cache::FeatureTask;
pub(crate) use checkpoint::Checkpoint;
pub use class_frames::ClassUsage;
pub use classes::{ClassSettings, Fold, FoldMetrics, HeldOut};
pub use cluster::{ClusterSettings, Clusterer, Units};
pub use discriminative::{CascadeSettings, Example};
pub use preset::{PRESETS, Preset};
use store::CachedFrames;
pub use sweep::SweepPoint;
pub use trainer::{Trainer, TrainingMethod};
pub use tune::{TuningResult, tune_model};
pub use workspace::{Jobs, Workspace};

use crate::corpus::CorpusError;
use crate::detect::DetectError;
use crate::files::FileError;
use crate::gmm::GmmError;
use crate::model::ModelError;
use crate::{InvalidInput, SettingError};

/// Training, a sweep or tuning failed.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum TrainError {
    /// A file cannot be accessed.
    #[error(transparent)]
    File(#[from] FileError),
    /// The corpus cannot be read.
    #[error(transparent)]
    Corpus(#[from] CorpusError),
    /// A recording cannot be analysed.
    #[error(transparent)]
    Detect(#[from] DetectError),
    /// A setting is out of range.
    #[error(transparent)]
    Setting(#[from] SettingError),
    /// The trained parameters are not a valid model.
    #[error(transparent)]
    Model(#[from] ModelError),
    /// EM failed.
    #[error(transparent)]
    Gmm(#[from] GmmError),
    /// A job of an array failed.
    #[error("job {number} failed ({status}); its log is {}", log.display())]
    Job {
        /// The number of the first job without a result.
        number: u16,
        /// The exit status of the launcher.
        status: std::process::ExitStatus,
        /// The path of that job's log.
        log: std::path::PathBuf,
    },
    /// EM failed on one class.
    #[error("{class}")]
    Class {
        /// The class.
        class: String,
        /// The cause.
        #[source]
        cause: GmmError,
    },
    /// Training failed in one round of cross-validation.
    #[error("without fold {name}")]
    Fold {
        /// The held-out fold.
        name: String,
        /// The cause.
        #[source]
        cause: Box<TrainError>,
    },
    /// A preset, dataset or work file is invalid for the requested operation.
    #[error(transparent)]
    InvalidInput(#[from] InvalidInput),
}

impl TrainError {
    fn from_message(origin: impl ToString, message: impl Into<String>) -> Self {
        InvalidInput::new(origin.to_string(), message).into()
    }
}
