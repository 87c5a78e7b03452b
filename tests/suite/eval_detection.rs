//! Miss rate, false-alarm rate, DCF, the forgiveness collar and the scored time.

use gmmvad::eval::{self, AnnotationSet, Costs, Selection, Settings};
use gmmvad::labels::{Labels, Regions, Segment};
use proptest::prelude::*;
use proptest::strategy::ValueTree;
use proptest::test_runner::TestRunner;
use serde_json::{Value, json};

use crate::common::create_proptest_config;
use crate::eval_command::{assert_near, run_expecting_failure, run_expecting_success, run_json};
use crate::eval_metrics::run_python_script;
use crate::labels_reading::create_directory;

const COMMAND: &str = "eval --reference reference.csv --hypothesis hypothesis.csv";

fn create_inputs() -> tempfile::TempDir {
    create_directory(&[
        ("reference.csv", "rec,1,4,speech\nrec,6,8,speech\n"),
        ("hypothesis.csv", "rec,1.2,4.2,speech\nrec,6,7,speech\nrec,9,9.5,speech\n"),
        ("rec.uem", "rec 1 0 10\n"),
    ])
}

#[track_caller]
pub fn assert_metrics(row: &Value, expected: &[(&str, f64)]) {
    for &(name, value) in expected {
        assert!(
            row[name].as_f64().is_some_and(|actual| (actual - value).abs() < 1e-9),
            "{name} is not {value} in {row}"
        );
    }
}

#[test]
fn detection_metrics_are_in_every_output_format() {
    let directory = create_inputs();
    let command = format!("{COMMAND} --uem rec.uem");
    let expected = [
        ("miss_seconds", 1.2),
        ("false_alarm_seconds", 0.7),
        ("miss_rate", 0.24),
        ("false_alarm_rate", 0.14),
        ("dcf", 0.215),
    ];
    for options in ["", "--resolution 1"] {
        let result = run_json(directory.path(), &format!("{command} {options}"));
        assert_metrics(&result["classes"]["speech"], &expected);
        assert_metrics(&result["overall"], &expected);
    }
    let result =
        run_json(directory.path(), &format!("{command} --miss-cost 1 --false-alarm-cost 2"));
    assert_metrics(&result["average"], &[("dcf", 0.52)]);
    let mut outputs = Vec::from(["text", "csv", "markdown"].map(|format| {
        run_expecting_success(
            directory.path(),
            &format!("{command} --format {format} --report page.html"),
        )
        .0
    }));
    outputs.push(std::fs::read_to_string(directory.path().join("page.html")).unwrap());
    for output in outputs {
        assert!(
            ["dcf", "24.00", "14.00", "0.2150"].iter().all(|text| output.contains(text)),
            "{output}"
        );
    }
}

#[test]
fn forgiveness_collar_excludes_both_sides_of_each_boundary() {
    let directory = create_inputs();
    let command = format!("{COMMAND} --uem rec.uem --forgiveness-collar 0.25");
    let expected = [
        ("miss_seconds", 0.75),
        ("false_alarm_seconds", 0.5),
        ("error_rate", 0.3125),
        ("f1", 6.5 / 7.75),
        ("dcf", 0.171_875),
    ];
    assert_metrics(&run_json(directory.path(), &command)["classes"]["speech"], &expected);
    let result = run_json(directory.path(), &format!("{command} --accuracy"));
    assert_metrics(&result, &[("frames", 800.0), ("accuracy", 6.75 / 8.0)]);
    let message =
        run_expecting_failure(directory.path(), &format!("{COMMAND} --forgiveness-collar=-1"));
    assert!(message.contains("forgiveness collar must be 0 s or more"), "{message}");
}

#[test]
fn forgiveness_collar_applies_to_frame_scores() {
    let directory = create_directory(&[
        ("reference.csv", "rec,2,6,speech\n"),
        ("scores/rec.csv", "time,speech\n0,0\n1,1\n2,0\n3,1\n4,1\n5,0\n6,1\n7,0\n"),
    ]);
    for (collar, eer) in [(0, 0.5), (1, 0.0)] {
        let command =
            format!("eval --reference reference.csv --scores scores --forgiveness-collar {collar}");
        assert_metrics(&run_json(directory.path(), &command)["classes"]["speech"], &[("eer", eer)]);
    }
}

