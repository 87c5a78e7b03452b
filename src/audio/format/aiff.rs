//! AIFF and AIFF-C headers. Symphonia refuses the ones that ffmpeg writes to a pipe.

use super::chunks::{Fields, find_chunk};
use super::payload::{LengthPolicy, Payload};
use super::{Opened, pcm};
use crate::audio::RawEncoding;
use crate::audio::error::DecodeError;
use crate::audio::stream::ByteStream;

/// The `COMM` chunk.
struct Format {
    channels: usize,
    rate: u32,
    /// The encoding, or else the name of the compression.
    encoding: Result<RawEncoding, [u8; 4]>,
}

impl Format {
    fn parse(fields: Fields, is_aifc: bool) -> Result<Self, DecodeError> {
        // An 80-bit float: a biased exponent, then a mantissa with its leading one.
        let exponent = fields.read_number(8, 2)? as i32 - 16_383 - 63;
        let rate = (fields.read_number(10, 8)? as f64 * 2f64.powi(exponent)).round() as u32;
        let width = fields.read_number(6, 2)?.div_ceil(8) as usize;
        let name =
            if is_aifc { (fields.read_number(18, 4)? as u32).to_be_bytes() } else { *b"NONE" };
        let encoding = match &name.map(|c| c.to_ascii_lowercase()) {
            b"none" | b"twos" | b"in24" | b"in32" => pcm::get_signed_encoding(width, true),
            b"sowt" => pcm::get_signed_encoding(width, false),
            b"raw " => Some(RawEncoding::U8),
            b"fl32" => Some(RawEncoding::F32be),
            b"fl64" => Some(RawEncoding::F64be),
            b"ulaw" => Some(RawEncoding::Mulaw),
            b"alaw" => Some(RawEncoding::Alaw),
            _ => None,
        };
        let channels = fields.read_number(0, 2)? as usize;
        Ok(Self { channels, rate, encoding: encoding.ok_or(name) })
    }
}

pub(super) fn open(mut stream: ByteStream) -> Result<Opened, DecodeError> {
    let is_aifc = stream.peek(12)?.get(8..12) == Some(b"AIFC");
    let mut format = None;
    let len = find_chunk(b"SSND", &mut stream, true, |name, fields| {
        if name == b"COMM" {
            format = Some(Format::parse(fields, is_aifc)?);
        }
        Ok(())
    })?;
    let Some(Format { channels, rate, encoding }) = format else {
        return Ok(Opened::for_ffmpeg("AIFF with its header after the samples", stream));
    };
    let encoding = match encoding {
        Ok(encoding) => encoding,
        Err(name) => {
            let name = format!("AIFF with codec {}", name.escape_ascii());
            return Ok(Opened::for_ffmpeg(name, stream));
        }
    };
    let preamble = 8 + Fields { bytes: stream.peek(8)?, big_endian: true }.read_number(0, 4)?;
    stream.skip(preamble)?;
    let payload =
        Payload::with_declared_length(stream, len.saturating_sub(preamble), LengthPolicy::Advisory);
    pcm::open(payload, rate, channels, None, encoding)
}
