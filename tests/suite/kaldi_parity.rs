//! Parity with Kaldi at each stage, on the files of `tests/data/kaldi/make.sh` and of `../shared`.

use std::f32::consts::PI;
use std::fs;
use std::path::{Path, PathBuf};

use gmmvad::Model;
use gmmvad::audio::read_mono;
use gmmvad::features::{FeaturePlan, FeatureSettings, Frames, MeanMode};
use gmmvad::kaldi::{read_ark, read_ubm, write_ubm};
use gmmvad::labels::compute_frame_mask;

use crate::common::{create_command, get_shared_path};

const FIXTURE_CLASSES: [&str; 2] = ["speech", "music"];

fn get_fixture_path(name: &str) -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/data/kaldi").join(name)
}

fn get_kaldi_path(name: &str) -> PathBuf {
    get_shared_path("kaldi").join(name)
}

/// Returns the values of the first entry of an ark.
fn read_values(path: PathBuf) -> Vec<f32> {
    read_ark(&path).unwrap()[0].1.as_slice().to_vec()
}

fn extract_features(audio: PathBuf, settings: FeatureSettings) -> Frames {
    let samples = read_mono(audio, 16_000).unwrap();
    FeaturePlan::new(settings).unwrap().extract_features(&samples).unwrap().into_rows()
}

#[track_caller]
fn assert_all_near(actual: &[f32], expected: &[f32], tolerance: f32) {
    assert_eq!(actual.len(), expected.len());
    assert!(actual.iter().all(|value| value.is_finite()));
    let max_error = actual.iter().zip(expected).map(|(a, b)| (a - b).abs()).fold(0.0, f32::max);
    println!("maximum error: {max_error}");
    assert!(max_error < tolerance, "{max_error}");
}

/// Checks both mixtures against Kaldi's log-likelihoods in `ark`. Also compares their layout and
/// `<GCONSTS>`, which `read_ubm` skips.
fn assert_export_matches(exported: &Path, original: &Path, features: &Frames, ark: PathBuf) {
    const HEADER_LEN: usize = 30;
    let log_likelihoods = read_values(ark);
    let [actual, expected] = [exported, original].map(|path| {
        let (gmm, bytes) = (read_ubm(path).unwrap(), fs::read(path).unwrap());
        assert_all_near(&gmm.compute_log_likelihoods(features.as_slice()), &log_likelihoods, 0.05);
        let constants = &bytes[HEADER_LEN..][..4 * gmm.get_component_count()];
        ((bytes.len(), bytes[..HEADER_LEN].to_vec()), bytemuck::pod_collect_to_vec(constants))
    });
    assert_eq!(actual.0, expected.0);
    assert_all_near(&actual.1, &expected.1, 0.01);
}

fn import_model(mixtures: impl IntoIterator<Item = PathBuf>, directory: &Path) -> PathBuf {
    let model = directory.join("imported.gmmvad");
    create_command().arg("import").args(mixtures).arg("-o").arg(&model).assert().success();
    model
}

/// Checks that `model` detects speech in `audio` in 99.5% of the frames as `expected` does.
fn assert_same_decisions(model: &Path, audio: PathBuf, expected: &[f32]) {
    let segments = Model::load(model).unwrap().detect_file(audio).unwrap();
    let actual = compute_frame_mask(&segments, "speech", expected.len(), 0.01);
    let equal_count = actual.iter().zip(expected).filter(|(a, b)| f32::from(**a) == **b).count();
    let fraction = equal_count as f64 / actual.len() as f64;
    println!("equal decisions: {fraction}");
    assert!(fraction >= 0.995, "{fraction}");
}

#[test]
fn deltas_and_sliding_mean_match_kaldi() {
    let features = extract_features(get_fixture_path("speech-16000.flac"), Default::default());
    let actual: Vec<f32> = features.as_slice().chunks(100).step_by(23).flatten().copied().collect();
    assert_all_near(&actual, &read_values(get_fixture_path("features-every-23.ark")), 0.002);
}

#[test]
fn log_likelihoods_match_kaldi_after_import_and_export() {
    let directory = tempfile::tempdir().unwrap();
    let originals = FIXTURE_CLASSES.map(|class| get_fixture_path(&format!("{class}.ubm")));
    let model = import_model(originals.clone(), directory.path());
    let output_directory = directory.path().join("ubm");
    create_command().arg("export").arg(model).arg("-o").arg(&output_directory).assert().success();
    let features = extract_features(get_fixture_path("speech-16000.flac"), Default::default());
    for (class, original) in FIXTURE_CLASSES.into_iter().zip(originals) {
        let exported = output_directory.join(format!("{class}.ubm"));
        let ark = get_fixture_path(&format!("{class}-loglikes.ark"));
        assert_export_matches(&exported, &original, &features, ark);
    }
}

