//! `gmmvad eval` and `gmmvad eer`, and the published tables that they reproduce.

use std::path::Path;

use serde_json::{Value, json};

use crate::common::{create_command, get_shared_path};
use crate::labels_reading::create_directory;

/// Runs the space-separated `arguments` in `directory`. Returns success, stdout and stderr.
fn run_command(directory: &Path, arguments: &str) -> (bool, String, String) {
    let output = create_command()
        .current_dir(directory)
        .args(arguments.split_whitespace())
        .output()
        .unwrap();
    (
        output.status.success(),
        String::from_utf8(output.stdout).unwrap(),
        String::from_utf8(output.stderr).unwrap(),
    )
}

/// Returns the stdout and stderr of a command that must succeed.
pub fn run_expecting_success(directory: &Path, arguments: &str) -> (String, String) {
    let (succeeded, output, stderr) = run_command(directory, arguments);
    assert!(succeeded, "{stderr}");
    (output, stderr)
}

/// Returns the stderr of a command that must fail.
pub fn run_expecting_failure(directory: &Path, arguments: &str) -> String {
    let (succeeded, output, stderr) = run_command(directory, arguments);
    assert!(!succeeded && output.is_empty() && stderr.contains("error:"), "{output}{stderr}");
    stderr
}

/// Returns the parsed output of a command run with `--json`.
pub fn run_json(directory: &Path, arguments: &str) -> Value {
    serde_json::from_str(&run_expecting_success(directory, &format!("{arguments} --json")).0)
        .unwrap()
}

#[track_caller]
pub fn assert_near(value: &Value, expected: f64, tolerance: f64) {
    assert!((value.as_f64().unwrap() - expected).abs() <= tolerance, "{value} is not {expected}");
}

fn get_counts(row: &Value) -> Value {
    json!([row["hits"], row["false_alarms"], row["misses"]])
}

const EVAL_COMMAND: &str = "eval --reference set --hypothesis found.csv --resolution 1";

fn create_inputs() -> tempfile::TempDir {
    create_directory(&[
        ("set/a.wav", ""),
        ("set/reference.csv", "file,start,end,label\na,0,4,speech\na,2,6,music\nb,0,2,speech\n"),
        ("found.csv", "file,start,end,label\na,1,5,speech\nc,0,3,noise\n"),
        ("part.uem", "a 1 0 2\n"),
    ])
}

#[test]
fn unmatched_recordings_and_classes_are_scored_and_reported() {
    let directory = create_inputs();
    let result = run_json(directory.path(), EVAL_COMMAND);
    assert_eq!(get_counts(&result["classes"]["speech"]), json!([3, 1, 3]));
    assert_eq!(get_counts(&result["overall"]), json!([3, 4, 7]));
    assert_near(&result["overall"]["error_rate"], 1.0, 1e-12);
    assert_near(&result["average"]["f1"], (0.6 + 0.0) / 2.0, 1e-12);
    assert_eq!(
        [&result["only_in_reference"], &result["only_in_hypothesis"]],
        [&json!(["b"]), &json!(["c"])]
    );
    let stderr = run_expecting_success(directory.path(), EVAL_COMMAND).1;
    assert!(
        [": b\n", ": c\n", ": music\n", ": noise\n"].iter().all(|end| stderr.contains(end)),
        "{stderr}"
    );
}

