//! `train`, `tune`, `sweep` and model files, through the command line.

use std::fs;
use std::path::Path;

use gmmvad::Model;

use crate::common::{create_command, get_shared_path};
use crate::sounds::{generate_noise, write_wav};

/// Runs the command in `directory`, and returns its standard output, or its standard error if it fails.
pub fn run_command(directory: &Path, line: &str) -> Result<String, String> {
    let output = create_command().current_dir(directory).args(line.split(' ')).output().unwrap();
    let to_text = |bytes| String::from_utf8(bytes).unwrap();
    if output.status.success() { Ok(to_text(output.stdout)) } else { Err(to_text(output.stderr)) }
}

/// Returns amplitude-modulated noise for speech, and a steady chord for music.
pub fn generate_clip(class: &str, seed: u64) -> Vec<f32> {
    let modulate = |(index, noise): (usize, f32)| match (class, index as f32) {
        ("speech", time) => noise * (1.1 + (time / 500.0).sin()),
        (_, time) => 0.05 * noise + 0.1 * ((time * 0.17).sin() + (time * 0.21).sin()),
    };
    generate_noise(48_000, seed).into_iter().enumerate().map(modulate).collect()
}

pub fn create_corpus() -> tempfile::TempDir {
    let root = tempfile::tempdir().unwrap();
    for (seed, class) in (1..).zip(["speech", "music"].repeat(5)) {
        write_wav(
            &root.path().join(format!("corpus/{class}/{class}-{seed}.wav")),
            &generate_clip(class, seed),
        );
    }
    write_wav(&root.path().join("corpus/speech/speech-silent.wav"), &[0.0; 16_000]);
    root
}

const SMALL_OPTIONS: &str = "-k 2 --delta-order 1";

#[test]
fn training_is_deterministic_across_thread_counts_and_file_order() {
    let root = create_corpus();
    let root = root.path();
    let mut lines: Vec<String> = gmmvad::audio::find_audio(&root.join("corpus"))
        .unwrap()
        .iter()
        .map(|path| format!("{} {}\n", path.file_stem().unwrap().display(), path.display()))
        .collect();
    lines.reverse();
    fs::create_dir(root.join("data")).unwrap();
    fs::write(root.join("data/wav.scp"), lines.concat()).unwrap();
    let train = |arguments: &str| {
        run_command(root, &format!("train {arguments} {SMALL_OPTIONS} -o model")).unwrap();
        fs::read(root.join("model")).unwrap()
    };
    assert_eq!(train("corpus --threads 1"), train("data --threads 3"));
    assert_ne!(train("corpus"), train("corpus --seed 7"));

    let classes = run_command(root, "classify corpus --model model").unwrap();
    assert_eq!(
        classes.lines().filter(|row| row.starts_with(row.split(',').nth(1).unwrap())).count(),
        10
    );
    assert!(classes.contains("speech-silent,(none),"));
}

#[test]
fn model_file_preserves_settings_and_detects_corruption() {
    let root = create_corpus();
    let root = root.path();
    fs::write(
        root.join("mine.toml"),
        "[features.frames]\nsample-rate = 8000\n[priors]\nmusic = 0.25\n",
    )
    .unwrap();
    run_command(root, &format!("train corpus --preset mine.toml {SMALL_OPTIONS} -o model"))
        .unwrap();
    let info: serde_json::Value =
        serde_json::from_str(&run_command(root, "info model --json").unwrap()).unwrap();
    assert_eq!(info["features"]["frames"]["sample-rate"], 8000);
    assert_eq!(
        (&info["mixtures"][1]["dimensions"], &info["decision"]["tracks"][1]["prior"]),
        (&40.into(), &0.25.into())
    );

    let mut bytes = fs::read(root.join("model")).unwrap();
    assert_eq!(Model::from_bytes(&bytes, "model").unwrap().to_bytes(), bytes);
    bytes[5000] ^= 1;
    let format_error = |bytes: &[u8]| {
        format!("{:#}", anyhow::Error::from(Model::from_bytes(bytes, "model").unwrap_err()))
    };
    assert!(format_error(&bytes).starts_with("model: the file is damaged"));
    bytes[8] = 99;
    assert!(format_error(&bytes).contains("upgrade gmmvad"));

    fs::write(root.join("shown.toml"), run_command(root, "info --preset mine.toml").unwrap())
        .unwrap();
    assert_eq!(
        run_command(root, "info --preset shown.toml"),
        run_command(root, "info --preset mine.toml")
    );
}

