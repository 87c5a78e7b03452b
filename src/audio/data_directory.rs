//! The utterances of a Kaldi data directory: its `wav.scp`, and its `segments` if it has one.

use std::collections::HashMap;
use std::path::{Path, PathBuf};

use super::{AudioError, Excerpt, ExcerptRange, Input, read_wav_scp};
use crate::InvalidInput;
use crate::files::read_text;

/// The tables of a data directory that are read.
const TABLE_NAMES: [&str; 5] = ["wav.scp", "segments", "utt2class", "utt2spk", "reco2dur"];

/// A line of a `segments` file, or a whole recording.
#[derive(Clone, Debug, PartialEq)]
pub(crate) struct Utterance {
    pub id: String,
    pub recording_id: String,
    pub range: ExcerptRange,
}

/// Parses `utterance recording start end [channel]`. An end of -1 is the end of the recording.
pub(crate) fn parse_segments_line(words: &[&str]) -> Result<Utterance, String> {
    let &[id, recording_id, start, end, ref channel @ ..] = words else {
        return Err("expected `utterance recording start end`, and optionally a channel".into());
    };
    let channel = match channel {
        [] => None,
        [index] if let Ok(index) = index.parse() => Some(index),
        _ => return Err(format!("expected a channel index from 0, got {:?}", channel.join(" "))),
    };
    let (start, end) = match (start.parse::<f64>(), end.parse::<f64>()) {
        (Ok(start @ 0.0..=f64::MAX), Ok(-1.0)) => (start, None),
        (Ok(start @ 0.0..), Ok(end)) if start <= end && end.is_finite() => (start, Some(end)),
        _ => {
            return Err(format!(
                "expected a start and a later end in seconds, got {start} to {end}"
            ));
        }
    };
    let range = ExcerptRange { start, end, channel };
    Ok(Utterance { id: id.to_owned(), recording_id: recording_id.to_owned(), range })
}

/// Returns the line number and the words of each line of a Kaldi table that is not blank or a comment.
pub(crate) fn split_table_lines(text: &str) -> impl Iterator<Item = (usize, Vec<&str>)> {
    let lines = (1..).zip(text.lines().flat_map(|line| line.split('\r')));
    // An utterance id repeats its recording's, which may begin with the comment sign.
    let is_row = |words: &[&str]| match words {
        [id, recording_id, _, _, ..] if id.starts_with(recording_id) && id != recording_id => true,
        _ => words.first().is_some_and(|first| !first.starts_with('#')),
    };
    lines
        .map(|(line_number, line)| (line_number, line.split_whitespace().collect::<Vec<_>>()))
        .filter(move |(_, words)| is_row(words))
}

/// Returns whether `path` is a directory with a `wav.scp`.
pub(crate) fn is_data_directory(path: &Path) -> bool {
    path.join("wav.scp").is_file()
}

/// Returns the paths of the tables that reading `directory` may open.
pub(crate) fn get_table_paths(directory: &Path) -> [PathBuf; TABLE_NAMES.len()] {
    TABLE_NAMES.map(|name| directory.join(name))
}

pub(crate) struct DataDirectory {
    /// The lines of `wav.scp`, by id.
    pub recordings: HashMap<String, Input>,
    /// In the order of `segments`, or else of `wav.scp`.
    pub utterances: Vec<Utterance>,
    pub has_segments: bool,
}

impl DataDirectory {
    pub fn read(directory: &Path) -> Result<Self, AudioError> {
        let mut data = Self::from_recordings(read_wav_scp(&directory.join("wav.scp"))?);
        let path = directory.join("segments");
        if !path.is_file() {
            return Ok(data);
        }
        (data.utterances, data.has_segments) = (Vec::new(), true);
        let (text, mut line_numbers) = (read_text(&path)?, HashMap::new());
        for (line_number, words) in split_table_lines(&text) {
            let message =
                match (parse_segments_line(&words), line_numbers.insert(words[0], line_number)) {
                    (Err(cause), _) => cause,
                    (_, Some(first)) => format!("line {first} has the id {} too", words[0]),
                    _ if !data.recordings.contains_key(words[1]) => {
                        format!("{} is not in wav.scp", words[1])
                    }
                    (Ok(utterance), None) => {
                        data.utterances.push(utterance);
                        continue;
                    }
                };
            return Err(InvalidInput::at_line(path, line_number, message).into());
        }
        Ok(data)
    }

    /// Makes each of `recordings` one utterance.
    pub fn from_recordings(recordings: Vec<Input>) -> Self {
        let create_utterance = |Input { id, .. }: &Input| Utterance {
            id: id.clone(),
            recording_id: id.clone(),
            range: ExcerptRange::default(),
        };
        let utterances = recordings.iter().map(create_utterance).collect();
        let recordings = recordings.into_iter().map(|input| (input.id.clone(), input)).collect();
        Self { recordings, utterances, has_segments: false }
    }

    /// Returns an input for each utterance. Consecutive ones of a recording share its decoding.
    pub fn create_utterance_inputs(&self) -> Vec<Input> {
        let runs = self.utterances.chunk_by(|a, b| a.recording_id == b.recording_id);
        runs.flat_map(|run| {
            let recording = &self.recordings[&run[0].recording_id];
            let ranges: Vec<ExcerptRange> = run.iter().map(|utterance| utterance.range).collect();
            let sources = match self.has_segments {
                true => Excerpt::create_sources(recording, &ranges),
                false => vec![recording.source.clone()],
            };
            run.iter()
                .zip(sources)
                .map(|(utterance, source)| Input { id: utterance.id.clone(), source })
        })
        .collect()
    }

    /// Returns the whole recording of `utterance`, or the one channel of it that `utterance` names.
    pub fn create_recording_input(&self, utterance: &Utterance) -> Input {
        let mut input = self.recordings[&utterance.recording_id].clone();
        if let channel @ Some(_) = utterance.range.channel {
            let range = ExcerptRange { channel, ..ExcerptRange::default() };
            input.source = Excerpt::create_sources(&input, &[range]).remove(0);
        }
        input
    }
}
