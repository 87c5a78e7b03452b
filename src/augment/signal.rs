//! Operations on samples and on frame masks.

use std::f32::consts::{PI, TAU};
use std::ops::Range;

use super::{FRAME_LEN, SECOND};
use crate::runs::find_runs;
use crate::simd::{sum_by, vectorized};

pub(super) fn decibels_to_gain(decibels: f32) -> f32 {
    10f32.powf(decibels / 20.0)
}

pub(super) fn compute_rms(samples: &[f32]) -> f32 {
    (vectorized!(sum_by(samples, |sample| sample * sample)) / samples.len().max(1) as f32).sqrt()
        + 1e-9
}

pub(super) fn find_peak(samples: &[f32]) -> f32 {
    // Positive floats order as their bits do, and a maximum of integers vectorises.
    f32::from_bits(vectorized!(
        samples.iter().fold(0, |max, sample| max.max(sample.abs().to_bits()))
    )) + 1e-9
}

pub(super) fn apply_gain(samples: &mut [f32], gain: f32) {
    vectorized!(samples.iter_mut().for_each(|sample| *sample *= gain));
}

/// Scales to an RMS level of 1.
pub(super) fn normalise_rms(mut samples: Vec<f32>) -> Vec<f32> {
    let gain = 1.0 / compute_rms(&samples);
    apply_gain(&mut samples, gain);
    samples
}

/// Adds `gain * source` to `mix`, over the shorter of their lengths.
pub(super) fn add_scaled(mix: &mut [f32], source: &[f32], gain: f32) {
    vectorized!(mix.iter_mut().zip(source).for_each(|(sum, sample)| *sum += gain * sample));
}

/// Applies a 10 ms linear ramp to both ends, to prevent clicks.
pub(super) fn fade_edges(samples: &mut [f32]) {
    let last = samples.len().saturating_sub(1);
    for index in 0..FRAME_LEN.min(samples.len()) {
        samples[index] *= index as f32 / FRAME_LEN as f32;
        samples[last - index] *= index as f32 / FRAME_LEN as f32;
    }
}

pub(super) fn evaluate_hann(index: usize, len: usize) -> f32 {
    (PI * (index as f32 + 0.5) / len as f32).sin().powi(2)
}

/// Generates a sine of `frequency` hertz that decays by `decay` nepers a second, by rotating a
/// phasor.
pub(super) fn generate_sine(frequency: f32, decay: f32) -> impl Iterator<Item = f32> {
    let (radius, angle) =
        (f64::from(-decay / SECOND as f32).exp(), f64::from(TAU * frequency / SECOND as f32));
    let (cos, sin) = (radius * angle.cos(), radius * angle.sin());
    std::iter::successors(Some((1.0, 0.0)), move |&(x, y)| {
        Some((x * cos - y * sin, x * sin + y * cos))
    })
    .map(|(_, y)| y as f32)
}

/// Returns up to `max_len` samples of `source` resampled by `speed`, which scales pitch and tempo.
pub(super) fn resample(source: &[i16], speed: f32, max_len: usize) -> Vec<f32> {
    const FIXED_ONE: u64 = 1 << 24;
    const BLOCK_LEN: usize = 256;
    let step = (speed * FIXED_ONE as f32) as u64;
    let count = max_len.min((source.len().saturating_sub(4) as u64 * FIXED_ONE / step) as usize);
    let mut resampled = vec![0.0; count];
    let mut neighbours = [[0; 4]; BLOCK_LEN];
    for (block, output) in resampled.chunks_mut(BLOCK_LEN).enumerate() {
        let block_start = (block * BLOCK_LEN) as u64 * step;
        // The gather is a separate loop, so that the arithmetic vectorises.
        for (index, taps) in neighbours[..output.len()].iter_mut().enumerate() {
            taps.copy_from_slice(
                &source[((block_start + index as u64 * step) / FIXED_ONE) as usize..][..4],
            );
        }
        vectorized!(
            for (index, (output, taps)) in output.iter_mut().zip(&neighbours).enumerate() {
                let phase =
                    (block_start as u32).wrapping_add((index as u32).wrapping_mul(step as u32));
                let t = (phase % FIXED_ONE as u32) as f32 / FIXED_ONE as f32;
                let [a, b, c, d] = [taps[0], taps[1], taps[2], taps[3]];
                let [a, b, c, d] = [f32::from(a), f32::from(b), f32::from(c), f32::from(d)];
                // Catmull-Rom interpolation. Its slight aliasing is acceptable in augmented data.
                *output = b + 0.5
                    * t
                    * (c - a + t * (2.0 * a - 5.0 * b + 4.0 * c - d + t * (3.0 * (b - c) + d - a)));
            }
        );
    }
    resampled
}

/// Returns the runs of true values in `mask`, joined across gaps of up to `max_gap`.
pub(super) fn find_mask_runs(mask: &[bool], max_gap: usize) -> Vec<Range<usize>> {
    find_runs(0..mask.len(), max_gap, |index| mask[index])
}

/// Extends each run of true values in `mask` by `radius` on both sides.
pub(super) fn dilate_mask(mask: &[bool], radius: usize) -> Vec<bool> {
    let mut dilated = vec![false; mask.len()];
    for run in find_mask_runs(mask, 0) {
        dilated[run.start.saturating_sub(radius)..mask.len().min(run.end + radius)].fill(true);
    }
    dilated
}
