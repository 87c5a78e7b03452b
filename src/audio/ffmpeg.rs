//! Decoding through ffmpeg, which returns float samples with their timestamps.

use std::env;
use std::ffi::OsString;
use std::fs::File;
use std::io::{self, Seek};
use std::path::PathBuf;
use std::process::{Command, Stdio};

use super::error::DecodeError;
use super::format::{
    Block, Container, DamageLog, Layout, MatroskaReader, SampleFormat, SampleReader, Synchronizer,
};
use super::process::Process;
use super::stream::ByteStream;

/// The containers that ffmpeg may open. Playlists and scripts, which name other files, are not here.
const ALLOWED_FORMATS: &str = "aac,ac3,aiff,amr,ape,asf,au,avi,caf,dsf,dss,dts,eac3,flac,flv,gsm,\
    ircam,loas,matroska,mov,mp3,mpc,mpc8,mpeg,mpegts,mxf,nistsphere,nut,ogg,rm,shn,tak,tta,voc,\
    w64,wav,wv";

/// In MPEG and Ogg streams, a longer forward jump is a reset of the clock rather than a gap.
const MAX_TIMESTAMP_JUMP_SECONDS: &str = "3600";

/// Returns whether ffmpeg is on the `PATH`.
pub(super) fn is_ffmpeg_installed() -> bool {
    let name = format!("ffmpeg{}", env::consts::EXE_SUFFIX);
    env::split_paths(&env::var_os("PATH").unwrap_or_default())
        .any(|path| path.join(&name).is_file())
}

pub(super) enum FfmpegInput {
    Path(PathBuf),
    UnnamedFile(File),
    Pipe(ByteStream),
}

/// The options of an ffmpeg run.
pub(super) struct Ffmpeg {
    /// The index among the audio streams; `None` for the default stream.
    pub audio_stream: Option<usize>,
    pub container: Container,
}

impl Ffmpeg {
    pub fn open_reader(
        &self,
        input: FfmpegInput,
        format_name: &str,
        sample_format: SampleFormat,
    ) -> Result<Box<dyn SampleReader>, DecodeError> {
        let (mut process, output) =
            self.spawn_process(input).map_err(|error| match error.kind() {
                io::ErrorKind::NotFound => DecodeError::NeedsFfmpeg(format_name.to_owned()),
                _ => error.into(),
            })?;
        let error = match MatroskaReader::open(output, sample_format) {
            Ok(packets) => {
                let reader = Synchronizer::new(packets);
                return Ok(Box::new(FfmpegReader {
                    process,
                    reader,
                    has_timestamps: self.container.has_timestamps(),
                    error_time: None,
                    gap_time: None,
                }));
            }
            Err(error) => error,
        };
        let Some(DecodeError::Invalid(failure)) = process.get_failure() else { return Err(error) };
        let messages = process.read_last_messages()?;
        let has_message = |text: &str| messages.iter().any(|message| message.contains(text));
        Err(match self.audio_stream {
            Some(index) if has_message("matches no streams") => DecodeError::missing_stream(index),
            _ if has_message("does not contain any stream") => "it has no audio stream".into(),
            _ => DecodeError::Invalid(format!("cannot read {format_name}: {failure}")),
        })
    }

