//! Tables with a row for a whole recording: its labels, or its fold or group.

use std::collections::{BTreeMap, HashSet};
use std::path::Path;

use super::columns::{
    ColumnName, FILE_NAMES, LABEL_NAMES, find_column, is_segment_header, parse_names,
};
use super::rows::Row;
use super::scores::parse_score;
use super::text_file::{TextFile, quote_text};
use super::times::{is_number, parse_number};
use crate::labels::escape::unescape_csv_cell;
use crate::labels::{LabelError, Labels, Segment, ids};

const SCORE_NAMES: &str = "probability score confidence";
const GROUP_NAMES: &str = "fold group speaker artist source";

/// Returns the indices of the file column and of one of `value_names`, if `row` names both.
fn find_columns(row: &Row, value_names: &str) -> Option<[usize; 2]> {
    let names = (!row.iter().any(is_number)).then(|| parse_names(row.iter()))?;
    Some([find_column(&names, FILE_NAMES)?, find_column(&names, value_names)?])
}

/// A row with its recording id and the cell of its value column.
struct Entry {
    id: String,
    value: String,
    row: Row,
}

fn read_entries(
    input: &TextFile,
    value_names: &str,
    example: &str,
) -> Result<(Vec<ColumnName>, Vec<Entry>), LabelError> {
    let (header, reader, columns) = (input
        .find_header(|row| find_columns(row, value_names).is_some()))
    .and_then(|(header, reader)| find_columns(&header, value_names).map(|c| (header, reader, c)))
    .ok_or_else(|| input.make_error(format!("found no header such as {example}")))?;
    let rows = reader.collect_data_rows(&header);
    input.visit_rows(&rows, |row| {
        match columns.into_iter().find(|&index| row.get(index).is_empty()) {
            Some(index) => {
                Err(format!("the cell under {} is empty", quote_text(header.get(index))))
            }
            None => row.validate_len(header.len()),
        }
    })?;
    let names: HashSet<&str> =
        rows.iter().map(|row| unescape_csv_cell(row.get(columns[0]))).collect();
    let ids = ids::derive_ids(names.into_iter(), |_| false);
    let to_entry = |row: Row| {
        let [name, value] = columns.map(|index| unescape_csv_cell(row.get(index)));
        Entry { id: ids[name].clone(), value: value.to_owned(), row }
    };
    Ok((parse_names(header.iter()), rows.into_iter().map(to_entry).collect()))
}

/// Returns whether the file at `path` has a header with recordings and labels, but no times.
pub fn has_clip_labels(path: &Path) -> bool {
    TextFile::read_preview(path).is_some_and(|input| {
        input.find_header(is_segment_header).is_none()
            && input.find_header(|row| find_columns(row, LABEL_NAMES).is_some()).is_some()
    })
}

/// Reads rows of `file,label`, ranked by a `probability` or `score` column or else by their order.
///
/// The result stores ranks as times: a recording's best label runs from 0 to 1, its next from 1 to 2.
pub fn read_clip_labels(path: &Path) -> Result<Labels, LabelError> {
    let input = TextFile::read(path)?;
    let (names, entries) = read_entries(&input, LABEL_NAMES, "`file,label`")?;
    let score_column = find_column(&names, SCORE_NAMES);
    let mut scored_entries = Vec::new();
    for entry in entries {
        let score = parse_score(score_column.map_or("0", |index| entry.row.get(index)))
            .map_err(|message| input.make_error_at(entry.row.offset, message))?;
        scored_entries.push((score, entry));
    }
    scored_entries.sort_by_key(|(score, _)| std::cmp::Reverse(*score));
    let mut labels = Labels::default();
    for (_, Entry { id, value, .. }) in scored_entries {
        let rank = labels.get(&id).map_or(0, <[Segment]>::len) as f64;
        labels.push(&id, Some(Segment::new(rank, rank + 1.0, value)));
    }
    Ok(labels)
}

/// The recordings that must stay on the same side of a split.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Groups {
    /// Each recording's group.
    pub by_id: BTreeMap<String, String>,
    /// Whether the groups are the folds themselves.
    pub are_folds: bool,
}

/// Returns the name of the column that [`read_groups`] would read from the file at `path`, if any.
pub fn find_group_column(path: &Path) -> Result<Option<String>, LabelError> {
    let input = TextFile::read(path)?;
    let get_name = |row: &Row| {
        let [_, index] = find_columns(row, GROUP_NAMES)?;
        Some(parse_names(row.iter()).swap_remove(index).base)
    };
    Ok(input.find_header(|row| get_name(row).is_some()).and_then(|(header, _)| get_name(&header)))
}

/// Reads a table with a `file` column, and one named `fold`, `group`, `speaker`, `artist` or `source`.
pub fn read_groups(path: &Path) -> Result<Groups, LabelError> {
    let input = TextFile::read(path)?;
    let (names, entries) = read_entries(&input, GROUP_NAMES, "`file,fold` or `file,group`")?;
    let mut by_id = BTreeMap::new();
    let are_folds = find_column(&names, "fold").is_some();
    let are_numbered = are_folds && entries.iter().any(|entry| is_number(&entry.value));
    for Entry { id, value, row } in entries {
        if are_numbered && !parse_number(&value).is_some_and(f64::is_finite) {
            let message = format!("the fold {} is not a number, as others are", quote_text(&value));
            return Err(input.make_error_at(row.offset, message));
        }
        // Without normalization, two spellings of one speaker could be on both sides of a split.
        let group = value.split_whitespace().collect::<Vec<_>>().join(" ").to_lowercase();
        // Fold 1 and fold 1.0 are the same.
        let group =
            parse_number(&group).filter(|_| are_folds).map_or(group, |fold| fold.to_string());
        if let Some(previous) = by_id.insert(id.clone(), group.clone())
            && previous != group
        {
            let [id, previous] = [&*id, &previous].map(quote_text);
            let message = format!("an earlier row puts {id} in {previous}");
            return Err(input.make_error_at(row.offset, message));
        }
    }
    Ok(Groups { by_id, are_folds })
}
