//! Harmonic structure: how strong it is, its pitch, and its stability over time.
//!
//! All of it is read from the *fine spectrum*: each magnitude relative to the mean of its
//! neighbours, which removes gain and envelope. Harmonics change in frequency in speech, and are stable in music.

use std::f64::consts::TAU;
use std::ops::Range;

use super::FrameSettings;
use crate::settings::SettingError;
use crate::simd::{
    AlignedBuffer, Arithmetic, F32x8, InputBlock, Projection, prevent_loop_vectorization,
    vectorized,
};

/// The fine spectrum covers this many bins from [`FIRST_BIN`] on: up to 4 kHz, as in a telephone.
const BIN_COUNT: usize = 128;
const FIRST_BIN: usize = 2;
/// The neighbours on each side in a bin's local mean.
const HALF_WINDOW: usize = 4;
/// Low, middle and high bands, counted in vectors of 8 bins.
const BANDS: [Range<usize>; 3] = [0..3, 3..8, 8..16];
/// The lags, in frames, at which the fine spectrum is correlated with itself.
const LAGS: [usize; 4] = [1, 2, 4, 8];
/// The lags whose mean pitch salience is subtracted to give the novelty.
const NOVELTY_LAGS: [usize; 3] = [3, 5, 7];
const HISTORY_LEN: usize = 9;
/// Candidate pitches, evenly spaced in log frequency.
const PITCH_COUNT: usize = 64;
const PITCH_RANGE: (f64, f64) = (70.0, 420.0);

/// For each band its strength, correlation at each lag, and frequency slope; pitch salience in
/// eight ranges, its maximum and argmax; and novelty in four ranges.
pub(super) const DIM: usize = BANDS.len() * (LAGS.len() + 2) + F32x8::LEN + 2 + F32x8::LEN / 2;

pub(super) fn validate(frames: &FrameSettings) -> Result<(), SettingError> {
    if (15.0..=45.0).contains(&frames.get_bin_width()) {
        return Ok(());
    }
    Err(SettingError::new(
        "voicing",
        "needs frames long enough for spectral bins 15 to 45 Hz apart",
    ))
}

/// The lower half of a fine spectrum to the salience of each pitch. Each range of eight pitches
/// lies in one lane of successive vectors.
pub(super) fn build_comb_filters(frames: &FrameSettings) -> Projection {
    let (low, high) = PITCH_RANGE;
    let weights: Vec<f32> = (0..PITCH_COUNT)
        .flat_map(|output| {
            let rank = output % F32x8::LEN * F32x8::LEN + output / F32x8::LEN;
            let pitch = low * (high / low).powf(rank as f64 / (PITCH_COUNT - 1) as f64);
            (0..BIN_COUNT / 2).map(move |bin| {
                let taper = 1.0 - 0.7 * bin as f64 / (BIN_COUNT / 2 - 1) as f64;
                let phase = TAU * (FIRST_BIN + bin) as f64 * frames.get_bin_width() / pitch;
                (phase as f32).cos() * taper as f32 / 16.0
            })
        })
        .collect();
    Projection::new(PITCH_COUNT, BIN_COUNT / 2, |pitch, bin| weights[pitch * BIN_COUNT / 2 + bin])
}

/// The values of a frame that later frames are compared with.
#[derive(Debug, Clone)]
#[repr(C, align(32))]
struct FrameState {
    fine: [f32; BIN_COUNT],
    salience: [F32x8; PITCH_COUNT / F32x8::LEN],
    /// The reciprocal of the root of each band's mean square.
    inverse_norms: [f32; BANDS.len()],
}

const SILENCE: FrameState = FrameState {
    fine: [0.0; BIN_COUNT],
    salience: [F32x8::splat(0.0); PITCH_COUNT / F32x8::LEN],
    inverse_norms: [10.0; BANDS.len()],
};

#[derive(Debug)]
pub(super) struct Voicing {
    history: Box<[FrameState; HISTORY_LEN]>,
    current_index: usize,
    /// The central differences of the previous frame's fine spectrum, and zero at both ends.
    slope: [f32; BIN_COUNT],
    fine: AlignedBuffer,
    salience: AlignedBuffer,
}

