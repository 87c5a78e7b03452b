//! `gmmvad mix`

use std::path::{Path, PathBuf};

use super::destination::OverwriteOption;
use super::options::open_corpus;
use super::progress::Console;
use super::recording_output::write_data_set;
use crate::Reporter;
use crate::audio::ReadOptions;
use crate::augment::{Mixer, SCENE_SECONDS, mix_events};
use crate::corpus::{Dataset, Part};
use crate::output::{OutputGuard, check_new_directory};
use gmmvad_core::internal::validate_range;

pub const EXAMPLES: &str = "Scenes are 16 s WAV files at 16 kHz, which take 115 MB an hour. Training with --preset default mixes
its own, so this command is for listening, testing and other toolkits.

Example:
  gmmvad mix musan/ --part test --hours 0.5 -o scenes/
  gmmvad detect scenes/ -o segments.csv && gmmvad eval --reference scenes/ --hypothesis segments.csv";

#[derive(clap::Args)]
pub struct Args {
    /// A corpus with speech, music and optionally noise, singing, vocalization and impulse-response; with --events, of any classes
    corpus: PathBuf,
    /// A new or empty directory for the scenes and their reference.csv
    #[arg(long, short, value_name = "DIR")]
    output: PathBuf,
    #[command(flatten)]
    overwrite: OverwriteOption,
    /// Mix overlapping clips of the corpus's own classes, each labelled where it is audible
    #[arg(long)]
    events: bool,
    /// How much to mix
    #[arg(long, default_value_t = 1.0, value_name = "H")]
    hours: f64,
    #[command(flatten)]
    sampling: SamplingOptions,
}

// The options that `mix` and `join` share.
#[derive(clap::Args)]
pub struct SamplingOptions {
    /// Use only this side of the corpus's split [default: all of it]
    #[arg(long, value_enum)]
    pub part: Option<Part>,
    /// The seed of every random choice
    #[arg(long, default_value_t = 0, value_name = "N")]
    pub seed: u64,
    #[command(flatten, next_help_heading = "Reading audio")]
    pub read: ReadOptions,
}

pub fn run(args: Args) -> anyhow::Result<()> {
    validate_range("hours", args.hours, 0.001..=2000.0)?;

    let (console, SamplingOptions { part, seed, read }) = (Console::new(), args.sampling);
    let (corpus, guard) =
        open_source_corpus(&args.corpus, part, &args.output, &args.overwrite, &console)?;
    let scene_count = (args.hours * 3600.0 / SCENE_SECONDS).ceil() as usize;

    write_data_set(&args.output, &guard, |directory| {
        if args.events {
            return Ok(mix_events(&corpus, directory, scene_count, seed, &read, &console)?);
        }
        let mixer = Mixer::new(&corpus, seed, &read)?;
        console.report_all(&mixer.diagnostics);
        Ok(mixer.write_scenes(directory, scene_count, &console)?)
    })?;
    console.print_line(format_args!(
        "mixed {scene_count} scenes; their labels are made by construction"
    ));
    Ok(())
}

/// Opens the corpus that a data set is generated from, and checks that `output_directory` is usable.
pub fn open_source_corpus(
    root: &Path,
    part: Option<Part>,
    output_directory: &Path,
    overwrite: &OverwriteOption,
    console: &Console,
) -> anyhow::Result<(Dataset, OutputGuard)> {
    let corpus = open_corpus(root, part)?;
    let guard = overwrite.create_guard(corpus.list_input_files());
    check_new_directory(output_directory, &guard)?;
    console.report_all(&corpus.diagnostics);
    Ok((corpus, guard))
}
