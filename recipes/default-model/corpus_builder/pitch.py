"""A fundamental frequency estimator: YIN (de Cheveigné and Kawahara, 2002)."""

import numpy as np

from .audio import Signal
from .peers import FRAME_SHIFT, SAMPLE_RATE

WINDOW_LENGTH = 400
MAX_LAG = SAMPLE_RATE // 70
MAX_APERIODICITY = 0.25
FFT_SIZE = 1024


def estimate_pitch(signal: Signal) -> Signal:
    """Returns the pitch of each 10 ms frame in Hz, or NaN where the frame is unvoiced."""
    length = WINDOW_LENGTH + MAX_LAG
    padded = np.pad(signal.astype(np.float64), ((length - FRAME_SHIFT) // 2, length))
    frames = np.lib.stride_tricks.sliding_window_view(padded, length)[::FRAME_SHIFT]
    frames = frames[: len(signal) // FRAME_SHIFT]
    lags = np.arange(1, MAX_LAG)
    spectra = (
        np.fft.rfft(frames, FFT_SIZE) * np.fft.rfft(frames[:, :WINDOW_LENGTH], FFT_SIZE).conj()
    )
    energies = np.cumsum(np.pad(frames**2, ((0, 0), (1, 0))), axis=1)
    lagged_energies = energies[:, lags + WINDOW_LENGTH] - energies[:, lags]
    differences = (
        energies[:, [WINDOW_LENGTH]] + lagged_energies - 2 * np.fft.irfft(spectra)[:, lags]
    )
    differences += 1e-9
    aperiodicity = differences * lags / np.cumsum(differences, axis=1)
    is_dip = (aperiodicity[:, :-1] < MAX_APERIODICITY) & (np.diff(aperiodicity) >= 0)
    pitch = np.where(is_dip.any(axis=1), SAMPLE_RATE / lags[is_dip.argmax(axis=1)], np.nan)
    return pitch.astype(np.float32)
