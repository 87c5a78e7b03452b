//! Synthetic sounds that corpora lack: coloured noise, hum, telephone tones, clicks and notes.

use super::filter::FrequencyResponse;
use super::signal::{add_scaled, evaluate_hann, fade_edges, generate_sine, resample};
use super::store::Clip;
use super::{SCENE_LEN, SECOND, SceneBuilder};

fn seconds_to_samples(seconds: f32) -> usize {
    (seconds * SECOND as f32) as usize
}

fn add_sine(mix: &mut [f32], frequency: f32, decay: f32, gain: f32) {
    mix.iter_mut()
        .zip(generate_sine(frequency, decay))
        .for_each(|(sum, value)| *sum += gain * value);
}

impl SceneBuilder<'_> {
    /// Returns a random sound that is neither speech nor music.
    pub(super) fn generate_synthetic_noise(&mut self) -> Vec<f32> {
        match self.rng.draw_index(6) {
            0 => self.generate_coloured_noise(),
            1 => self.generate_hum(),
            2 => self.generate_line_tone(),
            3 => {
                let len = seconds_to_samples(self.rng.draw_log_uniform(0.05, 0.4));
                self.repeat_sound(|builder| {
                    let mut tone = vec![0.0; len];
                    add_sine(&mut tone, builder.rng.draw_uniform(690.0, 950.0), 0.0, 1.0);
                    add_sine(&mut tone, builder.rng.draw_uniform(1200.0, 1640.0), 0.0, 1.0);
                    tone
                })
            }
            4 => self.repeat_sound(|builder| {
                let (len, gain) = (
                    builder.rng.draw_log_uniform(1.0, 400.0) as usize,
                    builder.rng.draw_gain(-10.0, 0.0),
                );
                let click = builder.draw_white_noise(len).iter().enumerate();
                click
                    .map(|(index, noise)| gain * noise * (-5.0 * index as f32 / len as f32).exp())
                    .collect()
            }),
            _ => self.repeat_sound(|builder| {
                let (len, gain) = (
                    builder.rng.draw_log_uniform(1000.0, 12_000.0) as usize,
                    builder.rng.draw_gain(-10.0, 0.0),
                );
                let (noise, window_exponent) =
                    (builder.draw_white_noise(len), builder.rng.draw_uniform(0.3, 2.0));
                let burst = builder.apply_equaliser(noise, 6.0).into_iter().enumerate();
                burst
                    .map(|(index, noise)| {
                        gain * noise * evaluate_hann(index, len).powf(window_exponent)
                    })
                    .collect()
            }),
        }
    }

    pub(super) fn generate_coloured_noise(&mut self) -> Vec<f32> {
        let response =
            if self.rng.draw_bool(0.7) { self.draw_response(4.0) } else { FrequencyResponse::FLAT };
        let response = response.with_tilt(self.rng.draw_uniform(-0.2, 1.2));
        self.filters.apply_response(self.draw_white_noise(SCENE_LEN), &response)
    }

    /// Returns harmonics of a fundamental of about 50 to 120 Hz.
    pub(super) fn generate_hum(&mut self) -> Vec<f32> {
        let mut cycles = vec![0.0; self.rng.draw_count(1040, 1300)];
        let fundamental = (self.rng.draw_item(&[4, 8]) * SECOND) as f32 / cycles.len() as f32;
        let (slope, spacing) = (self.rng.draw_uniform(0.0, 2.0), self.rng.draw_item(&[1, 1, 2]));
        for harmonic in (1..=self.rng.draw_log_uniform(1.0, 60.0) as usize).step_by(spacing) {
            let gain = self.rng.draw_uniform(0.1, 1.0) * (harmonic as f32).powf(-slope);
            add_sine(&mut cycles, fundamental * harmonic as f32, 0.0, gain);
            let shift = self.rng.draw_index(cycles.len()) * self.rng.draw_index(2);
            cycles.rotate_left(shift);
        }
        cycles.into_iter().cycle().take(SCENE_LEN).collect()
    }

    /// Returns one or two sines, continuous or gated periodically.
    fn generate_line_tone(&mut self) -> Vec<f32> {
        let mut tone = vec![0.0; SCENE_LEN];
        for _ in 0..self.rng.draw_count(1, 2) {
            let frequency = if self.rng.draw_bool(0.7) {
                self.rng.draw_log_uniform(300.0, 700.0)
            } else {
                self.rng.draw_log_uniform(200.0, 3000.0)
            };
            add_sine(&mut tone, frequency, 0.0, 1.0);
        }
        if self.rng.draw_bool(0.7) {
            let (period, duty) = (
                seconds_to_samples(self.rng.draw_log_uniform(0.3, 6.0)),
                self.rng.draw_uniform(0.2, 0.7),
            );
            tone.chunks_mut(period).for_each(|cycle| {
                cycle
                    .iter_mut()
                    .skip((duty * period as f32) as usize)
                    .for_each(|sample| *sample = 0.0)
            });
        }
        tone
    }

    /// Concatenates results of `generate_sound` with random gaps.
    fn repeat_sound(&mut self, generate_sound: impl Fn(&mut Self) -> Vec<f32>) -> Vec<f32> {
        let mut mix = vec![0.0; SCENE_LEN];
        let (mut position, gap) =
            (self.rng.draw_index(SECOND), self.rng.draw_log_uniform(0.05, 1.0));
        while position < SCENE_LEN {
            let sound = generate_sound(self);
            add_scaled(&mut mix[position..], &sound, 1.0);
            position += sound.len() + seconds_to_samples(gap * self.rng.draw_uniform(0.5, 1.5));
        }
        mix
    }

    /// Returns decaying harmonic notes at a regular beat.
    pub(super) fn generate_notes(&mut self) -> Vec<f32> {
        let rng = &mut self.rng;
        let (beat, base) = (rng.draw_log_uniform(0.12, 0.8), rng.draw_log_uniform(80.0, 400.0));
        let (slope, decay) = (rng.draw_uniform(0.5, 2.0), rng.draw_log_uniform(0.5, 8.0));
        let mut timbre = vec![0.0; 2 * SECOND];
        for harmonic in (1..=12u8).map(f32::from).filter(|harmonic| base * harmonic < 3000.0) {
            let gain = rng.draw_uniform(0.2, 1.0) * harmonic.powf(-slope);
            add_sine(&mut timbre, base * harmonic, decay * (0.85 + 0.15 * harmonic), gain);
        }
        let timbre = Clip::new(&timbre).samples;
        let (mut mix, mut position) = (vec![0.0; SCENE_LEN], 0);
        while position < SCENE_LEN {
            let step = seconds_to_samples(beat) * rng.draw_count(1, 2);
            for _ in 0..rng.draw_count(1, 2) {
                let speed = ((rng.draw_index(19) as f32 - 5.0) / 12.0).exp2();
                let mut note = resample(&timbre, speed, step * rng.draw_count(1, 3));
                fade_edges(&mut note);
                add_scaled(&mut mix[position..], &note, rng.draw_gain(-6.0, 0.0));
            }
            position += step;
        }
        mix
    }
}
