"""Runs another project's detector on 16 kHz mono WAV files, and prints its speed as JSON.

The processor time is that of scoring alone, on one core: loading the model and reading the
audio are excluded.

    python run_peer.py silero talk.wav --repeat 5
"""

import argparse
import json
import os
import re
import sys
import time
from pathlib import Path

import numpy as np
import soundfile
from numpy.typing import NDArray

from peers import FRAME_SHIFT, PEERS, SAMPLE_RATE, Peer, Scores
from segments import Segment, write_segments

FRAME_SECONDS = FRAME_SHIFT / SAMPLE_RATE


def find_segments(is_speech: NDArray[np.bool_]) -> list[Segment]:
    changes = np.flatnonzero(np.diff(is_speech, prepend=False, append=False))
    return [Segment(*times) for times in (changes.reshape(-1, 2) * FRAME_SECONDS).tolist()]


def write_outputs(peer: Peer, directory: Path, frame_scores: dict[str, Scores]) -> None:
    """Writes segments.csv and scores/<id>.csv, as `gmmvad detect` does."""
    directory.mkdir(parents=True)
    segments = {
        name: find_segments(scores >= peer.threshold) for name, scores in frame_scores.items()
    }
    write_segments(directory / "segments.csv", segments)
    if peer.is_binary:
        return
    (directory / "scores").mkdir()
    for name, scores in frame_scores.items():
        lines = (
            f"{index * FRAME_SECONDS:.2f},{score:.7g}\n"
            for index, score in enumerate(scores.tolist())
        )
        # gmmvad reads a score file's name as percent-encoded.
        stem = re.sub("%(?=[0-9A-Fa-f])", "%25", name)
        (directory / "scores" / f"{stem}.csv").write_text("time,speech\n" + "".join(lines))


def run_peer(
    peer: Peer, files: list[Path], repeat_count: int
) -> tuple[dict[Path, Scores], float, float]:
    """Returns each file's frame scores, the audio duration and the CPU time, in seconds."""
    # The first call allocates buffers.
    peer.compute_scores(np.zeros(SAMPLE_RATE, peer.sample_type))
    frame_scores, audio_seconds, processor_seconds = {}, 0.0, 0.0
    for path in files:
        samples, rate = soundfile.read(path, dtype=peer.sample_type)
        if rate != SAMPLE_RATE or samples.ndim != 1:
            sys.exit(
                f"error: {path}: expected 16 kHz mono audio, got {rate} Hz, shape {samples.shape}"
            )
        if len(samples) == 0:
            frame_scores[path] = np.empty(0, np.float32)
            continue
        times = []
        for _ in range(repeat_count):
            start_time = time.process_time()
            scores = peer.compute_scores(samples)
            times.append(time.process_time() - start_time)
        frame_scores[path] = peer.interpolate_to_frames(scores, len(samples))
        audio_seconds += len(samples) / SAMPLE_RATE
        processor_seconds += min(times)
    return frame_scores, audio_seconds, processor_seconds


def main() -> None:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("peer", choices=PEERS)
    parser.add_argument("audio", nargs="+", type=Path, help="WAV files, or directories of them")
    parser.add_argument(
        "--repeat", type=int, default=1, help="report the minimum of this many runs"
    )
    parser.add_argument(
        "--output", type=Path, help="a new directory for the results of each input directory"
    )
    args = parser.parse_args()
    files = [
        file
        for path in args.audio
        for file in (sorted(path.glob("*.wav")) if path.is_dir() else [path])
    ]
    if not files or args.repeat < 1:
        parser.error("expected at least one WAV file, and a --repeat of at least 1")
    # Some libraries start threads regardless of their thread settings.
    if sys.platform == "linux":
        os.sched_setaffinity(0, [min(os.sched_getaffinity(0))])

    peer = PEERS[args.peer]()
    try:
        frame_scores, audio_seconds, processor_seconds = run_peer(peer, files, args.repeat)
        for directory in {path.parent for path in files} if args.output else ():
            directory_scores = {
                path.stem: scores
                for path, scores in frame_scores.items()
                if path.parent == directory
            }
            write_outputs(peer, args.output / directory.resolve().name, directory_scores)
    except (OSError, soundfile.SoundFileError) as error:
        sys.exit(f"error: {error}")
    summary = {
        "system": peer.get_title(),
        "look-ahead": f"{peer.look_ahead:.3f} s",
        "audio-seconds": audio_seconds,
        "processor-seconds": processor_seconds,
        "times-real-time": round(audio_seconds / max(processor_seconds, 1e-9)),
    }
    print(json.dumps(summary, indent=2))


if __name__ == "__main__":
    main()
