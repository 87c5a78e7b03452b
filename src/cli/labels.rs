//! `gmmvad labels`: converting, summarising and cross-checking label files.

use std::path::PathBuf;

use super::destination::OverwriteOption;
use super::labels_options::{LabelOptions, NamedPath, TableOptions, parse_positive_seconds};
use super::labels_output::LabelOutput;
use super::progress::Console;
use crate::Reporter;
use crate::eval::{self, Alignment, AnnotationSet, FileChoice};
use crate::labels::{self, ClassDurations, DurationSummary, Format, LabelSide, Labels, Regions};
use crate::report::{Cell, Table};

pub const EXAMPLES: &str = "Examples:
  gmmvad labels convert turns.rttm --map '*=speech' -o speech.csv
  gmmvad labels convert found.csv --format textgrid -o grids/
  gmmvad labels stats labelled/ --duration 900
  gmmvad labels compare old/ new/ --settle 3 --favour first -o settled.csv

Labels may be CSV, TSV, JSON, RTTM, Audacity, TextGrid, Kaldi segments, AVA-Speech or .lab.";

#[derive(clap::Args)]
pub struct Args {
    #[command(subcommand)]
    action: Action,
}

#[derive(clap::Subcommand)]
enum Action {
    /// Write labels in another format
    #[command(
        after_help = "Example:\n  gmmvad labels convert ava.csv --shift -900 --format audacity -o tracks/"
    )]
    Convert(Convert),
    /// Give each class's share of the time, and the overlap, with their spread over recordings
    #[command(after_help = "Example:\n  gmmvad labels stats s=speech/ m=music/ --duration 900")]
    Stats(Stats),
    /// List where two sets of labels disagree, and settle the short disagreements
    #[command(
        after_help = "Example:\n  gmmvad labels compare old/ new/ --settle 3 --favour first -o settled.csv"
    )]
    Compare(Compare),
}

#[derive(clap::Args)]
struct Convert {
    /// Files or directories of labels, joined into one set; CLASS=PATH takes only that class
    #[arg(value_name = "[CLASS=]PATH", required = true)]
    inputs: Vec<NamedPath>,
    /// The file to write, or a directory for a file a recording [default: standard output]
    #[arg(short, long, value_name = "PATH")]
    output: Option<PathBuf>,
    #[command(flatten)]
    overwrite: OverwriteOption,
    /// The format to write [default: by the output's extension, else csv]
    #[arg(long)]
    format: Option<Format>,
    /// Add this many seconds to every time first; what then lies before 0 is cut off
    #[arg(long, value_name = "S", allow_negative_numbers = true, value_parser = parse_shift)]
    shift: Option<f64>,
    #[command(flatten)]
    labels: LabelOptions,
}

fn parse_shift(text: &str) -> Result<f64, &'static str> {
    text.parse().ok().filter(|seconds: &f64| seconds.abs() <= 1e7).ok_or("expected seconds")
}

#[derive(clap::Args)]
struct Stats {
    /// Files or directories of labels, joined into one set; CLASS=PATH takes only that class
    #[arg(value_name = "[CLASS=]PATH", required = true)]
    inputs: Vec<NamedPath>,
    /// Give each recording's shares instead
    #[arg(long)]
    by_file: bool,
    #[command(flatten)]
    labels: LabelOptions,
    #[command(flatten)]
    table: TableOptions,
}

#[derive(clap::Args)]
struct Compare {
    /// A file or directory of labels; CLASS=PATH takes only that class
    first: NamedPath,
    /// Other labels for the same recordings
    second: NamedPath,
    /// Settle the disagreements shorter than this many seconds
    #[arg(long, value_name = "S", value_parser = parse_positive_seconds, requires = "favour")]
    settle: Option<f64>,
    /// The set that wins them
    #[arg(long, value_name = "SET", requires = "settle", visible_alias = "favor")]
    favour: Option<LabelSide>,
    /// Write the other set, so corrected, in the format of this extension
    #[arg(short, long, value_name = "PATH", requires = "settle")]
    output: Option<PathBuf>,
    #[command(flatten)]
    overwrite: OverwriteOption,
    /// Which recordings count; the first set is the reference
    #[arg(long, value_name = "WHICH", default_value = "all")]
    files: FileChoice,
    #[command(flatten)]
    labels: LabelOptions,
    #[command(flatten)]
    table: TableOptions,
}

pub fn run(args: Args) -> anyhow::Result<()> {
    match args.action {
        Action::Convert(args) => convert_labels(args),
        Action::Stats(args) => print_statistics(args),
        Action::Compare(args) => compare_labels(args),
    }
}

/// Maps, filters and clips one set of labels according to `options`.
fn select_labels(
    labels: Labels,
    options: &LabelOptions,
    inputs: &[NamedPath],
) -> anyhow::Result<(Labels, Option<Regions>)> {
    if labels.is_empty() {
        return Ok((labels, None));
    }
    let mut sides = [AnnotationSet::new("the labels", labels)];
    let Alignment { notes, regions, .. } =
        eval::align_annotations(&mut sides, &options.build_selection(inputs, FileChoice::All)?)?;
    Console::new().report_all(&notes);
    let [side] = sides;
    Ok((side.labels, regions))
}

