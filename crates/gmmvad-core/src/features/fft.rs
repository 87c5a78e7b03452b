//! The power spectrum of real samples, through a complex FFT of half their number.
//!
//! `realfft` does the same, but its last step is scalar and takes longer than the FFT itself.

use std::f64::consts::TAU;
use std::sync::Arc;

use rustfft::{Fft, FftPlanner};

use crate::simd::{AlignedBuffer, Arithmetic};

pub(super) struct PowerFft {
    fft: Arc<dyn Fft<f32>>,
    cosines: AlignedBuffer,
    sines: AlignedBuffer,
}

impl PowerFft {
    /// `size` is a power of two.
    pub fn new(size: usize) -> Self {
        let build_table = |function: fn(f64) -> f64| {
            (0..size / 4).map(|bin| function(TAU * bin as f64 / size as f64) as f32).collect()
        };
        Self {
            fft: FftPlanner::new().plan_fft_forward(size / 2),
            cosines: build_table(f64::cos),
            sines: build_table(f64::sin),
        }
    }

    pub fn get_size(&self) -> usize {
        2 * self.fft.len()
    }

    pub fn get_scratch_len(&self) -> usize {
        self.get_size() + 2 + 2 * self.fft.get_outofplace_scratch_len()
    }

    /// Writes four times the power of each bin up to the Nyquist frequency, inclusive, to `power`,
    /// and overwrites `samples`.
    #[inline(always)]
    pub fn compute_power(
        &self,
        samples: &mut [f32],
        scratch: &mut [f32],
        power: &mut [f32],
        arithmetic: Arithmetic,
    ) {
        let (size, middle) = (samples.len(), self.cosines.len());
        let (packed, scratch) = scratch.split_at_mut(size + 2);
        self.fft.process_outofplace_with_scratch(
            bytemuck::cast_slice_mut(samples),
            bytemuck::cast_slice_mut(&mut packed[..size]),
            bytemuck::cast_slice_mut(scratch),
        );
        // The spectrum is periodic, so bin 0 is its own mirror image.
        (packed[size], packed[size + 1]) = (packed[0], packed[1]);
        let (lower, upper) = packed.as_chunks().0.split_at(middle);
        let (lower_power, upper_power) = power[..=2 * middle].split_at_mut(middle);
        upper_power[0] = 4.0 * (upper[0][0] * upper[0][0] + upper[0][1] * upper[0][1]);
        let twiddles = [&self.cosines[..], &self.sines[..]];
        compute_real_power(
            lower,
            &upper[1..],
            twiddles,
            lower_power,
            &mut upper_power[1..],
            arithmetic,
        );
    }
}

/// Even samples are the real parts of the FFT input and odd samples the imaginary parts. A bin and
/// its mirror bin give the spectrum of each half, which a twiddle factor combines into both bins.
#[inline(always)]
fn compute_real_power(
    lower: &[[f32; 2]],
    upper: &[[f32; 2]],
    [cosines, sines]: [&[f32]; 2],
    lower_power: &mut [f32],
    upper_power: &mut [f32],
    arithmetic: Arithmetic,
) {
    let len = lower.len();
    let (upper, cosines, sines) = (&upper[..len], &cosines[..len], &sines[..len]);
    // The barrier hides that both outputs are in one slice, which can prevent vectorisation.
    let upper_power = std::hint::black_box(upper_power);
    let (lower_power, upper_power) = (&mut lower_power[..len], &mut upper_power[..len]);
    for index in 0..len {
        let mirror_index = len - 1 - index;
        let (bin, mirror) = (lower[index], upper[mirror_index]);
        let even = [bin[0] + mirror[0], bin[1] - mirror[1]];
        let odd = [bin[1] + mirror[1], mirror[0] - bin[0]];
        let real = arithmetic.mul_add(cosines[index], odd[0], sines[index] * odd[1]);
        let imaginary = arithmetic.mul_add(cosines[index], odd[1], -sines[index] * odd[0]);
        let get_norm = |real: f32, imaginary| arithmetic.mul_add(real, real, imaginary * imaginary);
        lower_power[index] = get_norm(even[0] + real, even[1] + imaginary);
        upper_power[mirror_index] = get_norm(even[0] - real, even[1] - imaginary);
    }
}
