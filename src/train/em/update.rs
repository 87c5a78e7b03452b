//! The M step: statistics to a mixture.

use ndarray::{Array1, Array2};
use rayon::prelude::*;

use super::{GmmAccumulator, linalg};
use crate::gmm::{Gmm, GmmError};

/// A component with a lower occupancy is empty, and is reinitialised.
const MIN_OCCUPANCY: f64 = 2.0;
/// How far each half of a split component moves, in standard deviations.
const SPLIT_DISTANCE: f64 = 0.2;

#[derive(Clone)]
pub(super) struct Gaussian {
    pub occupancy: f64,
    pub mean: Array1<f64>,
    pub covariance: Array2<f64>,
}

/// Returns the maximum-likelihood mixture for `statistics`.
///
/// Each variance gains `covariance_floor` times that dimension's variance over all the data, so the
/// result does not depend on the features' units. An empty component is replaced by splitting the
/// one with the largest occupancy.
pub fn update_gmm(statistics: &GmmAccumulator, covariance_floor: f64) -> Result<Gmm, GmmError> {
    assemble_gmm(estimate_gaussians(statistics), statistics.get_component_count(), covariance_floor)
}

/// Returns the parameters of the non-empty components.
pub(super) fn estimate_gaussians(statistics: &GmmAccumulator) -> Vec<Gaussian> {
    (0..statistics.get_component_count())
        .into_par_iter()
        .filter(|&component| statistics.get_occupancy(component) >= MIN_OCCUPANCY)
        .map(|component| {
            let (mean, covariance) = statistics.compute_mean_and_covariance(component);
            Gaussian { occupancy: statistics.get_occupancy(component), mean, covariance }
        })
        .collect()
}

pub(super) fn assemble_gmm(
    mut gaussians: Vec<Gaussian>,
    component_count: usize,
    covariance_floor: f64,
) -> Result<Gmm, GmmError> {
    let total: f64 = gaussians.iter().map(|gaussian| gaussian.occupancy).sum();
    let scale = compute_data_variances(&gaussians, total).ok_or(GmmError::NotFinite)?;
    while gaussians.len() < component_count {
        split_largest_component(&mut gaussians);
    }
    let weights = gaussians.iter().map(|gaussian| (gaussian.occupancy / total) as f32).collect();
    let means =
        gaussians.iter().flat_map(|gaussian| &gaussian.mean).map(|&mean| mean as f32).collect();
    let compute_whitener = |Gaussian { mut covariance, .. }| {
        // Rounding can leave a singular covariance indefinite, so raise the floor until it
        // factorises.
        let mut floors = (0..12).map(|attempt| covariance_floor.max(1e-12) * 10f64.powi(attempt));
        let whitener = floors.find_map(|floor| {
            covariance.diag_mut().scaled_add(floor, &scale);
            linalg::compute_inverse_cholesky(&covariance)
        });
        whitener.map(|whitener| linalg::pack_lower(&whitener).collect())
    };
    let whiteners: Option<Vec<Vec<f32>>> =
        gaussians.into_par_iter().map(compute_whitener).collect();
    let whiteners = whiteners.ok_or(GmmError::NotFinite)?.concat();
    Gmm::new(weights, means, whiteners)
}

/// Returns each dimension's variance over all the data, kept above zero where it is constant.
fn compute_data_variances(gaussians: &[Gaussian], total: f64) -> Option<Array1<f64>> {
    let mut mean = Array1::zeros(gaussians.first()?.mean.len());
    let mut variances = mean.clone();
    for gaussian in gaussians {
        mean.scaled_add(gaussian.occupancy / total, &gaussian.mean);
    }
    for gaussian in gaussians {
        let second_moment = (&gaussian.mean - &mean).pow2() + gaussian.covariance.diag();
        variances.scaled_add(gaussian.occupancy / total, &second_moment);
    }
    let mean_variance = variances.mean()?.max(1e-12);
    variances.zip_mut_with(&mean, |variance, mean| {
        // Below this, variation is the rounding of `f32` frames.
        let rounding_variance = 1e-11 * mean * mean + 1e-14 * mean_variance;
        if *variance <= rounding_variance {
            *variance = mean_variance.max(1e-4 * mean * mean);
        }
    });
    Some(variances)
}

fn split_largest_component(gaussians: &mut Vec<Gaussian>) {
    let largest = gaussians.iter_mut().max_by(|a, b| a.occupancy.total_cmp(&b.occupancy));
    let Some(original) = largest else { return };
    let step =
        original.covariance.diag().mapv(|variance| variance.max(0.0).sqrt() * SPLIT_DISTANCE);
    original.occupancy /= 2.0;
    let mut copy = original.clone();
    original.mean -= &step;
    copy.mean += &step;
    gaussians.push(copy);
}
