//! `gmmvad cross-validate`

use std::path::PathBuf;

use super::destination::{Destination, OverwriteOption};
use super::labelled::{ClassOptions, preset_option};
use super::labels_options::TableOptions;
use super::options::PresetOptions;
use super::progress::Console;
use super::tag::{CLIP_HEADER, write_clip_tags};
use crate::audio::ReadOptions;
use crate::labels::{Format, Writer, write_csv_row};
use crate::output::{FileType, check_distinct_paths};
use crate::report::{Cell, Table};
use crate::train::{FoldMetrics, HeldOut, Trainer};

pub const EXAMPLES: &str = "Class directories are scored by clip, and time labels by frame. `gmmvad eval` gives more figures from
the files that --segments and --tags write.

Examples:
  gmmvad cross-validate labelled/
  gmmvad cross-validate labelled/ --groups singers.csv -k 8 --segments held-out.csv
  gmmvad cross-validate sounds/ --preset tagging --groups folds.csv --tags held-out.csv";

#[derive(clap::Args)]
#[command(mut_arg("preset", |preset| preset_option(preset, "classes")))]
pub struct Args {
    /// Audio with time labels, class directories or a Kaldi data directory
    #[arg(value_name = "DIR")]
    set: PathBuf,
    /// The number of folds [default: those in --groups or in the labels' `fold` column, or else 5]
    #[arg(long, value_name = "N")]
    folds: Option<usize>,
    /// The Gaussians in each mixture [default: the preset's]
    #[arg(short = 'k', long, value_name = "K")]
    components: Option<usize>,
    /// Write each recording's held-out segments, as `detect` does
    #[arg(long, value_name = "CSV")]
    segments: Option<PathBuf>,
    /// Write each recording's held-out tags, as `tag --top` does
    #[arg(long, value_name = "CSV")]
    tags: Option<PathBuf>,
    #[command(flatten)]
    overwrite: OverwriteOption,
    #[command(flatten)]
    preset: PresetOptions,
    #[command(flatten)]
    classes: ClassOptions,
    #[command(flatten)]
    table: TableOptions,
    #[command(flatten, next_help_heading = "Reading audio")]
    read: ReadOptions,
}

pub fn run(args: Args) -> anyhow::Result<()> {
    let mut set = args.classes.open(&args.set, None)?.into_labelled()?;
    let mut preset = args.classes.preset(&args.preset, &set)?;
    preset.em.components = args.components.unwrap_or(preset.em.components);
    args.preset.reject_unused_options(&preset, true)?;
    anyhow::ensure!(
        preset.classes.is_some() || preset.cascade.is_some(),
        "this would not be the model that `train` makes with this preset; test the paper's system with `sweep`, or add [classes]"
    );
    let resolution = preset.features.frames.get_shift_in_seconds().min(0.01);
    let console = Console::new();
    let trainer = Trainer::new(preset, args.read, &console)?;
    set.read_reference_folds(args.folds)?;
    let guard =
        args.overwrite.create_guard(set.list_input_files().chain([args.preset.preset.clone()]));
    check_distinct_paths(args.segments.iter().chain(&args.tags).cloned())?;
    let open =
        |path: &Option<PathBuf>| Destination::open_optional(path.as_deref(), FileType::Csv, &guard);
    let (segments, tags) = (open(&args.segments)?, open(&args.tags)?);

    let folds = trainer.cross_validate(&set, args.folds)?;
    let mut all: Vec<&HeldOut> = folds.iter().flat_map(|fold| &fold.held_out).collect();
    all.sort_by_key(|each| &each.recording.input.id);
    if let Some(out) = segments {
        let mut writer = Writer::new(out, Format::Csv);
        for each in &all {
            writer.write(&each.recording.input.id, each.duration, &each.segments)?;
        }
        writer.finish()?.finish()?;
    }
    if let Some(mut out) = tags {
        write_csv_row(&mut out, CLIP_HEADER)?;
        all.iter()
            .try_for_each(|each| write_clip_tags(&mut out, &each.recording.input.id, &each.tags))?;
        out.finish()?;
    }

    let are_clips = all.iter().all(|each| each.recording.is_whole_clip());
    let figures = if are_clips { &["map_at_3"][..] } else { &["precision", "recall", "f1"] };
    let mut table = Table::new(["fold", "recordings", "accuracy"].iter().chain(figures).copied());
    let parts = folds.iter().map(|fold| (fold.name.as_str(), fold.held_out.iter().collect()));
    for (name, held_out) in parts.chain([("all", all)]) {
        let FoldMetrics { confusion, tally } = FoldMetrics::from_results(&held_out, resolution);
        let mut row =
            vec![held_out.len().into(), Cell::from_fraction(confusion.compute_accuracy())];
        row.extend(confusion.compute_map_at_3().map(|value| Cell::Number(value, 4)));
        let counts = tally.map(|tally| tally.sum_classes());
        row.extend(counts.iter().flat_map(|own| {
            [own.compute_precision(), own.compute_recall(), own.compute_f1()]
                .map(Cell::from_fraction)
        }));
        table.push_named_row(&[name], row);
    }
    Ok(args.table.print_table(&table)?)
}
