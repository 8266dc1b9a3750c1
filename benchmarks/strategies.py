"""Decoupling, genetic and random search on the bundled kernels, with the same number of runs.

A search scores the speed-up of its best schedule, which may be under 1. All the best schedules of a
kernel are timed again side by side, as the choices of one recipe.
"""

import re
import statistics
import tempfile
from pathlib import Path

from common import KERNELS, polyseek, polyseek_json, read_table, write_table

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
RUNS = 30
ROUNDS = 3


def best_schedule(kernel: str, *options: object) -> str:
    with tempfile.TemporaryDirectory() as folder:
        limits = ["--param", SIZES[kernel], "--max-candidates", RUNS, "--out", folder]
        polyseek("explore", KERNELS / f"{kernel}.c", *limits, *options)
        return max(read_table(Path(folder) / "results.csv"), key=lambda row: float(row["speedup"] or 0))["schedule"]


def speedups(kernel: str, schedules: list[str], expand: list[str]) -> list[float]:
    with tempfile.TemporaryDirectory() as name:
        source, folder = KERNELS / f"{kernel}.c", Path(name)
        variant = Path(polyseek("sample", source, *expand, "--count", 1, "--out", folder).strip()).read_text()
        lines = [f"W = param(0, {list(range(len(schedules)))})", *re.findall(r"(?:privatize|expand)\(.*\)", variant)]
        lines += [f'if W == {at}: schedule("{schedule}")' for at, schedule in enumerate(schedules)]
        (folder / "all.recipe").write_text("\n".join(lines))
        baselines: list[float] = []
        seconds: dict[int, list[float]] = {at: [] for at in range(len(schedules))}
        for run in (folder / f"run{at}" for at in range(ROUNDS)):
            options = ["--recipe", folder / "all.recipe", "--param", SIZES[kernel], "--repeats", 20, "--out", run]
            baselines.append(polyseek_json("tune", source, *options)["baseline_seconds"])
            for row in read_table(run / "results.csv"):
                seconds[int(row["W"])].append(float(row["seconds"] or "inf"))
        return [min(baselines) / min(own) for own in seconds.values()]


def main() -> None:
    rows: list[list[object]] = []
    for kernel, space in [(kernel, "plain") for kernel in SIZES] + [(kernel, "expanded") for kernel in WITH_SCALARS]:
        expand = ["--expand"] if space == "expanded" else []
        searches = [(strategy, seed) for seed in SEEDS for strategy in STRATEGIES]
        schedules = [best_schedule(kernel, "--strategy", name, "--seed", seed, *expand) for name, seed in searches]
        gains = speedups(kernel, schedules, expand)
        for at, strategy in enumerate(STRATEGIES):
            found = gains[at :: len(STRATEGIES)]
            figures = (f"{one:.2f}" for one in [statistics.geometric_mean(found), *found])
            rows.append([kernel, space, SIZES[kernel], strategy, RUNS, *figures])
            print(*rows[-1], flush=True)
    header = ["kernel", "space", "sizes", "strategy", "runs", "geometric_mean", *(f"seed_{seed}" for seed in SEEDS)]
    write_table("strategies.csv", header, rows)


if __name__ == "__main__":
    main()
