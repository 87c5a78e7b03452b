//! Seeded test signals at 16 kHz.

use std::path::Path;

use gmmvad::audio::{SampleFormat, WavWriter};

pub use crate::signals::generate_noise;

/// Writes a float WAV file, creating its directory.
pub fn write_wav(path: &Path, samples: &[f32]) {
    let mut wav = WavWriter::create(path, 16_000, 1, SampleFormat::Float32).unwrap();
    wav.write(samples).unwrap();
    wav.finish().unwrap();
}
