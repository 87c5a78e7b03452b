//! The sample bytes after a header, whose stated length may be false.

use std::io;

use super::format_truncation_warning;
use crate::audio::stream::ByteStream;

/// Writers that cannot seek state a length of about 2 or 4 GiB, which means nothing.
const MIN_PLACEHOLDER_LENGTH: u64 = 0x7f00_0000;

/// Fewer unexplained bytes than this after the stated end are not audio.
const MIN_OVERRUN_BYTES: usize = 1024;

/// How a header's declared length is interpreted.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum LengthPolicy {
    /// The samples end there.
    Exact,
    /// They go on unless a chunk or a tag follows: recorders crash, and 32-bit sizes wrap.
    Advisory,
}

pub(super) struct Payload {
    stream: ByteStream,
    start: u64,
    declared_len: Option<u64>,
    policy: LengthPolicy,
}

impl Payload {
    /// The rest of the stream.
    pub fn until_end(stream: ByteStream) -> Self {
        let start = stream.get_position();
        Self { start, stream, declared_len: None, policy: LengthPolicy::Exact }
    }

    /// The next `len` bytes, as a header declares.
    pub fn with_declared_length(stream: ByteStream, len: u64, policy: LengthPolicy) -> Self {
        let is_placeholder = stream.get_file_size().is_none() && len >= MIN_PLACEHOLDER_LENGTH;
        Self { declared_len: (!is_placeholder).then_some(len), policy, ..Self::until_end(stream) }
    }

    /// Returns the buffered bytes: at least `unit`, unless the samples end first.
    pub fn peek(&mut self, unit: usize, warnings: &mut Vec<String>) -> io::Result<&[u8]> {
        if let Some(remaining) =
            self.get_remaining_len().filter(|&remaining| remaining < unit as u64)
            && self.policy == LengthPolicy::Advisory
        {
            self.policy = LengthPolicy::Exact;
            self.check_for_overrun(remaining as usize, warnings)?;
        }
        let remaining = self
            .get_remaining_len()
            .map_or(usize::MAX, |remaining| remaining.try_into().unwrap_or(usize::MAX));
        let bytes = self.stream.peek(unit.min(remaining))?;
        Ok(&bytes[..bytes.len().min(remaining)])
    }

    pub fn consume(&mut self, count: usize) {
        self.stream.consume(count);
    }

    /// Returns the warning for a file that is shorter than its declared length.
    pub fn get_truncation_warning(&self, bytes_per_second: f64) -> Option<String> {
        let actual_len = self.stream.get_file_size()?.saturating_sub(self.start);
        let declared_len = self.declared_len.filter(|&declared_len| declared_len > actual_len)?;
        Some(format_truncation_warning(
            actual_len as f64 / bytes_per_second,
            Some(declared_len as f64 / bytes_per_second),
        ))
    }

    fn get_remaining_len(&self) -> Option<u64> {
        self.declared_len.map(|len| len - (self.stream.get_position() - self.start))
    }

    /// Ignores the declared length if more samples follow its `remaining` bytes.
    fn check_for_overrun(
        &mut self,
        remaining: usize,
        warnings: &mut Vec<String>,
    ) -> io::Result<()> {
        let end = self.stream.get_position() + remaining as u64;
        let trailing_len = self.stream.get_file_size().map(|len| len.saturating_sub(end));
        if trailing_len == Some(0) {
            return Ok(());
        }
        let min_len = if self.declared_len == Some(0) { 1 } else { MIN_OVERRUN_BYTES };
        let after =
            self.stream.peek(remaining + min_len.max(9))?.get(remaining..).unwrap_or_default();
        if after.len() < min_len {
            return Ok(());
        }
        if after.starts_with(b"RIFF") {
            warnings.push("a second WAV file follows the first and was not read".to_owned());
        } else if !is_metadata(after, trailing_len) && !is_metadata(&after[1..], trailing_len) {
            self.declared_len = None;
            if trailing_len.is_some() {
                warnings.push("the file is longer than it claims; all of it was read".to_owned());
            }
        }
        Ok(())
    }
}

/// Whether `bytes` start a tag or a chunk, given how many bytes follow in the file.
fn is_metadata(bytes: &[u8], trailing_len: Option<u64>) -> bool {
    const KNOWN: [&[u8]; 5] = [b"LIST", b"id3 ", b"ID3", b"TAG", b"APETAGEX"];
    let Some((name, &size)) = bytes.get(..4).zip(bytes.get(4..).and_then(<[u8]>::first_chunk))
    else {
        return false;
    };
    let size = u32::from_le_bytes(size).min(u32::from_be_bytes(size));
    let is_name = name.iter().all(|c| c.is_ascii_alphanumeric() || b" _".contains(c));
    KNOWN.iter().any(|known| bytes.starts_with(known))
        || is_name && u64::from(size) <= trailing_len.unwrap_or(u64::MAX).min(1 << 24)
}
