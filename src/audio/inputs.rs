//! Expands arguments, directories, lists and `wav.scp` files to one list of recordings.

use std::collections::{HashMap, HashSet};
use std::path::{Path, PathBuf};

use walkdir::WalkDir;

use super::ids::make_ids_unique;
use super::{AudioError, DataDirectory, Input, Source, is_data_directory, is_media_path};
use crate::InvalidInput;
use crate::files::{FileError, has_extension, read_text};

/// The audio and video files under `directory`, by their extension, sorted.
///
/// Links are followed. Hidden files and directories are left out.
pub fn find_audio(directory: &Path) -> Result<Vec<PathBuf>, AudioError> {
    let walk = WalkDir::new(directory).follow_links(true).into_iter().filter_entry(|entry| {
        entry.depth() == 0 || !entry.file_name().as_encoded_bytes().starts_with(b".")
    });
    let mut paths = Vec::new();
    for entry in walk {
        let path = match entry {
            Ok(entry) if entry.file_type().is_file() => entry.into_path(),
            Ok(_) => continue,
            Err(error) => {
                let (path, depth) = (error.path().unwrap_or(directory).to_owned(), error.depth());
                match error.into_io_error() {
                    // A link back to a directory that is being searched.
                    None => continue,
                    // A broken link stays, to fail alone when it is opened.
                    Some(_) if depth > 0 && !path.exists() => path,
                    Some(cause) => return Err(FileError::Io { path, cause }.into()),
                }
            }
        };
        if is_media_path(&path) {
            paths.push(path);
        }
    }
    paths.sort();
    Ok(paths)
}

/// Reads a Kaldi `wav.scp`: on each line an id, then a file, `archive:offset` or `command |`.
///
/// Commands are not run here, and later only under [`allow_commands`](super::ReadOptions).
pub fn read_wav_scp(path: &Path) -> Result<Vec<Input>, AudioError> {
    let text = read_text(path)?;
    let mut first_lines = HashMap::new();
    let mut inputs = Vec::new();
    for (line_number, line) in split_entries(&text) {
        let Some((id, location)) = line.split_once(char::is_whitespace) else {
            let message = format!("expected an id, a space and a file, got {line:?}");
            return Err(InvalidInput::at_line(path, line_number, message).into());
        };
        if let Some(first_line) = first_lines.insert(id, line_number) {
            let message = format!("line {first_line} has the id {id} too");
            return Err(InvalidInput::at_line(path, line_number, message).into());
        }
        inputs.push(Input { id: id.to_owned(), source: parse_scp_source(location.trim(), path) });
    }
    Ok(inputs)
}

fn parse_scp_source(location: &str, scp: &Path) -> Source {
    if let Some(command) = location.strip_suffix('|') {
        return Source::Command(command.trim_end().to_owned());
    }
    match location.rsplit_once(':').and_then(|(file, offset)| Some((file, offset.parse().ok()?))) {
        Some((file, offset)) => Source::Archive { path: resolve_entry(file, scp), offset },
        None => Source::File(resolve_entry(location, scp)),
    }
}

/// The recordings that command-line arguments name, in order, each with a unique id.
///
/// An argument is an audio file, a directory, a Kaldi data directory, a `.scp`, a list of files and
/// directories (`.txt`, `.lst`, `.list`), or `-`. A missing audio file stays in the result, so that it
/// fails alone when it is opened. A data directory gives an input for each line of its `segments`.
pub fn collect_inputs(arguments: &[PathBuf]) -> Result<Vec<Input>, AudioError> {
    collect_inputs_except(arguments, |_| false)
}

/// As [`collect_inputs`], without the files for which `is_excluded` holds, which therefore affect
/// no id. It is called after all arguments are expanded, and not for the entries of a `wav.scp`.
pub fn collect_inputs_except(
    arguments: &[PathBuf],
    mut is_excluded: impl FnMut(&Path) -> bool,
) -> Result<Vec<Input>, AudioError> {
    let mut inputs = Vec::new();
    // The ids from a wav.scp or of standard input, which must stay as they are.
    let mut fixed_ids = HashSet::new();
    let mut is_fixed = Vec::new();
    for argument in arguments {
        let (new_inputs, has_fixed_ids) = expand_argument(argument)?;
        if new_inputs.is_empty() {
            return Err(InvalidInput::new(argument, "no audio files were found in it").into());
        }
        if let Some(duplicate) =
            new_inputs.iter().find(|new| has_fixed_ids && !fixed_ids.insert(new.id.clone()))
        {
            let message = format!("an earlier input has the id {} too", duplicate.id);
            return Err(InvalidInput::new(argument, message).into());
        }
        inputs.extend(new_inputs);
        is_fixed.resize(inputs.len(), has_fixed_ids);
    }
    let (mut inputs, is_fixed): (Vec<_>, Vec<_>) = std::iter::zip(inputs, is_fixed)
        .filter(|(input, is_fixed)| {
            *is_fixed || !input.source.get_path().is_some_and(&mut is_excluded)
        })
        .unzip();
    make_ids_unique(&mut inputs, &is_fixed);
    Ok(inputs)
}

/// One argument's recordings, and whether their ids are fixed.
fn expand_argument(argument: &Path) -> Result<(Vec<Input>, bool), AudioError> {
    let is_directory = argument.is_dir();
    if argument == Path::new("-") {
        Ok((vec![Input::stdin()], true))
    } else if is_data_directory(argument) {
        Ok((DataDirectory::read(argument)?.create_utterance_inputs(), true))
    } else if is_directory {
        Ok((find_audio(argument)?.into_iter().map(Input::file).collect(), false))
    } else if has_extension(argument, ["scp"]) {
        Ok((read_wav_scp(argument)?, true))
    } else if has_extension(argument, ["txt", "lst", "list"]) {
        Ok((read_list(argument)?, false))
    } else {
        Ok((vec![Input::file(argument)], false))
    }
}

fn read_list(list: &Path) -> Result<Vec<Input>, AudioError> {
    let mut inputs = Vec::new();
    for (_, line) in split_entries(&read_text(list)?) {
        let path = resolve_entry(line, list);
        let files = if path.is_dir() { find_audio(&path)? } else { vec![path] };
        inputs.extend(files.into_iter().map(Input::file));
    }
    Ok(inputs)
}

/// The numbered lines that are neither blank nor comments. `#1.wav` is a name.
fn split_entries(text: &str) -> impl Iterator<Item = (usize, &str)> {
    let is_comment = |line: &str| {
        line.starts_with('#') && (line.starts_with("# ") || !is_media_path(line.as_ref()))
    };
    (1..)
        .zip(text.lines().flat_map(|line| line.split('\r')).map(str::trim))
        .filter(move |(_, line)| !line.is_empty() && !is_comment(line))
}

/// A listed path: relative to the working directory, as in Kaldi, or else to the list.
fn resolve_entry(entry: &str, list: &Path) -> PathBuf {
    let unquoted = entry.strip_prefix('"').and_then(|rest| rest.strip_suffix('"'));
    let path = PathBuf::from(unquoted.unwrap_or(entry));
    if path.is_absolute() || path.exists() {
        return path;
    }
    Some(list.with_file_name("").join(&path)).filter(|candidate| candidate.exists()).unwrap_or(path)
}
