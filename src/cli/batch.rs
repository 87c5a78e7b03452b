//! Processes recordings on all cores, in input order. A failed recording does not stop the rest.

use std::cell::LazyCell;
use std::collections::HashSet;
use std::path::{Path, PathBuf};

use anyhow::ensure;

use super::destination::OverwriteOption;
use super::progress::Console;
use crate::Reporter;
use crate::audio::{
    Input, ReadOptions, collect_inputs, collect_inputs_except, get_table_paths, is_data_directory,
};
use crate::detect::AudioResult;
use crate::output::{OutputGuard, OwnOutputs};
use crate::parallel::{Shard, for_each_in_order};

#[derive(clap::Args)]
pub struct AudioInputs {
    /// Audio files, directories, lists (.txt), wav.scp files, Kaldi data directories, or - for standard input
    #[arg(required = true, value_name = "AUDIO")]
    audio: Vec<PathBuf>,
    /// Take only the Jth of N runs of the recordings, as one job of an array
    #[arg(long, value_name = "J/N")]
    shard: Option<Shard>,
    #[command(flatten)]
    overwrite: OverwriteOption,
    #[command(flatten, next_help_heading = "Reading audio")]
    pub read: ReadOptions,
}

impl AudioInputs {
    pub fn collect_batch(&self) -> anyhow::Result<Batch> {
        Ok(self.select_shard(collect_inputs(&self.audio)?))
    }

    /// Reads a data directory as whole recordings if `output` is its `segments` file, so that a run
    /// does not read its own output.
    pub fn ignore_segments_at(&mut self, output: &Path) {
        let Ok(output) = output.canonicalize() else { return };
        for argument in &mut self.audio {
            if is_data_directory(argument)
                && argument.join("segments").canonicalize().is_ok_and(|path| path == output)
            {
                argument.push("wav.scp");
            }
        }
    }

    /// The batch without the audio that earlier runs wrote to `output`.
    pub fn collect_batch_except_outputs(&self, output: &Path) -> anyhow::Result<Batch> {
        let own_outputs = LazyCell::new(|| OwnOutputs::find(output));
        let arguments: HashSet<&Path> = self.audio.iter().map(PathBuf::as_path).collect();
        let mut skipped_arguments = HashSet::new();
        let inputs = collect_inputs_except(&self.audio, |path| {
            let is_output = own_outputs.as_ref().is_ok_and(|outputs| outputs.contains(path));
            skipped_arguments.extend(arguments.get(path).copied().filter(|_| is_output));
            is_output
        })?;
        if let Err(error) = &*own_outputs {
            anyhow::bail!(crate::format_error_chain(error));
        }
        let name = output.display();
        ensure!(
            !inputs.is_empty(),
            "{name}: an earlier output here is also an input, and there is no other; choose another output path"
        );
        if !skipped_arguments.is_empty() {
            let count = skipped_arguments.len();
            Console::new().print_line(format_args!(
                "note: skipped inputs that are earlier outputs in {name}: {count}"
            ));
        }
        let mut batch = self.select_shard(inputs);
        batch.arguments.retain(|argument| !skipped_arguments.contains(argument.as_path()));
        Ok(batch)
    }

    fn select_shard(&self, mut other_shards: Vec<Input>) -> Batch {
        let range = self.shard.unwrap_or(Shard::WHOLE).get_range(other_shards.len());
        let inputs = other_shards.drain(range).collect();
        Batch { inputs, other_shards, arguments: self.audio.clone(), overwrite: self.overwrite }
    }
}

pub struct Batch {
    pub inputs: Vec<Input>,
    other_shards: Vec<Input>,
    arguments: Vec<PathBuf>,
    overwrite: OverwriteOption,
}

/// How many recordings of a batch failed. Each has been reported.
#[must_use]
pub struct BatchSummary {
    failed_count: usize,
    total_count: usize,
}

impl Batch {
    /// A guard that protects everything that the batch reads, and `other_paths`.
    pub fn create_guard(&self, other_paths: &[impl AsRef<Path>]) -> OutputGuard {
        let inputs = self.inputs.iter().chain(&self.other_shards);
        let audio = inputs.flat_map(|input| input.source.list_files());
        let lists = self
            .arguments
            .iter()
            .flat_map(|argument| get_table_paths(argument).into_iter().chain([argument.clone()]));
        let paths = audio.chain(lists).chain(other_paths.iter().map(|path| path.as_ref().into()));
        self.overwrite.create_guard(paths)
    }

    /// Runs `work` on each input and passes the results to `consume`, whose failure ends the batch.
    /// Each thread may be `max_lead` results ahead.
    pub fn process_inputs<T: Send>(
        &self,
        max_lead: usize,
        work: impl Fn(&Input) -> anyhow::Result<AudioResult<T>> + Sync,
        mut consume: impl FnMut(&Input, AudioResult<T>) -> anyhow::Result<()>,
    ) -> anyhow::Result<BatchSummary> {
        let (console, total_count, mut failed_count) = (Console::new(), self.inputs.len(), 0);
        if total_count > 1 {
            console.start_task("recordings", total_count);
        }
        for_each_in_order(
            total_count,
            max_lead,
            |index| {
                let result = work(&self.inputs[index]);
                console.increment_progress();
                result
            },
            |index, result| {
                match result {
                    Ok(audio_result) => {
                        console.report_all(&audio_result.warnings);
                        console
                            .suspend_progress_bar(|| consume(&self.inputs[index], audio_result))?;
                    }
                    Err(error) if total_count == 1 => return Err(error),
                    Err(error) => {
                        console.print_line(format_args!("error: {error:#}"));
                        failed_count += 1;
                    }
                }
                Ok(())
            },
        )?;
        // With no result at all, an earlier output is kept instead of an empty one.
        ensure!(failed_count < total_count.max(1), "all {total_count} recordings failed");
        Ok(BatchSummary { failed_count, total_count })
    }
}

impl BatchSummary {
    /// The command's result, once its outputs are complete.
    pub fn check_failures(self) -> anyhow::Result<()> {
        let Self { failed_count, total_count } = self;
        ensure!(failed_count == 0, "{failed_count} of {total_count} recordings failed");
        Ok(())
    }
}
