//! Equalisation and reverberation by FFT convolution.

use std::f32::consts::{PI, TAU};
use std::sync::Arc;

use rustfft::num_complex::Complex32;
use rustfft::{Fft, FftPlanner};

use super::signal::decibels_to_gain;
use super::{SECOND, SceneBuilder};
use crate::simd::vectorized;

const TAP_COUNT: usize = 256;
const BIN_COUNT: usize = TAP_COUNT / 2 + 1;

/// The gain at each of `BIN_COUNT` evenly spaced frequencies.
#[derive(Clone)]
pub(super) struct FrequencyResponse([f32; BIN_COUNT]);

impl FrequencyResponse {
    pub const FLAT: Self = Self([1.0; BIN_COUNT]);

    /// Multiplies each bin by `gain` of its frequency in hertz.
    pub fn with_gain(mut self, gain: impl Fn(f32) -> f32) -> Self {
        for (bin, value) in self.0.iter_mut().enumerate() {
            *value *= gain((bin * SECOND / TAP_COUNT) as f32);
        }
        self
    }

    /// Attenuates by `6 * slope` dB an octave: 0.5 makes white noise pink, and 1 brown.
    pub fn with_tilt(self, slope: f32) -> Self {
        self.with_gain(|frequency| (frequency / 62.5 + 0.5).powf(-slope))
    }

    pub fn with_low_pass(self, cutoff: f32, order: i32) -> Self {
        self.with_gain(|frequency| 1.0 / (1.0 + (frequency / cutoff).powi(order)))
    }
}

pub(super) struct Filters {
    /// The FFTs for equalisers, for rooms and for halls.
    ffts: [Arc<dyn Fft<f32>>; 3],
    cosines: Vec<f32>,
}

impl Filters {
    pub fn new() -> Self {
        let ffts = [2048, 32_768, 65_536].map(|size| FftPlanner::new().plan_fft_forward(size));
        Self {
            ffts,
            cosines: (0..TAP_COUNT)
                .map(|index| (TAU * index as f32 / TAP_COUNT as f32).cos())
                .collect(),
        }
    }

    /// Applies `response` as a zero-phase FIR filter.
    pub fn apply_response(&self, samples: &[f32], response: &FrequencyResponse) -> Vec<f32> {
        let compute_tap = |index: usize| {
            let lag = index.abs_diff(TAP_COUNT / 2);
            let terms = response.0.iter().enumerate().map(|(bin, gain)| {
                let multiplicity = if bin % (TAP_COUNT / 2) == 0 { 1.0 } else { 2.0 };
                multiplicity * gain * self.cosines[bin * lag % TAP_COUNT]
            });
            terms.sum::<f32>() / TAP_COUNT as f32 * (0.5 + 0.5 * self.cosines[lag])
        };
        self.convolve(samples, &(0..TAP_COUNT).map(compute_tap).collect::<Vec<_>>(), TAP_COUNT / 2)
    }

    /// Overlap-save, with two blocks in each transform: one as its real part, one as its imaginary.
    pub fn convolve(&self, samples: &[f32], taps: &[f32], delay: usize) -> Vec<f32> {
        let fft = &self.ffts[[TAP_COUNT, 12_000].partition_point(|&max_len| max_len < taps.len())];
        let (size, hop) = (fft.len(), fft.len() - taps.len());
        let mut scratch = vec![Complex32::default(); fft.get_inplace_scratch_len()];
        let mut kernel: Vec<Complex32> =
            taps.iter().map(|value| Complex32::from(value / size as f32)).collect();
        kernel.resize(size, Complex32::default());
        fft.process_with_scratch(&mut kernel, &mut scratch);

        let mut output = vec![0.0; samples.len().next_multiple_of(2 * hop)];
        let mut padded = vec![0.0; output.len() + taps.len()];
        padded[taps.len() - delay..][..samples.len()].copy_from_slice(samples);
        let mut block = kernel.clone();
        vectorized!(for (index, output) in output.chunks_exact_mut(2 * hop).enumerate() {
            let input = &padded[index * 2 * hop..];
            for ((value, &first), &second) in block.iter_mut().zip(input).zip(&input[hop..]) {
                *value = Complex32::new(first, second);
            }
            fft.process_with_scratch(&mut block, &mut scratch);
            // Conjugating on both sides turns the forward transform into its inverse.
            block.iter_mut().zip(&kernel).for_each(|(value, gain)| *value = (*value * gain).conj());
            fft.process_with_scratch(&mut block, &mut scratch);
            let (first_block, second_block) = output.split_at_mut(hop);
            for ((value, first), second) in
                block[taps.len()..].iter().zip(first_block).zip(second_block)
            {
                (*first, *second) = (value.re, -value.im);
            }
        });
        output.truncate(samples.len());
        output
    }
}

impl SceneBuilder<'_> {
    /// Draws a smooth response over log frequency, with ripples of about `depth_db`.
    pub(super) fn draw_response(&mut self, depth_db: f32) -> FrequencyResponse {
        let depths: [f32; 6] = std::array::from_fn(|index| {
            self.rng.draw_normal() * depth_db / (index as f32 + 1.0).powf(0.7)
        });
        FrequencyResponse::FLAT.with_gain(|frequency| {
            let log_frequency = (frequency.max(40.0) / 62.5).log2() / 7.0;
            decibels_to_gain(
                depths
                    .iter()
                    .zip(1..)
                    .map(|(depth, order)| depth * (PI * order as f32 * log_frequency).cos())
                    .sum(),
            )
        })
    }

    pub(super) fn apply_equaliser(&mut self, samples: &[f32], depth_db: f32) -> Vec<f32> {
        self.filters.apply_response(samples, &self.draw_response(depth_db))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn convolution_matches_direct_sum_and_flat_response_is_identity() {
        let samples: Vec<f32> = (0..9000).map(|index| ((index * 31) % 17) as f32 - 8.0).collect();
        let filters = Filters::new();
        let convolved = filters.convolve(&samples, &[1.0, 0.0, -0.5], 0);
        assert!((2..9000).all(|index| {
            (convolved[index] - samples[index] + 0.5 * samples[index - 2]).abs() < 1e-3
        }));
        let flat = filters.apply_response(&samples, &FrequencyResponse::FLAT);
        assert!(
            flat.len() == 9000
                && flat
                    .iter()
                    .zip(&samples)
                    .all(|(actual, expected)| (actual - expected).abs() < 1e-3)
        );
    }
}
