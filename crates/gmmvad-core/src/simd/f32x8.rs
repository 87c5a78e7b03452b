//! A portable vector of eight floats.

use std::ops::{Add, AddAssign, Mul, Sub};

#[cfg(any(target_arch = "x86_64", target_arch = "aarch64"))]
use bytemuck::cast;

use super::Arithmetic;

/// Eight lanes with element-wise arithmetic, which the compiler keeps in vector registers.
#[derive(Debug, Clone, Copy, Default, PartialEq, bytemuck::Pod, bytemuck::Zeroable)]
#[repr(transparent)]
pub struct F32x8(pub [f32; 8]);

impl F32x8 {
    /// The lane count.
    pub const LEN: usize = 8;

    /// Broadcasts `value` to all lanes.
    #[inline(always)]
    pub const fn splat(value: f32) -> Self {
        Self([value; 8])
    }

    /// Reinterprets `values`, whose length must be a multiple of 8.
    #[inline(always)]
    pub fn cast_slice(values: &[f32]) -> &[Self] {
        bytemuck::cast_slice(values)
    }

    /// Reinterprets `values` mutably. Its length must be a multiple of 8.
    #[inline(always)]
    pub fn cast_slice_mut(values: &mut [f32]) -> &mut [Self] {
        bytemuck::cast_slice_mut(values)
    }

    /// Applies `combine` to each pair of lanes.
    #[inline(always)]
    pub fn zip_with(mut self, other: Self, combine: impl Fn(f32, f32) -> f32) -> Self {
        for lane in 0..Self::LEN {
            self.0[lane] = combine(self.0[lane], other.0[lane]);
        }
        self
    }

    /// Returns the element-wise maximum.
    #[inline(always)]
    pub fn max(self, other: Self) -> Self {
        self.zip_with(other, |a, b| if a > b { a } else { b })
    }

    /// Returns `self * factor + addend`.
    #[inline(always)]
    pub fn mul_add(self, factor: Self, addend: Self, arithmetic: Arithmetic) -> Self {
        match arithmetic {
            #[cfg(target_arch = "x86_64")]
            Arithmetic::Fused(simd) => {
                cast(simd.fma._mm256_fmadd_ps(cast(self), cast(factor), cast(addend)))
            }
            #[cfg(all(target_arch = "aarch64", target_feature = "neon"))]
            Arithmetic::Fused(()) => {
                use std::arch::aarch64::{float32x4_t, vfmaq_f32};
                let [a, b, c]: [[float32x4_t; 2]; 3] = cast([addend, self, factor]);
                // SAFETY: the target has NEON.
                cast(unsafe { [vfmaq_f32(a[0], b[0], c[0]), vfmaq_f32(a[1], b[1], c[1])] })
            }
            _ => self * factor + addend,
        }
    }

    /// Returns the horizontal sum of each of `vectors`, in the corresponding lane.
    #[inline(always)]
    pub fn sum_each(vectors: &[Self; 8], arithmetic: Arithmetic) -> Self {
        match arithmetic {
            // The compiler's own shuffles take four times as many instructions.
            #[cfg(target_arch = "x86_64")]
            Arithmetic::Fused(pulp::x86::V3 { avx, .. }) => {
                let [a, b, c, d, e, f, g, h] = cast(*vectors);
                let low = avx._mm256_hadd_ps(avx._mm256_hadd_ps(a, b), avx._mm256_hadd_ps(c, d));
                let high = avx._mm256_hadd_ps(avx._mm256_hadd_ps(e, f), avx._mm256_hadd_ps(g, h));
                let crossed = avx._mm256_permute2f128_ps::<0x21>(low, high);
                cast(avx._mm256_add_ps(avx._mm256_blend_ps::<0xF0>(low, high), crossed))
            }
            // The barrier stops the sums from narrowing the vectors of the caller's loops.
            _ => Self(std::hint::black_box(vectors).map(Self::sum)),
        }
    }

    /// Returns the horizontal sum.
    #[inline(always)]
    pub fn sum(self) -> f32 {
        let [a, b, c, d, e, f, g, h] = self.0;
        ((a + b) + (c + d)) + ((e + f) + (g + h))
    }
}

macro_rules! impl_elementwise_operator {
    ($operator:ident, $method:ident, $neon_intrinsic:ident) => {
        impl $operator for F32x8 {
            type Output = Self;

            #[inline(always)]
            fn $method(self, other: Self) -> Self {
                cfg_select! {
                    // Auto-vectorisation would split the lanes into 64-bit vectors.
                    all(target_arch = "aarch64", target_feature = "neon") => {
                        use std::arch::aarch64::{$neon_intrinsic, float32x4_t};
                        let [left, right]: [[float32x4_t; 2]; 2] = cast([self, other]);
                        // SAFETY: the target has NEON.
                        cast(unsafe {
                            [$neon_intrinsic(left[0], right[0]), $neon_intrinsic(left[1], right[1])]
                        })
                    }
                    _ => self.zip_with(other, f32::$method),
                }
            }
        }
    };
}
impl_elementwise_operator!(Add, add, vaddq_f32);
impl_elementwise_operator!(Sub, sub, vsubq_f32);
impl_elementwise_operator!(Mul, mul, vmulq_f32);

impl AddAssign for F32x8 {
    #[inline(always)]
    fn add_assign(&mut self, other: Self) {
        *self = *self + other;
    }
}
