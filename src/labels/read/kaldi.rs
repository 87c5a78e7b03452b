//! Kaldi's `segments` files and data directories as labels.

use std::collections::HashMap;
use std::path::Path;

use super::rows::Separator;
use super::text_file::TextFile;
use super::times::{is_number, is_time, parse_seconds};
use crate::audio::{
    DataDirectory, Decoder, Source, Utterance, is_data_directory, parse_segments_line,
};
use crate::diagnostic::InvalidInput;
use crate::labels::escape::unescape_field;
use crate::labels::utterances::{UtteranceClasses, parse_class_suffix, read_utterance_table};
use crate::labels::{ChannelId, ChannelLabels, LabelError, Labels, SPEECH, Segment};

/// Whether the first row has two words and two times, the first word extending the second as Kaldi's
/// utterance ids usually do.
pub(super) fn is_kaldi_segments(input: &TextFile) -> bool {
    input.find_first_row().is_some_and(|row| {
        let has_two_times = is_time(row.get(2)) && is_time(row.get(3));
        let has_two_words = !is_number(row.get(0)) && !is_number(row.get(1));
        let is_space_separated = !input.text.contains(['\t', ',', ';']);
        let has_channel = row.len() == 5 && row.get(4).parse::<usize>().is_ok();
        let extends_id = row.get(0).starts_with(row.get(1));
        has_two_times
            && match row.len() {
                4 => extends_id || (has_two_words && is_space_separated),
                _ => has_channel && extends_id && has_two_words,
            }
    })
}

/// Parses a file in the `segments` format. One named `segments` also uses the tables beside it.
pub(super) fn parse_kaldi_segments(input: &TextFile) -> Result<Labels, LabelError> {
    let mut utterances = Vec::new();
    input.split_rows(Separator::Whitespace).visit_rows(|row| {
        // An utterance id extends its recording id, which may start with `#`.
        let extends_id =
            row.get(0).strip_prefix(row.get(1)).is_some_and(|suffix| !suffix.is_empty());
        if !row.is_comment() || (row.len() >= 4 && extends_id) {
            utterances.push(parse_segments_line(&row.iter().collect::<Vec<_>>())?);
        }
        Ok(())
    })?;
    let directory = input.path.parent().filter(|_| input.path.ends_with("segments"));

    let has_open_end = utterances.iter().any(|utterance| utterance.range.end.is_none());
    let data_directory = directory.filter(|directory| has_open_end && is_data_directory(directory));
    let data = data_directory.map(DataDirectory::read).transpose()?;
    // In `detect`'s output, the speech in a recording named music-1 has an id that starts with music.
    build_labels(&input.path, directory, data.as_ref(), &utterances, |utterance| {
        (parse_class_suffix(utterance) == Some("")).then_some(SPEECH)
    })
}

/// Reads a data directory, with the classes that training gives its utterances.
pub(super) fn read_data_directory(directory: &Path) -> Result<Labels, LabelError> {
    let data = DataDirectory::read(directory)?;
    let labels = build_labels(directory, Some(directory), Some(&data), &data.utterances, |_| None)?;
    Ok(Labels { origin: Some(directory.to_owned()), ..labels })
}

/// Reads `utt2class` and `reco2dur` from `directory`. Errors about durations name `origin`.
fn build_labels(
    origin: &Path,
    directory: Option<&Path>,
    data: Option<&DataDirectory>,
    utterances: &[Utterance],
    get_preferred_class: fn(&Utterance) -> Option<&'static str>,
) -> Result<Labels, LabelError> {
    let (mut classes, mut durations) = (UtteranceClasses::default(), HashMap::new());
    if let Some(directory) = directory {
        classes = UtteranceClasses::read_validated(directory, utterances)?;
        let table = read_utterance_table(&directory.join("reco2dur"))?;
        durations
            .extend(table.into_iter().map(|(id, text)| (id, parse_seconds(&text).ok_or(text))));
    }
    let has_channel_field = utterances.iter().any(|utterance| utterance.range.channel.is_some());
    let mut labels = Labels { has_channel_field, ..Labels::default() };
    for utterance @ Utterance { id, recording_id, range } in utterances {
        let find_end = || find_duration(recording_id, &mut durations, data, origin);
        let end = range.end.map_or_else(find_end, Ok)?.max(range.start);
        let class = classes.get_class(utterance, get_preferred_class(utterance));
        let segment = Segment::new(range.start, end, class.unwrap_or(SPEECH.into()));
        labels.utterances.insert(id.clone(), (end - range.start, Some(segment.label.clone())));
        let recording_id = unescape_field(recording_id);
        if has_channel_field {
            let channel = ChannelId::from_index(range.channel.unwrap_or(0));
            let channel_labels = ChannelLabels { segments: vec![segment], ..Default::default() };
            labels.extend_channel(&recording_id, channel, channel_labels);
        } else {
            labels.push(&recording_id, Some(segment));
        }
    }
    Ok(labels)
}

/// Returns the duration of the recording `id` from `durations`, where an error is the text of an
/// invalid entry, or else decodes the recording and caches the result there.
fn find_duration(
    id: &str,
    durations: &mut HashMap<String, Result<f64, String>>,
    data: Option<&DataDirectory>,
    origin: &Path,
) -> Result<f64, LabelError> {
    let source = data.and_then(|data| data.recordings.get(id)).map(|input| &input.source);
    let message = match (durations.get(id), source) {
        (Some(Ok(duration)), _) => return Ok(*duration),
        (Some(Err(text)), _) => {
            format!("reco2dur gives {id} the duration {text:?}, which is not a number")
        }
        (None, None | Some(Source::Command(_))) => format!(
            "an utterance of {id} ends with its recording (an end of -1), whose duration is unknown; \
             give the time, or put a reco2dur, or a wav.scp that names the file, beside `segments`"
        ),
        (None, Some(source)) => {
            let mut decoder = Decoder::open(source, &Default::default())?;
            while decoder.next_block()?.is_some() {}
            durations.insert(id.to_owned(), Ok(decoder.get_duration()));
            return Ok(decoder.get_duration());
        }
    };
    Err(InvalidInput::new(origin, message).into())
}
