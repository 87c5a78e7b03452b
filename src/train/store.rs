//! Training frames on disk, so that memory does not grow with the corpus.

use std::fs::File;
use std::io::{self, Read, Seek, SeekFrom, Write};
use std::ops::Range;
use std::path::PathBuf;
use std::sync::{Mutex, PoisonError};

use serde::{Deserialize, Serialize};

use super::em::FrameSource;
use super::workspace::compute_digest;
use crate::files::{FileError, create_scratch_file};

/// Frames in an anonymous file, which the system removes however the process ends.
pub(super) struct TemporaryFrames {
    directory: PathBuf,
    file: Mutex<File>,
    dim: usize,
    frame_count: usize,
}

/// `frames.json`: the concatenated frames of a class's cache files.
#[derive(Serialize, Deserialize)]
pub(super) struct CachedFrames {
    dim: usize,
    #[serde(rename = "pieces")]
    chunks: Vec<CacheChunk>,
}

#[derive(Serialize, Deserialize)]
struct CacheChunk {
    file: PathBuf,
    /// The byte offset of the first frame in `file`.
    offset: u64,
    /// The frame indices in the concatenation.
    frames: Range<usize>,
    checksum: u32,
}

fn read_values(file: &mut File, offset: u64, values: &mut [f32]) -> io::Result<()> {
    file.seek(SeekFrom::Start(offset))?;
    file.read_exact(bytemuck::cast_slice_mut(values))
}

pub(super) fn count_bytes(frame_count: usize, dim: usize) -> u64 {
    frame_count as u64 * (dim * size_of::<f32>()) as u64
}

impl TemporaryFrames {
    pub fn new(dim: usize) -> Result<Self, FileError> {
        let (file, directory) = create_scratch_file()?;
        Ok(Self { directory, file: Mutex::new(file), dim, frame_count: 0 })
    }

    /// Returns the number of frames in `values`. Every append must precede the first read.
    pub fn append_frames(&mut self, values: &[f32]) -> Result<usize, FileError> {
        let file = self.file.get_mut().unwrap_or_else(PoisonError::into_inner);
        file.write_all(bytemuck::cast_slice(values)).map_err(|cause| {
            let message = format!("{cause}; the frames need free disk space in TMPDIR or --work");
            FileError::with_path(&self.directory)(io::Error::new(cause.kind(), message))
        })?;
        self.frame_count += values.len() / self.dim;
        Ok(values.len() / self.dim)
    }
}

impl FrameSource for TemporaryFrames {
    fn get_shape(&self) -> (usize, usize) {
        (self.frame_count, self.dim)
    }

    fn read_frames<'a>(
        &'a self,
        range: Range<usize>,
        buffer: &'a mut Vec<f32>,
    ) -> io::Result<&'a [f32]> {
        buffer.resize(range.len() * self.dim, 0.0);
        let mut file = self.file.lock().unwrap_or_else(PoisonError::into_inner);
        read_values(&mut file, count_bytes(range.start, self.dim), buffer)?;
        Ok(buffer)
    }
}

impl CachedFrames {
    pub fn new(dim: usize) -> Self {
        Self { dim, chunks: Vec::new() }
    }

    #[cfg(feature = "cli")]
    pub fn read(path: &std::path::Path) -> Result<Self, super::TrainError> {
        let list: Self = super::workspace::read_json(path)?;
        let end = list.chunks.iter().try_fold(0, |end, CacheChunk { frames, .. }| {
            (frames.start == end && frames.end >= end).then_some(frames.end)
        });
        let message = "the frame ranges are not contiguous";
        end.map(|_| list).ok_or_else(|| super::TrainError::from_message(path.display(), message))
    }

    /// Appends the `frame_count` frames that end at `end_offset` in `file`.
    pub fn push_chunk(
        &mut self,
        file: PathBuf,
        end_offset: u64,
        frame_count: usize,
        checksum: u32,
    ) {
        let (start, offset) = (self.get_shape().0, end_offset - count_bytes(frame_count, self.dim));
        self.chunks.push(CacheChunk { file, offset, frames: start..start + frame_count, checksum });
    }

    /// Returns a digest of the frames that does not depend on their paths.
    pub fn compute_digest(&self) -> String {
        let chunks = self.chunks.iter().map(|chunk| (&chunk.frames, chunk.checksum));
        compute_digest(&(self.dim, chunks.collect::<Vec<_>>()))
    }
}

impl FrameSource for CachedFrames {
    fn get_shape(&self) -> (usize, usize) {
        (self.chunks.last().map_or(0, |chunk| chunk.frames.end), self.dim)
    }

    fn read_frames<'a>(
        &'a self,
        range: Range<usize>,
        buffer: &'a mut Vec<f32>,
    ) -> io::Result<&'a [f32]> {
        let (frame_count, dim) = self.get_shape();
        if range.end > frame_count {
            return Err(io::ErrorKind::UnexpectedEof.into());
        }
        buffer.resize(range.len() * dim, 0.0);
        let first = self.chunks.partition_point(|chunk| chunk.frames.end <= range.start);
        let chunks = self.chunks[first..].iter().take_while(|chunk| chunk.frames.start < range.end);
        for CacheChunk { file: path, offset, frames, .. } in chunks {
            let (start, end) = (range.start.max(frames.start), range.end.min(frames.end));
            let destination = &mut buffer[(start - range.start) * dim..][..(end - start) * dim];
            let offset = offset.saturating_add(count_bytes(start - frames.start, dim));
            File::open(path)
                .and_then(|mut file| read_values(&mut file, offset, destination))
                .map_err(|cause| io::Error::other(FileError::with_path(path)(cause)))?;
        }
        Ok(buffer)
    }
}
