//! What the index stores to recognise a source or an output in a later run.

use std::fs::{File, Metadata};
use std::hash::{BuildHasher, RandomState};
use std::io::{self, Read, Seek};
use std::path::{Component, Path, PathBuf};
use std::time::UNIX_EPOCH;

use serde::{Deserialize, Serialize};

use crate::audio::Source;

/// Nanoseconds since the Unix epoch, or 0 if unknown.
fn get_modification_time(metadata: &Metadata) -> u64 {
    let elapsed = metadata.modified().ok().and_then(|time| time.duration_since(UNIX_EPOCH).ok());
    elapsed.map_or(0, |elapsed| elapsed.as_nanos() as u64)
}

/// A recording's origin, and its state before it was read.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub(super) struct SourceState {
    /// The canonical path, or a description of a stream or command.
    pub path: String,
    /// The path from the output directory, which stays valid when both are moved together.
    relative_path: String,
    size: u64,
    modified_ns: u64,
    /// A random number for a pipe or device, whose path does not identify the recording.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub stream_id: Option<u64>,
}

impl SourceState {
    /// `output_directory` must be canonical.
    pub fn capture(source: &Source, output_directory: &Path) -> Self {
        // `/dev/stdin` resolves to the file that standard input is redirected from, if any.
        let path =
            if *source == Source::Stdin { Some("/dev/stdin".as_ref()) } else { source.get_path() };
        let metadata = path.and_then(|path| path.metadata().ok());
        let metadata = metadata.filter(|metadata| metadata.is_file() || metadata.is_dir());
        let canonical_path = path.filter(|_| metadata.is_some()).map(Path::canonicalize);
        let (Some(metadata), Some(Ok(path))) = (metadata, canonical_path) else {
            let is_stream = *source == Source::Stdin || path.is_some_and(Path::exists);
            let (path, stream_id) =
                (source.to_string(), is_stream.then(|| RandomState::new().hash_one(())));
            return Self { relative_path: path.clone(), path, size: 0, modified_ns: 0, stream_id };
        };
        let format_path = |path: &Path| match source {
            Source::Archive { offset, .. } => format!("{}:{offset}", path.display()),
            _ => path.display().to_string(),
        };
        Self {
            path: format_path(&path),
            relative_path: format_path(&make_relative(&path, output_directory)),
            size: metadata.len(),
            modified_ns: get_modification_time(&metadata),
            stream_id: None,
        }
    }

    /// Whether both have the same origin, even if its content has changed.
    pub fn has_same_origin(&self, other: &Self) -> bool {
        self.stream_id == other.stream_id
            && (self.path == other.path || self.relative_path == other.relative_path)
    }
}

fn make_relative(path: &Path, base: &Path) -> PathBuf {
    let common_count = path.components().zip(base.components()).take_while(|(a, b)| a == b).count();
    let parents = base.components().skip(common_count).map(|_| Component::ParentDir);
    parents.chain(path.components().skip(common_count)).collect()
}

/// An output file as it was written.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub(super) struct FileState {
    pub name: String,
    size: u64,
    modified_ns: u64,
    /// Recognises a copy, whose modification time differs.
    crc32: u32,
}

impl FileState {
    pub fn capture(name: String, mut file: &File) -> io::Result<Self> {
        let metadata = file.metadata()?;
        file.rewind()?;
        let (size, modified_ns) = (metadata.len(), get_modification_time(&metadata));
        Ok(Self { name, size, modified_ns, crc32: compute_checksum(file, size)? })
    }

    /// Whether the file in `directory` still has the content that was written.
    pub fn is_unchanged(&self, directory: &Path) -> bool {
        let path = directory.join(&self.name);
        let Ok(metadata) = path.metadata() else { return false };
        let has_same_checksum = || {
            let checksum = File::open(&path).and_then(|file| compute_checksum(&file, self.size));
            checksum.is_ok_and(|checksum| checksum == self.crc32)
        };
        metadata.is_file()
            && metadata.len() == self.size
            && (get_modification_time(&metadata) == self.modified_ns || has_same_checksum())
    }
}

fn compute_checksum(mut file: &File, size: u64) -> io::Result<u32> {
    const BLOCK_SIZE: u64 = 1 << 16;
    let (mut hasher, mut buffer) =
        (crc32fast::Hasher::new(), vec![0; size.min(BLOCK_SIZE) as usize]);
    for offset in (0..size).step_by(BLOCK_SIZE as usize) {
        let block = &mut buffer[..(size - offset).min(BLOCK_SIZE) as usize];
        file.read_exact(block)?;
        hasher.update(block);
    }
    Ok(hasher.finalize())
}
