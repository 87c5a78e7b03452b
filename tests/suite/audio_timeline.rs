//! Times are those of a player: after offsets, gaps, changes of format and damage.

use crate::detect_support::{BURSTS, TestDirectory, parse_rows};

/// Covers a codec's pre-echo and the 10 ms frames.
const TOLERANCE: f64 = 0.03;

/// The duration of `bursts.wav`.
const CLIP_SECONDS: f64 = 3.0;

const FFMPEG: &str = "ffmpeg -nostdin -y -v error";
const VIDEO: &str = "-f lavfi -i color=size=32x32:rate=5:duration=20";

/// Returns a directory with `bursts.wav`, and `twice.wav` which repeats it at 48 kHz.
fn create_directory() -> TestDirectory {
    let directory = TestDirectory::with_recordings(&["bursts.wav"]);
    directory.assert_success(&format!("{FFMPEG} -stream_loop 1 -i bursts.wav -ar 48000 twice.wav"));
    directory
}

/// Returns the times at which the level of `arguments` rises through a tenth of its maximum, as
/// `extract --mute` writes it, and the messages. Checks that `detect` reads the same timeline.
fn find_onsets(
    directory: &TestDirectory,
    command_prefix: &str,
    arguments: &str,
) -> (Vec<f64>, String) {
    let arguments =
        format!("{arguments} --model energy --energy-threshold 14 --energy-mean-scale 0");
    let line = format!("{command_prefix} gmmvad extract {arguments} --mute -o - > muted.wav");
    let (status, _, messages) = directory.run_shell(&line);
    assert_eq!(status, Some(0), "{line}: {messages}");
    let samples = gmmvad::audio::read_mono(directory.get_path("muted.wav"), 8000).unwrap();
    let is_loud = |sample: &f32| sample.abs() > 0.05;
    let loud_indices = (0..samples.len()).filter(|&index| is_loud(&samples[index]));
    let mut onsets = Vec::new();
    let mut previous = None;
    for index in loud_indices {
        if previous.replace(index).is_none_or(|previous| index - previous > 2000) {
            onsets.push(index as f64 / 8000.0);
        }
    }
    let csv = directory.run_shell(&format!("{command_prefix} gmmvad detect {arguments}")).1;
    for onset in &onsets {
        let contains_onset = |row: &Vec<&str>| {
            (row[1].parse().unwrap()..row[2].parse().unwrap()).contains(&(onset + 0.005))
        };
        assert!(
            parse_rows(&csv).iter().any(contains_onset),
            "{arguments}: {onset} is not in {csv}"
        );
    }
    (onsets, messages)
}

/// Asserts that the last onsets are those of copies of `bursts.wav` at `offsets`. Returns the messages.
#[track_caller]
fn assert_copies_at(
    directory: &TestDirectory,
    command_prefix: &str,
    arguments: &str,
    offsets: &[f64],
) -> String {
    let (actual, messages) = find_onsets(directory, command_prefix, arguments);
    let expected: Vec<f64> =
        offsets.iter().flat_map(|offset| BURSTS.map(|burst| offset + burst.start)).collect();
    let mut pairs = actual.iter().rev().zip(expected.iter().rev());
    assert!(
        actual.len() >= expected.len() && pairs.all(|(a, b)| (a - b).abs() <= TOLERANCE),
        "{command_prefix} {arguments}: expected {expected:?}, got {actual:?} {messages}"
    );
    messages
}

/// Runs a command with only `gmmvad` on the path.
const WITHOUT_FFMPEG: &str = "PATH=${PATH%%:*}";

const VIDEO_FORMATS: [&str; 11] = [
    "-c:v mpeg4 -c:a aac video.mp4",
    "-c:v mpeg4 -c:a aac -movflags frag_keyframe+delay_moov fragments.mp4",
    "-c:v mpeg4 -c:a libopus opus.mp4",
    "-c:v mpeg4 -c:a alac video.mov",
    "-c:v mpeg4 -c:a aac video.mkv",
    "-c:v mpeg4 -c:a flac flac.mkv",
    "-c:v libvpx -c:a libopus video.webm",
    "-c:v mpeg4 -c:a aac video.ts",
    "-c:v mpeg4 -c:a ac3 video.m2ts",
    "-c:v flv -c:a aac video.flv",
    "-c:v mpeg4 -c:a pcm_s16le video.nut",
];

fn get_file_name(output: &str) -> &str {
    output.rsplit(' ').next().unwrap()
}

