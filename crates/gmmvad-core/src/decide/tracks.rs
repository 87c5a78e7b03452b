//! Named output tracks, and how priors turn evidence into their probabilities.

use serde::{Deserialize, Serialize};

use super::{EnergySettings, Evidence, Pooling, SegmentRules};
use crate::settings::{SettingError, validate_range};

/// One kind of sound that a model reports.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Track {
    /// The label of its segments.
    pub name: String,
    /// The prior probability.
    pub prior: f32,
    /// A segment starts where its probability exceeds this.
    pub threshold: f32,
}

impl Track {
    /// A track with the threshold 0.5.
    pub fn new(name: impl Into<String>, prior: f32) -> Self {
        Self { name: name.into(), prior, threshold: 0.5 }
    }
}

/// Everything between evidence and segments. Changing it needs no training.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Decision {
    /// Whether tracks may hold at once. If not, each frame goes to the most probable one.
    pub overlap: bool,
    /// The outputs, in the order of the scores' columns.
    pub tracks: Vec<Track>,
    /// The prior of none of the exclusive tracks. That class is the last column of the evidence,
    /// and is not reported.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub background: Option<f32>,
    /// How evidence is averaged over time. If `None`, frames are decided independently.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub pooling: Option<Pooling>,
    /// The energy VAD that a frame must pass to belong to any track.
    pub energy: Option<EnergySettings>,
    /// Whether the energy model analyses audio below its sample rate at the audio's own rate, as
    /// Kaldi does. Upsampling would raise every log-energy. A cascade without cepstra does so at
    /// half its rate, which is faster and gives nearly the scores of the upsampled audio.
    #[serde(default, rename = "avoid-upsampling", skip_serializing_if = "std::ops::Not::not")]
    pub avoid_upsampling: bool,
    /// How frames become segments.
    pub rules: SegmentRules,
}

impl Decision {
    /// Fails if a setting is invalid for scores that are `frame_shift` seconds apart.
    pub fn validate(&self, frame_shift: f64) -> Result<(), SettingError> {
        validate_range("the number of tracks", self.tracks.len(), 1..=1000)?;
        for (index, Track { name, prior, threshold }) in self.tracks.iter().enumerate() {
            if name.is_empty() || self.track(name)? != index {
                return Err(SettingError::new(
                    format!("track {name:?}"),
                    "must have a unique, non-empty name",
                ));
            }
            validate_range(&format!("the prior of {name}"), *prior, 0.0..=1.0)?;
            validate_range(&format!("the threshold of {name}"), *threshold, 0.0..=1.0)?;
        }
        if self.tracks.iter().all(|track| track.prior == 0.0) {
            return Err(SettingError::new("priors", "must not all be 0"));
        }
        validate_range("the prior of the background", self.background.unwrap_or(0.0), 0.0..=1.0)?;
        self.pooling.as_ref().map_or(Ok(()), Pooling::validate)?;
        self.energy.as_ref().map_or(Ok(()), EnergySettings::validate)?;
        self.rules.validate(frame_shift)
    }

    /// The columns of the evidence: the tracks, and any background.
    pub fn get_column_count(&self) -> usize {
        self.tracks.len() + usize::from(self.background.is_some())
    }

    /// The tracks' names, in order.
    pub fn get_track_names(&self) -> Vec<String> {
        self.tracks.iter().map(|track| track.name.clone()).collect()
    }

    /// The index of the track called `name`, in any letter case unless two differ only in case.
    pub fn track(&self, name: &str) -> Result<usize, SettingError> {
        let exact = self.tracks.iter().position(|track| track.name == name);
        exact
            .or_else(|| self.tracks.iter().position(|track| track.name.eq_ignore_ascii_case(name)))
            .ok_or_else(|| {
                let message = format!(
                    "is not a track of this model: it has {}",
                    self.get_track_names().join(", ")
                );
                SettingError::new(format!("{name:?}"), message)
            })
    }

