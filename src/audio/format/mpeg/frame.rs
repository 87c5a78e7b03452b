//! Finds the frames of MP3 and of AAC in ADTS.
//!
//! Symphonia's readers do not report skipped bytes or changes of format, and times depend on both.

use std::io;

use crate::audio::format::sniff::get_id3_size;
use crate::audio::stream::ByteStream;

/// Enough bytes for a frame header, or for the size field of a tag.
const PEEK_SIZE: usize = 16;
const ADTS_HEADER_SIZE: usize = 7;

/// A header found by searching is accepted if this many more follow it.
const CONFIRMING_HEADER_COUNT: usize = 2;

/// The search for the first frame ends after this many bytes.
const MAX_LEADING_BYTES: u64 = 1 << 20;

const MPEG_1_KILOBITS: [usize; 14] =
    [32, 40, 48, 56, 64, 80, 96, 112, 128, 160, 192, 224, 256, 320];
const MPEG_2_KILOBITS: [usize; 14] = [8, 16, 24, 32, 40, 48, 56, 64, 80, 96, 112, 128, 144, 160];
const MPEG_1_RATES: [u32; 3] = [44_100, 48_000, 32_000];
const AAC_RATES: [u32; 13] = [
    96_000, 88_200, 64_000, 48_000, 44_100, 32_000, 24_000, 22_050, 16_000, 12_000, 11_025, 8_000,
    7_350,
];

#[derive(Clone, Copy, Debug, PartialEq)]
pub(super) enum Codec {
    Mp3,
    /// Low-complexity AAC with one or two channels and one block in each frame.
    Aac,
    /// Any other AAC, which symphonia does not decode.
    ComplexAac,
}

/// What consecutive frames have in common.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(super) struct StreamFormat {
    pub codec: Codec,
    pub rate: u32,
    pub channel_count: usize,
    /// The samples of one channel in each frame.
    pub samples_per_frame: u64,
}

#[derive(Clone, Copy, Debug)]
pub(in crate::audio::format) struct FrameHeader {
    pub(super) format: StreamFormat,
    /// The size of the frame, including this header.
    pub(super) byte_count: usize,
    /// The offset of what the decoder takes.
    pub(super) packet_offset: usize,
    /// The bit rate of MP3. ADTS has none.
    pub(super) kilobits: Option<usize>,
}

impl FrameHeader {
    /// Parses the header that `bytes` start with, if they do.
    pub fn parse(bytes: &[u8]) -> Option<Self> {
        match *bytes.first_chunk::<ADTS_HEADER_SIZE>()? {
            [0xff, second, third, fourth, ..] if second & 0xe6 == 0xe2 => {
                Self::parse_mp3([second, third, fourth])
            }
            [0xff, rest @ ..] if rest[0] & 0xf6 == 0xf0 => Self::parse_adts(rest),
            _ => None,
        }
    }

    fn parse_mp3(fields: [u8; 3]) -> Option<Self> {
        let (rate_divisor, bit_rates, samples_per_frame) = match fields[0] >> 3 & 3 {
            3 => (1, &MPEG_1_KILOBITS, 1152),
            2 => (2, &MPEG_2_KILOBITS, 576),
            0 => (4, &MPEG_2_KILOBITS, 576),
            _ => return None,
        };
        let kilobits = *bit_rates.get(usize::from(fields[1] >> 4).checked_sub(1)?)?;
        let rate = MPEG_1_RATES.get(usize::from(fields[1] >> 2 & 3))? / rate_divisor;
        let padding = usize::from(fields[1] >> 1 & 1);
        let channel_count = if fields[2] >> 6 == 3 { 1 } else { 2 };
        Some(Self {
            format: StreamFormat { codec: Codec::Mp3, rate, channel_count, samples_per_frame },
            byte_count: samples_per_frame as usize * kilobits * 125 / rate as usize + padding,
            packet_offset: 0,
            kilobits: Some(kilobits),
        })
    }

    fn parse_adts(fields: [u8; 6]) -> Option<Self> {
        let fields = fields.map(usize::from);
        let rate = *AAC_RATES.get(fields[1] >> 2 & 0xf)?;
        let channel_count = (fields[1] & 1) << 2 | fields[2] >> 6;
        let (profile, block_count) = (fields[1] >> 6, 1 + (fields[5] & 3));
        let is_simple = matches!((profile, channel_count, block_count), (1, 1 | 2, 1));
        let codec = if is_simple { Codec::Aac } else { Codec::ComplexAac };
        let byte_count = (fields[2] & 3) << 11 | fields[3] << 3 | fields[4] >> 5;
        let checksum_size = if fields[0] & 1 == 0 { 2 } else { 0 };
        let packet_offset = ADTS_HEADER_SIZE + checksum_size;
        let samples_per_frame = 1024 * block_count as u64;
        let format = StreamFormat { codec, rate, channel_count, samples_per_frame };
        let header = Self { format, byte_count, packet_offset, kilobits: None };
        (byte_count > packet_offset).then_some(header)
    }
}

/// Returns the size of the ID3 or APE tag that `bytes` start with.
fn get_tag_size(bytes: &[u8]) -> Option<u64> {
    match bytes.strip_prefix(b"APETAGEX") {
        Some(rest) => Some(32 + u64::from(u32::from_le_bytes(*rest.get(4..)?.first_chunk()?))),
        None if bytes.starts_with(b"TAG") => Some(128),
        None => get_id3_size(bytes),
    }
}

/// Returns whether `header` is followed by headers of its format, a tag or the end of the stream.
fn is_confirmed(stream: &mut ByteStream, header: FrameHeader) -> io::Result<bool> {
    let mut offset = header.byte_count;
    for index in 0..CONFIRMING_HEADER_COUNT {
        let Some(rest) = stream.peek(offset + PEEK_SIZE)?.get(offset..) else {
            return Ok(index > 0);
        };
        match FrameHeader::parse(rest) {
            Some(next) if next.format == header.format => offset += next.byte_count,
            _ => return Ok(rest.len() < ADTS_HEADER_SIZE || get_tag_size(rest).is_some()),
        }
    }
    Ok(true)
}

/// Advances to the next whole frame. Returns its header and the count of damaged bytes before it.
///
/// `expected` is the format of the previous frame.
pub(super) fn find_frame(
    stream: &mut ByteStream,
    expected: Option<StreamFormat>,
) -> io::Result<Option<(FrameHeader, u64)>> {
    let mut damaged_byte_count = 0;
    while expected.is_some() || damaged_byte_count < MAX_LEADING_BYTES {
        let bytes = stream.peek(PEEK_SIZE)?;
        if bytes.is_empty() {
            break;
        }
        let is_aligned = damaged_byte_count == 0;
        // Three letters occur by chance in damaged data, but a whole ID3v2 header does not.
        if let Some(size) = if is_aligned { get_tag_size(bytes) } else { get_id3_size(bytes) } {
            stream.skip(size)?;
            damaged_byte_count = 0;
        } else if let Some(header) = FrameHeader::parse(bytes)
            && ((is_aligned && Some(header.format) == expected) || is_confirmed(stream, header)?)
        {
            let is_whole = stream.peek(header.byte_count)?.len() >= header.byte_count;
            return Ok(is_whole.then_some((header, damaged_byte_count)));
        } else {
            stream.consume(1);
            damaged_byte_count += 1;
        }
    }
    Ok(None)
}
