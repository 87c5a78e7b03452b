//! Generic tables of labels: CSV and TSV with or without a header, Audacity, AVA-Speech and .lab.

use super::columns::{Columns, is_segment_header};
use super::directory::get_extension;
use super::rows::{Row, Separator};
use super::text_file::{TextFile, quote_text};
use super::times::{
    TimeColumns, build_segment, has_times, is_duration_of, is_integer, is_number, is_time,
    parse_seconds,
};
use crate::labels::escape::unescape_csv_cell;
use crate::labels::{LabelError, Labels, SPEECH, ids};

/// The class of segments without a label among others that have one.
pub(super) const UNLABELLED: &str = "unlabelled";

/// The rows of a file, without its titles, header and comments.
pub(super) struct Table<'a> {
    pub input: &'a TextFile,
    pub columns: Columns,
    pub header: Option<Row>,
    pub rows: Vec<Row>,
    separator: Separator,
}

fn is_audacity_frequency_range(row: &Row) -> bool {
    row.get(0) == "\\"
}

impl<'a> Table<'a> {
    /// Detects the layout. Returns `None` for a file with only comments.
    pub fn parse(input: &'a TextFile) -> Result<Option<Self>, LabelError> {
        let table = match input.find_header(is_segment_header) {
            Some((header, reader)) => {
                let separator = reader.separator;
                let rows = reader.into_rows().filter(|row| !row.is_copy_of(&header)).collect();
                Some(Self::with_header(input, separator, header, rows)?)
            }
            None => Self::without_header(input)?,
        };
        let Some(mut table) = table else { return Ok(None) };
        let Columns { file, times, .. } = table.columns;
        table.rows.retain(|row| {
            // A recording id may start with `#`.
            let is_recording = file == Some(0)
                && !row.get(0).contains("# ")
                && row.get(0).len() > 1
                && times.count_times(row) == 2;
            (is_recording || !row.is_comment()) && !is_audacity_frequency_range(row)
        });
        Ok(Some(table))
    }

    fn with_header(
        input: &'a TextFile,
        separator: Separator,
        header: Row,
        rows: Vec<Row>,
    ) -> Result<Self, LabelError> {
        // NumPy writes its header as a comment.
        let names: Vec<&str> = header
            .iter()
            .filter(|name| *name != "#" || separator != Separator::Whitespace)
            .collect();
        let columns = Columns::from_header(&names, &rows)
            .map_err(|message| input.make_error_at(header.offset, message))?;
        let mut titles = input.preview_rows(separator).take_while(|row| row.offset < header.offset);
        if let Some(row) = titles.find(|row| columns.times.count_times(row) == 2) {
            return Err(input.make_error_at(row.offset, "this segment is above the header"));
        }
        drop(titles);
        Ok(Self { input, columns, header: Some(header), separator, rows })
    }

    fn without_header(input: &'a TextFile) -> Result<Option<Self>, LabelError> {
        let separator = detect_separator_without_header(input);
        let mut rows: Vec<Row> = input.split_rows(separator).into_rows().collect();
        let is_sample =
            |row: &&Row| has_times(row) && !row.is_comment() && !is_audacity_frequency_range(row);
        let samples: Vec<&Row> = rows.iter().filter(is_sample).collect();
        let Some(columns) = Columns::from_rows(&samples, separator) else {
            let message =
                "found no start and end times; expected rows such as `file,start,end,label`";
            let first_row = rows.iter().find(|row| !row.is_comment());
            return first_row.map_or(Ok(None), |row| Err(input.make_error_at(row.offset, message)));
        };
        // A row with even one time is an invalid segment, not a title.
        let is_title = |row: &&Row| {
            (columns.times.count_times(row) == 0 || row.get(0).ends_with(':'))
                && !ids::is_media_file(row.get(0))
        };
        rows.drain(..rows.iter().take_while(is_title).count());
        Ok(Some(Self { input, columns, header: None, separator, rows }))
    }

    /// Parses the segments. Those of a table without a file column get the id "".
    pub fn parse_labels(&self) -> Result<Labels, LabelError> {
        self.validate_decimal_separators()?;
        let mut labels =
            Labels { has_speaker_names: self.columns.has_speaker_names, ..Labels::default() };
        if let Some(name) = &self.columns.inferred_label {
            labels.add_note(format!("took the column {name} as the label"));
        }
        if self.columns.label.is_none() && !self.rows.is_empty() {
            labels.note_default_class(SPEECH);
        }
        if self.columns.file.is_none() {
            labels.push("", None);
        }
        self.input.visit_rows(&self.rows, |row| self.add_row(&mut labels, row))?;
        Ok(labels)
    }

    /// Returns whether all times are integers of an unstated unit.
    pub fn has_unitless_integer_times(&self) -> bool {
        let cells = self.rows.iter().flat_map(|row| self.columns.times.get_cells(row));
        !self.columns.times.has_unit && cells.filter(|cell| is_time(cell)).all(is_integer)
    }

