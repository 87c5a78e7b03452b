//! Time ranges of a recording that share one pass of its decoder.

use std::collections::{BTreeSet, VecDeque};
use std::fmt;
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

use super::error::DecodeError;
use super::format::{Block, Layout, SampleReader};
use super::{Decoder, ReadOptions, Source};

/// An excerpt may end this far past its recording without a warning, as in `extract-segments`.
const MAX_OVERSHOOT_SECONDS: f64 = 0.5;

const BLOCK_SAMPLE_COUNT: usize = 1 << 14;

/// A time range and channel of a recording, as a line of a Kaldi `segments` file gives them.
#[derive(Clone, Copy, Debug, Default, PartialEq, serde::Serialize, serde::Deserialize)]
pub struct ExcerptRange {
    /// The start in seconds.
    pub start: f64,
    /// The end in seconds; `None` for the end of the recording.
    pub end: Option<f64>,
    /// The only channel, counted from 0; `None` for all of them.
    pub channel: Option<usize>,
}

/// A part of a recording that is read as a recording of its own.
#[derive(Clone, serde::Serialize, serde::Deserialize)]
pub struct Excerpt {
    /// The id of the whole recording.
    pub recording_id: String,
    /// The whole recording.
    pub recording: Source,
    /// The part.
    pub range: ExcerptRange,
    /// The index among the excerpts that share `buffer`.
    #[serde(skip)]
    index: usize,
    #[serde(skip)]
    buffer: Arc<Mutex<SharedBuffer>>,
}

/// The decoded samples that unfinished excerpts still need.
#[derive(Default)]
struct SharedBuffer {
    decoder: Option<Decoder>,
    samples: VecDeque<f32>,
    /// The frame of the recording at the front of `samples`.
    first_frame: u64,
    /// For each unfinished excerpt, the whole second from which it needs samples, and its index.
    pending: BTreeSet<(u64, usize)>,
}

impl Excerpt {
    /// Returns a source for each of `ranges`. Reading each once decodes `recording` once.
    ///
    /// Samples are kept from the earliest unread range on, so sorted ranges need little memory.
    pub fn create_sources(recording: &super::Input, ranges: &[ExcerptRange]) -> Vec<Source> {
        let pending = ranges.iter().enumerate().map(|(index, range)| (range.start as u64, index));
        let buffer = SharedBuffer { pending: pending.collect(), ..SharedBuffer::default() };
        let buffer = Arc::new(Mutex::new(buffer));
        let create_source = |(index, &range)| {
            let (recording_id, recording) = (recording.id.clone(), recording.source.clone());
            let buffer = buffer.clone();
            Source::Excerpt(Box::new(Self { recording_id, recording, range, index, buffer }))
        };
        ranges.iter().enumerate().map(create_source).collect()
    }

    fn lock_buffer(&self) -> MutexGuard<'_, SharedBuffer> {
        self.buffer.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

impl PartialEq for Excerpt {
    fn eq(&self, other: &Self) -> bool {
        (&self.recording, self.range) == (&other.recording, other.range)
    }
}

impl fmt::Debug for Excerpt {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_tuple("Excerpt").field(&self.recording).field(&self.range).finish()
    }
}

impl fmt::Display for Excerpt {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let ExcerptRange { start, end, channel } = self.range;
        let channel = channel.map_or_default(|channel| format!("channel {channel}, "));
        let end = end.map_or("the end".to_owned(), |end| format!("{end} s"));
        write!(f, "{} ({channel}{start} s to {end})", self.recording)
    }
}

impl SharedBuffer {
    /// Returns the decoder. It starts anew if `frame` has already been discarded.
    fn get_decoder(
        &mut self,
        reader: (&Source, &ReadOptions),
        frame: u64,
    ) -> Result<&mut Decoder, DecodeError> {
        let decoder = match self.decoder.take().filter(|_| frame >= self.first_frame) {
            Some(decoder) => decoder,
            None => {
                (self.samples, self.first_frame) = (VecDeque::new(), 0);
                Decoder::open(reader.0, reader.1)?
            }
        };
        Ok(self.decoder.insert(decoder))
    }

    /// Decodes until `frame` is in the buffer or the recording ends. Returns the end of the buffer.
    fn fill_to_frame(
        &mut self,
        reader: (&Source, &ReadOptions),
        frame: u64,
    ) -> Result<u64, DecodeError> {
        let Layout { rate, channels, .. } = self.get_decoder(reader, frame)?.layout;
        let needed_frame =
            self.pending.first().map_or(frame, |(second, _)| second.saturating_mul(rate.into()));
        loop {
            let frame_count = (self.samples.len() / channels) as u64;
            let discarded_count =
                needed_frame.min(frame).saturating_sub(self.first_frame).min(frame_count);
            self.samples.drain(..discarded_count as usize * channels);
            let end_frame = self.first_frame + frame_count;
            self.first_frame += discarded_count;
            // After an error the decoder is dropped, so that every later excerpt reports it too.
            let Some(mut decoder) = self.decoder.take_if(|_| frame >= end_frame) else {
                return Ok(end_frame);
            };
            let has_block = decoder.next_block()?.map(|block| self.samples.extend(block)).is_some();
            self.decoder = Some(decoder);
            if !has_block {
                return Ok(end_frame);
            }
        }
    }
}

