//! Model and listener helpers. The tests of the `gmmvad_core` crate include this file too.

use gmmvad_core::decide::{EnergyReference, Listener};
use gmmvad_core::{Detector, Event, Model, Segment};

/// Loads the bundled model `name`.
pub fn load_model(name: &str) -> Model {
    Model::load_bundled(name).unwrap().unwrap()
}

/// Returns `model` with a sliding reference in its energy VAD, if it has one, so that it can stream.
pub fn with_sliding_reference(model: &Model) -> Model {
    let mut decision = model.decision().clone();
    decision.energy.iter_mut().for_each(|gate| gate.energy_reference = EnergyReference::Sliding);
    model.with_decision(decision).unwrap()
}

/// The events and scores of a stream.
#[derive(Debug, Default, PartialEq)]
pub struct StreamOutput {
    /// The events, in order.
    pub events: Vec<Event>,
    /// The bits of each frame's probabilities, for exact comparison.
    pub score_bits: Vec<u32>,
}

impl StreamOutput {
    /// Pushes `samples` in chunks whose lengths cycle through `lengths`.
    pub fn from_samples(model: &Model, rate: u32, mut samples: &[f32], lengths: &[usize]) -> Self {
        let (mut detector, mut stream_output) =
            (Detector::new(model, rate).unwrap(), Self::default());
        let mut lengths = lengths.iter().cycle();
        while !samples.is_empty() {
            let chunk;
            (chunk, samples) = samples.split_at(samples.len().min(*lengths.next().unwrap()));
            detector.push_to(chunk, &mut stream_output).unwrap();
        }
        detector.finish_to(&mut stream_output);
        stream_output
    }

    /// Returns each frame's probabilities.
    pub fn get_scores(&self) -> Vec<f32> {
        self.score_bits.iter().copied().map(f32::from_bits).collect()
    }

    /// Returns the completed segments.
    pub fn get_segments(&self) -> Vec<Segment> {
        let get_segment = |event: &Event| match event {
            Event::End(segment) => Some(segment.clone()),
            Event::Start { .. } => None,
        };
        self.events.iter().filter_map(get_segment).collect()
    }
}

impl Listener for StreamOutput {
    fn event(&mut self, event: Event) {
        self.events.push(event);
    }

    fn scores(&mut self, probabilities: &[f32]) {
        self.score_bits.extend(probabilities.iter().map(|score| score.to_bits()));
    }
}