#[test]
#[ignore = "needs ffmpeg"]
fn audio_that_starts_after_the_video_keeps_its_offset() {
    let directory = create_directory();
    for output in VIDEO_FORMATS {
        directory.assert_success(&format!("{FFMPEG} {VIDEO} -itsoffset 1.7 -i twice.wav {output}"));
        let messages = assert_copies_at(&directory, "", get_file_name(output), &[1.7, 4.7]);
        assert_eq!(messages, "", "{output}");
    }
    assert_copies_at(&directory, WITHOUT_FFMPEG, "video.mp4", &[1.7, 4.7]);
    for name in ["video.mp4", "opus.mp4", "video.ts", "video.webm"] {
        assert_copies_at(&directory, &format!("cat {name} |"), "-", &[1.7, 4.7]);
    }
    assert!(
        find_onsets(&directory, WITHOUT_FFMPEG, "fragments.mp4").1.contains("shifts later times")
    );
}

#[test]
#[ignore = "needs ffmpeg"]
fn a_timestamp_gap_is_filled() {
    let directory = create_directory();
    for gap in [0.08, 12.0] {
        let filter = format!("-af 'asetnsamples=480,asetpts=PTS+gte(T\\,2.795)*{gap}/TB'");
        for output in VIDEO_FORMATS {
            directory.assert_success(&format!("{FFMPEG} {VIDEO} -i twice.wav {filter} {output}"));
            let messages =
                assert_copies_at(&directory, "", get_file_name(output), &[0.0, CLIP_SECONDS + gap]);
            assert_eq!(messages, "", "{output}");
        }
        assert_copies_at(&directory, WITHOUT_FFMPEG, "video.mp4", &[0.0, CLIP_SECONDS + gap]);
    }
    let filter = "-af 'asetnsamples=480,asetpts=PTS+gte(T\\,2.795)*5/TB'";
    for name in ["gap.ogg", "gap.opus", "gap.m4a"] {
        directory.assert_success(&format!("{FFMPEG} -i twice.wav {filter} {name}"));
        // Ogg locates a gap only to within a page, so the first copy may be affected.
        assert_copies_at(&directory, "", name, &[CLIP_SECONDS + 5.0]);
    }
    directory.assert_success(&format!(
        "{FFMPEG} -i twice.wav {} long.mka",
        filter.replace("*5/", "*90000/")
    ));
    directory.assert_failure("gmmvad detect long.mka", "the timestamps jump by 90000 s");
}

#[test]
#[ignore = "needs ffmpeg"]
fn timestamps_that_jitter_or_restart_lose_no_audio() {
    let directory = create_directory();
    let jitter = "-af 'asetnsamples=4800,asetpts=PTS+0.04*sin(N/4800*2)/TB' -c:a pcm_s16le";
    directory.assert_success(&format!("{FFMPEG} -i twice.wav {jitter} jitter.mka"));
    let [expected, actual] = ["twice.wav", "jitter.mka"]
        .map(|name| gmmvad::audio::read_mono(directory.get_path(name), 48_000).unwrap());
    assert!(expected == actual, "{} samples became {}", expected.len(), actual.len());
    for name in ["part.mp3", "part.ts", "part.opus", "part.flac", "part.oga"] {
        directory.assert_success(&format!(
            "{FFMPEG} -i bursts.wav -ar 48000 {name} -ar 48000 next-{name} && cat {name} next-{name} > joined-{name}"
        ));
        let (onsets, messages) = find_onsets(&directory, "", &format!("joined-{name}"));
        // Encoder delays remain, and ffmpeg loses a FLAC frame at the joint.
        assert!(
            matches!(onsets[..], [.., a, _, b, _] if (b - a - CLIP_SECONDS).abs() < 0.15),
            "{name}: {onsets:?} {messages}"
        );
    }
}

