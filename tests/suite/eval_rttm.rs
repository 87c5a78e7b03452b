//! RTTM channels, `NOSCORE` and `NON-SPEECH`. The expected seconds are those of `md-eval.pl`.

use std::path::Path;

use serde_json::Value;

use crate::detect_support::{generate_bursts, write_wav};
use crate::eval_command::{run_expecting_failure, run_expecting_success, run_json};
use crate::eval_detection::assert_metrics;
use crate::labels_reading::create_directory;

/// `SPEAKER` records of the recording `rec`, each a channel, a start, a duration and a name.
fn format_turns(turns: &[(&str, u32, u32, &str)]) -> String {
    let format_turn = |(channel, start, duration, name): &(&str, u32, u32, &str)| {
        format!("SPEAKER rec {channel} {start}.000 {duration}.000 <NA> <NA> {name} <NA> <NA>\n")
    };
    turns.iter().map(format_turn).collect()
}

const NOSCORE_RECORD: &str = "NOSCORE rec 1 2.000 2.000 <NA> <NA> <NA> <NA> <NA>\n";
const MUSIC_RECORD: &str = "NON-SPEECH rec 1 2.000 2.000 <NA> music <NA> <NA> <NA>\n";

fn create_inputs() -> tempfile::TempDir {
    let first_half = format_turns(&[("1", 0, 2, "speech")]);
    create_directory(&[
        ("stereo.rttm", &format_turns(&[("1", 0, 2, "ann"), ("2", 2, 2, "bob")])),
        ("swapped.rttm", &format_turns(&[("2", 0, 2, "ann"), ("1", 2, 2, "bob")])),
        ("turns.rttm", &format_turns(&[("1", 0, 2, "ann"), ("1", 2, 2, "bob")])),
        ("channel-0.rttm", &format_turns(&[("0", 0, 4, "speech")])),
        ("channel-1.rttm", &format_turns(&[("1", 0, 4, "speech")])),
        ("channel-2.rttm", &format_turns(&[("2", 0, 4, "speech")])),
        ("noscore.rttm", &format!("{first_half}{NOSCORE_RECORD}")),
        ("music.rttm", &format!("{first_half}{MUSIC_RECORD}")),
        ("empty.rttm", ""),
        ("downmix.csv", "rec,0,4,speech\n"),
        ("stereo.uem", "rec 1 0 4\nrec 2 0 4\n"),
        ("unequal.uem", "rec 1 0 3\nrec 2 1 4\n"),
        ("mono.uem", "rec 1 0 10\n"),
    ])
}

fn score_speech(directory: &Path, reference: &str, hypothesis: &str, options: &str) -> Value {
    let command =
        format!("eval --reference {reference} --hypothesis {hypothesis} --map *=speech {options}");
    run_json(directory, &command)
}

#[test]
fn records_are_scored_as_by_md_eval() {
    let directory = create_inputs();
    for (reference, hypothesis, options, [target, miss, false_alarm]) in [
        ("stereo", "swapped", "--uem stereo.uem", [4.0, 4.0, 4.0]),
        ("stereo", "swapped", "--uem unequal.uem", [4.0, 4.0, 2.0]),
        ("stereo", "stereo", "--uem stereo.uem", [4.0, 0.0, 0.0]),
        ("stereo", "channel-1", "--uem stereo.uem", [4.0, 2.0, 2.0]),
        ("stereo", "empty", "--uem stereo.uem", [4.0, 4.0, 0.0]),
        ("channel-1", "channel-2", "--uem mono.uem", [4.0, 4.0, 0.0]),
        ("channel-1", "stereo", "--uem mono.uem", [4.0, 2.0, 0.0]),
        ("noscore", "channel-1", "--uem mono.uem", [2.0, 0.0, 0.0]),
        ("noscore", "channel-1", "", [2.0, 0.0, 0.0]),
        ("channel-1", "noscore", "--uem mono.uem", [4.0, 2.0, 0.0]),
        ("music", "channel-1", "--uem mono.uem", [2.0, 0.0, 2.0]),
        ("music", "channel-1", "--uem mono.uem --forgiveness-collar 0.25", [1.5, 0.0, 1.75]),
        ("turns", "music", "--uem mono.uem --forgiveness-collar 0.25", [3.0, 1.5, 0.0]),
    ] {
        let [reference, hypothesis] = [reference, hypothesis].map(|name| format!("{name}.rttm"));
        let result = score_speech(directory.path(), &reference, &hypothesis, options);
        let expected = [
            ("target_seconds", target),
            ("miss_seconds", miss),
            ("false_alarm_seconds", false_alarm),
            ("error_rate", (miss + false_alarm) / target),
        ];
        assert_metrics(&result["overall"], &expected);
    }
}

