"""Builds four sets of difficult speech from one labelled set of clean 16 kHz mono WAV files.

Each set has a reference.csv of the speech frames that count. The output is deterministic.
A description of the method is printed.
"""

import argparse
import math
import subprocess
import sys
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import soundfile
from numpy.typing import NDArray

from peers import SAMPLE_RATE
from segments import Segment, read_segments, write_segments

Signal = NDArray[np.float64]

SOX_EFFECTS = {
    "pitch": "pitch 1100",
    "low-pass": "sinc -650",
    # The reverberance, high-frequency damping and room scale, in percent.
    "hall": "reverb --wet-only 100 50 100",
}

REPLY_SECONDS = 2.0
PAUSE_SECONDS = 0.3
TRAILING_SECONDS = 1.0
# RMS levels in dB relative to full scale. A talker's level is that of the labelled speech.
FIRST_TALKER_DB = -26
REPLY_DB = FIRST_TALKER_DB - 30
NOISE_FLOOR_DB = REPLY_DB - 20


@dataclass
class Recording:
    samples: Signal
    segments: list[Segment]

    def extract(self, start: float, end: float) -> "Recording":
        """Returns the excerpt between two times in seconds, with its segments."""
        samples = self.samples[to_sample_count(start) : to_sample_count(end)]
        duration = len(samples) / SAMPLE_RATE
        segments = (
            Segment(max(segment.start - start, 0), min(segment.end - start, duration))
            for segment in self.segments
        )
        return Recording(samples, [segment for segment in segments if segment.start < segment.end])

    def get_speech_samples(self) -> Signal:
        is_speech = np.zeros(len(self.samples), bool)
        for start, end in self.segments:
            is_speech[to_sample_count(start) : to_sample_count(end)] = True
        return self.samples[is_speech]

    def scale_to_level(self, level_db: float) -> Signal:
        rms = float(np.sqrt(np.mean(self.get_speech_samples() ** 2)))
        return self.samples * (to_amplitude(level_db) / rms)


def to_sample_count(seconds: float) -> int:
    return round(seconds * SAMPLE_RATE)


def to_amplitude(level_db: float) -> float:
    return math.pow(10, level_db / 20)


def select_reply(recording: Recording) -> Recording:
    """Returns the excerpt of REPLY_SECONDS that starts at an onset and has the most speech."""
    excerpts = (recording.extract(start, start + REPLY_SECONDS) for start, _ in recording.segments)
    return max(excerpts, key=lambda excerpt: np.count_nonzero(excerpt.get_speech_samples()))


def mix_reply(first: Recording, second: Recording, generator: np.random.Generator) -> Recording:
    """Returns `first` up to the end of its speech, then a quiet reply from `second`.

    Only the reply is labelled.
    """
    first, reply = first.extract(0, first.segments[-1].end), select_reply(second)
    samples = np.concatenate(
        [
            first.scale_to_level(FIRST_TALKER_DB),
            np.zeros(to_sample_count(PAUSE_SECONDS)),
            reply.scale_to_level(REPLY_DB),
            np.zeros(to_sample_count(TRAILING_SECONDS)),
        ]
    )
    samples += generator.normal(0, to_amplitude(NOISE_FLOOR_DB), len(samples))
    offset = len(first.samples) / SAMPLE_RATE + PAUSE_SECONDS
    return Recording(
        samples, [Segment(start + offset, end + offset) for start, end in reply.segments]
    )


def write_reply_set(
    audio: Path, reference: dict[str, list[Segment]], output: Path, seed: int
) -> None:
    """Pairs each recording with the next one in `reference`, and the last with the first."""
    output.mkdir()
    generator = np.random.default_rng(seed)
    names, reply_segments = list(reference), {}
    for pair in zip(names, [*names[1:], names[0]], strict=True):
        first, second = (read_recording(audio, name, reference[name]) for name in pair)
        mixture = mix_reply(first, second, generator)
        soundfile.write(output / f"{pair[0]}.wav", mixture.samples, SAMPLE_RATE)
        reply_segments[pair[0]] = mixture.segments
    write_segments(output / "reference.csv", reply_segments)


def read_recording(audio: Path, name: str, segments: list[Segment]) -> Recording:
    recording = Recording(soundfile.read(audio / f"{name}.wav")[0], segments)
    if not recording.get_speech_samples().any():
        sys.exit(f"error: {name}: the labelled speech is silent, or past the end of the audio")
    return recording


def write_effect_set(
    audio: Path, reference: dict[str, list[Segment]], output: Path, effect: str
) -> None:
    output.mkdir()
    # The attenuation prevents clipping in the effect, and the peak is then normalised to -3 dB.
    effects = f"gain -12 {effect} gain -n -3".split()
    for name in reference:
        paths = [directory.absolute() / f"{name}.wav" for directory in (audio, output)]
        # -R seeds the dither.
        subprocess.run(
            ["sox", "-R", "--no-glob", paths[0], "--no-glob", paths[1], *effects], check=True
        )
    write_segments(output / "reference.csv", reference)


def describe_method() -> str:
    effects = ", ".join(f'"{effect}" ({name})' for name, effect in SOX_EFFECTS.items())
    return (
        f"The reply is {REPLY_SECONDS:g} s of the next recording, {FIRST_TALKER_DB - REPLY_DB} dB "
        f"below the first talker and {PAUSE_SECONDS:g} s after that one stops, over white noise "
        f"{REPLY_DB - NOISE_FLOOR_DB} dB below the reply; only its own speech frames count. "
        f"The sox effects are {effects}."
    )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("audio", type=Path, help="a directory of WAV files")
    parser.add_argument("reference", type=Path, help="a CSV file of their speech segments")
    parser.add_argument("output", type=Path, help="receives a directory for each set")
    parser.add_argument("--seed", type=int, default=0, help="the seed of the noise floor")
    args = parser.parse_args()
    reference = {
        name: segments
        for name, segments in read_segments(args.reference).items()
        if (args.audio / f"{name}.wav").exists()
    }
    if len(reference) < 2:
        sys.exit(
            f"error: expected at least 2 recordings with labelled speech, got {len(reference)}"
        )
    write_reply_set(args.audio, reference, args.output / "reply", args.seed)
    for name, effect in SOX_EFFECTS.items():
        write_effect_set(args.audio, reference, args.output / name, effect)
    print(describe_method())


if __name__ == "__main__":
    main()
