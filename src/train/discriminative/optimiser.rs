//! Parameter updates: orthogonalised momentum for the stages' projections, and Adam for the rest.

use std::f32::consts::PI;

use ndarray::Array2;
use rayon::prelude::*;

use super::CascadeSettings;
use super::parameters::{Parameters, StepParameters};
use crate::simd::{sum_by, vectorized};
use gmmvad_core::internal::cascade::Topology;

const WARM_UP_STEPS: f32 = 50.0;
const MOMENTUM: f32 = 0.9;
const SQUARES_MOMENTUM: f32 = 0.99;
/// The learning rate of the output projection, relative to that of the Gaussians.
const OUTPUT_RATE_FACTOR: f32 = 0.3;
/// The lower bound on a whitener's diagonal, which keeps each Gaussian a proper density.
const MIN_DIAGONAL: f32 = 0.05;

pub(super) struct Optimiser<'a> {
    settings: &'a CascadeSettings,
    step_count: i32,
    gradient: Parameters,
    momenta: Parameters,
    mean_squares: Parameters,
}

impl<'a> Optimiser<'a> {
    pub fn new(parameters: &Parameters, settings: &'a CascadeSettings) -> Self {
        let mut zeros = parameters.clone();
        zeros.clear();
        Self {
            settings,
            step_count: 0,
            gradient: zeros.clone(),
            momenta: zeros.clone(),
            mean_squares: zeros,
        }
    }

    /// Takes one descent step on `parameters`, with `scale` times the sum of `gradients`.
    pub fn update_parameters(
        &mut self,
        topology: &Topology,
        parameters: &mut Parameters,
        gradients: &[&Parameters],
        scale: f32,
    ) {
        let squared_norms = self.gradient.0.par_iter_mut().enumerate().map(|(step, total)| {
            sum_gradients(total, gradients.iter().map(|gradient| &gradient.0[step]))
        });
        let norm = scale * squared_norms.collect::<Vec<f32>>().iter().sum::<f32>().sqrt();
        // Clip the gradient's norm to 1.
        let scale = scale / norm.max(1.0);
        self.step_count += 1;
        let CascadeSettings { steps, projection_rate, gaussian_rate, decay, .. } = *self.settings;
        let progress = self.step_count as f32 / steps as f32;
        let learning_rate_scale =
            (self.step_count as f32 / WARM_UP_STEPS).min(1.0) * 0.5 * (1.0 + (PI * progress).cos());
        let adam = Adam { step_count: self.step_count, scale };

        let states = (
            &mut parameters.0,
            &self.gradient.0,
            &mut self.momenta.0,
            &mut self.mean_squares.0,
            &topology.steps,
        );
        states.into_par_iter().enumerate().for_each(
            |(index, (step_parameters, gradient, momenta, mean_squares, step))| {
                let is_output = index + 1 == topology.steps.len();
                if !is_output {
                    momenta.matrix *= MOMENTUM;
                    momenta.matrix.scaled_add(scale, &gradient.matrix);
                    let direction =
                        orthogonalise_matrix(&gradient.matrix * scale + &momenta.matrix * MOMENTUM);
                    step_parameters.matrix *=
                        1.0 - learning_rate_scale * projection_rate * decay / 2.0;
                    step_parameters
                        .matrix
                        .scaled_add(-learning_rate_scale * projection_rate, &direction);
                }
                let slices = step_parameters
                    .as_mut_slices()
                    .into_iter()
                    .zip(gradient.as_slices())
                    .zip(momenta.as_mut_slices())
                    .zip(mean_squares.as_mut_slices());
                for (((values, gradients), momenta), mean_squares) in
                    slices.skip(usize::from(!is_output))
                {
                    let rate = learning_rate_scale
                        * gaussian_rate
                        * if is_output { OUTPUT_RATE_FACTOR } else { 1.0 };
                    adam.update_values(values, gradients, (momenta, mean_squares), rate, decay);
                }
                step.bank.iter_diagonal_offsets().for_each(|index| {
                    step_parameters.gaussians[index] =
                        step_parameters.gaussians[index].max(MIN_DIAGONAL)
                });
            },
        );
    }
}

/// Replaces `total` with the sum of `gradients`, and returns its squared norm.
fn sum_gradients<'a>(
    total: &mut StepParameters,
    gradients: impl Iterator<Item = &'a StepParameters>,
) -> f32 {
    total.as_mut_slices().into_iter().for_each(|slice| slice.fill(0.0));
    vectorized!({
        for gradient in gradients {
            for (sums, gradients) in total.as_mut_slices().into_iter().zip(gradient.as_slices()) {
                sums.iter_mut().zip(gradients).for_each(|(sum, derivative)| *sum += derivative);
            }
        }
        total
            .as_slices()
            .into_iter()
            .map(|slice| sum_by(slice, |derivative| derivative * derivative))
            .sum()
    })
}

struct Adam {
    step_count: i32,
    scale: f32,
}

impl Adam {
    fn update_values(
        &self,
        values: &mut [f32],
        gradients: &[f32],
        (momenta, mean_squares): (&mut [f32], &mut [f32]),
        rate: f32,
        decay: f32,
    ) {
        let [first_correction, second_correction] = [MOMENTUM, SQUARES_MOMENTUM]
            .map(|momentum| 1.0 / (1.0 - momentum.powi(self.step_count)));
        vectorized!(for ((value, derivative), (momentum, mean_square)) in
            values.iter_mut().zip(gradients).zip(momenta.iter_mut().zip(mean_squares))
        {
            let derivative = derivative * self.scale;
            *momentum += (1.0 - MOMENTUM) * (derivative - *momentum);
            *mean_square += (1.0 - SQUARES_MOMENTUM) * (derivative * derivative - *mean_square);
            *value -= rate
                * (decay * *value
                    + first_correction * *momentum
                        / ((second_correction * *mean_square).sqrt() + 1e-8));
        });
    }
}

/// Pushes every singular value toward 1 by Newton-Schulz steps, with the Muon optimiser's
/// coefficients. Averages over overlapping spans are so correlated that a plain gradient would
/// move only a few directions.
fn orthogonalise_matrix(mut matrix: Array2<f32>) -> Array2<f32> {
    matrix /= sum_by(matrix.as_slice_memory_order().unwrap_or_default(), |value| value * value)
        .sqrt()
        + 1e-12;
    for _ in 0..5 {
        let gram = matrix.dot(&matrix.t());
        let mut polynomial = gram.dot(&gram) * 2.0315 - gram * 4.775;
        polynomial.diag_mut().mapv_inplace(|value| value + 3.4445);
        matrix = polynomial.dot(&matrix);
    }
    matrix
}
