//! A fixed matrix applied to each frame: the DCT, comb filters and learnt projections.

use std::array;

use pulp::{Simd, WithSimd};

use super::{AlignedBuffer, F32x8, dispatch_for_width};

/// The maximum number of outputs that share one pass over the inputs.
const MAX_PANEL_WIDTH: usize = 32;

/// The inputs in one iteration of the kernel's loop.
const UNROLL_LEN: usize = 4;

/// Consecutive inputs of each frame, as a strided matrix within a slice.
#[derive(Debug, Clone, Copy)]
pub(crate) struct InputBlock {
    /// The offset of the first frame's values.
    pub offset: usize,
    /// The distance between frames.
    pub stride: usize,
    /// The number of values in each frame.
    pub len: usize,
}

#[derive(Debug)]
pub(crate) struct Projection {
    input_count: usize,
    output_count: usize,
    panels: Vec<Panel>,
}

/// The weights of a range of outputs.
#[derive(Debug)]
struct Panel {
    first_output: usize,
    /// The number of outputs, padded to a multiple of 8.
    width: usize,
    /// A row of offsets, followed by a row for each input.
    weights: AlignedBuffer,
}

impl Projection {
    /// `get_weight(output, input)` gives the matrix.
    pub fn new(
        output_count: usize,
        input_count: usize,
        get_weight: impl Fn(usize, usize) -> f32,
    ) -> Self {
        let panel_count = output_count.div_ceil(MAX_PANEL_WIDTH).max(1);
        let max_width = output_count.div_ceil(panel_count).next_multiple_of(F32x8::LEN);
        let build_panel = |first_output: usize| {
            let outputs = first_output..output_count.min(first_output + max_width);
            let width = outputs.len().next_multiple_of(F32x8::LEN);
            let mut weights = AlignedBuffer::new_zeroed((1 + input_count) * width);
            for (input, row) in weights[width..].chunks_exact_mut(width).enumerate() {
                for (lane, output) in row.iter_mut().zip(outputs.clone()) {
                    *lane = get_weight(output, input);
                }
            }
            Panel { first_output, width, weights }
        };
        let panels = (0..output_count).step_by(max_width).map(build_panel).collect();
        Self { input_count, output_count, panels }
    }

    /// Adds one of `offsets` to each output.
    pub fn with_offsets(mut self, offsets: &[f32]) -> Self {
        for panel in &mut self.panels {
            let lanes = panel.weights[..panel.width].iter_mut();
            lanes.zip(&offsets[panel.first_output..]).for_each(|(lane, offset)| *lane = *offset);
        }
        self
    }

    pub fn get_output_count(&self) -> usize {
        self.output_count
    }

    /// Replaces `out` with the projection of the first `frame_count` rows of `frames`.
    pub fn apply(&self, frames: &[f32], frame_count: usize, out: &mut AlignedBuffer) {
        let block = InputBlock { offset: 0, stride: self.input_count, len: self.input_count };
        out.set_len(frame_count * self.output_count + F32x8::LEN);
        self.apply_to_blocks(frames, &[block], frame_count, out, self.output_count);
        out.set_len(frame_count * self.output_count);
    }

    /// Writes a row for each frame to `out`, padded to a multiple of 8 values. A frame's inputs are
    /// the concatenation of its rows in `blocks`, which index `inputs`.
    pub fn apply_to_blocks(
        &self,
        inputs: &[f32],
        blocks: &[InputBlock],
        frame_count: usize,
        out: &mut [f32],
        out_stride: usize,
    ) {
        // A row's padding may overlap the next row, so the last panel is stored first.
        for panel in self.panels.iter().rev() {
            let product = &mut Product { panel, inputs, blocks, frame_count, out, out_stride };
            match panel.width {
                8 => dispatch_for_width(8, Kernel::<8, 4>(product)),
                16 => dispatch_for_width(16, Kernel::<16, 2>(product)),
                24 => dispatch_for_width(24, Kernel::<24, 1>(product)),
                _ => dispatch_for_width(32, Kernel::<32, 1>(product)),
            }
        }
    }
}

/// The product of one panel with `frame_count` frames.
struct Product<'a> {
    panel: &'a Panel,
    inputs: &'a [f32],
    blocks: &'a [InputBlock],
    frame_count: usize,
    out: &'a mut [f32],
    out_stride: usize,
}

/// A [`Product`] whose panel has `WIDTH` outputs. Each output is accumulated in `PARTS` interleaved
/// partial sums, so that a single frame has enough independent dependency chains.
struct Kernel<'a, 'b, const WIDTH: usize, const PARTS: usize>(&'b mut Product<'a>);

impl<const WIDTH: usize, const PARTS: usize> WithSimd for Kernel<'_, '_, WIDTH, PARTS> {
    type Output = ();

    #[inline(always)]
    fn with_simd<S: Simd>(mut self, simd: S) {
        // The accumulators of a tile of frames take three quarters of the registers.
        // Constant conditions keep the other tile sizes from being compiled.
        let tiled_count = if const { S::F32_LANES == 1 || !WIDTH.is_multiple_of(S::F32_LANES) } {
            0
        } else if const { S::F32_LANES == 16 } {
            self.project_tiles::<S, 6>(simd, 0)
        } else if const { WIDTH == 24 } {
            self.project_tiles::<S, 4>(simd, 0)
        } else {
            self.project_tiles::<S, 3>(simd, 0)
        };
        self.project_tiles::<S, 1>(simd, tiled_count);
    }
}

