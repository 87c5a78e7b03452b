"""recipes/speaker."""

from support import RecipeTestCase, read_rows


class SpeakerTest(RecipeTestCase):
    def test_models_are_compared_with_external_segments(self):
        # One second of two of the four test recordings, in each condition.
        recording_ids = [f"ivrvoice-{half}{suffix}" for half in "ab" for suffix in ("", "-noisy")]
        (self.directory / "other.segments").write_text(
            "".join(f"{recording_id}-1 {recording_id} 8 9\n" for recording_id in recording_ids)
        )
        options = ["--seconds", "all,1", "--segments", "other.segments"]
        result = self.run_recipe("speaker", *options)
        self.assertIn("small demonstration", result.stdout)
        self.assertRegex(result.stdout, r"gmmvad \S+ with seed 0 for training")
        self.assertIn("2 of 4 utterances have no speech", result.stderr)

        rows = read_rows(self.output_directory / "results.csv")
        results = {
            (row["condition"], row["scoring"], row["vad"], row["seconds"]): row for row in rows
        }
        self.assertEqual(len(results), 2 * 2 * 4 * 2)
        self.assertLess(float(results["test", "cosine", "energy", "all"]["eer"]), 30)
        self.assertEqual(results["test-noisy", "plda", "other", "1"]["without_speech"], "2")
        self.assertEqual(results["test-noisy", "plda", "default", "1"]["without_speech"], "0")

        # No speaker is in both training and enrolment.
        train, enrol = (
            set((self.output_directory / "data" / name / "utt2spk").read_text().split()[1::2])
            for name in ("train", "enrol")
        )
        self.assertEqual(train & {name[:-2] for name in enrol}, set())

        self.output_directory.joinpath("data").rename(self.directory / "data")
        self.run_recipe(
            "speaker",
            "--data",
            "data",
            "--vads",
            "energy",
            "--seconds",
            "2",
            "--components",
            "4",
            "--ivector-dim",
            "4",
        )
        self.assertEqual(len(read_rows(self.output_directory / "results.csv")), 4)
