//! Opening a dataset of either layout, and the conversion to [`Layout::Labelled`].

use std::collections::{BTreeMap, HashMap};
use std::path::{Path, PathBuf};

use super::time_labels::TimeLabels;
use super::{CorpusError, Dataset, Layout, Part, Recording, normalize_class_name};
use crate::audio::{Input, is_data_directory, make_ids_unique};
use crate::eval::{AnnotationSet, Selection, align_annotations};
use crate::labels::{self, Labels};
use crate::recording_id::match_ids;

/// The location of a dataset's labels, and the selection among them.
///
/// With `path`, `selection` or `groups`, the dataset has [`Layout::Labelled`].
#[derive(Debug, Clone, Default)]
pub struct LabelSource {
    /// A file or directory of time labels; by default, those among the audio.
    pub path: Option<PathBuf>,
    /// Options for the label readers.
    pub read_options: labels::ReadOptions,
    /// The classes and time to use. Without regions, a UEM file beside the labels defines them.
    pub selection: Option<Selection>,
    /// A table of each recording's fold or group.
    pub groups: Option<PathBuf>,
    /// The part to use, for class directories and data directories.
    pub part: Option<Part>,
}

impl Dataset {
    /// Reads audio with time labels in any format or, if `directory` has none, as
    /// [`open_classes`](Self::open_classes) does.
    pub fn open(directory: &Path) -> Result<Self, CorpusError> {
        Self::open_with(directory, &LabelSource::default())
    }

    /// As [`open`](Self::open). With `source.path`, `audio` may also be a file or a list.
    pub fn open_with(audio: &Path, source: &LabelSource) -> Result<Self, CorpusError> {
        let label_path = source.path.as_deref().or(has_reference_table(audio).then_some(audio));
        let mut dataset = match label_path {
            Some(label_path) => TimeLabels::find(audio, label_path)?.read_dataset(source)?,
            None if audio.is_file() => {
                let message = "give a directory, or name this audio's labels with --reference";
                return Err(CorpusError::from_message(audio, message));
            }
            None => Self::open_directory(audio, source)?,
        };
        if let Some(path) = &source.groups {
            dataset = dataset.into_labelled()?;
            dataset.read_groups(path)?;
        }
        Ok(dataset)
    }

    /// Reads a directory whose layout depends on its content.
    fn open_directory(directory: &Path, source: &LabelSource) -> Result<Self, CorpusError> {
        let classes = Self::open_classes(directory);
        if let Some(time_labels) = TimeLabels::detect(directory, classes.as_ref().ok()) {
            return time_labels.read_dataset(source);
        }
        let dataset = match source.part {
            Some(part) => classes?.select_part(part)?,
            None => classes?,
        };
        match &source.selection {
            Some(selection) => dataset.into_selected(selection),
            None => Ok(dataset),
        }
    }

    /// Returns the class of each clip, if `directory` is class directories without time labels.
    pub fn read_directory_labels(directory: &Path) -> Option<Labels> {
        if has_reference_table(directory) || is_data_directory(directory) {
            return None;
        }
        let dataset = Self::open_classes(directory).ok()?;
        TimeLabels::detect(directory, Some(&dataset))
            .is_none()
            .then(|| dataset.into_merged().to_labels())
    }

    /// Converts [`Layout::Classes`] to [`Layout::Labelled`]. Other layouts are unchanged.
    pub fn into_labelled(self) -> Result<Self, CorpusError> {
        match self.layout {
            Layout::Classes => self.into_selected(&Selection::default()),
            Layout::Labelled | Layout::Utterances => Ok(self),
        }
    }

    fn into_selected(self, selection: &Selection) -> Result<Self, CorpusError> {
        let mut dataset = self.into_merged();
        dataset.apply_labels(dataset.to_labels(), selection, &dataset.path.clone())?;
        dataset.recordings.retain(|recording| !recording.segments.is_empty());
        Ok(dataset)
    }

