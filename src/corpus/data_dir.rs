//! Kaldi data directories: `wav.scp`, and optionally `segments`, `utt2spk` and `utt2class`.

use std::collections::{BTreeMap, BTreeSet, HashMap, HashSet};
use std::path::Path;

use super::{CorpusError, Dataset, Layout, Recording, Utterance, create_id_note};
use crate::Diagnostic;
use crate::audio::{DataDirectory, collect_inputs, is_data_directory};
use crate::labels::{
    Segment, UtteranceClasses, list_unknown_ids, parse_class_prefix, read_utterance_table,
};

/// Returns a recording for each audio source, class and speaker. `directory_class` is the class of
/// the utterances that `utt2class` does not list.
pub(super) fn read_recordings(
    directory: &Path,
    directory_class: Option<&str>,
    diagnostics: &mut Vec<Diagnostic>,
) -> Result<Vec<Recording>, CorpusError> {
    let data = DataDirectory::read(directory)?;
    let classes = UtteranceClasses::read(directory)?;
    let speakers = read_utterance_table(&directory.join("utt2spk"))?;
    if data.utterances.is_empty() {
        return Err(CorpusError::from_message(directory, "its wav.scp or segments is empty"));
    }
    let ids: BTreeSet<&str> =
        data.utterances.iter().map(|utterance| utterance.id.as_str()).collect();
    // An unlisted utterance could put its speaker in both parts of a split.
    if !speakers.is_empty() {
        check_speakers(&directory.join("utt2spk"), &speakers, ids.iter().copied())?;
    }
    for (name, table) in [("utt2class", &classes.table), ("utt2spk", &speakers)] {
        let unknown_ids = list_unknown_ids(table, &ids);
        let path = directory.join(name);
        diagnostics.extend(create_id_note(&path, &unknown_ids, "utterances have no audio"));
    }
    let mut recordings = BTreeMap::new();
    for utterance in &data.utterances {
        let (id, range) = (&utterance.id, utterance.range);
        let subset = parse_class_prefix(id).and_then(|(_, subset)| subset).map(str::to_owned);
        let class = classes.get_class(utterance, directory_class).ok_or_else(|| {
            let message = format!("{id} has no class: add the line \"{id} CLASS\" to utt2class");
            CorpusError::from_message(directory, message)
        })?;
        // Kaldi's convention for an unknown speaker is the utterance's own id.
        let group = speakers.get(id).filter(|&speaker| speaker != id).cloned();
        let key = (&utterance.recording_id, range.channel, class.clone(), group.clone());
        let recording = recordings.entry(key).or_insert_with(|| Recording {
            subset,
            group,
            ..Recording::new(data.create_recording_input(utterance))
        });
        let end = range.end.unwrap_or(f64::INFINITY);
        recording.segments.push(Segment::new(range.start, end, class));
    }
    for recording in recordings.values_mut() {
        recording.segments.sort_by(|a, b| a.start.total_cmp(&b.start));
    }
    Ok(recordings.into_values().collect())
}

impl Dataset {
    /// Reads a data directory with its `segments`, if any, as [`Layout::Utterances`]. For any other
    /// `path` that [`collect_inputs`] accepts, each recording is one utterance.
    pub fn open_utterances(path: &Path) -> Result<Self, CorpusError> {
        let data = match is_data_directory(path) {
            true => DataDirectory::read(path)?,
            false => DataDirectory::from_recordings(collect_inputs(&[path.to_owned()])?),
        };
        let (mut recordings, mut ids) = (BTreeMap::new(), HashSet::new());
        for utterance in &data.utterances {
            let (id, range) = (&utterance.id, utterance.range);
            if !ids.insert(id) {
                let message = format!("two utterances have the id {id}");
                return Err(CorpusError::from_message(path, message));
            }
            let span = range.start..range.end.unwrap_or(f64::INFINITY);
            recordings
                .entry((&utterance.recording_id, range.channel))
                .or_insert_with(|| Recording::new(data.create_recording_input(utterance)))
                .utterances
                .push(Utterance { id: id.clone(), span });
        }
        Ok(Self::new(path, Layout::Utterances, recordings.into_values().collect()))
    }

    /// Returns the utterances of all recordings, in order.
    pub fn iter_utterances(&self) -> impl Iterator<Item = &Utterance> {
        self.recordings.iter().flat_map(|recording| &recording.utterances)
    }
}

/// Reads the speaker of each utterance from the `utt2spk` at `path`, which must list all of `ids`.
pub(crate) fn read_speakers<'a>(
    path: &Path,
    ids: impl IntoIterator<Item = &'a str>,
) -> Result<HashMap<String, String>, CorpusError> {
    if !path.is_file() {
        let message = "no such file; it names each utterance's speaker";
        return Err(CorpusError::from_message(path, message));
    }
    let speakers = read_utterance_table(path)?;
    check_speakers(path, &speakers, ids)?;
    Ok(speakers)
}

fn check_speakers<'a>(
    path: &Path,
    speakers: &HashMap<String, String>,
    ids: impl IntoIterator<Item = &'a str>,
) -> Result<(), CorpusError> {
    match ids.into_iter().find(|&id| !speakers.contains_key(id)) {
        Some(id) => Err(CorpusError::from_message(path, format!("it has no line for {id}"))),
        None => Ok(()),
    }
}
