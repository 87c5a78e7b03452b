//! What the `default` and `live` models must achieve on real recordings.

use std::f32::consts::TAU;
use std::path::Path;
use std::process::Command;

use gmmvad::Model;
use gmmvad::audio::read_mono;
use gmmvad::corpus::Dataset;
use gmmvad::eval::{Counts, compute_eer};
use gmmvad::labels::{Segment, compute_frame_mask};

use crate::common::get_shared_path;
use crate::detect_support::StreamOutput;
use crate::sounds::generate_noise;

const SETS: [&str; 4] = ["clean", "meeting", "in-noise", "over-music"];

struct Clip {
    samples: Vec<f32>,
    reference: Vec<Segment>,
}

fn load_clips(set: &str, read: impl Fn(&Path) -> Vec<f32>) -> Vec<Clip> {
    let recordings =
        Dataset::open(&get_shared_path(&format!("audio/dev/{set}"))).unwrap().recordings;
    recordings
        .into_iter()
        .map(|item| Clip {
            samples: read(item.input.source.get_path().unwrap()),
            reference: item.segments,
        })
        .collect()
}

fn read_audio(path: &Path) -> Vec<f32> {
    read_mono(path, 16_000).unwrap()
}

/// One track's score, decision and label at every frame of some clips.
#[derive(Default)]
struct TrackResults {
    scores: Vec<f32>,
    decisions: Vec<bool>,
    reference: Vec<bool>,
}

impl TrackResults {
    fn from_clips(model: &str, track: &str, clips: &[Clip]) -> Self {
        let (model, mut all) = (Model::load(model).unwrap(), Self::default());
        for Clip { samples, reference } in clips {
            let transcript = StreamOutput::from_samples(&model, 16_000, samples, &[usize::MAX]);
            let scores: Vec<f32> = transcript
                .get_scores()
                .into_iter()
                .skip(model.decision().track(track).unwrap())
                .step_by(2)
                .collect();
            assert_eq!(scores.len(), (samples.len() + 80) / 160);
            all.decisions.extend(compute_frame_mask(
                &transcript.get_segments(),
                track,
                scores.len(),
                0.01,
            ));
            all.reference.extend(compute_frame_mask(reference, track, scores.len(), 0.01));
            all.scores.extend(scores);
        }
        all
    }

    fn compute_f1(&self) -> f64 {
        let count = |outcome| {
            self.reference.iter().zip(&self.decisions).filter(|&(&a, &b)| (a, b) == outcome).count()
                as u64
        };
        100.0
            * Counts {
                hits: count((true, true)),
                false_alarms: count((false, true)),
                misses: count((true, false)),
            }
            .compute_f1()
    }

    fn compute_eer(&self) -> f64 {
        let [targets, others] = [true, false].map(|side| {
            self.scores
                .iter()
                .zip(&self.reference)
                .filter(|(_, reference)| **reference == side)
                .map(|(score, _)| *score)
                .collect::<Vec<_>>()
        });
        100.0 * compute_eer(&targets, &others).unwrap().rate
    }
}

#[track_caller]
fn assert_in_range(description: &str, metric: f64, allowed: std::ops::RangeInclusive<f64>) {
    println!("{description}: {metric:.2}");
    assert!(allowed.contains(&metric), "{description}: {metric}");
}

fn compute_mean(sets: &[TrackResults], metric: fn(&TrackResults) -> f64) -> f64 {
    sets.iter().map(metric).sum::<f64>() / sets.len() as f64
}

fn compute_percentage(flags: impl ExactSizeIterator<Item = bool>) -> f64 {
    let all = flags.len() as f64;
    100.0 * flags.filter(|&flag| flag).count() as f64 / all
}

#[test]
#[ignore = "needs ../shared"]
fn speech_is_found_as_well_as_by_neural_detectors() {
    let sets = SETS.map(|set| load_clips(set, read_audio));
    let [default, live] = ["default", "live"]
        .map(|model| sets.each_ref().map(|set| TrackResults::from_clips(model, "speech", set)));
    assert_in_range(
        "default, mean EER",
        compute_mean(&default, TrackResults::compute_eer),
        0.0..=8.4,
    );
    assert_in_range(
        "default, mean F1",
        compute_mean(&default, TrackResults::compute_f1),
        89.1..=100.0,
    );
    assert_in_range("live, mean EER", compute_mean(&live, TrackResults::compute_eer), 0.0..=11.0);

    // Calibration: in each tenth of the scores, how far the fraction of speech is from their mean.
    let mut gaps = [0.0; 10];
    for (score, &reference) in default.iter().flat_map(|set| set.scores.iter().zip(&set.reference))
    {
        gaps[((score * 10.0) as usize).min(9)] += f64::from(score - f32::from(reference));
    }
    let frames: usize = default.iter().map(|set| set.scores.len()).sum();
    assert_in_range(
        "default, calibration error",
        100.0 * gaps.iter().map(|gap| gap.abs()).sum::<f64>() / frames as f64,
        0.0..=5.0,
    );
}

