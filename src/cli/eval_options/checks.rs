//! Which options of `eval` and `report` apply to each mode and kind of input.

use std::path::Path;

use super::{EvalOptions, SystemPaths};
use crate::labels::{self, ReadOptions};

/// The options that apply to the table of segment metrics, but not to a confusion matrix.
const SEGMENT_OPTIONS: &[&str] = &[
    "--events",
    "--collar",
    "--offset-tolerance",
    "--onset-only",
    "--by-file",
    "--bootstrap",
    "--seed",
    "--false-alarm-rate",
    "--miss-cost",
    "--false-alarm-cost",
    "--report",
];
/// The options that apply to labels with times, but not to clips.
const TIME_OPTIONS: &[&str] =
    &["--resolution", "--forgiveness-collar", "--uem", "--duration", "--scores", "--threshold"];
/// The options that apply to any labels.
const LABEL_OPTIONS: &[&str] =
    &["--files", "--map", "--classes", "--lab-times", "--time-unit", "--tier"];

impl EvalOptions {
    /// Checks the options of a report that has no evaluation.
    pub fn check_without_reference(&self) -> anyhow::Result<()> {
        self.explicit
            .reject(&[LABEL_OPTIONS, TIME_OPTIONS, SEGMENT_OPTIONS].concat(), "without --reference")
    }

    /// Only JSON has the frame error rates at `--threshold` of a system with its own segments.
    pub(super) fn check_segment_options(
        &self,
        systems: &[SystemPaths],
        prints_json: bool,
    ) -> anyhow::Result<()> {
        if self.to_settings().resample_count == 0 {
            self.explicit.reject(&["--seed"], "without --bootstrap")?;
        }
        if systems.iter().all(|system| system.scores.is_none()) {
            self.explicit.reject(&["--threshold", "--false-alarm-rate"], "without frame scores")?;
        }
        if !prints_json {
            self.check_threshold(systems)?;
        }
        self.check_format_options(systems)
    }

    pub(super) fn check_confusion_options(
        &self,
        systems: &[SystemPaths],
        by_clip: bool,
    ) -> anyhow::Result<()> {
        if by_clip {
            self.explicit
                .reject(&[TIME_OPTIONS, SEGMENT_OPTIONS].concat(), "when scoring by clip")?;
        }
        self.explicit.reject(SEGMENT_OPTIONS, "with --accuracy, --confusion or --clusters")?;
        if systems.iter().any(|system| system.segments.and(system.scores).is_some()) {
            self.explicit
                .reject(&["--scores"], "on the confusion matrix of a system that has segments")?;
        }
        self.check_threshold(systems)?;
        self.check_format_options(systems)
    }

    fn check_threshold(&self, systems: &[SystemPaths]) -> anyhow::Result<()> {
        if systems.iter().all(|system| system.segments.is_some()) {
            self.explicit.reject(
                &["--threshold"],
                "on this output, because every system has its own segments",
            )?;
        }
        Ok(())
    }

    /// `--lab-times` and `--tier` are specific to a label format.
    fn check_format_options(&self, systems: &[SystemPaths]) -> anyhow::Result<()> {
        let options = self.labels.to_read_options();
        let references = self.reference.iter().map(|source| source.path.as_path());
        let paths: Vec<&Path> =
            references.chain(systems.iter().filter_map(|system| system.segments)).collect();
        // An unreadable path is reported when it is read.
        let lacks_format = |extension: &str| {
            paths.iter().all(|path| {
                labels::list_label_files(path)
                    .is_ok_and(|files| !files.iter().any(|file| may_have_format(file, extension)))
            })
        };
        if options.lab_times.is_some() && lacks_format("lab") {
            self.explicit.reject(&["--lab-times"], "without .lab files")?;
        }
        // A CSV file may be an ELAN or Raven export, which only its content shows.
        let ignores_tier = |path: &&Path| {
            let without_tier = ReadOptions { tier: None, ..options.clone() };
            let results = [&options, &without_tier].map(|options| labels::read_with(path, options));
            labels::has_clip_labels(path)
                || matches!(results, [Ok(selected), Ok(all)] if selected == all)
        };
        if options.tier.is_some() && lacks_format("textgrid") && paths.iter().all(ignores_tier) {
            self.explicit.reject(&["--tier"], "without labels that have tiers")?;
        }
        Ok(())
    }
}

/// Whether `file` has this `extension`, or one that leaves its format to be detected from its content.
fn may_have_format(file: &Path, extension: &str) -> bool {
    const SPECIFIC_EXTENSIONS: [&str; 8] =
        ["csv", "json", "jsonl", "lab", "rttm", "srt", "textgrid", "vtt"];
    let actual = file.extension().unwrap_or_default().to_string_lossy().to_lowercase();
    actual == extension || !SPECIFIC_EXTENSIONS.contains(&actual.as_str())
}
