//! Cross-validation: each recording is scored by a model that was trained without its fold.

use std::collections::BTreeSet;

use super::LabelledFeatures;
use crate::Diagnostic;
use crate::corpus::{Dataset, Layout, Recording, assign_folds};
use crate::detect::Tag;
use crate::eval::{Confusion, Tally, count_segments, list_labels_by_start};
use crate::labels::Segment;
use crate::model::Model;
use crate::train::{TrainError, Trainer};
use gmmvad_core::internal::validate_range;

const DEFAULT_FOLD_COUNT: usize = 5;

/// The output of a model on a recording that it was not trained on.
#[derive(Debug, Clone)]
pub struct HeldOut<'a> {
    /// The recording.
    pub recording: &'a Recording,
    /// Its duration in seconds.
    pub duration: f64,
    /// The detected segments.
    pub segments: Vec<Segment>,
    /// Every track as a tag of the whole recording, in descending order of probability.
    pub tags: Vec<Tag>,
}

/// The results on one fold.
#[derive(Debug, Clone)]
pub struct Fold<'a> {
    /// Its name in the table of folds, or else its number from 1.
    pub name: String,
    /// The result for each of its recordings.
    pub held_out: Vec<HeldOut<'a>>,
}

/// The metrics of a set of held-out recordings.
#[derive(Debug, Clone, Default)]
pub struct FoldMetrics {
    /// Counts clips if no recording has time labels, and else frames.
    pub confusion: Confusion,
    /// The frame counts of each class, if there are time labels.
    pub tally: Option<Tally>,
}

impl FoldMetrics {
    /// Scores `results` inside their annotated regions, in frames of `resolution` seconds.
    pub fn from_results(results: &[&HeldOut], resolution: f64) -> Self {
        let Self { mut confusion, mut tally } = Self::default();
        let are_clips = results.iter().all(|result| result.recording.is_whole_clip());
        for HeldOut { recording, duration, segments, tags } in results {
            if are_clips {
                let ranked: Vec<&str> = tags.iter().map(|tag| tag.segment.label.as_str()).collect();
                confusion.add_clip(&list_labels_by_start(&recording.segments), &ranked);
                continue;
            }
            let regions = recording.get_annotated_time(*duration);
            let reference = regions.clip_segments(&recording.segments);
            let hypothesis = regions.clip_segments(segments);
            confusion.add_frames([&reference, &hypothesis], &regions, resolution);
            let counts = count_segments(&reference, &hypothesis, resolution);
            tally.get_or_insert_default().add_weighted(&counts, 1);
        }
        Self { confusion, tally }
    }
}

impl Trainer<'_> {
    /// Holds out each fold of `dataset`. If it defines none or `fold_count` is given, whole groups
    /// are assigned to that many folds (by default five). Each model is trained as by
    /// [`train`](Self::train), so its context and calibration are independent of its fold.
    pub fn cross_validate<'a>(
        &self,
        dataset: &'a Dataset,
        fold_count: Option<usize>,
    ) -> Result<Vec<Fold<'a>>, TrainError> {
        let uses_dataset_folds = dataset.groups_are_folds && fold_count.is_none();
        let fold_count = fold_count.unwrap_or(DEFAULT_FOLD_COUNT);
        validate_range("folds", fold_count, 2..=1000)?;
        let reject = |message| Err(TrainError::from_message(&dataset.name, message));
        if dataset.layout != Layout::Labelled {
            return reject("cross-validation needs Layout::Labelled; call Dataset::into_labelled");
        }
        let recordings: Vec<&Recording> = dataset.recordings.iter().collect();
        let assignments: Vec<String> = if uses_dataset_folds {
            recordings.iter().map(|recording| recording.group.clone().unwrap_or_default()).collect()
        } else {
            let fold_indices = assign_folds(&recordings, fold_count);
            fold_indices.into_iter().map(|fold| (fold + 1).to_string()).collect()
        };
        // The length in the key sorts numbers by value.
        let names: BTreeSet<_> = assignments.iter().map(|name| (name.len(), name)).collect();
        let count = names.len();
        if count < 2 {
            return reject("cross-validation needs two recordings or groups");
        } else if count < fold_count && !uses_dataset_folds {
            let message = format!("there are only {count} recordings or groups, so {count} folds");
            self.reporter.report(&Diagnostic::note(message));
        }
        let (examples, classes) = (self.extract_dataset_features(dataset)?, dataset.list_classes());
        let mut folds = Vec::new();
        for (_, name) in names {
            let select_examples = |is_held_out: bool| {
                let pairs = examples.iter().zip(&assignments);
                pairs.filter_map(move |(example, fold)| {
                    ((fold == name) == is_held_out).then_some(example)
                })
            };
            let model = self
                .fit_labelled_features(&select_examples(false).collect::<Vec<_>>(), &classes)
                .map_err(|cause| TrainError::Fold { name: name.clone(), cause: cause.into() })?;
            self.reporter.report_progress("folds", folds.len() + 1, count);
            let held_out = select_examples(true).map(|example| apply_model(&model, example));
            folds.push(Fold { name: name.clone(), held_out: held_out.collect() });
        }
        Ok(folds)
    }
}

fn apply_model<'a>(model: &Model, example: &LabelledFeatures<'a>) -> HeldOut<'a> {
    let (evidence, duration) = (model.compute_evidence(&example.features), example.duration);
    let segments = model.compute_segments(&evidence, duration);
    let tags = model.compute_clip_tags(&evidence, duration);
    HeldOut { recording: example.recording, duration, segments, tags }
}
