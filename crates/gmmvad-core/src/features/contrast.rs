//! A frame's spectral envelope relative to a sliding window. Gain changes none of these features.

use std::collections::VecDeque;

use serde::{Deserialize, Serialize};

use super::mfcc::compute_dct_weight;
use super::window::{Combine, SlidingWindow};
use crate::settings::{SettingError, validate_range};
use crate::simd::{AlignedBuffer, F32x8, Projection, prevent_loop_vectorization, vectorized};

const CEPSTRUM_COUNT: usize = 16;
/// Cepstra that are also given without their mean removed, with C0 relative to the loudest level.
const RAW_CEPSTRUM_COUNT: usize = 4;
const BAND_COUNT: usize = F32x8::LEN;
const ENVELOPE_DIM: usize = CEPSTRUM_COUNT + BAND_COUNT;

/// The sliding window that a frame's envelope is normalised by.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct ContrastSettings {
    /// The number of past frames in the window.
    pub past: usize,
    /// The number of future frames in the window. The look-ahead is twice this, as the floor is
    /// computed first.
    pub ahead: usize,
    /// Log mel energies are floored this far below the window's maximum, so that an empty band has
    /// the same value at any bandwidth or bit depth.
    pub depth: f32,
}

impl ContrastSettings {
    /// Mean-normalised cepstra, raw cepstra, and each band above its minimum and below its maximum.
    pub(super) const DIM: usize = CEPSTRUM_COUNT + RAW_CEPSTRUM_COUNT + 2 * BAND_COUNT;

    pub(super) fn validate(&self, mel_bins: usize) -> Result<(), SettingError> {
        validate_range("contrast.past", self.past, 1..=10_000)?;
        validate_range("contrast.ahead", self.ahead, 0..=1000)?;
        validate_range("contrast.depth", self.depth, 1.0..=100.0)?;
        validate_range("mel-bins", mel_bins, CEPSTRUM_COUNT..=256)
    }

    pub(super) fn look_ahead(&self) -> usize {
        2 * self.ahead
    }

    /// Log mel energies to cepstra and band means.
    pub(super) fn build_transform(mel_bins: usize) -> Projection {
        let get_band = |bin: usize| CEPSTRUM_COUNT + bin * BAND_COUNT / mel_bins;
        let widths: Vec<usize> = (0..ENVELOPE_DIM)
            .map(|band| (0..mel_bins).filter(|&bin| get_band(bin) == band).count())
            .collect();
        Projection::new(ENVELOPE_DIM, mel_bins, |output, bin| match output {
            ..CEPSTRUM_COUNT => compute_dct_weight(output, bin, mel_bins) as f32,
            band if band == get_band(bin) => 1.0 / widths[band] as f32,
            _ => 0.0,
        })
    }
}

/// The sums and extrema over a range of frames.
#[derive(Debug, Clone, Copy)]
struct WindowStatistics {
    cepstra: [F32x8; 2],
    band_minima: F32x8,
    band_maxima: F32x8,
    frame_count: f32,
}

impl Combine for WindowStatistics {
    const IDENTITY: Self = Self {
        cepstra: [F32x8::splat(0.0); 2],
        band_minima: F32x8::splat(f32::MAX),
        band_maxima: F32x8::splat(f32::MIN),
        frame_count: 0.0,
    };

    #[inline(always)]
    fn combine(self, other: Self) -> Self {
        Self {
            cepstra: [self.cepstra[0] + other.cepstra[0], self.cepstra[1] + other.cepstra[1]],
            band_minima: self
                .band_minima
                .zip_with(other.band_minima, |a, b| if a < b { a } else { b }),
            band_maxima: self.band_maxima.max(other.band_maxima),
            frame_count: self.frame_count + other.frame_count,
        }
    }
}

#[derive(Debug, Clone, Copy)]
struct Envelope {
    cepstra: [F32x8; 2],
    bands: F32x8,
    peak: f32,
}

/// Digitally silent frames occupy window positions but contribute nothing, like frames outside the
/// stream.
#[derive(Debug)]
pub(super) struct Contrast {
    settings: ContrastSettings,
    mel_bins: usize,
    peaks: SlidingWindow<f32>,
    /// The non-silence flag of each frame that is not yet floored, and the rows of the non-silent
    /// ones.
    unfloored: (VecDeque<bool>, Vec<f32>),
    /// The values at the start of those rows that are already floored and projected.
    consumed_len: usize,
    /// The window maximum of each newly floored frame, or `None` if it is silent.
    floored: Vec<Option<f32>>,
    envelopes: AlignedBuffer,
    /// Band levels are averaged over three frames before their extremes are taken.
    recent_bands: [Option<F32x8>; 2],
    window_statistics: SlidingWindow<WindowStatistics>,
    pending: VecDeque<Option<Envelope>>,
}