#[test]
#[ignore = "needs ../shared"]
fn music_is_found_and_is_not_called_speech() {
    let mut radio = load_clips("radio", read_audio);
    assert_in_range(
        "music F1, radio",
        TrackResults::from_clips("default", "music", &radio).compute_f1(),
        95.0..=100.0,
    );
    assert_in_range(
        "music F1, over-music",
        TrackResults::from_clips("default", "music", &load_clips("over-music", read_audio))
            .compute_f1(),
        94.0..=100.0,
    );
    radio.retain(|clip| clip.reference.iter().all(|segment| segment.label == "music"));
    assert_in_range(
        "speech in music",
        compute_percentage(
            TrackResults::from_clips("default", "speech", &radio).decisions.into_iter(),
        ),
        0.0..=3.6,
    );
}

#[test]
#[ignore = "needs ../shared"]
fn decisions_are_gain_invariant() {
    for set in SETS {
        let [original, quieter @ ..] = [1.0, 0.1, 0.01].map(|gain| {
            TrackResults::from_clips(
                "default",
                "speech",
                &load_clips(set, |path| {
                    read_audio(path).iter().map(|sample| sample * gain).collect()
                }),
            )
            .decisions
        });
        for decisions in quieter {
            assert_in_range(
                set,
                compute_percentage(decisions.iter().zip(&original).map(|(a, b)| a == b)),
                97.0..=100.0,
            );
        }
    }
}

#[test]
#[ignore = "needs ../shared and sox"]
fn mu_law_changes_f1_by_under_three_points() {
    let directory = tempfile::tempdir().unwrap();
    let read_through_mu_law = |path: &Path| {
        let copy = directory.path().join("copy.wav");
        assert!(
            Command::new("sox")
                .args(["-V1", "-D"])
                .arg(path)
                .args(["-r", "8000", "-e", "mu-law"])
                .arg(&copy)
                .status()
                .unwrap()
                .success()
        );
        read_audio(&copy)
    };
    let wide =
        SETS.map(|set| TrackResults::from_clips("default", "speech", &load_clips(set, read_audio)));
    let narrow = SETS.map(|set| {
        TrackResults::from_clips("default", "speech", &load_clips(set, read_through_mu_law))
    });
    assert_in_range(
        "F1 lost at 8 kHz mu-law",
        compute_mean(&wide, TrackResults::compute_f1)
            - compute_mean(&narrow, TrackResults::compute_f1),
        -3.0..=3.0,
    );
}

#[test]
#[ignore = "needs ../shared"]
fn concatenation_preserves_accuracy() {
    let mut sets = SETS.map(|set| load_clips(set, read_audio).into_iter());
    let (mut parts, mut joined) = (Vec::new(), Clip { samples: Vec::new(), reference: Vec::new() });
    for turn in 0.. {
        let start = joined.samples.len() as f64 / 16_000.0;
        if start >= 600.0 {
            break;
        }
        let Some(clip) = sets[turn % SETS.len()].next() else { continue };
        joined.reference.extend(
            clip.reference
                .iter()
                .map(|item| Segment::new(start + item.start, start + item.end, &item.label)),
        );
        joined.samples.extend(&clip.samples);
        parts.push(clip);
    }
    let [apart, together] =
        [parts, vec![joined]].map(|clips| TrackResults::from_clips("default", "speech", &clips));
    assert_in_range("F1 lost by joining", apart.compute_f1() - together.compute_f1(), -1.0..=1.0);
    assert_in_range(
        "EER gained by joining",
        together.compute_eer() - apart.compute_eer(),
        -1.0..=1.0,
    );
}

#[test]
#[ignore = "needs ../shared"]
fn a_short_word_in_a_one_second_file_is_found() {
    // Stretches of speech under 0.5 s that stand alone, each cut out with the second around it.
    let mut words = Vec::new();
    for Clip { samples, reference } in load_clips("clean", read_audio) {
        for word in reference.iter().filter(|item| (0.2..0.5).contains(&(item.end - item.start))) {
            let start = (word.start + word.end) / 2.0 - 0.5;
            let is_alone = reference
                .iter()
                .filter(|other| other.end > start && other.start < start + 1.0)
                .count()
                == 1;
            words.extend(
                samples
                    .get((start * 16_000.0) as usize..)
                    .and_then(|rest| rest.get(..16_000))
                    .filter(|_| is_alone)
                    .map(<[f32]>::to_vec),
            );
        }
    }
    assert!(words.len() >= 5, "{}", words.len());
    for name in ["default", "live"] {
        let model = Model::load(name).unwrap();
        let is_found = |word: &Vec<f32>| {
            model.detect(word, 16_000).unwrap().iter().any(|item| item.label == "speech")
        };
        assert_in_range(
            &format!("{name}, of {} words", words.len()),
            compute_percentage(words.iter().map(is_found)),
            100.0..=100.0,
        );
    }
}

