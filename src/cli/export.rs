//! `gmmvad export`

use std::path::PathBuf;

use anyhow::ensure;

use super::destination::OverwriteOption;
use crate::kaldi::write_ubm;
use crate::model::{Backend, Model};
use crate::output::{OutputTarget, get_recording_path};

pub const EXAMPLES: &str = "Example:
  gmmvad export musan -o ubm/        # ubm/speech.ubm, ubm/music.ubm, ubm/noise.ubm";

#[derive(clap::Args)]
pub struct Args {
    /// A model file, or the name of a bundled model
    model: PathBuf,
    /// The directory for <class>.ubm files
    #[arg(long, short, value_name = "DIR")]
    output: PathBuf,
    #[command(flatten)]
    overwrite: OverwriteOption,
}

pub fn run(args: Args) -> anyhow::Result<()> {
    let model = Model::load(&args.model)?;
    let acoustic_model = model.get_acoustic_model();
    ensure!(
        acoustic_model.backend == Backend::Bayes,
        "{} has no mixture for each class, so Kaldi cannot use it",
        args.model.display()
    );
    let guard = args.overwrite.create_guard([&args.model]);
    OutputTarget::check_directory(&args.output)?;
    for mixture in &acoustic_model.mixtures {
        let path = get_recording_path(&args.output, &mixture.name, "ubm");
        guard.check_replacement(&path)?;
        write_ubm(&path, &mixture.gmm)?;
    }
    Ok(())
}
