//! The core's features, and NumPy files of them.

use std::io::{self, Write};

pub use gmmvad_core::features::*;

/// Writes `frames` as a little-endian `float32` matrix.
pub fn write_npy(out: &mut impl Write, frames: &Frames) -> io::Result<()> {
    const MAGIC: &[u8] = b"\x93NUMPY\x01\x00";
    // Two sizes of any length fit, and the data starts on a multiple of 64 bytes.
    const HEADER_SIZE: usize = 128 - MAGIC.len() - 2;
    let shape = (frames.len(), frames.get_dim());
    let header = format!("{{'descr': '<f4', 'fortran_order': False, 'shape': {shape:?}, }}");
    out.write_all(MAGIC)?;
    out.write_all(&(HEADER_SIZE as u16).to_le_bytes())?;
    writeln!(out, "{header:0$}", HEADER_SIZE - 1)?;
    out.write_all(bytemuck::cast_slice(frames.as_slice()))
}

/// Returns the rows of the non-silent frames for which `mask` is true, reusing their allocation.
/// `mask` has an entry for every frame, silent ones included.
#[cfg(feature = "train")]
pub(crate) fn select_frames(features: Features, mask: &[bool]) -> Frames {
    let Features { log_energy, non_silent: mut rows } = features;
    let mut frame_indices = list_non_silent_frames(&log_energy);
    rows.retain(|_| frame_indices.next().is_some_and(|frame| mask[frame]));
    rows
}

/// As [`select_frames`], but borrows the rows and pairs each with its frame index.
#[cfg(feature = "train")]
pub(crate) fn iter_selected_frames<'a>(
    features: &'a Features,
    mask: &'a [bool],
) -> impl Iterator<Item = (usize, &'a [f32])> {
    let rows = list_non_silent_frames(&features.log_energy).zip(features.non_silent.iter_rows());
    rows.filter(|&(frame, _)| mask[frame])
}

#[cfg(feature = "train")]
fn list_non_silent_frames(log_energy: &[f32]) -> impl Iterator<Item = usize> {
    (0..log_energy.len()).filter(|&frame| log_energy[frame].is_finite())
}