impl Contrast {
    pub fn new(settings: &ContrastSettings, mel_bins: usize) -> Self {
        let length = settings.past + 1 + settings.ahead;
        Self {
            settings: settings.clone(),
            mel_bins,
            peaks: SlidingWindow::new(length),
            unfloored: Default::default(),
            consumed_len: 0,
            floored: Vec::new(),
            envelopes: AlignedBuffer::default(),
            recent_bands: [None; 2],
            window_statistics: SlidingWindow::new(length),
            pending: VecDeque::new(),
        }
    }

    /// Consumes frames, with a row of `log_mel` for each non-silent one, and appends the completed
    /// rows.
    pub fn push(
        &mut self,
        transform: &Projection,
        non_silent: &[bool],
        log_mel: &[f32],
        is_final: bool,
        out: &mut Vec<f32>,
    ) {
        let padding = vec![false; if is_final { self.settings.look_ahead() } else { 0 }];
        let offset = self.consumed_len;
        vectorized!(self.apply_floor(non_silent.iter().chain(&padding), log_mel));
        let rows = &mut self.unfloored.1;
        transform.apply(
            &rows[offset..],
            self.floored.iter().flatten().count(),
            &mut self.envelopes,
        );
        if 2 * self.consumed_len >= rows.len() {
            rows.drain(..std::mem::take(&mut self.consumed_len));
        }
        vectorized!(self.append_rows(out));
    }

    /// Floors every row whose window is complete.
    #[inline(always)]
    fn apply_floor<'a>(&mut self, non_silent: impl Iterator<Item = &'a bool>, log_mel: &[f32]) {
        let (flags, rows) = &mut self.unfloored;
        rows.extend_from_slice(log_mel);
        let mut new_rows = log_mel.chunks_exact(self.mel_bins);
        self.floored.clear();
        for &is_non_silent in non_silent {
            let row = if is_non_silent { new_rows.next().unwrap_or_default() } else { &[] };
            let peak = self.peaks.push(find_maximum(row));
            flags.push_back(is_non_silent);
            if flags.len() > self.settings.ahead {
                let is_non_silent = flags.pop_front() == Some(true);
                self.floored.push(is_non_silent.then_some(peak));
                if is_non_silent {
                    for energy in &mut rows[self.consumed_len..][..self.mel_bins] {
                        *energy = energy.combine(peak - self.settings.depth);
                    }
                    self.consumed_len += self.mel_bins;
                }
            }
        }
    }

    #[inline(always)]
    fn append_rows(&mut self, out: &mut Vec<f32>) {
        let mut envelopes = F32x8::cast_slice(&self.envelopes).as_chunks().0.iter();
        for &peak in &self.floored {
            let envelope = peak.and_then(|peak| {
                envelopes.next().map(|&[low, high, bands]| Envelope {
                    cepstra: [low, high],
                    bands,
                    peak,
                })
            });
            let mut frame_statistics = WindowStatistics::IDENTITY;
            if let Some(Envelope { cepstra, bands, .. }) = envelope {
                let [last, before] = self.recent_bands;
                let level = (bands + last.unwrap_or(bands) + before.unwrap_or(bands))
                    * F32x8::splat(1.0 / 3.0);
                frame_statistics = WindowStatistics {
                    cepstra,
                    band_minima: level,
                    band_maxima: level,
                    frame_count: 1.0,
                };
            }
            self.recent_bands = [envelope.map(|envelope| envelope.bands), self.recent_bands[0]];
            let statistics = self.window_statistics.push(frame_statistics);
            self.pending.push_back(envelope);
            if self.pending.len() > self.settings.ahead
                && let Some(Some(Envelope { cepstra, bands, peak })) = self.pending.pop_front()
            {
                let scale = F32x8::splat(1.0 / statistics.frame_count);
                let [c0, c1, c2, c3, ..] = cepstra[0].0;
                out.extend_from_slice(&(cepstra[0] - statistics.cepstra[0] * scale).0);
                out.extend_from_slice(&(cepstra[1] - statistics.cepstra[1] * scale).0);
                out.extend_from_slice(&[c0 - peak * (self.mel_bins as f32).sqrt(), c1, c2, c3]);
                out.extend_from_slice(&(bands - statistics.band_minima).0);
                out.extend_from_slice(&(bands - statistics.band_maxima).0);
            }
        }
    }
}

#[inline(always)]
fn find_maximum(values: &[f32]) -> f32 {
    let (chunks, remainder) = values.as_chunks();
    let mut lanes = F32x8::splat(f32::IDENTITY);
    for &values in chunks {
        prevent_loop_vectorization();
        lanes = lanes.max(F32x8(values));
    }
    let [a, b, c, d, e, f, g, h] = lanes.0;
    let maximum = (a.combine(e).combine(c.combine(g))).combine(b.combine(f).combine(d.combine(h)));
    remainder.iter().fold(maximum, |maximum, &value| maximum.combine(value))
}
