//! The inputs of each step for a whole training crop.

use super::Topology;
use super::signals::Signals;
use crate::simd::{AlignedBuffer, F32x8, prevent_loop_vectorization, vectorized};

/// The signals of a crop, as one batch in which each is placed at its delay and padded with zeros.
#[derive(Debug)]
pub struct CropAverages {
    signals: Signals,
    delays: Vec<usize>,
    frame_count: usize,
}

impl CropAverages {
    /// Creates the signals of crops of `frame_count` frames.
    pub fn new(topology: &Topology, frame_count: usize) -> Self {
        let delays = topology.delays.clone();
        let batch_len = frame_count + delays.iter().copied().fold(0, usize::max);
        Self { signals: Signals::new(topology, batch_len), delays, frame_count }
    }

    /// Returns the number of frames in a crop.
    pub fn get_frame_count(&self) -> usize {
        self.frame_count
    }

    /// Replaces `signal` with a row of `values` for each frame, or with zeros where it is silent.
    pub fn set_signal(&mut self, signal: usize, values: &[f32], non_silent: &[bool]) {
        if values.is_empty() {
            return;
        }
        let width = values.len() / self.frame_count;
        let stride = width.next_multiple_of(F32x8::LEN);
        let batch = self.signals.split_at_batch(signal).1;
        let rows = batch[self.delays[signal] * stride..].chunks_exact_mut(stride);
        for ((row, values), &is_non_silent) in rows.zip(values.chunks_exact(width)).zip(non_silent)
        {
            if is_non_silent { row[..width].copy_from_slice(values) } else { row.fill(0.0) }
        }
        self.signals.update_averages(signal);
    }

    /// Replaces `out` with a row of the averages that `step` reads for each frame.
    pub fn gather_inputs(&self, step: usize, out: &mut AlignedBuffer) {
        let input_count: usize = self.signals.iter_input_blocks(step).map(|block| block.len).sum();
        let first_row = self.delays[Topology::get_output_signals(step)[0]];
        let blocks: Vec<_> = self.signals.iter_input_blocks(step).collect();
        // The padding of each block is copied too, and is overwritten by the next one.
        out.set_len(self.frame_count * input_count + F32x8::LEN);
        let (values, rows, mut offset) = (self.signals.get_values(), &mut out[..], 0);
        vectorized!(for row in first_row..first_row + self.frame_count {
            for block in &blocks {
                let source = &values[block.offset + row * block.stride..][..block.stride];
                let target = F32x8::cast_slice_mut(&mut rows[offset..][..block.stride]);
                for (target, source) in target.iter_mut().zip(F32x8::cast_slice(source)) {
                    prevent_loop_vectorization();
                    *target = *source;
                }
                offset += block.len;
            }
        });
        out.set_len(self.frame_count * input_count);
    }
}
