//! `gmmvad speaker score` and `gmmvad speaker compare`

use std::io::{self, Write};
use std::path::{Path, PathBuf};

use anyhow::{bail, ensure};

use super::destination::{Destination, OverwriteOption};
use super::progress::Console;
use crate::eval::{Estimate, compute_eer};
use crate::output::FileType;
use crate::report::{Cell, Table, TableFormat};
use crate::speaker::{self, Comparison, Ivectors, Method, System};

#[derive(clap::Args)]
pub struct ScoreArgs {
    /// Lines of a speaker, a test utterance and optionally `target` or `nontarget`
    trials: PathBuf,
    /// A file from `speaker train`
    #[arg(long, value_name = "FILE")]
    system: PathBuf,
    /// The i-vectors to enrol
    #[arg(long, value_name = "ARK")]
    enrol: PathBuf,
    /// Their speakers [default: each utterance is enrolled under its own id]
    #[arg(long, value_name = "FILE")]
    utt2spk: Option<PathBuf>,
    /// The i-vectors to test
    #[arg(long, value_name = "ARK")]
    test: PathBuf,
    /// How i-vectors are compared
    #[arg(long, default_value = "plda")]
    method: Method,
    /// A file for the scores [default: standard output]
    #[arg(long, short, value_name = "FILE")]
    output: Option<PathBuf>,
    #[command(flatten)]
    overwrite: OverwriteOption,
}

pub fn run_score(args: ScoreArgs) -> anyhow::Result<()> {
    let inputs = [&args.trials, &args.system, &args.enrol, &args.test];
    let guard = args.overwrite.create_guard(inputs.into_iter().chain(&args.utt2spk));
    let mut out = Destination::open(args.output.as_deref(), FileType::Text, &guard)?;
    let system = System::read(&args.system)?;
    let enrolment = Ivectors::read(&args.enrol, args.utt2spk.as_deref(), &system)?;
    let tests = Ivectors::read(&args.test, None, &system)?;
    let trials = speaker::read_trials(&args.trials)?;
    let console = Console::new();
    let scored = speaker::score_trials(&system, &enrolment, &tests, trials, args.method, &console);
    ensure!(
        scored.iter().any(|item| item.score.is_finite()),
        "{}: no trial names both an enrolled speaker and a test; see --utt2spk",
        args.trials.display()
    );
    scored.iter().try_for_each(|item| writeln!(out, "{item}"))?;
    out.finish()?;
    let [targets, nontargets] = [true, false].map(|answer| {
        let matches = scored.iter().filter(|item| item.trial.is_target == Some(answer));
        matches.map(|item| item.score).collect::<Vec<_>>()
    });
    if let Ok(eer) = compute_eer(&targets, &nontargets) {
        let (percent, targets, nontargets) = (100.0 * eer.rate, targets.len(), nontargets.len());
        console.print_line(format_args!(
            "EER {percent:.2}% of {targets} targets and {nontargets} non-targets"
        ));
    }
    Ok(())
}

#[derive(clap::Args)]
pub struct CompareArgs {
    /// Files from `speaker score`, named VAD/SECONDS.txt; the first VAD is the baseline
    #[arg(required = true, value_name = "SCORES")]
    scores: Vec<PathBuf>,
    /// The test utterances' speakers, if one person is enrolled under several names
    #[arg(long, value_name = "FILE")]
    utt2spk: Option<PathBuf>,
    /// Also write the figures as CSV
    #[arg(long, value_name = "FILE")]
    csv: Option<PathBuf>,
    #[command(flatten)]
    overwrite: OverwriteOption,
}

/// The distinct `names`, in the order of their first appearance.
fn list_distinct<'a>(names: impl Iterator<Item = &'a String>) -> Vec<&'a str> {
    let mut distinct = Vec::new();
    for name in names {
        if !distinct.contains(&&name[..]) {
            distinct.push(&name[..]);
        }
    }
    distinct
}

