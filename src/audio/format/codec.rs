//! Helpers for symphonia's decoders.

use std::panic::{AssertUnwindSafe, catch_unwind};

use symphonia::core::audio::conv::IntoSample;
use symphonia::core::audio::sample::Sample;
use symphonia::core::audio::{Audio, AudioBuffer, GenericAudioBufferRef};
use symphonia::core::errors::Error;

/// 30 dB above full scale. A lossy codec exceeds this only on corrupt data.
const MAX_LOSSY_MAGNITUDE: f32 = 32.0;

/// Runs symphonia's code, so that a file which makes it panic fails alone.
pub(super) fn catch_panic<T>(work: impl FnOnce() -> Result<T, Error>) -> Result<T, Error> {
    catch_unwind(AssertUnwindSafe(work)).unwrap_or(Err(Error::LimitError("the decoder panicked")))
}

/// Appends `audio`, interleaved.
pub(super) fn append_samples(audio: &GenericAudioBufferRef, samples: &mut Vec<f32>) {
    let start = samples.len();
    samples.resize(start + audio.samples_interleaved(), 0.0);
    let output = &mut samples[start..];
    // Symphonia's loop for any number of channels is not vectorised.
    match (audio, audio.num_planes()) {
        (GenericAudioBufferRef::F32(audio), 1 | 2) => interleave(audio, output),
        (GenericAudioBufferRef::S32(audio), 1 | 2) => interleave(audio, output),
        _ => audio.copy_to_slice_interleaved(output),
    }
}

fn interleave<S: Sample + IntoSample<f32>>(audio: &AudioBuffer<S>, output: &mut [f32]) {
    let first = audio.plane(0).unwrap_or_default();
    match audio.plane(1) {
        None => output.iter_mut().zip(first).for_each(|(slot, &a)| *slot = a.into_sample()),
        Some(second) => {
            for ((slot, &a), &b) in output.as_chunks_mut().0.iter_mut().zip(first).zip(second) {
                *slot = [a.into_sample(), b.into_sample()];
            }
        }
    }
}

/// Returns whether `samples` from a lossy codec show that their packet was corrupt.
pub(super) fn is_corrupt(samples: &[f32]) -> bool {
    // Without an early exit the loop is vectorised.
    !samples.iter().fold(true, |all, sample| all & (sample.abs() <= MAX_LOSSY_MAGNITUDE))
}
