//! MP3, and AAC in ADTS frames, with symphonia decoding the frames.

mod frame;
mod info;
mod loss;

use std::ops::Range;

use symphonia::core::audio::layouts::{CHANNEL_LAYOUT_MONO, CHANNEL_LAYOUT_STEREO};
use symphonia::core::codecs::audio::well_known::{CODEC_ID_AAC, CODEC_ID_MP3};
use symphonia::core::codecs::audio::{AudioCodecParameters, AudioDecoder, AudioDecoderOptions};
use symphonia::core::packet::Packet;
use symphonia::core::units::{Duration, Timestamp};

pub(super) use frame::FrameHeader;
use frame::{Codec, StreamFormat, find_frame};
use info::StreamInfo;
use loss::{Loss, LossEstimator};

use super::codec::{append_samples, catch_panic, is_corrupt};
use super::{
    Block, DamageLog, Layout, Opened, SampleFormat, SampleReader, format_truncation_warning,
};
use crate::audio::error::DecodeError;
use crate::audio::stream::ByteStream;

const COMPLEX_AAC_NAME: &str = "AAC that is not low-complexity mono or stereo";

struct MpegReader {
    stream: ByteStream,
    format: StreamFormat,
    decoder: Box<dyn AudioDecoder>,
    estimator: LossEstimator,
    /// The samples of one channel so far, including the delay and lost frames.
    position: u64,
    /// The seconds returned so far.
    time: f64,
    /// The encoder's delay.
    delay: u64,
    /// The encoder's padding as a range of `position`, if the length is declared.
    padding: Option<Range<u64>>,
    initial_rate: u32,
    damage: DamageLog,
}

pub(super) fn open(mut stream: ByteStream) -> Result<Opened, DecodeError> {
    if let [0xff, second, ..] = stream.peek(2)?
        && second & 0xe4 == 0xe4
    {
        return Ok(Opened::for_ffmpeg("MPEG audio in layer I or II", stream));
    }
    let Some((header, _)) = find_frame(&mut stream, None)? else {
        return Ok(Opened::for_ffmpeg("this damaged or unusual MPEG audio", stream));
    };
    let format = header.format;
    let Some(decoder) = create_decoder(format) else {
        return Ok(Opened::for_ffmpeg(COMPLEX_AAC_NAME, stream));
    };
    let info = StreamInfo::parse(&stream.peek(header.byte_count)?[..header.byte_count], format);
    if info.is_some() {
        stream.consume(header.byte_count);
    }
    let info = info.unwrap_or_default();
    let sample_count = info.frame_count.map(|count| count * format.samples_per_frame);
    Ok(Opened::Native(Box::new(MpegReader {
        stream,
        format,
        decoder,
        estimator: LossEstimator::with_info(info, header.byte_count),
        position: 0,
        time: 0.0,
        delay: info.delay,
        padding: sample_count.map(|count| count.saturating_sub(info.padding)..count),
        initial_rate: format.rate,
        damage: DamageLog::default(),
    })))
}

fn create_decoder(format: StreamFormat) -> Option<Box<dyn AudioDecoder>> {
    let codec = match format.codec {
        Codec::Mp3 => CODEC_ID_MP3,
        Codec::Aac => CODEC_ID_AAC,
        Codec::ComplexAac => return None,
    };
    let channels =
        if format.channel_count == 1 { CHANNEL_LAYOUT_MONO } else { CHANNEL_LAYOUT_STEREO };
    let mut parameters = AudioCodecParameters::new();
    parameters.for_codec(codec).with_sample_rate(format.rate).with_channels(channels);
    let options = AudioDecoderOptions::default().gapless(false);
    symphonia::default::get_codecs().make_audio_decoder(&parameters, &options).ok()
}

