"""Print what Kaldi's compute-eer, found on PATH, makes of seeded trials."""

import random
import subprocess


def main() -> None:
    generator = random.Random(1)
    print("# Kaldi 5.5: python3 tests/make_eer_fixture.py > tests/data/compute_eer.txt")
    print("# compute-eer's percent, then the trials by rising score (t: target).")
    for _ in range(60):
        separation = generator.uniform(-0.5, 3.0)
        scores = [
            (generator.gauss(mean, 1.0), kind)
            for kind, mean in [("t", separation), ("n", 0.0)]
            for _ in range(generator.randint(1, 70))
        ]
        kinds = "".join(kind for _, kind in sorted(scores))
        trials = "".join(
            f"{rank} {'target' if kind == 't' else 'nontarget'}\n"
            for rank, kind in enumerate(kinds)
        )
        result = subprocess.run(
            ["compute-eer", "-"],
            input=trials,
            capture_output=True,
            text=True,
            check=True,
        )
        print(result.stdout.strip(), kinds)


if __name__ == "__main__":
    main()
