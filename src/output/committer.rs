//! Commits a group of files to an output directory: sync, check, record, name, remove stale files.

use std::collections::{HashMap, HashSet};
use std::path::PathBuf;

use super::file_state::{FileState, SourceState};
use super::guard::has_content;
use super::index::{Index, Record};
use super::{CommitStatus, OutputError, OutputGuard};
use crate::files::{AtomicFile, FileError};

/// All or some of a recording's files, waiting for their names.
pub(super) struct Submission {
    pub record: Record,
    /// The files of the last entries of `record.outputs`.
    pub files: Vec<AtomicFile>,
    pub status: CommitStatus,
}

pub(super) struct Committer {
    pub directory: PathBuf,
    pub guard: OutputGuard,
}

impl Committer {
    /// Fails unless the `content` of `source` may take over the key of the `previous` record and
    /// replace the files `names`.
    pub fn check_recording<'a>(
        &self,
        previous: Option<&Record>,
        content: &str,
        source: &SourceState,
        names: impl IntoIterator<Item = &'a str>,
    ) -> Result<(), OutputError> {
        let list_previous_files = || previous.into_iter().flat_map(Record::list_files);
        if let Some(previous) = previous
            && !(previous.content == content && previous.source.has_same_origin(source))
            && let Some(path) = list_previous_files()
                .map(|file| self.directory.join(&file.name))
                .find(|path| path.exists())
        {
            self.guard.check_input(&path)?;
            let prefix =
                if previous.source.stream_id.is_some() { "an earlier stream from " } else { "" };
            let reason = format!(
                "this holds the {} of {prefix}{}, and would be replaced by the {content} of {}",
                previous.content, previous.source.path, source.path
            );
            self.guard.require_overwrite(&path, &reason)?;
        }
        for name in names {
            let path = self.directory.join(name);
            if !path.exists() {
                continue;
            }
            self.guard.check_input(&path)?;
            let mut versions = list_previous_files().filter(|file| file.name == name).peekable();
            if versions.peek().is_none() {
                self.guard.check_replacement(&path)?;
            } else if !versions.any(|file| file.is_unchanged(&self.directory)) && has_content(&path)
            {
                self.guard.require_overwrite(&path, "this was modified after gmmvad wrote it")?;
            }
        }
        Ok(())
    }

    /// Commits `group` in order, and returns the errors.
    pub fn commit_group(&self, index: &mut Index, group: Vec<Submission>) -> Vec<OutputError> {
        let statuses: Vec<_> = group.iter().map(|submission| submission.status.clone()).collect();
        let mut errors = Vec::new();
        if let Err(error) = self.try_commit_group(index, group, &mut errors) {
            statuses.iter().for_each(|status| _ = status.0.set(false));
            errors.push(error.into());
        }
        errors
    }

    /// An error of one recording goes to `errors`; the result is an error of the whole group.
    fn try_commit_group(
        &self,
        index: &mut Index,
        mut group: Vec<Submission>,
        errors: &mut Vec<OutputError>,
    ) -> Result<(), FileError> {
        let files = group.iter_mut().flat_map(|submission| &mut submission.files);
        AtomicFile::sync_group(&mut files.collect::<Vec<_>>())?;
        let mut report_failure = |status: &CommitStatus, error| {
            status.0.set(false).ok();
            errors.push(error);
        };

        // The checks are repeated under the lock, because another job may have written meanwhile.
        let (mut lock, mut accepted) = (index.lock()?, Vec::new());
        for Submission { mut record, files, status } in group {
            if status.get_result().is_some() {
                continue;
            }
            let previous = lock.index.get_record(&record.key);
            let new_outputs = &record.outputs[record.outputs.len() - files.len()..];
            let names = new_outputs.iter().map(|file| file.name.as_str());
            if let Err(error) =
                self.check_recording(previous, &record.content, &record.source, names)
            {
                report_failure(&status, error);
                continue;
            }
            if let Some(previous) = previous.filter(|_| !record.is_partial) {
                record.superseded = self.find_superseded_files(previous);
            }
            let stale_files = (!record.is_partial).then(|| list_stale_files(&record));
            accepted.push((files, stale_files, status));
            lock.append_record(record);
        }
        lock.sync()?;

        for (files, stale_files, status) in accepted {
            if status.get_result().is_some() {
                continue;
            }
            let result =
                files.into_iter().try_for_each(AtomicFile::commit_unsynced).and_then(|()| {
                    stale_files.iter().flatten().try_for_each(|file| self.remove_stale_file(file))
                });
            match result {
                Err(error) => report_failure(&status, error.into()),
                Ok(()) if stale_files.is_some() => _ = status.0.set(true),
                Ok(()) => {}
            }
        }
        lock.compact()
    }

    /// The files of `previous` that still exist, each in the version that is on disk if that is known.
    fn find_superseded_files(&self, previous: &Record) -> Vec<FileState> {
        let mut file_by_name = HashMap::new();
        for file in previous.list_files().filter(|file| self.directory.join(&file.name).exists()) {
            if !file_by_name.contains_key(&file.name) || file.is_unchanged(&self.directory) {
                file_by_name.insert(&file.name, file);
            }
        }
        file_by_name.into_values().cloned().collect()
    }

    /// Keeps a file that was modified, replaced by a link, or is an input.
    fn remove_stale_file(&self, file: &FileState) -> Result<(), FileError> {
        let path = self.directory.join(&file.name);
        if file.is_unchanged(&self.directory)
            && !path.is_symlink()
            && self.guard.check_input(&path).is_ok()
        {
            std::fs::remove_file(&path).map_err(FileError::with_path(&path))?;
        }
        Ok(())
    }
}

fn list_stale_files(record: &Record) -> Vec<FileState> {
    let names: HashSet<_> = record.outputs.iter().map(|file| &file.name).collect();
    record.superseded.iter().filter(|file| !names.contains(&file.name)).cloned().collect()
}
