//! A directory with the files of each recording, written in synced groups under an index.

use std::collections::{HashMap, HashSet};
use std::io;
use std::path::{Path, PathBuf};
use std::sync::{Arc, OnceLock};

use super::committer::{Committer, Submission};
use super::file_state::{FileState, SourceState};
use super::guard::resolve_path;
use super::index::{Index, Record};
use super::{OutputError, OutputGuard, OutputTarget, get_recording_path};
use crate::audio::{Input, Source, encode_file_name};
use crate::diagnostic::{Diagnostic, Reporter, format_name_list};
use crate::files::{AtomicFile, FileError, SyncQueue};

/// A recording with more files is submitted in parts, to bound the open descriptors.
const MAX_OPEN_FILES_PER_RECORDING: usize = 16;

/// What a job writes for each recording.
#[derive(Clone, Debug)]
pub struct OutputKind {
    /// What the files contain, such as `segments`. One content never replaces another.
    pub content: &'static str,
    /// The extension, without the dot.
    pub extension: &'static str,
    /// Set if a recording has any number of files `<id>-*`, instead of the one file `<id>`. The
    /// files of different variants do not supersede each other.
    pub split_variant: Option<String>,
    /// A digest of every setting that the files depend on.
    pub settings: String,
}

impl OutputKind {
    pub fn new(content: &'static str, extension: &'static str, settings: String) -> Self {
        Self { content, extension, split_variant: None, settings }
    }

    fn format_key(&self, id: &str) -> String {
        let pattern = self.split_variant.as_ref().map_or_default(|variant| format!("-*{variant}"));
        format!("{}{pattern}.{}", encode_file_name(id), self.extension)
    }
}

/// Whether a recording's files have their names yet.
#[derive(Clone, Debug, Default)]
pub struct CommitStatus(pub(super) Arc<OnceLock<bool>>);

impl CommitStatus {
    /// `None` while the files are queued, then whether they were committed.
    pub fn get_result(&self) -> Option<bool> {
        self.0.get().copied()
    }
}

/// Writes each recording's files into a directory.
///
/// The directory's index lets a rerun replace its own files and remove those that became stale,
/// and refuses files that belong to another recording or were modified. Threads and concurrent
/// processes may share the directory. Files get their names in groups, after they are synced.
pub struct OutputDirectory {
    path: PathBuf,
    kind: OutputKind,
    source_by_id: HashMap<String, SourceState>,
    queue: SyncQueue<Submission, OutputError>,
}

impl OutputDirectory {
    /// Prepares `path` for the outputs of `inputs`. Fails, without writing anything, if one of
    /// their files may not be replaced. `reporter` gets a warning about earlier results that stay.
    pub fn open(
        path: &Path,
        kind: OutputKind,
        inputs: &[Input],
        guard: &OutputGuard,
        reporter: &dyn Reporter,
    ) -> Result<Self, OutputError> {
        OutputTarget::check_directory(path)?;
        let (mut index, resolved_path) = (Index::read(path)?, resolve_path(path));
        let committer = Committer { directory: path.to_owned(), guard: guard.clone() };
        let (mut source_by_id, exists) = (HashMap::with_capacity(inputs.len()), path.exists());
        for input in inputs {
            let source = SourceState::capture(&input.source, &resolved_path);
            if exists {
                let key = kind.format_key(&input.id);
                let names = kind.split_variant.is_none().then_some(key.as_str());
                committer.check_recording(index.get_record(&key), kind.content, &source, names)?;
            }
            source_by_id.insert(input.id.clone(), source);
        }
        let keys: HashSet<String> = inputs.iter().map(|input| kind.format_key(&input.id)).collect();
        // The utterances of one recording have one path, and may be spread over several runs.
        let whole_inputs =
            inputs.iter().filter(|input| !matches!(input.source, Source::Excerpt(_)));
        let source_paths: HashSet<&String> =
            whole_inputs.map(|input| &source_by_id[&input.id].path).collect();
        let leftover_records = index.list_records().filter(|record| {
            record.content == kind.content
                && record.key.ends_with(kind.extension)
                && !keys.contains(&record.key)
                && source_paths.contains(&record.source.path)
        });
        let mut leftovers: Vec<&String> = leftover_records
            .flat_map(|record| &record.outputs)
            .map(|file| &file.name)
            .filter(|name| path.join(name).exists())
            .collect();
        leftovers.sort();
        if !leftovers.is_empty() {
            let (path, names) = (path.display(), format_name_list(&leftovers));
            reporter.report(&Diagnostic::warning(format!(
                "{path} keeps earlier results for these recordings, under other ids, tracks or modes: {names}"
            )));
        }
        let queue = SyncQueue::start(move |group| committer.commit_group(&mut index, group));
        Ok(Self {
            path: path.into(),
            kind,
            source_by_id,
            queue: queue.map_err(FileError::with_path(path))?,
        })
    }

