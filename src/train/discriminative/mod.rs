//! Trains a cascade: EM initialises each stage's mixtures, then gradient descent on cross-entropy
//! updates their Cholesky factors, means and weights together with every projection.

mod example;
mod initialise;
mod mining;
mod optimiser;
mod parameters;
mod pass;
mod targets;

use std::collections::BTreeMap;
use std::sync::{Mutex, PoisonError};

use rand::{RngExt, SeedableRng};
use rand_xoshiro::Xoshiro256Plus;
use rayon::prelude::*;
use serde::{Deserialize, Serialize};

pub use example::Example;
use example::{Crop, CropSampler};
use optimiser::Optimiser;
use parameters::Parameters;
use pass::Backpropagator;

use super::{TrainError, Trainer};
use crate::SettingError;
use crate::decide::cascade::Layout;
use crate::decide::{Decision, Track};
use crate::model::{AcousticModel, Backend, Model};
use gmmvad_core::internal::cascade::{FEATURE_MEANS, FEATURE_SCALES};
use gmmvad_core::internal::validate_range;

/// The whole crops in one step. Gradients are summed in a fixed order, independent of the threads.
const BATCH_SIZE: usize = 16;
/// The whole crops that one worker accumulates into one gradient. It takes more of shorter ones.
const CROPS_PER_WORKER: usize = 2;
/// The steps between updates of the examples' weights, after the first fifth of the training.
const MINING_INTERVAL: usize = 500;
/// How many times the mean loss is reported.
const REPORT_COUNT: usize = 20;

/// The layout and training settings of a cascade.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields, rename_all = "kebab-case")]
pub struct CascadeSettings {
    /// The hours of scenes that are mixed from a corpus to train on.
    pub hours: f64,
    /// The steps of gradient descent, each on about 16 crops' frames.
    pub steps: usize,
    /// The frames in a crop.
    pub crop: usize,
    /// The peak learning rate of the stages' projections.
    pub projection_rate: f32,
    /// The peak learning rate of the Gaussians.
    pub gaussian_rate: f32,
    /// The weight decay, relative to the learning rates.
    pub decay: f32,
    /// The standard deviation of noise that is added to standardised features.
    pub noise: f32,
    /// The stages.
    pub layout: Layout,
}

impl CascadeSettings {
    pub(super) fn check_ranges(
        &self,
        feature_dim: usize,
        components: usize,
    ) -> Result<(), SettingError> {
        validate_range("hours", self.hours, 0.01..=2000.0)?;
        validate_range("steps", self.steps, 1..=100_000_000)?;
        validate_range("crop", self.crop, 8..=10_000)?;
        for (name, value) in [
            ("projection-rate", self.projection_rate),
            ("gaussian-rate", self.gaussian_rate),
            ("decay", self.decay),
            ("noise", self.noise),
        ] {
            validate_range(name, value, 0.0..=1.0)?;
        }
        self.layout.build_topology(feature_dim, components, 1).map(drop)
    }
}

