//! The few matrix routines that training needs, on OpenBLAS or in pure Rust.

use ndarray::linalg::general_mat_mul;
use ndarray::{Array1, Array2, ArrayView1, ArrayView2, ArrayViewMut2, s};

use crate::gmm::Gmm;
use gmmvad_core::internal::get_triangle_len;

pub use backend::get_linear_algebra_name;
pub(crate) use backend::{compute_cholesky, invert_lower, use_one_blas_thread};

/// Returns the inverse of the lower Cholesky factor, if `matrix` is positive definite.
pub(crate) fn compute_inverse_cholesky(matrix: &Array2<f64>) -> Option<Array2<f64>> {
    invert_lower(&compute_cholesky(matrix)?).filter(|inverse| inverse.iter().all(|x| x.is_finite()))
}

/// Adds `rows' rows` to at least the lower triangle of the first `width` rows of `sums`.
///
/// Rows of both are `stride` long, a whole number of vectors, and `sums` is square.
pub(super) fn add_lower_gram(rows: &[f32], stride: usize, width: usize, sums: &mut [f32]) {
    // Small general products over the block triangle are faster than `ssyrk`, which repacks the
    // rows.
    const BLOCK_WIDTH: usize = if cfg!(feature = "openblas") { 16 } else { 32 };
    use_one_blas_thread();
    let rows = ArrayView2::from_shape((rows.len() / stride, stride), rows).expect("whole rows");
    let mut sums = ArrayViewMut2::from_shape((stride, stride), sums).expect("a square matrix");
    for start in (0..width).step_by(BLOCK_WIDTH) {
        let (row_end, column_end) =
            (width.min(start + BLOCK_WIDTH), stride.min(start + BLOCK_WIDTH));
        let (left, right) = (rows.slice(s![.., start..row_end]), rows.slice(s![.., ..column_end]));
        let mut block = sums.slice_mut(s![start..row_end, ..column_end]);
        general_mat_mul(1.0, &left.t(), &right, 1.0, &mut block);
    }
}

/// Returns the lower triangle of `matrix` in row-major order.
pub(crate) fn pack_lower(matrix: &Array2<f64>) -> impl Iterator<Item = f32> {
    (0..matrix.nrows())
        .flat_map(move |row| (0..=row).map(move |column| matrix[(row, column)] as f32))
}

/// Returns the symmetric matrix of a packed lower triangle, with `ridge` added to its diagonal.
pub(crate) fn unpack_symmetric(lower: ArrayView1<f32>, dim: usize, ridge: f64) -> Array2<f64> {
    let lower = lower.as_standard_layout();
    let (lower, mut full) = (lower.as_slice().expect("contiguous"), vec![0.0; dim * dim]);
    for row in 0..dim {
        for (column, &value) in lower[get_triangle_len(row)..][..=row].iter().enumerate() {
            full[row * dim + column] = f64::from(value);
            full[column * dim + row] = f64::from(value);
        }
        full[row * dim + row] += ridge;
    }
    Array2::from_shape_vec((dim, dim), full).expect("a square")
}

/// Returns the whitener of `component` as a lower triangular matrix.
pub(crate) fn unpack_whitener(gmm: &Gmm, component: usize) -> Array2<f64> {
    let mut whitener = Array2::zeros((gmm.get_dim(), gmm.get_dim()));
    for (index, mut row) in whitener.outer_iter_mut().enumerate() {
        let values = gmm.get_whitener_row(component, index);
        row.iter_mut().zip(values).for_each(|(entry, &value)| *entry = f64::from(value));
    }
    whitener
}

pub(crate) fn convert_to_f64(values: &[f32]) -> Array1<f64> {
    values.iter().copied().map(f64::from).collect()
}

#[cfg(feature = "openblas")]
mod backend {
    use std::ffi::{CStr, c_char, c_int};

    use ndarray::Array2;
    use ndarray_linalg::{Cholesky, Diag, SolveTriangular, UPLO};
    use openblas_src as _;

    unsafe extern "C" {
        safe fn openblas_set_num_threads(threads: c_int);
        safe fn openblas_get_config() -> *const c_char;
    }

    /// Returns the name, version and kernel of the linear algebra library.
    pub fn get_linear_algebra_name() -> String {
        // SAFETY: OpenBLAS returns a static, terminated string.
        unsafe { CStr::from_ptr(openblas_get_config()) }.to_string_lossy().into_owned()
    }

    /// Restricts BLAS calls to the calling thread, as every core already has a worker.
    pub fn use_one_blas_thread() {
        static ONCE: std::sync::Once = std::sync::Once::new();
        ONCE.call_once(|| openblas_set_num_threads(1));
    }

    pub fn compute_cholesky(matrix: &Array2<f64>) -> Option<Array2<f64>> {
        use_one_blas_thread();
        matrix.cholesky(UPLO::Lower).ok()
    }

    pub fn invert_lower(matrix: &Array2<f64>) -> Option<Array2<f64>> {
        use_one_blas_thread();
        matrix.solve_triangular(UPLO::Lower, Diag::NonUnit, &Array2::eye(matrix.nrows())).ok()
    }
}

#[cfg(not(feature = "openblas"))]
mod backend {
    use linfa_linalg::cholesky::Cholesky;
    use linfa_linalg::triangular::{SolveTriangular, UPLO};
    use ndarray::Array2;

    /// Returns the name of the linear algebra library.
    pub fn get_linear_algebra_name() -> String {
        "pure Rust (no BLAS)".to_owned()
    }

    pub fn use_one_blas_thread() {}

    pub fn compute_cholesky(matrix: &Array2<f64>) -> Option<Array2<f64>> {
        matrix.cholesky().ok()
    }

    pub fn invert_lower(matrix: &Array2<f64>) -> Option<Array2<f64>> {
        matrix.solve_triangular(&Array2::eye(matrix.nrows()), UPLO::Lower).ok()
    }
}
