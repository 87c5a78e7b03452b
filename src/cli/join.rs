//! `gmmvad join`

use std::path::PathBuf;

use super::destination::OverwriteOption;
use super::mix::{SamplingOptions, open_source_corpus};
use super::progress::Console;
use super::recording_output::write_data_set;

use crate::augment::join_clips;

pub const EXAMPLES: &str = "Example:
  gmmvad join musan/ --part test -o joined/
  gmmvad detect joined/ -o found.csv && gmmvad eval --reference joined/ --hypothesis found.csv";

#[derive(clap::Args)]
pub struct Args {
    /// A MUSAN tree, a directory with a subdirectory for each class, or a Kaldi data directory
    corpus: PathBuf,
    /// A new or empty directory for the audio and its reference.csv
    #[arg(long, short, value_name = "DIR")]
    output: PathBuf,
    #[command(flatten)]
    overwrite: OverwriteOption,
    #[command(flatten)]
    sampling: SamplingOptions,
}

pub fn run(args: Args) -> anyhow::Result<()> {
    let (console, SamplingOptions { part, seed, read }) = (Console::new(), args.sampling);
    let (corpus, guard) =
        open_source_corpus(&args.corpus, part, &args.output, &args.overwrite, &console)?;
    let file_count = write_data_set(&args.output, &guard, |directory| {
        Ok(join_clips(&corpus, directory, seed, &read, &console)?)
    })?;
    let clip_count = corpus.recordings.len();
    console.print_line(format_args!(
        "joined {clip_count} clips into {file_count} recordings; their labels are made by construction"
    ));
    Ok(())
}
