//! Streaming sample rate conversion with delay compensation.

use std::ops::RangeInclusive;

use num_integer::gcd;
use rubato::audioadapter_buffers::direct::InterleavedSlice;
use rubato::{
    Async, Fft, FixedAsync, FixedSync, SincInterpolationParameters, SincInterpolationType,
    WindowFunction,
};

/// The supported sample rates, in hertz.
pub const RATES: RangeInclusive<u32> = 1_000..=768_000;

/// A sample rate is outside [`RATES`].
#[derive(Debug, Clone, Copy, PartialEq, Eq, thiserror::Error)]
#[error("a sample rate of {rate} Hz is outside {} to {} Hz", RATES.start(), RATES.end())]
pub struct RateError {
    /// The rate in hertz.
    pub rate: u32,
}

/// The filter's length in seconds, which at 16 kHz keeps it flat to 7.6 kHz.
const FILTER_SECONDS: f64 = 0.012;

/// An FFT block must hold an integer number of samples at both rates. If that exceeds this
/// duration, the slower sinc interpolation is used to bound the look-ahead.
const MAX_BLOCK_SECONDS: f64 = 0.02;

/// Resamples one channel, in chunks of any size.
///
/// Output sample `n` is at time `n / output_rate`, independent of the chunk sizes. The signal is
/// padded with its first and last value, so a DC offset causes no transient.
///
/// ```
/// let mut resampler = gmmvad_core::resample::Resampler::new(48_000, 16_000)?;
/// let mut output = Vec::new();
/// resampler.push(&[0.0; 4800], &mut output);
/// resampler.finish(&mut output);
/// assert_eq!(output.len(), 1600);
/// # Ok::<(), gmmvad_core::resample::RateError>(())
/// ```
pub struct Resampler {
    input_rate: u32,
    output_rate: u32,
    /// `None` when the rates are equal.
    filter: Option<Filter>,
    /// Input that does not yet fill a block.
    pending: Vec<f32>,
    last_sample: f32,
    input_count: u64,
    output_count: u64,
}

impl Resampler {
    /// Creates a resampler. Both rates are in hertz and must be within [`RATES`].
    pub fn new(input_rate: u32, output_rate: u32) -> Result<Self, RateError> {
        if let Some(rate) = [input_rate, output_rate].into_iter().find(|rate| !RATES.contains(rate))
        {
            return Err(RateError { rate });
        }
        let filter = (input_rate != output_rate)
            .then(|| Filter::new(input_rate as usize, output_rate as usize));
        Ok(Self {
            input_rate,
            output_rate,
            filter,
            pending: Vec::new(),
            last_sample: 0.0,
            input_count: 0,
            output_count: 0,
        })
    }

    /// Returns the maximum latency of the output, in seconds.
    pub fn look_ahead(&self) -> f64 {
        self.filter.as_ref().map_or(0.0, |filter| filter.latency)
    }

    /// Consumes `input` and appends the completed samples to `out`.
    pub fn push(&mut self, mut input: &[f32], out: &mut Vec<f32>) {
        let Some(filter) = &mut self.filter else { return out.extend_from_slice(input) };
        let Some(&last_sample) = input.last() else { return };
        let initial_len = out.len();
        if self.input_count == 0 {
            self.pending = vec![input[0]; filter.padding_len];
        }
        (self.last_sample, self.input_count) = (last_sample, self.input_count + input.len() as u64);
        let missing_count = self.pending.len().next_multiple_of(filter.block) - self.pending.len();
        self.pending
            .extend_from_slice(input.split_off(..missing_count.min(input.len())).unwrap_or(&[]));
        let consumed_count = filter.process_blocks(&self.pending, out);
        self.pending.drain(..consumed_count);
        let consumed_count = filter.process_blocks(input, out);
        self.pending.extend_from_slice(&input[consumed_count..]);
        self.output_count += (out.len() - initial_len) as u64;
    }

    /// Appends the remaining samples and resets the state. The total output length is
    /// `round(input_len * output_rate / input_rate)`.
    pub fn finish(&mut self, out: &mut Vec<f32>) {
        let Some(filter) = &mut self.filter else { return };
        let (input_rate, output_rate) = (u128::from(self.input_rate), u128::from(self.output_rate));
        let total = ((2 * u128::from(self.input_count) * output_rate + input_rate)
            / (2 * input_rate)) as u64;
        let end = out.len() + total.saturating_sub(self.output_count) as usize;
        while out.len() < end {
            self.pending.resize(filter.block, self.last_sample);
            filter.process_blocks(&self.pending, out);
            self.pending.clear();
        }
        out.truncate(end);
        filter.reset();
        (self.input_count, self.output_count) = (0, 0);
    }
}