    /// Merges the recordings of each audio source, and makes the ids unique.
    fn into_merged(self) -> Self {
        let canonical_groups = find_canonical_groups(&self.recordings);
        let mut by_source = BTreeMap::new();
        for recording in self.recordings {
            let entry = by_source.entry(recording.create_source_key());
            let group = recording.group.map(|group| canonical_groups[&group].clone());
            let merged = entry.or_insert(Recording { group, ..Recording::new(recording.input) });
            merged.segments.extend(recording.segments);
        }
        let mut recordings: Vec<Recording> = by_source.into_values().collect();
        // Files in different class directories often have the same name.
        let mut inputs: Vec<Input> =
            recordings.iter().map(|recording| recording.input.clone()).collect();
        make_ids_unique(&mut inputs, &vec![false; recordings.len()]);
        recordings.iter_mut().zip(inputs).for_each(|(recording, input)| recording.input = input);
        Self { recordings, layout: Layout::Labelled, ..self }
    }

    /// Assigns `labels`, which were read from `path`, mapped and clipped as for scoring.
    pub(super) fn apply_labels(
        &mut self,
        labels: Labels,
        selection: &Selection,
        path: &Path,
    ) -> Result<(), CorpusError> {
        let mut annotations = [AnnotationSet::new(path.display().to_string(), labels)];
        let alignment = align_annotations(&mut annotations, selection)
            .map_err(|error| CorpusError::from_message(path, error))?;
        self.diagnostics.extend(alignment.notes);
        self.recordings.retain_mut(|Recording { input, segments, regions, .. }| {
            *segments = annotations[0].labels.get(&input.id).unwrap_or_default().to_vec();
            for segment in segments {
                segment.label = normalize_class_name(&segment.label);
            }
            *regions = alignment.regions.as_ref().and_then(|by_id| by_id.get(&input.id)).cloned();
            regions.is_some() == alignment.regions.is_some()
        });
        Ok(())
    }

    /// Assigns every recording the fold or group that the table at `path` lists for it.
    pub fn read_groups(&mut self, path: &Path) -> Result<(), CorpusError> {
        let groups = labels::read_groups(path)?;
        let inputs = self.recordings.iter().map(|recording| &recording.input);
        let mapping = match_ids(inputs, groups.by_id.keys().map(String::as_str))
            .map_err(|error| CorpusError::from_message(path, error))?;
        for Recording { input, group, .. } in &mut self.recordings {
            let name = groups.by_id.get(&mapping.map_id(&input.id)).ok_or_else(|| {
                CorpusError::from_message(path, format!("it has no row for {}", input.id))
            })?;
            *group = Some(name.clone());
        }
        self.groups_are_folds = groups.are_folds;
        self.input_files.push(path.to_owned());
        Ok(())
    }
}

fn has_reference_table(directory: &Path) -> bool {
    directory.join("reference.csv").is_file()
}

/// Maps each group to the representative of all groups that shared audio sources connect it to.
fn find_canonical_groups(recordings: &[Recording]) -> HashMap<String, String> {
    fn find_root<'a>(parents: &HashMap<&'a str, &'a str>, name: &'a str) -> &'a str {
        std::iter::successors(Some(name), |name| parents.get(name).copied()).last().unwrap_or(name)
    }
    let (mut parents, mut first_groups) = (HashMap::new(), HashMap::new());
    let grouped =
        recordings.iter().filter_map(|recording| Some((recording, recording.group.as_deref()?)));
    for (recording, group) in grouped.clone() {
        let first_group = *first_groups.entry(recording.input.source.to_string()).or_insert(group);
        let (a, b) = (find_root(&parents, first_group), find_root(&parents, group));
        parents.extend((a != b).then_some((a.max(b), a.min(b))));
    }
    grouped.map(|(_, group)| (group.to_owned(), find_root(&parents, group).to_owned())).collect()
}
