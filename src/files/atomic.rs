//! Files that are complete or absent, also after a power failure.

use std::fs::{self, File};
use std::io::{self, BufWriter, Seek, SeekFrom, Write};
use std::path::{Path, PathBuf};

use super::temporary::lock_registry;
use super::{FileError, TemporaryPath};

/// An output that appears under its name only at [`commit`](Self::commit).
///
/// Dropping it leaves what was there before, and so does killing the process: on Linux's local file
/// systems it has no name until then. Devices and pipes are written directly.
#[derive(Debug)]
pub struct AtomicFile {
    writer: BufWriter<File>,
    staging_file: StagingFile,
    /// The path as given, for messages.
    path: PathBuf,
    /// The absolute path, with a final symbolic link resolved.
    destination: PathBuf,
}

/// Where an [`AtomicFile`]'s bytes are until it is committed.
#[derive(Debug)]
enum StagingFile {
    InPlace,
    Named(TemporaryPath),
    #[cfg(target_os = "linux")]
    Unnamed,
}

#[cfg(target_os = "linux")]
const DESCRIPTOR_DIRECTORY: &str = "/proc/self/fd";

fn open_staging_file(directory: &Path) -> io::Result<(File, StagingFile)> {
    #[cfg(target_os = "linux")]
    {
        use rustix::fs::{Mode, OFlags, open};
        use std::sync::LazyLock;
        static CAN_LINK: LazyLock<bool> =
            LazyLock::new(|| Path::new(DESCRIPTOR_DIRECTORY).exists());
        let flags = OFlags::TMPFILE | OFlags::RDWR | OFlags::CLOEXEC;
        if *CAN_LINK && let Ok(file) = open(directory, flags, Mode::from_raw_mode(0o666)) {
            return Ok((file.into(), StagingFile::Unnamed));
        }
    }
    if !directory.exists() {
        return Err(io::ErrorKind::NotFound.into());
    }
    let (file, path) = TemporaryPath::create(directory, |path| File::create_new(path))?;
    Ok((file, StagingFile::Named(path)))
}

impl AtomicFile {
    /// Starts writing `path`, creating its directory if necessary.
    pub fn create(path: &Path) -> Result<Self, FileError> {
        Self::open(path).map_err(FileError::with_path(path))
    }

    /// A seekable file under `TMPDIR` that never gets a name; read it back with
    /// [`flush_to_file`](Self::flush_to_file).
    pub fn create_anonymous() -> Result<Self, FileError> {
        let directory = std::env::temp_dir();
        let file = tempfile::tempfile_in(&directory).map_err(FileError::with_path(&directory))?;
        Ok(Self::wrap_in_place(file, &directory))
    }

    fn wrap_in_place(file: File, path: &Path) -> Self {
        let (writer, staging_file) = (BufWriter::new(file), StagingFile::InPlace);
        Self { writer, staging_file, path: path.to_owned(), destination: path.to_owned() }
    }

    fn open(path: &Path) -> io::Result<Self> {
        let existing = fs::metadata(path).ok();
        let destination = match &existing {
            Some(metadata) if !metadata.is_file() => {
                return Ok(Self::wrap_in_place(File::create(path)?, path));
            }
            // This replaces a link's target and keeps the link.
            Some(_) if path.is_symlink() => fs::canonicalize(path)?,
            _ => std::path::absolute(path)?,
        };
        let directory = get_parent(&destination);
        let (file, staging_file) = match open_staging_file(directory) {
            Err(error) if error.kind() == io::ErrorKind::NotFound => {
                let registry = lock_registry();
                fs::create_dir_all(directory)?;
                drop(registry);
                open_staging_file(directory)?
            }
            result => result?,
        };
        if let Some(metadata) = existing {
            file.set_permissions(metadata.permissions())?;
        }
        Ok(Self { writer: BufWriter::new(file), staging_file, path: path.to_owned(), destination })
    }

    /// The path that was given to [`create`](Self::create).
    pub fn get_path(&self) -> &Path {
        &self.path
    }

    /// Whether the bytes go directly to a device or a pipe, or to an anonymous file.
    pub fn is_in_place(&self) -> bool {
        matches!(self.staging_file, StagingFile::InPlace)
    }

    /// Flushes the buffer and returns the underlying file, which is readable unless it is a device
    /// or a pipe.
    pub fn flush_to_file(&mut self) -> Result<&File, FileError> {
        self.writer.flush().map_err(FileError::with_path(&self.path))?;
        Ok(self.writer.get_ref())
    }

