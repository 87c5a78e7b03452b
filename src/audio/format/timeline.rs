//! Positions blocks by their timestamps, as a player does.

use std::collections::VecDeque;
use std::mem;

use super::{Block, Layout, SampleReader};
use crate::audio::error::DecodeError;

/// A smaller difference between a timestamp and the sample count is rounding or codec delay.
const TOLERANCE_SECONDS: f64 = 0.015;

/// A difference must persist this long to be corrected, since timestamps may jitter.
const CONFIRMATION_SECONDS: f64 = 0.3;

/// Bounds the look-ahead if blocks are tiny.
const MAX_QUEUED_BLOCKS: usize = 256;

/// A larger backward step is a reset of the clock, as in concatenated files, and drops no audio.
const MAX_OVERLAP_SECONDS: f64 = 1.0;

/// Inserts silence where the timestamps of `reader` leave a gap, and drops audio where they overlap.
pub(in crate::audio) struct Synchronizer<R> {
    reader: R,
    queue: VecDeque<Block>,
    is_reader_finished: bool,
    /// The frames returned so far, including silence.
    frame_count: u64,
    /// The frames of an overlap that remain to be dropped.
    overlap_frame_count: u64,
    /// The seconds that resets of the clock have added to timestamps.
    clock_offset: f64,
}

impl<R: SampleReader> Synchronizer<R> {
    /// `reader` must keep one layout and set every block's timestamp.
    pub fn new(reader: R) -> Self {
        Self {
            reader,
            queue: VecDeque::new(),
            is_reader_finished: false,
            frame_count: 0,
            overlap_frame_count: 0,
            clock_offset: 0.0,
        }
    }

    /// Returns the seconds returned so far.
    pub fn get_duration(&self) -> f64 {
        self.frame_count as f64 / f64::from(self.get_layout().rate)
    }

    /// Appends a block to the queue, using the buffers of `spare`. Returns false at the end.
    fn enqueue_block(&mut self, spare: &mut Block) -> Result<bool, DecodeError> {
        while !self.is_reader_finished && spare.samples.is_empty() {
            self.is_reader_finished = !self.reader.read_block(spare)?;
        }
        if !self.is_reader_finished {
            let samples = mem::take(&mut spare.samples);
            self.queue.push_back(Block { samples, timestamp: spare.timestamp, ..Block::default() });
        }
        Ok(!self.is_reader_finished)
    }

    /// Returns the least and greatest seconds by which the queued blocks' timestamps exceed their
    /// positions, and the duration of those blocks.
    fn measure_queue(&self) -> (f64, f64, f64) {
        let Layout { rate, channels, .. } = self.get_layout();
        let start = (self.frame_count as f64 - self.overlap_frame_count as f64) / f64::from(rate);
        let (mut min_lead, mut max_lead, mut duration) = (f64::MAX, f64::MIN, 0.0);
        for block in &self.queue {
            let lead = block.timestamp + self.clock_offset - (start + duration);
            (min_lead, max_lead) = (min_lead.min(lead), max_lead.max(lead));
            duration += (block.samples.len() / channels) as f64 / f64::from(rate);
        }
        (min_lead, max_lead, duration)
    }
}

impl<R: SampleReader> SampleReader for Synchronizer<R> {
    fn get_layout(&self) -> Layout {
        self.reader.get_layout()
    }

    fn read_block(&mut self, block: &mut Block) -> Result<bool, DecodeError> {
        if self.queue.is_empty() && !self.enqueue_block(block)? {
            return Ok(false);
        }
        let Layout { rate, channels, .. } = self.get_layout();
        let count_frames = |seconds: f64| (seconds * f64::from(rate)).round() as u64;
        loop {
            let (min_lead, max_lead, duration) = self.measure_queue();
            let is_gap = min_lead > TOLERANCE_SECONDS;
            // ffmpeg repeats a timestamp after a backward step, so an overlap must also be constant.
            let is_overlap =
                max_lead < -TOLERANCE_SECONDS && max_lead - min_lead < TOLERANCE_SECONDS;
            let is_confirmed = (duration >= CONFIRMATION_SECONDS && self.queue.len() > 1)
                || self.queue.len() >= MAX_QUEUED_BLOCKS;
            if (is_gap || is_overlap) && !is_confirmed && self.enqueue_block(block)? {
                continue;
            }
            if is_gap {
                block.gap_frame_count = count_frames(min_lead);
            } else if is_overlap && is_confirmed && -max_lead <= MAX_OVERLAP_SECONDS {
                self.overlap_frame_count += count_frames(-max_lead);
            } else if is_overlap && is_confirmed {
                self.clock_offset -= max_lead;
            }
            break;
        }
        block.samples = self.queue.pop_front().map_or_default(|queued| queued.samples);
        let frame_count = (block.samples.len() / channels) as u64;
        let dropped_count = self.overlap_frame_count.min(frame_count);
        block.samples.drain(..dropped_count as usize * channels);
        self.overlap_frame_count -= dropped_count;
        let added_count = block.gap_frame_count.saturating_add(frame_count - dropped_count);
        self.frame_count = self.frame_count.saturating_add(added_count);
        Ok(true)
    }
}
