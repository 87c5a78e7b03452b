//! WAV as it is really written, bad input, pipes, and writing.

use std::fs;
use std::io::Write;

use gmmvad::audio::*;

use crate::audio_support::*;

fn generate_ramp(frames: usize) -> Vec<u8> {
    (0..frames).flat_map(|n| (n as i16).to_le_bytes()).collect()
}

#[test]
fn no_samples_and_one_sample_are_successes() {
    for (rate, frames, expected) in [(16_000, 0, 0), (16_000, 1, 1), (44_100, 0, 0), (8000, 1, 2)] {
        let file =
            save_bytes(&build_wav(1, 1, rate, 16, 2 * frames as u32, &generate_ramp(frames)));
        assert_eq!(read_mono(&file, 16_000).unwrap().len(), expected);
    }
}

#[test]
fn false_lengths_lose_no_samples() {
    for declared_size in [0, 1001, 2000, 0x7fff_ffff, u32::MAX] {
        let file = save_bytes(&build_wav(1, 1, 8000, 16, declared_size, &generate_ramp(30_000)));
        for audio in [decode_file(&file).unwrap(), decode_piped(&file).unwrap()] {
            let counts: Vec<_> = audio.samples.iter().map(|x| (x * 32768.0) as usize).collect();
            assert_eq!(counts, Vec::from_iter(0..30_000), "{declared_size}");
        }
        let expected = if declared_size < 60_000 { "longer" } else { "shorter" };
        assert!(decode_file(&file).unwrap().warnings.contains(expected));
    }
}

#[test]
fn chunks_and_tags_after_the_samples_are_not_audio() {
    for frames in [0, 101] {
        for trailer in [&b"LIST\xd0\x07\0\0"[..], b"\0cue \xd0\x07\0\0", b"ID3\x03\0\0\0\0"] {
            let data = [&vec![0x80; frames], trailer, &[b'x'; 2000]].concat();
            let file = save_bytes(&build_wav(1, 1, 8000, 8, frames as u32, &data));
            assert_eq!(decode_file(&file).unwrap().samples, vec![0.0; frames]);
            assert_eq!(decode_piped(&file).unwrap().samples, vec![0.0; frames]);
        }
    }
}

#[test]
#[ignore = "reads 4 GiB from a sparse file"]
fn a_length_that_wrapped_at_4_gib_is_read_past() {
    let file = save_bytes(&build_wav(1, 1, 8000, 32, 4000, &[]));
    fs::File::options().write(true).open(&file).unwrap().set_len(44 + (1 << 32) + 4000).unwrap();
    let mut decoder =
        Decoder::open(&Source::File(file.to_path_buf()), &Default::default()).unwrap();
    let mut count = 0;
    while let Some(block) = decoder.next_block().unwrap() {
        count += block.len();
    }
    assert_eq!(count, (1 << 30) + 1000);
}

#[test]
fn bad_input_is_named_with_its_cause() {
    let build_float_wav =
        |last: f32| build_wav(3, 1, 1000, 32, 8, &[[0; 4], last.to_le_bytes()].concat());
    for (bytes, cause) in [
        (build_float_wav(f32::NAN), "at 0.001 s is NaN"),
        (build_float_wav(f32::NEG_INFINITY), "-inf"),
        (build_float_wav(1e30), "1e30"),
        ("<html>pas trouvé</html>\n".into(), "text, not audio"),
        (vec![], "empty"),
        (build_wav(1, 1, 0, 16, 0, &[]), "rate of 0 Hz"),
        (build_wav(1, 1, u32::MAX, 16, 0, &[]), "rate of 4294967295 Hz"),
        (build_wav(1, 0, 8000, 16, 0, &[]), "0 channels"),
        (build_wav(1, 65_535, 8000, 16, 0, &[]), "65535 channels"),
        (build_wav(1, 1, 8000, 0, 0, &[]), "0-bit"),
        (build_wav(1, 1, 8000, 16, 0, &[])[..30].to_vec(), "cut short"),
    ] {
        let message = decode_file(&save_bytes(&bytes)).unwrap_err().to_string();
        assert!(message.contains("clip") && message.contains(cause), "{message}");
    }
}

#[test]
fn channels_are_mixed_or_picked() {
    let file = save_bytes(&build_wav(1, 3, 8000, 8, 3, &[0xc0, 0xa0, 0x80]));
    let read = |channel| {
        let options = ReadOptions { channel, ..Default::default() };
        MonoReader::open(&Source::File(file.to_path_buf()), 8000, &options)?.read_to_end()
    };
    assert_eq!(read(None).unwrap(), [0.25]);
    assert_eq!(read(Some(0)).unwrap(), [0.5]);
    assert!(read(Some(3)).unwrap_err().to_string().contains("no channel 3"));
}

