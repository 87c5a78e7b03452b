//! Writes the data directories and trials of an experiment, from a corpus with speaker names.

use std::collections::BTreeMap;
use std::io::Write;
use std::path::Path;

use rand::seq::{IndexedRandom, SliceRandom};
use rand::{Rng, RngExt, SeedableRng};
use rand_xoshiro::Xoshiro256Plus;
use rayon::prelude::*;

use super::{SpeakerError, create_input_error};
use crate::audio::{SampleFormat, WavWriter, encode_file_name, read_mono};
use crate::corpus::{Dataset, Part, Recording};
use crate::files::{FileError, write_atomically};
use crate::labels::{SPEECH, escape_field};

const SAMPLE_RATE: u32 = 16_000;
/// The maximum number of noise clips, and of music clips, in memory; and their maximum length.
const MAX_CLIPS: usize = 100;
const MAX_CLIP_SAMPLES: usize = 120 * SAMPLE_RATE as usize;
/// Each test set's directory, and the suffix of its ids.
const TEST_SETS: [(&str, &str); 2] = [("test", ""), ("test-noisy", "-noisy")];

/// Half of a speaker's utterances. It is enrolled, and is the other half's test.
struct Half<'a> {
    name: String,
    speaker: &'a str,
    side: usize,
    /// Trials stay within a subset, so that they compare speakers and not microphones.
    pool: Option<&'a str>,
    recordings: Vec<&'a Recording>,
}

/// Writes `train`, `enrol`, `test` and, if the corpus holds out noise or music, `test-noisy` in the
/// empty `directory`. Returns a summary.
pub fn prepare_experiment(
    corpus: &Dataset,
    directory: &Path,
    seed: u64,
) -> Result<String, SpeakerError> {
    let (train, held_out) = (corpus.select_part(Part::Train)?, corpus.select_part(Part::Test)?);
    let mut speakers = BTreeMap::<_, Vec<_>>::new();
    for recording in held_out.list_class_recordings(SPEECH) {
        speakers.entry(get_speaker(recording)).or_default().push(recording);
    }
    speakers.retain(|_, recordings| recordings.len() > 1);
    if speakers.len() < 2 {
        let message = "its test part needs two speakers with several recordings each; the `group` \
                       column of CREDITS.tsv names them";
        return Err(create_input_error(corpus.path.display(), message));
    }
    let halves = split_halves(&speakers);
    let training = train.list_class_recordings(SPEECH);
    let entries = training.iter().map(|&recording| (recording, get_speaker(recording)));
    write_list(&directory.join("train"), entries)?;
    let enrolment = halves
        .iter()
        .flat_map(|half| half.recordings.iter().map(|&recording| (recording, half.name.clone())));
    write_list(&directory.join("enrol"), enrolment)?;

    let mut rng = Xoshiro256Plus::seed_from_u64(seed);
    let mut music = held_out.list_class_recordings("music");
    let is_on_hold = |recording: &&Recording| recording.subset.as_deref() == Some("on-hold");
    if music.iter().any(is_on_hold) {
        music.retain(is_on_hold);
    }
    let mut sounds = vec![
        read_clips(&held_out.list_class_recordings("noise"), &mut rng)?,
        read_clips(&music, &mut rng)?,
    ];
    sounds.retain(|clips| !clips.is_empty());
    let sets = &TEST_SETS[..if sounds.is_empty() { 1 } else { 2 }];
    for (name, suffix) in sets {
        write_test_tables(&directory.join(name), suffix, &halves)?;
    }
    let seeds: Vec<u64> = halves.iter().map(|_| rng.random()).collect();
    halves.par_iter().zip(seeds).try_for_each(|(half, seed)| {
        let read = half
            .recordings
            .iter()
            .map(|recording| Ok(read_mono(get_file_path(recording)?, SAMPLE_RATE)?));
        let utterances: Vec<_> = read.collect::<Result<_, SpeakerError>>()?;
        let noisy = insert_sounds(&utterances, &sounds, &mut Xoshiro256Plus::seed_from_u64(seed));
        for ((name, suffix), samples) in sets.iter().zip([utterances.concat(), noisy]) {
            let path = directory.join(name).join(format_audio_name(half, suffix));
            let mut wav = WavWriter::create(&path, SAMPLE_RATE, 1, SampleFormat::Int16)?;
            wav.write(&samples)?;
            wav.finish()?;
        }
        Ok::<_, SpeakerError>(())
    })?;
    let (utterances, speaker_count) = (training.len(), speakers.len());
    Ok(format!(
        "{utterances} utterances to train on, and {speaker_count} held-out speakers to test"
    ))
}

fn get_speaker(recording: &Recording) -> String {
    escape_field(recording.get_group_name())
}

fn get_file_path(recording: &Recording) -> Result<&Path, SpeakerError> {
    let message = "only whole audio files can be prepared; use Kaldi data directories as they are";
    match &recording.input.source {
        crate::audio::Source::File(path) if recording.list_spans().is_empty() => Ok(path),
        source => Err(create_input_error(source, message)),
    }
}

