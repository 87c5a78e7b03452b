//! The time that is scored in each recording. It depends on the reference and the options alone.

use std::collections::BTreeMap;

use super::AnnotationSet;
use super::vocabulary::ClassNames;
use crate::Diagnostic;
use crate::diagnostic::format_name_list;
use crate::labels::{Labels, Regions, Spans};

/// The scored time of one recording.
#[derive(Clone, Debug, Default)]
pub(crate) struct RecordingTime {
    /// The regions, or else the time from 0 to the reference's extent, without `noscore_spans`.
    pub spans: Spans,
    noscore_spans: Spans,
    /// The forgiveness collars of each class.
    pub collars: BTreeMap<String, Spans>,
}

impl RecordingTime {
    /// `spans` without the forgiveness collars of `class`.
    pub fn remove_collars(&self, spans: Spans, class: &str) -> Spans {
        match self.collars.get(class) {
            Some(collars) => spans.difference(collars),
            None => spans,
        }
    }

    /// The time in which the frame scores of `class` are trials: all the time within `regions`,
    /// without `NOSCORE` records and forgiveness collars.
    pub fn compute_trial_spans(&self, regions: Option<&Spans>, class: &str) -> Spans {
        let all_time = Spans::from_iter([(f64::MIN, f64::MAX)]);
        self.remove_collars(regions.unwrap_or(&all_time).difference(&self.noscore_spans), class)
    }

    /// The scored time outside the forgiveness collars of every class.
    pub fn remove_all_collars(&self) -> Spans {
        self.spans.difference(&self.collars.values().flat_map(Spans::iter).collect())
    }
}

/// The scored time of each recording that the reference or the regions name.
#[derive(Clone, Debug, Default)]
pub(crate) struct ScoredTime(BTreeMap<String, RecordingTime>);

impl ScoredTime {
    /// `reference` must not yet be renamed or cut: dropping a class does not shorten a recording,
    /// a speaker change has a collar, and the edge of a region has none. `class_names` gives the
    /// name under which each class is scored.
    pub fn new(
        reference: &Labels,
        class_names: &ClassNames,
        regions: Option<&Regions>,
        forgiveness_collar: f64,
    ) -> Self {
        let measure_recording = |id: &str| {
            let noscore_spans = reference.get_noscore_spans(id);
            let spans = match regions {
                Some(regions) => regions.get(id)?.difference(&noscore_spans),
                None => Spans::from_iter([(0.0, reference.get_min_duration(id))])
                    .difference(&noscore_spans),
            };
            let mut collars: BTreeMap<&str, Vec<(f64, f64)>> = BTreeMap::new();
            for segment in
                reference.get(id).filter(|_| forgiveness_collar > 0.0).unwrap_or_default()
            {
                if let Some(Some(class)) = class_names.get(&segment.label) {
                    let boundaries = [segment.start, segment.end];
                    let spans = boundaries
                        .map(|time| (time - forgiveness_collar, time + forgiveness_collar));
                    collars.entry(class).or_default().extend(spans);
                }
            }
            let collars = collars
                .into_iter()
                .map(|(class, spans)| (class.to_owned(), Spans::from_iter(spans)))
                .collect();
            Some((id.to_owned(), RecordingTime { spans, noscore_spans, collars }))
        };
        let unlabelled_ids =
            regions.into_iter().flat_map(Regions::iter_ids).filter(|id| !reference.contains(id));
        let ids = reference.iter().map(|(id, _)| id).chain(unlabelled_ids);
        Self(ids.filter_map(measure_recording).collect())
    }

    /// The scored time of a recording. It is empty for one that only a system names.
    pub fn get(&self, id: &str) -> &RecordingTime {
        static EMPTY: RecordingTime = RecordingTime {
            spans: Spans::EMPTY,
            noscore_spans: Spans::EMPTY,
            collars: BTreeMap::new(),
        };
        self.0.get(id).unwrap_or(&EMPTY)
    }

    /// Removes the time of the reference's `NOSCORE` records from `labels`.
    pub fn remove_noscore_spans(&self, labels: &mut Labels) {
        for (id, time) in self.0.iter().filter(|(_, time)| time.noscore_spans != Spans::EMPTY) {
            if let Some(segments) = labels.get(id) {
                labels
                    .insert(id.clone(), time.noscore_spans.to_complement().clip_segments(segments));
            }
        }
    }

    /// A note on the segments of `system` that lie outside the scored time, and so do not count in
    /// the metrics that `metric_names` describes.
    pub fn describe_unscored_segments(
        &self,
        system: &AnnotationSet,
        metric_names: &str,
    ) -> Option<Diagnostic> {
        /// Label files have a precision of 1 ms.
        const MIN_SECONDS: f64 = 0.001;
        let (mut ids, mut total_seconds) = (Vec::new(), 0.0);
        for (id, segments) in system.labels.iter() {
            let seconds = Spans::from_iter(segments).difference(&self.get(id).spans).sum_seconds();
            if seconds >= MIN_SECONDS {
                ids.push(id);
                total_seconds += seconds;
            }
        }
        (!ids.is_empty()).then(|| {
            Diagnostic::note(format!(
                "{}: {total_seconds:.3} s of segments lie beyond the reference and do not count in \
                 {metric_names}; give the recordings' durations with --uem or --duration: {}",
                system.name,
                format_name_list(&ids)
            ))
        })
    }
}
