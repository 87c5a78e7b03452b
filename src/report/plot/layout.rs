//! The panels of a picture, from top to bottom.

use std::collections::BTreeSet;
use std::ops::Range;

use colorous::Gradient;

use super::columns::Columns;
use super::data::PlotData;
use crate::labels::Segment;
use crate::model::Model;
use crate::report::figure::axis::{compute_linear_ticks, compute_time_ticks};
use crate::report::figure::{
    Anchor, Color, FOREGROUND, Figure, Rect, WHITE, blend_colors, measure_text_width, truncate_text,
};

const LEFT_MARGIN: usize = 130;
const RIGHT_MARGIN: usize = 90;
const PANEL_GAP: usize = 16;
const PANEL_COLOR: Color = [243; 3];
const GRID_COLOR: Color = [215; 3];
const REFERENCE_COLOR: Color = [70; 3];
/// The displayed range below the maximum power.
const DYNAMIC_RANGE_DB: f32 = 80.0;

/// Returns the model's tracks, then the classes that only `reference` has.
pub(super) fn list_classes(model: &Model, reference: &[Segment]) -> Vec<String> {
    let labels = reference.iter().map(|segment| &segment.label);
    let reference_only: BTreeSet<_> =
        labels.filter(|name| model.decision().track(name).is_err()).collect();
    let track_names = model.decision().get_track_names();
    track_names.into_iter().chain(reference_only.into_iter().cloned()).collect()
}

pub(super) struct Layout {
    figure: Figure,
    span: Range<f64>,
    panel_width: usize,
    unit: &'static str,
    /// The x coordinate and label of each time tick.
    ticks: Vec<(usize, String)>,
}

impl Layout {
    pub fn new(title: &str, span: Range<f64>, width: usize) -> Self {
        let panel_width = width - LEFT_MARGIN - RIGHT_MARGIN;
        let (unit, times) = compute_time_ticks(&span, panel_width / 95);
        let mut layout =
            Self { figure: Figure::new(width, 18), span, panel_width, unit, ticks: Vec::new() };
        let to_x = |time| LEFT_MARGIN + (layout.to_offset(time) as usize).min(panel_width - 1);
        layout.ticks = times.into_iter().map(|(time, label)| (to_x(time), label)).collect();
        layout.figure.draw_text(LEFT_MARGIN, 17, Anchor::Start, &truncate_text(title, panel_width));
        layout
    }

    pub fn draw_panels(
        mut self,
        model: &Model,
        data: &PlotData,
        classes: &[String],
        reference: Option<&[Segment]>,
    ) -> Figure {
        self.draw_spectrogram(&data.power, model.get_feature_plan().get_sample_rate());
        data.cepstra.iter().for_each(|cepstra| self.draw_cepstra(cepstra));
        let scores = self.compute_pixel_means(&data.scores);
        for (index, class) in classes.iter().enumerate() {
            let track = model.decision().tracks.get(index);
            if let Some(track) = track {
                let probabilities =
                    scores.iter().map(|row| row.as_ref().map_or(0.0, |row| row[index]));
                self.draw_scores(class, probabilities, track.threshold, get_track_color(index));
                self.draw_segments(3, "detected", class, &data.segments, get_track_color(index));
            }
            let has_class = |segment: &Segment| segment.label.eq_ignore_ascii_case(class);
            if let Some(reference) = reference.filter(|segments| segments.iter().any(has_class)) {
                let (gap, caption) =
                    if track.is_some() { (3, "reference") } else { (PANEL_GAP, &**class) };
                self.draw_segments(gap, caption, class, reference, REFERENCE_COLOR);
            }
        }
        self.draw_time_axis();
        self.draw_legend(reference.is_some());
        self.figure
    }

    /// Converts `time` to pixels from the left edge of the panels.
    fn to_offset(&self, time: f64) -> f64 {
        let fraction = (time - self.span.start) / (self.span.end - self.span.start);
        fraction.clamp(0.0, 1.0) * self.panel_width as f64
    }

    /// Returns the mean of `columns` for each pixel column.
    fn compute_pixel_means(&self, columns: &Columns) -> Vec<Option<Vec<f32>>> {
        let step = (self.span.end - self.span.start) / self.panel_width as f64;
        let to_time = |x: usize| self.span.start + x as f64 * step;
        (0..self.panel_width).map(|x| columns.compute_mean(to_time(x)..to_time(x + 1))).collect()
    }

