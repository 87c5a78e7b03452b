//! A background thread that receives a batch's finished files in groups, to sync them together.

use std::io;
use std::sync::{Arc, Condvar, Mutex, MutexGuard, PoisonError};
use std::thread::JoinHandle;
use std::time::Duration;

const MAX_GROUP_FILE_COUNT: usize = 1024;
/// A group that is not full is processed after this time.
const GROUP_TIMEOUT: Duration = Duration::from_millis(500);
/// Two groups of open files exist at once; the other descriptors are left to the workers.
const DESCRIPTORS_PER_GROUP_FILE: usize = 8;

struct Group<T> {
    items: Vec<T>,
    file_count: usize,
    is_closed: bool,
}

struct Shared<T> {
    group: Mutex<Group<T>>,
    changed: Condvar,
    max_file_count: usize,
}

impl<T> Shared<T> {
    fn lock_group(&self) -> MutexGuard<'_, Group<T>> {
        self.group.lock().unwrap_or_else(PoisonError::into_inner)
    }

    fn close(&self) {
        self.lock_group().is_closed = true;
        self.changed.notify_all();
    }

    /// Waits for the next group, and returns it with whether it is the last.
    fn take_group(&self) -> (Vec<T>, bool) {
        let is_filling =
            |group: &mut Group<T>| group.file_count < self.max_file_count && !group.is_closed;
        let result = self.changed.wait_timeout_while(self.lock_group(), GROUP_TIMEOUT, is_filling);
        let (mut group, _) = result.unwrap_or_else(PoisonError::into_inner);
        group.file_count = 0;
        self.changed.notify_all();
        (std::mem::take(&mut group.items), group.is_closed)
    }
}

/// Unblocks the producers if the thread panics.
struct CloseOnDrop<T>(Arc<Shared<T>>);

impl<T> Drop for CloseOnDrop<T> {
    fn drop(&mut self) {
        self.0.close();
    }
}

/// A bounded queue of items that hold open files. Dropping it processes the remaining items.
pub(crate) struct SyncQueue<T, E> {
    shared: Arc<Shared<T>>,
    thread: Option<JoinHandle<Vec<E>>>,
}

impl<T: Send + 'static, E: Send + 'static> SyncQueue<T, E> {
    /// Starts the thread. `process_group` gets the items in order and returns their errors.
    pub fn start(
        mut process_group: impl FnMut(Vec<T>) -> Vec<E> + Send + 'static,
    ) -> io::Result<Self> {
        let shared = Arc::new(Shared {
            group: Mutex::new(Group { items: Vec::new(), file_count: 0, is_closed: false }),
            changed: Condvar::new(),
            max_file_count: (get_open_file_limit() / DESCRIPTORS_PER_GROUP_FILE)
                .clamp(1, MAX_GROUP_FILE_COUNT),
        });
        let consumer = CloseOnDrop(shared.clone());
        let thread = std::thread::Builder::new().spawn(move || {
            let mut errors = Vec::new();
            loop {
                let (items, is_last) = consumer.0.take_group();
                if !items.is_empty() {
                    errors.extend(process_group(items));
                }
                if is_last {
                    return errors;
                }
            }
        })?;
        Ok(Self { shared, thread: Some(thread) })
    }

    /// Adds an item that holds `file_count` open files. Blocks while the current group is full.
    pub fn push(&self, item: T, file_count: usize) {
        let Shared { changed, max_file_count, .. } = &*self.shared;
        let is_full =
            |group: &mut Group<T>| group.file_count >= *max_file_count && !group.is_closed;
        let result = changed.wait_while(self.shared.lock_group(), is_full);
        let mut group = result.unwrap_or_else(PoisonError::into_inner);
        group.items.push(item);
        group.file_count += file_count;
        if is_full(&mut group) {
            changed.notify_all();
        }
    }

    /// Processes the remaining items, and returns the errors of all groups.
    pub fn finish(mut self) -> Vec<E> {
        self.shared.close();
        let result = self.thread.take().map_or(Ok(Vec::new()), JoinHandle::join);
        result.unwrap_or_else(|panic| std::panic::resume_unwind(panic))
    }
}

impl<T, E> Drop for SyncQueue<T, E> {
    fn drop(&mut self) {
        self.shared.close();
        // The caller is already returning another error.
        self.thread.take().map(JoinHandle::join);
    }
}

#[cfg(unix)]
fn get_descriptor_limits() -> Option<libc::rlimit> {
    let mut limits = libc::rlimit { rlim_cur: 0, rlim_max: 0 };
    // SAFETY: the pointer refers to an initialised `rlimit`.
    (unsafe { libc::getrlimit(libc::RLIMIT_NOFILE, &mut limits) } == 0).then_some(limits)
}

fn get_open_file_limit() -> usize {
    #[cfg(unix)]
    if let Some(limits) = get_descriptor_limits() {
        return limits.rlim_cur.try_into().unwrap_or(usize::MAX);
    }
    usize::MAX
}

/// Raises the process's soft limit on open files, so that a batch syncs in fewer, larger groups.
#[cfg(unix)]
pub fn raise_open_file_limit() {
    let Some(mut limits) = get_descriptor_limits() else { return };
    let requested = (MAX_GROUP_FILE_COUNT * DESCRIPTORS_PER_GROUP_FILE) as libc::rlim_t;
    limits.rlim_cur = limits.rlim_cur.max(requested.min(limits.rlim_max));
    // SAFETY: the pointer refers to an initialised `rlimit`. A failure only keeps groups small.
    unsafe { libc::setrlimit(libc::RLIMIT_NOFILE, &limits) };
}
