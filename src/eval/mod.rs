//! Error rates and F1 from scores and segments.

mod align;
pub(crate) mod bootstrap;
mod channels;
mod confusion;
mod counts;
mod detection;
mod evaluation;
mod events;
mod frames;
mod metrics;
mod roc;
mod scored_time;
mod segments;
mod vocabulary;

pub use align::{Alignment, AnnotationSet, FileChoice, Selection, align_annotations};
pub(crate) use confusion::list_labels_by_start;
pub use confusion::{Confusion, NO_LABEL, Unit, compute_confusions};
pub use counts::{Counts, Tally};
pub use detection::{DetectionDurations, DetectionTally};
pub use evaluation::{Evaluation, RecordingResult, Settings, SystemResult, evaluate};
pub use events::{Collar, count_events};
pub use metrics::{Estimate, Metric, Row, Scope};
pub use roc::{Costs, Eer, OperatingPoint, Roc, compute_eer};
pub use segments::count_segments;

pub use crate::recording_id::AmbiguousIdError;

/// Scores or labels cannot be evaluated.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum EvalError {
    /// There are no targets, or no non-targets.
    #[error(
        "an error rate needs both kinds of trial, but there are {target_count} targets and {nontarget_count} non-targets"
    )]
    MissingTrialKind {
        /// The number of target trials.
        target_count: usize,
        /// The number of non-target trials.
        nontarget_count: usize,
    },
    /// A score is NaN.
    #[error("a score is not a number")]
    NotANumber,
    /// The recordings, channels or classes of the annotation sets do not correspond to each other
    /// or to the selection.
    #[error("{0}")]
    Mismatch(String),
    /// A recording id matches several others.
    #[error(transparent)]
    AmbiguousId(#[from] AmbiguousIdError),
    /// No recording is left.
    #[error("nothing to score: {0}")]
    NoRecording(&'static str),
    /// An annotation set exceeds a limit. The error's path is the name of the set.
    #[error(transparent)]
    InvalidInput(#[from] crate::InvalidInput),
    /// A setting is out of range.
    #[error("the {name} must be {expected}, got {value}")]
    InvalidSetting {
        /// The name of the setting.
        name: &'static str,
        /// A description of the valid range.
        expected: &'static str,
        /// The value given.
        value: f64,
    },
}
