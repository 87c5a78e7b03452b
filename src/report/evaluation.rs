//! An evaluation as a table, as JSON and as part of the HTML report.

use std::collections::BTreeSet;

use serde_json::{Map, Value, json};

use super::{Cell, Report, Table, timeline};
use crate::eval::{Costs, DetectionTally, Evaluation, Metric, RecordingResult, Row, Scope, Tally};

/// The metrics whose intervals a table shows. JSON has every interval.
const INTERVAL_METRICS: [Metric; 4] = [Metric::F1, Metric::EventF1, Metric::Eer, Metric::Dcf];
const JSON_ONLY_METRICS: [Metric; 3] =
    [Metric::EerThreshold, Metric::ThresholdMissRate, Metric::ThresholdFalseAlarmRate];
/// The metrics of the system's own decisions, which every table has, defined or not.
const DETECTION_METRICS: [Metric; 3] = [Metric::MissRate, Metric::FalseAlarmRate, Metric::Dcf];

fn to_cell(metric: Metric, value: Option<f64>) -> Cell {
    match (metric, value) {
        (_, None) => Cell::Empty,
        (Metric::MinDcf | Metric::Dcf, Some(cost)) => Cell::Number(cost, 4),
        (_, Some(fraction)) => Cell::from_fraction(fraction),
    }
}

/// With a single class, the pooled row and the average repeat its row and are omitted.
fn select_table_rows(result: &RecordingResult) -> Vec<&Row> {
    let is_shown = |row: &&Row| {
        row.estimates.keys().any(|metric| {
            !JSON_ONLY_METRICS.contains(metric) && !DETECTION_METRICS.contains(metric)
        })
    };
    let mut rows: Vec<&Row> = result.rows.iter().filter(is_shown).collect();
    if rows.iter().filter(|row| matches!(row.scope, Scope::Class(_))).count() == 1 {
        rows.truncate(1);
    }
    rows
}

/// Returns one table of all systems, with rates in percent. With `by_file`, each recording's rows
/// follow.
pub fn build_evaluation_table(evaluation: &Evaluation, by_file: bool) -> Table {
    let pooled_rows = || evaluation.systems.iter().flat_map(|system| &system.pooled.rows);
    let mut metrics: BTreeSet<Metric> = pooled_rows()
        .flat_map(|row| row.estimates.keys().copied())
        .chain(DETECTION_METRICS)
        .collect();
    metrics.retain(|metric| !JSON_ONLY_METRICS.contains(metric));
    let has_interval = |metric: &Metric| {
        evaluation.settings.resample_count > 0 && INTERVAL_METRICS.contains(metric)
    };

    let name_columns =
        if by_file { &["system", "file", "class"][..] } else { &["system", "class"] };
    let mut columns = Vec::from_iter(name_columns.iter().map(ToString::to_string));
    for metric in &metrics {
        let suffixes = if has_interval(metric) { &["", "_low", "_high"][..] } else { &[""] };
        columns.extend(suffixes.iter().map(|suffix| format!("{}{suffix}", metric.get_name())));
    }
    let mut table = Table::new(columns);
    let mut add_rows = |system: &str, file: &str, result: &RecordingResult| {
        for row in select_table_rows(result) {
            let class = match &row.scope {
                Scope::Class(class) => class,
                Scope::Overall => "overall",
                Scope::Average => "average",
            };
            let mut cells = Vec::new();
            for &metric in &metrics {
                cells.push(to_cell(metric, row.get_value(metric)));
                if has_interval(&metric) {
                    let (low, high) =
                        row.estimates.get(&metric).and_then(|estimate| estimate.interval).unzip();
                    cells.extend([to_cell(metric, low), to_cell(metric, high)]);
                }
            }
            let names = if by_file { &[system, file, class][..] } else { &[system, class] };
            table.push_named_row(names, cells);
        }
    };
    evaluation.systems.iter().for_each(|system| add_rows(&system.name, "(all)", &system.pooled));
    for (index, id) in evaluation.alignment.ids.iter().enumerate().filter(|_| by_file) {
        for system in &evaluation.systems {
            add_rows(&system.name, id, &system.recordings[index]);
        }
    }
    table
}

fn add_counts(fields: &mut Map<String, Value>, prefix: &str, tally: &Tally, scope: &Scope) {
    let (counts, substitutions) = match scope {
        Scope::Class(class) => (tally.get_class(class), None),
        Scope::Overall => (tally.sum_classes(), Some(("substitutions", tally.substitutions))),
        Scope::Average => return,
    };
    let named_counts =
        [("hits", counts.hits), ("false_alarms", counts.false_alarms), ("misses", counts.misses)];
    for (name, count) in named_counts.into_iter().chain(substitutions) {
        fields.insert(format!("{prefix}{name}"), count.into());
    }
}

