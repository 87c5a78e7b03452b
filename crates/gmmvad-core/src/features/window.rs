//! A sum, minimum or maximum over a sliding window, in constant time for each frame.

/// A type with an associative operation.
pub(super) trait Combine: Copy {
    /// The identity element, which represents digital silence.
    const IDENTITY: Self;
    fn combine(self, other: Self) -> Self;
}

/// The last `length` values. Nothing is ever subtracted, so no rounding error builds up.
#[derive(Debug)]
pub(super) struct SlidingWindow<T> {
    /// The newer values before `position`. From there on the older values, each combined with all
    /// the later ones here.
    values: Vec<T>,
    position: usize,
    newer_combined: T,
}

impl<T: Combine> SlidingWindow<T> {
    pub fn new(length: usize) -> Self {
        Self { values: vec![T::IDENTITY; length], position: 0, newer_combined: T::IDENTITY }
    }

    /// Appends `value` and returns the combination of the whole window.
    #[inline(always)]
    pub fn push(&mut self, value: T) -> T {
        if self.position == self.values.len() {
            let mut combined = T::IDENTITY;
            for value in self.values.iter_mut().rev() {
                combined = combined.combine(*value);
                *value = combined;
            }
            (self.position, self.newer_combined) = (0, T::IDENTITY);
        }
        self.values[self.position] = value;
        self.position += 1;
        self.newer_combined = self.newer_combined.combine(value);
        match self.values.get(self.position) {
            Some(older) => older.combine(self.newer_combined),
            None => self.newer_combined,
        }
    }
}

impl Combine for f32 {
    const IDENTITY: Self = f32::MIN;

    /// Returns the maximum.
    #[inline(always)]
    fn combine(self, other: Self) -> Self {
        if self > other { self } else { other }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn matches_naive_sliding_maximum() {
        let values: Vec<f32> = (0..200).map(|index| ((index * 37) % 101) as f32).collect();
        for length in [1, 2, 7, 300] {
            let mut window = SlidingWindow::new(length);
            for (index, &value) in values.iter().enumerate() {
                let last = &values[(index + 1).saturating_sub(length)..=index];
                assert_eq!(window.push(value), last.iter().copied().fold(0.0, f32::max));
            }
        }
    }
}
