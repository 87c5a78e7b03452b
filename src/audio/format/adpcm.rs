//! The ADPCM blocks of a WAV file, handed to symphonia one at a time.

use symphonia::core::audio::Channels;
use symphonia::core::codecs::audio::well_known::{CODEC_ID_ADPCM_IMA_WAV, CODEC_ID_ADPCM_MS};
use symphonia::core::codecs::audio::{AudioCodecParameters, AudioDecoder};
use symphonia::core::packet::Packet;
use symphonia::core::units::{Duration, Timestamp};
use symphonia::default::codecs::AdpcmDecoder;

use super::codec::{append_samples, catch_panic};
use super::payload::Payload;
use super::{Block, Layout, Opened, SampleFormat, SampleReader};
use crate::audio::error::DecodeError;

#[derive(Clone, Copy)]
pub(super) enum AdpcmVariant {
    Ima,
    Microsoft,
}

impl AdpcmVariant {
    /// How many frames the first `len` bytes of a block hold.
    fn count_frames(self, len: usize, channels: usize) -> usize {
        match self {
            // Stereo alternates groups of four bytes.
            Self::Ima if channels == 2 => len.checked_sub(8).map_or(0, |body| 1 + body / 8 * 8),
            Self::Ima => len.checked_sub(4).map_or(0, |body| 1 + 2 * body),
            Self::Microsoft => len.checked_sub(7 * channels).map_or(0, |n| 2 + 2 * n / channels),
        }
    }
}

struct Adpcm {
    payload: Payload,
    layout: Layout,
    variant: AdpcmVariant,
    block_len: usize,
    decoder: AdpcmDecoder,
}

/// Opens one or two channels of 4-bit ADPCM.
pub(super) fn open(
    payload: Payload,
    rate: u32,
    channels: u16,
    variant: AdpcmVariant,
    block_len: usize,
) -> Result<Opened, DecodeError> {
    let layout = Layout::new(rate, channels.into(), SampleFormat::Int16)?;
    let frame_count = variant.count_frames(block_len, layout.channels) as u64;
    let mut parameters = AudioCodecParameters::new();
    parameters
        .for_codec(match variant {
            AdpcmVariant::Ima => CODEC_ID_ADPCM_IMA_WAV,
            AdpcmVariant::Microsoft => CODEC_ID_ADPCM_MS,
        })
        .with_sample_rate(rate)
        .with_channels(Channels::Discrete(channels))
        .with_frames_per_block(frame_count)
        .with_max_frames_per_packet(frame_count);
    let decoder = AdpcmDecoder::try_new(&parameters, &Default::default())
        .map_err(|_| format!("ADPCM cannot have blocks of {block_len} bytes"))?;
    Ok(Opened::Native(Box::new(Adpcm { payload, layout, variant, block_len, decoder })))
}

impl SampleReader for Adpcm {
    fn get_layout(&self) -> Layout {
        self.layout
    }

    fn read_block(&mut self, block: &mut Block) -> Result<bool, DecodeError> {
        let Block { samples, warnings, .. } = block;
        let Layout { rate, channels, .. } = self.layout;
        let max_frame_count = self.variant.count_frames(self.block_len, channels);
        let bytes = self.payload.peek(self.block_len, warnings)?;
        let mut data = bytes[..bytes.len().min(self.block_len)].to_vec();
        self.payload.consume(data.len());
        let frame_count = self.variant.count_frames(data.len(), channels);
        if frame_count == 0 {
            let bytes_per_second = self.block_len as f64 * f64::from(rate) / max_frame_count as f64;
            warnings.extend(self.payload.get_truncation_warning(bytes_per_second));
            return Ok(false);
        }
        data.resize(self.block_len, 0);
        let packet = Packet::new(0, Timestamp::ZERO, Duration::new(max_frame_count as u64), data);
        catch_panic(|| self.decoder.decode(&packet).map(|audio| append_samples(&audio, samples)))
            .map_err(|error| format!("the ADPCM data is damaged ({error})"))?;
        samples.truncate(frame_count * channels);
        Ok(true)
    }
}
