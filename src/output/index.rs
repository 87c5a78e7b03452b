//! The index of an output directory: an append-only log of JSON lines, shared by concurrent jobs.
//!
//! A record is appended and synced before its files get their names, and it lists the earlier files
//! that it supersedes. Whenever a job is killed, every file that it wrote is therefore in the index.
//! The last record of a key is the valid one. A line that cannot be parsed is skipped.

use std::collections::HashMap;
use std::fs::File;
use std::io::{self, BufRead, BufReader, Seek, SeekFrom, Write};
use std::path::{Path, PathBuf};

use serde::{Deserialize, Serialize};

use super::file_state::{FileState, SourceState};
use crate::files::{FileError, fold_file_name_case, write_atomically};

/// Hidden and without an extension, so that no reader takes it for audio, labels or scores.
const INDEX_FILE_NAME: &str = ".gmmvad-index";
/// Obsolete lines that are tolerated beyond one for each record.
const COMPACTION_SLACK: usize = 64;

/// The outputs of one recording.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub(super) struct Record {
    /// The file name, or a pattern such as `talk-*.wav` for split outputs.
    pub key: String,
    /// What the files contain, such as `segments` or `scores`.
    pub content: String,
    pub source: SourceState,
    /// A digest of every setting that the outputs depend on.
    pub settings: String,
    pub outputs: Vec<FileState>,
    /// Earlier files of this key, which may still exist.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub superseded: Vec<FileState>,
    /// More files follow. The outputs add to those of the previous record.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub is_partial: bool,
}

impl Record {
    pub fn list_files(&self) -> impl Iterator<Item = &FileState> {
        self.outputs.iter().chain(&self.superseded)
    }
}

pub(super) struct Index {
    path: PathBuf,
    /// Kept open, so that its inode number identifies it after another job compacts the index.
    file: Option<File>,
    /// The end of the last complete line that was read.
    offset: u64,
    line_count: usize,
    records: HashMap<String, Record>,
}

impl Index {
    /// Reads the index of `directory`, which is empty if there is none.
    pub fn read(directory: &Path) -> Result<Self, FileError> {
        let path = directory.join(INDEX_FILE_NAME);
        let mut index =
            Self { path, file: None, offset: 0, line_count: 0, records: HashMap::new() };
        if index.path.is_file() {
            index.file = Some(File::open(&index.path).map_err(FileError::with_path(&index.path))?);
            index.read_new_lines().map_err(FileError::with_path(&index.path))?;
        }
        Ok(index)
    }

    pub fn get_record(&self, key: &str) -> Option<&Record> {
        self.records.get(&fold_file_name_case(key))
    }

    pub fn list_records(&self) -> impl Iterator<Item = &Record> {
        self.records.values()
    }

    fn read_new_lines(&mut self) -> io::Result<()> {
        let Some(file) = &self.file else { return Ok(()) };
        let (mut reader, mut line) = (BufReader::new(file), Vec::new());
        reader.seek(SeekFrom::Start(self.offset))?;
        while reader.read_until(b'\n', &mut line)? > 0 && line.ends_with(b"\n") {
            self.offset += line.len() as u64;
            self.line_count += 1;
            // A damaged name must not make a later run delete a file outside the directory.
            let is_plain = |file: &FileState| {
                Path::new(&file.name).file_name().is_some_and(|name| *name == *file.name)
            };
            if let Ok(record) = serde_json::from_slice::<Record>(&line)
                && record.list_files().all(is_plain)
            {
                insert_record(&mut self.records, record);
            }
            line.clear();
        }
        Ok(())
    }

