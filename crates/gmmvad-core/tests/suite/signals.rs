//! Seeded test signals. The tests of the `gmmvad_core` crate include this file too.

use std::f64::consts::TAU;

/// Returns `count`, or a twelfth of it if `GMMVAD_TEST_EMULATED` is set, as emulation is slow.
pub fn scale_workload(count: u32) -> u32 {
    if std::env::var_os("GMMVAD_TEST_EMULATED").is_some() { count.div_ceil(12) } else { count }
}

/// A seeded SplitMix64 generator.
pub struct Random(pub u64);

impl Random {
    /// Returns an integer in `0..limit`.
    pub fn generate_below(&mut self, limit: usize) -> usize {
        self.0 = self.0.wrapping_add(0x9e37_79b9_7f4a_7c15);
        let mixed = (self.0 ^ (self.0 >> 30)).wrapping_mul(0xbf58_476d_1ce4_e5b9);
        let mixed = (mixed ^ (mixed >> 27)).wrapping_mul(0x94d0_49bb_1331_11eb);
        ((mixed ^ (mixed >> 31)) % limit as u64) as usize
    }

    /// Returns a value in -1..1.
    pub fn generate_sample(&mut self) -> f32 {
        self.generate_below(1 << 24) as f32 / (1 << 23) as f32 - 1.0
    }

    /// Returns one of `items`.
    pub fn choose_item<T: Copy>(&mut self, items: &[T]) -> T {
        items[self.generate_below(items.len())]
    }

    /// Returns an integer below a random one of `limits`, so that small values are frequent.
    pub fn generate_size(&mut self, limits: &[usize]) -> usize {
        let limit = self.choose_item(limits);
        self.generate_below(limit)
    }
}

/// Sawtooth and noise intervals at random levels, and intervals of zeros if `with_silence`.
pub fn generate_varied_signal(seed: u64, rate: u32, seconds: f64, with_silence: bool) -> Vec<f32> {
    let (mut random, len) = (Random(seed), (f64::from(rate) * seconds) as usize);
    let mut samples = Vec::new();
    while samples.len() < len {
        let level = 10f32.powf(-2.1 + 1.8 * random.generate_sample());
        let (kind, period) =
            (random.generate_below(5), rate as usize / (90 + random.generate_below(200)));
        let interval_len = rate as usize / 100 + random.generate_below(rate as usize * 3 / 10);
        samples.extend((0..interval_len).map(|index| match kind {
            0 if with_silence => 0.0,
            1 | 2 => level * ((index % period) as f32 / period as f32 - 0.5),
            _ => level * random.generate_sample(),
        }));
    }
    samples.truncate(len);
    samples
}

/// White noise in -0.1..0.1.
pub fn generate_noise(len: usize, seed: u64) -> Vec<f32> {
    let mut state = seed.wrapping_mul(0x9E37_79B9_7F4A_7C15) | 1;
    let mut generate_sample = move || {
        state =
            state.wrapping_mul(6_364_136_223_846_793_005).wrapping_add(1_442_695_040_888_963_407);
        (state >> 40) as f32 / (1 << 24) as f32 * 0.2 - 0.1
    };
    (0..len).map(|_| generate_sample()).collect()
}

/// A linear sweep of 0.5 s at `rate`. It differs from every time-shifted copy of itself.
pub fn generate_chirp(rate: u32) -> Vec<f32> {
    let times = (0..rate / 2).map(|index| f64::from(index) / f64::from(rate));
    times.map(|time| (0.5 * (TAU * (200.0 * time + 600.0 * time * time)).sin()) as f32).collect()
}

/// The root mean square difference over the length of the shorter signal.
pub fn compute_rms_difference(actual: &[f32], expected: &[f32]) -> f32 {
    let squared_error: f32 = actual.iter().zip(expected).map(|(a, b)| (a - b).powi(2)).sum();
    (squared_error / actual.len().min(expected.len()) as f32).sqrt()
}
