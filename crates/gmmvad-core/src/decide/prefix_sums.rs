//! Prefix sums of a signal, from which an average over any span costs one subtraction.

use std::ops::Range;

/// Sums are `f64`, whose rounding stays below an `f32`'s through weeks of audio.
#[derive(Debug)]
pub struct PrefixSums {
    width: usize,
    /// Row `i` is the sum of all frames before frame `i`, including discarded ones.
    rows: Vec<f64>,
    frame_count: usize,
}

impl PrefixSums {
    /// Creates the sums of a signal with `width` values in each frame.
    pub fn new(width: usize) -> Self {
        Self { width, rows: vec![0.0; width], frame_count: 0 }
    }

    /// Adds a row of `values` for each frame; those whose `mask` is false count as zeros.
    #[inline]
    pub fn push(&mut self, values: &[f32], mask: &[bool]) {
        self.frame_count += mask.len();
        for (row, &is_included) in values.chunks(self.width).zip(mask) {
            for &value in row {
                let sum_before = self.rows[self.rows.len() - self.width];
                self.rows.push(sum_before + if is_included { f64::from(value) } else { 0.0 });
            }
        }
    }

    /// Frees the first `frame_count` frames if they outnumber the others, which are then indexed
    /// from 0. Returns the number of freed frames.
    pub(crate) fn discard_frames(&mut self, frame_count: usize) -> usize {
        if 2 * frame_count <= self.frame_count {
            return 0;
        }
        self.rows.drain(..frame_count * self.width);
        self.frame_count -= frame_count;
        frame_count
    }

    /// The number of unmasked frames in `frames`. The last column must be 1 in every frame.
    #[inline]
    pub fn count_frames(&self, frames: &Range<usize>) -> usize {
        let [start, end] = self.get_bounds(frames).map(|row| row[self.width - 1]);
        (end - start) as usize
    }

    /// The mean over the unmasked frames in `frames` of every column but the last, which must be 1
    /// in every frame. The means of no frames are 0.
    #[inline]
    pub fn compute_means(&self, frames: &Range<usize>) -> impl Iterator<Item = f32> + use<'_> {
        let [start, end] = self.get_bounds(frames).map(|row| &row[..self.width - 1]);
        let frame_count = self.count_frames(frames).max(1) as f64;
        start.iter().zip(end).map(move |(start, end)| ((end - start) / frame_count) as f32)
    }

    #[inline]
    fn get_bounds(&self, frames: &Range<usize>) -> [&[f64]; 2] {
        [frames.start, frames.end]
            .map(|frame| &self.rows[frame.min(self.frame_count) * self.width..][..self.width])
    }
}
