//! A decoded text file, and errors that name its path and line.

use std::fs::{self, File};
use std::io::{self, Read};
use std::path::{Path, PathBuf};

use flate2::read::MultiGzDecoder;

use crate::diagnostic::InvalidInput;
use crate::files::{FileError, decode_text};
use crate::labels::LabelError;

const GZIP_MAGIC: [u8; 2] = [0x1f, 0x8b];
const MAX_DECOMPRESSED_BYTES: u64 = 1 << 30;
const PRAAT_BINARY_MAGIC: &[u8] = b"ooBinaryFile";
const PREVIEW_BYTES: u64 = 4096;

pub(super) struct TextFile {
    /// The path that errors name.
    pub path: PathBuf,
    pub text: String,
}

impl TextFile {
    /// Reads a file, or standard input for `-`, and decompresses gzip.
    pub fn read(path: &Path) -> Result<Self, LabelError> {
        let (path, mut bytes) = if path == Path::new("-") {
            let (path, mut bytes) = (Path::new("stdin"), Vec::new());
            io::stdin().read_to_end(&mut bytes).map_err(FileError::with_path(path))?;
            (path, bytes)
        } else {
            (path, fs::read(path).map_err(FileError::with_path(path))?)
        };
        if bytes.starts_with(&GZIP_MAGIC) {
            bytes = decompress_gzip(&bytes).map_err(|message| InvalidInput::new(path, message))?;
        }
        if bytes.starts_with(PRAAT_BINARY_MAGIC) {
            let message =
                "this is a binary Praat file; open it in Praat and choose Save > Save as text file";
            return Err(InvalidInput::new(path, message).into());
        }
        Ok(Self { path: path.to_owned(), text: decode_text(&bytes, path)? })
    }

    /// Reads the first bytes of a regular file. A pipe could not be read a second time.
    pub fn read_preview(path: &Path) -> Option<Self> {
        let mut bytes = Vec::new();
        let file = path.is_file().then(|| File::open(path).ok())??;
        file.take(PREVIEW_BYTES).read_to_end(&mut bytes).ok()?;
        Some(Self { path: path.to_owned(), text: encoding_rs::UTF_8.decode(&bytes).0.into_owned() })
    }

    /// Returns an error for the first non-empty line at or after byte `offset`.
    pub fn make_error_at(&self, offset: usize, message: impl Into<String>) -> LabelError {
        let (before, after) = self.text.as_bytes().split_at(offset.min(self.text.len()));
        let line_ends = after.iter().take_while(|byte| b"\r\n".contains(byte));
        let terminator = if self.text.contains('\n') { b'\n' } else { b'\r' };
        let line = 1 + before.iter().chain(line_ends).filter(|&&byte| byte == terminator).count();
        InvalidInput::at_line(&self.path, line, message).into()
    }

    /// Returns an error for the whole file.
    pub fn make_error(&self, message: impl Into<String>) -> LabelError {
        InvalidInput::new(&self.path, message).into()
    }
}

fn decompress_gzip(compressed: &[u8]) -> Result<Vec<u8>, String> {
    let mut bytes = Vec::new();
    let mut decoder = MultiGzDecoder::new(compressed).take(MAX_DECOMPRESSED_BYTES + 1);
    decoder.read_to_end(&mut bytes).map_err(|error| format!("invalid gzip data: {error}"))?;
    if decoder.limit() == 0 {
        return Err(format!(
            "the gzip data expands past the limit of {MAX_DECOMPRESSED_BYTES} bytes; decompress it first"
        ));
    }
    Ok(bytes)
}

/// Quotes and truncates `text` for a message.
pub(super) fn quote_text(text: &str) -> String {
    let prefix: String = text.chars().take(40).collect();
    format!("{prefix:?}{}", if prefix.len() < text.len() { "..." } else { "" })
}
