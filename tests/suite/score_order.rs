//! Scores keep their order where `f32` and `f64` probabilities saturate.

use gmmvad::decide::Listener;
use gmmvad::labels::{self, Score, ScoreWriter};
use gmmvad::{Detector, Event, Model};
use proptest::prelude::*;

use crate::common::create_proptest_config;
use crate::detect_support::generate_varied_signal;

fn parse_score(text: &str) -> Score {
    text.parse().unwrap()
}

/// The cells that are written for `log_odds`, and the scores that are read back.
fn write_and_read(log_odds: &[f32]) -> (Vec<String>, Vec<Score>) {
    let mut writer = ScoreWriter::new(Vec::new(), &["a,b".into()], 0.01);
    log_odds.chunks(7).for_each(|chunk| writer.write_log_odds(chunk).unwrap());
    let text = String::from_utf8(writer.finish().unwrap()).unwrap();
    assert!(text.starts_with("time,\"a,b\"\n0.000,"));
    let directory = tempfile::tempdir().unwrap();
    std::fs::write(directory.path().join("take.1.csv"), &text).unwrap();
    assert!(labels::has_frame_scores(directory.path()));
    let mut frames = labels::read_frame_scores(directory.path()).unwrap().remove("take.1").unwrap();
    assert_eq!(frames.get_frame_start(15_000), 150.0);
    let cells = text.lines().skip(1).map(|line| line.split_once(',').unwrap().1.to_owned());
    (cells.collect(), frames.classes.remove("a,b").unwrap())
}

#[test]
fn score_files_preserve_the_order_of_adjacent_log_odds() {
    let geometric = std::iter::successors(Some(0.07f32), |value| Some(value * 1.03));
    let digit_boundaries = (1..270).map(|exponent| exponent as f32 * std::f32::consts::LN_10);
    let centres =
        geometric.take_while(|value| *value < 1e38).chain(digit_boundaries).chain([600.0]);
    let mut log_odds: Vec<f32> = centres
        .flat_map(|value| [value.next_down(), value, value.next_up()])
        .chain([f32::MAX, f32::INFINITY])
        .flat_map(|value| [-value, value])
        .chain([0.0])
        .collect();
    log_odds.sort_by(f32::total_cmp);
    log_odds.dedup();
    let (cells, scores) = write_and_read(&log_odds);
    for index in 1..log_odds.len() {
        assert!(scores[index - 1] < scores[index], "{}: {}", log_odds[index], cells[index]);
    }
    for (cell, &value) in cells.iter().zip(&log_odds) {
        let expected = 1.0 / (1.0 + f64::from(-value).exp());
        let actual: f64 = cell.parse().unwrap();
        assert!((actual - expected).abs() <= 1e-8 * expected + 1e-260, "{value}: {cell}");
        assert!(cell.len() < 310);
    }
}

#[test]
fn scores_compare_by_their_decimal_value() {
    let ascending = [
        "-inf",
        "-1e300",
        "-1e-300",
        "0",
        "1e-300",
        "0.5",
        "0.999999",
        "0.9999991",
        "0.99999998",
        "0.99999999",
        "0.99999999999999999998",
        "9.9999999999999999999e-1",
        "1",
        "1.0000000000000002",
        "16777216",
        "16777217",
        "1e300",
        "inf",
    ]
    .map(parse_score);
    assert!(ascending.is_sorted_by(|a, b| a < b), "{ascending:?}");
    for text in ["0.99999990", "9.999999E-01", "+.9999999", "9999999e-7", "0.09999999e1"] {
        assert_eq!(parse_score(text), Score::from(0.9999999), "{text}");
    }
    for text in ["0.9999999", "0.99999999999999999999999123", "-2.5", "0", "1", "inf"] {
        assert_eq!(parse_score(text).to_string(), text);
    }
    assert!(Score::from(f64::NAN).is_nan() && !Score::INFINITY.is_nan());
}

proptest! {
    #![proptest_config(create_proptest_config(2000))]

    #[test]
    fn scores_preserve_every_f64(
        value in prop_oneof![any::<f64>(), (0.0..40.0).prop_map(|nats: f64| 1.0 - (-nats).exp())],
    ) {
        prop_assert_eq!(f64::from(Score::from(value)), value);
        prop_assert!(Score::from(value) < Score::from(value.next_up()));
    }
}

#[derive(Default)]
struct LogOddsCollector(Vec<f32>);

impl Listener for LogOddsCollector {
    fn event(&mut self, _: Event) {}

    fn receive_log_odds(&mut self, log_odds: &[f32]) {
        self.0.extend_from_slice(log_odds);
    }
}

