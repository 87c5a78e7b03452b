//! Each format gives the right samples at the right time.

use std::fs;
use std::process::Command;

use gmmvad::audio::*;

use crate::audio_support::*;
use crate::common::get_shared_path;

/// A fixture, its length, and its greatest distance from the sweep. A shift of one sample gives 0.15.
const FIXTURES: [(&str, usize, f32); 12] = [
    ("chirp.flac", 4000, 2e-5),
    ("chirp.aiff", 4000, 2e-5),
    ("alac.m4a", 4000, 2e-5),
    ("rifx.wav", 4000, 2e-5),
    ("alaw.wav", 4000, 0.01),
    ("rf64.wav", 4000, 0.01),
    ("chirp.sph", 4000, 0.01),
    ("ima.wav", 4082, 0.03),
    ("ms.wav", 4072, 0.03),
    ("chirp.mp3", 4000, 0.03),
    ("chirp.m4a", 4000, 0.03),
    ("chirp.ogg", 4000, 0.03),
];

#[test]
fn every_format_gives_the_sweep_without_delay_from_a_file_and_a_pipe() {
    for (name, len, tolerance) in FIXTURES {
        let audio = decode_file(&get_audio_fixture(name)).unwrap();
        assert_eq!((audio.rate, audio.channels, audio.samples.len()), (8000, 1, len), "{name}");
        let error = compute_rms_difference(&audio.samples, &generate_chirp(8000));
        assert!(error < tolerance, "{name}: {error}");
        assert_eq!(audio.warnings, "", "{name}");
        assert_eq!(
            decode_piped(&get_audio_fixture(name)).unwrap().samples,
            audio.samples,
            "{name}"
        );
    }
}

#[test]
fn an_mp3_without_samples_is_a_success() {
    let audio = decode_file(&get_audio_fixture("empty.mp3")).unwrap();
    assert_eq!((audio.samples.len(), &*audio.warnings), (0, ""));
}

#[test]
fn a_truncated_file_warns_and_a_truncated_pipe_does_not() {
    for name in [
        "chirp.aiff",
        "rifx.wav",
        "rf64.wav",
        "chirp.sph",
        "ima.wav",
        "chirp.mp3",
        "chirp.ogg",
        "chirp.flac",
    ] {
        let bytes = fs::read(get_audio_fixture(name)).unwrap();
        let cut = save_bytes(&bytes[..bytes.len() - 200]);
        let (audio, whole) =
            (decode_file(&cut).unwrap(), decode_file(&get_audio_fixture(name)).unwrap());
        assert!(audio.warnings.contains("clip") && audio.warnings.contains("shorter"), "{name}");
        assert!(audio.samples.len() > 1000 && whole.samples.starts_with(&audio.samples), "{name}");
        assert_eq!(decode_piped(&cut).unwrap().warnings, "", "{name}");
    }
}

#[test]
fn damage_becomes_silence_and_what_follows_keeps_its_time() {
    for name in ["chirp.ogg", "chirp.flac"] {
        let mut bytes = fs::read(get_audio_fixture(name)).unwrap();
        let offset = bytes.len() - if name == "chirp.ogg" { 500 } else { 1200 };
        bytes[offset] ^= 0xff;
        let audio = decode_file(&save_bytes(&bytes)).unwrap();
        assert!(audio.warnings.contains("damaged"), "{name}: {}", audio.warnings);
        assert_eq!(audio.samples.len(), 4000, "{name}");
        assert!(
            compute_rms_difference(&audio.samples[3700..], &generate_chirp(8000)[3700..]) < 0.05,
            "{name}"
        );
    }
}

#[test]
fn a_header_that_makes_the_vorbis_decoder_panic_is_an_error() {
    // Found by fuzzing: chirp.ogg with one bit of its floor changed, and the checksum made right.
    let message = decode_file(&get_audio_fixture("bad-floor.ogg")).unwrap_err().to_string();
    assert!(message.contains("bad-floor.ogg: the Ogg Vorbis data cannot be read"), "{message}");
}

#[test]
fn joined_files_are_read_to_the_end() {
    let decode_twice = |name| {
        decode_file(&save_bytes(&fs::read(get_audio_fixture(name)).unwrap().repeat(2))).unwrap()
    };
    assert!(decode_twice("chirp.mp3").samples.len() >= 8000);
    // The second half comes from the first half's recycled decoder.
    let ogg = decode_twice("chirp.ogg").samples;
    assert_eq!(ogg[..4000], ogg[4000..]);
}

#[test]
fn an_itunes_tag_states_the_delay_when_there_is_no_edit_list() {
    let build_box =
        |name: &[u8], body: &[u8]| [&(8 + body.len() as u32).to_be_bytes(), name, body].concat();
    let mut bytes = fs::read(get_audio_fixture("chirp.m4a")).unwrap();
    let find_offset = |bytes: &[u8], name: &[u8]| bytes.windows(4).position(|w| w == name).unwrap();
    for name in [b"edts", b"udta"] {
        let offset = find_offset(&bytes, name);
        bytes[offset..offset + 4].copy_from_slice(b"free");
    }
    let value = b"\0\0\0\x01\0\0\0\0 00000000 00000400 00000060 0000000000000FA0";
    let tag = [
        build_box(b"mean", b"\0\0\0\0com.apple.iTunes"),
        build_box(b"name", b"\0\0\0\0iTunSMPB"),
        build_box(b"data", value),
    ];
    let list = build_box(b"ilst", &build_box(b"----", &tag.concat()));
    let user_data = build_box(b"udta", &build_box(b"meta", &[&[0; 4], &list[..]].concat()));
    let index = bytes.split_off(find_offset(&bytes, b"moov") - 4);
    bytes.extend(build_box(b"moov", &[&index[8..], &user_data].concat()));
    let audio = decode_file(&save_bytes(&bytes)).unwrap();
    assert_eq!(audio.samples.len(), 4000);
    assert!(compute_rms_difference(&audio.samples, &generate_chirp(8000)) < 0.03);
}

