//! The parts of an MP4 index that symphonia ignores: the default track, edits and byte order.

use std::io::{self, Read, Seek, SeekFrom};

use super::chunks::Fields;
use crate::audio::stream::ByteStream;

/// The most of an index that is searched. Ten hours of AAC need about 7 MB.
const MAX_INDEX_SIZE: u64 = 64 << 20;

/// Maps a track's media time to the player's time, in seconds.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub(super) struct Edit {
    /// The player's time at which the track starts.
    pub offset: f64,
    /// The media time that is played first.
    pub start: f64,
    /// How much is played; `None` for the rest.
    pub duration: Option<f64>,
}

pub(super) struct AudioTrack {
    pub id: u32,
    pub is_default: bool,
    /// `None` if several parts of the track are spliced together.
    pub edit: Option<Edit>,
    /// Whether the samples are QuickTime's 24-bit, 32-bit or float PCM in big-endian order.
    pub is_big_endian_pcm: bool,
}

/// The contents of a file's `moov` box.
pub(super) struct Index(Vec<u8>);

impl Index {
    /// Reads the index, and restores the position of `stream`.
    pub fn read(stream: &mut ByteStream) -> io::Result<Self> {
        let (start, mut index) = (stream.get_position(), Vec::new());
        while let Some((name, header_size, size)) = parse_box_header(stream.peek(16)?) {
            stream.consume(header_size);
            if &name == b"moov" {
                stream.by_ref().take(size.min(MAX_INDEX_SIZE)).read_to_end(&mut index)?;
                break;
            }
            stream.skip(size)?;
        }
        stream.seek(SeekFrom::Start(start))?;
        Ok(Self(index))
    }

    /// Returns whether fragments with their own timestamps follow the index.
    pub fn is_fragmented(&self) -> bool {
        find_box(&self.0, &[b"mvex"]).is_some()
    }

    /// Returns the audio tracks in the order of the file.
    pub fn get_audio_tracks(&self) -> Vec<AudioTrack> {
        // The player's time 0 is the start of the earliest track.
        let tracks = self.find_tracks(b"soun").chain(self.find_tracks(b"vide"));
        let offsets = tracks.map(|track| self.parse_edit_list(track).0);
        let origin = offsets.min_by(f64::total_cmp).unwrap_or(0.0);
        let parse_track = |track| {
            let header = find_box(track, &[b"tkhd"]);
            Some(AudioTrack {
                id: read_field_after_dates(header)? as u32,
                is_default: header?.get(3)? & 1 == 1,
                edit: self
                    .get_edit(track)
                    .map(|edit| Edit { offset: edit.offset - origin, ..edit }),
                is_big_endian_pcm: is_big_endian_pcm(track).unwrap_or(false),
            })
        };
        self.find_tracks(b"soun").filter_map(parse_track).collect()
    }

    fn find_tracks(&self, handler: &[u8; 4]) -> impl Iterator<Item = &[u8]> {
        find_children(&self.0, b"trak").filter(move |track| {
            find_box(track, &[b"mdia", b"hdlr"]).and_then(|fields| fields.get(8..12))
                == Some(handler)
        })
    }

    /// Returns what the edit list of `track` declares, or else the `iTunSMPB` tag.
    fn get_edit(&self, track: &[u8]) -> Option<Edit> {
        let (offset, parts) = self.parse_edit_list(track);
        let (start, duration) = match (&parts[..], self.parse_itunes_tag(track)) {
            ([] | [(0.0, _)], Some(part)) | (&[part], _) => part,
            ([], None) => (0.0, None),
            _ => return None,
        };
        Some(Edit { offset, start, duration })
    }

