//! Parsing numbers and times, and the pair of columns that holds a segment's times.

use super::rows::Row;
use super::text_file::quote_text;
use super::time_unit::TimeUnit;
use crate::labels::Segment;

/// The maximum time in seconds: 115 days.
const MAX_TIME: f64 = 1e7;

/// The rounding error of `end - start - duration` at millisecond precision, in seconds.
const DURATION_TOLERANCE: f64 = 0.0021;

pub(super) fn is_integer(text: &str) -> bool {
    !text.is_empty() && text.bytes().all(|byte| byte.is_ascii_digit())
}

pub(super) fn is_number(text: &str) -> bool {
    parse_number(text).is_some()
}

pub(super) fn is_time(text: &str) -> bool {
    parse_seconds(text).is_some()
}

/// Returns whether two adjacent cells are times.
pub(super) fn has_times(row: &Row) -> bool {
    (1..row.len()).any(|index| is_time(row.get(index - 1)) && is_time(row.get(index)))
}

/// Returns whether `duration` equals `end - start` within rounding error.
pub(super) fn is_duration_of(duration: f64, [start, end]: [f64; 2]) -> bool {
    (end - start - duration).abs() < DURATION_TOLERANCE
}

/// Parses a number with a decimal point or a decimal comma. It may be infinite, but is never NaN.
pub(super) fn parse_number(text: &str) -> Option<f64> {
    let value = text.parse().or_else(|_| text.replacen(',', ".", 1).parse());
    value.ok().filter(|value: &f64| !value.is_nan())
}

/// Parses a number of seconds or `[hours:]minutes:seconds`.
pub(super) fn parse_seconds(text: &str) -> Option<f64> {
    let parse_clock_time = || {
        let (prefix, seconds) = text.rsplit_once(':')?;
        let (hours, minutes) = prefix.split_once(':').unwrap_or(("0", prefix));
        let [hours, minutes] = [hours, minutes].map(|text| text.parse::<u32>().ok().map(f64::from));
        let seconds = parse_number(seconds).filter(|seconds| (0.0..60.0).contains(seconds))?;
        Some(60.0 * (60.0 * hours? + minutes?) + seconds)
    };
    parse_number(text).or_else(parse_clock_time).filter(|value| value.is_finite())
}

/// As [`parse_seconds`], with an error message that names the `field`.
pub(super) fn parse_time(text: &str, field: &str) -> Result<f64, String> {
    parse_seconds(text).ok_or_else(|| match text {
        "" => format!("the {field} is missing"),
        _ => format!("the {field} {} is not a time in seconds", quote_text(text)),
    })
}

/// Returns a segment, or an error unless `0 <= start <= end <= MAX_TIME`.
pub(super) fn build_segment([start, end]: [f64; 2], label: &str) -> Result<Segment, String> {
    if start < 0.0 {
        Err(format!("the start {start} is negative"))
    } else if end < start {
        Err(format!("the end {end} lies before the start {start}"))
    } else if end > MAX_TIME {
        Err(format!(
            "the time {end} is past the limit of {MAX_TIME} s; for other units see --time-unit"
        ))
    } else {
        Ok(Segment::new(start, end, label))
    }
}

/// Adds two times and rounds to nanoseconds, so that 0.1 + 0.2 equals a parsed 0.3.
pub(super) fn add_times(start: f64, duration: f64) -> f64 {
    if duration == 0.0 { start } else { ((start + duration) * 1e9).round() / 1e9 }
}

/// The columns of a segment's start, and of its end or duration.
#[derive(Clone, Copy, Debug)]
pub(super) struct TimeColumns {
    pub start: usize,
    pub end: usize,
    pub end_is_duration: bool,
    /// The scale of each column.
    pub ticks_per_second: [f64; 2],
    /// Whether the unit is known, and not assumed to be seconds.
    pub has_unit: bool,
}

impl TimeColumns {
    /// Returns the columns of a start and an end in seconds.
    pub const fn new(start: usize, end: usize) -> Self {
        Self { start, end, end_is_duration: false, ticks_per_second: [1.0; 2], has_unit: false }
    }

    pub fn set_unit(&mut self, unit: TimeUnit) {
        self.ticks_per_second = [unit.ticks_per_second.into(); 2];
        self.has_unit = true;
    }

    pub fn get_cells<'a>(&self, row: &'a Row) -> [&'a str; 2] {
        [row.get(self.start), row.get(self.end)]
    }

    /// Returns the number of the two cells that are valid times.
    pub fn count_times(&self, row: &Row) -> usize {
        self.get_cells(row).into_iter().filter(|cell| is_time(cell)).count()
    }

    /// Converts the two `cells` to a start and an end in seconds.
    pub fn parse_cells(&self, [start, end]: [&str; 2]) -> Result<[f64; 2], String> {
        let start = parse_time(start, "start")? / self.ticks_per_second[0];
        let field = if self.end_is_duration { "duration" } else { "end" };
        let end = parse_time(end, field)? / self.ticks_per_second[1];
        Ok([start, if self.end_is_duration { add_times(start, end) } else { end }])
    }

    /// Parses the start and the end of `row` in seconds.
    pub fn parse_span(&self, row: &Row) -> Result<[f64; 2], String> {
        self.parse_cells(self.get_cells(row))
    }
}
