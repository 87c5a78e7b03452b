//! A labelled time interval.

use serde::Serialize;

/// The class of segments whose format names none.
pub const SPEECH: &str = "speech";

/// A labelled interval of a recording.
#[derive(Clone, Debug, PartialEq, Serialize)]
pub struct Segment {
    /// Seconds from the start of the recording.
    pub start: f64,
    /// Seconds from the start of the recording.
    pub end: f64,
    /// The class, such as `speech`.
    pub label: String,
}

/// Rounds `seconds`, so that frame 7 starts at 0.07 and not at 0.07000000000000001.
pub(crate) fn round_to_nanoseconds(seconds: f64) -> f64 {
    (seconds * 1e9).round() / 1e9
}

impl Segment {
    /// A segment of class `label` from `start` to `end`.
    pub fn new(start: f64, end: f64, label: impl Into<String>) -> Self {
        Self { start, end, label: label.into() }
    }
}
