//! Compares the kernels of all SIMD levels. The level is process-wide, so this binary has one test.

#[path = "suite/signals.rs"]
pub mod signals;
#[path = "suite/stream_output.rs"]
pub mod stream_output;

use gmmvad_core::features::{FeaturePlan, FeatureSettings};
use gmmvad_core::gmm::Gmm;
use gmmvad_core::model::BUNDLED;
use gmmvad_core::{Event, SimdLevel, get_simd_name, limit_simd_level};
use signals::{Random, generate_varied_signal, scale_workload};
use stream_output::{StreamOutput, load_model};

/// The results of one computation.
#[derive(PartialEq)]
struct Output {
    name: String,
    values: Vec<f32>,
    events: Vec<Event>,
    /// The maximum difference between two levels, relative for values above 1.
    tolerance: f32,
}

/// The mel bank and the DCT are projections. These sizes cover each remainder of their panels.
fn extract_features(samples: &[f32]) -> impl Iterator<Item = Output> {
    let sizes = [(3, 1), (9, 7), (17, 16), (23, 20), (33, 33), (49, 47), (70, 49)];
    sizes.into_iter().map(|(mel_bins, cepstra)| {
        let mut settings = FeatureSettings::default();
        (settings.mfcc.mel_bins, settings.mfcc.cepstra) = (mel_bins, cepstra);
        let features = FeaturePlan::new(settings).unwrap().extract_features(samples).unwrap();
        let name = format!("{cepstra} cepstra of {mel_bins} mel bins");
        Output { name, values: features.non_silent.values, events: Vec::new(), tolerance: 1e-3 }
    })
}

/// The sizes cover each remainder of the kernel's row blocks, transposes and tile widths.
fn score_mixtures() -> impl Iterator<Item = Output> {
    [1, 2, 3, 4, 5, 11, 39, 100].into_iter().map(|dim| {
        let mut random = Random(dim as u64);
        let means = (0..3 * dim).map(|_| random.generate_sample()).collect();
        let diagonal_flags = (0..dim).flat_map(|row| (0..=row).map(move |column| column == row));
        let whiteners = (diagonal_flags.collect::<Vec<_>>().repeat(3).into_iter())
            .map(|is_diagonal| f32::from(is_diagonal) + 0.3 * random.generate_sample())
            .collect();
        let gmm = Gmm::new(vec![0.5, 0.3, 0.2], means, whiteners).unwrap();
        let frames: Vec<f32> = (0..300 * dim).map(|_| random.generate_sample()).collect();
        let values = [1, 3, 7, 17, 33, 65, 300]
            .iter()
            .flat_map(|frame_count| gmm.compute_log_likelihoods(&frames[..frame_count * dim]))
            .collect();
        let name = format!("mixture of dimension {dim}");
        Output { name, values, events: Vec::new(), tolerance: 1e-5 }
    })
}

fn run_models(samples: &[f32]) -> impl Iterator<Item = Output> {
    BUNDLED.iter().flat_map(|name| {
        let model = load_model(name);
        let features =
            model.get_feature_plan().extract_features(samples).unwrap().non_silent.values;
        let stream_output = StreamOutput::from_samples(&model, 16_000, samples, &[160, 700, 9000]);
        assert!(!stream_output.events.is_empty(), "{name} has no events");
        [
            ("features", features, Vec::new()),
            ("scores", stream_output.get_scores(), stream_output.events),
        ]
        .map(|(kind, values, events)| Output {
            name: format!("{kind} of {name}"),
            values,
            events,
            tolerance: 1e-3,
        })
    })
}

fn compute_outputs(level: SimdLevel, expected_name: &str) -> Vec<Output> {
    limit_simd_level(level);
    assert_eq!(get_simd_name(), expected_name);
    let samples = generate_varied_signal(3, 16_000, scale_workload(12).into(), true);
    let outputs = extract_features(&samples[..samples.len() / 4]).chain(score_mixtures());
    outputs.chain(run_models(&samples)).collect()
}

/// Returns the instruction sets expected under [`SimdLevel::Avx2`] and [`SimdLevel::Widest`].
fn detect_simd_names() -> [&'static str; 2] {
    cfg_select! {
        target_arch = "x86_64" => {
            let has_avx2 = is_x86_feature_detected!("avx2") && is_x86_feature_detected!("fma");
            let avx2 = if has_avx2 { "AVX2" } else { "scalar" };
            [avx2, if is_x86_feature_detected!("avx512vl") { "AVX-512" } else { avx2 }]
        }
        target_arch = "aarch64" => ["NEON"; 2],
        _ => ["scalar"; 2],
    }
}

fn assert_outputs_agree(actual_outputs: &[Output], expected_outputs: &[Output]) {
    for (actual, Output { name, values, events, tolerance }) in
        actual_outputs.iter().zip(expected_outputs)
    {
        assert_eq!(&actual.events, events, "{name}");
        assert!(!values.is_empty() && values.len() == actual.values.len(), "{name}");
        for (actual, expected) in actual.values.iter().zip(values) {
            let error = (actual - expected).abs() / expected.abs().max(1.0);
            assert!(error <= *tolerance, "{name}: expected {expected}, got {actual}");
        }
    }
}

#[test]
fn all_simd_levels_agree() {
    let [avx2_name, widest_name] = detect_simd_names();
    let scalar = compute_outputs(SimdLevel::Scalar, "scalar");
    let avx2 = compute_outputs(SimdLevel::Avx2, avx2_name);
    let widest = compute_outputs(SimdLevel::Widest, widest_name);
    println!("compared scalar, {avx2_name} and {widest_name}");
    assert_outputs_agree(&avx2, &scalar);
    assert_outputs_agree(&widest, &scalar);
    assert_outputs_agree(&widest, &avx2);
    // Only the vector kernels fuse multiply-adds, so equal bits would mean that they did not run.
    assert_eq!(scalar != widest, widest_name != "scalar");
}
