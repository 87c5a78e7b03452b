//! Connects a source to the reader of its format, through child processes where they are needed.

use std::fs::File;
use std::io::{self, Seek};

use super::error::DecodeError;
use super::excerpt::ExcerptReader;
use super::ffmpeg::{Ffmpeg, FfmpegInput};
use super::format::{self, Block, Container, Opened, SampleFormat, SampleReader};
use super::process::Process;
use super::stream::ByteStream;
use super::{ReadOptions, Source};

/// Where the bytes come from, and what ffmpeg needs to read them.
pub(super) struct Pipeline {
    /// The process of a `wav.scp` command.
    command: Option<Process>,
    /// The input in a form that can be read again; `None` for a pipe.
    file: Option<FfmpegInput>,
    ffmpeg: Ffmpeg,
}

impl Pipeline {
    /// Returns the pipeline of `source`, and the reader of its format.
    pub fn open(
        source: &Source,
        options: &ReadOptions,
    ) -> Result<(Self, Box<dyn SampleReader>), DecodeError> {
        let ffmpeg = Ffmpeg { audio_stream: options.audio_stream, container: Container::Unknown };
        let mut pipeline = Self { command: None, file: None, ffmpeg };
        let reader =
            pipeline.open_reader(source, options).map_err(|error| pipeline.explain_error(error))?;
        Ok((pipeline, reader))
    }

    /// As [`SampleReader::read_block`] on `reader`, and reports a failure of the command.
    pub fn read_block(
        &mut self,
        reader: &mut dyn SampleReader,
        block: &mut Block,
    ) -> Result<bool, DecodeError> {
        let has_block = reader.read_block(block).map_err(|error| self.explain_error(error))?;
        if !has_block && let Some(command) = &mut self.command {
            command.wait_for_success()?;
        }
        Ok(has_block)
    }

    fn open_reader(
        &mut self,
        source: &Source,
        options: &ReadOptions,
    ) -> Result<Box<dyn SampleReader>, DecodeError> {
        let mut stream = match source {
            Source::File(path) | Source::Archive { path, .. } => {
                ByteStream::from_file(File::open(path)?)?
            }
            Source::Excerpt(excerpt) => {
                return Ok(Box::new(ExcerptReader::open(excerpt, options)?));
            }
            Source::Stdin => ByteStream::from_pipe(io::stdin()),
            Source::Command(line) => {
                let (command, output) = Process::spawn_shell(line)?;
                self.command = Some(command);
                output
            }
        };
        let container = if let Source::Archive { offset, .. } = source {
            stream.skip(*offset)?;
            Container::ArchivedWav
        } else {
            format::detect_container(&mut stream, source.get_path(), options.raw)?
        };
        self.ffmpeg.container = container;
        if let Some(path) = source.get_path().filter(|_| stream.get_file_size().is_some()) {
            self.file = Some(FfmpegInput::Path(path.to_owned()));
        } else if container == Container::Mp4 {
            // MP4 cannot be read front to back. The copy has no name, so no signal leaves it behind.
            let mut copy = tempfile::tempfile()?;
            io::copy(&mut stream, &mut copy)?;
            copy.rewind()?;
            stream = ByteStream::from_file(copy.try_clone()?)?;
            self.file = Some(FfmpegInput::UnnamedFile(copy));
        }
        match format::open_reader(container, stream, options.audio_stream) {
            Ok(Opened::Native(reader)) => Ok(reader),
            Ok(Opened::Foreign { name, .. }) if container == Container::ArchivedWav => {
                Err(format!("{name} cannot be read from an archive").into())
            }
            Ok(Opened::Foreign { name, format, stream }) => self.open_ffmpeg(&name, format, stream),
            Err(DecodeError::NeedsFfmpeg(name)) => {
                self.open_ffmpeg(&name, SampleFormat::Int16, None)
            }
            Err(error) => Err(error),
        }
    }

    /// Reads the source from its beginning with ffmpeg.
    pub fn open_ffmpeg(
        &mut self,
        format_name: &str,
        sample_format: SampleFormat,
        stream: Option<ByteStream>,
    ) -> Result<Box<dyn SampleReader>, DecodeError> {
        let input = self.file.take().or_else(|| Some(FfmpegInput::Pipe(stream?.into_rewound()?)));
        let input = input
            .ok_or_else(|| format!("cannot read {format_name} from a pipe; save it as a file"))?;
        self.ffmpeg.open_reader(input, format_name, sample_format)
    }

    /// Returns the failure of the command, if it failed, in place of the `error` that this caused.
    fn explain_error(&mut self, error: DecodeError) -> DecodeError {
        self.command.as_mut().and_then(Process::get_failure).unwrap_or(error)
    }
}
