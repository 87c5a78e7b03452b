//! Singing and altered voices, synthesised from read speech by pitch-synchronous overlap-add.
//!
//! Singing is labelled music. Altered voices have the same synthesis artefacts but are labelled
//! speech, so that a model learns neither the artefacts nor a slow tempo as a cue for music.

use std::f32::consts::TAU;

use super::random::SceneRng;
use super::signal::{compute_rms, evaluate_hann, find_mask_runs, resample};
use super::speech::SpeechClip;
use super::store::Clip;
use super::{FRAME_LEN, SECOND};

const MAX_LEN: usize = 8 * SECOND;
/// An upper bound on half the length of a grain.
const MARGIN: usize = 800;

/// The synthesis parameters of one voiced grain.
struct GrainStep {
    /// The new pitch period in samples.
    period: f32,
    /// The output duration divided by the source duration.
    stretch: f32,
}

/// Returns the samples, and the source frame of each output frame. `get_step` receives the source
/// frame, its period and the output sample index.
fn resynthesise_speech(
    speech: &SpeechClip,
    unvoiced_stretch: f32,
    mut get_step: impl FnMut(usize, usize, usize) -> GrainStep,
) -> (Vec<f32>, Vec<usize>) {
    let source = &speech.clip.samples;
    let (mut output, mut source_frames) = (vec![0.0; MAX_LEN + 2 * MARGIN], Vec::new());
    let first = speech.is_active.iter().position(|&is_active| is_active).unwrap_or(0);
    let (mut source_position, mut output_position) =
        (MARGIN.max(first.saturating_sub(10) * FRAME_LEN) as f32, MARGIN as f32);
    while (output_position as usize) < MAX_LEN
        && source_position as usize + MARGIN < speech.periods.len() * FRAME_LEN
    {
        let frame = source_position as usize / FRAME_LEN;
        source_frames
            .resize(source_frames.len().max(output_position as usize / FRAME_LEN + 1), frame);
        let (centre, half_len, GrainStep { period, stretch }) = match speech.periods[frame] {
            Some(source_period) => {
                let sum_neighbours = |offset: &usize| {
                    source[offset - 4..offset + 5]
                        .iter()
                        .map(|&sample| i32::from(sample))
                        .sum::<i32>()
                };
                let pulse = (source_position as usize - source_period / 2
                    ..source_position as usize + source_period / 2)
                    .max_by_key(sum_neighbours);
                let step = get_step(frame, source_period, output_position as usize);
                (
                    pulse.unwrap_or(source_position as usize),
                    source_period.min((1.3 * step.period) as usize),
                    step,
                )
            }
            None => (
                source_position as usize,
                FRAME_LEN / 2,
                GrainStep { period: (FRAME_LEN / 2) as f32, stretch: unvoiced_stretch },
            ),
        };
        for (index, &sample) in source[centre - half_len..centre + half_len].iter().enumerate() {
            let (offset, value) = (
                output_position as usize - half_len + index,
                f32::from(sample) * evaluate_hann(index, 2 * half_len),
            );
            output[offset] += value * (1.0 - output_position.fract());
            output[offset + 1] += value * output_position.fract();
        }
        (source_position, output_position) =
            (source_position + period / stretch, output_position + period);
    }
    output.truncate(source_frames.len() * FRAME_LEN);
    (output, source_frames)
}

