"""The sections on features, the scoring kernel and EM."""

import time
import warnings
from collections.abc import Iterator
from pathlib import Path

import kaldiio
from sklearn.mixture import GaussianMixture

from harness import BenchmarkContext, measure_minimum_time, measure_process_time, print_table

KALDI_FEATURES = r"""
set -eo pipefail
PATH=$1:$PATH
echo "clip $2" | compute-mfcc-feats --dither=0 --snip-edges=false --num-ceps=20 --high-freq=3700 \
  scp:- ark:- | add-deltas --delta-order=4 ark:- ark:- |
  apply-cmvn-sliding --center=true --cmn-window=300 --norm-vars=false ark:- "ark:$3"
"""
LARGE_SECONDS = 1200
# To score one Gaussian on one frame: a triangle of 100 rows, and 100 squares.
MULTIPLY_ADDS = 5150
# The peers are slow enough that a subset of the frames gives a stable measurement.
PEER_FRAME_COUNT = 20_000


def benchmark_features(context: BenchmarkContext) -> None:
    if context.kaldi is None:
        print("Skipping features: Kaldi's programs were not found (see --help).\n")
        return

    def measure_row(name: str, seconds: int, run_count: int) -> list[str]:
        clip, output_path = context.get_clip(seconds), context.directory / "features.ark"
        gmmvad_time = measure_process_time(
            run_count, context.gmmvad, "features", clip, "--output", output_path
        )
        peer_time = measure_process_time(
            run_count, "bash", "-c", KALDI_FEATURES, "bash", context.kaldi, clip, output_path
        )
        return [
            name,
            f"{gmmvad_time * 1e3:,.1f}",
            f"{peer_time * 1e3:,.1f}",
            f"{peer_time / gmmvad_time:.1f}",
        ]

    rows = (measure_row(*case) for case in [("3 s", 3, 10), ("20 min", LARGE_SECONDS, 3)])
    print_table("Features", ["WAV to ark", "gmmvad, ms", "Kaldi, ms", "times Kaldi"], rows)


def benchmark_kernel(context: BenchmarkContext) -> None:
    def measure_rows() -> Iterator[list[str]]:
        runs = [
            context.run_library_benchmark(
                "kernel", context.get_feature_ark(200), GMMVAD_VECTORS=level
            )
            for level in ("", "avx2")
        ]
        for name, metrics in {str(run["vectors"]): run for run in runs}.items():
            speeds = (f"{2 * metrics[key] / 1e9:.0f}" for key in ("kernel", "peak"))
            yield [name, *speeds, f"{metrics['kernel'] / metrics['peak']:.0%}"]

    print_table(
        "The scoring kernel",
        ["vectors", "kernel, GFLOP/s", "peak, GFLOP/s", "share"],
        measure_rows(),
    )


def measure_sklearn_iteration(ark: Path, component_count: int) -> float:
    """Returns the seconds per frame and iteration, from fits of 4 and of 1 iterations."""
    frames = next(iter(kaldiio.load_ark(str(ark))))[1][:PEER_FRAME_COUNT]

    def measure_fit_time(iterations: int) -> float:
        mixture = GaussianMixture(
            component_count, max_iter=iterations, tol=0, reg_covar=1e-3, init_params="random"
        )
        run_count = 3 if component_count < 100 else 1
        return measure_minimum_time(run_count, lambda: mixture.fit(frames), time.process_time)

    with warnings.catch_warnings():
        warnings.simplefilter("ignore")  # max_iter causes a ConvergenceWarning.
        return (measure_fit_time(4) - measure_fit_time(1)) / 3 / len(frames)


def benchmark_em(context: BenchmarkContext) -> None:
    peak = context.run_library_benchmark("kernel", context.get_feature_ark(200))["peak"]

    def measure_row(seconds: int, component_count: int) -> list[str]:
        ark = context.get_feature_ark(seconds)
        metrics = context.run_library_benchmark("em", ark, component_count)
        gmmvad_time, peer_times = (
            metrics["seconds"],
            [measure_sklearn_iteration(ark, component_count)],
        )
        if component_count < 100:
            # Otherwise glibc returns linfa's temporaries to the OS, which triples its time.
            linfa_metrics = context.run_library_benchmark(
                "linfa", ark, component_count, MALLOC_TOP_PAD_=1 << 28
            )
            peer_times.append(linfa_metrics["seconds"])
        times = [f"{elapsed * 1e6:.2f}" for elapsed in (gmmvad_time, *peer_times)]
        times += [""] * (2 - len(peer_times))
        unpruned_time = metrics["seconds-without-preselection"]
        return [
            f"K={component_count}, {seconds * 100:,} frames",
            *times,
            f"{min(peer_times) / gmmvad_time:.1f}",
            f"{component_count * MULTIPLY_ADDS / gmmvad_time / peak:.0%}",
            f"{metrics['two-cores']:.2f}",
            f"{unpruned_time * 1e6:.2f}; {metrics['loss']:.3f}" if metrics["loss"] else "",
        ]

    headers = ["µs a frame", "gmmvad", "scikit-learn", "linfa", "times the faster peer"]
    headers += ["share of peak", "two cores", "without preselection; its loss"]
    cases = [(50, 8), (LARGE_SECONDS, 8), (LARGE_SECONDS, 32), (LARGE_SECONDS, 128)]
    print_table("One EM iteration", headers, (measure_row(*case) for case in cases))
