//! ELAN's tab-delimited export.
//!
//! A row is `[tier] [participant] begin... end... [duration...] annotation [file]`, with each time
//! in every format that the user selected. With a column for each tier, there is a header.

use super::rows::{Row, Separator};
use super::table::UNLABELLED;
use super::text_file::{TextFile, quote_text};
use super::time_unit::TimeUnit;
use super::times::{
    TimeColumns, add_times, build_segment, is_duration_of, is_integer, is_time, parse_seconds,
};
use crate::labels::{LabelError, Labels, ids};

/// The suffixes of time columns in a header, with their ticks per second. The first is preferred.
const TIME_FORMATS: [(&str, f64); 3] =
    [(" - ss.msec", 1.0), (" - hh:mm:ss.ms", 1.0), (" - msec", 1000.0)];
const TIMECODE_FORMATS: [&str; 4] = [" - pal", " - pal-50", " - ntsc", " - hh:mm:ss:ff"];
const TIMECODE_MESSAGE: &str =
    "SMPTE timecodes are not supported; export from ELAN with the time format ss.msec";

/// Column indices.
struct Layout {
    tier: Option<usize>,
    times: TimeColumns,
    /// The columns of annotations, each with the name of its tier if it has only one.
    annotations: Vec<(usize, Option<String>)>,
    file: Option<usize>,
}

pub(super) fn is_timecode(cell: &str) -> bool {
    cell.split([':', ';']).count() == 4 && cell.split([':', ';']).all(is_integer)
}

fn is_time_column(name: &str) -> bool {
    let name = name.to_lowercase();
    let mut suffixes = TIME_FORMATS.iter().map(|format| format.0).chain(TIMECODE_FORMATS);
    suffixes.any(|suffix| name.ends_with(suffix))
}

pub(super) fn is_elan_header(row: &Row) -> bool {
    row.iter().filter(|name| is_time_column(name)).count() >= 2
}

/// Returns the stem of `cell` if it is the path of an `.eaf` file.
fn strip_eaf_extension(cell: &str) -> Option<&str> {
    let (path, extension) = cell.rsplit_once('.')?;
    extension.eq_ignore_ascii_case("eaf").then(|| ids::get_file_name(path))
}

impl Layout {
    fn from_header(header: &Row, rows: &[Row]) -> Result<Self, String> {
        let names: Vec<String> = header.iter().map(str::to_lowercase).collect();
        let find_columns = |&(suffix, ticks_per_second): &(&str, f64)| {
            let indices: Vec<_> =
                (0..names.len()).filter(|&i| names[i].ends_with(suffix)).collect();
            (indices.len() >= 2).then_some((indices, ticks_per_second))
        };
        let (times, ticks_per_second) =
            TIME_FORMATS.iter().find_map(find_columns).ok_or(TIMECODE_MESSAGE)?;
        // The names are translated, but the order is always begin, end, duration.
        let has_prefix = |index: usize, prefix| names[times[index]].starts_with(prefix);
        let end_is_duration = has_prefix(1, "duration");
        if times.len() == 2
            && !(has_prefix(0, "begin") && (has_prefix(1, "end") || end_is_duration))
        {
            return Err("expected a begin time with an end time or a duration".into());
        }
        let is_file_column = |&index: &usize| {
            rows.first().is_some_and(|row| strip_eaf_extension(row.get(index)).is_some())
        };
        let annotations = (times[0]..names.len())
            .filter(|index| !is_time_column(&names[*index]) && !is_file_column(index))
            .map(|index| (index, Some(header.get(index).to_owned())));
        let tier = (!is_time_column(&names[0])).then_some(0);
        Ok(Self {
            tier,
            times: TimeColumns {
                end_is_duration,
                ticks_per_second: [ticks_per_second; 2],
                ..TimeColumns::new(times[0], times[1])
            },
            annotations: match tier {
                Some(_) => annotations.take(1).map(|(index, _)| (index, None)).collect(),
                None => annotations.collect(),
            },
            file: (0..names.len()).find(is_file_column),
        })
    }

