//! A sweep's results as tables and as a page.

use crate::eval::Roc;
use crate::labels::TrialScores;
use crate::report::{Cell, Report, Table};
use crate::train::{ClassUsage, SweepPoint};

/// One corpus's sweep.
pub struct Row {
    pub corpus: String,
    pub points: Vec<SweepPoint>,
    pub usage: [ClassUsage; 2],
}

fn compute_eer(trials: &TrialScores) -> Option<f64> {
    Some(Roc::from_trials(trials).ok()?.compute_eer().rate)
}

fn compute_eer_cell(trials: &TrialScores) -> Cell {
    compute_eer(trials).map_or(Cell::Empty, Cell::from_fraction)
}

pub fn build_result_table(rows: &[Row], test: &str, iterations: usize) -> Table {
    let mut table = Table::new(["corpus", "test", "k", "eer", "piece_eer", "frames", "iterations"]);
    for Row { corpus, points, usage } in rows {
        for SweepPoint { components, segments, pieces } in points {
            let frames = usage[0].frame_count + usage[1].frame_count;
            let [eer, piece_eer] = [segments, pieces].map(compute_eer_cell);
            let cells = [(*components).into(), eer, piece_eer, frames.into(), iterations.into()];
            table.push_named_row(&[corpus, test], cells);
        }
    }
    table
}

/// EERs with a column for each K, as the paper prints them, and what training used.
pub fn build_paper_tables(
    rows: &[Row],
    test: &str,
    piece: f64,
    iterations: usize,
) -> Vec<(String, Table)> {
    let build_eer_table = |unit: &str, get_trials: fn(&SweepPoint) -> &TrialScores| {
        let sizes = rows[0].points.iter().map(|point| format!("K={}", point.components));
        let mut table = Table::new(["trained on".to_owned()].into_iter().chain(sizes));
        for Row { corpus, points, .. } in rows {
            table.push_named_row(&[corpus], points.iter().map(get_trials).map(compute_eer_cell));
        }
        let TrialScores { targets, nontargets, unscored_count } = get_trials(&rows[0].points[0]);
        let mut counts = format!("{} speech, {} music", targets.len(), nontargets.len());
        if *unscored_count > 0 {
            counts += &format!("; {unscored_count} with no voiced frame left out");
        }
        (format!("EER (%) on {unit} of {test} ({counts})"), table)
    };
    let mut used = Table::new([
        "corpus",
        "class",
        "recordings",
        "hours",
        "voiced frames",
        "1 frame in",
        "frames used",
        "full iterations",
    ]);
    for Row { corpus, usage, .. } in rows {
        for usage in usage {
            let totals = [usage.recording_count.into(), Cell::Number(usage.duration / 3600.0, 2)];
            let counts = [usage.voiced_count, usage.subsample, usage.frame_count, iterations]
                .map(Cell::from);
            used.push_named_row(&[corpus, &usage.class], totals.into_iter().chain(counts));
        }
    }
    vec![
        build_eer_table("whole segments", |point| &point.segments),
        build_eer_table(&format!("{piece} s pieces"), |point| &point.pieces),
        ("What training used".to_owned(), used),
    ]
}

pub fn build_report(rows: &[Row], tables: &[(String, Table)], piece: f64) -> Report {
    let mut report = Report::new("Speech against music");
    for (heading, table) in tables {
        report.add_table(heading, table.clone());
    }
    for Row { corpus, points, .. } in rows {
        let list_eers = |get_trials: fn(&SweepPoint) -> &TrialScores| -> Vec<_> {
            let compute_point =
                |point: &SweepPoint| Some((point.components, compute_eer(get_trials(point))?));
            points.iter().filter_map(compute_point).collect()
        };
        let in_pieces = format!("{corpus}, {piece} s pieces");
        report.add_eer_series(
            &format!("{corpus}, whole segments"),
            &list_eers(|point| &point.segments),
        );
        report.add_eer_series(&in_pieces, &list_eers(|point| &point.pieces));
        for SweepPoint { components, pieces, .. } in points {
            // Segments shorter than a piece leave no curve to draw.
            if let Ok(roc) = Roc::from_trials(pieces) {
                report.add_roc(&in_pieces, &format!("K={components}"), &roc);
            }
        }
    }
    report
}
