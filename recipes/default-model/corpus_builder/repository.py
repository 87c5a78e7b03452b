"""Shallow, blob-filtered git clones, and the files of one commit in them."""

import os
import shutil
import subprocess
from pathlib import Path

from .manifest import CorpusError, Selection

# The corpus excludes files of this size or larger, even if the server ignores the blob filter.
BLOB_SIZE_LIMIT = 4 * 1024 * 1024


def run_git(directory: Path, *arguments: str, stdin: bytes = b"") -> bytes:
    result = subprocess.run(
        ["git", f"--git-dir={directory}", *arguments],
        input=stdin,
        capture_output=True,
        env={**os.environ, "GIT_TERMINAL_PROMPT": "0"},
        check=False,
    )
    if result.returncode:
        message = result.stderr.decode(errors="replace").strip()
        raise CorpusError(f"git {' '.join(arguments)} failed in {directory}: {message}")
    return result.stdout


def get_clone_directory(clones_directory: Path, selection: Selection) -> Path:
    return clones_directory / f"{selection.repository.replace('/', '+')}@{selection.commit}"


def clone_repository(base_url: str, selection: Selection, directory: Path) -> None:
    """Creates the bare repository `directory`, with the selection's commit and no history."""
    partial_directory = directory.with_name(f"{directory.name}.partial")
    shutil.rmtree(partial_directory, ignore_errors=True)
    partial_directory.mkdir(parents=True)
    run_git(partial_directory, "init", "--quiet", "--bare")
    run_git(
        partial_directory, "remote", "add", "--", "origin", f"{base_url}/{selection.repository}"
    )
    run_git(
        partial_directory,
        "fetch",
        "--quiet",
        "--depth=1",
        "--no-tags",
        f"--filter=blob:limit={BLOB_SIZE_LIMIT}",
        "origin",
        f"{selection.commit}:refs/heads/corpus",
    )
    # Without the promisor remote, git cannot fetch the filtered blobs on demand.
    run_git(partial_directory, "remote", "remove", "origin")
    partial_directory.rename(directory)


class Snapshot:
    """The non-empty files of a commit that are smaller than BLOB_SIZE_LIMIT."""

    def __init__(self, directory: Path, commit: str) -> None:
        self.directory = directory
        self.blob_ids: dict[str, str] = {}
        listing = run_git(directory, "ls-tree", "-r", "-l", "-z", commit)
        for entry in listing.decode(errors="replace").split("\0")[:-1]:
            attributes, path = entry.split("\t", 1)
            _, _, blob_id, size = attributes.split()
            # A filtered blob and a submodule have no numeric size.
            if size.isdigit() and 0 < int(size) < BLOB_SIZE_LIMIT:
                self.blob_ids[path] = blob_id

    def read_file(self, path: str) -> bytes:
        if path not in self.blob_ids:
            raise CorpusError(f"{self.directory}: the commit has no file {path}")
        return run_git(self.directory, "cat-file", "blob", self.blob_ids[path])
