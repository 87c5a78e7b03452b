//! The RIFF chunk that marks a WAV file as the output of an extraction.

use std::fs::File;
use std::io::Read;
use std::path::Path;

/// A private id, because editors copy `LIST` metadata into files that are no longer ours.
const CHUNK_ID: &[u8; 4] = b"gmvd";
const SOFTWARE_NAME: &str = "gmmvad extract\0";
/// The `fmt ` chunk's size field follows the RIFF header and that chunk's id.
const FORMAT_SIZE_OFFSET: usize = 16;
const MAX_HEADER_LEN: u64 = 2048;

/// Lets a rerun tell its earlier output from a user's recording. The chunk follows `fmt `.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct ExtractionTag {
    /// The source's file name, if it is stored.
    pub source_name: Option<String>,
}

impl ExtractionTag {
    /// The tag of the regular file `path`, if it has one.
    pub fn read(path: &Path) -> Option<Self> {
        let mut header = Vec::new();
        File::open(path).ok()?.take(MAX_HEADER_LEN).read_to_end(&mut header).ok()?;
        let (_, rest) =
            split_chunk_body(header.strip_prefix(b"RIFF").and(header.get(FORMAT_SIZE_OFFSET..))?)?;
        let (body, _) = split_chunk_body(rest.strip_prefix(CHUNK_ID)?)?;
        let name = str::from_utf8(body).ok()?.strip_prefix(SOFTWARE_NAME)?.trim_end_matches('\0');
        Some(Self { source_name: (!name.is_empty()).then(|| name.to_owned()) })
    }

    /// The chunk, padded so that the samples stay aligned to 4 bytes.
    pub(super) fn encode_chunk(&self) -> Vec<u8> {
        let mut body =
            [SOFTWARE_NAME, self.source_name.as_deref().unwrap_or("")].concat().into_bytes();
        body.resize(body.len().next_multiple_of(4), 0);
        [&CHUNK_ID[..], &(body.len() as u32).to_le_bytes(), &body].concat()
    }
}

/// Splits `bytes`, which start at a chunk's size field, into the body and what follows it.
fn split_chunk_body(bytes: &[u8]) -> Option<(&[u8], &[u8])> {
    let (size, rest) = bytes.split_first_chunk()?;
    rest.split_at_checked(u32::from_le_bytes(*size) as usize)
}
