"""The neural detectors that label and screen recordings."""

from functools import cache
from typing import Literal

import numpy as np

from .audio import Signal, to_int16
from .peers import FireRedVad, Peer, Samples, Scores, Silero

TeacherName = Literal["silero", "firered", "speech-event", "music-event"]


class FireRedOutput(FireRedVad):
    """One output of FireRed's VAD or of its audio event detector, for a short recording."""

    def __init__(self, network_name: str, output_index: int) -> None:
        import omnivad

        self.network = getattr(omnivad, network_name)()
        self.output_index = output_index

    def compute_scores(self, samples: Samples) -> Scores:
        outputs = self.network.detect_probs(to_int16(np.asarray(samples, np.float32)))
        return np.asarray(outputs.reshape(len(outputs), -1)[:, self.output_index], np.float32)


@cache
def load_teacher(name: TeacherName) -> Peer:
    match name:
        case "silero":
            return Silero()
        case "firered":
            return FireRedOutput("OmniVAD", 0)
        case "speech-event":
            return FireRedOutput("OmniAED", 0)
        case "music-event":
            return FireRedOutput("OmniAED", 2)


def compute_probabilities(name: TeacherName, signal: Signal) -> Scores:
    """Returns the teacher's probability for each 10 ms frame."""
    teacher = load_teacher(name)
    return teacher.interpolate_to_frames(teacher.compute_scores(signal), len(signal))
