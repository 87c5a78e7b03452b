//! The segments of many recordings.

use std::collections::{BTreeMap, BTreeSet};
use std::path::PathBuf;

use super::{Channels, Regions, Segment, Spans, ids};
use crate::diagnostic::Diagnostic;
use crate::recording_id::{RecordingName, normalize_unicode};

/// Segments by recording id, sorted by id. A recording may have no segments.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Labels {
    pub(super) recordings: BTreeMap<String, Vec<Segment>>,
    /// The segments of `recordings` again, by channel, for the recordings that name channels.
    pub(crate) channels: BTreeMap<String, Channels>,
    /// Whether the input format has a channel field, as RTTM has.
    pub(crate) has_channel_field: bool,
    pub(super) durations: BTreeMap<String, f64>,
    /// The duration of each Kaldi utterance, and its class unless that was dropped.
    pub(super) utterances: BTreeMap<String, (f64, Option<String>)>,
    /// The path that each id was derived from.
    pub(super) paths: BTreeMap<String, String>,
    /// The label file or directory that was read.
    pub(super) origin: Option<PathBuf>,
    /// The reader's assumptions, and the input that it skipped.
    pub diagnostics: BTreeSet<Diagnostic>,
    /// Whether the labels come from a field for speakers, as in RTTM.
    pub has_speaker_names: bool,
    /// Whether this is one file that names no recording, so that its own name serves as the id.
    pub is_named_after_its_file: bool,
}

impl Labels {
    /// Returns one recording without segments under the id "", which stands for the file's name.
    pub(super) fn with_unnamed_recording() -> Self {
        Self { recordings: BTreeMap::from([Default::default()]), ..Self::default() }
    }

    /// The segments of a recording, in the order that they were read.
    pub fn get(&self, id: &str) -> Option<&[Segment]> {
        ids::find_by_id(&self.recordings, id).map(Vec::as_slice)
    }

    /// Whether there is a recording with exactly this id.
    pub fn contains(&self, id: &str) -> bool {
        self.recordings.contains_key(id)
    }

    /// Sets the segments of a recording. It keeps its channel only if it has exactly one.
    pub fn insert(&mut self, id: String, segments: Vec<Segment>) {
        match self.channels.get_mut(&id).filter(|channels| channels.len() == 1) {
            Some(channels) => {
                channels.values_mut().for_each(|labels| labels.segments.clone_from(&segments))
            }
            None => drop(self.channels.remove(&id)),
        }
        self.recordings.insert(id, segments);
    }

    /// Each recording's id and segments.
    pub fn iter(&self) -> impl Iterator<Item = (&str, &[Segment])> {
        self.recordings.iter().map(|(id, segments)| (id.as_str(), segments.as_slice()))
    }