    /// Returns the seconds before `track` starts, and the start and duration of each played part.
    fn parse_edit_list(&self, track: &[u8]) -> (f64, Vec<(f64, Option<f64>)>) {
        let (mut offset, mut parts) = (0.0, Vec::new());
        let movie_scale = get_time_scale(find_box(&self.0, &[b"mvhd"]));
        let media_scale = get_time_scale(find_box(track, &[b"mdia", b"mdhd"]));
        if let (
            Some([version, _, _, _, _, _, _, _, entries @ ..]),
            Some(movie_scale),
            Some(media_scale),
        ) = (find_box(track, &[b"edts", b"elst"]), movie_scale, media_scale)
        {
            let width = if *version == 1 { 8 } else { 4 };
            for entry in entries.chunks_exact(2 * width + 4) {
                let [duration, start] =
                    [0, width].map(|offset| read_number(entry, offset, width).unwrap_or(0) as f64);
                // An entry that starts at -1 is empty.
                if entry[width] < 0x80 {
                    // A fragmented file's index describes its first fragment at most.
                    let is_declared = duration > 0.0 && !self.is_fragmented();
                    parts
                        .push((start / media_scale, is_declared.then_some(duration / movie_scale)));
                } else if parts.is_empty() {
                    offset += duration / movie_scale;
                }
            }
        }
        (offset, parts)
    }

    /// Returns the encoder's delay and the duration.
    fn parse_itunes_tag(&self, track: &[u8]) -> Option<(f64, Option<f64>)> {
        let scale = get_time_scale(find_box(track, &[b"mdia", b"mdhd"]))?;
        let tags = find_box(find_box(&self.0, &[b"udta", b"meta"])?.get(4..)?, &[b"ilst"])?;
        let tag = find_children(tags, b"----").find(|tag| {
            find_box(tag, &[b"name"]).is_some_and(|name| name.ends_with(b"iTunSMPB"))
        })?;
        // Hexadecimal words: zero, delay, padding, length.
        let text = str::from_utf8(find_box(tag, &[b"data"])?.get(8..)?).ok()?;
        let parse_word = |index| u64::from_str_radix(text.split_whitespace().nth(index)?, 16).ok();
        let duration = parse_word(3).filter(|&count| count > 0).map(|count| count as f64 / scale);
        Some((parse_word(1)? as f64 / scale, duration))
    }
}

/// These sample descriptions are big-endian unless they contain an `enda` box with the value 1.
fn is_big_endian_pcm(track: &[u8]) -> Option<bool> {
    let description = find_box(track, &[b"mdia", b"minf", b"stbl", b"stsd"])?.get(12..)?;
    let is_pcm = matches!(description.get(..4)?, b"in24" | b"in32" | b"fl32" | b"fl64");
    Some(is_pcm && !description.array_windows().any(|bytes| bytes == b"enda\0\x01"))
}

fn read_number(bytes: &[u8], offset: usize, size: usize) -> Option<u64> {
    Fields { bytes, big_endian: true }.read_number(offset, size).ok()
}

/// Reads the field after the two dates of a header box: a track's id, or a time scale.
fn read_field_after_dates(header: Option<&[u8]>) -> Option<u64> {
    read_number(header?, if *header?.first()? == 1 { 20 } else { 12 }, 4)
}

fn get_time_scale(header: Option<&[u8]>) -> Option<f64> {
    read_field_after_dates(header).filter(|&scale| scale > 0).map(|scale| scale as f64)
}

/// Returns a box's name, the size of its header and the size of its contents.
fn parse_box_header(bytes: &[u8]) -> Option<([u8; 4], usize, u64)> {
    let name = *bytes.get(4..)?.first_chunk()?;
    match read_number(bytes, 0, 4)? {
        0 => Some((name, 8, u64::MAX)),
        1 => Some((name, 16, read_number(bytes, 8, 8)?.checked_sub(16)?)),
        size => Some((name, 8, size.checked_sub(8)?)),
    }
}

/// Returns the contents of each box named `target` in `bytes`.
fn find_children<'a>(mut bytes: &'a [u8], target: &[u8; 4]) -> impl Iterator<Item = &'a [u8]> {
    std::iter::from_fn(move || {
        loop {
            let (name, header_size, size) = parse_box_header(bytes)?;
            let rest = &bytes[header_size..];
            let contents;
            (contents, bytes) = rest.split_at(size.min(rest.len() as u64) as usize);
            if &name == target {
                return Some(contents);
            }
        }
    })
}

fn find_box<'a>(bytes: &'a [u8], path: &[&[u8; 4]]) -> Option<&'a [u8]> {
    path.iter().try_fold(bytes, |bytes, name| find_children(bytes, name).next())
}
