//! A floor under the speech probability near speech.
//!
//! References often label a pause within a turn as speech, but not silence far from speech. The
//! floor reproduces this ranking. It is below 0.5, so it cannot start or extend a segment.

use serde::{Deserialize, Serialize};

use crate::decide::PrefixSums;
use crate::settings::{SettingError, validate_range};
use crate::simd::{ln, sigmoid};

/// The floor under one track's probability.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct PauseFloor {
    /// The index of the track. Training sets it to that of `speech`.
    #[serde(default, skip_serializing_if = "is_zero")]
    pub track: usize,
    /// The floor is this fraction of the track's mean probability over the span.
    pub share: f32,
    /// The earlier frames in the span.
    pub past: usize,
    /// The later frames in the span.
    pub ahead: usize,
    /// The factor applied to negative log-odds after the floor. It preserves their order and
    /// compensates for the added probability.
    pub steepness: f32,
}

fn is_zero(index: &usize) -> bool {
    *index == 0
}

impl PauseFloor {
    pub(super) fn validate(&self, track_count: usize) -> Result<(), SettingError> {
        validate_range("pause-floor.track", self.track, 0..=track_count.saturating_sub(1))?;
        validate_range("pause-floor.share", self.share, 0.0..=0.5)?;
        validate_range("pause-floor.steepness", self.steepness, 1.0..=10.0)?;
        validate_range("pause-floor.past", self.past, 0..=2000)?;
        validate_range("pause-floor.ahead", self.ahead, 0..=1000)
    }
}

#[derive(Debug)]
pub(super) struct PauseFilter {
    /// The sums of the track's probability, and of 1 to count the non-silent frames.
    sums: PrefixSums,
    /// The frames from `first_frame` on.
    log_odds: Vec<f32>,
    non_silent: Vec<bool>,
    first_frame: usize,
}

impl PauseFilter {
    pub fn new() -> Self {
        Self {
            sums: PrefixSums::new(2),
            log_odds: Vec::new(),
            non_silent: Vec::new(),
            first_frame: 0,
        }
    }

    /// Appends frames of `width` log-odds each.
    pub fn push(
        &mut self,
        floor: &PauseFloor,
        log_odds: &[f32],
        non_silent: &[bool],
        width: usize,
    ) {
        for (row, &is_non_silent) in log_odds.chunks(width).zip(non_silent) {
            self.sums.push(&[sigmoid(row[floor.track]), 1.0], &[is_non_silent]);
        }
        self.log_odds.extend_from_slice(log_odds);
        self.non_silent.extend_from_slice(non_silent);
    }

    /// Passes `sink` the frames whose span is complete. Each has rows of `track_count` log-odds.
    pub fn emit_frames(
        &mut self,
        floor: &PauseFloor,
        (width, track_count): (usize, usize),
        is_final: bool,
        sink: &mut impl FnMut(&mut [f32], &[bool]),
    ) {
        let ready_count =
            self.non_silent.len().saturating_sub(if is_final { 0 } else { floor.ahead });
        for (frame, rows) in
            (self.first_frame..).zip(self.log_odds[..ready_count * width].chunks_mut(width))
        {
            let span = frame.saturating_sub(floor.past)..frame + 1 + floor.ahead;
            let floor_value = floor.share * self.sums.compute_means(&span).next().unwrap_or(0.0);
            let floor_value = ln((floor_value / (1.0 - floor_value)).max(f32::MIN_POSITIVE));
            for row in rows.chunks_mut(track_count) {
                let odds = &mut row[floor.track];
                let floored = odds.max(floor_value);
                *odds = floored.min(floored * floor.steepness);
            }
        }
        sink(&mut self.log_odds[..ready_count * width], &self.non_silent[..ready_count]);
        self.log_odds.drain(..ready_count * width);
        self.non_silent.drain(..ready_count);
        self.first_frame += ready_count;
        self.first_frame -= self.sums.discard_frames(self.first_frame.saturating_sub(floor.past));
    }
}