    /// Extends the figure downwards by `gap` and a panel of `height` pixels.
    fn append_panel(&mut self, gap: usize, height: usize) -> Rect {
        let area = Rect::new(LEFT_MARGIN, self.figure.height + gap, self.panel_width, height);
        self.figure.height = area.get_bottom();
        area
    }

    /// Draws a panel's name to the left of its ticks.
    fn draw_caption(&mut self, area: Rect, text: &str) {
        let text = truncate_text(text, LEFT_MARGIN - 40);
        self.figure.draw_text(LEFT_MARGIN - 34, area.y + area.height / 2, Anchor::End, &text);
    }

    /// Draws a tick at `fraction` of the panel's height.
    fn draw_y_tick(&mut self, area: Rect, fraction: f64, label: &str) {
        let y = area.get_bottom() - 1 - (fraction * (area.height - 1) as f64).round() as usize;
        self.figure.fill_rects([Rect::new(LEFT_MARGIN - 4, y, 4, 1)], FOREGROUND);
        self.figure.draw_text(LEFT_MARGIN - 7, y, Anchor::End, label);
    }

    /// Draws values from 0 to 1, and a color bar. Rows and `labels` run from bottom to top.
    fn draw_heat_map(
        &mut self,
        area: Rect,
        columns: &[Option<Vec<f32>>],
        gradient: Gradient,
        labels: [String; 3],
    ) {
        let palette: Vec<Color> =
            (0..256).map(|level| gradient.eval_rational(level, 256).into_array()).collect();
        let get_color = |value: f32| palette[usize::from((value * 255.0) as u8)];
        self.figure.draw_bitmap(area, |x, y| {
            let get_cell_color = |column: &Vec<f32>| {
                get_color(column[(area.height - 1 - y) * column.len() / area.height])
            };
            columns[x].as_ref().map_or(PANEL_COLOR, get_cell_color)
        });
        let color_bar = Rect { x: area.get_right() + 8, width: 12, ..area };
        self.figure.draw_bitmap(color_bar, |_, y| get_color(1.0 - y as f32 / area.height as f32));
        let label_ys = [area.get_bottom() - 6, area.y + area.height / 2, area.y + 5];
        for (y, label) in label_ys.iter().zip(labels) {
            self.figure.draw_text(color_bar.get_right() + 5, *y, Anchor::Start, &label);
        }
    }

    fn draw_spectrogram(&mut self, power: &Columns, sample_rate: u32) {
        let area = self.append_panel(PANEL_GAP, power.dim.max(256));
        let mut columns = self.compute_pixel_means(power);
        let max_power = columns.iter().flatten().flatten().copied().fold(1e-7, f32::max);
        let max_db = max_power.log10().ceil() * 10.0;
        for value in columns.iter_mut().flatten().flatten() {
            *value = 1.0 + (10.0 * value.log10() - max_db) / DYNAMIC_RANGE_DB;
        }
        let labels = [1.0, 0.5, 0.0]
            .map(|fraction| format!("{} dB", (max_db - fraction * DYNAMIC_RANGE_DB) as i32));
        self.draw_heat_map(area, &columns, colorous::MAGMA, labels);
        self.draw_caption(area, "kHz");
        let nyquist_khz = f64::from(sample_rate) / 2e3;
        let ticks = compute_linear_ticks(nyquist_khz);
        for tick in ticks.into_iter().filter(|&tick| tick <= nyquist_khz) {
            self.draw_y_tick(area, tick / nyquist_khz, &tick.to_string());
        }
    }

    /// Standardises each coefficient separately, as their scales differ widely.
    fn draw_cepstra(&mut self, cepstra: &Columns) {
        let coefficient_count = cepstra.dim;
        let area =
            self.append_panel(PANEL_GAP, (140 / coefficient_count).max(1) * coefficient_count);
        let mut columns = self.compute_pixel_means(cepstra);
        for row in 0..coefficient_count {
            let values: Vec<f32> = columns.iter().flatten().map(|column| column[row]).collect();
            let value_count = values.len() as f32;
            let mean = values.iter().sum::<f32>() / value_count;
            let variance =
                values.iter().map(|value| (value - mean).powi(2)).sum::<f32>() / value_count;
            for column in columns.iter_mut().flatten() {
                column[row] = 0.5 + (column[row] - mean) / (6.0 * variance.sqrt().max(1e-3));
            }
        }
        let labels = ["-3 SD", "mean", "+3 SD"].map(String::from);
        self.draw_heat_map(area, &columns, colorous::PURPLE_ORANGE, labels);
        self.draw_caption(area, "cepstra");
        for row in (0..coefficient_count).step_by(coefficient_count.div_ceil(20) * 5) {
            self.draw_y_tick(area, (row as f64 + 0.5) / coefficient_count as f64, &row.to_string());
        }
    }

