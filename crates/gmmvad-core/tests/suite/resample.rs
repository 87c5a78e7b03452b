//! The resampler against analytic signals.

use std::f64::consts::TAU;

use gmmvad_core::resample::Resampler;

use crate::signals::{Random, compute_rms_difference, generate_chirp};

const RATES: [u32; 11] =
    [8000, 11_025, 12_345, 16_000, 22_050, 32_000, 44_100, 44_101, 48_000, 96_000, 192_000];

fn resample_signal(input: &[f32], input_rate: u32) -> Vec<f32> {
    let (mut resampler, mut out) = (Resampler::new(input_rate, 16_000).unwrap(), Vec::new());
    resampler.push(input, &mut out);
    resampler.finish(&mut out);
    out
}

fn generate_tone(hertz: f64, rate: u32) -> Vec<f32> {
    (0..rate / 2)
        .map(|index| (TAU * hertz * f64::from(index) / f64::from(rate)).sin() as f32)
        .collect()
}

#[test]
fn pass_band_is_flat_and_has_no_delay() {
    for input_rate in RATES {
        let highest = f64::min(7600.0, 0.45 * f64::from(input_rate));
        for (hertz, tolerance) in [(1000.0, 3e-4), (highest, 4e-3)] {
            let out = resample_signal(&generate_tone(hertz, input_rate), input_rate);
            let error =
                compute_rms_difference(&out[400..7600], &generate_tone(hertz, 16_000)[400..]);
            assert!(error < tolerance, "{hertz} Hz from {input_rate}: {error}");
        }
    }
}

#[test]
fn stop_band_does_not_alias() {
    for input_rate in RATES.into_iter().filter(|&input_rate| input_rate > 20_000) {
        for (hertz, tolerance) in [(8100.0, 5e-3), (9000.0, 3e-4)] {
            let level = compute_rms_difference(
                &resample_signal(&generate_tone(hertz, input_rate), input_rate)[400..7600],
                &[0.0; 7200],
            );
            assert!(level < tolerance, "{hertz} Hz from {input_rate}: {level}");
        }
    }
}

#[test]
fn dc_offset_and_zeros_are_preserved() {
    for input_rate in RATES {
        let out = resample_signal(&vec![0.5; input_rate as usize / 4], input_rate);
        let ripple = out.iter().map(|sample| (sample - 0.5).abs()).fold(0.0, f32::max);
        assert!(ripple < 3e-5, "{input_rate}: {ripple}");
        let zeros = vec![0.0; input_rate as usize / 2];
        let out = resample_signal(
            &[&zeros[..], &generate_chirp(input_rate), &zeros].concat(),
            input_rate,
        );
        assert!(
            out[..7400].iter().chain(&out[16_600..]).all(|&sample| sample == 0.0),
            "{input_rate}"
        );
    }
}

#[test]
fn output_is_independent_of_chunk_sizes_and_within_look_ahead() {
    for (seed, input_rate) in (0..55).zip(RATES.into_iter().cycle()) {
        let mut random = Random(seed);
        let sizes: Vec<_> =
            (0..random.generate_below(12)).map(|_| random.generate_size(&[4, 900])).collect();
        let input: Vec<_> =
            generate_chirp(input_rate).into_iter().cycle().take(sizes.iter().sum()).collect();
        let expected = resample_signal(&input, input_rate);
        assert_eq!(
            expected.len() as f64,
            (input.len() as f64 * 16e3 / f64::from(input_rate)).round()
        );
        let mut resampler = Resampler::new(input_rate, 16_000).unwrap();
        // 22.05 and 16 kHz share a sample only every 20 ms.
        let limit = if input_rate == 22_050 { 0.031 } else { 0.02 };
        assert!(resampler.look_ahead() <= limit);
        // The second iteration checks that `finish` resets the state.
        for _ in 0..2 {
            let (mut input_count, mut out) = (0, Vec::new());
            for size in &sizes {
                resampler.push(&input[input_count..input_count + size], &mut out);
                input_count += size;
                let lag = input_count as f64 / f64::from(input_rate) - out.len() as f64 / 16e3;
                assert!(lag <= resampler.look_ahead() + 1e-9, "{lag}");
            }
            resampler.finish(&mut out);
            assert_eq!(&out, &expected);
        }
    }
}
