//! The unit of integer times in files that state none.

use std::str::FromStr;

use super::text_file::TextFile;
use crate::labels::{LabelError, Labels};

/// Integer times are ambiguous if the median segment would last at least this many seconds.
const MIN_AMBIGUOUS_DURATION: f64 = 1000.0;
/// Segments of whole minutes are plausible up to this many seconds.
const MAX_PROGRAMME_DURATION: f64 = 7200.0;

/// The unit of integer times: `s`, `ms`, or a sample rate such as `16000`.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct TimeUnit {
    pub(super) ticks_per_second: u32,
}

impl TimeUnit {
    /// Seconds.
    pub const SECONDS: Self = Self { ticks_per_second: 1 };
    /// Milliseconds.
    pub const MILLISECONDS: Self = Self { ticks_per_second: 1000 };
    pub(super) const HTK_TICKS: Self = Self { ticks_per_second: 10_000_000 };
    pub(super) const TIMIT_SAMPLES: Self = Self { ticks_per_second: 16_000 };
}

/// A [`TimeUnit`] could not be parsed.
#[derive(Debug, thiserror::Error)]
#[error("expected s, ms, or a sample rate in Hz such as 16000")]
pub struct ParseTimeUnitError;

impl FromStr for TimeUnit {
    type Err = ParseTimeUnitError;

    fn from_str(text: &str) -> Result<Self, Self::Err> {
        match (text, text.parse()) {
            ("s", _) => Ok(Self::SECONDS),
            ("ms", _) => Ok(Self::MILLISECONDS),
            (_, Ok(ticks_per_second @ 1..)) => Ok(Self { ticks_per_second }),
            _ => Err(ParseTimeUnitError),
        }
    }
}

/// Fails if `labels`, read from integer times as seconds, are implausible as seconds.
///
/// Long segments are accepted if all are whole minutes, or if all start at 0 in named recordings,
/// as labels of whole recordings do.
pub(super) fn validate_integer_seconds(
    input: &TextFile,
    labels: &Labels,
) -> Result<(), LabelError> {
    let mut durations: Vec<f64> =
        labels.iter_segments().map(|segment| segment.end - segment.start).collect();
    durations.sort_unstable_by(f64::total_cmp);
    let median = durations.get(durations.len() / 2).copied().unwrap_or(0.0);
    let are_whole_minutes = median <= MAX_PROGRAMME_DURATION
        && labels
            .iter_segments()
            .all(|segment| segment.start % 60.0 == 0.0 && segment.end % 60.0 == 0.0);
    let are_whole_recordings =
        !labels.contains("") && labels.iter_segments().all(|segment| segment.start == 0.0);
    if median < MIN_AMBIGUOUS_DURATION || are_whole_minutes || are_whole_recordings {
        return Ok(());
    }
    Err(input.make_error(format!(
        "the times look like sample numbers or milliseconds: all are integers, and the median \
         duration is {median}; pass --time-unit with s, ms or the sample rate"
    )))
}
