//! Writes generated scenes as a directory of WAV files with a `reference.csv`.

use std::collections::BTreeSet;
use std::path::Path;

use super::{SAMPLE_RATE, Scene};
use crate::audio::{SampleFormat, WavWriter};
use crate::corpus::CorpusError;
use crate::files::{AtomicFile, FileError, SyncQueue, write_atomically};
use crate::labels::{Format, Writer};
use crate::output::is_empty_directory;
use crate::parallel::for_each_in_order;
use crate::{Diagnostic, Reporter};

/// Writes the scenes that `generate_scene` returns, and reports each distinct warning once. The
/// reference is written last, and a failure removes the files already written.
pub(super) fn write_scenes(
    directory: &Path,
    prefix: &str,
    scene_count: usize,
    generate_scene: impl Fn(usize) -> Result<(Scene, Vec<Diagnostic>), CorpusError> + Sync,
    reporter: &dyn Reporter,
) -> Result<(), CorpusError> {
    if !is_empty_directory(directory) {
        return Err(CorpusError::from_message(
            directory,
            "the directory is not empty; specify a new one",
        ));
    }
    let queue = SyncQueue::start(|mut files: Vec<AtomicFile>| {
        let result = AtomicFile::sync_group(&mut Vec::from_iter(&mut files))
            .and_then(|()| files.into_iter().try_for_each(AtomicFile::commit_unsynced));
        Vec::from_iter(result.err())
    });
    let queue = queue.map_err(FileError::with_path(directory))?;
    let format_id = |index: usize| format!("{prefix}-{index:06}");
    let get_path = |id: &str| directory.join(id).with_extension("wav");
    let write_scene = |index: usize| {
        let (id, (Scene { samples, segments }, warnings)) =
            (format_id(index), generate_scene(index)?);
        let mut wav = WavWriter::create(&get_path(&id), SAMPLE_RATE, 1, SampleFormat::Int16)?;
        wav.write(&samples)?;
        queue.push(wav.into_file()?, 1);
        Ok::<_, CorpusError>((
            (id, samples.len() as f64 / f64::from(SAMPLE_RATE), segments),
            warnings,
        ))
    };
    let (mut references, mut reported) = (Vec::new(), BTreeSet::new());
    let result = for_each_in_order(scene_count, 64, write_scene, |index, scene| {
        let (reference, mut warnings) = scene?;
        warnings.retain(|warning| reported.insert(warning.clone()));
        reporter.report_all(&warnings);
        reporter.report_progress("writing scenes", index + 1, scene_count);
        references.push(reference);
        Ok::<_, CorpusError>(())
    });
    let commit_error = queue.finish().into_iter().next();
    let result = result.and(commit_error.map_or(Ok(()), |error| Err(error.into())));
    // The directory was empty, so this run created every file with one of these names.
    result.inspect_err(|_| {
        (0..scene_count).for_each(|index| drop(std::fs::remove_file(get_path(&format_id(index)))))
    })?;
    Ok(write_atomically(&directory.join("reference.csv"), |out| {
        let mut writer = Writer::new(out, Format::Csv);
        references
            .iter()
            .try_for_each(|(id, duration, segments)| writer.write(id, *duration, segments))?;
        writer.finish().map(drop)
    })?)
}
