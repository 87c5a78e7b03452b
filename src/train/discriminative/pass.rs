//! The cross-entropy of one crop, and its gradient.

use ndarray::linalg::general_mat_mul;
use ndarray::{ArrayView2, ArrayViewMut2, s};

use super::example::Crop;
use super::parameters::{Parameters, StepParameters};
use crate::simd::{
    AlignedBuffer, Arithmetic, F32x8, exp, ln, prevent_loop_vectorization, sigmoid, vectorized,
};
use gmmvad_core::internal::cascade::{Bank, CropAverages, Step, Topology};

fn view_matrix(values: &[f32], row_count: usize) -> ArrayView2<'_, f32> {
    ArrayView2::from_shape((row_count, values.len() / row_count), values).expect("whole rows")
}

fn view_matrix_mut(values: &mut [f32], row_count: usize) -> ArrayViewMut2<'_, f32> {
    ArrayViewMut2::from_shape((row_count, values.len() / row_count), values).expect("whole rows")
}

/// Reusable buffers for the forward and backward pass over one crop.
pub(super) struct Backpropagator<'a> {
    topology: &'a Topology,
    signals: CropAverages,
    /// Each step's inputs.
    averages: Vec<AlignedBuffer>,
    /// Each signal's values, and the gradient of the loss with respect to them.
    values: Vec<Vec<f32>>,
    gradients: Vec<Vec<f32>>,
    input_gradients: AlignedBuffer,
}

impl<'a> Backpropagator<'a> {
    pub fn new(topology: &'a Topology) -> Self {
        crate::train::em::linalg::use_one_blas_thread();
        Self {
            topology,
            signals: CropAverages::new(topology, 0),
            averages: topology.steps.iter().map(|_| AlignedBuffer::default()).collect(),
            values: vec![Vec::new(); topology.widths.len()],
            gradients: vec![Vec::new(); topology.widths.len()],
            input_gradients: AlignedBuffer::default(),
        }
    }

    /// Runs the steps that `parameters` has, and returns the inputs of the next one, if there is one.
    pub fn run_forward(&mut self, parameters: &[StepParameters], crop: &Crop) -> &[f32] {
        let frame_count = crop.non_silent.len();
        if self.signals.get_frame_count() != frame_count {
            self.signals = CropAverages::new(self.topology, frame_count);
        }
        self.signals.set_signal(0, &crop.features, &crop.non_silent);
        for (index, step) in self.topology.steps.iter().enumerate() {
            self.signals.gather_inputs(index, &mut self.averages[index]);
            let Some(step_parameters) = parameters.get(index) else { return &self.averages[index] };
            let signals = Topology::get_output_signals(index);
            let [projected, posteriors] =
                self.values.get_disjoint_mut(signals).expect("two signals");
            projected.clear();
            (0..frame_count)
                .for_each(|_| projected.extend_from_slice(step_parameters.as_slices()[1]));
            general_mat_mul(
                1.0,
                &view_matrix(&self.averages[index], frame_count),
                &step_parameters.matrix.t(),
                1.0,
                &mut view_matrix_mut(projected, frame_count),
            );
            posteriors.resize(frame_count * step.bank.get_posterior_count(), 0.0);
            step.bank.compute_posteriors(&step_parameters.gaussians, projected, posteriors);
            for signal in signals {
                self.signals.set_signal(signal, &self.values[signal], &crop.non_silent);
            }
        }
        &[]
    }

