//! Reading a recording a second time.

use std::fs::File;
use std::io::{Read, Seek, SeekFrom, Write};
use std::ops::Range;
use std::path::Path;

use super::ExtractError;
use crate::audio::{Decoder, ReadOptions, Source, WavWriter};

/// Samples that are read from a copy at once.
const BLOCK_SAMPLE_COUNT: u64 = 1 << 14;

/// Where the second pass reads a recording from.
#[derive(Debug)]
pub(super) enum ReplaySource {
    File(Source, ReadOptions),
    /// A pipe's decoded samples. The file has no name, so it cannot be left behind.
    Copy(File),
}

impl ReplaySource {
    pub fn new(source: &Source, options: &ReadOptions) -> Result<Self, ExtractError> {
        // Reading an excerpt again would decode its recording from the start.
        if source.get_path().is_some_and(Path::is_file) && !matches!(source, Source::Excerpt(_)) {
            return Ok(Self::File(source.clone(), options.clone()));
        }
        tempfile::tempfile().map(Self::Copy).map_err(ExtractError::Copy)
    }

    /// Receives each block of the first pass.
    pub fn record_block(&mut self, block: &[f32]) -> Result<(), ExtractError> {
        let Self::Copy(file) = self else { return Ok(()) };
        file.write_all(bytemuck::cast_slice(block)).map_err(ExtractError::Copy)
    }

    pub fn start_replay(&self, rate: u32, channels: usize) -> Result<Replay<'_>, ExtractError> {
        let reader = match self {
            Self::Copy(file) => Reader::Copy(file),
            Self::File(source, options) => {
                let decoder = Box::new(Decoder::open(source, options)?);
                if (decoder.get_sample_rate(), decoder.get_channel_count()) != (rate, channels) {
                    return Err(ExtractError::Changed(source.clone()));
                }
                Reader::Decoded(decoder, source)
            }
        };
        Ok(Replay { reader, channels: channels as u64, block: Vec::new(), block_start: 0 })
    }
}

enum Reader<'a> {
    Decoded(Box<Decoder>, &'a Source),
    Copy(&'a File),
}

/// The second pass, which only moves forward.
pub(super) struct Replay<'a> {
    reader: Reader<'a>,
    channels: u64,
    block: Vec<f32>,
    /// The interleaved samples before `block`.
    block_start: u64,
}

impl Replay<'_> {
    /// Appends all channels of `piece` to `writer`.
    pub fn copy_piece(
        &mut self,
        piece: &Range<u64>,
        writer: &mut WavWriter,
    ) -> Result<(), ExtractError> {
        let mut remaining = piece.start * self.channels..piece.end * self.channels;
        while !remaining.is_empty() {
            let block_end = self.block_start + self.block.len() as u64;
            if remaining.start < block_end {
                let end = remaining.end.min(block_end);
                let get_index = |sample: u64| (sample - self.block_start) as usize;
                writer.write(&self.block[get_index(remaining.start)..get_index(end)])?;
                remaining.start = end;
            } else {
                self.read_block_towards(&remaining)?;
            }
        }
        Ok(())
    }

    /// Reads a block that is nearer to `requested`, or in it.
    fn read_block_towards(&mut self, requested: &Range<u64>) -> Result<(), ExtractError> {
        match &mut self.reader {
            Reader::Decoded(decoder, source) => {
                self.block_start += self.block.len() as u64;
                let block = decoder.next_block()?;
                block
                    .ok_or_else(|| ExtractError::Changed((*source).clone()))?
                    .clone_into(&mut self.block);
                Ok(())
            }
            Reader::Copy(file) => {
                self.block_start = requested.start;
                self.block.resize(
                    (requested.end - requested.start).min(BLOCK_SAMPLE_COUNT) as usize,
                    0.0,
                );
                file.seek(SeekFrom::Start(requested.start * size_of::<f32>() as u64))
                    .and_then(|_| file.read_exact(bytemuck::cast_slice_mut(&mut self.block)))
                    .map_err(ExtractError::Copy)
            }
        }
    }
}
