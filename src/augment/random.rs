//! The seeded random number generator of scenes, and weighted sampling.

use rand::distr::weighted::WeightedIndex;
use rand::{RngExt, SeedableRng};
use rand_xoshiro::Xoshiro256PlusPlus;

pub(super) struct SceneRng(Xoshiro256PlusPlus);

impl SceneRng {
    /// Returns an independent generator for each `stream_name` and `index`.
    pub fn new(seed: u64, stream_name: &str, index: usize) -> Self {
        let base: u64 = Xoshiro256PlusPlus::seed_from_u64(seed).random();
        let stream = (u64::from(crc32fast::hash(stream_name.as_bytes())) << 32) ^ index as u64;
        Self(Xoshiro256PlusPlus::seed_from_u64(base ^ stream))
    }

    pub fn draw_bool(&mut self, probability: f32) -> bool {
        self.0.random::<f32>() < probability
    }

    pub fn draw_uniform(&mut self, min: f32, max: f32) -> f32 {
        min + (max - min) * self.0.random::<f32>()
    }

    pub fn draw_log_uniform(&mut self, min: f32, max: f32) -> f32 {
        self.draw_uniform(min.ln(), max.ln()).exp()
    }

    /// Draws a linear gain that is uniform in decibels.
    pub fn draw_gain(&mut self, min_db: f32, max_db: f32) -> f32 {
        super::signal::decibels_to_gain(self.draw_uniform(min_db, max_db))
    }

    /// Draws from `0..len`, or returns 0 if `len` is 0.
    pub fn draw_index(&mut self, len: usize) -> usize {
        self.0.random_range(0..len.max(1) as u64) as usize
    }

    /// Draws from `min..=max`.
    pub fn draw_count(&mut self, min: usize, max: usize) -> usize {
        min + self.draw_index((max + 1).saturating_sub(min))
    }

    pub fn draw_item<T: Copy>(&mut self, items: &[T]) -> T {
        items[self.draw_index(items.len())]
    }

    pub fn draw_normal(&mut self) -> f32 {
        self.0.sample(rand_distr::StandardNormal)
    }
}

/// Items that are drawn in proportion to their positive weights.
pub(super) struct WeightedPool<T> {
    items: Vec<T>,
    distribution: Option<WeightedIndex<f32>>,
}

impl<T> WeightedPool<T> {
    pub fn new(weighted_items: impl Iterator<Item = (f32, T)>) -> Self {
        let (weights, items): (Vec<f32>, _) = weighted_items.unzip();
        Self { distribution: WeightedIndex::new(weights).ok(), items }
    }

    pub fn is_empty(&self) -> bool {
        self.items.is_empty()
    }

    /// Returns `None` if the pool is empty.
    pub fn draw_item(&self, rng: &mut SceneRng) -> Option<&T> {
        self.items.get(rng.0.sample(self.distribution.as_ref()?))
    }
}
