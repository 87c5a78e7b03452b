"""Inputs, timers and tables for all sections of the benchmark."""

import json
import resource
import subprocess
import sys
import time
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

import numpy as np
import soundfile
import soxr
from numpy.typing import NDArray

SAMPLE_RATE = 16_000
ROOT = Path(__file__).resolve().parent.parent


def run_command(*command: object) -> str:
    result = subprocess.run(list(map(str, command)), capture_output=True, text=True)
    if result.returncode:
        sys.exit(f"error: {command[0]} failed:\n{result.stderr}")
    return result.stdout


def get_cpu_time() -> float:
    children = resource.getrusage(resource.RUSAGE_CHILDREN)
    return time.process_time() + children.ru_utime + children.ru_stime


def measure_minimum_time(
    run_count: int, function: Callable[[], object], clock: Callable[[], float] = get_cpu_time
) -> float:
    times = []
    for _ in range(run_count):
        start_time = clock()
        function()
        times.append(clock() - start_time)
    return min(times)


def measure_process_time(run_count: int, *command: object) -> float:
    """Returns the minimum CPU time of the command over `run_count` runs."""
    return measure_minimum_time(
        run_count, lambda: run_command(*command), lambda: get_cpu_time() - time.process_time()
    )


def print_table(title: str, headers: list[str], rows: Iterable[list[str]]) -> None:
    print(f"### {title}\n\n| {' | '.join(headers)} |\n|---|{'--:|' * (len(headers) - 1)}")
    for row in rows:
        print(f"| {' | '.join(row)} |", flush=True)
    print()


def decode_files(files: Iterable[Path]) -> NDArray[np.float32]:
    """Returns the concatenation of the audio files in `files`, as 16 kHz mono."""
    parts = []
    for path in sorted(files):
        if path.suffix.lower() in {".flac", ".ogg", ".wav"}:
            samples, rate = soundfile.read(path, dtype="float32", always_2d=True)
            mono = samples.mean(axis=1)
            parts.append(mono if rate == SAMPLE_RATE else soxr.resample(mono, rate, SAMPLE_RATE))
    if not parts:
        sys.exit("error: found no FLAC, Ogg or WAV files")
    joined: NDArray[np.float32] = np.concatenate(parts)
    return joined.clip(-1, 1, out=joined)


@dataclass
class BenchmarkContext:
    gmmvad: Path
    library: Path
    audio: Path
    kaldi: Path | None
    directory: Path

    @cached_property
    def samples(self) -> NDArray[np.float32]:
        return decode_files(self.audio.rglob("*"))

    def get_clip(self, seconds: int, suffix: str = "wav") -> Path:
        """Returns a file of `seconds` of the audio, which is repeated if it is shorter."""
        path = self.directory / f"{seconds}.{suffix}"
        if not path.exists():
            samples = np.resize(self.samples, seconds * SAMPLE_RATE)
            with soundfile.SoundFile(path, "w", SAMPLE_RATE, 1) as file:
                # libsndfile's Vorbis encoder overflows its stack on long blocks.
                for block in samples.reshape(-1, SAMPLE_RATE):
                    file.write(block)
        return path

    def get_feature_ark(self, seconds: int) -> Path:
        """Returns an ark of the MUSAN paper's 100-dimensional features."""
        path = self.directory / f"{seconds}.ark"
        if not path.exists():
            run_command(self.gmmvad, "features", self.get_clip(seconds), "--output", path)
        return path

    def run_library_benchmark(self, *arguments: object, **variables: object) -> dict[str, float]:
        """Runs benches/library.rs with the environment `variables`, and returns its metrics."""
        settings = (f"{name}={value}" for name, value in variables.items())
        line = run_command("env", *settings, self.library, *arguments)
        metrics: dict[str, float] = json.loads(line)
        return metrics
