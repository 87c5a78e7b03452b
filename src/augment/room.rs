//! Reverberation and echo.

use super::signal::{apply_gain, compute_rms};
use super::{FRAME_LEN, SECOND, SceneBuilder};

/// The length at which an impulse response is cut.
const MAX_TAP_COUNT: usize = 5 * SECOND / 2;

impl SceneBuilder<'_> {
    /// Convolves with the impulse response of a room or, less often, a hall.
    pub(super) fn add_reverb(&mut self, samples: &[f32]) -> Vec<f32> {
        if self.rng.draw_bool(0.05) {
            return self.add_hall(samples).0;
        }
        self.add_room(samples)
    }

    /// Convolves with a measured or a synthetic impulse response.
    pub(super) fn add_room(&mut self, samples: &[f32]) -> Vec<f32> {
        let measured = self.pools.impulse_responses.draw_item(&mut self.rng);
        let (speed, decay_seconds) =
            (self.rng.draw_log_uniform(0.85, 1.5), self.rng.draw_log_uniform(0.15, 0.9));
        let tail = match measured.filter(|_| self.rng.draw_bool(0.35)) {
            Some(clip) => self.resample_clip(clip, 0..clip.len, speed, 3 * SECOND / 4),
            None => self.generate_tail(decay_seconds),
        };
        let tail_gain = self.rng.draw_gain(-14.0, 7.0);
        self.convolve_with_tail(samples, tail, tail_gain)
    }

    /// Adds a long reverberation with little or no direct sound. Also returns the frames by which
    /// it prolongs a sound, until that has decayed by 5 dB.
    pub(super) fn add_hall(&mut self, samples: &[f32]) -> (Vec<f32>, usize) {
        let decay_seconds = self.rng.draw_log_uniform(0.9, 12.0);
        let (tail, tail_gain) = (self.generate_tail(decay_seconds), self.rng.draw_gain(3.0, 30.0));
        (self.convolve_with_tail(samples, tail, tail_gain), (decay_seconds * 100.0 / 12.0) as usize)
    }

    /// Convolves with an impulse and `taps` at `tail_gain` relative to it, at unit energy in all.
    fn convolve_with_tail(&self, samples: &[f32], mut taps: Vec<f32>, tail_gain: f32) -> Vec<f32> {
        let (total_norm, tail_norm) =
            (tail_gain.hypot(1.0), compute_rms(&taps) * (taps.len() as f32).sqrt());
        apply_gain(&mut taps, tail_gain / tail_norm / total_norm);
        taps.resize(taps.len().max(1), 0.0);
        taps[0] += 1.0 / total_norm;
        self.filters.convolve(samples, &taps, 0)
    }

    /// Returns low-pass noise that decays by 60 dB in `decay_seconds`.
    fn generate_tail(&mut self, decay_seconds: f32) -> Vec<f32> {
        let decay_time = decay_seconds * SECOND as f32;
        let (damping, decay) = (self.rng.draw_uniform(0.0, 0.7), (-6.9 / decay_time).exp());
        let (mut state, mut envelope) = (0.0, 1.0);
        let noise = self.draw_white_noise(MAX_TAP_COUNT.min((0.8 * decay_time) as usize));
        let compute_tap = |noise: &f32| {
            (state, envelope) = (noise + damping * state, envelope * decay);
            state * envelope
        };
        let mut taps: Vec<f32> = noise.iter().map(compute_tap).collect();
        taps[..self.rng.draw_count(20, 200)].fill(0.0);
        taps
    }

    /// Adds a repeating echo, as of a telephone line or a public address system. Returns the
    /// delay in frames, if the first repetition is within 10 dB of the sound.
    pub(super) fn add_echo(&mut self, samples: &mut [f32]) -> Option<usize> {
        let delay = (self.rng.draw_log_uniform(0.04, 0.45) * SECOND as f32) as usize;
        let gain = self.rng.draw_gain(-18.0, -5.0);
        (delay..samples.len()).for_each(|index| samples[index] += gain * samples[index - delay]);
        (gain > 0.316).then_some(delay / FRAME_LEN)
    }
}
