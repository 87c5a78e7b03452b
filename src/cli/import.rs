//! `gmmvad import`

use std::collections::BTreeMap;
use std::io::Write;
use std::path::{Path, PathBuf};

use super::destination::{Destination, OverwriteOption};
use super::options::PresetOptions;
use crate::corpus::{get_class_rank, normalize_class_name};
use crate::kaldi::read_ubm;
use crate::model::Mixture;
use crate::output::FileType;

pub const EXAMPLES: &str =
    "A .ubm file does not say which features it was trained on: the preset and settings must.

Examples:
  gmmvad import speech.ubm music.ubm noise.ubm -o vad.gmmvad
  gmmvad import speech=exp/speech/final.ubm music=exp/music/final.ubm --delta-order 2 -o bn.gmmvad";

#[derive(clap::Args)]
pub struct Args {
    /// Kaldi's full-covariance mixtures, one for each class; the class defaults to the file's stem
    #[arg(required = true, value_name = "[CLASS=]FILE")]
    mixtures: Vec<PathBuf>,
    /// The model file to write
    #[arg(long, short, value_name = "MODEL")]
    output: PathBuf,
    #[command(flatten)]
    overwrite: OverwriteOption,
    #[command(flatten)]
    preset: PresetOptions,
}

pub fn run(args: Args) -> anyhow::Result<()> {
    let training_options = [
        "--subsample",
        "--paper-subsets",
        "--iterations",
        "--covariance-floor",
        "--min-posterior",
        "--preselect",
        "--seed",
    ];
    args.preset.explicit.reject(&training_options, "on mixtures that are already trained")?;
    let mut class_files: Vec<(String, &Path)> =
        args.mixtures.iter().map(|argument| parse_mixture_argument(argument)).collect();
    class_files.sort_by_key(|(class, _)| get_class_rank(class));
    let guard = args.overwrite.create_guard(
        class_files.iter().map(|(_, file)| *file).chain([args.preset.preset.as_path()]),
    );
    let mut out = Destination::open(Some(&args.output), FileType::Model, &guard)?;
    let mixtures =
        class_files.into_iter().map(|(name, file)| Ok(Mixture { name, gmm: read_ubm(file)? }));
    let notes = BTreeMap::from([("training".to_owned(), "imported from Kaldi".to_owned())]);
    let model =
        args.preset.load()?.create_model(mixtures.collect::<anyhow::Result<_>>()?, notes)?;
    out.write_all(&model.to_bytes())?;
    out.finish()
}

fn parse_mixture_argument(argument: &Path) -> (String, &Path) {
    match argument.to_str().and_then(|text| text.split_once('=')) {
        Some((class, file)) if !argument.exists() => (normalize_class_name(class), Path::new(file)),
        _ => (
            normalize_class_name(&argument.file_stem().unwrap_or_default().to_string_lossy()),
            argument,
        ),
    }
}
