//! Matching RTTM channels. As in `md-eval.pl`, each channel of the reference is scored separately.

use std::collections::{BTreeMap, BTreeSet};

use super::align::describe_recordings;
use super::{Alignment, AnnotationSet, EvalError};
use crate::labels::{ChannelId, Labels, Regions};

/// The only channel that `labels` uses in any recording, if that is an id for mono audio.
fn find_mono_channel(labels: &Labels) -> Option<ChannelId> {
    let mut channel_ids = labels.channels.values().flat_map(BTreeMap::keys);
    let first = channel_ids.next().filter(|channel| channel.is_mono_id())?;
    channel_ids.all(|channel| channel == first).then(|| first.clone())
}

/// The channels to score in each recording: those that `reference` or `regions` name.
fn list_scored_channels(
    reference: &Labels,
    regions: Option<&Regions>,
) -> BTreeMap<String, Vec<ChannelId>> {
    let ids =
        reference.iter().map(|(id, _)| id).chain(regions.into_iter().flat_map(Regions::iter_ids));
    let list_channels = |id: &str| {
        let labelled = reference.get_channels(id).into_iter().flat_map(BTreeMap::keys);
        let listed = regions.and_then(|regions| regions.get_channels(id));
        let channel_ids: BTreeSet<_> =
            labelled.chain(listed.into_iter().flat_map(BTreeMap::keys)).collect();
        (!channel_ids.is_empty())
            .then(|| (id.to_owned(), channel_ids.into_iter().cloned().collect()))
    };
    ids.filter_map(list_channels).collect()
}

fn format_channel_id(id: &str, channel: &ChannelId) -> String {
    format!("{id}:{channel}")
}

impl Alignment {
    /// Splits each multichannel recording into recordings named `id:channel`, and drops the channels
    /// that only a system has. If the reference or every system lacks channels, they stay merged.
    pub(super) fn split_channels(&mut self, sets: &mut [AnnotationSet]) -> Result<(), EvalError> {
        let [reference, systems @ ..] = &*sets else { return Ok(()) };
        let is_comparable = reference.labels.has_channel_field
            && systems.iter().any(|system| system.labels.has_channel_field);
        if !is_comparable {
            let merged = sets.iter().filter(|set| set.labels.is_multichannel());
            let message = "channels are merged, because the other labels have no channel field";
            self.notes.extend(merged.map(|set| set.create_note(message)));
            return Ok(());
        }
        let scored_channels = list_scored_channels(&reference.labels, self.regions.as_ref());
        let iter_multichannel =
            || scored_channels.iter().filter(|(_, channel_ids)| channel_ids.len() > 1);
        let lacks_channels =
            |system: &&AnnotationSet| !system.labels.has_channel_field || !system.scores.is_empty();
        if let Some(((id, _), system)) =
            iter_multichannel().next().zip(systems.iter().find(lacks_channels))
        {
            return Err(EvalError::Mismatch(format!(
                "the channels of {id:?} are scored separately, but {} has frame scores or labels without \
                 a channel field; evaluate those in a separate run",
                system.name
            )));
        }
        for (id, channel_ids) in iter_multichannel() {
            for channel in channel_ids {
                let split_id = format_channel_id(id, channel);
                if sets.iter().any(|set| set.labels.contains(&split_id)) {
                    return Err(EvalError::Mismatch(format!(
                        "{split_id:?} names both a recording and a channel of another recording; rename the recording"
                    )));
                }
                self.split_ids.insert(split_id, (id.clone(), channel.clone()));
            }
            self.split_regions(id, channel_ids);
        }
        let reference_mono_channel = find_mono_channel(&reference.labels);
        for set in sets {
            let mono_channels = find_mono_channel(&set.labels).zip(reference_mono_channel.clone());
            self.split_set_channels(set, &scored_channels, mono_channels);
        }
        Ok(())
    }

    /// A channel without regions of its own gets those of the whole recording.
    fn split_regions(&mut self, id: &str, channel_ids: &[ChannelId]) {
        let Some(regions) = &mut self.regions else { return };
        let channel_regions = regions.get_channels(id).cloned().unwrap_or_default();
        if let Some(recordings) = regions.get_recordings_mut()
            && let Some(recording_spans) = recordings.remove(id)
        {
            recordings.extend(channel_ids.iter().map(|channel| {
                let spans = channel_regions.get(channel).unwrap_or(&recording_spans);
                (format_channel_id(id, channel), spans.clone())
            }));
        }
    }

    /// `mono_channels` holds the ids that `set` and the reference use for mono audio, if both are mono.
    fn split_set_channels(
        &mut self,
        set: &mut AnnotationSet,
        scored_channels: &BTreeMap<String, Vec<ChannelId>>,
        mono_channels: Option<(ChannelId, ChannelId)>,
    ) {
        let mut unscored_ids = Vec::new();
        for (id, channel_ids) in scored_channels {
            let is_split = channel_ids.len() > 1;
            if !set.labels.contains(id) || (!is_split && set.labels.get_channels(id).is_none()) {
                continue;
            }
            let channels = set.labels.take_channels(id, channel_ids);
            if !is_split {
                set.labels.insert(id.clone(), Vec::new());
            }
            for (channel, labels) in channels {
                let scored_channel =
                    mono_channels.as_ref().map_or(&channel, |(_, reference)| reference);
                let split_id = format_channel_id(id, scored_channel);
                if channel_ids.binary_search(scored_channel).is_err() {
                    unscored_ids.push(split_id);
                } else {
                    let scored_id = if is_split { &split_id } else { id };
                    set.labels.extend_channel(scored_id, channel, labels);
                }
            }
        }
        if let Some((channel, reference)) = mono_channels.filter(|(a, b)| a != b) {
            self.add_note(set, format_args!("counted channel {channel} as channel {reference}"));
        }
        let description =
            format!("in {} on a channel that the reference lacks, left out", set.name);
        self.notes.extend(describe_recordings(&unscored_ids, &description));
    }

    /// Turns the recordings named `id:channel` in aligned `labels` back into channels.
    pub fn join_channels(&self, labels: &mut Labels) {
        for (split_id, (id, channel)) in &self.split_ids {
            labels.move_to_channel(split_id, id, channel);
        }
    }
}
