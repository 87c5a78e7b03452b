"""The values of the manifest's method column, which label a recording or reject it."""

from collections.abc import Callable

import numpy as np

from .audio import FRAME_RATE, Mask, Signal, UnusableAudioError, compute_levels, find_runs
from .pitch import estimate_pitch
from .teachers import compute_probabilities

MIN_FRAME_COUNT = 10
MIN_PEAK_LEVEL_DB = -55
MAX_DISAGREEMENT_FRACTION = 0.25
MAX_MUSIC_FRACTION = 0.2
# Music is looked for only if the quietest frames are within this range of the speech level.
AUDIBLE_BACKGROUND_RANGE_DB = 35
# A negative recording is rejected if it has this many frames of speech.
MIN_SPEECH_FRAME_COUNT = 30
# An infant's cry is above this pitch, and an adult's speech is below it.
MAX_ADULT_PITCH_HZ = 330


def label_speech(signal: Signal, levels: Signal) -> Mask:
    silero = compute_probabilities("silero", signal)
    firered = compute_probabilities("firered", signal)
    is_speech = (silero + firered) / 2 > 0.5
    if np.mean((silero > 0.5) != (firered > 0.5)) > MAX_DISAGREEMENT_FRACTION:
        raise UnusableAudioError("teachers disagree")
    if not is_speech.any():
        raise UnusableAudioError("no speech")
    level_range = np.percentile(levels[is_speech], 75) - np.percentile(levels, 10)
    if level_range < AUDIBLE_BACKGROUND_RANGE_DB:
        is_music = compute_probabilities("music-event", signal) > 0.5
        if is_music.mean() > MAX_MUSIC_FRACTION:
            raise UnusableAudioError("music")
    return is_speech


def has_speech(signal: Signal, is_candidate: Mask | bool = True) -> bool:
    """Requires two detectors to agree, so that the false alarms of one stay in the corpus."""
    is_speech = (compute_probabilities("silero", signal) > 0.5) & is_candidate
    if is_speech.sum() >= MIN_SPEECH_FRAME_COUNT:
        is_speech &= compute_probabilities("speech-event", signal) > 0.5
    return bool(is_speech.sum() >= MIN_SPEECH_FRAME_COUNT)


def has_adult_speech(signal: Signal) -> bool:
    return has_speech(signal, estimate_pitch(signal) < MAX_ADULT_PITCH_HZ)


SCREENS: dict[str, Callable[[Signal], bool]] = {
    "screen-speech": has_speech,
    "screen-adult-speech": has_adult_speech,
}


def apply_method(method: str, signal: Signal) -> list[tuple[float, float]]:
    """Returns the model-labelled speech spans in seconds, or raises UnusableAudioError."""
    levels = compute_levels(signal)
    if len(levels) < MIN_FRAME_COUNT:
        raise UnusableAudioError("too short")
    if not levels.max() >= MIN_PEAK_LEVEL_DB:
        raise UnusableAudioError("silent")
    if method in SCREENS and SCREENS[method](signal):
        raise UnusableAudioError("speech")
    runs = find_runs(label_speech(signal, levels)) if method == "label" else []
    return [(start / FRAME_RATE, end / FRAME_RATE) for start, end in runs]
