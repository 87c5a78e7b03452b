//! The EM core against plain `f64` arithmetic and linfa, and on degenerate data.

use gmmvad::audio::Source;
use gmmvad::detect::extract_features;
use gmmvad::features::{FeaturePlan, Frames};
use gmmvad::gmm::{Gmm, GmmError};
use gmmvad::train::em::{
    EmSettings, GmmAccumulator, Shard, accumulate, fit_gmm, initialise_with_kmeans, update_gmm,
};
use linfa::DatasetBase;
use linfa::traits::Fit;
use linfa_clustering::GaussianMixtureModel;
use linfa_linalg::cholesky::{Cholesky, InverseC};
use ndarray::{Array1, Array2, Axis};

use crate::sounds::generate_noise;

/// Three correlated clusters, `gap` apart.
fn generate_clusters(count: usize, dim: usize, gap: f32) -> Frames {
    let mut values = generate_noise(count * dim, 5);
    for (index, row) in values.chunks_mut(dim).enumerate() {
        let cluster = (index % 3) as f32;
        for column in 0..dim {
            let previous = if column > 0 { row[column - 1] } else { 0.0 };
            row[column] = (10.0 + 3.0 * cluster) * row[column] + 0.4 * previous + gap * cluster;
        }
    }
    Frames::from_values(dim, values).unwrap()
}

fn to_matrix(values: &[f32], dim: usize) -> Array2<f64> {
    Array2::from_shape_vec((values.len() / dim, dim), values.to_vec()).unwrap().mapv(f64::from)
}

fn compute_covariances(gmm: &Gmm) -> Vec<Array2<f64>> {
    let (dim, mut packed) = (gmm.get_dim(), gmm.get_whiteners().iter().copied());
    let mut unpack_whitener = || {
        Array2::from_shape_fn((dim, dim), |(row, column)| {
            if column <= row { f64::from(packed.next().unwrap()) } else { 0.0 }
        })
    };
    (0..gmm.get_component_count())
        .map(|_| unpack_whitener())
        .map(|w| w.t().dot(&w).invc().unwrap())
        .collect()
}

fn assert_close(actual: &Array2<f64>, reference: &Array2<f64>, tolerance: f64) {
    let max_error = (actual - reference).iter().fold(0.0f64, |max, error| max.max(error.abs()));
    assert!(
        actual.iter().all(|value| value.is_finite()) && max_error < tolerance,
        "off by {max_error}"
    );
}

fn create_settings(components: usize) -> EmSettings {
    EmSettings { components, ..EmSettings::default() }
}

fn run_e_step(gmm: &Gmm, frames: &Frames, min_posterior: f32) -> Result<GmmAccumulator, GmmError> {
    accumulate(gmm, frames, Shard::WHOLE, &EmSettings { min_posterior, ..EmSettings::default() })
}

#[test]
fn em_iteration_matches_reference_formulas() {
    for (dim, count) in [(1, 500), (7, 9001), (20, 1003), (100, 700)] {
        let frames = generate_clusters(count, dim, 0.2);
        let initial = update_gmm(
            &run_e_step(
                &initialise_with_kmeans(&frames, &create_settings(3)).unwrap(),
                &frames,
                0.0,
            )
            .unwrap(),
            1.0,
        )
        .unwrap();
        let (data, means) =
            (to_matrix(frames.as_slice(), dim), to_matrix(initial.get_means(), dim));
        let mut posteriors = Array2::zeros((3, count));
        for (k, covariance) in compute_covariances(&initial).iter().enumerate() {
            let centred = &data - &means.row(k);
            let distances = (centred.dot(&covariance.invc().unwrap()) * &centred).sum_axis(Axis(1));
            let scale = (covariance * std::f64::consts::TAU).cholesky().unwrap().diag().product();
            posteriors
                .row_mut(k)
                .assign(&((distances * -0.5).exp() * f64::from(initial.get_weights()[k]) / scale));
        }
        let likelihoods: Array1<f64> = posteriors.sum_axis(Axis(0));
        posteriors /= &likelihoods;

        // Dropping posteriors under 0.001, as training does, may move a parameter that much.
        for (min_posterior, tolerance) in [(0.0, 2e-5), (1e-3, 2e-3)] {
            let statistics = run_e_step(&initial, &frames, min_posterior).unwrap();
            assert!(
                (statistics.get_mean_log_likelihood() - likelihoods.ln().mean().unwrap()).abs()
                    < 1e-4
            );
            let actual = update_gmm(&statistics, 0.01).unwrap();
            let floor = Array2::from_diag(&(data.var_axis(Axis(0), 0.0) * 0.01));
            for (k, covariance) in compute_covariances(&actual).iter().enumerate() {
                let weights =
                    posteriors.row(k).insert_axis(Axis(1)).to_owned() / posteriors.row(k).sum();
                let mean = weights.t().dot(&data);
                let centred = &data - &mean;
                assert!(
                    (f64::from(actual.get_weights()[k]) - posteriors.row(k).mean().unwrap()).abs()
                        < tolerance
                );
                assert_close(
                    &to_matrix(&actual.get_means()[k * dim..][..dim], dim),
                    &mean,
                    tolerance,
                );
                assert_close(
                    covariance,
                    &((&centred * &weights).t().dot(&centred) + &floor),
                    tolerance,
                );
            }
        }
    }
}

