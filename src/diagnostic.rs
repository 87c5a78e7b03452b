//! Non-fatal diagnostics, and the error for input that cannot be used.

use std::fmt;
use std::path::PathBuf;

/// How much a [`Diagnostic`] matters.
#[derive(
    Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, serde::Serialize, serde::Deserialize,
)]
pub enum Severity {
    /// An assumption that was made, or input that was skipped.
    Note,
    /// A defect in the input that may affect the result.
    Warning,
}

/// A non-fatal diagnostic. It displays as its message.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, serde::Serialize, serde::Deserialize)]
pub struct Diagnostic {
    /// How much it matters.
    pub severity: Severity,
    /// The text, which names the file or recording where there is one.
    pub message: String,
}

impl Diagnostic {
    /// Returns a diagnostic of [`Severity::Note`].
    pub fn note(message: impl Into<String>) -> Self {
        Self { severity: Severity::Note, message: message.into() }
    }

    /// Returns a diagnostic of [`Severity::Warning`].
    pub fn warning(message: impl Into<String>) -> Self {
        Self { severity: Severity::Warning, message: message.into() }
    }
}

impl fmt::Display for Diagnostic {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.message)
    }
}

/// Receives the diagnostics and progress of a long job, from any thread. `()` discards them.
///
/// A call that returns promptly returns its diagnostics with its result instead.
pub trait Reporter: Sync {
    /// Receives one diagnostic.
    fn report(&self, diagnostic: &Diagnostic);

    /// Receives each of `diagnostics`.
    fn report_all(&self, diagnostics: &[Diagnostic]) {
        diagnostics.iter().for_each(|diagnostic| self.report(diagnostic));
    }

    /// Receives the news that `done_count` of the `total_count` items of `task` are done.
    fn report_progress(&self, _task: &str, _done_count: usize, _total_count: usize) {}

    /// Receives a line for the job's log, such as the log-likelihood after an iteration.
    fn report_status(&self, _status: fmt::Arguments) {}
}

impl Reporter for () {
    fn report(&self, _: &Diagnostic) {}
}

/// A file, directory or named setting does not hold what the job needs.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[error("{}: {}{message}", path.display(), line.map_or_default(|line| format!("line {line}: ")))]
pub struct InvalidInput {
    /// The file or directory, or the name of an input that has no path.
    pub path: PathBuf,
    /// The line, counted from 1.
    pub line: Option<usize>,
    /// What was expected, and what was read.
    pub message: String,
}

impl InvalidInput {
    pub(crate) fn new(path: impl Into<PathBuf>, message: impl Into<String>) -> Self {
        Self { path: path.into(), line: None, message: message.into() }
    }

    pub(crate) fn at_line(
        path: impl Into<PathBuf>,
        line: usize,
        message: impl Into<String>,
    ) -> Self {
        Self { line: Some(line), ..Self::new(path, message) }
    }
}

/// Formats the first few of `names` for a message.
pub(crate) fn format_name_list<S: AsRef<str>>(names: &[S]) -> String {
    const MAX_SHOWN_COUNT: usize = 5;
    let escape_name = |name: &S| name.as_ref().escape_debug().to_string();
    let shown = names.iter().take(MAX_SHOWN_COUNT).map(escape_name).collect::<Vec<_>>().join(", ");
    match names.len() {
        0 => "none".to_owned(),
        1..=MAX_SHOWN_COUNT => shown,
        count => format!("{shown} and {} more", count - MAX_SHOWN_COUNT),
    }
}

/// Formats `error` and its sources, separated by colons.
pub fn format_error_chain(error: &dyn std::error::Error) -> String {
    let chain = std::iter::successors(Some(error), |error| error.source());
    chain.map(ToString::to_string).collect::<Vec<_>>().join(": ")
}
