//! The durations of classes and of their overlap, and statistics over recordings.

use std::collections::BTreeMap;

use super::{Labels, Regions, Spans};

/// The duration of each class in one recording, in seconds.
#[derive(Clone, Debug, PartialEq)]
pub struct RecordingDurations {
    /// The recording.
    pub id: String,
    /// The duration of its regions.
    pub seconds: f64,
    /// The duration of each class that occurs.
    pub classes: BTreeMap<String, f64>,
    /// The time with two classes or more.
    pub overlap: f64,
}

/// The duration of one class over all recordings, and its fractions from 0 to 1.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct DurationSummary {
    /// The total time.
    pub seconds: f64,
    /// Its fraction of the total duration of the recordings.
    pub pooled: f64,
    /// The minimum fraction of a recording.
    pub minimum: f64,
    /// The mean fraction of a recording.
    pub mean: f64,
    /// The maximum fraction of a recording.
    pub maximum: f64,
}

/// The class durations of each recording of non-zero duration.
#[derive(Clone, Debug, PartialEq)]
pub struct ClassDurations(pub Vec<RecordingDurations>);

impl ClassDurations {
    /// Measures within `regions`, or else from 0 to each recording's stated or last labelled time.
    pub fn new(labels: &Labels, regions: Option<&Regions>) -> Self {
        let recordings = labels.iter().filter_map(|(id, segments)| {
            let full_span = Spans::from_iter([(0.0, labels.get_min_duration(id))]);
            let region = regions.map_or(Some(&full_span), |regions| regions.get(id))?;
            let mut class_spans = Spans::group_by_class(segments);
            class_spans.values_mut().for_each(|spans| *spans = spans.intersection(region));
            let classes =
                class_spans.iter().map(|(&class, spans)| (class.into(), spans.sum_seconds()));
            let (classes, seconds) = (classes.collect(), region.sum_seconds());
            let overlap = compute_overlap(class_spans.values()).sum_seconds();
            Some(RecordingDurations { id: id.to_owned(), seconds, classes, overlap })
        });
        Self(recordings.filter(|recording| recording.seconds > 0.0).collect())
    }

    /// The statistics of every class that occurs, from one pass over the recordings.
    pub fn summarize_classes(&self) -> BTreeMap<&str, DurationSummary> {
        let mut occurrences: BTreeMap<&str, Vec<(f64, f64)>> = BTreeMap::new();
        for recording in &self.0 {
            for (class, &seconds) in &recording.classes {
                occurrences.entry(class).or_default().push((seconds, recording.seconds));
            }
        }
        let total_seconds = self.sum_seconds();
        let summarize =
            |(class, times): (_, Vec<_>)| (class, self.summarize_times(&times, total_seconds));
        occurrences.into_iter().map(summarize).collect()
    }

    /// The statistics of the time with two classes or more.
    pub fn summarize_overlap(&self) -> DurationSummary {
        let times: Vec<_> =
            self.0.iter().map(|recording| (recording.overlap, recording.seconds)).collect();
        self.summarize_times(&times, self.sum_seconds())
    }

    fn sum_seconds(&self) -> f64 {
        self.0.iter().map(|recording| recording.seconds).sum()
    }

    /// `times` holds the labelled and the total seconds of some recordings; the others count as 0.
    fn summarize_times(&self, times: &[(f64, f64)], total_seconds: f64) -> DurationSummary {
        let iter_fractions = || times.iter().map(|(labelled, total)| labelled / total);
        let initial = if times.len() < self.0.len() { 0.0 } else { f64::NAN };
        let seconds = times.iter().map(|(labelled, _)| labelled).sum();
        DurationSummary {
            seconds,
            pooled: seconds / total_seconds,
            minimum: iter_fractions().fold(initial, f64::min),
            mean: iter_fractions().sum::<f64>() / self.0.len() as f64,
            maximum: iter_fractions().fold(initial, f64::max),
        }
    }
}

fn compute_overlap<'a>(classes: impl Iterator<Item = &'a Spans>) -> Spans {
    let mut spans: Vec<(f64, f64)> = classes.flat_map(Spans::iter).collect();
    spans.sort_by(|a, b| a.0.total_cmp(&b.0));
    // A class never overlaps itself, so an earlier span that has not ended is of another class.
    let mut max_end = f64::NEG_INFINITY;
    let intersections = spans.into_iter().map(|(start, end)| {
        let intersection = (start, end.min(max_end));
        max_end = max_end.max(end);
        intersection
    });
    intersections.collect()
}
