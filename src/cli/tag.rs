//! `gmmvad tag`

use std::io::{self, Write};
use std::num::NonZeroUsize;
use std::path::PathBuf;

use super::batch::AudioInputs;
use super::destination::Destination;
use super::options::ModelOptions;
use crate::audio::Input;
use crate::detect::Tag;
use crate::eval::NO_LABEL;
use crate::labels::write_csv_row;
use crate::output::FileType;

pub const EXAMPLES: &str =
    "Prints file,start,end,label,probability, or with --top file,label,probability.

Examples:
  gmmvad tag street.wav --model sounds.gmmvad
  gmmvad tag street.wav --model sounds.gmmvad --context 3 --threshold 0.2
  gmmvad tag clips/ --model sounds.gmmvad --top 3 -o tags.csv
  gmmvad eval --reference clips/ --hypothesis tags.csv";

pub const CLIP_HEADER: [&str; 3] = ["file", "label", "probability"];

#[derive(clap::Args)]
pub struct Args {
    /// The CSV file to write [default: standard output]
    #[arg(long, short, value_name = "FILE")]
    output: Option<PathBuf>,
    /// The length of the windows that are tagged. Each is judged on --context, and at least on itself
    #[arg(long, value_name = "S", default_value_t = 1.0)]
    hop: f64,
    /// Give each whole recording's N most probable tags instead, whatever the threshold
    #[arg(long, value_name = "N", conflicts_with = "hop")]
    top: Option<NonZeroUsize>,
    #[command(flatten)]
    model: ModelOptions,
    #[command(flatten)]
    inputs: AudioInputs,
}

pub fn run(args: Args) -> anyhow::Result<()> {
    args.model.reject_segment_rules()?;
    let model = args.model.load_with(gmmvad_core::Model::with_tag_decision)?;
    if args.top.is_none() {
        model.validate_hop(args.hop)?;
    }
    let batch = args.inputs.collect_batch()?;
    let guard = batch.create_guard(&[&args.model.model]);
    let mut out = Destination::open(args.output.as_deref(), FileType::Csv, &guard)?;
    let timed_header = ["file", "start", "end", "label", "probability"];
    let mut header = Some(if args.top.is_some() { &CLIP_HEADER[..] } else { &timed_header });
    let tag = |input: &Input| {
        let audio_result = model.read_evidence(&input.source, &args.inputs.read)?;
        let (evidence, duration) = (&audio_result.value, audio_result.duration);
        let mut tags = match args.top {
            Some(_) => model.compute_clip_tags(evidence, duration),
            None => model.compute_tags(evidence, duration, args.hop)?,
        };
        tags.truncate(args.top.map_or(usize::MAX, NonZeroUsize::get));
        Ok(audio_result.map(|_| tags))
    };
    let summary = batch.process_inputs(256, tag, |input, audio_result| {
        header.take().map_or(Ok(()), |header| write_csv_row(&mut out, header))?;
        let write = if args.top.is_some() { write_clip_tags } else { write_timed_tags };
        write(&mut out, &input.id, &audio_result.value)?;
        Ok(out.flush()?)
    })?;
    out.finish()?;
    summary.check_failures()
}

pub fn write_clip_tags(out: &mut Destination, id: &str, tags: &[Tag]) -> io::Result<()> {
    if tags.is_empty() {
        return write_csv_row(out, [id, NO_LABEL, "0.0000"]);
    }
    tags.iter().try_for_each(|Tag { segment, probability, .. }| {
        write_csv_row(out, [id, &segment.label, &format!("{probability:.4}")])
    })
}

fn write_timed_tags(out: &mut Destination, id: &str, tags: &[Tag]) -> io::Result<()> {
    tags.iter().try_for_each(|Tag { segment, probability, .. }| {
        let [start, end] = [segment.start, segment.end].map(|time| format!("{time:.3}"));
        write_csv_row(out, [id, &start, &end, &segment.label, &format!("{probability:.4}")])
    })
}
