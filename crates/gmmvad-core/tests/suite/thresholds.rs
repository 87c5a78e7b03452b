//! Every threshold below 1 is reachable or is rejected.

use gmmvad_core::Model;
use gmmvad_core::decide::{Evidence, Pooling};
use gmmvad_core::features::Frames;

use crate::stream_output::load_model;

#[test]
fn threshold_is_accepted_only_if_reachable() {
    // With 0.8 * 3 nats of evidence, against even odds and against the best competitor of `musan`.
    let even_odds = 1.0 / (1.0 + (-2.4f32).exp());
    let best_competitor = 1.0 / (1.0 + 0.18 / 0.5 * (-2.4f32).exp());
    for (name, maximum) in [("energy", even_odds), ("live", even_odds), ("musan", best_competitor)]
    {
        let model = load_model(name);
        let apply_threshold = |threshold: f32| {
            let mut decision = model.decision().clone();
            decision.pooling = Some(Pooling { context: 0.5, limit: 3.0, scales: vec![(1.0, 0.8)] });
            if name == "musan" {
                decision.set_prior("noise", 0.18).unwrap();
                decision.set_prior("music", 0.07).unwrap();
            }
            (decision.tracks[0].prior, decision.tracks[0].threshold) = (0.5, threshold);
            model.with_decision(decision)
        };
        let column_count = model.decision().get_column_count();
        let row: Vec<f32> =
            (0..column_count).map(|column| if column == 0 { 1e3 } else { -1e3 }).collect();
        let values = Frames::from_values(column_count, row.repeat(100)).unwrap();
        let evidence = Evidence { values, voiced: vec![true; 100] };
        assert_eq!(
            apply_threshold(maximum - 1e-4).unwrap().compute_segments(&evidence, 1.0).len(),
            1,
            "{name}"
        );
        let error = apply_threshold(maximum + 1e-4).unwrap_err().to_string();
        assert!(error.contains("the threshold of speech is unreachable"), "{name}: {error}");
        assert_eq!(apply_threshold(1.0).unwrap().compute_segments(&evidence, 1.0), []);
    }
}

#[test]
fn a_model_stored_with_an_unreachable_threshold_remains_usable() {
    let model = load_model("energy");
    let mut decision = model.decision().clone();
    (decision.pooling, decision.tracks[0].threshold) = (Some(Pooling::default()), 0.99);
    let bytes =
        Model::new(model.get_acoustic_model().clone(), decision.clone()).unwrap().to_bytes();
    let stored = Model::from_bytes(&bytes, "stored").unwrap();
    decision.rules.pad = 0.1;
    assert!(stored.with_decision(decision.clone()).is_ok());
    decision.tracks[0].threshold = 0.995;
    assert!(stored.with_decision(decision).is_err());
}