#[test]
fn options_select_recordings_classes_and_regions() {
    let directory = create_inputs();
    let get_overall_counts = |options: &str| {
        get_counts(&run_json(directory.path(), &format!("{EVAL_COMMAND} {options}"))["overall"])
    };
    assert_eq!(get_overall_counts("--files reference"), json!([3, 1, 7]));
    assert_eq!(get_overall_counts("--files shared --classes speech"), json!([3, 1, 1]));
    assert_eq!(get_overall_counts("--map music=speech,n*="), json!([4, 0, 4]));
    assert_eq!(get_overall_counts("--uem part.uem"), json!([1, 0, 1]));
    assert_eq!(
        get_counts(
            &run_json(directory.path(), &format!("{EVAL_COMMAND} --by-file"))["files"]["b"]["overall"]
        ),
        json!([0, 0, 2])
    );
    assert!(
        run_expecting_failure(directory.path(), &format!("{EVAL_COMMAND} --classes speach"))
            .contains("music, noise, speech")
    );
    assert!(
        run_expecting_failure(
            directory.path(),
            "eval --reference set --hypothesis found.csv --resolution 0"
        )
        .contains("resolution")
    );
    std::fs::rename(directory.path().join("part.uem"), directory.path().join("set/part.uem"))
        .unwrap();
    assert_eq!(get_overall_counts(""), json!([1, 0, 1]));
}

#[test]
fn class_vocabularies_and_recording_ids_are_aligned() {
    let turns =
        "SPEAKER a 1 0 2 <NA> <NA> ann <NA> <NA>\nSPEAKER a 1 1 3 <NA> <NA> bob <NA> <NA>\n";
    let directory = create_directory(&[
        ("turns.rttm", turns),
        ("ava.csv", "a,900,904,CLEAN_SPEECH\na,904,910,NO_SPEECH\n"),
        ("track.txt", "0\t4\tSpeech\n"),
        ("clip.csv", "a,0,4,speech\n"),
        ("film.csv", "a,5,9,speech\na,900,904,speech\na,2000,2004,speech\n"),
        ("other.csv", "z,0,4,speech\n"),
    ]);
    for (reference, hypothesis) in
        [("turns.rttm", "clip"), ("ava.csv", "clip"), ("ava.csv", "film"), ("track.txt", "clip")]
    {
        let result = run_json(
            directory.path(),
            &format!("eval --reference {reference} --hypothesis {hypothesis}.csv --events"),
        );
        assert_eq!(
            [&result["overall"]["f1"], &result["overall"]["event_f1"]],
            [1.0, 1.0],
            "{reference} {hypothesis}"
        );
    }
    assert!(
        run_expecting_failure(directory.path(), "eval --reference clip.csv --hypothesis other.csv")
            .contains("no recording in common")
    );
}

#[test]
fn several_systems_with_segments_or_scores_give_one_table() {
    let directory = create_directory(&[
        ("truth.csv", "a,0,4,speech\n"),
        ("found.csv", "a,0,2,speech\n"),
        ("scores/a.csv", "time,speech\n0,0.9\n1,0.8\n2,0.7\n3,0.2\n4,0.1\n5,0.3\n6,0.4\n7,0.75\n"),
    ]);
    let systems =
        "--hypothesis x=found.csv --scores x=scores --hypothesis y=scores --hypothesis z=truth.csv";
    let table = run_expecting_success(
        directory.path(),
        &format!("eval --reference truth.csv {systems} --resolution 1 --format csv"),
    )
    .0;
    let expected = "system,class,precision,recall,f1,error_rate,eer,auc,min_dcf,hit_rate,miss_rate,false_alarm_rate,dcf\n\
        x,speech,100.00,50.00,66.67,50.00,25.00,75.00,0.1875,50.00,50.00,,0.3750\n\
        y,speech,75.00,75.00,75.00,50.00,25.00,75.00,0.1875,50.00,25.00,,0.1875\n\
        z,speech,100.00,100.00,100.00,0.00,,,,,0.00,,0.0000\n";
    assert_eq!(table, expected);
    let result = run_json(
        directory.path(),
        "eval --reference truth.csv --hypothesis found.csv --scores scores --duration 7",
    );
    assert_eq!(
        [
            &result["classes"]["speech"]["f1"],
            &result["classes"]["speech"]["threshold_false_alarm_rate"]
        ],
        [2.0 / 3.0, 0.0]
    );
}

