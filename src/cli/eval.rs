//! `gmmvad eval`: systems against a reference.

use std::io::{self, Write};
use std::path::PathBuf;

use super::destination::{Destination, OverwriteOption};
use super::eval_options::EvalOptions;
use super::labels_options::TableOptions;
use super::progress::Console;
use super::report::DEFAULT_TIMELINE_COUNT;
use crate::output::FileType;
use crate::report::{self, ConfusionSet, Report, TableFormat};

pub const EXAMPLES: &str = "Examples:
  gmmvad eval --reference labelled/ --hypothesis found.csv
  gmmvad eval --reference labelled/ --hypothesis found.csv --scores scores/ --report report.html
  gmmvad eval --reference truth.rttm --hypothesis ours=a.csv --hypothesis theirs=b/ --bootstrap --format markdown
  gmmvad eval --reference truth.rttm --hypothesis found.rttm --uem all.uem --forgiveness-collar 0.25
  gmmvad eval --reference validation.tsv --hypothesis predictions.csv --resolution 1 --events
  gmmvad eval --reference labelled/ --hypothesis found.csv --accuracy
  gmmvad eval --reference clips.csv --hypothesis tags.csv

Labels may be CSV, TSV, JSON, RTTM, Audacity, TextGrid, Kaldi segments, AVA-Speech or .lab.
Rows of file,label without times, as from `tag --top` or `classify`, are scored by clip: accuracy,
MAP@3 and a confusion matrix. Their reference may also be class directories.";

#[derive(clap::Args)]
#[command(mut_arg("reference", |reference| reference.required(true)))]
pub struct Args {
    #[command(flatten)]
    options: EvalOptions,
    #[command(flatten)]
    table: TableOptions,
    /// Give the frames' accuracy and confusion matrix instead
    #[arg(long, help_heading = "Figures")]
    accuracy: bool,
    /// As --accuracy, but print only the matrix, which CSV otherwise leaves out
    #[arg(long, help_heading = "Figures")]
    confusion: bool,
    /// As --accuracy for labels from `cluster`: their purity and normalised mutual information
    #[arg(long, conflicts_with = "accuracy", help_heading = "Figures")]
    clusters: bool,
    /// Score by clip [default: if either side is a table without times]
    #[arg(long, help_heading = "Figures")]
    clips: bool,
    /// Also write an HTML page with the table, the curves and the worst recordings
    #[arg(long, value_name = "FILE", visible_alias = "html", help_heading = "Output")]
    report: Option<PathBuf>,
    #[command(flatten)]
    overwrite: OverwriteOption,
}

pub fn run(args: Args) -> anyhow::Result<()> {
    if args.report.is_none() {
        args.options.explicit.reject(&["--overwrite"], "without --report")?;
    }
    let by_clip = args.clips || args.options.has_clip_labels();
    if by_clip || args.accuracy || args.confusion || args.clusters {
        let systems = args.options.compute_confusions(by_clip, args.clusters)?;
        return print_confusions(&ConfusionSet { systems, are_clusters: args.clusters }, &args);
    }
    let prints_json = args.table.get_format() == TableFormat::Json;
    let evaluation = args.options.evaluate(prints_json)?;
    if let Some(path) = &args.report {
        let guard = args.overwrite.create_guard(args.options.list_input_files(&[]));
        let mut writer = Destination::open(Some(path), FileType::Html, &guard)?;
        let mut page = Report::new("Evaluation");
        page.add_evaluation(&evaluation, DEFAULT_TIMELINE_COUNT);
        page.write(&mut writer)?;
        writer.finish()?;
    }
    if prints_json {
        let text = format!("{:#}\n", report::build_evaluation_json(&evaluation));
        return Ok(io::stdout().write_all(text.as_bytes())?);
    }
    Console::new().print_line(report::format_evaluation_caption(&evaluation));
    let table = report::build_evaluation_table(&evaluation, evaluation.settings.by_file);
    Ok(args.table.print_table(&table)?)
}

fn print_confusions(confusions: &ConfusionSet, args: &Args) -> anyhow::Result<()> {
    match args.table.get_format() {
        TableFormat::Json => writeln!(io::stdout(), "{:#}", confusions.to_json())?,
        _ if args.confusion => args.table.print_table(&confusions.build_matrix_table())?,
        TableFormat::Csv => args.table.print_table(&confusions.build_summary_table())?,
        _ => {
            args.table.print_table(&confusions.build_summary_table())?;
            writeln!(io::stdout())?;
            args.table.print_table(&confusions.build_matrix_table())?;
        }
    }
    Ok(())
}
