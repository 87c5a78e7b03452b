//! The segment type, the label formats and frame scores.

mod channels;
mod cross_check;
mod escape;
mod ids;
mod mapping;
mod non_speech;
mod read;
mod score;
mod score_writer;
mod scores;
mod set;
mod spans;
mod statistics;
mod utterances;
mod write;

pub use gmmvad_core::decide::{SPEECH, Segment};

use crate::diagnostic::InvalidInput;
use crate::files::FileError;

pub use channels::ChannelId;
pub(crate) use channels::{ChannelLabels, Channels};
pub use cross_check::{Disagreement, LabelSide, find_disagreements, resolve_disagreements};
pub use escape::escape_csv_cell;
pub(crate) use escape::{escape_field, write_csv_row};
pub(crate) use ids::rename_keys;
pub use mapping::LabelMap;
pub(crate) use non_speech::is_non_speech;
pub use read::{
    LabTimes, ParseTimeUnitError, ReadOptions, TimeUnit, has_clip_labels, has_frame_scores, read,
    read_clip_labels, read_frame_scores, read_regions, read_sweep_results, read_trials, read_with,
};
pub(crate) use read::{
    find_group_column, find_uem_file, get_relative_name, list_label_files, read_files, read_groups,
};
pub use score::{Score, TrialScores};
pub use score_writer::ScoreWriter;
pub use scores::{FrameScores, Scores};
pub use set::Labels;
#[cfg(feature = "train")]
pub(crate) use spans::excerpt_segments;
pub use spans::{Regions, Spans, compute_frame_mask};
pub use statistics::{ClassDurations, DurationSummary, RecordingDurations};
pub(crate) use utterances::{
    SPEECH_MUSIC_NOISE, UtteranceClasses, list_unknown_ids, normalize_class_name,
    parse_class_prefix, read_utterance_table,
};
pub use write::{Format, Writer};

/// Labels or frame scores could not be read.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum LabelError {
    /// The file could not be read as text.
    #[error(transparent)]
    File(#[from] FileError),
    /// A `wav.scp`, or audio whose duration is needed, could not be read.
    #[error(transparent)]
    Audio(#[from] crate::audio::AudioError),
    /// A line, a file or a directory is invalid or ambiguous.
    #[error(transparent)]
    InvalidInput(#[from] InvalidInput),
}
