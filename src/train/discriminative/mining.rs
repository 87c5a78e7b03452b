//! Hard example mining: examples are drawn more often while their loss is high.

use std::collections::HashMap;

use rand::{Rng, RngExt};

/// The fraction of the draws that ignores the loss.
const UNIFORM_FRACTION: f64 = 0.4;
/// The cap on an example's loss relative to the mean, which limits the effect of wrong labels.
const MAX_RELATIVE_LOSS: f64 = 8.0;

struct Entry {
    base_weight: f64,
    group: usize,
    /// The moving average of the loss of a frame, once the example has been drawn.
    loss: Option<f64>,
}

/// The examples with each set of tracks keep their total weight, so that the tracks' priors hold.
pub(super) struct ExampleWeights {
    entries: Vec<Entry>,
    group_count: usize,
    cumulative_weights: Vec<f64>,
}

impl ExampleWeights {
    /// Takes each example's base weight, and whether it has each target.
    pub fn new(examples: impl Iterator<Item = (f64, Vec<bool>)>) -> Self {
        let mut groups = HashMap::new();
        let create_entry = |(base_weight, has_targets)| {
            let next_group = groups.len();
            Entry {
                base_weight,
                group: *groups.entry(has_targets).or_insert(next_group),
                loss: None,
            }
        };
        let entries = examples.map(create_entry).collect();
        let mut weights =
            Self { entries, group_count: groups.len(), cumulative_weights: Vec::new() };
        weights.update_weights();
        weights
    }

    pub fn draw_index(&self, rng: &mut impl Rng) -> usize {
        let position = rng.random::<f64>() * self.cumulative_weights[self.entries.len() - 1];
        self.cumulative_weights.partition_point(|&end| end <= position)
    }

    pub fn record_loss(&mut self, index: usize, loss: f64) {
        let average = self.entries[index].loss.get_or_insert(loss);
        *average += 0.4 * (loss - *average);
    }

    /// Recomputes the weights from the recorded losses.
    pub fn update_weights(&mut self) {
        let compute_means = |get_value: &dyn Fn(&Entry) -> Option<f64>| {
            let mut sums = vec![(0.0, 1e-9); self.group_count];
            for (entry, value) in
                self.entries.iter().filter_map(|entry| Some((entry, get_value(entry)?)))
            {
                let (sum, weight) = &mut sums[entry.group];
                (*sum, *weight) = (*sum + entry.base_weight * value, *weight + entry.base_weight);
            }
            sums.into_iter().map(|(sum, weight)| (sum / weight).max(1e-9)).collect::<Vec<f64>>()
        };
        let mean_losses = compute_means(&|entry| entry.loss);
        let get_relative_loss = |entry: &Entry| {
            let mean = mean_losses[entry.group];
            entry.loss.map_or(1.0, |loss| (loss / mean).min(MAX_RELATIVE_LOSS))
        };
        let normalisers = compute_means(&|entry| Some(get_relative_loss(entry)));
        let mut total = 0.0;
        let cumulative_weights = self.entries.iter().map(|entry| {
            let factor = get_relative_loss(entry) / normalisers[entry.group];
            total += entry.base_weight * (UNIFORM_FRACTION + (1.0 - UNIFORM_FRACTION) * factor);
            total
        });
        self.cumulative_weights = cumulative_weights.collect();
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn weight_moves_to_hard_examples_within_each_class() {
        let mut weights = ExampleWeights::new(
            [true, true, false, false].into_iter().map(|flag| (1.0, vec![flag])),
        );
        for (index, loss) in [3.0, 1.0, 0.0, 0.01].into_iter().enumerate() {
            weights.record_loss(index, loss);
        }
        weights.update_weights();
        for (actual, expected) in weights.cumulative_weights.iter().zip([1.3, 2.0, 2.4, 4.0]) {
            assert!((actual - expected).abs() < 1e-6, "{:?}", weights.cumulative_weights);
        }
    }
}
