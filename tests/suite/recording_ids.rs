//! Matching recording ids between labels, regions, frame scores and audio.

use gmmvad::corpus::Dataset;

use crate::eval_command::{run_expecting_failure, run_expecting_success};
use crate::labels_reading::create_directory;
use crate::sounds::{generate_noise, write_wav};

const COMPOSED: &str = "caf\u{e9}";
const DECOMPOSED: &str = "cafe\u{301}";

/// A table in which the recording at index `i` has speech from `i` to `i + 1` seconds.
fn format_table(ids: &[&str]) -> String {
    let rows = ids.iter().enumerate().map(|(i, id)| format!("{id},{i},{},speech\n", i + 1));
    format!("file,start,end,label\n{}", rows.collect::<String>())
}

/// Whether `eval` pairs every recording with the right one.
fn has_perfect_score(files: &[(&str, &str)], options: &str) -> bool {
    let command = format!("eval --reference {} --hypothesis {} {options}", files[0].0, files[1].0);
    let (output, _) =
        run_expecting_success(create_directory(files).path(), &format!("{command} --format csv"));
    let rows: Vec<Vec<&str>> = output.lines().map(|line| line.split(',').collect()).collect();
    rows[1][rows[0].iter().position(|name| *name == "f1").unwrap()] == "100.00"
}

#[test]
fn equivalent_ids_match_in_both_directions() {
    let cases: [(&[&str], &[&str]); 9] = [
        (&[COMPOSED, "b"], &[DECOMPOSED, "b"]),
        (&[COMPOSED, "b"], &[&format!("day/{DECOMPOSED}.flac"), "b"]),
        (&["a", "b"], &["a.wav", "b.m4v"]),
        (&["a", "b"], &["day/a", r"C:\day\b"]),
        (&["audio/day/a.wav", "b"], &["day/a", "b"]),
        (&["mon/call", "tue/call"], &["mon-call", "tue-call"]),
        (&["/x/mon/call.wav", "/x/tue/call.wav"], &["mon/call", "tue/call"]),
        (&["/x/mon/call", "/x/tue/call"], &["mon/call", "tue/call"]),
        (&["call.wav", "call.mp3"], &["call-wav", "call-mp3"]),
    ];
    for (first, second) in cases.into_iter().flat_map(|(a, b)| [(a, b), (b, a)]) {
        let files = [("r.csv", &*format_table(first)), ("h.csv", &*format_table(second))];
        assert!(has_perfect_score(&files, ""), "{first:?} and {second:?}");
    }
}

#[test]
fn different_recordings_do_not_match() {
    for (first, second) in
        [("one/a", "two/a"), ("one/a", "two/a.wav"), ("one/a.wav", "two/a"), ("one-a", "a")]
    {
        let [first, second] = [first, second].map(|id| format_table(&[id, "b"]));
        assert!(!has_perfect_score(&[("r.csv", &first), ("h.csv", &second)], ""));
    }
}

#[test]
fn a_shared_stem_needs_a_directory() {
    let reference = format_table(&["monday/call.wav", "tuesday/call.wav"]);
    for (file, id) in
        [("h.csv", "/mnt/monday/call.wav"), ("monday.csv", "call"), ("monday/h.csv", "call")]
    {
        let files = [("r.csv", &*reference), (file, &*format_table(&[id]))];
        assert!(has_perfect_score(&files, "--files shared"), "{file}");
    }
    let directory = create_directory(&[("r.csv", &reference), ("h.csv", &format_table(&["call"]))]);
    let message =
        run_expecting_failure(directory.path(), "eval --reference r.csv --hypothesis h.csv");
    assert!(message.contains(r#"matches both "monday-call" and "tuesday-call""#), "{message}");
}

#[test]
fn regions_and_frame_scores_match_labels() {
    let scores_file = format!("scores/{DECOMPOSED}.csv");
    let files = [
        ("r.csv", &*format_table(&[COMPOSED])),
        ("h.csv", &*format!("day/{COMPOSED},0,3,speech\n")),
        ("all.uem", &*format!("audio/{DECOMPOSED} 1 0 1\n")),
        (&scores_file, "time,speech\n0,0.9\n0.5,0.9\n1,0.1\n1.5,0.1\n"),
    ];
    assert!(!has_perfect_score(&files, ""));
    assert!(has_perfect_score(&files, "--uem all.uem"));
    assert!(has_perfect_score(&files, "--uem all.uem --scores scores"));
}

#[test]
fn audio_matches_labels_and_groups() {
    let table = format_table(&[COMPOSED, "monday/call.wav", "tuesday/call.wav", "day/b"]);
    let groups = format!("file,fold\n{COMPOSED},1\nmonday-call,2\nday/b,3\n");
    let directory = create_directory(&[("reference.csv", &table), ("groups.tsv", &groups)]);
    for name in [DECOMPOSED, "monday/call", "day/b"] {
        write_wav(&directory.path().join(format!("{name}.wav")), &generate_noise(80_000, 1));
    }
    let mut set = Dataset::open(directory.path()).unwrap();
    set.read_groups(&directory.path().join("groups.tsv")).unwrap();
    let actual: Vec<_> = (set.recordings.iter())
        .map(|item| (&*item.input.id, item.segments[0].start, item.group.as_deref().unwrap()))
        .collect();
    assert_eq!(actual, [(DECOMPOSED, 0.0, "1"), ("b", 3.0, "3"), ("call", 1.0, "2")]);
    run_expecting_success(directory.path(), "plot . --reference reference.csv -o plots/");
}

#[test]
fn labels_do_not_match_audio_in_a_conflicting_directory() {
    let directory =
        create_directory(&[("reference.csv", &format_table(&["spk1/001", "spk2/002"]))]);
    for name in ["spk2/001.wav", "spk2/002.wav"] {
        write_wav(&directory.path().join(name), &generate_noise(80_000, 1));
    }
    let dataset = Dataset::open(directory.path()).unwrap();
    let labelled = dataset.recordings.iter().filter(|recording| !recording.segments.is_empty());
    assert_eq!(Vec::from_iter(labelled.map(|recording| &recording.input.id)), ["002"]);
    let command = "plot spk2/001.wav --reference reference.csv -o plot.png";
    assert!(run_expecting_failure(directory.path(), command).contains("no labels for 001"));
}