    /// The recordings, for [`match_ids`](crate::recording_id::match_ids).
    pub(crate) fn list_names(&self) -> impl Iterator<Item = RecordingName<'_>> {
        self.recordings.keys().map(|id| RecordingName {
            label_path: self.paths.get(id).map(String::as_str),
            origin: self.origin.as_deref(),
            ..id.as_str().into()
        })
    }

    /// The number of recordings.
    pub fn len(&self) -> usize {
        self.recordings.len()
    }

    /// Whether there is no recording.
    pub fn is_empty(&self) -> bool {
        self.recordings.is_empty()
    }

    /// Every segment of every recording.
    pub fn iter_segments(&self) -> impl Iterator<Item = &Segment> {
        self.recordings.values().flatten()
    }

    /// The classes that occur.
    pub fn list_classes(&self) -> BTreeSet<&str> {
        // Inserting, unlike collecting, does not first sort a copy of every label.
        let mut classes = BTreeSet::new();
        classes.extend(self.iter_segments().map(|segment| segment.label.as_str()));
        classes
    }

    /// The length of a recording in seconds, if its format states it.
    pub fn get_stated_duration(&self, id: &str) -> Option<f64> {
        self.durations.get(id).copied()
    }

    /// Returns a lower bound on a recording's duration: its stated duration or its last segment's end.
    pub fn get_min_duration(&self, id: &str) -> f64 {
        let ends = self.get(id).unwrap_or_default().iter().map(|segment| segment.end);
        ends.fold(self.get_stated_duration(id).unwrap_or(0.0), f64::max)
    }

    pub(super) fn add_note(&mut self, message: impl Into<String>) {
        self.diagnostics.insert(Diagnostic::note(message));
    }

    /// Notes that segments without a label were assigned `class`.
    pub(super) fn note_default_class(&mut self, class: &str) {
        self.add_note(format!("segments without a label have the class {class}"));
    }

    /// Adds the recordings and segments of `other`.
    pub fn merge(&mut self, mut other: Self) {
        self.is_named_after_its_file = other.is_named_after_its_file
            && (self.is_empty() || self.recordings.keys().eq(other.recordings.keys()));
        let needs_channel_merge = |id: &&String| {
            self.contains(id)
                && (self.channels.contains_key(*id) || other.channels.contains_key(*id))
        };
        let shared_ids: Vec<String> =
            other.recordings.keys().filter(needs_channel_merge).cloned().collect();
        shared_ids.iter().for_each(|id| self.merge_channels(id, &mut other));
        self.origin = other.origin.filter(|_| self.is_empty());
        self.paths.extend(other.paths);
        self.utterances.extend(other.utterances);
        self.channels.extend(other.channels);
        self.has_channel_field |= other.has_channel_field;
        for (id, segments) in other.recordings {
            self.recordings.entry(id).or_default().extend(segments);
        }
        self.durations.extend(other.durations);
        self.diagnostics.extend(other.diagnostics);
        self.has_speaker_names |= other.has_speaker_names;
    }

    /// Replaces each id with the Unicode-equivalent id of `other`, if there is one.
    pub fn adopt_unicode_forms(&mut self, other: &Self) {
        let other_ids: BTreeMap<_, _> = (other.recordings.keys())
            .filter(|id| !id.is_ascii() && !self.contains(id))
            .map(|id| (normalize_unicode(id), id))
            .collect();
        let new_ids: BTreeMap<String, String> = (self.recordings.keys())
            .filter(|id| !other.contains(id))
            .filter_map(|id| Some((other_ids.get(&normalize_unicode(id))?.to_string(), id.clone())))
            .collect();
        let new_ids: BTreeMap<_, _> = new_ids.iter().map(|(new, old)| (&**old, &**new)).collect();
        self.rename_recordings(|id| Some(new_ids.get(id).map_or(id, |new| new).to_owned()));
    }

    /// Renames recordings, and drops those that map to `None`.
    pub fn rename_recordings(&mut self, map_id: impl Fn(&str) -> Option<String>) {
        ids::rename_keys(&mut self.recordings, &map_id);
        ids::rename_keys(&mut self.channels, &map_id);
        ids::rename_keys(&mut self.durations, &map_id);
        ids::rename_keys(&mut self.paths, &map_id);
    }

    /// Renames classes, and drops those that map to `None`.
    ///
    /// Where several classes become one, its segments that touch or overlap are joined.
    pub fn rename_classes(&mut self, map_class: impl Fn(&str) -> Option<String>) {
        let classes = self.list_classes().into_iter();
        let names = BTreeMap::from_iter(classes.map(|class| (class.to_owned(), map_class(class))));
        if names.iter().all(|(old, new)| Some(old) == new.as_ref()) {
            return;
        }
        for (_, class) in self.utterances.values_mut() {
            *class = class.as_ref().and_then(|class| names.get(class)?.clone());
        }
        let mut unique_names = BTreeSet::new();
        let merged_classes: BTreeSet<&String> =
            names.values().flatten().filter(|&name| !unique_names.insert(name)).collect();
        for segments in self.iter_segment_lists_mut() {
            let renamed = segments.drain(..).filter_map(|segment| {
                Some(Segment { label: names[&segment.label].clone()?, ..segment })
            });
            let (to_merge, unchanged): (Vec<_>, _) =
                renamed.partition(|segment| merged_classes.contains(&segment.label));
            *segments = unchanged;
            if !to_merge.is_empty() {
                segments.extend(Spans::to_segments(&Spans::group_by_class(&to_merge)));
                segments.sort_by(|a, b| a.start.total_cmp(&b.start));
            }
        }
    }

    /// Adds `seconds` to every time, and clips the result at 0.
    pub fn shift(&mut self, seconds: f64) {
        for labels in self.channels.values_mut().flat_map(Channels::values_mut) {
            labels.noscore_spans.retain_mut(|(start, end)| shift_span(start, end, seconds));
        }
        for segments in self.iter_segment_lists_mut() {
            segments
                .retain_mut(|segment| shift_span(&mut segment.start, &mut segment.end, seconds));
        }
        self.durations.values_mut().for_each(|duration| *duration = (*duration + seconds).max(0.0));
    }

    /// Clips the segments to `regions`, and drops the recordings that have no region.
    pub fn clip(&mut self, regions: &Regions) {
        self.recordings.retain(|id, segments| {
            let Some(spans) = regions.get(id) else {
                self.channels.remove(id);
                return false;
            };
            *segments = spans.clip_segments(segments);
            let channel_regions = regions.get_channels(id);
            if let Some(channels) = self.channels.get_mut(id) {
                for (channel, labels) in channels.iter_mut() {
                    let spans =
                        channel_regions.and_then(|regions| regions.get(channel)).unwrap_or(spans);
                    labels.segments = spans.clip_segments(&labels.segments);
                }
                if channel_regions.is_some() {
                    *segments =
                        channels.values().flat_map(|labels| &labels.segments).cloned().collect();
                }
            }
            true
        });
    }

    /// The segment list of each recording and of each channel.
    fn iter_segment_lists_mut(&mut self) -> impl Iterator<Item = &mut Vec<Segment>> {
        let channels = self.channels.values_mut().flat_map(Channels::values_mut);
        self.recordings.values_mut().chain(channels.map(|labels| &mut labels.segments))
    }

    /// Inserts the recording `id` if it is absent, and appends `segment` to it.
    pub(super) fn push(&mut self, id: &str, segment: Option<Segment>) {
        match self.recordings.get_mut(id) {
            Some(segments) => segments.extend(segment),
            None => self.insert(id.to_owned(), segment.into_iter().collect()),
        }
    }
}

/// Adds `seconds` to a span and clamps its start to 0. Returns whether any of it remains.
fn shift_span(start: &mut f64, end: &mut f64, seconds: f64) -> bool {
    *start = (*start + seconds).max(0.0);
    *end += seconds;
    *end > 0.0
}
