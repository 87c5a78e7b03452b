//! Labelled audio generated from a corpus: augmented scenes, event mixtures and joined clips.

mod backgrounds;
mod channel;
mod conversation;
mod events;
mod filter;
mod join;
mod loader;
mod pools;
mod random;
mod room;
mod scene;
mod signal;
mod speech;
mod store;
mod synthetic;
mod voices;
mod whisper;
mod write;

use std::io;
use std::path::Path;

pub use events::mix_events;
use filter::Filters;
pub use join::join_clips;
use pools::ClipPools;
use random::SceneRng;
use write::write_scenes;

use crate::audio::ReadOptions;
use crate::corpus::{CorpusError, Dataset};
use crate::labels::{Segment, excerpt_segments};
use crate::{Diagnostic, Reporter};

/// The sample rate of scenes.
pub const SAMPLE_RATE: u32 = 16_000;
/// The duration of a scene.
pub const SCENE_SECONDS: f64 = 16.0;
/// The labels of a scene's segments.
pub const TRACKS: [&str; 2] = ["speech", "music"];

const SECOND: usize = SAMPLE_RATE as usize;
const SCENE_LEN: usize = SCENE_SECONDS as usize * SECOND;
/// The samples in one frame of labels.
const FRAME_LEN: usize = SECOND / 100;
const SCENE_FRAMES: usize = SCENE_LEN / FRAME_LEN;

/// Generated audio, with labels that are known by construction.
#[derive(Debug, Clone, PartialEq)]
pub struct Scene {
    /// Mono samples at [`SAMPLE_RATE`].
    pub samples: Vec<f32>,
    /// The labelled segments, which may overlap.
    pub segments: Vec<Segment>,
}

/// A corpus's speech, music and noise, loaded for mixing.
pub struct Mixer {
    seed: u64,
    pools: ClipPools,
    filters: Filters,
    white_noise: Vec<f32>,
    /// Notes on recordings that were excluded, and the warnings of their audio.
    pub diagnostics: Vec<Diagnostic>,
}

/// The shared inputs and the random number generator of one scene.
struct SceneBuilder<'a> {
    pools: &'a ClipPools,
    filters: &'a Filters,
    white_noise: &'a [f32],
    rng: SceneRng,
    read_error: Option<io::Error>,
}

impl Mixer {
    /// Decodes `corpus` into a temporary file, on all of rayon's threads.
    pub fn new(corpus: &Dataset, seed: u64, options: &ReadOptions) -> Result<Self, CorpusError> {
        let mut diagnostics = Vec::new();
        let pools = ClipPools::from_corpus(corpus, seed, options, &mut diagnostics)?;
        let mut rng = SceneRng::new(seed, "white", 0);
        let white_noise = (0..4 * SCENE_LEN).map(|_| rng.draw_normal()).collect();
        Ok(Self { seed, pools, filters: Filters::new(), white_noise, diagnostics })
    }

    /// Returns the scene at `index`, which depends only on the corpus and the seed.
    pub fn generate_scene(&self, index: usize) -> Result<Scene, CorpusError> {
        let rng = SceneRng::new(self.seed, "scene", index);
        SceneBuilder {
            pools: &self.pools,
            filters: &self.filters,
            white_noise: &self.white_noise,
            rng,
            read_error: None,
        }
        .build_scene()
        .map_err(|error| self.pools.store.locate_error(error).into())
    }

    /// Returns the scene at `index`, whole or cut into short recordings. Features are relative to
    /// their context, so a model must also train on recordings that have little of it.
    pub(crate) fn generate_recordings(&self, index: usize) -> Result<Vec<Scene>, CorpusError> {
        let (scene, mut rng) =
            (self.generate_scene(index)?, SceneRng::new(self.seed, "cuts", index));
        if !rng.draw_bool(0.2) {
            return Ok(vec![scene]);
        }
        let (mut recordings, mut remaining) = (Vec::new(), &scene.samples[..]);
        while let Some((samples, rest)) =
            remaining.split_at_checked(rng.draw_log_uniform(60.0, 500.0) as usize * FRAME_LEN)
        {
            let start = (SCENE_LEN - remaining.len()) as f64 / f64::from(SAMPLE_RATE);
            let end = start + samples.len() as f64 / f64::from(SAMPLE_RATE);
            let segments = excerpt_segments(&scene.segments, start..end, start);
            recordings.push(Scene { samples: samples.to_vec(), segments });
            remaining = rest;
        }
        Ok(recordings)
    }

    /// Writes the first `scene_count` scenes and their `reference.csv` into a new or empty
    /// `directory`.
    pub fn write_scenes(
        &self,
        directory: &Path,
        scene_count: usize,
        reporter: &dyn Reporter,
    ) -> Result<(), CorpusError> {
        write_scenes(
            directory,
            "scene",
            scene_count,
            |index| Ok((self.generate_scene(index)?, Vec::new())),
            reporter,
        )
    }
}

impl<'a> SceneBuilder<'a> {
    /// Returns `len` samples of Gaussian noise with unit variance.
    fn draw_white_noise(&mut self, len: usize) -> &'a [f32] {
        &self.white_noise[self.rng.draw_index(self.white_noise.len() - len)..][..len]
    }
}
