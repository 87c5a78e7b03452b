//! The same speech decisions on copies of real recordings. Needs `../shared` and ffmpeg.

use std::path::{Path, PathBuf};
use std::process::Command;

use gmmvad::Model;
use gmmvad::audio::read_mono;
use gmmvad::labels::{Segment, compute_frame_mask};

use crate::common::get_shared_path;

const MODELS: [&str; 2] = ["musan", "default"];
/// Each copy's file name, its options for ffmpeg, and the least agreement in percent.
const COPIES: [(&str, &str, f64); 9] = [
    ("22k.wav", "-ar 22050", 99.0),
    ("44k.flac", "-ar 44100", 99.0),
    ("48k-stereo.wav", "-ar 48000 -af pan=stereo|c0=c0|c1=c0", 99.0),
    ("float.wav", "-c:a pcm_f32le", 99.0),
    ("8k.wav", "-ar 8000", 98.0),
    ("64k.mp3", "-b:a 64k", 98.0),
    ("mu-law.wav", "-c:a pcm_mulaw", 96.0),
    ("q6.ogg", "-c:a libvorbis -q:a 6", 96.0),
    ("padded.wav", "-af adelay=5000,apad=pad_dur=5", 99.0),
];

fn make_copies(original: &Path, directory: &Path) {
    let mut ffmpeg = Command::new("ffmpeg");
    ffmpeg.args(["-nostdin", "-y", "-v", "error", "-i"]).arg(original);
    for (name, options, _) in COPIES {
        ffmpeg.args(options.split(' ')).arg(directory.join(name));
    }
    assert!(ffmpeg.status().unwrap().success());
}

/// Which of `frames` frames after `lead` seconds are speech.
fn compute_speech_mask(
    segments: &[Segment],
    offset_seconds: usize,
    frame_count: usize,
) -> Vec<bool> {
    compute_frame_mask(segments, "speech", 100 * offset_seconds + frame_count, 0.01)
        .split_off(100 * offset_seconds)
}

#[test]
#[ignore = "needs ../shared and ffmpeg"]
fn copies_get_the_same_decisions() {
    let (directory, models) =
        (tempfile::tempdir().unwrap(), MODELS.map(|name| Model::load(name).unwrap()));
    let (mut equal_counts, mut total_count) = ([[0; COPIES.len()]; MODELS.len()], 0);
    for index in 0..20 {
        let original: PathBuf = get_shared_path(&format!("audio/dev/clean/clean-{index:02}.flac"));
        make_copies(&original, directory.path());
        let frame_count = read_mono(&original, 16_000).unwrap().len() / 160;
        total_count += frame_count;
        for (model, equal_counts) in models.iter().zip(&mut equal_counts) {
            let expected =
                compute_speech_mask(&model.detect_file(&original).unwrap(), 0, frame_count);
            assert!(expected.contains(&true) && expected.contains(&false));
            for ((name, ..), equal_counts) in COPIES.iter().zip(equal_counts) {
                let offset_seconds = if *name == "padded.wav" { 5 } else { 0 };
                let actual = compute_speech_mask(
                    &model.detect_file(directory.path().join(name)).unwrap(),
                    offset_seconds,
                    frame_count,
                );
                *equal_counts += actual.iter().zip(&expected).filter(|(a, b)| a == b).count();
            }
        }
    }
    let mut failures = Vec::new();
    for (model, equal_counts) in MODELS.iter().zip(equal_counts) {
        for ((name, _, min_percent), equal_counts) in COPIES.iter().zip(equal_counts) {
            let percent = 100.0 * equal_counts as f64 / total_count as f64;
            println!("{model} {name}: {percent:.2}%");
            failures.extend((percent < *min_percent).then_some((model, name, percent)));
        }
    }
    assert!(failures.is_empty(), "{failures:?}");
}