    /// Adds the crop's gradient to `gradient`, and returns its summed cross-entropy.
    pub fn accumulate_gradient(
        &mut self,
        parameters: &Parameters,
        crop: &Crop,
        gradient: &mut Parameters,
    ) -> f64 {
        self.run_forward(&parameters.0, crop);
        let (topology, frame_count) = (self.topology, crop.non_silent.len());
        for (gradients, width) in self.gradients.iter_mut().zip(&topology.widths).skip(1) {
            gradients.clear();
            // Averages accumulate first differences of the gradient, which need one more row.
            gradients.resize((frame_count + 1) * width, 0.0);
        }
        let mut loss = 0.0;
        for (index, step) in topology.steps.iter().enumerate().rev() {
            let (signals, step_parameters, gradient) =
                (Topology::get_output_signals(index), &parameters.0[index], &mut gradient.0[index]);
            let (earlier_gradients, signal_gradients) = self.gradients.split_at_mut(signals[0]);
            for (gradients, signal) in signal_gradients.iter_mut().zip(signals) {
                integrate_differences(gradients, topology.widths[signal], &crop.non_silent);
            }
            let [gradients, posterior_gradients, ..] = signal_gradients else {
                unreachable!("a step has two signals")
            };
            let [projected, posteriors] = signals.map(|signal| &self.values[signal][..]);
            if index + 1 == topology.steps.len() {
                loss = compute_cross_entropy(projected, crop, gradients);
            } else if step.bank.mixture_count > 0 {
                let activations = Activations {
                    gaussians: &step_parameters.gaussians,
                    projected,
                    posteriors,
                    posterior_gradients,
                };
                match step.bank.dim {
                    4 => vectorized!(activations.backpropagate::<4>(
                        &step.bank,
                        gradients,
                        &mut gradient.gaussians
                    )),
                    6 => vectorized!(activations.backpropagate::<6>(
                        &step.bank,
                        gradients,
                        &mut gradient.gaussians
                    )),
                    _ => vectorized!(activations.backpropagate::<8>(
                        &step.bank,
                        gradients,
                        &mut gradient.gaussians
                    )),
                }
            }

            let (gradient_rows, gradients) = (&gradients[..], view_matrix(gradients, frame_count));
            general_mat_mul(
                1.0,
                &gradients.t(),
                &view_matrix(&self.averages[index], frame_count),
                1.0,
                &mut gradient.matrix,
            );
            vectorized!(for row in gradient_rows.chunks_exact(step.output_count) {
                add_scaled(gradient.as_mut_slices()[1], 1.0, row);
            });
            // The averages of the features come first, and need no gradient.
            let feature_column_count =
                step.averages.iter().filter(|average| average.signal == 0).count()
                    * topology.widths[0];
            if feature_column_count < step.input_count {
                self.input_gradients
                    .set_len(frame_count * (step.input_count - feature_column_count));
                general_mat_mul(
                    1.0,
                    &gradients,
                    &step_parameters.matrix.slice(s![.., feature_column_count..]),
                    0.0,
                    &mut view_matrix_mut(&mut self.input_gradients, frame_count),
                );
                backpropagate_averages(
                    step,
                    &topology.widths,
                    &self.input_gradients,
                    frame_count,
                    earlier_gradients,
                );
            }
        }
        loss
    }
}

/// Writes the gradient with respect to `log_odds`, and returns the summed cross-entropy.
fn compute_cross_entropy(log_odds: &[f32], crop: &Crop, gradients: &mut [f32]) -> f64 {
    let width = log_odds.len() / crop.non_silent.len();
    let mut losses = vec![0.0; log_odds.len()];
    vectorized!(for (((derivative, loss), &odds), target) in
        gradients.iter_mut().zip(&mut losses).zip(log_odds).zip(&crop.targets)
    {
        *derivative = sigmoid(odds) - target;
        *loss = odds.max(0.0) + ln(1.0 + exp(-odds.abs())) - target * odds;
    });
    for (frame, _) in
        crop.non_silent.iter().enumerate().filter(|(_, is_non_silent)| !**is_non_silent)
    {
        gradients[frame * width..][..width].fill(0.0);
        losses[frame * width..][..width].fill(0.0);
    }
    losses.into_iter().map(f64::from).sum()
}

/// Distributes each average's gradient over its span, as first differences: positive at the span's
/// start and negative after its end.
fn backpropagate_averages(
    step: &Step,
    widths: &[usize],
    input_gradients: &[f32],
    frame_count: usize,
    differences: &mut [Vec<f32>],
) {
    let mut column = 0;
    vectorized!(for average in step.averages.iter().filter(|average| average.signal > 0) {
        let (width, differences) = (widths[average.signal], &mut differences[average.signal]);
        let weight = 1.0 / (average.last + 1 - average.first) as f32;
        for (frame, row) in
            input_gradients.chunks_exact(input_gradients.len() / frame_count).enumerate()
        {
            for (edge, weight) in [(average.first, weight), (average.last + 1, -weight)] {
                let row_index = frame.saturating_add_signed(edge).min(frame_count);
                add_scaled(
                    &mut differences[row_index * width..][..width],
                    weight,
                    &row[column..column + width],
                );
            }
        }
        column += width;
    });
}