pub(super) struct ExcerptReader {
    excerpt: Excerpt,
    options: ReadOptions,
    recording_layout: Layout,
    /// The next frame, and the frame after the last one, in the recording.
    position: u64,
    end_frame: u64,
    /// This reader's entry in [`SharedBuffer::pending`].
    pending_second: u64,
    has_samples: bool,
}

impl ExcerptReader {
    pub fn open(excerpt: &Excerpt, options: &ReadOptions) -> Result<Self, DecodeError> {
        let ExcerptRange { start, end, channel } = excerpt.range;
        if let (Some(_), Some(index)) = (channel, options.channel) {
            return Err(DecodeError::Invalid(format!(
                "--channel {index} has no effect, because the segments file names the channel"
            )));
        }
        let options = ReadOptions { channel: None, ..options.clone() };
        let layout =
            excerpt.lock_buffer().get_decoder((&excerpt.recording, &options), u64::MAX)?.layout;
        let get_frame = |seconds: f64| (seconds * f64::from(layout.rate)).round() as u64;
        let reader = Self {
            excerpt: excerpt.clone(),
            options,
            recording_layout: layout,
            position: get_frame(start),
            end_frame: end.map_or(u64::MAX, get_frame),
            pending_second: start as u64,
            has_samples: false,
        };
        layout.validate_channel(channel).map(|()| reader)
    }

    /// Ends the excerpt, in a recording that has at least `frame_count` frames.
    fn finish_reading(
        &self,
        frame_count: u64,
        warnings: &mut Vec<String>,
    ) -> Result<(), DecodeError> {
        let duration = frame_count as f64 / f64::from(self.recording_layout.rate);
        let ExcerptRange { start, end, .. } = self.excerpt.range;
        if !self.has_samples && start > 0.0 && start >= duration {
            return Err(DecodeError::Invalid(format!("the recording ends at {duration:.3} s")));
        } else if end.is_some_and(|end| end > duration + MAX_OVERSHOOT_SECONDS) {
            warnings.push(format!(
                "the recording ends at {duration:.3} s, and the segment is cut there"
            ));
        }
        // The recording's own warnings and errors are known only at its end.
        let mut buffer = self.excerpt.lock_buffer();
        buffer.pending.remove(&(self.pending_second, self.excerpt.index));
        if buffer.pending.is_empty()
            && let Some(mut decoder) = buffer.decoder.take()
        {
            while decoder.decode_next_block()? {}
            let prefix = format!("{}: ", self.excerpt.recording);
            for warning in decoder.get_warnings() {
                warnings.push(warning.message.replacen(&prefix, "in the recording, ", 1));
            }
        }
        Ok(())
    }
}

impl SampleReader for ExcerptReader {
    fn get_layout(&self) -> Layout {
        let channels = self.excerpt.range.channel.map_or(self.recording_layout.channels, |_| 1);
        Layout { channels, ..self.recording_layout }
    }

    fn has_bounded_samples(&self) -> bool {
        true
    }

    fn read_block(&mut self, block: &mut Block) -> Result<bool, DecodeError> {
        let Layout { rate, channels, .. } = self.recording_layout;
        let mut buffer = self.excerpt.lock_buffer();
        let frame_count =
            buffer.fill_to_frame((&self.excerpt.recording, &self.options), self.position)?;
        let block_end = self.position.saturating_add((BLOCK_SAMPLE_COUNT / channels) as u64);
        let end = block_end.min(self.end_frame).min(frame_count);
        if end <= self.position {
            drop(buffer);
            return self.finish_reading(frame_count, &mut block.warnings).map(|()| false);
        }
        let get_index = |frame: u64| (frame - buffer.first_frame) as usize * channels;
        let samples = buffer.samples.range(get_index(self.position)..get_index(end));
        match self.excerpt.range.channel {
            Some(channel) => block.samples.extend(samples.skip(channel).step_by(channels)),
            None => block.samples.extend(samples),
        }
        buffer.pending.remove(&(self.pending_second, self.excerpt.index));
        (self.position, self.pending_second, self.has_samples) = (end, end / u64::from(rate), true);
        buffer.pending.insert((self.pending_second, self.excerpt.index));
        Ok(true)
    }
}

impl Drop for ExcerptReader {
    fn drop(&mut self) {
        let mut buffer = self.excerpt.lock_buffer();
        buffer.pending.remove(&(self.pending_second, self.excerpt.index));
        if buffer.pending.is_empty() {
            *buffer = SharedBuffer::default();
        }
    }
}
