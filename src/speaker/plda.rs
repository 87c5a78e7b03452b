//! Two-covariance probabilistic linear discriminant analysis: a vector is a mean, plus its
//! speaker's Gaussian offset, plus Gaussian noise.

use linfa_linalg::eigh::Eigh;
use ndarray::{Array1, Array2, Axis, Zip};

use super::SpeakerError;
use crate::train::em::linalg;

const SINGULAR: SpeakerError = SpeakerError::Singular("the covariance within speakers");

/// The model, in the basis where noise is standard normal and speakers' offsets are uncorrelated.
#[derive(Debug, Clone, PartialEq)]
pub struct Plda {
    pub(super) mean: Array1<f64>,
    pub(super) transform: Array2<f64>,
    /// The variance between speakers, along each row of `transform`.
    pub(super) between: Array1<f64>,
}

/// The coefficients of the quadratic function that scores a vector against one speaker.
#[derive(Debug, Clone)]
pub(super) struct SpeakerModel {
    constant: f64,
    linear: Array1<f64>,
    quadratic: Array1<f64>,
}

impl Plda {
    /// Runs EM from identity covariances. Each speaker's vectors are the rows of one matrix, and
    /// all have the same length.
    pub fn train(speakers: &[Array2<f64>], iterations: usize) -> Result<Self, SpeakerError> {
        linalg::use_one_blas_thread();
        let dim = speakers.first().ok_or(SINGULAR)?.ncols();
        let (mut centres, mut deviations) = (Array2::zeros((0, dim)), Array2::zeros((0, dim)));
        for vectors in speakers {
            let centre = vectors.mean_axis(Axis(0)).ok_or(SINGULAR)?;
            centres.push_row(centre.view()).map_err(|_| SINGULAR)?;
            deviations.append(Axis(0), (vectors - &centre).view()).map_err(|_| SINGULAR)?;
        }
        let scatter = deviations.t().dot(&deviations);
        let mean = centres.mean_axis(Axis(0)).ok_or(SINGULAR)?;
        centres -= &mean;
        let counts =
            Array2::from_shape_fn((speakers.len(), 1), |(row, _)| speakers[row].nrows() as f64);

        let mut within = Array2::eye(dim);
        let mut plda = Self { mean, transform: Array2::eye(dim), between: Array1::ones(dim) };
        for _ in 0..iterations {
            let centres = centres.dot(&plda.transform.t());
            let variances = &plda.between / &(&counts * &plda.between + 1.0);
            let shrinkage = &counts * &variances;
            let offsets = &shrinkage * &centres;
            let residuals = (centres - &offsets) * counts.mapv(f64::sqrt);
            // As `transform` whitens `within`, this is its inverse.
            let inverse_transform = within.dot(&plda.transform.t());
            let compute_moment = |rows: &Array2<f64>, variances: &Array2<f64>| {
                let moment_sum =
                    rows.t().dot(rows) + Array2::from_diag(&variances.sum_axis(Axis(0)));
                inverse_transform.dot(&moment_sum).dot(&inverse_transform.t())
            };
            let between = compute_moment(&offsets, &variances) / speakers.len() as f64;
            within = (compute_moment(&residuals, &shrinkage) + &scatter) / counts.sum();

            let whitener = linalg::compute_inverse_cholesky(&within).ok_or(SINGULAR)?;
            let whitened = whitener.dot(&between).dot(&whitener.t());
            let (values, vectors) = whitened.eigh().map_err(|_| SINGULAR)?;
            plda.transform = vectors.t().dot(&whitener);
            plda.between = values.mapv(|value| value.max(0.0));
        }
        Ok(plda)
    }

    pub(super) fn project_ivector(&self, vector: &Array1<f64>) -> Array1<f64> {
        self.transform.dot(&(vector - &self.mean))
    }

    /// A speaker whose `count` vectors average to `centre`.
    pub(super) fn enrol_speaker(&self, centre: &Array1<f64>, count: usize) -> SpeakerModel {
        let variance = &self.between / &(&self.between * count as f64 + 1.0);
        let expected = self.project_ivector(centre) * &variance * count as f64;
        let (same, different) = (variance + 1.0, &self.between + 1.0);
        let linear = &expected / &same;
        SpeakerModel {
            constant: 0.5 * ((&different / &same).mapv(f64::ln).sum() - expected.dot(&linear)),
            quadratic: 0.5 / different - 0.5 / same,
            linear,
        }
    }

    /// The log-likelihood ratio that `test` is of the speaker whose `count` vectors average to
    /// `centre`, against its being of another.
    pub fn score(&self, centre: &Array1<f64>, count: usize, test: &Array1<f64>) -> f64 {
        self.enrol_speaker(centre, count).score(&self.project_ivector(test))
    }
}

impl SpeakerModel {
    /// Scores a unit vector by its cosine with `centre`.
    pub(super) fn from_direction(centre: Array1<f64>) -> Self {
        Self {
            constant: 0.0,
            quadratic: Array1::zeros(centre.len()),
            linear: normalise_length(centre),
        }
    }

    pub(super) fn score(&self, projected: &Array1<f64>) -> f64 {
        let terms = Zip::from(projected).and(&self.linear).and(&self.quadratic);
        terms.fold(self.constant, |sum, x, linear, quadratic| sum + x * (linear + x * quadratic))
    }
}

/// `vector` at length 1, unless it is zero.
pub(super) fn normalise_length(vector: Array1<f64>) -> Array1<f64> {
    let length = vector.dot(&vector).sqrt();
    vector / length.max(f64::MIN_POSITIVE)
}
