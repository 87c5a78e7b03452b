//! Writing WAV files, atomically.

use std::io::{self, Seek, SeekFrom, Write};
use std::path::Path;

use super::format::Layout;
use super::{AudioError, ExtractionTag, SampleFormat};
use crate::InvalidInput;
use crate::files::{AtomicFile, FileError};

/// Writes a WAV file, which appears under its name at [`finish`](Self::finish).
///
/// Integer samples of up to 24 bits that came from a [`Decoder`](super::Decoder) are written back
/// bit for bit. A pipe gets the usual header for a stream of unknown length.
#[derive(Debug)]
pub struct WavWriter {
    file: AtomicFile,

    layout: Layout,
    header_size: u32,
    /// The bytes so far, header included.
    byte_count: u32,
    bytes: Vec<u8>,
}

impl WavWriter {
    /// Starts writing `path`.
    pub fn create(
        path: &Path,
        rate: u32,
        channels: usize,
        format: SampleFormat,
    ) -> Result<Self, AudioError> {
        Self::new(AtomicFile::create(path)?, rate, channels, format, None)
    }

    /// Starts writing `file`, with the chunk of `tag` before the samples.
    pub fn new(
        mut file: AtomicFile,
        rate: u32,
        channels: usize,
        format: SampleFormat,
        tag: Option<&ExtractionTag>,
    ) -> Result<Self, AudioError> {
        let path = &file.get_path().to_owned();
        let layout = Layout::new(rate, channels, format)
            .map_err(|message| InvalidInput::new(path, message))?;
        let sample_format = match format {
            SampleFormat::Float32 => hound::SampleFormat::Float,
            _ => hound::SampleFormat::Int,
        };
        let (channels, bits_per_sample) = (channels as u16, format.get_bit_depth());
        let mut header =
            hound::WavSpec { channels, sample_rate: rate, bits_per_sample, sample_format }
                .into_header_for_infinite_file();
        // The header ends with the data chunk's id and size.
        let data_offset = header.len() - 8;
        let chunk = tag.map_or_default(ExtractionTag::encode_chunk);
        header.splice(data_offset..data_offset, chunk);
        file.write_all(&header).map_err(FileError::with_path(path))?;
        let byte_count = header.len() as u32;
        Ok(Self { file, layout, header_size: byte_count, byte_count, bytes: Vec::new() })
    }

    /// Appends interleaved samples. Integer formats clip at full scale.
    pub fn write(&mut self, samples: &[f32]) -> Result<(), AudioError> {
        let byte_count =
            u64::from(self.byte_count) + samples.len() as u64 * u64::from(self.get_sample_size());
        self.byte_count = u32::try_from(byte_count)
            .map_err(|_| self.create_error("a WAV file cannot exceed 4 GiB; write it in parts"))?;
        for chunk in samples.chunks(16 * 1024) {
            crate::simd::vectorized!(encode_samples(self.layout.format, chunk, &mut self.bytes));
            self.file.write_all(&self.bytes).map_err(FileError::with_path(self.file.get_path()))?;
        }
        Ok(())
    }

    /// Completes the file and gives it its name.
    pub fn finish(self) -> Result<(), AudioError> {
        Ok(self.into_file()?.commit()?)
    }

    /// Completes the file, and leaves committing it to the caller.
    pub fn into_file(mut self) -> Result<AtomicFile, AudioError> {
        let data_size = self.byte_count - self.header_size;
        if !data_size.is_multiple_of(self.get_sample_size() * self.layout.channels as u32) {
            return Err(self.create_error("the last frame lacks some of its channels"));
        }
        match self.write_lengths(data_size) {
            Err(cause) if cause.kind() == io::ErrorKind::NotSeekable => {}
            result => result.map_err(FileError::with_path(self.file.get_path()))?,
        }
        Ok(self.file)
    }

    fn write_lengths(&mut self, data_size: u32) -> io::Result<()> {
        let padding = data_size % 2;
        for (offset, byte_count) in
            [(4, self.byte_count - 8 + padding), (self.header_size - 4, data_size)]
        {
            self.file.seek(SeekFrom::Start(offset.into()))?;
            self.file.write_all(&byte_count.to_le_bytes())?;
        }
        self.file.seek(SeekFrom::Start(self.byte_count.into()))?;
        self.file.write_all(&[0][..padding as usize])
    }

    fn get_sample_size(&self) -> u32 {
        u32::from(self.layout.format.get_bit_depth() / 8)
    }

    fn create_error(&self, message: &str) -> AudioError {
        InvalidInput::new(self.file.get_path(), message).into()
    }
}

/// Replaces `bytes` with the encoded samples.
#[inline(always)]
fn encode_samples(format: SampleFormat, samples: &[f32], bytes: &mut Vec<u8>) {
    #[inline(always)]
    fn encode_each<const N: usize>(
        samples: &[f32],
        bytes: &mut Vec<u8>,
        encode: impl Fn(f32) -> [u8; N],
    ) {
        bytes.resize(samples.len() * N, 0);
        for (slot, &sample) in bytes.as_chunks_mut().0.iter_mut().zip(samples) {
            *slot = encode(sample);
        }
    }
    /// The low `N` bytes of the nearest integer.
    #[inline(always)]
    fn encode_integer<const N: usize>(sample: f32) -> [u8; N] {
        // Adding this rounds a float and leaves the integer in its low bits. Unlike a cast, which
        // must saturate, that is vectorised.
        const ROUNDER: f64 = (3u64 << 51) as f64;
        let scale = f64::from(1u32 << (8 * N - 1));
        let bits = ((f64::from(sample) * scale).clamp(-scale, scale - 1.0) + ROUNDER).to_bits();
        std::array::from_fn(|index| bits.to_le_bytes()[index])
    }
    match format {
        SampleFormat::Int8 => {
            encode_each(samples, bytes, |sample| [encode_integer::<1>(sample)[0] ^ 0x80])
        }
        SampleFormat::Int16 => encode_each(samples, bytes, encode_integer::<2>),
        SampleFormat::Int24 => encode_each(samples, bytes, encode_integer::<3>),
        SampleFormat::Int32 => encode_each(samples, bytes, encode_integer::<4>),
        SampleFormat::Float32 => encode_each(samples, bytes, f32::to_le_bytes),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn exceeding_4_gib_fails_and_leaves_no_file() {
        let directory = tempfile::tempdir().unwrap();
        let path = directory.path().join("long.wav");
        let mut writer = WavWriter::create(&path, 16_000, 1, SampleFormat::Int16).unwrap();
        writer.byte_count = u32::MAX - 3;
        writer.write(&[0.0]).unwrap();
        assert!(writer.write(&[0.0]).unwrap_err().to_string().contains("4 GiB"));
        drop(writer);
        assert_eq!(directory.path().read_dir().unwrap().count(), 0);
    }
}
