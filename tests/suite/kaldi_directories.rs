//! Kaldi data directories in every command, and Kaldi's framing.

use std::path::{Path, PathBuf};

use gmmvad::audio::{Decoder, Excerpt, ExcerptRange, Input, ReadOptions, Source};
use gmmvad::features::Frames;
use gmmvad::kaldi::read_ark;

use crate::audio_support::decode_source;
use crate::detect_support::{TestDirectory, generate_bursts, parse_rows, write_wav};
use crate::sounds::generate_noise;

const RATES: [u32; 3] = [8000, 16_000, 22_050];

/// The options that give `compute-mfcc-feats`'s defaults, but for `--high-freq`.
const KALDI_DEFAULTS: &str = "--snip-edges true --cepstra 13 --delta-order 0 --mean off";

/// Returns the path of a file that `tests/data/kaldi/make.sh` wrote.
fn get_fixture_path(name: &str) -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/data/kaldi").join(name)
}

fn write_tables(directory: &TestDirectory, name: &str, tables: &[(&str, &str)]) {
    std::fs::create_dir_all(directory.get_path(name)).unwrap();
    tables.iter().for_each(|(table, text)| directory.write_file(&format!("{name}/{table}"), text));
}

/// Returns a directory whose `data` is the data directory of the fixtures at `rate`.
fn create_fixture_directory(rate: u32) -> TestDirectory {
    let directory = TestDirectory::with_recordings(&[]);
    let list = format!("rec {}\n", get_fixture_path(&format!("speech-{rate}.flac")).display());
    let segments = std::fs::read_to_string(get_fixture_path("segments")).unwrap();
    write_tables(&directory, "data", &[("wav.scp", &list), ("segments", &segments)]);
    directory
}

fn get_shapes(entries: &[(String, Frames)]) -> Vec<(&str, usize)> {
    entries.iter().map(|(key, frames)| (key.as_str(), frames.as_slice().len())).collect()
}

#[test]
fn features_and_energy_decisions_of_segments_match_kaldi() {
    for rate in RATES {
        let directory = create_fixture_directory(rate);
        let high_freq = rate / 2;
        directory.assert_success(&format!("gmmvad features data -o mfcc.ark --sample-rate {rate} --high-freq {high_freq} {KALDI_DEFAULTS}"));
        let expected = read_ark(&get_fixture_path(&format!("mfcc-{rate}.ark"))).unwrap();
        let actual = read_ark(&directory.get_path("mfcc.ark")).unwrap();
        assert_eq!(get_shapes(&actual), get_shapes(&expected));
        for ((key, actual), (_, expected)) in actual.iter().zip(&expected) {
            let errors =
                actual.as_slice().iter().zip(expected.as_slice()).map(|(a, b)| (a - b).abs());
            let error = errors.fold(0.0, f32::max);
            assert!(error < 0.02, "{key} at {rate} Hz: {error}");
        }
        for snip_edges in [true, false] {
            let expected =
                read_ark(&get_fixture_path(&format!("vad-{rate}-{snip_edges}.ark"))).unwrap();
            // Rates up to the model's need no option.
            let rate_option = if rate > 16_000 || snip_edges {
                format!("--sample-rate {rate}")
            } else {
                String::new()
            };
            directory.assert_success(&format!(
                "gmmvad detect data -m energy --vad vad --snip-edges {snip_edges} {rate_option}"
            ));
            assert!(
                read_ark(&directory.get_path("vad.ark")).unwrap() == expected,
                "{rate} Hz, {snip_edges}"
            );
        }
    }
}

