//! Concatenates a corpus's clips into recordings whose labels are known by construction.

use std::path::Path;

use rand::SeedableRng;
use rand::seq::SliceRandom;
use rand_xoshiro::Xoshiro256Plus;

use super::{SAMPLE_RATE, Scene, write_scenes};
use crate::audio::{MonoReader, ReadOptions};
use crate::corpus::{CorpusError, Dataset, Recording, check_label_ends};
use crate::labels::Segment;
use crate::{Diagnostic, Reporter};

const MAX_CLIP_SECONDS: f64 = 15.0;
const CLIPS_PER_FILE: usize = 8;

/// Writes `joined-N.wav` files and their `reference.csv` into a new or empty `directory`, and
/// returns the file count.
///
/// Each recording contributes its first 15 seconds, in an order shuffled by `seed`. A whole clip is
/// labelled with its class, pauses included.
pub fn join_clips(
    corpus: &Dataset,
    directory: &Path,
    seed: u64,
    options: &ReadOptions,
    reporter: &dyn Reporter,
) -> Result<usize, CorpusError> {
    let mut recordings: Vec<&Recording> = corpus.recordings.iter().collect();
    recordings.shuffle(&mut Xoshiro256Plus::seed_from_u64(seed));
    let files: Vec<&[&Recording]> = recordings.chunks(CLIPS_PER_FILE).collect();
    let join_file = |index: usize| {
        let (mut samples, mut segments, mut warnings) = (Vec::new(), Vec::new(), Vec::new());
        for recording in files[index] {
            let start = samples.len();
            samples.extend(read_clip(recording, options, &mut warnings)?);
            let [start, end] =
                [start, samples.len()].map(|index| index as f64 / f64::from(SAMPLE_RATE));
            segments.push(Segment::new(start, end, recording.get_class()));
        }
        Ok((Scene { samples, segments }, warnings))
    };
    write_scenes(directory, "joined", files.len(), join_file, reporter).map(|()| files.len())
}

/// Reads up to `MAX_CLIP_SECONDS` of the first span of `recording`, and appends to `warnings`.
pub(super) fn read_clip(
    recording: &Recording,
    options: &ReadOptions,
    warnings: &mut Vec<Diagnostic>,
) -> Result<Vec<f32>, CorpusError> {
    let span = recording.list_spans().first().cloned().unwrap_or(0.0..f64::INFINITY);
    let [start, end] = [span.start, span.end.min(span.start + MAX_CLIP_SECONDS)]
        .map(|time| (time * f64::from(SAMPLE_RATE)) as usize);
    let mut reader = MonoReader::open(&recording.input.source, SAMPLE_RATE, options)?;
    let (mut clip, mut read_count) = (Vec::new(), 0);
    while read_count < end
        && let Some(block) = reader.next_block()?
    {
        clip.extend(block.iter().take(end - read_count).skip(start.saturating_sub(read_count)));
        read_count += block.len();
    }
    let labels = [Segment::new(span.start, span.start, recording.get_class())];
    check_label_ends(&recording.input.source, &labels, reader.get_duration())?;
    warnings.extend_from_slice(reader.get_warnings());
    Ok(clip)
}
