//! `gmmvad cluster`

use std::path::PathBuf;

use super::batch::AudioInputs;
use super::destination::Destination;
use super::options::Overrides;
use crate::decide::SegmentRules;
use crate::features::{FeaturePlan, FeatureSettings};
use crate::labels::{Format, Writer};
use crate::output::FileType;
use crate::train::{ClusterSettings, Clusterer, Preset};

pub const EXAMPLES: &str = "Prints file,start,end,label, with the labels cluster_1, cluster_2 and so on, the commonest first.

Examples:
  gmmvad cluster songs/ -o syllables.csv
  gmmvad cluster songs/ -k 9 --join 0.3 -o phrases.csv
  gmmvad cluster concert.flac --preset classes --window 2 -k 4
  gmmvad labels convert syllables.csv --format audacity -o labels/     # to rename them and train";

#[derive(clap::Args)]
pub struct Args {
    /// The CSV file to write [default: standard output]
    #[arg(long, short, value_name = "FILE")]
    output: Option<PathBuf>,
    /// The number of clusters
    #[arg(short = 'k', long, value_name = "K", default_value_t = ClusterSettings::default().clusters)]
    clusters: usize,
    /// Where a sound starts, between a recording's quiet level (0) and its loud one (1)
    #[arg(long, value_name = "SHARE", default_value_t = ClusterSettings::default().level)]
    level: f32,
    /// For sound without pauses: cut it into windows of this length, and not by its level
    #[arg(long, value_name = "S", conflicts_with = "level")]
    window: Option<f64>,
    /// Join repeats of one cluster into a phrase, across pauses up to this long
    #[arg(long, value_name = "S", default_value_t = ClusterSettings::default().join)]
    join: f64,
    /// The seed of k-means
    #[arg(long, value_name = "N", default_value_t = ClusterSettings::default().seed)]
    seed: u64,
    /// The preset or TOML file whose features describe the sounds
    #[arg(long, default_value = "birdsong", value_name = "NAME|FILE")]
    preset: PathBuf,
    #[command(flatten)]
    inputs: AudioInputs,
    #[command(
        flatten,
        next_help_heading = "Cutting by level (by default --min-speech 0.02 --min-silence 0.006)"
    )]
    rules: Overrides<SegmentRules>,
    #[command(flatten, next_help_heading = "Features (over the preset's)")]
    features: Overrides<FeatureSettings>,
}

pub fn run(args: Args) -> anyhow::Result<()> {
    let mut features = Preset::load(&args.preset)?.features;
    args.features.apply_with_sample_rate(&mut features, |features| features)?;
    let Args { clusters, level, window, join, seed, .. } = args;
    let mut settings =
        ClusterSettings { clusters, level, window, join, seed, ..Default::default() };
    args.rules.apply(&mut settings.rules)?;
    anyhow::ensure!(
        window.is_none() || settings.rules == ClusterSettings::default().rules,
        "the segment rules have no effect with --window"
    );
    let clusterer = Clusterer::new(settings, FeaturePlan::new(features)?)?;
    let batch = args.inputs.collect_batch()?;
    let guard = batch.create_guard(&[&args.preset]);
    let out = Destination::open(args.output.as_deref(), FileType::Csv, &guard)?;

    let (mut recordings, mut units) = (Vec::new(), Vec::new());
    let outcome = batch.process_inputs(
        256,
        |input| Ok(clusterer.extract_units(&input.source, &args.inputs.read)?),
        |input, audio_result| {
            recordings.push((input.id.clone(), audio_result.duration));
            units.push(audio_result.value);
            Ok(())
        },
    )?;
    let clusters = clusterer.cluster_units(&units)?;
    let mut writer = Writer::new(out, Format::Csv);
    for ((id, duration), segments) in recordings.iter().zip(&clusters) {
        writer.write(id, *duration, segments)?;
    }
    writer.finish()?.finish()?;
    outcome.check_failures()
}