#[test]
#[ignore = "needs ../shared"]
fn default_finds_most_whispers_and_digits() {
    let model = Model::load("default").unwrap();
    for (set, max_percentage) in [("positive-whisper", 15.0), ("positive-digits", 4.0)] {
        let entries = get_shared_path(&format!("audio/dev/{set}")).read_dir().unwrap();
        let clips: Vec<_> = entries.map(|entry| read_audio(&entry.unwrap().path())).collect();
        let is_missed = |samples: &Vec<f32>| {
            model.detect(samples, 16_000).unwrap().iter().all(|item| item.label != "speech")
        };
        let missed = compute_percentage(clips.iter().map(is_missed));
        assert_in_range(&format!("{set} missed"), missed, 0.0..=max_percentage);
    }
}

#[test]
fn tones_noise_and_notes_are_not_speech() {
    const LEN: usize = 160_000;
    let wave = |at: &dyn Fn(f32) -> f32| {
        (0..LEN).map(|index| at(index as f32 / 16_000.0)).collect::<Vec<f32>>()
    };
    let sine = |hertz: f32, time: f32| (TAU * (hertz * time).fract()).sin();
    let brown = generate_noise(LEN, 2).into_iter().scan(0.0, |sum, step| {
        *sum = 0.998 * *sum + 0.3 * step;
        Some(*sum)
    });
    let hum = |mains: f32| {
        wave(&|t| (1..=7u8).map(|n| 0.1 / f32::from(n) * sine(mains * f32::from(n), t)).sum())
    };
    let key = |t: f32| {
        let press = (t / 0.2) as usize;
        let [low, high] =
            [[697.0, 770.0, 852.0, 941.0][press % 4], [1209.0, 1336.0, 1477.0][press % 3]];
        if t % 0.2 < 0.1 { 0.2 * (sine(low, t) + sine(high, t)) } else { 0.0 }
    };
    let note = |t: f32| {
        let (pitch, age) =
            ([131.0, 262.0, 220.0, 330.0, 196.0, 440.0, 175.0][(t / 0.5) as usize % 7], t % 0.5);
        (1..=8u8)
            .map(f32::from)
            .map(|n| 0.2 / n * (-age * (3.0 + n)).exp() * sine(pitch * n, age))
            .sum()
    };
    let sounds = [
        ("white noise", generate_noise(LEN, 1)),
        ("brown noise", brown.collect()),
        ("50 Hz hum", hum(50.0)),
        ("60 Hz hum", hum(60.0)),
        ("dial tone", wave(&|t| 0.2 * (sine(350.0, t) + sine(440.0, t)))),
        (
            "ringback",
            wave(&|t| if t % 6.0 < 2.0 { 0.2 * (sine(440.0, t) + sine(480.0, t)) } else { 0.0 }),
        ),
        ("European ringback", wave(&|t| if t % 5.0 < 1.0 { 0.3 * sine(425.0, t) } else { 0.0 })),
        ("DTMF", wave(&key)),
        ("clicks", (0..LEN).map(|index| if index % 5000 == 2000 { 0.8 } else { 0.0 }).collect()),
        ("notes", wave(&note)),
    ];
    let mut false_alarms = Vec::new();
    for name in ["default", "live"] {
        let model = Model::load(name).unwrap();
        for ((description, sound), floor) in
            sounds.iter().flat_map(|sound| [0.0, 0.003, 0.05].map(|floor| (sound, floor)))
        {
            let samples: Vec<f32> = sound
                .iter()
                .zip(generate_noise(LEN, 3))
                .map(|(sample, hiss)| sample + floor * hiss)
                .collect();
            let speech = model
                .detect(&samples, 16_000)
                .unwrap()
                .into_iter()
                .find(|item| item.label == "speech");
            false_alarms.extend(speech.map(|segment| (name, description, floor, segment)));
        }
    }
    assert!(false_alarms.is_empty(), "{false_alarms:?}");
}

#[test]
fn models_are_small_and_bound_their_look_ahead() {
    for (name, max_seconds) in [("default", 2.0), ("live", 0.2)] {
        let model = Model::load(name).unwrap();
        assert!(model.to_bytes().len() <= 300_000, "{name}");
        for rate in [8000, 16_000, 48_000] {
            let look_ahead = gmmvad::Detector::new(&model, rate).unwrap().look_ahead().unwrap();
            assert!(look_ahead <= max_seconds, "{name}, {rate} Hz: {look_ahead}");
        }
    }
}