fn format_audio_name(half: &Half, suffix: &str) -> String {
    format!("{}{suffix}.wav", encode_file_name(&half.name))
}

fn split_halves<'a>(speakers: &'a BTreeMap<String, Vec<&'a Recording>>) -> Vec<Half<'a>> {
    let mut sizes = BTreeMap::<_, usize>::new();
    speakers.values().for_each(|recordings| *sizes.entry(&recordings[0].subset).or_default() += 1);
    let mut halves = Vec::new();
    for (speaker, recordings) in speakers {
        let pool = recordings[0].subset.as_deref().filter(|_| sizes[&recordings[0].subset] > 1);
        for (side, recordings) in recordings.chunks(recordings.len().div_ceil(2)).enumerate() {
            let name = format!("{speaker}-{}", ["a", "b"][side]);
            halves.push(Half { name, speaker, side, pool, recordings: recordings.to_vec() });
        }
    }
    halves
}

fn write_lines(path: &Path, lines: impl IntoIterator<Item = String>) -> Result<(), FileError> {
    let mut lines = Vec::from_iter(lines);
    lines.sort();
    write_atomically(path, |out| lines.iter().try_for_each(|line| writeln!(out, "{line}")))
}

/// Writes a data directory that refers to the original audio files.
fn write_list<'a>(
    directory: &Path,
    entries: impl Iterator<Item = (&'a Recording, String)>,
) -> Result<(), SpeakerError> {
    let (mut audio, mut speakers) = (Vec::new(), Vec::new());
    for (recording, speaker) in entries {
        let (id, file) = (escape_field(&recording.input.id), get_file_path(recording)?);
        let file = std::path::absolute(file).map_err(FileError::with_path(file))?;
        audio.push(format!("{id} {}", file.display()));
        speakers.push(format!("{id} {speaker}"));
    }
    write_lines(&directory.join("wav.scp"), audio)?;
    Ok(write_lines(&directory.join("utt2spk"), speakers)?)
}

fn write_test_tables(directory: &Path, suffix: &str, halves: &[Half]) -> Result<(), FileError> {
    let format_line = |half: &Half, value: &str| format!("{}{suffix} {value}", half.name);
    let audio = halves.iter().map(|half| format_line(half, &format_audio_name(half, suffix)));
    write_lines(&directory.join("wav.scp"), audio)?;
    write_lines(
        &directory.join("utt2spk"),
        halves.iter().map(|half| format_line(half, half.speaker)),
    )?;
    let trials = halves.iter().flat_map(|enrolled| {
        let tests =
            halves.iter().filter(|test| test.side != enrolled.side && test.pool == enrolled.pool);
        tests.map(move |test| {
            let label = if test.speaker == enrolled.speaker { "target" } else { "nontarget" };
            format!("{} {}", enrolled.name, format_line(test, label))
        })
    });
    write_lines(&directory.join("trials"), trials)
}

fn read_clips(
    recordings: &[&Recording],
    rng: &mut impl Rng,
) -> Result<Vec<Vec<f32>>, SpeakerError> {
    let mut clips = Vec::new();
    for recording in recordings.sample(rng, MAX_CLIPS) {
        let samples = read_mono(get_file_path(recording)?, SAMPLE_RATE)?;
        clips.push(samples[..samples.len().min(MAX_CLIP_SAMPLES)].to_vec());
    }
    clips.retain(|clip| !clip.is_empty());
    Ok(clips)
}

fn compute_rms(samples: &[f32]) -> f32 {
    (samples.iter().map(|sample| sample * sample).sum::<f32>() / samples.len().max(1) as f32).sqrt()
}

/// Inserts 1 to 3 s of each kind of sound before each utterance, shuffled, 0 to 10 dB below it.
fn insert_sounds(
    utterances: &[Vec<f32>],
    sounds: &[Vec<Vec<f32>>],
    rng: &mut impl Rng,
) -> Vec<f32> {
    let (mut joined, mut kinds) = (Vec::new(), Vec::from_iter(sounds));
    for utterance in utterances {
        kinds.shuffle(rng);
        for clips in &kinds {
            let clip = &clips[rng.random_range(0..clips.len())];
            let len = clip.len().min(rng.random_range(SAMPLE_RATE..=3 * SAMPLE_RATE) as usize);
            let excerpt = &clip[rng.random_range(0..=clip.len() - len)..][..len];
            let target_level =
                compute_rms(utterance) * 10f32.powf(rng.random_range(-10.0..0.0) / 20.0);
            let peak =
                excerpt.iter().fold(f32::MIN_POSITIVE, |peak, sample| peak.max(sample.abs()));
            let gain = (target_level / compute_rms(excerpt)).min(1.0 / peak);
            joined.extend(excerpt.iter().map(|sample| sample * gain));
        }
        joined.extend_from_slice(utterance);
    }
    joined
}
