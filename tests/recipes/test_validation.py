"""Every recipe rejects an invalid option value before it creates its output directory."""

from support import DATA, RecipeTestCase

# Each case lists the invalid option last.
SHARED_CASES = [["--nj", "0"], ["--nj", "2000"], ["--stage", "9"], ["--out", "invalid.toml"]]
SHARED_CASES += [["--stop-stage", "1", "--stage", "2"], ["--corpus", "absent"]]
PRESET_CASES = [["--preset", "musna"], ["--preset", "invalid.toml"]]
LAUNCHER_CASES = [["--cmd", value] for value in ("slrum -p short", "local -x", "run.pl 'x")]


class ValidationTest(RecipeTestCase):
    def setUp(self):
        super().setUp()
        (self.directory / "invalid.toml").write_text("[em]\ncomponents = 0\n")
        (self.directory / "empty").mkdir()
        (self.directory / "corpus").mkdir()
        for name in ("train.txt", "test.txt", "clips.csv"):
            (self.directory / "corpus" / name).touch()

    def assert_rejected(self, recipe, valid_options, cases):
        for options in SHARED_CASES + cases:
            with self.subTest(options):
                result = self.run_recipe(recipe, *valid_options, *options, expect_failure=True)
                self.assertIn(f"error: {options[-2]}", result.stderr)
                self.assertFalse(self.output_directory.exists())

    def test_musan(self):
        cases = [["--components", "4;8"], ["--components", "4,5000"], ["--md5", "0"]]
        cases += [["--download", "--url", "musan.tar.gz"], ["--vad-test", "absent"]]
        self.assert_rejected("musan", [], cases + PRESET_CASES + LAUNCHER_CASES)

    def test_default_model(self):
        cases = [["--presets", value] for value in ("default,lvie", "live,", "musan")]
        cases += [["--hours", "two"], ["--hours", "0"], ["--steps", "0"], ["--test-hours", "1,5"]]
        self.assert_rejected("default-model", [], cases + LAUNCHER_CASES)

    def test_speaker(self):
        cases = [["--vads", "energy,musna"], ["--vads", ","], ["--train-vad", "invalid.toml"]]
        cases += [["--segments", "absent"], ["--segments", DATA / "make.sh"], ["--seed", "-1"]]
        cases += [["--seconds", "all,0"], ["--components", "0"], ["--ivector-dim", "1"]]
        self.assert_rejected("speaker", [], [*cases, ["--data", "empty"], ["--corpus", "empty"]])

    def test_compare(self):
        cases = [["--models", "default,lvie"], ["--peers", "silero,"], ["--python", "absent"]]
        cases += [["--python", "python3", "--peers", "nonesuch"], ["--music", "absent"]]
        cases += [["--negative", "absent"], ["--positive", "absent"], ["--alter", "absent"]]
        self.assert_rejected("compare", [], cases)

    def test_singing(self):
        cases = [["--corpus", "empty"]]
        self.assert_rejected("singing", ["--corpus", "corpus"], cases + PRESET_CASES)

    def test_tagging(self):
        cases = [["--hours", "-1"], ["--test-hours", "1h"], ["--corpus", "empty"]]
        self.assert_rejected("tagging", ["--corpus", "corpus"], cases + PRESET_CASES)

    def test_birdsong(self):
        cases = [["--train-files", "0"], ["--train-files", "2"], ["--clusters", "0"]]
        valid_options = ["--corpus", "corpus", "--train-files", "1"]
        cases += [["--corpus", "empty"]]
        self.assert_rejected("birdsong", valid_options, cases + PRESET_CASES)
