"""Compares `gmmvad speaker` with Kaldi's i-vector programs, on the same frames and trials.

Both train 64 Gaussians and 100 dimensions, with five iterations of the extractor, on one thread.
Kaldi's UBM is diagonal, which needs none of its fgmm programs and costs it less time; its extractor
then estimates full covariances.
"""

import argparse
import os
import tempfile
from collections import defaultdict
from collections.abc import Iterator
from pathlib import Path
from statistics import mean

import kaldiio

from harness import measure_process_time, print_table, run_command

SETS = ("train", "enrol", "test")
KALDI_FUNCTIONS = r"""
set -eo pipefail
compute_posteriors() {
  gmm-global-get-post --n=20 --min-post=0.025 diagonal.ubm ark:$1/feats.ark ark:$1/post
}
extract_ivectors() {
  ivector-extract --compute-objf-change=false final.ie ark:$1/feats.ark ark:$1/post ark:$1/raw
}
normalise_ivectors() {
  ivector-subtract-global-mean mean.vec ark:$1/raw ark:- | ivector-normalize-length ark:- ark:$1/iv
}
"""
KALDI_TRAIN = r"""
gmm-global-init-from-feats --num-gauss=64 --num-iters=20 --num-frames=128000 --num-threads=1 \
  --srand=$1 ark:train/feats.ark diagonal.ubm
gmm-global-to-fgmm diagonal.ubm full.ubm
ivector-extractor-init --ivector-dim=100 --use-weights=false full.ubm final.ie
compute_posteriors train
for iteration in 1 2 3 4 5; do
  ivector-extractor-acc-stats --num-threads=1 --compute-auxf=false final.ie \
    ark:train/feats.ark ark,s,cs:train/post sums
  ivector-extractor-est --num-threads=1 final.ie sums final.ie
done
extract_ivectors train
ivector-mean ark:train/raw mean.vec
normalise_ivectors train
ivector-compute-plda ark:train/spk2utt ark:train/iv plda
"""
KALDI_EXTRACT = "for set in enrol test; do compute_posteriors $set; extract_ivectors $set; done"
KALDI_SCORE = r"""
normalise_ivectors enrol
normalise_ivectors test
ivector-mean ark:enrol/spk2utt ark:enrol/iv ark:- ark,t:counts |
  ivector-normalize-length ark:- ark:speakers
cut -d ' ' -f 1,2 "$1" > pairs
ivector-plda-scoring --num-utts=ark:counts plda ark:speakers ark:test/iv pairs plda.txt
ivector-compute-dot-products pairs ark:speakers ark:test/iv cosine.txt
"""


def read_rows(path: Path) -> list[list[str]]:
    return [line.split() for line in path.read_text().splitlines()]


def write_speech(gmmvad: Path, data: Path, directory: Path) -> None:
    """Writes the frames that the energy VAD keeps, and the speakers' tables."""
    directory.mkdir()
    run_command(gmmvad, "features", data, "--delta-order", 2, "--output", "all.ark")
    run_command(gmmvad, "detect", data, "--model", "energy", "--vad", "vad.ark")
    voiced = dict(kaldiio.load_ark("vad.ark"))
    speech = {key: rows[voiced[key] > 0] for key, rows in kaldiio.load_ark("all.ark")}
    speech = {key: rows for key, rows in sorted(speech.items()) if len(rows)}
    kaldiio.save_ark(str(directory / "feats.ark"), speech)
    (directory / "utt2spk").write_bytes((data / "utt2spk").read_bytes())
    utterances = defaultdict(list)
    for utterance, speaker in read_rows(data / "utt2spk"):
        if utterance in speech:
            utterances[speaker].append(utterance)
    lines = (
        f"{speaker} {' '.join(utterance_ids)}\n" for speaker, utterance_ids in utterances.items()
    )
    (directory / "spk2utt").write_text("".join(lines))


def compute_eers(gmmvad: Path, trials: Path) -> list[float]:
    """Returns the EER of plda.txt and cosine.txt, which must score every trial."""
    rates = []
    for method in ("plda", "cosine"):
        scores = {(row[0], row[1]): row[2] for row in read_rows(Path(f"{method}.txt"))}
        lines = (f"{scores[speaker, test]} {label}\n" for speaker, test, label in read_rows(trials))
        Path("labelled-scores.txt").write_text("".join(lines))
        rates.append(float(run_command(gmmvad, "eer", "labelled-scores.txt")))
    return rates


def run_gmmvad(gmmvad: Path, trials: Path, seed: int) -> list[float]:
    def measure_step(name: str, *options: object) -> float:
        return measure_process_time(1, gmmvad, "--threads", 1, "speaker", name, *options)

    training = measure_step("train", "train/feats.ark", "--seed", seed, "-o", "system")
    extraction = sum(
        measure_step("extract", f"{name}/feats.ark", "--system=system", "-o", f"{name}.ark")
        for name in SETS[1:]
    )
    inputs = ["--system=system", "--enrol=enrol.ark", "--utt2spk=enrol/utt2spk", "--test=test.ark"]
    for method in ("plda", "cosine"):
        measure_step("score", trials, *inputs, "--method", method, "-o", f"{method}.txt")
    return [*compute_eers(gmmvad, trials), training, extraction]


def run_kaldi(gmmvad: Path, trials: Path, seed: int) -> list[float]:
    def measure_step(script: str, *arguments: object) -> float:
        return measure_process_time(1, "bash", "-c", KALDI_FUNCTIONS + script, "bash", *arguments)

    # Kaldi's programs treat seed 0 as seed 1.
    times = [measure_step(KALDI_TRAIN, seed + 1), measure_step(KALDI_EXTRACT)]
    measure_step(KALDI_SCORE, trials)
    return [*compute_eers(gmmvad, trials), *times]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path, help="a directory from `gmmvad speaker prepare`")
    parser.add_argument("--gmmvad", type=Path, required=True, help="the binary")
    parser.add_argument(
        "--kaldi", type=Path, required=True, help="the directory of Kaldi's programs"
    )
    parser.add_argument("--seeds", type=int, default=3)
    args = parser.parse_args()
    gmmvad, data = args.gmmvad.resolve(), args.data.resolve()
    os.environ["PATH"] = f"{args.kaldi.resolve()}{os.pathsep}{os.environ['PATH']}"
    os.environ.update(OPENBLAS_NUM_THREADS="1", OMP_NUM_THREADS="1")
    for name in ("OPENBLAS_CORETYPE", "OPENBLAS_L2_SIZE"):
        os.environ.pop(name, None)

    def measure_rows() -> Iterator[list[str]]:
        for name, run_system in [("gmmvad", run_gmmvad), ("Kaldi", run_kaldi)]:
            runs = []
            for seed in range(args.seeds):
                runs.append(run_system(gmmvad, data / "test/trials", seed))
                yield [f"{name}, seed {seed}", *(f"{value:.2f}" for value in runs[-1])]
            yield [f"{name}, mean", *(f"{mean(values):.2f}" for values in zip(*runs, strict=True))]

    with tempfile.TemporaryDirectory() as directory:
        os.chdir(directory)
        for name in SETS:
            write_speech(gmmvad, data / name, Path(name))
        headers = ["", "EER by PLDA, %", "EER by cosine, %", "training, s", "extraction, s"]
        print_table("Speaker verification", headers, measure_rows())


if __name__ == "__main__":
    main()
