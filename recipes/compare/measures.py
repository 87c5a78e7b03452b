"""Collects the measures of the comparison from the files that each system's stage wrote."""

import json
import math
from dataclasses import dataclass
from pathlib import Path
from statistics import fmean, median
from typing import Any

from onsets import compute_start_errors
from segments import read_segments


@dataclass
class Measure:
    """A value with its column in results.csv, and its row title unless the table omits it."""

    column: str
    title: str | None
    value: float | str | None
    has_decimals: bool = True


@dataclass
class SetNames:
    labelled: list[str]
    music: str | None
    negative: list[str]
    positive: list[str]
    altered: list[str]


def read_json(path: Path) -> Any:
    return json.loads(path.read_text(encoding="utf-8"))


def compute_rule_delay(info: Any) -> float:
    """Returns the seconds of scores after a segment's start that are needed to report the start.

    `info` is the output of `gmmvad info --json`.
    """
    rules = info["decision"]["rules"]
    frame_shift = info["features"]["frames"]["frame-shift"] / 1000
    score_shift = frame_shift / info["backend"].get("scores-per-frame", 1)
    score_count = max(1, math.ceil(round(rules["min-speech"] / score_shift, 6)))
    return float(score_count * score_shift + rules["pad"])


class SystemResults:
    """The output directory of a model's or a peer's stage."""

    def __init__(self, directory: Path) -> None:
        self.directory = directory
        if (directory / "info.json").exists():
            summary = read_json(directory / "info.json")
            self.title = directory.name.replace("-", " ", 1)
            self.processor_seconds: float = sum(read_json(directory / "time.json").values())
            version = (directory / "version.txt").read_text(encoding="utf-8")
            self.instruction_set = version.partition("vector instructions: ")[2].partition("\n")[0]
            rule_delay = compute_rule_delay(summary)
        else:
            summary = read_json(directory / "summary.json")
            self.title = summary["system"]
            self.processor_seconds = summary["processor-seconds"]
            self.instruction_set = ""
            # A peer has no rules, and its look-ahead includes the frame itself.
            rule_delay = 0.0
        # The timer of the shell has a resolution of 1 ms.
        self.processor_seconds = max(self.processor_seconds, 0.001)
        self.look_ahead: str = summary["look-ahead"]
        # The seconds from a segment's start to its event, or None if the look-ahead is unbounded.
        self.event_delay: float | None = None
        if self.look_ahead.endswith(" s"):
            self.event_delay = float(self.look_ahead.removesuffix(" s")) + rule_delay

    def read_percentage(self, set_name: str, metric: str) -> float | None:
        value = read_json(self.directory / set_name / "eval.json")["classes"]["speech"].get(metric)
        return None if value is None else 100 * float(value)

    def read_missed_frames(self, set_name: str) -> float | None:
        recall = self.read_percentage(set_name, "recall")
        return None if recall is None else 100 - recall

    def read_missed_clips(self, set_name: str) -> float | None:
        """Returns the percentage of clips without a hit. Clips without samples do not count."""
        files = read_json(self.directory / set_name / "eval.json")["files"].values()
        counts = [file["overall"] for file in files]
        is_missed = [count["hits"] == 0 for count in counts if count["hits"] + count["misses"]]
        return 100 * fmean(is_missed) if is_missed else None

    def compute_onset_measures(self, set_names: list[str], audio: Path) -> list[Measure]:
        errors: list[float | None] = []
        for set_name in set_names:
            detected = read_segments(self.directory / set_name / "segments.csv")
            for name, reference in read_segments(audio / set_name / "reference.csv").items():
                errors += compute_start_errors(reference, detected.get(name, []))
        matched_errors = [error for error in errors if error is not None]
        delay = None
        if matched_errors and self.event_delay is not None:
            delay = 1000 * (median(matched_errors) + self.event_delay)
        matched_percentage = 100 * len(matched_errors) / len(errors) if errors else None
        return [
            Measure("onset_delay_ms", "Median onset delay, ms", delay, has_decimals=False),
            Measure("onsets_started", "Onsets with a start event", matched_percentage),
        ]


def compute_mean(values: list[float | None]) -> float | None:
    """Returns None if a value is missing, because a mean over a subset is not comparable."""
    present_values = [value for value in values if value is not None]
    return fmean(present_values) if len(present_values) == len(values) else None


def compute_accuracy_measures(system: SystemResults, sets: SetNames) -> list[Measure]:
    measures = []
    for metric in ("eer", "f1"):
        values = [system.read_percentage(name, metric) for name in sets.labelled]
        measures += [
            Measure(f"{metric}_{name}", f"{metric.upper()}, {name}", value)
            for name, value in zip(sets.labelled, values, strict=True)
        ]
        mean_title = f"Mean {metric.upper()}" if len(values) > 1 else None
        measures.append(Measure(metric, mean_title, compute_mean(values)))
    measures += [
        Measure(f"clips_missed_{name}", f"Clips missed, {name}", system.read_missed_clips(name))
        for name in sets.positive
    ]
    measures += [
        Measure(f"frames_missed_{name}", f"Frames missed, {name}", system.read_missed_frames(name))
        for name in sets.altered
    ]
    negative_columns = {sets.music: "in_music"} if sets.music else {}
    negative_columns |= {name: f"called_speech_{name}" for name in sets.negative}
    return measures + [
        Measure(column, f"Called speech, {name}", system.read_percentage(name, "recall"))
        for name, column in negative_columns.items()
    ]


def compute_speed_measures(
    system: SystemResults, silero: SystemResults | None, audio_seconds: float
) -> list[Measure]:
    speed = audio_seconds / system.processor_seconds
    speed_ratio = silero.processor_seconds / system.processor_seconds if silero else None
    return [
        Measure("look_ahead", "Look-ahead", system.look_ahead),
        Measure("x_real_time", "Speed, x real time", speed, has_decimals=False),
        Measure("x_silero", "Speed, x Silero", speed_ratio),
        Measure("instruction_set", "Instruction set", system.instruction_set),
    ]


def compute_measures(
    systems: list[SystemResults], sets: SetNames, audio: Path
) -> list[list[Measure]]:
    """Returns the same sequence of measures for each system. `audio` has the decoded sets."""
    silero = next((system for system in systems if system.directory.name == "silero"), None)
    audio_seconds = sum(
        segment.end
        for name in sets.labelled
        for segments in read_segments(audio / name / "whole.csv").values()
        for segment in segments
    )
    return [
        compute_accuracy_measures(system, sets)
        + system.compute_onset_measures(sets.labelled, audio)
        + compute_speed_measures(system, silero, audio_seconds)
        for system in systems
    ]