impl std::fmt::Debug for Resampler {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.debug_struct("Resampler")
            .field("input_rate", &self.input_rate)
            .field("output_rate", &self.output_rate)
            .finish()
    }
}

/// A rubato resampler with delay compensation.
struct Filter {
    engine: Box<dyn rubato::Resampler<f32>>,
    /// Input samples in each call to the engine.
    block: usize,
    /// The maximum latency of an output sample, in seconds.
    latency: f64,
    /// Input samples to prepend, so that the signal is aligned with an output sample.
    padding_len: usize,
    /// Output samples that come before the signal.
    delay_len: usize,
    /// The part of `delay_len` that is not yet discarded.
    remaining_delay_len: usize,
}

impl Filter {
    fn new(input_rate: usize, output_rate: usize) -> Self {
        const VALID: &str = "the rates and sizes are positive";
        let ratio = output_rate as f64 / input_rate as f64;
        let length = FILTER_SECONDS * input_rate as f64;
        let period = input_rate / gcd(input_rate, output_rate);
        let window = WindowFunction::Hann;
        let (engine, block, delay): (Box<dyn rubato::Resampler<f32>>, _, _) =
            if period as f64 <= MAX_BLOCK_SECONDS * input_rate as f64 {
                let block = period * ((length / period as f64).round() as usize).max(1);
                let fft =
                    Fft::new_custom(input_rate, output_rate, block, 1, 1, window, FixedSync::Both);
                (Box::new(fft.expect(VALID)), block, (block / 2) as f64)
            } else {
                let taps = (length as usize).next_multiple_of(16);
                let phases = (64.0 * ratio.min(1.0)).ceil() as usize + 1;
                let parameters = SincInterpolationParameters::new(taps, window)
                    .oversampling_factor(phases)
                    .interpolation(SincInterpolationType::Linear);
                let sinc = Async::new_sinc(ratio, 1.0, &parameters, taps / 2, 1, FixedAsync::Input);
                // The first output is one step after the start, minus one phase of the sinc table.
                let delay = (taps / 2) as f64 - 1.0 / ratio - 1.0 / phases as f64;
                (Box::new(sinc.expect(VALID)), taps / 2, delay)
            };
        let start = |padding_len: usize| (padding_len as f64 + delay) * ratio;
        let compute_alignment_error =
            |padding_len: usize| (start(padding_len) - start(padding_len).round()).abs();
        let candidates = (2 * delay as usize..).take(period.min(1024));
        let padding_len = candidates
            .min_by(|&a, &b| compute_alignment_error(a).total_cmp(&compute_alignment_error(b)))
            .expect(VALID);
        // The sinc engine buffers up to two more samples, at the lower rate.
        let latency = (block as f64 + delay + 2.0 / ratio.min(1.0)) / input_rate as f64;
        let delay_len = start(padding_len).round() as usize;
        Self { engine, block, latency, padding_len, delay_len, remaining_delay_len: delay_len }
    }

    /// Filters the complete blocks of `input` and returns the number of consumed samples.
    fn process_blocks(&mut self, input: &[f32], out: &mut Vec<f32>) -> usize {
        const SIZED: &str = "the buffers have the engine's required sizes";
        for block in input.chunks_exact(self.block) {
            let (start, capacity) = (out.len(), self.engine.output_frames_next());
            out.resize(start + capacity, 0.0);
            let source = InterleavedSlice::new(block, 1, self.block).expect(SIZED);
            let mut sink = InterleavedSlice::new_mut(&mut out[start..], 1, capacity).expect(SIZED);
            let (_, produced_count) =
                self.engine.process_into_buffer(&source, &mut sink, None).expect(SIZED);
            out.truncate(start + produced_count);
            let dropped = self.remaining_delay_len.min(produced_count);
            out.drain(start..start + dropped);
            self.remaining_delay_len -= dropped;
        }
        input.len() - input.len() % self.block
    }

    fn reset(&mut self) {
        self.engine.reset();
        self.remaining_delay_len = self.delay_len;
    }
}
