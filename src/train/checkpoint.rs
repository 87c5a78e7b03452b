//! The files of a sharded EM iteration: the mixtures, and their statistics on each shard.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};

use serde::{Deserialize, Serialize};
use siphasher::sip::SipHasher13;

use super::em::{self, EmSettings, FrameSource, GmmAccumulator, Shard};
use super::workspace::{read_container, write_container};
use super::{CachedFrames, TrainError};
use crate::gmm::Gmm;
use gmmvad_core::internal::container::Arrays;
use gmmvad_core::internal::{get_gmm, insert_gmm};

/// A class's mixtures, one for each K, between two iterations.
pub(crate) struct Checkpoint {
    pub(super) header: CheckpointHeader,
    pub(super) mixtures: Vec<Gmm>,
}

#[derive(Clone, Serialize, Deserialize)]
pub(super) struct CheckpointHeader {
    settings: EmSettings,
    pub iterations_done: usize,
    mixture_count: usize,
    /// The digest of the cached frames that the mixtures are trained on.
    frames: Option<String>,
}

/// The statistics of a [`Checkpoint`]'s mixtures on one or more shards.
pub(crate) struct ShardStatistics {
    origin: Origin,
    shards: BTreeSet<u16>,
    accumulators: Vec<GmmAccumulator>,
}

/// Statistics can be summed only if these digests and the shard count are equal.
#[derive(Clone, PartialEq, Serialize, Deserialize)]
struct Origin {
    mixtures: String,
    frames: String,
    shard_count: u16,
}

#[derive(Serialize, Deserialize)]
struct StatisticsHeader {
    origin: Origin,
    shards: BTreeSet<u16>,
    /// The frame count and total log-likelihood of each mixture.
    totals: Vec<(u64, f64)>,
}

impl CheckpointHeader {
    /// Returns a checkpoint of the same run after `iterations_done` iterations.
    pub fn create_checkpoint(&self, mixtures: Vec<Gmm>, iterations_done: usize) -> Checkpoint {
        Checkpoint { header: Self { iterations_done, ..self.clone() }, mixtures }
    }
}

impl Checkpoint {
    /// Initialises a mixture for each of `component_counts`. `frames` is the digest of `source`.
    pub(super) fn initialise(
        source: &dyn FrameSource,
        frames: Option<String>,
        settings: &EmSettings,
        component_counts: &[usize],
    ) -> Result<Self, TrainError> {
        let variants =
            component_counts.iter().map(|&components| EmSettings { components, ..*settings });
        variants.clone().try_for_each(|settings| settings.validate_for_source(source))?;
        let mixtures = variants.map(|settings| em::initialise_with_kmeans(source, &settings));
        let (settings, mixture_count) = (settings.clone(), component_counts.len());
        let header = CheckpointHeader { settings, iterations_done: 0, mixture_count, frames };
        Ok(Self { header, mixtures: mixtures.collect::<Result<_, _>>()? })
    }

    pub fn read(path: &Path) -> Result<Self, TrainError> {
        read_container(path, "mixtures", |header: CheckpointHeader, arrays, _| {
            header.settings.validate().map_err(|error| error.to_string())?;
            let mixtures =
                (0..header.mixture_count).map(|index| get_gmm(arrays, &index.to_string()));
            Ok(Self { mixtures: mixtures.collect::<Result<_, _>>()?, header })
        })
    }

    pub fn write(&self, path: &Path) -> Result<(), TrainError> {
        let mut arrays = Arrays::default();
        for (index, gmm) in self.mixtures.iter().enumerate() {
            insert_gmm(&mut arrays, &index.to_string(), gmm);
        }
        write_container(path, &self.header, &arrays)
    }

    /// Writes the statistics of one shard of the frames at `list_path`, unless `output` has them.
    #[cfg(feature = "cli")]
    pub fn accumulate_shard(
        &self,
        list_path: &Path,
        shard: Shard,
        output: &Path,
    ) -> Result<(), TrainError> {
        let frames = &CachedFrames::read(list_path)?;
        if self.header.frames != Some(frames.compute_digest()) {
            let message = "the mixtures were trained on other frames";
            return Err(TrainError::from_message(list_path.display(), message));
        }
        if self.has_statistics(frames, shard, output) {
            return Ok(());
        }
        let (origin, shards) = (self.compute_origin(frames, shard), [shard.get_number()].into());
        let accumulators =
            em::accumulate_all(&self.mixtures, frames, shard, &self.header.settings)?;
        ShardStatistics { origin, shards, accumulators }.write(output)
    }

    /// Returns whether `path` holds the statistics of exactly this shard of `frames`.
    pub(super) fn has_statistics(&self, frames: &CachedFrames, shard: Shard, path: &Path) -> bool {
        self.read_statistics(path).is_ok_and(|ShardStatistics { origin, shards, .. }| {
            origin == self.compute_origin(frames, shard) && shards == [shard.get_number()].into()
        })
    }

