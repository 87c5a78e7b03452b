//! Groups of options that several subcommands share.

use std::marker::PhantomData;
use std::path::{Path, PathBuf};

use anyhow::{Context, bail, ensure};
use clap::parser::ValueSource;
use clap::{ArgMatches, Args, FromArgMatches};

use crate::corpus::{Dataset, Part};
use crate::decide::{Decision, EnergySettings, SegmentRules};
use crate::features::FeatureSettings;
use crate::labels::Score;
use crate::model::Model;
use crate::train::Preset;
use gmmvad_core::model::ModelError;

/// The default of `--preset` where the data decides.
pub const AUTO: &str = "auto";

/// Every field of the settings `T` as an option, which overrides the value from a preset or a model.
pub struct Overrides<T>(ArgMatches, PhantomData<T>);

/// Adds no option, and serves only [`Overrides::reject`].
pub type ExplicitOptions = Overrides<NoOptions>;

#[derive(Args)]
#[group(skip)]
pub struct NoOptions;

impl<T: FromArgMatches> Overrides<T> {
    pub fn apply(&self, settings: &mut T) -> anyhow::Result<()> {
        Ok(settings.update_from_arg_matches(&self.0)?)
    }
}

impl<T: FromArgMatches + Clone> Overrides<T> {
    /// As [`apply`](Self::apply). The feature settings that were not given follow `--sample-rate`.
    pub fn apply_with_sample_rate(
        &self,
        settings: &mut T,
        get_features: fn(&mut T) -> &mut FeatureSettings,
    ) -> anyhow::Result<()> {
        let mut requested = settings.clone();
        self.apply(&mut requested)?;
        get_features(settings).set_sample_rate(get_features(&mut requested).frames.sample_rate);
        self.apply(settings)
    }
}

impl<T> Overrides<T> {
    /// Fails if the command line has any of the long options `names`. `context` completes "... has no
    /// effect". Only the options of later fields are seen: clap removes each as it fills its field.
    pub fn reject(&self, names: &[&str], context: &str) -> anyhow::Result<()> {
        let is_explicit = |name: &&str| {
            let id = name.trim_start_matches('-').replace('-', "_");
            self.0.try_contains_id(&id).is_ok()
                && self.0.value_source(&id) == Some(ValueSource::CommandLine)
        };
        let names: Vec<&str> = names.iter().copied().filter(is_explicit).collect();
        let verb = if names.len() == 1 { "has" } else { "have" };
        ensure!(names.is_empty(), "{} {verb} no effect {context}", names.join(", "));
        Ok(())
    }
}

impl<T> FromArgMatches for Overrides<T> {
    fn from_arg_matches(matches: &ArgMatches) -> Result<Self, clap::Error> {
        Ok(Self(matches.clone(), PhantomData))
    }

    fn update_from_arg_matches(&mut self, matches: &ArgMatches) -> Result<(), clap::Error> {
        Self::from_arg_matches(matches).map(|updated| *self = updated)
    }
}

impl<T: Args> Args for Overrides<T> {
    fn augment_args(command: clap::Command) -> clap::Command {
        Self::augment_args_for_update(command)
    }

    fn augment_args_for_update(command: clap::Command) -> clap::Command {
        T::augment_args_for_update(command)
    }
}

#[derive(Args)]
pub struct ModelOptions {
    /// A model file, or a bundled model: default, live (low latency), musan (the paper's system) or energy
    #[arg(long, short, default_value = "default", value_name = "NAME|FILE")]
    pub model: PathBuf,
    /// How likely each track is beforehand, such as speech=0.75,music=0.07
    #[arg(long, value_delimiter = ',', value_name = "TRACK=P")]
    priors: Vec<String>,
    /// The probability above which a segment starts: 0.6 for all tracks, or speech=0.6
    #[arg(long, value_delimiter = ',', value_name = "[TRACK=]P")]
    threshold: Vec<String>,
    /// The seconds around each moment over which the evidence is averaged [default: the model's]
    #[arg(long, value_name = "S")]
    context: Option<f64>,
    #[command(
        flatten,
        next_help_heading = "Segment rules (in seconds; `gmmvad info MODEL` shows a model's own)"
    )]
    rules: Overrides<SegmentRules>,
    #[command(flatten, next_help_heading = "Energy VAD (for models that have one)")]
    energy: Overrides<EnergySettings>,
}

impl ModelOptions {
    /// For a command that makes no segments.
    pub fn reject_segment_rules(&self) -> anyhow::Result<()> {
        let rules = ["--hysteresis", "--min-speech", "--min-silence", "--pad", "--max-segment"];
        self.rules.reject(&rules, "here, as no segments are made")
    }

    pub fn load(&self) -> anyhow::Result<Model> {
        self.load_with(gmmvad_core::Model::with_decision)
    }

