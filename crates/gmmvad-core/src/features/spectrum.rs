//! One frame of samples to its log-energy and power spectrum.

use std::f64::consts::TAU;

use serde::{Deserialize, Serialize};

use super::fft::PowerFft;
use crate::resample::Resampler;
use crate::settings::{SettingError, validate_range};
use crate::simd::{AlignedBuffer, Arithmetic, F32x8, ln, sum_by};

/// Kaldi's energies and thresholds are for samples on the 16-bit scale.
const SAMPLE_SCALE: f32 = 32768.0;
/// A frame is digitally silent at or below this energy, 165 dB under full scale...
const SILENT_ENERGY: f32 = 1e-5;
/// ...or this far below its own DC offset, where only rounding is left.
const SILENT_FRACTION_OF_DC: f32 = 1e-9;

/// The taper applied to a frame.
#[derive(Debug, Clone, Copy, PartialEq, Serialize, Deserialize)]
#[cfg_attr(feature = "clap", derive(clap::ValueEnum))]
#[serde(rename_all = "kebab-case")]
pub enum Window {
    /// A Hann window to the power 0.85.
    Povey,
    /// A raised cosine that reaches zero.
    Hann,
    /// A raised cosine on a pedestal.
    Hamming,
    /// No taper.
    Rectangular,
}

/// How samples are cut into frames.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[cfg_attr(feature = "clap", derive(clap::Args))]
#[serde(default, deny_unknown_fields, rename_all = "kebab-case")]
pub struct FrameSettings {
    /// The rate in Hz that audio is resampled to.
    #[cfg_attr(feature = "clap", arg(long, value_name = "HZ"))]
    pub sample_rate: u32,
    /// The length of a frame in milliseconds.
    #[cfg_attr(feature = "clap", arg(long, value_name = "MS"))]
    pub frame_length: f64,
    /// The time between frames in milliseconds.
    #[cfg_attr(feature = "clap", arg(long, value_name = "MS"))]
    pub frame_shift: f64,
    /// Whether only frames that fit in the audio are kept, as by default in Kaldi. If not, edges are mirrored.
    #[cfg_attr(feature = "clap", arg(long, action = clap::ArgAction::Set, value_name = "BOOL"))]
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    pub snip_edges: bool,
    /// Whether each frame's mean is subtracted.
    #[cfg_attr(feature = "clap", arg(long, action = clap::ArgAction::Set, value_name = "BOOL"))]
    pub remove_dc: bool,
    /// The fraction of the previous sample that is subtracted.
    #[cfg_attr(feature = "clap", arg(long, value_name = "SHARE"))]
    pub preemphasis: f32,
    /// The taper applied to a frame.
    #[cfg_attr(feature = "clap", arg(long))]
    pub window: Window,
}

impl Default for FrameSettings {
    fn default() -> Self {
        Self {
            sample_rate: 16000,
            frame_length: 25.0,
            frame_shift: 10.0,
            snip_edges: false,
            remove_dc: true,
            preemphasis: 0.97,
            window: Window::Povey,
        }
    }
}

impl FrameSettings {
    /// Fails if a setting is out of range.
    pub fn validate(&self) -> Result<(), SettingError> {
        validate_range("sample-rate", self.sample_rate, 4000..=192_000)?;
        validate_range("frame-shift", self.frame_shift, 0.5..=200.0)?;
        validate_range(
            "frame-length, which cannot be under the shift,",
            self.frame_length,
            self.frame_shift..=200.0,
        )?;
        validate_range("preemphasis", self.preemphasis, 0.0..=1.0)
    }

    fn to_samples(&self, milliseconds: f64) -> usize {
        (f64::from(self.sample_rate) * milliseconds / 1000.0 + 1e-6) as usize
    }

    pub(super) fn get_frame_length_in_samples(&self) -> usize {
        self.to_samples(self.frame_length)
    }

    pub(super) fn get_shift_in_samples(&self) -> usize {
        self.to_samples(self.frame_shift)
    }

    /// The time between frames in seconds, after rounding down to whole samples.
    pub fn get_shift_in_seconds(&self) -> f64 {
        self.get_shift_in_samples() as f64 / f64::from(self.sample_rate)
    }