#[test]
fn imported_model_decides_by_kaldi_log_likelihoods_and_energy() {
    let directory = tempfile::tempdir().unwrap();
    let mixtures = ["music.ubm", "speech.ubm"].map(get_fixture_path);
    let model = import_model(mixtures, directory.path());
    let tracks = Model::load(&model).unwrap().decision().tracks.clone();
    assert_eq!([&tracks[0].name, &tracks[1].name], FIXTURE_CLASSES);
    let log_prior_odds = (tracks[0].prior / tracks[1].prior).ln();
    let [speech, music, voiced] = ["speech-loglikes.ark", "music-loglikes.ark", "vad-whole.ark"]
        .map(|name| read_values(get_fixture_path(name)));
    let expected: Vec<f32> = (0..voiced.len())
        .map(|frame| voiced[frame] * f32::from(speech[frame] + log_prior_odds > music[frame]))
        .collect();
    // The mixtures must reject more voiced frames than the comparison tolerates.
    assert!(voiced.iter().sum::<f32>() - expected.iter().sum::<f32>() > 10.0);
    assert_same_decisions(&model, get_fixture_path("speech-16000.flac"), &expected);
}

#[test]
fn off_diagonal_precisions_survive_text_input_and_binary_output() {
    // The mean is (1, -1) and the precision is [[2, 1], [1, 3]], whose determinant is 5.
    let text =
        "<FullGMM> <WEIGHTS> [ 1 ] <MEANS_INVCOVARS> [\n1 -2 ] <INV_COVARS> [\n2\n1 3 ] </FullGMM>";
    let directory = tempfile::tempdir().unwrap();
    let paths = ["text.ubm", "binary.ubm"].map(|name| directory.path().join(name));
    fs::write(&paths[0], text).unwrap();
    write_ubm(&paths[1], &read_ubm(&paths[0]).unwrap()).unwrap();
    let log_peak = 0.5 * 5f32.ln() - (2.0 * PI).ln();
    let expected = [0.0, 7.0, 3.0].map(|squared_distance| log_peak - 0.5 * squared_distance);
    for path in paths {
        let actual =
            read_ubm(&path).unwrap().compute_log_likelihoods(&[1.0, -1.0, 2.0, 0.0, 2.0, -2.0]);
        assert_all_near(&actual, &expected, 1e-4);
    }
}

#[test]
fn export_rejects_a_model_without_class_mixtures() {
    let directory = tempfile::tempdir().unwrap();
    let output_directory = directory.path().join("ubm");
    let assertion =
        create_command().args(["export", "live", "-o"]).arg(&output_directory).assert().failure();
    let message = String::from_utf8_lossy(&assertion.get_output().stderr);
    assert!(
        message.contains("no mixture for each class") && !output_directory.exists(),
        "{message}"
    );
}

#[test]
#[ignore = "needs ../shared"]
fn mfccs_and_full_features_match_kaldi() {
    let mut mfcc_only = FeatureSettings::default();
    (mfcc_only.deltas.delta_order, mfcc_only.mean.mean) = (0, MeanMode::Off);
    for (settings, name) in [(mfcc_only, "mfcc.ark"), (Default::default(), "features.ark")] {
        let actual = extract_features(get_kaldi_path("clip.wav"), settings);
        assert_all_near(actual.as_slice(), &read_values(get_kaldi_path(name)), 0.002);
    }
}

#[test]
#[ignore = "needs ../shared"]
fn full_covariance_log_likelihoods_match_kaldi_before_and_after_export() {
    let features = extract_features(get_kaldi_path("clip.wav"), Default::default());
    let directory = tempfile::tempdir().unwrap();
    let exported = directory.path().join("exported.ubm");
    for class in ["speech", "music", "noise"] {
        let original = get_kaldi_path(&format!("{class}.ubm"));
        write_ubm(&exported, &read_ubm(&original).unwrap()).unwrap();
        let ark = get_kaldi_path(&format!("{class}-loglikes.txt"));
        assert_export_matches(&exported, &original, &features, ark);
    }
}

#[test]
#[ignore = "needs ../shared"]
fn energy_and_gmm_decisions_match_kaldi() {
    let directory = tempfile::tempdir().unwrap();
    let mixtures = ["noise.ubm", "speech.ubm", "music.ubm"].map(get_kaldi_path);
    let imported = import_model(mixtures, directory.path());
    for (model, name) in [("energy".as_ref(), "energy-vad.txt"), (&*imported, "gmm-energy-vad.txt")]
    {
        let expected = read_values(get_kaldi_path(name));
        assert_same_decisions(model, get_kaldi_path("clip.wav"), &expected);
    }
}
