//! A list of recordings, and the queries and filters on it.

use std::path::{Path, PathBuf};

use super::{
    CorpusError, Recording, SPEECH_MUSIC_NOISE, credits, data_dir, directories, get_class_rank,
    get_directory_name,
};
use crate::Diagnostic;
use crate::audio::is_data_directory;
use crate::labels::Labels;

/// How the recordings of a [`Dataset`] are organised.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Layout {
    /// Each recording has one class and at most one speaker, so an audio source may occur several
    /// times and ids may repeat. Time outside the segments is not annotated.
    Classes,
    /// Each audio source occurs once, with a unique id and all of its labels.
    Labelled,
    /// Each audio source occurs once, with its utterances and no labels.
    Utterances,
}

/// Recordings to train, tune or test on.
#[derive(Debug, Clone, PartialEq)]
pub struct Dataset {
    /// The directory, list or file that was opened.
    pub path: PathBuf,
    /// The name in tables; initially the last component of `path`.
    pub name: String,
    /// The recordings, in a deterministic order.
    pub recordings: Vec<Recording>,
    /// Notes on input that is unannotated, missing or excluded.
    pub diagnostics: Vec<Diagnostic>,
    pub(crate) layout: Layout,
    /// Whether the directory, before any split, is class directories of speech, music and noise only.
    pub(crate) is_speech_music_noise: bool,
    /// Whether the recordings' groups are cross-validation folds.
    pub(crate) groups_are_folds: bool,
    pub(super) label_files: Vec<PathBuf>,
    /// The audio, including excluded recordings, and all tables and label files.
    pub(crate) input_files: Vec<PathBuf>,
}

impl Dataset {
    pub(super) fn new(path: &Path, layout: Layout, recordings: Vec<Recording>) -> Self {
        let input_files =
            recordings.iter().flat_map(|recording| recording.input.source.list_files());
        Self {
            path: path.to_owned(),
            name: get_directory_name(path),
            input_files: input_files.collect(),
            recordings,
            diagnostics: Vec::new(),
            layout,
            is_speech_music_noise: false,
            groups_are_folds: false,
            label_files: Vec::new(),
        }
    }

    /// Reads a Kaldi data directory, or a directory with a subdirectory for each class, as
    /// [`Layout::Classes`] sorted by id. Time labels in it are ignored.
    pub fn open_classes(root: &Path) -> Result<Self, CorpusError> {
        let mut diagnostics = Vec::new();
        let mut recordings = if is_data_directory(root) {
            data_dir::read_recordings(root, None, &mut diagnostics)?
        } else {
            directories::read_recordings(root, &mut diagnostics)?
        };
        credits::apply_credits(root, &mut recordings, &mut diagnostics)?;
        if recordings.is_empty() {
            let message = "no audio in class directories such as speech/ and music/, no label files beside audio, and no wav.scp";
            return Err(CorpusError::from_message(root, message));
        }
        recordings.sort_by_cached_key(Recording::create_source_key);
        let mut dataset = Self { diagnostics, ..Self::new(root, Layout::Classes, recordings) };
        dataset.is_speech_music_noise =
            dataset.list_classes().iter().all(|class| SPEECH_MUSIC_NOISE.contains(class));
        dataset.input_files.extend(find_tables(root));
        Ok(dataset)
    }

    /// Returns how the recordings are organised.
    pub fn get_layout(&self) -> Layout {
        self.layout
    }

    /// Returns whether any segment is labelled `class`.
    pub fn has_class(&self, class: &str) -> bool {
        self.recordings.iter().any(|recording| recording.has_class(class))
    }

    /// Returns the recordings that have a segment of `class`.
    pub fn list_class_recordings(&self, class: &str) -> Vec<&Recording> {
        self.recordings.iter().filter(|recording| recording.has_class(class)).collect()
    }

    /// Returns the classes: speech, music and noise first, then the others by name.
    pub fn list_classes(&self) -> Vec<&str> {
        let segments = self.recordings.iter().flat_map(|recording| &recording.segments);
        let mut classes: Vec<&str> = segments.map(|segment| segment.label.as_str()).collect();
        classes.sort_by_key(|&class| (get_class_rank(class), class));
        classes.dedup();
        classes
    }

    /// Returns the segments by recording id. Ids are unique only under [`Layout::Labelled`].
    pub fn to_labels(&self) -> Labels {
        let mut labels = Labels::default();
        for recording in &self.recordings {
            labels.insert(recording.input.id.clone(), recording.segments.clone());
        }
        labels
    }

    /// Returns the input files, which no output may replace.
    pub fn list_input_files(&self) -> impl Iterator<Item = PathBuf> {
        self.input_files.iter().cloned()
    }

    pub(super) fn add_note(&mut self, message: impl Into<String>) {
        self.diagnostics.push(Diagnostic::note(message));
    }

    /// Removes the recordings that fail `predicate`, and notes their number and the `reason`.
    pub(crate) fn retain_recordings(
        &mut self,
        reason: &str,
        predicate: impl FnMut(&Recording) -> bool,
    ) {
        let initial_count = self.recordings.len();
        self.recordings.retain(predicate);
        let removed_count = initial_count - self.recordings.len();
        if removed_count > 0 {
            self.add_note(format!("left out {removed_count} recordings: {reason}"));
        }
    }

    /// Retains the MUSAN paper's training subsets, where the dataset marks them: LibriVox speech, and
    /// music annotated as without vocals.
    pub fn retain_paper_subsets(&mut self) {
        let is_librivox = |recording: &Recording| {
            recording.subset.as_deref().is_some_and(|name| name.eq_ignore_ascii_case("librivox"))
        };
        if self.list_class_recordings("speech").into_iter().any(is_librivox) {
            self.retain_recordings("speech that is not from LibriVox", |recording| {
                !recording.has_class("speech") || is_librivox(recording)
            });
        }
        if self.list_class_recordings("music").iter().any(|recording| recording.vocals.is_some()) {
            self.retain_recordings("music with vocals", |recording| {
                !recording.has_class("music") || recording.vocals != Some(true)
            });
            self.retain_recordings("music not annotated for vocals", |recording| {
                !recording.has_class("music") || recording.vocals.is_some()
            });
        }
    }
}

/// Returns the metadata tables under `root`.
fn find_tables(root: &Path) -> impl Iterator<Item = PathBuf> {
    const TABLE_NAMES: [&str; 7] = [
        "ANNOTATIONS",
        "CREDITS.tsv",
        super::ACTIVITY_TABLE,
        "segments",
        "utt2class",
        "utt2spk",
        "wav.scp",
    ];
    let entries = walkdir::WalkDir::new(root).max_depth(3).follow_links(true).into_iter().flatten();
    entries
        .filter(|entry| TABLE_NAMES.iter().any(|name| entry.file_name() == *name))
        .map(|entry| entry.into_path())
}