    /// Returns the index of the first frame's first sample, which is negative if edges are mirrored.
    pub(super) fn get_first_sample(&self) -> i64 {
        if self.snip_edges { 0 } else { self.get_centred_first_sample() }
    }

    fn get_centred_first_sample(&self) -> i64 {
        (self.get_shift_in_samples() / 2) as i64 - (self.get_frame_length_in_samples() / 2) as i64
    }

    /// Returns the seconds by which a frame's centre lies after the centre of its nominal interval.
    pub fn get_time_offset(&self) -> f64 {
        (self.get_first_sample() - self.get_centred_first_sample()) as f64
            / f64::from(self.sample_rate)
    }

    /// Returns the number of frames in `sample_count` samples.
    pub fn count_frames(&self, sample_count: u64) -> u64 {
        let (length, shift) =
            (self.get_frame_length_in_samples() as u64, self.get_shift_in_samples() as u64);
        match self.snip_edges {
            true => (sample_count + shift).saturating_sub(length) / shift,
            false => (sample_count + shift / 2) / shift,
        }
    }

    pub(super) fn get_fft_size(&self) -> usize {
        self.get_frame_length_in_samples().next_power_of_two()
    }

    /// The bins of a power spectrum: as in Kaldi, all below the Nyquist frequency.
    pub(super) fn count_spectrum_bins(&self) -> usize {
        self.get_fft_size() / 2
    }

    /// Returns these settings at half the sample rate, if that leaves every frame's times unchanged.
    pub(super) fn to_half_rate(&self) -> Option<Self> {
        let halved = Self { sample_rate: self.sample_rate / 2, ..self.clone() };
        let get_sizes = |settings: &Self| {
            let (length, shift) =
                (settings.get_frame_length_in_samples(), settings.get_shift_in_samples());
            [settings.sample_rate.into(), length as i64, shift as i64, settings.get_first_sample()]
        };
        (get_sizes(&halved).map(|size| 2 * size) == get_sizes(self)).then_some(halved)
    }

    pub(super) fn get_bin_width(&self) -> f64 {
        f64::from(self.sample_rate) / self.get_fft_size() as f64
    }
}

pub(super) struct SpectrumPlan {
    remove_dc: bool,
    preemphasis: f32,
    /// The taper, times half the sample scale, which cancels the gain of the FFT.
    window: AlignedBuffer,
    fft: PowerFft,
    /// The factor from a frame's sum of squares to its energy.
    energy_scale: f32,
    /// The factor of each bin's power. It is empty unless the samples are at half rate.
    gains: Vec<f32>,
}

/// Working memory for one stream.
pub(super) struct SpectrumScratch {
    tapered: AlignedBuffer,
    fft: AlignedBuffer,
}

impl SpectrumPlan {
    pub fn new(settings: &FrameSettings) -> Self {
        let positions = (0..settings.get_frame_length_in_samples()).map(|index| index as f64);
        Self {
            remove_dc: settings.remove_dc,
            preemphasis: settings.preemphasis,
            window: sample_window(settings, positions),
            fft: PowerFft::new(settings.get_fft_size()),
            energy_scale: SAMPLE_SCALE * SAMPLE_SCALE,
            gains: Vec::new(),
        }
    }

