"""Print sed_eval's counts for the cases on standard input, both as JSON."""

import json
import sys
from typing import Any

import sed_eval  # type: ignore[import-untyped]


def events(segments: list[dict[str, Any]]) -> list[dict[str, Any]]:
    return [
        {"event_onset": s["start"], "event_offset": s["end"], "event_label": s["label"]}
        for s in segments
    ]


def counts(metrics: Any, case: dict[str, Any], substitutions: str) -> dict[str, Any]:
    metrics.evaluate(events(case["reference"]), events(case["hypothesis"]))
    classes = {
        label: [int(n["Ntp"]), int(n["Nfp"]), int(n["Nfn"])]
        for label, n in metrics.class_wise.items()
    }
    return {"classes": classes, "substitutions": int(metrics.overall[substitutions])}


def score(case: dict[str, Any]) -> dict[str, Any]:
    labels = sorted({s["label"] for s in case["reference"] + case["hypothesis"]})
    by_segment = sed_eval.sound_event.SegmentBasedMetrics(
        labels, time_resolution=case["resolution"]
    )
    by_event = sed_eval.sound_event.EventBasedMetrics(
        labels,
        t_collar=case["collar"],
        evaluate_offset=case["offset_tolerance"] is not None,
        percentage_of_length=case["offset_tolerance"] or 0.0,
        event_matching_type="optimal",
    )
    return {
        "segments": counts(by_segment, case, "S"),
        "events": counts(by_event, case, "Nsubs"),
    }


if __name__ == "__main__":
    json.dump([score(case) for case in json.load(sys.stdin)], sys.stdout)
