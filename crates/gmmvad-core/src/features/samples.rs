//! Sample validation.

use crate::simd::vectorized;

/// Above any real level, even of float files on the 32-bit scale, but too small to overflow an
/// energy.
const MAX_SAMPLE: f32 = 4_294_967_296.0;

/// A sample that is NaN, infinite or above 2^32 in magnitude.
#[derive(Debug, Clone, PartialEq, thiserror::Error)]
#[error("the sample at {seconds:.3} s is {value:e}; samples should lie within -1 to 1")]
pub struct SampleError {
    /// Its time in the stream.
    pub seconds: f64,
    /// Its value.
    pub value: f32,
}

/// Validates `samples`, which start at `start_index` in a stream of `sample_rate` Hz.
pub fn validate_samples(
    samples: &[f32],
    start_index: u64,
    sample_rate: u32,
) -> Result<(), SampleError> {
    let is_valid = |sample: &f32| sample.abs() <= MAX_SAMPLE;
    if vectorized!(samples.iter().fold(true, |all, sample| all & is_valid(sample))) {
        return Ok(());
    }
    let index = samples.iter().take_while(|sample| is_valid(sample)).count();
    let seconds = (start_index + index as u64) as f64 / f64::from(sample_rate);
    Err(SampleError { seconds, value: samples[index] })
}
