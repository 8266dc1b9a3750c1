"""Decoupling, genetic and random search on the bundled kernels, with the same number of runs.

A search scores the speed-up of its winner, timed again in turn with the original. The strategies
alternate, so that drift hits them alike.
"""

import statistics
import tempfile
from pathlib import Path

from common import KERNELS, polyseek_json, write_table

SIZES = {
    "compress": "n=96",
    "edge": "n=400",
    "latnrm": "n=2048,order=64",
    "lmsfir": "n=1024,taps=256",
    "matmult": "n=96",
    "locality": "n=1000,m=50",
}
STRATEGIES = ["decoupling", "genetic", "random"]
SEEDS = range(1, 6)
RUNS = 40


def main() -> None:
    rows: list[list[object]] = []
    for kernel, sizes in SIZES.items():
        speedups: dict[str, list[float]] = {strategy: [] for strategy in STRATEGIES}
        for seed, strategy in ((seed, strategy) for seed in SEEDS for strategy in STRATEGIES):
            with tempfile.TemporaryDirectory() as folder:
                options = ["--strategy", strategy, "--seed", seed, "--max-candidates", RUNS, "--out", Path(folder)]
                summary = polyseek_json("explore", KERNELS / f"{kernel}.c", "--param", sizes, *options)
                speedups[strategy].append(summary["speedup"])
        for strategy, found in speedups.items():
            mean = statistics.geometric_mean(found)
            rows.append([kernel, sizes, strategy, RUNS, f"{mean:.2f}", *(f"{one:.2f}" for one in found)])
            print(*rows[-1], flush=True)
    header = ["kernel", "sizes", "strategy", "runs", "geometric_mean", *(f"seed_{seed}" for seed in SEEDS)]
    write_table("strategies.csv", header, rows)


if __name__ == "__main__":
    main()
