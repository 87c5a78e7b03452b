//! NIST SPHERE headers, as on TIMIT and Switchboard.

use std::str::FromStr;

use super::payload::{LengthPolicy, Payload};
use super::{Opened, pcm};
use crate::audio::RawEncoding;
use crate::audio::error::DecodeError;
use crate::audio::stream::ByteStream;

const MAX_HEADER_LEN: usize = 32 * 1024;

/// Lines of `name -type value`.
struct Header(String);

impl Header {
    fn get_field(&self, name: &str) -> Option<&str> {
        self.0.lines().take_while(|line| line.trim() != "end_head").find_map(|line| {
            let mut words = line.split_whitespace();
            words.next().filter(|&first| first == name).and(words.nth(1))
        })
    }

    fn read_number<T: FromStr>(&self, name: &str) -> Result<T, DecodeError> {
        let number = self.get_field(name).and_then(|text| text.parse().ok());
        number.ok_or_else(|| format!("the SPHERE header has no valid {name}").into())
    }
}

pub(super) fn open(mut stream: ByteStream) -> Result<Opened, DecodeError> {
    const HEADER_ERROR: &str = "the SPHERE header is damaged or cut short";
    let len = stream.peek(16)?.get(8..16).and_then(|digits| str::from_utf8(digits).ok());
    let len = len.and_then(|digits| digits.trim().parse().ok());
    let len: usize = len.filter(|&len| len <= MAX_HEADER_LEN).ok_or(HEADER_ERROR)?;
    let bytes = stream.peek(len)?.get(..len).ok_or(HEADER_ERROR)?;
    let header = Header(String::from_utf8_lossy(bytes).into_owned());

    let big_endian =
        header.get_field("sample_byte_format").is_some_and(|order| order.ends_with('0'));
    let (width, encoding) = match header.get_field("sample_coding").unwrap_or("pcm") {
        "ulaw" | "mu-law" => (1, RawEncoding::Mulaw),
        "alaw" => (1, RawEncoding::Alaw),
        "pcm" if header.get_field("sample_byte_format").is_none_or(|order| order.len() <= 4) => {
            let width = header.read_number("sample_n_bytes")?;
            (width, pcm::get_signed_encoding(width, big_endian).ok_or(HEADER_ERROR)?)
        }
        coding => {
            return Ok(Opened::for_ffmpeg(format!("SPHERE coded as {coding:?}"), stream));
        }
    };
    let rate = header.read_number::<f64>("sample_rate")?.round() as u32;
    let channels: usize = header.read_number("channel_count")?;
    stream.consume(len);
    let payload = match header.read_number::<u64>("sample_count") {
        Ok(frames) => {
            let len = frames.saturating_mul(width as u64).saturating_mul(channels as u64);
            Payload::with_declared_length(stream, len, LengthPolicy::Advisory)
        }
        // Writers to a pipe leave it out.
        Err(_) => Payload::until_end(stream),
    };
    pcm::open(payload, rate, channels, None, encoding)
}
