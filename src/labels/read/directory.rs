//! Finding the label files in a directory.

use std::path::{Path, PathBuf};

use walkdir::{DirEntry, WalkDir};

use super::sidecars::remove_redundant_files;
use crate::audio::{get_table_paths, is_data_directory};
use crate::diagnostic::InvalidInput;
use crate::files::{FileError, has_extension};
use crate::labels::LabelError;

const LABEL_EXTENSIONS: [&str; 13] = [
    "csv", "json", "jsonl", "lab", "phn", "rttm", "segments", "srt", "textgrid", "tsv", "txt",
    "vtt", "wrd",
];
const DOCUMENT_STEMS: [&str; 6] =
    ["changelog", "copying", "credits", "licence", "license", "readme"];
/// Files that hold all the labels of their directory.
const COMPLETE_FILE_NAMES: [&str; 2] = ["reference.csv", "segments"];

fn to_lowercase(part: Option<&std::ffi::OsStr>) -> String {
    part.unwrap_or_default().to_string_lossy().to_lowercase()
}

fn is_gzip_path(path: &Path) -> bool {
    has_extension(path, ["gz"])
}

fn strip_gzip_extension(path: &Path) -> PathBuf {
    if is_gzip_path(path) { path.with_extension("") } else { path.to_owned() }
}

/// Returns the extension in lower case, without `.gz`. For Kaldi's `segments`, returns the name.
pub(super) fn get_extension(path: &Path) -> String {
    let path = strip_gzip_extension(path);
    to_lowercase(path.extension().or(path.file_name().filter(|name| *name == "segments")))
}

fn list_files(directory: &Path, max_depth: usize) -> Result<Vec<PathBuf>, LabelError> {
    let walker = WalkDir::new(directory).min_depth(1).max_depth(max_depth).follow_links(true);
    let is_visible = |entry: &DirEntry| !entry.file_name().as_encoded_bytes().starts_with(b".");
    let mut files = Vec::new();
    for entry in walker.sort_by_file_name().into_iter().filter_entry(is_visible) {
        let entry = entry.map_err(|error| FileError::with_path(directory)(error.into()))?;
        if entry.file_type().is_file() {
            files.push(entry.into_path());
        }
    }
    Ok(files)
}

/// Returns the files that reading `path` opens: itself if it is a file, a directory's `reference.csv` or Kaldi
/// `segments`, a data directory's tables, or else every label file below it.
pub fn list_label_files(path: &Path) -> Result<Vec<PathBuf>, LabelError> {
    if !path.is_dir() {
        return Ok(vec![path.to_owned()]);
    }
    let top_level_files = list_files(path, 1)?;
    let complete_file = COMPLETE_FILE_NAMES.iter().find_map(|name| {
        top_level_files.iter().find(|file| to_lowercase(file.file_name()) == *name)
    });
    let has_reference = complete_file.is_some_and(|file| get_extension(file) == "csv");
    let has_tables = complete_file.is_some() || path.join("utt2class").is_file();
    let list_tables =
        || get_table_paths(path).into_iter().filter(|table| table.is_file()).collect();
    if is_data_directory(path) && has_tables && !has_reference {
        return Ok(list_tables());
    } else if let Some(file) = complete_file {
        return Ok(vec![file.clone()]);
    }
    let mut files = list_files(path, usize::MAX)?;
    files.retain(|file| {
        LABEL_EXTENSIONS.contains(&get_extension(file).as_str())
            && !DOCUMENT_STEMS.contains(&to_lowercase(file.file_stem()).as_str())
            && (!is_gzip_path(file) || get_extension(file).starts_with("json"))
    });
    remove_redundant_files(&mut files);
    if files.is_empty() && is_data_directory(path) {
        return Ok(list_tables());
    } else if files.is_empty() {
        let message = format!("holds no label file (.{})", LABEL_EXTENSIONS.join(", ."));
        return Err(InvalidInput::new(path, message).into());
    }
    Ok(files)
}

/// Returns the UEM file of a directory of labels, if it has exactly one.
pub fn find_uem_file(directory: &Path) -> Option<PathBuf> {
    let mut files = list_files(directory, 1).ok()?;
    files.retain(|file| get_extension(file) == "uem");
    files.pop().filter(|_| files.is_empty())
}

/// Removes Raven's `.Table.1.selections` or BirdNET's `.BirdNET.selection.table` from `name`.
fn strip_selection_table_suffix(name: &str) -> Option<&str> {
    let mut parts = name.rsplitn(4, '.');
    let suffix = [parts.next()?, parts.next()?, parts.next()?].map(str::to_lowercase);
    let is_suffix = matches!(
        suffix.each_ref().map(String::as_str),
        ["selections", _, "table"] | ["table", "selection", "birdnet"]
    );
    parts.next().filter(|_| is_suffix)
}

/// Returns the path of `file` relative to `root` without its extension, or its stem if it is `root` itself.
pub(crate) fn get_relative_name(root: &Path, file: &Path) -> String {
    let relative_path =
        file.strip_prefix(root).ok().filter(|relative_path| *relative_path != Path::new(""));
    let path =
        strip_gzip_extension(relative_path.or(file.file_name().map(Path::new)).unwrap_or(file));
    let name = path.with_extension("").to_string_lossy().replace(std::path::MAIN_SEPARATOR, "/");
    strip_selection_table_suffix(&name).unwrap_or(&name).to_owned()
}