#[test]
fn raw_samples_need_their_rate_and_a_header_overrules_it() {
    let raw = RawFormat { rate: 8000, channels: 2, encoding: RawEncoding::S16be };
    let options = ReadOptions { raw: Some(raw), ..Default::default() };
    let file = save_bytes(&[0x40, 0, 0xe0, 0, 0]);
    let audio = decode_source(&Source::File(file.to_path_buf()), &options).unwrap();
    assert_eq!((audio.samples, audio.channels), (vec![0.5, -0.25], 2));
    assert_eq!(
        decode_source(&Source::File(get_audio_fixture("alaw.wav")), &options).unwrap().channels,
        1
    );
    assert!(decode_file(&file).unwrap_err().to_string().contains("--raw-rate"));
}

#[test]
#[ignore = "needs ffmpeg"]
fn opus_goes_through_ffmpeg_from_a_file_and_a_pipe() {
    let audio = decode_file(&get_audio_fixture("chirp.opus")).unwrap();
    assert_eq!((audio.rate, audio.samples.len()), (48_000, 24_000));
    assert!(compute_rms_difference(&audio.samples, &generate_chirp(48_000)) < 0.05);
    assert_eq!(decode_piped(&get_audio_fixture("chirp.opus")).unwrap().samples, audio.samples);
}

#[test]
#[ignore = "needs ffmpeg"]
fn ffmpeg_does_not_follow_a_playlist_to_another_file() {
    let directory = tempfile::tempdir().unwrap();
    fs::copy(get_audio_fixture("alaw.wav"), directory.path().join("other.wav")).unwrap();
    let playlist = directory.path().join("list.wav");
    // The last byte keeps it from being refused as text.
    fs::write(&playlist, b"ffconcat version 1.0\nfile other.wav\n#\xff\n").unwrap();
    let mut plain = Command::new("ffmpeg");
    plain.args(["-nostdin", "-v", "quiet", "-i"]).arg(&playlist).args(["-f", "null", "-"]);
    assert!(plain.status().unwrap().success());
    assert!(decode_file(&playlist).unwrap_err().to_string().contains("ffmpeg failed"));
}

#[test]
#[ignore = "needs ffmpeg and sox"]
fn pipes_from_ffmpeg_and_sox_are_read_despite_their_false_lengths() {
    let file = get_audio_fixture("chirp.flac").display().to_string();
    for kind in ["wav", "aiff", "flac"] {
        let sox = format!("sox -V1 -t s16 -r 8000 -c 1 - -t {kind} -");
        for command in
            [format!("ffmpeg -i '{file}' -f {kind} -"), format!("sox -D '{file}' -t s16 - | {sox}")]
        {
            let audio = decode_command(&command).unwrap();
            assert_eq!((audio.samples.len(), &*audio.warnings), (4000, ""), "{command}");
            assert!(
                compute_rms_difference(&audio.samples, &generate_chirp(8000)) < 1e-4,
                "{command}"
            );
        }
    }
}

#[test]
#[ignore = "needs ../shared, ffmpeg and sox"]
fn real_files_match_sox_or_ffmpeg() {
    let files = find_audio(&get_shared_path("audio/formats")).unwrap();
    assert_eq!(files.len(), 18);
    for path in files {
        let name = path.to_str().unwrap();
        // sox reads neither 12-bit WAV nor SPHERE's Shorten and A-law, and rounds ADPCM another way.
        let expected =
            if ["_shn", "alaw.sph", "adpcm", "int12"].iter().any(|part| name.contains(part)) {
                decode_with_ffmpeg(name)
            } else {
                read_floats_from(Command::new("sox").args([name, "-L", "-t", "f32", "-"]))
            };
        let audio = decode_file(&path).unwrap();
        assert_eq!(audio.samples.len(), expected.len(), "{name}");
        assert!(compute_rms_difference(&audio.samples, &expected) < 1e-7, "{name}");
    }
}

#[test]
#[ignore = "needs ../shared and ffmpeg"]
fn uneven_ogg_time_stamps_drop_no_samples() {
    let path = get_shared_path("audio/dev/esc10/rain/2-73260-A.ogg");
    let samples = decode_file(&path).unwrap().samples;
    assert_eq!(samples.len(), 80_016, "the last page's granule position");
    assert!(compute_rms_difference(&samples, &decode_with_ffmpeg(path.to_str().unwrap())) < 1e-6);
}

fn decode_with_ffmpeg(file: &str) -> Vec<f32> {
    read_floats_from(Command::new("ffmpeg").args(["-nostdin", "-i", file, "-f", "f32le", "-"]))
}

fn read_floats_from(command: &mut Command) -> Vec<f32> {
    let bytes = command.output().unwrap().stdout;
    bytes.as_chunks().0.iter().map(|&sample| f32::from_le_bytes(sample)).collect()
}
