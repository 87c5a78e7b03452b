//! Subtracts the mean over a sliding window.

use serde::{Deserialize, Serialize};

use crate::settings::{SettingError, validate_range};
use crate::simd::vectorized;

/// Where the mean's window lies.
#[derive(Debug, Clone, Copy, PartialEq, Serialize, Deserialize)]
#[cfg_attr(feature = "clap", derive(clap::ValueEnum))]
#[serde(rename_all = "kebab-case")]
pub enum MeanMode {
    /// Around the frame, shifted at the edges to keep its length.
    Centred,
    /// Up to and including the frame.
    Causal,
    /// No mean is subtracted.
    Off,
}

/// The sliding mean that is subtracted after the deltas.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[cfg_attr(feature = "clap", derive(clap::Args))]
#[serde(default, deny_unknown_fields, rename_all = "kebab-case")]
pub struct MeanSettings {
    /// Where the mean's window lies.
    #[cfg_attr(feature = "clap", arg(long, value_name = "MODE"))]
    pub mean: MeanMode,
    /// The length of the mean's window.
    #[cfg_attr(feature = "clap", arg(long, value_name = "FRAMES"))]
    pub mean_window: usize,
}

impl Default for MeanSettings {
    fn default() -> Self {
        Self { mean: MeanMode::Centred, mean_window: 300 }
    }
}

impl MeanSettings {
    pub(super) fn validate(&self) -> Result<(), SettingError> {
        validate_range("mean-window", self.mean_window, 2..=100_000)
    }
}

#[derive(Debug)]
pub(super) struct SlidingMean {
    settings: MeanSettings,
    dim: usize,
    /// The retained frames, which `next_frame` and `window` index.
    history: Vec<f32>,
    next_frame: usize,
    /// The sum over the frames `window`.
    sum: Vec<f64>,
    window: std::ops::Range<usize>,
}

impl SlidingMean {
    pub fn new(settings: &MeanSettings, dim: usize) -> Self {
        let (settings, history, sum) = (settings.clone(), Vec::new(), vec![0.0; dim]);
        Self { settings, dim, history, next_frame: 0, sum, window: 0..0 }
    }

    /// Takes `frames`, and appends to `out` every frame whose window is complete.
    pub fn push(&mut self, frames: &[f32], is_final: bool, out: &mut Vec<f32>) {
        if self.settings.mean == MeanMode::Off {
            return out.extend_from_slice(frames);
        }
        let (dim, length) = (self.dim, self.settings.mean_window);
        if self.window.start >= length {
            // Indices are relative to `history`, so they cannot overflow on 32-bit targets.
            let offset = self.window.start;
            self.history.drain(..offset * dim);
            self.window = 0..self.window.end - offset;
            self.next_frame -= offset;
        }
        self.history.extend_from_slice(frames);
        let frame_count = self.history.len() / dim;
        let frame = |index: usize| &self.history[index * dim..][..dim];
        vectorized!(while self.next_frame < frame_count {
            let end = match self.settings.mean {
                MeanMode::Centred => self.next_frame.saturating_sub(length / 2) + length,
                _ => self.next_frame + 1,
            };
            if end > frame_count && !is_final {
                break;
            }
            let end = end.min(frame_count);
            let start = end.saturating_sub(length);
            for (sign, changed) in [(1.0, self.window.end..end), (-1.0, self.window.start..start)] {
                for index in changed {
                    for (sum, &value) in self.sum.iter_mut().zip(frame(index)) {
                        *sum += sign * f64::from(value);
                    }
                }
            }
            self.window = start..end;
            let scale = 1.0 / self.window.len() as f64;
            out.extend_from_slice(frame(self.next_frame));
            let row_start = out.len() - dim;
            for (value, sum) in out[row_start..].iter_mut().zip(&self.sum) {
                *value -= (sum * scale) as f32;
            }
            self.next_frame += 1;
        });
    }
}
