//! Identifying the columns of a table, from its header or else from its cells.

use super::rows::{Row, Separator};
use super::text_file::quote_text;
use super::times::{TimeColumns, is_integer, is_number, is_time};
use crate::labels::ids;

// The base names of each kind of column or JSON key, by descending priority.
pub(super) const FILE_NAMES: &str = "file filename fname fileid recording recordingid recordingname audio \
    audiofile audiofilename audiopath audiofilepath audioname filepath path wav wavfile wavname wavpath \
    uri videoid clip clipid id";
const START_NAMES: &str = "start onset begin eventonset eventstart segmentstart tmin xmin beg from";
const END_NAMES: &str = "end offset stop eventoffset eventend segmentend tmax xmax to";
pub(super) const DURATION_NAMES: &str = "duration dur length len";
pub(super) const LABEL_NAMES: &str = "label labels eventlabel class classname classlabel event category \
    annotation tag type speaker text";

/// The units that may end a column name, with their ticks per second where that is known.
const UNITS: [(&str, Option<f64>); 4] = [
    ("s sec secs second seconds", Some(1.0)),
    ("ms msec millis milliseconds", Some(1000.0)),
    ("min mins minutes", Some(1.0 / 60.0)),
    ("sample samples frame frames", None),
];

pub(super) struct ColumnName {
    /// The name in lower case, without punctuation, the word "time" or a unit.
    pub base: String,
    pub ticks_per_second: Option<f64>,
    has_unit: bool,
}

impl ColumnName {
    fn parse(text: &str) -> Self {
        let text = text.to_lowercase();
        let mut words: Vec<&str> =
            text.split(|c: char| !c.is_alphanumeric()).filter(|word| !word.is_empty()).collect();
        let last = words.last().copied().filter(|_| words.len() > 1);
        let unit = UNITS.iter().find(|(names, _)| names.split(' ').any(|name| Some(name) == last));
        words.truncate(words.len() - usize::from(unit.is_some()));
        let joined = words.concat();
        let base = joined.strip_suffix("time").or(joined.strip_prefix("time"));
        Self {
            base: base.filter(|base| !base.is_empty()).unwrap_or(&joined).to_owned(),
            ticks_per_second: unit.map_or(Some(1.0), |unit| unit.1),
            has_unit: unit.is_some(),
        }
    }
}

pub(super) fn parse_names<'a>(cells: impl Iterator<Item = &'a str>) -> Vec<ColumnName> {
    cells.map(ColumnName::parse).collect()
}

/// Returns the index in `names` of the first of the space-separated `candidates` that occurs.
pub(super) fn find_column(names: &[ColumnName], candidates: &str) -> Option<usize> {
    candidates.split(' ').find_map(|base| names.iter().position(|name| name.base == base))
}

fn find_time_columns(names: &[ColumnName]) -> Option<TimeColumns> {
    let (end, duration) = (find_column(names, END_NAMES), find_column(names, DURATION_NAMES));
    let (start, end, end_is_duration) = match find_column(names, START_NAMES) {
        Some(start) => (start, end.or(duration)?, end.is_none()),
        // In NeMo's manifests, `offset` is the start.
        None => (end.filter(|&end| names[end].base == "offset")?, duration?, true),
    };
    let has_unit = names[start].has_unit || names[end].has_unit;
    Some(TimeColumns { end_is_duration, has_unit, ..TimeColumns::new(start, end) })
}

/// Returns whether `row` names a start, and an end or a duration.
pub(super) fn is_segment_header(row: &Row) -> bool {
    !row.iter().any(is_time) && find_time_columns(&parse_names(row.iter())).is_some()
}

/// The column indices of a segment's fields.
#[derive(Clone, Debug)]
pub(super) struct Columns {
    pub file: Option<usize>,
    pub times: TimeColumns,
    pub label: Option<usize>,
    pub has_speaker_names: bool,
    /// The name of the label column, if it was selected as the only column of text.
    pub inferred_label: Option<String>,
}

