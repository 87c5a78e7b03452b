//! The parameters of a mixture.

use std::f64::consts::TAU;

use crate::settings::SettingError;

/// A mixture cannot be built or trained.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum GmmError {
    /// The parameters are invalid.
    #[error("not a valid mixture: {0}")]
    Invalid(String),
    /// The whitener count does not match the means.
    #[error(
        "not a valid mixture: expected {expected} whitener values for {component_count} \
         components of dimension {dim}, got {actual}"
    )]
    WhitenerSize {
        /// The required number of values.
        expected: u64,
        /// The number of weights.
        component_count: usize,
        /// The dimension of the means.
        dim: usize,
        /// The given number of values.
        actual: usize,
    },
    /// The mean count is not a positive multiple of the weight count.
    #[error(
        "not a valid mixture: {actual} mean values do not divide into {component_count} components"
    )]
    MeanSize {
        /// The number of weights.
        component_count: usize,
        /// The given number of values.
        actual: usize,
    },
    /// A full covariance needs more frames than dimensions.
    #[error(
        "{frame_count} frames are too few for K={component_count}: each component needs \
         {min_frames_per_component}; add audio, or lower K or the subsampling"
    )]
    TooFewFrames {
        /// The number of available frames.
        frame_count: usize,
        /// The requested number of components.
        component_count: usize,
        /// The minimum number of frames for each component.
        min_frames_per_component: usize,
    },
    /// The frames hold NaN or infinity, or overflow.
    #[error("the frames hold values that are not finite")]
    NotFinite,
    /// A setting is out of range.
    #[error(transparent)]
    Setting(#[from] SettingError),
    /// The frames could not be read.
    #[error("reading frames")]
    Read(#[source] std::io::Error),
}

/// The entries in a lower triangle of `dim` rows; also where row `dim` of a larger one starts.
pub const fn get_triangle_len(dim: usize) -> usize {
    dim * (dim + 1) / 2
}

/// A mixture of full-covariance Gaussians.
///
/// A covariance is held as its *whitener*: the inverse `W` of its lower Cholesky factor, so that
/// `W (x - mean)` is standard normal and the precision is `W' W`.
#[derive(Debug, Clone, PartialEq)]
pub struct Gmm {
    weights: Vec<f32>,
    means: Vec<f32>,
    whiteners: Vec<f32>,
}

impl Gmm {
    /// Creates a mixture from each component's weight, mean and whitener (a row-major lower
    /// triangle).
    pub fn new(weights: Vec<f32>, means: Vec<f32>, whiteners: Vec<f32>) -> Result<Self, GmmError> {
        let invalid = |message: &str| Err(GmmError::Invalid(message.to_owned()));
        let component_count = weights.len();
        let dim = means.len().checked_div(component_count).unwrap_or(0);
        if dim == 0 || means.len() != component_count * dim {
            return Err(GmmError::MeanSize { component_count, actual: means.len() });
        }
        // The triangle of an unchecked dimension can overflow a 32-bit `usize`.
        let expected = (means.len() as u64).saturating_mul(dim as u64 + 1) / 2;
        let actual = whiteners.len();
        if actual as u64 != expected {
            return Err(GmmError::WhitenerSize { expected, component_count, dim, actual });
        }
        let is_finite =
            |values: &[f32]| values.iter().fold(true, |all, value| all & value.is_finite());
        if !(is_finite(&means) && is_finite(&whiteners)) {
            return invalid("a parameter is not finite");
        }
        let total: f32 = weights.iter().sum();
        if !(weights.iter().all(|&weight| weight > 0.0) && (total - 1.0).abs() < 1e-3) {
            return invalid("the weights must be positive and sum to 1");
        }
        let gmm = Self { weights, means, whiteners };
        if !(0..component_count).all(|component| gmm.compute_log_peak(component).is_finite()) {
            return invalid("a covariance is not positive definite");
        }
        Ok(gmm)
    }

    /// The number of Gaussians, K.
    pub fn get_component_count(&self) -> usize {
        self.weights.len()
    }

    /// The length of a frame.
    pub fn get_dim(&self) -> usize {
        self.means.len() / self.get_component_count()
    }

    /// The components' weights.
    pub fn get_weights(&self) -> &[f32] {
        &self.weights
    }

    /// All means, concatenated.
    pub fn get_means(&self) -> &[f32] {
        &self.means
    }

    /// All whiteners, concatenated.
    pub fn get_whiteners(&self) -> &[f32] {
        &self.whiteners
    }

    /// The mean of `component`.
    pub fn get_mean(&self, component: usize) -> &[f32] {
        &self.means[component * self.get_dim()..][..self.get_dim()]
    }

    /// One row of a whitener, up to the diagonal.
    pub fn get_whitener_row(&self, component: usize, row: usize) -> &[f32] {
        &self.whiteners[component * get_triangle_len(self.get_dim()) + get_triangle_len(row)..]
            [..=row]
    }

    /// The log of a component's weighted density at its own mean.
    pub fn compute_log_peak(&self, component: usize) -> f64 {
        let log_scale = |row| f64::from(self.get_whitener_row(component, row)[row]).ln();
        f64::from(self.weights[component]).ln() - 0.5 * self.get_dim() as f64 * TAU.ln()
            + (0..self.get_dim()).map(log_scale).sum::<f64>()
    }

    /// The log-likelihood of each row of `frames`. To score many batches, keep a [`Scorer`].
    ///
    /// [`Scorer`]: super::Scorer
    pub fn compute_log_likelihoods(&self, frames: &[f32]) -> Vec<f32> {
        let mut out = Vec::new();
        super::Scorer::from_gmm(self).compute_log_likelihoods(
            frames,
            &mut Default::default(),
            &mut out,
        );
        out
    }
}
