"""The speaker, artist or recording of each file, and an order that alternates between them."""

import csv
import hashlib
import io
import json
import re
from collections import defaultdict
from collections.abc import Callable
from functools import cache
from itertools import zip_longest
from pathlib import PurePosixPath

import soundfile

from .manifest import CorpusError, Selection
from .repository import Snapshot

# Robocall transcripts that begin with the same words are treated as one message.
MESSAGE_PREFIX_WORD_COUNT = 5


def compute_digest(text: str) -> str:
    return hashlib.sha256(text.encode()).hexdigest()[:12]


@cache
def read_column(
    snapshot: Snapshot, path: str, key_column: str, value_column: str
) -> dict[str, str]:
    lines = io.StringIO(snapshot.read_file(path).decode())
    if path.endswith(".tsv"):
        reader = csv.DictReader(lines, delimiter="\t", quoting=csv.QUOTE_NONE)
    else:
        reader = csv.DictReader(lines)
    return {row[key_column]: row[value_column] for row in reader}


def get_common_voice_speaker(snapshot: Snapshot, path: PurePosixPath) -> str:
    language = path.parts[0]
    speakers = read_column(snapshot, f"{language}/validated.tsv", "path", "client_id")
    return speakers.get(path.name, language)[:12]


def get_harper_valley_speaker(snapshot: Snapshot, path: PurePosixPath) -> str:
    metadata = json.loads(snapshot.read_file(f"data/metadata/{path.stem}.json"))
    return str(metadata[path.parent.name]["speaker_id"])


def get_robocall_message(snapshot: Snapshot, path: PurePosixPath) -> str:
    transcript = read_column(snapshot, "metadata.csv", "file_name", "transcript").get(str(path), "")
    words = re.findall(r"\w+", transcript.lower())
    return compute_digest(" ".join(words[:MESSAGE_PREFIX_WORD_COUNT]))


def get_artist_tag(snapshot: Snapshot, path: PurePosixPath) -> str:
    try:
        with soundfile.SoundFile(io.BytesIO(snapshot.read_file(str(path)))) as file:
            return str(file.artist).strip() or "unknown"
    except soundfile.LibsndfileError:
        return "unknown"


METADATA_READERS: dict[str, Callable[[Snapshot, PurePosixPath], str]] = {
    "artist-tag": get_artist_tag,
    "common-voice": get_common_voice_speaker,
    "harper-valley": get_harper_valley_speaker,
    "robocall": get_robocall_message,
}


def get_group(snapshot: Snapshot, selection: Selection, path: str) -> str:
    """Returns a group name without whitespace. Artists and fixed names span repositories."""
    rule, _, argument = selection.group.partition(":")
    if rule == "name":
        name = argument
    elif rule == "file":
        name = path
    elif rule == "path":
        match = re.search(argument, path)
        if not match:
            raise CorpusError(f"{selection.repository}: {path} does not match the group {argument}")
        name = match[1].lower()
    else:
        name = METADATA_READERS[rule](snapshot, PurePosixPath(path))
    if rule not in ("name", "artist-tag"):
        name = f"{selection.repository}:{name}"
    return re.sub(r'[\s"]+', "_", name)


def list_files(snapshot: Snapshot, selection: Selection) -> list[tuple[str, str]]:
    """Returns the path and group of each distinct file, in round-robin order over the groups."""
    pattern = re.compile(selection.pattern)
    distinct_paths = {
        blob_id: path for path, blob_id in snapshot.blob_ids.items() if pattern.search(path)
    }
    files_by_group = defaultdict(list)
    for path in sorted(distinct_paths.values(), key=compute_digest):
        group = get_group(snapshot, selection, path)
        files_by_group[group].append((path, group))
    return [file for files in zip_longest(*files_by_group.values()) for file in files if file]
