//! Evidence averaged over a window of time, with calibration.

use std::collections::VecDeque;

use serde::{Deserialize, Serialize};

use super::{Decision, Evidence, PrefixSums};
use crate::settings::{SettingError, validate_range};

/// How each frame's evidence is combined with that of the frames around it.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Pooling {
    /// The seconds around a frame that are averaged. Half of them are look-ahead.
    pub context: f64,
    /// The maximum magnitude of one frame's evidence, in nats. It stops an outlier from dominating
    /// a window.
    pub limit: f32,
    /// Window lengths in seconds, ascending, each with the factor that calibrates its average. Lengths
    /// between them are interpolated, and with none the factor is 1.
    pub scales: Vec<(f64, f32)>,
}

impl Default for Pooling {
    fn default() -> Self {
        Self { context: 0.0, limit: 4.0, scales: Vec::new() }
    }
}

impl Pooling {
    /// Fails if a setting is out of range.
    pub fn validate(&self) -> Result<(), SettingError> {
        validate_range("context", self.context, 0.0..=3600.0)?;
        validate_range("evidence-limit", self.limit, 0.1..=1e6)?;
        self.scales.iter().try_fold(0.0, |shorter, &(seconds, scale)| {
            validate_range("a calibrated window", seconds, shorter + 1e-9..=3600.0)?;
            validate_range("a window's scale", scale, 0.0..=1000.0).map(|()| seconds)
        })?;
        Ok(())
    }

    /// The frames on each side of a frame in a window of `seconds`.
    pub fn compute_half_window(seconds: f64, frame_shift: f64) -> usize {
        (seconds / frame_shift / 2.0 + 1e-6) as usize
    }

    /// The factor for an average over `seconds`.
    pub(crate) fn compute_scale(&self, seconds: f64) -> f32 {
        let (shorter, longer) =
            self.scales.split_at(self.scales.partition_point(|(window, _)| *window < seconds));
        match (shorter.last(), longer.first()) {
            (Some(&(from, low)), Some(&(to, high))) => {
                low + (high - low) * ((seconds / from).ln() / (to / from).ln()) as f32
            }
            (low, high) => low.or(high).map_or(1.0, |(_, scale)| *scale),
        }
    }

    /// The prefix sums of a whole recording's votes, and in the last column of its voiced frames.
    #[doc(hidden)]
    pub fn accumulate_votes(&self, evidence: &Evidence, overlap: bool) -> PrefixSums {
        let (mut sums, mut votes) = (PrefixSums::new(evidence.values.get_dim() + 1), Vec::new());
        for (row, &voiced) in evidence.values.iter_rows().zip(&evidence.voiced) {
            votes.clear();
            votes.extend(self.compute_votes(row, voiced, overlap).chain([1.0]));
            sums.push(&votes, &[voiced]);
        }
        sums
    }

    /// Returns a frame's clamped evidence, which is zero if it is not voiced.
    fn compute_votes(&self, row: &[f32], voiced: bool, overlap: bool) -> impl Iterator<Item = f32> {
        let best = if overlap { 0.0 } else { row.iter().copied().fold(f32::MIN, f32::max) };
        let limit = if voiced { self.limit } else { 0.0 };
        row.iter().map(move |value| (value - best).max(-limit).min(limit))
    }
}

/// Applies a decision's pooling to a stream, independent of the chunk sizes.
#[derive(Debug)]
pub(crate) struct Pooler {
    pooling: Option<Pooling>,
    overlap: bool,
    half_window: usize,
    scale: f64,
    /// The frames in `sums`, of which the last `pending_count` are not yet emitted.
    votes: VecDeque<f32>,
    voiced: VecDeque<bool>,
    pending_count: usize,
    sums: Vec<f64>,
    voiced_count: usize,
    pooled: Evidence,
}

impl Pooler {
    pub fn new(decision: &Decision, frame_shift: f64) -> Self {
        let pooling = decision.pooling.as_ref();
        Self {
            pooling: pooling.cloned(),
            overlap: decision.overlap,
            half_window: pooling
                .map_or(0, |pooling| Pooling::compute_half_window(pooling.context, frame_shift)),
            scale: pooling.map_or(1.0, |pooling| pooling.compute_scale(pooling.context)).into(),
            votes: VecDeque::new(),
            voiced: VecDeque::new(),
            pending_count: 0,
            sums: vec![0.0; decision.get_column_count()],
            voiced_count: 0,
            pooled: Evidence::new(decision.get_column_count()),
        }
    }

    /// The frames whose windows `evidence` completes.
    pub fn push<'a>(&'a mut self, evidence: &'a Evidence) -> &'a Evidence {
        let Some(pooling) = self.pooling.take() else { return evidence };
        self.pooled.clear();
        for (row, &voiced) in evidence.values.iter_rows().zip(&evidence.voiced) {
            for (sum, vote) in
                self.sums.iter_mut().zip(pooling.compute_votes(row, voiced, self.overlap))
            {
                *sum += f64::from(vote);
                self.votes.push_back(vote);
            }
            self.voiced.push_back(voiced);
            self.voiced_count += usize::from(voiced);
            self.pending_count += 1;
            if self.pending_count > self.half_window {
                self.emit_frame();
            }
        }
        self.pooling = Some(pooling);
        &self.pooled
    }

    /// Returns the frames that are pending at the end of the stream.
    pub fn finish(&mut self) -> &Evidence {
        self.pooled.clear();
        while self.pending_count > 0 {
            self.emit_frame();
        }
        &self.pooled
    }

    fn emit_frame(&mut self) {
        if self.voiced.len() - self.pending_count > self.half_window {
            self.voiced_count -= usize::from(self.voiced.pop_front() == Some(true));
            for sum in &mut self.sums {
                *sum -= f64::from(self.votes.pop_front().unwrap_or(0.0));
            }
        }
        let factor = self.scale / self.voiced_count.max(1) as f64;
        self.pooled.values.values.extend(self.sums.iter().map(|sum| (sum * factor) as f32));
        self.pooled.voiced.push(self.voiced[self.voiced.len() - self.pending_count]);
        self.pending_count -= 1;
    }
}
