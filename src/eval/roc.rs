//! The receiver operating characteristic, and the metrics derived from it.

use super::EvalError;
use crate::labels::{Score, TrialScores};

/// The equal error rate.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Eer {
    /// From 0 to 1.
    pub rate: f64,
    /// The threshold at which the two error rates are closest.
    pub threshold: Score,
}

/// Returns the rate at which misses and false alarms are equal. Targets should score higher.
///
/// No threshold separates tied scores, so the curve is interpolated linearly across them.
///
/// ```
/// assert_eq!(gmmvad::eval::compute_eer(&[0.9, 0.8, 0.7, 0.2], &[0.1, 0.3, 0.4, 0.75])?.rate, 0.25);
/// assert_eq!(gmmvad::eval::compute_eer(&[1.0, 1.0], &[1.0, 1.0])?.rate, 0.5);
/// # Ok::<(), gmmvad::eval::EvalError>(())
/// ```
pub fn compute_eer<S: Copy + Into<Score>>(
    targets: &[S],
    nontargets: &[S],
) -> Result<Eer, EvalError> {
    Ok(Roc::new(targets, nontargets)?.compute_eer())
}

/// The counts from accepting all scores of at least `threshold`.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct OperatingPoint {
    /// The lowest accepted score.
    pub threshold: Score,
    /// Accepted targets.
    pub hits: u64,
    /// Accepted non-targets.
    pub false_alarms: u64,
}

/// The weights of the two error rates in a detection cost, priors included.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Costs {
    /// The weight of the miss rate.
    pub miss: f64,
    /// The weight of the false-alarm rate.
    pub false_alarm: f64,
}

/// A receiver operating characteristic, from accepting nothing to accepting everything.
#[derive(Clone, Debug)]
pub struct Roc {
    points: Vec<OperatingPoint>,
}

impl Roc {
    /// Computes the curve through every distinct score.
    pub fn new<S: Copy + Into<Score>>(targets: &[S], nontargets: &[S]) -> Result<Self, EvalError> {
        if targets.is_empty() || nontargets.is_empty() {
            return Err(EvalError::MissingTrialKind {
                target_count: targets.len(),
                nontarget_count: nontargets.len(),
            });
        }
        let (targets, nontargets) = (sort_descending(targets)?, sort_descending(nontargets)?);
        let mut points =
            vec![OperatingPoint { threshold: Score::INFINITY, hits: 0, false_alarms: 0 }];
        let (mut hits, mut false_alarms) = (0, 0);
        while let Some(threshold) =
            targets.get(hits).into_iter().chain(nontargets.get(false_alarms)).copied().max()
        {
            let count_ties =
                |scores: &[Score]| scores.iter().take_while(|&&score| score == threshold).count();
            hits += count_ties(&targets[hits..]);
            false_alarms += count_ties(&nontargets[false_alarms..]);
            points.push(OperatingPoint {
                threshold,
                hits: hits as u64,
                false_alarms: false_alarms as u64,
            });
        }
        Ok(Self { points })
    }

    /// Computes the curve through every distinct score of `trials`.
    pub fn from_trials(trials: &TrialScores) -> Result<Self, EvalError> {
        Self::new(&trials.targets, &trials.nontargets)
    }

    /// `points` must start with nothing accepted. Returns `None` without targets or non-targets.
    pub(crate) fn from_points(points: Vec<OperatingPoint>) -> Option<Self> {
        points
            .last()
            .is_some_and(|totals| totals.hits > 0 && totals.false_alarms > 0)
            .then_some(Self { points })
    }

    /// Returns the operating points, by descending threshold.
    pub fn get_points(&self) -> &[OperatingPoint] {
        &self.points
    }

    /// Returns the false-alarm rate and the miss rate at `point`.
    pub fn compute_error_rates(&self, point: &OperatingPoint) -> (f64, f64) {
        let totals = &self.points[self.points.len() - 1];
        let misses = totals.hits - point.hits;
        (point.false_alarms as f64 / totals.false_alarms as f64, misses as f64 / totals.hits as f64)
    }

    /// The equal error rate.
    pub fn compute_eer(&self) -> Eer {
        let compute_excess = |point: &OperatingPoint| {
            let (false_alarm, miss) = self.compute_error_rates(point);
            false_alarm - miss
        };
        let crossing = self.points.partition_point(|point| compute_excess(point) < 0.0);
        let (before, after) = (&self.points[crossing - 1], &self.points[crossing]);
        let fraction = compute_excess(before) / (compute_excess(before) - compute_excess(after));
        let (from, to) = (self.compute_error_rates(before).0, self.compute_error_rates(after).0);
        let nearest = if fraction < 0.5 && crossing > 1 { before } else { after };
        Eer { rate: from + fraction * (to - from), threshold: nearest.threshold }
    }

    /// Returns the area under the curve: the probability that a target scores higher than a
    /// non-target, with ties counting half.
    pub fn compute_auc(&self) -> f64 {
        let areas = self.points.array_windows().map(|[from, to]| {
            let (from, to) = (self.compute_error_rates(from), self.compute_error_rates(to));
            (to.0 - from.0) * (1.0 - (from.1 + to.1) / 2.0)
        });
        areas.sum()
    }

    /// Returns the minimum detection cost over all thresholds.
    pub fn compute_min_dcf(&self, costs: Costs) -> f64 {
        let rates = self.points.iter().map(|point| self.compute_error_rates(point));
        rates
            .map(|(false_alarm, miss)| costs.miss * miss + costs.false_alarm * false_alarm)
            .fold(f64::INFINITY, f64::min)
    }

    /// Returns the hit rate at `false_alarm_rate`, interpolated linearly.
    pub fn compute_hit_rate(&self, false_alarm_rate: f64) -> f64 {
        let point_count = self
            .points
            .partition_point(|point| self.compute_error_rates(point).0 <= false_alarm_rate)
            .max(1);
        let from = self.compute_error_rates(&self.points[point_count - 1]);
        let Some(to) = self.points.get(point_count).map(|point| self.compute_error_rates(point))
        else {
            return 1.0;
        };
        1.0 - from.1 - (to.1 - from.1) * (false_alarm_rate - from.0) / (to.0 - from.0)
    }
}

fn sort_descending(scores: &[impl Copy + Into<Score>]) -> Result<Vec<Score>, EvalError> {
    let mut sorted: Vec<Score> = scores.iter().map(|&score| score.into()).collect();
    if sorted.iter().any(|score| score.is_nan()) {
        return Err(EvalError::NotANumber);
    }
    sorted.sort_unstable_by(|a, b| b.cmp(a));
    Ok(sorted)
}
