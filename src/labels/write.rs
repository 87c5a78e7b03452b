//! Writing segments, one recording at a time.

use std::collections::BTreeSet;
use std::fmt;
use std::io::{self, Write};

use serde_json::json;

use super::escape::{escape_csv_cell, escape_field};
use super::non_speech::{get_non_speech_subtype, get_subtype_class};
use super::{ChannelId, Labels, SPEECH, Segment};
use crate::audio::{Input, Source};

/// A format that labels are written in.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[cfg_attr(feature = "cli", derive(clap::ValueEnum))]
pub enum Format {
    /// `file,start,end,label`
    #[default]
    Csv,
    /// A list of recordings, each with its duration and segments
    Json,
    /// NIST's RTTM: NON-SPEECH records for music and noise, and SPEAKER records for speech
    Rttm,
    /// An Audacity label track (one recording a file)
    Audacity,
    /// A Praat TextGrid with a tier for each class (one recording a file)
    #[cfg_attr(feature = "cli", value(name = "textgrid"))]
    TextGrid,
    /// A Kaldi segments file
    Segments,
}

impl Format {
    /// The default file extension, without the dot.
    pub fn get_extension(self) -> &'static str {
        match self {
            Self::Csv => "csv",
            Self::Json => "json",
            Self::Rttm => "rttm",
            Self::Audacity => "txt",
            Self::TextGrid => "TextGrid",
            Self::Segments => "segments",
        }
    }

    /// Whether one file can hold several recordings.
    pub fn supports_multiple_recordings(self) -> bool {
        !matches!(self, Self::Audacity | Self::TextGrid)
    }

    fn has_channel_field(self) -> bool {
        matches!(self, Self::Rttm | Self::Segments)
    }

    /// Whether each segment is a line of its own, so that a live stream can be written incrementally.
    pub fn is_line_based(self) -> bool {
        !matches!(self, Self::Json | Self::TextGrid)
    }
}

/// A time at the precision of the output.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
struct Milliseconds(u64);

impl Milliseconds {
    fn round(seconds: f64) -> Self {
        Self((seconds * 1000.0).round() as u64)
    }

    fn round_down(seconds: f64) -> Self {
        // The tolerance keeps 4.35 s, which is 4349.999... ms in binary, from losing a millisecond.
        Self((seconds * 1000.0 + 1e-6) as u64)
    }
}

impl fmt::Display for Milliseconds {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}.{:03}", self.0 / 1000, self.0 % 1000)
    }
}

struct Row<'a> {
    start: Milliseconds,
    end: Milliseconds,
    label: &'a str,
}

/// Rounds `segments` to milliseconds, clamps them to `duration`, and drops those that become empty.
fn round_segments(segments: &[Segment], duration: Milliseconds) -> Vec<Row<'_>> {
    let round_time = |time| Milliseconds::round(time).min(duration);
    let rows = segments.iter().map(|Segment { start, end, label }| Row {
        start: round_time(*start),
        end: round_time(*end),
        label,
    });
    rows.filter(|row| row.start < row.end).collect()
}

/// Writes segments in a [`Format`]. As printed, always 0 <= start < end <= duration.
///
/// Kaldi segments are buffered until [`flush`](Self::flush), which sorts them as Kaldi requires.
/// Call [`finish`](Self::finish) at the end.
#[derive(Debug)]
pub struct Writer<W: Write> {
    out: W,
    format: Format,
    channel: ChannelId,
    last_id: Option<String>,
    /// The lines of a Kaldi segments file that have not been flushed.
    segment_lines: BTreeSet<String>,
}

const CSV_HEADER: &str = "file,start,end,label";

impl<W: Write> Writer<W> {
    /// Starts a file; nothing is written yet.
    pub fn new(out: W, format: Format) -> Self {
        Self {
            out,
            format,
            channel: ChannelId::default(),
            last_id: None,
            segment_lines: BTreeSet::new(),
        }
    }

    /// Sets the channel of the RTTM records that [`write`](Self::write) writes. The default is 1.
    #[must_use]
    pub fn with_channel(self, channel: ChannelId) -> Self {
        Self { channel, ..self }
    }

    /// Writes the recording `id` of `labels`. RTTM and Kaldi segments keep its channels, and RTTM its `NOSCORE` records.
    pub fn write_recording(&mut self, labels: &Labels, id: &str, duration: f64) -> io::Result<()> {
        let Some(channels) = labels.get_channels(id).filter(|_| self.format.has_channel_field())
        else {
            return self.write(id, duration, labels.get(id).unwrap_or_default());
        };
        for (channel, labels) in channels {
            let rows = round_segments(&labels.segments, Milliseconds::round_down(duration));
            if self.format == Format::Segments {
                let is_mono = channels.len() == 1 && channel.is_mono_id();
                let index = channel.get_index().filter(|_| !is_mono);
                self.segment_lines.extend(format_kaldi_segments(id, index, &rows));
                continue;
            }
            write_rttm(&mut self.out, id, channel, &rows)?;
            for &(start, end) in &labels.noscore_spans {
                let span = (Milliseconds::round(start), Milliseconds::round(end));
                write_rttm_record(&mut self.out, ("NOSCORE", "<NA>", "<NA>"), id, channel, span)?;
            }
        }
        Ok(())
    }

