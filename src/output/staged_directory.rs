//! Data sets that are generated as a whole directory.

use std::fs;
use std::path::{Path, PathBuf};

use walkdir::WalkDir;

use super::{OutputError, OutputGuard, OutputTarget};
use crate::files::{AtomicFile, FileError, TemporaryPath};
use crate::{Diagnostic, Reporter};

/// Whether `directory` has no entries, or does not exist.
pub fn is_empty_directory(directory: &Path) -> bool {
    !directory.read_dir().is_ok_and(|mut entries| entries.next().is_some())
}

/// Fails unless `directory` is new or empty, or `guard` allows overwriting.
pub fn check_new_directory(directory: &Path, guard: &OutputGuard) -> Result<(), OutputError> {
    OutputTarget::check_directory(directory)?;
    if is_empty_directory(directory) {
        return Ok(());
    }
    guard.require_overwrite(directory, "the directory is not empty")
}

/// Runs `generate` on a hidden subdirectory, then moves its files into `directory`.
///
/// Files of the same names are replaced, unless one is an input; other files stay, and
/// `reporter` gets a warning about them.
pub fn write_staged_directory<T, E: From<OutputError>>(
    directory: &Path,
    guard: &OutputGuard,
    reporter: &dyn Reporter,
    generate: impl FnOnce(&Path) -> Result<T, E>,
) -> Result<T, E> {
    let staging_directory = fs::create_dir_all(directory)
        .and_then(|()| TemporaryPath::create(directory, |path| fs::create_dir(path)))
        .map_err(|cause| OutputError::from(FileError::with_path(directory)(cause)))?
        .1;
    let value = generate(&staging_directory.0)?;
    let moved_count = move_files(&staging_directory.0, directory, guard)?;
    drop(staging_directory);
    if let other_count @ 1.. = list_files(directory).len().saturating_sub(moved_count) {
        let name = directory.display();
        let message = format!("{name} also holds {other_count} files that this run did not write");
        reporter.report(&Diagnostic::warning(message));
    }
    Ok(value)
}

/// The paths of the files below `root`, relative to it.
fn list_files(root: &Path) -> Vec<PathBuf> {
    let entries = WalkDir::new(root).into_iter().flatten();
    let files = entries.filter(|entry| !entry.file_type().is_dir());
    files.filter_map(|entry| Some(entry.path().strip_prefix(root).ok()?.to_owned())).collect()
}

fn move_files(source: &Path, directory: &Path, guard: &OutputGuard) -> Result<usize, OutputError> {
    let names = list_files(source);
    names.iter().try_for_each(|name| guard.check_replacement(&directory.join(name)))?;
    for name in &names {
        let destination = directory.join(name);
        fs::create_dir_all(destination.parent().unwrap_or(directory))
            .and_then(|()| fs::rename(source.join(name), &destination))
            .map_err(FileError::with_path(&destination))?;
    }
    AtomicFile::sync_directory(directory);
    Ok(names.len())
}