#[test]
fn hypothesis_never_changes_the_scored_time() {
    let directory = create_directory(&[
        ("reference.csv", "rec,0,2,speech\nrec,2,4,music\n"),
        ("listed.uem", "rec 1 0 100\nother 1 0 50\n"),
        ("miss.csv", "rec,0,1,speech\n"),
        ("late.csv", "rec,0,1,speech\nrec,99,100,speech\n"),
        ("extra.csv", "rec,0,1,speech\nother,0,1,speech\n"),
        (
            "long.json",
            r#"[{"file": "rec", "duration": 100, "segments": [{"start": 0, "end": 1}]}]"#,
        ),
    ]);
    let format_command = |hypothesis: &str, options: &str| {
        format!(
            "eval --reference reference.csv --hypothesis {hypothesis} --classes speech {options}"
        )
    };
    for (options, seconds) in [
        ("", 4.0),
        ("--duration 100", 100.0),
        ("--uem listed.uem", 150.0),
        ("--uem listed.uem --files reference", 100.0),
    ] {
        for hypothesis in ["miss.csv", "late.csv", "extra.csv", "long.json"] {
            let command = format_command(hypothesis, options);
            let result = run_json(directory.path(), &command);
            assert_metrics(&result["overall"], &[("nontarget_seconds", seconds - 2.0)]);
            let result = run_json(directory.path(), &format!("{command} --accuracy"));
            assert_metrics(&result, &[("frames", 100.0 * seconds)]);
        }
    }
    for (hypothesis, accuracy) in [("miss.csv", 0.99), ("late.csv", 0.98)] {
        let result =
            run_json(directory.path(), &format_command(hypothesis, "--duration 100 --accuracy"));
        assert_near(&result["accuracy"], accuracy, 1e-12);
    }
    for mode in ["", "--accuracy", "--clusters"] {
        let notes = run_expecting_success(directory.path(), &format_command("late.csv", mode)).1;
        assert!(notes.contains("late: 1.000 s of segments lie beyond the reference"), "{notes}");
    }
}

/// Start and end times that are multiples of `1 / steps_per_second`.
fn generate_spans(
    count: std::ops::Range<usize>,
    max_seconds: u32,
    steps_per_second: u32,
) -> impl Strategy<Value = Vec<(f64, f64)>> {
    let to_seconds = move |steps: u32| f64::from(steps) / f64::from(steps_per_second);
    let span = (0..15 * steps_per_second, 1..max_seconds * steps_per_second);
    prop::collection::vec(
        span.prop_map(move |(start, length)| (to_seconds(start), to_seconds(start + length))),
        count,
    )
}

fn generate_segments(steps_per_second: u32) -> impl Strategy<Value = Vec<Segment>> {
    [0..7, 0..3].map(|count| generate_spans(count, 4, steps_per_second)).prop_map(|classes| {
        let labelled = classes.into_iter().zip(["speech", "music"]);
        labelled
            .flat_map(|(spans, label)| {
                spans.into_iter().map(move |(start, end)| Segment::new(start, end, label))
            })
            .collect()
    })
}

#[test]
#[ignore = "needs Python with tests/requirements.txt"]
fn metrics_match_pyannote_on_1000_cases() {
    /// Binary fractions make the grid of the cell-based metrics exact.
    const GRID_STEPS: u32 = 16;
    let mut runner = TestRunner::new(create_proptest_config(1));
    let (mut cases, mut results) = (Vec::new(), Vec::new());
    for index in 0..1000 {
        let steps = [GRID_STEPS, 1000][index % 2];
        let strategy = (
            [generate_segments(steps), generate_segments(steps)],
            generate_spans(1..4, 12, steps),
            prop::sample::select(&[0.0, 0.125, 0.25, 0.5][..]),
            prop::sample::select(&[(0.75, 0.25), (1.0, 99.0)][..]),
        );
        let (sides, regions, forgiveness_collar, (miss, false_alarm)) =
            strategy.new_tree(&mut runner).unwrap().current();
        cases.push(json!({
            "reference": sides[0], "hypothesis": sides[1], "regions": regions,
            "forgiveness_collar": forgiveness_collar, "miss_cost": miss, "false_alarm_cost": false_alarm,
        }));
        let [reference, hypothesis] = sides.map(|segments| {
            let mut labels = Labels::default();
            labels.insert("rec".to_owned(), segments);
            labels
        });
        let selection = Selection {
            regions: Some(Regions::Everywhere(regions.into_iter().collect())),
            ..Selection::default()
        };
        let (resolution, costs) = (1.0 / f64::from(GRID_STEPS), Costs { miss, false_alarm });
        let settings = Settings { resolution, forgiveness_collar, costs, ..Settings::default() };
        let evaluation = eval::evaluate(
            reference,
            vec![AnnotationSet::new("system", hypothesis)],
            &selection,
            &settings,
        );
        results.push((
            steps == GRID_STEPS,
            gmmvad::report::build_evaluation_json(&evaluation.unwrap()),
        ));
    }
    let expected_results = run_python_script("pyannote_detection.py", &cases);
    assert_eq!(expected_results.len(), 1000);
    let mut comparison_count = 0;
    for ((case, (is_on_grid, result)), expected) in
        cases.iter().zip(&results).zip(&expected_results)
    {
        for (class, row) in result["classes"].as_object().unwrap() {
            for (name, expected_value) in expected[class].as_object().unwrap() {
                // pyannote gives 0 or 1 for a ratio with a denominator of 0.
                let is_comparable = match name.as_str() {
                    "error_rate" | "f1" => *is_on_grid && row["target_seconds"] != 0.0,
                    "dcf" => row["target_seconds"] != 0.0 || row["nontarget_seconds"] != 0.0,
                    _ => true,
                };
                if is_comparable {
                    let difference = row[name].as_f64().unwrap() - expected_value.as_f64().unwrap();
                    assert!(difference.abs() < 1e-6, "{class} {name}\n{case}\n{row}\n{expected}");
                    comparison_count += 1;
                }
            }
        }
    }
    assert!(comparison_count > 9000, "{comparison_count}");
}
