//! FLAC and MP4 through symphonia's demuxers, on the recording's own timeline.

use std::io::{self, Read, Seek, SeekFrom};

use symphonia::core::audio::GenericAudioBufferRef;
use symphonia::core::codecs::audio::well_known::*;
use symphonia::core::codecs::audio::{AudioDecoder, AudioDecoderOptions};
use symphonia::core::errors::Error;
use symphonia::core::formats::probe::Hint;
use symphonia::core::formats::{FormatReader, Track};
use symphonia::core::io::{MediaSource, MediaSourceStream};
use symphonia::core::packet::Packet;

use super::codec::{append_samples, catch_panic, is_corrupt};
use super::mp4::{AudioTrack, Edit, Index};
use super::{
    Block, DamageLog, Layout, Opened, SampleFormat, SampleReader, Synchronizer,
    format_truncation_warning,
};
use crate::audio::error::DecodeError;
use crate::audio::ffmpeg::is_ffmpeg_installed;
use crate::audio::stream::ByteStream;

/// This many consecutive undecodable packets may use a feature that only ffmpeg has.
const MAX_BAD_PACKET_COUNT: u32 = 50;

#[derive(Clone, Copy, Debug, PartialEq)]
pub(super) enum Kind {
    Flac,
    OggFlac,
    Mp4,
}

impl Kind {
    fn get_name(self) -> &'static str {
        match self {
            Self::Flac => "FLAC",
            Self::OggFlac => "Ogg FLAC",
            Self::Mp4 => "MP4",
        }
    }

    fn create_unsupported_error(self, cause: impl std::fmt::Display) -> DecodeError {
        DecodeError::NeedsFfmpeg(format!("this damaged or unusual {} ({cause})", self.get_name()))
    }
}

/// Symphonia's view of a stream. Where it may seek, it reads ahead to estimate the length.
struct Media {
    stream: ByteStream,
    may_seek: bool,
}

impl Read for Media {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        self.stream.read(buffer)
    }
}

impl Seek for Media {
    fn seek(&mut self, position: SeekFrom) -> io::Result<u64> {
        self.stream.seek(position)
    }
}

impl MediaSource for Media {
    fn is_seekable(&self) -> bool {
        self.byte_len().is_some()
    }

    fn byte_len(&self) -> Option<u64> {
        self.stream.get_file_size().filter(|_| self.may_seek)
    }
}

struct ContainerReader {
    kind: Kind,
    is_file: bool,
    demuxer: Box<dyn FormatReader>,
    decoder: Box<dyn AudioDecoder>,
    track: Track,
    edit: Edit,
    /// `None` until the first packet is decoded, because headers can misstate it.
    layout: Option<Layout>,
    first_block: Option<Block>,
    /// The media time in frames at the end of the last decoded packet.
    position: Option<u64>,
    damage: DamageLog,
    has_unexpected_end: bool,
}

pub(super) fn open_flac(stream: ByteStream, kind: Kind) -> Result<Opened, DecodeError> {
    Ok(Opened::Native(Box::new(ContainerReader::open(stream, kind, None)?)))
}

pub(super) fn open_mp4(
    mut stream: ByteStream,
    audio_stream: Option<usize>,
) -> Result<Opened, DecodeError> {
    let index = Index::read(&mut stream)?;
    let tracks = index.get_audio_tracks();
    let default_index = tracks.iter().position(|track| track.is_default).unwrap_or(0);
    let track = match (tracks.get(audio_stream.unwrap_or(default_index)), audio_stream) {
        (Some(track), _) => track,
        (None, Some(index)) if !tracks.is_empty() => {
            return Err(DecodeError::missing_stream(index));
        }
        (None, _) => {
            return Err(Kind::Mp4.create_unsupported_error("no audio track"));
        }
    };
    let mut reader = ContainerReader::open(stream, Kind::Mp4, Some(track))?;
    // Symphonia reads neither the timestamps of fragments nor the order of surround channels.
    let Layout { channels, format, .. } = reader.get_layout();
    let name = "MP4 with several edits".to_owned();
    if track.edit.is_none() || ((index.is_fragmented() || channels > 2) && is_ffmpeg_installed()) {
        return Ok(Opened::Foreign { name, format, stream: None });
    }
    if index.is_fragmented()
        && let Some(block) = &mut reader.first_block
    {
        let warning =
            "without ffmpeg, any gap before or between the MP4 fragments shifts later times";
        block.warnings.push(warning.to_owned());
    }
    Ok(Opened::Native(Box::new(Synchronizer::new(reader))))
}

