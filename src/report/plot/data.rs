//! Computing the data of a plot in one pass over the recording.

use std::ops::Range;

use super::columns::Columns;
use super::spectrogram::Spectrogram;
use super::{PlotError, PlotSettings};
use crate::audio::{ReadOptions, Source};
use crate::decide::{Event, Listener};
use crate::detect::{AudioResult, DetectError, Detector};
use crate::features::{Extractor, FeaturePlan, FeatureSettings, Features, MeanMode, MfccSettings};
use crate::labels::Segment;
use crate::model::Model;

pub(super) struct PlotData {
    pub power: Columns,
    pub cepstra: Option<Columns>,
    pub scores: Columns,
    pub segments: Vec<Segment>,
}

impl PlotData {
    /// Detection runs from the recording's start, so that a range shows what `detect` reports.
    pub fn from_source(
        model: &Model,
        source: &Source,
        options: &ReadOptions,
        settings: &PlotSettings,
    ) -> Result<AudioResult<Self>, PlotError> {
        let (model, mut reader) = model.open_reader(source, options)?;
        let model = &model;
        let (sample_rate, frame_shift) =
            (model.get_feature_plan().get_sample_rate(), model.get_frame_shift());
        let span = settings.start..settings.end.unwrap_or(f64::INFINITY);
        let mut detector = Detector::new(model, sample_rate)?;
        let mut spectrogram = Spectrogram::new(sample_rate, &span, settings.width);
        let cepstra = settings.cepstra.then(|| Cepstra::new(model, &span, settings.width));
        let mut cepstra = cepstra.transpose()?;
        let scores =
            Columns::new(model.decision().tracks.len(), frame_shift, &span, settings.width);
        let read_end_time = span.end + detector.look_ahead().unwrap_or(f64::INFINITY);
        let mut collector =
            DetectionCollector { span, scores, frame_count: 0, segments: Vec::new() };
        while collector.frame_count as f64 * frame_shift <= read_end_time
            && let Some(block) = reader.next_block()?
        {
            detector.push_to(block, &mut collector).map_err(DetectError::from)?;
            spectrogram.push_samples(block);
            cepstra.iter_mut().for_each(|cepstra| cepstra.push_samples(block));
        }
        detector.finish_to(&mut collector);
        let value = Self {
            power: spectrogram.finish(),
            cepstra: cepstra.map(Cepstra::finish),
            scores: collector.scores,
            segments: collector.segments,
        };
        Ok(AudioResult {
            value,
            duration: reader.get_duration(),
            warnings: reader.get_warnings().to_vec(),
        })
    }
}

struct DetectionCollector {
    span: Range<f64>,
    scores: Columns,
    frame_count: u64,
    segments: Vec<Segment>,
}

impl Listener for DetectionCollector {
    fn event(&mut self, event: Event) {
        if let Event::End(segment) = event
            && segment.end > self.span.start
            && segment.start < self.span.end
        {
            self.segments.push(segment);
        }
    }

    fn scores(&mut self, probabilities: &[f32]) {
        for row in probabilities.chunks_exact(self.scores.dim) {
            self.scores.add_frame(self.frame_count, row);
            self.frame_count += 1;
        }
    }
}

/// The model's MFCCs, before deltas and the sliding mean.
struct Cepstra {
    extractor: Extractor,
    features: Features,
    frame_count: u64,
    columns: Columns,
}

impl Cepstra {
    fn new(model: &Model, span: &Range<f64>, pixel_count: usize) -> Result<Self, PlotError> {
        let mut features = model.get_acoustic_model().features.clone();
        features.set_sample_rate(model.get_feature_plan().get_sample_rate());
        let FeatureSettings { frames, mfcc, .. } = features;
        let mut settings = FeatureSettings { frames, mfcc, ..Default::default() };
        if settings.mfcc.cepstra == 0 {
            settings.mfcc.cepstra = MfccSettings::default().cepstra.min(settings.mfcc.mel_bins);
        }
        settings.deltas.delta_order = 0;
        settings.mean.mean = MeanMode::Off;
        let plan = FeaturePlan::new(settings)?;
        let columns = Columns::new(plan.get_dim(), plan.get_frame_shift(), span, pixel_count);
        let (extractor, features) = (Extractor::new(&plan), Features::new(plan.get_dim()));
        Ok(Self { extractor, features, frame_count: 0, columns })
    }

    /// `samples` must have passed the detector's validation.
    fn push_samples(&mut self, samples: &[f32]) {
        self.extractor.push_validated(samples, &mut self.features);
        self.accumulate_features();
    }

    fn finish(mut self) -> Columns {
        self.extractor.flush(&mut self.features);
        self.accumulate_features();
        self.columns
    }

    fn accumulate_features(&mut self) {
        let indexed_energies = (self.frame_count..).zip(&self.features.log_energy);
        let non_silent = indexed_energies.filter(|(_, energy)| energy.is_finite());
        for ((frame_index, _), row) in non_silent.zip(self.features.non_silent.iter_rows()) {
            self.columns.add_frame(frame_index, row);
        }
        self.frame_count += self.features.log_energy.len() as u64;
        self.features.clear();
    }
}
