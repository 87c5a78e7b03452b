//! The detector of gmmvad: samples and model bytes in, scores and segments out.
//!
//! It uses no files, threads or environment variables, and builds for `wasm32-unknown-unknown`.
//! The `gmmvad` crate adds audio formats, labels, scoring and training.
//!
//! ```
//! let model = gmmvad_core::Model::load_bundled("default").expect("a default feature")?;
//! let samples = vec![0.0; 16_000]; // mono, in -1..1
//! for segment in model.detect(&samples, 16_000)? {
//!     println!("{:.2} to {:.2}: {}", segment.start, segment.end, segment.label);
//! }
//! # Ok::<(), Box<dyn std::error::Error>>(())
//! ```
//!
//! A [`Detector`] does the same for a stream.

#[cfg(target_endian = "big")]
compile_error!("model and feature files are read and written as little-endian memory");

pub mod decide;
pub mod detect;
pub mod features;
pub mod gmm;
#[doc(hidden)]
pub mod internal;
pub mod model;
pub mod resample;
mod settings;
mod simd;

pub use decide::{Event, Segment};
pub use detect::Detector;
pub use model::Model;
pub use settings::SettingError;
pub use simd::{SimdLevel, get_simd_name, limit_simd_level};
