//! The posteriors of many small mixtures at once.
//!
//! Each vector lane holds one of eight mixtures. The kernel for large mixtures has a frame in each
//! lane instead, which would leave most lanes unused on the single frames of a live stream.

use crate::gmm::{Gmm, get_triangle_len};
use crate::simd::{AlignedBuffer, Arithmetic, F32x8, prevent_loop_vectorization, vectorized};

/// The shape of a stage's mixtures.
///
/// Mixtures are stored in groups of eight. A group's projection has an `F32x8` for each dimension,
/// and its posteriors have one for each component. A Gaussian's parameters are its log peak, then
/// for each whitener row the product of that row with the mean, followed by the row.
#[derive(Debug, Clone, Copy)]
pub struct Bank {
    /// The number of mixtures, a multiple of 8.
    pub mixture_count: usize,
    /// The number of components in each mixture.
    pub component_count: usize,
    /// The dimension of each mixture.
    pub dim: usize,
}

impl Bank {
    /// The sizes that loops are unrolled for.
    pub const DIMS: [usize; 3] = [4, 6, 8];

    /// The values in a frame of posteriors.
    pub fn get_posterior_count(&self) -> usize {
        self.mixture_count * self.component_count
    }

    /// Returns the offset of `row` in a Gaussian's parameters, in vectors. Row `dim` gives their
    /// length.
    pub const fn get_row_offset(row: usize) -> usize {
        1 + row + get_triangle_len(row)
    }

    /// Posteriors are output as `(p - 1/K) * sqrt(K)`, which is near zero mean and unit variance.
    pub fn get_centre_and_scale(&self) -> (f32, f32) {
        (1.0 / self.component_count as f32, (self.component_count as f32).sqrt())
    }

    /// Returns the offset of parameter `index` of one Gaussian.
    pub fn get_parameter_offset(&self, mixture: usize, component: usize, index: usize) -> usize {
        let gaussian = mixture / F32x8::LEN * self.component_count + component;
        (gaussian * Self::get_row_offset(self.dim) + index) * F32x8::LEN + mixture % F32x8::LEN
    }

    /// Returns the offsets of the whiteners' diagonal entries.
    pub fn iter_diagonal_offsets(&self) -> impl Iterator<Item = usize> {
        let gaussians = (0..self.mixture_count).flat_map(|mixture| {
            (0..self.component_count).map(move |component| (mixture, component))
        });
        gaussians.flat_map(move |(mixture, component)| {
            (1..=self.dim).map(move |row| {
                self.get_parameter_offset(mixture, component, Self::get_row_offset(row) - 1)
            })
        })
    }

    /// The parameters of `mixtures`, if they have this shape.
    pub fn pack_mixtures(&self, mixtures: &[&Gmm]) -> Option<AlignedBuffer> {
        if mixtures.iter().any(|gmm| {
            (gmm.get_component_count(), gmm.get_dim()) != (self.component_count, self.dim)
        }) {
            return None;
        }
        let mut packed =
            AlignedBuffer::new_zeroed(self.get_posterior_count() * Self::get_row_offset(self.dim));
        for (mixture, gmm) in mixtures.iter().enumerate() {
            for component in 0..self.component_count {
                let rows = (0..self.dim).flat_map(|row| {
                    let weights = gmm.get_whitener_row(component, row);
                    let terms = weights.iter().zip(gmm.get_mean(component));
                    let mean_product: f64 =
                        terms.map(|(&weight, &mean)| f64::from(weight) * f64::from(mean)).sum();
                    [mean_product as f32].into_iter().chain(weights.iter().copied())
                });
                for (index, value) in
                    [gmm.compute_log_peak(component) as f32].into_iter().chain(rows).enumerate()
                {
                    packed[self.get_parameter_offset(mixture, component, index)] = value;
                }
            }
        }
        Some(packed)
    }

