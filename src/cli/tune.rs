//! `gmmvad tune`

use std::io::{self, Write};
use std::path::PathBuf;

use super::destination::{Destination, OverwriteOption};
use super::labelled::SetOptions;
use super::options::ModelOptions;
use super::progress::Console;
use crate::audio::ReadOptions;
use crate::decide::Track;
use crate::output::{FileType, is_standard_output};
use crate::report::{Cell, Table, TableFormat};
use crate::train::tune_model;

pub const EXAMPLES: &str =
    "The F1 after tuning is measured on the audio that was tuned on; test on other audio.

Examples:
  gmmvad tune dev/ --model musan
  gmmvad tune dev/ --model vad.gmmvad --label speech --min-silence 0.2 -o tuned.gmmvad";

#[derive(clap::Args)]
pub struct Args {
    /// Audio with time labels, or class directories
    #[arg(value_name = "DIR")]
    set: PathBuf,
    /// The tracks whose mean F1 is maximised [default: all that the set labels]
    #[arg(long, value_delimiter = ',', value_name = "TRACK")]
    label: Vec<String>,
    /// Save the model with the priors, thresholds and segment rules
    #[arg(long, short, value_name = "MODEL")]
    output: Option<PathBuf>,
    #[command(flatten)]
    overwrite: OverwriteOption,
    #[command(flatten)]
    model: ModelOptions,
    #[command(flatten)]
    labels: SetOptions,
    #[command(flatten, next_help_heading = "Reading audio")]
    read: ReadOptions,
}

pub fn run(args: Args) -> anyhow::Result<()> {
    anyhow::ensure!(
        !args.output.as_deref().is_some_and(is_standard_output),
        "the table goes to standard output; give -o a file"
    );
    let model = args.model.load()?;
    let set = args.labels.open_dataset(&args.set, None, None)?.into_labelled()?;
    let guard =
        args.overwrite.create_guard(set.list_input_files().chain([args.model.model.clone()]));
    let saved = Destination::open_optional(args.output.as_deref(), FileType::Model, &guard)?;
    let console = Console::new();
    crate::Reporter::report_all(&console, &set.diagnostics);
    let tuned = tune_model(&model, &set, &args.label, &args.read, &console)?;
    if let Some(mut out) = saved {
        out.write_all(&tuned.model.to_bytes())?;
        out.finish()?;
    }

    let mut table = Table::new(["track", "F1 before", "F1 after", "precision", "recall"]);
    for (track, before, after) in tuned.counts {
        let (precision, recall) = (after.compute_precision(), after.compute_recall());
        let fractions = [before.compute_f1(), after.compute_f1(), precision, recall];
        table.push_named_row(&[&track], fractions.map(Cell::from_fraction));
    }
    let format_tracks = |get_value: fn(&Track) -> f32| {
        let tracks = tuned.model.decision().tracks.iter();
        Vec::from_iter(tracks.map(|track| format!("{}={}", track.name, get_value(track)))).join(",")
    };
    let (priors, thresholds) =
        (format_tracks(|track| track.prior), format_tracks(|track| track.threshold));
    let mut out = io::stdout().lock();
    table.write(&mut out, TableFormat::Text)?;
    Ok(writeln!(out, "\n--priors {priors} --threshold {thresholds}")?)
}
