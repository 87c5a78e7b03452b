//! Fits the scale and the priors that minimise the cross-entropy of held-out evidence.

use crate::decide::Decision;

const SCALE_BOUNDS: (f32, f32) = (0.05, 8.0);
const BISECTION_STEPS: usize = 7;
const NEWTON_STEPS: usize = 6;

/// Rounds `fraction` to five decimals, strictly between 0 and 1.
pub(super) fn round_prior(fraction: f64) -> f32 {
    ((fraction * 1e5).round() / 1e5).clamp(1e-5, 0.99999) as f32
}

/// Rows of mean evidence, with a binary target for each value.
#[derive(Clone, Default)]
pub(super) struct CalibrationFrames {
    pub means: Vec<f32>,
    pub targets: Vec<bool>,
}

impl CalibrationFrames {
    /// Returns each posterior with its target.
    fn compute_posteriors(
        &self,
        decision: &Decision,
        log_priors: &[f32],
        scale: f32,
    ) -> impl Iterator<Item = (f32, bool)> + use<'_> {
        let mut rows: Vec<f32> = self.means.iter().map(|mean| mean * scale).collect();
        rows.chunks_exact_mut(log_priors.len())
            .for_each(|row| decision.compute_posteriors(log_priors, row));
        rows.into_iter().zip(self.targets.iter().copied())
    }

    /// Returns the mean cross-entropy of a row at the optimal scale.
    pub fn compute_loss(&self, decision: &Decision) -> f64 {
        let losses = self
            .compute_posteriors(decision, &decision.compute_log_priors(), self.fit_scale(decision))
            .filter(|&(_, target)| decision.overlap || target)
            .map(|(p, target)| -f64::from(if target { p } else { 1.0 - p }).max(1e-7).ln());
        losses.sum::<f64>() / (self.targets.len() / decision.get_column_count()) as f64
    }

    /// Bisects on the sign of the gradient, as the loss is convex in the scale.
    pub fn fit_scale(&self, decision: &Decision) -> f32 {
        let (mut low, mut high) = SCALE_BOUNDS;
        for _ in 0..BISECTION_STEPS {
            let middle = (low * high).sqrt();
            let gradients = self
                .compute_posteriors(decision, &decision.compute_log_priors(), middle)
                .zip(&self.means)
                .map(|((p, target), mean)| f64::from((p - f32::from(target)) * mean));
            *(if gradients.sum::<f64>() > 0.0 { &mut high } else { &mut low }) = middle;
        }
        ((low * high).sqrt() * 1e3).round() / 1e3
    }

    /// Returns `decision` with priors under which predicted and reference frequencies agree.
    ///
    /// Class frequencies as priors would shorten the segments of rare classes, as the mean of
    /// clipped evidence changes sign at a boundary and not before it.
    pub fn fit_priors(&self, decision: &Decision) -> Decision {
        let (initial_values, scale) = (decision.compute_log_priors(), self.fit_scale(decision));
        let mut log_priors = initial_values.clone();
        for _ in 0..NEWTON_STEPS {
            // An L2 penalty on the distance from the initial value regularises rare classes.
            let pairs = initial_values.iter().zip(&log_priors);
            let mut sums: Vec<_> = pairs.map(|(initial, prior)| (initial - prior, 1.0)).collect();
            let posteriors = self.compute_posteriors(decision, &log_priors, scale);
            for ((p, target), column) in posteriors.zip((0..sums.len()).cycle()) {
                sums[column].0 += f32::from(target) - p;
                sums[column].1 += p * (1.0 - p);
            }
            // Exclusive classes are updated simultaneously, so each takes half a step.
            let damping = if decision.overlap { 1.0 } else { 0.5 };
            for (prior, (gradient, curvature)) in log_priors.iter_mut().zip(sums) {
                *prior += damping * (gradient / curvature).clamp(-2.0, 2.0);
            }
        }
        let (mut values, mut decision) = (vec![0.0; log_priors.len()], decision.clone());
        decision.compute_posteriors(&log_priors, &mut values);
        let track_priors = decision.tracks.iter_mut().map(|track| &mut track.prior);
        for (prior, value) in track_priors.chain(&mut decision.background).zip(values) {
            *prior = round_prior(value.into());
        }
        decision
    }
}
