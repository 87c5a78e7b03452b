//! The summable statistics of one EM step.

use ndarray::{Array1, Array2};

use super::block::BlockSums;
use super::linalg::convert_to_f64;
use crate::gmm::{Gmm, GmmError};
use crate::simd::vectorized;
use gmmvad_core::internal::get_triangle_len;

/// Occupancies and first and second moments for each component.
///
/// Moments are taken about the means of the mixture that was scored, which preserves precision.
#[derive(Debug, Clone, PartialEq)]
pub struct GmmAccumulator {
    dim: usize,
    centres: Vec<f32>,
    /// For each component, the lower triangle of the sum of `posterior * y y'`, where `y` is the
    /// centred frame followed by a 1. Its last row thus holds the first moment and the occupancy.
    pub(crate) moments: Vec<f64>,
    pub(crate) frame_count: u64,
    pub(crate) log_likelihood: f64,
}

impl GmmAccumulator {
    /// Empty statistics for `gmm`.
    pub fn new(gmm: &Gmm) -> Self {
        Self::with_centres(gmm.get_means().to_vec(), gmm.get_dim())
    }

    pub(super) fn with_centres(centres: Vec<f32>, dim: usize) -> Self {
        let moments = vec![0.0; centres.len() / dim * get_triangle_len(dim + 1)];
        Self { dim, centres, moments, frame_count: 0, log_likelihood: 0.0 }
    }

    /// Restores an accumulator of `gmm` from its moments, frame count and log-likelihood.
    pub(crate) fn from_parts(gmm: &Gmm, moments: Vec<f64>, totals: (u64, f64)) -> Option<Self> {
        let (empty, (frame_count, log_likelihood)) = (Self::new(gmm), totals);
        let is_valid = moments.len() == empty.moments.len();
        is_valid.then_some(Self { moments, frame_count, log_likelihood, ..empty })
    }

    pub(super) fn add_block(&mut self, block: &BlockSums) {
        let width = self.dim + 1;
        self.frame_count += block.frame_count as u64;
        self.log_likelihood += block.log_likelihood;
        let products = block.products.chunks_exact(block.stride * block.stride);
        vectorized!(for (sums, product) in
            self.moments.chunks_mut(get_triangle_len(width)).zip(products)
        {
            for (index, row) in product.chunks_exact(block.stride).take(width).enumerate() {
                let sums = &mut sums[get_triangle_len(index)..get_triangle_len(index + 1)];
                sums.iter_mut().zip(row).for_each(|(sum, &value)| *sum += f64::from(value));
            }
        });
    }

    /// Adds statistics of the same mixture on other frames.
    pub fn add(&mut self, other: &Self) -> Result<(), GmmError> {
        if (self.dim, &self.centres) != (other.dim, &other.centres) {
            return Err(GmmError::Invalid("the statistics come from different mixtures".into()));
        }
        self.moments.iter_mut().zip(&other.moments).for_each(|(sum, other)| *sum += other);
        self.frame_count += other.frame_count;
        self.log_likelihood += other.log_likelihood;
        Ok(())
    }

    pub(super) fn get_component_count(&self) -> usize {
        self.centres.len() / self.dim
    }

    /// The mean log-likelihood of a frame under the mixture that was scored.
    pub fn get_mean_log_likelihood(&self) -> f64 {
        self.log_likelihood / self.frame_count as f64
    }

    /// The sum of the posteriors of `component`.
    pub fn get_occupancy(&self, component: usize) -> f64 {
        self.moments[(component + 1) * get_triangle_len(self.dim + 1) - 1]
    }

    /// Returns the posterior-weighted mean and covariance of `component`.
    pub(super) fn compute_mean_and_covariance(
        &self,
        component: usize,
    ) -> (Array1<f64>, Array2<f64>) {
        let dim = self.dim;
        let sums = &self.moments[component * get_triangle_len(dim + 1)..];
        let scale = 1.0 / self.get_occupancy(component);
        let shift = Array1::from_shape_fn(dim, |index| sums[get_triangle_len(dim) + index] * scale);
        let covariance = Array2::from_shape_fn((dim, dim), |(row, column)| {
            sums[get_triangle_len(row.max(column)) + row.min(column)] * scale
                - shift[row] * shift[column]
        });
        (shift + convert_to_f64(&self.centres[component * dim..][..dim]), covariance)
    }
}
