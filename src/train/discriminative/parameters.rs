//! The trainable parameters, and their conversion to a model's mixtures and arrays.

use std::collections::BTreeMap;

use ndarray::{Array1, Array2, Axis};

use crate::gmm::{Gmm, GmmError};
use crate::model::{Mixture, ModelError};
use gmmvad_core::internal::cascade::{Bank, TRAINING_ODDS, Topology, get_projection_names};

/// One step's parameters, or their gradients.
#[derive(Debug, Clone)]
pub(super) struct StepParameters {
    /// A row for each output.
    pub matrix: Array2<f32>,
    pub offsets: Array1<f32>,
    /// In the layout of [`Bank`].
    pub gaussians: Vec<f32>,
}

impl StepParameters {
    pub fn as_slices(&self) -> [&[f32]; 3] {
        [
            self.matrix.as_slice().unwrap_or_default(),
            self.offsets.as_slice().unwrap_or_default(),
            &self.gaussians,
        ]
    }

    pub fn as_mut_slices(&mut self) -> [&mut [f32]; 3] {
        [
            self.matrix.as_slice_mut().unwrap_or_default(),
            self.offsets.as_slice_mut().unwrap_or_default(),
            &mut self.gaussians,
        ]
    }
}

#[derive(Debug, Clone)]
pub(super) struct Parameters(pub Vec<StepParameters>);

type Arrays = BTreeMap<String, Vec<f32>>;

impl Parameters {
    pub fn zeros(topology: &Topology) -> Self {
        let steps = topology.steps.iter().map(|step| StepParameters {
            matrix: Array2::zeros((step.output_count, step.input_count)),
            offsets: Array1::zeros(step.output_count),
            gaussians: vec![
                0.0;
                step.bank.get_posterior_count() * Bank::get_row_offset(step.bank.dim)
            ],
        });
        Self(steps.collect())
    }

    pub fn clear(&mut self) {
        self.0.iter_mut().flat_map(StepParameters::as_mut_slices).for_each(|part| part.fill(0.0));
    }

    /// Returns the mixtures and arrays of a model with a track for each of `priors`, without the
    /// auxiliary outputs.
    pub fn into_model_parts(
        mut self,
        topology: &Topology,
        scores_per_frame: usize,
        priors: &[f32],
    ) -> Result<(Vec<Mixture>, Arrays), ModelError> {
        if let Some(output) = self.0.last_mut() {
            let column_count = output.offsets.len() / scores_per_frame;
            let track_rows: Vec<usize> =
                (0..output.offsets.len()).filter(|row| row % column_count < priors.len()).collect();
            output.matrix = output.matrix.select(Axis(0), &track_rows);
            output.offsets = output.offsets.select(Axis(0), &track_rows);
        }
        let log_odds = priors.iter().map(|prior| (prior / (1.0 - prior)).ln()).collect();
        let (mut mixtures, mut arrays) =
            (Vec::new(), Arrays::from([(TRAINING_ODDS.to_owned(), log_odds)]));
        for (index, (step, step_parameters)) in topology.steps.iter().zip(self.0).enumerate() {
            for mixture in 0..step.bank.mixture_count {
                let gmm = unpack_gmm(&step.bank, &step_parameters.gaussians, mixture)?;
                mixtures.push(Mixture { name: format!("stage {index}"), gmm });
            }
            arrays.extend(get_projection_names(index).into_iter().zip([
                step_parameters.matrix.iter().copied().collect(),
                step_parameters.offsets.to_vec(),
            ]));
        }
        Ok((mixtures, arrays))
    }
}

/// The inverse of [`Bank::pack_mixtures`], up to a constant in the log-densities that posteriors ignore.
fn unpack_gmm(bank: &Bank, gaussians: &[f32], mixture: usize) -> Result<Gmm, GmmError> {
    let (mut log_weights, mut means, mut whiteners) = (Vec::new(), Vec::new(), Vec::new());
    for component in 0..bank.component_count {
        let get_value = |index: usize| {
            f64::from(gaussians[bank.get_parameter_offset(mixture, component, index)])
        };
        let (mut mean, mut log_weight) = (Vec::<f64>::new(), get_value(0));
        for row in 0..bank.dim {
            let start = Bank::get_row_offset(row);
            let weights: Vec<f64> = (0..=row).map(|column| get_value(start + 1 + column)).collect();
            let partial_sum: f64 =
                weights.iter().zip(&mean).map(|(weight, mean)| weight * mean).sum();
            mean.push((get_value(start) - partial_sum) / weights[row]);
            log_weight -= weights[row].ln();
            whiteners.extend(weights.iter().map(|&weight| weight as f32));
        }
        means.extend(mean.iter().map(|&mean| mean as f32));
        log_weights.push(log_weight);
    }
    let total: f64 = log_weights.iter().map(|weight| weight.exp()).sum();
    let weights =
        log_weights.iter().map(|weight| ((weight.exp() / total) as f32).max(f32::MIN_POSITIVE));
    Gmm::new(weights.collect(), means, whiteners)
}
