//! Splits a stream of samples into overlapping frames, as Kaldi does.

use super::FrameSettings;

#[derive(Debug)]
pub(super) struct Framer {
    settings: FrameSettings,
    first_sample: i64,
    length: usize,
    shift: usize,
    /// The samples from `buffer_start` on.
    samples: Vec<f32>,
    buffer_start: i64,
    frame_index: i64,
    mirrored: Vec<f32>,
}

impl Framer {
    pub fn new(settings: &FrameSettings) -> Self {
        Self {
            settings: settings.clone(),
            first_sample: settings.get_first_sample(),
            length: settings.get_frame_length_in_samples(),
            shift: settings.get_shift_in_samples(),
            samples: Vec::new(),
            buffer_start: 0,
            frame_index: 0,
            mirrored: Vec::new(),
        }
    }

    pub fn push(&mut self, samples: &[f32]) {
        // One frame's length before the next frame is kept, as the end may mirror into it.
        let consumed_count = self.get_next_start() - self.length as i64 - self.buffer_start;
        if consumed_count > 2 * self.length as i64 {
            self.samples.drain(..consumed_count as usize);
            self.buffer_start += consumed_count;
        }
        self.samples.extend_from_slice(samples);
    }

    fn get_next_start(&self) -> i64 {
        self.frame_index * self.shift as i64 + self.first_sample
    }

    /// Returns the number of complete frames that have not been read. If `is_final`, frames are
    /// mirrored past the end of the stream.
    pub fn count_ready_frames(&self, is_final: bool) -> usize {
        let sample_count = self.buffer_start + self.samples.len() as i64;
        let excess_count =
            usize::try_from(sample_count - self.get_next_start() - self.length as i64);
        let complete_count = excess_count.map_or(0, |count| count / self.shift + 1);
        if !is_final {
            return complete_count;
        }
        let total_count = self.settings.count_frames(sample_count as u64);
        complete_count.max(total_count.saturating_sub(self.frame_index as u64) as usize)
    }

    /// Returns the next frame, which must be ready.
    #[inline]
    pub fn next_frame(&mut self) -> &[f32] {
        let sample_count = self.buffer_start + self.samples.len() as i64;
        let start = self.get_next_start();
        let end = start + self.length as i64;
        self.frame_index += 1;
        if start >= 0 && end <= sample_count {
            return &self.samples[(start - self.buffer_start) as usize..][..self.length];
        }
        self.mirrored.clear();
        self.mirrored.extend((start..end).map(|mut index| {
            while !(0..sample_count).contains(&index) {
                index = if index < 0 { -index - 1 } else { 2 * sample_count - 1 - index };
            }
            self.samples[(index - self.buffer_start) as usize]
        }));
        &self.mirrored
    }
}