    /// As [`load`](Self::load), with `apply_decision` in place of [`Model::with_decision`].
    pub fn load_with(
        &self,
        apply_decision: fn(&gmmvad_core::Model, Decision) -> Result<gmmvad_core::Model, ModelError>,
    ) -> anyhow::Result<Model> {
        let model = Model::load(&self.model)?;
        let mut decision = model.decision().clone();
        for (track, prior) in parse_priors(&self.priors)? {
            decision.set_prior(track, prior).map_err(|error| match track {
                "noise" => {
                    anyhow::anyhow!("{error}. For speech, music and noise add --model musan")
                }
                _ => error.into(),
            })?;
        }
        for entry in &self.threshold {
            match parse_threshold(entry)? {
                (None, threshold) => {
                    decision.tracks.iter_mut().for_each(|track| track.threshold = threshold)
                }
                (Some(name), threshold) => {
                    let track = decision.track(name)?;
                    decision.tracks[track].threshold = threshold;
                }
            }
        }
        if let Some(context) = self.context {
            decision.pooling.get_or_insert_default().context = context;
        }
        self.rules.apply(&mut decision.rules)?;
        let mut energy = decision.energy.clone().unwrap_or_default();
        self.energy.apply(&mut energy)?;
        match &mut decision.energy {
            Some(model_energy) => *model_energy = energy,
            None if energy == EnergySettings::default() => {}
            None => bail!(
                "{} has no energy VAD to set; try --model musan or energy",
                self.model.display()
            ),
        }
        Ok(apply_decision(&model, decision)?.into())
    }
}

fn parse_track_value<'a>(option: &str, entry: &'a str) -> anyhow::Result<(Option<&'a str>, f32)> {
    let (name, value) =
        entry.rsplit_once('=').map_or((None, entry), |(name, value)| (Some(name.trim()), value));
    let number = value.trim().parse().ok();
    Ok((name, number.with_context(|| format!("{option}: {value:?} is not a number"))?))
}

/// Fails on a threshold below 1 that rounds to 1, which would disable its track.
fn parse_threshold(entry: &str) -> anyhow::Result<(Option<&str>, f32)> {
    let (track, threshold) = parse_track_value("--threshold", entry)?;
    let text = entry.rsplit('=').next().unwrap_or(entry).trim();
    if threshold == 1.0 && text.parse::<Score>()? < Score::from(1.0) {
        bail!(
            "--threshold: {text} rounds to 1 and is unreachable; the maximum below 1 is {}",
            1f32.next_down()
        );
    }
    Ok((track, threshold))
}

fn parse_priors(entries: &[String]) -> anyhow::Result<Vec<(&str, f32)>> {
    entries
        .iter()
        .map(|entry| match parse_track_value("--priors", entry)? {
            (Some(track), prior) => Ok((track, prior)),
            _ => bail!("--priors: expected TRACK=P, such as speech=0.75, found {entry:?}"),
        })
        .collect()
}

#[derive(Args)]
pub struct PresetOptions {
    #[command(flatten)]
    pub explicit: ExplicitOptions,
    /// A TOML file of settings, or a preset: musan (the paper's system), default or live
    #[arg(long, default_value = "musan", value_name = "NAME|FILE")]
    pub preset: PathBuf,
    /// The priors to store in the model, such as speech=0.75,music=0.07,noise=0.18
    #[arg(long, value_delimiter = ',', value_name = "CLASS=P")]
    priors: Vec<String>,
    #[command(
        flatten,
        next_help_heading = "Settings (over the preset's; `gmmvad info --preset NAME` shows those)"
    )]
    settings: Overrides<Preset>,
}

impl PresetOptions {
    /// Refuses the settings that only the paper's system uses, if `preset` or the data call for another.
    pub fn reject_unused_options(&self, preset: &Preset, is_labelled: bool) -> anyhow::Result<()> {
        if preset.cascade.is_some() {
            self.explicit.reject(&["--subsample"], "on a cascade")?;
        }
        if is_labelled || preset.cascade.is_some() {
            self.explicit.reject(&["--paper-subsets"], "outside the paper's system")?;
        }
        if preset.cascade.is_some()
            || preset.classes.as_ref().is_some_and(|classes| !classes.energy_gate)
        {
            let energy = [
                "--energy-threshold",
                "--energy-mean-scale",
                "--energy-reference",
                "--energy-window",
                "--energy-context",
                "--energy-proportion",
            ];
            self.explicit.reject(&energy, "on a model without the energy VAD")?;
        }
        Ok(())
    }

    pub fn load(&self) -> anyhow::Result<Preset> {
        self.load_or(AUTO)
    }

    /// As [`load`](Self::load), where the name [`AUTO`] stands for the preset `auto_preset`.
    pub fn load_or(&self, auto_preset: &str) -> anyhow::Result<Preset> {
        let name =
            if self.preset == Path::new(AUTO) { Path::new(auto_preset) } else { &self.preset };
        let mut preset = Preset::load(name)?;
        self.settings.apply_with_sample_rate(&mut preset, |preset| &mut preset.features)?;
        let priors = parse_priors(&self.priors)?;
        preset.priors.extend(priors.into_iter().map(|(class, prior)| (class.to_owned(), prior)));
        Ok(preset)
    }
}

/// All of a corpus, or one part.
pub fn open_corpus(root: &Path, part: Option<Part>) -> anyhow::Result<Dataset> {
    let corpus = Dataset::open_classes(root)?;
    Ok(part.map(|part| corpus.select_part(part)).transpose()?.unwrap_or(corpus))
}
