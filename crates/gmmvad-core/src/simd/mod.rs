//! Vector arithmetic on the widest instructions that the processor has, chosen at run time.
//!
//! Every routine is bit-identical for any batching of frames, so streaming and whole-file results
//! are equal.

mod aligned;
mod f32x8;
mod math;
mod projection;

use std::sync::LazyLock;
use std::sync::atomic::{AtomicU8, Ordering};

use pulp::Arch;

pub use aligned::AlignedBuffer;
pub use f32x8::F32x8;
pub use math::{Arithmetic, exp, ln, sigmoid, sum_by};
pub(crate) use projection::{InputBlock, Projection};

/// The `f32` lanes of the widest supported vector. Buffers are padded to it.
pub const LANES: usize = 16;

/// An upper limit on the vector instructions. Each level includes those before it.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum SimdLevel {
    /// The target's baseline.
    Scalar,
    /// AVX2 with FMA on x86-64. Other architectures have one level of vectors, which this allows.
    Avx2,
    /// The widest that the processor has.
    Widest,
}

static LEVEL: AtomicU8 = AtomicU8::new(SimdLevel::Widest as u8);

/// The instructions that the processor has under each [`SimdLevel`].
static ARCH_BY_LEVEL: LazyLock<[Arch; 3]> = LazyLock::new(|| {
    #[cfg(target_arch = "x86_64")]
    let avx2 = pulp::x86::V3::try_new().map_or(Arch::Scalar, Arch::V3);
    #[cfg(not(target_arch = "x86_64"))]
    let avx2 = Arch::new();
    [Arch::Scalar, avx2, Arch::new()]
});

/// Limits the vector instructions of the whole process, for tests and benchmarks.
pub fn limit_simd_level(level: SimdLevel) {
    LEVEL.store(level as u8, Ordering::Relaxed);
}

#[inline(always)]
fn get_arch() -> Arch {
    ARCH_BY_LEVEL[usize::from(LEVEL.load(Ordering::Relaxed))]
}

/// Runs `operation` compiled for the chosen instructions.
#[inline(always)]
pub fn dispatch<Operation: pulp::WithSimd>(operation: Operation) -> Operation::Output {
    get_arch().dispatch(operation)
}

/// As [`dispatch`], with vectors whose lane count divides `width`, a multiple of 8.
#[inline(always)]
fn dispatch_for_width<Operation: pulp::WithSimd<Output = ()>>(width: usize, operation: Operation) {
    let max_level = if width.is_multiple_of(LANES) { SimdLevel::Widest } else { SimdLevel::Avx2 };
    ARCH_BY_LEVEL[usize::from(LEVEL.load(Ordering::Relaxed).min(max_level as u8))]
        .dispatch(operation)
}

/// Dispatches a closure, which receives the multiply-add of the chosen instructions.
#[inline(always)]
pub fn dispatch_once<T>(operation: impl FnOnce(Arithmetic) -> T) -> T {
    struct Closure<Operation>(Operation);

    impl<T, Operation: FnOnce(Arithmetic) -> T> pulp::WithSimd for Closure<Operation> {
        type Output = T;

        #[inline(always)]
        fn with_simd<S: pulp::Simd>(self, simd: S) -> T {
            (self.0)(Arithmetic::from_simd(simd))
        }
    }
    dispatch(Closure(operation))
}

/// Runs a block of plain loops, which the compiler vectorises for the chosen instructions. The form
/// `|arithmetic| body` binds their [`Arithmetic`].
#[doc(hidden)]
#[macro_export]
macro_rules! vectorized {
    (|$arithmetic:pat_param| $body:expr) => {
        $crate::internal::simd::dispatch_once(
            #[inline(always)]
            |$arithmetic| $body,
        )
    };
    ($body:expr) => {
        $crate::vectorized!(|_| $body)
    };
}
pub use vectorized;

/// Returns the AVX-512 token, if that is the selected instruction set.
#[cfg(target_arch = "x86_64")]
pub(crate) fn get_avx512() -> Option<pulp::x86::V4> {
    if let Arch::V4(simd) = get_arch() { Some(simd) } else { None }
}

/// Prevents auto-vectorisation of a loop whose body already operates on vectors. The compiler would
/// otherwise emit gathers across iterations, which are many times slower.
#[inline(always)]
pub fn prevent_loop_vectorization() {
    std::hint::black_box(());
}

/// The name of the vector instructions in use.
pub fn get_simd_name() -> &'static str {
    match get_arch() {
        Arch::Scalar => "scalar",
        #[cfg(target_arch = "x86_64")]
        Arch::V3(_) => "AVX2",
        #[cfg(target_arch = "x86_64")]
        Arch::V4(_) => "AVX-512",
        _ if cfg!(target_arch = "aarch64") => "NEON",
        _ => "SIMD",
    }
}
