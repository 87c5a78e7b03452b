//! Feature extraction: chunk sizes, digital silence and the sliding mean.

use gmmvad_core::features::{Extractor, FeaturePlan, FeatureSettings, Features, MeanMode};

use crate::signals::{Random, generate_noise, scale_workload};

fn generate_settings(random: &mut Random) -> FeatureSettings {
    let mut settings = FeatureSettings::default();
    settings.frames.sample_rate = random.choose_item(&[8000, 16_000, 22_050]);
    settings.frames.frame_shift = 13.0 + 12.0 * f64::from(random.generate_sample());
    settings.deltas.delta_order = random.generate_below(5);
    settings.mfcc.cepstra = 1 + random.generate_below(20);
    settings.mean.mean = random.choose_item(&[MeanMode::Centred, MeanMode::Causal, MeanMode::Off]);
    settings.mean.mean_window = 2 + random.generate_below(38);
    settings
}

#[test]
fn features_are_independent_of_chunk_sizes() {
    for seed in 0..scale_workload(200).into() {
        let mut random = Random(seed);
        let plan = FeaturePlan::new(generate_settings(&mut random)).unwrap();
        let mut samples = generate_noise(random.generate_size(&[600, 12_000]), 1);
        let silence = samples
            .iter_mut()
            .skip(random.generate_below(12_000))
            .take(random.generate_below(2000));
        silence.for_each(|sample| *sample = 0.0);
        let (mut extractor, mut streamed) = (Extractor::new(&plan), Features::new(plan.get_dim()));
        let mut remaining = &samples[..];
        while !remaining.is_empty() {
            let chunk;
            (chunk, remaining) =
                remaining.split_at(remaining.len().min(1 + random.generate_below(900)));
            extractor.push(chunk, &mut streamed).unwrap();
        }
        extractor.finish(&mut streamed);
        let shift = (plan.get_frame_shift() * f64::from(plan.get_sample_rate())).round() as usize;
        assert_eq!(streamed.log_energy.len(), (samples.len() + shift / 2) / shift, "seed {seed}");
        assert!(
            streamed.non_silent.as_slice().iter().all(|value| value.is_finite()),
            "seed {seed}"
        );
        assert!(streamed == plan.extract_features(&samples).unwrap(), "seed {seed}");
    }
}

#[test]
fn silence_length_does_not_affect_other_frames() {
    let plan = FeaturePlan::new(FeatureSettings::default()).unwrap();
    let extract_with_gaps = |gap: usize| {
        let parts = [
            vec![0.0; gap],
            generate_noise(32_000, 1),
            vec![0.0; gap],
            generate_noise(32_000, 2),
            vec![0.0; gap],
        ];
        plan.extract_features(&parts.concat()).unwrap()
    };
    let (short, long) = (extract_with_gaps(1600), extract_with_gaps(80_000));
    assert_eq!(short.non_silent, long.non_silent);
    let (energies, non_silent) = (long.log_energy.clone(), long.non_silent.clone());
    let mut rows = long.into_rows();
    assert!(
        rows.iter_rows()
            .zip(&energies)
            .all(|(row, energy)| energy.is_finite() || row == [0.0; 100])
    );
    rows.retain(|frame| energies[frame].is_finite());
    assert_eq!(rows, non_silent);
}

#[test]
fn causal_mean_matches_naive_mean() {
    let extract_rows = |mean| {
        let mut settings = FeatureSettings::default();
        (settings.mean.mean, settings.mean.mean_window) = (mean, 7);
        FeaturePlan::new(settings)
            .unwrap()
            .extract_features(&generate_noise(8000, 3))
            .unwrap()
            .into_rows()
    };
    let (raw, normalised) = (extract_rows(MeanMode::Off), extract_rows(MeanMode::Causal));
    let raw: Vec<f32> = raw.iter_rows().map(|row| row[1]).collect();
    for (frame, row) in normalised.iter_rows().enumerate() {
        let window = &raw[frame.saturating_sub(6)..=frame];
        assert!(
            (row[1] - (raw[frame] - window.iter().sum::<f32>() / window.len() as f32)).abs() < 1e-4
        );
    }
}
