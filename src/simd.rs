//! The choice of vector instructions.

use std::sync::Once;

pub(crate) use gmmvad_core::internal::simd::*;
use gmmvad_core::{SimdLevel, get_simd_name, limit_simd_level};

/// Passes `GMMVAD_VECTORS` to the core, which reads no environment variable itself.
pub(crate) fn apply_environment() {
    static ONCE: Once = Once::new();
    ONCE.call_once(|| match std::env::var("GMMVAD_VECTORS").as_deref() {
        Ok("scalar") => limit_simd_level(SimdLevel::Scalar),
        Ok("avx2") => limit_simd_level(SimdLevel::Avx2),
        _ => {}
    });
}

/// Returns the name of the vector instructions in use.
///
/// Setting `GMMVAD_VECTORS` to `avx2` or `scalar` narrows them, for tests and benchmarks. It takes
/// effect with the first call of this function or the first [`Model`](crate::Model).
pub fn get_vector_instructions() -> &'static str {
    apply_environment();
    get_simd_name()
}
