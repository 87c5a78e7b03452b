//! The miss rate, false-alarm rate and detection cost of a system's segments, in continuous time.

use std::collections::{BTreeMap, BTreeSet};

use super::scored_time::RecordingTime;
use super::{Costs, Metric};
use crate::labels::{Segment, Spans};

/// A shorter duration is a rounding residue of sums of seconds.
const MIN_SECONDS: f64 = 1e-6;

/// The scored seconds of one class.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct DetectionDurations {
    /// The time in which the reference has the class.
    pub target: f64,
    /// The time in which the reference does not have it.
    pub nontarget: f64,
    /// The target time in which the hypothesis does not have it.
    pub miss: f64,
    /// The non-target time in which the hypothesis has it.
    pub false_alarm: f64,
}

impl DetectionDurations {
    fn add_weighted(&mut self, other: Self, weight: f64) {
        self.target += weight * other.target;
        self.nontarget += weight * other.nontarget;
        self.miss += weight * other.miss;
        self.false_alarm += weight * other.false_alarm;
    }

    /// The metrics that are defined. A rate with a denominator of 0 is undefined, and adds no cost.
    pub(super) fn compute_metrics(self, costs: Costs) -> Vec<(Metric, f64)> {
        let rates = [
            (Metric::MissRate, self.miss, self.target, costs.miss),
            (Metric::FalseAlarmRate, self.false_alarm, self.nontarget, costs.false_alarm),
        ];
        let (mut metrics, mut dcf) = (Vec::new(), None);
        for (metric, error_seconds, total_seconds, cost) in rates {
            if total_seconds >= MIN_SECONDS {
                let rate = (error_seconds / total_seconds).min(1.0);
                metrics.push((metric, rate));
                *dcf.get_or_insert(0.0) += cost * rate;
            }
        }
        metrics.extend(dcf.map(|dcf| (Metric::Dcf, dcf)));
        metrics
    }
}

/// The durations of every class, for one recording or pooled over many.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct DetectionTally {
    scored_seconds: f64,
    /// Here `nontarget` is relative to `scored_seconds`, so a recording needs no entry for a class
    /// that does not occur in it.
    classes: BTreeMap<String, DetectionDurations>,
}

impl DetectionTally {
    pub(super) fn new(reference: &[Segment], hypothesis: &[Segment], time: &RecordingTime) -> Self {
        let sets = [reference, hypothesis].map(Spans::group_by_class);
        let collar_classes = time.collars.keys().map(String::as_str);
        let classes: BTreeSet<&str> =
            sets.iter().flat_map(BTreeMap::keys).copied().chain(collar_classes).collect();
        let measure_class = |class: &str| {
            let [reference, hypothesis] = sets.each_ref().map(|set| {
                set.get(class).map_or(Spans::EMPTY, |spans| {
                    time.remove_collars(spans.intersection(&time.spans), class)
                })
            });
            let collar_seconds = time
                .collars
                .get(class)
                .map_or(0.0, |collars| collars.intersection(&time.spans).sum_seconds());
            let durations = DetectionDurations {
                target: reference.sum_seconds(),
                nontarget: -reference.sum_seconds() - collar_seconds,
                miss: reference.difference(&hypothesis).sum_seconds(),
                false_alarm: hypothesis.difference(&reference).sum_seconds(),
            };
            (class.to_owned(), durations)
        };
        Self {
            scored_seconds: time.spans.sum_seconds(),
            classes: classes.into_iter().map(measure_class).collect(),
        }
    }

    /// The durations of `class`.
    pub fn get_class(&self, class: &str) -> DetectionDurations {
        let durations = self.classes.get(class).copied().unwrap_or_default();
        DetectionDurations {
            nontarget: (self.scored_seconds + durations.nontarget).max(0.0),
            ..durations
        }
    }

    /// The sum over the classes that have target time. Any other class would let a system add
    /// non-target time by naming it.
    pub fn sum_target_classes(&self) -> DetectionDurations {
        let mut sum = DetectionDurations::default();
        for (class, _) in self.classes.iter().filter(|(_, durations)| durations.target > 0.0) {
            sum.add_weighted(self.get_class(class), 1.0);
        }
        sum
    }

    pub(super) fn add_weighted(&mut self, other: &Self, weight: f64) {
        self.scored_seconds += weight * other.scored_seconds;
        for (class, &durations) in &other.classes {
            self.classes.entry(class.clone()).or_default().add_weighted(durations, weight);
        }
    }
}
