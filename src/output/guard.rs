//! The files that an output must not replace.

use std::collections::{HashMap, HashSet};
use std::path::{Path, PathBuf};
use std::sync::{Arc, LazyLock};

use super::kaldi_tables::find_referring_table;
use super::own_outputs::is_replaceable_extraction;
use super::{OutputError, is_standard_output};
use crate::audio::{Input, has_media_content, is_media_path};
use crate::files::FileError;

type PathSet = HashSet<PathBuf>;

/// Decides whether an existing file may be replaced.
///
/// An input never may. Recordings, a `wav.scp`, and a Kaldi `segments` file that other tables refer
/// to may only if `overwrite` is set.
#[derive(Clone)]
pub struct OutputGuard {
    /// Canonical paths, resolved on first use: a job whose outputs are all new resolves no input.
    inputs: Arc<LazyLock<PathSet, Box<dyn FnOnce() -> PathSet + Send>>>,
    overwrite: bool,
}

impl OutputGuard {
    pub fn new(inputs: Vec<PathBuf>, overwrite: bool) -> Self {
        let resolve_inputs = move || inputs.iter().flat_map(std::fs::canonicalize).collect();
        Self { inputs: Arc::new(LazyLock::new(Box::new(resolve_inputs))), overwrite }
    }

    /// Fails if `path` is an input.
    pub fn check_input(&self, path: &Path) -> Result<(), OutputError> {
        if path.is_file() && path.canonicalize().is_ok_and(|path| self.inputs.contains(&path)) {
            let message = "this is also an input; choose another output path";
            return Err(OutputError::invalid_path(path, message));
        }
        Ok(())
    }

    /// Fails if `path` is an input or another protected file.
    pub fn check_replacement(&self, path: &Path) -> Result<(), OutputError> {
        self.check_input(path)?;
        if self.overwrite || !has_content(path) {
            return Ok(());
        }
        let resolved_path = path.canonicalize().map_err(FileError::with_path(path))?;
        for alias in [path, &resolved_path] {
            if is_media_path(alias) || has_media_content(alias) {
                let reason = "this is an existing audio or video file (did the shell expand a \
                              wildcard after an output option?)";
                return self.require_overwrite(path, reason);
            }
            if alias.ends_with("wav.scp") {
                return self.require_overwrite(path, "this lists a data directory's recordings");
            }
            if let Some((table, utterance)) = find_referring_table(alias)? {
                let reason = format!("{} refers to its utterance {utterance}", table.display());
                return self.require_overwrite(path, &reason);
            }
        }
        Ok(())
    }

    /// As [`check_replacement`](Self::check_replacement) for the audio extracted from `input`, which
    /// may replace an earlier extraction. With `source_name`, that must carry the same name.
    pub fn check_extraction(
        &self,
        path: &Path,
        input: &Input,
        source_name: Option<&str>,
    ) -> Result<(), OutputError> {
        if has_content(path) && is_replaceable_extraction(path, input, source_name)? {
            return self.check_input(path);
        }
        self.check_replacement(path)
    }

    /// Fails with `reason` unless `overwrite` is set.
    pub(super) fn require_overwrite(&self, path: &Path, reason: &str) -> Result<(), OutputError> {
        if self.overwrite {
            return Ok(());
        }
        let remedy = "choose another output path, or pass --overwrite to replace it";
        Err(OutputError::invalid_path(path, format!("{reason}; {remedy}")))
    }
}

/// Whether `path` is a regular file that is not empty. `mktemp` makes empty files to be replaced.
pub(super) fn has_content(path: &Path) -> bool {
    path.metadata().is_ok_and(|metadata| metadata.is_file() && metadata.len() > 0)
}

/// Fails if two of the output `paths` are the same file. Devices may be shared.
pub fn check_distinct_paths(paths: impl IntoIterator<Item = PathBuf>) -> Result<(), OutputError> {
    let (mut resolved_paths, mut resolved_parents) = (HashSet::new(), HashMap::new());
    for path in paths.into_iter().filter(|path| !is_standard_output(path)) {
        let resolved_path = match (path.symlink_metadata(), path.parent(), path.file_name()) {
            (Ok(_), ..) if path.metadata().is_ok_and(|metadata| !metadata.is_file()) => continue,
            (Ok(metadata), ..) if metadata.is_symlink() => resolve_path(&path),
            (_, Some(parent), Some(name)) => resolved_parents
                .entry(parent.to_owned())
                .or_insert_with(|| resolve_path(parent))
                .join(name),
            _ => resolve_path(&path),
        };
        if !resolved_paths.insert(resolved_path) {
            let message = "two outputs would share this name; move one";
            return Err(OutputError::invalid_path(path, message));
        }
    }
    Ok(())
}

/// The canonical form of `path`, which need not exist.
pub(super) fn resolve_path(path: &Path) -> PathBuf {
    let path = if path.as_os_str().is_empty() { Path::new(".") } else { path };
    path.canonicalize().unwrap_or_else(|_| {
        match (path.parent().filter(|_| path != Path::new(".")), path.file_name()) {
            (Some(parent), Some(name)) => resolve_path(parent).join(name),
            (Some(parent), None) => {
                let mut parent = resolve_path(parent);
                parent.pop();
                parent
            }
            (None, _) => path.to_owned(),
        }
    })
}
