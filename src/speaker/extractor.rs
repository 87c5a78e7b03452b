//! The total variability model: an utterance moves the UBM's whitened means by `T w`, where `w` is
//! standard normal. Its i-vector is the posterior mean of `w`.

use linfa_linalg::triangular::{SolveTriangularInplace, UPLO};
use ndarray::linalg::general_mat_mul;
use ndarray::{Array1, Array2, ArrayView1, Axis, s};
use rand::{RngExt, SeedableRng};
use rand_distr::StandardNormal;
use rand_xoshiro::Xoshiro256Plus;
use rayon::prelude::*;

use super::{SpeakerError, UtteranceStatistics};
use crate::gmm::Gmm;
use crate::parallel::for_each_in_order;
use crate::train::em::linalg::{
    self, compute_cholesky, compute_inverse_cholesky, unpack_symmetric,
};
use gmmvad_core::internal::get_triangle_len;

/// The number of utterances in each matrix product.
pub(super) const BATCH_SIZE: usize = 64;
/// The deviation of a mean at initialisation, relative to that of its Gaussian.
const INITIAL_DEVIATION: f32 = 0.3;
const SINGULAR: SpeakerError = SpeakerError::Singular("an i-vector's covariance");

/// The matrix `T`. Its methods panic on statistics from a UBM of another size.
#[derive(Debug, Clone, PartialEq)]
pub struct IvectorExtractor {
    /// A row for each dimension of each Gaussian.
    matrix: Array2<f32>,
    /// For each Gaussian, the lower triangle of `T' T` over its rows.
    grams: Array2<f32>,
}

/// Matrices with a row for each utterance.
struct Batch {
    counts: Array2<f32>,
    sums: Array2<f32>,
    /// The lower triangle of the posterior precision, less the prior's.
    precisions: Array2<f32>,
    /// `T'` times the sums.
    projections: Array2<f32>,
}

impl IvectorExtractor {
    /// Takes `T` row after row, if its size suits `ubm` and it is finite.
    pub fn new(ubm: &Gmm, values: Vec<f32>) -> Option<Self> {
        let rows = ubm.get_means().len();
        let matrix = Array2::from_shape_vec((rows, values.len() / rows), values).ok()?;
        ((1..=rows).contains(&matrix.ncols()) && matrix.iter().all(|value| value.is_finite()))
            .then(|| Self::from_matrix(matrix, ubm.get_component_count()))
    }

    pub(super) fn new_random(ubm: &Gmm, dim: usize, seed: u64) -> Self {
        let mut rng = Xoshiro256Plus::seed_from_u64(seed);
        let scale = INITIAL_DEVIATION / (dim as f32).sqrt();
        let draw_value = || scale * rng.sample::<f32, _>(StandardNormal);
        let matrix = Array2::from_shape_simple_fn((ubm.get_means().len(), dim), draw_value);
        Self::from_matrix(matrix, ubm.get_component_count())
    }

    fn from_matrix(matrix: Array2<f32>, components: usize) -> Self {
        linalg::use_one_blas_thread();
        let mut grams = Vec::with_capacity(components * get_triangle_len(matrix.ncols()));
        for block in matrix.axis_chunks_iter(Axis(0), matrix.nrows() / components) {
            append_lower(&block.t().dot(&block), &mut grams);
        }
        Self { grams: reshape_rows(components, grams), matrix }
    }

    /// The length of an i-vector.
    pub fn get_dim(&self) -> usize {
        self.matrix.ncols()
    }

    /// `T`, row after row.
    pub fn to_vec(&self) -> Vec<f32> {
        self.matrix.iter().copied().collect()
    }

    fn create_batch(&self, utterances: &[UtteranceStatistics]) -> Batch {
        let stack = |part: fn(&UtteranceStatistics) -> &[f32]| {
            reshape_rows(utterances.len(), utterances.iter().map(part).collect::<Vec<_>>().concat())
        };
        let (counts, sums) =
            (stack(|utterance| &utterance.counts), stack(|utterance| &utterance.sums));
        let (precisions, projections) = (counts.dot(&self.grams), sums.dot(&self.matrix));
        Batch { counts, sums, precisions, projections }
    }

    /// The i-vector of each utterance, on all of rayon's threads.
    pub fn extract_ivectors(
        &self,
        utterances: &[UtteranceStatistics],
    ) -> Result<Vec<Vec<f32>>, SpeakerError> {
        let extract_batch = |utterances| {
            let Batch { precisions, projections, .. } = self.create_batch(utterances);
            let solve = |(precision, projection): (_, ArrayView1<f32>)| {
                let factor = compute_cholesky(&unpack_symmetric(precision, self.get_dim(), 1.0))?;
                let mean = solve_cholesky(&factor, projection.mapv(f64::from))?;
                let mean: Vec<f32> = mean.iter().map(|&value| value as f32).collect();
                mean.iter().all(|value| value.is_finite()).then_some(mean)
            };
            let pairs = precisions.outer_iter().zip(projections.outer_iter());
            pairs.map(solve).collect::<Option<Vec<_>>>()
        };
        let batches: Option<Vec<_>> =
            utterances.par_chunks(BATCH_SIZE).map(extract_batch).collect();
        Ok(batches.ok_or(SINGULAR)?.concat())
    }