impl Columns {
    /// Identifies the columns of the data `rows` from their `header`.
    pub fn from_header(header: &[&str], rows: &[Row]) -> Result<Self, String> {
        let get_cells = |index| rows.iter().map(move |row| row.get(index));
        let is_text = |index| get_cells(index).any(|cell| !cell.is_empty() && !is_number(cell));
        let is_row_number = |index| {
            let starts_at = |first: usize| {
                (first..).zip(get_cells(index)).all(|(number, cell)| cell.parse() == Ok(number))
            };
            starts_at(0) || starts_at(1)
        };
        let quote_name = |index: usize| quote_text(header[index]);
        let names = parse_names(header.iter().copied());
        let mut times =
            find_time_columns(&names).ok_or("there is no `start` with an `end` or a `duration`")?;
        // An `id` that only numbers the rows identifies segments, not recordings.
        let mut file = find_column(&names, FILE_NAMES)
            .filter(|&index| names[index].base != "id" || !is_row_number(index));
        let mut label = find_column(&names, LABEL_NAMES);
        let known_columns = [file, label, Some(times.start), Some(times.end)];
        for index in known_columns.into_iter().flatten() {
            let is_duplicate = |name: &&ColumnName| {
                name.base == names[index].base && name.ticks_per_second.is_some()
            };
            if names.iter().filter(is_duplicate).count() > 1 {
                return Err(format!("two columns are named {}", quote_name(index)));
            }
        }
        let is_unknown_text = |&index: &_| !known_columns.contains(&Some(index)) && is_text(index);
        let is_file_column = |&index: &_| get_cells(index).all(ids::is_media_file);
        file = file.or_else(|| (0..names.len()).filter(is_unknown_text).find(is_file_column));
        if let Some(index) = (0..times.start).find(is_unknown_text).filter(|_| file.is_none()) {
            let name = quote_name(index);
            return Err(format!(
                "the column {name} is unknown; name it `file` or `label`, or remove it"
            ));
        }
        let mut inferred_label = None;
        if label.is_none() {
            let mut candidates =
                (times.end..names.len()).filter(is_unknown_text).filter(|&i| Some(i) != file);
            label = candidates.next();
            inferred_label = label.map(quote_name);
            if let Some((first, second)) = inferred_label.as_ref().zip(candidates.next()) {
                let second = quote_name(second);
                return Err(format!(
                    "both {first} and {second} may hold the class; name one `label`"
                ));
            }
        }
        let get_scale = |index: usize| {
            names[index].ticks_per_second.ok_or_else(|| {
                format!("{} counts samples or frames; give times in seconds", quote_name(index))
            })
        };
        times.ticks_per_second = [get_scale(times.start)?, get_scale(times.end)?];
        let has_speaker_names = label.is_some_and(|index| names[index].base == "speaker");
        Ok(Self { file, times, label, has_speaker_names, inferred_label })
    }

    /// Infers the columns from `rows` that each have two adjacent times: a start and an end, with
    /// the recording before them and the label after.
    pub fn from_rows(rows: &[&Row], separator: Separator) -> Option<Self> {
        let column_count = rows.iter().map(|row| row.len()).max()?;
        let get_cells = |index| rows.iter().map(move |row| row.get(index));
        let has_time =
            |index| 2 * get_cells(index).filter(|cell| is_time(cell)).count() > rows.len();
        let has_integers = |index| get_cells(index).all(|cell| cell.is_empty() || is_integer(cell));
        let mut start = (0..column_count).find(|&index| has_time(index) && has_time(index + 1))?;
        // The first of three adjacent numbers may be a recording id or a channel.
        let is_third_time = !has_integers(start + 2) || (start == 0 && column_count > 3);
        if has_time(start + 2) && has_integers(start) && is_third_time {
            start += 1;
        }
        let preceding_label =
            (start == 2 && separator != Separator::Whitespace && !has_time(1)).then_some(1);
        Some(Self {
            file: (start > 0).then_some(0),
            times: TimeColumns::new(start, start + 1),
            label: if start + 2 < column_count { Some(start + 2) } else { preceding_label },
            has_speaker_names: false,
            inferred_label: None,
        })
    }
}
