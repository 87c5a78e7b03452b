//! Timelines of the reference and each system, for the recordings with the most errors.

use std::cmp::Reverse;
use std::collections::BTreeMap;

use super::escape_html;
use super::figure::axis::compute_linear_ticks;
use super::figure::{Anchor, Color, Figure, Rect, truncate_text};
use crate::eval::Evaluation;
use crate::labels::Spans;

const LANE_LEFT: f64 = 190.0;
const LANE_WIDTH: f64 = 786.0;
const LANE_HEIGHT: f64 = 13.0;
/// In pixels of the embedded font, which is wider than the report's.
const MAX_NAME_WIDTH: usize = 196;
const MAX_CLASS_COUNT: usize = 5;

const LANE_COLOR: Color = [0xf1, 0xf2, 0xf4];
const TICK_COLOR: Color = [0x88; 3];
const REFERENCE_COLOR: Color = [0x44; 3];
const HIT_COLOR: Color = [0x7d, 0xb8, 0xdc];
const MISS_COLOR: Color = [0xf0, 0xc4, 0x19];
const FALSE_ALARM_COLOR: Color = [0xc8, 0x43, 0x1a];

pub(super) const LEGEND: [(&str, Color); 4] = [
    ("reference", REFERENCE_COLOR),
    ("found", HIT_COLOR),
    ("missed", MISS_COLOR),
    ("false alarm", FALSE_ALARM_COLOR),
];

/// Renders up to `max_count` recordings, by descending error count over all systems.
pub(super) fn render_worst_recordings(evaluation: &Evaluation, max_count: usize) -> Vec<String> {
    let count_errors = |&index: &usize| -> u64 {
        let tallies = evaluation.systems.iter().map(|system| &system.recordings[index].segments);
        tallies.map(|tally| tally.sum_classes().count_errors()).sum()
    };
    let mut indices: Vec<usize> =
        (0..evaluation.alignment.ids.len()).filter(|index| count_errors(index) > 0).collect();
    indices.sort_by_cached_key(|index| Reverse(count_errors(index)));
    indices.into_iter().take(max_count).map(|index| render_timeline(evaluation, index)).collect()
}

fn render_timeline(evaluation: &Evaluation, recording_index: usize) -> String {
    let Evaluation { alignment, reference, systems, .. } = evaluation;
    let id = &alignment.ids[recording_index];
    let tallies = || systems.iter().map(|system| &system.recordings[recording_index].segments);
    let mut error_counts: BTreeMap<&str, u64> = BTreeMap::new();
    for (class, counts) in tallies().flat_map(|tally| &tally.classes) {
        *error_counts.entry(class).or_default() += counts.count_errors();
    }
    let mut classes: Vec<&str> = error_counts.keys().copied().collect();
    classes.sort_by_key(|class| Reverse(error_counts[class]));
    classes.truncate(MAX_CLASS_COUNT);

    let label_sets = systems.iter().map(|system| &system.labels).chain([reference]);
    let duration = label_sets.map(|labels| labels.get_min_duration(id)).fold(0.01, f64::max);
    // Rounding to quarter pixels bounds the page size for any segment count.
    let to_x = |time: f64| ((LANE_LEFT + time / duration * LANE_WIDTH) * 4.0).round() / 4.0;
    let append_lane = |figure: &mut Figure<f64>, name, css_class, layers: &[(Spans, Color)]| {
        let lane = Rect::new(LANE_LEFT, figure.height, LANE_WIDTH, LANE_HEIGHT);
        let name = truncate_text(name, MAX_NAME_WIDTH);
        figure.draw_styled_text(lane.x - 8.0, lane.y + 6.0, Anchor::End, &name, css_class);
        figure.fill_rects([lane], LANE_COLOR);
        for (spans, color) in layers {
            let bars: Spans = spans.iter().map(|(start, end)| (to_x(start), to_x(end))).collect();
            let rects = bars.iter().map(|(x, right)| Rect { x, width: right - x, ..lane });
            figure.fill_rects(rects, *color);
        }
        figure.height = lane.get_bottom() + 4.0;
    };
    let mut figure = Figure::new(LANE_LEFT + LANE_WIDTH + 24.0, 2.0);
    for &class in &classes {
        let reference = Spans::from_class(reference.get(id).unwrap_or_default(), class);
        append_lane(&mut figure, class, Some("class"), &[(reference.clone(), REFERENCE_COLOR)]);
        for system in systems {
            let hypothesis = Spans::from_class(system.labels.get(id).unwrap_or_default(), class);
            let layers = [
                (hypothesis.intersection(&reference), HIT_COLOR),
                (reference.difference(&hypothesis), MISS_COLOR),
                (hypothesis.difference(&reference), FALSE_ALARM_COLOR),
            ];
            let time = alignment.scored_time.get(id);
            let layers = layers.map(|(spans, color)| (time.remove_collars(spans, class), color));
            append_lane(&mut figure, &system.name, None, &layers);
        }
        figure.height += 7.0;
    }
    for tick in compute_linear_ticks(duration).into_iter().filter(|&tick| tick <= duration) {
        let (x, y) = (to_x(tick), figure.height);
        figure.fill_rects([Rect::new(x - 0.5, y - 10.0, 1.0, 6.0)], TICK_COLOR);
        figure.draw_text(x, y + 4.0, Anchor::Middle, &format!("{tick} s"));
    }
    figure.height += 14.0;

    let f1_scores = systems.iter().zip(tallies()).map(|(system, tally)| {
        format!("{} {:.1}%", system.name, 100.0 * tally.sum_classes().compute_f1())
    });
    let mut detail = format!("F1: {}", f1_scores.collect::<Vec<_>>().join(", "));
    if error_counts.len() > classes.len() {
        detail += &format!("; the {MAX_CLASS_COUNT} worst of {} classes", error_counts.len());
    }
    let caption_html = format!("{} <small>{}</small>", escape_html(id), escape_html(&detail));
    figure.to_html(&caption_html, &format!("Timeline of {id}"), None)
}
