//! Uncompressed samples, mu-law and A-law.

use symphonia::core::audio::conv::FromSample;

use super::payload::Payload;
use super::{Block, Layout, Opened, SampleFormat, SampleReader};
use crate::audio::RawEncoding::{self, *};
use crate::audio::error::DecodeError;

struct Pcm {
    payload: Payload,
    layout: Layout,
    encoding: RawEncoding,
}

pub(super) fn open(
    payload: Payload,
    rate: u32,
    channels: usize,
    speaker_mask: Option<u32>,
    encoding: RawEncoding,
) -> Result<Opened, DecodeError> {
    let format = match encoding {
        U8 | S8 => SampleFormat::Int8,
        S16le | S16be | Mulaw | Alaw => SampleFormat::Int16,
        S24le | S24be => SampleFormat::Int24,
        S32le | S32be => SampleFormat::Int32,
        F32le | F32be | F64le | F64be => SampleFormat::Float32,
    };
    let layout = Layout::new(rate, channels, format)?;
    let layout = Layout { speaker_mask, ..layout };
    Ok(Opened::Native(Box::new(Pcm { payload, layout, encoding })))
}

/// The encoding of signed integers of `width` bytes.
pub(super) fn get_signed_encoding(width: usize, big_endian: bool) -> Option<RawEncoding> {
    let encodings = if big_endian { [S8, S16be, S24be, S32be] } else { [S8, S16le, S24le, S32le] };
    encodings.get(width.checked_sub(1)?).copied()
}

impl SampleReader for Pcm {
    fn get_layout(&self) -> Layout {
        self.layout
    }

    fn has_bounded_samples(&self) -> bool {
        self.layout.format != SampleFormat::Float32
    }

    fn read_block(&mut self, block: &mut Block) -> Result<bool, DecodeError> {
        let Block { samples, warnings, .. } = block;
        let frame_size = self.layout.channels * get_sample_size(self.encoding);
        let bytes = self.payload.peek(frame_size, warnings)?;
        let byte_count = bytes.len() - bytes.len() % frame_size;
        crate::simd::vectorized!(decode_samples(self.encoding, &bytes[..byte_count], samples));
        self.payload.consume(byte_count);
        if byte_count == 0 {
            let bytes_per_second = frame_size as f64 * f64::from(self.layout.rate);
            warnings.extend(self.payload.get_truncation_warning(bytes_per_second));
        }
        Ok(byte_count > 0)
    }
}

fn get_sample_size(encoding: RawEncoding) -> usize {
    match encoding {
        U8 | S8 | Mulaw | Alaw => 1,
        S16le | S16be => 2,
        S24le | S24be => 3,
        S32le | S32be | F32le | F32be => 4,
        F64le | F64be => 8,
    }
}

#[inline(always)]
pub(super) fn decode_samples(encoding: RawEncoding, bytes: &[u8], out: &mut Vec<f32>) {
    #[inline(always)]
    fn decode_each<const N: usize>(
        bytes: &[u8],
        out: &mut Vec<f32>,
        sample: impl Fn([u8; N]) -> f32,
    ) {
        out.extend(bytes.as_chunks().0.iter().map(|&chunk| sample(chunk)));
    }
    let int16 = <f32 as FromSample<i16>>::from_sample;
    let int32 = |value: i32| value as f32 / 2_147_483_648.0;
    match encoding {
        U8 => decode_each(bytes, out, |[a]| int16(i16::from_be_bytes([a ^ 0x80, 0]))),
        S8 => decode_each(bytes, out, |[a]| int16(i16::from_be_bytes([a, 0]))),
        S16le => decode_each(bytes, out, |b| int16(i16::from_le_bytes(b))),
        S16be => decode_each(bytes, out, |b| int16(i16::from_be_bytes(b))),
        S24le => decode_each(bytes, out, |[a, b, c]| int32(i32::from_le_bytes([0, a, b, c]))),
        S24be => decode_each(bytes, out, |[a, b, c]| int32(i32::from_be_bytes([a, b, c, 0]))),
        S32le => decode_each(bytes, out, |b| int32(i32::from_le_bytes(b))),
        S32be => decode_each(bytes, out, |b| int32(i32::from_be_bytes(b))),
        F32le => decode_each(bytes, out, f32::from_le_bytes),
        F32be => decode_each(bytes, out, f32::from_be_bytes),
        F64le => decode_each(bytes, out, |b| f64::from_le_bytes(b) as f32),
        F64be => decode_each(bytes, out, |b| f64::from_be_bytes(b) as f32),
        Mulaw => decode_each(bytes, out, |[code]| int16(expand_mu_law(code))),
        Alaw => decode_each(bytes, out, |[code]| int16(expand_a_law(code))),
    }
}

/// G.711 codes are 8-bit floats: a sign, three bits of exponent and four of mantissa.
#[inline(always)]
fn split_g711(code: u8) -> (bool, u8, i32) {
    (code & 0x80 != 0, (code >> 4) & 7, i32::from(code & 0xf))
}

#[inline(always)]
fn expand_mu_law(code: u8) -> i16 {
    let (negative, exponent, mantissa) = split_g711(!code);
    let magnitude = ((8 * mantissa + 132) << exponent) - 132;
    (if negative { -magnitude } else { magnitude }) as i16
}

#[inline(always)]
fn expand_a_law(code: u8) -> i16 {
    let (positive, exponent, mantissa) = split_g711(code ^ 0x55);
    let magnitude =
        if exponent == 0 { 16 * mantissa + 8 } else { (8 * mantissa + 132) << exponent };
    (if positive { magnitude } else { -magnitude }) as i16
}
