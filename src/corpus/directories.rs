//! A directory for each class, which is also MUSAN's layout.

use std::path::{Path, PathBuf};

use super::{
    CorpusError, Recording, SPEECH_MUSIC_NOISE, annotations, create_id_note, data_dir,
    get_directory_name, normalize_class_name,
};
use crate::audio::{Input, find_audio, is_data_directory};
use crate::files::FileError;
use crate::{Diagnostic, Segment};

pub(super) fn read_recordings(
    root: &Path,
    diagnostics: &mut Vec<Diagnostic>,
) -> Result<Vec<Recording>, CorpusError> {
    let mut recordings = Vec::new();
    for directory in list_subdirectories(root)? {
        let class = normalize_class_name(&get_directory_name(&directory));
        if is_data_directory(&directory) {
            recordings.extend(data_dir::read_recordings(&directory, Some(&class), diagnostics)?);
            continue;
        }
        let create_recording = |path: PathBuf| {
            let relative = path.parent().and_then(|parent| parent.strip_prefix(&directory).ok());
            let subset = relative.and_then(|relative| relative.iter().next());
            let subset = subset.map(|name| name.to_string_lossy().into_owned());
            let segments = vec![Segment::new(0.0, f64::INFINITY, &class)];
            Recording { subset, segments, ..Recording::new(Input::file(path)) }
        };
        let mut class_recordings: Vec<Recording> =
            find_audio(&directory)?.into_iter().map(create_recording).collect();
        for annotated in [directory.clone()].into_iter().chain(list_subdirectories(&directory)?) {
            annotations::apply_annotations(&annotated, &class, &mut class_recordings, diagnostics)?;
        }
        if class_recordings.is_empty() && SPEECH_MUSIC_NOISE.contains(&class.as_str()) {
            let message =
                format!("{}: no audio in it, so {class} is not a class", directory.display());
            diagnostics.push(Diagnostic::note(message));
        }
        recordings.append(&mut class_recordings);
    }
    let top_level_inputs: Vec<Input> = find_audio(root)?
        .into_iter()
        .filter(|path| path.parent() == Some(root))
        .map(Input::file)
        .collect();
    let ids: Vec<&str> = top_level_inputs.iter().map(|input| input.id.as_str()).collect();
    let description = "recordings are in no class directory and are left out";
    diagnostics.extend(create_id_note(root, &ids, description));
    Ok(recordings)
}

fn list_subdirectories(directory: &Path) -> Result<Vec<PathBuf>, FileError> {
    let mut subdirectories = Vec::new();
    for entry in directory.read_dir().map_err(FileError::with_path(directory))? {
        let entry = entry.map_err(FileError::with_path(directory))?;
        let name = entry.file_name();
        if entry.path().is_dir() && !name.as_encoded_bytes().starts_with(b".") && name != "__MACOSX"
        {
            subdirectories.push(entry.path());
        }
    }
    subdirectories.sort();
    Ok(subdirectories)
}
