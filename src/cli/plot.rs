//! `gmmvad plot`

use std::path::{Path, PathBuf};

use anyhow::bail;

use super::batch::AudioInputs;
use super::options::ModelOptions;
use super::progress::Console;
use super::recording_output::{RecordingOutput, hash_settings};
use crate::Reporter;
use crate::audio::Input;
use crate::files::has_extension;
use crate::labels::{self, Labels, Segment};
use crate::output::{FileType, OutputKind, OutputTarget};
use crate::recording_id::match_ids;
use crate::report::plot::{Picture, PlotSettings};

pub const EXAMPLES: &str = "Examples:
  gmmvad plot talk.wav -o talk.png
  gmmvad plot show.mp3 --start 12:30 --end 13:00 --cepstra -o detail.svg
  gmmvad plot test/ --reference test/reference.csv -o plots/";

#[derive(clap::Args)]
pub struct Args {
    /// FILE.png or FILE.svg for one recording, or DIR/ for a PNG each
    #[arg(long, short, value_name = "PATH")]
    output: PathBuf,
    /// Labels to draw under the detected segments
    #[arg(long, short, value_name = "PATH")]
    reference: Option<PathBuf>,
    /// Also draw the cepstra
    #[arg(long)]
    cepstra: bool,
    /// Where the picture starts: seconds, M:S or H:M:S
    #[arg(long, value_name = "TIME", default_value = "0", value_parser = parse_time)]
    start: f64,
    /// Where the picture ends [default: with the recording]
    #[arg(long, value_name = "TIME", value_parser = parse_time)]
    end: Option<f64>,
    /// The picture's width
    #[arg(long, value_name = "PIXELS", default_value_t = PlotSettings::default().width)]
    width: usize,
    #[command(flatten)]
    model: ModelOptions,
    #[command(flatten)]
    inputs: AudioInputs,
}

pub fn run(args: Args) -> anyhow::Result<()> {
    let model = args.model.load()?;
    let Args { start, end, width, cepstra, .. } = args;
    let settings = PlotSettings { start, end, width, cepstra };
    settings.validate()?;
    let batch = args.inputs.collect_batch()?;
    let (mut reference, mut other_inputs) = (None, Vec::new());
    if let Some(path) = &args.reference {
        other_inputs = labels::list_label_files(path)?;
        let mut labels = labels::read_files(path, &other_inputs, &Default::default())?;
        labels.split_by_utterance_for(batch.inputs.iter().map(|input| input.id.as_str()));
        let mapping = match_ids(labels.list_names(), &batch.inputs)?;
        labels.rename_recordings(|id| Some(mapping.map_id(id)));
        labels.diagnostics.iter().for_each(|diagnostic| Console::new().report(diagnostic));
        reference = Some((path, labels));
    }
    other_inputs.push(args.model.model);
    let guard = batch.create_guard(&other_inputs);
    let input_count = batch.inputs.len();
    let target =
        OutputTarget::parse(Some(&args.output), FileType::Image, input_count != 1, &guard)?;
    let is_svg = target.get_file_path().is_some_and(|path| has_extension(path, ["svg"]));
    let digest = hash_settings(Some(&model), &(&settings, &args.reference, &args.inputs.read));
    let kind = OutputKind::new("plot", "png", digest);
    let output = RecordingOutput::open(target, kind, &batch.inputs, &guard)?;

    let plot_input = |input: &Input| {
        let segments = reference.as_ref().map(|(path, labels)| {
            find_reference_segments(&input.id, input_count == 1, labels, path)
        });
        let audio_result =
            Picture::of(&model, input, &args.inputs.read, segments.transpose()?, &settings)?;
        let picture = &audio_result.value;
        let bytes = if is_svg { picture.to_svg().into_bytes() } else { picture.to_png() };
        output.write_file(&input.id, |writer| writer.write_all(&bytes))?;
        Ok(audio_result.map(drop))
    };
    let summary = batch.process_inputs(1024, plot_input, |_, _| Ok(()))?;
    output.finish()?;
    summary.check_failures()
}

/// A single input also matches a label file without recording ids, such as an Audacity track.
fn find_reference_segments<'a>(
    id: &str,
    is_only_input: bool,
    labels: &'a Labels,
    path: &Path,
) -> anyhow::Result<&'a [Segment]> {
    match (labels.get(id), labels.iter().next()) {
        (Some(segments), _) => Ok(segments),
        (None, Some((_, segments))) if is_only_input && labels.is_named_after_its_file => {
            Ok(segments)
        }
        (None, Some((other_id, _))) => {
            bail!("{}: no labels for {id}; it has them for ids such as {other_id}", path.display())
        }
        (None, None) => Ok(&[]),
    }
}

fn parse_time(text: &str) -> Result<f64, &'static str> {
    text.splitn(3, ':')
        .map(|part| {
            part.parse().ok().filter(|value: &f64| value.is_finite() && !part.contains('-'))
        })
        .try_fold(0.0, |total, value| Some(total * 60.0 + value?))
        .ok_or("expected seconds, M:S or H:M:S, such as 90, 1:30 or 0:01:30.5")
}