    /// As [`write`](Self::write) for `input`. RTTM and Kaldi segments refer to whole recordings, so
    /// there the segments of an excerpt get the id, times and channel of its recording.
    pub fn write_input(
        &mut self,
        input: &Input,
        duration: f64,
        segments: &[Segment],
    ) -> io::Result<()> {
        let excerpt = match &input.source {
            Source::Excerpt(excerpt) if self.format.has_channel_field() => excerpt,
            _ => return self.write(&input.id, duration, segments),
        };
        let (id, offset, channel) =
            (&excerpt.recording_id, excerpt.range.start, excerpt.range.channel);
        let shift_segment = |segment: &Segment| {
            Segment::new(segment.start + offset, segment.end + offset, &segment.label)
        };
        let segments: Vec<Segment> = segments.iter().map(shift_segment).collect();
        let rows = round_segments(&segments, Milliseconds::round_down(offset + duration));
        if self.format == Format::Segments {
            self.segment_lines.extend(format_kaldi_segments(id, channel, &rows));
            return Ok(());
        }
        let channel = channel.map_or(self.channel.clone(), ChannelId::from_index);
        write_rttm(&mut self.out, id, &channel, &rows)
    }

    /// Writes a recording of `duration` seconds.
    ///
    /// A [line-based](Format::is_line_based) format takes further segments of the same recording in
    /// later calls. A second recording is an error if the format holds only one.
    pub fn write(&mut self, id: &str, duration: f64, segments: &[Segment]) -> io::Result<()> {
        let is_first = self.last_id.is_none();
        let is_continuation = self.format.is_line_based() && self.last_id.as_deref() == Some(id);
        if !(is_first || is_continuation || self.format.supports_multiple_recordings()) {
            let message = "this format holds one recording a file; write to a directory instead";
            return Err(io::Error::new(io::ErrorKind::InvalidInput, message));
        }
        self.last_id = Some(id.to_owned());
        let duration = Milliseconds::round_down(duration);
        let rows = round_segments(segments, duration);
        let out = &mut self.out;
        match self.format {
            Format::Csv => write_csv(out, is_first, id, &rows),
            Format::Json => write_json(out, is_first, id, duration, &rows),
            Format::Rttm => write_rttm(out, id, &self.channel, &rows),
            Format::Audacity => write_audacity(out, &rows),
            Format::TextGrid => write_textgrid(out, duration, rows),
            Format::Segments => {
                self.segment_lines.extend(format_kaldi_segments(id, None, &rows));
                Ok(())
            }
        }
    }

    /// Writes any buffered Kaldi segments, and flushes the destination.
    pub fn flush(&mut self) -> io::Result<()> {
        std::mem::take(&mut self.segment_lines)
            .iter()
            .try_for_each(|line| writeln!(self.out, "{line}"))?;
        self.out.flush()
    }

    /// Ends the file, flushes it and returns the destination.
    pub fn finish(mut self) -> io::Result<W> {
        match (self.format, &self.last_id) {
            (Format::Csv, None) => writeln!(self.out, "{CSV_HEADER}")?,
            (Format::Json, None) => writeln!(self.out, "[]")?,
            (Format::Json, Some(_)) => writeln!(self.out, "\n]")?,
            _ => {}
        }
        self.flush()?;
        Ok(self.out)
    }
}

fn write_csv(out: &mut impl Write, is_first: bool, id: &str, rows: &[Row]) -> io::Result<()> {
    if is_first {
        writeln!(out, "{CSV_HEADER}")?;
    }
    let id = escape_csv_cell(id);
    rows.iter().try_for_each(|row| {
        writeln!(out, "{id},{},{},{}", row.start, row.end, escape_csv_cell(row.label))
    })
}

fn write_json(
    out: &mut impl Write,
    is_first: bool,
    id: &str,
    duration: Milliseconds,
    rows: &[Row],
) -> io::Result<()> {
    let (separator, id) = (if is_first { '[' } else { ',' }, json!(id));
    write!(out, "{separator}\n  {{\"file\": {id}, \"duration\": {duration}, \"segments\": [")?;
    for (index, Row { start, end, label }) in rows.iter().enumerate() {
        let (comma, label) = (if index == 0 { "" } else { "," }, json!(label));
        write!(out, "{comma}\n    {{\"start\": {start}, \"end\": {end}, \"label\": {label}}}")?;
    }
    write!(out, "{}]}}", if rows.is_empty() { "" } else { "\n  " })
}

