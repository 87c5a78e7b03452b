//! The options that say where a set's labels are, and how a model of its classes is trained.

use std::path::{Path, PathBuf};

use super::labels_options::LabelOptions;
use super::options::{AUTO, Overrides, PresetOptions};
use crate::corpus::{Dataset, LabelSource, Part};
use crate::eval::FileChoice;
use crate::train::{ClassSettings, PRESETS, Preset};

#[derive(clap::Args)]
pub struct SetOptions {
    /// The time labels, as a file or a directory [default: those among the audio]
    #[arg(long, short, visible_alias = "labels", value_name = "PATH", help_heading = "Labels")]
    reference: Option<PathBuf>,
    #[command(flatten)]
    labels: LabelOptions,
}

impl SetOptions {
    pub fn open_dataset(
        &self,
        audio: &Path,
        groups: Option<PathBuf>,
        part: Option<Part>,
    ) -> anyhow::Result<Dataset> {
        let (path, read_options) = (self.reference.clone(), self.labels.to_read_options());
        let selection =
            self.labels.is_given().then(|| self.labels.build_selection(&[], FileChoice::All));
        let source =
            LabelSource { path, read_options, selection: selection.transpose()?, groups, part };
        let mut dataset = Dataset::open_with(audio, &source)?;
        dataset.input_files.extend(self.labels.uem.iter().cloned().chain([audio.to_owned()]));
        Ok(dataset)
    }
}

#[derive(clap::Args)]
pub struct ClassOptions {
    /// A table of `file` and `fold` or `group`; a group's recordings are held out together
    #[arg(long, value_name = "FILE", help_heading = "Labels")]
    groups: Option<PathBuf>,
    #[command(flatten)]
    set: SetOptions,
    #[command(flatten, next_help_heading = "Your own classes (over the preset's)")]
    settings: Overrides<ClassSettings>,
}

impl ClassOptions {
    /// Loads the requested preset, or else the default one for `dataset`, and applies the options.
    pub fn preset(&self, options: &PresetOptions, dataset: &Dataset) -> anyhow::Result<Preset> {
        let applied =
            |mut settings: ClassSettings| self.settings.apply(&mut settings).map(|()| settings);
        let is_set = applied(ClassSettings::default())? != ClassSettings::default();
        let mut preset = options.load_or(Preset::select_name(dataset, is_set))?;
        if is_set || preset.classes.is_some() {
            preset.classes = Some(applied(preset.classes.unwrap_or_default())?);
        }
        Ok(preset)
    }

    pub fn open(&self, audio: &Path, part: Option<Part>) -> anyhow::Result<Dataset> {
        self.set.open_dataset(audio, self.groups.clone(), part)
    }
}

/// `--preset`, for the commands that take labelled sets.
pub fn preset_option(preset: clap::Arg, default: &'static str) -> clap::Arg {
    preset.default_value(default).help(format!(
        "A TOML file of settings, or a preset: {}. {AUTO} is musan for directories of speech, music and noise, and else classes",
        PRESETS.join(", ")
    ))
}