#[test]
fn priors_shift_log_odds_without_saturation() {
    let samples = generate_varied_signal(2, 16_000, 6.0, true);
    let compute_log_odds = |other_prior: f32| {
        let model = Model::load("musan").unwrap();
        let mut decision = model.decision().clone();
        decision.tracks[1..].iter_mut().for_each(|track| track.prior = other_prior);
        let mut detector = Detector::new(&model.with_decision(decision).unwrap(), 16_000).unwrap();
        let mut collector = LogOddsCollector::default();
        detector.push_to(&samples, &mut collector).unwrap();
        detector.finish_to(&mut collector);
        collector.0.into_iter().step_by(3).filter(|value| value.is_finite()).collect::<Vec<_>>()
    };
    let (original, shifted) = (compute_log_odds(1.0), compute_log_odds(1e-35));
    assert!(shifted.iter().filter(|&&value| value > 40.0).count() > 10);
    for (original, shifted) in original.iter().zip(&shifted) {
        assert!((shifted - original - 35.0 * std::f32::consts::LN_10).abs() < 0.01);
    }
}

#[cfg(feature = "cli")]
mod commands {
    use gmmvad::audio::{ReadOptions, Source};
    use gmmvad::decide::Pooling;

    use super::*;
    use crate::detect_support::{TestDirectory, write_wav};

    fn evaluate_speech(directory: &TestDirectory, options: &str) -> serde_json::Value {
        let command =
            format!("gmmvad eval --reference reference.csv --classes speech --json {options}");
        let (status, output, stderr) = directory.run_shell(&command);
        assert_eq!(status, Some(0), "{stderr}");
        serde_json::from_str::<serde_json::Value>(&output).unwrap()["classes"]["speech"].take()
    }

    #[test]
    fn priors_do_not_change_the_eer() {
        let directory = TestDirectory::with_recordings(&[]);
        write_wav(
            &directory.get_path("a.wav"),
            16_000,
            1,
            32,
            &generate_varied_signal(2, 16_000, 20.0, false),
        );
        directory
            .write_file("reference.csv", "file,start,end,label\na,2,9,speech\na,14,20,speech\n");
        let [original, shifted] = ["1", "1e-35"].map(|prior| {
            let priors = format!("speech=1,music={prior},noise={prior}");
            directory.assert_success(&format!(
                "gmmvad detect a.wav -m musan --priors {priors} --scores scores"
            ));
            let metrics = evaluate_speech(&directory, "--scores scores");
            ["eer", "auc"].map(|name| metrics[name].as_f64().unwrap())
        });
        for (original, shifted) in original.iter().zip(shifted) {
            assert!((original - shifted).abs() < 1e-5, "{original} and {shifted}");
        }
    }

    #[test]
    fn eval_compares_scores_with_a_threshold_next_to_one() {
        let (directory, prefix) =
            (TestDirectory::with_recordings(&[]), format!("0.{}", "9".repeat(50)));
        directory.write_file("reference.csv", "file,start,end,label\na,0,1,speech\n");
        directory.write_file("a.csv", format!("time,speech\n0,{prefix}5\n1,{prefix}4\n"));
        let metrics = evaluate_speech(&directory, &format!("--scores a.csv --threshold {prefix}5"));
        assert_eq!((metrics["f1"].as_f64(), metrics["eer"].as_f64()), (Some(1.0), Some(0.0)));
    }

    #[test]
    fn close_trial_scores_do_not_tie() {
        let directory = TestDirectory::with_recordings(&[]);
        for (target, nontarget) in [
            ("0.99999999", "0.99999998"),
            ("0,9999999999999999999999", "0,9999999999999999999998"),
            ("2e-200", "1e-200"),
            ("300.000002", "300.000001"),
        ] {
            directory.write_file("trials", format!("{target} target\n{nontarget} nontarget\n"));
            assert_eq!(directory.run_shell("gmmvad eer trials").1, "0.0000\n", "{target}");
        }
        directory.write_file("scores", "a x 300.000002 target\na y 300.000001 nontarget\n");
        let comparisons =
            gmmvad::speaker::compare_systems(&[&directory.get_path("scores")], None).unwrap();
        assert_eq!(comparisons[0].eer.value, 0.0);
    }

    #[test]
    fn tags_are_ranked_where_probabilities_saturate() {
        let directory = TestDirectory::with_recordings(&["a.wav"]);
        let model = Model::load("musan").unwrap();
        let mut decision = model.decision().clone();
        decision.pooling = Some(Pooling { context: 1.0, limit: 1000.0, scales: Vec::new() });
        decision.tracks.iter_mut().for_each(|track| track.prior = 0.3);
        let model = model.with_decision(decision).unwrap();
        let source = Source::File(directory.get_path("a.wav"));
        let mut evidence = model.read_evidence(&source, &ReadOptions::default()).unwrap();
        let values = [-300.0, 0.0, -200.0].repeat(evidence.value.voiced.len());
        evidence.value.values = gmmvad::features::Frames::from_values(3, values).unwrap();
        let tags = model.compute_clip_tags(&evidence.value, evidence.duration);
        let actual = tags.iter().map(|tag| (tag.segment.label.as_str(), tag.log_odds.round()));
        assert!(actual.eq([("music", 200.0), ("noise", -200.0), ("speech", -300.0)]), "{tags:?}");
    }
}
