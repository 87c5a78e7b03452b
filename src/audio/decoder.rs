//! A recording with all its channels, at its own rate, on the timeline that a player shows.

use std::mem;

use gmmvad_core::internal::validate_samples;

use super::convert::LayoutConverter;
use super::error::DecodeError;
use super::format::{Block, Layout, SampleReader};
use super::pipeline::Pipeline;
use super::{AudioError, Downmixer, ReadOptions, SampleFormat, Source};
use crate::Diagnostic;

/// The most silence that the timestamps of one recording may call for.
const MAX_GAP_SECONDS: f64 = 24.0 * 3600.0;

/// The size of the blocks in which a gap is filled.
const SILENCE_BLOCK_SAMPLE_COUNT: usize = 1 << 14;

/// Reads a recording in blocks of interleaved samples, in constant memory.
///
/// Gaps in the timeline are filled with silence. Audio after a change of rate or channel count is
/// converted to the initial ones.
pub struct Decoder {
    source: Source,
    pipeline: Pipeline,
    reader: Box<dyn SampleReader>,
    pub(super) layout: Layout,
    /// The part of the pipeline's last block that has not been returned yet.
    pending: Block,
    converter: LayoutConverter,
    pub(super) samples: Vec<f32>,
    frame_count: u64,
    /// Samples that were already returned when ffmpeg restarted the recording.
    repeated_sample_count: u64,
    gap_seconds: f64,
    is_finished: bool,
    warnings: Vec<Diagnostic>,
}

impl Decoder {
    /// Opens `source` and reads its header.
    ///
    /// [`ReadOptions::channel`] must exist in the recording, but all channels are decoded.
    pub fn open(source: &Source, options: &ReadOptions) -> Result<Self, AudioError> {
        if matches!(source, Source::Command(_)) && !options.allow_commands {
            return Err(AudioError::CommandNotAllowed(source.clone()));
        }
        let (pipeline, reader) =
            Pipeline::open(source, options).map_err(|error| error.with_source(source))?;
        let layout = reader.get_layout();
        layout.validate_channel(options.channel).map_err(|error| error.with_source(source))?;
        Ok(Self {
            source: source.clone(),
            pipeline,
            reader,
            layout,
            pending: Block::default(),
            converter: LayoutConverter::new(layout),
            samples: Vec::new(),
            frame_count: 0,
            repeated_sample_count: 0,
            gap_seconds: 0.0,
            is_finished: false,
            warnings: Vec::new(),
        })
    }

    /// Frames per second.
    pub fn get_sample_rate(&self) -> u32 {
        self.layout.rate
    }

    /// Samples in each frame.
    pub fn get_channel_count(&self) -> usize {
        self.layout.channels
    }

    /// The WAV sample type to write this recording in.
    pub fn get_sample_format(&self) -> SampleFormat {
        self.layout.format
    }

    /// Seconds read so far.
    pub fn get_duration(&self) -> f64 {
        self.frame_count as f64 / f64::from(self.layout.rate)
    }

    /// Non-fatal diagnostics, each naming the source. Complete after the last block.
    pub fn get_warnings(&self) -> &[Diagnostic] {
        &self.warnings
    }

    /// One or more whole frames, as soon as they have arrived; `None` at the end.
    pub fn next_block(&mut self) -> Result<Option<&[f32]>, AudioError> {
        Ok(self.decode_next_block()?.then_some(&self.samples))
    }

    /// Returns a downmixer for this recording's blocks, which selects `channel` if that is given.
    pub(crate) fn create_downmixer(&self, channel: Option<usize>) -> Downmixer {
        Downmixer::new(self.layout, channel)
    }

    /// Decodes the next block into `samples`. Returns false at the end.
    pub(super) fn decode_next_block(&mut self) -> Result<bool, AudioError> {
        let result = self.decode_block();
        let warnings = self.pending.warnings.drain(..);
        self.warnings
            .extend(warnings.map(|text| Diagnostic::warning(format!("{}: {text}", self.source))));
        self.is_finished |= result.is_err();
        result.map_err(|error| error.with_source(&self.source))
    }

    fn decode_block(&mut self) -> Result<bool, DecodeError> {
        self.samples.clear();
        while self.samples.is_empty() && !self.is_finished {
            self.is_finished = !self.read_source_samples()?;
            let source_layout = (!self.is_finished).then(|| self.reader.get_layout());
            self.converter.convert(source_layout, &mut self.samples);
            let repeated_count = self.repeated_sample_count.min(self.samples.len() as u64);
            self.samples.drain(..repeated_count as usize);
            self.repeated_sample_count -= repeated_count;
        }
        if !self.reader.has_bounded_samples() {
            let Layout { rate, channels, .. } = self.layout;
            let offset = self.frame_count * channels as u64;
            validate_samples(&self.samples, offset, rate * channels as u32)
                .map_err(|error| error.to_string())?;
        }
        self.frame_count += (self.samples.len() / self.layout.channels) as u64;
        Ok(!self.samples.is_empty())
    }

    /// Sets `samples` to the next part of a gap or block, in the pipeline's current layout.
    fn read_source_samples(&mut self) -> Result<bool, DecodeError> {
        if self.pending.gap_frame_count == 0 && self.pending.samples.is_empty() {
            match self.pipeline.read_block(&mut *self.reader, &mut self.pending) {
                Ok(true) => self.validate_gap()?,
                Err(DecodeError::NeedsFfmpeg(format_name)) => {
                    let format = self.reader.get_layout().format;
                    self.reader = self.pipeline.open_ffmpeg(&format_name, format, None)?;
                    self.converter = LayoutConverter::new(self.layout);
                    self.repeated_sample_count = self.frame_count * self.layout.channels as u64;
                }
                result => return result,
            }
        }
        if self.pending.gap_frame_count == 0 {
            mem::swap(&mut self.samples, &mut self.pending.samples);
        } else {
            let channel_count = self.reader.get_layout().channels;
            let max_frame_count = (SILENCE_BLOCK_SAMPLE_COUNT / channel_count) as u64;
            let frame_count = self.pending.gap_frame_count.min(max_frame_count);
            self.pending.gap_frame_count -= frame_count;
            self.samples.resize(frame_count as usize * channel_count, 0.0);
        }
        Ok(true)
    }

    fn validate_gap(&mut self) -> Result<(), DecodeError> {
        let rate = self.reader.get_layout().rate;
        let seconds = self.pending.gap_frame_count as f64 / f64::from(rate);
        self.gap_seconds += seconds;
        if self.gap_seconds <= MAX_GAP_SECONDS {
            return Ok(());
        }
        Err(DecodeError::Invalid(format!(
            "the timestamps jump by {seconds:.0} s at {:.3} s; gaps may total {MAX_GAP_SECONDS} s",
            self.get_duration()
        )))
    }
}

impl std::fmt::Debug for Decoder {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        let Self { source, layout, .. } = self;
        f.debug_struct("Decoder").field("source", source).field("layout", layout).finish()
    }
}
