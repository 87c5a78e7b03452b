//! Frame decisions on Kaldi's frames, as `compute-vad` writes them.

use crate::SettingError;
use crate::features::FrameSettings;
use crate::labels::{Segment, Spans};
use crate::model::Model;

/// Kaldi's default frames: 25 ms every 10 ms.
#[derive(Clone, Debug)]
pub struct VadFrames {
    settings: FrameSettings,
    /// The model's time at the centre of the first frame.
    first_time: f64,
}

impl VadFrames {
    /// The frames of Kaldi's features under `--sample-frequency` and `--snip-edges`, for the
    /// segments of `model`.
    pub fn new(model: &Model, sample_rate: u32, snip_edges: bool) -> Result<Self, SettingError> {
        let settings = FrameSettings { sample_rate, snip_edges, ..FrameSettings::default() };
        settings.validate()?;
        let offset = settings.get_time_offset()
            - model.get_feature_plan().get_settings().frames.get_time_offset();
        Ok(Self { first_time: settings.get_shift_in_seconds() / 2.0 + offset, settings })
    }

    /// Returns 1 for each frame whose centre lies in `segments`, and 0 for the other frames of a
    /// recording of `duration` seconds.
    pub fn compute_decisions(&self, segments: &[Segment], duration: f64) -> Vec<f32> {
        let sample_count = (duration * f64::from(self.settings.sample_rate)).round() as u64;
        let shift = self.settings.get_shift_in_seconds();
        // The centre of the last frame may be the very end of the recording.
        let get_span = |segment: &Segment| {
            (segment.start, if segment.end < duration { segment.end } else { f64::INFINITY })
        };
        let spans: Spans = segments.iter().map(get_span).collect();
        let frame_count = self.settings.count_frames(sample_count) as usize;
        let mask = spans.compute_mask(self.first_time - shift / 2.0, shift, frame_count);
        mask.into_iter().map(f32::from).collect()
    }
}
