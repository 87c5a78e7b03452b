//! Transposes frames into the kernel's layout, with one frame in each lane.

type Square = [[f32; 4]; 4];

/// Writes value `column` of `row(index)` to `tile[column * width + index]`, for `row_count` rows.
///
/// If `width` is a multiple of 4, the last row is repeated up to a multiple of 4.
#[inline(never)]
pub(super) fn fill_tile<'a>(
    tile: &mut [f32],
    width: usize,
    row_count: usize,
    row: impl Fn(usize) -> &'a [f32],
) {
    #[cfg(target_arch = "x86_64")]
    if let Some(simd) = crate::simd::get_avx512() {
        return crate::simd::vectorized!(fill_tile_avx512(simd, tile, width, row_count, &row));
    }
    if !width.is_multiple_of(4) {
        for index in 0..row_count {
            let slots = tile[index..].iter_mut().step_by(width);
            slots.zip(row(index)).for_each(|(slot, value)| *slot = *value);
        }
        return;
    }
    let (tile, width) = (tile.as_chunks_mut::<4>().0, width / 4);
    for group in 0..row_count.div_ceil(4) {
        let rows: [_; 4] = std::array::from_fn(|index| {
            row((4 * group + index).min(row_count - 1)).as_chunks::<4>()
        });
        let [a, b, c, d] = rows.map(|(chunks, _)| chunks);
        let mut stripes = tile.chunks_exact_mut(4 * width);
        for ((((a, b), c), d), stripe) in a.iter().zip(b).zip(c).zip(d).zip(&mut stripes) {
            for (column, lanes) in transpose_square([*a, *b, *c, *d]).into_iter().enumerate() {
                stripe[column * width + group] = lanes;
            }
        }
        for (column, stripe) in stripes.into_remainder().chunks_exact_mut(width).enumerate() {
            stripe[group] = rows.map(|(_, remainder)| remainder[column]);
        }
    }
}

/// As [`fill_tile`], with four squares side by side in each vector. `width` is a multiple of 16.
#[cfg(target_arch = "x86_64")]
#[inline(always)]
fn fill_tile_avx512<'a>(
    simd: pulp::x86::V4,
    tile: &mut [f32],
    width: usize,
    row_count: usize,
    row: &impl Fn(usize) -> &'a [f32],
) {
    use bytemuck::cast;
    let (tile, width, avx) = (tile.as_chunks_mut::<16>().0, width / 16, simd.avx512f);
    let dim = tile.len() / width;
    for group in 0..row_count.div_ceil(16) {
        let mut rows = [&row(0)[..dim]; 16];
        for (index, slot) in rows.iter_mut().enumerate() {
            *slot = &row((16 * group + index).min(row_count - 1))[..dim];
        }
        for (square, stripe) in (0..dim / 4).zip(tile.chunks_exact_mut(4 * width)) {
            let mut squares = [[[0.0; 4]; 4]; 4];
            for (index, row) in rows.iter().enumerate() {
                squares[index % 4][index / 4] = row.as_chunks().0[square];
            }
            let [a, b, c, d] = cast(squares);
            let low = [avx._mm512_unpacklo_ps(a, b), avx._mm512_unpacklo_ps(c, d)];
            let high = [avx._mm512_unpackhi_ps(a, b), avx._mm512_unpackhi_ps(c, d)];
            for (half, [first, second]) in [low, high].into_iter().enumerate() {
                stripe[2 * half * width + group] =
                    cast(avx._mm512_shuffle_ps::<0x44>(first, second));
                stripe[(2 * half + 1) * width + group] =
                    cast(avx._mm512_shuffle_ps::<0xEE>(first, second));
            }
        }
        for column in dim / 4 * 4..dim {
            tile[column * width + group] = rows.map(|row| row[column]);
        }
    }
}

#[inline(always)]
fn transpose_square(square: Square) -> Square {
    cfg_select! {
        target_arch = "x86_64" => {
            use std::arch::x86_64::{__m128, _MM_TRANSPOSE4_PS};
            let [mut a, mut b, mut c, mut d]: [__m128; 4] = bytemuck::cast(square);
            // SAFETY: every x86-64 processor has SSE.
            unsafe { _MM_TRANSPOSE4_PS(&mut a, &mut b, &mut c, &mut d) };
            bytemuck::cast([a, b, c, d])
        }
        all(target_arch = "aarch64", target_feature = "neon") => {
            use std::arch::aarch64::{float32x4_t, vzipq_f32};
            let [a, b, c, d]: [float32x4_t; 4] = bytemuck::cast(square);
            // SAFETY: the target has NEON.
            bytemuck::cast(unsafe {
                let (even_rows, odd_rows) = (vzipq_f32(a, c), vzipq_f32(b, d));
                [vzipq_f32(even_rows.0, odd_rows.0), vzipq_f32(even_rows.1, odd_rows.1)]
            })
        }
        _ => std::array::from_fn(|column| square.map(|row| row[column])),
    }
}

/// Prefetches `row`. The hardware prefetcher does not predict the accesses of [`fill_tile`].
#[inline(always)]
pub(super) fn prefetch_row(row: &[f32]) {
    for line in row.iter().step_by(crate::simd::LANES) {
        #[cfg(target_arch = "x86_64")]
        {
            use std::arch::x86_64::{_MM_HINT_T1, _mm_prefetch};
            // SAFETY: every x86-64 processor has SSE, and the address is that of a reference.
            unsafe { _mm_prefetch::<_MM_HINT_T1>(std::ptr::from_ref(line).cast()) };
        }
        #[cfg(not(target_arch = "x86_64"))]
        let _ = line;
    }
}
