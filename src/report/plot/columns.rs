//! Downsampling any number of frames in bounded memory.

use std::ops::Range;

/// The means of runs of frames. The run length doubles whenever `capacity` would be exceeded.
pub(super) struct Columns {
    pub dim: usize,
    capacity: usize,
    frame_shift: f64,
    /// The indices of the frames to accumulate.
    pub frame_range: Range<u64>,
    pub frames_per_column: u64,
    /// For each column, `dim` sums followed by the frame count.
    sums: Vec<f32>,
}

impl Columns {
    /// Accumulates the frames in `span`, in seconds, at a resolution sufficient for `pixel_count`.
    pub fn new(dim: usize, frame_shift: f64, span: &Range<f64>, pixel_count: usize) -> Self {
        let frame_range = (span.start / frame_shift) as u64..(span.end / frame_shift).ceil() as u64;
        let capacity = 4 * pixel_count;
        Self { dim, capacity, frame_shift, frame_range, frames_per_column: 1, sums: Vec::new() }
    }

    pub fn add_frame(&mut self, frame_index: u64, values: &[f32]) {
        if !self.frame_range.contains(&frame_index) {
            return;
        }
        let offset = frame_index - self.frame_range.start;
        while offset / self.frames_per_column >= self.capacity as u64 {
            let pairs = self.sums.chunks(2 * (self.dim + 1));
            self.sums = pairs.flat_map(|pair| self.sum_columns(pair)).collect();
            self.frames_per_column *= 2;
        }
        let sum_index = (offset / self.frames_per_column) as usize * (self.dim + 1);
        self.sums.resize(self.sums.len().max(sum_index + self.dim + 1), 0.0);
        self.sums[sum_index..].iter_mut().zip(values).for_each(|(sum, value)| *sum += value);
        self.sums[sum_index + self.dim] += 1.0;
    }

    fn sum_columns(&self, columns: &[f32]) -> Vec<f32> {
        let mut total = vec![0.0; self.dim + 1];
        for column in columns.chunks_exact(self.dim + 1) {
            total.iter_mut().zip(column).for_each(|(sum, value)| *sum += value);
        }
        total
    }

    /// Returns the mean of the frames in `span`, in seconds, or of the column at its midpoint if
    /// `span` is narrower than a column. Returns `None` where there are no frames.
    pub fn compute_mean(&self, span: Range<f64>) -> Option<Vec<f32>> {
        let to_column = |time: f64| {
            (time / self.frame_shift - self.frame_range.start as f64)
                / self.frames_per_column as f64
        };
        let middle = to_column(span.start.midpoint(span.end)) as usize;
        let first = (to_column(span.start).round() as usize).min(middle);
        let end = (to_column(span.end).round() as usize).max(middle + 1);
        let to_sum_index = |column: usize| (column * (self.dim + 1)).min(self.sums.len());
        let mut total = self.sum_columns(&self.sums[to_sum_index(first)..to_sum_index(end)]);
        let frame_count = total.pop().filter(|&frame_count| frame_count > 0.0)?;
        total.iter_mut().for_each(|sum| *sum /= frame_count);
        Some(total)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn means_of_a_long_ramp_are_accurate_in_bounded_memory() {
        let mut columns = Columns::new(1, 0.01, &(100.0..f64::INFINITY), 100);
        (0..1_000_000)
            .for_each(|frame_index| columns.add_frame(frame_index, &[frame_index as f32 / 100.0]));
        assert!(columns.sums.len() <= 2 * 400);
        for start in [100.0, 4000.0, 9900.0] {
            let mean = columns.compute_mean(start..start + 100.0).unwrap()[0];
            assert!((f64::from(mean) - (start + 50.0)).abs() < 25.0, "{mean} from {start}");
        }
        assert_eq!(columns.compute_mean(10_100.0..10_200.0), None);
    }
}