    /// Fills `out` with the centred, scaled posteriors of each frame of `projected`.
    pub fn compute_posteriors(&self, gaussians: &[f32], projected: &[f32], out: &mut [f32]) {
        if self.mixture_count == 0 {
            return;
        }
        let (gaussians, projected) = (F32x8::cast_slice(gaussians), F32x8::cast_slice(projected));
        vectorized!(|arithmetic| {
            let densities = F32x8::cast_slice_mut(out);
            match self.dim {
                4 => self.compute_log_densities::<4>(gaussians, projected, densities, arithmetic),
                6 => self.compute_log_densities::<6>(gaussians, projected, densities, arithmetic),
                _ => self.compute_log_densities::<8>(gaussians, projected, densities, arithmetic),
            }
            for value in out.iter_mut() {
                *value = arithmetic.exp(*value);
            }
            let (centre, scale) = self.get_centre_and_scale();
            let offset = F32x8::splat(-centre * scale);
            for densities in F32x8::cast_slice_mut(out).chunks_mut(self.component_count) {
                let total =
                    densities.iter().fold(F32x8::default(), |total, &density| total + density);
                let normaliser = F32x8::splat(scale).zip_with(total, |scale, total| scale / total);
                for density in densities {
                    prevent_loop_vectorization();
                    *density = density.mul_add(normaliser, offset, arithmetic);
                }
            }
        });
    }

    /// Computes each component's log-density minus the maximum in its mixture.
    #[inline(always)]
    fn compute_log_densities<const D: usize>(
        &self,
        gaussians: &[F32x8],
        projected: &[F32x8],
        out: &mut [F32x8],
        arithmetic: Arithmetic,
    ) {
        let mut remaining_gaussians = gaussians;
        for (&point, out) in
            projected.as_chunks::<D>().0.iter().zip(out.chunks_mut(self.component_count))
        {
            let mut maximum = F32x8::splat(f32::MIN);
            if remaining_gaussians.is_empty() {
                remaining_gaussians = gaussians;
            }
            for out in out.iter_mut() {
                let gaussian;
                (gaussian, remaining_gaussians) =
                    remaining_gaussians.split_at(Self::get_row_offset(D));
                let whitened = Self::whiten_point(gaussian, &point, arithmetic);
                let mut squares = F32x8::splat(-0.0);
                for value in whitened {
                    squares = value.mul_add(value, squares, arithmetic);
                }
                *out = squares.mul_add(F32x8::splat(-0.5), gaussian[0], arithmetic);
                maximum = maximum.max(*out);
            }
            out.iter_mut().for_each(|density| *density = *density - maximum);
        }
    }

    /// Returns `W (point - mean)` for the whitener `W` of `gaussian`.
    #[inline(always)]
    pub fn whiten_point<const D: usize>(
        gaussian: &[F32x8],
        point: &[F32x8; D],
        arithmetic: Arithmetic,
    ) -> [F32x8; D] {
        let gaussian = &gaussian[..Self::get_row_offset(D)];
        // Unrolled explicitly: on aarch64 the compiler keeps a loop, with its results on the stack.
        macro_rules! whiten_rows {
            ($($row:literal)*) => { [$(Self::whiten_row(gaussian, point, $row, arithmetic)),*] };
        }
        let rows = whiten_rows!(0 1 2 3 4 5 6 7);
        *rows.first_chunk().expect("D is one of DIMS")
    }

    /// Returns entry `row` of the whitened point, or zero if `row` is not below `D`.
    #[inline(always)]
    fn whiten_row<const D: usize>(
        gaussian: &[F32x8],
        point: &[F32x8; D],
        row: usize,
        arithmetic: Arithmetic,
    ) -> F32x8 {
        if row >= D {
            return F32x8::default();
        }
        let start = Self::get_row_offset(row);
        let mut sum = F32x8::splat(-0.0) - gaussian[start];
        for column in 0..row + 1 {
            sum = gaussian[start + 1 + column].mul_add(point[column], sum, arithmetic);
        }
        sum
    }
}
