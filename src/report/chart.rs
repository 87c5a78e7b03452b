//! The line charts of the HTML report.

use super::escape_html;
use super::figure::axis::compute_linear_ticks;
use super::figure::{Anchor, Color, Figure, Line, Rect};
use crate::eval::Roc;

/// Okabe and Ito's palette, which colour-blind readers can distinguish.
const COLORS: [Color; 7] = [
    [0x00, 0x72, 0xb2],
    [0xd5, 0x5e, 0x00],
    [0x00, 0x9e, 0x73],
    [0xcc, 0x79, 0xa7],
    [0xe6, 0x9f, 0x00],
    [0x56, 0xb4, 0xe9],
    [0x33; 3],
];
const DASH_ARRAYS: [&str; 3] = ["none", "7 4", "2 3"];
const GRID_COLOR: Color = [0xe3, 0xe5, 0xe8];
const PLOT_AREA: Rect<f64> = Rect { x: 52.0, y: 10.0, width: 374.0, height: 306.0 };

/// Named data points.
#[derive(Clone, Debug)]
pub(super) struct Series {
    pub name: String,
    /// Selects the color and the dash array.
    pub style_index: usize,
    pub points: Vec<(f64, f64)>,
}

/// An axis that extends from its first tick to its last.
struct Axis {
    title: &'static str,
    ticks: Vec<f64>,
    transform: fn(f64) -> f64,
}

impl Axis {
    /// A linear axis from 0 to a round number that is at least `max`.
    fn with_max(title: &'static str, max: f64) -> Self {
        Self { title, ticks: compute_linear_ticks(max), transform: |value| value }
    }

    /// Maps the first tick to 0 and the last to 1.
    fn normalize_value(&self, value: f64) -> f64 {
        let [min, max] = [self.ticks[0], self.ticks[self.ticks.len() - 1]].map(self.transform);
        if max > min { ((self.transform)(value) - min) / (max - min) } else { 0.5 }
    }
}

/// Tukey's lambda approximation, which is accurate to a pixel here.
fn compute_normal_deviate(percent: f64) -> f64 {
    let probability = percent.clamp(0.0, 100.0) / 100.0;
    4.91 * (probability.powf(0.14) - (1.0 - probability).powf(0.14))
}

/// Drops points that are indistinguishable from the last kept point on DET axes.
fn simplify_curve(points: impl Iterator<Item = (f64, f64)>) -> Vec<(f64, f64)> {
    let is_near = |a: f64, b: f64| (a - b).abs() <= 0.02 * a.min(100.0 - a).clamp(0.05, 15.0);
    let mut kept: Vec<(f64, f64)> = Vec::new();
    let mut skipped = None;
    for point in points {
        if kept.last().is_some_and(|last| is_near(last.0, point.0) && is_near(last.1, point.1)) {
            skipped = Some(point);
        } else {
            kept.extend(skipped.take().into_iter().chain([point]));
        }
    }
    kept.extend(skipped);
    kept
}

/// Returns false-alarm and miss rates, in percent.
pub(super) fn compute_det_points(roc: &Roc) -> Vec<(f64, f64)> {
    let rates = roc.get_points().iter().map(|point| roc.compute_error_rates(point));
    let rates = simplify_curve(rates.map(|(x, y)| (100.0 * x, 100.0 * y)));
    // The straight line across tied scores is a curve on these axes.
    let interpolated = rates.array_windows().flat_map(|&[(x, y), (next_x, next_y)]| {
        let step_count = if next_x > x + 0.5 && next_y < y - 0.5 { 50 } else { 1 };
        (1..=step_count).map(move |step| {
            let fraction = f64::from(step) / f64::from(step_count);
            (x + fraction * (next_x - x), y + fraction * (next_y - y))
        })
    });
    rates.first().copied().into_iter().chain(interpolated).collect()
}

