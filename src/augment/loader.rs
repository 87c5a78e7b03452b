//! Decodes and analyses a corpus's recordings into stored clips.

use std::collections::{BTreeSet, HashSet};
use std::io;

use rayon::prelude::*;

use super::random::SceneRng;
use super::speech::{SpeechClip, StoredSpeech};
use super::store::{Clip, ClipStore, StoredClip};
use super::{FRAME_LEN, SAMPLE_RATE, SECOND, voices, whisper};
use crate::Diagnostic;
use crate::audio::{MonoReader, ReadOptions};
use crate::corpus::{ACTIVITY_TABLE, CorpusError, Dataset, Recording, check_label_ends};
use crate::diagnostic::format_name_list;
use crate::labels::{self, Labels, Segment, Spans, excerpt_segments};

/// A longer recording is split into clips of about this length, which bounds memory.
const MAX_CLIP_LEN: usize = 300 * SECOND;
/// The expected number of speech recordings that yield each synthetic voice.
const VARIANT_COUNT: f32 = 5000.0;

/// A recording's clips other than speech.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum SoundRole {
    Instrumental,
    Song,
    Singing,
    SyntheticSinging,
    Noise,
    Vocalization,
    RoomTone,
    ImpulseResponse,
}

#[derive(Clone, Copy, PartialEq)]
pub(super) enum VoiceRole {
    Natural,
    Resynthesised,
    Whispered,
}

/// The clips of one recording.
#[derive(Default)]
pub(super) struct RecordingClips<'a> {
    pub source: Option<&'a str>,
    pub voices: Vec<(VoiceRole, StoredSpeech)>,
    pub sounds: Vec<(SoundRole, StoredClip)>,
    is_speech: bool,
    warnings: Vec<Diagnostic>,
}

/// Returns the role of a class other than speech.
fn get_sound_role(recording: &Recording) -> Option<SoundRole> {
    Some(match recording.get_class().to_lowercase().as_str() {
        "music" if recording.vocals == Some(true) => SoundRole::Song,
        "music" => SoundRole::Instrumental,
        "singing" => SoundRole::Singing,
        "noise" => SoundRole::Noise,
        "vocalization" => SoundRole::Vocalization,
        "impulse-response" => SoundRole::ImpulseResponse,
        _ => return None,
    })
}

pub(super) fn load_corpus<'a>(
    corpus: &'a Dataset,
    store: &ClipStore,
    seed: u64,
    options: &ReadOptions,
    diagnostics: &mut Vec<Diagnostic>,
) -> Result<Vec<RecordingClips<'a>>, CorpusError> {
    let speech = corpus.list_class_recordings("speech");
    let activity = read_activity(corpus, &speech)?;
    diagnostics.extend(activity.diagnostics.iter().cloned());
    let (used, unused): (Vec<_>, Vec<_>) = corpus.recordings.iter().partition(|recording| {
        recording.has_class("speech") || get_sound_role(recording).is_some()
    });
    let unused_classes = BTreeSet::from_iter(unused.into_iter().map(Recording::get_class));
    if !unused_classes.is_empty() {
        diagnostics.push(Diagnostic::note(format!(
            "left out {}: scenes use speech, music, noise, singing, vocalization and impulse-response",
            format_name_list(&Vec::from_iter(unused_classes))
        )));
    }
    let variant_probability = (VARIANT_COUNT / speech.len() as f32).min(0.8);
    let loader = ClipLoader { store, activity, variant_probability, seed, options };
    let results = used.into_par_iter().map(|recording| loader.load_clips(recording));
    let mut recordings = results.collect::<Result<Vec<_>, _>>()?;
    diagnostics.extend(recordings.iter_mut().flat_map(|clips| clips.warnings.drain(..)));
    let excluded = recordings.iter().filter(|clips| clips.is_speech && clips.voices.is_empty());
    if let excluded_count @ 1.. = excluded.count() {
        diagnostics.push(Diagnostic::note(format!(
            "left out {excluded_count} of {} speech recordings: too noisy or short to label by their energy, and without speech in {ACTIVITY_TABLE}",
            speech.len()
        )));
    }
    Ok(recordings)
}

/// Reads the corpus's table of speech spans, whose ids must each name one of `speech` at most.
fn read_activity(corpus: &Dataset, speech: &[&Recording]) -> Result<Labels, CorpusError> {
    let path = corpus.path.join(ACTIVITY_TABLE);
    if !path.is_file() {
        return Ok(Labels::default());
    }
    let (activity, mut seen_ids) = (labels::read(&path)?, HashSet::new());
    let mut ids = speech.iter().map(|recording| recording.input.id.as_str());
    if let Some(id) = ids.find(|&id| activity.contains(id) && !seen_ids.insert(id)) {
        let message = format!("{id} names several speech recordings; give them distinct names");
        return Err(CorpusError::from_message(path, message));
    }
    Ok(activity)
}

