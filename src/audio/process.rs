//! Child processes that produce audio: `wav.scp` commands and ffmpeg.

use std::fs::File;
use std::io::{self, PipeReader, Read, Seek, SeekFrom};
use std::process::{Child, Command, Stdio};

use super::error::DecodeError;
use super::stream::ByteStream;

/// A child with more unread output than this has not exited, and is not waited for.
const MAX_DRAIN_BYTES: u64 = 4096;

/// The length of the end of standard error that is searched for messages.
const MAX_LOG_TAIL_BYTES: u64 = 4096;

/// A running child process. Dropping it kills the child.
pub(super) struct Process {
    name: &'static str,
    child: Child,
    output: PipeReader,
    /// Standard error. It is a file, since an unread pipe would fill and block the child.
    log: File,
}

impl Process {
    /// Runs a `wav.scp` command in the system's shell, as Kaldi does.
    pub fn spawn_shell(line: &str) -> io::Result<(Self, ByteStream)> {
        let (shell, flag) = if cfg!(windows) { ("cmd", "/C") } else { ("sh", "-c") };
        let mut command = Command::new(shell);
        command.args([flag, line]).stdin(Stdio::null());
        Self::spawn_command("the command", command)
    }

    /// Starts `command`, and returns its standard output. Errors call it `name`.
    pub fn spawn_command(
        name: &'static str,
        mut command: Command,
    ) -> io::Result<(Self, ByteStream)> {
        let (output, write_end) = io::pipe()?;
        let stream = ByteStream::from_pipe(output.try_clone()?);
        let log = tempfile::tempfile()?;
        let child = command.stdout(write_end).stderr(log.try_clone()?).spawn()?;
        Ok((Self { name, child, output, log }, stream))
    }

    /// Waits for the child, and returns an error with its last message if it failed.
    pub fn wait_for_success(&mut self) -> Result<(), DecodeError> {
        io::copy(&mut self.output, &mut io::sink())?;
        let status = self.child.wait()?;
        if status.success() {
            return Ok(());
        }
        let message = self.read_last_messages()?.pop().map_or_default(|line| format!(": {line}"));
        Err(DecodeError::Invalid(format!("{} failed ({status}){message}", self.name)))
    }

    /// Returns the child's failure, if it has exited with one.
    pub fn get_failure(&mut self) -> Option<DecodeError> {
        let mut unread = (&mut self.output).take(MAX_DRAIN_BYTES);
        let byte_count = io::copy(&mut unread, &mut io::sink()).ok()?;
        if byte_count < MAX_DRAIN_BYTES { self.wait_for_success().err() } else { None }
    }

    /// Returns whether the child has written to standard error.
    pub fn has_messages(&self) -> io::Result<bool> {
        Ok(self.log.metadata()?.len() > 0)
    }

    /// Returns the last lines of standard error. The child must have exited.
    pub fn read_last_messages(&mut self) -> io::Result<Vec<String>> {
        let byte_count = self.log.metadata()?.len();
        self.log.seek(SeekFrom::Start(byte_count.saturating_sub(MAX_LOG_TAIL_BYTES)))?;
        let mut tail = Vec::new();
        self.log.read_to_end(&mut tail)?;
        Ok(String::from_utf8_lossy(&tail)
            .lines()
            .map(str::trim)
            .filter(|line| !line.is_empty() && !line.starts_with("Last message repeated"))
            .map(str::to_owned)
            .collect())
    }
}

impl Drop for Process {
    fn drop(&mut self) {
        // Either call fails only if the child has already exited.
        let _ = self.child.kill();
        let _ = self.child.wait();
    }
}
