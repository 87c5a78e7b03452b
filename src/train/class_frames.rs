//! Extracts and subsamples the voiced frames of a class.

use std::fmt;
use std::ops::Range;
use std::sync::OnceLock;

use super::store::TemporaryFrames;
use super::{TrainError, Trainer};
use crate::audio::Source;
use crate::corpus::{Recording, check_label_ends};
use crate::decide::EnergySettings;
use crate::detect::{AudioResult, extract_features};
use crate::features::{Frames, select_frames};
use crate::labels::{Segment, compute_frame_mask};
use crate::parallel::for_each_in_order;
use gmmvad_core::internal::EnergyGate;

/// Kaldi's subsampling factor, and the largest that is selected automatically.
pub(super) const DEFAULT_SUBSAMPLE: usize = 5;
/// Automatic subsampling retains at least this many frames of a class.
const MIN_RETAINED_FRAMES: usize = 50_000;

/// The amount of a class's audio that was trained on.
#[derive(Debug, Clone, Default, PartialEq)]
pub struct ClassUsage {
    /// The name of the class.
    pub class: String,
    /// The number of recordings.
    pub recording_count: usize,
    /// Their total duration in seconds.
    pub duration: f64,
    /// The number of frames that passed the energy VAD.
    pub voiced_count: usize,
    /// The subsampling factor within each recording.
    pub subsample: usize,
    /// The number of frames after subsampling.
    pub frame_count: usize,
}

impl fmt::Display for ClassUsage {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Self { class, recording_count, duration, voiced_count, subsample, frame_count } = self;
        write!(out, "{class}: {recording_count} recordings, {:.2} h, ", duration / 3600.0)?;
        write!(out, "{frame_count} of {voiced_count} voiced frames (1 in {subsample})")
    }
}

impl ClassUsage {
    /// Returns the automatic subsampling factor for `voiced_count`.
    pub(super) fn select_subsample(&self) -> usize {
        (self.voiced_count / MIN_RETAINED_FRAMES).clamp(1, DEFAULT_SUBSAMPLE)
    }
}

/// Returns the values of every `step`th row, starting with the first.
pub(super) fn subsample_frames(rows: &Frames, step: usize) -> Vec<f32> {
    rows.iter_rows().step_by(step).collect::<Vec<_>>().concat()
}

/// Returns whether each frame passes the energy VAD or, without `settings`, is non-silent.
pub(super) fn compute_vad_mask(log_energy: &[f32], settings: Option<&EnergySettings>) -> Vec<bool> {
    let mut gate = EnergyGate::new(settings);
    gate.push(log_energy);
    std::iter::from_fn(|| gate.pop_margin(true)).map(|margin| margin > 0.0).collect()
}

/// A recording's voiced frames. Workers subsample them once the factor is known.
enum VoicedFrames {
    All(Frames),
    Subsampled(Vec<f32>),
}

impl Trainer<'_> {
    /// Returns the voiced frames within `spans`, in seconds, or all of them if `spans` is empty.
    pub(super) fn extract_voiced_frames(
        &self,
        source: &Source,
        spans: &[Range<f64>],
    ) -> Result<AudioResult<Frames>, TrainError> {
        const LABEL: &str = "segment";
        let segments: Vec<_> =
            spans.iter().map(|span| Segment::new(span.start, span.end, LABEL)).collect();
        let mut features = extract_features(source, &self.options, &self.plan)?;
        features.warnings.extend(check_label_ends(source, &segments, features.duration)?);
        let mut mask = compute_vad_mask(&features.value.log_energy, Some(&self.preset.energy));
        if !segments.is_empty() {
            let shift = self.plan.get_frame_shift();
            let span_mask = compute_frame_mask(&segments, LABEL, mask.len(), shift);
            mask.iter_mut().zip(span_mask).for_each(|(is_used, is_inside)| *is_used &= is_inside);
        }
        Ok(features.map(|features| select_frames(features, &mask)))
    }

    /// Adds one of `total_count` recordings to `usage`, and reports its warnings and the progress.
    pub(super) fn record_usage(
        &self,
        usage: &mut ClassUsage,
        total_count: usize,
        voiced_count: AudioResult<usize>,
    ) {
        self.reporter.report_all(&voiced_count.warnings);
        usage.recording_count += 1;
        usage.duration += voiced_count.duration;
        usage.voiced_count += voiced_count.value;
        let task = format!("reading {}", usage.class);
        self.reporter.report_progress(&task, usage.recording_count, total_count);
    }

    /// Writes the subsampled voiced frames of `recordings` to a temporary file.
    pub(super) fn spool_frames(
        &self,
        class: &str,
        recordings: &[&Recording],
    ) -> Result<(TemporaryFrames, ClassUsage), TrainError> {
        let subsample = self.preset.subsample.map_or_else(OnceLock::new, OnceLock::from);
        let read_recording = |index: usize| {
            let (input, spans) = (&recordings[index].input, recordings[index].list_spans());
            let audio_result = self.extract_voiced_frames(&input.source, &spans)?;
            Ok::<_, TrainError>(audio_result.map(|rows| match subsample.get() {
                Some(&step) => {
                    (rows.len(), VoicedFrames::Subsampled(subsample_frames(&rows, step)))
                }
                None => (rows.len(), VoicedFrames::All(rows)),
            }))
        };
        let mut store = TemporaryFrames::new(self.plan.get_dim())?;
        let mut usage = ClassUsage { class: class.to_owned(), ..Default::default() };
        // Frames are buffered until the subsampling factor is known.
        let mut pending_frames = Vec::new();
        for_each_in_order(recordings.len(), 3, read_recording, |index, audio_result| {
            let voiced_count = audio_result?.map(|(voiced_count, frames)| {
                pending_frames.push(frames);
                voiced_count
            });
            self.record_usage(&mut usage, recordings.len(), voiced_count);
            if usage.select_subsample() == DEFAULT_SUBSAMPLE || index + 1 == recordings.len() {
                subsample.get_or_init(|| usage.select_subsample());
            }
            let Some(&step) = subsample.get() else { return Ok::<_, TrainError>(()) };
            usage.subsample = step;
            for frames in pending_frames.drain(..) {
                usage.frame_count += store.append_frames(&match frames {
                    VoicedFrames::Subsampled(values) => values,
                    VoicedFrames::All(rows) => subsample_frames(&rows, step),
                })?;
            }
            Ok(())
        })?;
        Ok((store, usage))
    }
}
