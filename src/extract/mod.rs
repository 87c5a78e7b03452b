//! The audio of chosen tracks, cut at the recording's own rate, channels and sample format.
//!
//! ```no_run
//! use gmmvad::audio::{ReadOptions, Source};
//! use gmmvad::extract::Selection;
//!
//! let model = gmmvad::Model::load("default")?;
//! let source = Source::File("talk.flac".into());
//! let mut speech = Selection::find(&model, &["speech"], &source, &ReadOptions::default())?;
//! speech.value.write_joined("speech.wav".as_ref())?;
//! # Ok::<(), Box<dyn std::error::Error>>(())
//! ```

mod replay;

use std::io;
use std::ops::Range;
use std::path::{Path, PathBuf};

use replay::{Replay, ReplaySource};

use crate::SettingError;
use crate::audio::{
    AudioError, Decoder, ExtractionTag, ReadOptions, SampleFormat, Source, WavWriter,
};
use crate::detect::{AudioResult, DetectError, Detector};
use crate::files::AtomicFile;
use crate::model::Model;
use gmmvad_core::internal::SegmentCollector;

/// Audio could not be extracted.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum ExtractError {
    /// The recording could not be read, or an output could not be written.
    #[error(transparent)]
    Audio(#[from] AudioError),
    /// The recording could not be analysed.
    #[error(transparent)]
    Detect(#[from] DetectError),
    /// The model has no such track.
    #[error(transparent)]
    Track(#[from] SettingError),
    /// The temporary copy of a pipe failed.
    #[error("cannot keep a copy of the stream in {}", std::env::temp_dir().display())]
    Copy(#[source] io::Error),
    /// The file was not the same when it was read again.
    #[error("{0}: the file changed while it was being read")]
    Changed(Source),
}

/// The pieces of a recording that belong to some tracks, ready to be written.
///
/// No audio is held in memory: a file is read again, and a pipe is kept in a temporary file.
#[derive(Debug)]
pub struct Selection {
    replay_source: ReplaySource,
    rate: u32,
    channels: usize,
    format: SampleFormat,
    pieces: Vec<Range<u64>>,
    frame_count: u64,
}

impl Selection {
    /// Reads `source` and finds the segments of `tracks`. Segments that overlap become one piece.
    pub fn find(
        model: &Model,
        tracks: &[impl AsRef<str>],
        source: &Source,
        options: &ReadOptions,
    ) -> Result<AudioResult<Self>, ExtractError> {
        let decision = model.decision();
        let get_track_name =
            |name: &str| decision.track(name).map(|track| &decision.tracks[track].name);
        let track_names = tracks
            .iter()
            .map(|name| get_track_name(name.as_ref()))
            .collect::<Result<Vec<_>, _>>()?;

        let mut decoder = Decoder::open(source, options)?;
        let (rate, channels, format) =
            (decoder.get_sample_rate(), decoder.get_channel_count(), decoder.get_sample_format());
        let mut replay_source = ReplaySource::new(source, options)?;
        let (mut detector, mut segments) =
            (Detector::new(model, rate)?, SegmentCollector::default());
        let (mut downmixer, mut frame_count) = (decoder.create_downmixer(options.channel), 0);
        while let Some(block) = decoder.next_block()? {
            replay_source.record_block(block)?;
            let mono = downmixer.downmix_to_mono(block);
            frame_count += mono.len() as u64;
            detector.push_to(mono, &mut segments).map_err(DetectError::from)?;
        }
        detector.finish_to(&mut segments);

        let get_frame_index =
            |time: f64| ((time * f64::from(rate)).round() as u64).min(frame_count);
        let mut pieces: Vec<Range<u64>> = Vec::new();
        for segment in
            segments.into_sorted().iter().filter(|segment| track_names.contains(&&segment.label))
        {
            let piece = get_frame_index(segment.start)..get_frame_index(segment.end);
            match pieces.last_mut() {
                Some(last) if piece.start < last.end => last.end = last.end.max(piece.end),
                _ if piece.is_empty() => {}
                _ => pieces.push(piece),
            }
        }
        let value = Self { replay_source, rate, channels, format, pieces, frame_count };
        Ok(AudioResult {
            value,
            duration: decoder.get_duration(),
            warnings: decoder.get_warnings().to_vec(),
        })
    }

    /// The recording's sample rate.
    pub fn get_sample_rate(&self) -> u32 {
        self.rate
    }

    /// The pieces in order, counted in samples of one channel.
    pub fn get_pieces(&self) -> &[Range<u64>] {
        &self.pieces
    }

    /// Writes a WAV file of the pieces, end to end.
    pub fn write_joined(&mut self, path: &Path) -> Result<(), ExtractError> {
        commit_file(self.encode_joined(create_file(path)?, &ExtractionTag::default())?)
    }

    /// As [`write_joined`](Self::write_joined), into a `file` that the caller commits.
    pub fn encode_joined(
        &mut self,
        file: AtomicFile,
        tag: &ExtractionTag,
    ) -> Result<AtomicFile, ExtractError> {
        let (mut writer, mut replay) = (self.create_writer(file, tag)?, self.start_replay()?);
        self.pieces.iter().try_for_each(|piece| replay.copy_piece(piece, &mut writer))?;
        Ok(writer.into_file()?)
    }

    /// Writes a WAV file as long as the recording, with silence outside the pieces.
    pub fn write_muted(&mut self, path: &Path) -> Result<(), ExtractError> {
        commit_file(self.encode_muted(create_file(path)?, &ExtractionTag::default())?)
    }

    /// As [`write_muted`](Self::write_muted), into a `file` that the caller commits.
    pub fn encode_muted(
        &mut self,
        file: AtomicFile,
        tag: &ExtractionTag,
    ) -> Result<AtomicFile, ExtractError> {
        let (mut writer, mut replay) = (self.create_writer(file, tag)?, self.start_replay()?);
        let silence = vec![0.0; 4096];
        let mut end_frame = 0;
        for piece in self.pieces.iter().chain([&(self.frame_count..self.frame_count)]) {
            let gap = (piece.start - end_frame) * self.channels as u64;
            for offset in (0..gap).step_by(silence.len()) {
                writer.write(&silence[..(gap - offset).min(silence.len() as u64) as usize])?;
            }
            replay.copy_piece(piece, &mut writer)?;
            end_frame = piece.end;
        }
        Ok(writer.into_file()?)
    }

    /// Writes each piece as a WAV file, to the path that `get_path` gives it.
    pub fn write_each(
        &mut self,
        get_path: impl FnMut(&Range<u64>) -> PathBuf,
    ) -> Result<(), ExtractError> {
        self.encode_each(get_path, commit_file)
    }

    /// As [`write_each`](Self::write_each), passing each uncommitted file to `consume_file`.
    pub fn encode_each<E: From<ExtractError>>(
        &mut self,
        mut get_path: impl FnMut(&Range<u64>) -> PathBuf,
        mut consume_file: impl FnMut(AtomicFile) -> Result<(), E>,
    ) -> Result<(), E> {
        let mut replay = self.start_replay()?;
        let mut encode_piece = |piece| {
            let file = create_file(&get_path(piece))?;
            let mut writer = self.create_writer(file, &ExtractionTag::default())?;
            replay.copy_piece(piece, &mut writer)?;
            Ok::<_, ExtractError>(writer.into_file()?)
        };
        self.pieces.iter().try_for_each(|piece| consume_file(encode_piece(piece)?))
    }

    fn create_writer(
        &self,
        file: AtomicFile,
        tag: &ExtractionTag,
    ) -> Result<WavWriter, AudioError> {
        WavWriter::new(file, self.rate, self.channels, self.format, Some(tag))
    }

    fn start_replay(&self) -> Result<Replay<'_>, ExtractError> {
        self.replay_source.start_replay(self.rate, self.channels)
    }
}

fn create_file(path: &Path) -> Result<AtomicFile, AudioError> {
    Ok(AtomicFile::create(path)?)
}

fn commit_file(file: AtomicFile) -> Result<(), ExtractError> {
    Ok(file.commit().map_err(AudioError::from)?)
}
