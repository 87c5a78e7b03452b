//! `CREDITS.tsv`: a table whose `group` and `part` columns define the split of a dataset.

use std::collections::HashMap;
use std::path::Path;

use super::{CorpusError, Part, Recording, create_id_note};
use crate::files::read_text;
use crate::{Diagnostic, InvalidInput};

pub(super) fn apply_credits(
    root: &Path,
    recordings: &mut [Recording],
    diagnostics: &mut Vec<Diagnostic>,
) -> Result<(), CorpusError> {
    let path = root.join("CREDITS.tsv");
    if !path.is_file() {
        return Ok(());
    }
    let text = read_text(&path)?;
    let mut reader = csv::ReaderBuilder::new();
    // A title in a credit may open a quotation that it never closes.
    reader.delimiter(b'\t').quoting(false).has_headers(false).flexible(true).trim(csv::Trim::All);
    let rows: Result<Vec<_>, _> = reader.from_reader(text.as_bytes()).into_records().collect();
    let rows = rows.map_err(|error| CorpusError::from_message(&path, error))?;
    let find_column = |row: &csv::StringRecord, name| {
        row.iter().position(|cell| cell.trim_matches('"').eq_ignore_ascii_case(name))
    };
    let header =
        rows.iter().enumerate().find_map(|(index, row)| Some((index, find_column(row, "id")?)));
    let (header_index, id_column) = header.ok_or_else(|| {
        CorpusError::from_message(&path, "expected tab-separated columns, one of them named id")
    })?;
    let (group_column, part_column) =
        (find_column(&rows[header_index], "group"), find_column(&rows[header_index], "part"));

    let (mut rows_by_id, mut is_group_held_out) = (HashMap::new(), HashMap::new());
    for row in &rows[header_index + 1..] {
        let line = row.position().map_or(0, csv::Position::line);
        let reject_row =
            |message: String| Err(InvalidInput::at_line(&path, line as usize, message).into());
        let get_cell = |column: Option<usize>| {
            Some(row.get(column?)?.trim_matches('"')).filter(|cell| !cell.is_empty())
        };
        let part = match get_cell(part_column).map(str::to_lowercase).as_deref() {
            None => None,
            Some("train") => Some(Part::Train),
            Some("test") => Some(Part::Test),
            Some(other) => return reject_row(format!("the part is {other:?}, not train or test")),
        };
        let (Some(id), group) = (get_cell(Some(id_column)), get_cell(group_column)) else {
            continue;
        };
        if rows_by_id.insert(id, (group, part)).is_some_and(|earlier| earlier != (group, part)) {
            return reject_row(format!("an earlier line gives {id} another group or part"));
        }
        let is_held_out = part == Some(Part::Test);
        if let Some(group) = group
            .filter(|&group| is_group_held_out.insert(group, is_held_out) == Some(!is_held_out))
        {
            return reject_row(format!("the group {group} is in both train and test"));
        }
    }
    let mut unlisted_ids = Vec::new();
    for recording in recordings {
        match rows_by_id.get(recording.input.id.as_str()) {
            Some(&(group, part)) => {
                recording.group = group.map(str::to_owned).or(recording.group.take());
                recording.part = part;
            }
            None => unlisted_ids.push(recording.input.id.as_str()),
        }
    }
    diagnostics.extend(create_id_note(&path, &unlisted_ids, "recordings are not listed"));
    Ok(())
}
