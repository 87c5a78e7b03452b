"""recipes/musan with --cmd: as local jobs, and on a real Slurm."""

import os
import re
import subprocess
import unittest

from slurm import start_private_slurm
from support import DATA, ROOT, RecipeTestCase, copy_corpus

JOBS = ROOT / "recipes/common/jobs.sh"
PRESET = """\
subsample = 1
[em]
components = 2
iterations = 2
[features.deltas]
delta-order = 1
"""
# Fails the second job of the second iteration while a file named "broken" exists.
FLAKY_LAUNCHER = """\
#!/bin/bash
echo "$1 $5" >> launched
if [[ -e broken && $2 == */2.SHARD_NUMBER.log ]]; then
  exec "{jobs}" local "$1" "$2" sh -c '[ SHARD_NUMBER != 2 ] && exec "$@"' sh "${{@:3}}"
fi
exec "{jobs}" local "$@"
"""


class JobsTest(RecipeTestCase):
    def setUp(self):
        super().setUp()
        (self.directory / "small.toml").write_text(PRESET)
        corpus = copy_corpus(self.directory / "my corpus")
        # Speech fills more than one block of frames, so that more than one job has statistics.
        speech = sorted((DATA / "speech/asterisk").glob("*.ogg"))[:12]
        copy_corpus(corpus, [path.relative_to(DATA) for path in speech])

    def run_musan(self, *options, **kwargs):
        base_options = ["--corpus", "my corpus", "--components", "1,3", "--preset", "small.toml"]
        return self.run_recipe("musan", *base_options, *options, **kwargs)

    def read_likelihoods(self, out):
        logs = "".join((out / f"log/{stage}.log").read_text() for stage in ("sweep", "model"))
        matches = re.findall(r"(\w+ K=\d+ iteration \d+): log-likelihood (\S+)", logs)
        return {step: float(value) for step, value in matches}

    def assert_same_as_threads(self):
        self.run_musan("--out", "threads")
        threads_directory = self.directory / "threads"
        actual, expected = (
            self.read_likelihoods(self.output_directory),
            self.read_likelihoods(threads_directory),
        )
        self.assertEqual((len(actual), actual.keys()), (14, expected.keys()))
        for step, value in expected.items():
            self.assertAlmostEqual(actual[step], value, delta=0.001, msg=step)
        for name in ("results.csv", "vad.csv", "vad/gmm.csv"):
            self.assertEqual(
                (self.output_directory / name).read_text(),
                (threads_directory / name).read_text(),
                name,
            )

    def test_local_jobs_match_threads(self):
        self.run_musan("--cmd", "local", "--nj", "3")
        self.assert_same_as_threads()

    def test_failed_job_reports_log_and_rerun_skips_completed_jobs(self):
        launcher, launch_log = self.directory / "flaky", self.directory / "launched"
        launcher.write_text(FLAKY_LAUNCHER.format(jobs=JOBS))
        launcher.chmod(0o755)
        options = ["--cmd", "./flaky", "--nj", "3", "--stop-stage", "1"]
        (self.directory / "broken").touch()
        messages = self.run_musan(*options, expect_failure=True).stderr
        log = re.search(r"job 2 failed; its log is (.*)", messages)[1]
        self.assertIn("exit status 1", (self.directory / log).read_text())
        self.assertFalse((self.output_directory / "sweep").exists())

        (self.directory / "broken").unlink()
        launch_log.unlink()
        self.run_musan(*options)
        # The one recording of music is assigned to the last job.
        speech, music = ["2:2 accumulate"], ["3:3 features", "1:3 accumulate", "1:3 accumulate"]
        self.assertEqual(re.findall("=(.*)", launch_log.read_text()), speech + music)

    @unittest.skipUnless(os.environ.get("GMMVAD_TEST_SLURM"), "GMMVAD_TEST_SLURM is not set")
    def test_slurm_jobs_match_threads(self):
        def run_jobs(*words):
            command = [JOBS, "slurm", *words]
            return subprocess.run(command, cwd=self.directory, capture_output=True, text=True)

        with start_private_slurm() as completion_log:
            self.run_musan("--cmd", "slurm --partition=short", "--nj", "2")
            self.assertGreaterEqual(completion_log.read_text().count("JobState=COMPLETED"), 20)
            failed = run_jobs("JOB=1:2", "100%/JOB.log", "test", "JOB", "=", "1")
            self.assertIn("job 2 failed; its log is 100%/2.log", failed.stderr)
            split = run_jobs("JOB=1:7", "100%/JOB.log", "echo", "result JOB")
            self.assertEqual(split.returncode, 0, split.stderr)
            self.assertIn("\nresult 7\n", (self.directory / "100%/7.log").read_text())
            rejected = run_jobs("--partition=absent", "JOB=1:1", "JOB.log", "true")
            self.assertIn("job 1 did not start", rejected.stderr)
            self.assertEqual((failed.returncode, rejected.returncode), (1, 1))
        self.assert_same_as_threads()
