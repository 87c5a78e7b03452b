//! Mixing scenes, and training a cascade on them, with the demonstration audio.

use gmmvad::Model;
use gmmvad::augment::Mixer;
use gmmvad::corpus::{Dataset, Part};
use gmmvad::features::FeaturePlan;
use gmmvad::labels::Segment;
use gmmvad::model::Backend;
use gmmvad::train::{Preset, Trainer};

use crate::detect_support::{StreamOutput, TestDirectory, generate_varied_signal};
use crate::sounds::{generate_noise, write_wav};

const DATA: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/data");

#[test]
fn scenes_are_determined_by_seed_and_index() {
    let corpus = Dataset::open_classes(DATA.as_ref()).unwrap().select_part(Part::Test).unwrap();
    let [first, again, other] =
        [1, 1, 2].map(|seed| Mixer::new(&corpus, seed, &Default::default()).unwrap());
    let scenes: Vec<_> = (0..60).map(|index| first.generate_scene(index).unwrap()).collect();
    assert_eq!(scenes[41], again.generate_scene(41).unwrap());
    assert_ne!(scenes[41], other.generate_scene(41).unwrap());
    let mut kinds = std::collections::BTreeSet::new();
    for scene in &scenes {
        assert!(
            scene.samples.len() == 256_000
                && scene.samples.iter().all(|sample| sample.abs() <= 1.0)
        );
        assert!(scene.segments.iter().all(|segment| 0.0 <= segment.start
            && segment.start < segment.end
            && segment.end <= 16.0));
        kinds.insert(
            ["speech", "music"]
                .map(|label| scene.segments.iter().any(|segment| segment.label == label)),
        );
    }
    assert_eq!(kinds.len(), 4, "speech, music, both and neither");
}

#[test]
fn activity_table_labels_noisy_speech_and_optional_classes_are_mixed() {
    let directory = TestDirectory::with_recordings(&[]);
    let write_clip = |name: &str, seed| {
        let path = directory.get_path(&format!("corpus/{name}.wav"));
        write_wav(&path, &generate_noise(48_000, seed));
    };
    write_clip("speech/calls/call", 1);
    write_clip("music/piece", 2);
    directory.assert_failure("gmmvad mix corpus -o scenes", "22 dB above its pauses");

    directory.write_file("corpus/activity.csv", "file,start,end,label\ncall,1,2,speech\n");
    let generate_scenes = || {
        let corpus = Dataset::open(&directory.get_path("corpus")).unwrap();
        let mixer = Mixer::new(&corpus, 0, &Default::default()).unwrap();
        (0..60).map(|index| mixer.generate_scene(index).unwrap()).collect::<Vec<_>>()
    };
    let mut scenes = generate_scenes();
    let segments = scenes.iter().flat_map(|scene| &scene.segments);
    let mut durations: Vec<f64> = segments
        .filter(|segment| segment.label == "speech")
        .map(|segment| segment.end - segment.start)
        .collect();
    durations.sort_by(f64::total_cmp);
    assert!((0.85..1.2).contains(&durations[durations.len() / 2]), "{durations:?}");

    for class in ["singing", "vocalization", "impulse-response"] {
        write_clip(&format!("{class}/{class}"), 3);
        let previous_scenes = std::mem::replace(&mut scenes, generate_scenes());
        assert!(scenes != previous_scenes, "{class} is not mixed");
        assert!(scenes.iter().flat_map(|scene| &scene.samples).all(|sample| sample.abs() <= 1.0));
    }
}