impl Voicing {
    pub fn new() -> Self {
        Self {
            history: Box::new([SILENCE; HISTORY_LEN]),
            current_index: 0,
            slope: [0.0; BIN_COUNT],
            fine: AlignedBuffer::default(),
            salience: AlignedBuffer::default(),
        }
    }

    /// Takes frames, with a power spectrum for each that is `non_silent`, and appends their rows.
    pub fn push<'a>(
        &mut self,
        comb_filters: &Projection,
        non_silent: &[bool],
        spectra: impl ExactSizeIterator<Item = &'a [f32]>,
        out: &mut Vec<f32>,
    ) {
        let frame_count = spectra.len();
        self.fine.set_len(frame_count * BIN_COUNT);
        self.salience.set_len(frame_count * PITCH_COUNT);
        vectorized!(for (fine, power) in self.fine.as_chunks_mut().0.iter_mut().zip(spectra) {
            compute_fine_spectrum(power, fine);
        });
        let lower_half = [InputBlock { offset: 0, stride: BIN_COUNT, len: BIN_COUNT / 2 }];
        comb_filters.apply_to_blocks(
            &self.fine,
            &lower_half,
            frame_count,
            &mut self.salience,
            PITCH_COUNT,
        );
        let mut rows =
            self.fine.as_chunks().0.iter().zip(F32x8::cast_slice(&self.salience).as_chunks().0);
        vectorized!(|arithmetic| for &is_non_silent in non_silent {
            let index = (self.current_index + 1) % HISTORY_LEN;
            self.current_index = index;
            let Some((fine, salience)) = is_non_silent.then(|| rows.next()).flatten() else {
                (self.history[index], self.slope) = (SILENCE, SILENCE.fine);
                continue;
            };
            append_correlations(fine, &self.slope, &mut self.history, index, arithmetic, out);
            append_pitch_features(salience, &self.history, index, out);
            store_spectrum(fine, &mut self.history[index].fine, &mut self.slope);
            self.history[index].salience = *salience;
        });
    }
}

#[inline(always)]
fn compute_fine_spectrum(power: &[f32], fine: &mut [f32; BIN_COUNT]) {
    // The lowest bins' neighbours below 0 Hz count as empty.
    let mut magnitudes = [0.0; BIN_COUNT + 2 * HALF_WINDOW];
    let (measured, above_nyquist) = magnitudes[HALF_WINDOW - FIRST_BIN..]
        .split_at_mut(power.len().min(FIRST_BIN + BIN_COUNT + HALF_WINDOW));
    for (magnitude, power) in measured.iter_mut().zip(power) {
        *magnitude = power.sqrt();
    }
    // A flat continuation has no fine structure.
    above_nyquist.fill(measured.last().copied().unwrap_or(0.0));
    let mut sums = [1e-6; BIN_COUNT];
    for offset in 0..=2 * HALF_WINDOW {
        sums.iter_mut().zip(&magnitudes[offset..]).for_each(|(sum, magnitude)| *sum += magnitude);
    }
    for ((fine, magnitude), sum) in fine.iter_mut().zip(&magnitudes[HALF_WINDOW..]).zip(&sums) {
        *fine = magnitude * (2 * HALF_WINDOW + 1) as f32 / sum - 1.0;
    }
}

#[inline(always)]
fn store_spectrum(
    fine: &[f32; BIN_COUNT],
    copy: &mut [f32; BIN_COUNT],
    slope: &mut [f32; BIN_COUNT],
) {
    for (copy, fine) in F32x8::cast_slice_mut(copy).iter_mut().zip(F32x8::cast_slice(fine)) {
        // Without this barrier, the loop becomes a call of `memcpy`.
        prevent_loop_vectorization();
        *copy = *fine;
    }
    for ((slope, above), below) in slope[1..].iter_mut().zip(&fine[2..]).zip(fine) {
        *slope = above - below;
    }
}

/// Returns the index in the history of the frame that is `lag` frames before the one at `index`.
#[inline(always)]
fn get_lagged_index(index: usize, lag: usize) -> usize {
    if index >= lag { index - lag } else { index + HISTORY_LEN - lag }
}

