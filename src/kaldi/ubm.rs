//! Kaldi's `FullGmm`, which holds precisions, and means multiplied by them.

use std::io::Write;
use std::path::Path;

use ndarray::aview1;

use super::KaldiError;
use super::binary::{BINARY_MARKER, Cursor, write_array};
use crate::files::{FileError, write_atomically};
use crate::gmm::Gmm;
use crate::train::em::linalg::{self, convert_to_f64};
use gmmvad_core::internal::get_triangle_len;

/// Reads a full-covariance mixture in Kaldi's binary or text form.
pub fn read_ubm(path: &Path) -> Result<Gmm, KaldiError> {
    let bytes = std::fs::read(path).map_err(FileError::with_path(path))?;
    let mut cursor = Cursor::new(path, &bytes, 0);
    let is_binary = cursor.skip_binary_marker();
    let make_token_error = |cursor: &Cursor, expected: &str, actual: &str| {
        let hint = if actual == "<DiagGMM>" { "; convert it with gmm-global-to-fgmm" } else { "" };
        cursor.make_error(format!("expected {expected}, got {actual:.40?}{hint}"))
    };
    let expect_token = |cursor: &mut Cursor, expected: &str| match cursor.read_token()? {
        actual if actual == expected => Ok(()),
        actual => Err(make_token_error(cursor, expected, actual)),
    };
    expect_token(&mut cursor, "<FullGMM>")?;
    match cursor.read_token()? {
        "<GCONSTS>" => {
            cursor.read_array(is_binary).and_then(|_| expect_token(&mut cursor, "<WEIGHTS>"))?
        }
        "<WEIGHTS>" => {}
        actual => return Err(make_token_error(&cursor, "<WEIGHTS>", actual)),
    }
    let (_, weights) = cursor.read_array(is_binary)?;
    expect_token(&mut cursor, "<MEANS_INVCOVARS>")?;
    let (dim, scaled_means) = cursor.read_array(is_binary)?;
    if dim == 0 || scaled_means.len() != weights.len() * dim {
        let (expected, actual) = (weights.len() * dim, scaled_means.len());
        let message = format!("expected {expected} mean values of dimension {dim}, got {actual}");
        return Err(cursor.make_error(message));
    }
    expect_token(&mut cursor, "<INV_COVARS>")?;
    let (mut means, mut whiteners) = (Vec::new(), Vec::new());
    for scaled_mean in scaled_means.chunks_exact(dim) {
        let (_, packed) = cursor.read_array(is_binary)?;
        if packed.len() != get_triangle_len(dim) {
            return Err(cursor.make_error(format!("expected a precision of {dim} rows")));
        }
        let precision = linalg::unpack_symmetric(aview1(&packed), dim, 0.0);
        let make_indefinite_error =
            || cursor.make_error("the preceding precision matrix is not positive definite");
        let inverse_factor =
            linalg::compute_inverse_cholesky(&precision).ok_or_else(make_indefinite_error)?;
        let covariance = inverse_factor.t().dot(&inverse_factor);
        means.extend(covariance.dot(&convert_to_f64(scaled_mean)).mapv(|value| value as f32));
        let whitener =
            linalg::compute_inverse_cholesky(&covariance).ok_or_else(make_indefinite_error)?;
        whiteners.extend(linalg::pack_lower(&whitener));
    }
    expect_token(&mut cursor, "</FullGMM>")?;
    Gmm::new(weights, means, whiteners).map_err(|error| cursor.make_error(error))
}

/// Writes `gmm` in Kaldi's binary form.
pub fn write_ubm(path: &Path, gmm: &Gmm) -> Result<(), KaldiError> {
    let (component_count, dim) = (gmm.get_component_count(), gmm.get_dim());
    let (mut constants, mut scaled_means, mut precisions) = (Vec::new(), Vec::new(), Vec::new());
    for component in 0..component_count {
        let whitener = linalg::unpack_whitener(gmm, component);
        let precision = whitener.t().dot(&whitener);
        let mean = convert_to_f64(gmm.get_mean(component));
        let scaled_mean = precision.dot(&mean);
        constants.push((gmm.compute_log_peak(component) - 0.5 * mean.dot(&scaled_mean)) as f32);
        scaled_means.extend(scaled_mean.iter().map(|&value| value as f32));
        precisions.extend(linalg::pack_lower(&precision));
    }
    Ok(write_atomically(path, |out| {
        out.write_all(BINARY_MARKER)?;
        write_array(out, "<FullGMM> <GCONSTS> FV", &[component_count], &constants)?;
        write_array(out, "<WEIGHTS> FV", &[component_count], gmm.get_weights())?;
        write_array(out, "<MEANS_INVCOVARS> FM", &[component_count, dim], &scaled_means)?;
        out.write_all(b"<INV_COVARS> ")?;
        for precision in precisions.chunks_exact(get_triangle_len(dim)) {
            write_array(out, "FP", &[dim], precision)?;
        }
        out.write_all(b"</FullGMM> ")
    })?)
}
