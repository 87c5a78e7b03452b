"""The sections on detection and on scoring its results."""

import csv
import json
import os
import sys
import time
from collections.abc import Iterator
from pathlib import Path

import numpy as np
import sed_eval
import soundfile

from harness import (
    ROOT,
    SAMPLE_RATE,
    BenchmarkContext,
    measure_minimum_time,
    measure_process_time,
    print_table,
    run_command,
)

MODELS = ["default", "live", "musan", "energy"]
PEERS = ["silero", "earshot", "webrtc"]
LONG_SECONDS = 1200
SHORT_SECONDS = 3
SHORT_FILE_COUNT = 10_000
# A peer processes this many of the short files, and its time is extrapolated.
PEER_FILE_COUNT = 500


def measure_peer_time(peer: str, audio: Path, run_count: int = 2) -> float:
    """Returns the CPU time of scoring, excluding model loading and audio input."""
    runner = ROOT / "recipes/compare/run_peer.py"
    summary = run_command(sys.executable, "-B", runner, peer, audio, "--repeat", run_count)
    return float(json.loads(summary)["processor-seconds"])


def measure_detect_time(
    context: BenchmarkContext, run_count: int, audio: Path, model: str = "default"
) -> float:
    return measure_process_time(run_count, context.gmmvad, "detect", "--model", model, audio)


def benchmark_detection(context: BenchmarkContext) -> None:
    long_clip, short_clip = context.get_clip(LONG_SECONDS), context.get_clip(SHORT_SECONDS)
    peers = {
        peer: (measure_peer_time(peer, long_clip), measure_peer_time(peer, short_clip, 20))
        for peer in PEERS
    }
    gmmvad_times = {
        f"gmmvad {model}": (
            measure_detect_time(context, 3, long_clip, model),
            measure_detect_time(context, 20, short_clip, model),
        )
        for model in MODELS
    }
    rows = (
        [name, f"{LONG_SECONDS / seconds:,.0f}"]
        + [f"{peers[peer][0] / seconds:.1f}" for peer in PEERS]
        + [f"{clip_time * 1e3:.1f}"]
        for name, (seconds, clip_time) in (gmmvad_times | peers).items()
    )
    ratios = [f"times {peer}" for peer in PEERS]
    print_table("Detection", ["system", "20 min: times real time", *ratios, "3 s: ms"], rows)


def benchmark_streaming(context: BenchmarkContext) -> None:
    clip = context.get_clip(300)
    earshot = measure_peer_time("earshot", clip, 5)
    times = {
        f"gmmvad {model}": context.run_library_benchmark("stream", clip, model)["seconds"]
        for model in ("live", "default")
    }
    rows = (
        [name, f"{300 / seconds:,.0f}", f"{earshot / seconds:.1f}"]
        for name, seconds in (times | {"earshot, 16 ms chunks": earshot}).items()
    )
    print_table("Streaming in 10 ms chunks", ["system", "times real time", "times earshot"], rows)


def benchmark_files(context: BenchmarkContext) -> None:
    peer_directory, gmmvad_directory = (
        context.directory / "peer-input",
        context.directory / "gmmvad-input",
    )
    peer_directory.mkdir()
    gmmvad_directory.mkdir()
    for index, second in enumerate(np.resize(context.samples, (PEER_FILE_COUNT, SAMPLE_RATE))):
        soundfile.write(peer_directory / f"{index}.wav", second, SAMPLE_RATE)
    for index in range(SHORT_FILE_COUNT):
        os.link(
            peer_directory / f"{index % PEER_FILE_COUNT}.wav", gmmvad_directory / f"{index}.wav"
        )

    def measure_wall_time(threads: int) -> float:
        command = [context.gmmvad, "detect", gmmvad_directory, "--threads", threads]
        return measure_minimum_time(2, lambda: run_command(*command), time.perf_counter)

    gmmvad_time = measure_detect_time(context, 1, gmmvad_directory)
    speedup = measure_wall_time(1) / measure_wall_time(2)
    peers = {
        peer: measure_peer_time(peer, peer_directory, 1) * SHORT_FILE_COUNT / PEER_FILE_COUNT
        for peer in PEERS
    }
    rows = [["gmmvad default", f"{gmmvad_time:.2f}", "", f"{speedup:.2f}"]]
    rows += [
        [peer, f"{elapsed:.2f}", f"{elapsed / gmmvad_time:.1f}", ""]
        for peer, elapsed in peers.items()
    ]
    print_table("10,000 files of 1 s", ["system", "seconds", "gmmvad's lead", "two cores"], rows)


