//! Independence of chunk sizes, and the stated look-ahead.

use gmmvad_core::decide::SegmentRules;
use gmmvad_core::model::BUNDLED;
use gmmvad_core::{Detector, Event, Model};

use crate::signals::{Random, generate_varied_signal, scale_workload};
use crate::stream_output::{StreamOutput, load_model, with_sliding_reference};

const RATES: &[u32] = &[8_000, 16_000, 22_050, 44_100, 48_000];

/// `model` with each threshold at its track's median score on `samples`, so that there are many events.
fn with_median_thresholds(model: &Model, rate: u32, samples: &[f32]) -> Model {
    let scores = StreamOutput::from_samples(model, rate, samples, &[usize::MAX]).get_scores();
    let mut decision = model.decision().clone();
    let track_count = decision.tracks.len();
    for (index, track) in decision.tracks.iter_mut().enumerate() {
        let mut track_scores: Vec<f32> =
            scores.iter().skip(index).step_by(track_count).copied().collect();
        track_scores.sort_by(f32::total_cmp);
        track.threshold =
            track_scores.get(track_scores.len() / 2).map_or(0.5, |median| median.min(0.99));
    }
    model.with_decision(decision).unwrap()
}

/// Returns the maximum seconds by which an event's latency exceeds the stated look-ahead.
pub fn measure_excess_latency(model: &Model, rate: u32, samples: &[f32]) -> f64 {
    let mut detector = Detector::new(model, rate).unwrap();
    let (look_ahead, mut max_excess) = (detector.look_ahead().unwrap(), f64::MIN);
    let mut record_events = |events: Vec<Event>, unreported_at: f64| {
        for event in events {
            let time = match event {
                Event::Start { time, .. } => time,
                Event::End(segment) => segment.end,
            };
            max_excess = max_excess.max(unreported_at - time - look_ahead);
        }
    };
    for chunk in samples.chunks(rate as usize / 500) {
        let before = detector.get_duration();
        record_events(detector.push(chunk).unwrap(), before);
    }
    let duration = detector.get_duration();
    record_events(detector.finish(), duration);
    max_excess
}

#[test]
fn events_and_scores_are_independent_of_chunk_sizes() {
    for (seed, &rate) in (0..scale_workload(10).max(2).into()).zip(RATES.iter().cycle()) {
        let mut random = Random(seed);
        let max_milliseconds = if seed % 3 == 1 { 100 } else { scale_workload(9000) as usize };
        let seconds = random.generate_below(max_milliseconds) as f64 / 1e3;
        let mut lengths: Vec<_> = (0..8).map(|_| random.generate_size(&[3, 700, 60_000])).collect();
        lengths.push(161);
        let samples = generate_varied_signal(seed, rate, seconds, true);
        for name in BUNDLED {
            let bundled = load_model(name);
            for model in
                [with_median_thresholds(&with_sliding_reference(&bundled), rate, &samples), bundled]
            {
                let expected = StreamOutput::from_samples(&model, rate, &samples, &[usize::MAX]);
                assert!(seconds < 0.1 || !expected.score_bits.is_empty());
                assert!(
                    StreamOutput::from_samples(&model, rate, &samples, &lengths) == expected,
                    "{name}, seed {seed}"
                );
                let mut segments = expected.get_segments();
                segments.sort_by(|a, b| a.start.total_cmp(&b.start));
                assert_eq!(model.detect(&samples, rate).unwrap(), segments);
            }
        }
    }
}

fn assert_look_ahead_holds(generate_samples: impl Fn(u32) -> Vec<f32>) {
    for (name, rate) in
        ["default", "live", "energy"].iter().flat_map(|name| [(name, 16_000), (name, 44_100)])
    {
        let samples = generate_samples(rate);
        let model =
            with_median_thresholds(&with_sliding_reference(&load_model(name)), rate, &samples);
        let mut raw = model.decision().clone();
        raw.rules = SegmentRules::default();
        for model in [model.with_decision(raw).unwrap(), model] {
            let excess = measure_excess_latency(&model, rate, &samples);
            assert!(excess > f64::MIN, "{name} had no events");
            assert!(excess <= 1e-9, "{name} at {rate} Hz exceeds its look-ahead by {excess} s");
        }
    }
}

#[test]
fn event_latency_is_within_look_ahead() {
    assert_look_ahead_holds(|rate| {
        generate_varied_signal(3, rate, scale_workload(12).into(), false)
    });
}

#[test]
fn digital_silence_does_not_delay_events() {
    assert_look_ahead_holds(|rate| {
        [
            generate_varied_signal(3, rate, scale_workload(12).into(), true),
            vec![0.0; scale_workload(8 * rate) as usize],
        ]
        .concat()
    });
}

#[test]
fn look_ahead_is_unbounded_with_file_mean_or_deltas() {
    for model in [load_model("energy"), with_sliding_reference(&load_model("musan"))] {
        assert_eq!(Detector::new(&model, 16_000).unwrap().look_ahead(), None);
    }
}

#[test]
fn rejected_chunk_leaves_stream_state_unchanged() {
    let samples = generate_varied_signal(5, 44_100, 1.2, true);
    for name in BUNDLED {
        let model = load_model(name);
        let (mut detector, mut stream_output) =
            (Detector::new(&model, 44_100).unwrap(), StreamOutput::default());
        detector.push_to(&samples[..44_100], &mut stream_output).unwrap();
        let error = detector.push(&[0.0, f32::NAN]).unwrap_err().to_string();
        assert!(error.contains("1.000 s is NaN"), "{error}");
        detector.push_to(&samples[44_100..], &mut stream_output).unwrap();
        detector.finish_to(&mut stream_output);
        assert!(
            stream_output == StreamOutput::from_samples(&model, 44_100, &samples, &[usize::MAX])
        );
    }
}