    /// The path of the one file of the recording `id`.
    pub fn get_path(&self, id: &str) -> PathBuf {
        get_recording_path(&self.path, id, self.kind.extension)
    }

    /// Starts the outputs of `id`, which must be among the inputs given to [`open`](Self::open).
    pub fn begin_recording(&self, id: &str) -> Result<RecordingFiles<'_>, OutputError> {
        let source = self.source_by_id.get(id).ok_or_else(|| {
            OutputError::invalid_path(&self.path, format!("no input has the id {id}"))
        })?;
        let record = Record {
            key: self.kind.format_key(id),
            content: self.kind.content.to_owned(),
            source: source.clone(),
            settings: self.kind.settings.clone(),
            outputs: Vec::new(),
            superseded: Vec::new(),
            is_partial: false,
        };
        let status = CommitStatus::default();
        Ok(RecordingFiles { directory: self, record, open_files: Vec::new(), status })
    }

    /// Queues the finished `file`, created at [`get_path`](Self::get_path), as the output of `id`.
    pub fn submit_file(&self, id: &str, file: AtomicFile) -> Result<CommitStatus, OutputError> {
        let mut recording = self.begin_recording(id)?;
        recording.add_file(file)?;
        Ok(recording.submit())
    }

    /// Writes and queues the one file of the recording `id`.
    pub fn write_file(
        &self,
        id: &str,
        write_content: impl FnOnce(&mut AtomicFile) -> io::Result<()>,
    ) -> Result<(), OutputError> {
        let path = self.get_path(id);
        let mut file = AtomicFile::create(&path)?;
        write_content(&mut file).map_err(FileError::with_path(&path))?;
        self.submit_file(id, file).map(drop)
    }

    /// Commits the queued files, and reports every recording whose files could not be committed.
    pub fn finish(self) -> Result<(), OutputError> {
        let mut errors = self.queue.finish();
        AtomicFile::sync_directory(&self.path);
        match errors.len() {
            0 => Ok(()),
            1 => Err(errors.remove(0)),
            _ => Err(OutputError::Multiple(errors)),
        }
    }
}

/// The files of one recording. Dropping it discards those that are not queued yet.
pub struct RecordingFiles<'a> {
    directory: &'a OutputDirectory,
    record: Record,
    /// The files of the last entries of `record.outputs`.
    open_files: Vec<AtomicFile>,
    status: CommitStatus,
}

impl RecordingFiles<'_> {
    /// Adds a finished file, whose path must be directly in the output directory.
    pub fn add_file(&mut self, mut file: AtomicFile) -> Result<(), OutputError> {
        if file.is_in_place() {
            return Ok(file.commit()?);
        }
        if self.open_files.len() == MAX_OPEN_FILES_PER_RECORDING {
            // Cloning the record without its outputs keeps the time linear in the file count.
            let outputs = std::mem::take(&mut self.record.outputs);
            let part = outputs[outputs.len() - self.open_files.len()..].to_vec();
            let record = Record { outputs: part, is_partial: true, ..self.record.clone() };
            self.record.outputs = outputs;
            let files = std::mem::take(&mut self.open_files);
            let submission = Submission { record, files, status: self.status.clone() };
            self.directory.queue.push(submission, MAX_OPEN_FILES_PER_RECORDING);
        }
        let name = file.get_path().file_name().unwrap_or_default().to_string_lossy().into_owned();
        let state = FileState::capture(name, file.flush_to_file()?);
        self.record.outputs.push(state.map_err(FileError::with_path(file.get_path()))?);
        self.open_files.push(file);
        Ok(())
    }

    /// Queues the files as the recording's complete output; its other earlier files are stale.
    pub fn submit(self) -> CommitStatus {
        let Self { directory, record, open_files: files, status } = self;
        let file_count = files.len();
        directory.queue.push(Submission { record, files, status: status.clone() }, file_count);
        status
    }
}
