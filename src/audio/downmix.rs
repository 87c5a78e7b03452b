//! Mixes interleaved channels down to one, by their speaker positions, without cancellation.

use std::iter::zip;

use super::format::{Layout, get_default_speaker_mask};

/// Cancellation is measured, and its compensation fades in or out, in windows at this rate.
const WINDOWS_PER_SECOND: usize = 100;

/// Energy does not suffer from aliasing, so a sample of each window's frames is enough.
const MEASURED_FRAMES_PER_WINDOW: usize = 40;

/// The factor by which energies decay in each window: a time constant of 0.25 s.
const ENERGY_DECAY: f64 = 0.96;

/// The energy of the mix, relative to that of uncorrelated channels, below which compensation
/// starts and above which it ends. For stereo these are correlations of -0.4 and -0.1.
const CANCELLATION_THRESHOLDS: [f64; 2] = [0.6, 0.9];

/// The bit of the low-frequency effects channel in a WAV speaker mask.
const LFE_BIT: u32 = 3;

/// Converts blocks of interleaved samples to one channel. The result does not depend on the blocks.
///
/// While the channels cancel each other, as with a miswired cable, the loudest one is added to the
/// mix. Unlike inverting or dropping a channel, that keeps everything that the plain mix has.
#[derive(Debug)]
pub(crate) struct Downmixer {
    selected_channel: Option<usize>,
    weights: Vec<f32>,
    window_frame_count: usize,
    /// The index of the next frame in its window.
    window_offset: usize,
    /// One for each channel, and a last one for the mix.
    meters: Vec<EnergyMeter>,
    /// The channel that was added to the mix in the previous window, and the one that is now.
    added_channels: [Option<usize>; 2],
    output: Vec<f32>,
}

/// The decaying sum of the variances of windows, which a DC offset does not affect.
#[derive(Clone, Debug, Default)]
struct EnergyMeter {
    sum: f64,
    squared_sum: f64,
    energy: f64,
}

impl EnergyMeter {
    fn add_sample(&mut self, sample: f32) {
        self.sum += f64::from(sample);
        self.squared_sum += f64::from(sample) * f64::from(sample);
    }

    fn finish_window(&mut self, sample_count: usize) {
        let variance = (self.squared_sum - self.sum * self.sum / sample_count as f64).max(0.0);
        *self = Self { energy: self.energy * ENERGY_DECAY + variance, ..Self::default() };
    }
}

/// Returns ffmpeg's weight in a mono downmix of the speaker at `bit` of a WAV speaker mask.
fn get_speaker_weight(bit: u32) -> f32 {
    match bit {
        2 => 1.0,
        0 | 1 | 6 | 7 => std::f32::consts::FRAC_1_SQRT_2,
        LFE_BIT => 0.0,
        _ => 0.5,
    }
}

/// Returns each channel's weight. They sum to 1.
fn compute_weights(Layout { channels, speaker_mask, .. }: Layout) -> Vec<f32> {
    let declared_mask = speaker_mask.filter(|mask| mask.count_ones() as usize == channels);
    // Six or eight undeclared channels are probably surround, but none of them is discarded.
    let (mask, min_weight) = match (declared_mask, channels) {
        (Some(mask), 3..) => (Some(mask), 0.0),
        (None, 6 | 8) => (get_default_speaker_mask(channels), 0.5),
        _ => (None, 0.0),
    };
    let weights = mask.map_or(vec![1.0; channels], |mask| {
        let bits = (0..u32::BITS).filter(|bit| mask >> bit & 1 == 1);
        bits.map(|bit| get_speaker_weight(bit).max(min_weight)).collect()
    });
    let total: f32 = weights.iter().sum();
    weights.iter().map(|weight| weight / total).collect()
}

impl Downmixer {
    /// With `selected_channel`, the output is that channel alone.
    pub(super) fn new(layout: Layout, selected_channel: Option<usize>) -> Self {
        Self {
            selected_channel,
            weights: compute_weights(layout),
            window_frame_count: layout.rate as usize / WINDOWS_PER_SECOND,
            window_offset: 0,
            meters: vec![EnergyMeter::default(); layout.channels + 1],
            added_channels: [None; 2],
            output: Vec::new(),
        }
    }

    /// Returns one sample for each frame of `samples`.
    pub fn downmix_to_mono<'a>(&'a mut self, mut samples: &'a [f32]) -> &'a [f32] {
        let channel_count = self.weights.len();
        self.output.clear();
        match self.selected_channel {
            _ if channel_count == 1 => return samples,
            Some(channel) => {
                self.output.extend(samples.iter().skip(channel).step_by(channel_count))
            }
            None => {
                while !samples.is_empty() {
                    let frame_count = self.window_frame_count - self.window_offset;
                    let part;
                    (part, samples) =
                        samples.split_at(samples.len().min(frame_count * channel_count));
                    self.mix_within_window(part);
                }
            }
        }
        &self.output
    }

    fn mix_within_window(&mut self, samples: &[f32]) {
        let (channel_count, start) = (self.weights.len(), self.output.len());
        let frames = samples.chunks_exact(channel_count);
        if channel_count == 2 {
            self.output.extend(samples.as_chunks().0.iter().map(|[a, b]| 0.5 * (a + b)));
        } else {
            let mix_frame = |frame| zip(frame, &self.weights).map(|(x, w)| x * w).sum::<f32>();
            self.output.extend(frames.clone().map(mix_frame));
        }
        let mix = &mut self.output[start..];

        let stride = (self.window_frame_count / MEASURED_FRAMES_PER_WINDOW).max(1);
        let first_index = self.window_offset.next_multiple_of(stride) - self.window_offset;
        for index in (first_index..mix.len()).step_by(stride) {
            let frame = &samples[index * channel_count..][..channel_count];
            zip(&mut self.meters, frame).for_each(|(meter, &sample)| meter.add_sample(sample));
            self.meters[channel_count].add_sample(mix[index]);
        }

        if self.added_channels != [None; 2] {
            for (offset, (sample, frame)) in zip(self.window_offset.., zip(&mut *mix, frames)) {
                let [previous, current] = self.added_channels.map(|channel| {
                    channel.map_or(0.0, |channel| 2.0 * self.weights[channel] * frame[channel])
                });
                let fade = offset as f32 / self.window_frame_count as f32;
                *sample += previous + fade * (current - previous);
            }
        }

        self.window_offset += mix.len();
        if self.window_offset == self.window_frame_count {
            let sample_count = self.window_frame_count.div_ceil(stride);
            self.meters.iter_mut().for_each(|meter| meter.finish_window(sample_count));
            self.added_channels = [self.added_channels[1], self.select_added_channel()];
            self.window_offset = 0;
        }
    }

    fn select_added_channel(&self) -> Option<usize> {
        let energies =
            zip(&self.meters, &self.weights).map(|(meter, &w)| meter.energy * f64::from(w * w));
        let current = self.added_channels[1];
        let threshold = CANCELLATION_THRESHOLDS[usize::from(current.is_some())];
        let mix_energy = self.meters[self.weights.len()].energy;
        let find_loudest =
            || Some(energies.clone().enumerate().min_by(|a, b| b.1.total_cmp(&a.1))?.0);
        let is_cancelling = mix_energy < threshold * energies.clone().sum::<f64>();
        is_cancelling.then(|| current.or_else(find_loudest)).flatten()
    }
}
