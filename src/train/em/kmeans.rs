//! k-means through linfa, which needs older releases of ndarray and rand than the rest of the crate.

use linfa::traits::{Fit, Predict};
use linfa::{DatasetBase, Float};
use linfa_clustering::{KMeans, KMeansInit};
use linfa_ndarray::{Array1, ArrayView2, s};
use linfa_xoshiro::Xoshiro256Plus;
use linfa_xoshiro::rand_core::SeedableRng;

use crate::gmm::GmmError;

pub(crate) struct KMeansSettings {
    pub cluster_count: usize,
    pub seed: u64,
    pub run_count: usize,
    pub max_iterations: u64,
    /// The centroids are fitted to evenly spaced rows, at most this many.
    pub max_fitted_rows: usize,
}

/// Returns the cluster index of each row of `dim` values.
pub(crate) fn assign_clusters<F: Float>(
    values: &[F],
    dim: usize,
    settings: &KMeansSettings,
) -> Result<Vec<usize>, GmmError> {
    let rows = ArrayView2::from_shape((values.len() / dim, dim), values).expect("whole rows");
    let step = rows.nrows().div_ceil(settings.max_fitted_rows).max(1);
    let rng = Xoshiro256Plus::seed_from_u64(settings.seed);
    let model = KMeans::params_with_rng(settings.cluster_count, rng)
        .init_method(KMeansInit::KMeansPlusPlus)
        .n_runs(settings.run_count)
        .max_n_iterations(settings.max_iterations)
        .fit(&DatasetBase::from(rows.slice(s![..;step, ..])))
        .map_err(|error| GmmError::Invalid(format!("k-means failed: {error}")))?;
    let indices: Array1<usize> = model.predict(&rows);
    Ok(indices.to_vec())
}
