//! `gmmvad sweep`

use std::io::{self, Write};
use std::path::PathBuf;

use anyhow::Context;

use super::destination::{Destination, OverwriteOption};
use super::options::{PresetOptions, open_corpus};
use super::progress::Console;
use super::sweep_tables::{Row, build_paper_tables, build_report, build_result_table};
use super::work::WorkOptions;
use crate::audio::ReadOptions;
use crate::corpus::{Dataset, Part};
use crate::eval::Roc;
use crate::output::{FileType, check_distinct_paths};
use crate::report::TableFormat;
use crate::train::Trainer;

pub const EXAMPLES: &str = "Examples:
  gmmvad sweep musan/ --test broadcast/ --csv results.csv --report report.html
  gmmvad sweep musan/ gtzan/ --test broadcast/ --format markdown
  gmmvad sweep musan/ -k 4,8            # tests on held-out speakers and artists";

#[derive(clap::Args)]
pub struct Args {
    /// Corpora with speech and music; each adds a row
    #[arg(required = true, value_name = "CORPUS")]
    corpora: Vec<PathBuf>,
    /// Audio with a reference.csv, or class directories [default: hold out part of the first corpus]
    #[arg(long, value_name = "DIR")]
    test: Option<PathBuf>,
    /// The numbers of Gaussians to try
    #[arg(
        short = 'k',
        long,
        value_delimiter = ',',
        default_value = "4,8,16,32,64,128",
        value_name = "K"
    )]
    components: Vec<usize>,
    /// The length of the pieces in seconds
    #[arg(long, default_value_t = 1.0, value_name = "S")]
    piece: f64,
    /// How the tables are printed
    #[arg(long, value_enum, default_value_t)]
    format: TableFormat,
    /// Also write a row for each corpus and K, with EERs in percent
    #[arg(long, value_name = "FILE")]
    csv: Option<PathBuf>,
    /// Also write an HTML page with the tables, DET curves and EER against K
    #[arg(long, value_name = "FILE")]
    report: Option<PathBuf>,
    #[command(flatten)]
    overwrite: OverwriteOption,
    #[command(flatten)]
    work: WorkOptions,
    #[command(flatten)]
    preset: PresetOptions,
    #[command(flatten, next_help_heading = "Reading audio")]
    read: ReadOptions,
}

pub fn run(args: Args) -> anyhow::Result<()> {
    args.preset.explicit.reject(&["--priors", "--paper-subsets"], "on a sweep")?;
    let preset = args.preset.load()?;
    let iterations = preset.em.iterations;
    let console = Console::new();
    let trainer = args.work.apply(Trainer::new(preset, args.read.clone(), &console)?)?;
    let test = match &args.test {
        Some(directory) => Dataset::open(directory)?
            .into_labelled()
            .inspect(|set| crate::Reporter::report_all(&console, &set.diagnostics))?,
        None => {
            let mut set = open_corpus(&args.corpora[0], Some(Part::Test))?.into_labelled()?;
            set.name.insert_str(0, "held-out ");
            set
        }
    };
    let part = |index| (index == 0 && args.test.is_none()).then_some(Part::Train);
    let corpora =
        args.corpora.iter().enumerate().map(|(index, root)| open_corpus(root, part(index)));
    let corpora = corpora.collect::<anyhow::Result<Vec<_>>>()?;

    let read =
        corpora.iter().flat_map(|corpus| corpus.list_input_files()).chain(test.list_input_files());
    let guard = args.overwrite.create_guard(read.chain([args.preset.preset.clone()]));
    check_distinct_paths(args.csv.iter().chain(&args.report).cloned())?;
    let csv = Destination::open_optional(args.csv.as_deref(), FileType::Csv, &guard)?;
    let page = Destination::open_optional(args.report.as_deref(), FileType::Html, &guard)?;

    let mut rows = Vec::new();
    for corpus in corpora {
        let name = corpus.name.clone();
        let (points, usage) = trainer.sweep(corpus, &test, &args.components, args.piece)?;
        Roc::from_trials(&points[0].segments).with_context(|| test.name.clone())?;
        rows.push(Row { corpus: name, points, usage });
    }
    let by_corpus_and_k = build_result_table(&rows, &test.name, iterations);
    let tables = build_paper_tables(&rows, &test.name, args.piece, iterations);
    if let Some(mut out) = csv {
        by_corpus_and_k.write(&mut out, TableFormat::Csv)?;
        out.finish()?;
    }
    if let Some(mut out) = page {
        build_report(&rows, &tables, args.piece).write(&mut out)?;
        out.finish()?;
    }
    let mut out = io::stdout().lock();
    if matches!(args.format, TableFormat::Csv | TableFormat::Json) {
        return Ok(by_corpus_and_k.write(&mut out, args.format)?);
    }
    for (index, (heading, table)) in tables.iter().enumerate() {
        writeln!(out, "{}{heading}\n", if index == 0 { "" } else { "\n" })?;
        table.write(&mut out, args.format)?;
    }
    Ok(())
}
