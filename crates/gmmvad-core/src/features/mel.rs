//! Triangular mel filters, and the logarithms of their outputs.

use std::ops::Range;

use super::FrameSettings;
use crate::settings::SettingError;
use crate::simd::{AlignedBuffer, F32x8, ln, prevent_loop_vectorization, vectorized};

fn to_mel(hertz: f64) -> f64 {
    1127.0 * (hertz / 700.0).ln_1p()
}

pub(super) struct MelBank {
    /// The vectors of a spectrum in which each filter has non-zero weights.
    bands: Vec<Range<usize>>,
    /// The weights of each filter's band, concatenated.
    weights: AlignedBuffer,
}

impl MelBank {
    pub fn new(
        frames: &FrameSettings,
        bins: usize,
        (low, high): (f64, f64),
    ) -> Result<Self, SettingError> {
        let step = (to_mel(high) - to_mel(low)) / (bins + 1) as f64;
        // Each spectral bin's position on a scale where filter n peaks at n + 1.
        let positions: Vec<f64> = (0..frames.count_spectrum_bins())
            .map(|bin| (to_mel(bin as f64 * frames.get_bin_width()) - to_mel(low)) / step)
            .collect();
        let (mut bands, mut weights) = (Vec::new(), Vec::new());
        for filter in 0..bins {
            let get_weight = |bin: usize| {
                let get_distance = |position: &f64| (position - (filter + 1) as f64).abs();
                positions
                    .get(bin)
                    .map_or(0.0, |position| (1.0 - get_distance(position)).max(0.0) as f32)
            };
            let mut used_bins = (0..positions.len()).filter(|&bin| get_weight(bin) > 0.0);
            let Some(first_bin) = used_bins.next() else {
                let message =
                    format!("of {bins} leaves a filter empty; use fewer, or longer frames");
                return Err(SettingError::new("mel-bins", message));
            };
            let band =
                first_bin / F32x8::LEN..used_bins.next_back().unwrap_or(first_bin) / F32x8::LEN + 1;
            weights.extend((band.start * F32x8::LEN..band.end * F32x8::LEN).map(get_weight));
            bands.push(band);
        }
        Ok(Self { bands, weights: weights.into_iter().collect() })
    }

    /// Replaces `out` with the log filter outputs of each of `spectra`, whose lengths are multiples
    /// of 8.
    pub fn compute_log_energies<'a>(
        &self,
        spectra: impl ExactSizeIterator<Item = &'a [f32]>,
        out: &mut AlignedBuffer,
    ) {
        let (filter_count, frame_count) = (self.bands.len(), spectra.len());
        // A row's last vector may overlap the next row or this padding.
        out.set_len(frame_count * filter_count + F32x8::LEN);
        let rows = &mut out[..];
        vectorized!(|arithmetic| for (frame, power) in spectra.enumerate() {
            let (power, mut weights) = (F32x8::cast_slice(power), F32x8::cast_slice(&self.weights));
            let outputs = F32x8::cast_slice_mut(
                &mut rows[frame * filter_count..][..filter_count.next_multiple_of(F32x8::LEN)],
            );
            let mut sums = [F32x8::default(); F32x8::LEN];
            for (bands, output) in self.bands.chunks(F32x8::LEN).zip(outputs) {
                for (band, total) in bands.iter().zip(&mut sums) {
                    let (values, mut sum, band_weights) =
                        (&power[band.clone()], F32x8::default(), weights);
                    weights = &weights[values.len()..];
                    for (value, &weight) in values.iter().zip(band_weights) {
                        prevent_loop_vectorization();
                        sum = value.mul_add(weight, sum, arithmetic);
                    }
                    *total = sum;
                }
                *output = F32x8::sum_each(&sums, arithmetic);
            }
        });
        out.set_len(frame_count * filter_count);
        vectorized!(for energy in out.iter_mut() {
            *energy = ln(energy.max(f32::EPSILON));
        });
    }
}
