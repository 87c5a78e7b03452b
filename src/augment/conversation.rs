//! Conversations: phrases of many speakers, concatenated with random pauses.

use std::ops::Range;

use super::random::WeightedPool;
use super::signal::{add_scaled, decibels_to_gain, fade_edges, find_mask_runs};
use super::speech::StoredSpeech;
use super::{FRAME_LEN, SCENE_FRAMES, SCENE_LEN, SceneBuilder};

/// No phrase starts at or after this frame.
const MAX_START_FRAME: usize = SCENE_FRAMES - 30;

/// Speech near unit RMS, and its activity at each frame.
pub(super) struct Conversation {
    pub samples: Vec<f32>,
    pub is_active: Vec<bool>,
}

impl Conversation {
    pub fn new_silent() -> Self {
        Self { samples: vec![0.0; SCENE_LEN], is_active: vec![false; SCENE_FRAMES] }
    }
}

impl SceneBuilder<'_> {
    /// Draws its speakers from `voices`. Half of them are `louder_db` above the others.
    pub(super) fn generate_conversation(
        &mut self,
        voices: &WeightedPool<StoredSpeech>,
        louder_db: f32,
    ) -> Conversation {
        let mut conversation = Conversation::new_silent();
        let mut position = if self.rng.draw_bool(0.3) { 0 } else { self.rng.draw_index(600) };
        let end = match self.rng.draw_bool(0.45) {
            true => MAX_START_FRAME,
            false => self.rng.draw_count(position + 100, MAX_START_FRAME),
        };
        let is_sparse = self.rng.draw_bool(0.25);
        let deviation_db =
            if self.rng.draw_bool(0.5) { self.rng.draw_uniform(0.0, 7.0) } else { 0.0 };
        while position < end
            && let Some(speech) = voices.draw_item(&mut self.rng)
        {
            let rng = &mut self.rng;
            let speed = if rng.draw_bool(0.7) { rng.draw_log_uniform(0.85, 1.18) } else { 1.0 };
            let level_db = (rng.draw_normal() * deviation_db).clamp(-14.0, 8.0)
                + rng.draw_item(&[0.0, louder_db]);
            let gain = decibels_to_gain(level_db) / speech.clip.level;
            let mut phrases = speech.split_phrases();
            phrases.drain(..if rng.draw_bool(0.5) { rng.draw_index(phrases.len()) } else { 0 });
            if is_sparse {
                phrases.truncate(1);
            } else if rng.draw_bool(0.4) {
                // The rest of the recording, with its natural pauses.
                phrases.truncate(1);
                phrases[0].end = speech.is_active.len();
            } else {
                phrases.truncate(rng.draw_count(1, 5));
            }
            for phrase in phrases {
                if position >= MAX_START_FRAME {
                    break;
                }
                position +=
                    self.add_phrase(&mut conversation, position, speech, phrase, speed, gain);
                if self.rng.draw_bool(0.4) {
                    position += self.rng.draw_log_uniform(10.0, 100.0) as usize;
                }
            }
            // The next speaker starts after a long pause, with an overlap, or after a short pause.
            if is_sparse || self.rng.draw_bool(0.15) {
                position += self.rng.draw_log_uniform(50.0, 500.0) as usize;
            } else if self.rng.draw_bool(0.2) {
                position -= self.rng.draw_index(position.min(80));
            } else {
                position += self.rng.draw_index(30);
            }
        }
        conversation
    }

    /// Places single phrases of `voices` far apart. Some are cut close, as by a noise gate.
    pub(super) fn generate_isolated_words(
        &mut self,
        voices: &WeightedPool<StoredSpeech>,
    ) -> Conversation {
        let (mut conversation, mut position) =
            (Conversation::new_silent(), self.rng.draw_index(200));
        let is_trimmed = self.rng.draw_bool(0.4);
        while position < MAX_START_FRAME
            && let Some(speech) = voices.draw_item(&mut self.rng)
        {
            let phrases = match is_trimmed {
                true => find_mask_runs(&speech.is_active, 14),
                false => speech.split_phrases(),
            };
            let mut phrase = phrases[self.rng.draw_index(phrases.len())].clone();
            if is_trimmed && self.rng.draw_bool(0.4) {
                // A gate or noise removes the weak consonants, and leaves the loudest part.
                let samples =
                    self.read_clip(&speech.clip, phrase.start * FRAME_LEN..phrase.end * FRAME_LEN);
                let peak = (0..samples.len()).max_by_key(|&index| samples[index].unsigned_abs());
                let (centre, radius) =
                    (phrase.start + peak.unwrap_or(0) / FRAME_LEN, self.rng.draw_count(7, 13));
                phrase = centre.saturating_sub(radius).max(phrase.start)
                    ..phrase.end.min(centre + radius);
            }
            let speed = self.rng.draw_log_uniform(0.85, 1.25);
            let gain = self.rng.draw_gain(-5.0, 5.0) / speech.clip.level;
            position += self.add_phrase(&mut conversation, position, speech, phrase, speed, gain);
            position += self.rng.draw_log_uniform(60.0, 400.0) as usize;
        }
        conversation
    }

    /// Adds the `frames` of `speech` at frame `position`, and returns how many frames they take.
    fn add_phrase(
        &mut self,
        conversation: &mut Conversation,
        position: usize,
        speech: &StoredSpeech,
        frames: Range<usize>,
        speed: f32,
        gain: f32,
    ) -> usize {
        let (range, start) =
            (frames.start * FRAME_LEN..frames.end * FRAME_LEN, position * FRAME_LEN);
        let mut samples = self.resample_clip(&speech.clip, range, speed, SCENE_LEN - start);
        fade_edges(&mut samples);
        add_scaled(&mut conversation.samples[start..], &samples, gain);
        let frame_count = samples.len() / FRAME_LEN;
        for (frame, is_active) in
            conversation.is_active[position..][..frame_count].iter_mut().enumerate()
        {
            let source_frame = frames.start + ((frame as f32 + 0.5) * speed) as usize;
            *is_active |= speech.is_active.get(source_frame) == Some(&true);
        }
        frame_count.max(1)
    }
}
