//! Detecting the format of a label file, and calling its parser.

use std::collections::BTreeSet;
use std::path::PathBuf;

use super::columns::is_segment_header;
use super::directory::get_extension;
use super::lab::{self, Inference, LabTimes};
use super::rows::{Row, Separator};
use super::table::Table;
use super::text_file::TextFile;
use super::time_unit::{TimeUnit, validate_integer_seconds};
use super::times::has_times;
use super::{
    ReadOptions, elan, json, kaldi, opensat, raven, rttm, subtitles, textgrid, timit, whisper,
};
use crate::labels::{LabelError, Labels};

/// Parses the files of one set of labels.
pub(super) struct Parser<'a> {
    options: &'a ReadOptions,
    files: &'a [PathBuf],
    /// The interpretations inferred from the .lab files among `files`, computed on first use.
    sibling_lab_times: Option<BTreeSet<LabTimes>>,
}

impl<'a> Parser<'a> {
    pub fn new(options: &'a ReadOptions, files: &'a [PathBuf]) -> Self {
        Self { options, files, sibling_lab_times: None }
    }

    /// Parses one file. Its segments get the id "" if it names no recording.
    pub fn parse_file(&mut self, input: &TextFile) -> Result<Labels, LabelError> {
        let extension = get_extension(&input.path);
        if extension == "textgrid" || textgrid::is_textgrid(input) {
            textgrid::parse_textgrid(input, self.options.tier.as_deref())
        } else if extension.starts_with("json") || json::is_json(input) {
            let fallback = (self.files.len() > 1).then(Labels::default);
            let message = "this lhotse manifest has no labels; pass the supervisions or the cuts";
            let labels = json::parse_json(input, self.options.time_unit)?;
            labels.or(fallback).ok_or_else(|| input.make_error(message))
        } else if ["srt", "vtt"].contains(&&*extension) || subtitles::is_subtitles(input) {
            subtitles::parse_subtitles(input)
        } else if extension == "rttm" || rttm::is_rttm(input) {
            rttm::parse_rttm(input)
        } else if extension == "uem" {
            let message = "a UEM file holds the regions to score, not labels; pass it with --uem";
            Err(input.make_error(message))
        } else if extension == "segments" || kaldi::is_kaldi_segments(input) {
            kaldi::parse_kaldi_segments(input)
        } else if let Some(result) = self.parse_exported_table(input) {
            result
        } else if let Some(table) = Table::parse(input)? {
            self.parse_generic_table(table, extension == "lab")
        } else {
            Ok(Labels::with_unnamed_recording())
        }
    }

    /// Parses a table in the layout of a known program. Returns `None` for any other layout.
    fn parse_exported_table(&self, input: &TextFile) -> Option<Result<Labels, LabelError>> {
        let (tier, unit) = (self.options.tier.as_deref(), self.options.time_unit);
        if let Some((header, rows)) = input.read_exported_table(raven::is_raven_header) {
            return Some(raven::parse_raven(input, &header, &rows, tier));
        } else if let Some((header, rows)) = input.read_exported_table(elan::is_elan_header) {
            return Some(elan::parse_elan_with_header(input, &header, &rows, tier));
        } else if let Some(result) = whisper::parse_whisper_table(input, unit) {
            return Some(result);
        }
        let has_times = |row: &Row| has_times(row) || row.iter().any(elan::is_timecode);
        let mut separator = input.detect_separator(has_times);
        // An unpaired quote in tab-separated text makes more rows valid under whitespace.
        if separator == Separator::Whitespace
            && input.preview_rows(Separator::Tabs).any(|row| has_times(&row))
        {
            separator = Separator::Tabs;
        }
        let preview: Vec<Row> = input.preview_rows(separator).collect();
        if let Some(layout) = preview.iter().find_map(opensat::detect_layout) {
            return Some(opensat::parse_opensat(input, separator, layout));
        } else if separator == Separator::Whitespace || preview.iter().any(is_segment_header) {
            return None;
        }
        elan::parse_elan_without_header(input, separator, &preview, tier, unit)
    }

    fn parse_generic_table(
        &mut self,
        mut table: Table,
        is_lab: bool,
    ) -> Result<Labels, LabelError> {
        table.validate_time_columns()?;
        let has_integer_times = table.has_unitless_integer_times();
        if has_integer_times && timit::is_timit(&table) {
            return timit::parse_timit(table, self.options.time_unit);
        }
        let is_lab = is_lab && table.header.is_none();
        let htk_unit = (is_lab && lab::is_htk(&table)).then_some(TimeUnit::HTK_TICKS);
        if let Some(unit) = self.options.time_unit.filter(|_| has_integer_times).or(htk_unit) {
            table.columns.times.set_unit(unit);
        }
        if is_lab {
            table.columns.times.end_is_duration =
                self.resolve_lab_times(&table)? == LabTimes::Duration;
        }
        let labels = table.parse_labels()?;
        if has_integer_times && !table.columns.times.has_unit {
            validate_integer_seconds(table.input, &labels)?;
        }
        Ok(labels)
    }

    fn resolve_lab_times(&mut self, table: &Table) -> Result<LabTimes, LabelError> {
        match (self.options.lab_times, lab::infer_lab_times(table)?) {
            (Some(times), _) | (None, Inference::Unique(times)) => Ok(times),
            (None, Inference::Equivalent) => Ok(LabTimes::End),
            (None, Inference::Ambiguous) => self.infer_sibling_lab_times().ok_or_else(|| {
                table.input.make_error(
                    "cannot tell whether the second column is an end or a duration; \
                     pass --lab-times end or --lab-times duration",
                )
            }),
        }
    }

    /// Returns the interpretation that the directory's other .lab files agree on.
    fn infer_sibling_lab_times(&mut self) -> Option<LabTimes> {
        // An invalid file is reported when `parse_file` reaches it.
        let infer_from_file = |file: &PathBuf| match lab::infer_lab_times(
            &Table::parse(&TextFile::read(file).ok()?).ok()??,
        ) {
            Ok(Inference::Unique(times)) => Some(times),
            _ => None,
        };
        let files = self.files.iter().filter(|file| get_extension(file) == "lab");
        let inferred = self
            .sibling_lab_times
            .get_or_insert_with(|| files.filter_map(infer_from_file).collect());
        inferred.first().copied().filter(|_| inferred.len() == 1)
    }
}
