//! Options of `eval` and `report` that would have no effect, and the limits on their inputs.

use crate::eval_command::{run_expecting_failure, run_expecting_success, run_json};
use crate::labels_reading::create_directory;

#[test]
fn every_option_changes_the_output_or_is_rejected() {
    let scores = "time,speech\n0,0.3\n1,0.9\n2,0.6\n3,0.2\n4,0.7\n5,0.1\n";
    let directory = create_directory(&[
        ("reference.csv", "a,1,4,speech\na,5,6,music\nb,0,2,speech\nc,1,2,speech\n"),
        ("segments.csv", "a,1.3,4.4,speech\nb,0,1,speech\nc,0.5,2,speech\n"),
        ("scores/a.csv", scores),
        ("scores/b.csv", scores),
        ("clips.csv", "file,label\na,speech\nb,music\n"),
        ("sweep.csv", "corpus,test,k,eer\nx,radio,8,1.25\n"),
        ("part.uem", "a 1 0 3\nb 1 0 3\n"),
    ]);
    let label_options = ["--map=speech=voice", "--classes=speech"];
    let time_options =
        ["--resolution=2", "--forgiveness-collar=0.25", "--uem=part.uem", "--duration=3"];
    let segment_options = [
        "--events",
        "--collar=0.5",
        "--offset-tolerance=0.5",
        "--onset-only",
        "--by-file",
        "--bootstrap=20",
        "--miss-cost=2",
        "--false-alarm-cost=2",
    ];
    let score_options = ["--false-alarm-rate=0.5", "--threshold=0.65"];
    let inapplicable_options = ["--seed=1", "--lab-times=end", "--tier=words"];
    let frame_options = [&label_options[..], &time_options].concat();
    let table_options = [&frame_options[..], &segment_options].concat();
    let all_options = [&table_options[..], &score_options, &inapplicable_options].concat();
    let eval = "eval --reference reference.csv";
    let modes = [
        (format!("{eval} --hypothesis segments.csv"), table_options.clone()),
        (format!("{eval} --scores scores"), [&table_options[..], &score_options].concat()),
        (
            format!("{eval} --hypothesis segments.csv --scores scores"),
            [&table_options[..], &score_options[..1]].concat(),
        ),
        (
            format!("{eval} --hypothesis segments.csv --scores scores --json"),
            [&table_options[..], &score_options].concat(),
        ),
        (format!("{eval} --hypothesis segments.csv --accuracy"), frame_options.clone()),
        (format!("{eval} --hypothesis segments.csv --clusters"), frame_options.clone()),
        (
            format!("{eval} --scores scores --confusion"),
            [&frame_options[..], &score_options[1..]].concat(),
        ),
        (format!("{eval} --hypothesis clips.csv"), label_options.to_vec()),
        (
            "report -o - --reference reference.csv --hypothesis segments.csv".to_owned(),
            table_options,
        ),
        ("report -o - --sweep sweep.csv".to_owned(), Vec::new()),
    ];
    for (command, effective_options) in modes {
        let default_output = run_expecting_success(directory.path(), &command).0;
        for option in &all_options {
            let command = format!("{command} {option}");
            if effective_options.contains(option) {
                assert_ne!(
                    run_expecting_success(directory.path(), &command).0,
                    default_output,
                    "{command}"
                );
            } else {
                let message = run_expecting_failure(directory.path(), &command);
                let name = option.split('=').next().unwrap();
                assert!(message.contains(&format!("{name} has no effect")), "{command}: {message}");
            }
        }
    }
    for (command, expected) in [
        (format!("{eval} --hypothesis segments.csv --scores scores --accuracy"), "--scores has no"),
        (format!("{eval} --hypothesis segments.csv --accuracy --clusters"), "cannot be used with"),
        (format!("{eval} --hypothesis segments.csv --overwrite"), "--overwrite has no"),
        (format!("{eval} --hypothesis clips.csv --report page.html"), "--report has no"),
        ("eval --reference music=clips.csv --hypothesis clips.csv".to_owned(), "CLASS= in"),
        ("report -o - --sweep sweep.csv --files all --events".to_owned(), "--files, --events have"),
        ("report -o - --sweep sweep.csv --worst 2".to_owned(), "--worst has no"),
    ] {
        let message = run_expecting_failure(directory.path(), &command);
        assert!(message.contains(expected), "{command}: {message}");
    }
}

#[test]
fn coincident_events_and_overlapping_classes_are_limited() {
    let format_classes =
        |count| (0..count).map(|index| format!("rec,1,2,c{index}\n")).collect::<String>();
    let directory = create_directory(&[
        ("events-1000.csv", &"rec,1,2,speech\n".repeat(1000)),
        ("events-1001.csv", &"rec,1,2,speech\n".repeat(1001)),
        ("classes-100.csv", &format_classes(100)),
        ("classes-101.csv", &format_classes(101)),
    ]);
    let format_command = |name: &str, mode: &str| {
        format!("eval --reference {name}.csv --hypothesis {name}.csv {mode}")
    };
    let result = run_json(directory.path(), &format_command("events-1000", "--events"));
    assert_eq!(result["overall"]["event_hits"], 1000);
    let message =
        run_expecting_failure(directory.path(), &format_command("events-1001", "--events"));
    assert!(message.contains("more than 1000 events of \"rec\" start within 0.2 s"), "{message}");
    let result = run_json(directory.path(), &format_command("classes-100", "--accuracy"));
    assert_eq!(result["accuracy"], 1.0);
    let message =
        run_expecting_failure(directory.path(), &format_command("classes-101", "--accuracy"));
    assert!(message.contains("more than 100 classes of \"rec\" overlap at 1 s"), "{message}");
}
