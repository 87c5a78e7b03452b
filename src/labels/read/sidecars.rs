//! Choosing among several files that describe one recording, as Whisper and TIMIT provide.

use std::collections::HashSet;
use std::path::{Path, PathBuf};

use super::directory::get_extension;
use super::rows::Row;
use super::text_file::TextFile;
use super::times::{has_times, is_integer};
use super::whisper::is_whisper_header;

/// The formats that are read only if no other file labels their recording, by descending priority.
const FALLBACK_EXTENSIONS: [&str; 4] = ["wrd", "phn", "srt", "vtt"];

/// Returns the index of the format of `file` among the fallback formats, if it is one.
pub(super) fn get_fallback_rank(file: &Path) -> Option<usize> {
    let extension = get_extension(file);
    FALLBACK_EXTENSIONS.iter().position(|fallback| *fallback == extension)
}

/// Whether `input` is prose, or TIMIT's `0 sample_count sentence`.
fn is_plain_transcript(input: &TextFile, is_timit: bool) -> bool {
    let rows: Vec<Row> = input.preview_rows(input.detect_separator(has_times)).collect();
    match &rows[..] {
        [row] if is_timit && is_integer(row.get(0)) && is_integer(row.get(1)) => true,
        _ => 2 * rows.iter().filter(|row| has_times(row) || row.is_comment()).count() < rows.len(),
    }
}

/// Removes the `files` that only repeat or transcribe another one.
pub(super) fn remove_redundant_files(files: &mut Vec<PathBuf>) {
    let siblings: HashSet<(PathBuf, String)> =
        files.iter().map(|file| (file.with_extension(""), get_extension(file))).collect();
    let paths: HashSet<PathBuf> = files.iter().cloned().collect();
    files.retain(|file| {
        let has_sibling = |extensions: &[&str]| {
            extensions.iter().any(|extension| {
                siblings.contains(&(file.with_extension(""), extension.to_string()))
            })
        };
        let is_redundant = match &*get_extension(file) {
            "txt" if has_sibling(&FALLBACK_EXTENSIONS) || has_sibling(&["json", "tsv"]) => {
                TextFile::read_preview(file).is_some_and(|input| match input.text.trim() {
                    "" => has_sibling(&["json", "tsv"]),
                    _ => is_plain_transcript(&input, has_sibling(&["wrd", "phn"])),
                })
            }
            "tsv" if has_sibling(&["json"]) => TextFile::read_preview(file)
                .is_some_and(|input| input.find_header(is_whisper_header).is_some()),
            // The compressed copy of an uncompressed manifest.
            "json" | "jsonl" => {
                let uncompressed = file.with_extension("");
                paths.contains(&uncompressed) && get_extension(&uncompressed) == get_extension(file)
            }
            _ => false,
        };
        !is_redundant
    });
}
