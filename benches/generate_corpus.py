"""Repeats a corpus until it fills some hours of 16 kHz WAV, in MUSAN's layout and proportions.

The repeats are hard links, so the files use only as much disk space as the corpus does as WAV.
"""

import argparse
import os
from pathlib import Path

import numpy as np
import soundfile

from harness import SAMPLE_RATE, decode_files

MUSAN_HOURS = 109
# Each of MUSAN's parts, with its hours and roughly the mean length of its files in seconds.
PARTS = {
    "speech/librivox": (20.4, 420),
    "speech/us-gov": (40.0, 570),
    "music/fma": (42.5, 230),
    "noise/free-sound": (6.1, 25),
}
FILES_PER_ARTIST = 4


def generate_corpus(corpus: Path, hours: float, root: Path) -> None:
    for part, (part_hours, seconds) in PARTS.items():
        class_name, directory = part.split("/")[0], root / part
        directory.mkdir(parents=True)
        samples = decode_files((corpus / class_name).rglob("*"))
        file_count = max(2, round(part_hours / MUSAN_HOURS * hours * 3600 / seconds))
        distinct_count = min(file_count, -(-len(samples) // (seconds * SAMPLE_RATE)))
        paths = [
            directory / f"{part.replace('/', '-')}-{index:04}.wav" for index in range(file_count)
        ]
        for path, file_samples in zip(
            paths, np.resize(samples, (distinct_count, seconds * SAMPLE_RATE)), strict=False
        ):
            soundfile.write(path, file_samples, SAMPLE_RATE)
        for index in range(distinct_count, file_count):
            os.link(paths[index % distinct_count], paths[index])
        if class_name == "music":
            lines = (
                f"{path.stem} pop {'NY'[index % 3 == 2]} Artist_{index // FILES_PER_ARTIST}\n"
                for index, path in enumerate(paths)
            )
            (directory / "ANNOTATIONS").write_text("".join(lines))


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("corpus", type=Path, help="directories named speech, music and noise")
    parser.add_argument("hours", type=float)
    parser.add_argument("output", type=Path, help="a new directory")
    args = parser.parse_args()
    generate_corpus(args.corpus, args.hours, args.output)
