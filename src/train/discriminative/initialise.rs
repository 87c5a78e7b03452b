//! Initial parameters: whitened random projections, with mixtures fitted to them by EM.

use ndarray::{Array2, Axis, s};
use rand::{Rng, RngExt};
use rayon::prelude::*;

use super::example::{Crop, CropSampler};
use super::parameters::{Parameters, StepParameters};
use super::pass::Backpropagator;
use crate::Reporter;
use crate::features::Frames;
use crate::gmm::{Gmm, GmmError};
use crate::simd::F32x8;
use crate::train::TrainError;
use crate::train::em::{self, EmSettings, linalg};
use gmmvad_core::internal::cascade::{Bank, Step, Topology};

const CROP_COUNT: usize = 256;
const FRAMES_PER_CROP: usize = 16;
/// EM's log-densities are multiplied by this. Soft posteriors let gradients reach every component.
const INVERSE_TEMPERATURE: f32 = 0.25;

pub(super) fn initialise_parameters(
    topology: &Topology,
    sampler: &CropSampler,
    em: &EmSettings,
    rng: &mut impl Rng,
    reporter: &dyn Reporter,
) -> Result<Parameters, TrainError> {
    let mut parameters = Parameters::zeros(topology);
    let (mut pass, mut crop) = (Backpropagator::new(topology), Crop::default());
    let stage_count = topology.steps.len() - 1;
    for (index, step) in topology.steps[..stage_count].iter().enumerate() {
        let mut inputs = Array2::zeros((0, step.input_count));
        for _ in 0..CROP_COUNT {
            sampler.draw_crop(rng, &mut crop);
            let averages = pass.run_forward(&parameters.0[..index], &crop);
            for _ in 0..FRAMES_PER_CROP {
                let row = &averages
                    [rng.random_range(0..crop.non_silent.len()) * step.input_count..]
                    [..step.input_count];
                inputs.push_row(row.into()).expect("rows of one length");
            }
        }
        initialise_stage(step, inputs, em, rng, &mut parameters.0[index])
            .map_err(|cause| TrainError::Class { class: format!("stage {index}"), cause })?;
        reporter.report_progress("initialising the stages", index + 1, stage_count);
    }
    Ok(parameters)
}

fn initialise_stage(
    step: &Step,
    mut inputs: Array2<f32>,
    em: &EmSettings,
    rng: &mut impl Rng,
    parameters: &mut StepParameters,
) -> Result<(), GmmError> {
    let (dim, row_count) = (step.bank.dim, inputs.nrows() as f32);
    let mean = inputs.sum_axis(Axis(0)) / row_count;
    inputs -= &mean;
    let mut samples = Vec::new();
    for mixture in 0..step.bank.mixture_count.max(1) {
        let random = Array2::from_shape_simple_fn((dim, step.input_count), || {
            rng.random_range(-1.0f32..1.0)
        });
        let projected = inputs.dot(&random.t());
        let covariance = (projected.t().dot(&projected) / row_count).mapv(f64::from)
            + Array2::<f64>::eye(dim) * 1e-3;
        let whitener = linalg::compute_inverse_cholesky(&covariance)
            .ok_or(GmmError::NotFinite)?
            .mapv(|value| value as f32);
        // A mixture's dimensions occupy one lane of successive vectors.
        let spacing = if step.bank.mixture_count > 0 { F32x8::LEN } else { 1 };
        let first_row = mixture / F32x8::LEN * dim * F32x8::LEN + mixture % F32x8::LEN;
        parameters
            .matrix
            .slice_mut(s![first_row..=first_row + (dim - 1) * spacing; spacing, ..])
            .assign(&whitener.dot(&random));
        samples.extend(Frames::from_values(
            dim,
            projected.dot(&whitener.t()).iter().copied().collect(),
        ));
    }
    parameters.offsets = -parameters.matrix.dot(&mean);

    let gmms = samples[..step.bank.mixture_count]
        .par_iter()
        .map(|sample| em::fit_gmm(sample, em, |_, _| {}));
    let gmms = gmms.collect::<Result<Vec<Gmm>, _>>()?;
    parameters.gaussians = step
        .bank
        .pack_mixtures(&gmms.iter().collect::<Vec<_>>())
        .expect("EM keeps the shape")
        .to_vec();
    for gaussian in parameters.gaussians.chunks_exact_mut(Bank::get_row_offset(dim) * F32x8::LEN) {
        let (log_peaks, rows) = gaussian.split_at_mut(F32x8::LEN);
        log_peaks.iter_mut().for_each(|value| *value *= INVERSE_TEMPERATURE);
        rows.iter_mut().for_each(|value| *value *= INVERSE_TEMPERATURE.sqrt());
    }
    Ok(())
}
