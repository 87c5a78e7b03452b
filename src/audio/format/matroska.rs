//! Reads the stream that ffmpeg is asked to write: one track of 32-bit floats in Matroska.
//!
//! WAV would lose the timestamps. Users' own Matroska files are read by ffmpeg, not here.

use super::chunks::Fields;
use super::{Block, Layout, SampleFormat, SampleReader, pcm};
use crate::audio::RawEncoding;
use crate::audio::error::DecodeError;
use crate::audio::stream::ByteStream;

/// Segment, Tracks, TrackEntry, Audio, Cluster and BlockGroup, whose children are read in sequence.
const PARENT_IDS: [u64; 6] = [0x1853_8067, 0x1654_ae6b, 0xae, 0xe1, 0x1f43_b675, 0xa0];
const CHANNEL_COUNT_ID: u64 = 0x9f;
const SAMPLE_RATE_ID: u64 = 0xb5;
const CLUSTER_TIMESTAMP_ID: u64 = 0xe7;
const BLOCK_IDS: [u64; 2] = [0xa1, 0xa3];

/// The track number, a 16-bit timestamp relative to the cluster, and flags.
const BLOCK_HEADER_SIZE: usize = 4;
const MAX_ELEMENT_SIZE: u64 = 1 << 28;

pub(in crate::audio) struct MatroskaReader {
    stream: ByteStream,
    layout: Layout,
    cluster_milliseconds: u64,
}

/// Reads a variable-length integer, and returns it with and without its length marker.
fn read_varint(stream: &mut ByteStream) -> Result<Option<(u64, u64)>, DecodeError> {
    let Some(first) = stream.peek(1)?.first() else { return Ok(None) };
    let size = (first.leading_zeros() as usize + 1).min(8);
    let value = Fields { bytes: stream.peek(size)?, big_endian: true }.read_number(0, size).ok();
    stream.skip(size as u64)?;
    Ok(value.map(|value| (value, value & !(1 << (7 * size)))))
}

/// Advances to the contents of the next element that has no children. Returns its id and size.
fn find_leaf(stream: &mut ByteStream) -> Result<Option<(u64, usize)>, DecodeError> {
    while let (Some((id, _)), Some((_, size))) = (read_varint(stream)?, read_varint(stream)?) {
        if !PARENT_IDS.contains(&id) {
            let is_whole =
                size <= MAX_ELEMENT_SIZE && stream.peek(size as usize)?.len() as u64 >= size;
            return Ok(is_whole.then_some((id, size as usize)));
        }
    }
    Ok(None)
}

fn peek_integer(stream: &mut ByteStream, size: usize) -> Result<u64, DecodeError> {
    Fields { bytes: stream.peek(size)?, big_endian: true }.read_number(0, size)
}

impl MatroskaReader {
    /// Reads the header. The recording reports `format` as its sample type.
    pub fn open(mut stream: ByteStream, format: SampleFormat) -> Result<Self, DecodeError> {
        let (mut rate, mut channel_count) = (None, None);
        while let Some((id, size)) = find_leaf(&mut stream)? {
            match id {
                SAMPLE_RATE_ID => {
                    rate = Some(f64::from_bits(peek_integer(&mut stream, size)?) as u32)
                }
                CHANNEL_COUNT_ID => channel_count = Some(peek_integer(&mut stream, size)? as usize),
                _ => {}
            }
            stream.consume(size);
            if let (Some(rate), Some(channel_count)) = (rate, channel_count) {
                let layout = Layout::new(rate, channel_count, format)?.with_default_speakers();
                return Ok(Self { stream, layout, cluster_milliseconds: 0 });
            }
        }
        Err("ffmpeg wrote no audio header".into())
    }
}

impl SampleReader for MatroskaReader {
    fn get_layout(&self) -> Layout {
        self.layout
    }

    fn read_block(&mut self, block: &mut Block) -> Result<bool, DecodeError> {
        let Some((id, size)) = find_leaf(&mut self.stream)? else { return Ok(false) };
        if id == CLUSTER_TIMESTAMP_ID {
            self.cluster_milliseconds = peek_integer(&mut self.stream, size)?;
        } else if BLOCK_IDS.contains(&id)
            && let Some((header, data)) =
                self.stream.peek(size)?[..size].split_first_chunk::<BLOCK_HEADER_SIZE>()
        {
            let offset = i16::from_be_bytes([header[1], header[2]]);
            block.timestamp = (self.cluster_milliseconds as f64 + f64::from(offset)) / 1000.0;
            let byte_count = data.len() - data.len() % (size_of::<f32>() * self.layout.channels);
            pcm::decode_samples(RawEncoding::F32le, &data[..byte_count], &mut block.samples);
        }
        self.stream.consume(size);
        Ok(true)
    }
}
