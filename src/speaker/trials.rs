//! Lists of trials, and their scores.

use std::collections::{BTreeMap, BTreeSet, HashMap};
use std::fmt;
use std::path::Path;

use super::data::read_matrices;
use super::{Method, SpeakerError, System, create_input_error};
use crate::audio::split_table_lines;
use crate::corpus::read_speakers;
use crate::diagnostic::format_name_list;
use crate::files::read_text;
use crate::{Diagnostic, InvalidInput, Reporter};

/// A pair of an enrolled speaker and a test utterance.
#[derive(Debug, Clone, PartialEq)]
pub struct Trial {
    /// The enrolled speaker.
    pub speaker: String,
    /// The test utterance.
    pub test: String,
    /// Whether the test is of that speaker, if known.
    pub is_target: Option<bool>,
}

/// A trial with its score. It displays as a line of a scores file.
#[derive(Debug, Clone, PartialEq)]
pub struct ScoredTrial {
    /// The trial.
    pub trial: Trial,
    /// Higher for a likelier target; minus infinity if the test has no i-vector.
    pub score: f64,
}

impl fmt::Display for ScoredTrial {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        let Trial { speaker, test, is_target } = &self.trial;
        let label =
            is_target.map_or("", |is_target| if is_target { " target" } else { " nontarget" });
        write!(out, "{speaker} {test} {}{label}", self.score)
    }
}

fn parse_trial(speaker: &str, test: &str, label: Option<&str>) -> Option<Trial> {
    let is_target = match label.map(str::to_lowercase).as_deref() {
        None => None,
        Some("target") => Some(true),
        Some("nontarget" | "non-target") => Some(false),
        Some(_) => return None,
    };
    Some(Trial { speaker: speaker.to_owned(), test: test.to_owned(), is_target })
}

fn read_lines<T>(
    path: &Path,
    expected: &str,
    mut parse: impl FnMut(&[&str]) -> Option<T>,
) -> Result<Vec<T>, SpeakerError> {
    let create_error = |line| InvalidInput::at_line(path, line, format!("expected {expected}"));
    let rows: Vec<T> = split_table_lines(&read_text(path)?)
        .map(|(line, words)| parse(&words).ok_or_else(|| create_error(line)))
        .collect::<Result<_, _>>()?;
    if rows.is_empty() {
        return Err(create_input_error(path.display(), "it has no trials"));
    }
    Ok(rows)
}

/// Reads Kaldi's `trials`: a speaker, a test utterance, and optionally `target` or `nontarget`.
pub fn read_trials(path: &Path) -> Result<Vec<Trial>, SpeakerError> {
    let expected = "a speaker, a test utterance and, on every line or on none, target or nontarget, \
                    with spaces between them and no heading above";
    let mut width = None;
    read_lines(path, expected, |words| match *words {
        _ if *width.get_or_insert(words.len()) != words.len() => None,
        [speaker, test] => parse_trial(speaker, test, None),
        [speaker, test, label] => parse_trial(speaker, test, Some(label)),
        _ => None,
    })
}

/// Reads the scores of trials that are labelled target or nontarget.
pub fn read_scores(path: &Path) -> Result<Vec<ScoredTrial>, SpeakerError> {
    let expected = "a speaker, a test utterance, a score and target or nontarget, with spaces \
                    between them and no heading above";
    read_lines(path, expected, |words| {
        let &[speaker, test, score, label] = words else { return None };
        let score = score.parse().ok().filter(|score: &f64| !score.is_nan())?;
        Some(ScoredTrial { trial: parse_trial(speaker, test, Some(label))?, score })
    })
}

/// Utterances' i-vectors, each with its speaker.
#[derive(Debug, Clone)]
pub struct Ivectors(Vec<(String, Vec<f32>)>);

impl Ivectors {
    /// Reads an ark of `system`'s i-vectors. Without `utt2spk`, the speaker is the utterance id.
    pub fn read(ark: &Path, utt2spk: Option<&Path>, system: &System) -> Result<Self, SpeakerError> {
        let (id_file, system_id) = system.get_id_file(ark);
        if id_file.is_file() && read_text(&id_file)?.trim() != system_id.trim() {
            let message = "another system made these i-vectors; extract them again";
            return Err(create_input_error(ark.display(), message));
        }
        let (entries, dim) = (read_matrices(ark)?, system.extractor.get_dim());
        let ids = entries.iter().map(|(id, _)| &id[..]);
        let speakers =
            utt2spk.map(|path| read_speakers(path, ids)).transpose()?.unwrap_or_default();
        let labelled = entries.into_iter().map(|(id, frames)| {
            if (frames.len(), frames.get_dim()) != (1, dim) {
                let message = format!("{id} is not one of this system's i-vectors of {dim} values");
                return Err(create_input_error(ark.display(), message));
            }
            Ok((speakers.get(&id).cloned().unwrap_or(id), frames.values))
        });
        labelled.collect::<Result<_, _>>().map(Self)
    }
}

/// Scores `trials` in order, and reports counts of the irregular ones.
///
/// A trial of a speaker who is not enrolled is left out. One whose test has no i-vector is
/// rejected.
pub fn score_trials(
    system: &System,
    enrolment: &Ivectors,
    tests: &Ivectors,
    trials: Vec<Trial>,
    method: Method,
    reporter: &dyn Reporter,
) -> Vec<ScoredTrial> {
    let mut grouped = BTreeMap::<&str, Vec<&[f32]>>::new();
    enrolment.0.iter().for_each(|(name, ivector)| grouped.entry(name).or_default().push(ivector));
    let speakers: HashMap<_, _> = grouped
        .iter()
        .map(|(&name, ivectors)| (name, system.enrol_speaker(ivectors, method)))
        .collect();
    let project = |ivector| (ivector, system.project_ivector(ivector, method));
    let tests: HashMap<_, _> =
        tests.0.iter().map(|(id, ivector)| (&id[..], project(&ivector[..]))).collect();

    let (trial_count, mut scored) = (trials.len(), Vec::new());
    let (mut unknown, mut silent, mut enrolled) = (Vec::new(), Vec::new(), Vec::new());
    for trial in trials {
        let score = match (speakers.get(&trial.speaker[..]), tests.get(&trial.test[..])) {
            (Some(speaker), Some((ivector, projected))) => {
                if grouped[&trial.speaker[..]].contains(ivector) {
                    enrolled.push(trial.test.clone());
                }
                speaker.score(projected)
            }
            (Some(_), None) => {
                silent.push(trial.test.clone());
                f64::NEG_INFINITY
            }
            (None, _) => {
                unknown.push(trial.speaker);
                continue;
            }
        };
        scored.push(ScoredTrial { trial, score });
    }
    let warnings = [
        (
            enrolled,
            "test an utterance that their speaker was enrolled on, which biases the EER down",
        ),
        (unknown, "name a speaker who is not enrolled, and are left out"),
        (
            silent,
            "name a test with no i-vector, as it has no speech or is absent, and are rejected",
        ),
    ];
    for (names, description) in warnings.into_iter().filter(|(names, _)| !names.is_empty()) {
        let list = format_name_list(&Vec::from_iter(BTreeSet::from_iter(&names)));
        let message = format!("{} of {trial_count} trials {description}: {list}", names.len());
        reporter.report(&Diagnostic::warning(message));
    }
    scored
}
