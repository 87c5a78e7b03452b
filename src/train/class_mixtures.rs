//! The MUSAN paper's method: one mixture for each class, trained in this process or in jobs.

use std::collections::BTreeMap;
use std::fs;
use std::path::Path;

use super::em::{EmSettings, FrameSource, GmmAccumulator, Shard, accumulate_all, run_em};
use super::workspace::{JOB_VARIABLE, get_shard_path, write_json};
use super::{CachedFrames, Checkpoint, ClassUsage, Jobs, TrainError, Trainer};
use crate::Diagnostic;
use crate::corpus::Dataset;
use crate::files::FileError;
use crate::gmm::Gmm;
use crate::model::{Mixture, Model};

const FRAME_LIST: &str = "frames.json";
const STATISTICS_DIRECTORY: &str = "statistics";

impl Trainer<'_> {
    pub(super) fn train_class_mixtures(&self, dataset: &Dataset) -> Result<Model, TrainError> {
        let (classes, mut dataset) = (dataset.list_classes(), dataset.clone());
        if self.preset.paper_subsets {
            dataset.retain_paper_subsets();
        }
        self.check_classes(&dataset, &classes)?;
        // Reject invalid priors before training.
        self.preset.create_decision(&classes)?;

        let EmSettings { components, iterations, seed, .. } = self.preset.em;
        let method =
            format!("K={components}, {iterations} full-covariance EM iterations, seed {seed}");
        let mut notes = BTreeMap::from([("training".to_owned(), method)]);
        let mut mixtures = Vec::new();
        for class in classes {
            let (mut gmms, usage) = self.fit_class(&dataset, class, &[components])?;
            notes.insert(format!("data ({class})"), usage.to_string());
            mixtures.push(Mixture { name: class.to_owned(), gmm: gmms.remove(0) });
        }
        self.preset.create_model(mixtures, notes)
    }

    /// Reports the dataset's diagnostics, and requires two or more classes that all have recordings.
    pub(super) fn check_classes(
        &self,
        dataset: &Dataset,
        classes: &[&str],
    ) -> Result<(), TrainError> {
        self.reporter.report_all(&dataset.diagnostics);
        let message = match classes.iter().find(|class| !dataset.has_class(class)) {
            Some(class) => format!("no recording of {class} is left to train on"),
            None if classes.len() < 2 => format!("expected at least 2 classes, got {classes:?}"),
            None => return Ok(()),
        };
        Err(TrainError::from_message(dataset.path.display(), message))
    }

    /// Extracts the frames of `class` once, and trains a mixture for each of `component_counts`.
    pub(super) fn fit_class(
        &self,
        dataset: &Dataset,
        class: &str,
        component_counts: &[usize],
    ) -> Result<(Vec<Gmm>, ClassUsage), TrainError> {
        let recordings = dataset.list_class_recordings(class);
        let (result, usage) = if let Some(workspace) = &self.workspace {
            let (frames, usage) = self.cache_frames(workspace, class, &recordings)?;
            (self.fit_mixtures(&frames, Some(&frames), &usage, component_counts), usage)
        } else {
            let (frames, usage) = self.spool_frames(class, &recordings)?;
            (self.fit_mixtures(&frames, None, &usage, component_counts), usage)
        };
        match result {
            Err(TrainError::Gmm(cause)) => Err(TrainError::Class { class: usage.class, cause }),
            result => Ok((result?, usage)),
        }
    }

    /// Runs EM on all mixtures together, so that one job serves all of them. `cache` is `source`,
    /// if that is in the work directory.
    fn fit_mixtures(
        &self,
        source: &dyn FrameSource,
        cache: Option<&CachedFrames>,
        usage: &ClassUsage,
        component_counts: &[usize],
    ) -> Result<Vec<Gmm>, TrainError> {
        self.reporter.report_status(format_args!("{usage}"));
        let (class, iteration_count) = (&usage.class, self.preset.em.iterations);
        // The cache key omits the iteration count, so that a longer run resumes from a shorter one.
        let settings = EmSettings { iterations: 1, components: 1, ..self.preset.em };
        let (digest, mut path) = (cache.map(CachedFrames::compute_digest), None);
        if let (Some(workspace), Some(frames)) = (&self.workspace, cache) {
            let key = (&digest, &settings, component_counts);
            let directory = workspace.get_step_directory(class, "em", &key);
            write_json(&directory.join(FRAME_LIST), frames)?;
            path = Some(directory.join("mixtures"));
        }
        let initial = match path.as_deref().map(Checkpoint::read) {
            Some(Ok(saved)) if saved.header.iterations_done <= iteration_count => {
                let iteration = saved.header.iterations_done;
                let message = format!("{class}: resuming after iteration {iteration}");
                self.reporter.report(&Diagnostic::note(message));
                saved
            }
            _ => Checkpoint::initialise(source, digest, &settings, component_counts)?,
        };
        let Checkpoint { header, mixtures } = initial;
        let save_checkpoint = |mixtures: &[Gmm], iterations_done| {
            let checkpoint = header.create_checkpoint(mixtures.to_vec(), iterations_done);
            path.iter().try_for_each(|path| checkpoint.write(path)).map(|()| checkpoint)
        };
        let jobs = self.workspace.as_ref().and_then(|workspace| workspace.jobs.as_ref());
        let run_e_step = |mixtures: &[Gmm], iterations_done| {
            let checkpoint = save_checkpoint(mixtures, iterations_done)?;
            match (jobs, &path, cache) {
                (Some(jobs), Some(path), Some(frames)) => {
                    accumulate_in_jobs(jobs, &checkpoint, path, frames)
                }
                _ => Ok(accumulate_all(mixtures, source, Shard::WHOLE, &settings)?),
            }
        };
        let report_iteration = |components, iteration, log_likelihood: f64| {
            self.reporter.report_status(format_args!(
                "{class} K={components} iteration {iteration}: log-likelihood {log_likelihood:.4} a frame"
            ));
        };
        let iterations = header.iterations_done..iteration_count;
        let mixtures = run_em(mixtures, iterations, &settings, run_e_step, report_iteration)?;
        save_checkpoint(&mixtures, iteration_count)?;
        // Each job's statistics are twice the size of the mixtures, and are no longer needed.
        let directory = path.map(|path| path.with_file_name(STATISTICS_DIRECTORY));
        if let Some(directory) = directory.filter(|directory| directory.exists()) {
            fs::remove_dir_all(&directory).map_err(FileError::with_path(&directory))?;
        }
        Ok(mixtures)
    }
}

