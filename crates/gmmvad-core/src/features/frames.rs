//! Matrices with a row for each frame.

use std::slice::ChunksExact;

/// Rows of equal length, one for each frame.
#[derive(Debug, Clone, PartialEq)]
pub struct Frames {
    dim: usize,
    /// All values, in row-major order. The length must remain a multiple of the dimension.
    pub values: Vec<f32>,
}

impl Frames {
    /// Creates an empty matrix. A `dim` of zero is taken as one.
    pub fn new(dim: usize) -> Self {
        Self { dim: dim.max(1), values: Vec::new() }
    }

    /// Splits `values` into rows of `dim`, if they divide evenly.
    pub fn from_values(dim: usize, values: Vec<f32>) -> Option<Self> {
        (dim > 0 && values.len().is_multiple_of(dim)).then_some(Self { dim, values })
    }

    /// The length of a row.
    pub fn get_dim(&self) -> usize {
        self.dim
    }

    /// The number of rows.
    pub fn len(&self) -> usize {
        self.values.len() / self.dim
    }

    /// Whether there are no rows.
    pub fn is_empty(&self) -> bool {
        self.values.is_empty()
    }

    /// All values, in row-major order.
    pub fn as_slice(&self) -> &[f32] {
        &self.values
    }

    /// The rows in order.
    pub fn iter_rows(&self) -> ChunksExact<'_, f32> {
        self.values.chunks_exact(self.dim)
    }

    /// Keeps the rows whose index passes `keep`.
    pub fn retain(&mut self, mut keep: impl FnMut(usize) -> bool) {
        let mut end = 0;
        for index in (0..self.len()).filter(|&index| keep(index)) {
            self.values.copy_within(index * self.dim..(index + 1) * self.dim, end);
            end += self.dim;
        }
        self.values.truncate(end);
    }
}

/// A run of frames. Digitally silent ones have no feature vector.
#[derive(Debug, Clone, PartialEq)]
pub struct Features {
    /// The log-energy of every frame; minus infinity where it is digitally silent.
    pub log_energy: Vec<f32>,
    /// A row for each frame that is not digitally silent.
    pub non_silent: Frames,
}

impl Features {
    /// Creates an empty sequence with feature vectors of length `dim`.
    pub fn new(dim: usize) -> Self {
        Self { log_energy: Vec::new(), non_silent: Frames::new(dim) }
    }

    /// Removes all frames.
    pub fn clear(&mut self) {
        self.log_energy.clear();
        self.non_silent.values.clear();
    }

    /// A row for every frame, with zeros for digital silence.
    pub fn into_rows(self) -> Frames {
        let Self { log_energy, non_silent: mut rows } = self;
        let dim = rows.get_dim();
        let mut unmoved_len = rows.values.len();
        rows.values.resize(log_energy.len().saturating_mul(dim), 0.0);
        for (index, energy) in log_energy.iter().enumerate().rev() {
            if unmoved_len == (index + 1) * dim {
                break;
            } else if energy.is_finite() {
                unmoved_len -= dim;
                rows.values.copy_within(unmoved_len..unmoved_len + dim, index * dim);
            } else {
                rows.values[index * dim..][..dim].fill(0.0);
            }
        }
        rows
    }
}
