//! Conversions between probabilities and log-odds.
//!
//! Decisions and rankings use log-odds, because an `f32` probability is exactly 1 above 16.6 nats.

use crate::simd::sigmoid;

/// The log-odds of `probability`; infinite at 0 and at 1.
pub fn to_log_odds(probability: f32) -> f32 {
    let probability = f64::from(probability);
    (probability / (1.0 - probability)).ln() as f32
}

/// The probability of `log_odds`; exactly 0 at minus infinity.
#[inline(always)]
pub fn to_probability(log_odds: f32) -> f32 {
    if log_odds == f32::NEG_INFINITY { 0.0 } else { sigmoid(log_odds) }
}
