//! A cascade's trained parameters, validated and packed for scoring.

use std::collections::BTreeMap;

use super::{Layout, PauseFloor, Step, Topology};
use crate::gmm::Gmm;
use crate::settings::SettingError;
use crate::simd::{AlignedBuffer, F32x8, Projection};

/// The name of the array of feature means.
pub const FEATURE_MEANS: &str = "features.means";
/// The name of the array of reciprocal feature standard deviations.
pub const FEATURE_SCALES: &str = "features.scales";

/// The name of the array of each track's log-odds in the training data. Subtracting them gives
/// log-likelihood ratios.
pub const TRAINING_ODDS: &str = "output.training-odds";

/// The names of a step's matrix, which has a row for each output, and of its offsets.
pub fn get_projection_names(step: usize) -> [String; 2] {
    ["matrix", "offsets"].map(|part| format!("projection{step}.{part}"))
}

/// A trained cascade, packed for scoring.
#[derive(Debug)]
pub struct Cascade {
    pub(super) topology: Topology,
    pub(super) means: Vec<f32>,
    pub(super) scales: Vec<f32>,
    pub(super) steps: Vec<StepParameters>,
    pub(super) floor: Option<PauseFloor>,
    pub(super) training_odds: Vec<f32>,
    /// For each track, an upper bound on its evidence.
    max_evidence: Vec<f32>,
}

#[derive(Debug)]
pub(super) struct StepParameters {
    pub(super) projection: Projection,
    pub(super) gaussians: AlignedBuffer,
}

impl Cascade {
    /// Validates and packs the parameters. `mixtures` are in stage order.
    pub fn new(
        layout: &Layout,
        (feature_dim, tracks): (usize, usize),
        mixtures: &[&Gmm],
        arrays: &BTreeMap<String, Vec<f32>>,
    ) -> Result<Self, SettingError> {
        let topology = layout.build_topology(
            feature_dim,
            mixtures.first().map_or(1, |gmm| gmm.get_component_count()),
            tracks,
        )?;
        let get_array = |name: &str, len: usize| match arrays.get(name) {
            Some(values) if values.len() == len && values.iter().all(|value| value.abs() < 1e9) => {
                Ok(values)
            }
            _ => Err(SettingError::new(
                format!("the array {name}"),
                format!("must hold {len} finite values"),
            )),
        };
        let (mut steps, mut remaining) = (Vec::new(), mixtures);
        let mut max_outputs = Vec::new();
        for (index, step) in topology.steps.iter().enumerate() {
            let [matrix, offsets] = get_projection_names(index);
            let matrix = get_array(&matrix, step.output_count * step.input_count)?;
            let offsets = get_array(&offsets, step.output_count)?;
            let create_mismatch_error = || {
                SettingError::new(
                    format!("stage {index}"),
                    "does not match the count or size of the model's mixtures",
                )
            };
            let stage_mixtures;
            (stage_mixtures, remaining) = remaining
                .split_at_checked(step.bank.mixture_count)
                .ok_or_else(create_mismatch_error)?;
            steps.push(StepParameters {
                projection: Projection::new(
                    step.output_count,
                    step.input_count,
                    |output, input| matrix[output * step.input_count + input],
                )
                .with_offsets(offsets),
                gaussians: step
                    .bank
                    .pack_mixtures(stage_mixtures)
                    .ok_or_else(create_mismatch_error)?,
            });
            if index + 1 == topology.steps.len() {
                max_outputs = compute_max_outputs(step, matrix, offsets);
            }
        }
        let (means, scales) = (
            get_array(FEATURE_MEANS, feature_dim)?.clone(),
            get_array(FEATURE_SCALES, feature_dim)?.clone(),
        );
        let training_odds = get_array(TRAINING_ODDS, tracks)?.clone();
        let floor = layout.pause_floor.clone();
        let compute_max_evidence = |(track, odds): (usize, &f32)| {
            // The pause floor raises log-odds to at most 0.
            let has_floor = floor.as_ref().is_some_and(|floor| floor.track == track);
            let minimum = if has_floor { 0.0 } else { f32::NEG_INFINITY };
            max_outputs.iter().copied().skip(track).step_by(tracks).fold(minimum, f32::max) - odds
        };
        let max_evidence = training_odds.iter().enumerate().map(compute_max_evidence).collect();
        Ok(Self { topology, means, scales, steps, floor, training_odds, max_evidence })
    }

    /// An upper bound on the evidence for `track`, whatever the audio.
    pub(crate) fn get_max_evidence(&self, track: usize) -> f32 {
        self.max_evidence[track]
    }

    /// Returns the number of future frames that an output depends on.
    pub fn get_look_ahead(&self) -> usize {
        self.topology.look_ahead + self.floor.as_ref().map_or(0, |floor| floor.ahead)
    }
}

/// An upper bound on each output of `step`. It is finite if the step reads only posteriors: each
/// mixture then contributes the most when its component with the largest weight has posterior 1.
fn compute_max_outputs(step: &Step, matrix: &[f32], offsets: &[f32]) -> Vec<f32> {
    if !step.averages.iter().all(|average| Topology::is_posterior_signal(average.signal)) {
        return vec![f32::INFINITY; step.output_count];
    }
    let (centre, scale) = step.bank.get_centre_and_scale();
    let compute_row_bound = |(row, offset): (&[f32], &f32)| {
        let groups = row.chunks_exact(step.bank.component_count * F32x8::LEN);
        let mixtures = groups.flat_map(|group| {
            (0..F32x8::LEN).map(move |lane| group[lane..].iter().step_by(F32x8::LEN).copied())
        });
        let contributions = mixtures.map(|weights| {
            weights.clone().fold(f32::MIN, f32::max) - centre * weights.sum::<f32>()
        });
        offset + scale * contributions.sum::<f32>()
    };
    matrix.chunks_exact(step.input_count).zip(offsets).map(compute_row_bound).collect()
}