#[test]
fn every_model_decides_on_kaldis_frames() {
    let models = Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/released/v1/files/models");
    let model_with_20_ms_frames = models.join("ratios.gmmvad").display().to_string();
    for (rate, snip_edges) in [(8000, true), (22_050, false)] {
        let directory = create_fixture_directory(rate);
        let expected =
            read_ark(&get_fixture_path(&format!("vad-{rate}-{snip_edges}.ark"))).unwrap();
        for model in ["default", "musan", &model_with_20_ms_frames] {
            let options = format!("--snip-edges {snip_edges} --sample-rate {rate}");
            let csv = directory.assert_success(&format!(
                "gmmvad detect data -m '{model}' --vad vad --keep speech {options}"
            ));
            let actual = read_ark(&directory.get_path("vad.ark")).unwrap();
            assert_eq!(get_shapes(&actual), get_shapes(&expected), "{model}");
            let get_duration =
                |row: &Vec<&str>| row[2].parse::<f32>().unwrap() - row[1].parse::<f32>().unwrap();
            let speech_seconds: f32 = parse_rows(&csv).iter().map(get_duration).sum();
            let voiced_count: f32 = actual.iter().flat_map(|(_, frames)| frames.as_slice()).sum();
            assert!(
                speech_seconds > 1.0 && (voiced_count / 100.0 - speech_seconds).abs() < 0.1,
                "{model}"
            );
        }
        directory.assert_failure("gmmvad detect data --snip-edges true", "no effect without --vad");
        let messages = directory.run_shell("gmmvad features data --preset default -o feats.ark").2;
        assert!(messages.contains("20 ms apart"), "{messages}");
    }
}

/// Returns a directory whose `data` has two utterances on the second channel of a recording, which
/// has the bursts at 0.5 to 1.25 s and 2 to 2.5 s.
fn create_stereo_directory() -> TestDirectory {
    let directory = TestDirectory::with_recordings(&[]);
    let frames = generate_noise(48_000, 1)
        .into_iter()
        .zip(generate_bursts(16_000, 1))
        .flat_map(<[f32; 2]>::from);
    write_wav(&directory.get_path("stereo.wav"), 16_000, 2, 16, &frames.collect::<Vec<_>>());
    let segments = "speech-a rec 0.3 1.5 1\r\n\r\nb\trec\t1.75\t-1\t1\r\n";
    let tables =
        [("wav.scp", "rec stereo.wav\n"), ("segments", segments), ("utt2class", "b Noise\n")];
    write_tables(&directory, "data", &tables);
    directory
}

#[test]
fn every_command_applies_segments_channels_and_open_ends() {
    let directory = create_stereo_directory();
    let run = |arguments: &str| directory.assert_success(&format!("gmmvad {arguments} -m energy"));
    let csv = run("detect data");
    assert_eq!(
        parse_rows(&csv),
        [["speech-a", "0.190", "0.960", "speech"], ["b", "0.240", "0.760", "speech"]]
    );
    let expected =
        "rec-1-00000490-00001260 rec 0.490 1.260 1\nrec-1-00001990-00002510 rec 1.990 2.510 1\n";
    assert_eq!(run("detect data -f segments"), expected);
    assert!(run("detect data -f rttm").starts_with("SPEAKER rec 2 0.490 0.770 "));
    run("detect data -f rttm -o rttm/");
    assert!(directory.read_text("rttm/b.rttm").starts_with("SPEAKER b 1 0.240 "));
    directory.assert_failure("gmmvad detect data --channel 0", "names the channel");
    for command in ["classify data", "tag data --top 1", "extract data --mute -o cut/"] {
        let csv = run(command);
        assert_eq!(
            parse_rows(&csv).iter().map(|row| row[0]).collect::<Vec<_>>(),
            ["speech-a", "b"],
            "{command}"
        );
    }
    let [whole, cut] = ["stereo.wav", "cut/b.wav"].map(|name| {
        decode_source(&Source::File(directory.get_path(name)), &Default::default()).unwrap()
    });
    assert_eq!((cut.channels, cut.samples.len()), (1, 20_000));
    assert_eq!(cut.samples[4000], whole.samples[2 * 32_000 + 1]);

    for labels in ["data", "data/segments"] {
        let rttm =
            directory.assert_success(&format!("gmmvad labels convert {labels} --format rttm"));
        let records: Vec<Vec<&str>> =
            rttm.lines().map(|line| line.split(' ').take(5).collect()).collect();
        assert_eq!(
            records,
            [
                ["SPEAKER", "rec", "2", "0.300", "1.200"],
                ["NON-SPEECH", "rec", "2", "1.750", "1.250"]
            ]
        );
    }
    // The bursts fill 77 and 52 frames of the utterances; the first channel is voiced throughout.
    let messages =
        directory.run_shell("gmmvad train data -k 1 --cepstra 2 --delta-order 0 -o model").2;
    assert!(
        messages.contains("77 of 77 voiced") && messages.contains("52 of 52 voiced"),
        "{messages}"
    );
    let table = directory.run_shell("gmmvad tune data -m energy").1;
    assert!(table.contains(" 61.8"), "2 * 77 / (120 + 129) is the F1 before tuning: {table}");
    directory.assert_failure("gmmvad detect data -o data/segments", "--overwrite");
    directory.assert_failure("gmmvad classify data -o data/utt2class --overwrite", "also an input");
    run("detect data -o data/segments --overwrite --channel 1");
    assert!(
        directory.read_text("data/segments").starts_with("rec-00000490-00001260 rec 0.490 1.260\n")
    );
}

