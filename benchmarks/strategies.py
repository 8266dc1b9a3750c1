"""Decoupling, genetic and random search on the bundled kernels, with the same number of runs.

A search scores the speed-up of its best candidate, which may be under 1. The strategies alternate, so
that drift hits them alike.
"""

import statistics
import tempfile
from pathlib import Path

from common import KERNELS, polyseek, read_table, write_table

SIZES = {
    "compress": "n=96",
    "edge": "n=400",
    "latnrm": "n=2048,order=64",
    "lmsfir": "n=1024,taps=256",
    "matmult": "n=96",
    "locality": "n=1000,m=50",
}
WITH_SCALARS = ["compress", "edge", "latnrm", "lmsfir"]
STRATEGIES = ["decoupling", "genetic", "random"]
SEEDS = range(1, 6)
RUNS = 40


def best_speedup(kernel: str, *options: object) -> float:
    with tempfile.TemporaryDirectory() as folder:
        limits = ["--param", SIZES[kernel], "--max-candidates", RUNS, "--out", folder]
        polyseek("explore", KERNELS / f"{kernel}.c", *limits, *options)
        return max(float(row["speedup"] or 0) for row in read_table(Path(folder) / "results.csv"))


def main() -> None:
    rows: list[list[object]] = []
    for kernel, space in [(kernel, "plain") for kernel in SIZES] + [(kernel, "expanded") for kernel in WITH_SCALARS]:
        speedups: dict[str, list[float]] = {strategy: [] for strategy in STRATEGIES}
        for seed, strategy in ((seed, strategy) for seed in SEEDS for strategy in STRATEGIES):
            options = ["--strategy", strategy, "--seed", seed, *(["--expand"] if space == "expanded" else [])]
            speedups[strategy].append(best_speedup(kernel, *options))
        for strategy, found in speedups.items():
            figures = (f"{one:.2f}" for one in [statistics.median(found), *found])
            rows.append([kernel, space, SIZES[kernel], strategy, RUNS, *figures])
            print(*rows[-1], flush=True)
    header = ["kernel", "space", "sizes", "strategy", "runs", "median", *(f"seed_{seed}" for seed in SEEDS)]
    write_table("strategies.csv", header, rows)


if __name__ == "__main__":
    main()
