"""Clones the repositories of a manifest, or builds the corpus from the clones. Both resume."""

import argparse
import sys
from concurrent.futures import ProcessPoolExecutor, as_completed
from pathlib import Path

from .assembly import assemble_corpus
from .extraction import extract_selection, get_extraction_directory
from .manifest import CorpusError, Row, read_manifest
from .repository import clone_repository, get_clone_directory


def clone_repositories(rows: list[Row], clones_directory: Path, base_url: str) -> None:
    for row in rows:
        directory = get_clone_directory(clones_directory, row.selection)
        if not directory.exists():
            print(f"Cloning {directory.name}", flush=True)
            clone_repository(base_url, row.selection, directory)


def extract_selections(
    rows: list[Row], clones_directory: Path, cache_directory: Path, worker_count: int
) -> None:
    with ProcessPoolExecutor(worker_count) as pool:
        futures = {}
        for selection, source in {row.selection: row.source for row in rows}.items():
            directory = get_extraction_directory(cache_directory, selection)
            if not directory.exists():
                clone_directory = get_clone_directory(clones_directory, selection)
                future = pool.submit(extract_selection, selection, clone_directory, directory)
                futures[future] = f"{source} from {selection.repository}"
        try:
            for future in as_completed(futures):
                print(f"{futures[future]}: {future.result()}", flush=True)
        finally:
            pool.shutdown(cancel_futures=True)


def parse_arguments() -> argparse.Namespace:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("manifest", type=Path)
    parser.add_argument("clones", type=Path, help="the directory of the clones")
    commands = parser.add_subparsers(dest="command", required=True)
    clone = commands.add_parser("clone")
    clone.add_argument("--url", required=True, help="the prefix of OWNER/NAME")
    build = commands.add_parser("build")
    build.add_argument("--test-groups", type=Path, required=True, help="a group on each line")
    build.add_argument("--cache", type=Path, required=True)
    build.add_argument("--output", type=Path, required=True)
    build.add_argument("--workers", type=int, default=1)
    return parser.parse_args()


def main() -> None:
    arguments = parse_arguments()
    rows = read_manifest(arguments.manifest)
    if arguments.command == "clone":
        clone_repositories(rows, arguments.clones, arguments.url.rstrip("/"))
    else:
        test_groups = set(arguments.test_groups.read_text(encoding="utf-8").split())
        extract_selections(rows, arguments.clones, arguments.cache, arguments.workers)
        assemble_corpus(rows, test_groups, arguments.cache, arguments.output)


if __name__ == "__main__":
    try:
        main()
    except (CorpusError, OSError) as error:
        sys.exit(f"error: {error}")
