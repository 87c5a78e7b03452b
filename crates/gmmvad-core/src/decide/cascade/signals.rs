//! The recent frames of a cascade's signals, and their moving averages.
//!
//! Each step lags the features by a constant delay, so all signals advance by the same batch of
//! rows, and every input of a step is a row of a delay line at a constant lag. Spans of one signal
//! that have the same length share one moving average.

use std::collections::BTreeMap;
use std::ops::Range;

use super::Topology;
use crate::simd::{AlignedBuffer, F32x8, InputBlock, prevent_loop_vectorization, vectorized};

/// The rows of a signal or of one of its moving averages. Offsets index [`Signals::values`].
#[derive(Debug)]
struct DelayLine {
    /// The frames in each average, which is 1 for the signal itself.
    span_len: usize,
    /// The rows by which this line lags its signal.
    lag: usize,
    /// The signal's width, padded to a multiple of 8.
    stride: usize,
    /// The values that are retained before the batch.
    history_len: usize,
    storage: Range<usize>,
    batch_offset: usize,
}

/// One average among a step's inputs.
#[derive(Debug)]
struct Input {
    line: usize,
    /// The distance from the rows that are read to the line's batch, in values.
    distance: usize,
    width: usize,
}

#[derive(Debug)]
pub(super) struct Signals {
    values: AlignedBuffer,
    lines: Vec<DelayLine>,
    /// The indices in `lines` of each signal followed by its moving averages.
    line_ranges: Vec<Range<usize>>,
    step_inputs: Vec<Vec<Input>>,
    batch_len: usize,
}

impl Signals {
    /// Creates signals of zeros. The current batch has the maximum length, `batch_len` rows.
    pub fn new(topology: &Topology, batch_len: usize) -> Self {
        let delays = &topology.delays;
        // The signal, the span length and the lag of each input of a step.
        let iter_spans = |step: usize| {
            let delay = delays[Topology::get_output_signals(step)[0]];
            topology.steps[step].averages.iter().map(move |average| {
                let lag = delay as isize - delays[average.signal] as isize - average.last;
                (average.signal, (average.last + 1 - average.first) as usize, lag as usize)
            })
        };
        let mut lag_bounds = vec![BTreeMap::from([(1, (0, 0))]); topology.widths.len()];
        for (signal, span_len, lag) in (0..topology.steps.len()).flat_map(iter_spans) {
            let (min_lag, max_lag) = lag_bounds[signal].entry(span_len).or_insert((lag, lag));
            (*min_lag, *max_lag) = (lag.min(*min_lag), lag.max(*max_lag));
        }

        let (mut lines, mut line_ranges, mut total_len) = (Vec::new(), Vec::new(), 0);
        for (lag_bounds, width) in lag_bounds.iter().zip(&topology.widths) {
            line_ranges.push(lines.len()..lines.len() + lag_bounds.len());
            let stride = width.next_multiple_of(F32x8::LEN);
            for (&span_len, &(lag, max_lag)) in lag_bounds {
                // An average is updated from its previous row and the row that leaves its span.
                let history_row_count = if span_len == 1 {
                    let averages = lag_bounds.iter().skip(1);
                    averages.map(|(span_len, (lag, _))| lag + span_len).fold(max_lag, usize::max)
                } else {
                    (max_lag - lag).max(1)
                };
                let history_len = history_row_count * stride;
                let (start, batch_offset) = (total_len, total_len + history_len);
                total_len = batch_offset + batch_len.max(history_row_count / 2) * stride;
                let storage = start..total_len;
                lines.push(DelayLine { span_len, lag, stride, history_len, storage, batch_offset });
            }
        }

        let resolve_input = |(signal, span_len, lag): (usize, usize, usize)| {
            let line = line_ranges[signal].start + lag_bounds[signal].range(..span_len).count();
            let distance = (lag - lines[line].lag) * lines[line].stride;
            Input { line, distance, width: topology.widths[signal] }
        };
        let step_inputs = (0..topology.steps.len())
            .map(|step| iter_spans(step).map(resolve_input).collect())
            .collect();
        let values = AlignedBuffer::new_zeroed(total_len);
        Self { values, lines, line_ranges, step_inputs, batch_len }
    }

    /// Starts the next batch, of at most the maximum length. Its rows are unspecified.
    pub fn start_batch(&mut self, batch_len: usize) {
        for line in &mut self.lines {
            line.batch_offset += self.batch_len * line.stride;
            if line.batch_offset + batch_len * line.stride > line.storage.end {
                let history = line.batch_offset - line.history_len..line.batch_offset;
                self.values.copy_within(history, line.storage.start);
                line.batch_offset = line.storage.start + line.history_len;
            }
        }
        self.batch_len = batch_len;
    }

    /// Returns the offsets of the padded rows of `signal` in the current batch.
    #[inline]
    pub fn get_batch_range(&self, signal: usize) -> Range<usize> {
        let line = &self.lines[self.line_ranges[signal].start];
        line.batch_offset..line.batch_offset + self.batch_len * line.stride
    }

