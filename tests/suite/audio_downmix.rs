//! Mixing channels down to one.

use std::path::Path;
use std::process::Command;

use gmmvad::audio::{MonoReader, ReadOptions, Source, read_mono};

use crate::audio_support::compute_rms_difference;
use crate::detect_support::write_wav;
use crate::sounds::generate_noise;

fn read_speech() -> Vec<f32> {
    let path = "data/speech/pocketsphinx/speech-pocketsphinx-0002.ogg";
    read_mono(Path::new(env!("CARGO_MANIFEST_DIR")).join(path), 16_000).unwrap()
}

fn save_channels(channels: &[Vec<f32>]) -> tempfile::TempPath {
    let path = tempfile::Builder::new().suffix(".wav").tempfile().unwrap().into_temp_path();
    let get_frame = |index| channels.iter().map(move |channel: &Vec<f32>| channel[index]);
    let samples: Vec<f32> = (0..channels[0].len()).flat_map(get_frame).collect();
    write_wav(&path, 16_000, channels.len() as u16, 32, &samples);
    path
}

#[test]
fn cancelling_channels_give_the_segments_of_one_channel() {
    let (speech, model) = (read_speech(), gmmvad::Model::load("default").unwrap());
    let twice = [&speech[..], &speech].concat();
    // The gain of each channel in the first and the second half.
    let cases: [&[[f32; 2]]; 5] = [
        &[[1.0; 2], [-1.0; 2]],
        &[[-0.9; 2], [1.0; 2]],
        &[[1.0; 2], [1.0, -1.0]],
        &[[1.0; 2], [-1.0, 1.0]],
        &[[1.0; 2], [-1.0; 2], [1.0; 2], [-1.0; 2]],
    ];
    for gains in cases {
        let create_channel = |(seed, gain): (u64, &[f32; 2])| {
            let samples = twice.iter().zip(generate_noise(twice.len(), seed)).enumerate();
            samples
                .map(|(index, (x, hiss))| gain[index / speech.len()] * x + 0.01 * hiss + 0.05)
                .collect()
        };
        let channels: Vec<Vec<f32>> = (1..).zip(gains).map(create_channel).collect();
        let expected = model.detect(&channels[0], 16_000).unwrap();
        let actual = model.detect_file(save_channels(&channels)).unwrap();
        assert!(expected.len() >= 2 && actual.len() == expected.len(), "{gains:?}: {actual:?}");
        for (actual, expected) in actual.iter().zip(&expected) {
            let error =
                (actual.start - expected.start).abs().max((actual.end - expected.end).abs());
            assert!(error <= 0.05, "{gains:?}: expected {expected:?}, got {actual:?}");
        }
    }
}

#[test]
fn channels_that_do_not_cancel_are_averaged_exactly() {
    let speech = read_speech();
    for other in [generate_noise(speech.len(), 1), speech.clone(), vec![0.0; speech.len()]] {
        let expected: Vec<f32> = speech.iter().zip(&other).map(|(a, b)| 0.5 * (a + b)).collect();
        assert!(read_mono(save_channels(&[speech.clone(), other]), 16_000).unwrap() == expected);
    }
}

#[test]
fn the_downmix_does_not_depend_on_the_block_size() {
    let speech = read_speech();
    let path = save_channels(&[speech.clone(), speech.iter().map(|x| -x).collect()]);
    let command = Source::Command(format!("dd if='{}' bs=1001", path.display()));
    let options = ReadOptions { allow_commands: true, ..Default::default() };
    let piped = MonoReader::open(&command, 16_000, &options).unwrap().read_to_end().unwrap();
    assert!(piped == read_mono(&path, 16_000).unwrap());
    assert!(piped[320..] == speech[320..]);
}

#[test]
#[ignore = "needs ffmpeg"]
fn surround_is_weighted_as_ffmpeg_does() {
    let directory = tempfile::tempdir().unwrap();
    let run_ffmpeg = |arguments: String| {
        let mut command = Command::new("ffmpeg");
        command.args(["-nostdin", "-y", "-v", "error"]).args(arguments.split(' '));
        assert!(command.current_dir(&directory).status().unwrap().success(), "{arguments}");
    };
    let all = ["wav", "flac", "ogg", "opus", "m4a", "aac", "ac3", "mkv", "-c:a alac alac.m4a"];
    for (layout, channel_count, outputs) in
        [("5.1", 6, &all[..]), ("7.1", 8, &all[..4]), ("5.0", 5, &all[..3]), ("4.0", 4, &all[..1])]
    {
        let tones = (1..=channel_count)
            .map(|n| format!("0.3*sin(2*PI*{}*t)", 1000 / n - 140 * (n / 4 % 2)));
        let source =
            format!("aevalsrc={}:c={layout}:s=48000:d=1", tones.collect::<Vec<_>>().join("|"));
        for output in outputs {
            let output = if output.contains('.') {
                output.to_string()
            } else {
                format!("surround.{output}")
            };
            let name = output.rsplit(' ').next().unwrap();
            run_ffmpeg(format!("-f lavfi -i {source} {output}"));
            run_ffmpeg(format!("-i {name} -ac 1 mono.wav"));
            let [expected, actual] = ["mono.wav", name]
                .map(|name| read_mono(directory.path().join(name), 48_000).unwrap());
            let error = compute_rms_difference(&expected, &actual);
            assert!(error < 1e-3, "{layout} in {name}: {error}");
        }
    }
}
