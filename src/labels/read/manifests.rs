//! The JSON records of NeMo and lhotse manifests.

use std::collections::HashSet;

use serde_json::{Map, Value};

use super::json::{format_value, get_field};
use super::text_file::quote_text;
use super::times::{add_times, build_segment, is_integer, parse_time};
use super::transcript::push_transcribed;
use crate::labels::{Labels, SPEECH};

type Record = Map<String, Value>;

fn get_text(record: &Record, key: &str) -> Option<String> {
    get_field(record, key).map(format_value)
}

fn get_time(record: &Record, key: &str) -> Result<f64, String> {
    parse_time(&get_text(record, key).unwrap_or_default(), key)
}

/// Reads the records of one file.
#[derive(Default)]
pub(super) struct ManifestReader {
    /// The supervisions of the cuts so far, since every cut that overlaps one repeats it.
    supervision_keys: HashSet<(String, Option<String>, [i64; 2])>,
    /// Whether a record described a recording or its features, without labels.
    pub has_unlabelled_records: bool,
}

impl ManifestReader {
    /// Adds `record` to `labels`, and returns whether it is a manifest's record.
    pub fn add_record(&mut self, labels: &mut Labels, record: &Record) -> Result<bool, String> {
        let has_key = |key| get_field(record, key).is_some();
        let cut_type = get_text(record, "type").unwrap_or_default().to_lowercase();
        if cut_type == "mixedcut" {
            return Err("the times of a MixedCut are not those of a recording; \
                        use the cuts from before mixing or padding"
                .into());
        } else if has_key("supervisions") {
            self.add_cut(labels, record)?;
        } else if cut_type == "paddingcut"
            || (has_key("sampling_rate") && (has_key("sources") || has_key("storage_type")))
        {
            self.has_unlabelled_records = true;
        } else if has_key("end") || has_key("onset") {
            return Ok(false);
        } else if has_key("audio_filepath") && !has_key("start") {
            add_nemo_record(labels, record)?;
        } else if ["id", "recording_id", "start", "channel"].into_iter().all(has_key)
            && !has_key("label")
        {
            let (id, span, label) = parse_supervision(record, 0.0)?;
            labels.push(&id, Some(build_segment(span, &label)?));
        } else {
            return Ok(false);
        }
        Ok(true)
    }

    fn add_cut(&mut self, labels: &mut Labels, cut: &Record) -> Result<(), String> {
        let cut_start = get_time(cut, "start")?;
        if let Some(recording) = get_field(cut, "recording").and_then(Value::as_object)
            && let Some(id) = get_text(recording, "id")
        {
            labels.push(&id, None);
            if let Ok(duration) = get_time(recording, "duration") {
                labels.durations.insert(id, build_segment([0.0, duration], "")?.end);
            }
        }
        let supervisions = get_field(cut, "supervisions").and_then(Value::as_array);
        for supervision in supervisions.ok_or("`supervisions` is not an array")? {
            let supervision = supervision.as_object().ok_or("a supervision is not an object")?;
            let (id, span, label) = parse_supervision(supervision, cut_start)?;
            let milliseconds = span.map(|time| (time * 1000.0).round() as i64);
            if self.supervision_keys.insert((id.clone(), get_text(supervision, "id"), milliseconds))
            {
                labels.push(&id, Some(build_segment(span, &label)?));
            }
        }
        Ok(())
    }
}

/// Parses the recording id, the span and the class of a supervision whose start is relative to `origin`.
fn parse_supervision(record: &Record, origin: f64) -> Result<(String, [f64; 2], String), String> {
    let id = get_text(record, "recording_id").filter(|id| !id.is_empty());
    let start = add_times(origin, get_time(record, "start")?);
    let custom = get_field(record, "custom").and_then(Value::as_object);
    let label = custom.and_then(|custom| get_text(custom, "label")).filter(|name| !name.is_empty());
    Ok((
        id.ok_or("the recording_id is missing")?,
        [start, add_times(start, get_time(record, "duration")?)],
        label.unwrap_or_else(|| SPEECH.to_owned()),
    ))
}

fn add_nemo_record(labels: &mut Labels, record: &Record) -> Result<(), String> {
    let path = get_field(record, "audio_filepath").and_then(Value::as_str).map(str::trim);
    let path = path.filter(|path| !path.is_empty()).ok_or("the audio_filepath is not one path")?;
    let label = get_text(record, "label").filter(|label| !label.is_empty());
    if let Some(rttm) = get_text(record, "rttm_filepath").filter(|path| !path.is_empty()) {
        let path = quote_text(&rttm);
        return Err(format!("the labels are in the rttm_filepath {path}; read that"));
    } else if label.as_ref().is_some_and(|label| label.eq_ignore_ascii_case("infer")) {
        return Err("the label \"infer\" marks an input for inference, which has no labels".into());
    } else if label
        .as_ref()
        .is_some_and(|text| text.contains(' ') && text.split(' ').all(is_integer))
    {
        return Err("the label lists frames of an unstated length; use segments or RTTM".into());
    }
    let start = get_field(record, "offset").map_or(Ok(0.0), |_| get_time(record, "offset"))?;
    let span = [start, add_times(start, get_time(record, "duration")?)];
    match (label, get_text(record, "text")) {
        (Some(label), _) => labels.push(path, Some(build_segment(span, &label)?)),
        // A hyphen is NeMo's placeholder for a missing transcript.
        (None, Some(text)) if text != "-" => {
            push_transcribed(labels, path, build_segment(span, &text)?);
        }
        (None, _) => labels.push(path, Some(build_segment(span, SPEECH)?)),
    }
    Ok(())
}
