//! Evidence averaged over a context, against a direct computation and as a stream.

use gmmvad_core::Model;
use gmmvad_core::decide::Pooling;

use crate::signals::generate_varied_signal;
use crate::stream::measure_excess_latency;
use crate::stream_output::{StreamOutput, load_model};

fn load_pooled_model(name: &str, context: f64) -> Model {
    let model = load_model(name);
    let mut decision = model.decision().clone();
    // A context of 0.2 s lies halfway between these windows, on a logarithmic scale.
    decision.pooling = Some(Pooling { context, limit: 3.0, scales: vec![(0.1, 0.2), (0.4, 0.6)] });
    // `with_decision` would reject the thresholds of the tracks with low priors.
    Model::new(model.get_acoustic_model().clone(), decision).unwrap()
}

#[test]
fn scores_and_tags_match_clamped_moving_average() {
    let samples = generate_varied_signal(3, 16_000, 6.0, true);
    let model = load_pooled_model("musan", 0.2);
    let evidence =
        model.compute_evidence(&model.get_feature_plan().extract_features(&samples).unwrap());
    let rows: Vec<Option<&[f32]>> = evidence.iter_voiced_rows().collect();
    let compute_logits = |first: usize, end: usize| {
        let voiced: Vec<&[f32]> = rows.iter().take(end).skip(first).flatten().copied().collect();
        [0, 1, 2].map(|track| {
            let vote = |row: &&[f32]| (row[track] - row[0].max(row[1]).max(row[2])).max(-3.0);
            let mean = voiced.iter().map(vote).sum::<f32>() / voiced.len() as f32;
            0.4 * mean + model.decision().tracks[track].prior.ln()
        })
    };

    let stream_output = StreamOutput::from_samples(&model, 16_000, &samples, &[usize::MAX]);
    assert_eq!(
        stream_output,
        StreamOutput::from_samples(&model, 16_000, &samples, &[1, 977, 0, 160])
    );
    let scores = stream_output.get_scores();
    assert_eq!(scores.len(), 3 * rows.len());
    assert!(rows.contains(&None) && rows.iter().flatten().count() > 100);
    for (frame, row) in rows.iter().enumerate() {
        let [speech, music, noise] = compute_logits(frame.saturating_sub(10), frame + 11);
        let expected = row.map_or(0.0, |_| 1.0 / (1.0 + (music.max(noise) - speech).exp()));
        assert!((scores[3 * frame] - expected).abs() < 1e-4, "frame {frame}");
    }

    let tags = model.compute_tags(&evidence, 6.0, 0.1).unwrap();
    assert!(tags.len() > 10);
    for tag in tags.iter().filter(|tag| tag.segment.start > 0.0) {
        let first = (tag.segment.start * 100.0).round() as usize;
        let odds = compute_logits(first - 5, first + 15).map(f32::exp);
        let track_odds = odds[model.decision().track(&tag.segment.label).unwrap()];
        assert!((tag.probability - track_odds / odds.iter().sum::<f32>()).abs() < 1e-4, "{tag:?}");
    }
}

#[test]
fn look_ahead_includes_pooling_context() {
    let (model, unpooled) = (load_pooled_model("live", 1.0), load_model("live"));
    assert!((model.look_ahead().unwrap() - unpooled.look_ahead().unwrap() - 0.5).abs() < 1e-9);
    let samples = generate_varied_signal(5, 16_000, 6.0, true);
    let mut decision = model.decision().clone();
    // Only digital silence then ends a segment, so there are events for any scores.
    decision.tracks.iter_mut().for_each(|track| track.threshold = 1e-3);
    let excess = measure_excess_latency(&model.with_decision(decision).unwrap(), 16_000, &samples);
    assert!((-5.0..=0.0).contains(&excess), "{excess}");
}