    /// Sets the prior of the track called `name`.
    pub fn set_prior(&mut self, name: &str, prior: f32) -> Result<(), SettingError> {
        self.track(name).map(|track| self.tracks[track].prior = prior)
    }

    /// Returns the log prior of each column, or its log-odds if tracks overlap.
    pub fn compute_log_priors(&self) -> Vec<f32> {
        let get_denominator = |prior: f32| if self.overlap { 1.0 - prior } else { 1.0 };
        let priors = self.tracks.iter().map(|track| track.prior).chain(self.background);
        priors.map(|prior| (prior / get_denominator(prior)).ln()).collect()
    }

    /// Turns one row of evidence into probabilities, which add up to 1 where tracks are exclusive.
    pub fn compute_posteriors(&self, log_priors: &[f32], row: &mut [f32]) {
        row.iter_mut().zip(log_priors).for_each(|(value, prior)| *value += prior);
        if self.overlap {
            return row.iter_mut().for_each(|value| *value = crate::simd::sigmoid(*value));
        }
        let best = row.iter().copied().fold(f32::MIN, f32::max);
        row.iter_mut().for_each(|value| *value = (*value - best).exp());
        let total: f32 = row.iter().sum();
        row.iter_mut().for_each(|value| *value /= total);
    }

    /// Each column's log-odds for one `row` of evidence. An exclusive one competes with all the others.
    pub(crate) fn compute_posterior_log_odds(&self, log_priors: &[f32], row: &[f32]) -> Vec<f32> {
        let joint: Vec<f32> =
            row.iter().zip(log_priors).map(|(value, prior)| value + prior).collect();
        if self.overlap {
            return joint;
        }
        // The log-sum-exp of the columns before each one and of those after it. Subtracting a
        // column from the total instead would cancel where that column dominates.
        let accumulate = |total: &mut f64, &value: &f32| {
            Some(std::mem::replace(total, add_logarithms(*total, value.into())))
        };
        let before = joint.iter().scan(f64::NEG_INFINITY, accumulate);
        let after: Vec<f64> = joint.iter().rev().scan(f64::NEG_INFINITY, accumulate).collect();
        let competitors = before
            .zip(after.into_iter().rev())
            .map(|(before, after)| add_logarithms(before, after));
        joint
            .iter()
            .zip(competitors)
            .map(|(&value, competitors)| (f64::from(value) - competitors) as f32)
            .collect()
    }

    /// Replaces `out` with the log-odds of each frame and track, without pooling; minus infinity
    /// where the frame is not voiced. An exclusive track gets its log posterior minus the largest other one.
    pub(crate) fn compute_log_odds(
        &self,
        log_priors: &[f32],
        evidence: &Evidence,
        out: &mut Vec<f32>,
    ) {
        let width = self.get_column_count();
        out.clear();
        out.extend_from_slice(evidence.values.as_slice());
        for row in out.chunks_exact_mut(width) {
            row.iter_mut().zip(log_priors).for_each(|(value, prior)| *value += prior);
            if !self.overlap {
                let lowest = (f32::MIN, f32::MIN);
                let (best, second) = row.iter().fold(lowest, |(best, second), &value| {
                    (best.max(value), second.max(best.min(value)))
                });
                row.iter_mut()
                    .for_each(|value| *value -= if *value == best { second } else { best });
            }
        }
        for (row, _) in
            out.chunks_exact_mut(width).zip(&evidence.voiced).filter(|(_, is_voiced)| !**is_voiced)
        {
            row.fill(f32::NEG_INFINITY);
        }
        if self.background.is_some() {
            let mut columns = (0..width).cycle();
            out.retain(|_| columns.next() != Some(width - 1));
        }
    }
}

/// `ln(exp(first) + exp(second))`, without overflow.
fn add_logarithms(first: f64, second: f64) -> f64 {
    let (low, high) = (first.min(second), first.max(second));
    if low == f64::NEG_INFINITY { high } else { high + (low - high).exp().ln_1p() }
}
