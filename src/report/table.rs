//! One table, printed as aligned text, CSV, JSON, Markdown or HTML.

use std::fmt;
use std::io::{self, Write};

use serde_json::Value;
use unicode_width::UnicodeWidthStr;

use super::escape_html;
use crate::labels::write_csv_row;

/// How a [`Table`] is printed.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, clap::ValueEnum)]
pub enum TableFormat {
    /// Aligned columns
    #[default]
    Text,
    /// Comma-separated values with a header
    Csv,
    /// JSON
    Json,
    /// A Markdown table
    Markdown,
}

/// One value of a [`Table`].
#[derive(Clone, Debug, PartialEq)]
pub enum Cell {
    /// Text, aligned left.
    Text(String),
    /// A number and its count of decimal places, aligned right.
    Number(f64, usize),
    /// No value.
    Empty,
}

impl Cell {
    /// A fraction from 0 to 1, printed in percent with two decimals.
    pub fn from_fraction(fraction: f64) -> Self {
        Self::Number(100.0 * fraction, 2)
    }
}

impl From<&str> for Cell {
    fn from(text: &str) -> Self {
        Self::Text(text.to_owned())
    }
}

impl From<String> for Cell {
    fn from(text: String) -> Self {
        Self::Text(text)
    }
}

impl From<usize> for Cell {
    fn from(count: usize) -> Self {
        Self::Number(count as f64, 0)
    }
}

impl fmt::Display for Cell {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Text(text) => f.write_str(text),
            Self::Number(value, decimals) => write!(f, "{value:.decimals$}"),
            Self::Empty => Ok(()),
        }
    }
}

/// Rows of cells under named columns.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Table {
    columns: Vec<String>,
    rows: Vec<Vec<Cell>>,
}

impl Table {
    /// Creates a table without rows.
    pub fn new<S: Into<String>>(columns: impl IntoIterator<Item = S>) -> Self {
        Self { columns: columns.into_iter().map(Into::into).collect(), rows: Vec::new() }
    }

    /// Adds a row. Missing cells are empty.
    pub fn push_row(&mut self, row: impl IntoIterator<Item = Cell>) {
        let padded = row.into_iter().chain(std::iter::repeat(Cell::Empty));
        self.rows.push(padded.take(self.columns.len()).collect());
    }

    /// Adds a row of the text cells `names`, followed by `cells`.
    pub fn push_named_row(&mut self, names: &[&str], cells: impl IntoIterator<Item = Cell>) {
        self.push_row(names.iter().copied().map(Cell::from).chain(cells));
    }

    /// Prints the table. JSON is a list with an object for each row.
    pub fn write(&self, writer: &mut impl Write, format: TableFormat) -> io::Result<()> {
        match format {
            TableFormat::Text => self.write_text(writer),
            TableFormat::Csv => self
                .format_lines(str::to_owned)
                .iter()
                .try_for_each(|line| write_csv_row(writer, line)),
            TableFormat::Json => self.write_json(writer),
            TableFormat::Markdown => self.write_markdown(writer),
        }
    }

    /// Returns the header and the rows as strings, with `escape` applied to each.
    fn format_lines(&self, escape: impl Fn(&str) -> String) -> Vec<Vec<String>> {
        let header = self.columns.iter().map(|name| escape(name)).collect();
        let rows =
            self.rows.iter().map(|row| row.iter().map(|cell| escape(&cell.to_string())).collect());
        [header].into_iter().chain(rows).collect()
    }

    fn find_numeric_columns(&self) -> Vec<bool> {
        let is_numeric =
            |column: usize| self.rows.iter().any(|row| matches!(row[column], Cell::Number(..)));
        (0..self.columns.len()).map(is_numeric).collect()
    }

    /// As `format_lines`, with each cell padded to its column's width in terminal cells.
    fn format_aligned_lines(
        &self,
        escape: impl Fn(&str) -> String,
        min_width: usize,
    ) -> Vec<Vec<String>> {
        let mut lines = self.format_lines(escape);
        for (column, is_numeric) in self.find_numeric_columns().into_iter().enumerate() {
            let width = lines.iter().map(|line| line[column].width()).fold(min_width, usize::max);
            for line in &mut lines {
                let cell = &mut line[column];
                let padding = " ".repeat(width - cell.width());
                cell.insert_str(if is_numeric { 0 } else { cell.len() }, &padding);
            }
        }
        lines
    }

    fn write_text(&self, writer: &mut impl Write) -> io::Result<()> {
        let lines = self.format_aligned_lines(|text| text.replace(char::is_control, " "), 0);
        lines.iter().try_for_each(|line| writeln!(writer, "{}", line.join("  ").trim_end()))
    }

    fn write_markdown(&self, writer: &mut impl Write) -> io::Result<()> {
        let mut lines = self.format_aligned_lines(escape_markdown, 3);
        let delimiter_row =
            lines[0].iter().zip(self.find_numeric_columns()).map(|(name, is_numeric)| {
                "-".repeat(name.width() - 1) + if is_numeric { ":" } else { "-" }
            });
        lines.insert(1, delimiter_row.collect());
        lines.iter().try_for_each(|line| writeln!(writer, "| {} |", line.join(" | ")))
    }

    fn write_json(&self, writer: &mut impl Write) -> io::Result<()> {
        let format_value = |cell: &Cell| match cell {
            Cell::Text(text) => Value::from(text.as_str()).to_string(),
            Cell::Number(number, _) if number.is_finite() => cell.to_string(),
            _ => "null".to_owned(),
        };
        write!(writer, "[")?;
        for (index, row) in self.rows.iter().enumerate() {
            let fields: Vec<String> = (self.columns.iter().zip(row))
                .map(|(name, cell)| {
                    format!("{}: {}", Value::from(name.as_str()), format_value(cell))
                })
                .collect();
            write!(writer, "{}\n  {{{}}}", if index == 0 { "" } else { "," }, fields.join(", "))?;
        }
        writeln!(writer, "\n]")
    }

    pub(super) fn to_html(&self) -> String {
        let numeric = self.find_numeric_columns();
        let mut html = String::from("<div class=\"scroll\"><table>\n");
        for (index, line) in self.format_lines(escape_html).iter().enumerate() {
            let tag = if index == 0 { "th" } else { "td" };
            html += "<tr>";
            for (cell, &is_numeric) in line.iter().zip(&numeric) {
                let class = if is_numeric { " class=\"number\"" } else { "" };
                let cell = if index == 0 { cell.replace('_', " ") } else { cell.clone() };
                html += &format!("<{tag}{class}>{cell}</{tag}>");
            }
            html += "</tr>\n";
        }
        html + "</table></div>\n"
    }
}

fn escape_markdown(text: &str) -> String {
    let characters: Vec<char> =
        text.chars().map(|c| if c.is_control() { ' ' } else { c }).collect();
    let is_alphanumeric_at =
        |index: usize| characters.get(index).is_some_and(|c| c.is_alphanumeric());
    let mut escaped = String::new();
    for (index, &character) in characters.iter().enumerate() {
        // An underscore inside a word starts no emphasis.
        let is_emphasis = character == '_'
            && !(is_alphanumeric_at(index.wrapping_sub(1)) && is_alphanumeric_at(index + 1));
        if is_emphasis || "\\|*`[]<>&~".contains(character) {
            escaped.push('\\');
        }
        escaped.push(character);
    }
    escaped
}
