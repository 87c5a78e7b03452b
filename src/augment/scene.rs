//! The layers of a scene and their levels. Gains are in decibels relative to the speech.

use std::io;
use std::ops::Range;

use super::conversation::Conversation;
use super::filter::FrequencyResponse;
use super::signal::{add_scaled, apply_gain, compute_rms, dilate_mask, find_mask_runs};
use super::{FRAME_LEN, SCENE_FRAMES, Scene, SceneBuilder, TRACKS};
use crate::labels::Segment;

/// Pauses of up to this many frames are labelled speech.
const MAX_SPEECH_GAP: usize = 11;

#[derive(Clone, Copy, PartialEq)]
enum SceneKind {
    CleanSpeech,
    Words,
    SpeechInNoise,
    SpeechOverMusic,
    Music,
    Singing,
    Noise,
    Vocalization,
}

/// The relative frequency of each kind.
const KIND_WEIGHTS: [(SceneKind, usize); 8] = [
    (SceneKind::CleanSpeech, 8),
    (SceneKind::Words, 2),
    (SceneKind::SpeechInNoise, 7),
    (SceneKind::SpeechOverMusic, 9),
    (SceneKind::Music, 5),
    (SceneKind::Singing, 1),
    (SceneKind::Noise, 3),
    (SceneKind::Vocalization, 4),
];

