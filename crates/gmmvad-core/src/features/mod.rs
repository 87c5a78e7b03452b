//! Samples to frames. Framing gives each frame's spectrum to up to three branches: MFCCs with
//! deltas and a sliding mean, contrast with a sliding window, and voicing.
//!
//! Each stage accepts chunks of any size, and its output is bit-identical for all of them.

mod cepstra;
mod contrast;
mod deltas;
mod extractor;
mod fft;
mod frames;
mod framing;
mod mean;
mod mel;
mod mfcc;
mod plan;
pub(crate) mod samples;
mod spectrum;
mod voicing;
mod window;

pub use contrast::ContrastSettings;
pub use deltas::DeltaSettings;
pub use extractor::Extractor;
pub use frames::{Features, Frames};
pub use mean::{MeanMode, MeanSettings};
pub use mfcc::MfccSettings;
pub use plan::{FeaturePlan, FeatureSettings};
pub use samples::SampleError;
pub(crate) use samples::validate_samples;
pub use spectrum::{FrameSettings, Window};
