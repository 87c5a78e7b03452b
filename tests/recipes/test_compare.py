"""recipes/compare. With the shared data, tests/run.sh installs the peers beforehand."""

import json
import math
import re
import subprocess
import sys
import unittest
import wave
from array import array
from itertools import pairwise
from unittest import mock

from support import DATA, GMMVAD, ROOT, SHARED, RecipeTestCase, read_rows

SPEECH = DATA / "speech/asterisk/speech-asterisk-0023.ogg"
NOISE = DATA / "noise/generated/noise-generated-0007.ogg"


def get_short_name(title):
    return re.match(r"FireRed \w+|\S+", title.removeprefix("gmmvad "))[0]


def read_samples(path):
    with wave.open(str(path)) as file:
        return array("h", file.readframes(file.getnframes()))


def compute_level_db(samples, start, end):
    excerpt = samples[round(start * 16000) : round(end * 16000)]
    return 10 * math.log10(sum(sample**2 for sample in excerpt) / len(excerpt))


def write_tone_bursts(path, bursts, duration, amplitude=8000):
    """Writes a 1 kHz tone during each (start, end) of `bursts`, and silence elsewhere."""
    samples = array("h", bytes(2 * round(duration * 16000)))
    for start, end in bursts:
        for index in range(round(start * 16000), round(end * 16000)):
            samples[index] = round(amplitude * math.sin(index * math.pi / 8))
    path.parent.mkdir(exist_ok=True)
    with wave.open(str(path), "wb") as file:
        file.setparams((1, 2, 16000, 0, "NONE", ""))
        file.writeframes(samples)


class EventDelayTest(RecipeTestCase):
    def test_event_delay_adds_look_ahead_and_segment_rules(self):
        with mock.patch("sys.path", [str(ROOT / "recipes/compare"), *sys.path]):
            from measures import SystemResults
        info = json.loads(subprocess.check_output([GMMVAD, "info", "live", "--json"]))
        info["look-ahead"] = "0.046 s"
        (self.directory / "time.json").write_text("{}")
        (self.directory / "version.txt").touch()
        # A start needs one score of 10 ms, or min-speech rounded up to whole scores.
        for min_speech, pad, expected_delay in ((0, 0, 0.056), (0.07, 0, 0.116), (0.095, 1, 1.146)):
            info["decision"]["rules"] |= {"min-speech": min_speech, "pad": pad}
            (self.directory / "info.json").write_text(json.dumps(info))
            self.assertAlmostEqual(SystemResults(self.directory).event_delay, expected_delay)


