//! The options that `eval`, `report` and `labels` share: reading, selection and output.

use std::convert::Infallible;
use std::io::{self, BufWriter, Write};
use std::path::{Path, PathBuf};
use std::str::FromStr;

use anyhow::ensure;

use super::progress::Console;
use crate::eval::{FileChoice, Selection};
use crate::labels::{self, LabTimes, LabelMap, Labels, ReadOptions, Regions, TimeUnit};
use crate::report::{Table, TableFormat};

/// `PATH` or `NAME=PATH`. A path that exists is never split.
#[derive(Clone)]
pub struct NamedPath {
    pub name: Option<String>,
    pub path: PathBuf,
}

impl FromStr for NamedPath {
    type Err = Infallible;

    fn from_str(text: &str) -> Result<Self, Infallible> {
        Ok(match text.split_once('=') {
            Some((name, path)) if !name.is_empty() && !Path::new(text).exists() => {
                Self { name: Some(name.to_owned()), path: path.into() }
            }
            _ => Self { name: None, path: text.into() },
        })
    }
}

fn parse_rule(text: &str) -> Result<(String, String), &'static str> {
    let (old, new) = text.rsplit_once('=').ok_or("expected OLD=NEW, such as s=speech")?;
    Ok((old.trim().to_owned(), new.trim().to_owned()))
}

pub fn parse_positive_seconds(text: &str) -> Result<f64, &'static str> {
    text.parse()
        .ok()
        .filter(|seconds: &f64| seconds.is_finite() && *seconds > 0.0)
        .ok_or("expected seconds above 0")
}

#[derive(clap::Args)]
#[command(next_help_heading = "Labels")]
pub struct LabelOptions {
    /// Rename classes: s=speech,m=music. In OLD, * stands for any text; an empty NEW drops the class
    #[arg(long, value_name = "OLD=NEW", value_delimiter = ',', value_parser = parse_rule)]
    map: Vec<(String, String)>,
    /// Keep only these classes, by their names after --map
    #[arg(long, value_name = "CLASS", value_delimiter = ',')]
    classes: Vec<String>,
    /// Count only these regions: a UEM file, or rows of `file duration` [default: the one .uem file in
    /// the directory of labels]
    #[arg(long, value_name = "FILE")]
    pub uem: Option<PathBuf>,
    /// Take every recording to last this many seconds, and cut off what lies later
    #[arg(long, value_name = "S", value_parser = parse_positive_seconds, conflicts_with = "uem")]
    duration: Option<f64>,
    /// What the second column of .lab files holds [default: what their rows show]
    #[arg(long, value_name = "WHAT")]
    lab_times: Option<LabTimes>,
    /// The unit of files whose times are all integers: s, ms, or a sample rate such as 16000
    /// [default: that of the format]
    #[arg(long, value_name = "UNIT")]
    time_unit: Option<TimeUnit>,
    /// The one tier of TextGrids or ELAN exports to read, or the class column of Raven tables
    /// [default: every interval tier]
    #[arg(long, value_name = "NAME")]
    tier: Option<String>,
}

impl LabelOptions {
    pub fn to_read_options(&self) -> ReadOptions {
        ReadOptions {
            lab_times: self.lab_times,
            tier: self.tier.clone(),
            time_unit: self.time_unit,
        }
    }

    /// Whether any of these options is set.
    pub fn is_given(&self) -> bool {
        (self.build_map(), self.to_read_options()) != Default::default()
            || self.uem.is_some()
            || self.duration.is_some()
    }

    /// Reads several sources as one set, taking from a `CLASS=PATH` only that class.
    pub fn read_all(&self, sources: &[NamedPath]) -> anyhow::Result<Labels> {
        let map = self.build_map();
        let mut merged = Labels::default();
        for NamedPath { name, path } in sources {
            let mut labels = labels::read_with(path, &self.to_read_options())?;
            if let Some(class) = name {
                let is_requested =
                    |label: &str| label == class || map.map_label(label).as_ref() == Some(class);
                let classes = labels.list_classes();
                ensure!(
                    classes.iter().any(|label| is_requested(label)),
                    "{}: has no class {class:?}, only {classes:?}",
                    path.display()
                );
                labels.rename_classes(|label| is_requested(label).then(|| label.to_owned()));
            }
            labels.adopt_unicode_forms(&merged);
            merged.merge(labels);
        }
        Ok(merged)
    }

    fn build_map(&self) -> LabelMap {
        LabelMap { rules: self.map.clone(), keep: self.classes.clone() }
    }

    /// Returns the classes, regions and recordings to select from the labels of `sources`.
    pub fn build_selection(
        &self,
        sources: &[NamedPath],
        files: FileChoice,
    ) -> anyhow::Result<Selection> {
        let mut uem = self.uem.clone();
        if let ([source], None, None) = (sources, &uem, self.duration)
            && let Some(path) = labels::find_uem_file(&source.path)
        {
            Console::new()
                .print_line(format!("note: only the regions in {} count", path.display()));
            uem = Some(path);
        }
        let regions = uem.map(|path| labels::read_regions(&path)).transpose()?;
        let regions = regions.or(self.duration.map(Regions::from_duration));
        Ok(Selection { map: self.build_map(), regions, files })
    }

    /// Returns every file that reading `paths` opens.
    pub fn list_input_files<'a>(&self, paths: impl Iterator<Item = &'a PathBuf>) -> Vec<PathBuf> {
        let mut files = Vec::from_iter(self.uem.clone());
        for path in paths {
            files.extend(labels::list_label_files(path).unwrap_or_default());
            files.extend(labels::find_uem_file(path));
        }
        files
    }
}

#[derive(clap::Args)]
#[command(next_help_heading = "Output")]
pub struct TableOptions {
    /// How to print the table
    #[arg(long, default_value = "text")]
    format: TableFormat,
    /// Short for --format json
    #[arg(long, conflicts_with = "format")]
    json: bool,
}

impl TableOptions {
    pub fn get_format(&self) -> TableFormat {
        if self.json { TableFormat::Json } else { self.format }
    }

    pub fn print_table(&self, table: &Table) -> io::Result<()> {
        let mut out = BufWriter::new(io::stdout().lock());
        table.write(&mut out, self.get_format())?;
        out.flush()
    }
}
