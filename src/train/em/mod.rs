//! The EM loop over a random-access source of frames.

mod block;
mod initialise;
pub(crate) mod kmeans;
pub(crate) mod linalg;
pub(crate) mod preselect;
mod statistics;
mod update;

pub use initialise::initialise_with_kmeans;
pub use linalg::get_linear_algebra_name;
pub use statistics::GmmAccumulator;
pub use update::update_gmm;

pub use crate::parallel::Shard;

use std::io;
use std::ops::Range;
use std::sync::{Mutex, PoisonError};

use serde::{Deserialize, Serialize};

use crate::SettingError;
use crate::features::Frames;
use crate::gmm::{Gmm, GmmError};
use crate::parallel::for_each_in_order;
use block::{BlockSums, Expectation};
use gmmvad_core::internal::validate_range;

/// The number of frames in one unit of work. Blocks are summed in order, whichever thread scored them.
const BLOCK_LEN: usize = 8192;
pub(super) const MAX_COMPONENTS: usize = 4096;

/// Frames that EM can read in any order, any number of times.
pub trait FrameSource: Sync {
    /// Returns the number of frames and their dimension.
    fn get_shape(&self) -> (usize, usize);
    /// Returns the values of the frames in `range`, which may be stored in `buffer`.
    fn read_frames<'a>(
        &'a self,
        range: Range<usize>,
        buffer: &'a mut Vec<f32>,
    ) -> io::Result<&'a [f32]>;
}

impl FrameSource for Frames {
    fn get_shape(&self) -> (usize, usize) {
        (self.len(), self.get_dim())
    }

    fn read_frames<'a>(
        &'a self,
        range: Range<usize>,
        _: &'a mut Vec<f32>,
    ) -> io::Result<&'a [f32]> {
        let values = self.as_slice().get(range.start * self.get_dim()..range.end * self.get_dim());
        values.ok_or_else(|| io::ErrorKind::UnexpectedEof.into())
    }
}

/// How one mixture is trained.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[cfg_attr(feature = "cli", derive(clap::Args))]
#[serde(default, deny_unknown_fields, rename_all = "kebab-case")]
pub struct EmSettings {
    /// The number of Gaussians, K.
    #[cfg_attr(feature = "cli", arg(skip))]
    pub components: usize,
    /// The passes over the data, each with full covariances.
    #[cfg_attr(feature = "cli", arg(long, value_name = "N"))]
    pub iterations: usize,
    /// The share of the data's variance that is added to each Gaussian's.
    #[cfg_attr(feature = "cli", arg(long, value_name = "SHARE"))]
    pub covariance_floor: f64,
    /// Posteriors below this are left out of the statistics.
    #[cfg_attr(feature = "cli", arg(long, value_name = "P"))]
    pub min_posterior: f32,
    /// With a large K, score only this many promising Gaussians at each frame; 0 scores them all.
    #[cfg_attr(feature = "cli", arg(long, value_name = "N"))]
    pub preselect: usize,
    /// The seed of every random choice.
    #[cfg_attr(feature = "cli", arg(long, value_name = "N"))]
    pub seed: u64,
}

impl Default for EmSettings {
    fn default() -> Self {
        Self {
            components: 8,
            iterations: 6,
            covariance_floor: 1e-4,
            min_posterior: 1e-3,
            preselect: 20,
            seed: 0,
        }
    }
}

impl EmSettings {
    /// Validates each setting's range.
    pub fn validate(&self) -> Result<(), SettingError> {
        validate_range("components", self.components, 1..=MAX_COMPONENTS)?;
        validate_range("iterations", self.iterations, 1..=10_000)?;
        validate_range("covariance-floor", self.covariance_floor, 0.0..=10.0)?;
        validate_range("preselect", self.preselect, 0..=MAX_COMPONENTS)?;
        validate_range("min-posterior", self.min_posterior, 0.0..=0.5)
    }

    /// Also checks that `source` has enough frames.
    pub(super) fn validate_for_source(&self, source: &dyn FrameSource) -> Result<(), GmmError> {
        self.validate()?;
        let (frame_count, dim) = source.get_shape();
        let (component_count, min_frames_per_component) = (self.components, dim + 1);
        if frame_count < component_count * min_frames_per_component {
            return Err(GmmError::TooFewFrames {
                frame_count,
                component_count,
                min_frames_per_component,
            });
        }
        Ok(())
    }
}

