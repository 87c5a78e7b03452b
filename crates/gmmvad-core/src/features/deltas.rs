//! Appends time derivatives to each frame.

use serde::{Deserialize, Serialize};

use crate::settings::{SettingError, validate_range};
use crate::simd::{LANES, vectorized};

/// Which time derivatives follow the cepstra.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[cfg_attr(feature = "clap", derive(clap::Args))]
#[serde(default, deny_unknown_fields, rename_all = "kebab-case")]
pub struct DeltaSettings {
    /// The highest derivative; 0 leaves the cepstra alone.
    #[cfg_attr(feature = "clap", arg(long, value_name = "N"))]
    pub delta_order: usize,
    /// The frames on each side that one derivative spans.
    #[cfg_attr(feature = "clap", arg(long, value_name = "FRAMES"))]
    pub delta_window: usize,
}

impl Default for DeltaSettings {
    fn default() -> Self {
        Self { delta_order: 4, delta_window: 2 }
    }
}

impl DeltaSettings {
    pub(super) fn validate(&self) -> Result<(), SettingError> {
        validate_range("delta-order", self.delta_order, 0..=8)?;
        validate_range("delta-window", self.delta_window, 1..=50)
    }

    pub(super) fn look_ahead(&self) -> usize {
        self.delta_order * self.delta_window
    }

    /// One filter for each order: the regression slope, convolved with the order below.
    fn build_filters(&self) -> Vec<Vec<f32>> {
        let window = self.delta_window as i32;
        let norm: i32 = (-window..=window).map(|lag| lag * lag).sum();
        let next = |lower: &Vec<f32>| {
            let mut filter = vec![0.0; lower.len() + 2 * self.delta_window];
            for (shift, lag) in (-window..=window).enumerate() {
                for (tap, weight) in filter[shift..].iter_mut().zip(lower) {
                    *tap += lag as f32 / norm as f32 * weight;
                }
            }
            Some(filter)
        };
        std::iter::successors(Some(vec![1.0]), next).take(self.delta_order + 1).collect()
    }
}

#[derive(Debug)]
pub(super) struct Deltas {
    dim: usize,
    half_window: usize,
    filters: Vec<Vec<f32>>,
    /// The frames from `half_window` before the next output on. The first frame is repeated as
    /// padding.
    history: Vec<f32>,
}

impl Deltas {
    pub fn new(settings: &DeltaSettings, dim: usize) -> Self {
        Self {
            dim,
            half_window: settings.look_ahead(),
            filters: settings.build_filters(),
            history: Vec::new(),
        }
    }

    /// Takes `frames`, and appends to `out` every frame whose context is complete.
    pub fn push(&mut self, frames: &[f32], is_final: bool, out: &mut Vec<f32>) {
        let dim = self.dim;
        if self.history.is_empty() && !frames.is_empty() {
            self.history = frames[..dim].repeat(self.half_window);
        }
        self.history.extend_from_slice(frames);
        if is_final && !self.history.is_empty() {
            let last = self.history[self.history.len() - dim..].repeat(self.half_window);
            self.history.extend(last);
        }
        let history_len = self.history.len();
        let ready_count = (history_len / dim).saturating_sub(2 * self.half_window);

        // Full vectors are read and written; excess lanes are overwritten or truncated.
        let start = out.len();
        let end = start + ready_count * dim * self.filters.len();
        out.resize(end + LANES, 0.0);
        self.history.resize(history_len + LANES, 0.0);
        vectorized!({
            let mut offset = start;
            for centre in self.half_window..self.half_window + ready_count {
                for filter in &self.filters {
                    let context = &self.history[(centre - filter.len() / 2) * dim..];
                    for first in (0..dim).step_by(LANES) {
                        let sums = apply_filter(filter, &context[first..], dim);
                        out[offset + first..][..LANES].copy_from_slice(&sums);
                    }
                    offset += dim;
                }
            }
        });
        out.truncate(end);
        self.history.truncate(history_len);
        self.history.drain(..ready_count * dim);
    }
}

#[inline(always)]
fn apply_filter(filter: &[f32], context: &[f32], dim: usize) -> [f32; LANES] {
    let mut sums = [0.0; LANES];
    for (tap, weight) in filter.iter().enumerate() {
        for (sum, value) in sums.iter_mut().zip(&context[tap * dim..][..LANES]) {
            *sum += weight * value;
        }
    }
    sums
}
