//! Labelled features quantised to a byte a value, and the random crops that training draws from
//! them.

use rand::{Rng, RngExt, SeedableRng};
use rand_xoshiro::Xoshiro256Plus;

use super::mining::ExampleWeights;
use super::{CascadeSettings, targets};
use crate::features::Features;
use crate::labels::Segment;
use crate::simd::vectorized;
use crate::train::{TrainError, Trainer};

/// A crop's start is drawn up to this fraction of its length outside an example and then clamped,
/// which oversamples the start and end of recordings.
const EDGE_FRACTION: f64 = 0.4;
const NOISE_TABLE_LEN: usize = 1 << 16;

/// The quantised features and targets of one recording. An hour takes 14 MB with the `default`
/// preset.
#[derive(Debug, Clone)]
pub struct Example {
    /// A feature's value is `minima[feature] + code * step_sizes[feature]`.
    codes: Vec<u8>,
    minima: Vec<f32>,
    step_sizes: Vec<f32>,
    non_silent: Vec<bool>,
    targets: Vec<u8>,
}

impl Trainer<'_> {
    /// Pairs a recording's `features` with the targets that `segments` give each of `tracks`.
    pub fn create_example(
        &self,
        features: Features,
        segments: &[Segment],
        tracks: &[&str],
    ) -> Result<Example, TrainError> {
        let scores_per_frame = self.get_cascade_settings()?.layout.scores_per_frame;
        let non_silent: Vec<bool> =
            features.log_energy.iter().map(|energy| energy.is_finite()).collect();
        let first_row = features
            .non_silent
            .iter_rows()
            .next()
            .map_or_else(|| vec![0.0; features.non_silent.get_dim()], <[f32]>::to_vec);
        let (mut minima, mut maxima) = (first_row.clone(), first_row);
        vectorized!(for row in features.non_silent.iter_rows() {
            for ((min, max), &value) in minima.iter_mut().zip(&mut maxima).zip(row) {
                (*min, *max) = (min.min(value), max.max(value));
            }
        });
        let step_sizes: Vec<f32> =
            minima.iter().zip(maxima).map(|(min, max)| ((max - min) / 255.0).max(1e-9)).collect();
        let rows = features.into_rows();
        let mut codes = Vec::with_capacity(rows.as_slice().len());
        for row in rows.iter_rows() {
            codes.extend(
                row.iter()
                    .zip(&minima)
                    .zip(&step_sizes)
                    .map(|((value, min), step)| ((value - min) / step + 0.5) as u8),
            );
        }
        let shift = self.plan.get_frame_shift() / scores_per_frame as f64;
        let targets =
            targets::compute_targets(segments, tracks, non_silent.len() * scores_per_frame, shift);
        Ok(Example { codes, minima, step_sizes, non_silent, targets })
    }
}

/// Consecutive frames of one example, with standardised features.
#[derive(Debug, Default)]
pub(super) struct Crop {
    pub example_index: usize,
    pub features: Vec<f32>,
    pub non_silent: Vec<bool>,
    pub targets: Vec<f32>,
}

pub(super) struct CropSampler<'a> {
    examples: &'a [Example],
    pub weights: ExampleWeights,
    crop_len: usize,
    output_count: usize,
    noise: Vec<f32>,
    pub means: Vec<f32>,
    pub scales: Vec<f32>,
}

