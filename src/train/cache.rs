//! Caches each recording's training frames in a file, which is valid while audio and settings match.

use std::io::Write;
use std::ops::Range;
use std::path::PathBuf;

use serde::{Deserialize, Serialize};

use super::class_frames::{DEFAULT_SUBSAMPLE, subsample_frames};
use super::em::Shard;
use super::workspace::{JOB_VARIABLE, compute_digest, read_container, write_json};
use super::{CachedFrames, ClassUsage, Preset, TrainError, Trainer, Workspace};
use crate::Diagnostic;
use crate::audio::{ReadOptions, Source};
use crate::corpus::Recording;
use crate::detect::AudioResult;
use crate::files::{AtomicFile, FileError};
use crate::parallel::for_each_in_order;
use gmmvad_core::internal::container::{self, Arrays};

/// `recordings.json`: the recordings of a class, and every setting that their frames depend on.
#[derive(Serialize, Deserialize)]
pub(crate) struct FeatureTask {
    preset: Preset,
    #[serde(flatten)]
    options: ReadOptions,
    entries: Vec<CacheEntry>,
}

#[derive(Serialize, Deserialize)]
struct CacheEntry {
    source: Source,
    spans: Vec<Range<f64>>,
    /// Depends only on the source and the settings, so that modified audio replaces its old frames.
    file: PathBuf,
    /// The fingerprint of the audio file before it was read.
    stamp: String,
}

/// The header of a cache file, whose only array is the frames.
#[derive(Serialize, Deserialize)]
struct CacheHeader {
    stamp: String,
    duration: f64,
    warnings: Vec<Diagnostic>,
    voiced_count: usize,
    frame_count: usize,
    checksum: u32,
}

/// Returns a digest of the size and timestamps of a regular file.
fn compute_fingerprint(source: &Source) -> Option<String> {
    let metadata = source.get_path()?.metadata().ok().filter(std::fs::Metadata::is_file)?;
    // A copy can preserve the modification time, but not the change time.
    #[cfg(unix)]
    let change_time = {
        use std::os::unix::fs::MetadataExt;
        (metadata.ctime(), metadata.ctime_nsec())
    };
    #[cfg(not(unix))]
    let change_time = format!("{:?}", metadata.created().ok());
    Some(compute_digest(&(metadata.len(), format!("{:?}", metadata.modified().ok()?), change_time)))
}

impl CacheEntry {
    /// Returns the header and length of the file, if it is intact and up to date.
    fn read_header(&self) -> Option<(CacheHeader, usize)> {
        let result = read_container(&self.file, "frames", |header, _, len| Ok((header, len)));
        result.ok().filter(|(header, _): &(CacheHeader, _)| header.stamp == self.stamp)
    }

    /// Extracts the frames and writes the file. Returns its header and length.
    fn write_frames(
        &self,
        trainer: &Trainer,
        step: usize,
    ) -> Result<(CacheHeader, usize), TrainError> {
        let AudioResult { value: (values, voiced_count), duration, warnings } = trainer
            .extract_voiced_frames(&self.source, &self.spans)?
            .map(|rows| (subsample_frames(&rows, step), rows.len()));
        let (stamp, frame_count) = (self.stamp.clone(), voiced_count.div_ceil(step));
        let checksum = crc32fast::hash(bytemuck::cast_slice(&values));
        let header = CacheHeader { stamp, duration, warnings, voiced_count, frame_count, checksum };
        let mut arrays = Arrays::default();
        arrays.insert("frames".to_owned(), &values);
        let bytes = container::encode(&header, &arrays);
        let mut file = AtomicFile::create(&self.file)?;
        file.write_all(&bytes).map_err(FileError::with_path(&self.file))?;
        // No sync is needed: an entry that fails its checksum is recomputed.
        file.commit_unsynced()?;
        Ok((header, bytes.len()))
    }
}

impl FeatureTask {
    /// Caches the missing entries of one shard of the task file at `path`.
    #[cfg(feature = "cli")]
    pub fn run_shard(
        path: &std::path::Path,
        shard: Shard,
        allow_commands: bool,
        reporter: &dyn crate::Reporter,
    ) -> Result<(), TrainError> {
        let task: Self = super::workspace::read_json(path)?;
        let options = ReadOptions { allow_commands, ..task.options };
        task.fill_cache(&Trainer::new(task.preset.clone(), options, reporter)?, shard, |_, _| {})
    }