fn add_durations(fields: &mut Map<String, Value>, tally: &DetectionTally, scope: &Scope) {
    let durations = match scope {
        Scope::Class(class) => tally.get_class(class),
        Scope::Overall => tally.sum_target_classes(),
        Scope::Average => return,
    };
    for (name, seconds) in [
        ("target_seconds", durations.target),
        ("nontarget_seconds", durations.nontarget),
        ("miss_seconds", durations.miss),
        ("false_alarm_seconds", durations.false_alarm),
    ] {
        // Rounding to nanoseconds removes the binary residue of sums and differences.
        fields.insert(name.to_owned(), ((seconds * 1e9).round() / 1e9).into());
    }
}

fn build_result_json(result: &RecordingResult) -> Value {
    let mut object = json!({"classes": {}});
    for row in &result.rows {
        let required_metrics = [Metric::Precision, Metric::Recall, Metric::F1, Metric::ErrorRate];
        let mut fields: Map<String, Value> = required_metrics
            .iter()
            .chain(&DETECTION_METRICS)
            .map(|metric| (metric.get_name(), Value::Null))
            .collect();
        for (metric, estimate) in &row.estimates {
            fields.insert(metric.get_name(), estimate.value.into());
            if let Some(interval) = estimate.interval {
                fields.insert(format!("{}_interval", metric.get_name()), json!(interval));
            }
        }
        add_counts(&mut fields, "", &result.segments, &row.scope);
        add_durations(&mut fields, &result.detection, &row.scope);
        if let Some(events) = &result.events {
            add_counts(&mut fields, "event_", events, &row.scope);
        }
        *match &row.scope {
            Scope::Class(class) => &mut object["classes"][class],
            Scope::Overall => &mut object["overall"],
            Scope::Average => &mut object["average"],
        } = fields.into();
    }
    object
}

/// Returns every metric and count, with rates from 0 to 1.
///
/// One system's `classes`, `overall` and `average` are top-level keys; several systems are under
/// `systems`.
pub fn build_evaluation_json(evaluation: &Evaluation) -> Value {
    let alignment = &evaluation.alignment;
    let mut systems = Map::new();
    for (set_index, system) in (1..).zip(&evaluation.systems) {
        let mut object = build_result_json(&system.pooled);
        object["only_in_reference"] = json!(alignment.missing_ids[set_index]);
        object["only_in_hypothesis"] = json!(alignment.extra_ids[set_index]);
        if evaluation.settings.by_file {
            object["files"] =
                alignment.ids.iter().zip(system.recordings.iter().map(build_result_json)).collect();
        }
        systems.insert(system.name.clone(), object);
    }
    let mut object = match systems.len() {
        1 => systems.into_values().next().unwrap_or_default(),
        _ => json!({"systems": systems}),
    };
    object["resolution"] = evaluation.settings.resolution.into();
    object["forgiveness_collar"] = evaluation.settings.forgiveness_collar.into();
    object["recordings"] = alignment.ids.len().into();
    object["notes"] = alignment.notes.iter().map(|note| note.message.as_str()).collect();
    object
}

/// Returns one line that states the units and settings of the table.
pub fn format_evaluation_caption(evaluation: &Evaluation) -> String {
    let settings = &evaluation.settings;
    let recording_count = evaluation.alignment.ids.len();
    let noun = if recording_count == 1 { "recording" } else { "recordings" };
    let mut parts = vec![format!(
        "{recording_count} {noun} in segments of {} s, rates in percent",
        settings.resolution
    )];
    if settings.forgiveness_collar > 0.0 {
        parts.push(format!(
            "{} s not scored on each side of every reference boundary",
            settings.forgiveness_collar
        ));
    }
    let to_percent = |fraction: f64| (fraction * 1e8).round() / 1e6;
    parts.extend(settings.events.map(|collar| match collar.offset_tolerance {
        Some(fraction) => format!(
            "events within {} s, and their ends within that or {}% of their length",
            collar.seconds,
            to_percent(fraction)
        ),
        None => format!("events by their starts alone, within {} s", collar.seconds),
    }));
    let Costs { miss, false_alarm } = settings.costs;
    parts.push(format!("DCF = {miss} x miss rate + {false_alarm} x false-alarm rate"));
    if evaluation.systems.iter().any(|system| !system.curves.is_empty()) {
        parts.push(format!("hit rate at {}% false alarms", to_percent(settings.false_alarm_rate)));
    }
    if let count @ 1.. = settings.resample_count {
        parts.push(format!("95% intervals from {count} resamples of the recordings"));
    }
    parts.join("; ")
}

impl Report {
    /// Adds an evaluation's notes, table and curves, and timelines of the recordings with the most
    /// errors.
    pub fn add_evaluation(&mut self, evaluation: &Evaluation, max_timeline_count: usize) {
        self.add_note(format!("{}.", format_evaluation_caption(evaluation)));
        for note in &evaluation.alignment.notes {
            self.add_note(format!("Note: {note}"));
        }
        self.add_table("Scores", build_evaluation_table(evaluation, false));
        if evaluation.settings.by_file {
            self.add_table("Scores by recording", build_evaluation_table(evaluation, true));
        }
        for system in &evaluation.systems {
            for (class, roc) in &system.curves {
                self.add_roc(class, &system.name, roc);
            }
        }
        self.timelines.extend(timeline::render_worst_recordings(evaluation, max_timeline_count));
    }
}
