//! The streaming segment rules against an offline reference implementation.

use gmmvad_core::decide::SegmentRules;
use gmmvad_core::{Event, Model};

use crate::signals::{Random, generate_varied_signal, scale_workload};
use crate::stream::measure_excess_latency;
use crate::stream_output::{StreamOutput, load_model, with_sliding_reference};

/// The frame shift of the `energy` model. All times here are whole milliseconds.
const FRAME_MS: i64 = 10;

#[derive(Debug, Clone)]
struct Rules {
    threshold: f32,
    hysteresis: f32,
    min_speech: i64,
    min_silence: i64,
    pad: i64,
    max: Option<i64>,
}

fn generate_rules(random: &mut Random) -> Rules {
    let mut generate_time = || {
        let candidates =
            [0, random.generate_below(30) as i64 * FRAME_MS, random.generate_below(300) as i64];
        random.choose_item(&candidates)
    };
    let [min_speech, min_silence, pad, short_slack] = std::array::from_fn(|_| generate_time());
    let long_slack = 300 + random.generate_below(1700) as i64;
    let slack = random.choose_item(&[None, Some(short_slack), Some(long_slack)]);
    let hysteresis = (0.6 * random.generate_sample()).max(0.0);
    let max = slack.map(|slack| 2 * (pad + FRAME_MS) + slack);
    Rules {
        threshold: 0.5 + 0.4 * random.generate_sample(),
        hysteresis,
        min_speech,
        min_silence,
        pad,
        max,
    }
}

impl Rules {
    fn build_model(&self) -> Model {
        let model = with_sliding_reference(&load_model("energy"));
        let mut decision = model.decision().clone();
        let seconds = |time: i64| time as f64 / 1e3;
        decision.tracks[0].threshold = self.threshold;
        decision.rules = SegmentRules {
            hysteresis: self.hysteresis,
            min_speech: seconds(self.min_speech),
            min_silence: seconds(self.min_silence),
            pad: seconds(self.pad),
            max_segment: self.max.map(seconds),
        };
        model.with_decision(decision).unwrap()
    }

    /// Each rule as a pass over the whole recording.
    fn compute_segments(&self, scores: &[f32], duration: i64) -> Vec<(i64, i64)> {
        let (release, mut is_active) = ((self.threshold - self.hysteresis).max(0.01), false);
        let mut runs = Vec::new();
        for (frame, &score) in (0..).zip(scores) {
            is_active = score > if is_active { release } else { self.threshold };
            runs.extend(is_active.then_some((frame * FRAME_MS, (frame + 1) * FRAME_MS)));
        }
        let mut runs = merge_runs(runs, |gap| gap == 0 || gap < self.min_silence);
        runs.retain(|(start, end)| end - start >= self.min_speech);
        let max = self.max.unwrap_or(i64::MAX / 2);
        let mut segments = Vec::new();
        for (start, end) in merge_runs(runs, |gap| gap <= 2 * self.pad) {
            let mut start = (start - self.pad).max(0);
            while end - start > max {
                let is_late_enough = |time: &i64| 4 * (time - start - self.pad) > max - self.pad;
                let score = |time: i64| scores[(time / FRAME_MS) as usize];
                let split = (0..=(start + max) / FRAME_MS)
                    .map(|frame| frame * FRAME_MS)
                    .filter(is_late_enough)
                    .reduce(|best, time| if score(time) <= score(best) { time } else { best })
                    .unwrap();
                segments.push((start, split));
                start = split;
            }
            segments.push((start, (end + self.pad).min(start + max).min(duration)));
        }
        segments
    }
}

fn merge_runs(runs: Vec<(i64, i64)>, is_bridged: impl Fn(i64) -> bool) -> Vec<(i64, i64)> {
    let groups = runs.chunk_by(|before, after| is_bridged(after.0 - before.1));
    groups.map(|group| (group[0].0, group[group.len() - 1].1)).collect()
}

/// Returns the segments in milliseconds, clamped to `duration`.
fn round_segments(stream_output: &StreamOutput, duration: i64) -> Vec<(i64, i64)> {
    let round_time = |seconds: f64| ((seconds * 1e3).round() as i64).min(duration);
    stream_output
        .get_segments()
        .iter()
        .map(|segment| (round_time(segment.start), round_time(segment.end)))
        .collect()
}

#[test]
fn segments_match_offline_rules() {
    for seed in 0..scale_workload(400).into() {
        let mut random = Random(seed);
        let rules = generate_rules(&mut random);
        let samples = generate_varied_signal(
            seed,
            16_000,
            f64::from(3.0 + 3.0 * random.generate_sample()),
            true,
        );
        let stream_output =
            StreamOutput::from_samples(&rules.build_model(), 16_000, &samples, &[1000]);
        let duration = samples.len() as i64 / 16;
        let segments = round_segments(&stream_output, duration);
        assert_eq!(
            segments,
            rules.compute_segments(&stream_output.get_scores(), duration),
            "seed {seed}: {rules:?}"
        );
        let mut previous_end = 0;
        for (start, end) in segments {
            assert!(previous_end <= start && start < end && end <= duration);
            assert!(rules.max.is_none_or(|max| end - start <= max));
            previous_end = end;
        }
        for pair in stream_output.events.chunks(2) {
            let alternates = matches!(pair, [Event::Start { time, .. }, Event::End(segment)] if *time == segment.start);
            assert!(alternates, "{pair:?}");
        }
    }
}

#[test]
fn event_latency_is_within_look_ahead_for_all_rules() {
    for seed in 0..scale_workload(200).into() {
        let rules = generate_rules(&mut Random(seed));
        let excess = measure_excess_latency(
            &rules.build_model(),
            16_000,
            &generate_varied_signal(seed, 16_000, 4.0, true),
        );
        assert!(excess <= 1e-9, "seed {seed}: the look-ahead is exceeded by {excess} s");
    }
}

#[test]
fn long_segment_is_split_at_minimum_score() {
    let level = |index: usize| if (23_840..24_320).contains(&index) { 0.05 } else { 0.2 };
    let samples: Vec<f32> = (0..48_000).map(|index| level(index) * (index as f32).sin()).collect();
    let rules = Rules {
        threshold: 0.5,
        hysteresis: 0.0,
        min_speech: 0,
        min_silence: 0,
        pad: 0,
        max: Some(2000),
    };
    let stream_output = StreamOutput::from_samples(&rules.build_model(), 16_000, &samples, &[160]);
    assert_eq!(round_segments(&stream_output, 3000), [(0, 1500), (1500, 3000)]);
}
