//! The audio that scenes are mixed from, in a temporary file so that a corpus of any size fits.

use std::fs::File;
use std::io::{self, Read, Seek, SeekFrom, Write};
use std::ops::Range;
use std::path::PathBuf;
use std::sync::{Mutex, PoisonError};

use super::SECOND;
use super::signal::{compute_rms, find_peak};
use crate::files::{FileError, create_scratch_file};

/// Audio scaled to fill 16 bits.
pub(super) struct Clip {
    pub samples: Vec<i16>,
    /// Its RMS level.
    pub level: f32,
}

impl Clip {
    pub fn new(samples: &[f32]) -> Self {
        let gain = 32_000.0 / find_peak(samples);
        Self {
            samples: samples
                .iter()
                .map(|sample| (sample * gain).round_ties_even() as i16)
                .collect(),
            level: compute_rms(samples) * gain,
        }
    }
}

/// The location of a [`Clip`] in a [`ClipStore`], and its level.
#[derive(Clone, Copy)]
pub(super) struct StoredClip {
    byte_offset: u64,
    pub len: usize,
    pub level: f32,
}

impl StoredClip {
    pub fn get_duration(&self) -> f32 {
        self.len as f32 / SECOND as f32
    }
}

pub(super) struct ClipStore {
    file: Mutex<File>,
    directory: PathBuf,
}

impl ClipStore {
    pub fn new() -> Result<Self, FileError> {
        let (file, directory) = create_scratch_file()?;
        Ok(Self { file: Mutex::new(file), directory })
    }

    /// Names the store's directory in `error`.
    pub fn locate_error(&self, error: io::Error) -> FileError {
        FileError::with_path(&self.directory)(error)
    }

    pub fn append_clip(&self, clip: &Clip) -> io::Result<StoredClip> {
        let mut file = self.file.lock().unwrap_or_else(PoisonError::into_inner);
        let byte_offset = file.seek(SeekFrom::End(0))?;
        file.write_all(bytemuck::cast_slice(&clip.samples))?;
        Ok(StoredClip { byte_offset, len: clip.samples.len(), level: clip.level })
    }

    /// Fills `samples` with those of `clip` from index `start` on.
    pub fn read_samples(
        &self,
        clip: &StoredClip,
        start: usize,
        samples: &mut [i16],
    ) -> io::Result<()> {
        let mut file = self.file.lock().unwrap_or_else(PoisonError::into_inner);
        file.seek(SeekFrom::Start(clip.byte_offset + (start * size_of::<i16>()) as u64))?;
        file.read_exact(bytemuck::cast_slice_mut(samples))
    }
}

impl super::SceneBuilder<'_> {
    /// Returns the samples of `clip` in `range`, which is cut at the clip's end. After a read error
    /// they are zeros, and the scene fails.
    pub(super) fn read_clip(&mut self, clip: &StoredClip, range: Range<usize>) -> Vec<i16> {
        let mut samples = vec![0; range.end.min(clip.len).saturating_sub(range.start)];
        if let Err(error) = self.pools.store.read_samples(clip, range.start, &mut samples) {
            self.read_error = Some(error);
        }
        samples
    }

    /// Returns up to `max_len` samples of `clip` in `range`, resampled by `speed`.
    pub(super) fn resample_clip(
        &mut self,
        clip: &StoredClip,
        range: Range<usize>,
        speed: f32,
        max_len: usize,
    ) -> Vec<f32> {
        let end = range.end.min(range.start + (max_len as f32 * speed) as usize + 8);
        super::signal::resample(&self.read_clip(clip, range.start..end), speed, max_len)
    }
}
