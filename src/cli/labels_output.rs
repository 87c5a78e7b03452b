//! The output of `gmmvad labels`: standard output, one file, or one file per recording.

use std::io::{self, Write};
use std::path::{Path, PathBuf};

use anyhow::ensure;

use super::progress::Console;
use super::recording_output::{RecordingOutput, hash_settings};
use crate::audio::{Input, Source};
use crate::labels::{Format, Labels, Regions, Writer};
use crate::output::{FileType, OutputGuard, OutputKind, OutputTarget, infer_label_format};

pub struct LabelOutput {
    path: Option<PathBuf>,
    format: Format,
    /// The first input, which an output directory's index stores as each file's source.
    source: Source,
    guard: OutputGuard,
}

impl LabelOutput {
    pub fn new(
        path: Option<PathBuf>,
        format: Option<Format>,
        first_input: &Path,
        guard: OutputGuard,
    ) -> anyhow::Result<Self> {
        let format = format.or_else(|| infer_label_format(path.as_deref()?));
        let file_type = FileType::Labels(format.unwrap_or_default());
        if let OutputTarget::File(path) =
            OutputTarget::parse(path.as_deref(), file_type, false, &guard)?
        {
            ensure!(
                format.is_some() || path.extension().is_none(),
                "{}: the extension names no format that can be written; give --format",
                path.display()
            );
        }
        let source =
            if first_input == "-" { Source::Stdin } else { Source::File(first_input.to_owned()) };
        Ok(Self { path, format: format.unwrap_or_default(), source, guard })
    }

    /// Writes `labels`. A recording's duration extends at least to the end of its `regions`.
    pub fn write(&self, labels: &Labels, regions: Option<&Regions>) -> anyhow::Result<()> {
        let Self { path, format, source, guard } = self;
        let to_input = |(id, _): (&str, _)| Input { id: id.to_owned(), source: source.clone() };
        let inputs: Vec<Input> = labels.iter().map(to_input).collect();
        let write_recordings = |out: &mut dyn Write, inputs: &[Input]| -> io::Result<()> {
            let mut writer = Writer::new(out, *format);
            for Input { id, .. } in inputs {
                let region_end = regions
                    .and_then(|regions| regions.get(id)?.iter().last())
                    .map_or(0.0, |span| span.1);
                let duration =
                    (labels.get_min_duration(id).max(region_end) * 1000.0).round() / 1000.0;
                writer.write_recording(labels, id, duration)?;
            }
            writer.finish().map(drop)
        };
        let needs_directory = inputs.len() > 1 && !format.supports_multiple_recordings();
        let file_type = FileType::Labels(*format);
        let target = OutputTarget::parse(path.as_deref(), file_type, needs_directory, guard)?;
        let is_one_file = !matches!(target, OutputTarget::Directory(_));
        let settings = hash_settings(None, &Vec::from_iter(std::env::args_os().skip(1)));
        let kind = OutputKind::new("labels", format.get_extension(), settings);
        let output = RecordingOutput::open(target, kind, &inputs, guard)?;
        if is_one_file {
            output.write_file("", |out| write_recordings(out, &inputs))?;
        } else {
            for input in inputs.chunks(1) {
                output.write_file(&input[0].id, |out| write_recordings(out, input))?;
            }
        }
        output.finish()?;
        self.report_omissions(labels, is_one_file);
        Ok(())
    }

    fn report_omissions(&self, labels: &Labels, is_one_file: bool) {
        if self.format != Format::Rttm && labels.is_multichannel() {
            Console::new()
                .print_line("note: channels are merged, because only RTTM has a channel field");
        }
        let is_point = |start: f64, end: f64| (start * 1000.0).round() == (end * 1000.0).round();
        let point_count =
            labels.iter_segments().filter(|segment| is_point(segment.start, segment.end)).count();
        if point_count > 0 {
            Console::new().print_line(format_args!(
                "note: left out segments shorter than a millisecond: {point_count}"
            ));
        }
        let empty_count = labels.iter().filter(|(_, segments)| segments.is_empty()).count();
        let has_id_column =
            self.format.is_line_based() && self.format.supports_multiple_recordings();
        if empty_count > 0 && is_one_file && has_id_column {
            Console::new().print_line(format_args!(
                "note: recordings without segments, which have no row in this format: {empty_count}"
            ));
        }
    }
}
