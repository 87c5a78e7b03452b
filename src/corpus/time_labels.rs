//! Finds and reads the time labels of a directory or list of audio.

use std::collections::HashSet;
use std::ffi::OsStr;
use std::path::{Path, PathBuf};

use super::{CorpusError, Dataset, LabelSource, Layout, Recording, create_id_note, describe_ids};
use crate::Diagnostic;
use crate::audio::{Input, collect_inputs, is_data_directory};
use crate::labels::{self, Labels, ReadOptions, Regions};
use crate::recording_id::{match_ids, normalize_unicode};

/// The most label files that are parsed to classify a directory.
const MAX_PROBED_FILES: usize = 20;

/// Audio inputs and their label files, which are not read yet.
pub(super) struct TimeLabels<'a> {
    audio_path: &'a Path,
    label_path: &'a Path,
    inputs: Vec<Input>,
    files: Vec<PathBuf>,
    /// Whether each of `files` is named after its recording.
    are_paired: bool,
    skipped_files: Vec<PathBuf>,
    /// Whether the audio is also in class directories, and the labels were not requested.
    has_class_directories: bool,
}

impl<'a> TimeLabels<'a> {
    /// Selects the label files that are named after a recording or, if none is, all that can hold times.
    pub fn find(audio_path: &'a Path, label_path: &'a Path) -> Result<Self, CorpusError> {
        // Time labels refer to whole recordings, so they replace a data directory's segments.
        let list = is_data_directory(audio_path).then(|| audio_path.join("wav.scp"));
        let inputs = collect_inputs(&[list.unwrap_or_else(|| audio_path.to_owned())])?;
        let mut files = labels::list_label_files(label_path)?;
        let (mut are_paired, mut skipped_files) = (false, Vec::new());
        if !files.contains(&label_path.join("wav.scp")) {
            let paths = inputs.iter().filter_map(|input| input.source.get_path());
            let names: HashSet<String> = paths
                .flat_map(|path| path.file_stem().into_iter().chain(path.file_name()))
                .chain(inputs.iter().map(|input| OsStr::new(&input.id)))
                .map(|name| normalize_unicode(&name.to_string_lossy()))
                .collect();
            let (paired, mut others): (Vec<_>, Vec<_>) = files.into_iter().partition(|file| {
                names.contains(&normalize_unicode(&labels::get_relative_name(file, file)))
            });
            others.retain(|file| !label_path.is_dir() || !labels::has_clip_labels(file));
            are_paired = !paired.is_empty();
            (files, skipped_files) = if are_paired { (paired, others) } else { (others, paired) };
        }
        Ok(Self {
            audio_path,
            label_path,
            inputs,
            files,
            are_paired,
            skipped_files,
            has_class_directories: false,
        })
    }

    /// Returns the time labels in `directory`, if they define its layout. `classes` is the same
    /// directory under [`Layout::Classes`], if it can be read so.
    pub fn detect(directory: &'a Path, classes: Option<&Dataset>) -> Option<Self> {
        let classes = classes.filter(|dataset| dataset.list_classes().len() > 1);
        let has_activity = |dataset: &Dataset| {
            dataset.list_classes().starts_with(&["speech", "music"])
                && directory.join(super::ACTIVITY_TABLE).is_file()
        };
        if !directory.is_dir()
            || is_data_directory(directory)
            || classes.is_some_and(|dataset| dataset.is_speech_music_noise || has_activity(dataset))
        {
            return None;
        }
        let has_class_directories = classes.is_some();
        let candidate = Self { has_class_directories, ..Self::find(directory, directory).ok()? };
        // Beside class directories, a text file may also be a transcript or a list.
        let has_times = |file: &PathBuf| {
            let lab_times = Some(labels::LabTimes::Duration);
            labels::read_with(file, &ReadOptions { lab_times, ..ReadOptions::default() })
                .is_ok_and(|labels| labels.iter_segments().next().is_some())
        };
        let mut probed_files = candidate.files.iter().take(MAX_PROBED_FILES);
        probed_files.any(|file| !has_class_directories || has_times(file)).then_some(candidate)
    }

    fn read_labels(&self, options: &ReadOptions) -> Result<Labels, CorpusError> {
        // Read by its own path, a single file can be paired with a single recording of another name.
        let root = match &self.files[..] {
            [file] if !self.are_paired && !file.ends_with("wav.scp") => file,
            _ => self.label_path,
        };
        let mut labels = labels::read_files(root, &self.files, options)?;
        if let ([input], true) = (&self.inputs[..], labels.is_named_after_its_file) {
            labels.rename_recordings(|_| Some(input.id.clone()));
        }
        Ok(labels)
    }

