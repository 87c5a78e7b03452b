//! Tables of numbers: frame scores, and the results of a sweep.

use std::collections::BTreeMap;
use std::path::Path;

use super::columns::{find_column, is_segment_header, parse_names};
use super::directory::{get_relative_name, list_label_files};
use super::rows::{Row, RowReader, Separator};
use super::text_file::{TextFile, quote_text};
use super::times::{is_number, parse_number, parse_time};
use crate::labels::escape::unescape_csv_cell;
use crate::labels::{FrameScores, LabelError, Score, Scores, ids};

/// The frame shift of a file with fewer than two frames.
const DEFAULT_FRAME_SHIFT: f64 = 0.01;

/// Parses a score with a decimal point or a decimal comma.
pub(super) fn parse_score(cell: &str) -> Result<Score, String> {
    let score = parse_number(cell).map(|value| Score::from_decimal(cell, value));
    score.ok_or_else(|| format!("the score {} is not a number", quote_text(cell)))
}

fn find_named_column(row: &Row, name: &str) -> Option<usize> {
    find_column(&parse_names(row.iter()), name)
}

fn is_score_header(row: &Row) -> bool {
    // Classes may be numbers, but numbers before `time` make it a segment's label.
    let follows_names = |index| !row.iter().take(index).any(is_number);
    row.len() > 1
        && find_named_column(row, "time").is_some_and(follows_names)
        && !is_segment_header(row)
}

/// Returns whether the file at `path`, or the first in that directory, has a header of frame scores.
pub fn has_frame_scores(path: &Path) -> bool {
    let first_file = list_label_files(path).ok().and_then(|files| files.into_iter().next());
    first_file.and_then(|path| TextFile::read_preview(&path)).is_some_and(|input| {
        // A title may contain `time` too, but the next row has a different length.
        let is_table = |(header, mut reader): (Row, RowReader)| {
            let is_frame = |row: &Row| row.len() == header.len() && row.iter().all(is_number);
            reader.separator != Separator::Whitespace || reader.read_row().is_some_and(is_frame)
        };
        input.find_header(is_segment_header).is_none()
            && input.find_header(is_score_header).is_some_and(is_table)
    })
}

/// Reads frame scores from `<id>.csv`, or from a directory of such files.
///
/// The header is `time` and the classes. Each row is a frame that starts at that time; frames may be
/// of any length, but must be evenly spaced.
pub fn read_frame_scores(path: &Path) -> Result<Scores, LabelError> {
    let mut scores = Scores::new();
    for file in list_label_files(path)? {
        let input = TextFile::read(&file)?;
        if scores.insert(get_relative_name(path, &file), parse_frame_scores(&input)?).is_some() {
            return Err(input.make_error("another file holds scores for the same recording"));
        }
    }
    let ids = ids::derive_ids(scores.keys().map(String::as_str), |_| true);
    ids::rename_keys(&mut scores, |name| ids.get(name).map(|id| ids::decode_file_name(id)));
    Ok(scores)
}

fn parse_frame_scores(input: &TextFile) -> Result<FrameScores, LabelError> {
    let make_error =
        || input.make_error("found no header of frame scores, such as `time,speech,music`");
    let (header, reader) = input.find_header(is_score_header).ok_or_else(make_error)?;
    let names = parse_names(header.iter());
    let time_index = find_column(&names, "time").ok_or_else(make_error)?;
    let ticks_per_second = (names[time_index].ticks_per_second)
        .ok_or_else(|| input.make_error_at(header.offset, "give times in seconds"))?;
    // A column without a name is the row index that pandas writes.
    let mut columns: Vec<(usize, Vec<Score>)> = (0..names.len())
        .filter(|&index| index != time_index && !header.get(index).is_empty())
        .map(|index| (index, Vec::new()))
        .collect();
    let mut frames: Vec<(f64, usize)> = Vec::new();
    reader.visit_data_rows(|row| {
        frames.push((parse_time(row.get(time_index), "time")? / ticks_per_second, row.offset));
        for (index, scores) in &mut columns {
            scores.push(parse_score(row.get(*index))?);
        }
        row.validate_len(names.len())
    })?;
    let mut classes = BTreeMap::new();
    for (index, scores) in columns {
        let name = unescape_csv_cell(header.get(index));
        if classes.insert(name.to_owned(), scores).is_some() {
            let message = format!("two columns are named {}", quote_text(name));
            return Err(input.make_error_at(header.offset, message));
        }
    }
    let start = frames.first().map_or(0.0, |frame| frame.0);
    Ok(FrameScores { start, frame_shift: compute_frame_shift(input, &frames)?, classes })
}

/// Returns the spacing of `frames`, each a time and a byte offset. Fails if it is uneven.
fn compute_frame_shift(input: &TextFile, frames: &[(f64, usize)]) -> Result<f64, LabelError> {
    let [(first, _), .., (last, _)] = frames else { return Ok(DEFAULT_FRAME_SHIFT) };
    let shift = (last - first) / (frames.len() - 1) as f64;
    let get_deviation = |pair: &[(f64, usize)]| (pair[1].0 - pair[0].0 - shift).abs();
    let has_drifted = |(index, frame): (usize, &(f64, usize))| {
        (frame.0 - first - index as f64 * shift).abs() > 0.5 * shift
    };
    match frames.windows(2).max_by(|a, b| get_deviation(a).total_cmp(&get_deviation(b))) {
        Some(pair @ &[(previous, _), (time, offset)])
            if shift <= 0.0
                || get_deviation(pair) > 0.3 * shift
                || frames.iter().enumerate().any(has_drifted) =>
        {
            let message = format!(
                "the time {time} follows {previous}, but frames must be in order and evenly spaced"
            );
            Err(input.make_error_at(offset, message))
        }
        _ => Ok(shift),
    }
}

/// A named series of points, each a component count and an EER from 0 to 1.
type SweepSeries = (String, Vec<(usize, f64)>);

/// Reads the output of `sweep --csv`: a series for each corpus and test, in the file's order.
pub fn read_sweep_results(path: &Path) -> Result<Vec<SweepSeries>, LabelError> {
    let input = TextFile::read(path)?;
    let find_columns = |row: &Row| find_named_column(row, "k").zip(find_named_column(row, "eer"));
    let make_error = || input.make_error("found no header with the columns `k` and `eer`");
    let (header, reader) =
        input.find_header(|row| find_columns(row).is_some()).ok_or_else(make_error)?;
    let (k_index, eer_index) = find_columns(&header).ok_or_else(make_error)?;
    let name_indices = ["corpus", "test"].map(|name| find_named_column(&header, name));
    let mut results: Vec<SweepSeries> = Vec::new();
    input.visit_rows(&reader.collect_data_rows(&header), |row| {
        let k = parse_number(row.get(k_index)).filter(|k| *k >= 1.0 && k.fract() == 0.0);
        let percent = parse_number(row.get(eer_index)).filter(|eer| (0.0..=100.0).contains(eer));
        let (k, percent) = k.zip(percent).ok_or("expected an integer K and an EER in percent")?;
        let parts: Vec<_> =
            name_indices.iter().flatten().map(|&i| unescape_csv_cell(row.get(i))).collect();
        let name = if parts.is_empty() { get_relative_name(path, path) } else { parts.join(", ") };
        let point = (k as usize, percent / 100.0);
        match results.iter_mut().find(|series| series.0 == name) {
            Some(series) => series.1.push(point),
            None => results.push((name, vec![point])),
        }
        Ok(())
    })?;
    if results.is_empty() { Err(input.make_error("holds no result")) } else { Ok(results) }
}
