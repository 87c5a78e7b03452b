//! `gmmvad info`

use std::collections::BTreeMap;
use std::io::{self, Write};
use std::path::PathBuf;

use serde::Serialize;

use crate::decide::Decision;
use crate::features::FeatureSettings;
use crate::model::{Backend, Model};
use crate::train::{Preset, Trainer};

pub const EXAMPLES: &str = "Examples:
  gmmvad info vad.gmmvad
  gmmvad info musan --json
  gmmvad info --preset musan > mine.toml     # edit it, then train with --preset mine.toml";

#[derive(clap::Args)]
pub struct Args {
    /// A model file, or the name of a bundled model
    #[arg(default_value = "default")]
    model: PathBuf,
    /// Show a training preset instead
    #[arg(long, value_name = "NAME|FILE", conflicts_with = "model")]
    preset: Option<PathBuf>,
    /// Print JSON instead of TOML
    #[arg(long)]
    json: bool,
}

#[derive(Serialize)]
#[serde(rename_all = "kebab-case")]
struct Summary<'a> {
    look_ahead: String,
    notes: &'a BTreeMap<String, String>,
    mixtures: Vec<MixtureSummary<'a>>,
    backend: &'a Backend,
    decision: &'a Decision,
    features: &'a FeatureSettings,
}

#[derive(Serialize)]
struct MixtureSummary<'a> {
    name: &'a str,
    count: usize,
    components: usize,
    dimensions: usize,
}

pub fn run(args: Args) -> anyhow::Result<()> {
    if let Some(preset) = &args.preset {
        let preset = Preset::load(preset)?;
        Trainer::new(preset.clone(), Default::default(), &())?;
        return print_value(&preset, args.json);
    }
    let model = Model::load(&args.model)?;
    let acoustic_model = model.get_acoustic_model();
    let mixtures =
        acoustic_model.mixtures.chunk_by(|a, b| a.name == b.name).map(|mixtures| MixtureSummary {
            name: &mixtures[0].name,
            count: mixtures.len(),
            components: mixtures[0].gmm.get_component_count(),
            dimensions: mixtures[0].gmm.get_dim(),
        });
    let summary = Summary {
        look_ahead: model
            .look_ahead()
            .map_or("to the end of the audio".into(), |seconds| format!("{seconds:.3} s")),
        notes: &acoustic_model.notes,
        mixtures: mixtures.collect(),
        backend: &acoustic_model.backend,
        decision: model.decision(),
        features: &acoustic_model.features,
    };
    print_value(&summary, args.json)
}

fn print_value(value: &impl Serialize, json: bool) -> anyhow::Result<()> {
    let text =
        if json { serde_json::to_string_pretty(value)? + "\n" } else { toml::to_string(value)? };
    Ok(io::stdout().write_all(text.as_bytes())?)
}
