//! Where a result goes: standard output, or a file that appears when it is complete.

use std::io::{self, Write};
use std::path::{Path, PathBuf};

use crate::files::AtomicFile;
use crate::output::{FileType, OutputGuard, OutputTarget};

#[derive(Clone, Copy, clap::Args)]
pub struct OverwriteOption {
    /// Replace a protected file, such as a recording or another recording's results; never an input
    #[arg(long, help_heading = None)]
    overwrite: bool,
}

impl OverwriteOption {
    pub fn create_guard(self, inputs: impl IntoIterator<Item: Into<PathBuf>>) -> OutputGuard {
        OutputGuard::new(inputs.into_iter().map(Into::into).collect(), self.overwrite)
    }
}

pub enum Destination {
    Stdout { out: io::BufWriter<io::Stdout>, ignores_broken_pipe: bool },
    File(AtomicFile),
}

impl Destination {
    /// Opens an output that is one file. No path, or `-`, is standard output.
    pub fn open(
        path: Option<&Path>,
        file_type: FileType,
        guard: &OutputGuard,
    ) -> anyhow::Result<Self> {
        Self::open_target(&OutputTarget::parse_file(path, file_type, guard)?, guard)
    }

    /// As [`open`](Self::open), where no path means no output.
    pub fn open_optional(
        path: Option<&Path>,
        file_type: FileType,
        guard: &OutputGuard,
    ) -> anyhow::Result<Option<Self>> {
        path.map(|path| Self::open(Some(path), file_type, guard)).transpose()
    }

    pub fn open_target(target: &OutputTarget, guard: &OutputGuard) -> anyhow::Result<Self> {
        match target {
            OutputTarget::Stdout => Ok(Self::Stdout {
                out: io::BufWriter::new(io::stdout()),
                ignores_broken_pipe: false,
            }),
            OutputTarget::File(path) | OutputTarget::Directory(path) => {
                guard.check_replacement(path)?;
                Ok(Self::File(AtomicFile::create(path)?))
            }
        }
    }

    /// Lets a job that also writes files complete them after a reader such as `head` has exited.
    pub fn ignore_broken_pipe(mut self) -> Self {
        if let Self::Stdout { ignores_broken_pipe, .. } = &mut self {
            *ignores_broken_pipe = true;
        }
        self
    }

    pub fn finish(mut self) -> anyhow::Result<()> {
        self.flush()?;
        match self {
            Self::Stdout { .. } => Ok(()),
            Self::File(file) => Ok(file.commit()?),
        }
    }

    /// Runs `action` on the writer, and names the destination in its error.
    fn run_on_writer(
        &mut self,
        action: impl FnOnce(&mut dyn Write) -> io::Result<()>,
    ) -> io::Result<()> {
        let (result, name) = match self {
            Self::Stdout { out, ignores_broken_pipe } => match action(out) {
                Err(cause) if *ignores_broken_pipe && cause.kind() == io::ErrorKind::BrokenPipe => {
                    return Ok(());
                }
                result => (result, Path::new("standard output")),
            },
            Self::File(file) => (action(file), file.get_path()),
        };
        result.map_err(|cause| io::Error::new(cause.kind(), format!("{}: {cause}", name.display())))
    }
}

impl Write for Destination {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        self.run_on_writer(|out| out.write_all(bytes)).map(|()| bytes.len())
    }

    fn flush(&mut self) -> io::Result<()> {
        self.run_on_writer(|out| out.flush())
    }
}
