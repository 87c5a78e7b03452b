//! Kaldi's tables from an utterance to one word, such as `utt2spk`, and the classes of utterances.

use std::collections::{BTreeSet, HashMap};
use std::path::Path;

use super::escape::unescape_field;
use super::{LabelError, Labels, Segment};
use crate::audio::{Utterance, split_table_lines};
use crate::diagnostic::InvalidInput;
use crate::files::read_text;

/// The classes of the MUSAN paper, in the order of a model's tracks.
pub const SPEECH_MUSIC_NOISE: [&str; 3] = ["speech", "music", "noise"];

/// Returns the class that a directory or label names. `Speech` and GTZAN's `speech_wav` are `speech`.
pub(crate) fn normalize_class_name(name: &str) -> String {
    let lowercase = name.to_lowercase();
    let known =
        SPEECH_MUSIC_NOISE.iter().find(|&&known| known == lowercase.trim_end_matches("_wav"));
    known.map_or(name, |known| known).to_owned()
}

/// Returns the class and the subset of an id such as MUSAN's `speech-librivox-0001`.
pub(crate) fn parse_class_prefix(id: &str) -> Option<(&'static str, Option<&str>)> {
    let mut words = id.split(['-', '_']);
    let prefix = words.next()?;
    let class = SPEECH_MUSIC_NOISE.into_iter().find(|class| class.eq_ignore_ascii_case(prefix))?;
    Some((class, words.next()))
}

/// Returns the class in an id of the form that gmmvad writes, which is empty for speech.
pub(super) fn parse_class_suffix(
    Utterance { id, recording_id, range }: &Utterance,
) -> Option<&str> {
    let channel = range.channel.map_or_default(|index| format!("-{index}"));
    let prefix = format!(
        "{recording_id}{channel}-{:08.0}-{:08.0}",
        range.start * 1000.0,
        range.end? * 1000.0
    );
    let suffix = id.strip_prefix(&prefix)?;
    suffix.strip_prefix('-').or(suffix.is_empty().then_some(suffix))
}

/// The `utt2class` of a data directory.
#[derive(Default)]
pub(crate) struct UtteranceClasses {
    pub table: HashMap<String, String>,
}

impl UtteranceClasses {
    pub fn read(directory: &Path) -> Result<Self, LabelError> {
        Ok(Self { table: read_utterance_table(&directory.join("utt2class"))? })
    }

    /// As [`read`](Self::read). Fails if the table both omits one of `utterances` and lists an
    /// unknown id, which indicates mistyped ids. A subset or a superset is valid.
    pub fn read_validated(directory: &Path, utterances: &[Utterance]) -> Result<Self, LabelError> {
        let classes = Self::read(directory)?;
        let ids: BTreeSet<&str> = utterances.iter().map(|utterance| &*utterance.id).collect();
        let unlisted_id = ids.iter().find(|&&id| !classes.table.contains_key(id));
        let unknown_ids = list_unknown_ids(&classes.table, &ids);
        let Some((unknown_id, unlisted_id)) = unknown_ids.first().zip(unlisted_id) else {
            return Ok(classes);
        };
        let message =
            format!("has no line for {unlisted_id}, and its {unknown_id} is no utterance");
        Err(InvalidInput::new(directory.join("utt2class"), message).into())
    }

    /// Returns the first of: the class in `utt2class`, `preferred_class`, the id's suffix, its prefix.
    pub fn get_class(
        &self,
        utterance: &Utterance,
        preferred_class: Option<&str>,
    ) -> Option<String> {
        let class = (self.table.get(&utterance.id).map(String::as_str))
            .or(preferred_class)
            .or(parse_class_suffix(utterance).filter(|class| !class.is_empty()))
            .or(parse_class_prefix(&utterance.id).map(|(class, _)| class))?;
        Some(normalize_class_name(&unescape_field(class)))
    }
}

/// Returns the keys of `table` that are not among `ids`, sorted.
pub(crate) fn list_unknown_ids<'a>(
    table: &'a HashMap<String, String>,
    ids: &BTreeSet<&str>,
) -> Vec<&'a str> {
    let mut unknown_ids =
        Vec::from_iter(table.keys().map(String::as_str).filter(|id| !ids.contains(id)));
    unknown_ids.sort_unstable();
    unknown_ids
}

/// Reads a table from an utterance to one word, which is empty if the file is absent.
pub(crate) fn read_utterance_table(path: &Path) -> Result<HashMap<String, String>, LabelError> {
    let mut table = HashMap::new();
    if !path.is_file() {
        return Ok(table);
    }
    for (line, words) in split_table_lines(&read_text(path)?) {
        let message = match words[..] {
            [key, value] => match table.insert(key.to_owned(), value.to_owned()) {
                Some(previous) if previous != value => {
                    format!("an earlier line gives {key} as {previous}")
                }
                _ => continue,
            },
            _ => "expected an utterance, a space and one word".to_owned(),
        };
        return Err(InvalidInput::at_line(path, line, message).into());
    }
    Ok(table)
}

impl Labels {
    /// If one of `ids` names a Kaldi utterance and not a recording, makes each utterance a recording
    /// with times from its start, and returns true.
    pub(crate) fn split_by_utterance_for<'a>(
        &mut self,
        mut ids: impl Iterator<Item = &'a str>,
    ) -> bool {
        if !ids.any(|id| self.utterances.contains_key(id) && !self.contains(id)) {
            return false;
        }
        let Self { utterances, diagnostics, .. } = std::mem::take(self);
        self.diagnostics = diagnostics;
        for (id, (duration, class)) in utterances {
            self.push(&id, class.map(|class| Segment::new(0.0, duration, class)));
            self.durations.insert(id, duration);
        }
        true
    }
}
