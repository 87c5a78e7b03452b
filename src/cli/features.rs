//! `gmmvad features`

use std::path::PathBuf;

use super::batch::AudioInputs;
use super::options::Overrides;
use super::progress::Console;
use super::recording_output::{RecordingOutput, hash_settings};
use crate::audio::Input;
use crate::detect::extract_features;
use crate::features::{FeaturePlan, FeatureSettings, Features, FrameSettings, write_npy};
use crate::files::has_extension;
use crate::kaldi::ArkWriter;
use crate::output::{FileType, OutputKind, OutputTarget, is_directory_path};
use crate::train::Preset;

pub const EXAMPLES: &str = "Examples:
  gmmvad features talk.wav -o talk.npy
  gmmvad features data/ -o feats.ark --snip-edges true   # and feats.scp
  gmmvad features calls/ -o npy/ --sample-rate 8000 --cepstra 13 --delta-order 2";

#[derive(clap::Args)]
pub struct Args {
    /// FILE.npy for one recording; FILE.ark, which also writes FILE.scp; or DIR/ for a .npy each
    #[arg(long, short, value_name = "PATH")]
    output: PathBuf,
    /// A TOML file of settings, or the name of a preset
    #[arg(long, default_value = "musan", value_name = "NAME|FILE")]
    preset: PathBuf,
    #[command(flatten)]
    inputs: AudioInputs,
    #[command(
        flatten,
        next_help_heading = "Settings (over the preset's; `gmmvad info --preset NAME` shows those)"
    )]
    settings: Overrides<FeatureSettings>,
}

pub fn run(args: Args) -> anyhow::Result<()> {
    let mut settings = Preset::load(&args.preset)?.features;
    args.settings.apply_with_sample_rate(&mut settings, |settings| settings)?;
    let digest = hash_settings(None, &(&settings, &args.inputs.read));
    let plan = FeaturePlan::new(settings)?;
    let batch = args.inputs.collect_batch()?;
    let guard = batch.create_guard(&[&args.preset]);
    let compute_rows = |input: &Input| {
        let audio_result = extract_features(&input.source, &args.inputs.read, &plan)?;
        anyhow::Ok(audio_result.map(Features::into_rows))
    };

    if has_extension(&args.output, ["ark", "scp"]) && !is_directory_path(&args.output) {
        OutputTarget::parse_kaldi_table(&args.output, &guard)?;
        let shift = plan.get_settings().frames.frame_shift;
        if shift != FrameSettings::default().frame_shift {
            Console::new().print_line(format_args!(
                "warning: these rows are {shift} ms apart, so they do not match the 10 ms frames of `detect --vad`"
            ));
        }
        let mut ark = ArkWriter::create(&args.output)?;
        let summary = batch.process_inputs(2, compute_rows, |input, audio_result| {
            Ok(ark.write_matrix(&input.id, &audio_result.value)?)
        })?;
        ark.finish()?;
        return summary.check_failures();
    }
    let needs_directory = batch.inputs.len() != 1;
    let target =
        OutputTarget::parse(Some(&args.output), FileType::Features, needs_directory, &guard)?;
    let kind = OutputKind::new("features", "npy", digest);
    let output = RecordingOutput::open(target, kind, &batch.inputs, &guard)?;
    let write = |input: &Input| {
        let audio_result = compute_rows(input)?;
        output.write_file(&input.id, |mut out| write_npy(&mut out, &audio_result.value))?;
        Ok(audio_result.map(drop))
    };
    let summary = batch.process_inputs(1024, write, |_, _| Ok(()))?;
    output.finish()?;
    summary.check_failures()
}