    /// Returns the layout if `rows` have each time in `format_count` formats, from the column `begin`.
    fn from_rows(rows: &[&Row], begin: usize, format_count: usize) -> Option<Self> {
        let end = begin + format_count;
        // Tolerating invalid rows lets each be reported with its line.
        let is_majority = |predicate: &dyn Fn(&Row) -> bool| {
            2 * rows.iter().filter(|row| predicate(row)).count() >= rows.len().max(1)
        };
        let has_time_at = |row: &Row, index: usize| {
            let Some(time) = parse_seconds(row.get(index)) else {
                return is_timecode(row.get(index));
            };
            (index + 1..index + format_count).map(|other| row.get(other)).all(|other| {
                let is_equal = |scale: f64| {
                    parse_seconds(other).is_some_and(|other| (other / scale - time).abs() < 0.0005)
                };
                is_timecode(other)
                    || (is_integer(other) && is_equal(1000.0))
                    || (row.get(index).contains(':') && !other.contains(':') && is_equal(1.0))
            })
        };
        let has_one_format = |row: &Row| row.get(begin).contains(':') == row.get(end).contains(':');
        if !is_majority(&|row| {
            has_one_format(row) && has_time_at(row, begin) && has_time_at(row, end)
        }) {
            return None;
        }
        let duration = end + format_count;
        let has_duration =
            is_majority(&|row| match [begin, end, duration].map(|i| parse_seconds(row.get(i))) {
                [Some(begin), Some(end), Some(seconds)] => {
                    is_duration_of(seconds, [begin, end]) && has_time_at(row, duration)
                }
                _ => is_timecode(row.get(duration)),
            });
        let annotation = duration + if has_duration { format_count } else { 0 };
        let has_eaf = |index| is_majority(&|row| strip_eaf_extension(row.get(index)).is_some());
        let file = (annotation + 1..annotation + 4).find(|&index| has_eaf(index));
        // With one format, the same columns occur in other tables.
        let is_elan = format_count > 1
            || file.is_some()
            || (begin == 2 && (has_duration || rows.iter().all(|row| row.get(1).is_empty())));
        let has_tier = |row: &Row| begin == 0 || !ids::is_media_file(row.get(0));
        let has_only_milliseconds = format_count == 1
            && rows.iter().all(|row| is_integer(row.get(begin)) && is_integer(row.get(end)));
        let mut times = TimeColumns::new(begin, end);
        if has_only_milliseconds {
            times.set_unit(TimeUnit::MILLISECONDS);
        }
        (is_elan && is_majority(&has_tier)).then(|| Self {
            tier: (begin > 0).then_some(0),
            times,
            annotations: vec![(annotation, None)],
            file,
        })
    }

    fn add_row(&self, labels: &mut Labels, row: &Row, tier: Option<&str>) -> Result<(), String> {
        if is_timecode(row.get(self.times.start)) {
            return Err(TIMECODE_MESSAGE.into());
        }
        let span = self.times.parse_span(row)?.map(|time| add_times(0.0, time));
        let id = match self.file {
            Some(index) => strip_eaf_extension(row.get(index)).ok_or("the file name is missing")?,
            None => "",
        };
        labels.push(id, None);
        let row_tier = self.tier.map(|index| row.get(index));
        for (index, column_tier) in &self.annotations {
            let label = match (row.get(*index), column_tier) {
                _ if tier.is_some() && tier != column_tier.as_deref().or(row_tier) => continue,
                ("", Some(_)) => continue,
                ("", None) => row_tier.unwrap_or(UNLABELLED),
                (annotation, _) => annotation,
            };
            labels.push(id, Some(build_segment(span, label)?));
        }
        Ok(())
    }

    /// Parses the annotations of `tier`, or of all tiers.
    fn parse_rows(
        &self,
        input: &TextFile,
        rows: &[Row],
        tier: Option<&str>,
    ) -> Result<Labels, LabelError> {
        let row_tiers = rows.iter().filter_map(|row| Some(row.get(self.tier?)));
        let column_tiers = self.annotations.iter().filter_map(|(_, tier)| tier.as_deref());
        if let Some(tier) = tier
            && !row_tiers.chain(column_tiers).any(|name| name == tier)
        {
            return Err(input.make_error(format!("has no tier {}", quote_text(tier))));
        }
        let mut labels =
            if rows.is_empty() { Labels::with_unnamed_recording() } else { Labels::default() };
        input.visit_rows(rows, |row| self.add_row(&mut labels, row, tier))?;
        Ok(labels)
    }
}

pub(super) fn parse_elan_with_header(
    input: &TextFile,
    header: &Row,
    rows: &[Row],
    tier: Option<&str>,
) -> Result<Labels, LabelError> {
    let layout = Layout::from_header(header, rows)
        .map_err(|message| input.make_error_at(header.offset, message))?;
    layout.parse_rows(input, rows, tier)
}

fn contains_time(row: &Row) -> bool {
    row.iter().any(|cell| is_time(cell) || is_timecode(cell))
}

/// Parses an export without a header. `None` if `preview`, the first rows of `input`, has another
/// layout.
pub(super) fn parse_elan_without_header(
    input: &TextFile,
    separator: Separator,
    preview: &[Row],
    tier: Option<&str>,
    unit: Option<TimeUnit>,
) -> Option<Result<Labels, LabelError>> {
    let samples: Vec<&Row> =
        preview.iter().filter(|row| row.len() > 3 && contains_time(row)).collect();
    let mut candidates = (1..=4).rev().flat_map(|count| (0..=2).map(move |begin| (begin, count)));
    let mut layout =
        candidates.find_map(|(begin, count)| Layout::from_rows(&samples, begin, count))?;
    if let Some(unit) = unit.filter(|_| layout.times.has_unit) {
        layout.times.set_unit(unit);
    }
    let mut rows = input.read_exported_rows(separator, samples[0]);
    let is_title = |row: &&Row| row.len() <= layout.times.end || !contains_time(row);
    rows.drain(..rows.iter().take_while(is_title).count());
    Some(layout.parse_rows(input, &rows, tier))
}