    /// Sums the statistics of these mixtures in `paths`, which is not empty. Shards must be disjoint.
    pub fn sum_statistics(&self, paths: &[PathBuf]) -> Result<ShardStatistics, TrainError> {
        let mut total = self.read_statistics(&paths[0])?;
        for path in &paths[1..] {
            let ShardStatistics { origin, shards, accumulators } = self.read_statistics(path)?;
            let reject = |message| Err(TrainError::from_message(path.display(), message));
            if origin != total.origin {
                let first_path = paths[0].display();
                return reject(format!(
                    "its frames or number of shards differ from {first_path}'s"
                ));
            }
            if let Some(shard) = shards.into_iter().find(|&shard| !total.shards.insert(shard)) {
                return reject(format!("shard {shard} is already counted"));
            }
            let mut pairs = total.accumulators.iter_mut().zip(&accumulators);
            pairs.try_for_each(|(sum, accumulator)| sum.add(accumulator))?;
        }
        Ok(total)
    }

    /// Runs the M step. `observe` is as for [`em::update_all`].
    #[cfg(feature = "cli")]
    pub fn update_mixtures(
        &self,
        statistics: ShardStatistics,
        observe: impl Fn(usize, usize, f64),
    ) -> Result<Self, TrainError> {
        let (header, accumulators) = (&self.header, statistics.into_accumulators()?);
        let iteration = header.iterations_done.saturating_add(1);
        let mixtures = em::update_all(&accumulators, iteration, &header.settings, observe)?;
        Ok(header.create_checkpoint(mixtures, iteration))
    }

    /// Returns the digest that identifies these mixtures in statistics files. It is part of their
    /// format: SipHash-1-3 with zero keys of the text below, which must never change.
    fn compute_digest(&self) -> String {
        let CheckpointHeader { settings, iterations_done, mixture_count, frames } = &self.header;
        let EmSettings { components, iterations, covariance_floor, min_posterior, preselect, seed } =
            settings;
        let compute_crc = |values: &[f32]| crc32fast::hash(bytemuck::cast_slice(values));
        let checksums: Vec<[u32; 3]> = (self.mixtures.iter())
            .map(|gmm| [gmm.get_weights(), gmm.get_means(), gmm.get_whiteners()].map(compute_crc))
            .collect();
        let text = format!(
            "0.1.0 (CheckpointHeader {{ settings: EmSettings {{ components: {components}, \
             iterations: {iterations}, covariance_floor: {covariance_floor:?}, \
             min_posterior: {min_posterior:?}, preselect: {preselect}, seed: {seed} }}, \
             iterations_done: {iterations_done}, mixture_count: {mixture_count}, \
             frames: {frames:?} }}, {checksums:?})"
        );
        format!("{:016x}", SipHasher13::new().hash(text.as_bytes()))
    }

    fn compute_origin(&self, frames: &CachedFrames, shard: Shard) -> Origin {
        let (mixtures, frames) = (self.compute_digest(), frames.compute_digest());
        Origin { mixtures, frames, shard_count: shard.get_count() }
    }

    fn read_statistics(&self, path: &Path) -> Result<ShardStatistics, TrainError> {
        const MISMATCH: &str = "they were accumulated with other mixtures";
        read_container(path, "these mixtures' statistics", |header, arrays, _| {
            let StatisticsHeader { origin, shards, totals } = header;
            if origin.mixtures != self.compute_digest() || totals.len() != self.mixtures.len() {
                return Err(MISMATCH.to_owned());
            }
            let mut accumulators = Vec::new();
            for (index, (gmm, totals)) in self.mixtures.iter().zip(totals).enumerate() {
                let moments = arrays.get(&index.to_string())?;
                accumulators
                    .push(GmmAccumulator::from_parts(gmm, moments, totals).ok_or(MISMATCH)?);
            }
            Ok(ShardStatistics { origin, shards, accumulators })
        })
    }
}

impl ShardStatistics {
    #[cfg(feature = "cli")]
    pub fn write(self, path: &Path) -> Result<(), TrainError> {
        let Self { origin, shards, accumulators } = self;
        let (mut arrays, mut totals) = (Arrays::default(), Vec::new());
        for (index, accumulator) in accumulators.iter().enumerate() {
            arrays.insert(index.to_string(), &accumulator.moments);
            totals.push((accumulator.frame_count, accumulator.log_likelihood));
        }
        write_container(path, &StatisticsHeader { origin, shards, totals }, &arrays)
    }

    /// Returns each mixture's accumulator. Fails if a shard is missing.
    pub(super) fn into_accumulators(self) -> Result<Vec<GmmAccumulator>, TrainError> {
        let shard_count = self.origin.shard_count;
        if let Some(shard) = (1..=shard_count).find(|shard| !self.shards.contains(shard)) {
            let message = format!("shard {shard} of {shard_count} is missing");
            return Err(TrainError::from_message("the statistics", message));
        }
        Ok(self.accumulators)
    }
}
