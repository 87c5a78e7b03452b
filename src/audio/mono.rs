//! A recording as one channel at a chosen rate.

use std::path::Path;

use super::{AudioError, Decoder, Downmixer, ReadOptions, Resampler, Source};
use crate::Diagnostic;

/// Reads a recording in blocks, mixed down and resampled, in constant memory.
#[derive(Debug)]
pub struct MonoReader {
    decoder: Decoder,
    downmixer: Downmixer,
    /// `None` when the rates are equal, which saves a copy.
    resampler: Option<Resampler>,
    resampled: Vec<f32>,
}

impl MonoReader {
    /// Opens `source`, to give `rate` samples a second.
    pub fn open(source: &Source, rate: u32, options: &ReadOptions) -> Result<Self, AudioError> {
        Self::from_decoder(Decoder::open(source, options)?, rate, options.channel)
    }

    /// As [`open`](Self::open), for a caller that needs the recording's rate to choose `rate`.
    pub(crate) fn from_decoder(
        decoder: Decoder,
        rate: u32,
        channel: Option<usize>,
    ) -> Result<Self, AudioError> {
        let resampler = (decoder.get_sample_rate() != rate)
            .then(|| Resampler::new(decoder.get_sample_rate(), rate));
        let (downmixer, resampler) = (decoder.create_downmixer(channel), resampler.transpose()?);
        Ok(Self { decoder, downmixer, resampler, resampled: Vec::new() })
    }

    /// One or more samples, as soon as they have arrived; `None` at the end.
    pub fn next_block(&mut self) -> Result<Option<&[f32]>, AudioError> {
        let Some(resampler) = &mut self.resampler else {
            let has_block = self.decoder.decode_next_block()?;
            return Ok(has_block.then(|| self.downmixer.downmix_to_mono(&self.decoder.samples)));
        };
        self.resampled.clear();
        while self.resampled.is_empty() {
            if !self.decoder.decode_next_block()? {
                resampler.finish(&mut self.resampled);
                break;
            }
            resampler
                .push(self.downmixer.downmix_to_mono(&self.decoder.samples), &mut self.resampled);
        }
        Ok((!self.resampled.is_empty()).then_some(&self.resampled))
    }

    /// All the remaining samples.
    pub fn read_to_end(&mut self) -> Result<Vec<f32>, AudioError> {
        let mut samples = Vec::new();
        while let Some(block) = self.next_block()? {
            samples.extend_from_slice(block);
        }
        Ok(samples)
    }

    /// Seconds of the source read so far.
    pub fn get_duration(&self) -> f64 {
        self.decoder.get_duration()
    }

    /// Returns the defects found in the audio so far.
    pub fn get_warnings(&self) -> &[Diagnostic] {
        self.decoder.get_warnings()
    }
}

/// Reads a whole file as one channel at `rate`. Use [`MonoReader`] to see warnings.
pub fn read_mono(path: impl AsRef<Path>, rate: u32) -> Result<Vec<f32>, AudioError> {
    let source = Source::File(path.as_ref().to_owned());
    MonoReader::open(&source, rate, &ReadOptions::default())?.read_to_end()
}
