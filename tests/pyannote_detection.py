"""Print pyannote.metrics' detection metrics for the cases on standard input, both as JSON."""

import json
import sys
from typing import Any

from pyannote.core import Annotation, Segment, Timeline
from pyannote.metrics import detection


def build_annotation(segments: list[dict[str, Any]], label: str) -> Annotation:
    annotation = Annotation()
    for track, segment in enumerate(segments):
        if segment["label"] == label:
            annotation[Segment(segment["start"], segment["end"]), track] = label
    return annotation


def score_class(case: dict[str, Any], label: str) -> dict[str, float]:
    sides = [build_annotation(case[side], label) for side in ("reference", "hypothesis")]
    uem = Timeline([Segment(start, end) for start, end in case["regions"]]).support()
    # pyannote's collar is the total width around a boundary.
    collar = 2 * case["forgiveness_collar"]
    cost = detection.DetectionCostFunction(
        collar=collar, miss_weight=case["miss_cost"], fa_weight=case["false_alarm_cost"]
    )(*sides, uem=uem, detailed=True)
    return {
        "target_seconds": cost[detection.DCF_POS_TOTAL],
        "nontarget_seconds": cost[detection.DCF_NEG_TOTAL],
        "miss_seconds": cost[detection.DCF_MISS],
        "false_alarm_seconds": cost[detection.DCF_FALSE_ALARM],
        "dcf": cost[detection.DCF_NAME],
        "error_rate": detection.DetectionErrorRate(collar=collar)(*sides, uem=uem),
        "f1": detection.DetectionPrecisionRecallFMeasure(collar=collar)(*sides, uem=uem),
    }


if __name__ == "__main__":
    results = [
        {label: score_class(case, label) for label in ("speech", "music")}
        for case in json.load(sys.stdin)
    ]
    json.dump(results, sys.stdout)
