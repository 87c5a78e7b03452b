//! Converts the rest of a recording after a change of rate or channel count to its initial layout.

use std::mem;

use super::format::Layout;
use super::{Downmixer, Resampler};

pub(super) struct LayoutConverter {
    target: Layout,
    /// `None` while the source has the target's rate and channel count.
    conversion: Option<Conversion>,
}

/// The state for one run of blocks that share a layout.
struct Conversion {
    source: Layout,
    /// Set if the channel counts differ. Every target channel then receives the downmix.
    downmixer: Option<Downmixer>,
    /// The resampler and the output of each channel after any downmix.
    channels: Vec<(Resampler, Vec<f32>)>,
}

impl LayoutConverter {
    pub fn new(target: Layout) -> Self {
        Self { target, conversion: None }
    }

    /// Converts `samples` in place from the layout `source`, which is `None` at the end.
    pub fn convert(&mut self, source: Option<Layout>, samples: &mut Vec<f32>) {
        let get_shape = |layout: Layout| (layout.rate, layout.channels);
        let source = source.filter(|&source| get_shape(source) != get_shape(self.target));
        if source.is_none() && self.conversion.is_none() {
            return;
        }
        let input = mem::take(samples);
        if let Some(mut finished) = self.conversion.take_if(|run| Some(run.source) != source) {
            finished.channels.iter_mut().for_each(|(resampler, output)| resampler.finish(output));
            finished.interleave_output(self.target.channels, samples);
        }
        let Some(source) = source else { return samples.extend(input) };
        let conversion =
            self.conversion.get_or_insert_with(|| Conversion::new(source, self.target));
        conversion.push_samples(&input);
        conversion.interleave_output(self.target.channels, samples);
    }
}

impl Conversion {
    fn new(source: Layout, target: Layout) -> Self {
        let downmixer = (source.channels != target.channels).then(|| Downmixer::new(source, None));
        let channel_count = if downmixer.is_some() { 1 } else { source.channels };
        let create_channel = |_| {
            let resampler = Resampler::new(source.rate, target.rate);
            (resampler.expect("a layout's rate is validated"), Vec::new())
        };
        Self { source, downmixer, channels: (0..channel_count).map(create_channel).collect() }
    }

    fn push_samples(&mut self, samples: &[f32]) {
        let samples =
            self.downmixer.as_mut().map_or(samples, |mixer| mixer.downmix_to_mono(samples));
        let channel_count = self.channels.len();
        for (index, (resampler, output)) in self.channels.iter_mut().enumerate() {
            let channel = samples.iter().skip(index).step_by(channel_count);
            resampler.push(&channel.copied().collect::<Vec<_>>(), output);
        }
    }

    fn interleave_output(&mut self, channel_count: usize, samples: &mut Vec<f32>) {
        for frame_index in 0..self.channels[0].1.len() {
            let outputs = self.channels.iter().cycle().take(channel_count);
            samples.extend(outputs.map(|(_, output)| output[frame_index]));
        }
        self.channels.iter_mut().for_each(|(_, output)| output.clear());
    }
}
