use rand::{RngExt, SeedableRng};

use super::*;
use crate::decide::cascade::Layout;
use crate::features::{Features, Frames};
use gmmvad_core::internal::cascade::{Cascade, CascadeStream, FEATURE_MEANS, FEATURE_SCALES};

const DIM: usize = 5;
const FRAME_COUNT: usize = 90;

/// Returns every kind of stage and signal with random parameters, and a crop with silent frames.
fn create_fixture() -> (Layout, Topology, Parameters, Crop) {
    let layout: Layout = toml::from_str(
        r#"
        scores-per-frame = 2
        output = [{ signal = { posteriors = 2 }, spans = [[0, 0], [-3, 2]] }, { signal = { posteriors = 3 }, spans = [[0, 1]] }]
        stages = [
            { mixtures = 16, dim = 4, taps = [{ signal = "features", spans = [[-1, 1], [2, 4]] }] },
            { mixtures = 0, dim = 3, taps = [{ signal = { posteriors = 0 }, spans = [[-9, -2]] }] },
            { mixtures = 8, dim = 6, taps = [{ signal = { projection = 1 }, spans = [[0, 5]] }, { signal = "features", spans = [[0, 0]] }] },
            { mixtures = 8, dim = 8, taps = [{ signal = { projection = 2 }, spans = [[0, 0]] }] },
        ]"#,
    )
    .unwrap();
    let topology = layout.build_topology(DIM, 3, 2).unwrap();
    let mut rng = rand_xoshiro::Xoshiro256Plus::seed_from_u64(1);
    let mut parameters = Parameters::zeros(&topology);
    for (step, step_values) in topology.steps.iter().zip(&mut parameters.0) {
        step_values
            .as_mut_slices()
            .into_iter()
            .flatten()
            .for_each(|value| *value = rng.random_range(-0.4..0.4));
        step.bank.iter_diagonal_offsets().for_each(|index| step_values.gaussians[index] += 1.0);
    }
    let crop = Crop {
        example_index: 0,
        features: (0..FRAME_COUNT * DIM).map(|_| rng.random_range(-2.0..2.0)).collect(),
        non_silent: (0..FRAME_COUNT).map(|frame| !(40..44).contains(&frame)).collect(),
        targets: (0..FRAME_COUNT * 4).map(|_| rng.random()).collect(),
    };
    (layout, topology, parameters, crop)
}

#[test]
fn gradient_matches_finite_differences() {
    let (_, topology, parameters, crop) = create_fixture();
    let mut pass = Backpropagator::new(&topology);
    let (mut gradient, mut unused) = (Parameters::zeros(&topology), Parameters::zeros(&topology));
    pass.accumulate_gradient(&parameters, &crop, &mut gradient);
    for (step, step_values) in gradient.0.iter().enumerate() {
        for (part, gradients) in step_values
            .as_slices()
            .into_iter()
            .enumerate()
            .filter(|(_, gradients)| !gradients.is_empty())
        {
            let (mut squared_error, mut squared_norm) = (0.0, 0.0);
            for (index, &derivative) in gradients.iter().enumerate().step_by(7) {
                let [above, below] = [5e-3, -5e-3].map(|delta| {
                    let mut perturbed = parameters.clone();
                    perturbed.0[step].as_mut_slices()[part][index] += delta;
                    pass.accumulate_gradient(&perturbed, &crop, &mut unused)
                });
                squared_error += ((above - below) / 1e-2 - f64::from(derivative)).powi(2);
                squared_norm += f64::from(derivative).powi(2);
            }
            assert!(
                squared_error.sqrt() < 0.01 * squared_norm.sqrt(),
                "step {step}, part {part}: {squared_error} against {squared_norm}"
            );
        }
    }
}

#[test]
fn exported_cascade_matches_forward_pass() {
    let (layout, topology, parameters, crop) = create_fixture();
    let mut pass = Backpropagator::new(&topology);
    pass.run_forward(&parameters.0, &crop);
    let (mixtures, mut arrays) = parameters.into_model_parts(&topology, 2, &[0.5, 0.5]).unwrap();
    arrays
        .extend([(FEATURE_MEANS.into(), vec![0.0; DIM]), (FEATURE_SCALES.into(), vec![1.0; DIM])]);
    let gmms: Vec<_> = mixtures.iter().map(|mixture| &mixture.gmm).collect();
    let cascade = Cascade::new(&layout, (DIM, 2), &gmms, &arrays).unwrap();
    let mut non_silent = Frames::from_values(DIM, crop.features.clone()).unwrap();
    non_silent.retain(|frame| crop.non_silent[frame]);
    let log_energy =
        crop.non_silent.iter().map(|&is_non_silent| f32::from(is_non_silent).ln()).collect();
    let mut streamed = Vec::new();
    CascadeStream::new(&cascade).push(
        &cascade,
        &Features { log_energy, non_silent },
        true,
        &mut |outputs, _| streamed.extend_from_slice(outputs),
    );
    assert_eq!(streamed.len(), FRAME_COUNT * 4);
    assert!(
        streamed
            .iter()
            .zip(&pass.values[9])
            .all(|(actual, expected)| (actual - expected).abs() < 1e-3)
    );

    // The bank's posteriors equal those of `Scorer` for the same mixture.
    let point: Vec<f32> = pass.values[1].iter().skip(3).step_by(8).take(4).copied().collect();
    let mut scores = Default::default();
    crate::gmm::Scorer::from_gmm(gmms[3]).score_frames(&point, &mut scores);
    scores.compute_posteriors(0..3);
    for component in 0..3 {
        let posterior = pass.values[2][component * 8 + 3] / 3f32.sqrt() + 1.0 / 3.0;
        assert!((posterior - scores.get_component(component)[0]).abs() < 1e-4);
    }
}
