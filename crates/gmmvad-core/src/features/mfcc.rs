//! Log mel energies to cepstra.

use std::f64::consts::PI;

use serde::{Deserialize, Serialize};

use super::FrameSettings;
use crate::settings::{SettingError, validate_range};
use crate::simd::Projection;

/// How a power spectrum becomes cepstra.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[cfg_attr(feature = "clap", derive(clap::Args))]
#[serde(default, deny_unknown_fields, rename_all = "kebab-case")]
pub struct MfccSettings {
    /// The number of mel filters.
    #[cfg_attr(feature = "clap", arg(long, value_name = "N"))]
    pub mel_bins: usize,
    /// Where the first filter starts, in Hz.
    #[cfg_attr(feature = "clap", arg(long, value_name = "HZ"))]
    pub low_freq: f64,
    /// Where the last filter ends, in Hz.
    #[cfg_attr(feature = "clap", arg(long, value_name = "HZ"))]
    pub high_freq: f64,
    /// The number of cepstra, counting C0; 0 turns them off.
    #[cfg_attr(feature = "clap", arg(long, value_name = "N"))]
    pub cepstra: usize,
    /// The length of the sine lifter; 0 turns it off.
    #[cfg_attr(feature = "clap", arg(long, value_name = "N"))]
    pub lifter: f64,
    /// Whether the frame's log-energy replaces C0.
    #[cfg_attr(feature = "clap", arg(long, action = clap::ArgAction::Set, value_name = "BOOL"))]
    pub use_energy: bool,
}

impl Default for MfccSettings {
    fn default() -> Self {
        Self {
            mel_bins: 23,
            low_freq: 20.0,
            high_freq: 3700.0,
            cepstra: 20,
            lifter: 22.0,
            use_energy: true,
        }
    }
}

impl MfccSettings {
    pub(super) fn validate(&self, frames: &FrameSettings) -> Result<(), SettingError> {
        validate_range("mel-bins", self.mel_bins, 3..=256)?;
        validate_range("high-freq", self.high_freq, 1.0..=f64::from(frames.sample_rate) / 2.0)?;
        validate_range("low-freq", self.low_freq, 0.0..=self.high_freq - 1.0)?;
        validate_range("cepstra", self.cepstra, 0..=self.mel_bins)?;
        validate_range("lifter", self.lifter, 0.0..=1000.0)
    }

    /// The orthonormal DCT and the lifter, as one matrix.
    pub(super) fn build_transform(&self) -> Projection {
        Projection::new(self.cepstra, self.mel_bins, |cepstrum, bin| {
            let lifter_gain = match self.lifter {
                lifter if lifter < 1e-9 => 1.0,
                lifter => 1.0 + 0.5 * lifter * (PI * cepstrum as f64 / lifter).sin(),
            };
            (lifter_gain * compute_dct_weight(cepstrum, bin, self.mel_bins)) as f32
        })
    }
}

/// One weight of the orthonormal DCT.
pub(super) fn compute_dct_weight(cepstrum: usize, bin: usize, bins: usize) -> f64 {
    let norm = (if cepstrum == 0 { 1.0 } else { 2.0 } / bins as f64).sqrt();
    norm * (PI / bins as f64 * (bin as f64 + 0.5) * cepstrum as f64).cos()
}
