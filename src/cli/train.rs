//! `gmmvad train`

use std::io::Write;
use std::path::PathBuf;

use anyhow::ensure;

use super::destination::{Destination, OverwriteOption};
use super::labelled::{ClassOptions, preset_option};
use super::options::{AUTO, PresetOptions};
use super::progress::Console;
use crate::audio::ReadOptions;
use crate::corpus::Part;
use crate::output::FileType;
use crate::train::{Trainer, TrainingMethod};

pub const EXAMPLES: &str = "Examples:
  gmmvad train labelled/ -o mine.gmmvad
  gmmvad train songs/ --reference songs.csv --preset birdsong -o finch.gmmvad
  gmmvad train musan/ -o vad.gmmvad
  gmmvad train musan/ -o vad.gmmvad --part train -k 16 --iterations 20 --subsample 1
  gmmvad train musan/ -o robust.gmmvad --preset default
  gmmvad train data/train -o phone.gmmvad --sample-rate 8000";

#[derive(clap::Args)]
#[command(mut_arg("preset", |preset| preset_option(preset, AUTO)))]
pub struct Args {
    /// Audio with time labels, a directory with a subdirectory for each class (such as MUSAN), or a Kaldi data directory
    corpus: PathBuf,
    /// The model file to write
    #[arg(long, short, value_name = "MODEL")]
    output: PathBuf,
    #[command(flatten)]
    overwrite: OverwriteOption,
    /// The Gaussians in each mixture [default: the preset's]
    #[arg(short = 'k', long, value_name = "K")]
    components: Option<usize>,
    /// For a cascade: the hours of scenes to mix [default: the preset's]
    #[arg(long, value_name = "H")]
    hours: Option<f64>,
    /// For a cascade: the steps of gradient descent [default: the preset's]
    #[arg(long, value_name = "N")]
    steps: Option<usize>,
    /// Use only this side of the corpus's split [default: all of it]
    #[arg(long, value_enum)]
    part: Option<Part>,
    #[command(flatten)]
    work: super::work::WorkOptions,
    #[command(flatten)]
    preset: PresetOptions,
    #[command(flatten)]
    classes: ClassOptions,
    #[command(flatten, next_help_heading = "Reading audio")]
    read: ReadOptions,
}

pub fn run(args: Args) -> anyhow::Result<()> {
    let dataset = args.classes.open(&args.corpus, args.part)?;
    let mut preset = args.classes.preset(&args.preset, &dataset)?;
    preset.em.components = args.components.unwrap_or(preset.em.components);
    if let Some(cascade) = &mut preset.cascade {
        cascade.hours = args.hours.unwrap_or(cascade.hours);
        cascade.steps = args.steps.unwrap_or(cascade.steps);
    } else {
        ensure!(
            args.hours.is_none() && args.steps.is_none(),
            "--hours and --steps need a preset with a cascade, such as default"
        );
    }
    let method = TrainingMethod::select(&preset, &dataset);
    let is_labelled = method == TrainingMethod::Labelled;
    args.preset.reject_unused_options(&preset, is_labelled)?;
    ensure!(!is_labelled || args.hours.is_none(), "--hours has no effect on labelled recordings");
    ensure!(
        args.work.work.is_none() || method == TrainingMethod::ClassMixtures,
        "--work needs class directories and --preset musan; other models are trained in memory"
    );
    let console = Console::new();
    let trainer = args.work.apply(Trainer::new(preset, args.read, &console)?)?;
    // Opened before training, so that a path that cannot be written costs none.
    let guard =
        args.overwrite.create_guard(dataset.list_input_files().chain([args.preset.preset.clone()]));
    let mut out = Destination::open(Some(&args.output), FileType::Model, &guard)?;
    out.write_all(&trainer.train(&dataset)?.to_bytes())?;
    out.finish()
}
