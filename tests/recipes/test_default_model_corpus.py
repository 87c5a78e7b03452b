"""recipes/default-model --download, against local git repositories that the tests create."""

import json
import math
import os
import random
import struct
import subprocess
import unittest
import wave
from collections import defaultdict
from pathlib import Path

from support import DATA, ROOT, SMALL_CORPUS, RecipeTestCase, read_rows

PYTHON = Path(os.environ.get("CARGO_TARGET_DIR", ROOT / "target")) / "python/compare/bin/python"
RECIPE = ROOT / "recipes/default-model"
SAMPLE_RATE = 16_000
DEFAULT_CELLS = {
    "source": "example",
    "repository": "owner/audio",
    "commit": "",
    "pattern": ".",
    "class": "noise",
    "group": "file",
    "split": "train",
    "minutes": "all",
    "excerpt": "middle:30",
    "method": "none",
    "vocals": "-",
    "licence": "CC0",
    "credit": "A. Author",
}


def make_tone(seconds, frequency=440, amplitude=8000, sample_rate=SAMPLE_RATE):
    step = 2 * math.pi * frequency / sample_rate
    return [round(amplitude * math.sin(step * i)) for i in range(round(seconds * sample_rate))]


def make_silence(seconds):
    return [0] * round(seconds * SAMPLE_RATE)


def read_samples(path):
    with wave.open(str(path)) as file:
        assert file.getparams()[:3] == (1, 2, SAMPLE_RATE)
        return struct.unpack(f"<{file.getnframes()}h", file.readframes(file.getnframes()))


def decode_speech(*ffmpeg_options):
    command = ["ffmpeg", "-v", "error", "-i", DATA / SMALL_CORPUS[0], "-t", "3", *ffmpeg_options]
    data = subprocess.check_output([*command, "-ar", "16000", "-ac", "1", "-f", "s16le", "-"])
    return list(struct.unpack(f"<{len(data) // 2}h", data))


def read_tree(directory):
    files = filter(Path.is_file, directory.rglob("*"))
    return {path.relative_to(directory): path.read_bytes() for path in files}