/// Sustains the vowels on a random melody. Returns `None` if too few frames are voiced.
pub(super) fn synthesise_singing(speech: &SpeechClip, rng: &mut SceneRng) -> Option<Clip> {
    let mut periods: Vec<usize> = speech.periods.iter().flatten().copied().collect();
    periods.sort_unstable();
    let base_period = *periods.get(periods.len() / 2).filter(|_| periods.len() >= 60)? as f32
        / rng.draw_log_uniform(1.0, 1.8);
    let (mean_stretch, beat, glide) = (
        rng.draw_log_uniform(1.3, 4.0),
        rng.draw_log_uniform(0.2, 0.6),
        rng.draw_log_uniform(0.015, 0.06),
    );
    let (vibrato, vibrato_rate) = (
        if rng.draw_bool(0.6) { rng.draw_uniform(0.0, 0.7) } else { 0.0 },
        rng.draw_uniform(4.5, 7.0),
    );
    // Pitches are in semitones above the base.
    let (mut note, mut pitch, mut drift, mut stretch, mut next_note_time) =
        (0f32, 0.0, 0.0, mean_stretch, 0.0);
    let (mut samples, _) = resynthesise_speech(speech, 1.0, |_, _, output_index| {
        let time = output_index as f32 / SECOND as f32;
        if time > next_note_time {
            note = (note
                + rng
                    .draw_item(&[-4.0, -3.0, -2.0, -2.0, -1.0, 0.0, 0.0, 1.0, 2.0, 2.0, 3.0, 5.0]))
            .clamp(-5.0, 8.0);
            next_note_time = time + beat * rng.draw_item(&[1.0, 1.0, 2.0, 3.0]);
            stretch = mean_stretch * rng.draw_log_uniform(0.6, 2.0);
        }
        let period = base_period
            / ((pitch + drift + vibrato * (TAU * vibrato_rate * time).sin()) / 12.0).exp2();
        pitch += (note - pitch) * (period / SECOND as f32 / glide).min(1.0);
        drift = 0.97 * drift + 0.04 * rng.draw_normal();
        GrainStep { period, stretch }
    });

    // Compress the dynamic range, as sung vowels vary less in level than spoken ones.
    let (compression, level_floor, original) =
        (rng.draw_uniform(0.0, 0.7), 0.3 * compute_rms(&samples), samples.clone());
    for (block, samples) in samples.chunks_mut(FRAME_LEN / 4).enumerate() {
        let centre = block * FRAME_LEN / 4;
        let level = compute_rms(
            &original[centre.saturating_sub(MARGIN)..original.len().min(centre + MARGIN)],
        );
        let gain = (level + level_floor).powf(-compression);
        samples.iter_mut().for_each(|sample| *sample *= gain);
    }
    (samples.len() > 2 * SECOND).then(|| Clip::new(&samples))
}

/// Changes the tempo and pitch, and lengthens the ends of some vowels. Some voices are then
/// resampled, which raises their pitch and formants by up to an octave.
pub(super) fn alter_voice(speech: &SpeechClip, rng: &mut SceneRng) -> SpeechClip {
    let (speed, pitch_ratio, stretch) = match rng.draw_index(5) {
        0 | 1 => (rng.draw_uniform(1.3, 2.1), 1.0, rng.draw_log_uniform(0.8, 1.1)),
        _ => (1.0, rng.draw_log_uniform(0.75, 1.5), rng.draw_log_uniform(0.85, 1.3)),
    };
    let mut stretches = vec![stretch; speech.periods.len()];
    for vowel in find_mask_runs(&speech.periods.iter().map(Option::is_some).collect::<Vec<_>>(), 0)
    {
        if speed == 1.0 && rng.draw_bool(0.3) {
            stretches[vowel.start.max(vowel.end.saturating_sub(15))..vowel.end]
                .fill(rng.draw_log_uniform(1.5, 7.0));
        }
    }
    let (samples, source_frames) = resynthesise_speech(speech, speed, |frame, period, _| {
        GrainStep { period: period as f32 / pitch_ratio, stretch: speed * stretches[frame] }
    });
    let samples = resample(&Clip::new(&samples).samples, speed, usize::MAX);
    let is_active = (0..samples.len() / FRAME_LEN).map(|frame| {
        let frame = (frame as f32 * speed) as usize;
        frame >= MARGIN / FRAME_LEN && speech.is_active[source_frames[frame]]
    });
    SpeechClip::new(Clip::new(&samples), is_active.collect(), Vec::new(), speech.contrast_db)
}