def benchmark_compressed(context: BenchmarkContext) -> None:
    seconds = 300
    silero = measure_peer_time("silero", context.get_clip(seconds))

    def measure_row(suffix: str) -> list[str]:
        clip = context.get_clip(seconds, suffix)
        gmmvad_time = measure_detect_time(context, 3, clip)
        decoding = measure_minimum_time(3, lambda: soundfile.read(clip, dtype="float32"))
        speeds = (
            f"{seconds / elapsed:,.0f}" for elapsed in (gmmvad_time, decoding, decoding + silero)
        )
        return [suffix, *speeds, f"{(decoding + silero) / gmmvad_time:.1f}"]

    headers = ["times real time", "gmmvad default", "libsndfile alone", "with Silero", "times that"]
    print_table("Compressed input", headers, map(measure_row, ["wav", "flac", "ogg", "mp3"]))


def write_segments(path: Path, minutes: int, seed: int) -> None:
    """Writes one recording for each minute, with random speech and music segments."""
    generator = np.random.default_rng(seed)
    with path.open("w", newline="") as file:
        writer = csv.writer(file)
        writer.writerow(["file", "start", "end", "label"])
        for minute in range(minutes):
            for label in ("speech", "music"):
                for start, end in np.sort(generator.choice(6000, 20, replace=False)).reshape(-1, 2):
                    writer.writerow([minute, start / 100, end / 100, label])


def compute_sed_eval_f1(paths: list[Path]) -> float:
    events: dict[str, list[list[dict[str, object]]]] = {}
    for path_index, path in enumerate(paths):
        with path.open() as file:
            for name, start, end, label in list(csv.reader(file))[1:]:
                event = dict(event_onset=float(start), event_offset=float(end), event_label=label)
                events.setdefault(name, [[], []])[path_index].append(event)
    metrics = sed_eval.sound_event.SegmentBasedMetrics(["speech", "music"], time_resolution=0.01)
    for reference, hypothesis in events.values():
        metrics.evaluate(reference, hypothesis)
    return float(metrics.overall_f_measure()["f_measure"])


def benchmark_scoring(context: BenchmarkContext) -> None:
    paths = [context.directory / "reference.csv", context.directory / "hypothesis.csv"]
    command = [context.gmmvad, "eval", "--json", "--reference", paths[0], "--hypothesis", paths[1]]

    def measure_rows() -> Iterator[list[str]]:
        for minutes in (1, 60):
            for seed, path in enumerate(paths):
                write_segments(path, minutes, seed)
            start_time = time.process_time()
            expected = compute_sed_eval_f1(paths)
            peer_time = time.process_time() - start_time
            gmmvad_time = measure_process_time(10, *command)
            actual = json.loads(run_command(*command))["overall"]["f1"]
            if abs(actual - expected) > 1e-3:
                sys.exit(f"error: gmmvad's F1 is {actual}, but sed_eval's is {expected}")
            yield [
                f"{minutes} min",
                f"{gmmvad_time * 1e3:.1f}",
                f"{peer_time * 1e3:,.0f}",
                f"{peer_time / gmmvad_time:,.0f}",
            ]

    print_table(
        "Scoring", ["labels", "gmmvad, ms", "sed_eval, ms", "times sed_eval"], measure_rows()
    )