    /// Creates a plan for samples at half the rate of `settings`, whose spectra approximate those of
    /// the upsampled signal.
    ///
    /// Pre-emphasis by `p^2` at half rate equals pre-emphasis by `p` followed by `1 + p z^-1` at full
    /// rate. The window compensates for the delay of that factor, half a sample, and the gains
    /// replace its response with that of the resampler.
    pub fn new_half_rate(settings: &FrameSettings) -> Option<Self> {
        let (size, preemphasis) = (settings.get_fft_size(), settings.preemphasis);
        let mut resampler = Resampler::new(settings.sample_rate / 2, settings.sample_rate).ok()?;
        let (mut impulse, mut response) = (vec![0.0; size / 2], Vec::new());
        impulse[size / 4] = 0.5;
        resampler.push(&impulse, &mut response);
        resampler.finish(&mut response);
        let (fft, mut gains) = (PowerFft::new(size), vec![0.0; size / 2 + 1]);
        let scratch = &mut vec![0.0; fft.get_scratch_len()];
        fft.compute_power(&mut response, scratch, &mut gains, Arithmetic::Unfused);
        gains.truncate(size / 4 + 1);
        for (bin, gain) in gains.iter_mut().enumerate() {
            let cosine = (TAU * bin as f64 / size as f64).cos() as f32;
            *gain /= 1.0 + preemphasis * (2.0 * cosine + preemphasis);
        }
        let positions = (0..settings.get_frame_length_in_samples()).step_by(2);
        Some(Self {
            remove_dc: settings.remove_dc,
            preemphasis: preemphasis * preemphasis,
            window: sample_window(settings, positions.map(|index| (index as f64 - 0.5).max(0.0))),
            fft: PowerFft::new(size / 2),
            energy_scale: 2.0 * SAMPLE_SCALE * SAMPLE_SCALE,
            gains,
        })
    }

    pub fn create_scratch(&self) -> SpectrumScratch {
        SpectrumScratch {
            tapered: AlignedBuffer::new_zeroed(self.fft.get_size()),
            fft: AlignedBuffer::new_zeroed(self.fft.get_scratch_len()),
        }
    }

    /// Writes the frame's power spectrum up to its Nyquist frequency, inclusive, and returns its
    /// log-energy, unless it is silent.
    #[inline(always)]
    pub fn analyse_frame(
        &self,
        frame: &[f32],
        scratch: &mut SpectrumScratch,
        power: &mut [f32],
        arithmetic: Arithmetic,
    ) -> Option<f32> {
        let length = frame.len() as f32;
        let mean = sum_by(frame, |sample| sample) / length;
        let ac_energy =
            sum_by(frame, |sample| (sample - mean) * (sample - mean)) * self.energy_scale;
        let dc_energy = mean * mean * length * self.energy_scale;
        if ac_energy <= SILENT_ENERGY + SILENT_FRACTION_OF_DC * dc_energy {
            return None;
        }
        let (offset, energy) =
            if self.remove_dc { (mean, ac_energy) } else { (0.0, ac_energy + dc_energy) };

        let (tapered, padding) = scratch.tapered.split_at_mut(frame.len());
        let taper = |sample: f32, previous: f32, weight: f32| {
            arithmetic.mul_add(previous - offset, -self.preemphasis, sample - offset) * weight
        };
        // The first vector is peeled, so that the others are aligned.
        let (window, head_len) = (&self.window[..frame.len()], frame.len().min(F32x8::LEN));
        for index in 0..head_len {
            tapered[index] = taper(frame[index], frame[index.saturating_sub(1)], window[index]);
        }
        let inputs = frame[head_len..].iter().zip(&frame[head_len - 1..]).zip(&window[head_len..]);
        for (out, ((&sample, &previous), &weight)) in tapered[head_len..].iter_mut().zip(inputs) {
            *out = taper(sample, previous, weight);
        }
        if !padding.is_empty() {
            padding.fill(0.0);
        }
        self.fft.compute_power(&mut scratch.tapered, &mut scratch.fft, power, arithmetic);
        power.iter_mut().zip(&self.gains).for_each(|(power, gain)| *power *= gain);
        Some(ln(energy))
    }
}

/// Returns the scaled window at each of `positions`, which are in samples.
fn sample_window(settings: &FrameSettings, positions: impl Iterator<Item = f64>) -> AlignedBuffer {
    let last_position = (settings.get_frame_length_in_samples() - 1) as f64;
    let compute_taper = |position: f64| {
        let cosine = (TAU * position / last_position).cos();
        match settings.window {
            Window::Povey => (0.5 - 0.5 * cosine).powf(0.85),
            Window::Hann => 0.5 - 0.5 * cosine,
            Window::Hamming => 0.54 - 0.46 * cosine,
            Window::Rectangular => 1.0,
        }
    };
    positions.map(|position| compute_taper(position) as f32 * (0.5 * SAMPLE_SCALE)).collect()
}
