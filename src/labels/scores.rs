//! The frame scores of recordings.

use std::collections::BTreeMap;

use super::{Score, Segment, Spans};
use crate::runs::find_runs;

/// Frame scores by recording id.
pub type Scores = BTreeMap<String, FrameScores>;

/// The scores of one recording's evenly spaced frames.
#[derive(Clone, Debug, PartialEq)]
pub struct FrameScores {
    /// The start of the first frame, in seconds.
    pub start: f64,
    /// Seconds from one frame to the next.
    pub frame_shift: f64,
    /// For each class, one score per frame.
    pub classes: BTreeMap<String, Vec<Score>>,
}

impl FrameScores {
    /// The number of frames.
    pub fn count_frames(&self) -> usize {
        self.classes.values().next().map_or(0, Vec::len)
    }

    /// Returns the start of frame `index`, to the microsecond, so that it equals the time as printed.
    pub fn get_frame_start(&self, index: usize) -> f64 {
        ((self.start + index as f64 * self.frame_shift) * 1e6).round() / 1e6
    }

    /// For each frame, whether its centre lies in `spans`.
    pub fn compute_mask(&self, spans: &Spans) -> Vec<bool> {
        spans.compute_mask(self.start, self.frame_shift, self.count_frames())
    }

    /// The runs of frames whose score is at least `threshold`, as segments.
    pub fn find_segments(&self, threshold: Score) -> Vec<Segment> {
        let mut segments = Vec::new();
        for (class, scores) in &self.classes {
            let runs = find_runs(0..scores.len(), 0, |frame| scores[frame] >= threshold);
            segments.extend(runs.iter().map(|run| {
                Segment::new(self.get_frame_start(run.start), self.get_frame_start(run.end), class)
            }));
        }
        segments
    }

    /// Renames or drops classes. Merged classes keep their highest score in each frame.
    pub fn rename_classes(&mut self, map_class: impl Fn(&str) -> Option<String>) {
        for (class, scores) in std::mem::take(&mut self.classes) {
            let Some(name) = map_class(&class) else { continue };
            match self.classes.get_mut(&name) {
                Some(merged) => merged
                    .iter_mut()
                    .zip(scores)
                    .for_each(|(merged, score)| *merged = score.max(*merged)),
                None => drop(self.classes.insert(name, scores)),
            }
        }
    }
}
