//! The training target of each row of scores, from labelled segments.

use crate::labels::{Segment, compute_frame_mask};

/// Annotators differ on which pauses and low-level edges belong to speech, so the speech target is
/// the mean of several conventions. Each has a weight, the longest pause that it bridges, and its
/// margins before and after, in seconds.
const CONVENTIONS: [(f32, f64, f64, f64); 5] = [
    (0.3, 0.12, -0.02, -0.06),
    (0.37, 0.12, 0.0, 0.0),
    (0.11, 0.25, 0.02, 0.03),
    (0.13, 0.8, 0.04, 0.08),
    (0.09, 2.0, 0.1, 0.1),
];

/// Returns the number of targets in a row: one for each track and, if a track is `speech`, an
/// auxiliary one for its exact frames.
pub(super) fn count_columns(tracks: &[&str]) -> usize {
    tracks.len() + usize::from(tracks.contains(&"speech"))
}

/// Returns `row_count` rows of [`count_columns`] probabilities, scaled to 0..=255.
pub(super) fn compute_targets(
    segments: &[Segment],
    tracks: &[&str],
    row_count: usize,
    shift: f64,
) -> Vec<u8> {
    let compute_exact_column = |label: &str| {
        compute_frame_mask(segments, label, row_count, shift)
            .into_iter()
            .map(f32::from)
            .collect::<Vec<_>>()
    };
    let mut columns: Vec<Vec<f32>> =
        tracks.iter().map(|track| compute_exact_column(track)).collect();
    if let Some(speech_index) = tracks.iter().position(|&track| track == "speech") {
        columns.push(columns[speech_index].clone());
        columns[speech_index].fill(0.0);
        for (weight, max_pause, margin_before, margin_after) in CONVENTIONS {
            let mask = compute_frame_mask(
                &apply_convention(segments, max_pause, (margin_before, margin_after)),
                "speech",
                row_count,
                shift,
            );
            columns[speech_index]
                .iter_mut()
                .zip(mask)
                .for_each(|(sum, is_speech)| *sum += weight * f32::from(is_speech));
        }
    }
    (0..row_count)
        .flat_map(|row| columns.iter().map(move |column| (column[row] * 255.0).round() as u8))
        .collect()
}

fn apply_convention(
    segments: &[Segment],
    max_pause: f64,
    (margin_before, margin_after): (f64, f64),
) -> Vec<Segment> {
    let mut speech: Vec<Segment> =
        segments.iter().filter(|segment| segment.label == "speech").cloned().collect();
    speech.sort_by(|a, b| a.start.total_cmp(&b.start));
    speech.dedup_by(|next, previous| {
        let is_joined = next.start - previous.end < max_pause;
        previous.end = if is_joined { previous.end.max(next.end) } else { previous.end };
        is_joined
    });
    speech.iter_mut().for_each(|segment| {
        (segment.start, segment.end) =
            ((segment.start - margin_before).max(0.0), segment.end + margin_after)
    });
    speech
}
