//! Scores frames under every component of one or more mixtures.

use std::ops::Range;

use pulp::{Simd, WithSimd};

use super::{Gmm, GmmError, kernel, tile};
use crate::simd::{AlignedBuffer, LANES, dispatch, exp, ln, vectorized};

/// The frames in a scoring batch: a multiple of the tile width, whose scores fit in cache.
pub const SCORING_BATCH_LEN: usize = 256;
/// The most components whose scores for one batch are addressable. It matters on 32-bit targets.
pub(crate) const MAX_COMPONENT_COUNT: usize =
    isize::MAX as usize / size_of::<f32>() / SCORING_BATCH_LEN - 1;
const MAX_TILE_WIDTH: usize = 4 * LANES;

/// Mixtures packed for the kernel. EM and the Bayes and ratio back ends use it; cascades have their
/// own kernel for small mixtures.
#[derive(Debug, Clone)]
pub struct Scorer {
    /// Subtracted from each frame, so that a large offset causes no loss of precision.
    centre: Vec<f32>,
    packed: Vec<f32>,
    log_peaks: Vec<f32>,
    mixtures: Vec<Range<usize>>,
}

impl Scorer {
    /// Packs `mixtures`, which must have the same dimension.
    pub fn new(mixtures: &[&Gmm]) -> Result<Self, GmmError> {
        match mixtures {
            [first, rest @ ..] if rest.iter().all(|gmm| gmm.get_dim() == first.get_dim()) => {
                Ok(Self::pack_mixtures(mixtures))
            }
            _ => Err(GmmError::Invalid("expected one or more mixtures of equal dimension".into())),
        }
    }

    /// Packs a single mixture.
    pub fn from_gmm(gmm: &Gmm) -> Self {
        Self::pack_mixtures(&[gmm])
    }

    fn pack_mixtures(mixtures: &[&Gmm]) -> Self {
        let first = mixtures[0];
        let mut centre = vec![0.0; first.get_dim()];
        for (component, weight) in first.get_weights().iter().enumerate() {
            for (sum, mean) in centre.iter_mut().zip(first.get_mean(component)) {
                *sum += weight * mean;
            }
        }
        let components: usize = mixtures.iter().map(|gmm| gmm.get_component_count()).sum();
        let mut packed = Vec::with_capacity(components * kernel::get_packed_len(first.get_dim()));
        let (mut log_peaks, mut ranges) = (Vec::new(), Vec::new());
        for gmm in mixtures {
            ranges.push(log_peaks.len()..log_peaks.len() + gmm.get_component_count());
            for component in 0..gmm.get_component_count() {
                kernel::pack_component(gmm, component, &centre, &mut packed);
                log_peaks.push(gmm.compute_log_peak(component) as f32);
            }
        }
        Self { centre, packed, log_peaks, mixtures: ranges }
    }

    /// The length of a frame.
    pub fn get_dim(&self) -> usize {
        self.centre.len()
    }

    /// Fills `scores` with each component's weighted log-density at each row of `frames`.
    pub fn score_frames(&self, frames: &[f32], scores: &mut ComponentScores) {
        let dim = self.get_dim();
        let row = |index: usize| &frames[index * dim..][..dim];
        self.score_rows(frames.len() / dim, row, 0..self.log_peaks.len(), scores);
    }

    /// Fills `scores` with one component's weighted log-density at `row_indices` of `frames`.
    pub fn score_selected_rows(
        &self,
        frames: &[f32],
        row_indices: &[usize],
        component: usize,
        scores: &mut ComponentScores,
    ) {
        let dim = self.get_dim();
        let row = |index: usize| &frames[row_indices[index] * dim..][..dim];
        self.score_rows(row_indices.len(), row, component..component + 1, scores);
    }

    fn score_rows<'a>(
        &self,
        row_count: usize,
        row: impl Fn(usize) -> &'a [f32],
        components: Range<usize>,
        scores: &mut ComponentScores,
    ) {
        scores.frame_count = row_count;
        scores.stride = row_count.next_multiple_of(LANES);
        scores.values.set_len(components.len() * scores.stride);
        scores.tile.set_len(self.get_dim() * MAX_TILE_WIDTH);
        dispatch(ScoreOperation { scorer: self, row, components, scores });
    }

    /// Appends, for each row of `frames`, its log-likelihood under each mixture.
    pub fn compute_log_likelihoods(
        &self,
        frames: &[f32],
        scratch: &mut ComponentScores,
        out: &mut Vec<f32>,
    ) {
        let width = self.mixtures.len();
        for span in frames.chunks(SCORING_BATCH_LEN * self.get_dim()) {
            self.score_frames(span, scratch);
            let start = out.len();
            out.resize(start + scratch.frame_count * width, 0.0);
            for (column, components) in self.mixtures.iter().enumerate() {
                let totals = scratch.compute_posteriors(components.clone());
                for (row, total) in out[start..].chunks_exact_mut(width).zip(totals) {
                    row[column] = *total;
                }
            }
        }
    }
}

