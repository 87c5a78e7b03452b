"""Fixtures of the recipe tests. GMMVAD is the path of the binary."""

import csv
import os
import shutil
import subprocess
import tempfile
import unittest
from pathlib import Path

ROOT = Path(__file__).resolve().parents[2]
DATA = ROOT / "data"
SHARED = ROOT.parent / "shared"
GMMVAD = Path(os.environ.get("GMMVAD", ROOT / "target/debug/gmmvad")).resolve()

# Two speakers, artists or sources of each class, with one of them held out.
SMALL_CORPUS = [
    "speech/asterisk/speech-asterisk-0000.ogg",
    "speech/pocketsphinx/speech-pocketsphinx-0000.ogg",
    "music/opsound/music-opsound-0000.ogg",
    "music/opsound/music-opsound-0008.ogg",
    "noise/generated/noise-generated-0001.ogg",
    "noise/generated/noise-generated-0007.ogg",
]


def read_rows(path, delimiter=","):
    with path.open(encoding="utf-8", newline="") as file:
        return list(csv.DictReader(file, delimiter=delimiter))


def copy_corpus(directory, files=SMALL_CORPUS):
    for name in [*files, "CREDITS.tsv"]:
        (directory / name).parent.mkdir(parents=True, exist_ok=True)
        shutil.copy(DATA / name, directory / name)
    return directory


def write_script(path, body):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(f"#!/usr/bin/env bash\n{body}\n")
    path.chmod(0o755)
    return path


class RecipeTestCase(unittest.TestCase):
    """Runs each test in a temporary directory whose name contains a space."""

    def setUp(self):
        self.directory = Path(tempfile.mkdtemp(prefix="recipe test ")).resolve()
        self.addCleanup(shutil.rmtree, self.directory)
        self.output_directory = self.directory / "my out"

    def run_recipe(self, name, *options, expect_failure=False, binary=GMMVAD):
        result = subprocess.run(
            [ROOT / "recipes" / name / "run.sh", "--out", "my out", *options],
            cwd=self.directory,
            env=os.environ | {"GMMVAD": binary, "GMMVAD_INSTALL": "no", "no_proxy": "127.0.0.1"},
            # In its own process group, a recipe can be interrupted without the test runner.
            start_new_session=True,
            capture_output=True,
            text=True,
        )
        self.assertEqual(result.returncode != 0, expect_failure, result.stderr)
        return result
