//! The metrics against Kaldi, sed_eval and their definitions.

use std::io::Seek;
use std::process::Command;

use gmmvad::eval::{self, Collar, Costs, Counts, EvalError, Roc, Tally};
use gmmvad::labels::Segment;
use proptest::prelude::*;
use proptest::strategy::ValueTree;
use proptest::test_runner::TestRunner;
use serde_json::{Value, json};

use crate::common::create_proptest_config;

#[test]
fn eer_matches_kaldi_within_one_trial() {
    let cases: Vec<_> = include_str!("../data/compute_eer.txt")
        .lines()
        .filter(|line| !line.starts_with('#'))
        .collect();
    assert_eq!(cases.len(), 60);
    for case in cases {
        let (kaldi_eer, kinds) = case.split_once(' ').unwrap();
        let list_ranks =
            |kind| kinds.match_indices(kind).map(|(rank, _)| rank as f32).collect::<Vec<_>>();
        let (targets, nontargets) = (list_ranks('t'), list_ranks('n'));
        let difference = eval::compute_eer(&targets, &nontargets).unwrap().rate
            - kaldi_eer.parse::<f64>().unwrap() / 100.0;
        // Kaldi prints four digits.
        assert!(difference.abs() <= 1.0 / targets.len() as f64 + 1e-4, "{case}");
    }
}

#[test]
fn eer_interpolates_across_tied_scores() {
    assert_eq!(eval::compute_eer(&[0.0; 7], &[-0.0; 3]).unwrap().rate, 0.5);
    // A yes/no system with 25% misses and 50% false alarms; the line from (0, 1) meets the diagonal at 0.4.
    assert!(
        (eval::compute_eer(&[1.0, 1.0, 1.0, 0.0], &[1.0, 0.0]).unwrap().rate - 0.4).abs() < 1e-12
    );
    assert_eq!(
        eval::compute_eer(&[1.0, 1.0], &[0.0, 0.0]).unwrap(),
        eval::Eer { rate: 0.0, threshold: 1.0.into() }
    );
    assert_eq!(eval::compute_eer(&[0.0], &[f32::INFINITY]).unwrap().rate, 1.0);
}

#[test]
fn eer_rejects_nan_and_missing_trial_kinds() {
    assert!(matches!(eval::compute_eer(&[1.0], &[]), Err(EvalError::MissingTrialKind { .. })));
    assert!(matches!(eval::compute_eer(&[1.0], &[f32::NAN]), Err(EvalError::NotANumber)));
}

/// Overlapping events of three classes, most of them with times on a grid.
fn generate_segments(max_count: usize) -> impl Strategy<Value = Vec<Segment>> {
    let generate_time = |steps: u32| {
        let on_grid = (0..steps).prop_map(|step| f64::from(step) / 10.0);
        prop_oneof![3 => on_grid, 1 => 0.0..f64::from(steps) / 10.0]
    };
    let segment =
        (generate_time(25), generate_time(12), prop::sample::select(&["a", "a", "b", "c"][..]));
    let segment = segment.prop_map(|(start, length, label)| {
        Segment::new(start, ((start + length) * 1e3).ceil() / 1e3, label)
    });
    prop::collection::vec(
        segment.prop_filter("in order", |segment| segment.start <= segment.end),
        0..max_count,
    )
}

fn count_max_matches(reference: &[Segment], hypothesis: &[&Segment], collar: f64) -> u64 {
    let Some((event, rest)) = reference.split_first() else { return 0 };
    let is_match =
        |other: &Segment| other.label == event.label && (other.start - event.start).abs() <= collar;
    let matched_counts =
        (0..hypothesis.len()).filter(|&index| is_match(hypothesis[index])).map(|index| {
            1 + count_max_matches(
                rest,
                &[&hypothesis[..index], &hypothesis[index + 1..]].concat(),
                collar,
            )
        });
    matched_counts.fold(count_max_matches(rest, hypothesis, collar), u64::max)
}