    /// Draws a bar for each pixel column, with its height as a fraction of the panel's.
    fn draw_bars(&mut self, area: Rect, fractions: impl Iterator<Item = f32>, color: Color) {
        self.figure.fill_rects([area], PANEL_COLOR);
        self.figure
            .fill_rects(self.ticks.iter().map(|&(x, _)| Rect { x, width: 1, ..area }), GRID_COLOR);
        let bars = (area.x..).zip(fractions).map(|(x, fraction)| {
            let height = (fraction.min(1.0) * area.height as f32).ceil() as usize;
            Rect::new(x, area.get_bottom() - height, 1, height)
        });
        self.figure.fill_rects(bars, color);
    }

    fn draw_scores(
        &mut self,
        track: &str,
        scores: impl Iterator<Item = f32>,
        threshold: f32,
        color: Color,
    ) {
        const HEIGHT: usize = 60;
        let area = self.append_panel(PANEL_GAP, HEIGHT);
        // Bar heights round up, which would draw a line for probabilities near 0.
        self.draw_bars(area, scores.map(|score| score - 0.5 / HEIGHT as f32), lighten_color(color));
        let y = area.get_bottom() - 1 - (threshold * (HEIGHT - 1) as f32).round() as usize;
        self.draw_dashed_line(Rect { y, height: 1, ..area });
        self.draw_caption(area, track);
        self.draw_y_tick(area, 0.0, "0");
        self.draw_y_tick(area, 1.0, "1");
    }

    fn draw_dashed_line(&mut self, line: Rect) {
        let starts = (line.x..line.get_right() - 4).step_by(8);
        self.figure.fill_rects(starts.map(|x| Rect { x, width: 4, ..line }), FOREGROUND);
    }

    /// Draws the segments of `class`. A partly covered pixel column gets a shorter bar.
    fn draw_segments(
        &mut self,
        gap: usize,
        caption: &str,
        class: &str,
        segments: &[Segment],
        color: Color,
    ) {
        let area = self.append_panel(gap, 13);
        let mut coverage = vec![0.0; self.panel_width];
        for segment in segments.iter().filter(|segment| segment.label.eq_ignore_ascii_case(class)) {
            let (start, end) = (self.to_offset(segment.start), self.to_offset(segment.end));
            for (x, fraction) in
                coverage.iter_mut().enumerate().take(end.ceil() as usize).skip(start as usize)
            {
                *fraction += (end.min(x as f64 + 1.0) - start.max(x as f64)) as f32;
            }
        }
        self.draw_bars(area, coverage.into_iter(), color);
        self.draw_caption(area, caption);
    }

    fn draw_time_axis(&mut self) {
        let area = self.append_panel(4, 24);
        let tick_marks = self.ticks.iter().map(|&(x, _)| Rect::new(x, area.y, 1, 5));
        self.figure.fill_rects(tick_marks.chain([Rect { height: 1, ..area }]), FOREGROUND);
        for (x, label) in &self.ticks {
            self.figure.draw_text(*x, area.y + 15, Anchor::Middle, label);
        }
        self.figure.draw_text(LEFT_MARGIN - 50, area.y + 15, Anchor::End, self.unit);
    }

    fn draw_legend(&mut self, has_reference: bool) {
        let area = self.append_panel(10, 26);
        let entries = [
            ("probability", Some(lighten_color(get_track_color(0)))),
            ("threshold", None),
            ("detected segments", Some(get_track_color(0))),
        ];
        let mut x = LEFT_MARGIN;
        for (name, color) in
            entries.into_iter().chain(has_reference.then_some(("reference", Some(REFERENCE_COLOR))))
        {
            match color {
                Some(color) => self.figure.fill_rects([Rect::new(x, area.y, 22, 13)], color),
                None => self.draw_dashed_line(Rect::new(x, area.y + 6, 22, 1)),
            }
            self.figure.draw_text(x + 28, area.y + 6, Anchor::Start, name);
            x += measure_text_width(name) + 52;
        }
    }
}

fn get_track_color(track_index: usize) -> Color {
    colorous::CATEGORY10[track_index % colorous::CATEGORY10.len()].into_array()
}

fn lighten_color(color: Color) -> Color {
    blend_colors(color, WHITE, 0.5)
}