@unittest.skipUnless(PYTHON.exists(), "needs the Python environment of recipes/compare")
class CorpusTest(RecipeTestCase):
    def setUp(self):
        super().setUp()
        self.repository = self.directory / "remote/owner/audio"
        self.repository.mkdir(parents=True)
        self.run_git("init", "--quiet")
        self.run_git("config", "uploadpack.allowFilter", "true")
        self.manifest = self.directory / "sources.tsv"

    def run_git(self, *arguments):
        identity = ["-c", "user.name=Test", "-c", "user.email=test@example.com"]
        command = ["git", "-C", self.repository, *identity, *arguments]
        return subprocess.check_output(command, text=True).strip()

    def write_file(self, name, data):
        path = self.repository / name
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(data)
        return path

    def write_wav(self, name, samples, sample_rate=SAMPLE_RATE, channel_count=1):
        with wave.open(str(self.write_file(name, b"")), "wb") as file:
            file.setparams((channel_count, 2, sample_rate, 0, "NONE", ""))
            file.writeframes(struct.pack(f"<{len(samples)}h", *samples))

    def commit_files(self):
        self.run_git("add", ".")
        self.run_git("commit", "--quiet", "--allow-empty", "--no-gpg-sign", "--message", "Update")
        return self.run_git("rev-parse", "HEAD")

    def write_manifest(self, *rows):
        defaults = DEFAULT_CELLS | {"commit": self.commit_files()}
        lines = [defaults.keys(), *((defaults | row).values() for row in rows)]
        self.manifest.write_text("".join("\t".join(cells) + "\n" for cells in lines))

    def run_download(self, *options, **kwargs):
        source_options = ["--manifest", self.manifest, "--url", "remote", "--python", PYTHON]
        return self.run_recipe("default-model", "--download", *source_options, *options, **kwargs)

    def build_corpus(self, *options):
        """Returns the rows of CREDITS.tsv by origin file, each with its samples."""
        result = self.run_download("--stop-stage", "0", *options)
        self.corpus = Path(result.stderr.partition("The corpus is ")[2].splitlines()[0])
        recordings = defaultdict(list)
        for row in read_rows(self.corpus / "CREDITS.tsv", "\t"):
            samples = read_samples(self.corpus / row["class"] / row["source"] / f"{row['id']}.wav")
            recordings[row["origin"].removeprefix("owner/audio: ")].append(row | {"pcm": samples})
        return dict(recordings)

    def test_model_is_trained_on_the_downloaded_corpus(self):
        rows = []
        for index, name in enumerate(SMALL_CORPUS):
            self.write_file(name, (DATA / name).read_bytes())
            class_name = name.partition("/")[0]
            vocals = "N" if class_name == "music" else "-"
            split = ("train", "test")[index % 2]
            rows.append({"pattern": name, "class": class_name, "vocals": vocals, "split": split})
        self.write_manifest(*rows)
        self.run_download("--presets=live", "--hours=0.02", "--steps=2", "--test-hours=0.01")
        self.assertTrue((self.output_directory / "live/live.gmmvad").is_file())
        results = read_rows(self.output_directory / "results.csv")
        self.assertIn("speech", {row["class"] for row in results})

    def test_files_are_selected_at_the_commit_and_converted(self):
        stereo = [sample for sample in make_tone(1, sample_rate=44_100) for _ in range(2)]
        self.write_wav("a/stereo.wav", stereo, 44_100, 2)
        self.write_wav("a/duplicate.wav", stereo, 44_100, 2)
        self.write_wav("a/silent.wav", make_silence(1))
        self.write_wav("a/large.wav", make_tone(1) * 132)
        self.write_file("a/corrupt.wav", b"not audio")
        self.write_wav("unselected.wav", make_tone(1))
        command = ["ffmpeg", "-v", "error", "-i", "unselected.wav", "a/aac.m4a"]
        subprocess.run(command, cwd=self.repository, check=True)
        self.write_manifest(
            {"pattern": "^a/", "class": "music", "vocals": "Y", "group": "name:X Y"}
        )
        self.write_wav("a/later.wav", make_tone(2))
        self.commit_files()

        recordings = self.build_corpus()
        self.assertEqual(recordings.keys(), {"a/stereo.wav", "a/aac.m4a"})
        [recording] = recordings["a/stereo.wav"]
        errors = [abs(a - b) for a, b in zip(recording["pcm"], make_tone(1), strict=True)]
        self.assertLess(max(errors[200:-200]), 10)
        annotations = (self.corpus / "music/example/ANNOTATIONS").read_text()
        self.assertIn(f"{recording['id']} example Y X_Y\n", annotations)
        [clone] = (self.output_directory / "download/repositories").iterdir()
        self.assertEqual(self.run_git(f"--git-dir={clone}", "rev-list", "--all", "--count"), "1")
        sizes = self.run_git(
            f"--git-dir={clone}", "cat-file", "--batch-all-objects", "--batch-check"
        )
        self.assertLess(max(int(line.split()[2]) for line in sizes.splitlines()), 4 << 20)

        self.run_git("config", "uploadpack.allowFilter", "false")
        expected = read_tree(self.corpus)
        self.build_corpus("--out", "unfiltered", "--nj", "1")
        self.assertEqual(read_tree(self.corpus), expected)

    def test_cap_alternates_between_groups_and_split_keeps_them_whole(self):
        for speaker in range(40):
            for take in range(3):
                self.write_wav(f"{speaker}/{take}.wav", make_tone(0.15, 200 + 3 * speaker + take))
        self.write_manifest({"group": r"path:^(\d+)/", "split": "hash", "minutes": "0.199"})
        parts = defaultdict(list)
        for path, [recording] in self.build_corpus().items():
            parts[path.partition("/")[0]].append(recording["part"])
        self.assertEqual(len(parts), 40)
        self.assertEqual(set(map(tuple, parts.values())), {("train",) * 2, ("test",) * 2})
        self.assertLess(list(parts.values()).count(["test"] * 2), 10)

    def test_excerpt_modes(self):
        self.write_wav("long.wav", make_silence(2) + make_tone(1) + make_silence(2))
        self.write_wav("song_Stem_VOX_low.wav", make_tone(2) + make_silence(3) + make_tone(1.5))
        self.write_wav("song_Stem_BASS_low.wav", make_tone(6.5, 100))
        self.write_wav("room.wav", [0] * 500 + [100, 9000] + make_tone(3, amplitude=900))
        self.write_wav("data/audio/agent/call.wav", make_tone(1) * 30)
        turns = [
            {"start_ms": start, "duration_ms": 1000, "speaker_role": role, "human_transcript": text}
            for start, role, text in [
                (2000, "agent", "hello"),
                (5000, "agent", "goodbye"),
                (15_000, "caller", "yes"),
                (25_000, "agent", "[noise]"),
            ]
        ]
        self.write_file("data/transcript/call.json", json.dumps(turns).encode())
        self.write_file("data/metadata/call.json", b'{"agent": {"speaker_id": 7}}')
        self.write_manifest(
            {"pattern": "long", "excerpt": "middle:1"},
            {"pattern": "BASS", "excerpt": "pieces:4"},
            {"pattern": "VOX", "excerpt": "active:30"},
            {"pattern": "VOX", "excerpt": "stems:1", "source": "songs"},
            {"pattern": "room", "excerpt": "impulse:2"},
            {"pattern": "agent", "excerpt": "turns:16", "group": "harper-valley"},
        )
        recordings = self.build_corpus()
        durations = {
            path: [float(row["seconds"]) for row in rows] for path, rows in recordings.items()
        }
        expected = {
            "long.wav": [1],
            "song_Stem_BASS_low.wav": [3.25, 3.25],
            "song_Stem_VOX_low.wav": [2.1, 1.6] + [0.93] * 4,
            "room.wav": [2],
            "data/audio/agent/call.wav": [5.4],
        }
        self.assertEqual(durations, expected)
        self.assertEqual(list(recordings["long.wav"][0]["pcm"]), make_tone(1))
        self.assertGreater(max(recordings["song_Stem_VOX_low.wav"][2]["pcm"]), 15_000)
        self.assertEqual(recordings["room.wav"][0]["pcm"][0], 32767)
        self.assertEqual(recordings["data/audio/agent/call.wav"][0]["group"], "owner/audio:7")

    def test_teachers_label_speech_and_screen_negatives(self):
        generator = random.Random(0)
        noise = [round(generator.gauss(0, 300)) for _ in range(SAMPLE_RATE)]
        self.write_wav("speech.wav", make_silence(1) + decode_speech() + make_silence(1))
        self.write_wav("high.wav", decode_speech("-af", "aresample=16000,asetrate=44000"))
        self.write_wav("noise.wav", noise)
        self.write_manifest(
            {"pattern": "speech|noise", "class": "speech", "method": "label"},
            {"pattern": "speech|noise", "method": "screen-speech"},
            {"class": "vocalization", "method": "screen-adult-speech"},
        )
        recordings = self.build_corpus()
        classes = {path: [row["class"] for row in rows] for path, rows in recordings.items()}
        expected = {
            "speech.wav": ["speech"],
            "noise.wav": ["noise", "vocalization"],
            "high.wav": ["vocalization"],
        }
        self.assertEqual(classes, expected)
        [speech] = recordings["speech.wav"]
        self.assertIn("model-labelled by Silero", speech["credit"])
        spans = read_rows(self.corpus / "activity.csv")
        self.assertEqual({(row["file"], row["label"]) for row in spans}, {(speech["id"], "speech")})
        self.assertTrue(0.9 < float(spans[0]["start"]) < float(spans[-1]["end"]) < 4.2, spans)
        self.assertGreater(sum(float(row["end"]) - float(row["start"]) for row in spans), 1.5)

    def test_failed_build_has_no_corpus_and_resumes(self):
        self.write_wav("first.wav", make_tone(1))
        self.write_wav("second.wav", make_tone(2))
        self.write_manifest({"pattern": "first"}, {"pattern": "absent", "source": "other"})
        result = self.run_download("--nj", "1", expect_failure=True)
        self.assertIn("owner/audio: no usable file matches absent", result.stderr)
        self.assertEqual(list(self.output_directory.rglob("CREDITS.tsv")), [])

        self.repository.rename(self.directory / "moved")
        self.manifest.write_text(self.manifest.read_text().replace("absent", "second"))
        self.assertEqual(self.build_corpus().keys(), {"first.wav", "second.wav"})
        log = (self.output_directory / "log/corpus.log").read_text()
        self.assertIn("other from owner/audio", log)
        self.assertNotIn("example from owner/audio", log)
        self.assertIn("stage 0 (corpus): up to date", self.run_download("--stop-stage=0").stderr)

    def test_invalid_manifests_are_rejected(self):
        self.write_wav("tone.wav", make_tone(1))
        for rows, message in [
            ([{}, {"class": "birds"}], "sources.tsv: line 3: class is 'birds'"),
            ([{"repository": "../audio"}], "line 2: repository is '../audio'"),
            ([{"commit": "1" * 40}], "git fetch"),
            ([{}, {"source": "other", "split": "test"}], "is in train and test"),
        ]:
            with self.subTest(message):
                self.write_manifest(*rows)
                self.assertIn(message, self.run_download(expect_failure=True).stderr)

    def test_committed_manifest_is_valid(self):
        # Every row is validated before the first clone, which fails in the local directory.
        self.manifest = RECIPE / "conf/sources.tsv"
        repository = read_rows(self.manifest, "\t")[0]["repository"]
        result = self.run_download(expect_failure=True)
        self.assertIn(f"{repository}' does not appear to be a git repository", result.stderr)
