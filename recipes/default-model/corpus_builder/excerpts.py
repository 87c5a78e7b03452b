"""The modes of the manifest's excerpt column, which cut a file into recordings."""

import json
import re
from collections.abc import Callable
from pathlib import PurePosixPath

import numpy as np

from .audio import (
    FRAME_RATE,
    Signal,
    UnusableAudioError,
    compute_levels,
    decode_audio,
    find_runs,
)
from .peers import SAMPLE_RATE
from .repository import Snapshot

# A start and an end, in seconds.
Span = tuple[float, float]

# A frame is active if its level is within this range of the loudest frame's.
ACTIVE_RANGE_DB = 35
MIN_ACTIVE_SECONDS = 1.0
# A piece of a stem mix is kept if the vocals are active in this fraction of its frames.
MIN_VOCAL_FRACTION = 0.25
# The direct sound is the first sample that reaches this fraction of the peak.
DIRECT_SOUND_THRESHOLD = 0.25


def merge_spans(spans: list[Span], max_gap: float, max_seconds: float) -> list[Span]:
    merged: list[Span] = []
    for start, end in sorted(spans):
        if merged and start - merged[-1][1] <= max_gap and end - merged[-1][0] <= max_seconds:
            merged[-1] = (merged[-1][0], max(end, merged[-1][1]))
        else:
            merged.append((start, end))
    return merged


def slice_signal(signal: Signal, start: float, end: float) -> Signal:
    return signal[round(max(start, 0) * SAMPLE_RATE) : round(end * SAMPLE_RATE)]


def split_evenly(signal: Signal, max_seconds: int) -> list[Signal]:
    return np.array_split(signal, max(1, -(-len(signal) // (max_seconds * SAMPLE_RATE))))


def cut_middle(snapshot: Snapshot, path: str, seconds: int) -> list[Signal]:
    return [decode_audio(snapshot.read_file(path), max_seconds=seconds)]


def cut_pieces(snapshot: Snapshot, path: str, seconds: int) -> list[Signal]:
    return split_evenly(decode_audio(snapshot.read_file(path)), seconds)


def cut_active_parts(snapshot: Snapshot, path: str, seconds: int) -> list[Signal]:
    signal = decode_audio(snapshot.read_file(path))
    levels = compute_levels(signal)
    runs = find_runs(levels > levels.max(initial=-np.inf) - ACTIVE_RANGE_DB)
    spans = [(start / FRAME_RATE, end / FRAME_RATE) for start, end in runs]
    return [
        piece
        for start, end in merge_spans(spans, max_gap=1.5, max_seconds=np.inf)
        if end - start >= MIN_ACTIVE_SECONDS
        for piece in split_evenly(slice_signal(signal, start - 0.1, end + 0.1), seconds)
    ]


def cut_turns(snapshot: Snapshot, path: str, seconds: int) -> list[Signal]:
    """Cuts one side of a Harper Valley call around the transcribed turns that contain words."""
    margin = 0.7
    audio_path = PurePosixPath(path)
    turns = [
        (turn["start_ms"] / 1000, (turn["start_ms"] + turn["duration_ms"]) / 1000)
        for turn in json.loads(snapshot.read_file(f"data/transcript/{audio_path.stem}.json"))
        if turn["speaker_role"] == audio_path.parent.name
        and re.sub(r"\[.*?\]|<.*?>", "", turn["human_transcript"]).strip()
    ]
    signal = decode_audio(snapshot.read_file(path))
    return [
        slice_signal(signal, start - margin, end + margin)[: seconds * SAMPLE_RATE]
        for start, end in merge_spans(turns, max_gap=4, max_seconds=seconds - 2 * margin)
    ]


def mix_stems(snapshot: Snapshot, path: str, seconds: int) -> list[Signal]:
    """Adds the vocals at `path` to the other stems, SONG_Stem_*_SUFFIX, and keeps sung pieces."""
    vocals = decode_audio(snapshot.read_file(path))
    mix = vocals.copy()
    prefix, suffix = f"{path.partition('_Stem_')[0]}_Stem_", f"_{path.rpartition('_')[2]}"
    for stem_path in snapshot.blob_ids:
        if stem_path.startswith(prefix) and stem_path.endswith(suffix) and stem_path != path:
            stem = decode_audio(snapshot.read_file(stem_path))[: len(mix)]
            mix[: len(stem)] += stem
    threshold = compute_levels(vocals).max() - ACTIVE_RANGE_DB
    pieces = zip(split_evenly(mix, seconds), split_evenly(vocals, seconds), strict=True)
    return [
        mix_piece
        for mix_piece, vocal_piece in pieces
        if np.mean(compute_levels(vocal_piece) > threshold) >= MIN_VOCAL_FRACTION
    ]


def cut_impulse_response(snapshot: Snapshot, path: str, seconds: int) -> list[Signal]:
    signal = decode_audio(snapshot.read_file(path), first_channel_only=True)
    peak = np.abs(signal).max(initial=0)
    if not peak:
        raise UnusableAudioError("silent")
    start = np.argmax(np.abs(signal) >= DIRECT_SOUND_THRESHOLD * peak)
    return [signal[start : start + seconds * SAMPLE_RATE] / peak]


EXCERPT_MODES: dict[str, Callable[[Snapshot, str, int], list[Signal]]] = {
    "middle": cut_middle,
    "pieces": cut_pieces,
    "active": cut_active_parts,
    "turns": cut_turns,
    "stems": mix_stems,
    "impulse": cut_impulse_response,
}
