//! Finds speech, music and noise in audio with Gaussian mixtures.
//!
//! ```
//! let model = gmmvad::Model::load("default")?;
//! let samples = vec![0.0; 16_000]; // mono, in -1..1
//! for segment in model.detect(&samples, 16_000)? {
//!     println!("{:.2} to {:.2}: {}", segment.start, segment.end, segment.label);
//! }
//! # Ok::<(), Box<dyn std::error::Error>>(())
//! ```
//!
//! [`Model::detect_file`] does the same for an audio file, and a [`Detector`] for a live stream.
//!
//! | Cargo feature | Adds |
//! |---|---|
//! | none | audio, features, detection, labels and scoring |
//! | `train` | corpora, EM, sweeps and tuning, in pure Rust |
//! | `cli` (default) | `train`, the command line and reports |
//! | `openblas` | `train` on the system's OpenBLAS |

// Some internal items have callers only in the command line. The default build reports dead code.
#![cfg_attr(not(feature = "cli"), allow(dead_code, unused_imports))]

pub mod audio;
pub mod detect;
mod diagnostic;
pub mod eval;
pub mod extract;
pub mod features;
pub mod files;
pub mod kaldi;
pub mod labels;
pub mod model;
mod output;
mod recording_id;
mod runs;
mod simd;

#[cfg(feature = "train")]
pub mod augment;
#[cfg(feature = "train")]
pub mod corpus;
#[cfg(feature = "train")]
mod parallel;
#[cfg(feature = "train")]
pub mod speaker;
#[cfg(feature = "train")]
pub mod train;

#[cfg(feature = "cli")]
pub mod cli;
#[cfg(feature = "cli")]
pub mod report;

pub use detect::Detector;
pub use diagnostic::{Diagnostic, InvalidInput, Reporter, Severity, format_error_chain};
pub use gmmvad_core::{Event, Segment, SettingError, decide, gmm};
pub use model::Model;
pub use simd::get_vector_instructions;