    /// Each utterance's `E[w]` and the lower triangle of `E[w w']`, and the summed log-likelihood
    /// over that of the UBM alone.
    fn compute_moments(&self, batch: &Batch) -> Option<(Array2<f32>, Array2<f32>, f64)> {
        let (mut first, mut second, mut gain) = (Vec::new(), Vec::new(), 0.0);
        second.reserve(batch.precisions.len());
        let pairs = batch.precisions.outer_iter().zip(batch.projections.outer_iter());
        for (precision, projection) in pairs {
            let mut root =
                compute_inverse_cholesky(&unpack_symmetric(precision, self.get_dim(), 1.0))?;
            let half = root.dot(&projection.mapv(f64::from));
            let mean = root.t().dot(&half);
            gain += 0.5 * half.dot(&half) + root.diag().mapv(f64::ln).sum();
            // With the mean as one more row, one product gives covariance + mean mean'.
            root.push_row(mean.view()).expect("equal lengths");
            let root = root.mapv(|value| value as f32);
            append_lower(&root.t().dot(&root), &mut second);
            first.extend(root.row(self.get_dim()));
        }
        let rows = batch.counts.nrows();
        Some((reshape_rows(rows, first), reshape_rows(rows, second), gain))
    }

    /// Runs one EM iteration, after which `T` is rescaled so that `E[w w']` averages to the identity.
    /// Also returns the log-likelihood that `self` gains over the UBM, for each frame.
    ///
    /// The result does not depend on the number of threads.
    pub fn run_em_iteration(
        &self,
        utterances: &[UtteranceStatistics],
    ) -> Result<(Self, f64), SpeakerError> {
        let (dim, components) = (self.get_dim(), self.grams.nrows());
        let mut cross_moments = Array2::zeros(self.matrix.dim());
        let mut second_moments = Array2::zeros(self.grams.dim());
        let (mut prior, mut gain, mut frames) = (Array1::zeros(get_triangle_len(dim)), 0.0, 0.0);
        let batches: Vec<_> = utterances.chunks(BATCH_SIZE).collect();
        let run_e_step = |index: usize| {
            let batch = self.create_batch(batches[index]);
            (self.compute_moments(&batch), batch)
        };
        for_each_in_order(batches.len(), 2, run_e_step, |_, (moments, batch)| {
            let (first, second, batch_gain) = moments.ok_or(SINGULAR)?;
            general_mat_mul(1.0, &batch.sums.t(), &first, 1.0, &mut cross_moments);
            general_mat_mul(1.0, &batch.counts.t(), &second, 1.0, &mut second_moments);
            prior.scaled_add(1.0 / utterances.len() as f32, &second.sum_axis(Axis(0)));
            gain += batch_gain;
            frames += f64::from(batch.counts.sum());
            Ok::<_, SpeakerError>(())
        })?;

        let rescale =
            compute_cholesky(&unpack_symmetric(prior.view(), dim, 0.0)).ok_or(SINGULAR)?;
        let rows = self.matrix.nrows() / components;
        let run_m_step = |component: usize| {
            let block_rows = s![component * rows..(component + 1) * rows, ..];
            let second_moment = unpack_symmetric(second_moments.row(component), dim, 0.0);
            let block = match compute_inverse_cholesky(&second_moment) {
                Some(root) => {
                    cross_moments.slice(block_rows).mapv(f64::from).dot(&root.t()).dot(&root)
                }
                // No frame reached this Gaussian.
                None => self.matrix.slice(block_rows).mapv(f64::from),
            };
            block.dot(&rescale).iter().map(|&value| value as f32).collect::<Vec<_>>()
        };
        let blocks: Vec<_> = (0..components).into_par_iter().map(run_m_step).collect();
        let matrix = reshape_rows(self.matrix.nrows(), blocks.concat());
        Ok((Self::from_matrix(matrix, components), gain / frames))
    }
}

fn reshape_rows(rows: usize, values: Vec<f32>) -> Array2<f32> {
    Array2::from_shape_vec((rows, values.len() / rows), values).expect("whole rows")
}

/// Appends the lower triangle of a symmetric matrix, which reads the same in either memory order.
fn append_lower(matrix: &Array2<f32>, out: &mut Vec<f32>) {
    let values = matrix.as_slice_memory_order().expect("a product is contiguous");
    for (index, row) in values.chunks_exact(matrix.nrows()).enumerate() {
        out.extend_from_slice(&row[..=index]);
    }
}

/// Solves `factor factor' x = vector`.
fn solve_cholesky(factor: &Array2<f64>, vector: Array1<f64>) -> Option<Array2<f64>> {
    let half = factor.solve_triangular_into(vector.insert_axis(Axis(1)), UPLO::Lower).ok()?;
    factor.t().solve_triangular_into(half, UPLO::Upper).ok()
}