/// `md-eval.pl` scores every `SPEAKER` record as speech, so non-speech classes get their own type.
fn write_rttm(out: &mut impl Write, id: &str, channel: &ChannelId, rows: &[Row]) -> io::Result<()> {
    rows.iter().try_for_each(|&Row { start, end, label }| {
        let name = escape_field(label);
        let fields = match get_non_speech_subtype(label) {
            None => ("SPEAKER", "<NA>", name.as_str()),
            Some(subtype) if get_subtype_class(subtype) == Some(label) => {
                ("NON-SPEECH", subtype, "<NA>")
            }
            Some(subtype) => ("NON-SPEECH", subtype, name.as_str()),
        };
        write_rttm_record(out, fields, id, channel, (start, end))
    })
}

fn write_rttm_record(
    out: &mut impl Write,
    (record_type, subtype, name): (&str, &str, &str),
    id: &str,
    channel: &ChannelId,
    (start, end): (Milliseconds, Milliseconds),
) -> io::Result<()> {
    let (id, duration) = (escape_field(id), Milliseconds(end.0 - start.0));
    writeln!(out, "{record_type} {id} {channel} {start} {duration} <NA> {subtype} {name} <NA> <NA>")
}

fn write_audacity(out: &mut impl Write, rows: &[Row]) -> io::Result<()> {
    rows.iter().try_for_each(|Row { start, end, label }| {
        writeln!(out, "{start}\t{end}\t{}", label.replace(['\t', '\r', '\n'], " "))
    })
}

/// The format has no class column, so a class other than speech ends the utterance id.
fn format_kaldi_segments(
    id: &str,
    channel: Option<usize>,
    rows: &[Row],
) -> impl Iterator<Item = String> {
    let id = escape_field(id);
    let infix = channel.map_or_default(|index| format!("-{index}"));
    let column = channel.map_or_default(|index| format!(" {index}"));
    rows.iter().map(move |Row { start, end, label }| {
        let class =
            if *label == SPEECH { String::new() } else { format!("-{}", escape_field(label)) };
        format!("{id}{infix}-{:08}-{:08}{class} {id} {start} {end}{column}", start.0, end.0)
    })
}

fn write_textgrid(
    out: &mut impl Write,
    duration: Milliseconds,
    mut rows: Vec<Row>,
) -> io::Result<()> {
    rows.sort_by_key(|row| (row.label, row.start));
    let mut tiers: Vec<(&str, &[Row])> =
        rows.chunk_by(|a, b| a.label == b.label).map(|rows| (rows[0].label, rows)).collect();
    if tiers.is_empty() {
        // Praat rejects a grid without a tier.
        tiers.push((SPEECH, &[]));
    }
    writeln!(out, "File type = \"ooTextFile\"\nObject class = \"TextGrid\"\n")?;
    writeln!(out, "xmin = 0\nxmax = {duration}\ntiers? <exists>")?;
    writeln!(out, "size = {}\nitem []:", tiers.len())?;
    for (number, (name, rows)) in (1..).zip(tiers) {
        let intervals = fill_tier(rows, duration);
        writeln!(out, "    item [{number}]:\n        class = \"IntervalTier\"")?;
        writeln!(out, "        name = \"{}\"", name.replace('"', "\"\""))?;
        writeln!(out, "        xmin = 0\n        xmax = {duration}")?;
        writeln!(out, "        intervals: size = {}", intervals.len())?;
        for (number, Row { start, end, label }) in (1..).zip(intervals) {
            writeln!(out, "        intervals [{number}]:")?;
            writeln!(out, "            xmin = {start}\n            xmax = {end}")?;
            writeln!(out, "            text = \"{}\"", label.replace('"', "\"\""))?;
        }
    }
    Ok(())
}

/// A tier covers the whole recording without overlap: gaps get empty text and overlaps are joined.
fn fill_tier<'a>(sorted: &[Row<'a>], duration: Milliseconds) -> Vec<Row<'a>> {
    let mut intervals: Vec<Row> = Vec::new();
    let mut max_end = Milliseconds(0);
    for row in sorted {
        match intervals.last_mut() {
            Some(last) if row.start < max_end => last.end = max_end.max(row.end),
            _ => {
                if row.start > max_end {
                    intervals.push(Row { start: max_end, end: row.start, label: "" });
                }
                intervals.push(Row { ..*row });
            }
        }
        max_end = max_end.max(row.end);
    }
    if max_end < duration || intervals.is_empty() {
        intervals.push(Row { start: max_end, end: duration, label: "" });
    }
    intervals
}