    /// Syncs the finished file to storage, then gives it its name.
    pub fn commit(mut self) -> Result<(), FileError> {
        self.sync()?;
        let directory = (!self.is_in_place()).then(|| get_parent(&self.destination).to_owned());
        self.commit_unsynced()?;
        directory.inspect(|directory| Self::sync_directory(directory));
        Ok(())
    }

    fn sync(&mut self) -> Result<(), FileError> {
        let is_in_place = self.is_in_place();
        let file = self.flush_to_file()?;
        let result = if is_in_place { Ok(()) } else { file.sync_all() };
        ignore_unsupported(result).map_err(FileError::with_path(&self.path))
    }

    /// Syncs `files` to storage. On Linux a large group takes one `syncfs` for each file system.
    pub(crate) fn sync_group(files: &mut [&mut Self]) -> Result<(), FileError> {
        #[cfg(target_os = "linux")]
        {
            use std::os::unix::fs::MetadataExt;
            // `syncfs` also waits for other programs' data, which a few files do not justify.
            const MAX_INDIVIDUAL_SYNCS: usize = 16;
            if files.len() > MAX_INDIVIDUAL_SYNCS {
                let mut file_by_device = std::collections::BTreeMap::new();
                for file in files.iter_mut().filter(|file| !file.is_in_place()) {
                    let metadata = file.flush_to_file()?.metadata();
                    file_by_device
                        .insert(metadata.map_err(FileError::with_path(&file.path))?.dev(), file);
                }
                return file_by_device.values().try_for_each(|file| {
                    let result = rustix::fs::syncfs(file.writer.get_ref());
                    ignore_unsupported(result.map_err(Into::into))
                        .map_err(FileError::with_path(&file.path))
                });
            }
        }
        files.iter_mut().try_for_each(|file| file.sync())
    }

    /// Makes the names in `directory` durable, where the platform and its permissions allow that.
    pub(crate) fn sync_directory(directory: &Path) {
        // After a failure each file is still complete or absent.
        File::open(directory).and_then(|directory| directory.sync_all()).ok();
    }

    /// Gives the file its name without syncing it: for a file that is already synced, or a cache
    /// entry whose checksum reveals truncation.
    pub(crate) fn commit_unsynced(mut self) -> Result<(), FileError> {
        let attach_path = FileError::with_path(&self.path);
        self.writer.flush().map_err(&attach_path)?;
        let temporary_path = match self.staging_file {
            StagingFile::InPlace => return Ok(()),
            StagingFile::Named(path) => path,
            #[cfg(target_os = "linux")]
            StagingFile::Unnamed => {
                use rustix::fs::{AtFlags, CWD, linkat};
                let descriptor = std::os::fd::AsRawFd::as_raw_fd(self.writer.get_ref());
                let source = format!("{DESCRIPTOR_DIRECTORY}/{descriptor}");
                let link_to =
                    |path: &Path| Ok(linkat(CWD, &source, CWD, path, AtFlags::SYMLINK_FOLLOW)?);
                let registry = lock_registry();
                if link_to(&self.destination).is_ok() {
                    return Ok(());
                }
                drop(registry);
                // A link cannot replace a file, so that takes a rename as well.
                let directory = get_parent(&self.destination);
                TemporaryPath::create(directory, link_to).map_err(&attach_path)?.1
            }
        };
        temporary_path.rename_to(&self.destination).map_err(attach_path)
    }
}

fn get_parent(path: &Path) -> &Path {
    path.parent().unwrap_or(path)
}

/// Some network and FUSE file systems do not implement syncing.
fn ignore_unsupported(result: io::Result<()>) -> io::Result<()> {
    use io::ErrorKind::{InvalidInput, Unsupported};
    match result {
        Err(error) if matches!(error.kind(), InvalidInput | Unsupported) => Ok(()),
        result => result,
    }
}

impl Write for AtomicFile {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        self.writer.write(bytes)
    }

    fn flush(&mut self) -> io::Result<()> {
        self.writer.flush()
    }
}

impl Seek for AtomicFile {
    fn seek(&mut self, position: SeekFrom) -> io::Result<u64> {
        self.writer.seek(position)
    }
}

/// Writes `path` through `write_content`, completely or not at all, and syncs it.
pub fn write_atomically(
    path: &Path,
    write_content: impl FnOnce(&mut AtomicFile) -> io::Result<()>,
) -> Result<(), FileError> {
    let mut file = AtomicFile::create(path)?;
    write_content(&mut file).map_err(FileError::with_path(path))?;
    file.commit()
}
