"""recipes/singing, recipes/tagging and recipes/birdsong, on the real data."""

import unittest

from support import SHARED, RecipeTestCase, read_rows


@unittest.skipUnless(SHARED.is_dir(), "needs ../shared")
class CustomClassesTest(RecipeTestCase):
    def compute_results(self, recipe, corpus, *options):
        result = self.run_recipe(recipe, "--corpus", SHARED / "audio/dev" / corpus, *options)
        self.assertRegex(result.stdout, r"gmmvad \S+ with seed 0 for training")
        rows = read_rows(self.output_directory / "results.csv")
        return {(row["measure"], row["system"]): float(row["value"]) for row in rows}

    def test_singing(self):
        results = self.compute_results("singing", "radio/music")
        self.assertAlmostEqual(results["sung_share", "training"], 47.4, delta=0.05)
        self.assertGreaterEqual(results["accuracy", "singing"], 75)
        self.assertGreater(results["accuracy", "singing"], results["accuracy", "baseline"])
        self.assertEqual(len(list((self.output_directory / "examples/pictures").glob("*.png"))), 41)
        self.assertTrue(list((self.output_directory / "examples/sung").glob("*.wav")))
        for row in read_rows(self.output_directory / "examples/sung.csv"):
            self.assertTrue((self.output_directory / "examples" / row["output"]).is_file(), row)

    def test_tagging(self):
        results = self.compute_results("tagging", "esc10", "--hours", "0.2", "--test-hours", "0.05")
        self.assertGreaterEqual(results["clip_accuracy", "tagging"], 86)
        self.assertGreaterEqual(results["clip_map_at_3", "tagging"], 0.91)
        # Twelve minutes of scenes give low recall. Chance precision is about 1 in 8.
        self.assertGreater(results["scene_precision", "overlapping"], 30)
        self.assertGreater(results["scene_f1", "exclusive"], 30)

    def test_birdsong(self):
        results = self.compute_results("birdsong", "birdsong")
        self.assertGreaterEqual(results["sung_f1", "birdsong"], 97)
        self.assertGreater(results["sung_f1", "birdsong"], results["sung_f1", "energy-threshold"])
        self.assertGreater(
            results["syllable_f1", "birdsong"], results["syllable_f1", "one-gaussian"]
        )
        self.assertGreater(results["nmi", "clusters"], 0.75)