/// Returns recall and precision, in percent, at the `det_points` of `roc`.
pub(super) fn compute_precision_recall_points(
    roc: &Roc,
    det_points: &[(f64, f64)],
) -> Vec<(f64, f64)> {
    let nontarget_odds = roc
        .get_points()
        .last()
        .map_or(1.0, |totals| totals.false_alarms as f64 / totals.hits as f64);
    let points = det_points.iter().map(|&(false_alarm_rate, miss_rate)| {
        let recall = 100.0 - miss_rate;
        (recall, 100.0 * recall / (recall + false_alarm_rate * nontarget_odds))
    });
    points.filter(|(_, precision)| precision.is_finite()).collect()
}

pub(super) fn render_det(subject: &str, series: &[Series]) -> String {
    let axes = ["False alarms (%)", "Misses (%)"].map(|title| Axis {
        title,
        ticks: vec![0.1, 0.5, 1.0, 2.0, 5.0, 10.0, 20.0, 40.0, 60.0, 80.0],
        transform: compute_normal_deviate,
    });
    render_chart(&format!("DET: {subject}"), axes, series, false)
}

pub(super) fn render_precision_recall(subject: &str, series: &[Series]) -> String {
    let axes = ["Recall (%)", "Precision (%)"].map(|title| Axis::with_max(title, 100.0));
    render_chart(&format!("Precision and recall: {subject}"), axes, series, false)
}

pub(super) fn render_eer_against_k(series: &[Series]) -> String {
    let points = series.iter().flat_map(|series| &series.points);
    let (mut ticks, rates): (Vec<f64>, Vec<f64>) = points.copied().unzip();
    ticks.sort_by(f64::total_cmp);
    ticks.dedup();
    let x_axis = Axis { title: "Components (K)", ticks, transform: f64::ln };
    let y_axis = Axis::with_max("EER (%)", 1.05 * rates.into_iter().fold(0.0, f64::max));
    render_chart("EER against K", [x_axis, y_axis], series, true)
}

fn render_chart(
    caption: &str,
    [x_axis, y_axis]: [Axis; 2],
    series: &[Series],
    has_markers: bool,
) -> String {
    let Rect { x: left, y: top, width, height } = PLOT_AREA;
    let bottom = PLOT_AREA.get_bottom();
    let to_x = |value| left + x_axis.normalize_value(value) * width;
    let to_y = |value| bottom - y_axis.normalize_value(value) * height;
    let mut figure = Figure::new(PLOT_AREA.get_right() + 14.0, bottom + 44.0);
    for &tick in &x_axis.ticks {
        let x = to_x(tick).round();
        figure.fill_rects([Rect::new(x - 0.5, top, 1.0, height)], GRID_COLOR);
        figure.draw_text(x, bottom + 11.0, Anchor::Middle, &tick.to_string());
    }
    for &tick in &y_axis.ticks {
        let y = to_y(tick).round();
        figure.fill_rects([Rect::new(left, y - 0.5, width, 1.0)], GRID_COLOR);
        figure.draw_text(left - 6.0, y - 1.0, Anchor::End, &tick.to_string());
    }
    figure.draw_text(left + width / 2.0, bottom + 31.0, Anchor::Middle, x_axis.title);
    // This class rotates the coordinate system by 90 degrees about the origin.
    let css_class = Some("vertical");
    figure.draw_styled_text(-top - height / 2.0, 9.0, Anchor::Middle, y_axis.title, css_class);
    let lines = series.iter().map(|Series { name, style_index, points }| Line {
        name,
        color: COLORS[style_index % COLORS.len()],
        dash_array: DASH_ARRAYS[style_index / COLORS.len() % DASH_ARRAYS.len()],
        points: points.iter().map(|&(x, y)| (to_x(x), to_y(y))).collect(),
        has_markers,
    });
    // The margin leaves room for a marker on the edge.
    let clip_area = Rect::new(left - 4.0, top - 4.0, width + 8.0, height + 8.0);
    figure.to_html(&escape_html(caption), caption, Some((clip_area, &lines.collect::<Vec<_>>())))
}
