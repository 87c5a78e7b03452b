//! The range of each track's probability, and the rejection of thresholds outside it.
//!
//! Pooling limits the evidence of a frame, and a cascade's output may be a projection of
//! bounded posteriors alone. Under either, a probability has a maximum below 1 that depends on the priors.

use std::ops::RangeInclusive;

use super::{Model, ModelError, Scoring};
use crate::decide::{Decision, Evidence, Pooling, Track, to_log_odds, to_probability};
use crate::settings::SettingError;

/// What the posterior of an exclusive track is compared with.
#[derive(Clone, Copy)]
pub(crate) enum Competition {
    /// The largest other posterior, as in detection.
    BestCompetitor,
    /// The sum of the other posteriors, as in tagging.
    AllCompetitors,
}

/// For each track, bounds on the log-odds of a voiced frame.
type Bounds = Vec<RangeInclusive<f32>>;

impl Model {
    /// As [`with_decision`](Self::with_decision), for a model that is used only for tags. Their
    /// range depends on the hop, so tagging checks the thresholds instead.
    pub fn with_tag_decision(&self, decision: Decision) -> Result<Self, ModelError> {
        Self::from_prepared(self.prepared.clone(), decision)
    }

    /// The bounds under `decision`, with evidence pooled over a window of the given seconds.
    pub(crate) fn compute_bounds(
        &self,
        decision: &Decision,
        pooling: Option<(&Pooling, f64)>,
        competition: Competition,
    ) -> Bounds {
        let (limit, scale) = pooling.map_or((f32::INFINITY, 1.0), |(pooling, window)| {
            (pooling.limit, pooling.compute_scale(window))
        });
        let (log_priors, mut prior_log_odds) = (decision.compute_log_priors(), Vec::new());
        let mut neutral = Evidence::new(decision.get_column_count());
        neutral.values.values.resize(decision.get_column_count(), 0.0);
        neutral.voiced.push(true);
        match competition {
            Competition::BestCompetitor => {
                decision.compute_log_odds(&log_priors, &neutral, &mut prior_log_odds)
            }
            Competition::AllCompetitors => {
                prior_log_odds =
                    decision.compute_posterior_log_odds(&log_priors, neutral.values.as_slice())
            }
        }
        let compute_track_bounds = |(track, &prior): (usize, &f32)| {
            let max_evidence = match self.get_scoring() {
                Scoring::Cascade(cascade) => cascade.get_max_evidence(track).clamp(-limit, limit),
                _ => limit,
            };
            prior - scale * limit..=prior + scale * max_evidence
        };
        prior_log_odds[..decision.tracks.len()]
            .iter()
            .enumerate()
            .map(compute_track_bounds)
            .collect()
    }

    fn compute_detection_bounds(&self, decision: &Decision) -> Bounds {
        let pooling = decision.pooling.as_ref().map(|pooling| (pooling, pooling.context));
        self.compute_bounds(decision, pooling, Competition::BestCompetitor)
    }

    /// An error for each track whose segments can never start or never end.
    pub fn list_unreachable_thresholds(&self) -> Vec<SettingError> {
        let bounds = self.compute_detection_bounds(&self.decision);
        let check = |(track, bounds)| check_track(&self.decision, track, bounds).err();
        bounds.iter().enumerate().filter_map(check).collect()
    }

    pub(super) fn check_detection_thresholds(&self) -> Result<(), SettingError> {
        self.check_thresholds(|decision| self.compute_detection_bounds(decision))
    }

    /// Fails if a threshold lies outside its bounds, unless the model was stored with that fault:
    /// training may find that a rare class is never probable, and the other classes remain usable.
    pub(crate) fn check_thresholds(
        &self,
        compute_bounds: impl Fn(&Decision) -> Bounds,
    ) -> Result<(), SettingError> {
        let stored = &self.prepared.stored_decision;
        let stored_bounds = compute_bounds(stored);
        for (track, bounds) in compute_bounds(&self.decision).iter().enumerate() {
            let is_stored_fault = stored_bounds.get(track).is_some_and(|bounds| {
                stored.tracks[track].threshold == self.decision.tracks[track].threshold
                    && check_track(stored, track, bounds).is_err()
            });
            if !is_stored_fault {
                check_track(&self.decision, track, bounds)?;
            }
        }
        Ok(())
    }
}

fn check_track(
    decision: &Decision,
    track: usize,
    bounds: &RangeInclusive<f32>,
) -> Result<(), SettingError> {
    let Track { name, prior, threshold } = &decision.tracks[track];
    // Either value disables the track on purpose.
    if *prior == 0.0 || *threshold == 1.0 {
        return Ok(());
    }
    let [minimum, maximum] = [*bounds.start(), *bounds.end()];
    if to_log_odds(*threshold) >= maximum {
        let message = format!(
            "is unreachable: it is {threshold}, but with this model, context and priors the \
             probability is at most {}; lower the threshold or raise the prior, or disable the track \
             with the threshold 1",
            to_probability(maximum)
        );
        return Err(SettingError::new(format!("the threshold of {name}"), message));
    }
    let release = decision.rules.compute_release_threshold(*threshold);
    if to_log_odds(release) < minimum && minimum <= to_log_odds(*threshold) {
        let message = format!(
            "is too large: a segment of {name} would end at the probability {release}, but with \
             this model, context and priors the probability is at least {}",
            to_probability(minimum)
        );
        return Err(SettingError::new("hysteresis", message));
    }
    Ok(())
}
