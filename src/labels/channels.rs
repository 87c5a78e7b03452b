//! The channels of a recording, as RTTM and UEM files name them.

use std::collections::BTreeMap;
use std::fmt;

use super::{Labels, Segment, Spans};

/// The channel field of an RTTM or UEM record, in upper case. Usually `1`, `2`, `A` or `B`.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct ChannelId(String);

impl ChannelId {
    /// The id of the audio channel at `index`. Indices start at 0, and RTTM channels at 1.
    pub fn from_index(index: usize) -> Self {
        Self(index.saturating_add(1).to_string())
    }

    /// The index of the audio channel, from 0, if the id is a number from 1 or a letter.
    pub(super) fn get_index(&self) -> Option<usize> {
        match self.0.as_bytes() {
            [letter @ b'A'..=b'Z'] => Some(usize::from(letter - b'A')),
            _ => Some(self.0.parse::<usize>().ok()?.saturating_sub(1)),
        }
    }

    /// Parses a channel field. `<NA>` and `NA` are channel 1.
    pub(super) fn parse(field: &str) -> Self {
        match field.to_uppercase() {
            name if name == "<NA>" || name == "NA" => Self::default(),
            name => Self(name),
        }
    }

    /// Whether this is one of the ids that tools write for mono audio.
    pub(crate) fn is_mono_id(&self) -> bool {
        matches!(self.0.as_str(), "0" | "1" | "A")
    }
}

impl Default for ChannelId {
    fn default() -> Self {
        Self::from_index(0)
    }
}

impl fmt::Display for ChannelId {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.0)
    }
}

/// The labels of one channel of a recording.
#[derive(Clone, Debug, Default, PartialEq)]
pub(crate) struct ChannelLabels {
    /// The segments, in input order.
    pub segments: Vec<Segment>,
    /// The start and end of each `NOSCORE` record.
    pub noscore_spans: Vec<(f64, f64)>,
}

/// The channels of one recording.
pub(crate) type Channels = BTreeMap<ChannelId, ChannelLabels>;

impl Labels {
    /// The labels of each channel, if the input names channels. [`get`](Self::get) merges them.
    pub(crate) fn get_channels(&self, id: &str) -> Option<&Channels> {
        self.channels.get(id)
    }

    /// Whether any recording has labels on more than one channel.
    pub fn is_multichannel(&self) -> bool {
        self.channels.values().any(|channels| channels.len() > 1)
    }

    /// Whether any recording has a `NOSCORE` record.
    pub(crate) fn has_noscore_spans(&self) -> bool {
        self.channels
            .values()
            .flat_map(Channels::values)
            .any(|labels| !labels.noscore_spans.is_empty())
    }

    /// The time that the `NOSCORE` records of any channel of a recording cover.
    pub fn get_noscore_spans(&self, id: &str) -> Spans {
        let channels = self.get_channels(id).into_iter().flat_map(Channels::values);
        channels.flat_map(|labels| labels.noscore_spans.iter().copied()).collect()
    }

    /// Appends `labels` to one channel of a recording.
    pub(crate) fn extend_channel(&mut self, id: &str, channel: ChannelId, labels: ChannelLabels) {
        self.recordings.entry(id.to_owned()).or_default().extend_from_slice(&labels.segments);
        let target = self.channels.entry(id.to_owned()).or_default().entry(channel).or_default();
        target.segments.extend(labels.segments);
        target.noscore_spans.extend(labels.noscore_spans);
    }

    /// Removes a recording, and returns its labels on each of `channel_ids`. Segments from a format
    /// without channels apply to all of them.
    pub(crate) fn take_channels(&mut self, id: &str, channel_ids: &[ChannelId]) -> Channels {
        let segments = self.recordings.remove(id).unwrap_or_default();
        self.channels.remove(id).unwrap_or_else(|| {
            let labels = ChannelLabels { segments, noscore_spans: Vec::new() };
            channel_ids.iter().map(|channel| (channel.clone(), labels.clone())).collect()
        })
    }

    /// Moves the recording `source_id`, if there is one, to one channel of the recording `id`.
    pub(crate) fn move_to_channel(&mut self, source_id: &str, id: &str, channel: &ChannelId) {
        if self.contains(source_id) {
            for labels in self.take_channels(source_id, std::slice::from_ref(channel)).into_values()
            {
                self.extend_channel(id, channel.clone(), labels);
            }
        }
    }

    /// Appends the recording `id` of `other`, where either set may lack channels.
    pub(super) fn merge_channels(&mut self, id: &str, other: &mut Self) {
        let channel_ids: Vec<ChannelId> = [self.get_channels(id), other.get_channels(id)]
            .into_iter()
            .flatten()
            .flat_map(|channels| channels.keys().cloned())
            .collect();
        let existing = self.take_channels(id, &channel_ids);
        for (channel, labels) in existing.into_iter().chain(other.take_channels(id, &channel_ids)) {
            self.extend_channel(id, channel, labels);
        }
    }
}
