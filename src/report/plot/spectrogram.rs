//! The power spectrogram of a stream, for display.

use std::f32::consts::PI;
use std::ops::Range;
use std::sync::Arc;

use rustfft::num_complex::Complex;
use rustfft::{Fft, FftPlanner};

use super::columns::Columns;

const WINDOW_SECONDS: f64 = 0.032;
const HOPS_PER_WINDOW: usize = 16;
/// The number of spectra computed per column of a long recording, which bounds the work.
const SPECTRA_PER_COLUMN: u64 = 8;

pub(super) struct Spectrogram {
    fft: Arc<dyn Fft<f32>>,
    /// Hann's window, scaled so that a full-scale sine has a power of 1.
    window: Vec<f32>,
    hop: u64,
    next_frame: u64,
    /// The buffered samples. `dropped_count` precede them, including the initial zero padding.
    samples: Vec<f32>,
    dropped_count: u64,
    spectrum: Vec<Complex<f32>>,
    columns: Columns,
}

impl Spectrogram {
    pub fn new(sample_rate: u32, span: &Range<f64>, pixel_count: usize) -> Self {
        let fft_size = ((f64::from(sample_rate) * WINDOW_SECONDS) as usize)
            .next_power_of_two()
            .clamp(64, 1024);
        let hop = fft_size / HOPS_PER_WINDOW;
        let compute_hann = |index: usize| {
            (PI * index as f32 / fft_size as f32).sin().powi(2) * 4.0 / fft_size as f32
        };
        let fft = FftPlanner::new().plan_fft_forward(fft_size);
        let columns =
            Columns::new(fft_size / 2, hop as f64 / f64::from(sample_rate), span, pixel_count);
        Self {
            window: (0..fft_size).map(compute_hann).collect(),
            hop: hop as u64,
            next_frame: columns.frame_range.start,
            samples: vec![0.0; (fft_size - hop) / 2],
            dropped_count: 0,
            spectrum: Vec::new(),
            fft,
            columns,
        }
    }

    pub fn push_samples(&mut self, samples: &[f32]) {
        if self.next_frame >= self.columns.frame_range.end {
            return;
        }
        self.samples.extend_from_slice(samples);
        let fft_size = self.window.len();
        loop {
            let offset =
                (self.next_frame * self.hop - self.dropped_count).min(self.samples.len() as u64);
            let Some(frame) = self.samples[offset as usize..].get(..fft_size) else {
                self.samples.drain(..offset as usize);
                self.dropped_count += offset;
                return;
            };
            self.spectrum.clear();
            let windowed = frame.iter().zip(&self.window).map(|(sample, weight)| sample * weight);
            self.spectrum.extend(windowed.map(Complex::from));
            self.fft.process(&mut self.spectrum);
            let power: Vec<f32> =
                self.spectrum[1..=fft_size / 2].iter().map(Complex::norm_sqr).collect();
            self.columns.add_frame(self.next_frame, &power);
            self.next_frame += (self.columns.frames_per_column / SPECTRA_PER_COLUMN).max(1);
        }
    }

    pub fn finish(mut self) -> Columns {
        self.push_samples(&vec![0.0; self.window.len() / 2 + self.hop as usize]);
        self.columns
    }
}