/// Runs the E step of `checkpoint`, which is saved at `path`, as a job array.
fn accumulate_in_jobs(
    jobs: &Jobs,
    checkpoint: &Checkpoint,
    path: &Path,
    frames: &CachedFrames,
) -> Result<Vec<GmmAccumulator>, TrainError> {
    let [list, directory] =
        [FRAME_LIST, STATISTICS_DIRECTORY].map(|name| path.with_file_name(name));
    fs::create_dir_all(&directory).map_err(FileError::with_path(&directory))?;
    // Each iteration has new names, as a network file system may serve stale bytes of a replaced file.
    let name = format!("{}.{JOB_VARIABLE}", checkpoint.header.iterations_done + 1);
    let output = directory.join(&name);
    let arguments =
        ["accumulate".as_ref(), path, &list, "--output".as_ref(), &output].map(Path::as_os_str);
    let is_done = |shard| checkpoint.has_statistics(frames, shard, &get_shard_path(&output, shard));
    jobs.run_array(&path.with_file_name(name + ".log"), &arguments, is_done)?;
    // Opening the directory invalidates such a file system's cache of missing files.
    fs::read_dir(&directory).map_err(FileError::with_path(&directory))?;
    let paths = Shard::list_all(jobs.count).map(|shard| get_shard_path(&output, shard));
    checkpoint.sum_statistics(&paths.collect::<Vec<_>>())?.into_accumulators()
}
