//! Evidence to scores and events, for all of a model's tracks.

use std::sync::Arc;

use super::segmenter::{Edge, Segmenter};
use super::{Decision, Evidence, Pooler, Segment, round_to_nanoseconds, to_probability};
use crate::simd::vectorized;

/// A segment boundary in a stream. Each track's starts and ends alternate.
#[derive(Debug, Clone, PartialEq)]
pub enum Event {
    /// A segment has begun.
    Start {
        /// Its track, such as `speech`.
        label: String,
        /// Seconds from the start of the stream.
        time: f64,
    },
    /// A segment is complete.
    End(Segment),
}

/// Receives a stream's results as they become final.
pub trait Listener {
    /// The next event.
    fn event(&mut self, event: Event);

    /// The next frames' probabilities: a row for each frame, a column for each track.
    fn scores(&mut self, _probabilities: &[f32]) {}

    /// The same frames as log-odds, which keep their order where probabilities round to 0 or 1.
    /// They are minus infinity where a frame is not voiced.
    fn receive_log_odds(&mut self, _log_odds: &[f32]) {}

    /// Whether to continue reading a file or pipe. If false, the stream ends.
    fn is_listening(&self) -> bool {
        true
    }
}

impl Listener for Vec<Event> {
    fn event(&mut self, event: Event) {
        self.push(event);
    }
}

/// Collects the completed segments.
#[derive(Default)]
pub struct SegmentCollector(Vec<Segment>);

impl SegmentCollector {
    /// Returns the segments, sorted by start time.
    pub fn into_sorted(mut self) -> Vec<Segment> {
        self.0.sort_by(|a, b| a.start.total_cmp(&b.start));
        self.0
    }
}

impl Listener for SegmentCollector {
    fn event(&mut self, event: Event) {
        if let Event::End(segment) = event {
            self.0.push(segment);
        }
    }
}

/// Applies pooling, priors and segment rules to a stream of evidence.
#[derive(Debug)]
pub struct Decider {
    decision: Arc<Decision>,
    log_priors: Vec<f32>,
    pooler: Pooler,
    frame_shift: f64,
    segmenters: Vec<Segmenter>,
    log_odds: Vec<f32>,
    probabilities: Vec<f32>,
}

impl Decider {
    /// Starts a stream whose rows of evidence are `frame_shift` seconds apart.
    pub fn new(decision: Arc<Decision>, frame_shift: f64) -> Self {
        let segmenter =
            |track: &super::Track| Segmenter::new(track.threshold, &decision.rules, frame_shift);
        let segmenters = decision.tracks.iter().map(segmenter).collect();
        let log_priors = decision.compute_log_priors();
        let pooler = Pooler::new(&decision, frame_shift);
        let (log_odds, probabilities) = Default::default();
        Self { decision, log_priors, pooler, frame_shift, segmenters, log_odds, probabilities }
    }

    /// Consumes `evidence`. Event times are clamped to `duration`, the seconds received so far.
    pub fn push(&mut self, evidence: &Evidence, duration: f64, listener: &mut impl Listener) {
        let pooled = self.pooler.push(evidence);
        self.decision.compute_log_odds(&self.log_priors, pooled, &mut self.log_odds);
        self.emit_results(duration, listener);
    }

    fn emit_results(&mut self, duration: f64, listener: &mut impl Listener) {
        if self.log_odds.is_empty() {
            return;
        }
        self.probabilities.clone_from(&self.log_odds);
        vectorized!(for value in self.probabilities.iter_mut() {
            *value = to_probability(*value);
        });
        listener.scores(&self.probabilities);
        listener.receive_log_odds(&self.log_odds);
        for row in self.log_odds.chunks_exact(self.segmenters.len()) {
            let tracks = self.segmenters.iter_mut().zip(&self.decision.tracks);
            for ((segmenter, track), &log_odds) in tracks.zip(row) {
                let mut emit =
                    |edge| listener.event(to_event(edge, &track.name, self.frame_shift, duration));
                segmenter.push(log_odds, &mut emit);
            }
        }
    }

    /// Ends the stream at `duration` seconds and closes the open segments.
    pub fn finish(mut self, duration: f64, listener: &mut impl Listener) {
        let pooled = self.pooler.finish();
        self.decision.compute_log_odds(&self.log_priors, pooled, &mut self.log_odds);
        self.emit_results(duration, listener);
        for (segmenter, track) in self.segmenters.iter_mut().zip(&self.decision.tracks) {
            segmenter.close(&mut |edge| {
                listener.event(to_event(edge, &track.name, self.frame_shift, duration))
            });
        }
    }
}

fn to_event(edge: Edge, label: &str, frame_shift: f64, duration: f64) -> Event {
    let seconds = |frames: f64| round_to_nanoseconds(frames * frame_shift).min(duration);
    let label = label.to_owned();
    match edge {
        Edge::Start(start) => Event::Start { label, time: seconds(start) },
        Edge::End(span) => {
            Event::End(Segment { start: seconds(span.start), end: seconds(span.end), label })
        }
    }
}