#[test]
fn labels_without_matching_channels_are_paired_merged_or_rejected() {
    let directory = create_inputs();
    for (reference, hypothesis, f1, note) in [
        ("channel-2.rttm", "downmix.csv", 1.0, None),
        ("downmix.csv", "channel-2.rttm", 1.0, None),
        ("stereo.rttm", "downmix.csv", 1.0, Some("the reference: channels are merged")),
        ("downmix.csv", "stereo.rttm", 1.0, Some("stereo: channels are merged")),
        ("channel-0.rttm", "channel-1.rttm", 1.0, Some("counted channel 1 as channel 0")),
        ("channel-1.rttm", "channel-2.rttm", 0.0, Some("reference lacks, left out: rec:2")),
    ] {
        let result = score_speech(directory.path(), reference, hypothesis, "");
        assert_eq!(result["overall"]["f1"], f1, "{reference} {hypothesis}");
        match note {
            Some(note) => assert!(result["notes"].to_string().contains(note), "{result}"),
            None => assert_eq!(result["notes"], serde_json::json!([])),
        }
    }
    let command = "eval --reference stereo.rttm --hypothesis swapped.rttm --hypothesis downmix.csv";
    assert!(
        run_expecting_failure(directory.path(), command)
            .contains("downmix has frame scores or labels")
    );
}

#[test]
fn conversion_keeps_channels_and_record_types() {
    let directory = create_inputs();
    let convert = |arguments: &str| {
        run_expecting_success(directory.path(), &format!("labels convert {arguments}"))
    };
    let read_file = |name: &str| std::fs::read_to_string(directory.path().join(name)).unwrap();
    for name in ["stereo.rttm", "channel-0.rttm", "channel-2.rttm", "noscore.rttm", "music.rttm"] {
        assert_eq!(convert(&format!("{name} --format rttm")).0, read_file(name));
    }
    assert_eq!(
        convert("swapped.rttm channel-2.rttm --format rttm --shift 1 --uem unequal.uem").0,
        format_turns(&[("2", 1, 2, "ann"), ("2", 1, 3, "speech")])
    );
    let (output, notes) = convert("stereo.rttm");
    assert_eq!(output, "file,start,end,label\nrec,0.000,2.000,ann\nrec,2.000,4.000,bob\n");
    assert!(notes.contains("channels"), "{notes}");
    let command =
        "labels compare stereo.rttm swapped.rttm --settle 9 --favour first -o settled.rttm";
    run_expecting_success(directory.path(), command);
    assert_eq!(read_file("settled.rttm"), read_file("stereo.rttm"));
}

#[test]
fn non_speech_classes_round_trip_without_speaker_records() {
    let classes = ["music", "noise", "Silence", "non-speech", "singing"];
    let rows = classes.map(|class| format!("rec,2.000,4.000,{class}\n")).concat();
    let csv = format!("file,start,end,label\n{rows}");
    let directory = create_directory(&[
        ("input.csv", &csv),
        ("invalid.rttm", &MUSIC_RECORD.replace("music", "jazz")),
    ]);
    run_expecting_success(directory.path(), "labels convert input.csv -o output.rttm");
    let rttm = std::fs::read_to_string(directory.path().join("output.rttm")).unwrap();
    assert!(rttm.starts_with(MUSIC_RECORD) && !rttm.contains("SPEAKER"), "{rttm}");
    let read_segments = |name: &str| {
        gmmvad::labels::read(&directory.path().join(name)).unwrap().get("rec").unwrap().to_vec()
    };
    assert_eq!(read_segments("output.rttm"), read_segments("input.csv"));
    let message = run_expecting_failure(directory.path(), "labels convert invalid.rttm");
    assert!(message.contains("line 1: expected the NON-SPEECH subtype"), "{message}");
}

#[test]
fn detect_writes_the_selected_channel_counted_from_1() {
    let directory = create_directory(&[]);
    let samples: Vec<f32> =
        generate_bursts(16_000, 1).into_iter().flat_map(|sample| [sample; 2]).collect();
    write_wav(&directory.path().join("rec.wav"), 16_000, 2, 16, &samples);
    for (option, channel) in [("", 1), ("--channel 0", 1), ("--channel 1", 2)] {
        let command = format!("detect rec.wav --model energy -f rttm {option}");
        let output = run_expecting_success(directory.path(), &command).0;
        assert!(output.starts_with(&format!("SPEAKER rec {channel} ")), "{output}");
        run_expecting_success(
            directory.path(),
            &format!("{command} -o output-{}/", option.replace(' ', "")),
        );
        let path = format!("output-{}/rec.rttm", option.replace(' ', ""));
        assert_eq!(std::fs::read_to_string(directory.path().join(path)).unwrap(), output);
    }
}
