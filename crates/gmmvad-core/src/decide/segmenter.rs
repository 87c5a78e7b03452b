//! One track's log-odds to its segments, a frame at a time.

use std::collections::VecDeque;
use std::ops::Range;

use serde::{Deserialize, Serialize};

use super::{to_log_odds, to_probability};
use crate::settings::{SettingError, validate_range};

/// How frames become segments, with times in seconds. The default keeps raw frame decisions.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
#[cfg_attr(feature = "clap", derive(clap::Args))]
#[serde(default, deny_unknown_fields, rename_all = "kebab-case")]
pub struct SegmentRules {
    /// A segment goes on until the probability is this far below the threshold.
    #[cfg_attr(feature = "clap", arg(long, value_name = "P"))]
    pub hysteresis: f32,
    /// Segments shorter than this are dropped, before padding.
    #[cfg_attr(feature = "clap", arg(long, value_name = "S"))]
    pub min_speech: f64,
    /// Pauses shorter than this are bridged.
    #[cfg_attr(feature = "clap", arg(long, value_name = "S"))]
    pub min_silence: f64,
    /// Added to both ends of a segment; segments that then meet are joined.
    #[cfg_attr(feature = "clap", arg(long, value_name = "S"))]
    pub pad: f64,
    /// Longer segments are cut at their weakest frame; padding counts.
    #[cfg_attr(feature = "clap", arg(long, value_name = "S"))]
    pub max_segment: Option<f64>,
}

impl SegmentRules {
    pub(super) fn validate(&self, frame_shift: f64) -> Result<(), SettingError> {
        const SECONDS_PER_DAY: f64 = 86400.0;
        validate_range("hysteresis", self.hysteresis, 0.0..=1.0)?;
        validate_range("min-speech", self.min_speech, 0.0..=SECONDS_PER_DAY)?;
        validate_range("min-silence", self.min_silence, 0.0..=SECONDS_PER_DAY)?;
        validate_range("pad", self.pad, 0.0..=SECONDS_PER_DAY)?;
        let minimum = 2.0 * (self.pad + frame_shift);
        match self.max_segment {
            Some(max_len) if max_len.is_nan() || max_len < minimum - 1e-9 => {
                let message =
                    format!("must be at least {minimum:.3}: twice the padding, and two frames");
                Err(SettingError::new("max-segment", message))
            }
            _ => Ok(()),
        }
    }

    /// The probability at or below which a segment that started above `threshold` ends.
    pub(crate) fn compute_release_threshold(&self, threshold: f32) -> f32 {
        (threshold - self.hysteresis).max(threshold.min(0.01))
    }

    /// The maximum seconds of scores needed after a start or an end to decide it.
    pub(crate) fn compute_latency(&self, frame_shift: f64) -> f64 {
        let round_up = |seconds| to_frames(seconds, frame_shift).ceil().max(1.0) * frame_shift;
        // A run is decided once it reaches `min_speech` or is followed by `min_silence`.
        let decision_delay = round_up(self.min_speech) + round_up(self.min_silence) - frame_shift;
        decision_delay + self.pad + self.max_segment.unwrap_or(0.0)
    }
}

/// Seconds to frames, without the error that makes 0.07 / 0.01 exceed 7.
fn to_frames(seconds: f64, frame_shift: f64) -> f64 {
    (seconds / frame_shift * 1e6).round() / 1e6
}

/// The start or the full range of a segment, in frames.
pub(super) enum Edge {
    Start(f64),
    End(Range<f64>),
}

#[derive(Debug)]
pub(super) struct Segmenter {
    threshold_log_odds: f32,
    release_log_odds: f32,
    min_speech: f64,
    min_silence: f64,
    pad: f64,
    max_len: f64,
    frame_count: f64,
    is_active: bool,
    /// Active frames and their bridged pauses, possibly still shorter than `min_speech`.
    run: Option<Range<f64>>,
    /// The started segment, from its padded start to its last active frame.
    open: Option<Range<f64>>,
    /// The probabilities of the candidate split frames, up to `frame_count`. Saturated
    /// probabilities tie, and the last one is selected.
    recent_probabilities: VecDeque<f32>,
}

impl Segmenter {
    pub fn new(threshold: f32, rules: &SegmentRules, frame_shift: f64) -> Self {
        Self {
            threshold_log_odds: to_log_odds(threshold),
            release_log_odds: to_log_odds(rules.compute_release_threshold(threshold)),
            min_speech: to_frames(rules.min_speech, frame_shift),
            min_silence: to_frames(rules.min_silence, frame_shift).max(1.0),
            pad: to_frames(rules.pad, frame_shift),
            max_len: rules
                .max_segment
                .map_or(f64::INFINITY, |max_len| to_frames(max_len, frame_shift)),
            frame_count: 0.0,
            is_active: false,
            run: None,
            open: None,
            recent_probabilities: VecDeque::new(),
        }
    }

    #[inline]
    pub fn push(&mut self, log_odds: f32, emit: &mut impl FnMut(Edge)) {
        let frame = self.frame_count;
        self.frame_count += 1.0;
        self.is_active =
            log_odds > if self.is_active { self.release_log_odds } else { self.threshold_log_odds };
        if self.max_len.is_finite() {
            if self.run.is_none() && self.open.is_none() {
                self.recent_probabilities.clear();
            }
            self.recent_probabilities.push_back(to_probability(log_odds));
        }
        if self.is_active {
            let start = self.run.as_ref().map_or(frame, |run| run.start);
            self.run = Some(start..self.frame_count);
            if self.frame_count - start >= self.min_speech {
                self.extend_segment(start, emit);
            }
            return;
        }
        self.run.take_if(|run| self.frame_count - run.end >= self.min_silence);
        let next_start = self.run.as_ref().map_or(self.frame_count, |run| run.start);
        if self.open.as_ref().is_some_and(|open| next_start - open.end > 2.0 * self.pad) {
            self.close(emit);
        }
    }

    /// Extends the open segment, or a new one from `run_start`, to the current frame.
    fn extend_segment(&mut self, run_start: f64, emit: &mut impl FnMut(Edge)) {
        let mut start = self.open.as_ref().map(|open| open.start).unwrap_or_else(|| {
            let start = (run_start - self.pad).max(0.0);
            emit(Edge::Start(start));
            start
        });
        while self.frame_count - start > self.max_len {
            let split = self.find_split_frame(start);
            emit(Edge::End(start..split));
            emit(Edge::Start(split));
            start = split;
        }
        self.open = Some(start..self.frame_count);
    }

    /// Returns the last frame of minimum probability that keeps a segment from `start` within
    /// `max_len`. The first quarter is skipped, as onsets have low probabilities and would give
    /// very short segments.
    fn find_split_frame(&mut self, start: f64) -> f64 {
        let first = (start + self.pad + (self.max_len - self.pad) / 4.0).floor() + 1.0;
        let skipped_count = first - (self.frame_count - self.recent_probabilities.len() as f64);
        self.recent_probabilities.drain(..skipped_count as usize);
        let candidates = self
            .recent_probabilities
            .iter()
            .take(((start + self.max_len).floor() - first) as usize + 1);
        let lowest = candidates.enumerate().rev().min_by(|a, b| a.1.total_cmp(b.1));
        first + lowest.map_or(0, |(index, _)| index) as f64
    }

    /// Ends the open segment, if there is one.
    pub fn close(&mut self, emit: &mut impl FnMut(Edge)) {
        if let Some(open) = self.open.take() {
            emit(Edge::End(open.start..(open.end + self.pad).min(open.start + self.max_len)));
        }
    }
}
