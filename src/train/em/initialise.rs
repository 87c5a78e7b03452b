//! The initial mixture of EM: k-means on a seeded, standardised sample.

use ndarray::{Array2, Axis};
use rand::SeedableRng;
use rand_xoshiro::Xoshiro256Plus;

use super::block::BlockSums;
use super::kmeans::{KMeansSettings, assign_clusters};
use super::{EmSettings, FrameSource, GmmAccumulator, update};
use crate::gmm::{Gmm, GmmError};

const FRAMES_PER_COMPONENT: usize = 100;
const MIN_SAMPLE_SIZE: usize = 10_000;
const KMEANS_ITERATIONS: u64 = 10;

/// Clusters a sample of `source`, and fits a Gaussian to each cluster. Covariances are diagonal, as
/// the sample is too small for full ones.
pub fn initialise_with_kmeans(
    source: &dyn FrameSource,
    settings: &EmSettings,
) -> Result<Gmm, GmmError> {
    settings.validate_for_source(source)?;
    let (component_count, (frame_count, dim)) = (settings.components, source.get_shape());
    let mut rng = Xoshiro256Plus::seed_from_u64(settings.seed);
    let sample_size = MIN_SAMPLE_SIZE.max(FRAMES_PER_COMPONENT * component_count).min(frame_count);
    let mut frame_indices = rand::seq::index::sample(&mut rng, frame_count, sample_size).into_vec();
    frame_indices.sort_unstable();
    let (mut sample, mut buffer) = (Vec::<f32>::with_capacity(sample_size * dim), Vec::new());
    for frame in frame_indices {
        sample.extend(source.read_frames(frame..frame + 1, &mut buffer).map_err(GmmError::Read)?);
    }
    if !sample.iter().all(|value| value.is_finite()) {
        return Err(GmmError::NotFinite);
    }

    let frames = Array2::from_shape_vec((sample_size, dim), sample.clone()).expect("whole rows");
    let mean = frames.sum_axis(Axis(0)) / sample_size as f32;
    let deviation =
        frames.std_axis(Axis(0), 0.0).mapv(|value| if value > 0.0 { value } else { 1.0 });
    let standardised = ((frames - &mean) / deviation).into_raw_vec_and_offset().0;
    let kmeans_settings = KMeansSettings {
        cluster_count: component_count,
        seed: settings.seed,
        run_count: 1,
        max_iterations: KMEANS_ITERATIONS,
        max_fitted_rows: sample_size,
    };
    let clusters = assign_clusters(&standardised, dim, &kmeans_settings)?;

    let centres = mean.to_vec().repeat(component_count);
    let sums = BlockSums::from_clusters(&sample, &clusters, &centres, dim);
    let mut accumulator = GmmAccumulator::with_centres(centres, dim);
    accumulator.add_block(&sums);
    let mut gaussians = update::estimate_gaussians(&accumulator);
    for gaussian in &mut gaussians {
        gaussian.covariance = Array2::from_diag(&gaussian.covariance.diag());
    }
    update::assemble_gmm(gaussians, component_count, settings.covariance_floor)
}
