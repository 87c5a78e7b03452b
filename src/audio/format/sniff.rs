//! Detects a format from its first bytes, since extensions are unreliable.

use std::path::Path;

use super::SampleFormat::{self, Float32, Int16};
use super::mpeg::FrameHeader;
use crate::audio::RawFormat;
use crate::audio::error::DecodeError;
use crate::audio::stream::ByteStream;
use crate::files::has_extension;

/// Enough bytes to see which codec an Ogg stream holds.
const SIGNATURE_LEN: usize = 36;

#[derive(Clone, Copy, Debug, PartialEq)]
pub(in crate::audio) enum Container {
    Wav,
    /// A WAV that other data follows.
    ArchivedWav,
    Aiff,
    Sphere,
    /// Ogg whose first stream is Vorbis, video or unknown.
    Ogg,
    OggFlac,
    Flac,
    Mp4,
    /// MP3, or AAC in ADTS frames.
    Mpeg,
    Raw(RawFormat),
    /// For ffmpeg: its name, and a sample type that loses nothing of it.
    Foreign(&'static str, SampleFormat),
    /// For ffmpeg: the name of a lossy format whose packets have timestamps.
    Timestamped(&'static str),
    /// An MPEG transport or program stream, for ffmpeg.
    MpegSystems,
    /// No known signature. ffmpeg may recognise it.
    Unknown,
}

impl Container {
    /// Returns whether timestamps show how much audio was lost to damage.
    pub fn has_timestamps(self) -> bool {
        matches!(
            self,
            Self::Ogg
                | Self::OggFlac
                | Self::Flac
                | Self::Mp4
                | Self::Timestamped(_)
                | Self::MpegSystems
        )
    }
}

/// Bytes at an offset, and the container that they identify. The first match counts.
const SIGNATURES: &[(usize, &[u8], Container)] = &[
    (8, b"WAVE", Container::Wav),
    (0, b"NIST_1A", Container::Sphere),
    (0, b"fLaC", Container::Flac),
    (28, b"OpusHead", Container::Timestamped("Opus")),
    (28, b"Speex   ", Container::Timestamped("Speex")),
    (28, b"\x7fFLAC", Container::OggFlac),
    (0, b"OggS", Container::Ogg),
    (8, b"AIFF", Container::Aiff),
    (8, b"AIFC", Container::Aiff),
    (4, b"ftyp", Container::Mp4),
    (0, b"\x1a\x45\xdf\xa3", Container::Timestamped("Matroska or WebM")),
    (8, b"AVI ", Container::Foreign("AVI", Int16)),
    (0, b"\x30\x26\xb2\x75", Container::Timestamped("WMA or WMV")),
    (0, b"FLV\x01", Container::Timestamped("FLV")),
    (0, b"#!AMR", Container::Foreign("AMR", Int16)),
    (0, b"ajkg", Container::Foreign("Shorten", Int16)),
    (0, b".snd", Container::Foreign("Sun AU", Float32)),
    (0, b"caff", Container::Foreign("CAF", Float32)),
    (0, b"riff\x2e\x91", Container::Foreign("Wave64", Float32)),
    (0, b"wvpk", Container::Foreign("WavPack", Float32)),
    (0, b"MAC \x96\x0f", Container::Foreign("Monkey's Audio", Float32)),
];

/// Finds the format, and skips any ID3 tags in front of it.
pub(in crate::audio) fn detect_container(
    stream: &mut ByteStream,
    path: Option<&Path>,
    raw: Option<RawFormat>,
) -> Result<Container, DecodeError> {
    let has_any_extension = |extensions: &[&str]| {
        path.is_some_and(|path| has_extension(path, extensions.iter().copied()))
    };
    let mut has_id3_tag = false;
    while let Some(len) = get_id3_size(stream.peek(SIGNATURE_LEN)?) {
        stream.skip(len)?;
        has_id3_tag = true;
    }
    let head = stream.peek(SIGNATURE_LEN)?;
    let matches = |at: usize, bytes| head.get(at..).is_some_and(|rest| rest.starts_with(bytes));
    if let Some(&(.., container)) = SIGNATURES.iter().find(|(at, bytes, _)| matches(*at, bytes)) {
        return Ok(container);
    }
    // MPEG audio has no signature, only a sync word that raw samples can imitate.
    let is_probably_mpeg = has_id3_tag || has_any_extension(&["mp3", "aac"]);
    match raw {
        Some(raw) if !is_probably_mpeg => Ok(Container::Raw(raw)),
        _ if head.is_empty() => Err("it is empty, without even an audio header".into()),
        _ if has_any_extension(&["raw", "pcm"]) => {
            Err("raw samples have no header; give their rate with --raw-rate".into())
        }
        _ if is_text(head) => Err("this is text, not audio".into()),
        // A transport stream holds MPEG audio frames too, and may be saved under their extension.
        _ if matches!(head, [b'G', ..] | [0, 0, 1, 0xba, ..]) => Ok(Container::MpegSystems),
        _ if is_probably_mpeg || FrameHeader::parse(head).is_some() => Ok(Container::Mpeg),
        // Blu-ray and camcorder streams put four bytes before each packet.
        _ if head.get(4) == Some(&b'G') => Ok(Container::MpegSystems),
        _ => Ok(Container::Unknown),
    }
}

/// The size of the ID3v2 tag that `head` starts with.
pub(super) fn get_id3_size(head: &[u8]) -> Option<u64> {
    let &[b'I', b'D', b'3', 2..=4, _, flags, a, b, c, d, ..] = head else { return None };
    let body = [a, b, c, d].iter().fold(0, |len, byte| len << 7 | u64::from(byte & 0x7f));
    let footer = if flags & 0x10 == 0 { 0 } else { 10 };
    Some(10 + body + footer)
}

fn is_text(head: &[u8]) -> bool {
    // An error with no length is a character that the end of the buffer cut in two.
    let is_utf8 = str::from_utf8(head).map_or_else(|e| e.error_len().is_none(), |_| true);
    is_utf8 && head.iter().all(|byte| !byte.is_ascii_control() || byte.is_ascii_whitespace())
}
