"""The size limit, the credits and the train/test split of the demonstration data."""

import unittest

from support import DATA, read_rows


class DataTest(unittest.TestCase):
    def setUp(self):
        self.rows = read_rows(DATA / "CREDITS.tsv", "\t")

    def test_total_size_is_at_most_5_mb(self):
        sizes = [path.stat().st_size for path in DATA.rglob("*") if path.is_file()]
        self.assertLessEqual(sum(sizes), 5_000_000)

    def test_every_recording_is_credited(self):
        credited = {
            DATA / row["class"] / row["source"] / f"{row['id']}.ogg"
            for row in self.rows
            if row["licence"] and row["credit"]
        }
        self.assertEqual(credited, set(DATA.rglob("*.ogg")))

    def test_train_and_test_groups_are_disjoint(self):
        for name in ("speech", "music", "noise"):
            train, test = (
                {row["group"] for row in self.rows if (row["class"], row["part"]) == (name, part)}
                for part in ("train", "test")
            )
            self.assertGreater(min(len(train), len(test)), 1)
            self.assertFalse(train & test)
