//! `gmmvad classify`

use std::io::Write;
use std::path::PathBuf;

use super::batch::AudioInputs;
use super::destination::Destination;
use super::options::ModelOptions;
use crate::eval::NO_LABEL;
use crate::labels::write_csv_row;
use crate::output::FileType;

pub const EXAMPLES: &str =
    "Prints file,label,score. The score is the label's fraction of the voiced frames;
the label is `(none)` where no frame voted.

Examples:
  gmmvad classify clips/
  gmmvad classify clips/ --model musan --priors speech=0.5,music=0.5,noise=0";

#[derive(clap::Args)]
pub struct Args {
    /// The CSV file to write [default: standard output]
    #[arg(long, short, value_name = "FILE")]
    output: Option<PathBuf>,
    #[command(flatten)]
    model: ModelOptions,
    #[command(flatten)]
    inputs: AudioInputs,
}

pub fn run(args: Args) -> anyhow::Result<()> {
    args.model.reject_segment_rules()?;
    let model = args.model.load()?;
    let batch = args.inputs.collect_batch()?;
    let guard = batch.create_guard(&[&args.model.model]);
    let mut out = Destination::open(args.output.as_deref(), FileType::Csv, &guard)?;
    let mut header = Some(["file", "label", "score"]);
    let summary = batch.process_inputs(
        4096,
        |input| Ok(model.classify(&input.source, &args.inputs.read)?),
        |input, audio_result| {
            header.take().map_or(Ok(()), |header| write_csv_row(&mut out, header))?;
            let label = audio_result.value.label.as_deref().unwrap_or(NO_LABEL);
            let score = format!("{:.4}", audio_result.value.score);
            write_csv_row(&mut out, [&input.id, label, &score])?;
            Ok(out.flush()?)
        },
    )?;
    out.finish()?;
    summary.check_failures()
}
