//! `gmmvad report`: one HTML page of an evaluation and of sweeps.

use std::path::PathBuf;

use super::destination::{Destination, OverwriteOption};
use super::eval_options::EvalOptions;
use super::options::ExplicitOptions;
use crate::labels;
use crate::output::FileType;
use crate::report::Report;

/// The default number of recordings that get a timeline.
pub const DEFAULT_TIMELINE_COUNT: usize = 8;

pub const EXAMPLES: &str = "Examples:
  gmmvad report -o report.html --reference labelled/ --hypothesis found.csv --scores scores/
  gmmvad report -o report.html --sweep a.csv --sweep b.csv --title 'Speech against music'";

#[derive(clap::Args)]
#[command(group(clap::ArgGroup::new("content").args(["reference", "sweep"]).multiple(true).required(true)))]
pub struct Args {
    #[command(flatten)]
    explicit: ExplicitOptions,
    /// The page to write
    #[arg(short, long, value_name = "FILE")]
    output: PathBuf,
    #[command(flatten)]
    overwrite: OverwriteOption,
    /// A file of `sweep --csv`, to chart EER against K; repeat it for more
    #[arg(long, value_name = "CSV")]
    sweep: Vec<PathBuf>,
    /// The page's heading
    #[arg(long, value_name = "TEXT", default_value = "Evaluation")]
    title: String,
    /// A paragraph under the heading; repeat it for more
    #[arg(long, value_name = "TEXT")]
    note: Vec<String>,
    /// How many recordings get a timeline
    #[arg(long, value_name = "N", default_value_t = DEFAULT_TIMELINE_COUNT)]
    worst: usize,
    #[command(flatten)]
    options: EvalOptions,
}

pub fn run(args: Args) -> anyhow::Result<()> {
    let guard = args.overwrite.create_guard(args.options.list_input_files(&args.sweep));
    let mut writer = Destination::open(Some(&args.output), FileType::Html, &guard)?;
    let mut report = Report::new(args.title);
    for note in args.note {
        report.add_note(note);
    }
    if args.options.reference.is_empty() {
        args.explicit.reject(&["--worst"], "without --reference")?;
        args.options.check_without_reference()?;
    } else {
        report.add_evaluation(&args.options.evaluate(false)?, args.worst);
    }
    let mut sweeps = Vec::new();
    for path in &args.sweep {
        sweeps.extend(labels::read_sweep_results(path)?);
    }
    if !sweeps.is_empty() {
        report.add_sweeps(&sweeps);
    }
    report.write(&mut writer)?;
    writer.finish()
}
