//! Messages on standard error, with a progress bar when that is a terminal.

use std::fmt::Display;
use std::io::{self, Write};

use indicatif::{ProgressBar, ProgressDrawTarget, ProgressStyle};

use crate::{Diagnostic, Reporter, Severity};

pub struct Console(ProgressBar);

impl Console {
    pub fn new() -> Self {
        let style = ProgressStyle::with_template("{msg} {wide_bar} {pos}/{len}, {eta} left");
        Self(ProgressBar::hidden().with_style(style.expect("the template is valid")))
    }

    /// Runs `print` with the bar out of the way.
    pub fn suspend_progress_bar<T>(&self, print: impl FnOnce() -> T) -> T {
        self.0.suspend(print)
    }

    pub fn print_line(&self, message: impl Display) {
        // There is nowhere to report that standard error is closed.
        self.suspend_progress_bar(|| writeln!(io::stderr(), "{message}").ok());
    }

    /// Shows the bar for a task of `total` steps.
    pub fn start_task(&self, task: &str, total: usize) {
        self.0.set_length(total as u64);
        self.0.set_message(task.to_owned());
        self.0.reset();
        self.0.set_draw_target(ProgressDrawTarget::stderr());
        self.0.tick();
    }

    /// Counts one step, from any thread.
    pub fn increment_progress(&self) {
        self.0.inc(1);
    }
}

impl Reporter for Console {
    fn report(&self, diagnostic: &Diagnostic) {
        let prefix = match diagnostic.severity {
            Severity::Note => "note",
            Severity::Warning => "warning",
        };
        self.print_line(format_args!("{prefix}: {diagnostic}"));
    }

    fn report_progress(&self, task: &str, done_count: usize, total_count: usize) {
        if done_count == total_count {
            return self.0.finish_and_clear();
        }
        if done_count == 1 {
            self.start_task(task, total_count);
        }
        self.0.set_position(done_count as u64);
    }

    fn report_status(&self, status: std::fmt::Arguments) {
        self.print_line(status);
    }
}
