//! Named temporary files and directories, which are removed on drop and on a fatal signal.

use std::collections::BTreeSet;
use std::ffi::OsStr;
use std::fs;
use std::io;
use std::path::{Path, PathBuf};
use std::sync::{Mutex, MutexGuard, PoisonError};

const NAME_PREFIX: &str = ".gmmvad-";
const NAME_SUFFIX: &str = ".partial";

pub(super) struct Registry {
    paths: BTreeSet<PathBuf>,
    /// Runs before the first path is created, so that most runs start no signal thread.
    install_handler: Option<fn() -> io::Result<()>>,
}

static REGISTRY: Mutex<Registry> =
    Mutex::new(Registry { paths: BTreeSet::new(), install_handler: None });

/// The signal thread holds this lock from its cleanup until the process ends. Creating a directory
/// entry under the lock therefore cannot race with the cleanup.
pub(super) fn lock_registry() -> MutexGuard<'static, Registry> {
    REGISTRY.lock().unwrap_or_else(PoisonError::into_inner)
}

/// Whether `name` has the form of a [`TemporaryPath`]'s file name.
pub fn is_temporary_name(name: &OsStr) -> bool {
    name.to_str().is_some_and(|name| name.starts_with(NAME_PREFIX) && name.ends_with(NAME_SUFFIX))
}

/// A hidden file or directory that is removed on drop, unless it has been renamed.
#[derive(Debug)]
pub struct TemporaryPath(pub PathBuf);

impl TemporaryPath {
    /// Calls `create_entry` with an unused path in `directory`.
    pub fn create<T>(
        directory: &Path,
        create_entry: impl FnMut(&Path) -> io::Result<T>,
    ) -> io::Result<(T, Self)> {
        let mut registry = lock_registry();
        registry.install_handler.take().map_or(Ok(()), |install_handler| install_handler())?;
        let (entry, path) = tempfile::Builder::new()
            .prefix(NAME_PREFIX)
            .suffix(NAME_SUFFIX)
            .disable_cleanup(true)
            .make_in(directory, create_entry)?
            .into_parts();
        registry.paths.insert(path.to_path_buf());
        Ok((entry, Self(path.to_path_buf())))
    }

    /// Renames the entry to `destination`, replacing any file there.
    pub fn rename_to(self, destination: &Path) -> io::Result<()> {
        let mut registry = lock_registry();
        fs::rename(&self.0, destination)?;
        registry.paths.remove(&self.0);
        Ok(())
    }
}

impl Drop for TemporaryPath {
    fn drop(&mut self) {
        let mut registry = lock_registry();
        if registry.paths.remove(&self.0) {
            remove_entry(&self.0);
        }
    }
}

fn remove_entry(path: &Path) {
    // Neither a destructor nor the signal thread can report a failure.
    fs::remove_file(path).or_else(|_| fs::remove_dir_all(path)).ok();
}

/// Makes fatal signals remove every [`TemporaryPath`] before they end the process.
///
/// This changes process-wide signal handlers, so it is for a program's `main`. Signals that are
/// ignored, as under `nohup`, stay ignored.
#[cfg(all(unix, feature = "cli"))]
pub fn enable_signal_cleanup() {
    lock_registry().install_handler = Some(spawn_signal_thread);
}

#[cfg(all(unix, feature = "cli"))]
fn spawn_signal_thread() -> io::Result<()> {
    use signal_hook::consts::signal::*;

    let has_default_action = |&signal: &i32| {
        // SAFETY: all-zero bytes are a valid `sigaction`, and a null new action only queries.
        unsafe {
            let mut action: libc::sigaction = std::mem::zeroed();
            libc::sigaction(signal, std::ptr::null(), &mut action) == 0
                && action.sa_sigaction == libc::SIG_DFL
        }
    };
    let fatal = [SIGHUP, SIGINT, SIGQUIT, SIGTERM, SIGALRM, SIGUSR1, SIGUSR2, SIGXCPU, SIGXFSZ];
    let mut signals =
        signal_hook::iterator::Signals::new(fatal.into_iter().filter(has_default_action))?;
    let handle_signals = move || {
        for signal in &mut signals {
            let registry = lock_registry();
            registry.paths.iter().for_each(|path| remove_entry(path));
            signal_hook::low_level::emulate_default_handler(signal).ok();
        }
    };
    std::thread::Builder::new().spawn(handle_signals).map(drop)
}
