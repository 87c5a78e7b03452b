//! The integration tests, as one binary so that they link once.

mod audio_downmix;
mod audio_formats;
mod audio_inputs;
mod audio_support;
#[cfg(feature = "cli")]
mod audio_timeline;
mod audio_wav;
pub mod common;
#[cfg(feature = "cli")]
mod completions;

#[path = "../../crates/gmmvad-core/tests/suite/signals.rs"]
pub mod signals;
pub mod sounds;
#[path = "../../crates/gmmvad-core/tests/suite/stream_output.rs"]
pub mod stream_output;

#[cfg(feature = "train")]
mod corpus;
#[cfg(feature = "train")]
mod em;
#[cfg(feature = "cli")]
mod eval_command;
#[cfg(feature = "cli")]
mod eval_confusion;
#[cfg(feature = "cli")]
mod eval_detection;
mod eval_metrics;
#[cfg(feature = "cli")]
mod eval_options;
#[cfg(feature = "cli")]
mod eval_rttm;
mod features;
#[cfg(feature = "cli")]
mod kaldi_directories;
#[cfg(feature = "cli")]
mod kaldi_parity;
mod label_statistics;
#[cfg(feature = "cli")]
mod labels_command;
mod labels_formats;
mod labels_reading;
#[cfg(feature = "cli")]
mod labels_third_party;
#[cfg(feature = "cli")]
mod own_classes;
#[cfg(feature = "cli")]
mod recording_ids;
#[cfg(feature = "cli")]
mod released;
#[cfg(feature = "cli")]
mod report;
mod score_order;
#[cfg(feature = "cli")]
mod speaker_command;
#[cfg(feature = "train")]
mod speaker_reference;
#[cfg(feature = "cli")]
mod thresholds;
#[cfg(feature = "cli")]
mod training;

#[cfg(feature = "cli")]
mod detect;
mod detect_copies;
mod detect_support;
#[cfg(feature = "cli")]
mod extract;
#[cfg(feature = "cli")]
mod output_directories;
#[cfg(feature = "cli")]
mod output_durability;
#[cfg(feature = "cli")]
mod output_protection;
#[cfg(feature = "cli")]
mod plot;
#[cfg(feature = "cli")]
mod robustness;
mod robustness_fuzz;
mod stream;

#[cfg(feature = "train")]
mod bundled_accuracy;
#[cfg(feature = "cli")]
mod cascade;
#[cfg(feature = "cli")]
mod work_directory;