proptest! {
    #![proptest_config(create_proptest_config(300))]

    #[test]
    fn roc_metrics_match_their_definitions(
        targets in prop::collection::vec(2..12u8, 1..20),
        nontargets in prop::collection::vec(0..10u8, 1..20),
    ) {
        let [targets, nontargets] = [targets, nontargets].map(|scores| scores.into_iter().map(f32::from).collect::<Vec<_>>());
        let roc = Roc::new(&targets, &nontargets).unwrap();
        let compute_accept_rate = |scores: &[f32], threshold: f32| scores.iter().filter(|&&score| score >= threshold).count() as f64 / scores.len() as f64;
        let wins: f64 = nontargets.iter().map(|&score| compute_accept_rate(&targets, score) + compute_accept_rate(&targets, score + 1.0)).sum();
        prop_assert!((roc.compute_auc() - wins / 2.0 / nontargets.len() as f64).abs() < 1e-12);
        let compute_cost = |threshold: u8| 3.0 * (1.0 - compute_accept_rate(&targets, threshold.into())) + compute_accept_rate(&nontargets, threshold.into());
        let min_cost = (0..=12).map(compute_cost).fold(f64::INFINITY, f64::min);
        let costs = Costs { miss: 3.0, false_alarm: 1.0 };
        prop_assert!((roc.compute_min_dcf(costs) - min_cost).abs() < 1e-12);
        let eer = roc.compute_eer().rate;
        prop_assert!(roc.compute_hit_rate(eer + 1e-9) >= 1.0 - eer - 1e-12);
        prop_assert!(eer == 0.0 || roc.compute_hit_rate(eer - 1e-9) <= 1.0 - eer + 1e-12);
    }

    #[test]
    fn segment_counts_match_brute_force(reference in generate_segments(8), hypothesis in generate_segments(8)) {
        let (mut counts, mut substitutions) = (Counts::default(), 0);
        for cell in (0..50).map(f64::from) {
            let mut cell_counts = Counts::default();
            for class in ["a", "b", "c"] {
                let covers_cell = |segment: &Segment| segment.label == class && (segment.start / 0.1).floor() <= cell && cell < (segment.end / 0.1).ceil();
                let (in_reference, in_hypothesis) = (reference.iter().any(covers_cell), hypothesis.iter().any(covers_cell));
                cell_counts += Counts { hits: (in_reference && in_hypothesis).into(), false_alarms: (in_hypothesis && !in_reference).into(), misses: (in_reference && !in_hypothesis).into() };
            }
            substitutions += cell_counts.misses.min(cell_counts.false_alarms);
            counts += cell_counts;
        }
        let tally = eval::count_segments(&reference, &hypothesis, 0.1);
        prop_assert_eq!((tally.sum_classes(), tally.substitutions), (counts, substitutions));
    }

    #[test]
    fn event_matching_is_maximum(reference in generate_segments(9), hypothesis in generate_segments(9)) {
        let tally = eval::count_events(&reference, &hypothesis, Collar { seconds: 0.6, offset_tolerance: None });
        prop_assert_eq!(tally.sum_classes().hits, count_max_matches(&reference, &hypothesis.iter().collect::<Vec<_>>(), 0.6));
    }
}

/// Runs a script in `tests/` that maps a JSON list of cases to a JSON list of results.
pub fn run_python_script(name: &str, cases: &[Value]) -> Vec<Value> {
    let mut input = tempfile::tempfile().unwrap();
    serde_json::to_writer(std::io::BufWriter::new(&input), cases).unwrap();
    input.rewind().unwrap();
    let python = std::env::var_os("GMMVAD_PYTHON").unwrap_or("python3".into());
    let script = format!("{}/tests/{name}", env!("CARGO_MANIFEST_DIR"));
    let output = Command::new(python).arg(script).stdin(input).output().unwrap();
    assert!(output.status.success(), "{}", String::from_utf8_lossy(&output.stderr));
    serde_json::from_slice(&output.stdout).unwrap()
}

fn to_json(tally: &Tally) -> Value {
    let classes = tally
        .classes
        .iter()
        .map(|(class, counts)| (class, json!([counts.hits, counts.false_alarms, counts.misses])));
    json!({"classes": classes.collect::<Value>(), "substitutions": tally.substitutions})
}

#[test]
#[ignore = "needs Python with tests/requirements.txt"]
fn counts_match_sed_eval_on_1000_cases() {
    let collar = (
        prop::sample::select(&[0.1, 0.2, 0.5][..]),
        prop::sample::select(&[None, Some(0.2), Some(0.5)][..]),
    );
    let case = (
        generate_segments(10),
        generate_segments(10),
        prop::sample::select(&[0.01, 0.1, 0.25, 1.0][..]),
        collar,
    );
    let mut runner = TestRunner::new(create_proptest_config(1));
    let (mut cases, mut actual) = (Vec::new(), Vec::new());
    for _ in 0..1000 {
        let (reference, hypothesis, resolution, (seconds, offset_tolerance)) =
            case.new_tree(&mut runner).unwrap().current();
        actual.push(json!({
            "segments": to_json(&eval::count_segments(&reference, &hypothesis, resolution)),
            "events": to_json(&eval::count_events(&reference, &hypothesis, Collar { seconds, offset_tolerance })),
        }));
        cases.push(json!({
            "reference": reference, "hypothesis": hypothesis, "resolution": resolution,
            "collar": seconds, "offset_tolerance": offset_tolerance,
        }));
    }
    let expected = run_python_script("sed_eval_counts.py", &cases);
    assert_eq!(expected.len(), 1000);
    let mismatches: Vec<_> = (0..1000).filter(|&index| actual[index] != expected[index]).collect();
    let example = mismatches
        .first()
        .map(|&index| format!("{}\n{}\n{}", cases[index], actual[index], expected[index]));
    assert!(
        mismatches.is_empty(),
        "{} cases differ, such as\n{}",
        mismatches.len(),
        example.unwrap()
    );
}
