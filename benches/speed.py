"""Times gmmvad beside its peers, by processor time on one core, and prints Markdown.

The features section needs Kaldi's programs, on the PATH or in --kaldi. To install them:

    micromamba create -p kaldi -c conda-forge 'kaldi=5.5.1172=cpu*'    # then --kaldi kaldi/bin
"""

import argparse
import shutil
import tempfile
from pathlib import Path

import detection
import training
from harness import ROOT, BenchmarkContext, run_command

SECTIONS = {
    "features": training.benchmark_features,
    "kernel": training.benchmark_kernel,
    "em": training.benchmark_em,
    "detection": detection.benchmark_detection,
    "streaming": detection.benchmark_streaming,
    "files": detection.benchmark_files,
    "compressed": detection.benchmark_compressed,
    "scoring": detection.benchmark_scoring,
}


def main() -> None:
    parser = argparse.ArgumentParser(
        prog="benches/run.sh",
        description=__doc__,
        formatter_class=argparse.RawDescriptionHelpFormatter,
    )
    parser.add_argument("sections", nargs="*", help=f"some of {', '.join(SECTIONS)} [default: all]")
    parser.add_argument(
        "--audio", type=Path, default=ROOT / "data", help="a directory of audio [default: data/]"
    )
    parser.add_argument("--kaldi", type=Path, help="the directory of compute-mfcc-feats")
    parser.add_argument("--gmmvad", type=Path, required=True, help=argparse.SUPPRESS)
    parser.add_argument("--library", type=Path, required=True, help=argparse.SUPPRESS)
    args = parser.parse_args()
    if unknown := set(args.sections) - set(SECTIONS):
        parser.error(f"no section is named {', '.join(unknown)}")
    mfcc_program = shutil.which("compute-mfcc-feats")
    kaldi = args.kaldi or (Path(mfcc_program).parent if mfcc_program else None)
    print("; ".join(run_command(args.gmmvad, "--version").splitlines()), end="\n\n")
    with tempfile.TemporaryDirectory() as directory:
        context = BenchmarkContext(args.gmmvad, args.library, args.audio, kaldi, Path(directory))
        for name in dict.fromkeys(args.sections or SECTIONS):
            SECTIONS[name](context)


if __name__ == "__main__":
    main()
