//! Speech activity in a recording: the loud frames near a voiced frame, or within given spans.

use std::io;
use std::ops::Range;

use rustfft::FftPlanner;
use rustfft::num_complex::Complex32;

use super::FRAME_LEN;
use super::signal::{compute_rms, dilate_mask, evaluate_hann, find_mask_runs};
use super::store::{Clip, ClipStore, StoredClip};
use crate::labels::{SPEECH, Segment, compute_frame_mask};

/// Periodicity is measured at half the rate, over 40 ms, for pitches of 67 to 440 Hz.
const WINDOW_LEN: usize = 2 * FRAME_LEN;
const LAGS: Range<usize> = 18..120;
/// A pause of more than this many frames ends a phrase.
const MAX_PHRASE_GAP: usize = 14;

/// A speech clip with its activity and pitch at every 10 ms frame.
pub(super) struct SpeechClip {
    pub clip: Clip,
    pub is_active: Vec<bool>,
    /// The pitch period in samples, at voiced frames.
    pub periods: Vec<Option<usize>>,
    /// The level of the loud frames relative to the quiet ones.
    pub contrast_db: f32,
}

impl SpeechClip {
    /// The minimum level of speech above its background for labelling by energy.
    pub const MIN_CONTRAST_DB: f32 = 22.0;

    /// Labels the frames in `spans` as active, or without them the loud frames near a voiced one.
    pub fn from_clip(clip: Clip, spans: Option<&[Segment]>) -> Self {
        let samples = apply_high_pass(&clip.samples);
        let frame_count = samples.len() / FRAME_LEN;
        let get_window = |frame: usize| {
            &samples[(frame * FRAME_LEN).saturating_sub(FRAME_LEN / 2)
                ..samples.len().min(frame * FRAME_LEN + 3 * FRAME_LEN / 2)]
        };
        let levels: Vec<f32> =
            (0..frame_count).map(|frame| 20.0 * compute_rms(get_window(frame)).log10()).collect();
        // Exclude digital silence, which would lower the estimated noise floor.
        let mut sorted: Vec<f32> = levels.iter().copied().filter(|&level| level > -5.0).collect();
        sorted.sort_by(f32::total_cmp);
        let get_percentile =
            |percent: usize| sorted.get(sorted.len() * percent / 100).copied().unwrap_or(0.0);
        let (floor_db, peak_db) = (get_percentile(8), get_percentile(97));

        let raw_periods = estimate_periods(&samples, |frame| {
            levels[frame] > (peak_db - 25.0).max(floor_db + 10.0)
        });
        let periodic: Vec<bool> = raw_periods.iter().map(Option::is_some).collect();
        let mut periods = vec![None; frame_count];
        for run in find_mask_runs(&periodic, 0).into_iter().filter(|run| run.len() >= 3) {
            for frame in run.clone() {
                let mut neighbours = raw_periods
                    [frame.saturating_sub(2).max(run.start)..run.end.min(frame + 3)]
                    .to_vec();
                neighbours.sort_unstable();
                periods[frame] = neighbours[neighbours.len() / 2];
            }
        }
        let contrast_db = peak_db - floor_db;
        if let Some(spans) = spans {
            let mut is_active = compute_frame_mask(spans, SPEECH, frame_count, 0.01);
            if contrast_db > Self::MIN_CONTRAST_DB {
                // Spans run past the sound, by margins that differ between their sources.
                let threshold_db = (peak_db - 40.0).max(floor_db + 6.0);
                for (is_active, &level) in is_active.iter_mut().zip(&levels) {
                    *is_active &= level > threshold_db;
                }
            }
            return Self::new(clip, is_active, periods, contrast_db);
        }
        let voiced: Vec<bool> = periods.iter().map(Option::is_some).collect();
        let loud = levels.iter().map(|&level| level > (peak_db - 32.0).max(floor_db + 8.0));
        let mut is_active: Vec<bool> = loud
            .zip(dilate_mask(&voiced, 20))
            .map(|(is_loud, is_near_voice)| is_loud && is_near_voice)
            .collect();
        // Drop runs without a voiced frame: they are breaths or clicks.
        for run in find_mask_runs(&is_active, 7)
            .into_iter()
            .filter(|run| !voiced[run.clone()].contains(&true))
        {
            is_active[run].fill(false);
        }
        Self::new(clip, is_active, periods, contrast_db)
    }

    /// Sets the clip's level to that of its active frames.
    pub fn new(
        mut clip: Clip,
        is_active: Vec<bool>,
        periods: Vec<Option<usize>>,
        contrast_db: f32,
    ) -> Self {
        let active_frames =
            clip.samples.chunks(FRAME_LEN).zip(&is_active).filter(|(_, is_active)| **is_active);
        clip.level = compute_rms(
            &active_frames
                .flat_map(|(frame, _)| frame)
                .map(|&sample| f32::from(sample))
                .collect::<Vec<_>>(),
        );
        Self { clip, is_active, periods, contrast_db }
    }

