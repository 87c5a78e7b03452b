//! Simulation of the microphone, transmission channel and recorder.

use super::SceneBuilder;
use super::filter::FrequencyResponse;
use super::signal::{apply_gain, find_peak};
use crate::simd::{exp, ln, sigmoid, vectorized};

impl SceneBuilder<'_> {
    /// Returns filtered, distorted and quantised `samples` within -1..1.
    pub(super) fn simulate_channel(&mut self, samples: &[f32]) -> Vec<f32> {
        let (mut response, is_telephone) = (self.draw_response(2.5), self.rng.draw_bool(0.15));
        if is_telephone {
            let cutoff = self.rng.draw_uniform(20.0, 300.0);
            response = response.with_low_pass(self.rng.draw_uniform(3400.0, 3900.0), 60);
            response =
                response.with_gain(|frequency| 1.0 / (1.0 + (cutoff / (frequency + 1.0)).powi(4)));
        } else if self.rng.draw_bool(0.04) {
            response = response.with_low_pass(self.rng.draw_log_uniform(500.0, 2500.0), 30);
        } else if self.rng.draw_bool(0.2) {
            response = response.with_low_pass(self.rng.draw_uniform(3500.0, 7500.0), 30);
        }
        let mut samples = self.filters.apply_response(samples, &response);
        let peak_gain = 1.0 / find_peak(&samples);
        apply_gain(&mut samples, peak_gain);
        if self.rng.draw_bool(0.07) {
            let drive = self.rng.draw_uniform(4.0, 16.0);
            vectorized!(
                samples
                    .iter_mut()
                    .for_each(|sample| *sample = 2.0 * sigmoid(drive * *sample) - 1.0)
            );
        }
        if is_telephone && self.rng.draw_bool(0.6) {
            let gain = self.rng.draw_gain(-25.0, -3.0);
            vectorized!(
                samples.iter_mut().for_each(|sample| *sample = quantise_mu_law(gain * *sample))
            );
            samples = self
                .filters
                .apply_response(&samples, &FrequencyResponse::FLAT.with_low_pass(3800.0, 80));
        }
        apply_gain(&mut samples, self.rng.draw_gain(-30.0, -1.0));
        if self.rng.draw_bool(0.5) {
            vectorized!(
                samples
                    .iter_mut()
                    .for_each(|sample| *sample = (*sample * 32768.0).round_ties_even() / 32768.0)
            );
        }
        samples
    }
}

#[inline(always)]
fn quantise_mu_law(sample: f32) -> f32 {
    let code_scale = 127.0 / 256f32.ln();
    let code = (ln(1.0 + 255.0 * sample.abs()) * code_scale).round_ties_even();
    ((exp(code / code_scale) - 1.0) / 255.0).copysign(sample)
}
