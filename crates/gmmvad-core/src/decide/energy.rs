//! Kaldi's energy VAD, as a streaming stage.

use std::collections::VecDeque;

use serde::{Deserialize, Serialize};

use crate::settings::{SettingError, validate_range};

/// What a frame's log-energy is compared with.
#[derive(Debug, Clone, Copy, PartialEq, Serialize, Deserialize)]
#[cfg_attr(feature = "clap", derive(clap::ValueEnum))]
#[serde(rename_all = "kebab-case")]
pub enum EnergyReference {
    /// The whole file's mean, as in Kaldi. Nothing is decided before the end.
    File,
    /// The mean over a window that ends at the frame.
    Sliding,
}

/// When a frame counts as voiced.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[cfg_attr(feature = "clap", derive(clap::Args))]
#[serde(default, deny_unknown_fields, rename_all = "kebab-case")]
pub struct EnergySettings {
    /// The constant part of the log-energy threshold.
    #[cfg_attr(feature = "clap", arg(long, value_name = "X", allow_negative_numbers = true))]
    pub energy_threshold: f32,
    /// The fraction of the mean log-energy that is added to the threshold.
    #[cfg_attr(feature = "clap", arg(long, value_name = "SHARE"))]
    pub energy_mean_scale: f32,
    /// Which mean log-energy that is.
    #[cfg_attr(feature = "clap", arg(long, value_name = "MEAN"))]
    pub energy_reference: EnergyReference,
    /// The length of the sliding reference.
    #[cfg_attr(feature = "clap", arg(long, value_name = "FRAMES"))]
    pub energy_window: usize,
    /// The frames on each side that vote on a frame.
    #[cfg_attr(feature = "clap", arg(long, value_name = "FRAMES"))]
    pub energy_context: usize,
    /// The fraction of those frames that must pass the threshold.
    #[cfg_attr(feature = "clap", arg(long, value_name = "SHARE"))]
    pub energy_proportion: f32,
}

impl Default for EnergySettings {
    fn default() -> Self {
        Self {
            energy_threshold: 5.5,
            energy_mean_scale: 0.5,
            energy_reference: EnergyReference::File,
            energy_window: 3000,
            energy_context: 0,
            energy_proportion: 0.6,
        }
    }
}

impl EnergySettings {
    /// Fails if a setting is out of range.
    pub fn validate(&self) -> Result<(), SettingError> {
        validate_range("energy-threshold", self.energy_threshold, -100.0..=100.0)?;
        validate_range("energy-mean-scale", self.energy_mean_scale, 0.0..=10.0)?;
        validate_range("energy-window", self.energy_window, 1..=1_000_000)?;
        validate_range("energy-context", self.energy_context, 0..=100)?;
        validate_range("energy-proportion", self.energy_proportion, 0.001..=1.0)
    }

    /// The look-ahead in frames, or `None` if decisions depend on the whole file.
    pub(crate) fn get_look_ahead(&self) -> Option<usize> {
        (self.energy_reference == EnergyReference::Sliding).then_some(self.energy_context)
    }
}

/// Converts log-energies to margins over the threshold. A frame is voiced if its margin is
/// positive. Digital silence is minus infinity in both input and output.
#[derive(Debug, Default)]
pub struct EnergyGate {
    /// If `None`, every non-silent frame is voiced.
    settings: Option<EnergySettings>,
    /// Log-energies, minus their threshold if it is sliding. The first `context_len` are already
    /// decided.
    levels: VecDeque<f32>,
    context_len: usize,
    window: VecDeque<f32>,
    sum: f64,
    count: usize,
    context_levels: Vec<f32>,
}

impl EnergyGate {
    /// Starts a stream. Without `settings`, every non-silent frame is voiced.
    pub fn new(settings: Option<&EnergySettings>) -> Self {
        Self { settings: settings.cloned(), ..Self::default() }
    }

    fn compute_threshold(&self, settings: &EnergySettings) -> f32 {
        let mean = self.sum / self.count.max(1) as f64;
        settings.energy_threshold + settings.energy_mean_scale * mean as f32
    }

    /// Appends the log-energies of the next frames.
    pub fn push(&mut self, log_energies: &[f32]) {
        for &energy in log_energies {
            let mut level = energy;
            if let Some(settings) = self.settings.as_ref().filter(|_| energy.is_finite()) {
                self.sum += f64::from(energy);
                self.count += 1;
                if settings.energy_reference == EnergyReference::Sliding {
                    self.window.push_back(energy);
                    if self.count > settings.energy_window {
                        self.sum -= f64::from(self.window.pop_front().unwrap_or(0.0));
                        self.count -= 1;
                    }
                    level -= self.compute_threshold(settings);
                }
            }
            self.levels.push_back(level);
        }
    }

    /// Removes and returns the next frame's margin, if its context is complete.
    pub fn pop_margin(&mut self, is_final: bool) -> Option<f32> {
        let Some(settings) = &self.settings else {
            return self
                .levels
                .pop_front()
                .map(|level| if level.is_finite() { 1.0 } else { level });
        };
        let level = *self.levels.get(self.context_len)?;
        let threshold = match settings.get_look_ahead() {
            None if is_final => self.compute_threshold(settings),
            Some(look_ahead) if is_final || self.context_len + look_ahead < self.levels.len() => {
                0.0
            }
            _ => return None,
        };
        // The vote passes exactly if the level at rank `required_count` exceeds the threshold.
        self.context_levels.clear();
        self.context_levels
            .extend(self.levels.iter().take(self.context_len + settings.energy_context + 1));
        let required_count =
            (self.context_levels.len() as f32 * settings.energy_proportion).ceil() as usize;
        let quantile = *self
            .context_levels
            .select_nth_unstable_by(required_count - 1, |a, b| b.total_cmp(a))
            .1;
        if self.context_len < settings.energy_context {
            self.context_len += 1;
        } else {
            self.levels.pop_front();
        }
        Some(if level.is_finite() { (quantile - threshold).max(f32::MIN) } else { level })
    }
}
