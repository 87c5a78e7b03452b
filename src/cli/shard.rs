//! `gmmvad shard`

use std::path::{Path, PathBuf};

use super::destination::OverwriteOption;
use super::progress::Console;
use crate::output::{FileType, OutputTarget};
use crate::train::em::Shard;
use crate::train::{Checkpoint, FeatureTask};

pub const EXAMPLES: &str =
    "Examples, with the files that `gmmvad train --work DIR` leaves in DIR/steps:
  gmmvad shard accumulate mixtures frames.json --shard 1/2 -o 1.sums
  gmmvad shard accumulate mixtures frames.json --shard 2/2 -o 2.sums
  gmmvad shard sum mixtures 1.sums 2.sums -o all.sums
  gmmvad shard update mixtures all.sums -o next && mv next mixtures";

#[derive(clap::Subcommand)]
pub enum Step {
    /// Cache the features of a shard of the recordings
    Features {
        /// A work directory's recordings.json
        recordings: PathBuf,
        /// The Jth of N runs of the recordings
        #[arg(long, value_name = "J/N", default_value = "1/1")]
        shard: Shard,
        /// Run the shell commands that the list has from a wav.scp
        #[arg(long)]
        allow_commands: bool,
    },
    /// Gather statistics on a shard of the frames, unless the output already has them
    Accumulate {
        /// A work directory's mixtures
        mixtures: PathBuf,
        /// A work directory's frames.json
        frames: PathBuf,
        /// The Jth of N runs of the frames
        #[arg(long, value_name = "J/N", default_value = "1/1")]
        shard: Shard,
        /// The file to write
        #[arg(long, short, value_name = "FILE")]
        output: PathBuf,
        #[command(flatten)]
        overwrite: OverwriteOption,
    },
    /// Add up the statistics of several shards
    Sum(Sums),
    /// Write the next iteration's mixtures, from the statistics of all shards
    Update(Sums),
}

#[derive(clap::Args)]
pub struct Sums {
    /// The mixtures that gathered the statistics
    mixtures: PathBuf,
    /// Files from `accumulate` or `sum`
    #[arg(required = true)]
    statistics: Vec<PathBuf>,
    /// The file to write
    #[arg(long, short, value_name = "FILE")]
    output: PathBuf,
    #[command(flatten)]
    overwrite: OverwriteOption,
}

impl Sums {
    fn read_checkpoint(&self) -> anyhow::Result<Checkpoint> {
        check_output(&self.output, self.statistics.iter().chain([&self.mixtures]), self.overwrite)?;
        Ok(Checkpoint::read(&self.mixtures)?)
    }
}

fn check_output<'a>(
    output: &Path,
    inputs: impl IntoIterator<Item = &'a PathBuf>,
    overwrite: OverwriteOption,
) -> anyhow::Result<()> {
    let guard = overwrite.create_guard(inputs);
    let target = OutputTarget::parse_file(Some(output), FileType::Model, &guard)?;
    anyhow::ensure!(target != OutputTarget::Stdout, "-o needs a file name, not standard output");
    Ok(guard.check_replacement(output)?)
}

pub fn run(step: Step) -> anyhow::Result<()> {
    let console = Console::new();
    match step {
        Step::Features { recordings, shard, allow_commands } => {
            FeatureTask::run_shard(&recordings, shard, allow_commands, &console)?;
        }
        Step::Accumulate { mixtures, frames, shard, output, overwrite } => {
            check_output(&output, [&mixtures, &frames], overwrite)?;
            Checkpoint::read(&mixtures)?.accumulate_shard(&frames, shard, &output)?;
        }
        Step::Sum(args) => {
            args.read_checkpoint()?.sum_statistics(&args.statistics)?.write(&args.output)?
        }
        Step::Update(args) => {
            let mixtures = args.read_checkpoint()?;
            let statistics = mixtures.sum_statistics(&args.statistics)?;
            let next = mixtures.update_mixtures(statistics, |size, number, likelihood| {
                console.print_line(format_args!(
                    "K={size} iteration {number}: log-likelihood {likelihood:.4} a frame"
                ));
            })?;
            next.write(&args.output)?;
        }
    }
    Ok(())
}