#[test]
#[ignore = "needs ffmpeg, and sox with AMR"]
fn discontinuous_transmission_keeps_times_without_a_warning() {
    let directory = create_directory();
    let speech = concat!(
        env!("CARGO_MANIFEST_DIR"),
        "/data/speech/pocketsphinx/speech-pocketsphinx-0001.ogg"
    );
    directory
        .assert_success(&format!("sox -V1 -D '{speech}' -r 8000 -C 7 -t amr-nb dtx.amr pad 20 0"));
    directory
        .assert_success(&format!("sox -V1 dtx.amr dtx.wav && {FFMPEG} -i dtx.amr -c copy dtx.3gp"));
    let get_start = |name: &str| {
        parse_rows(&directory.assert_success(&format!("gmmvad detect {name} --keep speech")))[0][1]
            .parse::<f64>()
            .unwrap()
    };
    for name in ["dtx.amr", "dtx.3gp"] {
        let (expected, actual) = (get_start("dtx.wav"), get_start(name));
        assert!(
            expected > 20.0 && (actual - expected).abs() <= 0.05,
            "{name}: {actual}, expected {expected}"
        );
    }
}

#[test]
#[ignore = "needs ffmpeg"]
fn a_change_of_rate_or_channel_count_keeps_later_times() {
    let directory = create_directory();
    let muxers = [
        "mp3 -id3v2_version 0 -write_xing 0",
        "mp3 -id3v2_version 0",
        "adts",
        "ogg",
        "ac3",
        "mpegts -c:a aac",
    ];
    for (muxer, format) in muxers.iter().flat_map(|muxer| {
        ["-ar 44100", "-ar 48000 -ac 2", "-ar 32000 -ac 6"].map(|format| (muxer, format))
    }) {
        if muxer.starts_with("mp3") && format.ends_with('6') {
            continue;
        }
        directory.assert_success(&format!("{FFMPEG} -i bursts.wav -ar 48000 -f {muxer} first"));
        directory.assert_success(&format!(
            "{FFMPEG} -i bursts.wav {format} -f {muxer} second && cat first second first > joined"
        ));
        let offsets = if *muxer == "ogg" {
            vec![0.0, CLIP_SECONDS, 2.0 * CLIP_SECONDS]
        } else {
            // Encoder delays remain, so the reference is ffmpeg's own decoding.
            directory.run_shell(&format!("{FFMPEG} -i joined reference.wav"));
            let onsets = find_onsets(&directory, "", "reference.wav").0;
            assert_eq!(onsets.len(), 6, "{muxer} {format}");
            onsets.iter().step_by(2).map(|onset| onset - BURSTS[0].start).collect()
        };
        let is_native =
            muxers[..4].contains(muxer) && (*muxer, format.ends_with('6')) != ("adts", true);
        assert_copies_at(
            &directory,
            if is_native { WITHOUT_FFMPEG } else { "" },
            "joined",
            &offsets,
        );
    }
}

/// Writes `damaged-NAME`, with `replace` applied to about 0.5 s of bytes from 1.3 s on.
fn write_damaged_copy(
    directory: &TestDirectory,
    name: &str,
    replace: impl Fn(&[u8]) -> Vec<u8>,
) -> String {
    let mut bytes = directory.read_bytes(name);
    let range = bytes.len() * 13 / 60..bytes.len() * 18 / 60;
    bytes.splice(range.clone(), replace(&bytes[range]));
    directory.write_file(&format!("damaged-{name}"), bytes);
    format!("damaged-{name}")
}

#[test]
#[ignore = "needs ffmpeg"]
fn measurable_damage_keeps_later_times_and_is_reported() {
    let directory = create_directory();
    let outputs = [
        "constant.mp3",
        "-ar 44100 -write_xing 0 headerless.mp3",
        "-q:a 4 variable.mp3",
        "audio.m4a",
        "-c:a alac alac.m4a",
        "audio.flac",
        "audio.oga",
        "audio.ogg",
        "audio.opus",
        "-c:a aac audio.ts",
        "-cluster_time_limit 200 audio.webm",
    ];
    for output in outputs {
        directory.assert_success(&format!("{FFMPEG} -i twice.wav {output}"));
        let name = get_file_name(output);
        let offset = find_onsets(&directory, "", name).0[2] - BURSTS[0].start;
        let scramble =
            |bytes: &[u8]| bytes.iter().map(|byte| byte.wrapping_mul(167).rotate_left(3)).collect();
        for replace in [|bytes: &[u8]| vec![0; bytes.len()], scramble] {
            let messages = assert_copies_at(
                &directory,
                "",
                &write_damaged_copy(&directory, name, replace),
                &[offset],
            );
            assert!(
                messages.contains("damaged data, first at") && !messages.contains("truncated"),
                "{output}: {messages}"
            );
        }
    }
}

