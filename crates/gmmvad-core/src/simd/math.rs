//! Branch-free elementary functions, which vectorise where the standard library's cannot.

use std::f32::consts::{FRAC_1_SQRT_2, LN_2, LOG2_E};

use super::{F32x8, prevent_loop_vectorization};

/// Proof that the processor has fused multiply-adds.
type FusedToken = cfg_select! {
    target_arch = "x86_64" => pulp::x86::V3,
    _ => (),
};

/// How a multiply-add is computed. It is a constant once inlined into a `vectorized!` block.
#[derive(Clone, Copy, Debug)]
pub enum Arithmetic {
    /// With two instructions, which every processor has.
    Unfused,
    /// With one instruction and one rounding.
    Fused(FusedToken),
}

impl Arithmetic {
    /// Returns the arithmetic of a token from [`pulp::Arch`].
    #[inline(always)]
    pub(super) fn from_simd<S: pulp::Simd>(_: S) -> Self {
        cfg_select! {
            target_arch = "x86_64" => match S::F32_LANES {
                // SAFETY: `Arch` has vectors of 8 or more lanes only with AVX2 and FMA.
                8.. => Self::Fused(unsafe { pulp::x86::V3::new_unchecked() }),
                _ => Self::Unfused,
            },
            target_arch = "aarch64" => if S::F32_LANES > 1 { Self::Fused(()) } else { Self::Unfused },
            _ => Self::Unfused,
        }
    }

    /// Returns `value * factor + addend`.
    #[inline(always)]
    pub fn mul_add(self, value: f32, factor: f32, addend: f32) -> f32 {
        match self {
            Self::Unfused => value * factor + addend,
            Self::Fused(_) => value.mul_add(factor, addend),
        }
    }

    /// `e^x` to a few ULP, with `x` clamped to -80..80.
    #[inline(always)]
    pub fn exp(self, x: f32) -> f32 {
        // Adding 1.5 * 2^23 rounds to an integer and leaves it in the low mantissa bits.
        const ROUNDING_OFFSET: f32 = 12_582_912.0;
        const LN_2_HIGH: f32 = 355.0 / 512.0;
        const LN_2_LOW: f32 = (std::f64::consts::LN_2 - 355.0 / 512.0) as f32;
        /// The minimax polynomial of `e^x` for `|x| <= ln(2) / 2`, from the constant term on.
        const COEFFICIENTS: [f32; 6] =
            [1.0, 0.999_999_7, 0.499_991_48, 0.166_676_39, 0.041_898_146, 0.008_290_278];
        let x = if x > -80.0 { x } else { -80.0 };
        let x = if x < 80.0 { x } else { 80.0 };
        let shifted = self.mul_add(x, LOG2_E, ROUNDING_OFFSET);
        let exponent = shifted - ROUNDING_OFFSET;
        let reduced = self.mul_add(exponent, -LN_2_LOW, self.mul_add(exponent, -LN_2_HIGH, x));
        // Estrin's scheme has a shorter dependency chain than Horner's.
        let ([c0, c1, c2, c3, c4, c5], square) = (COEFFICIENTS, reduced * reduced);
        let tail =
            self.mul_add(self.mul_add(reduced, c5, c4), square, self.mul_add(reduced, c3, c2));
        let series = self.mul_add(tail, square, self.mul_add(reduced, c1, c0));
        f32::from_bits(series.to_bits().wrapping_add(shifted.to_bits() << 23))
    }
}

/// [`Arithmetic::exp`] without fused instructions.
#[inline(always)]
pub fn exp(x: f32) -> f32 {
    Arithmetic::Unfused.exp(x)
}

/// The natural logarithm of a positive, normal `x`.
#[inline(always)]
pub fn ln(x: f32) -> f32 {
    let exponent = x.to_bits().wrapping_sub(FRAC_1_SQRT_2.to_bits()) as i32 >> 23;
    let mantissa = f32::from_bits(x.to_bits().wrapping_sub((exponent << 23) as u32));
    let ratio = (mantissa - 1.0) / (mantissa + 1.0);
    let ratio_squared = ratio * ratio;
    exponent as f32 * LN_2
        + ratio
            * (2.0
                + ratio_squared
                    * (2.0 / 3.0 + ratio_squared * (2.0 / 5.0 + ratio_squared * (2.0 / 7.0))))
}

/// Converts log-odds to a probability.
#[inline(always)]
pub fn sigmoid(log_odds: f32) -> f32 {
    1.0 / (1.0 + exp(-log_odds))
}

/// The sum of `term` over `values`, in an order that does not depend on the vector width.
#[inline(always)]
pub fn sum_by(values: &[f32], term: impl Fn(f32) -> f32) -> f32 {
    let (vectors, remainder) = values.as_chunks::<{ F32x8::LEN }>();
    let (groups, last_vectors) = vectors.as_chunks::<4>();
    let mut sums = [F32x8::default(); 4];
    for group in groups {
        prevent_loop_vectorization();
        for (sum, vector) in sums.iter_mut().zip(group) {
            *sum += F32x8(vector.map(&term));
        }
    }
    let mut lanes = (sums[0] + sums[1]) + (sums[2] + sums[3]);
    for vector in last_vectors {
        prevent_loop_vectorization();
        lanes += F32x8(vector.map(&term));
    }
    // Without this barrier, the compiler vectorises the loops at the width of the reduction below.
    let total = std::hint::black_box(lanes).sum();
    remainder.iter().fold(total, |total, &value| total + term(value))
}

#[cfg(test)]
mod tests {
    #[test]
    fn exp_and_ln_match_the_standard_library() {
        for step in -7900..7900 {
            let x = step as f32 / 100.0;
            let expected = f64::from(x).exp();
            for actual in [super::exp(x), crate::simd::vectorized!(|arithmetic| arithmetic.exp(x))]
            {
                assert!((f64::from(actual) / expected - 1.0).abs() < 5e-7, "exp {x}");
            }
            assert!(
                (super::ln(expected as f32) - x).abs() < 3e-7 * x.abs().max(1.0),
                "ln {expected}"
            );
        }
    }
}
