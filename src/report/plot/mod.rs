//! A recording's spectrogram with its scores and segments, as PNG or SVG.

mod columns;
mod data;
mod layout;
mod spectrogram;

use data::PlotData;

use super::figure::Figure;
use crate::SettingError;
use crate::audio::{AudioError, Input, ReadOptions, Source};
use crate::detect::{AudioResult, DetectError};
use crate::labels::Segment;
use crate::model::Model;
use gmmvad_core::internal::validate_range;

/// Bounds the height of a picture.
const MAX_CLASS_COUNT: usize = 100;

/// An error while plotting a recording.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum PlotError {
    /// The recording could not be read.
    #[error(transparent)]
    Audio(#[from] AudioError),
    /// The recording could not be analysed.
    #[error(transparent)]
    Detect(#[from] DetectError),
    /// A setting is out of range.
    #[error(transparent)]
    Setting(#[from] SettingError),
    /// The range starts after the recording.
    #[error("{input}: the recording ends at {duration:.3} s, before the plot's start of {start} s")]
    StartAfterEnd {
        /// The recording.
        input: Source,
        /// The recording's duration in seconds.
        duration: f64,
        /// The requested start in seconds.
        start: f64,
    },
}

/// The time range, size and panels of a picture.
#[derive(Debug, Clone, PartialEq)]
pub struct PlotSettings {
    /// The start time in seconds.
    pub start: f64,
    /// The end time in seconds, or `None` for the end of the recording.
    pub end: Option<f64>,
    /// The width in pixels.
    pub width: usize,
    /// Whether to draw a panel of cepstra.
    pub cepstra: bool,
}

impl Default for PlotSettings {
    fn default() -> Self {
        Self { start: 0.0, end: None, width: 1400, cepstra: false }
    }
}

impl PlotSettings {
    /// Fails if a setting is out of range.
    pub fn validate(&self) -> Result<(), SettingError> {
        validate_range("width", self.width, 800..=8000)?;
        validate_range("start", self.start, 0.0..=1e9)?;
        match self.end {
            Some(end) if end.is_nan() || end < self.start + 0.01 => {
                Err(SettingError::new("end", "must be at least 0.01 s after the start"))
            }
            _ => Ok(()),
        }
    }
}

/// A plot of one recording.
#[derive(Debug)]
pub struct Picture(Figure);

impl Picture {
    /// Reads `input` once, and plots it with the output of `model` and any `reference` labels.
    pub fn of(
        model: &Model,
        input: &Input,
        options: &ReadOptions,
        reference: Option<&[Segment]>,
        settings: &PlotSettings,
    ) -> Result<AudioResult<Self>, PlotError> {
        settings.validate()?;
        let classes = layout::list_classes(model, reference.unwrap_or_default());
        validate_range("the number of classes to draw", classes.len(), 1..=MAX_CLASS_COUNT)?;
        let audio_result = PlotData::from_source(model, &input.source, options, settings)?;
        let (start, duration) = (settings.start, audio_result.duration);
        if start > 0.0 && start >= duration {
            return Err(PlotError::StartAfterEnd { input: input.source.clone(), duration, start });
        }
        // An empty recording still gets an axis.
        let end = duration.min(settings.end.unwrap_or(f64::MAX)).max(start + 0.01);
        let layout = layout::Layout::new(&input.id, start..end, settings.width);
        Ok(audio_result.map(|data| Self(layout.draw_panels(model, &data, &classes, reference))))
    }

    /// Encodes the picture as a PNG file.
    pub fn to_png(&self) -> Vec<u8> {
        self.0.to_png()
    }

    /// Encodes the picture as an SVG file.
    pub fn to_svg(&self) -> String {
        self.0.to_svg()
    }
}