    /// Takes the exclusive lock, and reads what other jobs have appended.
    pub fn lock(&mut self) -> Result<IndexLock<'_>, FileError> {
        let (file, is_locked) = self.open_and_lock().map_err(FileError::with_path(&self.path))?;
        let mut lock = IndexLock { index: self, file, is_locked, lines: Vec::new(), line_count: 0 };
        lock.refresh_records().map_err(FileError::with_path(&lock.index.path))?;
        Ok(lock)
    }

    fn open_and_lock(&self) -> io::Result<(File, bool)> {
        std::fs::create_dir_all(self.path.parent().unwrap_or(&self.path))?;
        loop {
            let file = File::options().read(true).append(true).create(true).open(&self.path)?;
            // Some cluster file systems have no locks. Jobs then append without compacting.
            let is_locked = file.lock().is_ok();
            // Another job may have compacted the index while this one waited.
            if is_same_file(&file.metadata()?, &self.path.metadata()?) {
                return Ok((file, is_locked));
            }
        }
    }
}

fn insert_record(records: &mut HashMap<String, Record>, mut record: Record) {
    let key = fold_file_name_case(&record.key);
    if record.is_partial
        && let Some(mut previous) = records.remove(&key)
    {
        previous.superseded.append(&mut previous.outputs);
        record.superseded = previous.superseded;
    }
    records.insert(key, record);
}

fn is_same_file(first: &std::fs::Metadata, second: &std::fs::Metadata) -> bool {
    #[cfg(unix)]
    {
        use std::os::unix::fs::MetadataExt;
        (first.dev(), first.ino()) == (second.dev(), second.ino())
    }
    #[cfg(not(unix))]
    {
        first.created().ok() == second.created().ok()
    }
}

/// Exclusive access to an [`Index`], until it is dropped.
pub(super) struct IndexLock<'a> {
    pub index: &'a mut Index,
    file: File,
    is_locked: bool,
    /// The lines that are not written yet, and their count.
    lines: Vec<u8>,
    line_count: usize,
}

impl IndexLock<'_> {
    fn refresh_records(&mut self) -> io::Result<()> {
        let (index, metadata) = (&mut *self.index, self.file.metadata()?);
        let previous = index.file.as_ref().and_then(|file| file.metadata().ok());
        if !previous.is_some_and(|previous| is_same_file(&previous, &metadata)) {
            (index.offset, index.line_count) = (0, 0);
            index.records.clear();
        }
        index.file = Some(self.file.try_clone()?);
        index.read_new_lines()?;
        // A killed job may have left an unterminated line.
        if index.offset < metadata.len() {
            self.lines.push(b'\n');
        }
        Ok(())
    }

    /// Adds `record` in memory; [`sync`](Self::sync) writes it.
    pub fn append_record(&mut self, record: Record) {
        write_line(&mut self.lines, &record).expect("writing a record to memory cannot fail");
        self.line_count += 1;
        insert_record(&mut self.index.records, record);
    }

    /// Writes the appended records to storage.
    pub fn sync(&mut self) -> Result<(), FileError> {
        let index = &mut *self.index;
        // After a failure, the next lock reloads the records from the file.
        let file = index.file.take();
        self.file.write_all(&self.lines).map_err(FileError::with_path(&index.path))?;
        // The data is synced already, so a failure here can lose only the protection of some files.
        self.file.sync_data().ok();
        if self.is_locked {
            index.offset = self.file.metadata().map_err(FileError::with_path(&index.path))?.len();
            index.line_count += self.line_count;
        }
        index.file = file;
        Ok(())
    }

    /// Rewrites the index if most of its lines are obsolete, and releases the lock.
    pub fn compact(self) -> Result<(), FileError> {
        let Index { path, line_count, records, .. } = &*self.index;
        if cfg!(unix) && self.is_locked && *line_count > 2 * records.len() + COMPACTION_SLACK {
            write_atomically(path, |file| {
                records.values().try_for_each(|record| write_line(file, record))
            })?;
        }
        Ok(())
    }
}

impl Drop for IndexLock<'_> {
    fn drop(&mut self) {
        // The index's clone of the descriptor would otherwise keep the lock.
        self.file.unlock().ok();
    }
}

fn write_line(out: &mut impl Write, record: &Record) -> io::Result<()> {
    serde_json::to_writer(&mut *out, record)?;
    out.write_all(b"\n")
}
