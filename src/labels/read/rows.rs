//! Splitting a text file into rows of cells, and detecting its separator and header.

use csv::StringRecord;

use super::text_file::TextFile;
use crate::labels::LabelError;

/// Spreadsheet error values, which start with `#` but are not comments.
const SPREADSHEET_ERRORS: [&str; 6] = ["#DIV/0!", "#N/A", "#NAME?", "#NUM!", "#REF!", "#VALUE!"];

/// The number of rows that format detection examines.
pub(super) const PREVIEW_ROW_COUNT: usize = 50;

/// The separator of cells.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Separator {
    /// This character, with quoting as in CSV.
    Quoted(u8),
    /// Tabs, with literal quotes, as Audacity writes.
    Tabs,
    /// Any run of whitespace.
    Whitespace,
}

impl Separator {
    pub const QUOTED_TABS: Self = Self::Quoted(b'\t');

    /// By descending priority. A comma has a low one because it may be a decimal separator.
    const CANDIDATES: [Self; 5] = [
        Self::QUOTED_TABS,
        Self::Quoted(b';'),
        Self::Quoted(b','),
        Self::Quoted(b'|'),
        Self::Whitespace,
    ];
}

/// A non-empty row.
#[derive(Clone, Debug, Default)]
pub(super) struct Row {
    /// The byte offset in the text.
    pub offset: usize,
    record: StringRecord,
}

impl Row {
    /// Returns a trimmed cell, which is empty if `index` is out of range.
    pub fn get(&self, index: usize) -> &str {
        self.record.get(index).map_or("", str::trim)
    }

    pub fn iter(&self) -> impl Iterator<Item = &str> {
        (0..self.len()).map(|index| self.get(index))
    }

    /// Returns the number of cells, excluding trailing empty ones.
    pub fn len(&self) -> usize {
        (0..self.record.len()).rfind(|&index| !self.get(index).is_empty()).map_or(0, |i| i + 1)
    }

    /// Returns the index of the cell that equals `name`, ignoring case, spaces and punctuation.
    pub fn find_cell(&self, name: &str) -> Option<usize> {
        fn normalize_name(name: &str) -> impl Iterator<Item = char> {
            name.chars().filter(|c| c.is_alphanumeric()).flat_map(char::to_lowercase)
        }
        self.iter().position(|cell| normalize_name(cell).eq(normalize_name(name)))
    }

    /// Returns whether there are several cells, including empty ones.
    pub fn has_separator(&self) -> bool {
        self.record.len() > 1
    }

    pub fn is_comment(&self) -> bool {
        let first = self.get(0);
        let has_prefix = ["#", ";", "//", "```"].iter().any(|prefix| first.starts_with(prefix));
        has_prefix && !SPREADSHEET_ERRORS.contains(&first)
    }

    /// Returns whether this row repeats `header`, as in concatenated files.
    pub fn is_copy_of(&self, header: &Self) -> bool {
        self.iter().eq(header.iter())
    }

    /// Fails if there are more cells than the header's `column_count`.
    pub fn validate_len(&self, column_count: usize) -> Result<(), String> {
        match self.len() {
            cell_count if cell_count > column_count => Err(format!(
                "{cell_count} cells under a header of {column_count}; quote a cell that contains the separator"
            )),
            _ => Ok(()),
        }
    }
}

/// Reads rows into one reused buffer, since score files have millions.
pub(super) struct RowReader<'a> {
    pub separator: Separator,
    input: &'a TextFile,
    csv_reader: Option<csv::Reader<&'a [u8]>>,
    offset: usize,
    row: Row,
}

impl RowReader<'_> {
    pub fn read_row(&mut self) -> Option<&Row> {
        loop {
            self.row.offset = self.offset;
            if let Some(reader) = &mut self.csv_reader {
                // A flexible reader of valid UTF-8 in memory cannot fail.
                reader.read_record(&mut self.row.record).ok().filter(|&has_record| has_record)?;
                self.offset = reader.position().byte() as usize;
            } else {
                let line = self.input.text[self.offset..].split_inclusive(['\n', '\r']).next()?;
                self.offset += line.len();
                self.row.record.clear();
                self.row.record.extend(line.split_ascii_whitespace());
            }
            if self.row.record.iter().any(|cell| !cell.trim_start().is_empty()) {
                return Some(&self.row);
            }
        }
    }

    /// Returns copies of the remaining rows.
    pub fn into_rows(mut self) -> impl Iterator<Item = Row> {
        std::iter::from_fn(move || self.read_row().cloned())
    }

    /// Returns the remaining rows that are neither comments nor copies of `header`.
    pub fn collect_data_rows(self, header: &Row) -> Vec<Row> {
        self.into_rows().filter(|row| !row.is_comment() && !row.is_copy_of(header)).collect()
    }

    /// Calls `visit` on each remaining row, and adds the row's line to its error.
    pub fn visit_rows(
        mut self,
        mut visit: impl FnMut(&Row) -> Result<(), String>,
    ) -> Result<(), LabelError> {
        let input = self.input;
        while let Some(row) = self.read_row() {
            visit(row).map_err(|message| input.make_error_at(row.offset, message))?;
        }
        Ok(())
    }

    /// As [`visit_rows`](Self::visit_rows), skipping comments.
    pub fn visit_data_rows(
        self,
        mut visit: impl FnMut(&Row) -> Result<(), String>,
    ) -> Result<(), LabelError> {
        self.visit_rows(|row| if row.is_comment() { Ok(()) } else { visit(row) })
    }
}

