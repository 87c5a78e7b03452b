//! Recognises a recording by its content, whatever its name.

use std::fs::File;
use std::io::Read;
use std::path::Path;

use super::format::{Container, detect_container};
use super::stream::ByteStream;

/// Longer than a NIST SPHERE header, which is text.
const PREFIX_LEN: u64 = 4096;

/// Whether the regular file `path` starts like an audio or video format.
pub fn has_media_content(path: &Path) -> bool {
    let detect_file = || {
        let mut stream = File::open(path).and_then(ByteStream::from_file).ok()?;
        detect_container(&mut stream, None, None).ok()
    };
    // A text table or a Kaldi ark can start with a signature, as in the id `caffe`.
    let mut prefix = Vec::new();
    File::open(path).and_then(|file| file.take(PREFIX_LEN).read_to_end(&mut prefix)).ok();
    let is_binary = |byte: &u8| byte.is_ascii_control() && !byte.is_ascii_whitespace();
    let is_ark_entry = |index: usize| prefix[index.saturating_sub(1)..].starts_with(b" \0BF");
    prefix.iter().position(is_binary).is_some_and(|index| !is_ark_entry(index))
        && detect_file().is_some_and(|container| {
            !matches!(container, Container::Unknown | Container::MpegSystems)
        })
}