#[test]
fn eval_takes_the_classes_that_training_takes() {
    let directory = TestDirectory::with_recordings(&["a.wav", "b.wav"]);
    let assert_perfect = |arguments: &str| {
        let (status, output, messages) =
            directory.run_shell(&format!("gmmvad eval {arguments} --format csv"));
        let header: Vec<&str> = output.lines().next().unwrap_or_default().split(',').collect();
        let column = header.iter().position(|name| ["f1", "accuracy"].contains(name));
        let is_perfect =
            column.is_some_and(|column| parse_rows(&output)[0][column].parse() == Ok(100.0));
        assert!(status == Some(0) && is_perfect, "{arguments}: {output}{messages}");
    };
    let list = ("wav.scp", "r1 a.wav\nr2 b.wav\n");
    write_tables(
        &directory,
        "prefixes",
        &[list, ("segments", "noise-r1 r1 0 3\nspeech-r2 r2 0 -1\n")],
    );
    write_tables(&directory, "whole", &[list, ("utt2class", "r1 noise\nr2 speech\n")]);
    let commands = ("wav.scp", "r1 cat a.wav |\nr2 cat b.wav |\n");
    write_tables(&directory, "commands", &[commands, ("utt2class", "r1 noise\nr2 speech\n")]);
    directory.write_file("recordings.csv", "file,start,end,label\nr1,0,3,noise\nr2,0,3,speech\n");
    directory.assert_failure("gmmvad labels convert commands", "reco2dur");
    directory.write_file("commands/reco2dur", "r1 3\nr2 3.0\n");
    for reference in ["prefixes", "prefixes/segments", "whole", "commands"] {
        assert_perfect(&format!("--reference {reference} --hypothesis recordings.csv"));
    }
    write_tables(&directory, "late", &[list, ("segments", "noise-1 r1 1 3\nspeech-1 r1 0.5 1\n")]);
    directory.write_file(
        "utterances.csv",
        "file,start,end,label\nnoise-1,0,2,noise\nspeech-1,0,0.5,speech\n",
    );
    assert_perfect("--reference late --hypothesis utterances.csv");
    directory.write_file("classes.csv", "file,label\nnoise-1,noise\nspeech-1,speech\n");
    assert_perfect("--reference late --hypothesis classes.csv");

    directory
        .assert_success("cp a.wav music-1.wav; gmmvad detect music-1.wav -m energy -o segments");
    assert_eq!(
        parse_rows(&directory.assert_success("gmmvad labels convert segments"))[0][3],
        "speech"
    );
}

