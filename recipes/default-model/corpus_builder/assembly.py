"""Links the cached recordings into CLASS/SOURCE/ID.wav, and writes the corpus's tables."""

import shutil
from collections import defaultdict
from pathlib import Path

from .extraction import get_extraction_directory, read_recordings
from .groups import compute_digest
from .manifest import CorpusError, Row

# One group in this many is held out by the split `hash`.
TEST_GROUP_PERIOD = 10
CREDITS_HEADER = "id\tclass\tsource\tgroup\tpart\tvocals\tseconds\tlicence\tcredit\torigin"
TEACHER_CREDIT = (
    "model-labelled by Silero VAD (Silero Team, MIT) and FireRedVAD (FireRedTeam, Apache-2.0)"
)


def get_part(row: Row, group: str, test_groups: set[str]) -> str:
    if group in test_groups:
        return "test"
    if row.split != "hash":
        return row.split
    return "train" if int(compute_digest(group), 16) % TEST_GROUP_PERIOD else "test"


def assemble_corpus(
    rows: list[Row], test_groups: set[str], cache_directory: Path, output_directory: Path
) -> None:
    """Creates `output_directory` atomically. It must be on the cache's file system."""
    partial_directory = cache_directory / "corpus.partial"
    shutil.rmtree(partial_directory, ignore_errors=True)
    tables: dict[Path, list[str]] = defaultdict(list)
    credits_path, activity_path = Path("CREDITS.tsv"), Path("activity.csv")
    tables[credits_path].append(CREDITS_HEADER)
    tables[activity_path].append("file,start,end,label")
    parts: dict[str, str] = {}
    for row in rows:
        directory = get_extraction_directory(cache_directory, row.selection)
        source_directory = Path(row.class_name, row.source)
        (partial_directory / source_directory).mkdir(parents=True, exist_ok=True)
        for recording in read_recordings(directory):
            recording_id = f"{row.class_name}-{row.source}-{recording.name}"
            origin = f"{row.selection.repository}: {recording.path}"
            part = get_part(row, recording.group, test_groups)
            if parts.setdefault(recording.group, part) != part:
                raise CorpusError(f"{origin}: the group {recording.group} is in train and test")
            link = partial_directory / source_directory / f"{recording_id}.wav"
            if link.exists():
                raise CorpusError(f"{origin}: two rows of the source {row.source} select this file")
            link.hardlink_to(directory / f"{recording.name}.wav")
            credit = f"{row.credit}; {TEACHER_CREDIT}" if recording.speech_spans else row.credit
            cells = [recording_id, row.class_name, row.source, recording.group, part]
            cells += [
                row.vocals.strip("-"),
                f"{recording.seconds:.2f}",
                row.licence,
                credit,
                origin,
            ]
            tables[credits_path].append("\t".join(cells))
            tables[activity_path] += [
                f"{recording_id},{start:.2f},{end:.2f},speech"
                for start, end in recording.speech_spans
            ]
            if row.class_name == "music":
                annotation = f"{recording_id} {row.source} {row.vocals} {recording.group}"
                tables[source_directory / "ANNOTATIONS"].append(annotation)
    for path, lines in tables.items():
        (partial_directory / path).write_text("\n".join([*lines, ""]), encoding="utf-8")
    partial_directory.rename(output_directory)