#[test]
fn short_training_generalises_to_held_out_speakers() {
    let directory = TestDirectory::with_recordings(&[]);
    let run = |line: &str| {
        let (status, output, messages) =
            directory.run_shell(&line.replace("DATA", &format!("'{DATA}'")));
        assert_eq!(status, Some(0), "{messages}");
        output
    };
    run("gmmvad train DATA --part train --preset live --hours 0.7 --steps 150 -o model");
    run(
        "gmmvad mix DATA --part test --hours 0.1 -o scenes && gmmvad detect scenes --model model --scores scores",
    );
    let report = run("gmmvad eval --reference scenes --scores scores --json");
    let report: serde_json::Value = serde_json::from_str(&report).unwrap();
    assert!(report["classes"]["speech"]["eer"].as_f64().unwrap() < 0.25, "{report}");

    // Labelled recordings also train a cascade, deterministically across thread counts.
    run(
        "for n in 1 3; do gmmvad train scenes --preset live --steps 5 --threads $n -o $n || exit; done; cmp 1 3",
    );
    directory.assert_failure("gmmvad mix scenes -o more", "no audio in class directories");
}

#[test]
fn priors_and_tuning_move_the_default_models_decisions() {
    let directory = TestDirectory::with_recordings(&[]);
    assert_eq!(
        directory.run_shell(&format!("gmmvad mix '{DATA}' --part test --hours 0.05 -o scenes")).0,
        Some(0)
    );
    let seconds = |options: &str| -> f64 {
        let detections =
            directory.assert_success(&format!("gmmvad detect scenes --keep speech {options}"));
        let number = |cell: &str| cell.parse::<f64>().unwrap();
        crate::detect_support::parse_rows(&detections)
            .iter()
            .map(|row| number(row[2]) - number(row[1]))
            .sum()
    };
    let (low_prior_seconds, default_seconds) = (seconds("--priors speech=0.01"), seconds(""));
    assert!(
        low_prior_seconds < default_seconds && default_seconds < seconds("--priors speech=0.9")
    );
    directory.run_shell("gmmvad tune scenes --priors speech=0.01 --label speech -o tuned");
    assert!(
        (seconds("--model tuned") - default_seconds).abs()
            < (default_seconds - low_prior_seconds) / 2.0
    );
}

#[test]
fn the_pause_floor_applies_to_the_speech_track_only() {
    let mut preset = Preset::load("default").unwrap();
    preset.cascade.as_mut().unwrap().steps = 5;
    let samples = generate_varied_signal(4, 16_000, 20.0, false);
    let features =
        FeaturePlan::new(preset.features.clone()).unwrap().extract_features(&samples).unwrap();
    let trainer = Trainer::new(preset, Default::default(), &()).unwrap();
    let train_model = |tracks: [&str; 2]| {
        let segments = [Segment::new(1.0, 8.0, tracks[0]), Segment::new(9.0, 15.0, tracks[1])];
        let example = trainer.create_example(features.clone(), &segments, &tracks).unwrap();
        let model = trainer.train_cascade(&[example], &tracks, Default::default()).unwrap();
        Model::from_bytes(&model.to_bytes(), "trained").unwrap()
    };
    // Whether each track's scores depend on the floor.
    let find_floored_tracks = |model: Model| {
        let mut acoustic_model = model.get_acoustic_model().clone();
        let Backend::Cascade(layout) = &mut acoustic_model.backend else {
            panic!("expected a cascade")
        };
        layout.pause_floor = None;
        let without_floor = Model::new(acoustic_model, model.decision().clone()).unwrap();
        let [actual, unfloored] = [model, without_floor]
            .map(|model| StreamOutput::from_samples(&model, 16_000, &samples, &[999]).get_scores());
        [0, 1]
            .map(|track| actual[track..].iter().step_by(2).ne(unfloored[track..].iter().step_by(2)))
    };
    assert_eq!(find_floored_tracks(train_model(["bark", "speech"])), [false, true]);
    assert_eq!(find_floored_tracks(train_model(["bark", "hiss"])), [false, false]);

    // A stored floor without an index is on the first track, whatever its name.
    let bundled = Model::load("default").unwrap();
    let mut decision = bundled.decision().clone();
    decision.tracks[0].name = "bark".into();
    let renamed = Model::new(bundled.get_acoustic_model().clone(), decision).unwrap();
    assert_eq!(find_floored_tracks(renamed), [true, false]);
}
