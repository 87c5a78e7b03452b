//! Computes an utterance's statistics under the universal background model (UBM).

use ndarray::linalg::general_mat_mul;
use ndarray::{Array2, ArrayView2, Axis, aview1, s};

use crate::features::Frames;
use crate::gmm::{ComponentScores, Gmm};
use crate::train::em::linalg;
use crate::train::em::preselect::{PreselectingScorer, SPAN, Scratch};

/// A large UBM scores only this many preselected Gaussians at each frame.
const PRESELECTED_COUNT: usize = 6;
/// Smaller posteriors change nothing, and their products could be slow subnormal numbers.
const MIN_POSTERIOR: f32 = 1e-10;

/// The zeroth- and first-order statistics of an utterance.
#[derive(Debug, Clone, PartialEq)]
pub struct UtteranceStatistics {
    /// Each Gaussian's sum of posteriors.
    pub(super) counts: Vec<f32>,
    /// Each Gaussian's weighted sum of frames, centred and whitened by that Gaussian.
    pub(super) sums: Vec<f32>,
}

/// Computes the posteriors of a UBM's Gaussians.
#[derive(Debug, Clone)]
pub struct Aligner {
    pub(super) ubm: Gmm,
    scorer: PreselectingScorer,
}

impl Aligner {
    /// Creates the scorer of `ubm`.
    pub fn new(ubm: Gmm) -> Self {
        linalg::use_one_blas_thread();
        Self { scorer: PreselectingScorer::new(&ubm, PRESELECTED_COUNT), ubm }
    }

    /// The statistics of `frames`, unless their dimension is not the UBM's.
    pub fn compute_statistics(&self, frames: &Frames) -> Option<UtteranceStatistics> {
        let (components, dim) = (self.ubm.get_component_count(), self.ubm.get_dim());
        if frames.get_dim() != dim {
            return None;
        }
        let (mut scores, mut scratch) = (ComponentScores::default(), Scratch::default());
        let mut posteriors = Array2::zeros((components, SPAN.min(frames.len())));
        let (mut counts, mut totals) = (vec![0.0; components], Array2::zeros((components, dim)));
        for span in frames.as_slice().chunks(SPAN * dim) {
            let rows = ArrayView2::from_shape((span.len() / dim, dim), span).expect("whole rows");
            self.scorer.score_frames(span, &mut scratch, &mut scores);
            scores.compute_posteriors(0..components);
            let mut posteriors = posteriors.slice_mut(s![.., ..rows.nrows()]);
            for (component, mut row) in posteriors.axis_iter_mut(Axis(0)).enumerate() {
                let values = row.as_slice_mut().expect("rows are contiguous");
                for (value, &posterior) in values.iter_mut().zip(scores.get_component(component)) {
                    *value = if posterior > MIN_POSTERIOR { posterior } else { 0.0 };
                }
                counts[component] += row.sum();
            }
            general_mat_mul(1.0, &posteriors, &rows, 1.0, &mut totals);
        }
        let mut sums = Vec::with_capacity(components * dim);
        for (component, total) in totals.outer_iter().enumerate() {
            let pairs = total.iter().zip(self.ubm.get_mean(component));
            let centred: Vec<f32> =
                pairs.map(|(sum, mean)| sum - counts[component] * mean).collect();
            sums.extend((0..dim).map(|row| {
                let whitener = self.ubm.get_whitener_row(component, row);
                aview1(whitener).dot(&aview1(&centred[..=row]))
            }));
        }
        Some(UtteranceStatistics { counts, sums })
    }
}