    /// Fails if a table without a header has more time columns than a start and an end, as an ELAN
    /// export that was not recognised has.
    pub fn validate_time_columns(&self) -> Result<(), LabelError> {
        let times @ TimeColumns { start, end, .. } = self.columns.times;
        let has_duration =
            |row: &Row| match (times.parse_span(row), parse_seconds(row.get(end + 1))) {
                (Ok(span), Some(duration)) => is_duration_of(duration, span) && row.len() > end + 2,
                _ => false,
            };
        let repeats_start = |row: &&Row| {
            row.get(start).contains(':') && !row.get(end).contains(':') && is_time(row.get(end + 1))
        };
        let first_row = self.rows.first().filter(|_| self.rows.iter().all(has_duration));
        match first_row.or(self.rows.iter().find(repeats_start)).filter(|_| self.header.is_none()) {
            Some(row) => Err(self.input.make_error_at(
                row.offset,
                "three time columns are ambiguous; add a header such as \
                 `file,start,end,duration,label`, or export from ELAN with the participant column",
            )),
            None => Ok(()),
        }
    }

    /// Returns the label of a row, which may be empty.
    pub fn get_label(&self, row: &Row) -> String {
        let Some(index) = self.columns.label else { return SPEECH.to_owned() };
        match self.separator {
            Separator::Quoted(_) => unescape_csv_cell(row.get(index)).to_owned(),
            Separator::Whitespace if self.header.is_none() => {
                let is_label_word = |word: &&str| !is_number(word) && !word.starts_with('#');
                let other_words = row.iter().skip(index + 1).take_while(is_label_word);
                [row.get(index)].into_iter().chain(other_words).collect::<Vec<_>>().join(" ")
            }
            _ => row.get(index).to_owned(),
        }
    }

    fn add_row(&self, labels: &mut Labels, row: &Row) -> Result<(), String> {
        let Columns { file, times, label, .. } = self.columns;
        self.validate_cells(row)?;
        let id = file.map_or("", |index| unescape_csv_cell(row.get(index)));
        if file.is_some() && id.is_empty() {
            return Err("the recording's name is missing".into());
        }
        let mut field_indices = [times.start, times.end].into_iter().chain(label);
        let is_null = |index| matches!(row.get(index), "" | "NA" | "NaN" | "nan");
        let is_complete = row.has_separator() || ids::is_media_file(id);
        if file.is_some() && is_complete && field_indices.all(is_null) {
            // This is how DCASE lists a recording without events.
            labels.push(id, None);
            return Ok(());
        }
        let span @ [start, end] = times.parse_span(row)?;
        let mut label = self.get_label(row);
        if label.is_empty() && (self.header.is_some() || file.is_some()) {
            return Err("the label is missing".into());
        } else if label.is_empty() {
            labels.note_default_class(UNLABELLED);
            label = UNLABELLED.to_owned();
        }
        let hint = match self.header.is_none() && !times.end_is_duration && end < start {
            true => "; if that is a duration, add a header such as `start,duration,label`",
            false => "",
        };
        labels.push(id, Some(build_segment(span, &label).map_err(|message| message + hint)?));
        Ok(())
    }

    fn validate_cells(&self, row: &Row) -> Result<(), String> {
        self.header.as_ref().map_or(Ok(()), |header| row.validate_len(header.len()))?;
        let Separator::Quoted(separator) = self.separator else { return Ok(()) };
        let contains_row = |cell: &str| {
            cell.lines().skip(1).any(|line| line.matches(char::from(separator)).count() > 1)
        };
        match row.iter().any(contains_row) {
            true => Err("a quote opens here and is not closed".into()),
            false => Ok(()),
        }
    }

    /// Fails for a time such as `1,250` if others have a decimal point: it may mean 1250.
    fn validate_decimal_separators(&self) -> Result<(), LabelError> {
        let find_time_with = |separator: char| {
            self.rows.iter().find_map(|row| {
                let mut cells = self.columns.times.get_cells(row).into_iter();
                Some((row, cells.find(|cell| cell.contains(separator) && is_time(cell))?))
            })
        };
        let Some((row, cell)) = find_time_with(',').filter(|_| find_time_with('.').is_some())
        else {
            return Ok(());
        };
        let message = format!(
            "{} has a comma where other times have a point; use one decimal mark and no thousands separator",
            quote_text(cell)
        );
        Err(self.input.make_error_at(row.offset, message))
    }
}

fn detect_separator_without_header(input: &TextFile) -> Separator {
    let best = input.detect_separator(has_times);
    // If every row has tabs, a space is part of a cell, even if that makes the cell an invalid time.
    let has_tabs = || {
        let rows: Vec<Row> = input.preview_rows(Separator::QUOTED_TABS).collect();
        rows.iter().all(Row::has_separator) && rows.iter().any(has_times)
    };
    let is_audacity =
        input.text.starts_with(|c: char| c.is_ascii_digit()) && get_extension(&input.path) != "tsv";
    match best == Separator::QUOTED_TABS || (best == Separator::Whitespace && has_tabs()) {
        true if is_audacity => Separator::Tabs,
        true => Separator::QUOTED_TABS,
        false => best,
    }
}
