"""recipes/musan, and through it the stages and options that all recipes share."""

import os
import re
import shutil
import subprocess
from unittest import mock

from support import DATA, GMMVAD, ROOT, RecipeTestCase, copy_corpus, read_rows, write_script

ALL_STAGES = ["sweep", "model", "joined", "vad", "results"]


def get_executed_stages(result):
    return re.findall(r"stage \d \((\w+)\): running", result.stderr)


class MusanTest(RecipeTestCase):
    def setUp(self):
        super().setUp()
        self.corpus = copy_corpus(self.directory / "my corpus")
        # Few dimensions and Gaussians let 20 seconds of a class train quickly.
        self.preset = self.directory / "small.toml"
        self.preset.write_text("[em]\ncomponents = 2\n[features.deltas]\ndelta-order = 1\n")

    def run_musan(self, *options, **kwargs):
        base_options = ["--corpus", "my corpus", "--components", "2", "--preset", "small.toml"]
        return self.run_recipe("musan", *base_options, *options, **kwargs)

    def test_demonstration_writes_eer_and_f1_tables(self):
        result = self.run_recipe("musan", "--components", "4,8")
        for expected_text in ("small demonstration", "K=8", "made by construction"):
            self.assertIn(expected_text, result.stdout)
        eers = {
            row["k"]: float(row["eer"]) for row in read_rows(self.output_directory / "results.csv")
        }
        self.assertEqual(list(eers), ["4", "8"])
        self.assertLess(max(eers.values()), 10)
        f1 = {
            row["system"]: float(row["f1"]) for row in read_rows(self.output_directory / "vad.csv")
        }
        self.assertGreater(f1["GMM + energy"], f1["energy"] + 15)
        self.assertIn("<svg", (self.output_directory / "report.html").read_text())

    def test_results_contain_no_absolute_paths(self):
        self.run_musan("--note", "Not MUSAN.")
        self.assertIn("Not MUSAN.", (self.output_directory / "RESULTS.md").read_text())
        for name in ("RESULTS.md", "results.csv", "vad.csv", "report.html"):
            text = (self.output_directory / name).read_text()
            self.assertNotIn(str(self.directory), text)
            self.assertNotIn(str(ROOT), text)

    def test_stage_reruns_only_when_dependency_changes(self):
        self.assertEqual(get_executed_stages(self.run_musan()), ALL_STAGES)
        self.assertEqual(get_executed_stages(self.run_musan("--nj", "1")), ["results"])
        self.assertEqual(get_executed_stages(self.run_musan("--stage", "4")), ["vad", "results"])

        (self.output_directory / "vad/f1.md").unlink()
        self.assertEqual(get_executed_stages(self.run_musan()), ["vad", "results"])
        self.assertEqual(
            get_executed_stages(self.run_musan("--components=3")), ["sweep", "results"]
        )
        self.assertEqual(
            [row["k"] for row in read_rows(self.output_directory / "results.csv")], ["3"]
        )

        self.preset.write_text(self.preset.read_text().replace("= 2", "= 3"))
        self.assertEqual(
            get_executed_stages(self.run_musan()), ["sweep", "model", "vad", "results"]
        )
        shutil.copy(DATA / "speech/asterisk/speech-asterisk-0001.ogg", self.corpus / "speech")
        self.assertEqual(get_executed_stages(self.run_musan("--stage", "4")), ALL_STAGES)

        wrapper = write_script(self.directory / "other gmmvad", f'exec "{GMMVAD}" "$@"')
        self.assertEqual(get_executed_stages(self.run_musan(binary=wrapper)), ALL_STAGES)

    def test_audio_in_wav_scp_is_a_stage_dependency(self):
        for name in ("speech", "music", "noise"):
            (self.directory / "kaldi" / name).mkdir(parents=True)
            files = sorted((self.corpus / name).rglob("*.ogg"))
            lines = (f"{path.stem} {path.relative_to(self.directory)}\n" for path in files)
            (self.directory / "kaldi" / name / "wav.scp").write_text("".join(lines))
        options = ["--corpus", "kaldi", "--components", "1", "--stop-stage", "1"]
        self.assertEqual(get_executed_stages(self.run_recipe("musan", *options)), ["sweep"])
        self.assertEqual(get_executed_stages(self.run_recipe("musan", *options)), [])
        os.utime(files[0], (0, 0))
        self.assertEqual(get_executed_stages(self.run_recipe("musan", *options)), ["sweep"])

    def test_second_corpus_adds_row_and_test_set_disables_holdout(self):
        copy_corpus(self.directory / "second")
        held_out = [
            "speech/asterisk/speech-asterisk-0023.ogg",
            "music/hyperrogue/music-hyperrogue-0005.ogg",
        ]
        copy_corpus(self.directory / "clips", held_out)
        self.run_musan("--corpus", "second", "--test", "clips")
        rows = [
            (row["corpus"], row["test"]) for row in read_rows(self.output_directory / "results.csv")
        ]
        self.assertEqual(rows, [("my corpus", "clips"), ("second", "clips")])
        self.assertIn("speech: 2 recordings", (self.output_directory / "log/model.log").read_text())

        shutil.copytree(self.output_directory / "joined", self.directory / "labelled")
        result = self.run_musan("--corpus", "second", "--test", "clips", "--vad-test", "labelled")
        self.assertEqual(get_executed_stages(result), ["vad", "results"])
        self.assertIn("segments of labelled", result.stdout)

    def read_outputs(self):
        paths = (path for path in self.output_directory.rglob("*") if path.is_file())
        excluded = {"log", "cache", ".musan-stages"}
        return {
            path: path.read_bytes()
            for path in paths
            if path.relative_to(self.output_directory).parts[0] not in excluded
        }

    def test_results_record_version_and_seed(self):
        self.preset.write_text("[em]\ncomponents = 1\nseed = 17\n")
        self.run_musan()
        version = subprocess.check_output([GMMVAD, "--version"], text=True).splitlines()[0]
        for name in ("RESULTS.md", "report.html"):
            self.assertIn(
                f"{version} with seed 17 for training", (self.output_directory / name).read_text()
            )

    def test_invalid_preset_keeps_previous_outputs(self):
        self.run_musan()
        expected = self.read_outputs()
        self.assertIn(
            "--preset: musna", self.run_musan("--preset", "musna", expect_failure=True).stderr
        )
        self.assertEqual(self.read_outputs(), expected)

    def test_failed_or_interrupted_run_keeps_previous_outputs_and_resumes(self):
        binary = write_script(
            self.directory / "faulty gmmvad",
            f'[[ $3 != "${{FAULTY_COMMAND:-none}}" ]] || eval "$FAULT"\nexec "{GMMVAD}" "$@"',
        )
        self.run_musan(binary=binary)
        expected = self.read_outputs()
        self.preset.write_text(self.preset.read_text().replace("= 2", "= 1"))
        options = ["--components", "1"]
        for command, fault, expected_stages in [
            ("train", "kill -TERM 0", ["sweep", "model"]),
            ("detect", "kill -KILL 0", ["model", "vad"]),
            ("report", "exit 1", ["vad", "results"]),
        ]:
            with mock.patch.dict(os.environ, FAULTY_COMMAND=command, FAULT=fault):
                result = self.run_musan(*options, binary=binary, expect_failure=True)
            self.assertEqual(get_executed_stages(result), expected_stages)
            self.assertEqual(self.read_outputs(), expected)
        self.assertIn(f"failed; its log is {self.output_directory}/log/results.log", result.stderr)

        self.assertEqual(get_executed_stages(self.run_musan(*options, binary=binary)), ["results"])
        actual = self.read_outputs()
        self.assertEqual(actual.keys(), expected.keys())
        for name in ("results.csv", "sweep/eer.csv", "model/vad.gmmvad"):
            self.assertNotEqual(
                actual[self.output_directory / name], expected[self.output_directory / name], name
            )
        self.assertEqual(get_executed_stages(self.run_musan(*options, binary=binary)), ["results"])

    def test_stop_stage_commits_its_stages_and_keeps_previous_results(self):
        self.run_musan()
        result = self.run_musan("--components", "1", "--stop-stage", "1")
        self.assertIn("from an earlier run than sweep", result.stderr)
        self.assertEqual(read_rows(self.output_directory / "sweep/eer.csv")[0]["k"], "1")
        self.assertEqual(read_rows(self.output_directory / "results.csv")[0]["k"], "2")
        self.assertEqual(get_executed_stages(self.run_musan("--components", "1")), ["results"])

    def test_foreign_files_are_not_overwritten(self):
        for name in ("log/sweep.log", "results.csv", "sweep/foreign.txt"):
            foreign_file = self.output_directory / name
            foreign_file.parent.mkdir(parents=True, exist_ok=True)
            foreign_file.write_text("user data")
            self.assertIn("not created by this recipe", self.run_musan(expect_failure=True).stderr)
            self.assertEqual(foreign_file.read_text(), "user data")
            shutil.rmtree(self.output_directory)

        self.run_musan()
        for name in ("model/foreign.txt", "RESULTS.md"):
            (self.output_directory / name).write_text("user data")
            self.assertIn(name, self.run_musan("--stage", "2", expect_failure=True).stderr)
            self.assertEqual((self.output_directory / name).read_text(), "user data")

    def test_invalid_options_are_rejected_before_output_is_created(self):
        for options, expected_message in [
            (["--nonsense"], "unknown option --nonsense"),
            (["--test"], "--test needs a value"),
            (["--test", "absent"], "absent is not a directory"),
            (["--test", "my corpus"], "overlaps the corpus"),
            (["--stage", "two"], "expected an integer"),
            (["--out", "my corpus/exp"], "inside the input"),
        ]:
            self.assertIn(expected_message, self.run_musan(*options, expect_failure=True).stderr)
        self.assertFalse(self.output_directory.exists())
