//! The named chunks that WAV and AIFF headers are made of.

use crate::audio::error::DecodeError;
use crate::audio::stream::ByteStream;

/// Real files have a handful. The limit ends the search in a stream of zeros.
const MAX_CHUNKS: usize = 10_000;

/// No required field has a larger offset in its chunk.
const FIELDS_LEN: u64 = 40;

/// The start of a chunk, in the file's byte order.
#[derive(Clone, Copy)]
pub(super) struct Fields<'a> {
    pub bytes: &'a [u8],
    pub big_endian: bool,
}

impl Fields<'_> {
    /// The unsigned integer of `len` bytes at `offset`.
    pub fn read_number(self, offset: usize, len: usize) -> Result<u64, DecodeError> {
        let bytes =
            self.bytes.get(offset..offset + len).ok_or("the header is damaged or cut short")?;
        let push = |number: u64, &byte: &u8| number << 8 | u64::from(byte);
        Ok(if self.big_endian { bytes.iter().fold(0, push) } else { bytes.iter().rfold(0, push) })
    }
}

/// Calls `visit` on each chunk before the one named `target`, then stops at that one's contents and
/// returns their declared length. The stream must be at the start of the file's 12-byte header.
pub(super) fn find_chunk(
    target: &[u8; 4],
    stream: &mut ByteStream,
    big_endian: bool,
    mut visit: impl FnMut(&[u8; 4], Fields) -> Result<(), DecodeError>,
) -> Result<u64, DecodeError> {
    stream.skip(12)?;
    for _ in 0..MAX_CHUNKS {
        let bytes = stream.peek(8)?;
        let len = Fields { bytes, big_endian }.read_number(4, 4)?;
        let name = [bytes[0], bytes[1], bytes[2], bytes[3]];
        stream.consume(8);
        if &name == target {
            return Ok(len);
        }
        let field_byte_count = len.min(FIELDS_LEN) as usize;
        let bytes = stream.peek(field_byte_count)?;
        visit(&name, Fields { bytes: &bytes[..field_byte_count.min(bytes.len())], big_endian })?;
        stream.skip(len)?;
        // An odd chunk should be padded with a zero, but not every writer knows that.
        if len % 2 == 1 && !stream.peek(1)?.first().is_some_and(u8::is_ascii_alphabetic) {
            stream.skip(1)?;
        }
    }
    Err(DecodeError::Invalid(format!("the header has no {} chunk", target.escape_ascii())))
}
