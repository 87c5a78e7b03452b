//! A whole recording's class, by a majority vote of its frames.

use crate::decide::{Decision, Evidence, Pooler, to_log_odds};
use crate::model::Model;

/// The outcome of a vote.
#[derive(Debug, Clone, PartialEq)]
pub struct Classification {
    /// The track with the most votes, or `None` if no frame voted.
    pub label: Option<String>,
    /// Its fraction of the voiced frames.
    pub score: f64,
}

/// Counts a vote for the most probable track of each voiced frame, if it exceeds its threshold.
pub struct Classifier<'a> {
    pooler: Pooler,
    votes: VoteCounter<'a>,
}

struct VoteCounter<'a> {
    decision: &'a Decision,
    log_priors: Vec<f32>,
    /// Each track's threshold as log-odds.
    thresholds: Vec<f32>,
    log_odds: Vec<f32>,
    vote_counts: Vec<u64>,
    voiced_count: u64,
}

impl VoteCounter<'_> {
    fn add_votes(&mut self, evidence: &Evidence) {
        self.decision.compute_log_odds(&self.log_priors, evidence, &mut self.log_odds);
        self.voiced_count += evidence.iter_voiced_rows().flatten().count() as u64;
        for row in self.log_odds.chunks_exact(self.thresholds.len()) {
            let candidates = (0..row.len()).filter(|&track| row[track] > self.thresholds[track]);
            if let Some(best) = candidates.max_by(|&a, &b| row[a].total_cmp(&row[b])) {
                self.vote_counts[best] += 1;
            }
        }
    }
}

impl<'a> Classifier<'a> {
    /// Starts a recording.
    pub fn new(model: &'a Model) -> Self {
        let decision = model.decision();
        let votes = VoteCounter {
            decision,
            log_priors: decision.compute_log_priors(),
            thresholds: decision.tracks.iter().map(|track| to_log_odds(track.threshold)).collect(),
            log_odds: Vec::new(),
            vote_counts: vec![0; decision.tracks.len()],
            voiced_count: 0,
        };
        Self { pooler: Pooler::new(decision, model.get_frame_shift()), votes }
    }

    /// Counts the votes of the next frames.
    pub fn push(&mut self, evidence: &Evidence) {
        self.votes.add_votes(self.pooler.push(evidence));
    }

    /// Ends the recording, and returns the track with the most votes.
    pub fn finish(mut self) -> Classification {
        self.votes.add_votes(self.pooler.finish());
        let VoteCounter { decision, vote_counts, voiced_count, .. } = self.votes;
        let tracks = decision.tracks.iter().zip(vote_counts).rev();
        let winner = tracks.max_by_key(|&(_, count)| count).filter(|&(_, count)| count > 0);
        Classification {
            label: winner.map(|(track, _)| track.name.clone()),
            score: winner.map_or(0.0, |(_, count)| count as f64 / voiced_count as f64),
        }
    }
}
