//! Every stage's settings, and the tables that all streams under them share.

use std::fmt;
use std::sync::Arc;

use serde::{Deserialize, Serialize};

use super::cepstra::Cepstra;
use super::mel::MelBank;
use super::spectrum::SpectrumPlan;
use super::{
    ContrastSettings, DeltaSettings, Extractor, Features, FrameSettings, MeanMode, MeanSettings,
    MfccSettings, SampleError, voicing,
};
use crate::settings::SettingError;
use crate::simd::Projection;

/// Every stage's settings. The default is the MUSAN paper's system.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
#[cfg_attr(feature = "clap", derive(clap::Args))]
#[serde(default, deny_unknown_fields)]
pub struct FeatureSettings {
    /// Whether features of harmonic structure and pitch end each frame.
    #[cfg_attr(feature = "clap", arg(long, action = clap::ArgAction::Set, value_name = "BOOL"))]
    pub voicing: bool,
    /// How samples are cut into frames.
    #[cfg_attr(feature = "clap", command(flatten))]
    pub frames: FrameSettings,
    /// How a power spectrum becomes cepstra.
    #[cfg_attr(feature = "clap", command(flatten))]
    pub mfcc: MfccSettings,
    /// Which time derivatives follow the cepstra.
    #[cfg_attr(feature = "clap", command(flatten))]
    pub deltas: DeltaSettings,
    /// The sliding mean.
    #[cfg_attr(feature = "clap", command(flatten))]
    pub mean: MeanSettings,
    /// Features of the envelope relative to a sliding window, which follow the cepstra.
    #[cfg_attr(feature = "clap", arg(skip))]
    pub contrast: Option<ContrastSettings>,
}

impl FeatureSettings {
    /// Sets the sample rate, and lowers the settings that would not fit below its Nyquist frequency.
    pub fn set_sample_rate(&mut self, sample_rate: u32) {
        /// The resampler's pass band ends at this fraction of the Nyquist frequency.
        const PASS_BAND_FRACTION: f64 = 0.95;
        let is_changed =
            std::mem::replace(&mut self.frames.sample_rate, sample_rate) != sample_rate;
        if !is_changed || self.frames.validate().is_err() {
            return;
        }
        let (frames, mfcc, nyquist) = (&self.frames, &mut self.mfcc, f64::from(sample_rate) / 2.0);
        if mfcc.high_freq > nyquist {
            mfcc.high_freq = PASS_BAND_FRACTION * nyquist;
            mfcc.low_freq = mfcc.low_freq.min(mfcc.high_freq / 2.0);
        }
        let is_valid =
            |&count: &usize| MelBank::new(frames, count, (mfcc.low_freq, mfcc.high_freq)).is_ok();
        mfcc.mel_bins = (3..=mfcc.mel_bins.min(256)).rfind(is_valid).unwrap_or(mfcc.mel_bins);
        mfcc.cepstra = mfcc.cepstra.min(mfcc.mel_bins);
    }
}

/// Validated settings with their precomputed tables, which clones share.
#[derive(Clone)]
pub struct FeaturePlan(pub(super) Arc<Tables>);

pub(super) struct Tables {
    pub settings: FeatureSettings,
    pub spectrum: SpectrumPlan,
    /// The bins of a power spectrum that `mel` and the voicing branch read.
    pub bin_count: usize,
    pub mel: MelBank,
    /// The fixed matrix of each branch that is on.
    pub cepstra: Option<Projection>,
    pub contrast: Option<Projection>,
    pub voicing: Option<Projection>,
}

impl fmt::Debug for FeaturePlan {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.get_settings().fmt(formatter)
    }
}

