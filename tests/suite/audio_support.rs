//! Signals, hand-built WAV files and readers for the audio tests.

use std::path::{Path, PathBuf};

use gmmvad::audio::{AudioError, Decoder, ReadOptions, SampleFormat, Source};

pub use crate::signals::{compute_rms_difference, generate_chirp};

/// A file made by `tests/data/audio/make.sh`.
pub fn get_audio_fixture(name: &str) -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/data/audio").join(name)
}

/// A WAV header with any claims at all, followed by `data`.
pub fn build_wav(
    tag: u16,
    channels: u16,
    rate: u32,
    bits: u16,
    claimed: u32,
    data: &[u8],
) -> Vec<u8> {
    let frame_len = channels.wrapping_mul(bits / 8);
    let parts: [&[u8]; 12] = [
        b"RIFF",
        &claimed.wrapping_add(36).to_le_bytes(),
        b"WAVEfmt \x10\0\0\0",
        &tag.to_le_bytes(),
        &channels.to_le_bytes(),
        &rate.to_le_bytes(),
        &rate.wrapping_mul(frame_len.into()).to_le_bytes(),
        &frame_len.to_le_bytes(),
        &bits.to_le_bytes(),
        b"data",
        &claimed.to_le_bytes(),
        data,
    ];
    parts.concat()
}

/// Everything that a [`Decoder`] gave.
#[derive(Debug)]
pub struct Decoded {
    pub samples: Vec<f32>,
    pub rate: u32,
    pub channels: usize,
    pub format: SampleFormat,
    pub warnings: String,
}

pub fn decode_source(source: &Source, options: &ReadOptions) -> Result<Decoded, AudioError> {
    let mut decoder = Decoder::open(source, options)?;
    let mut samples = Vec::new();
    while let Some(block) = decoder.next_block()? {
        samples.extend_from_slice(block);
    }
    let (rate, channels, format) =
        (decoder.get_sample_rate(), decoder.get_channel_count(), decoder.get_sample_format());
    Ok(Decoded {
        samples,
        rate,
        channels,
        format,
        warnings: decoder.get_warnings().iter().map(|warning| format!("{warning}\n")).collect(),
    })
}

pub fn decode_file(path: &Path) -> Result<Decoded, AudioError> {
    decode_source(&Source::File(path.to_owned()), &ReadOptions::default())
}

/// Decodes a shell command's output.
pub fn decode_command(command: &str) -> Result<Decoded, AudioError> {
    let options = ReadOptions { allow_commands: true, ..Default::default() };
    decode_source(&Source::Command(command.to_owned()), &options)
}

/// Decodes `path` through a pipe.
pub fn decode_piped(path: &Path) -> Result<Decoded, AudioError> {
    decode_command(&format!("cat '{}'", path.display()))
}

/// Saves `bytes` in a file called `clip….wav`, which is removed when the result is dropped.
pub fn save_bytes(bytes: &[u8]) -> tempfile::TempPath {
    let file = tempfile::Builder::new().prefix("clip").suffix(".wav").tempfile().unwrap();
    std::fs::write(&file, bytes).unwrap();
    file.into_temp_path()
}
