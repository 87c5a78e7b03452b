//! Detection on a stream of samples.

use std::fmt;

use super::StreamError;
use super::analyzer::Analyzer;
use crate::decide::{Decider, Event, Evidence, Listener, Segment, SegmentCollector};
use crate::features::{Features, validate_samples};
use crate::model::Model;
use crate::resample::Resampler;

/// Finds segments in one stream of mono samples, which may come in chunks of any size.
///
/// The result is bit-identical for any chunk sizes.
///
/// ```
/// use gmmvad_core::{Detector, Event, Model};
///
/// let model = Model::load_bundled("default").unwrap()?;
/// let mut detector = Detector::new(&model, 48_000)?;
/// # let microphone = vec![vec![0.0; 480]; 100];
/// for chunk in microphone {
///     for event in detector.push(&chunk)? {
///         match event {
///             Event::Start { label, time } => println!("{label} from {time:.2} s"),
///             Event::End(segment) => println!("{} until {:.2} s", segment.label, segment.end),
///         }
///     }
/// }
/// let last_events = detector.finish();
/// # assert!(last_events.is_empty());
/// # Ok::<(), Box<dyn std::error::Error>>(())
/// ```
pub struct Detector {
    model: Model,
    sample_rate: u32,
    sample_count: u64,
    resampler: Resampler,
    resampled: Vec<f32>,
    analyzer: Analyzer,
    decider: Decider,
}

impl fmt::Debug for Detector {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter
            .debug_struct("Detector")
            .field("duration", &self.get_duration())
            .finish_non_exhaustive()
    }
}

impl Detector {
    /// Starts a stream whose samples come at `sample_rate` Hz.
    pub fn new(model: &Model, sample_rate: u32) -> Result<Self, StreamError> {
        let model = &model.adapt_to_rate(sample_rate);
        Ok(Self {
            model: model.clone(),
            sample_rate,
            sample_count: 0,
            resampler: Resampler::new(sample_rate, model.get_feature_plan().get_sample_rate())?,
            resampled: Vec::new(),
            analyzer: Analyzer::new(model),
            decider: model.create_decider(),
        })
    }

    /// The maximum seconds of audio needed after an event's time before it is reported, including
    /// the resampler and the segment rules. `None` if events may be delayed until
    /// [`finish`](Self::finish), as with an energy VAD that uses the whole file's mean.
    pub fn look_ahead(&self) -> Option<f64> {
        let rules = self.model.decision().rules.compute_latency(self.model.get_frame_shift());
        Some(self.resampler.look_ahead() + self.model.look_ahead()? + rules)
    }

    /// The seconds of audio pushed so far.
    pub fn get_duration(&self) -> f64 {
        self.sample_count as f64 / f64::from(self.sample_rate)
    }

    /// Consumes samples in -1..1 and returns the completed events.
    ///
    /// A chunk with a NaN or infinite sample is rejected, and the stream's state is unchanged.
    pub fn push(&mut self, samples: &[f32]) -> Result<Vec<Event>, StreamError> {
        let mut events = Vec::new();
        self.push_to(samples, &mut events)?;
        Ok(events)
    }

    /// As [`push`](Self::push), but passes events and frame scores to `listener`.
    pub fn push_to(
        &mut self,
        samples: &[f32],
        listener: &mut impl Listener,
    ) -> Result<(), StreamError> {
        validate_samples(samples, self.sample_count, self.sample_rate)?;
        self.sample_count += samples.len() as u64;
        let duration = self.get_duration();
        let mut decide = |evidence: &_| self.decider.push(evidence, duration, listener);
        if self.sample_rate == self.model.get_feature_plan().get_sample_rate() {
            self.analyzer.push(samples, &mut decide);
            return Ok(());
        }
        for chunk in samples.chunks(1 << 17) {
            self.resampled.clear();
            self.resampler.push(chunk, &mut self.resampled);
            self.analyzer.push(&self.resampled, &mut decide);
        }
        Ok(())
    }

    /// Ends the stream and returns its last events, which close any open segment.
    #[must_use = "the last segments are only reported here"]
    pub fn finish(self) -> Vec<Event> {
        let mut events = Vec::new();
        self.finish_to(&mut events);
        events
    }

    /// As [`finish`](Self::finish), but passes events and frame scores to `listener`.
    pub fn finish_to(mut self, listener: &mut impl Listener) {
        let duration = self.get_duration();
        let mut decide = |evidence: &_| self.decider.push(evidence, duration, listener);
        self.resampled.clear();
        self.resampler.finish(&mut self.resampled);
        self.analyzer.push(&self.resampled, &mut decide);
        self.analyzer.finish(&mut decide);
        self.decider.finish(duration, listener);
    }
}

impl Model {
    /// The segments of a whole recording of mono samples in -1..1, sorted by start.
    pub fn detect(&self, samples: &[f32], sample_rate: u32) -> Result<Vec<Segment>, StreamError> {
        let mut segments = SegmentCollector::default();
        let mut detector = Detector::new(self, sample_rate)?;
        detector.push_to(samples, &mut segments)?;
        detector.finish_to(&mut segments);
        Ok(segments.into_sorted())
    }

    /// Returns the segments of a recording of `duration` seconds from its `evidence`, sorted by start.
    pub fn compute_segments(&self, evidence: &Evidence, duration: f64) -> Vec<Segment> {
        let (mut decider, mut segments) = (self.create_decider(), SegmentCollector::default());
        decider.push(evidence, duration, &mut segments);
        decider.finish(duration, &mut segments);
        segments.into_sorted()
    }

    /// Returns the evidence on features that were computed under this model's settings.
    pub fn compute_evidence(&self, features: &Features) -> Evidence {
        let mut recording_evidence = Evidence::new(self.decision().get_column_count());
        Analyzer::new(self)
            .process_features(features, &mut |evidence| recording_evidence.append(evidence));
        recording_evidence
    }
}