impl SceneBuilder<'_> {
    pub(super) fn build_scene(mut self) -> io::Result<Scene> {
        let kind =
            self.rng.draw_item(&KIND_WEIGHTS.map(|(kind, weight)| vec![kind; weight]).concat());
        let Conversation { samples: mut mix, is_active: mut speech_mask } = match kind {
            SceneKind::CleanSpeech
            | SceneKind::Words
            | SceneKind::SpeechInNoise
            | SceneKind::SpeechOverMusic => self.generate_speech(kind),
            _ => Conversation::new_silent(),
        };
        let mut music_mask = vec![false; SCENE_FRAMES];
        let pools = self.pools;
        match kind {
            SceneKind::CleanSpeech | SceneKind::Words => {}
            SceneKind::SpeechInNoise if self.rng.draw_bool(0.15) => {
                add_scaled(&mut mix, &self.generate_babble(), self.rng.draw_gain(-25.0, -6.0));
            }
            SceneKind::SpeechInNoise => self.add_noise(&mut mix, 0.25, (-20.0, 5.0)),
            SceneKind::Singing
                if !(pools.synthetic_singing.is_empty() && pools.singing.is_empty()) =>
            {
                let voice = self.generate_singing();
                mix = self.apply_equaliser(&voice, 4.0);
                let onset = voice.iter().position(|sample| sample.abs() > 0.01).unwrap_or(0);
                music_mask[onset / FRAME_LEN..].fill(true);
            }
            SceneKind::Vocalization if !pools.vocalizations.is_empty() => {
                let voice = self.generate_sequence(&pools.vocalizations, 1.3);
                mix = self.apply_equaliser(&voice, 4.0);
            }
            SceneKind::Noise | SceneKind::Vocalization => {
                if self.rng.draw_bool(0.3) {
                    mix = self.generate_sequence(&pools.events, 1.4);
                } else if self.rng.draw_bool(0.5) {
                    add_scaled(&mut mix, &self.generate_events(), self.rng.draw_gain(-35.0, 0.0));
                }
                if self.rng.draw_bool(0.65) {
                    self.add_noise(&mut mix, 0.4, (-20.0, 0.0));
                }
            }
            SceneKind::SpeechOverMusic | SceneKind::Music | SceneKind::Singing => {
                music_mask[self.add_music(&mut mix, kind != SceneKind::SpeechOverMusic)].fill(true)
            }
        }
        if matches!(kind, SceneKind::Noise | SceneKind::Vocalization) && self.rng.draw_bool(0.25) {
            mix = self.add_reverb(&mix);
        }
        self.add_ambience(&mut mix, matches!(kind, SceneKind::Music | SceneKind::Singing));
        let mut samples = self.simulate_channel(&mix);

        let gate_mask = self.draw_gate_mask(kind, &speech_mask);
        for frame in (0..SCENE_FRAMES).filter(|&frame| !gate_mask[frame]) {
            samples[frame * FRAME_LEN..][..FRAME_LEN].fill(0.0);
            (speech_mask[frame], music_mask[frame]) = (false, false);
        }
        let mut segments = Vec::new();
        for (track, spans) in TRACKS
            .into_iter()
            .zip([find_mask_runs(&speech_mask, MAX_SPEECH_GAP), find_mask_runs(&music_mask, 0)])
        {
            segments.extend(spans.into_iter().map(|span| {
                Segment::new(span.start as f64 / 100.0, span.end as f64 / 100.0, track)
            }));
        }
        segments.sort_by(|a, b| a.start.total_cmp(&b.start));
        self.read_error.map_or(Ok(Scene { samples, segments }), Err)
    }

    /// Mixes one or two conversations with sound events, echo and reverberation. Whispers and large
    /// differences in level occur mostly in clean scenes, where they stay audible.
    fn generate_speech(&mut self, kind: SceneKind) -> Conversation {
        let (pools, is_clean) =
            (self.pools, matches!(kind, SceneKind::CleanSpeech | SceneKind::Words));
        let is_whispered = self.rng.draw_bool(if is_clean { 0.2 } else { 0.01 });
        let voices = match self.rng.draw_bool(0.2) {
            _ if is_whispered && !pools.whispers.is_empty() => &pools.whispers,
            true if !pools.resynthesised_speech.is_empty() => &pools.resynthesised_speech,
            _ if kind == SceneKind::Words && !pools.words.is_empty() => &pools.words,
            // Speech that is already noisy would often become inaudible.
            _ if !is_clean && !pools.high_snr_speech.is_empty() && self.rng.draw_bool(0.7) => {
                &pools.high_snr_speech
            }
            _ => &pools.speech,
        };
        let has_level_steps =
            !is_whispered && self.rng.draw_bool(if is_clean { 0.25 } else { 0.05 });
        let louder_db = if has_level_steps { self.rng.draw_uniform(12.0, 36.0) } else { 0.0 };
        let Conversation { mut samples, mut is_active } = match kind {
            SceneKind::Words => self.generate_isolated_words(voices),
            _ => self.generate_conversation(voices, louder_db),
        };
        if kind != SceneKind::Words && self.rng.draw_bool(0.12) {
            let second = self.generate_conversation(&pools.speech, 0.0);
            add_scaled(&mut samples, &second.samples, self.rng.draw_gain(-10.0, 0.0));
            is_active
                .iter_mut()
                .zip(second.is_active)
                .for_each(|(flag, other_flag)| *flag |= other_flag);
        }
        let (mut response, level) = (self.draw_response(4.0), compute_rms(&samples));
        if !is_whispered && self.rng.draw_bool(0.04) {
            // Speech through a wall.
            let order = self.rng.draw_item(&[4, 8, 30]);
            response = response.with_low_pass(self.rng.draw_log_uniform(500.0, 3000.0), order);
        } else if self.rng.draw_bool(0.08) {
            // Telephone speech among wideband sounds.
            response = response.with_low_pass(self.rng.draw_uniform(3400.0, 3900.0), 60);
        }
        samples = self.filters.apply_response(&samples, &response);
        let gain =
            level / compute_rms(&samples) * if is_whispered && !is_clean { 3.0 } else { 1.0 };
        apply_gain(&mut samples, gain);
        if self.rng.draw_bool(0.5) {
            add_scaled(&mut samples, &self.generate_events(), self.rng.draw_gain(-35.0, 0.0));
        }
        if !has_level_steps
            && self.rng.draw_bool(0.04)
            && let Some(delay) = self.add_echo(&mut samples)
        {
            (delay..SCENE_FRAMES)
                .rev()
                .for_each(|frame| is_active[frame] |= is_active[frame - delay]);
        }
        let is_dry = has_level_steps || is_whispered;
        if !is_dry && self.rng.draw_bool(if kind == SceneKind::CleanSpeech { 0.12 } else { 0.01 }) {
            let added_frames;
            (samples, added_frames) = self.add_hall(&samples);
            for run in find_mask_runs(&is_active, 0) {
                is_active[run.end..SCENE_FRAMES.min(run.end + added_frames)].fill(true);
            }
        } else if self.rng.draw_bool(if is_dry { 0.15 } else { 0.4 }) {
            samples = self.add_room(&samples);
        }
        Conversation { samples, is_active }
    }

    fn add_noise(
        &mut self,
        mix: &mut [f32],
        interruption_probability: f32,
        (min_db, max_db): (f32, f32),
    ) {
        let noise = self.generate_noise();
        add_scaled(
            mix,
            &self.attenuate_ends(noise, interruption_probability),
            self.rng.draw_gain(min_db, max_db),
        );
    }

    /// Adds music to `mix`, and returns its frame range.
    fn add_music(&mut self, mix: &mut [f32], is_foreground: bool) -> Range<usize> {
        let frames = match (self.rng.draw_index(5), self.rng.draw_count(200, SCENE_FRAMES - 200)) {
            (0, boundary) => 0..boundary,
            (1, boundary) => boundary..SCENE_FRAMES,
            _ => 0..SCENE_FRAMES,
        };
        let gain = if is_foreground { 1.0 } else { self.rng.draw_gain(-20.0, 3.0) };
        add_scaled(
            &mut mix[frames.start * FRAME_LEN..frames.end * FRAME_LEN],
            &self.generate_music(is_foreground),
            gain,
        );
        if self.rng.draw_bool(0.15) {
            self.add_noise(mix, 0.0, (-35.0, -15.0));
        }
        frames
    }

    /// Adds intermittent ambience, low-frequency handling noise and a noise floor.
    fn add_ambience(&mut self, mix: &mut [f32], is_music: bool) {
        if self.rng.draw_bool(0.35) {
            let room = self.generate_room_tone();
            add_scaled(mix, &self.attenuate_ends(room, 1.0), self.rng.draw_gain(-40.0, -10.0));
        }
        if self.rng.draw_bool(0.25) {
            let (events, cutoff) = (self.generate_events(), self.rng.draw_log_uniform(80.0, 500.0));
            add_scaled(
                mix,
                &self
                    .filters
                    .apply_response(&events, &FrequencyResponse::FLAT.with_low_pass(cutoff, 2)),
                self.rng.draw_gain(-15.0, 15.0),
            );
        }
        if self.rng.draw_bool(0.93) {
            add_scaled(
                mix,
                &self.generate_room_tone(),
                self.rng.draw_gain(-50.0, if is_music { -22.0 } else { -12.0 }),
            );
        }
    }

    /// Returns false for frames that become digital silence. This simulates a noise gate, or the
    /// boundaries of short files.
    fn draw_gate_mask(&mut self, kind: SceneKind, speech_mask: &[bool]) -> Vec<bool> {
        if kind == SceneKind::CleanSpeech && self.rng.draw_bool(0.1) {
            return dilate_mask(speech_mask, self.rng.draw_log_uniform(1.0, 30.0) as usize);
        }
        let mut mask = vec![true; SCENE_FRAMES];
        if self.rng.draw_bool(0.06) {
            let mut position = 0;
            while position < SCENE_FRAMES {
                position += self.rng.draw_log_uniform(50.0, 400.0) as usize;
                let gap = self.rng.draw_log_uniform(4.0, 300.0) as usize;
                mask.iter_mut().skip(position).take(gap).for_each(|is_kept| *is_kept = false);
                position += gap;
            }
        }
        mask
    }
}