impl TextFile {
    pub fn split_rows(&self, separator: Separator) -> RowReader<'_> {
        let build_reader = |delimiter, quoting| {
            let mut builder = csv::ReaderBuilder::new();
            builder.has_headers(false).flexible(true).delimiter(delimiter).quoting(quoting);
            builder.from_reader(self.text.as_bytes())
        };
        let csv_reader = match separator {
            Separator::Quoted(delimiter) => Some(build_reader(delimiter, true)),
            Separator::Tabs => Some(build_reader(b'\t', false)),
            Separator::Whitespace => None,
        };
        RowReader { separator, input: self, csv_reader, offset: 0, row: Row::default() }
    }

    /// Returns the first [`PREVIEW_ROW_COUNT`] rows.
    pub fn preview_rows(&self, separator: Separator) -> impl Iterator<Item = Row> {
        self.split_rows(separator).into_rows().take(PREVIEW_ROW_COUNT)
    }

    /// Returns the first row that is not a comment, split at whitespace.
    pub fn find_first_row(&self) -> Option<Row> {
        self.preview_rows(Separator::Whitespace).find(|row| !row.is_comment())
    }

    /// Calls `visit` on each of `rows`, and adds the row's line to its error.
    pub fn visit_rows<'a>(
        &self,
        rows: &'a [Row],
        mut visit: impl FnMut(&'a Row) -> Result<(), String>,
    ) -> Result<(), LabelError> {
        rows.iter()
            .try_for_each(|row| visit(row).map_err(|error| self.make_error_at(row.offset, error)))
    }

    /// Returns the candidates that occur near the start: building a reader costs more than parsing a
    /// small file.
    fn list_separators(&self) -> impl DoubleEndedIterator<Item = Separator> {
        let prefix = &self.text.as_bytes()[..self.text.len().min(1 << 16)];
        Separator::CANDIDATES.into_iter().filter(move |separator| match separator {
            Separator::Quoted(delimiter) => prefix.contains(delimiter),
            _ => true,
        })
    }

    /// Returns the separator under which the most preview rows satisfy `is_valid`.
    pub fn detect_separator(&self, is_valid: impl Fn(&Row) -> bool) -> Separator {
        let count_valid = |&separator: &_| self.preview_rows(separator).filter(&is_valid).count();
        self.list_separators().rev().max_by_key(count_valid).unwrap_or(Separator::Whitespace)
    }

    /// Returns the first preview row that `is_header` under any separator, and a reader of the rest.
    pub fn find_header(&self, is_header: impl Fn(&Row) -> bool) -> Option<(Row, RowReader<'_>)> {
        self.list_separators().find_map(|separator| {
            let mut reader = self.split_rows(separator);
            let header = (0..PREVIEW_ROW_COUNT)
                .find_map(|_| reader.read_row().filter(|row| is_header(row)).cloned())?;
            Some((header, reader))
        })
    }

    /// Returns the header and the data rows of a table that a program exported.
    pub fn read_exported_table(&self, is_header: fn(&Row) -> bool) -> Option<(Row, Vec<Row>)> {
        let (header, reader) = self.find_header(is_header)?;
        let mut rows = self.read_exported_rows(reader.separator, &header);
        let header_index = rows.iter().position(is_header)?;
        rows.drain(..header_index);
        rows.retain(|row| !row.is_copy_of(&header));
        Some((header, rows))
    }

    /// Returns the rows that are not comments. Programs export tab-separated text without quoting, so
    /// a quote is literal unless it encloses a cell, or `sample` shows that every cell is quoted.
    pub fn read_exported_rows(&self, separator: Separator, sample: &Row) -> Vec<Row> {
        let is_unquoted = separator == Separator::QUOTED_TABS
            && !self.text[sample.offset..].trim_start().starts_with('"');
        let unquote_cell = |cell: &str| {
            let inner = cell.strip_prefix('"').and_then(|rest| rest.strip_suffix('"'));
            inner.map_or(cell.to_owned(), |inner| inner.replace("\"\"", "\""))
        };
        let unquote_row = |mut row: Row| {
            if is_unquoted && row.record.as_slice().contains('"') {
                row.record = row.iter().map(unquote_cell).collect();
            }
            row
        };
        let reader = self.split_rows(if is_unquoted { Separator::Tabs } else { separator });
        reader.into_rows().map(unquote_row).filter(|row| !row.is_comment()).collect()
    }
}
