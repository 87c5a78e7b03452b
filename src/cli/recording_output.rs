//! Outputs that have one file for each recording, and generated data sets.

use std::fmt::Debug;
use std::io::{self, Write};
use std::path::Path;

use twox_hash::XxHash3_64;

use super::destination::Destination;
use super::progress::Console;

use crate::audio::Input;
use crate::model::Model;
use crate::output::{
    OutputDirectory, OutputGuard, OutputKind, OutputTarget, is_empty_directory,
    write_staged_directory,
};

/// A digest of this version, the `model` and the other `settings` that outputs depend on.
pub fn hash_settings(model: Option<&Model>, settings: &impl Debug) -> String {
    let model_hash = model.map(|model| XxHash3_64::oneshot(&model.to_bytes()));
    let text = format!("{} {model_hash:?} {settings:?}", env!("CARGO_PKG_VERSION"));
    format!("{:016x}", XxHash3_64::oneshot(text.as_bytes()))
}

/// A directory with a file for each recording, or the one file of a single recording.
pub enum RecordingOutput {
    Single(OutputTarget, OutputGuard),
    Directory(OutputDirectory),
}

impl RecordingOutput {
    pub fn open(
        target: OutputTarget,
        kind: OutputKind,
        inputs: &[Input],
        guard: &OutputGuard,
    ) -> anyhow::Result<Self> {
        if let OutputTarget::Directory(path) = &target {
            let directory = OutputDirectory::open(path, kind, inputs, guard, &Console::new())?;
            return Ok(Self::Directory(directory));
        }
        target.get_file_path().map(|path| guard.check_replacement(path)).transpose()?;
        Ok(Self::Single(target, guard.clone()))
    }

    pub fn write_file(
        &self,
        id: &str,
        write_content: impl FnOnce(&mut dyn Write) -> io::Result<()>,
    ) -> anyhow::Result<()> {
        match self {
            Self::Single(target, guard) => {
                let mut out = Destination::open_target(target, guard)?;
                write_content(&mut out)?;
                out.finish()
            }
            Self::Directory(directory) => Ok(directory.write_file(id, |file| write_content(file))?),
        }
    }

    pub fn finish(self) -> anyhow::Result<()> {
        match self {
            Self::Single(..) => Ok(()),
            Self::Directory(directory) => Ok(directory.finish()?),
        }
    }
}

/// Runs `generate` directly on an empty `directory`, and else as [`write_staged_directory`] does.
pub fn write_data_set<T>(
    directory: &Path,
    guard: &OutputGuard,
    generate: impl FnOnce(&Path) -> anyhow::Result<T>,
) -> anyhow::Result<T> {
    if is_empty_directory(directory) {
        generate(directory)
    } else {
        write_staged_directory(directory, guard, &Console::new(), generate)
    }
}