impl FeaturePlan {
    /// Checks `settings` and builds their tables.
    pub fn new(settings: FeatureSettings) -> Result<Self, SettingError> {
        let FeatureSettings { frames, mfcc, deltas, mean, contrast, voicing } = &settings;
        frames.validate()?;
        mfcc.validate(frames)?;
        deltas.validate()?;
        mean.validate()?;
        contrast.iter().try_for_each(|contrast| contrast.validate(mfcc.mel_bins))?;
        voicing.then(|| voicing::validate(frames)).transpose()?;
        if mfcc.cepstra == 0 && contrast.is_none() && !voicing {
            return Err(SettingError::new("cepstra", "of 0 leaves no features"));
        }
        Ok(Self(Arc::new(Tables {
            spectrum: SpectrumPlan::new(frames),
            bin_count: frames.count_spectrum_bins(),
            mel: MelBank::new(frames, mfcc.mel_bins, (mfcc.low_freq, mfcc.high_freq))?,
            cepstra: (mfcc.cepstra > 0).then(|| mfcc.build_transform()),
            contrast: contrast.is_some().then(|| ContrastSettings::build_transform(mfcc.mel_bins)),
            voicing: voicing.then(|| voicing::build_comb_filters(frames)),
            settings,
        })))
    }

    /// Returns a plan for samples at half the rate, whose features approximate those of the upsampled
    /// signal. `None` with cepstra, which have no floor to hide the empty upper band.
    pub(crate) fn to_half_rate(&self) -> Option<Self> {
        let settings = Some(self.get_settings()).filter(|settings| settings.mfcc.cepstra == 0)?;
        let mut tables = Arc::into_inner(Self::new(settings.clone()).ok()?.0)?;
        tables.settings.frames = settings.frames.to_half_rate()?;
        tables.spectrum = SpectrumPlan::new_half_rate(&settings.frames)?;
        Some(Self(Arc::new(tables)))
    }

    /// The settings that this was built from.
    pub fn get_settings(&self) -> &FeatureSettings {
        &self.0.settings
    }

    /// The rate in Hz that samples must have.
    pub fn get_sample_rate(&self) -> u32 {
        self.get_settings().frames.sample_rate
    }

    /// The time between frames in seconds.
    pub fn get_frame_shift(&self) -> f64 {
        self.get_settings().frames.get_shift_in_seconds()
    }

    /// The number of samples between frames.
    pub fn get_shift_in_samples(&self) -> usize {
        self.get_settings().frames.get_shift_in_samples()
    }

    /// The length of a feature vector.
    pub fn get_dim(&self) -> usize {
        self.get_branch_dims().iter().sum()
    }

    /// The parts of a feature vector: cepstra, contrast and voicing.
    pub(super) fn get_branch_dims(&self) -> [usize; 3] {
        let settings = self.get_settings();
        let contrast = if settings.contrast.is_some() { ContrastSettings::DIM } else { 0 };
        [Cepstra::get_dim(settings), contrast, if settings.voicing { voicing::DIM } else { 0 }]
    }

    /// The maximum seconds of audio needed after a frame's end. `None` with deltas or a centred
    /// mean, which skip digital silence of any duration.
    pub fn look_ahead(&self) -> Option<f64> {
        let FeatureSettings { frames, mfcc, deltas, mean, contrast, .. } = self.get_settings();
        if mfcc.cepstra > 0 && (deltas.delta_order > 0 || mean.mean == MeanMode::Centred) {
            return None;
        }
        let overhang =
            (frames.get_frame_length_in_samples() - frames.get_shift_in_samples()).div_ceil(2) + 1;
        let look_ahead_frames = contrast.as_ref().map_or(0, ContrastSettings::look_ahead);
        let overhang = overhang as f64 / f64::from(frames.sample_rate) + frames.get_time_offset();
        Some(overhang + look_ahead_frames as f64 * self.get_frame_shift())
    }

    /// The features of a whole recording at the sample rate of this plan.
    pub fn extract_features(&self, samples: &[f32]) -> Result<Features, SampleError> {
        let mut features = Features::new(self.get_dim());
        let mut extractor = Extractor::new(self);
        extractor.push(samples, &mut features)?;
        extractor.finish(&mut features);
        Ok(features)
    }
}