#[test]
fn bootstrap_intervals_match_the_binomial_distribution() {
    // Half of 100 equal-length recordings are correct, so each rate has a standard deviation of
    // 0.05.
    let get_scores = |index: usize| {
        if index < 50 { "time,speech\n0,1\n1,0\n" } else { "time,speech\n0,0\n1,1\n" }
    };
    let names: Vec<String> = (0..100).map(|index| format!("scores/r{index}.csv")).collect();
    let reference: String = (0..100).map(|index| format!("r{index},0,1,speech\n")).collect();
    let files = names.iter().enumerate().map(|(index, name)| (name.as_str(), get_scores(index)));
    let directory =
        create_directory(&files.chain([("truth.csv", reference.as_str())]).collect::<Vec<_>>());
    let command = "eval --reference truth.csv --scores scores --bootstrap 2000";
    let result = run_json(directory.path(), command);
    for interval in ["f1_interval", "eer_interval", "auc_interval"]
        .map(|name| &result["classes"]["speech"][name])
    {
        assert_near(&interval[0], 0.402, 0.015);
        assert_near(&interval[1], 0.598, 0.015);
    }
    assert_eq!(run_json(directory.path(), command), result);
}

#[test]
fn eer_reads_kaldi_trials_from_a_file_or_stdin() {
    let trials = "0.9 target\r\n0.1 nontarget\n\n0.4 target\n0.5 nontarget\n";
    create_command().args(["eer", "-"]).write_stdin(trials).assert().success().stdout("50.0000\n");
    let directory = create_directory(&[
        ("good", trials),
        ("bad", "1 target\nnan nontarget\n"),
        ("half", "1 target\n"),
    ]);
    assert_eq!(run_json(directory.path(), "eer good")["auc"], 0.75);
    assert!(run_expecting_failure(directory.path(), "eer bad").contains("bad: line 2"));
    assert!(run_expecting_failure(directory.path(), "eer half").contains("0 non-targets"));
}

#[test]
#[ignore = "needs ../shared"]
fn table_3_of_avaspeech_smad_is_reproduced() {
    let command =
        "eval --reference m=music --reference s=speech --hypothesis crnn --hypothesis ina";
    let result = run_json(&get_shared_path("labels/avaspeech-smad"), command);
    let published = [
        ("crnn", "m", [80.2, 69.8, 94.3]),
        ("crnn", "s", [77.6, 82.7, 73.1]),
        ("ina", "m", [62.2, 85.7, 48.8]),
        ("ina", "s", [79.1, 83.1, 75.4]),
    ];
    for (system, class, percents) in published {
        for (name, percent) in ["f1", "precision", "recall"].into_iter().zip(percents) {
            assert_near(&result["systems"][system]["classes"][class][name], percent / 100.0, 0.001);
        }
    }
}

#[test]
#[ignore = "needs ../shared"]
fn sed_evals_reports_on_desed_are_reproduced() {
    let command =
        "eval --reference validation.tsv --hypothesis predictions0.5.csv --resolution 1 --events";
    let result = run_json(&get_shared_path("labels/desed"), command);
    assert_eq!(result["recordings"], 1168);
    for (row, segment_f1, event_f1) in [("overall", 0.7547, 0.4092), ("average", 0.6935, 0.3983)] {
        assert_near(&result[row]["f1"], segment_f1, 0.001);
        assert_near(&result[row]["event_f1"], event_f1, 0.001);
    }
    assert_near(&result["overall"]["error_rate"], 0.38, 0.005);
    assert_near(&result["overall"]["event_error_rate"], 1.03, 0.005);
}

#[test]
#[ignore = "needs ../shared"]
fn ava_speech_equals_the_speech_labels_cut_from_it() {
    let command = "eval --reference ava_speech_labels_v1.csv --hypothesis avaspeech-smad/speech --map s=speech,m=";
    assert_near(&run_json(&get_shared_path("labels"), command)["overall"]["f1"], 1.0, 1e-4);
}
