//! The work directory of cached features and checkpoints, and the job arrays that write to it.

use std::ffi::OsStr;
use std::fs::{self, File, TryLockError};
use std::io::{self, Write};
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};
use std::time::SystemTime;

use serde::Serialize;
use serde::de::DeserializeOwned;
use twox_hash::XxHash3_64;

use super::TrainError;
use crate::audio::encode_file_name;
use crate::files::{FileError, is_temporary_name, write_atomically};
use crate::train::em::Shard;
use gmmvad_core::internal::container::{self, Arrays};

/// The placeholder for a job's number. Kaldi's `JOB` is too likely to be in a path.
pub(super) const JOB_VARIABLE: &str = "SHARD_NUMBER";

/// How features and statistics are distributed over jobs, which must share the file system.
#[derive(Debug, Clone)]
pub struct Jobs {
    /// A shell command that takes `NAME=FIRST:LAST LOG COMMAND...`, as Kaldi's `run.pl` does.
    pub launcher: String,
    /// The `gmmvad` executable that the jobs run.
    pub program: PathBuf,
    /// The number of jobs in each array; at least 1.
    pub count: u16,
}

/// A directory of cached features and EM checkpoints, locked for one run.
#[derive(Debug)]
pub struct Workspace {
    pub(super) directory: PathBuf,
    pub(super) jobs: Option<Jobs>,
    /// The fingerprint of audio that has no file, so that no other run reuses its features.
    pub(super) run_id: String,
    _lock: File,
}

impl Workspace {
    /// Creates and locks `directory`. Without `jobs`, this process does all the work.
    pub fn open(directory: &Path, jobs: Option<Jobs>) -> Result<Self, TrainError> {
        let to_error = FileError::with_path(directory);
        if let Some(jobs) = &jobs {
            gmmvad_core::internal::validate_range("nj", jobs.count, 1..=u16::MAX)?;
        }
        fs::create_dir_all(directory).map_err(&to_error)?;
        let lock = File::options().append(true).create(true).open(directory.join("gmmvad.lock"));
        let lock = lock.map_err(&to_error)?;
        // Other errors are ignored, as some cluster file systems do not support locks.
        if let Err(TryLockError::WouldBlock) = lock.try_lock() {
            let message = "another run is using this work directory";
            return Err(TrainError::from_message(directory.display(), message));
        }
        let directory = directory.canonicalize().map_err(&to_error)?;
        let walkers = ["features", "steps"].map(|name| walkdir::WalkDir::new(directory.join(name)));
        for entry in walkers.into_iter().flatten().flatten() {
            if is_temporary_name(entry.file_name()) {
                fs::remove_file(entry.path()).map_err(FileError::with_path(entry.path()))?;
            }
        }
        Ok(Self { directory, jobs, run_id: format!("{:?}", SystemTime::now()), _lock: lock })
    }

    /// Returns the directory of a step. `key` holds everything that its results depend on.
    pub(super) fn get_step_directory(
        &self,
        class: &str,
        name: &str,
        key: &impl Serialize,
    ) -> PathBuf {
        let name = format!("{}-{name}-{}", encode_file_name(class), compute_digest(key));
        self.directory.join("steps").join(name)
    }
}

/// Replaces [`JOB_VARIABLE`] in the file name of `path` with the number of `shard`.
pub(super) fn get_shard_path(path: &Path, shard: Shard) -> PathBuf {
    let name = path.file_name().unwrap_or_default().to_string_lossy();
    path.with_file_name(name.replace(JOB_VARIABLE, &shard.get_number().to_string()))
}

impl Jobs {
    /// Runs `gmmvad shard ARGUMENTS` as an array that covers every shard that is not done.
    pub(super) fn run_array(
        &self,
        log: &Path,
        arguments: &[&OsStr],
        is_done: impl Fn(Shard) -> bool,
    ) -> Result<(), TrainError> {
        let pending: Vec<Shard> =
            Shard::list_all(self.count).filter(|&shard| !is_done(shard)).collect();
        let (Some(&first), Some(last)) = (pending.first(), pending.last()) else { return Ok(()) };
        let status = Command::new("sh")
            .args(["-c", &format!("{} \"$@\"", self.launcher), "sh"])
            .arg(format!("{JOB_VARIABLE}={}:{}", first.get_number(), last.get_number()))
            .args([log, &self.program])
            .arg("shard")
            .args(arguments)
            .arg(format!("--shard={JOB_VARIABLE}/{}", self.count))
            .stdin(Stdio::null())
            .stdout(io::stderr())
            .status()
            .map_err(FileError::with_path("sh".as_ref()))?;
        if status.success() {
            return Ok(());
        }
        let shard = pending.into_iter().find(|&shard| !is_done(shard)).unwrap_or(first);
        Err(TrainError::Job { number: shard.get_number(), status, log: get_shard_path(log, shard) })
    }
}

/// Returns a cache key: the XXH3 hash of the package version and the JSON form of `value`.
pub(super) fn compute_digest(value: &impl Serialize) -> String {
    let mut bytes = env!("CARGO_PKG_VERSION").as_bytes().to_vec();
    serde_json::to_writer(&mut bytes, value).expect("cache keys hold no paths or fallible values");
    format!("{:016x}", XxHash3_64::oneshot(&bytes))
}

#[cfg(feature = "cli")]
pub(super) fn read_json<T: DeserializeOwned>(path: &Path) -> Result<T, TrainError> {
    serde_json::from_str(&crate::files::read_text(path)?)
        .map_err(|error| TrainError::from_message(path.display(), error.to_string()))
}

pub(super) fn write_json(path: &Path, value: &impl Serialize) -> Result<(), FileError> {
    write_atomically(path, |out| Ok(serde_json::to_writer(out, value)?))
}

/// Reads a file in the container format of models. `unpack` also receives its length in bytes.
pub(super) fn read_container<Header: DeserializeOwned, T>(
    path: &Path,
    kind: &str,
    unpack: impl FnOnce(Header, &Arrays, usize) -> Result<T, String>,
) -> Result<T, TrainError> {
    let bytes = crate::model::read_container(path)?;
    container::decode(&bytes)
        .map_err(String::from)
        .and_then(|(header, arrays)| unpack(header, &arrays, bytes.len()))
        .map_err(|message| {
            TrainError::from_message(path.display(), format!("cannot be read as {kind}: {message}"))
        })
}

pub(super) fn write_container(
    path: &Path,
    header: &impl Serialize,
    arrays: &Arrays,
) -> Result<(), TrainError> {
    Ok(write_atomically(path, |out| out.write_all(&container::encode(header, arrays)))?)
}