fn convert_labels(args: Convert) -> anyhow::Result<()> {
    let protected = args.labels.list_input_files(args.inputs.iter().map(|input| &input.path));
    let guard = args.overwrite.create_guard(protected);
    let output = LabelOutput::new(args.output, args.format, &args.inputs[0].path, guard)?;
    let mut labels = args.labels.read_all(&args.inputs)?;
    if let Some(seconds) = args.shift {
        labels.shift(seconds);
    }
    let (labels, regions) = select_labels(labels, &args.labels, &args.inputs)?;
    output.write(&labels, regions.as_ref())
}

const OVERLAP: &str = "(overlap)";

fn print_statistics(args: Stats) -> anyhow::Result<()> {
    let (labels, regions) =
        select_labels(args.labels.read_all(&args.inputs)?, &args.labels, &args.inputs)?;
    if regions.is_none() && labels.iter().any(|(id, _)| labels.get_stated_duration(id).is_none()) {
        Console::new().print_line(format_args!(
            "note: each recording is taken to end with its last label; give --duration or --uem if it does not"
        ));
    }
    if labels.is_multichannel() {
        Console::new().print_line("note: the channels of each recording are merged");
    }
    let durations = ClassDurations::new(&labels, regions.as_ref());
    anyhow::ensure!(!durations.0.is_empty(), "the labels cover no time");
    Console::new().print_line(format_args!(
        "{} of {} recordings have a length; shares in percent",
        durations.0.len(),
        labels.len()
    ));
    let mut table;
    if args.by_file {
        table = Table::new(["file", "class", "seconds", "share"]);
        for recording in &durations.0 {
            let classes =
                recording.classes.iter().map(|(class, &seconds)| (class.as_str(), seconds));
            for (class, seconds) in classes.chain([(OVERLAP, recording.overlap)]) {
                let fraction = Cell::from_fraction(seconds / recording.seconds);
                table.push_named_row(&[&recording.id, class], [Cell::Number(seconds, 3), fraction]);
            }
        }
    } else {
        table = Table::new(["class", "seconds", "share", "min", "mean", "max"]);
        let summaries = durations.summarize_classes();
        let get_summary = |class| (class, summaries.get(class).copied().unwrap_or_default());
        let classes = labels.list_classes().into_iter().map(get_summary);
        for (class, DurationSummary { seconds, pooled, minimum, mean, maximum }) in
            classes.chain([(OVERLAP, durations.summarize_overlap())])
        {
            let percents = [pooled, minimum, mean, maximum].map(Cell::from_fraction);
            table.push_row([class.into(), Cell::Number(seconds, 3)].into_iter().chain(percents));
        }
    }
    Ok(args.table.print_table(&table)?)
}

fn compare_labels(args: Compare) -> anyhow::Result<()> {
    let sources = [args.first, args.second];
    let mut sides = [
        AnnotationSet::new("the first set", args.labels.read_all(&sources[..1])?),
        AnnotationSet::new("the second set", args.labels.read_all(&sources[1..])?),
    ];
    let selection = args.labels.build_selection(&sources[..1], args.files)?;
    let alignment = eval::align_annotations(&mut sides, &selection)?;
    Console::new().report_all(&alignment.notes);
    let [first, second] = sides.map(|side| side.labels);
    if let (Some(max_duration), Some(preferred), Some(path)) =
        (args.settle, args.favour, args.output)
    {
        let protected = args.labels.list_input_files(sources.iter().map(|source| &source.path));
        let guard = args.overwrite.create_guard(protected);
        let output = LabelOutput::new(Some(path), None, &sources[0].path, guard)?;
        let mut settled = labels::resolve_disagreements(&first, &second, preferred, max_duration);
        alignment.join_channels(&mut settled);
        output.write(&settled, alignment.regions.as_ref())?;
    }

    let disagreements = labels::find_disagreements(&first, &second);
    let columns = ["file", "start", "end", "seconds", "label", "only_in"];
    let mut table = Table::new(columns.into_iter().chain(args.settle.map(|_| "status")));
    let (mut seconds, mut settled_count) = (0.0, 0);
    for disagreement in &disagreements {
        let labels::Segment { start, end, label } = &disagreement.segment;
        let is_settled =
            args.settle.is_some_and(|max_duration| disagreement.is_shorter_than(max_duration));
        let times = [*start, *end, end - start].map(|time| Cell::Number(time, 3));
        let only_in = if disagreement.only_in == LabelSide::First { "first" } else { "second" };
        let text_cells =
            [label.as_str(), only_in, if is_settled { "settled" } else { "open" }].map(Cell::from);
        table.push_named_row(&[&disagreement.id], times.into_iter().chain(text_cells));
        seconds += end - start;
        settled_count += usize::from(is_settled);
    }
    let suffix = args.settle.map_or_default(|_| format!(", of which {settled_count} settled"));
    Console::new()
        .print_line(format_args!("{} disagreements ({seconds:.3} s){suffix}", disagreements.len()));
    Ok(args.table.print_table(&table)?)
}
