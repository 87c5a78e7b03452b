//! Ogg Vorbis, with symphonia decoding the packets.
//!
//! Symphonia's own Ogg reader drops samples wherever a page's timestamp is a little early, and
//! moves the audio after a damaged page.

use std::cell::RefCell;
use std::mem;

use symphonia::core::codecs::audio::well_known::CODEC_ID_VORBIS;
use symphonia::core::codecs::audio::{AudioCodecParameters, AudioDecoder};
use symphonia::core::errors::Error;
use symphonia::core::packet::Packet;
use symphonia::core::units::{Duration, Timestamp};
use symphonia::default::codecs::VorbisDecoder;

use super::codec::{append_samples, catch_panic};
use super::ogg::Page;
use super::{
    Block, DamageLog, Layout, Opened, SampleFormat, SampleReader, format_truncation_warning,
};
use crate::audio::error::DecodeError;
use crate::audio::ffmpeg::is_ffmpeg_installed;
use crate::audio::stream::ByteStream;

/// Cover art makes the comment header long, but nothing that is decoded comes near this.
const MAX_PACKET_LEN: usize = 1 << 20;

/// If the first pages are missing and this much audio with them, a live stream was joined late.
const MIN_LATE_JOIN_SECONDS: i64 = 30;

/// Encoders round granule positions, so only a lead of this fraction of a second is a gap.
const GAP_TOLERANCE_DIVISOR: i64 = 10;

/// Symphonia decodes the channels of Vorbis at wrong levels if there are more than this.
const MAX_ACCURATE_CHANNEL_COUNT: usize = 2;

thread_local! {
    /// The last file's decoder. A corpus shares its code books, and building them takes as long as
    /// decoding three seconds.
    static CACHED_DECODER: RefCell<Option<VorbisDecoder>> = const { RefCell::new(None) };
}

/// One Vorbis stream. A file may chain several.
#[derive(Default)]
struct LogicalStream {
    serial: u32,
    next_sequence: u32,
    /// The identification header, until the setup header completes it.
    headers: Vec<u8>,
    decoder: Option<VorbisDecoder>,
    /// The start of a packet that goes on in the next page.
    partial_packet: Vec<u8>,
    /// The frames returned so far, including silence.
    position: i64,
    /// The granule position of the first frame.
    origin: Option<i64>,
    /// Whether audio was lost, and the timestamps have not yet said how much.
    has_lost_data: bool,
    /// The frames by which the last granule position jumped ahead, although no data was lost.
    jump_frame_count: i64,
    is_finished: bool,
}

impl LogicalStream {
    /// Starts the stream whose identification header is in `page`.
    fn start(page: &Page) -> Self {
        let mut stream = Self::default();
        stream.serial = page.get_serial_number();
        stream.next_sequence = page.get_sequence_number().wrapping_add(1);
        stream.headers =
            page.get_packet_fragments().next().map_or_default(|(data, _)| data.to_vec());
        stream
    }

    /// Appends the page's samples.
    fn decode_page(&mut self, page: &Page, samples: &mut Vec<f32>) -> Result<(), Error> {
        if page.get_sequence_number() != self.next_sequence {
            self.partial_packet.clear();
            self.has_lost_data = true;
        }
        self.next_sequence = page.get_sequence_number().wrapping_add(1);
        self.is_finished = page.is_last();
        let is_orphan = page.continues_packet() && self.partial_packet.is_empty();
        if !page.continues_packet() {
            self.partial_packet.clear();
        }
        for (fragment, is_complete) in page.get_packet_fragments().skip(is_orphan.into()) {
            if self.partial_packet.len() < MAX_PACKET_LEN {
                self.partial_packet.extend_from_slice(fragment);
            }
            if is_complete {
                let packet = mem::take(&mut self.partial_packet);
                self.decode_packet(packet, samples)?;
            }
        }
        Ok(())
    }

