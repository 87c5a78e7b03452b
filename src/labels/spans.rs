//! Sets of time intervals, and the scored regions of each recording.

use std::collections::BTreeMap;

use super::{ChannelId, Segment, ids};

/// A set of time: sorted spans that neither touch nor overlap, each a start and an end in seconds.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Spans(Vec<(f64, f64)>);

/// Gaps and spans shorter than this are rounding errors.
const TIME_EPSILON: f64 = 1e-9;

impl FromIterator<(f64, f64)> for Spans {
    fn from_iter<I: IntoIterator<Item = (f64, f64)>>(spans: I) -> Self {
        let mut spans: Vec<_> =
            spans.into_iter().filter(|(start, end)| end - start > TIME_EPSILON).collect();
        spans.sort_by(|a, b| a.0.total_cmp(&b.0));
        spans.dedup_by(|next, previous| {
            let is_contiguous = next.0 <= previous.1 + TIME_EPSILON;
            if is_contiguous {
                previous.1 = previous.1.max(next.1);
            }
            is_contiguous
        });
        Self(spans)
    }
}

impl<'a> FromIterator<&'a Segment> for Spans {
    fn from_iter<I: IntoIterator<Item = &'a Segment>>(segments: I) -> Self {
        segments.into_iter().map(|segment| (segment.start, segment.end)).collect()
    }
}

impl Spans {
    /// The empty set.
    pub const EMPTY: Self = Self(Vec::new());

    /// Returns the union of the segments of class `label` in `segments`.
    pub fn from_class(segments: &[Segment], label: &str) -> Self {
        segments.iter().filter(|segment| segment.label == label).collect()
    }

    /// Returns the union of the segments of each class in `segments`.
    pub fn group_by_class(segments: &[Segment]) -> BTreeMap<&str, Self> {
        let mut classes: BTreeMap<&str, Vec<(f64, f64)>> = BTreeMap::new();
        for segment in segments {
            classes.entry(&segment.label).or_default().push((segment.start, segment.end));
        }
        classes.into_iter().map(|(class, spans)| (class, Self::from_iter(spans))).collect()
    }

    /// The inverse of [`group_by_class`](Self::group_by_class), sorted by start.
    pub fn to_segments(classes: &BTreeMap<&str, Self>) -> Vec<Segment> {
        let mut segments = Vec::new();
        for (&class, spans) in classes {
            segments.extend(spans.iter().map(|(start, end)| Segment::new(start, end, class)));
        }
        segments.sort_by(|a, b| a.start.total_cmp(&b.start));
        segments
    }

    /// Each span's start and end.
    pub fn iter(&self) -> impl Iterator<Item = (f64, f64)> {
        self.0.iter().copied()
    }

    /// The total length.
    pub fn sum_seconds(&self) -> f64 {
        self.iter().fold(0.0, |sum, (start, end)| sum + (end - start))
    }

    /// The parts of the set between `start` and `end`.
    pub fn iter_within(&self, start: f64, end: f64) -> impl Iterator<Item = (f64, f64)> {
        let candidates = &self.0[self.0.partition_point(|span| span.1 <= start)..];
        let overlapping = candidates.iter().take_while(move |span| span.0 < end || span.0 <= start);
        overlapping.map(move |span| (span.0.max(start), span.1.min(end)))
    }

    /// Returns the intersection.
    pub fn intersection(&self, other: &Self) -> Self {
        self.iter().flat_map(|(start, end)| other.iter_within(start, end)).collect()
    }

    /// Returns the difference.
    pub fn difference(&self, other: &Self) -> Self {
        self.intersection(&other.to_complement())
    }

    /// Returns the complement, from negative to positive infinity.
    pub(crate) fn to_complement(&self) -> Self {
        let gap_starts = [f64::NEG_INFINITY].into_iter().chain(self.iter().map(|span| span.1));
        let gap_ends = self.iter().map(|span| span.0).chain([f64::INFINITY]);
        Self(gap_starts.zip(gap_ends).collect())
    }

    /// The parts of `segments` that lie in the set.
    pub fn clip_segments(&self, segments: &[Segment]) -> Vec<Segment> {
        let clipped = segments.iter().flat_map(|segment| {
            let spans = self.iter_within(segment.start, segment.end);
            spans.map(|(start, end)| Segment::new(start, end, &segment.label))
        });
        clipped.collect()
    }