    pub fn has_high_snr(&self) -> bool {
        self.contrast_db > Self::MIN_CONTRAST_DB
    }

    pub fn has_speech(&self) -> bool {
        self.is_active.iter().filter(|&&is_active| is_active).count() > 12
    }

    pub fn store(&self, store: &ClipStore) -> io::Result<StoredSpeech> {
        Ok(StoredSpeech {
            clip: store.append_clip(&self.clip)?,
            is_active: self.is_active.clone(),
            has_high_snr: self.has_high_snr(),
        })
    }

    /// Returns the longest pause, if it exceeds 45 frames and is not silent.
    pub fn extract_room_tone(&self) -> Option<Clip> {
        let quiet: Vec<bool> =
            dilate_mask(&self.is_active, 15).into_iter().map(|is_near| !is_near).collect();
        let pause = find_mask_runs(&quiet, 0)
            .into_iter()
            .max_by_key(Range::len)
            .filter(|pause| pause.len() > 45)?;
        let samples: Vec<f32> = self.clip.samples[pause.start * FRAME_LEN..pause.end * FRAME_LEN]
            .iter()
            .map(|&sample| sample.into())
            .collect();
        (self.contrast_db > 15.0 && compute_rms(&samples) > 0.3).then(|| Clip::new(&samples))
    }
}

/// A stored [`SpeechClip`] that has speech.
#[derive(Clone)]
pub(super) struct StoredSpeech {
    pub clip: StoredClip,
    pub has_high_snr: bool,
    pub is_active: Vec<bool>,
}

impl StoredSpeech {
    /// Returns the frame ranges of phrases, split at the middle of each pause.
    pub fn split_phrases(&self) -> Vec<Range<usize>> {
        let runs = find_mask_runs(&self.is_active, MAX_PHRASE_GAP);
        let extend_run = |(index, run): (usize, &Range<usize>)| {
            let start = index.checked_sub(1).map_or(run.start.saturating_sub(40), |previous| {
                (runs[previous].end + run.start) / 2
            });
            start
                ..runs.get(index + 1).map_or(self.is_active.len().min(run.end + 40), |next| {
                    (run.end + next.start) / 2
                })
        };
        runs.iter().enumerate().map(extend_run).collect()
    }
}

/// Removes rumble, which would mask the pauses, with two poles at about 65 Hz.
fn apply_high_pass(samples: &[i16]) -> Vec<f32> {
    let mut state = [0.0; 2];
    let filter_sample = |&sample: &i16| {
        state.iter_mut().fold(f32::from(sample), |value, state| {
            *state += 0.025 * (value - *state);
            value - *state
        })
    };
    samples.iter().map(filter_sample).collect()
}

/// Returns the period of each candidate frame whose autocorrelation below 2 kHz peaks above 0.6.
fn estimate_periods(samples: &[f32], is_candidate: impl Fn(usize) -> bool) -> Vec<Option<usize>> {
    const FFT_LEN: usize = 512;
    let fft = FftPlanner::new().plan_fft_forward(FFT_LEN);
    let mut scratch = vec![Complex32::default(); fft.get_inplace_scratch_len()];
    let window: Vec<f32> = (0..WINDOW_LEN).map(|index| evaluate_hann(index, WINDOW_LEN)).collect();
    let compute_overlap =
        |lag: usize| window.iter().zip(&window[lag..]).map(|(a, b)| a * b).sum::<f32>();
    let window_overlaps: Vec<f32> = (0..LAGS.end).map(compute_overlap).collect();
    let mut decimated = vec![0.0; 3 * FRAME_LEN / 4];
    decimated.extend(samples.as_chunks().0.iter().map(|[a, b]| a + b));
    decimated.resize(decimated.len() + WINDOW_LEN, 0.0);

    let mut estimate_period = |frame: usize| {
        let mut block = [Complex32::default(); FFT_LEN];
        for ((value, sample), taper) in
            block.iter_mut().zip(&decimated[frame * FRAME_LEN / 2..]).zip(&window)
        {
            value.re = sample * taper;
        }
        fft.process_with_scratch(&mut block, &mut scratch);
        for (bin, value) in block.iter_mut().enumerate() {
            *value =
                if bin.min(FFT_LEN - bin) <= FFT_LEN / 4 { value.norm_sqr() } else { 0.0 }.into();
        }
        fft.process_with_scratch(&mut block, &mut scratch);
        let compute_correlation = |lag: usize| {
            block[lag].re / window_overlaps[lag] * window_overlaps[0] / (block[0].re + 1e-9)
        };
        // A small penalty on long lags prevents sub-octave errors.
        let scores = LAGS.map(|lag| (lag, compute_correlation(lag) - 0.002 * lag as f32));
        let (best_lag, _) = scores.max_by(|a, b| a.1.total_cmp(&b.1))?;
        LAGS.clone().any(|lag| compute_correlation(lag) > 0.6).then_some(2 * best_lag)
    };
    (0..samples.len() / FRAME_LEN)
        .map(|frame| is_candidate(frame).then(|| estimate_period(frame)).flatten())
        .collect()
}
