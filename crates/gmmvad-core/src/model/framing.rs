//! Runs a model at other rates and framings than its own.

use super::{Backend, Model, ModelError};
use crate::decide::Decision;

impl Model {
    /// Returns the energy model with Kaldi's `--sample-frequency` and `--snip-edges` where they are
    /// given. `None` for a trained model, whose features are fixed.
    pub fn with_framing(
        &self,
        sample_rate: Option<u32>,
        snip_edges: Option<bool>,
    ) -> Option<Result<Self, ModelError>> {
        let mut acoustic_model = (self.get_acoustic_model().backend == Backend::Energy)
            .then(|| self.get_acoustic_model().clone())?;
        let features = &mut acoustic_model.features;
        features.set_sample_rate(sample_rate.unwrap_or(features.frames.sample_rate));
        features.frames.snip_edges = snip_edges.unwrap_or(features.frames.snip_edges);
        let avoid_upsampling = self.decision().avoid_upsampling && sample_rate.is_none();
        Some(Self::new(acoustic_model, Decision { avoid_upsampling, ..self.decision().clone() }))
    }

    /// Returns the model that analyses audio at `sample_rate`. Its frame shift is that of `self`.
    pub fn adapt_to_rate(&self, sample_rate: u32) -> Self {
        let plan = &self.prepared.plan;
        if !self.decision().avoid_upsampling || sample_rate >= plan.get_sample_rate() {
            return self.clone();
        }
        let adapted = match self.get_acoustic_model().backend {
            Backend::Cascade(_) if 2 * sample_rate == plan.get_sample_rate() => {
                let half_rate_plan =
                    self.prepared.half_rate_plan.get_or_init(|| plan.to_half_rate());
                half_rate_plan.clone().map(|plan| Self { plan, ..self.clone() })
            }
            _ => self.with_framing(Some(sample_rate), None).and_then(Result::ok),
        };
        adapted
            .filter(|model| model.get_frame_shift() == self.get_frame_shift())
            .unwrap_or_else(|| self.clone())
    }
}
