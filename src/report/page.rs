//! The HTML report: one file, without scripts or external resources.

use std::collections::{BTreeMap, BTreeSet};
use std::io::{self, Write};

use super::chart::{self, Series};
use super::figure::format_legend;
use super::{Cell, Table, escape_html, timeline};
use crate::eval::Roc;

/// Curves that share a DET chart and a precision-recall chart.
#[derive(Clone, Debug, Default)]
struct Curves {
    subject: String,
    det: Vec<Series>,
    precision_recall: Vec<Series>,
}

/// A page of notes, tables, charts and timelines, in that order.
#[derive(Clone, Debug, Default)]
pub struct Report {
    title: String,
    notes: Vec<String>,
    tables: Vec<(String, Table)>,
    curves: Vec<Curves>,
    style_indices: BTreeMap<String, usize>,
    eer_series: Vec<Series>,
    pub(super) timelines: Vec<String>,
}

impl Report {
    /// Creates an empty report.
    pub fn new(title: impl Into<String>) -> Self {
        Self { title: title.into(), ..Self::default() }
    }

    /// Adds a paragraph under the title.
    pub fn add_note(&mut self, text: impl Into<String>) {
        self.notes.push(text.into());
    }

    /// Adds a table under a heading.
    pub fn add_table(&mut self, heading: impl Into<String>, table: Table) {
        self.tables.push((heading.into(), table));
    }

    /// Adds the line `name` to the DET and precision-recall charts of `subject`.
    pub fn add_roc(&mut self, subject: &str, name: &str, roc: &Roc) {
        let index =
            self.curves.iter().position(|curves| curves.subject == subject).unwrap_or_else(|| {
                self.curves.push(Curves { subject: subject.to_owned(), ..Curves::default() });
                self.curves.len() - 1
            });
        // A name has the same color in every chart.
        let next_index = self.style_indices.len();
        let style_index = *self.style_indices.entry(name.to_owned()).or_insert(next_index);
        let curves = &mut self.curves[index];
        let det = chart::compute_det_points(roc);
        let points = chart::compute_precision_recall_points(roc, &det);
        curves.precision_recall.push(Series { name: name.to_owned(), style_index, points });
        let name = format!("{name} (EER {:.2}%)", 100.0 * roc.compute_eer().rate);
        curves.det.push(Series { name, style_index, points: det });
    }

    /// Adds the line `name` to the chart of EER against K. Each point is K and a rate from 0 to 1.
    pub fn add_eer_series(&mut self, name: &str, points: &[(usize, f64)]) {
        let valid_points = points.iter().filter(|&&(k, rate)| k > 0 && rate.is_finite());
        let mut points: Vec<(f64, f64)> =
            valid_points.map(|&(k, rate)| (k as f64, 100.0 * rate)).collect();
        points.sort_by(|a, b| a.0.total_cmp(&b.0));
        if !points.is_empty() {
            let style_index = self.eer_series.len();
            self.eer_series.push(Series { name: name.to_owned(), style_index, points });
        }
    }

    /// Adds the results of `sweep --csv`, as a table and to the chart of EER against K.
    pub fn add_sweeps(&mut self, sweeps: &[(String, Vec<(usize, f64)>)]) {
        let component_counts: BTreeSet<usize> =
            sweeps.iter().flat_map(|(_, points)| points).map(|point| point.0).collect();
        let mut table = Table::new(
            [String::new()].into_iter().chain(component_counts.iter().map(|k| format!("K = {k}"))),
        );
        for (name, points) in sweeps {
            let find_point = |k: &usize| points.iter().find(|point| point.0 == *k);
            let cells = component_counts
                .iter()
                .map(|k| find_point(k).map_or(Cell::Empty, |point| Cell::from_fraction(point.1)));
            table.push_named_row(&[name], cells);
            self.add_eer_series(name, points);
        }
        self.add_table("EER (%) against K", table);
    }

    /// Writes the page.
    pub fn write(&self, writer: &mut impl Write) -> io::Result<()> {
        let title = escape_html(&self.title);
        writeln!(writer, "<!DOCTYPE html>\n<html lang=\"en\">\n<head>\n<meta charset=\"utf-8\">")?;
        writeln!(
            writer,
            "<meta name=\"viewport\" content=\"width=device-width, initial-scale=1\">"
        )?;
        writeln!(writer, "<title>{title}</title>\n<style>\n{}</style>", include_str!("style.css"))?;
        writeln!(writer, "</head>\n<body>\n<h1>{title}</h1>")?;
        for note in &self.notes {
            writeln!(writer, "<p>{}</p>", escape_html(note))?;
        }
        for (heading, table) in &self.tables {
            write!(writer, "<h2>{}</h2>\n{}", escape_html(heading), table.to_html())?;
        }
        let mut charts = String::new();
        for Curves { subject, det, precision_recall } in &self.curves {
            charts += &chart::render_det(subject, det);
            charts += &chart::render_precision_recall(subject, precision_recall);
        }
        if !self.eer_series.is_empty() {
            charts += &chart::render_eer_against_k(&self.eer_series);
        }
        if !charts.is_empty() {
            writeln!(writer, "<h2>Curves</h2>\n<div class=\"charts\">\n{charts}</div>")?;
        }
        if !self.timelines.is_empty() {
            let (legend, timelines) = (format_legend(&timeline::LEGEND), self.timelines.concat());
            writeln!(writer, "<h2>Recordings with the most errors</h2>\n{legend}\n{timelines}")?;
        }
        writeln!(writer, "</body>\n</html>")
    }
}