/// Returns the mean product within `band` of `fine` and each of `patterns`, in successive lanes.
#[inline(always)]
fn compute_mean_products(
    fine: &[f32; BIN_COUNT],
    patterns: [&[f32; BIN_COUNT]; LAGS.len() + 2],
    band: Range<usize>,
    arithmetic: Arithmetic,
) -> F32x8 {
    let scale = F32x8::splat(1.0 / (band.len() * F32x8::LEN) as f32);
    let mut sums = [F32x8::default(); F32x8::LEN];
    for vector in band {
        let values = F32x8::cast_slice(fine)[vector];
        for (sum, pattern) in sums.iter_mut().zip(patterns) {
            *sum = values.mul_add(F32x8::cast_slice(pattern)[vector], *sum, arithmetic);
        }
    }
    F32x8::sum_each(&sums, arithmetic) * scale
}

/// Appends each band's strength, its normalised correlation at each lag, and that with `slope`.
/// Stores the norms of `fine` at `index` of `history`.
#[inline(always)]
fn append_correlations(
    fine: &[f32; BIN_COUNT],
    slope: &[f32; BIN_COUNT],
    history: &mut [FrameState; HISTORY_LEN],
    index: usize,
    arithmetic: Arithmetic,
    out: &mut Vec<f32>,
) {
    let get_lagged = |lag_index: usize| &history[get_lagged_index(index, LAGS[lag_index])];
    let (first, second, third, fourth) =
        (get_lagged(0), get_lagged(1), get_lagged(2), get_lagged(3));
    let patterns = [fine, &first.fine, &second.fine, &third.fine, &fourth.fine, slope];
    let [low, middle, high] = BANDS;
    let means = [
        compute_mean_products(fine, patterns, low, arithmetic),
        compute_mean_products(fine, patterns, middle, arithmetic),
        compute_mean_products(fine, patterns, high, arithmetic),
    ];
    let strengths = means.map(|mean| mean.0[0]);
    let inverse_norms = strengths.map(|square| 1.0 / (square + 0.01).sqrt());
    let mut row = [strengths; LAGS.len() + 2];
    for (pattern, reference) in (1..).zip([first, second, third, fourth, first]) {
        for band in 0..BANDS.len() {
            row[pattern][band] =
                means[band].0[pattern] * reference.inverse_norms[band] * inverse_norms[band];
        }
    }
    out.extend_from_slice(row.as_flattened());
    history[index].inverse_norms = inverse_norms;
}

/// Appends the salience in each range of pitches, its maximum and argmax, and the novelty.
#[inline(always)]
fn append_pitch_features(
    current: &[F32x8; PITCH_COUNT / F32x8::LEN],
    history: &[FrameState; HISTORY_LEN],
    index: usize,
    out: &mut Vec<f32>,
) {
    let (mut ranges, mut novelty) = (F32x8::splat(f32::MIN), F32x8::splat(f32::MIN));
    let earlier = NOVELTY_LAGS.map(|lag| &history[get_lagged_index(index, lag)].salience);
    for (step, &salience) in current.iter().enumerate() {
        let (first, second, third) = (earlier[0][step], earlier[1][step], earlier[2][step]);
        ranges = ranges.max(salience);
        novelty = novelty.max(salience - (first + second + third) * F32x8::splat(1.0 / 3.0));
    }
    let (ranges, novelty) = std::hint::black_box((ranges.0, novelty.0));
    let (range, peak) = find_argmax(|range| ranges[range]);
    let (step, _) = find_argmax(|step| current[step].0[range]);
    out.extend_from_slice(&ranges);
    out.extend_from_slice(&[peak, (range * F32x8::LEN + step) as f32 / PITCH_COUNT as f32]);
    out.extend_from_slice(&[0, 2, 4, 6].map(|range| novelty[range].max(novelty[range + 1])));
}

/// Returns the index and value of the maximum of eight values.
#[inline(always)]
fn find_argmax(value: impl Fn(usize) -> f32) -> (usize, f32) {
    let mut best = (0, value(0));
    for index in 1..F32x8::LEN {
        best = std::hint::select_unpredictable(value(index) > best.1, (index, value(index)), best);
    }
    best
}