pub fn run_compare(args: CompareArgs) -> anyhow::Result<()> {
    let guard = args.overwrite.create_guard(args.scores.iter().chain(&args.utt2spk));
    let csv = Destination::open_optional(args.csv.as_deref(), FileType::Csv, &guard)?;
    let parse_name = |path: &PathBuf| {
        let path = std::path::absolute(path)?;
        let parts = [path.parent().and_then(Path::file_name), path.file_stem()];
        io::Result::Ok(parts.map(|part| part.unwrap_or_default().to_string_lossy().into_owned()))
    };
    let names = args.scores.iter().map(parse_name).collect::<Result<Vec<_>, _>>()?;
    let [vads, lengths] = [0, 1].map(|part| list_distinct(names.iter().map(|name| &name[part])));
    let mut columns = Vec::new();
    for &seconds in &lengths {
        let find_file = |&vad: &&str| {
            let mut matches =
                args.scores.iter().zip(&names).filter(|(_, name)| **name == [vad, seconds]);
            match (matches.next(), matches.next()) {
                (Some((path, _)), None) => Ok(path.as_path()),
                _ => bail!("expected one file of scores named {vad}/{seconds}"),
            }
        };
        let files = vads.iter().map(find_file).collect::<anyhow::Result<Vec<_>>>()?;
        columns.push(speaker::compare_systems(&files, args.utt2spk.as_deref())?);
    }
    if let Some(mut csv) = csv {
        create_table(&vads, &lengths, &columns).write(&mut csv, TableFormat::Csv)?;
        csv.finish()?;
    }
    Ok(write_markdown(&mut io::stdout().lock(), &vads, &lengths, &columns)?)
}

/// Returns an estimate and the bounds of its interval.
fn list_bounds(figure: Option<&Estimate>) -> [Option<f64>; 3] {
    let (low, high) = figure.and_then(|figure| figure.interval).unzip();
    [figure.map(|figure| figure.value), low, high]
}

fn create_table(vads: &[&str], lengths: &[&str], columns: &[Vec<Comparison>]) -> Table {
    let header = "vad,seconds,eer,eer_low,eer_high,improvement,improvement_low,improvement_high,\
                  targets,nontargets,without_speech";
    let mut table = Table::new(header.split(','));
    for (row, &vad) in vads.iter().enumerate() {
        for (&seconds, column) in lengths.iter().zip(columns) {
            let Comparison { eer, improvement, targets, nontargets, silent_test_count } =
                &column[row];
            let rates = [Some(eer), improvement.as_ref()].into_iter().flat_map(list_bounds);
            let rates = rates.map(|rate| rate.map_or(Cell::Empty, Cell::from_fraction));
            let counts = [*targets, *nontargets, *silent_test_count].map(Cell::from);
            table.push_named_row(&[vad, seconds], rates.chain(counts));
        }
    }
    table
}

fn write_markdown(
    out: &mut impl Write,
    vads: &[&str],
    lengths: &[&str],
    columns: &[Vec<Comparison>],
) -> io::Result<()> {
    let cell = |figure: Option<&Estimate>, digits: usize| {
        let format_rate = |rate: f64| format!("{:.digits$}", 100.0 * rate);
        match list_bounds(figure).map(|rate| rate.map(format_rate)) {
            [Some(value), Some(low), Some(high)] => format!("{value} ({low} to {high})"),
            [value, ..] => value.unwrap_or_default(),
        }
    };
    writeln!(out, "| EER, % | {} |\n|---|{}", lengths.join(" | "), "--:|".repeat(lengths.len()))?;
    for (row, vad) in vads.iter().enumerate() {
        let cells = Vec::from_iter(columns.iter().map(|column| cell(Some(&column[row].eer), 1)));
        writeln!(out, "| {vad} | {} |", cells.join(" | "))?;
    }
    for (row, vad) in vads.iter().enumerate().skip(1) {
        let cells =
            Vec::from_iter(columns.iter().map(|column| cell(column[row].improvement.as_ref(), 0)));
        writeln!(out, "| {vad}: improvement on {}, % | {} |", vads[0], cells.join(" | "))?;
    }
    let Comparison { targets, nontargets, .. } = columns[0][0];
    let format_count =
        |(vad, result): (_, &Comparison)| format!("{vad} {}", result.silent_test_count);
    let counts = Vec::from_iter(vads.iter().zip(&columns[0]).map(format_count)).join(", ");
    writeln!(
        out,
        "\n{targets} target and {nontargets} non-target trials. Tests without speech: {counts}."
    )
}
