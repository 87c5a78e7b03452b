"""recipes/common/jobs.sh slurm, with mocks for sbatch and scontrol."""

import os
import subprocess

from support import ROOT, RecipeTestCase, write_script

# Runs the array's tasks in sequence, and rejects indices from MAX_ARRAY_SIZE on, as Slurm does.
SBATCH = """\
for argument; do
  case $argument in
    --array=*) range=${argument#*=} ;;
    --output=*) output=${argument#*=} ;;
  esac
done
echo "$range" >> arrays
((${range#*-} < MAX_ARRAY_SIZE)) || exit 1
script=$(cat)
for ((index = ${range%-*}; index <= ${range#*-}; index++)); do
  { SLURM_ARRAY_TASK_ID=$index bash -c "$script"; echo epilog; } > "${output//%a/$index}" 2>&1
done"""


class SlurmRunnerTest(RecipeTestCase):
    def setUp(self):
        super().setUp()
        write_script(self.directory / "bin/sbatch", SBATCH)
        # A missing scontrol has this status, and the mock hides an installed one.
        write_script(self.directory / "bin/scontrol", "exit 127")
        self.max_array_size = 1001

    def configure_slurm(self, max_array_size, scheduler_parameters="(null)"):
        self.max_array_size = max_array_size
        lines = f"MaxArraySize     = {max_array_size}\nSchedulerParameters = {scheduler_parameters}"
        write_script(self.directory / "bin/scontrol", f"echo '{lines}'")

    def run_jobs(self, job_range, *command, expect_failure=False):
        path = f"{self.directory}/bin:{os.environ['PATH']}"
        result = subprocess.run(
            [ROOT / "recipes/common/jobs.sh", "slurm", f"JOB={job_range}", "log/JOB.log", *command],
            cwd=self.directory,
            env=os.environ | {"PATH": path, "MAX_ARRAY_SIZE": str(self.max_array_size)},
            capture_output=True,
            text=True,
        )
        self.assertEqual(result.returncode, int(expect_failure), result.stderr)
        return result.stderr

    def assert_jobs_ran(self, first, last, expected_arrays):
        self.run_jobs(f"{first}:{last}", "printf", "result JOB")
        self.assertCountEqual((self.directory / "arrays").read_text().split(), expected_arrays)
        logs = {path.name: path.read_text() for path in (self.directory / "log").iterdir()}
        self.assertEqual(len(logs), last - first + 1)
        for number in range(first, last + 1):
            self.assertIn(f"\nresult {number}\n", logs[f"{number}.log"])

    def test_missing_log_fails_although_sbatch_succeeds(self):
        write_script(self.directory / "bin/sbatch", "cat > /dev/null")
        self.assertIn("job 1 did not start", self.run_jobs("1:2", "false", expect_failure=True))

    def test_log_without_status_fails_although_sbatch_succeeds(self):
        messages = self.run_jobs("1:1", "sh", "-c", "kill -KILL $PPID", expect_failure=True)
        self.assertIn("job 1 failed; its log is log/1.log", messages)

    def test_failure_in_later_array_names_its_log(self):
        self.configure_slurm(3)
        messages = self.run_jobs("1:5", "test", "JOB", "!=", "4", expect_failure=True)
        self.assertIn("job 4 failed; its log is log/4.log", messages)

    def test_default_max_array_size_is_1001(self):
        self.assert_jobs_ran(1, 1001, ["1-1000", "1-1"])

    def test_indices_below_max_array_size_are_job_numbers(self):
        self.configure_slurm(4)
        self.assert_jobs_ran(2, 3, ["2-3"])

    def test_configured_max_array_size_splits_the_jobs(self):
        self.configure_slurm(4)
        self.assert_jobs_ran(10, 16, ["1-3", "1-3", "1-1"])

    def test_max_array_tasks_splits_the_jobs(self):
        self.configure_slurm(1001, "bf_continue,max_array_tasks=2")
        self.assert_jobs_ran(1, 3, ["1-2", "1-1"])

    def test_disabled_arrays_are_reported(self):
        self.configure_slurm(0)
        self.assertIn("MaxArraySize is 0", self.run_jobs("1:2", "true", expect_failure=True))

    def test_reversed_range_is_rejected(self):
        self.assertIn("JOB=3:2", self.run_jobs("3:2", "true", expect_failure=True))
