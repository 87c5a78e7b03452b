"""Decoding to 16 kHz mono, and frame levels."""

import io
import subprocess
import tempfile

import numpy as np
import soundfile
import soxr
from numpy.typing import NDArray

from .peers import FRAME_SHIFT, SAMPLE_RATE

FRAME_RATE = SAMPLE_RATE // FRAME_SHIFT

Signal = NDArray[np.float32]
Mask = NDArray[np.bool_]


class UnusableAudioError(Exception):
    """A file or an excerpt is left out of the corpus. The message is the reason."""


def transcode_with_ffmpeg(data: bytes) -> bytes:
    """Returns the data in the AU format, whose header needs no length."""
    # The MP4 and CAF demuxers need a seekable input.
    with tempfile.NamedTemporaryFile() as file:
        file.write(data)
        file.flush()
        command = ["ffmpeg", "-nostdin", "-v", "error", "-threads", "1", "-i", file.name]
        command += ["-vn", "-c:a", "pcm_f32be", "-f", "au", "-"]
        result = subprocess.run(command, capture_output=True, check=False)
    if result.returncode < 0 or result.returncode == 255:
        raise InterruptedError("ffmpeg was terminated by a signal")
    if result.returncode:
        raise UnusableAudioError("undecodable")
    return result.stdout


def read_samples(data: bytes, max_seconds: int | None) -> tuple[Signal, int]:
    with soundfile.SoundFile(io.BytesIO(data)) as file:
        frame_count = min(file.frames, (max_seconds or file.frames) * file.samplerate)
        if frame_count < file.frames:
            file.seek((file.frames - frame_count) // 2)
        return file.read(frame_count, dtype="float32", always_2d=True), file.samplerate


def decode_audio(
    data: bytes, *, max_seconds: int | None = None, first_channel_only: bool = False
) -> Signal:
    """Returns the central `max_seconds` of an audio file, or all of it."""
    try:
        channels, sample_rate = read_samples(data, max_seconds)
    except (soundfile.LibsndfileError, ValueError):
        channels, sample_rate = read_samples(transcode_with_ffmpeg(data), max_seconds)
    channel_count = 1 if first_channel_only else channels.shape[1]
    mono = sum(channels[:, index] for index in range(channel_count)) / channel_count
    return np.asarray(soxr.resample(mono, sample_rate, SAMPLE_RATE), np.float32)


def to_int16(signal: Signal) -> NDArray[np.int16]:
    """Quantises the signal, and attenuates it if it would clip."""
    peak = max(1.0, float(np.abs(signal).max()))
    return np.asarray(np.round(signal * (32767 / peak)), np.int16)


def compute_levels(signal: Signal) -> Signal:
    """Returns the level of each 10 ms frame in dBFS, without the DC offset."""
    frames = signal[: len(signal) // FRAME_SHIFT * FRAME_SHIFT].reshape(-1, FRAME_SHIFT)
    return np.asarray(10 * np.log10(frames.var(axis=1) + 1e-12), np.float32)


def find_runs(mask: Mask) -> list[tuple[int, int]]:
    """Returns the start index and the exclusive end index of each run of true values."""
    edges = np.flatnonzero(np.diff(mask, prepend=False, append=False)).tolist()
    return list(zip(edges[::2], edges[1::2], strict=True))
