"""The manifest: a tab-separated table with a row for each selection of files in a repository."""

import csv
import re
from dataclasses import dataclass
from pathlib import Path

NUMBER = r"\d+(\.\d+)?"
# The regular expression that each column's cells must match. docs/recipes.md defines the values.
COLUMN_FORMATS = {
    "source": r"[a-z0-9-]+",
    "repository": r"\w[\w.-]*/\w[\w.-]*",
    "commit": r"[0-9a-f]{40}",
    "pattern": r".+",
    "class": r"speech|music|singing|noise|vocalization|impulse-response",
    "group": r"file|(name|path):.+|artist-tag|common-voice|harper-valley|robocall",
    "split": r"hash|train|test",
    "minutes": rf"all|{NUMBER}",
    "excerpt": r"(middle|pieces|active|turns|stems|impulse):[1-9]\d*",
    "method": r"none|label|screen-speech|screen-adult-speech",
    "vocals": r"[YN-]",
    "licence": r".+",
    "credit": r".+",
}


class CorpusError(Exception):
    """A failure that is reported without a traceback."""


@dataclass(frozen=True)
class Selection:
    """The columns of a row that determine its audio and labels, and therefore its cache key."""

    repository: str
    commit: str
    pattern: str
    group: str
    max_seconds: float
    excerpt_mode: str
    excerpt_seconds: int
    method: str


@dataclass(frozen=True)
class Row:
    source: str
    class_name: str
    split: str
    vocals: str
    licence: str
    credit: str
    selection: Selection


def parse_row(cells: dict[str, str]) -> Row:
    for column, cell_format in COLUMN_FORMATS.items():
        if not re.fullmatch(cell_format, cells[column]):
            raise ValueError(f"{column} is {cells[column]!r}, which does not match {cell_format}")
    re.compile(cells["pattern"])
    if cells["group"].startswith("path:") and not re.compile(cells["group"][5:]).groups:
        raise ValueError(f"group is {cells['group']!r}, which has no capturing group")
    if (cells["class"] == "music") == (cells["vocals"] == "-"):
        raise ValueError("vocals must be Y or N for music, and - for the other classes")
    excerpt_mode, excerpt_seconds = cells["excerpt"].split(":")
    selection = Selection(
        repository=cells["repository"],
        commit=cells["commit"],
        pattern=cells["pattern"],
        group=cells["group"],
        max_seconds=60 * float(cells["minutes"].replace("all", "inf")),
        excerpt_mode=excerpt_mode,
        excerpt_seconds=int(excerpt_seconds),
        method=cells["method"],
    )
    return Row(
        source=cells["source"],
        class_name=cells["class"],
        split=cells["split"],
        vocals=cells["vocals"],
        licence=cells["licence"],
        credit=cells["credit"],
        selection=selection,
    )


def read_manifest(path: Path) -> list[Row]:
    try:
        lines = path.read_text(encoding="utf-8-sig").splitlines()
    except UnicodeDecodeError as error:
        raise CorpusError(f"{path}: expected UTF-8 text: {error}") from error
    header: list[str] = []
    rows = []
    reader = csv.reader(lines, delimiter="\t")
    for raw_cells in reader:
        cells = [cell.strip() for cell in raw_cells]
        try:
            if not any(cells):
                continue
            if not header:
                header = [cell.lower() for cell in cells]
                if missing := [column for column in COLUMN_FORMATS if column not in header]:
                    raise ValueError(f"the tab-separated header lacks {', '.join(missing)}")
            elif len(cells) != len(header):
                raise ValueError(f"expected {len(header)} tab-separated cells, got {len(cells)}")
            else:
                rows.append(parse_row(dict(zip(header, cells, strict=True))))
        except (ValueError, re.error) as error:
            raise CorpusError(f"{path}: line {reader.line_num}: {error}") from error
    if not rows:
        raise CorpusError(f"{path}: the manifest has no rows")
    return rows