#[test]
#[ignore = "needs ffmpeg"]
fn damage_of_unknown_duration_is_located_and_said_to_shift_times() {
    let directory = create_directory();
    let zero_bytes: fn(&[u8]) -> Vec<u8> = |bytes| vec![0; bytes.len()];
    for (output, replace) in [
        ("audio.aac", zero_bytes),
        ("-q:a 4 -write_xing 0 variable.mp3", zero_bytes),
        ("constant.mp3", |_| vec![0; 77]),
        ("audio.ac3", zero_bytes),
    ] {
        directory.assert_success(&format!("{FFMPEG} -i twice.wav {output}"));
        let (_, messages) = find_onsets(
            &directory,
            "",
            &write_damaged_copy(&directory, get_file_name(output), replace),
        );
        let time = messages.split(' ').find_map(|word| word.parse::<f64>().ok());
        assert!(time.is_some_and(|time| (0.5..1.5).contains(&time)), "{output}: {messages}");
        assert!(
            messages.contains("later times") && !messages.contains("truncated"),
            "{output}: {messages}"
        );
    }
}

#[test]
#[ignore = "needs ffmpeg"]
fn the_default_audio_stream_is_read_unless_another_is_selected() {
    let directory = create_directory();
    let inputs =
        "-i bursts.wav -i bursts.wav -filter_complex '[1]adelay=1000[late]' -map 0 -map '[late]'";
    for (name, prefix) in [
        ("two.mp4", WITHOUT_FFMPEG),
        ("two.mov", WITHOUT_FFMPEG),
        ("two.mka", ""),
        ("two.webm", ""),
    ] {
        directory.assert_success(&format!(
            "{FFMPEG} {inputs} -ar 48000 -disposition:a:0 0 -disposition:a:1 default {name}"
        ));
        assert_copies_at(&directory, prefix, name, &[1.0]);
        assert_copies_at(&directory, prefix, &format!("{name} --audio-stream 0"), &[0.0]);
        directory
            .assert_failure(&format!("gmmvad detect {name} --audio-stream 2"), "no audio stream 2");
    }
    directory.assert_success(&format!("{FFMPEG} {inputs} two.ogg && {FFMPEG} {VIDEO} silent.mp4"));
    assert_copies_at(&directory, "", "two.ogg --audio-stream 1", &[1.0]);
    directory.assert_success(&format!(
        "{FFMPEG} -i twice.wav -itsoffset 2 -i twice.wav -map 0 -map 1 two.ts"
    ));
    assert_copies_at(&directory, "", "two.ts --audio-stream 1", &[2.0, 5.0]);
    assert_copies_at(&directory, "", "bursts.wav --audio-stream 0", &[0.0]);
    directory.assert_failure("gmmvad detect bursts.wav --audio-stream 1", "no audio stream 1");
    directory.assert_failure("gmmvad detect silent.mp4", "it has no audio stream");
}

#[test]
#[ignore = "needs ffmpeg"]
fn pcm_in_mov_is_exact_in_either_byte_order() {
    let directory = create_directory();
    for codec in ["s16", "s24", "s32", "f32", "f64"]
        .iter()
        .flat_map(|kind| ["be", "le"].map(|order| format!("pcm_{kind}{order}")))
    {
        for format in ["-ar 16000", "-ar 48000 -ac 2", "-ar 96000"] {
            directory.assert_success(&format!(
                "{FFMPEG} -i bursts.wav -t 1 {format} -c:a {codec} pcm.mov"
            ));
            directory.assert_success(&format!("{FFMPEG} -i pcm.mov -c:a pcm_f32le pcm.wav"));
            let [expected, actual] = ["pcm.wav", "pcm.mov"].map(|name| {
                crate::audio_support::decode_file(&directory.get_path(name)).unwrap().samples
            });
            let error = crate::audio_support::compute_rms_difference(&expected, &actual);
            assert!(error < 1e-7 && expected.len() == actual.len(), "{codec} {format}: {error}");
        }
    }
}

#[test]
fn a_signal_leaves_no_copy_of_a_piped_mp4() {
    let directory = TestDirectory::with_recordings(&[]);
    let mp4 = crate::audio_support::get_audio_fixture("chirp.m4a");
    let (status, ..) = directory.run_shell(&format!(
        "mkdir temporary; {{ cat '{}'; sleep 1; }} | TMPDIR=temporary timeout -s INT 0.5 gmmvad detect -",
        mp4.display()
    ));
    assert_eq!(
        (status, directory.get_path("temporary").read_dir().unwrap().count()),
        (Some(124), 0)
    );
}
