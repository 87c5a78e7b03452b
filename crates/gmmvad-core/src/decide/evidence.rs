//! Per-frame scores, before priors and thresholds.

use crate::features::Frames;

/// The output of scoring, from which segments can be computed under any priors and rules.
#[derive(Debug, Clone, PartialEq)]
pub struct Evidence {
    /// A row for each frame and a column for each track and any background: log-likelihoods for
    /// exclusive tracks, and log-likelihood ratios for overlapping ones.
    pub values: Frames,
    /// Whether each frame passed the energy VAD and is not digitally silent.
    pub voiced: Vec<bool>,
}

impl Evidence {
    /// Creates empty evidence.
    pub fn new(column_count: usize) -> Self {
        Self { values: Frames::new(column_count), voiced: Vec::new() }
    }

    /// Each frame's row, or `None` where it is not voiced.
    pub fn iter_voiced_rows(&self) -> impl Iterator<Item = Option<&[f32]>> {
        self.values.iter_rows().zip(&self.voiced).map(|(row, voiced)| voiced.then_some(row))
    }

    /// Appends the frames of `other`, which must have the same column count.
    pub fn append(&mut self, other: &Self) {
        self.values.values.extend_from_slice(other.values.as_slice());
        self.voiced.extend_from_slice(&other.voiced);
    }

    /// Truncates to `frame_count`, or repeats the last frame up to it.
    pub(crate) fn resize(&mut self, frame_count: usize) {
        let last = self
            .values
            .iter_rows()
            .last()
            .map_or_else(|| vec![0.0; self.values.get_dim()], <[f32]>::to_vec);
        self.values.values.extend(last.repeat(frame_count.saturating_sub(self.voiced.len())));
        self.values.values.truncate(frame_count * last.len());
        self.voiced.resize(frame_count, self.voiced.last() == Some(&true));
    }

    /// Removes all frames.
    pub fn clear(&mut self) {
        self.values.values.clear();
        self.voiced.clear();
    }
}
