//! One recording of a dataset, with its labels and metadata.

use std::ops::Range;

use super::{CorpusError, Part};
use crate::Diagnostic;
use crate::audio::{Input, Source};
use crate::labels::{Segment, Spans};

/// Labels may pass a recording's end by this many seconds, as encoders pad and trim audio.
const END_TOLERANCE: f64 = 0.1;

/// An audio source with its labels and metadata.
#[derive(Debug, Clone, PartialEq)]
pub struct Recording {
    /// The id and the audio source.
    pub input: Input,
    /// The labels. One that lasts to the end of the recording may end at infinity.
    pub segments: Vec<Segment>,
    /// The utterances, under [`Layout::Utterances`](super::Layout::Utterances).
    pub utterances: Vec<Utterance>,
    /// The annotated time, if that is not the whole recording.
    pub regions: Option<Spans>,
    /// The fold, speaker or artist.
    pub group: Option<String>,
    /// The subdirectory of the class directory, such as `librivox`.
    pub subset: Option<String>,
    /// For annotated music, whether it has vocals.
    pub vocals: Option<bool>,
    /// The part that `CREDITS.tsv` assigns.
    pub part: Option<Part>,
}

/// A named time range of a recording.
#[derive(Debug, Clone, PartialEq)]
pub struct Utterance {
    /// The id, which is unique in the dataset.
    pub id: String,
    /// The range in seconds. It may end at infinity.
    pub span: Range<f64>,
}

impl Recording {
    /// Creates a recording without labels or metadata.
    pub fn new(input: Input) -> Self {
        Self {
            input,
            segments: Vec::new(),
            utterances: Vec::new(),
            regions: None,
            group: None,
            subset: None,
            vocals: None,
            part: None,
        }
    }

    /// Returns the first label, which under [`Layout::Classes`](super::Layout::Classes) is the only
    /// one. Without labels it is empty.
    pub fn get_class(&self) -> &str {
        self.segments.first().map_or("", |segment| &segment.label)
    }

    /// Returns whether any segment is labelled `class`.
    pub fn has_class(&self, class: &str) -> bool {
        self.segments.iter().any(|segment| segment.label == class)
    }

    /// Returns the segments' ranges in seconds, or none if the labels apply to the whole clip.
    pub fn list_spans(&self) -> Vec<Range<f64>> {
        let segments = if self.is_whole_clip() { &[] } else { &self.segments[..] };
        segments.iter().map(|segment| segment.start..segment.end).collect()
    }

    /// Returns whether the recording has labels, and all of them apply to the whole clip.
    pub fn is_whole_clip(&self) -> bool {
        let is_whole = |segment: &Segment| segment.start == 0.0 && segment.end.is_infinite();
        !self.segments.is_empty() && self.segments.iter().all(is_whole)
    }

    /// Returns the group, or the id if there is none.
    pub(crate) fn get_group_name(&self) -> &str {
        self.group.as_ref().unwrap_or(&self.input.id)
    }

    /// Returns a sort key that is equal for the recordings of one audio source.
    pub(super) fn create_source_key(&self) -> (String, String) {
        (self.input.id.clone(), self.input.source.to_string())
    }

    /// Returns the annotated time within the first `duration` seconds.
    pub(crate) fn get_annotated_time(&self, duration: f64) -> Spans {
        let whole = Spans::from_iter([(0.0, duration)]);
        self.regions.as_ref().map_or(whole.clone(), |regions| regions.intersection(&whole))
    }

    /// Applies [`check_label_ends`] to the segments.
    pub(crate) fn check_length(&self, duration: f64) -> Result<Option<Diagnostic>, CorpusError> {
        check_label_ends(&self.input.source, &self.segments, duration)
    }
}

/// Fails if a segment starts after `duration` seconds, and returns a warning if one only ends after it.
pub(crate) fn check_label_ends(
    source: &Source,
    segments: &[Segment],
    duration: f64,
) -> Result<Option<Diagnostic>, CorpusError> {
    let describe_overrun = |Segment { start, end, label }: &Segment| {
        format!("the label {label:?} from {start} to {end} s passes the end at {duration:.3} s")
    };
    let max_time = duration + END_TOLERANCE;
    if let Some(segment) = segments.iter().find(|segment| segment.start > max_time) {
        let hint = "are the times in seconds, and made for this recording?";
        let message = format!("{}; {hint}", describe_overrun(segment));
        return Err(CorpusError::from_message(source.to_string(), message));
    }
    let overrun = segments.iter().find(|segment| segment.end > max_time && segment.end.is_finite());
    Ok(overrun.map(|segment| {
        Diagnostic::warning(format!("{source}: {}, and is cut there", describe_overrun(segment)))
    }))
}