impl<'a> CropSampler<'a> {
    /// Returns `None` if all frames are silent, or if an example does not have `dim` features and
    /// `output_count` targets a frame.
    pub fn new(
        examples: &'a [Example],
        settings: &CascadeSettings,
        dim: usize,
        output_count: usize,
    ) -> Option<Self> {
        let (mut sums, mut frame_count) = (vec![(0.0, 0.0); dim], 0.0);
        for Example { codes, minima, step_sizes, non_silent, targets } in examples {
            if (minima.len(), targets.len()) != (dim, non_silent.len() * output_count) {
                return None;
            }
            for (row, _) in codes
                .chunks_exact(dim)
                .zip(non_silent)
                .filter(|(_, is_non_silent)| **is_non_silent)
                .step_by(16)
            {
                for (((sum, square_sum), &code), (min, step)) in
                    sums.iter_mut().zip(row).zip(minima.iter().zip(step_sizes))
                {
                    let value = f64::from(min + step * f32::from(code));
                    (*sum, *square_sum) = (*sum + value, *square_sum + value * value);
                }
                frame_count += 1.0;
            }
        }
        let compute_moments = |(sum, square_sum): (f64, f64)| {
            (
                (sum / frame_count) as f32,
                (square_sum / frame_count - (sum / frame_count).powi(2)).max(1e-6).powf(-0.5)
                    as f32,
            )
        };
        let (means, scales) = sums.into_iter().map(compute_moments).unzip();
        // An example that is shorter than a crop counts as one, so all frames are equally likely.
        let weights = examples.iter().map(|example| {
            let has_target = |column| {
                example
                    .targets
                    .iter()
                    .skip(column)
                    .step_by(output_count)
                    .any(|&target| target > 127)
            };
            let len = example.non_silent.len();
            let weight = if len == 0 { 0.0 } else { len.max(settings.crop) as f64 };
            (weight, (0..output_count / settings.layout.scores_per_frame).map(has_target).collect())
        });
        let mut rng = Xoshiro256Plus::seed_from_u64(0);
        let noise = (0..NOISE_TABLE_LEN + dim)
            .map(|_| settings.noise * rng.sample::<f32, _>(rand_distr::StandardNormal))
            .collect();
        (frame_count > 0.0).then_some(Self {
            examples,
            weights: ExampleWeights::new(weights),
            crop_len: settings.crop,
            output_count,
            noise,
            means,
            scales,
        })
    }

    /// Returns the mean of each target over the non-silent frames.
    pub fn compute_mean_targets(&self, scores_per_frame: usize) -> Vec<f32> {
        let (mut sums, mut frame_count) = (vec![0u64; self.output_count / scores_per_frame], 0u64);
        for Example { targets, non_silent, .. } in self.examples {
            for (row, _) in targets
                .chunks_exact(self.output_count)
                .zip(non_silent)
                .filter(|(_, is_non_silent)| **is_non_silent)
            {
                sums.iter_mut().zip(row).for_each(|(sum, &target)| *sum += u64::from(target));
                frame_count += 255;
            }
        }
        sums.into_iter().map(|sum| sum as f32 / frame_count as f32).collect()
    }

    /// Replaces `crop` with a random one.
    pub fn draw_crop(&self, rng: &mut impl Rng, crop: &mut Crop) {
        crop.example_index = self.weights.draw_index(rng);
        let example = &self.examples[crop.example_index];
        let (dim, len) = (self.means.len(), self.crop_len.min(example.non_silent.len()));
        let (max_start, margin) =
            (example.non_silent.len() - len, (EDGE_FRACTION * len as f64) as usize);
        let start =
            rng.random_range(0..=max_start + 2 * margin).saturating_sub(margin).min(max_start);

        crop.non_silent.clear();
        crop.non_silent.extend_from_slice(&example.non_silent[start..start + len]);
        crop.targets.clear();
        crop.targets.extend(
            example.targets[start * self.output_count..][..len * self.output_count]
                .iter()
                .map(|&target| f32::from(target) / 255.0),
        );
        let minima: Vec<f32> = (0..dim)
            .map(|index| (example.minima[index] - self.means[index]) * self.scales[index])
            .collect();
        let step_sizes: Vec<f32> =
            (0..dim).map(|index| example.step_sizes[index] * self.scales[index]).collect();
        crop.features.resize(len * dim, 0.0);
        vectorized!(for (row, codes) in
            crop.features.chunks_exact_mut(dim).zip(example.codes[start * dim..].chunks_exact(dim))
        {
            let noise = &self.noise[rng.random_range(0..NOISE_TABLE_LEN)..];
            for (((value, &code), noise), (min, step)) in
                row.iter_mut().zip(codes).zip(noise).zip(minima.iter().zip(&step_sizes))
            {
                *value = min + step * f32::from(code) + noise;
            }
        });
    }
}
