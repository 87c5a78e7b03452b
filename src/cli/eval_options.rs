//! The evaluation options that `eval` and `report` share.

mod checks;

use std::path::{Path, PathBuf};

use anyhow::{bail, ensure};

use super::labels_options::{LabelOptions, NamedPath};
use super::options::ExplicitOptions;
use super::progress::Console;
use crate::Reporter;
use crate::corpus::Dataset;
use crate::eval::{
    self, AnnotationSet, Collar, Confusion, Costs, Evaluation, FileChoice, Settings, Unit,
};
use crate::labels::{self, Labels};

#[derive(clap::Args)]
pub struct EvalOptions {
    #[command(flatten)]
    pub explicit: ExplicitOptions,
    /// The true labels, as a file or a directory. Repeat it to join several; CLASS=PATH takes only that class
    #[arg(long, value_name = "[CLASS=]PATH")]
    pub reference: Vec<NamedPath>,
    /// A system's segments or frame scores, as a file or a directory. Repeat it for more systems
    #[arg(long, value_name = "[NAME=]PATH", requires = "reference")]
    hypothesis: Vec<NamedPath>,
    /// Frame scores, as `detect --scores` writes them. They join the hypothesis of the same name or,
    /// without names, at the same position
    #[arg(long, value_name = "[NAME=]DIR", requires = "reference")]
    scores: Vec<NamedPath>,
    /// Which recordings count
    #[arg(long, value_name = "WHICH", default_value = "all")]
    files: FileChoice,

    /// The length of a segment in the segment-based figures
    #[arg(long, value_name = "S", default_value_t = Settings::default().resolution, help_heading = "Figures")]
    resolution: f64,
    /// Leave this many seconds unscored on each side of every reference boundary, as `md-eval.pl -c`
    /// does. The collar of pyannote.metrics is twice this value
    #[arg(long, value_name = "S", default_value_t = Settings::default().forgiveness_collar, help_heading = "Figures")]
    forgiveness_collar: f64,
    /// The weight of the miss rate in the DCF
    #[arg(long, value_name = "WEIGHT", default_value_t = Settings::default().costs.miss, help_heading = "Figures")]
    miss_cost: f64,
    /// The weight of the false-alarm rate in the DCF
    #[arg(long, value_name = "WEIGHT", default_value_t = Settings::default().costs.false_alarm, help_heading = "Figures")]
    false_alarm_cost: f64,
    /// Add event-based figures
    #[arg(long, help_heading = "Figures")]
    events: bool,
    /// How far an event's start and end may be off; implies --events. To leave the time around
    /// boundaries unscored, use --forgiveness-collar [default: 0.2]
    #[arg(long, value_name = "S", help_heading = "Figures")]
    collar: Option<f64>,
    /// The fraction of an event's length that its end may be off, where that is more; implies --events
    /// [default: 0.2]
    #[arg(long, value_name = "SHARE", help_heading = "Figures")]
    offset_tolerance: Option<f64>,
    /// Match events by their starts alone; implies --events
    #[arg(long, conflicts_with = "offset_tolerance", help_heading = "Figures")]
    onset_only: bool,
    /// Add rows for each recording
    #[arg(long, help_heading = "Figures")]
    by_file: bool,
    /// Add 95% intervals, from this many resamples of the recordings [default without N: 1000]
    #[arg(long, value_name = "N", num_args = 0..=1, default_missing_value = "1000", help_heading = "Figures")]
    bootstrap: Option<usize>,
    /// The seed of the resamples
    #[arg(long, value_name = "N", default_value_t = Settings::default().seed, help_heading = "Figures")]
    seed: u64,

    /// The lowest score that is a detection, for systems that come without segments
    #[arg(long, value_name = "SCORE", default_value_t = Settings::default().threshold)]
    #[arg(allow_negative_numbers = true, help_heading = "Frame scores")]
    threshold: labels::Score,
    /// Where to read off the hit rate, from 0 to 1
    #[arg(long, value_name = "RATE", default_value_t = Settings::default().false_alarm_rate, help_heading = "Frame scores")]
    false_alarm_rate: f64,

    #[command(flatten)]
    labels: LabelOptions,
}

/// The paths of one system's outputs.
#[derive(Default)]
struct SystemPaths<'a> {
    name: String,
    segments: Option<&'a Path>,
    scores: Option<&'a Path>,
}

impl EvalOptions {
    /// Reads and scores the inputs, and prints the diagnostics. `prints_json` is whether the caller
    /// prints the result as JSON.
    pub fn evaluate(&self, prints_json: bool) -> anyhow::Result<Evaluation> {
        let systems = self.pair_systems()?;
        self.check_segment_options(&systems, prints_json)?;
        let reference = self.labels.read_all(&self.reference)?;
        let sets = self.read_systems(systems, false)?;
        let selection = self.labels.build_selection(&self.reference, self.files)?;
        let evaluation = eval::evaluate(reference, sets, &selection, &self.to_settings())?;
        Console::new().report_all(&evaluation.alignment.notes);
        Ok(evaluation)
    }

    fn read_systems(
        &self,
        systems: Vec<SystemPaths>,
        by_clip: bool,
    ) -> anyhow::Result<Vec<AnnotationSet>> {
        let read_segments = |path| match by_clip {
            true => labels::read_clip_labels(path),
            false => labels::read_with(path, &self.labels.to_read_options()),
        };
        let read_set = |SystemPaths { name, segments, scores }| {
            let segments = segments.map(read_segments).transpose()?;
            let scores = scores.map(labels::read_frame_scores).transpose()?.unwrap_or_default();
            Ok(AnnotationSet::with_scores(name, segments, scores, self.threshold))
        };
        systems.into_iter().map(read_set).collect()
    }