    fn decode_packet(&mut self, packet: Vec<u8>, samples: &mut Vec<f32>) -> Result<(), Error> {
        match (&mut self.decoder, packet.first()) {
            (None, Some(5)) => {
                self.headers.extend(packet);
                self.decoder = Some(create_decoder(mem::take(&mut self.headers))?);
            }
            (Some(decoder), Some(kind)) if kind & 1 == 0 => {
                match decoder.decode(&Packet::new(0, Timestamp::ZERO, Duration::ZERO, packet)) {
                    Ok(audio) => append_samples(&audio, samples),
                    Err(_) => self.has_lost_data = true,
                }
            }
            _ => {}
        }
        Ok(())
    }

    /// Fits `block` to the granule position of its `page`: trims both ends of the stream, and sets
    /// the gap. Returns whether data was lost before it.
    fn align_block(&mut self, page: &Page, layout: Layout, block: &mut Block) -> bool {
        let Block { samples, gap_frame_count, .. } = block;
        let (rate, frame_count) =
            (i64::from(layout.rate), (samples.len() / layout.channels) as i64);
        // A muxer ends a page at a jump, so its silence goes after that page, as in ffmpeg.
        let mut gap = mem::take(&mut self.jump_frame_count);
        let mut is_damaged = false;
        if let Some(granule) = page.get_granule_position().filter(|_| frame_count > 0) {
            let end = [self.origin.unwrap_or(0), self.position, gap, frame_count];
            let lead = end.into_iter().fold(granule, i64::saturating_sub);
            let surplus = lead.saturating_neg().clamp(0, frame_count) as usize * layout.channels;
            let is_late_join = self.origin.is_none() && lead > MIN_LATE_JOIN_SECONDS * rate;
            is_damaged = mem::take(&mut self.has_lost_data) && !is_late_join;
            if is_damaged && lead > 0 {
                gap += lead;
            } else if page.is_last() {
                samples.truncate(samples.len() - surplus);
            } else if self.origin.is_none() {
                // A stream that was cut from a longer one starts above zero.
                self.origin = Some(lead.max(0));
                samples.drain(..surplus);
            } else if lead > rate / GAP_TOLERANCE_DIVISOR {
                self.jump_frame_count = lead;
            }
            self.origin.get_or_insert(0);
        }
        *gap_frame_count = gap as u64;
        let frame_count = (samples.len() / layout.channels) as i64;
        self.position = self.position.saturating_add(gap).saturating_add(frame_count);
        is_damaged
    }
}

impl Drop for LogicalStream {
    fn drop(&mut self) {
        if self.is_finished && self.decoder.is_some() {
            // This fails only while the thread is ending.
            let _ = CACHED_DECODER.try_with(|cached| cached.replace(self.decoder.take()));
        }
    }
}

fn create_decoder(headers: Vec<u8>) -> Result<VorbisDecoder, Error> {
    let has_same_headers =
        |cached: &VorbisDecoder| cached.codec_params().extra_data.as_deref() == Some(&headers);
    if let Some(mut decoder) = CACHED_DECODER.take().filter(has_same_headers) {
        decoder.reset();
        return Ok(decoder);
    }
    let mut parameters = AudioCodecParameters::new();
    parameters.for_codec(CODEC_ID_VORBIS).with_extra_data(headers.into());
    VorbisDecoder::try_new(&parameters, &Default::default())
}

/// Returns the layout if `page` starts a Vorbis stream.
fn parse_identification(page: &Page) -> Option<Result<Layout, String>> {
    let fields = page.get_packet_fragments().next()?.0.strip_prefix(b"\x01vorbis")?.get(4..)?;
    let (&channel_count, rate) = fields.split_first()?;
    let rate = u32::from_le_bytes(*rate.first_chunk()?);
    let layout = Layout::new(rate, channel_count.into(), SampleFormat::Int16);
    Some(layout.map(Layout::with_default_speakers))
}

struct VorbisReader {
    stream: ByteStream,
    page: Page,
    /// Whether `page` has been read but not decoded.
    has_pending_page: bool,
    has_other_streams: bool,
    logical_stream: LogicalStream,
    layout: Layout,
    /// The seconds returned so far.
    time: f64,
    damage: DamageLog,
}

