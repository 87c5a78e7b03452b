//! Labels as JSON or JSON Lines: recordings with their segments, segments alone, or transcripts.

use serde_json::{Map, Value};

use super::columns::{Columns, DURATION_NAMES, FILE_NAMES, find_column, parse_names};
use super::manifests::ManifestReader;
use super::text_file::TextFile;
use super::time_unit::{TimeUnit, validate_integer_seconds};
use super::times::{build_segment, is_integer};
use super::transcript::push_transcribed;
use crate::labels::{LabelError, Labels, SPEECH};

/// The keys of a recording's segments: ours and Whisper's, whisper.cpp's, and Transformers'.
const SEGMENT_LIST_KEYS: [&str; 3] = ["segments", "transcription", "chunks"];

pub(super) fn is_json(input: &TextFile) -> bool {
    let content = input.text.trim_start().strip_prefix(['[', '{']);
    content.is_some_and(|content| content.trim_start().starts_with(['{', '"', ']']))
}

/// Parses the segments. Those that name no recording go under the id "". `None` if `input` is a
/// manifest of recordings or features, without labels.
pub(super) fn parse_json(
    input: &TextFile,
    unit: Option<TimeUnit>,
) -> Result<Option<Labels>, LabelError> {
    let mut reader = JsonReader { unit, ..JsonReader::default() };
    let mut values = serde_json::Deserializer::from_str(&input.text).into_iter::<Value>();
    let mut offset = 0;
    while let Some(value) = values.next() {
        let value = value.map_err(|error| input.make_error(format!("not valid JSON: {error}")))?;
        reader.add_value(&value, "").map_err(|message| {
            input.make_error_at(offset, format!("segment {}: {message}", reader.segment_count + 1))
        })?;
        offset = values.byte_offset();
    }
    match (unit, reader.has_known_unit) {
        (Some(_), true) => return parse_json(input, None),
        // Silero writes sample indices by default.
        (None, false) => validate_integer_seconds(input, &reader.labels)?,
        _ => {}
    }
    Ok(Some(reader.labels)
        .filter(|labels| !labels.is_empty() || !reader.manifest.has_unlabelled_records))
}

#[derive(Default)]
struct JsonReader {
    labels: Labels,
    manifest: ManifestReader,
    segment_count: usize,
    /// The unit of integer times.
    unit: Option<TimeUnit>,
    /// Whether a time has a fraction, or its key or format states a unit.
    has_known_unit: bool,
    /// The keys and columns of the last segment, cached for the next one.
    layout: Option<(Vec<String>, Columns)>,
}

/// Returns the value of `key` in any letter case, unless it is null.
pub(super) fn get_field<'a>(fields: &'a Map<String, Value>, key: &str) -> Option<&'a Value> {
    let (_, value) = fields.iter().find(|(name, _)| name.eq_ignore_ascii_case(key))?;
    Some(value).filter(|value| !value.is_null())
}

pub(super) fn format_value(value: &Value) -> String {
    match value {
        Value::String(text) => text.trim().to_owned(),
        Value::Null => String::new(),
        other => other.to_string(),
    }
}

/// Flattens the nested times of whisper.cpp's `offsets` or Transformers' `timestamp`.
fn flatten_transcript_times(fields: &Map<String, Value>) -> Option<Map<String, Value>> {
    let text = ("text", get_field(fields, "text")?);
    let entries = match (get_field(fields, "offsets"), get_field(fields, "timestamp")) {
        (Some(Value::Object(offsets)), _) => {
            [("start_ms", get_field(offsets, "from")?), ("end_ms", get_field(offsets, "to")?), text]
        }
        (_, Some(Value::Array(times))) => {
            [("start_s", times.first()?), ("end_s", times.get(1)?), text]
        }
        _ => return None,
    };
    Some(entries.into_iter().map(|(key, value)| (key.to_owned(), value.clone())).collect())
}

impl JsonReader {
    fn add_value(&mut self, value: &Value, id: &str) -> Result<(), String> {
        let fields = match value {
            Value::Array(values) => {
                return values.iter().try_for_each(|value| self.add_value(value, id));
            }
            Value::Object(fields) => fields,
            _ => return Err("expected an object with `start`, `end` and `label`".into()),
        };
        let mut lists = SEGMENT_LIST_KEYS.iter().filter_map(|key| get_field(fields, key));
        if let Some(segments) = lists.find(|value| value.is_array() || value.is_object()) {
            self.add_recording(fields, segments, id)
        } else if id.is_empty() && fields.values().all(Value::is_array) {
            fields
                .iter()
                .try_for_each(|(id, segments)| self.add_recording(&Map::new(), segments, id))
        } else if self.manifest.add_record(&mut self.labels, fields)? {
            self.has_known_unit = true;
            self.segment_count += 1;
            Ok(())
        } else {
            self.add_segment(flatten_transcript_times(fields).as_ref().unwrap_or(fields), id)
        }
    }

    fn add_recording(
        &mut self,
        fields: &Map<String, Value>,
        segments: &Value,
        id: &str,
    ) -> Result<(), String> {
        let names = parse_names(fields.keys().map(String::as_str));
        let find_field = |candidates| {
            find_column(&names, candidates).and_then(|index| fields.values().nth(index))
        };
        let id = find_field(FILE_NAMES).map_or(id.to_owned(), format_value);
        self.labels.push(&id, None);
        if let Some(duration) = find_field(DURATION_NAMES).and_then(Value::as_f64) {
            self.labels.durations.insert(id.clone(), build_segment([0.0, duration], "")?.end);
        }
        self.add_value(segments, &id)
    }

    fn add_segment(&mut self, fields: &Map<String, Value>, id: &str) -> Result<(), String> {
        let (keys, columns) =
            match self.layout.take().filter(|(keys, _)| keys.iter().eq(fields.keys())) {
                Some(layout) => layout,
                None => {
                    let keys: Vec<&str> = fields.keys().map(String::as_str).collect();
                    (fields.keys().cloned().collect(), Columns::from_header(&keys, &[])?)
                }
            };
        let format_field = |index: usize| format_value(&fields[&keys[index]]);
        let mut times = columns.times;
        let cells = [times.start, times.end].map(format_field);
        self.has_known_unit |= times.has_unit || !cells.iter().all(|cell| is_integer(cell));
        if let Some(unit) = self.unit.filter(|_| !times.has_unit) {
            times.set_unit(unit);
        }
        let span = times.parse_cells(cells.each_ref().map(String::as_str))?;
        let id = columns.file.map_or(id.to_owned(), format_field);
        let has_class = !columns.has_speaker_names
            && columns.label.is_some_and(|index| !keys[index].eq_ignore_ascii_case("text"));
        if let Some(text) = get_field(fields, "text").filter(|_| !has_class) {
            push_transcribed(&mut self.labels, &id, build_segment(span, &format_value(text))?);
        } else {
            let label = columns.label.map_or(SPEECH.to_owned(), format_field);
            if label.is_empty() {
                return Err("the label is missing".into());
            } else if columns.label.is_none() {
                self.labels.note_default_class(SPEECH);
            }
            self.labels.push(&id, Some(build_segment(span, &label)?));
            self.labels.has_speaker_names |= columns.has_speaker_names;
        }
        self.segment_count += 1;
        self.layout = Some((keys, columns));
        Ok(())
    }
}