    /// Returns the values of the signals before `signal`, and the current batch of `signal`.
    #[inline(always)]
    pub fn split_at_batch(&mut self, signal: usize) -> (&[f32], &mut [f32]) {
        let batch_range = self.get_batch_range(signal);
        let (earlier_values, batch) =
            self.values[..batch_range.end].split_at_mut(batch_range.start);
        (earlier_values, batch)
    }

    /// Returns the locations of the inputs of `step` for the current batch.
    #[inline]
    pub fn iter_input_blocks(&self, step: usize) -> impl Iterator<Item = InputBlock> {
        self.step_inputs[step].iter().map(|input| {
            let DelayLine { batch_offset, stride, .. } = self.lines[input.line];
            InputBlock { offset: batch_offset - input.distance, stride, len: input.width }
        })
    }

    /// Returns the storage that input blocks and batch ranges index.
    pub fn get_values(&self) -> &[f32] {
        &self.values
    }

    /// Computes the moving averages of the current batch of `signal`.
    #[inline(always)]
    pub fn update_averages(&mut self, signal: usize) {
        let [source, averages @ ..] = &self.lines[self.line_ranges[signal].clone()] else { return };
        if averages.is_empty() {
            return;
        }
        let (history, outputs) = self.values.split_at_mut(source.storage.end);
        let (history, outputs) = (F32x8::cast_slice(history), F32x8::cast_slice_mut(outputs));
        let stride = source.stride / F32x8::LEN;
        let len = self.batch_len * stride;
        vectorized!(for average in averages {
            let entering_offset = source.batch_offset / F32x8::LEN - average.lag * stride;
            let entering = &history[entering_offset..][..len];
            let leaving = &history[entering_offset - average.span_len * stride..][..len];
            let offset = (average.batch_offset - source.storage.end) / F32x8::LEN;
            let (previous, means) = outputs[offset - stride..offset + len].split_at_mut(stride);
            let (means, scale) = (&mut means[..len], F32x8::splat(1.0 / average.span_len as f32));
            for (mut index, mut mean) in previous.iter().copied().enumerate() {
                while index < len {
                    prevent_loop_vectorization();
                    mean += (entering[index] - leaving[index]) * scale;
                    means[index] = mean;
                    index += stride;
                }
            }
        });
    }

    /// Recomputes the row before the current batch of each moving average from its signal, which
    /// discards the accumulated rounding error.
    pub fn recompute_averages(&mut self) {
        let values = F32x8::cast_slice_mut(&mut self.values);
        for line_range in &self.line_ranges {
            let [source, averages @ ..] = &self.lines[line_range.clone()] else { continue };
            let stride = source.stride / F32x8::LEN;
            for average in averages {
                let end = source.batch_offset / F32x8::LEN - average.lag * stride;
                for column in 0..stride {
                    let span = &values[end - average.span_len * stride + column..end];
                    let sum = span.iter().step_by(stride).fold(F32x8::default(), |a, &b| a + b);
                    values[average.batch_offset / F32x8::LEN - stride + column] =
                        sum * F32x8::splat(1.0 / average.span_len as f32);
                }
            }
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::decide::cascade::{Layout, Signal, Tap};

    #[test]
    fn inputs_match_naive_span_means() {
        const WIDTH: usize = 11;
        let spans = vec![(0, 0), (-3, -2), (2, 3), (-90, -41), (-4, 6), (-7, -7)];
        let output = vec![Tap { signal: Signal::Features, spans: spans.clone() }];
        let layout = Layout { scores_per_frame: 1, output, pause_floor: None, stages: Vec::new() };
        let topology = layout.build_topology(WIDTH, 1, 1).unwrap();
        let get_value = |frame: i32, column: usize| {
            if frame < 0 { 0.0 } else { ((frame * 37 + column as i32 * 5) % 23) as f32 - 9.0 }
        };
        let (mut signals, mut first_frame) = (Signals::new(&topology, 9), 0);
        for batch_index in 0..100 {
            let batch_len = 1 + batch_index * 4 % 9;
            signals.start_batch(batch_len);
            if batch_index % 30 == 0 {
                signals.recompute_averages();
            }
            for (frame, row) in (first_frame..).zip(signals.split_at_batch(0).1.chunks_mut(16)) {
                (0..WIDTH).for_each(|column| row[column] = get_value(frame, column));
            }
            signals.update_averages(0);
            for (block, &(first, last)) in signals.iter_input_blocks(0).zip(&spans) {
                for (row, column) in (0..batch_len * WIDTH).map(|i| (i / WIDTH, i % WIDTH)) {
                    let frame = first_frame + row as i32 - topology.look_ahead as i32;
                    let sum: f32 = (first..=last).map(|lag| get_value(frame + lag, column)).sum();
                    let expected = sum / (last + 1 - first) as f32;
                    let actual = signals.get_values()[block.offset + row * block.stride + column];
                    assert!(
                        (actual - expected).abs() < 1e-4,
                        "frame {frame}, span {first} to {last}"
                    );
                }
            }
            first_frame += batch_len as i32;
        }
    }
}