    pub fn has_clip_labels(&self) -> bool {
        let mut sources = self.hypothesis.iter().chain(&self.reference);
        sources.any(|source| labels::has_clip_labels(&source.path))
    }

    /// Returns each system's confusion matrix, by clip or by frame, and prints the diagnostics.
    pub fn compute_confusions(
        &self,
        by_clip: bool,
        are_clusters: bool,
    ) -> anyhow::Result<Vec<(String, Confusion)>> {
        let systems = self.pair_systems()?;
        self.check_confusion_options(&systems, by_clip)?;
        let mut reference = Labels::default();
        if by_clip {
            for source in &self.reference {
                reference.merge(self.read_clip_reference(source)?);
            }
        } else {
            reference = self.labels.read_all(&self.reference)?;
        }
        let sets = self.read_systems(systems, by_clip)?;
        let region_sources = if by_clip { &[][..] } else { &self.reference };
        let selection = self.labels.build_selection(region_sources, self.files)?;
        let (resolution, forgiveness_collar) = (self.resolution, self.forgiveness_collar);
        let unit =
            if by_clip { Unit::Clips } else { Unit::Frames { resolution, forgiveness_collar } };
        let (confusions, alignment) =
            eval::compute_confusions(reference, sets, &selection, unit, are_clusters)?;
        Console::new().report_all(&alignment.notes);
        Ok(confusions)
    }

    /// Reads a table of clips, class directories, or time labels.
    fn read_clip_reference(&self, source: &NamedPath) -> anyhow::Result<Labels> {
        let path = &source.path;
        let labels = if labels::has_clip_labels(path) {
            labels::read_clip_labels(path)?
        } else if let Some(labels) = Dataset::read_directory_labels(path) {
            labels
        } else {
            return self.labels.read_all(std::slice::from_ref(source));
        };
        ensure!(
            source.name.is_none(),
            "CLASS= in --reference has no effect on clip labels; use --classes"
        );
        Ok(labels)
    }

    /// Returns every input file, including `other_paths`.
    pub fn list_input_files(&self, other_paths: &[PathBuf]) -> Vec<PathBuf> {
        let sources = self.reference.iter().chain(&self.hypothesis).chain(&self.scores);
        self.labels.list_input_files(sources.map(|source| &source.path).chain(other_paths))
    }

    fn to_settings(&self) -> Settings {
        let default_collar = Collar::default();
        let offset_tolerance = self.offset_tolerance.or(default_collar.offset_tolerance);
        let collar = Collar {
            seconds: self.collar.unwrap_or(default_collar.seconds),
            offset_tolerance: offset_tolerance.filter(|_| !self.onset_only),
        };
        let has_events =
            self.events || self.onset_only || self.collar.or(self.offset_tolerance).is_some();
        Settings {
            resolution: self.resolution,
            forgiveness_collar: self.forgiveness_collar,
            events: has_events.then_some(collar),
            threshold: self.threshold,
            costs: Costs { miss: self.miss_cost, false_alarm: self.false_alarm_cost },
            false_alarm_rate: self.false_alarm_rate,
            resample_count: self.bootstrap.unwrap_or(0),
            seed: self.seed,
            by_file: self.by_file,
        }
    }

    /// Returns the explicit name, else the file stem, else the whole path if two stems are equal.
    fn derive_system_name(source: &NamedPath, peers: &[NamedPath]) -> String {
        let get_stem = |path: &Path| {
            let name = if path.is_dir() { path.file_name() } else { path.file_stem() };
            name.unwrap_or(path.as_os_str()).to_string_lossy().into_owned()
        };
        let stem = get_stem(&source.path);
        let is_shared = peers.iter().any(|peer| {
            peer.name.is_none() && peer.path != source.path && get_stem(&peer.path) == stem
        });
        let default_name = if is_shared { source.path.display().to_string() } else { stem };
        source.name.clone().unwrap_or(default_name)
    }

    fn pair_systems(&self) -> anyhow::Result<Vec<SystemPaths<'_>>> {
        let are_paired = self.scores.len() == self.hypothesis.len()
            && self.scores.iter().all(|source| source.name.is_none());
        let hypotheses = self.hypothesis.iter().map(|source| {
            let name = Self::derive_system_name(source, &self.hypothesis);
            (name, &source.path, labels::has_frame_scores(&source.path))
        });
        let name_sources = if are_paired { &self.hypothesis } else { &self.scores };
        let scores = self.scores.iter().zip(name_sources).map(|(source, name_source)| {
            (Self::derive_system_name(name_source, name_sources), &source.path, true)
        });
        let mut systems: Vec<SystemPaths> = Vec::new();
        for (name, path, is_scores) in hypotheses.chain(scores) {
            let index =
                systems.iter().position(|system| system.name == name).unwrap_or(systems.len());
            if index == systems.len() {
                systems.push(SystemPaths { name, ..SystemPaths::default() });
            }
            let SystemPaths { name, segments, scores } = &mut systems[index];
            let slot = if is_scores { scores } else { segments };
            if slot.replace(path).is_some() {
                bail!("two systems are named {name:?}; give each a distinct name as NAME=PATH");
            }
        }
        ensure!(!systems.is_empty(), "nothing to score: give --hypothesis or --scores");
        Ok(systems)
    }
}
