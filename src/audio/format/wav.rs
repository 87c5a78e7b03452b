//! WAV headers: RIFF, big-endian RIFX, and 64-bit RF64.
//!
//! hound and symphonia refuse the last two, false lengths and several real mu-law headers.

use super::adpcm::{self, AdpcmVariant};
use super::chunks::{Fields, find_chunk};
use super::payload::{LengthPolicy, Payload};
use super::{Layout, Opened, SampleFormat, pcm};
use crate::audio::RawEncoding;
use crate::audio::error::DecodeError;
use crate::audio::stream::ByteStream;

const INTEGER: u16 = 0x0001;
const MS_ADPCM: u16 = 0x0002;
const FLOAT: u16 = 0x0003;
const A_LAW: u16 = 0x0006;
const MU_LAW: u16 = 0x0007;
const IMA_ADPCM: u16 = 0x0011;
const GSM: u16 = 0x0031;
const MP3: u16 = 0x0055;
const EXTENSIBLE: u16 = 0xfffe;

/// The `fmt ` chunk.
struct Format {
    tag: u16,
    channels: u16,
    rate: u32,
    block_len: usize,
    bits: usize,
    speaker_mask: Option<u32>,
}

impl Format {
    fn parse(fields: Fields) -> Result<Self, DecodeError> {
        let mut tag = fields.read_number(0, 2)? as u16;
        let mut speaker_mask = None;
        if tag == EXTENSIBLE {
            speaker_mask = Some(fields.read_number(20, 4)? as u32);
            // The tag starts a GUID: as two bytes from sox, as four from libsndfile.
            tag = (fields.read_number(24, 2)? | fields.read_number(26, 2)?) as u16;
        }
        let format = Self {
            tag,
            speaker_mask,
            channels: fields.read_number(2, 2)? as u16,
            rate: fields.read_number(4, 4)? as u32,
            block_len: fields.read_number(12, 2)? as usize,
            bits: fields.read_number(14, 2)? as usize,
        };
        Layout::new(format.rate, format.channels.into(), SampleFormat::Int16)?;
        Ok(format)
    }

    /// The encoding, if the samples are not compressed.
    fn get_encoding(&self, big_endian: bool) -> Result<Option<RawEncoding>, DecodeError> {
        let Self { tag, bits, block_len, .. } = *self;
        let (channels, width) = (usize::from(self.channels), bits.div_ceil(8));
        let encoding = match (tag, width, big_endian) {
            (A_LAW, ..) => return Ok(Some(RawEncoding::Alaw)),
            (MU_LAW, ..) => return Ok(Some(RawEncoding::Mulaw)),
            (INTEGER, 1, _) => Some(RawEncoding::U8),
            (INTEGER, ..) => pcm::get_signed_encoding(width, big_endian),
            (FLOAT, 4, false) => Some(RawEncoding::F32le),
            (FLOAT, 4, true) => Some(RawEncoding::F32be),
            (FLOAT, 8, false) => Some(RawEncoding::F64le),
            (FLOAT, 8, true) => Some(RawEncoding::F64be),
            (FLOAT, ..) => None,
            _ => return Ok(None),
        };
        // A wrong block size is common and harmless, but 24 bits in four bytes may be at either end.
        if encoding.is_none() || (width == 3 && block_len == 4 * channels) {
            return Err(DecodeError::Invalid(format!(
                "the WAV header states {bits}-bit samples in frames of {block_len} bytes, \
                 which cannot be read"
            )));
        }
        Ok(encoding)
    }
}

pub(super) fn open(mut stream: ByteStream, policy: LengthPolicy) -> Result<Opened, DecodeError> {
    let big_endian = match stream.peek(12)? {
        [b'R', b'I', b'F', b'X', ..] => true,
        [b'R', b'I', b'F', b'F', ..] | [b'R', b'F', b'6', b'4', ..] => false,
        [b'B', b'W', b'6', b'4', ..] => false,
        _ => return Err("no WAV header starts here".into()),
    };
    let (format, len) = find_data(&mut stream, big_endian)?;
    let Format { tag, rate, channels, block_len, bits, speaker_mask } = format;
    if let Some(encoding) = format.get_encoding(big_endian)? {
        let payload = Payload::with_declared_length(stream, len, policy);
        return pcm::open(payload, rate, channels.into(), speaker_mask, encoding);
    }
    let variant = match tag {
        _ if big_endian => {
            return Err("compressed RIFX cannot be read; convert it with sox".into());
        }
        IMA_ADPCM if bits == 4 && channels <= 2 => AdpcmVariant::Ima,
        MS_ADPCM if bits == 4 && channels <= 2 => AdpcmVariant::Microsoft,
        GSM => return Ok(Opened::for_ffmpeg("GSM in WAV", stream)),
        MP3 => return Ok(Opened::for_ffmpeg("MP3 in WAV", stream)),
        _ => return Ok(Opened::for_ffmpeg(format!("WAV with codec {tag:#06x}"), stream)),
    };
    let payload = Payload::with_declared_length(stream, len, policy);
    adpcm::open(payload, rate, channels, variant, block_len)
}

/// Reads up to the first sample. Returns the format and the stated number of sample bytes.
fn find_data(stream: &mut ByteStream, big_endian: bool) -> Result<(Format, u64), DecodeError> {
    let (mut format, mut rf64_len) = (None, None);
    let len = find_chunk(b"data", stream, big_endian, |name, fields| {
        match name {
            b"fmt " => format = Some(Format::parse(fields)?),
            b"ds64" => rf64_len = Some(fields.read_number(8, 8)?),
            _ => {}
        }
        Ok(())
    })?;
    let format = format.ok_or("no fmt chunk precedes the samples")?;
    Ok((format, rf64_len.filter(|_| len == u64::from(u32::MAX)).unwrap_or(len)))
}
