//! The streaming [`Detector`], and the segments, tags and class of a whole recording.

pub(crate) mod analyzer;
mod classify;
mod detector;
mod tag;

pub use classify::{Classification, Classifier};
pub use detector::Detector;
pub use tag::Tag;

use crate::features::SampleError;
use crate::resample::RateError;

/// Samples could not be analysed.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum StreamError {
    /// The sample rate is out of range.
    #[error(transparent)]
    Rate(#[from] RateError),
    /// A sample is not finite, or far out of range.
    #[error(transparent)]
    Sample(#[from] SampleError),
}
