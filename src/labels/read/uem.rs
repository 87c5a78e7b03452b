//! NIST's UEM format, and tables of regions or durations.

use std::collections::{BTreeMap, BTreeSet};
use std::path::Path;

use super::columns::{DURATION_NAMES, find_column, parse_names};
use super::rows::Row;
use super::text_file::TextFile;
use super::times::{TimeColumns, build_segment, is_time};
use crate::labels::escape::unescape_field;
use crate::labels::{ChannelId, LabelError, Regions, Spans, ids};

/// Reads the scored regions of each recording: a UEM file (`file channel start end`), rows of
/// `file start end`, or rows of `file duration` such as Kaldi's `reco2dur`.
pub fn read_regions(path: &Path) -> Result<Regions, LabelError> {
    let input = TextFile::read(path)?;
    let is_region = |row: &Row| (2..=4).contains(&row.len()) && is_time(row.get(row.len() - 1));
    let separator = input.detect_separator(is_region);
    let mut regions: BTreeMap<String, BTreeMap<ChannelId, Vec<(f64, f64)>>> = BTreeMap::new();
    let mut column_count = None;
    let mut end_is_duration = false;
    input.split_rows(separator).visit_data_rows(|row| {
        if regions.is_empty() && !row.iter().any(is_time) {
            end_is_duration =
                find_column(&parse_names(row.iter()), DURATION_NAMES) == Some(row.len() - 1);
            return Ok(());
        }
        if !(2..=4).contains(&row.len()) || *column_count.get_or_insert(row.len()) != row.len() {
            return Err("expected `file channel start end` in every row, or `file duration`".into());
        }
        let times =
            TimeColumns { end_is_duration, ..TimeColumns::new(row.len() - 2, row.len() - 1) };
        let [start, end] = times.get_cells(row);
        let region =
            build_segment(times.parse_cells([if row.len() == 2 { "0" } else { start }, end])?, "")?;
        let channel =
            if row.len() == 4 { ChannelId::parse(row.get(1)) } else { ChannelId::default() };
        let channels = regions.entry(unescape_field(row.get(0))).or_default();
        channels.entry(channel).or_default().push((region.start, region.end));
        Ok(())
    })?;
    if regions.is_empty() {
        return Err(input.make_error("holds no region; expected rows of `file channel start end`"));
    }
    let ids = ids::derive_ids(regions.keys().map(String::as_str), |_| false);
    let channel_count = regions.values().flat_map(BTreeMap::keys).collect::<BTreeSet<_>>().len();
    let (mut recordings, mut channels) = (BTreeMap::new(), BTreeMap::new());
    for (name, spans_by_channel) in regions {
        let id = &ids[&name];
        recordings.insert(id.clone(), spans_by_channel.values().flatten().copied().collect());
        let spans_by_channel =
            spans_by_channel.into_iter().map(|(channel, spans)| (channel, Spans::from_iter(spans)));
        channels.extend((channel_count > 1).then(|| (id.clone(), spans_by_channel.collect())));
    }
    Ok(Regions::ByRecording { recordings, channels })
}
