//! The E step on one block of frames, in `f32` and in buffers that the next block reuses.

use super::preselect::{self, PreselectingScorer, collect_true_indices};
use super::{EmSettings, linalg};
use crate::gmm::{ComponentScores, Gmm};
use crate::simd::{AlignedBuffer, LANES, vectorized};
use gmmvad_core::internal::scorer;

/// A component's frames are buffered up to this count for each matrix product: enough to amortise
/// adding it to the sums, and few enough to stay in the L1 cache.
const ROWS_PER_PRODUCT: usize = 80;

/// A frame's index, and the square root of a component's posterior at it.
type WeightedFrame = (usize, f32);

/// A mixture with its scorer.
pub(super) struct Expectation<'a> {
    gmm: &'a Gmm,
    scorer: PreselectingScorer,
    min_posterior: f32,
}

/// For each component, the sum of `posterior * y y'`, where `y` is the centred frame followed by a
/// 1.
pub(super) struct BlockSums {
    dim: usize,
    /// The length of `y`, padded to whole vectors.
    pub stride: usize,
    /// A `stride` by `stride` matrix for each component; only the lower triangle is valid.
    pub products: AlignedBuffer,
    pub frame_count: usize,
    pub log_likelihood: f64,
    /// Each component's frames that are not yet in `products`.
    pending_frames: Vec<Vec<WeightedFrame>>,
    rows: AlignedBuffer,
    scores: ComponentScores,
    preselection: preselect::Scratch,
}

impl<'a> Expectation<'a> {
    pub fn new(gmm: &'a Gmm, settings: &EmSettings) -> Self {
        // The best component always exceeds this bound, so every frame keeps a posterior.
        let min_posterior = settings.min_posterior.min(0.5 / gmm.get_component_count() as f32);
        Self { gmm, scorer: PreselectingScorer::new(gmm, settings.preselect), min_posterior }
    }

    /// Replaces `sums` with those of `frames`.
    pub fn accumulate_block(&self, frames: &[f32], sums: &mut BlockSums) {
        let (dim, centres) = (self.gmm.get_dim(), self.gmm.get_means());
        sums.products.fill(0.0);
        (sums.frame_count, sums.log_likelihood) = (0, 0.0);
        let span_len =
            if self.scorer.is_approximate() { preselect::SPAN } else { scorer::SCORING_BATCH_LEN };
        for span in frames.chunks(span_len * dim) {
            self.scorer.score_frames(span, &mut sums.preselection, &mut sums.scores);
            let totals = sums.scores.compute_posteriors(0..self.gmm.get_component_count());
            sums.log_likelihood += totals.iter().copied().map(f64::from).sum::<f64>();
            sums.queue_posteriors(self.min_posterior);
            sums.accumulate_products(frames, centres, ROWS_PER_PRODUCT);
        }
        sums.accumulate_products(frames, centres, 1);
    }
}

impl BlockSums {
    pub fn new(component_count: usize, dim: usize) -> Self {
        let stride = (dim + 1).next_multiple_of(LANES);
        Self {
            dim,
            stride,
            products: AlignedBuffer::new_zeroed(component_count * stride * stride),
            frame_count: 0,
            log_likelihood: 0.0,
            pending_frames: vec![Vec::new(); component_count],
            rows: AlignedBuffer::new_zeroed(ROWS_PER_PRODUCT * stride),
            scores: ComponentScores::default(),
            preselection: preselect::Scratch::default(),
        }
    }

    /// Returns the sums about `centres` with a posterior of 1 for each frame's cluster.
    pub fn from_clusters(frames: &[f32], clusters: &[usize], centres: &[f32], dim: usize) -> Self {
        let mut sums = Self { frame_count: clusters.len(), ..Self::new(centres.len() / dim, dim) };
        for (frame, &cluster) in clusters.iter().enumerate() {
            sums.pending_frames[cluster].push((frame, 1.0));
        }
        sums.accumulate_products(frames, centres, 1);
        sums
    }

    /// Queues a span's posteriors of at least `min_posterior`, renormalised at each frame.
    fn queue_posteriors(&mut self, min_posterior: f32) {
        let Self { scores, pending_frames, frame_count: first_frame, .. } = self;
        let mut retained_sums = vec![0.0; scores.get_component(0).len()];
        let mut indices = Vec::new();
        vectorized!({
            for component in 0..pending_frames.len() {
                let posteriors = scores.get_component(component);
                for (sum, &posterior) in retained_sums.iter_mut().zip(posteriors) {
                    *sum += if posterior >= min_posterior { posterior } else { 0.0 };
                }
            }
            for (component, weighted_frames) in pending_frames.iter_mut().enumerate() {
                let posteriors = scores.get_component(component);
                let flags = posteriors.iter().map(|&posterior| posterior >= min_posterior);
                collect_true_indices(flags, &mut indices);
                let weight_frame = |&frame: &usize| {
                    (*first_frame + frame, (posteriors[frame] / retained_sums[frame]).sqrt())
                };
                weighted_frames.extend(indices.iter().map(weight_frame));
            }
        });
        *first_frame += retained_sums.len();
    }

    /// Adds each component's pending frames to `products`, rounded down to a `multiple`.
    fn accumulate_products(&mut self, frames: &[f32], centres: &[f32], multiple: usize) {
        let (dim, stride) = (self.dim, self.stride);
        let products = self.products.chunks_exact_mut(stride * stride).zip(centres.chunks(dim));
        for (pending, (product, centre)) in self.pending_frames.iter_mut().zip(products) {
            let ready_count = pending.len() / multiple * multiple;
            for weighted_frames in pending[..ready_count].chunks(ROWS_PER_PRODUCT) {
                let rows = &mut self.rows[..weighted_frames.len() * stride];
                vectorized!(for (row, &(frame, weight)) in
                    rows.chunks_exact_mut(stride).zip(weighted_frames)
                {
                    centre_and_scale(&frames[frame * dim..][..dim], centre, weight, row);
                });
                linalg::add_lower_gram(rows, stride, dim + 1, product);
            }
            pending.drain(..ready_count);
        }
    }
}

/// Writes `scale * y` to `row`.
#[inline(always)]
fn centre_and_scale(frame: &[f32], centre: &[f32], scale: f32, row: &mut [f32]) {
    let transform_vector = |frame: &[f32; LANES], centre: &[f32; LANES]| -> [f32; LANES] {
        std::array::from_fn(|lane| scale * (frame[lane] - centre[lane]))
    };
    row[frame.len()] = scale;
    let row = &mut row[..frame.len()];
    // The last vector overlaps the others, which is faster than a scalar loop over the remainder.
    if let (Some(output), Some(last), Some(last_centre)) =
        (row.last_chunk_mut(), frame.last_chunk(), centre.last_chunk())
    {
        *output = transform_vector(last, last_centre);
        let inputs = frame.as_chunks().0.iter().zip(centre.as_chunks().0);
        for (output, (frame, centre)) in row.as_chunks_mut().0.iter_mut().zip(inputs) {
            crate::simd::prevent_loop_vectorization();
            *output = transform_vector(frame, centre);
        }
    } else {
        for ((output, value), centre) in row.iter_mut().zip(frame).zip(centre) {
            *output = scale * (value - centre);
        }
    }
}