/// Returns `mp4_track`, or else the only track, and its decoder.
fn open_track(
    demuxer: &dyn FormatReader,
    mp4_track: Option<&AudioTrack>,
) -> Result<(Track, Box<dyn AudioDecoder>), Error> {
    let unsupported = || Error::Unsupported("no audio track in a known codec");
    let is_selected = |track: &&Track| mp4_track.is_none_or(|selected| selected.id == track.id);
    let track = demuxer.tracks().iter().find(is_selected).ok_or_else(unsupported)?;
    let parameters = track.codec_params.as_ref().and_then(|parameters| parameters.audio());
    let mut parameters = parameters.ok_or_else(unsupported)?.clone();
    if mp4_track.is_some_and(|track| track.is_big_endian_pcm) {
        parameters.codec = match parameters.codec {
            CODEC_ID_PCM_S24LE => CODEC_ID_PCM_S24BE,
            CODEC_ID_PCM_S32LE => CODEC_ID_PCM_S32BE,
            CODEC_ID_PCM_F32LE => CODEC_ID_PCM_F32BE,
            CODEC_ID_PCM_F64LE => CODEC_ID_PCM_F64BE,
            codec => codec,
        };
    }
    let options = AudioDecoderOptions::default().gapless(false);
    Ok((track.clone(), symphonia::default::get_codecs().make_audio_decoder(&parameters, &options)?))
}

impl ContainerReader {
    fn open(
        stream: ByteStream,
        kind: Kind,
        mp4_track: Option<&AudioTrack>,
    ) -> Result<Self, DecodeError> {
        let is_file = stream.get_file_size().is_some();
        let media = Media { stream, may_seek: kind == Kind::Mp4 };
        let opened = catch_panic(|| {
            let source = MediaSourceStream::new(Box::new(media), Default::default());
            let probe = symphonia::default::get_probe();
            let demuxer =
                probe.probe(&Hint::new(), source, Default::default(), Default::default())?;
            Ok((open_track(&*demuxer, mp4_track)?, demuxer))
        });
        let ((track, decoder), demuxer) = opened.map_err(|error| match error {
            Error::IoError(cause) if cause.kind() != io::ErrorKind::UnexpectedEof => cause.into(),
            error => kind.create_unsupported_error(error),
        })?;
        let mut reader = Self {
            kind,
            is_file,
            demuxer,
            decoder,
            track,
            edit: mp4_track.and_then(|track| track.edit).unwrap_or_default(),
            layout: None,
            first_block: None,
            position: None,
            damage: DamageLog::default(),
            has_unexpected_end: false,
        };
        let mut block = Block::default();
        if !reader.decode_packet(&mut block)? {
            let parameters = reader.decoder.codec_params();
            let channel_count = parameters.channels.as_ref().map_or(0, |channels| channels.count());
            reader.validate_layout(parameters.sample_rate.unwrap_or(0), channel_count, false)?;
        }
        Ok(Self { first_block: Some(block), ..reader })
    }

    /// Returns the player's time at the end of the last decoded packet.
    fn get_time(&self) -> f64 {
        let rate = self.layout.map_or(1, |layout| layout.rate);
        let media_time = self.position.unwrap_or(0) as f64 / f64::from(rate);
        (media_time - self.edit.start).max(0.0) + self.edit.offset
    }

    /// Returns the error that has ffmpeg continue, or the final error if there is no ffmpeg.
    fn create_error(&self, cause: impl std::fmt::Display) -> DecodeError {
        if self.layout.is_none() || (self.is_file && is_ffmpeg_installed()) {
            self.kind.create_unsupported_error(cause)
        } else {
            DecodeError::unreadable(self.kind.get_name(), self.get_time(), cause)
        }
    }

    fn read_packet(&mut self) -> Result<Option<Packet>, DecodeError> {
        loop {
            match catch_panic(|| self.demuxer.next_packet()) {
                Ok(Some(packet)) if packet.track_id != self.track.id => {}
                Ok(packet) => return Ok(packet),
                Err(Error::IoError(cause)) if cause.kind() == io::ErrorKind::UnexpectedEof => {
                    self.has_unexpected_end = true;
                    return Ok(None);
                }
                Err(Error::IoError(cause)) => return Err(cause.into()),
                Err(error) => return Err(self.create_error(error)),
            }
        }
    }

    /// Decodes the next decodable packet. Returns false at the end.
    fn decode_packet(&mut self, block: &mut Block) -> Result<bool, DecodeError> {
        let is_lossy = matches!(self.decoder.codec_params().codec, CODEC_ID_AAC | CODEC_ID_MP3);
        let mut bad_packet_count = 0;
        while let Some(packet) = self.read_packet()? {
            let decoded = catch_panic(|| {
                let audio = self.decoder.decode(&packet)?;
                append_samples(&audio, &mut block.samples);
                if is_lossy && is_corrupt(&block.samples) {
                    return Err(Error::DecodeError("the samples are far above full scale"));
                }
                let is_float =
                    matches!(audio, GenericAudioBufferRef::F32(_) | GenericAudioBufferRef::F64(_));
                Ok((audio.spec().rate(), audio.num_planes(), is_float && !is_lossy))
            });
            let error = match decoded {
                Ok((rate, channel_count, is_float)) => {
                    self.validate_layout(rate, channel_count, is_float)?;
                    return self.position_block(&packet, block).map(|()| true);
                }
                Err(error) => error,
            };
            block.samples.clear();
            self.decoder.reset();
            self.damage.record_filled(self.get_time());
            bad_packet_count += 1;
            if bad_packet_count == MAX_BAD_PACKET_COUNT
                && let error @ DecodeError::NeedsFfmpeg(_) = self.create_error(error)
            {
                return Err(error);
            }
        }
        if bad_packet_count > 0 && self.layout.is_none() {
            return Err(self.create_error("no packet can be decoded"));
        }
        Ok(false)
    }