#[test]
fn training_rejects_invalid_input_and_options() {
    let root = create_corpus();
    let get_error = |line| run_command(root.path(), line).unwrap_err();
    assert!(
        get_error("train corpus -k 128 -o model")
            .contains("speech: 1500 frames are too few for K=128")
    );
    assert!(get_error("train corpus -o corpus/music/music-2.wav").contains("also an input"));
    assert!(get_error("train corpus --priors birds=0.5 -o model").contains("it has speech, music"));
    assert!(get_error("sweep corpus --test corpus").contains("no recording of speech is left"));
    assert!(get_error("sweep corpus --csv x --report x").contains("share this name"));
    assert!(
        get_error("train corpus --preset live --subsample 2 -o model")
            .contains("--subsample has no effect")
    );
    assert!(get_error("sweep corpus --priors speech=1").contains("--priors has no effect"));
    assert!(get_error("classify corpus --pad 1").contains("--pad has no effect"));

    fs::write(
        root.path().join("wav.scp"),
        "s corpus/speech/speech-1.wav\nm corpus/music/music-2.wav\n",
    )
    .unwrap();
    let write_segments = |end: u32| {
        fs::write(
            root.path().join("segments"),
            format!("speech-a s {} {end}\nmusic-a m 0 2\n", end - 2),
        )
        .unwrap()
    };
    write_segments(2);
    assert!(get_error("train . -o wav.scp").contains("also an input"));
    assert!(get_error("sweep . --test .").contains("no recording of speech is left"));
    write_segments(2000);
    assert!(get_error("train . -o model").contains("are the times in seconds"));
    assert!(!root.path().join("model").exists());
}

#[test]
fn tuning_corrects_priors_and_saves_them() {
    let root = tempfile::tempdir().unwrap();
    let root = root.path();
    let data = concat!(env!("CARGO_MANIFEST_DIR"), "/data");
    create_command()
        .current_dir(root)
        .args(["join", data, "--part", "test", "-o", "joined"])
        .assert()
        .success();
    let stdout = run_command(
        root,
        "tune joined --model musan --priors speech=0.00001 --label speech -o tuned",
    )
    .unwrap();
    let priors: Vec<f32> = Model::read(root.join("tuned"))
        .unwrap()
        .decision()
        .tracks
        .iter()
        .map(|track| track.prior)
        .collect();
    assert!((priors[1] / priors[2] - 0.07 / 0.18).abs() < 0.1, "untuned tracks moved: {priors:?}");
    let row: Vec<f64> = stdout
        .lines()
        .nth(1)
        .unwrap()
        .split_whitespace()
        .skip(1)
        .map(|cell| cell.parse().unwrap())
        .collect();
    assert!(row[1] > row[0] + 1.0, "{stdout}");
    let options = stdout.lines().last().unwrap();
    assert_eq!(
        run_command(root, "detect joined --model tuned").unwrap(),
        run_command(root, &format!("detect joined --model musan {options}")).unwrap()
    );
}

#[test]
fn sweep_excludes_time_with_both_labels() {
    let root = create_corpus();
    let root = root.path();
    write_wav(&root.join("test/a.wav"), &generate_clip("speech", 50));
    write_wav(&root.join("test/b.wav"), &generate_clip("music", 51));
    let reference = "file,start,end,label\na,0,3,speech\na,2,3,music\nb,0,3,music\n";
    fs::write(root.join("test/reference.csv"), reference).unwrap();
    let tables =
        run_command(root, "sweep corpus --test test -k 1,2 --delta-order 1 --csv eer.csv").unwrap();
    assert!(tables.contains("whole segments of test (1 speech, 1 music)"), "{tables}");
    assert!(tables.contains("1 s pieces of test (2 speech, 3 music)"));
    assert!(
        fs::read_to_string(root.join("eer.csv")).unwrap().contains("\ncorpus,test,2,0.00,0.00,")
    );
}

#[test]
#[ignore = "needs ../shared"]
fn model_trained_on_real_audio_matches_kaldi_accuracy() {
    let directory = tempfile::tempdir().unwrap();
    let model = directory.path().join("model");
    create_command()
        .arg("train")
        .arg(get_shared_path("audio/corpus"))
        .arg("-o")
        .arg(&model)
        .assert()
        .success();
    let hypothesis = directory.path().join("hypothesis.csv");
    create_command()
        .arg("detect")
        .arg(get_shared_path("audio/dev/clean"))
        .arg("--model")
        .arg(model)
        .arg("-o")
        .arg(&hypothesis)
        .assert()
        .success();
    let scores = run_command(
        &get_shared_path("audio/dev"),
        &format!("eval --json --reference clean --hypothesis {}", hypothesis.display()),
    );
    let scores: serde_json::Value = serde_json::from_str(&scores.unwrap()).unwrap();
    assert!(scores["classes"]["speech"]["f1"].as_f64().unwrap() >= 0.885, "{scores}");

    let rows =
        run_command(&get_shared_path("audio"), "sweep corpus --test dev/radio --format json")
            .unwrap();
    let rows: Vec<serde_json::Value> = serde_json::from_str(&rows).unwrap();
    assert!(
        rows.len() == 6 && rows.iter().all(|row| row["eer"].as_f64().unwrap() <= 1.5),
        "{rows:?}"
    );
}