    /// The first frame whose centre is not before `time`.
    pub(crate) fn find_first_frame(time: f64, frame_shift: f64) -> usize {
        // Rounding puts a boundary that falls on a centre on the same side every time.
        (((time / frame_shift - 0.5) * 1e6).round() / 1e6).ceil() as usize
    }

    /// For each of `frame_count` frames from `first_start` on, whether its centre lies in the set.
    pub(crate) fn compute_mask(
        &self,
        first_start: f64,
        frame_shift: f64,
        frame_count: usize,
    ) -> Vec<bool> {
        let find_frame =
            |time: f64| Self::find_first_frame(time - first_start, frame_shift).min(frame_count);
        let mut mask = vec![false; frame_count];
        for (start, end) in self.iter() {
            let frames = mask.iter_mut().take(find_frame(end)).skip(find_frame(start));
            frames.for_each(|is_inside| *is_inside = true);
        }
        mask
    }
}

/// For each of `frame_count` frames, whether its centre lies in a segment of class `label`.
pub fn compute_frame_mask(
    segments: &[Segment],
    label: &str,
    frame_count: usize,
    frame_shift: f64,
) -> Vec<bool> {
    Spans::from_class(segments, label).compute_mask(0.0, frame_shift, frame_count)
}

/// The scored regions of each recording.
#[derive(Clone, Debug, PartialEq)]
pub enum Regions {
    /// The same in every recording.
    Everywhere(Spans),
    /// By recording id, as in a UEM file. Other recordings are not scored.
    ByRecording {
        /// The union of the regions of each recording's channels.
        recordings: BTreeMap<String, Spans>,
        /// The regions of each channel of each recording; empty unless several channels are named.
        channels: BTreeMap<String, BTreeMap<ChannelId, Spans>>,
    },
}

impl Regions {
    /// The first `seconds` of every recording.
    pub fn from_duration(seconds: f64) -> Self {
        Self::Everywhere(Spans::from_iter([(0.0, seconds)]))
    }

    /// Returns the regions of a recording, if it has any.
    pub fn get(&self, id: &str) -> Option<&Spans> {
        match self {
            Self::Everywhere(spans) => Some(spans),
            Self::ByRecording { recordings, .. } => ids::find_by_id(recordings, id),
        }
    }

    /// The regions of each channel of a recording, if channels are distinguished.
    pub(crate) fn get_channels(&self, id: &str) -> Option<&BTreeMap<ChannelId, Spans>> {
        let Self::ByRecording { channels, .. } = self else { return None };
        ids::find_by_id(channels, id)
    }

    /// The regions by recording id, unless they are the same in every recording.
    pub(crate) fn get_recordings_mut(&mut self) -> Option<&mut BTreeMap<String, Spans>> {
        if let Self::ByRecording { recordings, .. } = self { Some(recordings) } else { None }
    }

    /// Applies `mapping` to the recording ids.
    pub(crate) fn rename_recordings(&mut self, mapping: &crate::recording_id::IdMapping) {
        if let Self::ByRecording { recordings, channels } = self {
            ids::rename_keys(channels, |id| Some(mapping.map_id(id)));
            ids::rename_keys(recordings, |id| Some(mapping.map_id(id)));
        }
    }

    /// Returns the ids of the listed recordings.
    pub fn iter_ids(&self) -> impl Iterator<Item = &str> {
        let keys = match self {
            Self::Everywhere(_) => None,
            Self::ByRecording { recordings, .. } => Some(recordings.keys()),
        };
        keys.into_iter().flatten().map(String::as_str)
    }
}

/// Returns the `segments` that overlap `range`, with their times relative to `origin`.
#[cfg(feature = "train")]
pub(crate) fn excerpt_segments(
    segments: &[Segment],
    range: std::ops::Range<f64>,
    origin: f64,
) -> Vec<Segment> {
    let overlapping =
        segments.iter().filter(|segment| segment.end > range.start && segment.start < range.end);
    overlapping
        .map(|Segment { start, end, label }| {
            Segment::new((start - origin).max(0.0), end - origin, label)
        })
        .collect()
}