impl MpegReader {
    /// Returns the samples of one channel that the damaged bytes before the frame `header` held.
    fn measure_damage(
        &mut self,
        header: FrameHeader,
        damaged_byte_count: u64,
    ) -> Result<u64, DecodeError> {
        let StreamFormat { samples_per_frame, rate, .. } = self.format;
        let frame_count =
            match self.estimator.add_frame(&mut self.stream, header, damaged_byte_count)? {
                None => return Ok(0),
                Some(Loss::Exact(frame_count)) => {
                    self.damage.record_filled(self.time);
                    frame_count
                }
                Some(Loss::Estimated(frame_count)) => {
                    let seconds = (frame_count * samples_per_frame) as f64 / f64::from(rate);
                    self.damage.record_shift(self.time, seconds);
                    frame_count
                }
            };
        self.decoder.reset();
        Ok(frame_count * samples_per_frame)
    }

    /// Decodes the frame at which the stream stands. A corrupt frame gives silence.
    fn decode_frame(
        &mut self,
        header: FrameHeader,
        samples: &mut Vec<f32>,
    ) -> Result<(), DecodeError> {
        let data = &self.stream.peek(header.byte_count)?[header.packet_offset..header.byte_count];
        let packet = Packet::new(0, Timestamp::ZERO, Duration::ZERO, data);
        self.stream.consume(header.byte_count);
        let result = catch_panic(|| {
            self.decoder.decode(&packet).map(|audio| append_samples(&audio, samples))
        });
        if result.is_err() || is_corrupt(samples) {
            self.damage.record_filled(self.time);
            self.decoder.reset();
            samples.clear();
        }
        samples.resize(self.format.samples_per_frame as usize * self.format.channel_count, 0.0);
        Ok(())
    }

    /// Removes the encoder's delay and padding from `block`, and advances `position` past it.
    fn trim_block(&mut self, block: &mut Block) {
        let gap_start = self.position;
        let start = gap_start + block.gap_frame_count;
        self.position = start + self.format.samples_per_frame;
        block.gap_frame_count -= self.delay.clamp(gap_start, start) - gap_start;
        let get_index = |position: u64| {
            (position.clamp(start, self.position) - start) as usize * self.format.channel_count
        };
        if let Some(padding) = self.padding.take_if(|padding| start >= padding.end) {
            // More follows the declared end, as in concatenated files, so a player plays the padding.
            let trimmed_count = gap_start.clamp(padding.start, padding.end) - padding.start;
            block.gap_frame_count +=
                trimmed_count * u64::from(self.format.rate) / u64::from(self.initial_rate);
        } else if let Some(padding) = &self.padding {
            block.samples.truncate(get_index(padding.start));
        }
        block.samples.drain(..get_index(self.delay).min(block.samples.len()));
    }

    fn report_warnings(&self, warnings: &mut Vec<String>) {
        self.damage.report_warnings(warnings);
        if let Some(padding) = self.padding.as_ref().filter(|padding| padding.start > self.position)
            && self.stream.get_file_size().is_some()
            && !self.damage.has_shift()
        {
            let declared =
                padding.start.saturating_sub(self.delay) as f64 / f64::from(self.initial_rate);
            warnings.push(format_truncation_warning(self.time, Some(declared)));
        }
    }
}

impl SampleReader for MpegReader {
    fn get_layout(&self) -> Layout {
        let StreamFormat { rate, channel_count: channels, .. } = self.format;
        Layout { rate, channels, format: SampleFormat::Int16, speaker_mask: None }
    }

    fn has_bounded_samples(&self) -> bool {
        true
    }

    fn read_block(&mut self, block: &mut Block) -> Result<bool, DecodeError> {
        let Some((header, damaged_byte_count)) = find_frame(&mut self.stream, Some(self.format))?
        else {
            self.report_warnings(&mut block.warnings);
            return Ok(false);
        };
        if header.format != self.format {
            let name = || format!("{COMPLEX_AAC_NAME}, from {:.3} s on,", self.time);
            self.decoder =
                create_decoder(header.format).ok_or_else(|| DecodeError::NeedsFfmpeg(name()))?;
            (self.format, self.estimator) = (header.format, LossEstimator::default());
        }
        block.gap_frame_count = self.measure_damage(header, damaged_byte_count)?;
        self.decode_frame(header, &mut block.samples)?;
        self.trim_block(block);
        let frame_count =
            block.gap_frame_count + (block.samples.len() / self.format.channel_count) as u64;
        self.time += frame_count as f64 / f64::from(self.format.rate);
        Ok(true)
    }
}