#[test]
fn malformed_segments_name_their_line() {
    let directory = create_stereo_directory();
    for (line, cause) in [
        ("x rec 2 1", "line 2: expected a start and a later end"),
        ("x rec 0 1 A", "line 2: expected a channel index"),
        ("x other 0 1", "line 2: other is not in wav.scp"),
        ("a rec 1 2", "line 2: line 1 has the id a too"),
        ("x rec 0 1 2", "there is no channel 2"),
        ("x rec 1e300 -1", "the recording ends at 3.000 s"),
    ] {
        directory.write_file("data/segments", format!("a rec 0 1\n{line}\n"));
        directory.assert_failure("gmmvad classify data -m energy", cause);
    }
}

#[test]
fn written_tables_are_in_c_order() {
    let directory =
        TestDirectory::with_recordings(&["in/a.wav", "in/a-0.wav", "in/a-1.wav", "in/B.wav"]);
    directory.assert_success(
        "gmmvad detect in -m energy --vad vad -o segments && gmmvad features in -o feats.ark",
    );
    directory.assert_success("gmmvad labels convert segments --format segments -o copy.segments");
    for name in ["vad.scp", "feats.scp", "segments", "copy.segments"] {
        let text = directory.read_text(name);
        assert!(text.lines().count() >= 4 && text.lines().is_sorted(), "{name}: {text}");
    }
}

#[test]
fn excerpts_in_any_order_share_one_run_of_a_command() {
    let directory = TestDirectory::with_recordings(&["a.wav"]);
    let [audio, log] = ["a.wav", "runs"].map(|name| directory.get_path(name).display().to_string());
    let input = Input {
        id: "a".into(),
        source: Source::Command(format!("echo >> '{log}'; cat '{audio}'")),
    };
    let spans = [(2.0, 2.5), (0.25, 3.0), (1.0, 1.0), (0.0, 0.5)];
    let ranges = spans.map(|(start, end)| ExcerptRange { start, end: Some(end), channel: None });
    let sources = Excerpt::create_sources(&input, &ranges);
    assert!(
        Decoder::open(&Excerpt::create_sources(&input, &ranges)[0], &Default::default()).is_err()
    );

    let whole = decode_source(&Source::File(audio.into()), &Default::default()).unwrap().samples;
    let options = ReadOptions { allow_commands: true, ..Default::default() };
    for (index, expected_run_count) in [(0, 1), (1, 1), (2, 1), (3, 1), (0, 2)] {
        let [start, end] = <[f64; 2]>::from(spans[index]).map(|time| (time * 16_000.0) as usize);
        assert!(
            decode_source(&sources[index], &options).unwrap().samples == whole[start..end],
            "{index}"
        );
        assert_eq!(directory.read_bytes("runs").len(), expected_run_count);
    }
}

#[test]
fn every_preset_follows_the_sample_rate() {
    let directory = TestDirectory::with_recordings(&["a.wav", "b.wav", "c.wav"]);
    for preset in gmmvad::train::PRESETS {
        for rate in [8000, 11_025, 48_000] {
            directory.assert_success(&format!(
                "gmmvad features a.wav --preset {preset} --sample-rate {rate} -o a.npy"
            ));
        }
    }
    directory.assert_failure(
        "gmmvad features a.wav --sample-rate 8000 --high-freq 7600 -o a.npy",
        "high-freq",
    );
    for name in ["a", "b", "c"] {
        directory.write_file(&format!("{name}.txt"), "0.5\t1.25\tburst\n2\t2.5\tburst\n");
    }
    let (status, _, messages) = directory.run_shell("gmmvad train . --sample-rate 8000 -o model");
    assert_eq!(status, Some(0), "{messages}");
    assert!(directory.assert_success("gmmvad info model").contains("high-freq = 3800"));
    assert_eq!(parse_rows(&directory.assert_success("gmmvad detect a.wav -m model")).len(), 2);
}
