//! Preselection: an approximate mixture selects the components to score exactly at each frame.
//!
//! The approximation treats groups of dimensions as independent. Correlated dimensions share a
//! group, so it ranks components far better than a diagonal one, at a fifth of the full cost.

use ndarray::{Array2, Axis, Zip};
use rayon::prelude::*;

use super::linalg;
use crate::gmm::{ComponentScores, Gmm, Scorer};
use crate::simd::{LANES, vectorized};

/// The dimensions in a group.
const GROUP_DIM: usize = 20;
/// The frames scored in one call: enough to fill each component's tiles, and not a power of two, at
/// which rows of scores would share cache sets.
pub(crate) const SPAN: usize = 65 * LANES;

#[derive(Debug, Clone)]
pub(crate) struct PreselectingScorer {
    exact: Scorer,
    /// Each group's dimensions, and the mixture's marginal on them. Empty without preselection.
    groups: Vec<(Vec<usize>, Scorer)>,
    selected_count: usize,
}

#[derive(Default)]
pub(crate) struct Scratch {
    columns: Vec<f32>,
    partial: ComponentScores,
    selected_frames: Vec<usize>,
}

impl PreselectingScorer {
    /// Selects `selected_count` components a frame, unless it is 0 or scoring all is about as fast.
    pub fn new(gmm: &Gmm, selected_count: usize) -> Self {
        let (component_count, dim) = (gmm.get_component_count() as f64, gmm.get_dim() as f64);
        // In units of one Gaussian on one frame, including the gather of each selected frame.
        let cost =
            component_count * (GROUP_DIM as f64 + 3.0) / (dim + 3.0) + 1.5 * selected_count as f64;
        let is_faster = selected_count > 0 && cost <= 0.8 * component_count;
        // If rounding makes a marginal singular, every component is scored.
        let groups = is_faster.then(|| create_groups(gmm)).flatten().unwrap_or_default();
        Self { exact: Scorer::from_gmm(gmm), groups, selected_count }
    }

    pub fn is_approximate(&self) -> bool {
        !self.groups.is_empty()
    }

    /// As [`Scorer::score_frames`], but with `f32::MIN` for the components that are not selected.
    pub fn score_frames(
        &self,
        frames: &[f32],
        scratch: &mut Scratch,
        scores: &mut ComponentScores,
    ) {
        if !self.is_approximate() {
            return self.exact.score_frames(frames, scores);
        }
        let Scratch { columns, partial, selected_frames } = scratch;
        for (index, (dims, marginal)) in self.groups.iter().enumerate() {
            columns.clear();
            for frame in frames.chunks_exact(self.exact.get_dim()) {
                columns.extend(dims.iter().map(|&dim| frame[dim]));
            }
            marginal.score_frames(columns, if index == 0 { scores } else { partial });
            if index > 0 {
                let pairs = scores.get_values_mut().iter_mut().zip(partial.get_values_mut());
                vectorized!(pairs.for_each(|(sum, term)| *sum += *term));
            }
        }
        let thresholds = find_nth_best(scores, self.selected_count);
        for component in 0..scores.get_component_count() {
            let row = scores.get_component_mut(component);
            let flags = row.iter().zip(&thresholds).map(|(score, min)| score >= min);
            collect_true_indices(flags, selected_frames);
            row.fill(f32::MIN);
            self.exact.score_selected_rows(frames, selected_frames, component, partial);
            for (&frame, &score) in selected_frames.iter().zip(partial.get_component(0)) {
                row[frame] = score;
            }
        }
    }
}

fn create_groups(gmm: &Gmm) -> Option<Vec<(Vec<usize>, Scorer)>> {
    let count = gmm.get_component_count();
    let covariances = (0..count).into_par_iter().map(|component| {
        let factor = linalg::invert_lower(&linalg::unpack_whitener(gmm, component))?;
        Some(factor.dot(&factor.t()))
    });
    let covariances: Vec<_> = covariances.collect::<Option<_>>()?;
    let create_group = |(index, dims): (usize, Vec<usize>)| {
        // The weights count once in the product of the marginals.
        let weights =
            if index == 0 { gmm.get_weights().to_vec() } else { vec![1.0 / count as f32; count] };
        let marginal = compute_marginal(gmm, &covariances, &dims, weights)?;
        Some((dims, Scorer::from_gmm(&marginal)))
    };
    let groups = group_correlated_dimensions(gmm.get_weights(), &covariances);
    groups.into_iter().enumerate().map(create_group).collect()
}