impl<const WIDTH: usize, const PARTS: usize> Kernel<'_, '_, WIDTH, PARTS> {
    /// Projects whole tiles of `FRAMES` frames from `first_frame` on, and returns the next frame.
    #[inline(always)]
    fn project_tiles<S: Simd, const FRAMES: usize>(
        &mut self,
        simd: S,
        mut first_frame: usize,
    ) -> usize {
        let Product { panel, inputs, blocks, frame_count, ref mut out, out_stride } = *self.0;
        let (offsets, matrix) = panel.weights.as_chunks::<WIDTH>().0.split_at(1);
        while first_frame + FRAMES <= frame_count {
            let mut sums = [[[0.0; WIDTH]; FRAMES]; PARTS];
            sums[0] = [offsets[0]; FRAMES];
            let mut remaining_weights = matrix;
            for &InputBlock { offset, stride, len } in blocks {
                let weights;
                (weights, remaining_weights) = remaining_weights.split_at(len);
                let (groups, remainder) = weights.as_chunks::<UNROLL_LEN>();
                let rows: [_; FRAMES] = array::from_fn(|frame| {
                    inputs[offset + (first_frame + frame) * stride..][..len]
                        .as_chunks::<UNROLL_LEN>()
                });
                for (group, weights) in groups.iter().enumerate() {
                    for input in 0..UNROLL_LEN {
                        let values = array::from_fn(|frame| rows[frame].0[group][input]);
                        add_terms(simd, &weights[input], values, &mut sums[input % PARTS]);
                    }
                }
                for (input, weights) in remainder.iter().enumerate() {
                    let values = array::from_fn(|frame| rows[frame].1[input]);
                    add_terms(simd, weights, values, &mut sums[0]);
                }
            }
            for frame in 0..FRAMES {
                let mut totals = sums[0][frame];
                for part in &sums[1..] {
                    let terms = S::as_simd_f32s(&part[frame]).0;
                    for (total, &term) in S::as_mut_simd_f32s(&mut totals).0.iter_mut().zip(terms) {
                        *total = simd.add_f32s(*total, term);
                    }
                }
                let offset = (first_frame + frame) * out_stride + panel.first_output;
                out[offset..][..WIDTH].copy_from_slice(&totals);
            }
            first_frame += FRAMES;
        }
        first_frame
    }
}

/// Adds `weights` times each frame's entry of `values` to that frame's `sums`.
#[inline(always)]
fn add_terms<S: Simd, const WIDTH: usize, const FRAMES: usize>(
    simd: S,
    weights: &[f32; WIDTH],
    values: [f32; FRAMES],
    sums: &mut [[f32; WIDTH]; FRAMES],
) {
    for vector in 0..WIDTH / S::F32_LANES {
        let weight = S::as_simd_f32s(weights).0[vector];
        for frame in 0..FRAMES {
            let sum = &mut S::as_mut_simd_f32s(&mut sums[frame]).0[vector];
            *sum = simd.mul_add_e_f32s(weight, simd.splat_f32s(values[frame]), *sum);
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn get_weight(output: usize, input: usize) -> f32 {
        ((output * 7 + input * 3) % 5) as f32 - 2.0
    }

    fn generate_frames(len: usize) -> Vec<f32> {
        (0..len).map(|index| (index % 11) as f32).collect()
    }

    fn multiply_naively(frames: &[f32], input_count: usize, output_count: usize) -> Vec<f32> {
        let rows = frames.chunks(input_count).flat_map(|frame| {
            (0..output_count).map(move |output| {
                (0..input_count).map(|input| get_weight(output, input) * frame[input]).sum::<f32>()
            })
        });
        rows.collect()
    }

    #[test]
    fn matches_naive_matrix_product() {
        for (output_count, input_count, frame_count) in
            [(1, 3, 9), (5, 1, 17), (16, 9, 8), (23, 40, 21), (32, 7, 5), (70, 6, 13)]
        {
            let frames = generate_frames(input_count * frame_count);
            let mut actual = AlignedBuffer::default();
            let projection = Projection::new(output_count, input_count, get_weight);
            projection.apply(&frames, frame_count, &mut actual);
            assert_eq!(*actual, multiply_naively(&frames, input_count, output_count));
        }
    }

    /// Runs the AVX-512 tile shape on emulated vectors, so that every processor tests it.
    #[test]
    fn sixteen_lane_kernel_matches_naive_matrix_product() {
        let (inputs, mut actual) = (generate_frames(9 * 15), [0.0; 32 * 15]);
        let mut product = Product {
            panel: &Projection::new(32, 9, get_weight).panels[0],
            inputs: &inputs,
            blocks: &[(0, 5), (5, 4)].map(|(offset, len)| InputBlock { offset, stride: 9, len }),
            frame_count: 15,
            out: &mut actual,
            out_stride: 32,
        };
        Kernel::<32, 1>(&mut product).with_simd(pulp::Scalar512b);
        assert_eq!(actual[..], multiply_naively(&inputs, 9, 32));
    }
}
