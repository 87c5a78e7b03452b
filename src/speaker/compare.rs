//! Equal error rates of several systems on one list of trials, with paired intervals.

use std::cmp::Reverse;
use std::collections::{HashMap, HashSet};
use std::path::Path;

use rayon::prelude::*;

use super::{ScoredTrial, SpeakerError, create_input_error, read_scores};
use crate::corpus::read_speakers;
use crate::eval::bootstrap::{compute_interval, generate_resamples};
use crate::eval::{Estimate, OperatingPoint, Roc};
use crate::labels::Score;

const RESAMPLE_COUNT: usize = 1000;

/// One system's results. Rates are fractions from 0 to 1.
#[derive(Debug, Clone)]
pub struct Comparison {
    /// The equal error rate.
    pub eer: Estimate,
    /// The relative EER reduction from the first system; `None` for the first itself, and if its
    /// EER is 0.
    pub improvement: Option<Estimate>,
    /// The number of target trials.
    pub targets: usize,
    /// The number of non-target trials.
    pub nontargets: usize,
    /// The test utterances that had no i-vector.
    pub silent_test_count: usize,
}

/// Returns the person indices of each trial's speaker and test, and the number of people.
///
/// A target trial shows that its speaker and its test are one person. `utt2spk` adds that two
/// tests are, and so their speakers.
fn assign_person_indices(
    trials: &[ScoredTrial],
    utt2spk: &HashMap<String, String>,
) -> (Vec<[usize; 2]>, usize) {
    let (mut speaker_identities, mut test_identities) = (HashMap::new(), HashMap::new());
    for ScoredTrial { trial, .. } in
        trials.iter().filter(|scored| scored.trial.is_target == Some(true))
    {
        let known = test_identities.get(&trial.test).copied().or(utt2spk.get(&trial.test));
        let person =
            *speaker_identities.entry(&trial.speaker).or_insert(known.unwrap_or(&trial.speaker));
        test_identities.entry(&trial.test).or_insert(person);
    }
    let mut indices = HashMap::new();
    let pairs = trials.iter().map(|ScoredTrial { trial, .. }| {
        let speaker = speaker_identities.get(&trial.speaker).copied().unwrap_or(&trial.speaker);
        let test = test_identities.get(&trial.test).copied().or(utt2spk.get(&trial.test));
        [speaker, test.unwrap_or(&trial.test)].map(|name| {
            let next = indices.len();
            *indices.entry(name).or_insert(next)
        })
    });
    (pairs.collect(), indices.len())
}

/// Returns the EER with each person repeated `weights` times. `ranked` is in descending score
/// order.
fn compute_weighted_eer(ranked: &[(Score, bool, [usize; 2])], weights: &[u32]) -> Option<f64> {
    let mut point = OperatingPoint { threshold: Score::INFINITY, hits: 0, false_alarms: 0 };
    let mut points = vec![point];
    for tied in ranked.chunk_by(|a, b| a.0 == b.0) {
        let before = point;
        for &(score, is_target, [speaker, test]) in tied {
            let other = if speaker == test { 1 } else { weights[test] };
            let total = if is_target { &mut point.hits } else { &mut point.false_alarms };
            *total += u64::from(weights[speaker]) * u64::from(other);
            point.threshold = score;
        }
        // A run of non-targets is a straight line, which needs only its ends.
        if point.hits > before.hits {
            points.extend([before, point]);
        }
    }
    points.push(point);
    Roc::from_points(points).map(|roc| roc.compute_eer().rate)
}

/// Compares files of scores for the same trials; the first is the baseline. The 95% intervals come
/// from a paired bootstrap over people. `utt2spk` is that of the tests.
pub fn compare_systems(
    files: &[&Path],
    utt2spk: Option<&Path>,
) -> Result<Vec<Comparison>, SpeakerError> {
    let Some(first) = files.first() else { return Ok(Vec::new()) };
    let baseline = read_scores(first)?;
    let utt2spk = utt2spk.map(|path| read_speakers(path, [])).transpose()?.unwrap_or_default();
    let (pairs, person_count) = assign_person_indices(&baseline, &utt2spk);
    let resamples: Vec<_> = generate_resamples(person_count, 0).take(RESAMPLE_COUNT).collect();

    let (mut results, mut reference) = (Vec::new(), None::<(f64, Vec<Option<f64>>)>);
    for path in files {
        let scores = read_scores(path)?;
        let trials = scores.iter().map(|scored| &scored.trial);
        if !trials.eq(baseline.iter().map(|scored| &scored.trial)) {
            let message = format!("its trials are not those of {}, in order", first.display());
            return Err(create_input_error(path.display(), message));
        }
        let create_entry = |(scored, &pair): (&ScoredTrial, _)| {
            (Score::from(scored.score), scored.trial.is_target == Some(true), pair)
        };
        let mut ranked: Vec<_> = scores.iter().zip(&pairs).map(create_entry).collect();
        ranked.sort_by_key(|trial| Reverse(trial.0));
        let eer = compute_weighted_eer(&ranked, &vec![1; person_count]).ok_or_else(|| {
            create_input_error(path.display(), "an EER needs targets and non-targets")
        })?;
        let resampled_eers: Vec<_> =
            resamples.par_iter().map(|weights| compute_weighted_eer(&ranked, weights)).collect();

        let compute_gain = |before: f64, after: f64| (before > 0.0).then(|| 1.0 - after / before);
        let improvement = reference.as_ref().and_then(|(before, baseline_eers)| {
            let gains = baseline_eers
                .iter()
                .zip(&resampled_eers)
                .filter_map(|(&a, &b)| compute_gain(a?, b?));
            let interval = compute_interval(gains.collect());
            Some(Estimate { value: compute_gain(*before, eer)?, interval })
        });
        let targets = ranked.iter().filter(|trial| trial.1).count();
        let rejected = scores.iter().filter(|scored| scored.score == f64::NEG_INFINITY);
        let silent_tests: HashSet<_> = rejected.map(|scored| &scored.trial.test).collect();
        let interval = compute_interval(resampled_eers.iter().flatten().copied().collect());
        results.push(Comparison {
            eer: Estimate { value: eer, interval },
            improvement,
            targets,
            nontargets: ranked.len() - targets,
            silent_test_count: silent_tests.len(),
        });
        reference.get_or_insert((eer, resampled_eers));
    }
    Ok(results)
}