impl Trainer<'_> {
    pub(super) fn get_cascade_settings(&self) -> Result<&CascadeSettings, TrainError> {
        self.preset.cascade.as_ref().ok_or_else(|| {
            TrainError::from_message("the preset", "expected a [cascade] table, got none")
        })
    }

    /// Trains the preset's cascade on `examples`, which [`Self::create_example`] made for `tracks`.
    pub fn train_cascade(
        &self,
        examples: &[Example],
        tracks: &[&str],
        mut notes: BTreeMap<String, String>,
    ) -> Result<Model, TrainError> {
        let (settings, em) = (self.get_cascade_settings()?, &self.preset.em);
        let scores_per_frame = settings.layout.scores_per_frame;
        let topology = settings.layout.build_topology(
            self.plan.get_dim(),
            em.components,
            targets::count_columns(tracks),
        )?;
        let mut sampler = CropSampler::new(
            examples,
            settings,
            self.plan.get_dim(),
            topology.widths[topology.widths.len() - 2],
        )
        .ok_or_else(|| {
            TrainError::from_message(
                "the training audio",
                "all frames are silent, or the examples were created with other settings",
            )
        })?;
        let priors = sampler.compute_mean_targets(scores_per_frame);
        if let Some((track, _)) =
            tracks.iter().zip(&priors).find(|(_, prior)| !(1e-4..=0.9999).contains(*prior))
        {
            return Err(TrainError::from_message(
                track,
                "training needs frames with this label and frames without it",
            ));
        }

        let mut rng = Xoshiro256Plus::seed_from_u64(em.seed);
        let mut parameters =
            initialise::initialise_parameters(&topology, &sampler, em, &mut rng, self.reporter)?;
        let mut optimiser = Optimiser::new(&parameters, settings);
        let mut workers: Vec<_> = (0..BATCH_SIZE / CROPS_PER_WORKER)
            .map(|_| (Parameters::zeros(&topology), Vec::new()))
            .collect();
        let thread_states: Vec<_> = (0..rayon::current_num_threads())
            .map(|_| Mutex::new((Backpropagator::new(&topology), Crop::default())))
            .collect();
        let (mut loss, report_interval) = (0.0, settings.steps.div_ceil(REPORT_COUNT));
        for step in 1..=settings.steps {
            let seed: u64 = rng.random();
            workers.par_iter_mut().enumerate().for_each(|(worker, (gradient, losses))| {
                let thread_state = &thread_states
                    [rayon::current_thread_index().unwrap_or(0) % thread_states.len()];
                let (pass, crop) =
                    &mut *thread_state.lock().unwrap_or_else(PoisonError::into_inner);
                let mut rng = Xoshiro256Plus::seed_from_u64(seed ^ worker as u64);
                gradient.clear();
                let mut frame_count = 0;
                while frame_count < CROPS_PER_WORKER * settings.crop * 7 / 8 {
                    sampler.draw_crop(&mut rng, crop);
                    let crop_len = crop.non_silent.len();
                    frame_count += crop_len;
                    let loss = pass.accumulate_gradient(&parameters, crop, gradient);
                    losses.push((crop.example_index, loss, crop_len));
                }
            });
            let scale = 1.0 / (BATCH_SIZE * settings.crop * scores_per_frame) as f32;
            for (index, crop_loss, crop_len) in
                workers.iter_mut().flat_map(|(_, losses)| losses.drain(..))
            {
                loss += f64::from(scale) * crop_loss;
                sampler.weights.record_loss(index, crop_loss / crop_len as f64);
            }
            if step % MINING_INTERVAL == 0 && step >= settings.steps / 5 {
                sampler.weights.update_weights();
            }
            let gradients: Vec<&Parameters> =
                workers.iter().map(|(gradient, _)| gradient).collect();
            optimiser.update_parameters(&topology, &mut parameters, &gradients, scale);
            self.reporter.report_progress("gradient descent", step, settings.steps);
            if step % report_interval == 0 {
                let cross_entropy = std::mem::take(&mut loss) / report_interval as f64;
                self.reporter
                    .report_status(format_args!("step {step}: cross-entropy {cross_entropy:.4}"));
            }
        }

        let priors: Vec<f32> = priors[..tracks.len()]
            .iter()
            .map(|prior| ((prior * 100.0).round() / 100.0).clamp(0.01, 0.99))
            .collect();
        let (mixtures, mut arrays) =
            parameters.into_model_parts(&topology, scores_per_frame, &priors)?;
        arrays.extend([
            (FEATURE_MEANS.to_owned(), sampler.means.clone()),
            (FEATURE_SCALES.to_owned(), sampler.scales.clone()),
        ]);
        let method = format!(
            "K={}, started by EM, then {} steps of gradient descent, seed {}",
            em.components, settings.steps, em.seed
        );
        notes.insert("training".to_owned(), method);
        let backend = Backend::Cascade(settings.layout.bind_pause_floor(tracks));
        let tracks =
            tracks.iter().zip(priors).map(|(&name, prior)| Track::new(name, prior)).collect();
        let decision = self.preset.complete_decision(Decision {
            overlap: true,
            avoid_upsampling: true,
            tracks,
            ..Decision::default()
        })?;
        let features = self.preset.features.clone();
        Ok(Model::new(AcousticModel { features, mixtures, backend, arrays, notes }, decision)?)
    }
}