    /// Sets the gap or timestamp of the `block` decoded from `packet`, and applies the edit.
    fn position_block(&mut self, packet: &Packet, block: &mut Block) -> Result<(), DecodeError> {
        let Layout { rate, channels, .. } = self.get_layout();
        let count_frames = |seconds: f64| (seconds * f64::from(rate)).round() as u64;
        let time_base = self.track.time_base.map_or(1.0 / f64::from(rate), |base| {
            f64::from(base.numer.get()) / f64::from(base.denom.get())
        });
        let start = count_frames(packet.pts.get() as f64 * time_base);
        let end = start.saturating_add((block.samples.len() / channels) as u64);
        if self.kind == Kind::Mp4 {
            let Edit { offset, start: edit_start, duration } = self.edit;
            let first = count_frames(edit_start).clamp(start, end);
            let last = duration
                .map_or(end, |duration| count_frames(edit_start + duration).clamp(first, end));
            block.samples.truncate((last - start) as usize * channels);
            block.samples.drain(..(first - start) as usize * channels);
            block.timestamp = first as f64 / f64::from(rate) - edit_start + offset;
        } else if let Some(position) = self.position.filter(|&position| start > position) {
            // FLAC's frame numbers are exact.
            block.gap_frame_count = start - position;
            self.damage.record_filled(self.get_time());
        } else if self.position.is_some_and(|position| end < position) {
            return Err(self.create_error("the frame numbers restart, as in concatenated files"));
        }
        self.position = Some(end);
        Ok(())
    }

    fn validate_layout(
        &mut self,
        rate: u32,
        channel_count: usize,
        is_float: bool,
    ) -> Result<(), DecodeError> {
        match self.layout {
            None => {
                let format =
                    if is_float { SampleFormat::Float32 } else { self.get_integer_format() };
                self.layout =
                    Some(Layout::new(rate, channel_count, format)?.with_default_speakers());
            }
            Some(layout) if (layout.rate, layout.channels) == (rate, channel_count) => {}
            Some(_) => {
                let cause = format!("it changes to {rate} Hz, {channel_count} channels");
                return Err(self.create_error(cause));
            }
        }
        Ok(())
    }

    fn get_integer_format(&self) -> SampleFormat {
        let parameters = self.decoder.codec_params();
        let bit_depth = match parameters.codec {
            CODEC_ID_AAC | CODEC_ID_MP3 => None,
            // ALAC's bit depth is the sixth byte of its configuration.
            CODEC_ID_ALAC => {
                parameters.extra_data.as_ref().and_then(|data| Some((*data.get(5)?).into()))
            }
            _ => parameters.bits_per_sample,
        };
        match bit_depth.unwrap_or(16) {
            ..=8 => SampleFormat::Int8,
            9..=16 => SampleFormat::Int16,
            17..=24 => SampleFormat::Int24,
            _ => SampleFormat::Int32,
        }
    }

    fn report_warnings(&self, warnings: &mut Vec<String>) {
        self.damage.report_warnings(warnings);
        let declared_count = self
            .track
            .num_frames
            .filter(|&count| self.kind != Kind::Mp4 && count > self.position.unwrap_or(0));
        // Only Ogg and MP4 mark their end; FLAC may have a tag or junk after the last frame.
        let is_unfinished = self.has_unexpected_end && self.kind != Kind::Flac;
        if self.is_file && (declared_count.is_some() || is_unfinished) {
            let declared =
                declared_count.map(|count| count as f64 / f64::from(self.get_layout().rate));
            warnings.push(format_truncation_warning(self.get_time(), declared));
        }
    }
}

impl SampleReader for ContainerReader {
    fn get_layout(&self) -> Layout {
        self.layout.expect("opening sets the layout")
    }

    fn read_block(&mut self, block: &mut Block) -> Result<bool, DecodeError> {
        if let Some(first_block) = self.first_block.take() {
            *block = first_block;
        } else if !self.decode_packet(block)? {
            self.report_warnings(&mut block.warnings);
            return Ok(false);
        }
        Ok(true)
    }
}
