"""recipes/default-model."""

from support import RecipeTestCase, read_rows


class DefaultModelTest(RecipeTestCase):
    def test_both_models_are_trained_and_scored(self):
        result = self.run_recipe(
            "default-model", "--hours", "0.3", "--steps", "60", "--test-hours", "0.05"
        )
        self.assertIn("small demonstration", result.stdout)
        self.assertIn("seed 0 for training live, seed 1 for the test scenes", result.stdout)
        rows = [
            row
            for row in read_rows(self.output_directory / "results.csv")
            if row["class"] == "speech"
        ]
        self.assertEqual([row["system"] for row in rows], ["default", "live"])
        for row in rows:
            self.assertLess(float(row["eer"]), 35)
            self.assertTrue(
                (self.output_directory / row["system"] / f"{row['system']}.gmmvad").is_file()
            )
