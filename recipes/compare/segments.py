"""Reads and writes speech segments as gmmvad's CSV of `file,start,end,label`."""

import csv
from collections import defaultdict
from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import NamedTuple


class Segment(NamedTuple):
    """The times are in seconds."""

    start: float
    end: float


def read_segments(path: Path) -> dict[str, list[Segment]]:
    """Returns each recording's speech segments, sorted. Those that overlap or touch are merged."""
    with path.open(encoding="utf-8", newline="") as file:
        rows = sorted(
            (row["file"], float(row["start"]), float(row["end"]))
            for row in csv.DictReader(file)
            if row["label"].lower() == "speech"
        )
    recordings: dict[str, list[Segment]] = defaultdict(list)
    for name, start, end in rows:
        segments = recordings[name]
        if segments and start <= segments[-1].end:
            segments[-1] = Segment(segments[-1].start, max(end, segments[-1].end))
        else:
            segments.append(Segment(start, end))
    return dict(recordings)


def write_segments(path: Path, recordings: Mapping[str, Iterable[Segment]]) -> None:
    """Rounds the times to 7 decimals, which represent a 16 kHz sample position exactly."""
    with path.open("w", encoding="utf-8", newline="") as file:
        writer = csv.writer(file)
        writer.writerow(["file", "start", "end", "label"])
        for name, segments in recordings.items():
            writer.writerows(
                [name, round(start, 7), round(end, 7), "speech"] for start, end in segments
            )
