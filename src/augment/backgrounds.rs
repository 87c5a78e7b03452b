//! Background layers: noise, sound events, room tone and music. Each has `SCENE_LEN` samples.

use std::f32::consts::PI;

use super::random::WeightedPool;
use super::signal::{add_scaled, apply_gain, compute_rms, fade_edges, normalise_rms};
use super::store::StoredClip;
use super::{SCENE_LEN, SECOND, SceneBuilder};

impl SceneBuilder<'_> {
    /// Loops `clip` from a random offset, at a speed of `1 / max_speed` to `max_speed` and unit
    /// RMS.
    fn loop_clip(&mut self, clip: &StoredClip, max_speed: f32) -> Vec<f32> {
        let (speed, len) = (self.rng.draw_log_uniform(1.0 / max_speed, max_speed), clip.len);
        let required_len = (SCENE_LEN as f32 * speed) as usize;
        let is_long = len > required_len * 6 / 5;
        let start = self.rng.draw_index(if is_long { len - required_len } else { len / 2 });
        let mut samples = self.resample_clip(clip, start..len, speed, SCENE_LEN);
        let cycle = self.resample_clip(clip, 0..len, speed, SCENE_LEN - samples.len());
        while samples.len() < SCENE_LEN && !cycle.is_empty() {
            samples.extend_from_slice(&cycle);
        }
        samples.resize(SCENE_LEN, 0.0);
        normalise_rms(samples)
    }

    /// Concatenates excerpts of `clips` with random pauses, each near unit RMS.
    pub(super) fn generate_sequence(
        &mut self,
        clips: &WeightedPool<StoredClip>,
        max_speed: f32,
    ) -> Vec<f32> {
        let (mut mix, mut position) = (vec![0.0; SCENE_LEN], self.rng.draw_index(SECOND));
        let pause_seconds = self.rng.draw_log_uniform(0.05, 1.5);
        while position < SCENE_LEN
            && let Some(clip) = clips.draw_item(&mut self.rng)
        {
            let excerpt = self.draw_excerpt(clip, max_speed, (1.5, 10.0));
            add_scaled(&mut mix[position..], &excerpt, self.rng.draw_gain(-8.0, 2.0));
            position +=
                excerpt.len() + self.rng.draw_index((pause_seconds * SECOND as f32) as usize);
        }
        mix
    }

    /// Returns `min_seconds` to `max_seconds` of `clip`, at an RMS level of at most 1.
    fn draw_excerpt(
        &mut self,
        clip: &StoredClip,
        max_speed: f32,
        (min_seconds, max_seconds): (f32, f32),
    ) -> Vec<f32> {
        let len = (self.rng.draw_log_uniform(min_seconds, max_seconds) * SECOND as f32) as usize;
        let start = self.rng.draw_index(clip.len.saturating_sub(len));
        let speed = self.rng.draw_log_uniform(1.0 / max_speed, max_speed);
        let mut excerpt = self.resample_clip(clip, start..clip.len, speed, len);
        fade_edges(&mut excerpt);
        let gain = 1.0 / compute_rms(&excerpt).max(clip.level);
        apply_gain(&mut excerpt, gain);
        excerpt
    }

    /// Mixes one or two noise clips, at unit RMS.
    pub(super) fn generate_noise(&mut self) -> Vec<f32> {
        let clips = [(); 2].map(|()| self.pools.backgrounds.draw_item(&mut self.rng));
        let ([Some(first), Some(second)], false) = (clips, self.rng.draw_bool(0.14)) else {
            return normalise_rms(self.generate_synthetic_noise());
        };
        let mut mix = self.loop_clip(first, 1.4);
        if self.rng.draw_bool(0.3) {
            add_scaled(&mut mix, &self.loop_clip(second, 1.4), self.rng.draw_gain(-12.0, 0.0));
        }
        normalise_rms(self.apply_equaliser(&mix, 3.0))
    }

    /// Returns a distant crowd, in which no single talker can be followed, at unit RMS.
    pub(super) fn generate_babble(&mut self) -> Vec<f32> {
        let mut mix = vec![0.0; SCENE_LEN];
        for _ in 0..self.rng.draw_count(8, 14) {
            if let Some(speech) = self.pools.speech.draw_item(&mut self.rng) {
                add_scaled(&mut mix, &self.loop_clip(&speech.clip, 1.15), 1.0);
            }
        }
        normalise_rms(self.add_reverb(&mix))
    }

    /// Mixes one to six short sounds, each near unit RMS.
    pub(super) fn generate_events(&mut self) -> Vec<f32> {
        let (pools, mut mix) = (self.pools, vec![0.0; SCENE_LEN]);
        for _ in 0..self.rng.draw_count(1, 6) {
            let is_vocal = self.rng.draw_bool(0.08) && !pools.vocalizations.is_empty();
            let clips = if is_vocal { &pools.vocalizations } else { &pools.events };
            let Some(clip) = clips.draw_item(&mut self.rng) else { break };
            let event = self.draw_excerpt(clip, 1.25, (0.3, 4.0));
            let start = self.rng.draw_index(SCENE_LEN);
            add_scaled(&mut mix[start..], &event, self.rng.draw_gain(-12.0, 0.0));
        }
        mix
    }

    /// Returns stationary background noise at unit RMS.
    pub(super) fn generate_room_tone(&mut self) -> Vec<f32> {
        let pools = self.pools;
        if let Some(pause) =
            pools.room_tones.draw_item(&mut self.rng).filter(|_| self.rng.draw_bool(0.4))
        {
            return normalise_rms(self.extend_pause(pause));
        }
        let mut mix =
            match pools.ambiences.draw_item(&mut self.rng).filter(|_| self.rng.draw_bool(0.5)) {
                Some(clip) => self.loop_clip(clip, 1.4),
                None => normalise_rms(self.generate_coloured_noise()),
            };
        if self.rng.draw_bool(0.25) {
            add_scaled(
                &mut mix,
                &normalise_rms(self.generate_hum()),
                self.rng.draw_gain(-15.0, 5.0),
            );
        }
        mix
    }

    /// Extends `pause` to `SCENE_LEN` samples by overlap-add of random grains.
    fn extend_pause(&mut self, pause: &StoredClip) -> Vec<f32> {
        const GRAIN_LEN: usize = SECOND / 5;
        let window: Vec<f32> = (0..GRAIN_LEN)
            .map(|index| (PI * (index as f32 + 0.5) / GRAIN_LEN as f32).sin())
            .collect();
        let pause = self.read_clip(pause, 0..SCENE_LEN);
        let mut mix = vec![0.0; SCENE_LEN + GRAIN_LEN];
        for start in (0..=SCENE_LEN).step_by(GRAIN_LEN / 2) {
            let grain = pause[self.rng.draw_index(pause.len() - GRAIN_LEN)..].iter().zip(&window);
            mix[start..]
                .iter_mut()
                .zip(grain)
                .for_each(|(sum, (&sample, taper))| *sum += f32::from(sample) * taper);
        }
        mix.drain(GRAIN_LEN / 2..SCENE_LEN + GRAIN_LEN / 2).collect()
    }

    /// Returns real or synthetic unaccompanied singing at unit RMS.
    pub(super) fn generate_singing(&mut self) -> Vec<f32> {
        let pools = self.pools;
        let is_real = (self.rng.draw_bool(0.4) || pools.synthetic_singing.is_empty())
            && !pools.singing.is_empty();
        let mut voice = match is_real {
            true => self.generate_sequence(&pools.singing, 1.35),
            false => self.generate_sequence(&pools.synthetic_singing, 1.12),
        };
        if self.rng.draw_bool(0.5) {
            voice = self.add_reverb(&voice);
        }
        normalise_rms(voice)
    }

    /// Returns music at unit RMS. Added vocals are softer unless `is_foreground`.
    pub(super) fn generate_music(&mut self, is_foreground: bool) -> Vec<f32> {
        let pools = self.pools;
        let has_vocals = pools.instrumentals.is_empty()
            || (self.rng.draw_bool(if is_foreground { 0.3 } else { 0.15 })
                && !pools.songs.is_empty());
        let clips = if has_vocals { &pools.songs } else { &pools.instrumentals };
        let Some(clip) = clips.draw_item(&mut self.rng).filter(|_| !self.rng.draw_bool(0.05))
        else {
            return normalise_rms(self.generate_notes());
        };
        let mut mix = self.loop_clip(clip, 1.33);
        if !has_vocals && self.rng.draw_bool(if is_foreground { 0.4 } else { 0.2 }) {
            let gain = self.rng.draw_gain(-8.0, if is_foreground { 7.0 } else { 2.0 });
            add_scaled(&mut mix, &self.generate_singing(), gain);
        } else if let Some(other) =
            pools.instrumentals.draw_item(&mut self.rng).filter(|_| self.rng.draw_bool(0.25))
        {
            add_scaled(&mut mix, &self.loop_clip(other, 1.33), self.rng.draw_gain(-10.0, 0.0));
        }
        normalise_rms(self.apply_equaliser(&mix, 3.0))
    }

    /// With `probability`, mutes or attenuates `samples` outside a random interval.
    pub(super) fn attenuate_ends(&mut self, mut samples: Vec<f32>, probability: f32) -> Vec<f32> {
        if self.rng.draw_bool(probability) {
            let first_edge = self.rng.draw_index(SCENE_LEN * 5 / 4).saturating_sub(SCENE_LEN / 4);
            let second_edge = self.rng.draw_index(SCENE_LEN * 5 / 4).min(SCENE_LEN);
            let gain = if self.rng.draw_bool(0.6) { 0.0 } else { self.rng.draw_gain(-25.0, -5.0) };
            apply_gain(&mut samples[..first_edge.min(second_edge)], gain);
            apply_gain(&mut samples[first_edge.max(second_edge)..], gain);
        }
        samples
    }
}
