//! The Xing, Info or VBRI frame that may start an MP3 file.

use super::frame::{Codec, StreamFormat};
use crate::audio::format::chunks::Fields;

/// The samples by which an MP3 decoder delays its output.
const DECODER_DELAY: u64 = 529;
const VBRI_OFFSET: usize = 36;

/// What the encoder declared about the stream.
#[derive(Clone, Copy, Default)]
pub(super) struct StreamInfo {
    /// The frames after this one.
    pub frame_count: Option<u64>,
    /// The size of the stream, including this frame.
    pub byte_count: Option<u64>,
    /// The decoded samples before the recording.
    pub delay: u64,
    /// The decoded samples after the recording.
    pub padding: u64,
}

impl StreamInfo {
    /// Parses `frame` if it holds this information instead of audio.
    pub fn parse(frame: &[u8], format: StreamFormat) -> Option<Self> {
        let fields = Fields { bytes: frame, big_endian: true };
        let read_count = |offset| fields.read_number(offset, 4).ok().filter(|&count| count > 0);
        // The name follows the frame header and the side information.
        let mut offset = match (format.codec, format.samples_per_frame, format.channel_count) {
            (Codec::Mp3, 1152, 2) => 36,
            (Codec::Mp3, 576, 1) => 13,
            (Codec::Mp3, ..) => 21,
            _ => return None,
        };
        if frame.get(VBRI_OFFSET..VBRI_OFFSET + 4) == Some(b"VBRI") {
            let (byte_count, frame_count) =
                (read_count(VBRI_OFFSET + 10), read_count(VBRI_OFFSET + 14));
            return Some(Self { frame_count, byte_count, ..Self::default() });
        }
        frame.get(offset..offset + 4).filter(|name| matches!(*name, b"Xing" | b"Info"))?;
        let flags = fields.read_number(offset + 4, 4).ok()?;
        offset += 8;
        // The optional fields: two counts, a seek table and a quality.
        let [frame_count, byte_count, ..] =
            [(1, 4), (2, 4), (4, 100), (8, 4)].map(|(flag, size)| {
                (flags & flag != 0).then(|| offset += size).and_then(|()| read_count(offset - size))
            });
        let mut info = Self { frame_count, byte_count, ..Self::default() };
        if matches!(frame.get(offset..offset + 4), Some(b"LAME" | b"Lavf" | b"Lavc"))
            && let Ok(trim) = fields.read_number(offset + 21, 3)
        {
            info.delay = (trim >> 12) + DECODER_DELAY;
            info.padding = (trim & 0xfff).saturating_sub(DECODER_DELAY);
        }
        Some(info)
    }
}
