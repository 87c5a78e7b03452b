//! Scenes in which clips of any classes overlap.

use std::path::Path;

use super::join::read_clip;
use super::random::SceneRng;
use super::signal::{add_scaled, apply_gain, compute_rms, fade_edges, find_mask_runs, find_peak};
use super::{FRAME_LEN, SCENE_FRAMES, SCENE_LEN, Scene, write_scenes};
use crate::Reporter;
use crate::audio::ReadOptions;
use crate::corpus::{CorpusError, Dataset, Recording};
use crate::labels::{Segment, Spans};

/// A frame is labelled if its level is at least this fraction of the clip's maximum: -30 dB.
const MIN_RELATIVE_LEVEL: f32 = 0.0316;
/// Pauses of up to this many frames belong to the event.
const MAX_EVENT_GAP: usize = 99;

/// Writes `scene_count` scenes and their `reference.csv` into a new or empty `directory`.
///
/// A scene has two to five clips from `corpus`, of uniformly drawn classes, at random times and
/// levels over low-level noise. A clip is labelled where it is within 30 dB of its loudest frame,
/// and in pauses under a second.
pub fn mix_events(
    corpus: &Dataset,
    directory: &Path,
    scene_count: usize,
    seed: u64,
    options: &ReadOptions,
    reporter: &dyn Reporter,
) -> Result<(), CorpusError> {
    let classes: Vec<Vec<&Recording>> = corpus
        .list_classes()
        .into_iter()
        .map(|class| corpus.list_class_recordings(class))
        .collect();
    let generate_scene = |index| {
        let mut rng = SceneRng::new(seed, "events", index);
        let noise_gain = rng.draw_gain(-60.0, -45.0);
        let mut samples: Vec<f32> =
            (0..SCENE_LEN).map(|_| noise_gain * rng.draw_normal()).collect();
        let (mut segments, mut warnings) = (Vec::new(), Vec::new());
        for _ in 0..rng.draw_count(2, 5) {
            let Some(class) = classes.get(rng.draw_index(classes.len())) else { break };
            let recording = rng.draw_item(class);
            let clip = read_clip(recording, options, &mut warnings)?;
            segments.extend(add_event(clip, recording.get_class(), &mut rng, &mut samples));
        }
        let gain = rng.draw_gain(-20.0, -1.0) / find_peak(&samples);
        apply_gain(&mut samples, gain);
        Ok((
            Scene { samples, segments: Spans::to_segments(&Spans::group_by_class(&segments)) },
            warnings,
        ))
    };
    write_scenes(directory, "scene", scene_count, generate_scene, reporter)
}

/// Adds `clip` to `mix`, with its loudest frame within 6 dB of level 1, and returns its labels.
fn add_event(mut clip: Vec<f32>, class: &str, rng: &mut SceneRng, mix: &mut [f32]) -> Vec<Segment> {
    let levels: Vec<f32> = clip.chunks(FRAME_LEN).map(compute_rms).collect();
    let max_level = levels.iter().copied().fold(0.0, f32::max);
    if max_level < 1e-6 {
        return Vec::new();
    }
    let start_frame = rng.draw_index(SCENE_FRAMES - levels.len());
    fade_edges(&mut clip);
    add_scaled(&mut mix[start_frame * FRAME_LEN..], &clip, rng.draw_gain(-6.0, 6.0) / max_level);
    let is_audible: Vec<bool> =
        levels.iter().map(|level| *level >= MIN_RELATIVE_LEVEL * max_level).collect();
    let to_seconds = |frame: usize| (start_frame + frame) as f64 / 100.0;
    let runs = find_mask_runs(&is_audible, MAX_EVENT_GAP).into_iter();
    runs.map(|run| Segment::new(to_seconds(run.start), to_seconds(run.end), class)).collect()
}
