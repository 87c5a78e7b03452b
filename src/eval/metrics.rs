//! Metrics from counts and curves: by class, pooled and averaged.

use std::collections::{BTreeMap, BTreeSet};

use super::{Costs, Counts, RecordingResult};

/// A kind of metric. Rates run from 0 to 1; an error rate may exceed 1.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, serde::Serialize)]
#[serde(rename_all = "snake_case")]
#[non_exhaustive]
pub enum Metric {
    /// Segment-based precision.
    Precision,
    /// Segment-based recall.
    Recall,
    /// Segment-based F1.
    F1,
    /// Segment-based substitutions, deletions and insertions, over the size of the reference.
    ErrorRate,
    /// Event-based precision.
    EventPrecision,
    /// Event-based recall.
    EventRecall,
    /// Event-based F1.
    EventF1,
    /// Event-based error rate.
    EventErrorRate,
    /// The frames' equal error rate.
    Eer,
    /// The area under the frames' ROC.
    Auc,
    /// The lowest detection cost.
    MinDcf,
    /// The fraction of target frames accepted at the chosen false-alarm rate.
    HitRate,
    /// The threshold at the equal error rate.
    EerThreshold,
    /// The fraction of target frames below the threshold.
    ThresholdMissRate,
    /// The fraction of non-target frames that reach the threshold.
    ThresholdFalseAlarmRate,
    /// The fraction of the target time that the system's segments do not cover.
    MissRate,
    /// The fraction of the non-target time that the system's segments cover.
    FalseAlarmRate,
    /// The detection cost of the system's segments: the weighted sum of those two rates.
    Dcf,
}

impl Metric {
    /// Returns the column name and JSON key.
    pub fn get_name(self) -> String {
        serde_json::json!(self).as_str().unwrap_or_default().to_owned()
    }
}

const SEGMENT_METRICS: [Metric; 4] =
    [Metric::Precision, Metric::Recall, Metric::F1, Metric::ErrorRate];
const EVENT_METRICS: [Metric; 4] =
    [Metric::EventPrecision, Metric::EventRecall, Metric::EventF1, Metric::EventErrorRate];

/// A point estimate and its confidence interval.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Estimate {
    /// The value.
    pub value: f64,
    /// The 95% bootstrap interval, if requested.
    pub interval: Option<(f64, f64)>,
}

/// The classes that a [`Row`] covers.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Scope {
    /// One class.
    Class(String),
    /// The counts of all classes together (the micro-average).
    Overall,
    /// The mean over the classes that the reference has (the macro-average).
    Average,
}

/// The metrics of one class, or of all.
#[derive(Clone, Debug, PartialEq)]
pub struct Row {
    /// The classes covered.
    pub scope: Scope,
    /// The estimate of each metric that is defined.
    pub estimates: BTreeMap<Metric, Estimate>,
}

/// The metrics of each class that are computed from frame scores.
pub(super) type FrameMetrics<'a> = BTreeMap<&'a str, Vec<(Metric, f64)>>;

impl Row {
    fn new(scope: Scope, values: impl IntoIterator<Item = (Metric, f64)>) -> Self {
        let estimates =
            values.into_iter().map(|(metric, value)| (metric, Estimate { value, interval: None }));
        Self { scope, estimates: estimates.collect() }
    }

    /// Returns the value of `metric`, if it is defined.
    pub fn get_value(&self, metric: Metric) -> Option<f64> {
        self.estimates.get(&metric).map(|estimate| estimate.value)
    }
}

fn compute_ratios(
    metrics: [Metric; 4],
    counts: Counts,
    substitutions: u64,
) -> impl Iterator<Item = (Metric, f64)> {
    let error_count = counts.count_errors() - substitutions;
    let error_rate = error_count as f64 / (counts.hits + counts.misses) as f64;
    let values =
        [counts.compute_precision(), counts.compute_recall(), counts.compute_f1(), error_rate];
    metrics
        .into_iter()
        .zip(values)
        .filter(move |(_, value)| value.is_finite() && counts != Counts::default())
}

/// Returns a row for each class, then the pooled row and the average.
pub(super) fn compute_rows(
    result: &RecordingResult,
    frame_metrics: &FrameMetrics,
    costs: Costs,
) -> Vec<Row> {
    let (segments, events, detection) =
        (&result.segments, result.events.as_ref(), &result.detection);
    let tallies = [Some((SEGMENT_METRICS, segments)), events.map(|tally| (EVENT_METRICS, tally))];
    let iter_tallies = || tallies.into_iter().flatten();
    let classes: BTreeSet<&str> =
        segments.classes.keys().map(String::as_str).chain(frame_metrics.keys().copied()).collect();
    let mut rows = Vec::new();
    let mut class_values: BTreeMap<Metric, Vec<f64>> = BTreeMap::new();
    for class in classes {
        let ratios = iter_tallies()
            .flat_map(|(metrics, tally)| compute_ratios(metrics, tally.get_class(class), 0));
        let frame_values = frame_metrics.get(class).into_iter().flatten().copied();
        let values =
            ratios.chain(frame_values).chain(detection.get_class(class).compute_metrics(costs));
        let row = Row::new(Scope::Class(class.to_owned()), values);
        if segments.get_class(class).hits + segments.get_class(class).misses > 0 {
            row.estimates.iter().for_each(|(&metric, estimate)| {
                class_values.entry(metric).or_default().push(estimate.value)
            });
        }
        rows.push(row);
    }
    // A mean over only some of the classes could not be compared with another system's.
    let averaged_class_count = class_values.get(&Metric::F1).map_or(0, Vec::len);
    class_values.retain(|metric, values| {
        values.len() == averaged_class_count && *metric != Metric::EerThreshold
    });
    let pooled = iter_tallies()
        .flat_map(|(metrics, tally)| {
            compute_ratios(metrics, tally.sum_classes(), tally.substitutions)
        })
        .chain(detection.sum_target_classes().compute_metrics(costs));
    let means = class_values
        .into_iter()
        .map(|(metric, values)| (metric, values.iter().sum::<f64>() / values.len() as f64));
    rows.extend([Row::new(Scope::Overall, pooled), Row::new(Scope::Average, means)]);
    rows
}
