//! Input lists, decoding to samples in blocks, resampling and writing WAV.
//!
//! Samples are `f32`, with full scale at -1 and 1. [`Decoder`] gives a recording as it is stored,
//! and [`MonoReader`] gives one channel at the rate that you ask for.
//!
//! ```no_run
//! use gmmvad::audio::{MonoReader, ReadOptions, Source};
//!
//! let source = Source::File("call.mp3".into());
//! let mut reader = MonoReader::open(&source, 16_000, &ReadOptions::default())?;
//! while let Some(samples) = reader.next_block()? {
//!     println!("{} more samples", samples.len());
//! }
//! # Ok::<(), gmmvad::audio::AudioError>(())
//! ```

mod convert;
mod data_directory;
mod decoder;
mod downmix;
mod error;
mod excerpt;
mod extensions;
mod extraction_tag;
mod ffmpeg;
mod format;
mod ids;
mod inputs;
mod media_content;
mod mono;
mod options;
mod pipeline;
mod process;
mod source;
mod stream;
mod writer;

pub(crate) use data_directory::{
    DataDirectory, Utterance, get_table_paths, is_data_directory, parse_segments_line,
    split_table_lines,
};
pub use decoder::Decoder;
pub(crate) use downmix::Downmixer;
pub use error::AudioError;
pub use excerpt::{Excerpt, ExcerptRange};
pub(crate) use extensions::is_media_path;
pub use extraction_tag::ExtractionTag;
pub use format::SampleFormat;
pub use gmmvad_core::resample::{RATES, RateError, Resampler};
pub use ids::encode_file_name;
pub(crate) use ids::make_ids_unique;
pub(crate) use inputs::collect_inputs_except;
pub use inputs::{collect_inputs, find_audio, read_wav_scp};
pub(crate) use media_content::has_media_content;
pub use mono::{MonoReader, read_mono};
pub use options::{RawEncoding, RawFormat, ReadOptions};
pub use source::{Input, Source};
pub use writer::WavWriter;
