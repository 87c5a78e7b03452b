"""Writes the recordings of one selection to its cache directory."""

import json
import shutil
import time
from collections import Counter
from dataclasses import asdict, dataclass
from pathlib import Path

import soundfile

from .audio import UnusableAudioError, to_int16
from .excerpts import EXCERPT_MODES
from .groups import compute_digest, list_files
from .manifest import CorpusError, Selection
from .methods import apply_method
from .peers import SAMPLE_RATE
from .repository import Snapshot

INDEX_NAME = "index.json"


@dataclass(frozen=True)
class Recording:
    # The stem of the WAV file in the cache directory.
    name: str
    path: str
    group: str
    seconds: float
    speech_spans: list[tuple[float, float]]


def get_extraction_directory(cache_directory: Path, selection: Selection) -> Path:
    return cache_directory / compute_digest(repr(selection))


def read_recordings(directory: Path) -> list[Recording]:
    index = json.loads((directory / INDEX_NAME).read_text())
    return [Recording(**fields) for fields in index["recordings"]]


def extract_selection(selection: Selection, clone_directory: Path, directory: Path) -> str:
    """Creates `directory` atomically, and returns a summary for the log."""
    start_time = time.monotonic()
    partial_directory = directory.with_suffix(".partial")
    shutil.rmtree(partial_directory, ignore_errors=True)
    partial_directory.mkdir(parents=True)
    snapshot = Snapshot(clone_directory, selection.commit)
    cut_excerpts = EXCERPT_MODES[selection.excerpt_mode]
    recordings = []
    rejections = []
    total_seconds = 0.0
    for path, group in list_files(snapshot, selection):
        if total_seconds >= selection.max_seconds:
            break
        try:
            excerpts = cut_excerpts(snapshot, path, selection.excerpt_seconds)
        except UnusableAudioError as error:
            rejections.append((path, str(error)))
            continue
        for index, signal in enumerate(excerpts):
            try:
                speech_spans = apply_method(selection.method, signal)
            except UnusableAudioError as error:
                rejections.append((path, str(error)))
                continue
            name = f"{compute_digest(f'{selection.repository}/{path}')}-{index}"
            soundfile.write(partial_directory / f"{name}.wav", to_int16(signal), SAMPLE_RATE)
            recordings.append(Recording(name, path, group, len(signal) / SAMPLE_RATE, speech_spans))
            total_seconds += len(signal) / SAMPLE_RATE
    rejection_counts = dict(Counter(reason for _, reason in rejections))
    if not recordings:
        raise CorpusError(
            f"{selection.repository}: no usable file matches {selection.pattern}; "
            f"rejected {rejection_counts}"
        )
    contents = {"recordings": list(map(asdict, recordings)), "rejections": rejections}
    (partial_directory / INDEX_NAME).write_text(json.dumps(contents))
    partial_directory.rename(directory)
    return (
        f"{len(recordings)} recordings, {total_seconds / 60:.1f} min, "
        f"in {time.monotonic() - start_time:.0f} s; rejected {rejection_counts}"
    )
