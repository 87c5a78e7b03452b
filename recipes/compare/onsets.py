"""Matches labelled speech onsets with the starts of detected segments."""

from bisect import bisect_right
from collections.abc import Iterator

from segments import Segment

MIN_PAUSE_SECONDS = 0.3
# The tolerance for the floating-point error in a difference of times.
EPSILON_SECONDS = 1e-9


def compute_start_errors(
    reference: list[Segment], detected: list[Segment]
) -> Iterator[float | None]:
    """Yields the detected start minus the labelled onset, for each onset after a pause.

    The value is None if the onset has no start event: no detected segment overlaps the labelled
    one, or the first that does starts more than MIN_PAUSE_SECONDS early.
    """
    previous_end = 0.0
    for onset, end in reference:
        if onset - previous_end >= MIN_PAUSE_SECONDS - EPSILON_SECONDS:
            index = bisect_right(detected, onset, key=lambda segment: segment.end)
            earliest_start = onset - MIN_PAUSE_SECONDS - EPSILON_SECONDS
            has_start = index < len(detected) and earliest_start <= detected[index].start < end
            yield detected[index].start - onset if has_start else None
        previous_end = end
