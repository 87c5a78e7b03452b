//! The integration tests, as one binary so that they link once.

mod allocation;
mod features;
mod half_rate;
mod model_file;
mod pooling;
mod resample;
mod segment_rules;
pub mod signals;
mod stream;
pub mod stream_output;
mod thresholds;