#[test]
fn em_converges_to_the_linfa_solution() {
    let frames = generate_clusters(3000, 4, 3.0);
    let mut likelihoods = Vec::new();
    let exact = EmSettings { iterations: 30, covariance_floor: 0.0, ..create_settings(3) };
    let actual = fit_gmm(&frames, &exact, |_, likelihood| likelihoods.push(likelihood)).unwrap();
    assert!(likelihoods.len() == 30 && likelihoods.windows(2).all(|pair| pair[1] > pair[0] - 1e-5));
    let reference = GaussianMixtureModel::params(3)
        .tolerance(1e-8)
        .fit(&DatasetBase::from(
            linfa_ndarray::Array2::from_shape_vec(
                (3000, 4),
                frames.as_slice().iter().map(|&x| f64::from(x)).collect(),
            )
            .unwrap(),
        ))
        .unwrap();
    for (mean, covariance) in
        to_matrix(actual.get_means(), 4).rows().into_iter().zip(compute_covariances(&actual))
    {
        let match_index = (0..3)
            .find(|&k| {
                (reference.means().row(k).iter().copied().collect::<Array1<f64>>() - mean)
                    .pow2()
                    .sum()
                    < 1e-5
            })
            .expect("the same mean");
        assert_close(
            &covariance,
            &Array2::from_shape_fn((4, 4), |(i, j)| reference.covariances()[(match_index, i, j)]),
            2e-3,
        );
    }
}

#[test]
fn em_is_deterministic_across_thread_counts() {
    let frames = generate_clusters(40_000, 12, 0.5);
    let [one, five] = [1, 5].map(|threads| {
        let pool = rayon::ThreadPoolBuilder::new().num_threads(threads).build().unwrap();
        pool.install(|| fit_gmm(&frames, &create_settings(5), |_, _| {}).unwrap())
    });
    assert_eq!(one, five);
}

#[test]
fn em_handles_constant_columns_and_repeated_frames() {
    let mut constant_columns = generate_clusters(2000, 6, 1.0).as_slice().to_vec();
    constant_columns
        .chunks_mut(6)
        .for_each(|row| (row[1], row[4], row[5]) = (0.0, 12345.678, row[0]));
    let two_frames = generate_noise(12, 1).repeat(500);
    for values in [constant_columns, two_frames, vec![0.0; 6000], vec![-15.9; 6000]] {
        let frames = Frames::from_values(6, values).unwrap();
        let gmm =
            fit_gmm(&frames, &create_settings(8), |_, likelihood| assert!(likelihood.is_finite()))
                .unwrap();
        assert_eq!(gmm.get_component_count(), 8);
        assert!(
            gmm.compute_log_likelihoods(frames.as_slice()).iter().all(|value| value.abs() < 1000.0)
        );
    }
}

#[test]
fn empty_component_is_reinitialised() {
    let frames = generate_clusters(900, 1, 3.0);
    let initial = Gmm::new(vec![0.5, 0.5], vec![3.0, 1e4], vec![1.0, 1.0]).unwrap();
    let statistics = run_e_step(&initial, &frames, 1e-3).unwrap();
    assert_eq!(statistics.get_occupancy(1), 0.0);
    let updated = run_e_step(&update_gmm(&statistics, 1e-4).unwrap(), &frames, 1e-3).unwrap();
    assert!(updated.get_occupancy(0) > 300.0 && updated.get_occupancy(1) > 300.0);
}

#[test]
fn em_rejects_too_few_or_non_finite_frames() {
    let error =
        fit_gmm(&generate_clusters(80, 10, 1.0), &create_settings(8), |_, _| {}).unwrap_err();
    assert!(error.to_string().starts_with("80 frames are too few for K=8"));
    let initial =
        initialise_with_kmeans(&generate_clusters(80, 2, 1.0), &create_settings(2)).unwrap();
    let non_finite =
        Frames::from_values(2, [generate_noise(100, 1), vec![f32::NAN; 2]].concat()).unwrap();
    assert!(matches!(
        fit_gmm(&non_finite, &create_settings(2), |_, _| {}),
        Err(GmmError::NotFinite)
    ));
    assert!(matches!(run_e_step(&initial, &non_finite, 0.0), Err(GmmError::NotFinite)));
}

#[test]
fn summed_shards_equal_the_unsharded_statistics() {
    let frames = generate_clusters(30_000, 5, 0.5);
    let initial = initialise_with_kmeans(&frames, &create_settings(3)).unwrap();
    let whole = run_e_step(&initial, &frames, 1e-3).unwrap();
    // More shards than blocks, so some are empty.
    let mut sum = GmmAccumulator::new(&initial);
    for shard in Shard::list_all(7) {
        sum.add(&accumulate(&initial, &frames, shard, &create_settings(3)).unwrap()).unwrap();
    }
    assert_eq!(sum, whole);
}

#[test]
fn preselection_loses_little_likelihood_on_real_features() {
    let audio = std::path::Path::new(env!("CARGO_MANIFEST_DIR")).join("data/speech/asterisk");
    let plan = FeaturePlan::new(Default::default()).unwrap();
    let mut values = Vec::new();
    for path in &gmmvad::audio::find_audio(&audio).unwrap()[..12] {
        let audio_result =
            extract_features(&Source::File(path.clone()), &Default::default(), &plan).unwrap();
        values.extend(audio_result.value.non_silent.as_slice());
    }
    let frames = Frames::from_values(plan.get_dim(), values).unwrap();
    // The high floor makes components overlap, as they do with more frames.
    let smooth = EmSettings { iterations: 2, covariance_floor: 0.01, ..create_settings(64) };
    let gmm = fit_gmm(&frames, &smooth, |_, _| {}).unwrap();
    let [all, default, one] = [0, smooth.preselect, 1].map(|preselect| {
        let statistics =
            accumulate(&gmm, &frames, Shard::WHOLE, &EmSettings { preselect, ..smooth });
        statistics.unwrap().get_mean_log_likelihood()
    });
    assert!((-1e-4..0.05).contains(&(all - default)) && one < all - 0.1, "{all} {default} {one}");
}