@unittest.skipUnless(SHARED.is_dir(), "needs ../shared")
class CompareTest(RecipeTestCase):
    def run_compare(self, *options, **kwargs):
        result = self.run_recipe("compare", *options, **kwargs)
        path = self.output_directory / "results.csv"
        rows = read_rows(path) if path.exists() else []
        return result, {get_short_name(row["system"]): row for row in rows}

    def test_peer_eers_match_reference_values(self):
        meeting = SHARED / "audio/dev/meeting"
        _, rows = self.run_compare("--corpus", meeting, "--models", "energy")
        expected_eers = {"Silero": 10.0, "FireRed VAD": 11.1, "FireRed AED": 13.3, "earshot": 17.9}
        for name, eer in expected_eers.items():
            self.assertAlmostEqual(float(rows[name]["eer"]), eer, delta=0.15)
        self.assertEqual([rows[name]["eer"] for name in ("energy", "WebRTC")], ["", ""])
        speed_ratio = float(rows["earshot"]["x_real_time"]) / float(rows["Silero"]["x_real_time"])
        self.assertAlmostEqual(float(rows["earshot"]["x_silero"]) / speed_ratio, 1, delta=0.02)

    def test_demonstration_fills_every_column_that_needs_no_silero(self):
        result, rows = self.run_compare("--peers", "webrtc")
        self.assertIn("small demonstration", result.stdout)
        empty_columns = [column for column, value in rows["default"].items() if not value]
        self.assertEqual(empty_columns, ["x_silero"])
        self.assertLess(float(rows["musan"]["in_music"]), float(rows["WebRTC"]["in_music"]))
        page = (self.output_directory / "report.html").read_text()
        self.assertIn("Look-ahead", page)
        self.assertIn("<svg", page)
        for text in (page, result.stdout):
            self.assertNotIn(str(self.directory), text)

    def test_metrics_are_independent_of_audio_format(self):
        labels = "file,start,end,label\nmy talk,0,12,speech\n"
        formats = {"a": ("wav", 16000, 1), "b": ("m4a", 44100, 2), "c": ("mp3", 48000, 1)}
        options = ["--models", "musan", "--peers", "silero"]
        for name, (suffix, rate, channels) in formats.items():
            directory = self.directory / name / "my set"
            directory.mkdir(parents=True)
            (directory / "reference.csv").write_text(labels)
            for stem, source in (("my talk", SPEECH), ("hum", NOISE)):
                output_options = [
                    "-ar",
                    str(rate),
                    "-ac",
                    str(channels),
                    directory / f"{stem}.{suffix}",
                ]
                subprocess.run(["ffmpeg", "-nostdin", "-v", "error", "-i", source, *output_options])
            options += ["--corpus", directory]
        _, rows = self.run_compare(*options)
        f1s = [float(rows["Silero"][f"f1_my_set{number}"]) for number in ("", "-2", "-3")]
        self.assertGreater(min(f1s), 90)
        self.assertLess(max(f1s) - min(f1s), 1)
        self.assertAlmostEqual(float(rows["Silero"]["f1"]), sum(f1s) / 3, delta=0.011)

        directory = self.directory / "a/my set"
        segments = subprocess.check_output(
            [GMMVAD, "detect", directory, "-m", "musan", "--keep=speech"]
        )
        (self.directory / "hypothesis.csv").write_bytes(segments)
        eval_options = ["--reference", directory, "--hypothesis", self.directory / "hypothesis.csv"]
        expected_metrics = json.loads(
            subprocess.check_output([GMMVAD, "eval", *eval_options, "--json"])
        )
        f1 = 100 * expected_metrics["classes"]["speech"]["f1"]
        self.assertAlmostEqual(float(rows["musan"]["f1_my_set"]), f1, delta=0.01)

    def test_label_files_special_characters_and_empty_audio_are_scored(self):
        directory = self.directory / "set"
        directory.mkdir()
        (directory / "100%41, talk.ogg").write_bytes(SPEECH.read_bytes())
        (directory / "100%41, talk.txt").write_text("0\t12\tspeech\n")
        (directory / "hum.ogg").write_bytes(NOISE.read_bytes())
        with wave.open(str(directory / "empty.wav"), "wb") as file:
            file.setparams((1, 2, 16000, 0, "NONE", ""))
        _, rows = self.run_compare("--corpus", "set", "--models", "musan", "--peers", "silero")
        self.assertGreater(float(rows["Silero"]["f1"]), 90)
        self.assertLess(float(rows["Silero"]["eer"]), 10)

    def test_optional_sets_and_onset_delay_match_constructed_values(self):
        # The energy VAD finds exactly the bursts. The labelled onsets precede them by 0.1 s.
        write_tone_bursts(self.directory / "hall/a.wav", [(1, 2), (3, 4)], 5)
        write_tone_bursts(self.directory / "hall/b [1].wav", [(1, 4)], 5, amplitude=1000)
        labels = ["a,0.9,2", "a,2.1,2.2", "a,2.9,4", "a,4.5,4.7", "b [1],0.9,4"]
        (self.directory / "hall/reference.csv").write_text(
            "file,start,end,label\n" + "".join(f"{row},speech\n" for row in labels)
        )
        write_tone_bursts(self.directory / "quarter/a.wav", [(1, 2)], 4)
        write_tone_bursts(self.directory / "silence/a.wav", [], 1)
        for index, bursts in enumerate([[], [(0.4, 0.5)], [(0.2, 0.8)], [(0.2, 0.8)]]):
            write_tone_bursts(self.directory / f"clips/{index}.wav", bursts, 1)
        options = ["--corpus", "hall", "--alter", "hall", "--positive", "clips"]
        options += ["--negative", "quarter", "--negative", "silence"]
        result, rows = self.run_compare(*options, "--models", "energy", "--peers", "webrtc")

        energy = rows["energy"]
        self.assertAlmostEqual(float(energy["called_speech_quarter"]), 25, delta=1)
        self.assertEqual(energy["called_speech_silence"], "0.00")
        self.assertEqual(energy["clips_missed_clips"], "25.00")
        self.assertIn("f1_hall-2", energy)
        # The onset at 2.1 s follows too short a pause, and that at 4.5 s has no burst.
        self.assertEqual([energy["onsets_started"], energy["onset_delay_ms"]], ["75.00", ""])
        # The bursts start in WebRTC's frames that end at 1.02 and 3.03 s.
        self.assertEqual(rows["WebRTC"]["onset_delay_ms"], "120")
        # Of 5.6 s of labelled speech, 0.6 s has no burst.
        self.assertAlmostEqual(float(energy["frames_missed_pitch"]), 100 * 0.6 / 5.6, delta=3)
        version = subprocess.check_output([GMMVAD, "--version"], text=True)
        self.assertIn(f"vector instructions: {energy['instruction_set']}\n", version)
        for text in (result.stdout, (self.output_directory / "report.html").read_text()):
            self.assertRegex(text, r"Clips missed, clips\W+(td\W+)*25\.0")
            self.assertIn("Frames missed, low-pass", text)

        altered = self.output_directory / "altered"
        reply = read_rows(altered / "reply/reference.csv")[0]
        self.assertEqual([reply["file"], reply["start"], reply["end"]], ["a", "5.0", "7.0"])
        samples = read_samples(altered / "reply/a.wav")
        # Each talker's level is that of the labelled speech: 2 of 2.5 s, and 1.9 of 2 s, is tone.
        expected_difference_db = 30 + 10 * math.log10(2.5 / 2 * 1.9 / 2)
        difference_db = compute_level_db(samples, 1, 2) - compute_level_db(samples, 5.1, 7)
        self.assertAlmostEqual(difference_db, expected_difference_db, delta=0.2)
        samples = read_samples(altered / "pitch/a.wav")[19200:27200]
        crossing_count = sum(left < 0 <= right for left, right in pairwise(samples))
        self.assertAlmostEqual(2 * crossing_count, 1000 * 2 ** (11 / 12), delta=20)

        checksums = (self.output_directory / ".compare-stages/altered.made").read_text()
        self.run_compare(*options, "--peers=webrtc", "--stage=2", "--stop-stage=2")
        self.assertEqual(
            (self.output_directory / ".compare-stages/altered.made").read_text(), checksums
        )

    def test_error_names_unknown_system(self):
        for option in ("--models", "--peers"):
            result, _ = self.run_compare(
                "--models", "energy", option, "nonesuch", expect_failure=True
            )
            self.assertIn("nonesuch", result.stderr)
