//! Raven's selection tables, which have a row for each view of a selection.

use std::collections::HashSet;

use super::rows::Row;
use super::table::UNLABELLED;
use super::text_file::{TextFile, quote_text};
use super::times::{add_times, build_segment, is_number, parse_time};
use crate::labels::{LabelError, Labels, SPEECH, Segment, ids};

const BEGIN_TIME: &str = "begin time (s)";
/// The common names of the annotation column, which the user defines.
const LABEL_NAMES: [&str; 6] =
    ["annotation", "annotations", "label", "class", "species", "common name"];
/// The first words of Raven's own columns that hold text.
const MEASUREMENT_PREFIXES: [&str; 4] = ["view", "begin ", "end ", "peak freq contour"];
/// The precision of Raven's times, in seconds.
const TIME_TOLERANCE: f64 = 0.002;

pub(super) fn is_raven_header(row: &Row) -> bool {
    let has_column = |name| row.find_cell(name).is_some();
    has_column(BEGIN_TIME) && ["selection", "view", "begin file"].into_iter().any(has_column)
}

/// Column indices.
struct Layout {
    selection: Option<usize>,
    begin: usize,
    end: usize,
    file: Option<usize>,
    file_offset: Option<usize>,
    end_file: Option<usize>,
    label: Option<usize>,
}

fn find_label_column(
    header: &Row,
    rows: &[Row],
    requested: Option<&str>,
) -> Result<Option<usize>, String> {
    if let Some(name) = requested {
        let index = header.find_cell(name).ok_or(format!("has no column {}", quote_text(name)))?;
        return Ok(Some(index));
    }
    let get_name = |index: usize| header.get(index).to_lowercase();
    let get_values = |index| rows.iter().map(move |row| row.get(index)).filter(|v| !v.is_empty());
    let mut candidates: Vec<usize> = (0..header.len())
        .filter(|&index| LABEL_NAMES.contains(&&*get_name(index)))
        .filter(|&index| get_values(index).next().is_some())
        .collect();
    if candidates.is_empty() {
        candidates.extend((0..header.len()).filter(|&index| {
            !MEASUREMENT_PREFIXES.iter().any(|prefix| get_name(index).starts_with(prefix))
                && !get_name(index).ends_with(')')
                && get_values(index).any(|value| !is_number(value))
        }));
    }
    if let [first, second, ..] = candidates[..] {
        let [first, second] = [first, second].map(|index| quote_text(header.get(index)));
        return Err(format!(
            "both {first} and {second} may hold the class; select one with --tier"
        ));
    }
    Ok(candidates.pop())
}

impl Layout {
    fn new(header: &Row, rows: &[Row], label_name: Option<&str>) -> Result<Self, String> {
        let require_column = |name| header.find_cell(name).ok_or(format!("has no column {name:?}"));
        let layout = Self {
            selection: header.find_cell("selection"),
            begin: require_column("Begin Time (s)")?,
            end: require_column("End Time (s)")?,
            file: header.find_cell("begin path").or(header.find_cell("begin file")),
            file_offset: header.find_cell("file offset (s)"),
            end_file: header.find_cell("end file").or(header.find_cell("end path")),
            label: find_label_column(header, rows, label_name)?,
        };
        let has_several_files = layout
            .file
            .is_some_and(|index| rows.iter().any(|row| row.get(index) != rows[0].get(index)));
        if has_several_files && layout.file_offset.is_none() {
            return Err("the times count from the first of several files; \
                        add the measurement \"File Offset (s)\" in Raven"
                .into());
        }
        Ok(layout)
    }

    /// Parses the recording of `row`, and its segment in the time of that recording.
    fn parse_row<'a>(&self, row: &'a Row) -> Result<(&'a str, Segment), String> {
        let get_cell = |column: Option<usize>| column.map_or("", |index| row.get(index));
        let label = match (self.label, get_cell(self.label)) {
            (None, _) => SPEECH,
            (_, "") => UNLABELLED,
            (_, label) => label,
        };
        let begin = parse_time(row.get(self.begin), "begin time")?;
        let end = parse_time(row.get(self.end), "end time")?;
        let start =
            self.file_offset.map_or(Ok(begin), |i| parse_time(row.get(i), "file offset"))?;
        let (file, end_file) = (get_cell(self.file), get_cell(self.end_file));
        let [name, end_name] = [file, end_file].map(ids::get_file_name);
        if self.file.is_some() && file.is_empty() {
            Err("the begin file is missing".into())
        } else if self.file.is_none() && (start - begin).abs() > TIME_TOLERANCE {
            Err("the table covers several files; add the measurement \"Begin File\" in Raven"
                .into())
        } else if !file.is_empty() && !end_file.is_empty() && name != end_name {
            let [file, end_file] = [file, end_file].map(quote_text);
            Err(format!("the selection begins in {file} and ends in {end_file}; split it"))
        } else {
            Ok((file, build_segment([start, add_times(start, end - begin)], label)?))
        }
    }
}

/// Parses one segment for each selection, with its class from the column `label_name` if that is
/// given.
pub(super) fn parse_raven(
    input: &TextFile,
    header: &Row,
    rows: &[Row],
    label_name: Option<&str>,
) -> Result<Labels, LabelError> {
    let layout = Layout::new(header, rows, label_name)
        .map_err(|message| input.make_error_at(header.offset, message))?;
    let mut labels = Labels::default();
    if layout.file.is_none() || rows.is_empty() {
        labels.push("", None);
    }
    let mut selections = HashSet::new();
    input.visit_rows(rows, |row| {
        let (id, segment) = layout.parse_row(row)?;
        let selection = layout.selection.map(|index| row.get(index));
        if layout.label.is_none_or(|index| row.get(index).is_empty()) {
            labels.note_default_class(&segment.label);
        }
        let times = [segment.start, segment.end].map(f64::to_bits);
        if selections.insert((selection, id, times, segment.label.clone())) {
            labels.push(id, Some(segment));
        }
        Ok(())
    })?;
    Ok(labels)
}
