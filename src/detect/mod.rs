//! Features, evidence and segments of audio that is read from a file or a pipe.

mod detector;

use std::path::Path;

pub use detector::Detector;
pub use gmmvad_core::detect::{Classification, Classifier, StreamError, Tag};
use gmmvad_core::internal::{ANALYSIS_BATCH_LEN, Analyzer, SegmentCollector};

use crate::Diagnostic;
use crate::audio::{AudioError, Decoder, MonoReader, ReadOptions, Source};
use crate::decide::{Evidence, Listener};
use crate::features::{Extractor, FeaturePlan, Features, SampleError};
use crate::labels::Segment;
use crate::model::Model;

/// Audio could not be analysed.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum DetectError {
    /// It could not be read or resampled.
    #[error(transparent)]
    Audio(#[from] AudioError),
    /// Samples in memory, or their rate, are unusable.
    #[error(transparent)]
    Stream(#[from] StreamError),
}

impl From<SampleError> for DetectError {
    fn from(error: SampleError) -> Self {
        Self::Stream(error.into())
    }
}

/// A result, with the duration and the warnings of its audio.
#[derive(Debug, Clone, PartialEq)]
pub struct AudioResult<T> {
    /// The result.
    pub value: T,
    /// The audio's length in seconds.
    pub duration: f64,
    /// Non-fatal defects of the audio, such as truncation.
    pub warnings: Vec<Diagnostic>,
}

impl<T> AudioResult<T> {
    /// Replaces the result.
    pub fn map<U>(self, transform: impl FnOnce(T) -> U) -> AudioResult<U> {
        AudioResult {
            value: transform(self.value),
            duration: self.duration,
            warnings: self.warnings,
        }
    }
}

/// Passes `consume` validated samples at the plan's rate, and the seconds read so far, while it
/// returns true.
pub(crate) fn read_blocks(
    source: &Source,
    options: &ReadOptions,
    plan: &FeaturePlan,
    consume: impl FnMut(&[f32], f64) -> bool,
) -> Result<AudioResult<()>, DetectError> {
    consume_blocks(
        source,
        MonoReader::open(source, plan.get_sample_rate(), options)?,
        ANALYSIS_BATCH_LEN * plan.get_shift_in_samples(),
        consume,
    )
}

/// As [`read_blocks`], from a `reader` that is open on `source`.
fn consume_blocks(
    source: &Source,
    mut reader: MonoReader,
    batch_sample_count: usize,
    mut consume: impl FnMut(&[f32], f64) -> bool,
) -> Result<AudioResult<()>, DetectError> {
    // A file's small packets are buffered into whole steps; a live stream cannot wait for that.
    let step = if source.get_path().is_some_and(Path::is_file) { batch_sample_count } else { 1 };
    let mut buffer = Vec::new();
    while let Some(block) = reader.next_block()? {
        buffer.extend_from_slice(block);
        let ready_count = buffer.len() / step * step;
        if ready_count > 0 && !consume(&buffer[..ready_count], reader.get_duration()) {
            break;
        }
        buffer.drain(..ready_count);
    }
    consume(&buffer, reader.get_duration());
    Ok(AudioResult {
        value: (),
        duration: reader.get_duration(),
        warnings: reader.get_warnings().to_vec(),
    })
}

/// The features of a whole recording.
pub fn extract_features(
    source: &Source,
    options: &ReadOptions,
    plan: &FeaturePlan,
) -> Result<AudioResult<Features>, DetectError> {
    let mut features = Features::new(plan.get_dim());
    let mut extractor = Extractor::new(plan);
    let audio_result = read_blocks(source, options, plan, |samples, _| {
        extractor.push_validated(samples, &mut features);
        true
    })?;
    extractor.finish(&mut features);
    Ok(audio_result.map(|()| features))
}

impl Model {
    /// The segments of an audio file, sorted by start.
    pub fn detect_file(&self, path: impl AsRef<Path>) -> Result<Vec<Segment>, DetectError> {
        let mut segments = SegmentCollector::default();
        self.detect_source(
            &Source::File(path.as_ref().into()),
            &ReadOptions::default(),
            &mut segments,
        )?;
        Ok(segments.into_sorted())
    }

    /// Passes the events and frame scores of a file or pipe to `listener` as they become final.
    pub fn detect_source(
        &self,
        source: &Source,
        options: &ReadOptions,
        listener: &mut impl Listener,
    ) -> Result<AudioResult<()>, DetectError> {
        let mut decider = self.create_decider();
        let audio_result = self.analyse_source(source, options, |evidence, duration| {
            decider.push(evidence, duration, listener);
            listener.is_listening()
        })?;
        decider.finish(audio_result.duration, listener);
        Ok(audio_result)
    }

    /// The evidence on every frame of a file or pipe.
    pub fn read_evidence(
        &self,
        source: &Source,
        options: &ReadOptions,
    ) -> Result<AudioResult<Evidence>, DetectError> {
        let mut all_evidence = Evidence::new(self.decision().get_column_count());
        let audio_result = self.analyse_source(source, options, |evidence, _| {
            all_evidence.append(evidence);
            true
        })?;
        Ok(audio_result.map(|()| all_evidence))
    }

    /// Returns the class of a file or pipe, by a majority vote of its frames.
    pub fn classify(
        &self,
        source: &Source,
        options: &ReadOptions,
    ) -> Result<AudioResult<Classification>, DetectError> {
        let mut classifier = Classifier::new(self);
        let result = self.analyse_source(source, options, |evidence, _| {
            classifier.push(evidence);
            true
        })?;
        Ok(result.map(|()| classifier.finish()))
    }

    /// Returns the model for the rate of `source`, and a reader of `source` at that model's rate.
    pub(crate) fn open_reader(
        &self,
        source: &Source,
        options: &ReadOptions,
    ) -> Result<(Self, MonoReader), AudioError> {
        let decoder = Decoder::open(source, options)?;
        let model = Self::from(self.adapt_to_rate(decoder.get_sample_rate()));
        let reader = MonoReader::from_decoder(
            decoder,
            model.get_feature_plan().get_sample_rate(),
            options.channel,
        )?;
        Ok((model, reader))
    }

    /// Passes `sink` evidence and the seconds read so far, while it returns true.
    fn analyse_source(
        &self,
        source: &Source,
        options: &ReadOptions,
        mut sink: impl FnMut(&Evidence, f64) -> bool,
    ) -> Result<AudioResult<()>, DetectError> {
        let (model, reader) = self.open_reader(source, options)?;
        let mut analyzer = Analyzer::new(&model);
        let mut should_continue = true;
        let audio_result = consume_blocks(
            source,
            reader,
            analyzer.get_batch_sample_count(),
            |samples, duration| {
                analyzer.push(samples, &mut |evidence| should_continue = sink(evidence, duration));
                should_continue
            },
        )?;
        analyzer.finish(&mut |evidence| should_continue = sink(evidence, audio_result.duration));
        Ok(audio_result)
    }
}