/// Replaces `indices` with those of the true `flags`, without a branch, as they are unpredictable.
#[inline(always)]
pub(super) fn collect_true_indices(
    flags: impl ExactSizeIterator<Item = bool>,
    indices: &mut Vec<usize>,
) {
    indices.resize(flags.len(), 0);
    let mut count = 0;
    for (index, flag) in flags.enumerate() {
        indices[count] = index;
        count += usize::from(flag);
    }
    indices.truncate(count);
}

/// The `rank`th best score at each frame.
fn find_nth_best(scores: &mut ComponentScores, rank: usize) -> Vec<f32> {
    let component_count = scores.get_component_count();
    let values = scores.get_values_mut().as_chunks::<LANES>().0;
    let vector_count = values.len() / component_count;
    let mut thresholds = Vec::with_capacity(vector_count * LANES);
    let mut ranked = vec![[0.0; LANES]; rank];
    vectorized!(for vector in 0..vector_count {
        ranked.fill([f32::MIN; LANES]);
        for component in 0..component_count {
            let mut candidate = values[component * vector_count + vector];
            for best in &mut ranked {
                crate::simd::prevent_loop_vectorization();
                let (old, new) = (*best, candidate);
                for lane in 0..LANES {
                    best[lane] = if new[lane] > old[lane] { new[lane] } else { old[lane] };
                    candidate[lane] = if old[lane] < new[lane] { old[lane] } else { new[lane] };
                }
            }
        }
        thresholds.extend(ranked[rank - 1]);
    });
    thresholds
}

/// Builds groups greedily, each time adding the dimension most correlated with the group.
fn group_correlated_dimensions(weights: &[f32], covariances: &[Array2<f64>]) -> Vec<Vec<usize>> {
    let dim = covariances[0].nrows();
    let mut affinity = Array2::<f64>::zeros((dim, dim));
    for (&weight, covariance) in weights.iter().zip(covariances) {
        let precisions = covariance.diag().recip();
        for (row, mut sums) in affinity.rows_mut().into_iter().enumerate() {
            let scale = f64::from(weight) * precisions[row];
            Zip::from(&mut sums)
                .and(covariance.row(row))
                .and(&precisions)
                .for_each(|sum, value, precision| *sum += scale * value * value * precision);
        }
    }
    let mut unassigned: Vec<usize> = (0..dim).rev().collect();
    let mut groups = Vec::new();
    while !unassigned.is_empty() {
        let mut group: Vec<usize> = Vec::new();
        let size = GROUP_DIM.min(unassigned.len());
        while group.len() < size {
            let sum_affinity = |index: &usize| -> f64 {
                group.iter().map(|&member| affinity[(member, unassigned[*index])]).sum()
            };
            let best_index =
                (0..unassigned.len()).max_by(|a, b| sum_affinity(a).total_cmp(&sum_affinity(b)));
            group.extend(best_index.map(|index| unassigned.remove(index)));
        }
        groups.push(group);
    }
    groups
}

fn compute_marginal(
    gmm: &Gmm,
    covariances: &[Array2<f64>],
    dims: &[usize],
    weights: Vec<f32>,
) -> Option<Gmm> {
    let (mut means, mut whiteners) = (Vec::new(), Vec::new());
    for (component, covariance) in covariances.iter().enumerate() {
        means.extend(dims.iter().map(|&dim| gmm.get_mean(component)[dim]));
        let part = covariance.select(Axis(0), dims).select(Axis(1), dims);
        let part = part.as_standard_layout().into_owned();
        whiteners.extend(linalg::pack_lower(&linalg::compute_inverse_cholesky(&part)?));
    }
    Gmm::new(weights, means, whiteners).ok()
}
