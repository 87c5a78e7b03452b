//! Reading text, and writing files atomically and durably.

mod atomic;

mod sync_queue;
mod temporary;

use std::fs;
use std::io;
use std::path::{Path, PathBuf};

pub use atomic::AtomicFile;
pub(crate) use atomic::write_atomically;
pub(crate) use sync_queue::SyncQueue;
#[cfg(unix)]
pub(crate) use sync_queue::raise_open_file_limit;
#[cfg(all(unix, feature = "cli"))]
pub(crate) use temporary::enable_signal_cleanup;
pub(crate) use temporary::{TemporaryPath, is_temporary_name};

/// A file could not be read or written.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum FileError {
    /// A system call failed.
    #[error("cannot access {}", path.display())]
    Io {
        /// The file.
        path: PathBuf,
        /// The system's error.
        #[source]
        cause: io::Error,
    },
    /// The bytes are not text.
    #[error("{}: not text in UTF-8 or UTF-16; save it as UTF-8", .0.display())]
    NotText(PathBuf),
}

impl FileError {
    /// For `map_err`: attaches `path` to an I/O error.
    pub(crate) fn with_path(path: &Path) -> impl Fn(io::Error) -> Self + '_ {
        move |cause| Self::Io { path: path.to_owned(), cause }
    }
}

/// Reads a text file: UTF-8, or UTF-16 with a byte order mark.
pub(crate) fn read_text(path: &Path) -> Result<String, FileError> {
    decode_text(&fs::read(path).map_err(FileError::with_path(path))?, path)
}

/// Decodes bytes as [`read_text`] does; `path` names them in the error.
pub(crate) fn decode_text(bytes: &[u8], path: &Path) -> Result<String, FileError> {
    match encoding_rs::UTF_8.decode(bytes) {
        (text, _, false) => Ok(text.into_owned()),
        _ => Err(FileError::NotText(path.to_owned())),
    }
}

/// Returns whether the extension of `path` is one of `extensions`, in any letter case.
pub(crate) fn has_extension<'a>(
    path: &Path,
    extensions: impl IntoIterator<Item = &'a str>,
) -> bool {
    let Some(actual) = path.extension() else { return false };
    extensions.into_iter().any(|extension| actual.eq_ignore_ascii_case(extension))
}

/// Returns `name` as this platform's default file system compares it.
pub(crate) fn fold_file_name_case(name: &str) -> String {
    if cfg!(any(windows, target_os = "macos")) { name.to_lowercase() } else { name.to_owned() }
}

/// Creates an anonymous file for gigabytes of data, and returns it with its directory.
#[cfg(feature = "train")]
pub(crate) fn create_scratch_file() -> Result<(fs::File, PathBuf), FileError> {
    let create_in = |directory: PathBuf| {
        let file = tempfile::tempfile_in(&directory).map_err(FileError::with_path(&directory))?;
        Ok((file, directory))
    };
    // /tmp is often a RAM disk, and /var/tmp is not.
    if cfg!(unix) && std::env::var_os("TMPDIR").is_none() {
        return create_in("/var/tmp".into())
            .or_else(|_: FileError| create_in(std::env::temp_dir()));
    }
    create_in(std::env::temp_dir())
}
