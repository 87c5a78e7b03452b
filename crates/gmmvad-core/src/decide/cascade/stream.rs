//! Streaming evaluation of a cascade.

use super::pauses::PauseFilter;
use super::signals::Signals;
use super::{Cascade, Topology};
use crate::features::Features;
use crate::simd::{F32x8, InputBlock, vectorized};

/// The frames between recomputations of the moving averages. No batch spans one, so results do not
/// depend on the chunk sizes.
const RECOMPUTATION_PERIOD: usize = 40 * CascadeStream::BATCH_FRAME_COUNT;

/// The state of one stream.
#[derive(Debug)]
pub struct CascadeStream {
    signals: Signals,
    delays: Vec<usize>,
    /// Whether each frame is non-silent, from the longest delay before the current batch on.
    non_silent: Vec<bool>,
    /// The frames since the last recomputation.
    period_position: usize,
    /// The remaining rows of the output step that precede the first frame.
    warm_up_count: usize,
    input_blocks: Vec<InputBlock>,
    outputs: Vec<f32>,
    pause_filter: PauseFilter,
}

impl CascadeStream {
    /// The maximum frames in a batch: a multiple of each tile size of the projection kernel.
    pub(crate) const BATCH_FRAME_COUNT: usize = 12;

    /// Starts a stream.
    pub fn new(cascade: &Cascade) -> Self {
        let delays = cascade.topology.delays.clone();
        Self {
            signals: Signals::new(&cascade.topology, Self::BATCH_FRAME_COUNT),
            non_silent: vec![false; delays.iter().copied().fold(0, usize::max)],
            delays,
            period_position: 0,
            warm_up_count: cascade.topology.look_ahead,
            input_blocks: Vec::new(),
            outputs: Vec::new(),
            pause_filter: PauseFilter::new(),
        }
    }

    /// Consumes `features`, and passes `sink` the outputs and non-silence flags of the completed
    /// frames.
    pub fn push(
        &mut self,
        cascade: &Cascade,
        features: &Features,
        is_final: bool,
        sink: &mut impl FnMut(&[f32], &[bool]),
    ) {
        let odds = &cascade.training_odds;
        let mut emit = |log_odds: &mut [f32], non_silent: &[bool]| {
            for row in log_odds.chunks_mut(odds.len()) {
                row.iter_mut().zip(odds).for_each(|(value, training)| *value -= training);
            }
            sink(log_odds, non_silent);
        };
        let output_count = cascade.topology.steps.last().map_or(0, |step| step.output_count);
        // Time after the recording counts as silence, which flushes the delayed steps.
        let padding_count = if is_final { cascade.topology.look_ahead } else { 0 };
        let mut flags = (features.log_energy.iter().map(|energy| energy.is_finite()))
            .chain(std::iter::repeat_n(false, padding_count));
        let (mut rows, max_delay) = (features.non_silent.iter_rows(), self.non_silent.len());
        let mut remaining_count = features.log_energy.len() + padding_count;
        while remaining_count > 0 {
            let batch_len = (remaining_count.min(Self::BATCH_FRAME_COUNT))
                .min(RECOMPUTATION_PERIOD - self.period_position);
            self.non_silent.extend(flags.by_ref().take(batch_len));
            self.run_batch(cascade, batch_len, &mut rows);

            let skipped_count = self.warm_up_count.min(batch_len);
            self.warm_up_count -= skipped_count;
            let batch = self.signals.split_at_batch(self.delays.len() - 2).1;
            let stride = output_count.next_multiple_of(F32x8::LEN);
            self.outputs.clear();
            for row in batch[skipped_count * stride..].chunks(stride) {
                self.outputs.extend_from_slice(&row[..output_count]);
            }
            let non_silent = &self.non_silent[max_delay - cascade.topology.look_ahead..]
                [skipped_count..batch_len];
            match &cascade.floor {
                Some(floor) => {
                    self.pause_filter.push(floor, &self.outputs, non_silent, output_count)
                }
                None => emit(&mut self.outputs, non_silent),
            }
            self.non_silent.drain(..batch_len);
            remaining_count -= batch_len;
        }
        if let Some(floor) = &cascade.floor {
            self.pause_filter.emit_frames(floor, (output_count, odds.len()), is_final, &mut emit);
        }
    }

    /// Computes the next `batch_len` rows of every signal. `feature_rows` has the non-silent frames.
    fn run_batch<'a>(
        &mut self,
        cascade: &Cascade,
        batch_len: usize,
        feature_rows: &mut impl Iterator<Item = &'a [f32]>,
    ) {
        let Self { signals, non_silent, delays, input_blocks, period_position, .. } = self;
        signals.start_batch(batch_len);
        if *period_position == 0 {
            signals.recompute_averages();
        }
        *period_position = (*period_position + batch_len) % RECOMPUTATION_PERIOD;
        let get_flags = |signal: usize| {
            &non_silent[non_silent.len() - delays[signal] - batch_len..][..batch_len]
        };

        let stride = cascade.means.len().next_multiple_of(F32x8::LEN);
        let slots = signals.split_at_batch(0).1.chunks_mut(stride).zip(get_flags(0));
        vectorized!(for (out, &is_non_silent) in slots {
            match is_non_silent.then(|| feature_rows.next()).flatten() {
                Some(row) => standardise_row(row, &cascade.means, &cascade.scales, out),
                None => out.fill(0.0),
            }
        });
        signals.update_averages(0);

        let steps = cascade.topology.steps.iter().zip(&cascade.steps);
        for (index, (step, parameters)) in steps.enumerate() {
            let [projection, posteriors] = Topology::get_output_signals(index);
            input_blocks.clear();
            input_blocks.extend(signals.iter_input_blocks(index));
            let (inputs, projected) = signals.split_at_batch(projection);
            let (flags, is_output) = (get_flags(projection), index + 1 == cascade.steps.len());
            if is_output || flags.iter().any(|&is_non_silent| is_non_silent) {
                let stride = step.output_count.next_multiple_of(F32x8::LEN);
                parameters.projection.apply_to_blocks(
                    inputs,
                    input_blocks,
                    batch_len,
                    projected,
                    stride,
                );
            }
            if is_output {
                break;
            }
            clear_silent_rows(projected, flags);
            signals.update_averages(projection);
            if step.bank.mixture_count > 0 {
                let projected_range = signals.get_batch_range(projection);
                let (inputs, out) = signals.split_at_batch(posteriors);
                step.bank.compute_posteriors(&parameters.gaussians, &inputs[projected_range], out);
                clear_silent_rows(out, flags);
                signals.update_averages(posteriors);
            }
        }
    }
}

#[inline(always)]
fn standardise_row(row: &[f32], means: &[f32], scales: &[f32], out: &mut [f32]) {
    for (((out, value), mean), scale) in out.iter_mut().zip(row).zip(means).zip(scales) {
        *out = (value - mean) * scale;
    }
}

#[inline]
fn clear_silent_rows(rows: &mut [f32], non_silent: &[bool]) {
    for (row, _) in non_silent.iter().enumerate().filter(|(_, is_non_silent)| !**is_non_silent) {
        let stride = rows.len() / non_silent.len();
        rows[row * stride..][..stride].fill(0.0);
    }
}