/// Runs the E step on a shard of `source`, which is a range of its blocks, on all of rayon's threads.
pub fn accumulate(
    gmm: &Gmm,
    source: &dyn FrameSource,
    shard: Shard,
    settings: &EmSettings,
) -> Result<GmmAccumulator, GmmError> {
    let (frame_count, dim) = source.get_shape();
    if dim != gmm.get_dim() {
        let message = format!("expected frames of dimension {}, got {dim}", gmm.get_dim());
        return Err(GmmError::Invalid(message));
    }
    let expectation = Expectation::new(gmm, settings);
    let blocks = shard.get_range(frame_count.div_ceil(BLOCK_LEN));
    // Buffers are pooled: at a small K, page faults in new ones would cost more than the arithmetic.
    let pool = Mutex::new(Vec::new());
    let lock_pool = || pool.lock().unwrap_or_else(PoisonError::into_inner);
    let sum_block = |index: usize| {
        let first = (blocks.start + index) * BLOCK_LEN;
        let reused = lock_pool().pop();
        let (mut buffer, mut sums) =
            reused.unwrap_or_else(|| (Vec::new(), BlockSums::new(gmm.get_component_count(), dim)));
        let frames = source.read_frames(first..frame_count.min(first + BLOCK_LEN), &mut buffer);
        expectation.accumulate_block(frames.map_err(GmmError::Read)?, &mut sums);
        Ok((buffer, sums))
    };
    let mut total = GmmAccumulator::new(gmm);
    for_each_in_order(blocks.len(), 2, sum_block, |_, block: Result<_, GmmError>| {
        let (buffer, sums) = block?;
        total.add_block(&sums);
        lock_pool().push((buffer, sums));
        Ok::<_, GmmError>(())
    })?;
    // A non-finite frame scores `f32::MIN` under every component.
    if total.log_likelihood <= f64::from(f32::MIN) / 2.0 {
        return Err(GmmError::NotFinite);
    }
    Ok(total)
}

/// Trains a mixture. `observe` receives each iteration's number, from 1, and the mean log-likelihood
/// of a frame before its update.
///
/// The result depends on the frames and settings alone, not on the number of threads.
pub fn fit_gmm(
    source: &dyn FrameSource,
    settings: &EmSettings,
    mut observe: impl FnMut(usize, f64),
) -> Result<Gmm, GmmError> {
    let initial = vec![initialise_with_kmeans(source, settings)?];
    let run_e_step = |mixtures: &[Gmm], _| accumulate_all(mixtures, source, Shard::WHOLE, settings);
    let observe = |_, iteration, log_likelihood| observe(iteration, log_likelihood);
    Ok(run_em(initial, 0..settings.iterations, settings, run_e_step, observe)?.remove(0))
}

/// Applies [`accumulate`] to each of `mixtures`.
pub(crate) fn accumulate_all(
    mixtures: &[Gmm],
    source: &dyn FrameSource,
    shard: Shard,
    settings: &EmSettings,
) -> Result<Vec<GmmAccumulator>, GmmError> {
    mixtures.iter().map(|gmm| accumulate(gmm, source, shard, settings)).collect()
}

/// Runs the M step of each mixture. `observe` receives K, `iteration` and the mean log-likelihood of a frame.
pub(crate) fn update_all(
    statistics: &[GmmAccumulator],
    iteration: usize,
    settings: &EmSettings,
    mut observe: impl FnMut(usize, usize, f64),
) -> Result<Vec<Gmm>, GmmError> {
    let update_mixture = |accumulator: &GmmAccumulator| {
        let log_likelihood = accumulator.get_mean_log_likelihood();
        observe(accumulator.get_component_count(), iteration, log_likelihood);
        update_gmm(accumulator, settings.covariance_floor)
    };
    statistics.iter().map(update_mixture).collect()
}

/// Runs `iterations`, counted from 0, on all of `mixtures`. `run_e_step` receives the mixtures and
/// the number of completed iterations, and `observe` is as for [`update_all`].
pub(super) fn run_em<E: From<GmmError>>(
    mut mixtures: Vec<Gmm>,
    iterations: Range<usize>,
    settings: &EmSettings,
    run_e_step: impl Fn(&[Gmm], usize) -> Result<Vec<GmmAccumulator>, E>,
    mut observe: impl FnMut(usize, usize, f64),
) -> Result<Vec<Gmm>, E> {
    for done_count in iterations {
        let statistics = run_e_step(&mixtures, done_count)?;
        mixtures = update_all(&statistics, done_count + 1, settings, &mut observe)?;
    }
    Ok(mixtures)
}