/// Replaces first differences by their cumulative sums, or by zero at silent frames.
fn integrate_differences(differences: &mut Vec<f32>, width: usize, non_silent: &[bool]) {
    differences.truncate(non_silent.len() * width);
    let mut running_sum = vec![0.0; width];
    vectorized!(for (row, &is_non_silent) in
        differences.chunks_exact_mut(width.max(1)).zip(non_silent)
    {
        add_scaled(&mut running_sum, 1.0, row);
        if is_non_silent { row.copy_from_slice(&running_sum) } else { row.fill(0.0) }
    });
}

#[inline(always)]
fn add_scaled(sums: &mut [f32], scale: f32, values: &[f32]) {
    let ((sum_vectors, sums), (value_vectors, remainder)) =
        (sums.as_chunks_mut(), values.as_chunks());
    for (sums, &values) in sum_vectors.iter_mut().zip(value_vectors) {
        prevent_loop_vectorization();
        *sums = (F32x8(*sums) + F32x8::splat(scale) * F32x8(values)).0;
    }
    sums.iter_mut().zip(remainder).for_each(|(sum, value)| *sum += scale * value);
}

/// A bank's inputs and outputs in the forward pass, and the gradient of those outputs.
struct Activations<'a> {
    gaussians: &'a [f32],
    projected: &'a [f32],
    posteriors: &'a [f32],
    posterior_gradients: &'a [f32],
}

impl Activations<'_> {
    /// Accumulates the gradients with respect to the projection and the Gaussians' parameters.
    #[inline(always)]
    fn backpropagate<const D: usize>(
        &self,
        bank: &Bank,
        projected_gradients: &mut [f32],
        gradient: &mut [f32],
    ) {
        let (gaussian_len, component_count, group_count) =
            (Bank::get_row_offset(D), bank.component_count, bank.mixture_count / F32x8::LEN);
        let (centre, scale) = bank.get_centre_and_scale();
        let unscale = |value: F32x8| value * F32x8::splat(1.0 / scale) + F32x8::splat(centre);
        let points = F32x8::cast_slice(self.projected).as_chunks::<D>().0.iter();
        let points = points.zip(F32x8::cast_slice_mut(projected_gradients).as_chunks_mut::<D>().0);
        let outputs = F32x8::cast_slice(self.posteriors)
            .chunks_exact(component_count)
            .zip(F32x8::cast_slice(self.posterior_gradients).chunks_exact(component_count));
        for (((&point, output), (posteriors, gradients)), group) in
            points.zip(outputs).zip((0..group_count).cycle())
        {
            let mut expected = F32x8::default();
            for (&posterior, &derivative) in posteriors.iter().zip(gradients) {
                expected += unscale(posterior) * derivative;
            }
            let mut point_gradients = *output;
            for (component, (&posterior, &derivative)) in
                posteriors.iter().zip(gradients).enumerate()
            {
                let first = (group * component_count + component) * gaussian_len;
                let gaussian = &F32x8::cast_slice(self.gaussians)[first..first + gaussian_len];
                let gradient = &mut F32x8::cast_slice_mut(gradient)[first..first + gaussian_len];
                let density_gradient =
                    F32x8::splat(scale) * unscale(posterior) * (derivative - expected);
                gradient[0] += density_gradient;
                for (row, whitened) in Bank::whiten_point(gaussian, &point, Arithmetic::Unfused)
                    .into_iter()
                    .enumerate()
                {
                    let (start, row_gradient) =
                        (Bank::get_row_offset(row), density_gradient * whitened);
                    gradient[start] += row_gradient;
                    for column in 0..D {
                        if column <= row {
                            gradient[start + 1 + column] =
                                gradient[start + 1 + column] - row_gradient * point[column];
                            point_gradients[column] = point_gradients[column]
                                - row_gradient * gaussian[start + 1 + column];
                        }
                    }
                }
            }
            *output = point_gradients;
        }
    }
}

#[cfg(test)]
mod tests;
