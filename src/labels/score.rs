//! A score that keeps its order however close to 1 it is.

use std::fmt;
use std::num::ParseFloatError;
use std::str::FromStr;

/// A score on any scale: any `f64`, or a probability as close to 1 as an `f64` can be to 0.
///
/// An `f64` probability is exactly 1 above log-odds of 37, so such scores would tie.
///
/// ```
/// use gmmvad::labels::Score;
///
/// let score: Score = "0.99999999999999999999995".parse()?;
/// assert!(Score::from(0.9999999999999999) < score && score < Score::from(1.0));
/// assert_eq!(f64::from(score), 1.0);
/// # Ok::<(), std::num::ParseFloatError>(())
/// ```
// The integer is an ordinal. Up to `NEAR_ONE` it is the sign and magnitude of the `f64`. From 1 up
// it is that plus `GAP`, which the unused NaN encodings leave room for. The gap holds the scores
// between the two, by the leading bits of their complement, `1 - score`.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub struct Score(i64);

const NEAR_ONE: f64 = 1.0 - 1.0 / (1 << 20) as f64;
const GAP: i64 = 1 << 51;
const ONE: i64 = 1f64.to_bits() as i64 + GAP;
/// The bits of a complement that do not fit in the gap. The 42 that remain give 12 decimal digits.
const DISCARDED_BITS: u32 = 11;
/// The most leading nines that scale a complement, which must not underflow.
const MAX_NINES: usize = 300;

impl Score {
    /// A score above every finite one.
    pub const INFINITY: Self = Self::encode(f64::INFINITY);
    /// A score below every finite one.
    pub const NEG_INFINITY: Self = Self::encode(f64::NEG_INFINITY);

    /// Whether it was converted from NaN.
    pub fn is_nan(self) -> bool {
        self > Self::INFINITY
    }

    /// Whether it is neither infinite nor NaN.
    pub fn is_finite(self) -> bool {
        Self::NEG_INFINITY < self && self < Self::INFINITY
    }

    /// The score that `text` states, where `value` is `text` rounded to an `f64`.
    pub(super) fn from_decimal(text: &str, value: f64) -> Self {
        if !(NEAR_ONE < value && value <= 1.0) {
            return Self::encode(value);
        }
        // In this range, the significant digits start with 9 or 1 whatever the exponent is.
        let mantissa = text.bytes().take_while(|byte| !byte.eq_ignore_ascii_case(&b'e'));
        let mut digits =
            mantissa.filter(u8::is_ascii_digit).skip_while(|&digit| digit == b'0').peekable();
        let nine_count = std::iter::from_fn(|| digits.next_if_eq(&b'9')).take(MAX_NINES).count();
        if nine_count == 0 {
            return Self(ONE);
        }
        let padded = digits.chain(std::iter::repeat(b'0')).take(18);
        let remainder = padded.fold(0, |number, digit| 10 * number + u64::from(digit - b'0'));
        let complement = (10u64.pow(18) - remainder) as f64 / 1e18 / 10f64.powi(nine_count as i32);
        Self(ONE - complement.to_bits().div_ceil(1 << DISCARDED_BITS) as i64)
    }

    /// The ordinal of a `value` that is outside the gap.
    const fn encode(value: f64) -> Self {
        let magnitude = value.abs().to_bits() as i64;
        Self(match value {
            ..0.0 => -magnitude,
            ..1.0 => magnitude,
            1.0.. => magnitude + GAP,
            _ => i64::MAX,
        })
    }

    /// `1 - self`, if the score is in the gap.
    fn get_complement(self) -> Option<f64> {
        (ONE - GAP..ONE)
            .contains(&self.0)
            .then(|| f64::from_bits(((ONE - self.0) as u64) << DISCARDED_BITS))
    }
}

impl From<f64> for Score {
    fn from(value: f64) -> Self {
        // Converting through the shortest decimal makes 0.9999999 equal to that text when parsed.
        if NEAR_ONE < value && value < 1.0 {
            Self::from_decimal(&value.to_string(), value)
        } else {
            Self::encode(value)
        }
    }
}

impl From<f32> for Score {
    fn from(value: f32) -> Self {
        f64::from(value).into()
    }
}

impl From<Score> for f64 {
    fn from(score: Score) -> Self {
        match score.get_complement() {
            Some(complement) => 1.0 - complement,
            None if score.is_nan() => Self::NAN,
            None if score.0 >= ONE => Self::from_bits((score.0 - GAP) as u64),
            None => Self::from_bits(score.0.unsigned_abs()).copysign(score.0 as Self),
        }
    }
}

impl FromStr for Score {
    type Err = ParseFloatError;

    fn from_str(text: &str) -> Result<Self, Self::Err> {
        text.parse().map(|value| Self::from_decimal(text, value))
    }
}

impl fmt::Display for Score {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Some(complement) = self.get_complement() else {
            return f64::from(*self).fmt(formatter);
        };
        // The complement is rounded to 11 or 12 significant digits, which fill 12 decimal places.
        let nine_count = (-complement.log10() - 1e-9) as usize;
        let scaled = (complement * 10f64.powi(nine_count as i32) * 1e12).round() as u64;
        let remainder = format!("{:012}", 10u64.pow(12).saturating_sub(scaled));
        write!(formatter, "0.{}{}", "9".repeat(nine_count), remainder.trim_end_matches('0'))
    }
}

impl fmt::Debug for Score {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        fmt::Display::fmt(self, formatter)
    }
}

/// The scores of trials that should be accepted, and of those that should be rejected.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct TrialScores {
    /// The scores of the trials to accept.
    pub targets: Vec<Score>,
    /// The scores of the trials to reject.
    pub nontargets: Vec<Score>,
    /// The number of trials that have no score.
    pub unscored_count: usize,
}

impl TrialScores {
    /// Adds one trial.
    pub fn push(&mut self, score: Score, is_target: bool) {
        if is_target { &mut self.targets } else { &mut self.nontargets }.push(score);
    }

    /// Adds all trials of `other`.
    pub fn extend_from(&mut self, other: &Self) {
        self.targets.extend_from_slice(&other.targets);
        self.nontargets.extend_from_slice(&other.nontargets);
        self.unscored_count += other.unscored_count;
    }
}
