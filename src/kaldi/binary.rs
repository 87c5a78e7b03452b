//! The tokens, sizes and numbers that Kaldi's objects are made of.

use std::fmt::Display;
use std::io::{self, Write};
use std::path::Path;

use super::KaldiError;
use crate::diagnostic::InvalidInput;

/// The prefix of a binary object.
pub(super) const BINARY_MARKER: &[u8] = b"\0B";

fn write_size(out: &mut impl Write, size: usize) -> io::Result<()> {
    let size = i32::try_from(size).map_err(|_| {
        io::Error::other(format!("the size {size} exceeds Kaldi's limit of 2^31 - 1"))
    })?;
    out.write_all(&[4])?;
    out.write_all(&size.to_le_bytes())
}

/// Writes a type token such as `FM`, its sizes and its values.
pub(super) fn write_array(
    out: &mut impl Write,
    type_token: &str,
    sizes: &[usize],
    values: &[f32],
) -> io::Result<()> {
    write!(out, "{type_token} ")?;
    sizes.iter().try_for_each(|&size| write_size(out, size))?;
    out.write_all(bytemuck::cast_slice(values))
}

pub(super) struct Cursor<'a> {
    path: &'a Path,
    bytes: &'a [u8],
    pub offset: usize,
    /// The offset of `bytes` in the file.
    base_offset: usize,
}

impl<'a> Cursor<'a> {
    /// Returns a cursor over `bytes`, which start at `base_offset` in the file at `path`.
    pub fn new(path: &'a Path, bytes: &'a [u8], base_offset: usize) -> Self {
        Self { path, bytes, offset: 0, base_offset }
    }

    pub fn make_error(&self, message: impl Display) -> KaldiError {
        let offset = self.base_offset + self.offset;
        InvalidInput::new(self.path, format!("byte {offset}: {message}")).into()
    }

    pub fn is_at_end(&self) -> bool {
        self.bytes[self.offset..].iter().all(u8::is_ascii_whitespace)
    }

    fn read_bytes(&mut self, len: usize) -> Result<&'a [u8], KaldiError> {
        let bytes = self.bytes[self.offset..].get(..len);
        let bytes = bytes.ok_or_else(|| self.make_error("the file ends too early"))?;
        self.offset += len;
        Ok(bytes)
    }

    /// Consumes the binary marker, and returns whether it was present.
    pub fn skip_binary_marker(&mut self) -> bool {
        self.bytes[self.offset..].starts_with(BINARY_MARKER)
            && self.read_bytes(BINARY_MARKER.len()).is_ok()
    }

    /// Reads a token and the one space after it.
    pub fn read_token(&mut self) -> Result<&'a str, KaldiError> {
        self.offset = self.bytes.len() - self.bytes[self.offset..].trim_ascii_start().len();
        let rest = &self.bytes[self.offset..];
        let len = rest.iter().take(4096).take_while(|byte| !byte.is_ascii_whitespace()).count();
        let token =
            str::from_utf8(&rest[..len]).map_err(|_| self.make_error("expected a UTF-8 token"))?;
        self.read_bytes(len.max(1))?;
        self.offset = self.bytes.len().min(self.offset + 1);
        Ok(token)
    }

    fn read_size(&mut self) -> Result<usize, KaldiError> {
        match *self.read_bytes(5)? {
            [4, a, b, c, d] if d < 128 => Ok(u32::from_le_bytes([a, b, c, d]) as usize),
            _ => Err(self.make_error("expected a size")),
        }
    }

    /// Reads a vector, matrix or packed triangle. Returns the length of its last row, and all of its
    /// values.
    pub fn read_array(&mut self, is_binary: bool) -> Result<(usize, Vec<f32>), KaldiError> {
        let type_token = self.read_token()?;
        let (column_count, value_count) = match (is_binary, type_token) {
            (false, "[") => return self.read_text_array(),
            (true, "FV" | "DV") => self.read_size().map(|len| (len, len))?,
            (true, "FP" | "DP") => self
                .read_size()
                .map(|row_count| (row_count, row_count.saturating_mul(row_count + 1) / 2))?,
            (true, "FM" | "DM") => {
                let (row_count, column_count) = (self.read_size()?, self.read_size()?);
                (column_count, row_count.saturating_mul(column_count))
            }
            (true, "CM" | "CM2" | "CM3") => {
                let message = "a compressed matrix; expand it with Kaldi's copy-feats";
                return Err(self.make_error(message));
            }
            _ => {
                let message = format!("expected a vector or matrix, got {type_token:.40?}");
                return Err(self.make_error(message));
            }
        };
        let values = if type_token.starts_with('F') {
            bytemuck::pod_collect_to_vec(self.read_bytes(value_count.saturating_mul(4))?)
        } else {
            let doubles = self.read_bytes(value_count.saturating_mul(8))?.as_chunks().0;
            doubles.iter().map(|&bytes| f64::from_le_bytes(bytes) as f32).collect()
        };
        Ok((column_count, values))
    }

    fn read_text_array(&mut self) -> Result<(usize, Vec<f32>), KaldiError> {
        let len = self.bytes[self.offset..].iter().take_while(|&&byte| byte != b']').count();
        let text = String::from_utf8_lossy(&self.read_bytes(len + 1)?[..len]);
        let make_error = |word: &str| {
            self.make_error(format!("expected a number in the preceding array, got {word:.40?}"))
        };
        let parse_value = |word| str::parse(word).map_err(|_| make_error(word));
        let last_row = text.trim_end().lines().last().unwrap_or_default();
        let values = text.split_whitespace().map(parse_value).collect::<Result<_, _>>()?;
        Ok((last_row.split_whitespace().count(), values))
    }
}
