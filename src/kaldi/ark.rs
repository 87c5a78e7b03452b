//! Tables of matrices or vectors: an ark file, and the scp that indexes it.

use std::fs::File;
use std::io::{Read, Seek, Write};
use std::path::{Path, PathBuf};

use super::KaldiError;
use super::binary::{BINARY_MARKER, Cursor, write_array};
use crate::features::Frames;
use crate::files::{AtomicFile, FileError, write_atomically};
use crate::labels::escape_field;

/// An ark is read in chunks, so that it is never in memory twice.
const MIN_READ_BYTES: usize = 1 << 19;

/// Reads every entry of a binary or text ark. A vector becomes a matrix of one row.
pub fn read_ark(path: &Path) -> Result<Vec<(String, Frames)>, KaldiError> {
    let mut file = File::open(path).map_err(FileError::with_path(path))?;
    let (mut entries, mut window, mut base_offset) = (Vec::new(), Vec::new(), 0);
    loop {
        // A truncated entry fails, and is retried in a window of twice the size.
        let requested_count = window.len().max(MIN_READ_BYTES);
        let read_count = Read::take(&mut file, requested_count as u64)
            .read_to_end(&mut window)
            .map_err(FileError::with_path(path))?;
        let (mut cursor, mut parsed_count) = (Cursor::new(path, &window, base_offset), 0);
        while !cursor.is_at_end() {
            match read_entry(&mut cursor) {
                Ok(entry) => entries.push(entry),
                Err(error) if read_count < requested_count => return Err(error),
                Err(_) => break,
            }
            parsed_count = cursor.offset;
        }
        if read_count < requested_count {
            return Ok(entries);
        }
        window.drain(..parsed_count);
        base_offset += parsed_count;
    }
}

fn read_entry(cursor: &mut Cursor) -> Result<(String, Frames), KaldiError> {
    let key = cursor.read_token()?.to_owned();
    let is_binary = cursor.skip_binary_marker();
    let (column_count, values) = cursor.read_array(is_binary)?;
    let frames = Frames::from_values(column_count.max(1), values);
    Ok((key, frames.ok_or_else(|| cursor.make_error("the rows differ in length"))?))
}

/// Writes a binary ark and its scp. Neither appears before [`finish`](Self::finish).
///
/// A space in a key becomes `%20`, as in a `segments` file.
#[derive(Debug)]
pub struct ArkWriter {
    ark: AtomicFile,
    ark_path: PathBuf,
    scp: Vec<(String, u64)>,
}

impl ArkWriter {
    /// Returns the ark and scp paths for `path`. Their extensions replace `.ark` or `.scp`, and
    /// are appended to any other name, so that `vad.1` and `vad.2` differ.
    pub fn get_paths(path: &Path) -> [PathBuf; 2] {
        const EXTENSIONS: [&str; 2] = ["ark", "scp"];
        let actual = path.extension().unwrap_or_default();
        let is_table = EXTENSIONS.iter().any(|extension| actual.eq_ignore_ascii_case(extension));
        let set_extension =
            if is_table { Path::with_extension } else { Path::with_added_extension };
        EXTENSIONS.map(|extension| set_extension(path, extension))
    }

    /// Creates the ark and the scp for `path`.
    pub fn create(path: &Path) -> Result<Self, KaldiError> {
        let [ark_path, _] = Self::get_paths(path);
        // An absolute path keeps the scp valid from any working directory.
        let ark_path = std::path::absolute(&ark_path).map_err(FileError::with_path(&ark_path))?;
        Ok(Self { ark: AtomicFile::create(&ark_path)?, ark_path, scp: Vec::new() })
    }

    /// Adds a matrix, such as a recording's features.
    pub fn write_matrix(&mut self, key: &str, frames: &Frames) -> Result<(), KaldiError> {
        // Kaldi rejects an empty matrix with a non-zero column count.
        let column_count = if frames.is_empty() { 0 } else { frames.get_dim() };
        self.write_entry(key, "FM", &[frames.len(), column_count], frames.as_slice())
    }

    /// Adds a vector, such as a recording's frame decisions.
    pub fn write_vector(&mut self, key: &str, values: &[f32]) -> Result<(), KaldiError> {
        self.write_entry(key, "FV", &[values.len()], values)
    }

    fn write_entry(
        &mut self,
        key: &str,
        type_token: &str,
        sizes: &[usize],
        values: &[f32],
    ) -> Result<(), KaldiError> {
        let key = escape_field(key);
        let to_error = FileError::with_path(&self.ark_path);
        write!(self.ark, "{key} ").map_err(&to_error)?;
        self.scp.push((key, self.ark.stream_position().map_err(&to_error)?));
        self.ark.write_all(BINARY_MARKER).map_err(&to_error)?;
        Ok(write_array(&mut self.ark, type_token, sizes, values).map_err(&to_error)?)
    }

    /// Completes both files. The scp is sorted by key in the C locale, as Kaldi requires.
    pub fn finish(mut self) -> Result<(), KaldiError> {
        self.scp.sort();
        self.ark.commit()?;
        let [ark, scp] = Self::get_paths(&self.ark_path);
        Ok(write_atomically(&scp, |out| {
            self.scp
                .iter()
                .try_for_each(|(key, offset)| writeln!(out, "{key} {}:{offset}", ark.display()))
        })?)
    }
}
