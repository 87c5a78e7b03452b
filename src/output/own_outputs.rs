//! Recognises the audio that earlier runs of `extract` wrote.

use std::collections::HashSet;
use std::path::{Path, PathBuf};

use super::file_state::SourceState;
use super::guard::resolve_path;
use super::index::{Index, Record};
use crate::audio::{ExtractionTag, Input};
use crate::files::FileError;

/// The files that earlier runs wrote to an output path, which a rerun must not read as inputs.
#[derive(Debug)]
pub struct OwnOutputs {
    directory: PathBuf,
    names: HashSet<String>,
}

impl OwnOutputs {
    /// Finds the indexed files if `output` is a directory, or else `output` if it is an extraction.
    ///
    /// Call it after listing the inputs: concurrent jobs index each file before it appears.
    pub fn find(output: &Path) -> Result<Self, FileError> {
        let mut directory = resolve_path(output);
        let mut names = HashSet::new();
        if output.is_dir() {
            let index = Index::read(output)?;
            let files = index.list_records().flat_map(Record::list_files);
            names.extend(files.map(|file| file.name.clone()));
        } else if output.is_file() && ExtractionTag::read(output).is_some() {
            names.extend(directory.file_name().map(|name| name.to_string_lossy().into_owned()));
            directory.pop();
        }
        Ok(Self { directory, names })
    }

    /// Whether `path` is one of these files.
    pub fn contains(&self, path: &Path) -> bool {
        path.file_name().is_some_and(|name| self.names.contains(&*name.to_string_lossy()))
            && path.parent().is_some_and(|parent| resolve_path(parent) == self.directory)
    }
}

/// Whether the file `path` is an earlier extraction that one from `input` may replace.
pub(super) fn is_replaceable_extraction(
    path: &Path,
    input: &Input,
    source_name: Option<&str>,
) -> Result<bool, FileError> {
    let Some(tag) = ExtractionTag::read(path) else { return Ok(false) };
    if source_name.is_some_and(|name| tag.source_name.as_deref() != Some(name)) {
        return Ok(false);
    }
    // A piece, or another recording's file, in an output directory belongs to that directory.
    let path = resolve_path(path);
    let (directory, name) = (path.with_file_name(""), path.file_name().unwrap_or_default());
    let (index, source) =
        (Index::read(&directory)?, SourceState::capture(&input.source, &directory));
    let mut owners =
        index.list_records().filter(|record| record.list_files().any(|file| *name == *file.name));
    Ok(owners.all(|record| *name == *record.key && record.source.has_same_origin(&source)))
}
