//! Computes evidence from samples at the model's rate.

use crate::decide::cascade::CascadeStream;
use crate::decide::{EnergyGate, Evidence};
use crate::features::{Extractor, Features};
use crate::gmm::ComponentScores;
use crate::model::{Model, Scoring};

/// The frames in a processing batch: a multiple of the kernel's tile width that fits in cache.
pub const ANALYSIS_BATCH_LEN: usize = 256;

/// The streaming feature extraction and scoring of a model.
pub struct Analyzer {
    model: Model,
    sample_count: u64,
    extractor: Extractor,
    features: Features,
    scratch: ComponentScores,
    likelihood_pairs: Vec<f32>,
    cascade: Option<CascadeStream>,
    gate: EnergyGate,
    /// The evidence of non-silent frames that the energy VAD has not yet decided.
    pending_evidence: Vec<f32>,
    evidence: Evidence,
    /// The rows of evidence passed to the sink.
    emitted_row_count: u64,
}

impl Analyzer {
    /// Starts a stream.
    pub fn new(model: &Model) -> Self {
        Self {
            model: model.clone(),
            sample_count: 0,
            extractor: Extractor::new(model.get_feature_plan()),
            features: Features::new(model.get_feature_plan().get_dim()),
            scratch: ComponentScores::default(),
            likelihood_pairs: Vec::new(),
            cascade: None,
            gate: EnergyGate::new(model.decision().energy.as_ref()),
            pending_evidence: Vec::new(),
            evidence: Evidence::new(model.decision().get_column_count()),
            emitted_row_count: 0,
        }
    }

    /// Returns the number of samples that are processed together.
    pub fn get_batch_sample_count(&self) -> usize {
        let frame_count = match self.model.get_scoring() {
            Scoring::Cascade(_) => CascadeStream::BATCH_FRAME_COUNT,
            _ => ANALYSIS_BATCH_LEN,
        };
        frame_count * self.model.get_feature_plan().get_shift_in_samples()
    }

    /// Consumes validated samples and passes the completed evidence to `sink`.
    pub fn push(&mut self, samples: &[f32], sink: &mut impl FnMut(&Evidence)) {
        for chunk in samples.chunks(self.get_batch_sample_count()) {
            self.sample_count += chunk.len() as u64;
            self.extractor.push_validated(chunk, &mut self.features);
            if !self.features.log_energy.is_empty() {
                self.process_frames(false, sink);
            }
        }
    }

    /// Ends the stream and passes the remaining evidence to `sink`.
    pub fn finish(mut self, sink: &mut impl FnMut(&Evidence)) {
        self.extractor.flush(&mut self.features);
        self.process_frames(true, sink);
    }

    /// Processes the precomputed features of a whole recording.
    pub(crate) fn process_features(
        mut self,
        features: &Features,
        sink: &mut impl FnMut(&Evidence),
    ) {
        self.sample_count = features.log_energy.len() as u64
            * self.model.get_feature_plan().get_shift_in_samples() as u64;
        let mut rows = features.non_silent.iter_rows();
        for energies in features.log_energy.chunks(ANALYSIS_BATCH_LEN) {
            self.features.log_energy.extend_from_slice(energies);
            for row in
                rows.by_ref().take(energies.iter().filter(|energy| energy.is_finite()).count())
            {
                self.features.non_silent.values.extend_from_slice(row);
            }
            self.process_frames(false, sink);
        }
        self.process_frames(true, sink);
    }

    fn process_frames(&mut self, is_final: bool, sink: &mut impl FnMut(&Evidence)) {
        match self.model.get_scoring() {
            Scoring::Energy => self.emit_gated_frames(is_final, sink),
            Scoring::Bayes(scorer) => {
                scorer.compute_log_likelihoods(
                    self.features.non_silent.as_slice(),
                    &mut self.scratch,
                    &mut self.pending_evidence,
                );
                self.emit_gated_frames(is_final, sink);
            }
            Scoring::Ratios(scorer) => {
                let (frames, pairs) =
                    (self.features.non_silent.as_slice(), &mut self.likelihood_pairs);
                pairs.clear();
                scorer.compute_log_likelihoods(frames, &mut self.scratch, pairs);
                self.pending_evidence
                    .extend(pairs.as_chunks().0.iter().map(|[present, absent]| present - absent));
                self.emit_gated_frames(is_final, sink);
            }
            Scoring::Cascade(cascade) => {
                let (evidence, scores_per_frame) =
                    (&mut self.evidence, self.model.get_scores_per_frame());
                evidence.clear();
                let stream = self.cascade.get_or_insert_with(|| CascadeStream::new(cascade));
                stream.push(cascade, &self.features, is_final, &mut |outputs, non_silent| {
                    evidence.values.values.extend_from_slice(outputs);
                    evidence.voiced.extend(non_silent.iter().flat_map(|&is_non_silent| {
                        std::iter::repeat_n(is_non_silent, scores_per_frame)
                    }));
                });
                if is_final {
                    // Frames round the length more coarsely than rows of scores do.
                    let shift = self.model.get_feature_plan().get_shift_in_samples() as u64;
                    let total_row_count =
                        (self.sample_count * scores_per_frame as u64 + shift / 2) / shift;
                    evidence
                        .resize(total_row_count.saturating_sub(self.emitted_row_count) as usize);
                }
                self.emitted_row_count += evidence.voiced.len() as u64;
                if !evidence.voiced.is_empty() {
                    sink(evidence);
                }
            }
        }
        self.features.clear();
    }

    /// Emits the frames that the energy VAD has decided.
    fn emit_gated_frames(&mut self, is_final: bool, sink: &mut impl FnMut(&Evidence)) {
        self.gate.push(&self.features.log_energy);
        // Without mixtures the margin is the evidence, so it must not also gate the frame.
        let margin_is_evidence = matches!(self.model.get_scoring(), Scoring::Energy);
        let (column_count, mut consumed_len) = (self.evidence.values.get_dim(), 0);
        loop {
            self.evidence.clear();
            for margin in
                std::iter::from_fn(|| self.gate.pop_margin(is_final)).take(ANALYSIS_BATCH_LEN)
            {
                let values = &mut self.evidence.values.values;
                if !margin.is_finite() {
                    values.resize(values.len() + column_count, 0.0);
                } else if margin_is_evidence {
                    values.push(margin);
                } else {
                    values
                        .extend_from_slice(&self.pending_evidence[consumed_len..][..column_count]);
                    consumed_len += column_count;
                }
                self.evidence
                    .voiced
                    .push(margin > 0.0 || (margin_is_evidence && margin.is_finite()));
            }
            if self.evidence.voiced.is_empty() {
                break;
            }
            sink(&self.evidence);
        }
        self.pending_evidence.drain(..consumed_len);
    }
}
