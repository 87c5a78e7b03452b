//! The clips that scenes are mixed from, by their role.

use std::collections::BTreeMap;

use super::SECOND;
use super::loader::{SoundRole, VoiceRole, load_corpus};
use super::random::WeightedPool;
use super::speech::{SpeechClip, StoredSpeech};
use super::store::{ClipStore, StoredClip};
use crate::Diagnostic;
use crate::audio::ReadOptions;
use crate::corpus::{CorpusError, Dataset};

/// Noise up to this length also serves as sound events, and from this length as ambience.
const MAX_EVENT_LEN: usize = 20 * SECOND;

pub(super) struct ClipPools {
    pub store: ClipStore,
    pub speech: WeightedPool<StoredSpeech>,
    pub high_snr_speech: WeightedPool<StoredSpeech>,
    /// Recordings of a word or two.
    pub words: WeightedPool<StoredSpeech>,
    pub resynthesised_speech: WeightedPool<StoredSpeech>,
    pub whispers: WeightedPool<StoredSpeech>,
    pub instrumentals: WeightedPool<StoredClip>,
    pub songs: WeightedPool<StoredClip>,
    pub singing: WeightedPool<StoredClip>,
    pub synthetic_singing: WeightedPool<StoredClip>,
    pub backgrounds: WeightedPool<StoredClip>,
    pub events: WeightedPool<StoredClip>,
    pub ambiences: WeightedPool<StoredClip>,
    pub vocalizations: WeightedPool<StoredClip>,
    pub room_tones: WeightedPool<StoredClip>,
    pub impulse_responses: WeightedPool<StoredClip>,
}

impl ClipPools {
    pub fn from_corpus(
        corpus: &Dataset,
        seed: u64,
        options: &ReadOptions,
        diagnostics: &mut Vec<Diagnostic>,
    ) -> Result<Self, CorpusError> {
        let store = ClipStore::new()?;
        let recordings = load_corpus(corpus, &store, seed, options, diagnostics)?;
        let select_sounds = |role, is_selected: fn(&StoredClip) -> bool, exponent| {
            let clips = recordings.iter().flat_map(|clips| {
                let sounds = clips.sounds.iter().filter(|(actual, _)| *actual == role);
                sounds.map(|&(_, clip)| (clips.source, clip))
            });
            let clips = clips.filter(|(_, clip)| is_selected(clip)).collect();
            create_pool(clips, StoredClip::get_duration, exponent)
        };
        let select_all = |role, exponent| select_sounds(role, |_| true, exponent);
        let select_voices = |role, is_selected: fn(&StoredSpeech) -> bool| {
            let clips = recordings.iter().flat_map(|clips| {
                let voices = clips
                    .voices
                    .iter()
                    .filter(|(actual, speech)| *actual == role && is_selected(speech));
                voices.map(|(_, speech)| (clips.source, speech.clone()))
            });
            create_pool(clips.collect(), |speech| speech.clip.get_duration(), 0.5)
        };
        let pools = Self {
            speech: select_voices(VoiceRole::Natural, |_| true),
            high_snr_speech: select_voices(VoiceRole::Natural, |speech| speech.has_high_snr),
            words: select_voices(VoiceRole::Natural, |speech| {
                speech.is_active.iter().filter(|&&is_active| is_active).count() < 80
            }),
            resynthesised_speech: select_voices(VoiceRole::Resynthesised, |_| true),
            whispers: select_voices(VoiceRole::Whispered, |_| true),
            instrumentals: select_all(SoundRole::Instrumental, 1.0),
            songs: select_all(SoundRole::Song, 1.0),
            singing: select_all(SoundRole::Singing, 1.0),
            synthetic_singing: select_all(SoundRole::SyntheticSinging, 1.0),
            backgrounds: select_all(SoundRole::Noise, 0.7),
            events: select_sounds(SoundRole::Noise, |clip| clip.len <= MAX_EVENT_LEN, 0.3),
            ambiences: select_sounds(SoundRole::Noise, |clip| clip.len >= MAX_EVENT_LEN, 0.0),
            vocalizations: select_all(SoundRole::Vocalization, 0.5),
            room_tones: select_all(SoundRole::RoomTone, 0.5),
            impulse_responses: select_all(SoundRole::ImpulseResponse, 0.0),
            store,
        };
        if pools.speech.is_empty() || (pools.instrumentals.is_empty() && pools.songs.is_empty()) {
            let message = format!(
                "mixing needs music, and speech that is {} dB above its pauses, in directories speech/ and music/",
                SpeechClip::MIN_CONTRAST_DB
            );
            return Err(CorpusError::from_message(&corpus.path, message));
        }
        Ok(pools)
    }
}

/// Weights each source by the square root of its duration, so that no large source dominates, and
/// its clips by their duration to the power `exponent`.
fn create_pool<T>(
    clips: Vec<(Option<&str>, T)>,
    get_duration: impl Fn(&T) -> f32,
    exponent: f32,
) -> WeightedPool<T> {
    let mut totals = BTreeMap::<_, (f32, f32)>::new();
    for (source, clip) in &clips {
        let (duration, weight) = totals.entry(*source).or_default();
        *duration += get_duration(clip);
        *weight += get_duration(clip).powf(exponent);
    }
    WeightedPool::new(clips.into_iter().map(|(source, clip)| {
        let (duration, weight) = totals[&source];
        (duration.sqrt() * get_duration(&clip).powf(exponent) / weight, clip)
    }))
}
