//! Tags with probabilities, for each interval of a recording or for all of it.

use std::ops::Range;

use crate::decide::Segment;
use crate::decide::{
    Decision, Evidence, Pooling, PrefixSums, round_to_nanoseconds, to_log_odds, to_probability,
};
use crate::model::{Competition, Model};
use crate::settings::{SettingError, validate_range};

/// The pooling window of a model without pooling settings, in seconds.
const DEFAULT_WINDOW: f64 = 1.0;

/// A track's probability in a time interval.
#[derive(Debug, Clone, PartialEq)]
pub struct Tag {
    /// The track and the interval.
    pub segment: Segment,
    /// From 0 to 1. Those of exclusive tracks add up to at most 1.
    pub probability: f32,
    /// The same as log-odds, which keep their order where probabilities round to 0 or 1.
    pub log_odds: f32,
}

fn get_tag_pooling(decision: &Decision) -> Pooling {
    let default = || Pooling { context: DEFAULT_WINDOW, ..Pooling::default() };
    decision.pooling.clone().unwrap_or_else(default)
}

struct Tagger<'a> {
    model: &'a Model,
    pooling: Pooling,
    log_priors: Vec<f32>,
    vote_sums: PrefixSums,
}

impl<'a> Tagger<'a> {
    fn new(model: &'a Model, evidence: &Evidence) -> Self {
        let decision = model.decision();
        let pooling = get_tag_pooling(decision);
        let vote_sums = pooling.accumulate_votes(evidence, decision.overlap);
        Self { model, pooling, log_priors: decision.compute_log_priors(), vote_sums }
    }

    fn to_frame_range(&self, start: f64, end: f64) -> Range<usize> {
        let frame = |time: f64| (time / self.model.get_frame_shift()).round() as usize;
        frame(start)..frame(end)
    }

    /// Each track's log-odds from the window of `seconds` around `centre`.
    fn compute_window_log_odds(&self, centre: f64, seconds: f64) -> Vec<f32> {
        let frames = self.to_frame_range(centre - seconds / 2.0, centre + seconds / 2.0);
        let scale = self.pooling.compute_scale(seconds);
        let row: Vec<f32> =
            self.vote_sums.compute_means(&frames).map(|mean| mean * scale).collect();
        self.model.decision().compute_posterior_log_odds(&self.log_priors, &row)
    }

    /// The intervals of `hop` seconds that have a voiced frame, with their log-odds.
    fn score_intervals(
        &self,
        hop: f64,
        duration: f64,
    ) -> impl Iterator<Item = (f64, f64, Vec<f32>)> {
        let time = move |index: u64| round_to_nanoseconds(index as f64 * hop).min(duration);
        (0..(duration / hop).ceil() as u64)
            .map(move |index| (time(index), time(index + 1)))
            .filter(|&(start, end)| {
                self.vote_sums.count_frames(&self.to_frame_range(start, end)) > 0
            })
            .map(move |(start, end)| {
                (
                    start,
                    end,
                    self.compute_window_log_odds(
                        (start + end) / 2.0,
                        self.pooling.context.max(hop),
                    ),
                )
            })
    }

    /// The tracks that `filter` accepts, the most probable first.
    fn rank_tags(
        &self,
        start: f64,
        end: f64,
        row: &[f32],
        filter: fn(f32, f32) -> bool,
    ) -> Vec<Tag> {
        let mut tags: Vec<Tag> = (self.model.decision().tracks.iter().zip(row))
            .filter(|(track, log_odds)| filter(**log_odds, to_log_odds(track.threshold)))
            .map(|(track, &log_odds)| Tag {
                segment: Segment::new(start, end, &track.name),
                probability: to_probability(log_odds),
                log_odds,
            })
            .collect();
        tags.sort_by(|a, b| b.log_odds.total_cmp(&a.log_odds));
        tags
    }
}

impl Model {
    /// Fails if `hop` is out of range, or if no tag of that length can pass a threshold.
    pub fn validate_hop(&self, hop: f64) -> Result<(), SettingError> {
        validate_range("hop", hop, self.get_frame_shift()..=86400.0)?;
        self.check_thresholds(|decision| {
            let pooling = get_tag_pooling(decision);
            let window = pooling.context.max(hop);
            self.compute_bounds(decision, Some((&pooling, window)), Competition::AllCompetitors)
        })
    }

    /// Returns the tracks above their thresholds for each `hop` seconds of `evidence`. Each
    /// interval is scored on a centred window of the model's context, or of `hop` if that is
    /// longer.
    pub fn compute_tags(
        &self,
        evidence: &Evidence,
        duration: f64,
        hop: f64,
    ) -> Result<Vec<Tag>, SettingError> {
        self.validate_hop(hop)?;
        let tagger = Tagger::new(self, evidence);
        let select_tags = |(start, end, row): (f64, f64, Vec<f32>)| {
            tagger.rank_tags(start, end, &row, |log_odds, threshold| log_odds > threshold)
        };
        Ok(tagger.score_intervals(hop, duration).flat_map(select_tags).collect())
    }

    /// Every track as a tag of the whole recording, the most probable first; none if it is silent.
    ///
    /// With exclusive tracks and no background, all evidence is averaged. Otherwise each track has
    /// its maximum probability over all windows.
    pub fn compute_clip_tags(&self, evidence: &Evidence, duration: f64) -> Vec<Tag> {
        let tagger = Tagger::new(self, evidence);
        let row = if self.decision().overlap || self.decision().background.is_some() {
            let hop = (tagger.pooling.context / 2.0).max(self.get_frame_shift());
            let rows = tagger.score_intervals(hop, duration).map(|(.., row)| row);
            rows.reduce(|maxima, row| maxima.iter().zip(row).map(|(a, b)| a.max(b)).collect())
        } else {
            evidence
                .voiced
                .contains(&true)
                .then(|| tagger.compute_window_log_odds(duration / 2.0, duration))
        };
        tagger.rank_tags(0.0, duration, &row.unwrap_or_default(), |_, _| true)
    }
}
