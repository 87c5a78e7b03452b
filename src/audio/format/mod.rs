//! Decodes bytes to interleaved samples, with one module for each format.

mod adpcm;
mod aiff;
mod chunks;
mod codec;
mod container;
mod damage;
#[cfg(test)]
mod fuzz;
mod matroska;
mod mp4;
mod mpeg;
mod ogg;
mod payload;
mod pcm;
mod sniff;
mod sphere;
mod timeline;
mod vorbis;
mod wav;

pub(super) use damage::DamageLog;
use damage::format_truncation_warning;
pub(super) use matroska::MatroskaReader;
pub(super) use sniff::{Container, detect_container};
pub(super) use timeline::Synchronizer;

use super::error::DecodeError;
use super::stream::ByteStream;
use super::{RATES, RateError, RawFormat};

/// The most channels that a recording may have.
const MAX_CHANNELS: usize = 1024;

/// The WAV sample type that holds a recording's samples.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum SampleFormat {
    /// 8-bit integers.
    Int8,
    /// 16-bit integers. Lossy formats, mu-law and A-law count as this.
    Int16,
    /// 24-bit integers.
    Int24,
    /// 32-bit integers, of which an `f32` keeps the 24 most significant bits.
    Int32,
    /// 32-bit floats. 64-bit floats count as this.
    Float32,
}

impl SampleFormat {
    /// The size of one sample in bits.
    pub fn get_bit_depth(self) -> u16 {
        match self {
            Self::Int8 => 8,
            Self::Int16 => 16,
            Self::Int24 => 24,
            Self::Int32 | Self::Float32 => 32,
        }
    }
}

/// The shape of a recording's samples.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) struct Layout {
    pub rate: u32,
    pub channels: usize,
    pub format: SampleFormat,
    /// The channels' speaker positions as in an extensible WAV header, if the format declares them.
    pub speaker_mask: Option<u32>,
}

impl Layout {
    pub fn new(rate: u32, channels: usize, format: SampleFormat) -> Result<Self, String> {
        if !RATES.contains(&rate) {
            Err(RateError { rate }.to_string())
        } else if !(1..=MAX_CHANNELS).contains(&channels) {
            Err(format!("a count of {channels} channels is outside 1 to {MAX_CHANNELS}"))
        } else {
            Ok(Self { rate, channels, format, speaker_mask: None })
        }
    }

    pub fn validate_channel(self, channel: Option<usize>) -> Result<(), DecodeError> {
        let count = self.channels;
        let Some(index) = channel.filter(|&index| index >= count) else { return Ok(()) };
        Err(format!("there is no channel {index}: it has {count}, counted from 0").into())
    }

    /// Declares the speaker positions that the channel count implies in FLAC, Vorbis and AAC.
    fn with_default_speakers(self) -> Self {
        Self { speaker_mask: get_default_speaker_mask(self.channels), ..self }
    }
}

/// Returns the WAV speaker mask of 3.0, quadraphonic, 5.0, 5.1, 6.1 or 7.1 audio.
pub(super) fn get_default_speaker_mask(channel_count: usize) -> Option<u32> {
    [0x7, 0x33, 0x37, 0x3f, 0x70f, 0x63f].get(channel_count.checked_sub(3)?).copied()
}

/// A part of a recording.
#[derive(Default)]
pub(super) struct Block {
    /// The frames of silence that precede `samples`.
    pub gap_frame_count: u64,
    /// Whole interleaved frames.
    pub samples: Vec<f32>,
    /// The start of `samples` in seconds, from a reader that a [`Synchronizer`] wraps.
    pub timestamp: f64,
    pub warnings: Vec<String>,
}

/// A recording that is being decoded.
pub(super) trait SampleReader: Send {
    /// Returns the layout of the last block, or of the first one before any is read.
    fn get_layout(&self) -> Layout;

    /// Returns whether the samples are known to be finite and of moderate magnitude.
    fn has_bounded_samples(&self) -> bool {
        false
    }

    /// Fills `block`, which has no gap and no samples and may stay so. Returns false at the end.
    fn read_block(&mut self, block: &mut Block) -> Result<bool, DecodeError>;
}

/// The result of reading a header.
pub(super) enum Opened {
    Native(Box<dyn SampleReader>),
    /// A format for ffmpeg, with the stream unless a decoder has consumed it.
    Foreign {
        name: String,
        format: SampleFormat,
        stream: Option<ByteStream>,
    },
}

impl Opened {
    fn for_ffmpeg(name: impl Into<String>, stream: ByteStream) -> Self {
        Self::Foreign { name: name.into(), format: SampleFormat::Int16, stream: Some(stream) }
    }
}

/// Reads the header of a stream that [`detect_container`] found to be `container`.
pub(super) fn open_reader(
    container: Container,
    stream: ByteStream,
    audio_stream: Option<usize>,
) -> Result<Opened, DecodeError> {
    const RAW_HINT: &str = "(for raw samples, give --raw-rate)";
    let opened = match container {
        Container::Wav => wav::open(stream, payload::LengthPolicy::Advisory),
        Container::ArchivedWav => wav::open(stream, payload::LengthPolicy::Exact),
        Container::Aiff => aiff::open(stream),
        Container::Sphere => sphere::open(stream),
        Container::Ogg => vorbis::open(stream, audio_stream),
        Container::Mpeg => mpeg::open(stream),
        Container::Flac => container::open_flac(stream, container::Kind::Flac),
        Container::OggFlac => container::open_flac(stream, container::Kind::OggFlac),
        Container::Mp4 => return container::open_mp4(stream, audio_stream),
        Container::Raw(RawFormat { rate, channels, encoding }) => {
            pcm::open(payload::Payload::until_end(stream), rate, channels, None, encoding)
        }
        Container::Foreign(name, format) => {
            Ok(Opened::Foreign { name: name.to_owned(), format, stream: Some(stream) })
        }
        Container::Timestamped(name) => Ok(Opened::for_ffmpeg(name, stream)),
        Container::MpegSystems => {
            Ok(Opened::for_ffmpeg(format!("an MPEG stream {RAW_HINT}"), stream))
        }
        Container::Unknown => {
            Ok(Opened::for_ffmpeg(format!("an unrecognised format {RAW_HINT}"), stream))
        }
    }?;
    match (opened, audio_stream) {
        (Opened::Native(_), Some(index @ 1..)) => Err(DecodeError::missing_stream(index)),
        (opened, _) => Ok(opened),
    }
}
