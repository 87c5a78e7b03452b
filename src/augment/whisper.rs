//! Whisper, synthesised from voiced speech by exciting its linear prediction filter with noise.

use super::FRAME_LEN;
use super::random::SceneRng;
use super::signal::{dilate_mask, evaluate_hann};
use super::speech::SpeechClip;
use super::store::Clip;

const ORDER: usize = 18;
const WINDOW_LEN: usize = 3 * FRAME_LEN;
const MAX_FRAME_COUNT: usize = 800;

/// Whispered vowels lack the glottal source's low frequencies and are no louder than fricatives, so
/// the speech is differentiated first and its voiced frames are attenuated.
pub(super) fn synthesise_whisper(speech: &SpeechClip, rng: &mut SceneRng) -> SpeechClip {
    let frame_count = speech.is_active.len().min(MAX_FRAME_COUNT);
    let mut source = vec![0.0; FRAME_LEN];
    source.extend(speech.clip.samples.iter().take(frame_count * FRAME_LEN).copied().map(f32::from));
    source.resize(source.len() + FRAME_LEN, 0.0);
    // Each pole adds 6 dB an octave below 0.3 to 1.4 kHz.
    let smoothing = rng.draw_log_uniform(0.12, 0.42);
    for _ in 0..rng.draw_count(2, 3) {
        let mut state = 0.0;
        for sample in &mut source {
            state += smoothing * (*sample - state);
            *sample -= state;
        }
    }
    let window: Vec<f32> = (0..WINDOW_LEN).map(|index| evaluate_hann(index, WINDOW_LEN)).collect();
    let is_voiced = dilate_mask(&speech.periods.iter().map(Option::is_some).collect::<Vec<_>>(), 1);
    let (vowel_gain, bandwidth) = (rng.draw_gain(-16.0, -2.0), rng.draw_uniform(0.0, 0.025));
    let (mut output, mut gain) = (vec![0.0; ORDER], 0.0);
    for frame in 0..frame_count {
        let samples = source[frame * FRAME_LEN..].iter().zip(&window);
        let tapered: Vec<f32> = samples.map(|(sample, taper)| sample * taper).collect();
        let (predictor, residual) = compute_predictor(&tapered, bandwidth);
        let frame_gain = residual.sqrt() * if is_voiced[frame] { vowel_gain } else { 1.0 };
        for _ in 0..FRAME_LEN {
            gain += 0.03 * (frame_gain - gain);
            let history = output.iter().rev().zip(&predictor);
            let prediction: f32 = history.map(|(sample, weight)| sample * weight).sum();
            output.push(prediction + gain * rng.draw_normal());
        }
    }
    let is_active = speech.is_active[..frame_count].to_vec();
    SpeechClip::new(Clip::new(&output[ORDER..]), is_active, Vec::new(), speech.contrast_db)
}

/// Returns the prediction weights and the residual energy, by Levinson-Durbin recursion. A Gaussian
/// lag window of `bandwidth` radians widens the resonances, so that they do not follow harmonics.
fn compute_predictor(samples: &[f32], bandwidth: f32) -> ([f32; ORDER], f32) {
    let correlations: [f64; ORDER + 1] = std::array::from_fn(|lag| {
        let products = samples.iter().zip(&samples[lag..]);
        let sum: f64 = products.map(|(&first, &second)| f64::from(first * second)).sum();
        sum * f64::from(-0.5 * (bandwidth * lag as f32).powi(2)).exp()
    });
    let (mut weights, mut residual) = ([0.0; ORDER], 1.0001 * correlations[0] + 1e-6);
    for order in 0..ORDER {
        let prediction: f64 = (0..order).map(|lag| weights[lag] * correlations[order - lag]).sum();
        let (reflection, previous) = ((correlations[order + 1] - prediction) / residual, weights);
        (0..order).for_each(|lag| weights[lag] -= reflection * previous[order - 1 - lag]);
        weights[order] = reflection;
        residual *= 1.0 - reflection * reflection;
    }
    (weights.map(|weight| weight as f32), residual as f32)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn predictor_recovers_an_autoregressive_filter() {
        let (mut rng, mut samples) = (SceneRng::new(0, "test", 0), vec![0.0; 2]);
        for index in 0..20_000 {
            samples.push(1.2 * samples[index + 1] - 0.7 * samples[index] + rng.draw_normal());
        }
        let (weights, residual) = compute_predictor(&samples, 0.0);
        assert!((weights[0] - 1.2).abs() < 0.03 && (weights[1] + 0.7).abs() < 0.03, "{weights:?}");
        assert!((residual / 20_000.0 - 1.0).abs() < 0.05, "{residual}");
    }
}
