//! Rows of frames that are read several times, and are moved to disk above a size limit.

use std::io::{self, Read, Seek, SeekFrom, Write};
use std::ops::Range;

use tempfile::SpooledTempFile;

use super::store::count_bytes;
use crate::features::Features;

/// The size above which the rows move to an anonymous temporary file.
const MAX_MEMORY_BYTES: usize = 8 << 20;
/// The number of values in one read.
const BLOCK_VALUES: usize = 1 << 14;

/// Rows of equal width. All of them are appended before any is read.
pub(super) struct FrameSpool {
    file: SpooledTempFile,
    width: usize,
    pub row_count: usize,
    block: Vec<f32>,
}

impl FrameSpool {
    pub fn new(width: usize) -> Self {
        Self {
            file: SpooledTempFile::new(MAX_MEMORY_BYTES),
            width,
            row_count: 0,
            block: Vec::new(),
        }
    }

    /// Appends whole rows.
    pub fn append_rows(&mut self, values: &[f32]) -> io::Result<()> {
        self.row_count += values.len() / self.width;
        self.file.write_all(bytemuck::cast_slice(values))
    }

    /// Calls `visit` with consecutive blocks of whole rows that together are `rows`.
    pub fn read_rows(
        &mut self,
        rows: Range<usize>,
        mut visit: impl FnMut(&[f32]),
    ) -> io::Result<()> {
        self.file.seek(SeekFrom::Start(count_bytes(rows.start, self.width)))?;
        let block_rows = BLOCK_VALUES.div_ceil(self.width);
        for start in rows.clone().step_by(block_rows) {
            self.block.resize(block_rows.min(rows.end - start) * self.width, 0.0);
            self.file.read_exact(bytemuck::cast_slice_mut(&mut self.block))?;
            visit(&self.block);
        }
        Ok(())
    }
}

/// A recording's log-energies, and the leading feature columns of its non-silent frames.
pub(super) struct SpooledFeatures {
    pub log_energies: FrameSpool,
    rows: FrameSpool,
    /// The last argument and result of [`count_rows_before`](Self::count_rows_before).
    cursor: (usize, usize),
}

impl SpooledFeatures {
    pub fn new(column_count: usize) -> Self {
        let rows = FrameSpool::new(column_count);
        Self { log_energies: FrameSpool::new(1), rows, cursor: (0, 0) }
    }

    /// Moves all frames of `features` to the end of the spools.
    pub fn drain_features(&mut self, features: &mut Features) -> io::Result<()> {
        let rows = features.non_silent.iter_rows().map(|row| &row[..self.rows.width]);
        self.rows.append_rows(&rows.collect::<Vec<_>>().concat())?;
        self.log_energies.append_rows(&features.log_energy)?;
        features.clear();
        Ok(())
    }

    /// Counts the non-silent frames before `frame`. The cost is the distance from the last call.
    pub fn count_rows_before(&mut self, frame: usize) -> io::Result<usize> {
        let ((last_frame, last_count), mut count) = (self.cursor, 0);
        self.log_energies.read_rows(frame.min(last_frame)..frame.max(last_frame), |block| {
            count += block.iter().filter(|energy| energy.is_finite()).count();
        })?;
        let row_count = if frame < last_frame { last_count - count } else { last_count + count };
        self.cursor = (frame, row_count);
        Ok(row_count)
    }

    /// Returns the mean of each column over `rows`, which count non-silent frames.
    pub fn compute_mean(&mut self, rows: Range<usize>) -> io::Result<Vec<f32>> {
        let (mut sums, row_count) = (vec![0.0; self.rows.width], rows.len() as f32);
        self.rows.read_rows(rows, |block| {
            for row in block.chunks_exact(sums.len()) {
                sums.iter_mut().zip(row).for_each(|(sum, value)| *sum += value);
            }
        })?;
        Ok(sums.into_iter().map(|sum| sum / row_count).collect())
    }
}
