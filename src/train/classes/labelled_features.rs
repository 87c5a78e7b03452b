//! The features and frame labels of a labelled recording.

use std::collections::BTreeMap;

use crate::corpus::{Dataset, Recording};
use crate::detect::{AudioResult, extract_features};
use crate::features::{Features, Frames, iter_selected_frames};
use crate::labels::{Segment, Spans, excerpt_segments};
use crate::parallel::for_each_in_order;
use crate::train::class_frames::compute_vad_mask;
use crate::train::{TrainError, Trainer};
use gmmvad_core::internal::validate_range;

/// About 170 hours under the `classes` preset, and 24 under `birdsong`.
const MAX_FEATURE_BYTES: u64 = 8 << 30;

pub(super) struct LabelledFeatures<'a> {
    pub recording: &'a Recording,
    pub features: Features,
    pub duration: f64,
    /// Whether each frame is non-silent, passes any energy gate and is in an annotated region.
    pub is_usable: Vec<bool>,
    /// The frame mask of each class that occurs, by class index.
    pub class_masks: BTreeMap<usize, Vec<bool>>,
    /// The number of classes at each frame.
    pub label_counts: Vec<u16>,
}

impl Trainer<'_> {
    pub(super) fn extract_dataset_features<'a>(
        &self,
        dataset: &'a Dataset,
    ) -> Result<Vec<LabelledFeatures<'a>>, TrainError> {
        self.reporter.report_all(&dataset.diagnostics);
        let (classes, recordings) = (dataset.list_classes(), &dataset.recordings);
        validate_range("the number of classes in the labels", classes.len(), 1..=1000)?;
        let (mut examples, mut byte_count) = (Vec::new(), 0);
        let extract = |index: usize| self.extract_labelled_features(&recordings[index], &classes);
        for_each_in_order(recordings.len(), 64, extract, |index, result| {
            let AudioResult { value: example, warnings, .. } = result?;
            self.reporter.report_all(&warnings);
            self.reporter.report_progress("reading", index + 1, recordings.len());
            byte_count += size_of_val(example.features.non_silent.as_slice()) as u64;
            examples.push(example);
            if byte_count <= MAX_FEATURE_BYTES {
                return Ok(());
            }
            let message = format!(
                "features need at least {byte_count} bytes; the limit is {MAX_FEATURE_BYTES}, so train on a subset"
            );
            Err(TrainError::from_message(&dataset.name, message))
        })?;
        Ok(examples)
    }

    fn extract_labelled_features<'a>(
        &self,
        recording: &'a Recording,
        classes: &[&str],
    ) -> Result<AudioResult<LabelledFeatures<'a>>, TrainError> {
        let AudioResult { value: mut features, duration, mut warnings } =
            extract_features(&recording.input.source, &self.options, &self.plan)?;
        warnings.extend(recording.check_length(duration)?);
        features.non_silent.values.shrink_to_fit();
        let (frame_count, shift) = (features.log_energy.len(), self.plan.get_frame_shift());
        let energy = self.get_class_settings().energy_gate.then_some(&self.preset.energy);
        let mut is_usable =
            recording.get_annotated_time(duration).compute_mask(0.0, shift, frame_count);
        let vad_mask = compute_vad_mask(&features.log_energy, energy);
        is_usable
            .iter_mut()
            .zip(vad_mask)
            .for_each(|(is_usable, is_voiced)| *is_usable &= is_voiced);

        let (mut class_masks, mut label_counts) = (BTreeMap::new(), vec![0; frame_count]);
        for (name, spans) in Spans::group_by_class(&recording.segments) {
            let mask = spans.compute_mask(0.0, shift, frame_count);
            label_counts.iter_mut().zip(&mask).for_each(|(count, &flag)| *count += u16::from(flag));
            class_masks.extend(classes.iter().position(|class| *class == name).zip(Some(mask)));
        }
        let value = LabelledFeatures {
            recording,
            features,
            duration,
            is_usable,
            class_masks,
            label_counts,
        };
        Ok(AudioResult { value, duration, warnings })
    }
}

impl LabelledFeatures<'_> {
    pub fn has_class(&self, class: usize, frame: usize) -> bool {
        self.class_masks.get(&class).is_some_and(|mask| mask[frame])
    }

    /// Returns the index and feature row of each usable frame.
    pub fn iter_usable_rows(&self) -> impl Iterator<Item = (usize, &[f32])> {
        iter_selected_frames(&self.features, &self.is_usable)
    }

    /// Returns the features and segments of each annotated region, with times from its start.
    pub fn split_annotated_regions(&self, shift: f64) -> Vec<(Features, Vec<Segment>)> {
        let Features { log_energy, non_silent } = &self.features;
        let to_frame = |time| Spans::find_first_frame(time, shift).min(log_energy.len());
        let count_rows =
            |energies: &[f32]| energies.iter().filter(|energy| energy.is_finite()).count();
        let (mut rows, mut position) = (non_silent.iter_rows(), 0);
        let extract_region = |(start, end): (f64, f64)| {
            let (start_frame, end_frame) = (to_frame(start), to_frame(end));
            let next_rows = rows.by_ref().take(count_rows(&log_energy[position..end_frame]));
            let skipped_count = count_rows(&log_energy[position..start_frame]);
            let mut non_silent = Frames::new(non_silent.get_dim());
            non_silent.values.extend(next_rows.skip(skipped_count).flatten());
            position = end_frame;
            let origin = start_frame as f64 * shift;
            let segments = excerpt_segments(&self.recording.segments, start..end, origin);
            let log_energy = log_energy[start_frame..end_frame].to_vec();
            (Features { log_energy, non_silent }, segments)
        };
        self.recording.get_annotated_time(self.duration).iter().map(extract_region).collect()
    }
}
