//! The scoring kernel: squared Mahalanobis distances of a tile of frames from one Gaussian.
//!
//! Frames lie across vector lanes. A block of [`ROWS`] whitener rows by a few vectors of frames
//! stays in registers, so each weight is loaded once for each tile and no zero is multiplied.

use pulp::Simd;

use super::{Gmm, get_triangle_len};

const ROWS: usize = 5;

/// Returns the number of values that [`pack_component`] appends.
pub(super) const fn get_packed_len(dim: usize) -> usize {
    get_triangle_len(dim) + dim
}

/// Appends a component's whitener in the order that [`compute_distances`] reads it, with the
/// offsets that cancel its mean for frames from which `centre` was subtracted.
pub(super) fn pack_component(gmm: &Gmm, component: usize, centre: &[f32], out: &mut Vec<f32>) {
    let row = |row: usize| gmm.get_whitener_row(component, row);
    let to_centre: Vec<f64> = centre
        .iter()
        .zip(gmm.get_mean(component))
        .map(|(&c, &m)| f64::from(c) - f64::from(m))
        .collect();
    let offset = |index: usize| {
        row(index).iter().zip(&to_centre).map(|(&w, d)| f64::from(w) * d).sum::<f64>() as f32
    };
    let leading_row_count = gmm.get_dim() % ROWS;
    for index in 0..leading_row_count {
        out.push(offset(index));
        out.extend_from_slice(row(index));
    }
    for first in (leading_row_count..gmm.get_dim()).step_by(ROWS) {
        let rows: [&[f32]; ROWS] = std::array::from_fn(|index| row(first + index));
        out.extend((first..first + ROWS).map(offset));
        for column in 0..first {
            out.extend(rows.map(|row| row[column]));
        }
        for column in 0..ROWS {
            out.extend(rows[column..].iter().map(|row| row[first + column]));
        }
    }
}

/// `tile` holds, for each dimension, `VECTORS` vectors of frames.
#[inline(always)]
pub(super) fn compute_distances<S: Simd, const VECTORS: usize>(
    simd: S,
    mut packed: &[f32],
    tile: &[[S::f32s; VECTORS]],
) -> [S::f32s; VECTORS] {
    let mut totals = [simd.splat_f32s(0.0); VECTORS];
    let leading_row_count = tile.len() % ROWS;
    for row in 0..leading_row_count {
        let (weights, rest) = packed.split_at(row + 2);
        let mut sums = [simd.splat_f32s(weights[0]); VECTORS];
        for (&weight, values) in weights[1..].iter().zip(tile) {
            multiply_add(simd, weight, values, &mut sums);
        }
        add_squares(simd, &sums, &mut totals);
        packed = rest;
    }
    for first in (leading_row_count..tile.len()).step_by(ROWS) {
        let (rectangle, rest) = packed.split_at((first + 1) * ROWS);
        let (diagonal_block, rest) = rest.split_at(get_triangle_len(ROWS));
        let columns = rectangle.as_chunks::<ROWS>().0;
        let mut sums = [[simd.splat_f32s(0.0); VECTORS]; ROWS];
        for row in 0..ROWS {
            sums[row] = [simd.splat_f32s(columns[0][row]); VECTORS];
        }
        for (weights, values) in columns[1..].iter().zip(tile) {
            for row in 0..ROWS {
                multiply_add(simd, weights[row], values, &mut sums[row]);
            }
        }
        let diagonal_inputs = &tile[first..first + ROWS];
        let mut weight_index = 0;
        for (column, values) in diagonal_inputs.iter().enumerate() {
            for (row, sums) in sums.iter_mut().enumerate() {
                if row >= column {
                    multiply_add(simd, diagonal_block[weight_index], values, sums);
                    weight_index += 1;
                }
            }
            add_squares(simd, &sums[column], &mut totals);
        }
        packed = rest;
    }
    totals
}

#[inline(always)]
fn multiply_add<S: Simd, const VECTORS: usize>(
    simd: S,
    weight: f32,
    values: &[S::f32s; VECTORS],
    sums: &mut [S::f32s; VECTORS],
) {
    let weight = simd.splat_f32s(weight);
    for vector in 0..VECTORS {
        sums[vector] = simd.mul_add_e_f32s(weight, values[vector], sums[vector]);
    }
}

#[inline(always)]
fn add_squares<S: Simd, const VECTORS: usize>(
    simd: S,
    sums: &[S::f32s; VECTORS],
    totals: &mut [S::f32s; VECTORS],
) {
    for vector in 0..VECTORS {
        totals[vector] = simd.mul_add_e_f32s(sums[vector], sums[vector], totals[vector]);
    }
}
