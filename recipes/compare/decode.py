"""Converts a directory's recordings to 16 kHz mono WAV, so that all systems get the same input.

Standard input is the output of `gmmvad detect DIRECTORY --format json`, which names the recordings.
"""

import argparse
import io
import json
import shutil
import subprocess
import sys
from collections import defaultdict
from pathlib import Path

import numpy as np
import soundfile
import soxr
from numpy.typing import NDArray

from peers import SAMPLE_RATE
from segments import Segment, write_segments

LABEL_SUFFIXES = {".csv", ".json", ".lab", ".rttm", ".textgrid", ".tsv", ".txt", ".uem"}


def decode_with_ffmpeg(path: Path) -> io.BytesIO:
    """Decodes a format that libsndfile does not support, such as MP4, to a Sun AU stream."""
    if not shutil.which("ffmpeg"):
        sys.exit(f"error: {path}: install ffmpeg, which the peers need for this format")
    command = ["ffmpeg", "-nostdin", "-v", "error", "-i", f"file:{path}"]
    result = subprocess.run([*command, "-c:a", "pcm_f32be", "-f", "au", "-"], capture_output=True)
    if result.returncode:
        sys.exit(f"error: {path}: {result.stderr.decode(errors='replace').strip()}")
    return io.BytesIO(result.stdout)


def read_mono(path: Path) -> NDArray[np.int16]:
    try:
        samples, rate = soundfile.read(path, dtype="float32", always_2d=True)
    except soundfile.SoundFileError:
        samples, rate = soundfile.read(decode_with_ffmpeg(path), dtype="float32", always_2d=True)
    mono = samples.mean(axis=1)
    if rate != SAMPLE_RATE:
        mono = soxr.resample(mono, rate, SAMPLE_RATE)
    return np.asarray(np.clip(np.rint(mono * 32768), -32768, 32767), np.int16)


def group_files_by_stem(directory: Path) -> dict[str, list[Path]]:
    files = defaultdict(list)
    # The second pattern follows class directories that are symbolic links.
    for path in sorted({*directory.rglob("*"), *directory.glob("*/**/*")}):
        if path.is_file() and path.suffix.lower() not in LABEL_SUFFIXES:
            files[path.stem].append(path)
    return files


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("directory", type=Path)
    parser.add_argument("output", type=Path)
    args = parser.parse_args()
    files = group_files_by_stem(args.directory)
    args.output.mkdir(parents=True)
    # One segment for each recording: recall is then the fraction detected as speech.
    whole_segments = {}
    for name in (recording["file"] for recording in json.load(sys.stdin)):
        if len(files[name]) != 1:
            sys.exit(f"error: {args.directory}: {name} must be the name of exactly one audio file")
        samples = read_mono(files[name][0])
        soundfile.write(args.output / f"{name}.wav", samples, SAMPLE_RATE)
        whole_segments[name] = [Segment(0, len(samples) / SAMPLE_RATE)]
    write_segments(args.output / "whole.csv", whole_segments)


if __name__ == "__main__":
    main()