struct ClipLoader<'a> {
    store: &'a ClipStore,
    activity: Labels,
    variant_probability: f32,
    seed: u64,
    options: &'a ReadOptions,
}

impl ClipLoader<'_> {
    /// Concatenates the recording's spans, if it has any. Constant or very short audio is skipped.
    fn load_clips<'a>(&self, recording: &'a Recording) -> Result<RecordingClips<'a>, CorpusError> {
        let (id, role) = (&recording.input.id, get_sound_role(recording));
        let (source, is_speech) = (recording.subset.as_deref(), role.is_none());
        let mut clips = RecordingClips { source, is_speech, ..Default::default() };
        let activity = self.activity.get(id).filter(|_| is_speech && recording.is_whole_clip());
        let spans = Spans::from_class(&recording.segments, recording.get_class());
        let min_len =
            if role == Some(SoundRole::ImpulseResponse) { FRAME_LEN } else { 12 * FRAME_LEN };
        let mut reader = MonoReader::open(&recording.input.source, SAMPLE_RATE, self.options)?;
        let (mut rng, mut start, mut is_final) = (SceneRng::new(self.seed, id, 0), 0.0, false);
        while !is_final {
            let mut samples = Vec::new();
            while !is_final && samples.len() < MAX_CLIP_LEN {
                match reader.next_block()? {
                    Some(block) => samples.extend_from_slice(block),
                    None => is_final = true,
                }
            }
            let end = start + samples.len() as f64 / f64::from(SAMPLE_RATE);
            let to_index = |time: f64| {
                (((time - start) * f64::from(SAMPLE_RATE)).round() as usize).min(samples.len())
            };
            let pieces = spans
                .iter_within(start, end)
                .map(|(first, last)| &samples[to_index(first)..to_index(last)]);
            let clip = Clip::new(&pieces.collect::<Vec<_>>().concat());
            if clip.samples.len() > min_len
                && clip.samples.iter().any(|&sample| sample != clip.samples[0])
            {
                let activity = activity.map(|spans| excerpt_segments(spans, start..end, start));
                match role {
                    Some(role) => self.store_sound(role, &clip, &mut clips),
                    None => self.store_speech(clip, activity.as_deref(), &mut rng, &mut clips),
                }
                .map_err(|error| self.store.locate_error(error))?;
            }
            start = end;
        }
        clips.warnings = reader.get_warnings().to_vec();
        clips.warnings.extend(check_label_ends(
            &recording.input.source,
            activity.unwrap_or_default(),
            start,
        )?);
        Ok(clips)
    }

    fn store_sound(
        &self,
        role: SoundRole,
        clip: &Clip,
        out: &mut RecordingClips,
    ) -> io::Result<()> {
        self.store.append_clip(clip).map(|clip| out.sounds.push((role, clip)))
    }

    /// Stores a speech recording, its room tone and the voices synthesised from it.
    fn store_speech(
        &self,
        clip: Clip,
        spans: Option<&[Segment]>,
        rng: &mut SceneRng,
        out: &mut RecordingClips,
    ) -> io::Result<()> {
        let speech = SpeechClip::from_clip(clip, spans);
        if !speech.has_speech() {
            return Ok(());
        }
        if let Some(room_tone) = speech.extract_room_tone() {
            self.store_sound(SoundRole::RoomTone, &room_tone, out)?;
        }
        if !speech.has_high_snr() && spans.is_none() {
            return Ok(());
        }
        out.voices.push((VoiceRole::Natural, speech.store(self.store)?));
        if !speech.has_high_snr() {
            return Ok(());
        }
        if rng.draw_bool(self.variant_probability)
            && let Some(singing) = voices::synthesise_singing(&speech, rng)
        {
            self.store_sound(SoundRole::SyntheticSinging, &singing, out)?;
        }
        for (role, synthesise) in [
            (VoiceRole::Resynthesised, voices::alter_voice as fn(_, &mut _) -> SpeechClip),
            (VoiceRole::Whispered, whisper::synthesise_whisper),
        ] {
            let variant = rng.draw_bool(self.variant_probability).then(|| synthesise(&speech, rng));
            if let Some(variant) = variant.filter(SpeechClip::has_speech) {
                out.voices.push((role, variant.store(self.store)?));
            }
        }
        Ok(())
    }
}
