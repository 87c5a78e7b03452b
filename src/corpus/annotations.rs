//! MUSAN's ANNOTATIONS files. For music, a line is `id genres Y|N artist [composer]`.

use std::collections::{BTreeMap, HashSet};
use std::path::Path;

use super::{CorpusError, Recording, create_id_note};
use crate::audio::split_table_lines;
use crate::files::read_text;
use crate::{Diagnostic, InvalidInput};

/// Applies `directory`'s annotations, if it has any, to the recordings in it.
pub(super) fn apply_annotations(
    directory: &Path,
    class: &str,
    recordings: &mut [Recording],
    diagnostics: &mut Vec<Diagnostic>,
) -> Result<(), CorpusError> {
    let path = directory.join("ANNOTATIONS");
    if !path.is_file() {
        return Ok(());
    }
    let text = read_text(&path)?;
    let mut annotated = BTreeMap::new();
    let is_heading = |words: &[&str]| words.last().is_some_and(|last| last.ends_with(':'));
    for (line, words) in split_table_lines(&text).filter(|(_, words)| !is_heading(words)) {
        let music_metadata = match words[..] {
            _ if class != "music" => None,
            [_, _, vocals @ ("Y" | "y" | "N" | "n"), ref artist @ ..] => {
                Some((vocals.eq_ignore_ascii_case("y"), artist.first().copied()))
            }
            _ => {
                let message = "expected an id, genres, Y or N for vocals, and an artist";
                return Err(InvalidInput::at_line(path, line, message).into());
            }
        };
        annotated.insert(words[0], music_metadata);
    }

    let (mut present_ids, mut unannotated_ids) = (HashSet::new(), Vec::new());
    for Recording { input, vocals, group, .. } in recordings {
        if !input.source.get_path().is_some_and(|path| path.starts_with(directory)) {
            continue;
        }
        present_ids.insert(input.id.as_str());
        match annotated.get(input.id.as_str()) {
            Some(Some((has_vocals, artist))) => {
                (*vocals, *group) = (Some(*has_vocals), artist.map(str::to_owned))
            }
            // The noise annotations only list the background noises.
            None if class != "noise" => unannotated_ids.push(input.id.as_str()),
            _ => {}
        }
    }
    let missing_ids: Vec<&str> =
        annotated.into_keys().filter(|id| !present_ids.contains(id)).collect();
    diagnostics.extend(create_id_note(&path, &unannotated_ids, "recordings are unannotated"));
    diagnostics.extend(create_id_note(&path, &missing_ids, "annotated recordings are missing"));
    Ok(())
}
