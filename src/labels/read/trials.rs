//! Trial scores in the format of Kaldi's `compute-eer`.

use std::path::Path;

use super::rows::Row;
use super::scores::parse_score;
use super::text_file::{TextFile, quote_text};
use super::times::is_number;
use crate::labels::{LabelError, Score, TrialScores};

/// Parses the last two cells: the score, and whether the trial is a target.
fn parse_trial(row: &Row) -> (Option<Score>, Option<bool>) {
    let last = row.len().max(2) - 1;
    let is_type = |name: &str| row.get(last).eq_ignore_ascii_case(name);
    let has_type = ["target", "nontarget", "non-target"].into_iter().any(is_type);
    (parse_score(row.get(last - 1)).ok(), has_type.then(|| is_type("target")))
}

/// Reads the input of Kaldi's `compute-eer`, lines of `score target` or `score nontarget`, from a file or
/// from `-`. Names of the trial may precede those two fields.
pub fn read_trials(path: &Path) -> Result<TrialScores, LabelError> {
    let input = TextFile::read(path)?;
    let separator = input.detect_separator(|row| matches!(parse_trial(row), (Some(_), Some(_))));
    let mut trials = TrialScores::default();
    input.split_rows(separator).visit_data_rows(|row| {
        match parse_trial(row) {
            (Some(score), Some(is_target)) => trials.push(score, is_target),
            // A title or a header.
            (None, None) if trials == TrialScores::default() && !is_number(row.get(0)) => {}
            _ => {
                let actual = quote_text(&row.iter().collect::<Vec<_>>().join(" "));
                return Err(format!(
                    "expected a number and then `target` or `nontarget`, got {actual}"
                ));
            }
        }
        Ok(())
    })?;
    if trials == TrialScores::default() {
        let message = "holds no trial; expected lines of `score target` and `score nontarget`";
        return Err(input.make_error(message));
    }
    Ok(trials)
}
