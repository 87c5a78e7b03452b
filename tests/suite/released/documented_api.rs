//! The Rust in README.md and docs/library.md compiles: each code block is repeated here verbatim.

#![expect(dead_code, unused_variables, reason = "the functions only need to compile")]

use std::error::Error;
use std::path::Path;

use gmmvad::audio::{Input, ReadOptions};
use gmmvad::{Detector, Event, Model};

#[test]
fn every_documented_code_block_is_compiled_here() {
    let remove_whitespace = |text: &str| text.split_whitespace().collect::<String>();
    let compiled = remove_whitespace(include_str!("documented_api.rs"));
    for page in [include_str!("../../../README.md"), include_str!("../../../docs/library.md")] {
        let blocks: Vec<&str> =
            page.split("```rust").skip(1).map(|rest| rest.split("```").next().unwrap()).collect();
        assert!(!blocks.is_empty());
        for block in blocks {
            assert!(compiled.contains(&remove_whitespace(block)), "not compiled: {block}");
        }
    }
}

#[rustfmt::skip]
fn detect_in_file() -> Result<(), Box<dyn Error>> {
    let model = gmmvad::Model::load("default")?;
    for segment in model.detect_file("call.mp3")? {
        println!("{:.2} to {:.2}: {}", segment.start, segment.end, segment.label);
    }
    Ok(())
}

#[rustfmt::skip]
fn detect_in_samples() -> Result<(), Box<dyn Error>> {
    let model = gmmvad::Model::load("default")?; // a bundled name, or a path
    let samples = gmmvad::audio::read_mono("talk.mp3", 16_000)?; // or your own: mono f32 in -1..1
    for segment in model.detect(&samples, 16_000)? {
        println!("{:.2} to {:.2}: {}", segment.start, segment.end, segment.label);
    }
    Ok(())
}

#[rustfmt::skip]
fn detect_in_stream(model: Model, microphone: Vec<Vec<f32>>) -> Result<(), Box<dyn Error>> {
    let mut detector = gmmvad::Detector::new(&model, 48_000)?;
    for chunk in microphone {
        for event in detector.push(&chunk)? {
            match event {
                gmmvad::Event::Start { label, time } => println!("{label} from {time:.2} s"),
                gmmvad::Event::End(segment) => println!("{} until {:.2} s", segment.label, segment.end),
            }
        }
    }
    let last_events = detector.finish();
    Ok(())
}

#[rustfmt::skip]
fn change_decision(model: Model) -> Result<(), Box<dyn Error>> {
    let mut decision = model.decision().clone();
    let speech = decision.track("speech")?;
    decision.tracks[speech].threshold = 0.6;
    decision.rules.min_silence = 0.5;
    decision.rules.max_segment = Some(30.0);
    let model = model.with_decision(decision)?;
    Ok(())
}

/// The calls that docs/library.md names outside its code blocks.
fn call_named_items(model: Model, input: Input, path: &Path) -> Result<(), Box<dyn Error>> {
    struct Probabilities(Vec<f32>);
    impl gmmvad::decide::Listener for Probabilities {
        fn event(&mut self, _: Event) {}
        fn scores(&mut self, probabilities: &[f32]) {
            self.0.extend(probabilities);
        }
    }
    fn assert_shareable(_: &(impl Send + Sync + Clone)) {}
    assert_shareable(&model);

    let (mut detector, mut listener) = (Detector::new(&model, 16_000)?, Probabilities(Vec::new()));
    let look_ahead: Option<f64> = detector.look_ahead();
    detector.push_to(&[0.0], &mut listener)?;
    detector.finish_to(&mut listener);

    let options = ReadOptions::default();
    let label: Option<String> = model.classify(&input.source, &options)?.value.label;

    let mut speech =
        gmmvad::extract::Selection::find(&model, &["speech"], &input.source, &options)?;
    speech.warnings.iter().for_each(|warning| eprintln!("{warning} in {} s", speech.duration));
    speech.value.write_joined(path)?;
    speech.value.write_muted(path)?;
    speech.value.write_each(|piece| path.join(piece.start.to_string()))?;

    let settings = gmmvad::report::plot::PlotSettings::default();
    let picture = gmmvad::report::plot::Picture::of(&model, &input, &options, None, &settings)?;
    let (png, svg): (Vec<u8>, String) = (picture.value.to_png(), picture.value.to_svg());

    let mut writer = gmmvad::labels::Writer::new(Vec::new(), gmmvad::labels::Format::Csv);
    writer.write("talk", 1.0, &[gmmvad::Segment::new(0.0, 1.0, "speech")])?;
    let csv: Vec<u8> = writer.finish()?;
    Ok(())
}