struct ScoreOperation<'a, Row> {
    scorer: &'a Scorer,
    row: Row,
    components: Range<usize>,
    scores: &'a mut ComponentScores,
}

impl<'a, Row: Fn(usize) -> &'a [f32]> ScoreOperation<'_, Row> {
    /// Scores up to `VECTORS` vectors of frames from `first` on, and returns how many frames that is.
    #[inline(always)]
    fn score_tile<S: Simd, const VECTORS: usize>(&mut self, simd: S, first: usize) -> usize {
        let Self { scorer, row, components, scores } = self;
        let (dim, width) = (scorer.get_dim(), VECTORS * S::F32_LANES);
        let tile = &mut scores.tile[..dim * width];
        if scores.frame_count - first < width {
            tile.fill(0.0);
        }
        tile::fill_tile(tile, width, width.min(scores.frame_count - first), |index| {
            row(first + index)
        });
        let tile = S::as_mut_simd_f32s(tile).0.as_chunks_mut::<VECTORS>().0;
        for (vectors, &centre) in tile.iter_mut().zip(&scorer.centre) {
            for vector in vectors {
                *vector = simd.sub_f32s(*vector, simd.splat_f32s(centre));
            }
        }
        let len = kernel::get_packed_len(dim);
        // Prefetch the next tile incrementally, overlapped with the arithmetic.
        let mut prefetch_range = first + width..scores.frame_count.min(first + 2 * width);
        for (index, component) in components.clone().enumerate() {
            for frame in prefetch_range.by_ref().take(width.div_ceil(8)) {
                tile::prefetch_row(row(frame));
            }
            let distances =
                kernel::compute_distances(simd, &scorer.packed[component * len..][..len], tile);
            let peak = simd.splat_f32s(scorer.log_peaks[component]);
            let out = &mut scores.values[index * scores.stride + first..][..width];
            for (out, distance) in S::as_mut_simd_f32s(out).0.iter_mut().zip(distances) {
                *out = simd.mul_add_e_f32s(simd.splat_f32s(-0.5), distance, peak);
            }
        }
        width
    }
}

impl<'a, Row: Fn(usize) -> &'a [f32]> WithSimd for ScoreOperation<'_, Row> {
    type Output = ();

    #[inline(always)]
    fn with_simd<S: Simd>(mut self, simd: S) {
        let mut first_frame = 0;
        while first_frame < self.scores.frame_count {
            first_frame += match (self.scores.frame_count - first_frame).div_ceil(S::F32_LANES) {
                4.. if S::REGISTER_COUNT >= 32 => self.score_tile::<S, 4>(simd, first_frame),
                2.. => self.score_tile::<S, 2>(simd, first_frame),
                _ => self.score_tile::<S, 1>(simd, first_frame),
            };
        }
    }
}

/// A value for each component and frame. Reusing one saves allocation.
#[derive(Debug, Default)]
pub struct ComponentScores {
    frame_count: usize,
    stride: usize,
    values: AlignedBuffer,
    tile: AlignedBuffer,
    totals: Vec<f32>,
}

impl ComponentScores {
    /// One component's value at each frame.
    pub fn get_component(&self, component: usize) -> &[f32] {
        &self.values[component * self.stride..][..self.frame_count]
    }

    /// Converts the log-densities of `components` to posteriors, and returns their log-sum-exp at
    /// each frame.
    pub fn compute_posteriors(&mut self, components: Range<usize>) -> &[f32] {
        let vectors = self.stride / LANES;
        let values = self.values.as_chunks_mut::<LANES>().0;
        self.totals.resize(self.stride, 0.0);
        let totals = self.totals.as_chunks_mut::<LANES>().0;
        vectorized!(for (vector, totals) in totals.iter_mut().enumerate() {
            let mut maxima = [f32::MIN; LANES];
            for component in components.clone() {
                let row = values[component * vectors + vector];
                for lane in 0..LANES {
                    maxima[lane] = if row[lane] > maxima[lane] { row[lane] } else { maxima[lane] };
                }
            }
            let mut sums = [0.0; LANES];
            for component in components.clone() {
                let row = &mut values[component * vectors + vector];
                for lane in 0..LANES {
                    row[lane] = exp(row[lane] - maxima[lane]);
                    sums[lane] += row[lane];
                }
            }
            for lane in 0..LANES {
                totals[lane] = maxima[lane] + ln(sums[lane]);
                sums[lane] = 1.0 / sums[lane];
            }
            for component in components.clone() {
                let row = &mut values[component * vectors + vector];
                for lane in 0..LANES {
                    row[lane] *= sums[lane];
                }
            }
        });
        &self.totals[..self.frame_count]
    }

    /// Returns the number of components. Panics if there are no frames.
    pub fn get_component_count(&self) -> usize {
        self.values.len() / self.stride
    }

    /// Returns one component's value at each frame, mutably.
    pub fn get_component_mut(&mut self, component: usize) -> &mut [f32] {
        &mut self.values[component * self.stride..][..self.frame_count]
    }

    /// A row for each component, padded to a multiple of 16 frames.
    pub fn get_values_mut(&mut self) -> &mut [f32] {
        &mut self.values
    }
}
