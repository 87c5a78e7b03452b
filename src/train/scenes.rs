//! The examples that a cascade trains on: scenes mixed from a corpus.

use std::collections::BTreeMap;

use super::{Example, TrainError, Trainer};
use crate::audio::Resampler;
use crate::augment::{Mixer, SAMPLE_RATE, SCENE_SECONDS, Scene, TRACKS};
use crate::corpus::Dataset;
use crate::decide::{Decision, Track};
use crate::detect::DetectError;
use crate::model::Model;
use crate::parallel::for_each_in_order;

impl Trainer<'_> {
    /// Mixes the preset's hours of scenes from `corpus`, and keeps only their features and labels.
    pub fn mix_examples(&self, corpus: &Dataset) -> Result<Vec<Example>, TrainError> {
        let count = (self.get_cascade_settings()?.hours * 3600.0 / SCENE_SECONDS).ceil() as usize;
        let mixer = Mixer::new(corpus, self.preset.em.seed, &self.options)?;
        self.reporter.report_all(&mixer.diagnostics);
        let create_examples = |index| {
            let recordings = mixer.generate_recordings(index)?;
            recordings.iter().map(|scene| self.create_scene_example(scene)).collect()
        };
        let mut examples = Vec::new();
        for_each_in_order(count, 64, create_examples, |index, result: Result<Vec<_>, _>| {
            self.reporter.report_progress("mixing scenes", index + 1, count);
            result.map(|scene_examples| examples.extend(scene_examples))
        })?;
        Ok(examples)
    }

    fn create_scene_example(&self, scene: &Scene) -> Result<Example, TrainError> {
        let mut resampler = Resampler::new(SAMPLE_RATE, self.plan.get_sample_rate())
            .map_err(|error| DetectError::Stream(error.into()))?;
        let mut samples = Vec::new();
        resampler.push(&scene.samples, &mut samples);
        resampler.finish(&mut samples);
        let features = self.plan.extract_features(&samples).map_err(DetectError::from)?;
        self.create_example(features, &scene.segments, &TRACKS)
    }

    pub(super) fn train_on_scenes(&self, corpus: &Dataset) -> Result<Model, TrainError> {
        self.reporter.report_all(&corpus.diagnostics);
        let (hours, recordings) = (self.get_cascade_settings()?.hours, corpus.recordings.len());
        let data = format!("{hours} h of scenes mixed from {recordings} recordings");
        let tracks = TRACKS.map(|name| Track::new(name, 0.5)).into();
        // Priors that name no track should fail now, and not after the training.
        self.preset.complete_decision(Decision { overlap: true, tracks, ..Decision::default() })?;
        self.train_cascade(
            &self.mix_examples(corpus)?,
            &TRACKS,
            BTreeMap::from([("data".into(), data)]),
        )
    }
}
