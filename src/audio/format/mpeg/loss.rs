//! Determines how many frames a damaged range of bytes held. MP3 and ADTS have no timestamps.

use std::io::{self, Seek, SeekFrom};

use super::frame::{FrameHeader, find_frame};
use super::info::StreamInfo;
use crate::audio::stream::ByteStream;

/// Fewer frames with one bit rate may be the silent start of a variable-rate stream.
const MIN_CONSTANT_RATE_FRAMES: u64 = 8;

pub(super) enum Loss {
    Exact(u64),
    Estimated(u64),
}

/// Totals over a range of frames.
#[derive(Clone, Copy, Default)]
struct FrameTotals {
    frame_count: u64,
    byte_count: u64,
    /// The frames whose bit rate differs from that of the previous frame.
    bit_rate_change_count: u64,
    last_kilobits: Option<usize>,
    damaged_byte_count: u64,
    damaged_range_count: u64,
}

impl FrameTotals {
    fn add_frame(&mut self, header: FrameHeader, damaged_byte_count: u64) {
        let is_change = self.frame_count > 0 && header.kilobits != self.last_kilobits;
        self.bit_rate_change_count += u64::from(is_change);
        self.last_kilobits = header.kilobits;
        self.frame_count += 1;
        self.byte_count += header.byte_count as u64;
        self.damaged_byte_count += damaged_byte_count;
        self.damaged_range_count += u64::from(damaged_byte_count > 0);
    }
}

/// The statistics of one run of frames that share a format.
#[derive(Default)]
pub(super) struct LossEstimator {
    /// The declared frame count and size of the audio frames.
    declared_counts: Option<(u64, u64)>,
    read_totals: FrameTotals,
    /// The totals of the whole run, once a file has been scanned.
    file_totals: Option<FrameTotals>,
    previous_byte_count: u64,
}

impl LossEstimator {
    /// `info` came from a frame of `info_byte_count` bytes at the start of the run.
    pub fn with_info(info: StreamInfo, info_byte_count: usize) -> Self {
        let byte_count = info.byte_count.map(|count| count.saturating_sub(info_byte_count as u64));
        Self { declared_counts: info.frame_count.zip(byte_count), ..Self::default() }
    }

    /// Records the frame at which `stream` stands, and returns what the damage before it held.
    pub fn add_frame(
        &mut self,
        stream: &mut ByteStream,
        header: FrameHeader,
        damaged_byte_count: u64,
    ) -> io::Result<Option<Loss>> {
        self.read_totals.add_frame(header, damaged_byte_count);
        let previous_byte_count =
            std::mem::replace(&mut self.previous_byte_count, header.byte_count as u64);
        if damaged_byte_count == 0 {
            return Ok(None);
        }
        if self.file_totals.is_none() && stream.get_file_size().is_some() {
            self.file_totals = Some(self.scan_remaining_frames(stream, header)?);
        }
        let totals = self.file_totals.unwrap_or(self.read_totals);
        let mean_size = totals.byte_count as f64 / totals.frame_count as f64;
        // A damaged header can state a wrong bit rate, which counts as two changes.
        let is_constant_rate = header.kilobits.is_some()
            && totals.frame_count >= MIN_CONSTANT_RATE_FRAMES
            && totals.bit_rate_change_count <= 2 * totals.damaged_range_count;
        if is_constant_rate {
            // The previous frame's size may be the damaged field, so count from its start.
            let frame_count = (previous_byte_count + damaged_byte_count) as f64 / mean_size;
            let excess_bytes = (frame_count - frame_count.round()).abs() * mean_size;
            let tolerance =
                2.0 + frame_count * mean_size.min(frame_count) / totals.frame_count as f64;
            let lost_count =
                (frame_count.round() as u64).saturating_sub((previous_byte_count > 0).into());
            // Any other length means that bytes were inserted or removed, rather than overwritten.
            return Ok(Some(if excess_bytes <= tolerance {
                Loss::Exact(lost_count)
            } else {
                Loss::Estimated(0)
            }));
        }
        Ok(Some(match self.declared_counts {
            Some((frame_count, byte_count))
                if byte_count == totals.byte_count + totals.damaged_byte_count =>
            {
                // No frame is shorter than 24 bytes, whatever count is declared.
                let missing_count =
                    frame_count.saturating_sub(totals.frame_count).min(byte_count / 24);
                let fraction = damaged_byte_count as f64 / totals.damaged_byte_count as f64;
                match totals.damaged_range_count {
                    1 => Loss::Exact(missing_count),
                    _ => Loss::Estimated((fraction * missing_count as f64).round() as u64),
                }
            }
            _ => Loss::Estimated((damaged_byte_count as f64 / mean_size).round() as u64),
        }))
    }

    /// Returns the totals of the whole run, and leaves `stream` at `current` again.
    fn scan_remaining_frames(
        &self,
        stream: &mut ByteStream,
        current: FrameHeader,
    ) -> io::Result<FrameTotals> {
        let (position, mut totals) = (stream.get_position(), self.read_totals);
        stream.consume(current.byte_count);
        while let Some((header, damaged_byte_count)) = find_frame(stream, Some(current.format))?
            && header.format == current.format
        {
            totals.add_frame(header, damaged_byte_count);
            stream.consume(header.byte_count);
        }
        stream.seek(SeekFrom::Start(position))?;
        Ok(totals)
    }
}
