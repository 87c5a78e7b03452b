"""recipes/common/setup.sh on a simulated fresh machine, with mocks for all installers."""

import os
import pty
import shutil
import subprocess

from support import ROOT, RecipeTestCase, write_script

SYSTEM_PROGRAMS = "bash cat chmod cut dirname env mkdir mktemp realpath rm sed sha256sum sort uname"
RUSTUP_INIT = '#!/bin/sh\necho 1.200.0 > "$HOME/version"\n'
CURL = """\
case $* in
  *.sha256) sha256sum < "$HOME/checksum-source" ;;
  *) while [ "$1" != --output ]; do shift; done; cat "$HOME/rustup-init" > "$2" ;;
esac"""


class SetupTest(RecipeTestCase):
    def setUp(self):
        super().setUp()
        self.bin_directory = self.directory / "bin"
        self.bin_directory.mkdir()
        for name in SYSTEM_PROGRAMS.split():
            (self.bin_directory / name).symlink_to(shutil.which(name))
        self.call_log = self.directory / "calls"
        self.version_file = self.directory / "version"
        self.version_file.write_text("1.200.0")
        for name in ("rustup-init", "checksum-source"):
            (self.directory / name).write_text(RUSTUP_INIT)
        write_script(self.directory / "target/release/gmmvad", "")
        self.set_user_id(1000)
        for name in ("apt-get", "cargo", "cc"):
            self.add_mock(name)
        self.add_mock("sudo", '[ "$1" != -n ] || shift; [ "$1" = true ] || exec "$@"')
        self.add_mock("curl", CURL)
        write_script(self.bin_directory / "rustc", 'echo "rustc $(cat "$HOME/version") (0 0)"')

    def set_user_id(self, user_id):
        write_script(self.bin_directory / "id", f"echo {user_id}")

    def add_mock(self, name, script=""):
        write_script(self.bin_directory / name, f'echo "{name} $*" >> "$HOME/calls"\n{script}')

    def run_setup(self, command, answer=None, expect_failure=False, **variables):
        """Returns stderr and the mocks' calls. With `answer`, stdin and stderr are a terminal."""
        self.call_log.write_text("")
        script = f'set -euo pipefail; source "$0"; {command}'
        variables |= {"PATH": str(self.bin_directory), "HOME": self.directory}
        controller, terminal = pty.openpty()
        self.addCleanup(os.close, controller)
        self.addCleanup(os.close, terminal)
        os.write(controller, (answer or "").encode())
        result = subprocess.run(
            ["bash", "-c", script, ROOT / "recipes/common/setup.sh"],
            env=variables | {"CARGO_TARGET_DIR": self.directory / "target"},
            stdin=terminal if answer else subprocess.DEVNULL,
            stderr=terminal if answer else subprocess.PIPE,
            text=True,
            timeout=60,
        )
        messages = os.read(controller, 4096).decode() if answer else result.stderr
        self.assertEqual(result.returncode != 0, expect_failure, messages)
        return messages, self.call_log.read_text()

    def assert_built_without_openblas(self, messages, calls):
        self.assertIn("continuing without OpenBLAS", messages)
        self.assertIn("cargo build --release --locked --manifest-path", calls)
        self.assertNotIn("apt-get", calls)

    def test_root_without_terminal_installs_everything(self):
        self.set_user_id(0)
        (self.bin_directory / "cc").unlink()
        self.version_file.write_text("1.63.0")
        messages, calls = self.run_setup("require_gmmvad")
        self.assertIn("Installing build-essential pkg-config libopenblas-dev with apt", messages)
        self.assertIn("Installing Rust", messages)
        self.assertIn("recommends build-essential pkg-config libopenblas-dev\n", calls)
        self.assertIn("--features openblas", calls)
        self.assertNotIn("sudo", calls)
        self.assertEqual(self.version_file.read_text(), "1.200.0\n")

    def test_user_without_terminal_never_calls_sudo(self):
        messages, calls = self.run_setup("require_gmmvad")
        self.assert_built_without_openblas(messages, calls)
        self.assertNotIn("sudo", calls)

    def test_environment_variable_gives_consent(self):
        _, calls = self.run_setup("require_gmmvad", GMMVAD_INSTALL="yes")
        self.assertRegex(calls, "sudo -n .*apt-get install .*recommends pkg-config libopenblas-dev")
        self.assertIn("--features openblas", calls)

    def test_environment_variable_denies_consent_for_root(self):
        self.set_user_id(0)
        self.assert_built_without_openblas(*self.run_setup("require_gmmvad", GMMVAD_INSTALL="no"))

    def test_invalid_environment_variable_is_rejected(self):
        messages, _ = self.run_setup("true", expect_failure=True, GMMVAD_INSTALL="never")
        self.assertIn("expected yes or no, got never", messages)

    def test_terminal_prompts_every_user(self):
        for user_id in (0, 1000):
            self.set_user_id(user_id)
            messages, calls = self.run_setup("require_gmmvad", answer="y\n")
            self.assertRegex(messages, r"Install pkg-config libopenblas-dev with .*\? \[y/N\]")
            self.assertIn("apt-get install", calls)
            self.assertEqual("sudo" in calls, user_id != 0)
            for answer in ("n\n", "\n"):
                self.assert_built_without_openblas(*self.run_setup("require_gmmvad", answer))

    def test_failing_or_missing_sudo_builds_without_openblas(self):
        self.add_mock("sudo", "exit 1")
        self.assert_built_without_openblas(*self.run_setup("require_gmmvad", answer="y\n"))
        (self.bin_directory / "sudo").unlink()
        self.assert_built_without_openblas(*self.run_setup("require_gmmvad"))

    def test_missing_compiler_is_an_error_that_lists_packages(self):
        for removed_program, expected in (("cc", "as root, run"), ("apt-get", "equivalents")):
            (self.bin_directory / removed_program).unlink()
            messages, calls = self.run_setup("require_gmmvad", expect_failure=True)
            self.assertRegex(messages, f"error: .*{expected}.*build-essential")
            self.assertEqual(calls, "")

    def test_current_rust_is_not_reinstalled(self):
        self.assertEqual(self.run_setup("require_rust", GMMVAD_INSTALL="yes"), ("", ""))

    def test_rust_is_installed_only_with_consent(self):
        self.add_mock("pkg-config")
        self.version_file.write_text("1.63.0")
        for answer in (None, "n\n"):
            messages, calls = self.run_setup("require_rust", answer, expect_failure=True)
            self.assertIn("Not installing Rust", messages)
            self.assertEqual(calls, "")
        self.run_setup("require_rust", answer="y\ny\n")
        self.assertEqual(self.version_file.read_text(), "1.200.0\n")

    def test_rustup_toolchain_is_installed_only_with_consent(self):
        self.version_file.write_text("1.63.0")
        self.add_mock("rustup", '[ "$2" != install ] || echo 1.200.0 > "$HOME/version"')
        self.assertNotIn("install", self.run_setup("require_rust", expect_failure=True)[1])
        self.assertIn("rustup toolchain install", self.run_setup("require_rust", answer="y\n")[1])

    def test_corrupt_rustup_init_is_not_executed(self):
        self.version_file.write_text("1.63.0")
        (self.directory / "checksum-source").write_text("other content")
        messages, _ = self.run_setup("require_rust", expect_failure=True, GMMVAD_INSTALL="yes")
        self.assertIn("SHA-256", messages)
        self.assertEqual(self.version_file.read_text(), "1.63.0")
        self.assertEqual(list(self.directory.glob("target/rustup*")), [])

    def test_python_environment_is_announced_and_can_be_declined(self):
        self.add_mock("python3")
        write_script(self.directory / "target/python/lint/bin/python", 'echo "$*" >> "$HOME/calls"')
        command = f'prepare_python_environment lint "{ROOT}/.ci/requirements.txt" > /dev/null'
        self.assertEqual(self.run_setup(command, answer="n\n", expect_failure=True)[1], "")
        messages, calls = self.run_setup(command)
        self.assertIn("Installing the Python packages", messages)
        self.assertIn("pip install", calls)
        self.assertEqual(self.run_setup(command), ("", ""))
