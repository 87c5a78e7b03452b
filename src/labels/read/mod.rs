//! Reading labels from a file or a directory, in any supported format.

mod clips;
mod columns;
mod detection;
mod directory;
mod elan;
mod json;
mod kaldi;
mod lab;
mod manifests;
mod opensat;
mod raven;
mod rows;
mod rttm;
mod scores;
mod sidecars;
mod subtitles;
mod table;
mod text_file;
mod textgrid;
mod time_unit;
mod times;
mod timit;
mod transcript;
mod trials;
mod uem;
mod whisper;

use std::collections::{HashMap, HashSet};
use std::path::{Path, PathBuf};

use super::{LabelError, Labels, ids};
use crate::recording_id::split_media_extension;
use detection::Parser;
use sidecars::get_fallback_rank;
use text_file::{TextFile, quote_text};

pub use clips::{find_group_column, has_clip_labels, read_clip_labels, read_groups};
pub(crate) use directory::get_relative_name;
pub use directory::{find_uem_file, list_label_files};
pub use lab::LabTimes;
pub use scores::{has_frame_scores, read_frame_scores, read_sweep_results};
pub use time_unit::{ParseTimeUnitError, TimeUnit};
pub use trials::read_trials;
pub use uem::read_regions;

/// Options for the properties of a file that cannot always be detected.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct ReadOptions {
    /// The meaning of the second column of .lab files. By default it is inferred from the rows.
    pub lab_times: Option<LabTimes>,
    /// The one tier of a TextGrid or an ELAN export to read, or the class column of a Raven table.
    pub tier: Option<String>,
    /// The unit of files whose times are all integers without a stated unit.
    pub time_unit: Option<TimeUnit>,
}

/// Reads labels from a file, from `-` for standard input, or from the label files of a directory.
///
/// The format is detected. `docs/labels.md` lists the formats and the rules for recording ids.
pub fn read(path: &Path) -> Result<Labels, LabelError> {
    read_with(path, &ReadOptions::default())
}

/// As [`read`], with options.
pub fn read_with(path: &Path, options: &ReadOptions) -> Result<Labels, LabelError> {
    read_files(path, &list_label_files(path)?, options)
}

/// As [`read_with`], for only some `files` at or under `path`.
pub fn read_files(
    path: &Path,
    files: &[PathBuf],
    options: &ReadOptions,
) -> Result<Labels, LabelError> {
    if files.contains(&path.join("wav.scp")) {
        return kaldi::read_data_directory(path);
    }
    let mut parser = Parser::new(options, files);
    let mut labels = Labels::default();
    let mut origins: HashMap<String, &Path> = HashMap::new();
    // The recording names that are paths of label files.
    let mut file_names = HashSet::new();
    let mut labelled_names: HashSet<String> = HashSet::new();
    let mut ordered_files: Vec<&PathBuf> = files.iter().collect();
    ordered_files.sort_by_cached_key(|file| get_fallback_rank(file));
    for file in ordered_files {
        if get_fallback_rank(file).is_some()
            && labelled_names.contains(split_media_extension(&get_relative_name(path, file)).0)
        {
            let extension = directory::get_extension(file);
            labels
                .add_note(format!("skipped .{extension} files whose recordings have other labels"));
            continue;
        }
        let input = TextFile::read(file)?;
        let mut file_labels = parser.parse_file(&input)?;
        if file_labels.contains("") {
            if file_labels.len() > 1 {
                return Err(
                    input.make_error("some segments name their recording and others do not")
                );
            }
            let name = get_relative_name(path, &input.path);
            file_labels.rename_recordings(|_| Some(name.clone()));
            file_names.insert(name);
        }
        for (id, _) in file_labels.iter() {
            labelled_names.insert(split_media_extension(id).0.to_owned());
            if let Some(other_file) = origins.insert(id.to_owned(), file) {
                let (id, other_file) = (quote_text(id), other_file.display());
                return Err(input.make_error(format!(
                    "{other_file} also labels {id}; name the files to read one by one"
                )));
            }
        }
        labels.merge(file_labels);
    }
    labels.is_named_after_its_file = !path.is_dir() && !file_names.is_empty();
    labels.origin = Some(path.to_owned());
    let ids =
        ids::derive_ids(labels.iter().map(|(name, _)| name), |name| file_names.contains(name));
    let paths = ids.iter().filter(|(name, id)| name != id);
    labels.paths = paths.map(|(name, _)| (name.clone(), name.clone())).collect();
    labels.rename_recordings(|name| {
        let id = ids.get(name)?;
        Some(if file_names.contains(name) { ids::decode_file_name(id) } else { id.clone() })
    });
    Ok(labels)
}
