//! Full-covariance Gaussian mixtures and their scoring kernel.

mod kernel;
pub(crate) mod mixture;
pub(crate) mod scorer;
mod tile;

pub(crate) use mixture::get_triangle_len;
pub use mixture::{Gmm, GmmError};
pub use scorer::{ComponentScores, Scorer};
