//! Cache-line-aligned storage.

use std::ops::{Deref, DerefMut};

use super::LANES;

/// A buffer aligned to a cache line, so that no vector load spans two lines.
#[derive(Debug, Default)]
pub struct AlignedBuffer {
    storage: Vec<f32>,
    offset: usize,
    len: usize,
}

impl AlignedBuffer {
    /// Creates a buffer of `len` zeros.
    pub fn new_zeroed(len: usize) -> Self {
        let mut buffer = Self::default();
        buffer.set_len(len);
        buffer
    }

    /// Sets the length. Each value is zero, or was stored at its index earlier.
    #[inline]
    pub fn set_len(&mut self, len: usize) {
        if self.storage.len() < len + LANES {
            self.storage = vec![0.0; len + LANES];
            self.offset = self.storage.as_ptr().align_offset(LANES * size_of::<f32>()) % LANES;
        }
        self.len = len;
    }
}

impl FromIterator<f32> for AlignedBuffer {
    fn from_iter<Values: IntoIterator<Item = f32>>(values: Values) -> Self {
        let values: Vec<f32> = values.into_iter().collect();
        let mut buffer = Self::new_zeroed(values.len());
        buffer.copy_from_slice(&values);
        buffer
    }
}

impl Deref for AlignedBuffer {
    type Target = [f32];

    #[inline(always)]
    fn deref(&self) -> &[f32] {
        &self.storage[self.offset..][..self.len]
    }
}

impl DerefMut for AlignedBuffer {
    #[inline(always)]
    fn deref_mut(&mut self) -> &mut [f32] {
        &mut self.storage[self.offset..][..self.len]
    }
}