#[cfg(target_os = "linux")]
#[test]
fn a_live_pipe_gives_samples_while_it_is_open() {
    use std::os::fd::AsRawFd;

    let (read_end, mut write_end) = std::io::pipe().unwrap();
    write_end.write_all(&build_wav(1, 1, 16_000, 16, u32::MAX, &[])).unwrap();
    let source = Source::File(format!("/dev/fd/{}", read_end.as_raw_fd()).into());
    let mut reader = MonoReader::open(&source, 16_000, &Default::default()).unwrap();
    // Writes that split a sample.
    for (bytes, samples) in [(321, 160), (1, 1), (20, 10)] {
        write_end.write_all(&vec![0; bytes]).unwrap();
        assert_eq!(reader.next_block().unwrap().unwrap().len(), samples);
    }
}

#[test]
fn commands_run_only_on_request_and_their_failure_is_an_error() {
    let directory = tempfile::tempdir().unwrap();
    let marker_path = directory.path().join("ran");
    let source = Source::Command(format!("touch '{}'", marker_path.display()));
    let error = decode_source(&source, &Default::default()).unwrap_err();
    assert!(error.to_string().contains("--allow-commands") && !marker_path.exists());
    for before in ["true".to_owned(), format!("cat '{}'", get_audio_fixture("alaw.wav").display())]
    {
        let error = decode_command(&format!("{before}; echo no$((1)) >&2; exit 3")).unwrap_err();
        assert!(error.to_string().ends_with("(exit status: 3): no1"), "{error}");
    }
}

#[test]
fn written_integers_are_exact_for_hound_and_for_the_decoder() {
    let directory = tempfile::tempdir().unwrap();
    let path = directory.path().join("out.wav");
    for format in [SampleFormat::Int8, SampleFormat::Int16, SampleFormat::Int24] {
        let full_scale = 1 << (format.get_bit_depth() - 1);
        let values =
            [-full_scale, -full_scale + 1, -1, 0, 1, 77, full_scale - 2, full_scale - 1, 5];
        let samples = values.map(|value| value as f32 / full_scale as f32);
        let mut writer = WavWriter::create(&path, 22_050, 3, format).unwrap();
        writer.write(&samples).unwrap();
        writer.write(&[7.0, -7.0, 1.0, 0.0, 0.0, 0.0]).unwrap();
        writer.finish().unwrap();
        let read = hound::WavReader::open(&path).unwrap().into_samples::<i32>();
        let expected =
            [&values[..], &[full_scale - 1, -full_scale, full_scale - 1, 0, 0, 0]].concat();
        assert_eq!(read.map(Result::unwrap).collect::<Vec<_>>(), expected);
        let audio = decode_file(&path).unwrap();
        assert_eq!((audio.rate, audio.channels, audio.format), (22_050, 3, format));
        assert_eq!((&audio.samples[..9], &*audio.warnings), (&samples[..], ""));
    }
}

#[test]
fn written_floats_are_exact_and_an_unfinished_file_is_absent() {
    let directory = tempfile::tempdir().unwrap();
    let path = directory.path().join("out.wav");
    let create_writer = |channels| {
        let mut writer = WavWriter::create(&path, 8000, channels, SampleFormat::Float32).unwrap();
        writer.write(&[0.1, -1.5, 1e-20]).unwrap();
        writer
    };
    assert!(create_writer(2).finish().is_err() && !path.exists());
    create_writer(1).finish().unwrap();
    let read = hound::WavReader::open(&path).unwrap().into_samples::<f32>();
    assert_eq!(read.map(Result::unwrap).collect::<Vec<_>>(), [0.1, -1.5, 1e-20]);
}

#[cfg(feature = "cli")]
#[test]
fn read_options_parse_as_flags() {
    use clap::{Args, FromArgMatches};

    let parse = |line: &str| {
        let command = ReadOptions::augment_args(clap::Command::new("test").no_binary_name(true));
        ReadOptions::from_arg_matches(&command.try_get_matches_from(line.split_whitespace())?)
    };
    assert_eq!(parse("").unwrap().raw, None);
    assert_eq!(
        parse("--raw-rate 8000").unwrap().raw,
        Some(RawFormat { rate: 8000, channels: 1, encoding: gmmvad::audio::RawEncoding::S16le })
    );
    let raw = parse("--raw-rate 8000 --raw-channels 2 --raw-format mulaw").unwrap().raw.unwrap();
    assert_eq!((raw.channels, raw.encoding), (2, RawEncoding::Mulaw));
    assert!(parse("--raw-channels 2").is_err());
}
