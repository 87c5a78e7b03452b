//! Percentile intervals from resampling the recordings with replacement.

use std::collections::BTreeMap;

use rand_xoshiro::SplitMix64;
use rand_xoshiro::rand_core::{Rng, SeedableRng};

use super::{Metric, Row, Scope};

/// The fraction of resamples outside each end of an interval.
const TAIL_FRACTION: f64 = 0.025;

/// Returns an endless sequence of resamples: how often each item occurs in `item_count` draws.
///
/// The generator and the modulo are fixed, so that published intervals stay reproducible.
pub(crate) fn generate_resamples(item_count: usize, seed: u64) -> impl Iterator<Item = Vec<u32>> {
    let mut rng = SplitMix64::seed_from_u64(seed);
    std::iter::repeat_with(move || {
        let mut weights = vec![0; item_count];
        for _ in 0..item_count {
            weights[(rng.next_u64() % item_count as u64) as usize] += 1;
        }
        weights
    })
}

/// Returns the central 95% of `values`, or `None` if it is empty.
pub(crate) fn compute_interval(mut values: Vec<f64>) -> Option<(f64, f64)> {
    values.sort_by(f64::total_cmp);
    let tail_count = (TAIL_FRACTION * values.len() as f64) as usize;
    Some((*values.get(tail_count)?, values[values.len() - 1 - tail_count]))
}

/// Sets the 95% intervals of `rows` from the same rows, recomputed for each resample.
pub(super) fn add_intervals(rows: &mut [Row], resampled_rows: impl Iterator<Item = Row>) {
    let mut values: BTreeMap<Scope, BTreeMap<Metric, Vec<f64>>> = BTreeMap::new();
    for row in resampled_rows {
        let scope_values = values.entry(row.scope).or_default();
        for (metric, estimate) in row.estimates {
            scope_values.entry(metric).or_default().push(estimate.value);
        }
    }
    for row in rows {
        for (metric, values) in values.remove(&row.scope).unwrap_or_default() {
            row.estimates
                .entry(metric)
                .and_modify(|estimate| estimate.interval = compute_interval(values));
        }
    }
}