    fn spawn_process(&self, input: FfmpegInput) -> io::Result<(Process, ByteStream)> {
        let mut command = Command::new("ffmpeg");
        // Most frames of an AMR recording can be discontinuous transmission, which count as errors.
        command.args(["-nostdin", "-y", "-v", "error", "-max_error_rate", "1"]);
        command.args(["-dts_delta_threshold", MAX_TIMESTAMP_JUMP_SECONDS]);
        let mut feeder = None;
        let (protocols, url, stdin): (_, OsString, Stdio) = match input {
            FfmpegInput::Path(path) => {
                ("file", OsString::from_iter(["file:".as_ref(), path.as_os_str()]), Stdio::null())
            }
            FfmpegInput::UnnamedFile(mut file) => {
                file.rewind()?;
                if cfg!(unix) {
                    ("file", "file:/dev/stdin".into(), file.into())
                } else {
                    command.args(["-read_ahead_limit", "-1"]);
                    ("cache,pipe", "cache:pipe:0".into(), file.into())
                }
            }
            FfmpegInput::Pipe(mut stream) => {
                let (read_end, mut write_end) = io::pipe()?;
                // The copy fails only when ffmpeg has exited, which its exit status reports.
                feeder = Some(move || io::copy(&mut stream, &mut write_end));
                ("pipe", "pipe:0".into(), read_end.into())
            }
        };
        command.args(["-protocol_whitelist", protocols, "-format_whitelist", ALLOWED_FORMATS]);
        command.arg("-i").arg(url).stdin(stdin);
        if let Some(index) = self.audio_stream {
            command.args(["-map", &format!("0:a:{index}")]);
        }
        command.args(["-vn", "-sn", "-dn", "-map_metadata", "-1", "-map_chapters", "-1"]);
        command.args(["-c:a", "pcm_f32le", "-write_crc32", "0", "-cluster_time_limit", "20"]);
        command.args(["-f", "matroska", "pipe:1"]);
        // In MPEG and Ogg streams ffmpeg puts time 0 at the start of the streams that it outputs. The
        // other streams go to a second, empty output, so that audio which starts later stays later.
        if matches!(self.container, Container::MpegSystems | Container::Unknown | Container::Ogg) {
            // Unlike the null muxer, this one accepts video whose dimensions are not known yet.
            command.args(self.audio_stream.into_iter().flat_map(|_| ["-map", "0:a"]));
            command.args(["-map", "0:V?", "-sn", "-dn", "-c", "copy", "-frames", "0"]);
            command.args(["-f", "mpegts", if cfg!(windows) { "NUL" } else { "/dev/null" }]);
        }
        let spawned = Process::spawn_command("ffmpeg", command)?;
        feeder.map(|feeder| std::thread::Builder::new().spawn(feeder)).transpose()?;
        Ok(spawned)
    }
}

struct FfmpegReader {
    process: Process,
    reader: Synchronizer<MatroskaReader>,
    has_timestamps: bool,
    /// The time that reading had reached when ffmpeg, which runs ahead, logged its first error.
    error_time: Option<f64>,
    /// The start of the first gap after `error_time`.
    gap_time: Option<f64>,
}

impl FfmpegReader {
    fn report_errors(&mut self, warnings: &mut Vec<String>) -> Result<(), DecodeError> {
        let messages = self.process.read_last_messages()?;
        // ffmpeg's AMR decoders reject the frames of discontinuous transmission, which are valid.
        let is_amr = messages.iter().any(|message| message.contains("[amr"));
        let Some(message) = messages.last().filter(|_| !is_amr) else { return Ok(()) };
        warnings.push(match (self.gap_time, self.error_time) {
            (Some(time), _) if self.has_timestamps => {
                format!("{} (ffmpeg: {message})", DamageLog::format_filled(time))
            }
            (gap_time, error_time) => format!(
                "ffmpeg reported damaged or missing data at or shortly after {:.1} s, and decoded {:.1} s; \
                 if audio was lost before that, later times shift earlier ({message})",
                gap_time.or(error_time).unwrap_or(self.reader.get_duration()), self.reader.get_duration()
            ),
        });
        Ok(())
    }
}

impl SampleReader for FfmpegReader {
    fn get_layout(&self) -> Layout {
        self.reader.get_layout()
    }

    fn read_block(&mut self, block: &mut Block) -> Result<bool, DecodeError> {
        let time = self.reader.get_duration();
        if !self.reader.read_block(block)? {
            self.process.wait_for_success()?;
            self.report_errors(&mut block.warnings)?;
            return Ok(false);
        }
        if self.error_time.is_none() && self.process.has_messages()? {
            self.error_time = Some(time);
        }
        if self.error_time.is_some() && block.gap_frame_count > 0 && time > 0.0 {
            self.gap_time.get_or_insert(time);
        }
        Ok(true)
    }
}