    /// Reads the labels, and matches them to the audio.
    pub fn read_dataset(self, source: &LabelSource) -> Result<Dataset, CorpusError> {
        let Self { audio_path, label_path, ref inputs, are_paired, .. } = self;
        if source.part.is_some() {
            let message = "--part splits a corpus of classes, not time labels";
            return Err(CorpusError::from_message(audio_path, message));
        }
        // Such a table may be an earlier detection result, which must not become the reference.
        if let Some(table) =
            self.files.first().filter(|_| self.has_class_directories && !are_paired)
        {
            let message = "time labels beside class directories are ambiguous; name this file with --reference to use it, or move it to use the directories";
            return Err(CorpusError::from_message(table, message));
        }
        let mut labels = self.read_labels(&source.read_options)?;
        let mapping = match_ids(labels.list_names(), inputs)
            .map_err(|error| CorpusError::from_message(label_path, error))?;
        labels.rename_recordings(|id| Some(mapping.map_id(id)));

        let recordings = inputs.iter().cloned().map(Recording::new).collect();
        let mut dataset = Dataset::new(audio_path, Layout::Labelled, recordings);
        let audio_ids: HashSet<&str> = inputs.iter().map(|input| input.id.as_str()).collect();
        dataset.diagnostics = self.check_coverage(&labels, &audio_ids)?;
        dataset.diagnostics.extend(mapping.format_note().map(Diagnostic::note));
        dataset
            .recordings
            .retain(|recording| !are_paired || labels.get(&recording.input.id).is_some());
        dataset.input_files.extend(self.files.iter().chain(&self.skipped_files).cloned());
        dataset.label_files = self.files;
        labels.rename_recordings(|id| audio_ids.get(id).map(|&id| id.to_owned()));

        let mut selection = source.selection.clone().unwrap_or_default();
        if let Some(uem) = labels::find_uem_file(label_path).filter(|_| selection.regions.is_none())
        {
            selection.regions = Some(labels::read_regions(&uem)?);
            dataset.add_note(format!("only the regions in {} count", uem.display()));
            dataset.input_files.push(uem);
        }
        if let Some(regions) = &mut selection.regions {
            let mapping = match_ids(regions.iter_ids(), inputs)
                .map_err(|error| CorpusError::from_message(label_path, error))?;
            regions.rename_recordings(&mapping);
        }
        if let Some(regions) = selection.regions.as_mut().and_then(Regions::get_recordings_mut) {
            regions.retain(|id, _| audio_ids.contains(id.as_str()));
        }
        dataset.apply_labels(labels, &selection, label_path)?;
        Ok(dataset)
    }

    /// Returns notes on unmatched labels, audio and files. Fails if no labelled recording has audio.
    fn check_coverage(
        &self,
        labels: &Labels,
        audio_ids: &HashSet<&str>,
    ) -> Result<Vec<Diagnostic>, CorpusError> {
        let missing_ids: Vec<&str> =
            labels.iter().map(|(id, _)| id).filter(|id| !audio_ids.contains(id)).collect();
        if missing_ids.len() == labels.len() {
            let examples = describe_ids(&missing_ids, "recordings are labelled");
            let message =
                format!("it names no audio file in {}: {examples}", self.audio_path.display());
            return Err(CorpusError::from_message(self.label_path, message));
        }
        let ids = self.inputs.iter().map(|input| input.id.as_str());
        let unlabelled_ids: Vec<_> = ids.filter(|id| labels.get(id).is_none()).collect();
        // A table has no row for an empty recording, but a missing file means it is not annotated.
        let unlabelled_description = match self.are_paired {
            true => "recordings have no label file and are left out",
            false => "recordings have no labels and count as empty",
        };
        let skipped_names =
            self.skipped_files.iter().filter_map(|file| file.file_name()?.to_str()).collect();
        let lists = [
            (missing_ids, "labelled recordings have no audio"),
            (unlabelled_ids, unlabelled_description),
            (skipped_names, "files are named after none of the recordings, and were not read"),
        ];
        let notes = lists.map(|(ids, text)| create_id_note(self.label_path, &ids, text));
        Ok(notes.into_iter().flatten().collect())
    }
}
