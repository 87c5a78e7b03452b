//! Whether the tables of a Kaldi data directory depend on its `segments` file.

use std::collections::HashSet;
use std::fs;
use std::path::{Path, PathBuf};

use crate::files::FileError;

/// If `path` is a `segments` file: a table beside it that names one of its utterances, and that id.
pub(super) fn find_referring_table(path: &Path) -> Result<Option<(PathBuf, String)>, FileError> {
    if !path.ends_with("segments") {
        return Ok(None);
    }
    let segments = read_table(path)?;
    let utterances: HashSet<&str> =
        split_lines(&segments).filter_map(|line| line.split_whitespace().next()).collect();
    let directory = path.with_file_name(".");
    let entries = directory.read_dir().map_err(FileError::with_path(&directory))?.flatten();
    let mut names: Vec<String> =
        entries.flat_map(|entry| entry.file_name().into_string()).collect();
    names.sort_by_key(|name| (name != "utt2spk", name.clone()));
    for name in names {
        let id_columns = match name.as_str() {
            // These have recordings or speakers as keys.
            "wav.scp" | "cmvn.scp" => continue,
            "text" => 0..1,
            _ if name.starts_with("utt2") || name.ends_with(".scp") => 0..1,
            _ if name.ends_with("2utt") => 1..usize::MAX,
            _ => continue,
        };
        let table_path = path.with_file_name(name);
        if !table_path.is_file() {
            continue;
        }
        let table = read_table(&table_path)?;
        let mut ids = split_lines(&table)
            .flat_map(|line| line.split_whitespace().take(id_columns.end).skip(id_columns.start));
        if let Some(id) = ids.find(|id| utterances.contains(id)) {
            return Ok(Some((table_path, id.to_owned())));
        }
    }
    Ok(None)
}

/// Decodes lossily, because transcripts in `text` often have a legacy encoding.
fn read_table(path: &Path) -> Result<String, FileError> {
    let bytes = fs::read(path).map_err(FileError::with_path(path))?;
    Ok(encoding_rs::UTF_8.decode(&bytes).0.into_owned())
}

fn split_lines(text: &str) -> impl Iterator<Item = &str> {
    text.split(['\n', '\r'])
}