pub(super) fn open(
    mut stream: ByteStream,
    audio_stream: Option<usize>,
) -> Result<Opened, DecodeError> {
    let (mut page, mut first_vorbis, mut stream_count) = (Page::default(), None, 0);
    loop {
        if !page.read_next(&mut stream)? {
            return Err("the Ogg header is damaged or cut short".into());
        } else if !page.is_first() {
            break;
        }
        stream_count += 1;
        if first_vorbis.is_none()
            && let Some(layout) = parse_identification(&page)
        {
            first_vorbis = Some((layout?, LogicalStream::start(&page)));
        }
    }
    // Beside video the audio may start late, which takes the video's timestamps to see.
    let is_surround = first_vorbis
        .as_ref()
        .is_some_and(|(layout, _)| layout.channels > MAX_ACCURATE_CHANNEL_COUNT);
    let is_for_ffmpeg = (stream_count > 1 && audio_stream > Some(0))
        || ((stream_count > 1 || is_surround) && is_ffmpeg_installed());
    let Some((layout, logical_stream)) = first_vorbis.filter(|_| !is_for_ffmpeg) else {
        return Ok(Opened::for_ffmpeg("Ogg that is not a single Vorbis stream", stream));
    };
    let (time, damage) = (0.0, DamageLog::default());
    let reader = VorbisReader {
        stream,
        page,
        has_pending_page: true,
        has_other_streams: stream_count > 1,
        logical_stream,
        layout,
        time,
        damage,
    };
    Ok(Opened::Native(Box::new(reader)))
}

impl VorbisReader {
    fn create_error(&self, cause: impl std::fmt::Display) -> DecodeError {
        DecodeError::unreadable("Ogg Vorbis", self.time, cause)
    }

    fn decode_page(&mut self, block: &mut Block) -> Result<(), DecodeError> {
        if self.page.is_first() {
            if let Some(layout) = parse_identification(&self.page) {
                self.layout = layout.map_err(|message| self.create_error(message))?;
                self.logical_stream = LogicalStream::start(&self.page);
            }
            return Ok(());
        } else if self.page.get_serial_number() != self.logical_stream.serial {
            if self.logical_stream.is_finished && self.page.get_sequence_number() == 1 {
                return Err(self.create_error("a stream in another codec follows"));
            }
            return Ok(());
        }
        catch_panic(|| self.logical_stream.decode_page(&self.page, &mut block.samples))
            .map_err(|error| self.create_error(error))?;
        let Layout { rate, channels, .. } = self.layout;
        let decoder = self.logical_stream.decoder.as_ref();
        if decoder.is_some_and(|decoder| decoder.last_decoded().num_planes() != channels) {
            return Err(self.create_error("its headers disagree"));
        }
        if self.logical_stream.align_block(&self.page, self.layout, block) {
            self.damage.record_filled(self.time);
        }
        let frame_count = block.gap_frame_count as f64 + (block.samples.len() / channels) as f64;
        self.time += frame_count / f64::from(rate);
        Ok(())
    }
}

impl SampleReader for VorbisReader {
    fn get_layout(&self) -> Layout {
        self.layout
    }

    fn read_block(&mut self, block: &mut Block) -> Result<bool, DecodeError> {
        if mem::take(&mut self.has_pending_page) || self.page.read_next(&mut self.stream)? {
            return self.decode_page(block).map(|()| true);
        }
        if self.logical_stream.decoder.is_none() {
            return Err(self.create_error("its header is damaged or cut short"));
        }
        self.damage.report_warnings(&mut block.warnings);
        if self.has_other_streams {
            let warning = "without ffmpeg, times count from the start of the audio, even if the video starts earlier";
            block.warnings.push(warning.to_owned());
        }
        if self.layout.channels > MAX_ACCURATE_CHANNEL_COUNT {
            block.warnings.push(
                "without ffmpeg, Vorbis with over two channels is decoded inaccurately".to_owned(),
            );
        }
        if !self.logical_stream.is_finished && self.stream.get_file_size().is_some() {
            block.warnings.push(format_truncation_warning(self.time, None));
        }
        Ok(false)
    }
}