    fn new(
        trainer: &Trainer,
        workspace: &Workspace,
        recordings: &[&Recording],
        subsample: usize,
    ) -> Self {
        // Settings that do not affect the frames are reset, so that they do not change the key.
        let Preset { em, priors, rules, paper_subsets, .. } = Preset::default();
        let subsample = Some(subsample);
        let preset =
            Preset { em, priors, rules, paper_subsets, subsample, ..trainer.preset.clone() };
        let options = ReadOptions { allow_commands: false, ..trainer.options };
        let directory =
            workspace.directory.join("features").join(compute_digest(&(&preset, &options)));
        let create_entry = |recording: &&Recording| {
            let (mut source, mut spans) = (recording.input.source.clone(), recording.list_spans());
            source.make_path_absolute();
            // JSON has no infinity.
            spans.iter_mut().for_each(|span| span.end = span.end.min(1e9));
            // A path that is not UTF-8 has no JSON form, but has a lossless `Debug` form.
            let file = directory.join(compute_digest(&(format!("{source:?}"), &spans)));
            let stamp = compute_fingerprint(&source).unwrap_or_else(|| workspace.run_id.clone());
            CacheEntry { source, spans, file, stamp }
        };
        Self { entries: recordings.iter().map(create_entry).collect(), preset, options }
    }

    /// Writes the missing entries of `shard`, and passes all of its entries to `consume` in order.
    fn fill_cache(
        &self,
        trainer: &Trainer,
        shard: Shard,
        mut consume: impl FnMut(&CacheEntry, (CacheHeader, usize)),
    ) -> Result<(), TrainError> {
        let entries = &self.entries[shard.get_range(self.entries.len())];
        let load_entry = |index: usize| match entries[index].read_header() {
            Some(header) => Ok(header),
            None => entries[index].write_frames(trainer, self.preset.subsample.unwrap_or(1)),
        };
        for_each_in_order(entries.len(), 64, load_entry, |index, result| {
            result.map(|header| consume(&entries[index], header))
        })
    }
}

impl Trainer<'_> {
    /// Caches the subsampled voiced frames of `recordings` in `workspace`.
    pub(super) fn cache_frames(
        &self,
        workspace: &Workspace,
        class: &str,
        recordings: &[&Recording],
    ) -> Result<(CachedFrames, ClassUsage), TrainError> {
        let mut subsample = self.preset.subsample.unwrap_or(DEFAULT_SUBSAMPLE);
        loop {
            let task = FeatureTask::new(self, workspace, recordings, subsample);
            self.run_feature_jobs(workspace, class, &task)?;
            let mut frames = CachedFrames::new(self.plan.get_dim());
            let mut usage = ClassUsage { class: class.to_owned(), subsample, ..Default::default() };
            task.fill_cache(self, Shard::WHOLE, |entry, (header, file_len)| {
                let CacheHeader { duration, warnings, frame_count, checksum, .. } = header;
                let voiced_count = AudioResult { value: header.voiced_count, duration, warnings };
                self.record_usage(&mut usage, recordings.len(), voiced_count);
                usage.frame_count += frame_count;
                // Only the container's checksum follows the frames.
                let end_offset = (file_len - size_of::<u32>()) as u64;
                frames.push_chunk(entry.file.clone(), end_offset, frame_count, checksum);
            })?;
            // A small class is read again with a lower factor.
            if self.preset.subsample.is_some() || usage.select_subsample() >= subsample {
                return Ok((frames, usage));
            }
            subsample = usage.select_subsample();
        }
    }

    fn run_feature_jobs(
        &self,
        workspace: &Workspace,
        class: &str,
        task: &FeatureTask,
    ) -> Result<(), TrainError> {
        let Some(jobs) = &workspace.jobs else { return Ok(()) };
        let files: Vec<_> = task.entries.iter().map(|entry| entry.file.to_string_lossy()).collect();
        let path = workspace.get_step_directory(class, "features", &files).join("recordings.json");
        write_json(&path, task)?;
        let mut arguments = vec!["features".as_ref(), path.as_os_str()];
        if self.options.allow_commands {
            arguments.push("--allow-commands".as_ref());
        }
        let is_done = |shard: Shard| {
            let entries = &task.entries[shard.get_range(files.len())];
            entries.iter().all(|entry| entry.read_header().is_some())
        };
        jobs.run_array(&path.with_file_name(format!("{JOB_VARIABLE}.log")), &arguments, is_done)
    }
}
