"""The strategies of `explore` against chance, on stored distributions.

Each kernel's whole space is timed and kept in results/contest, and each strategy is replayed on it. The fastest
programs are timed in several more passes, or the machine's drift would decide which are near the best. Only different
programs count as candidates, so random search is not charged for its repeats. `--live` then runs strategies.py, for
the spaces that are too large to store.
"""

import argparse
import csv
import itertools
import lzma
import math
import random
import statistics
import tempfile
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from pathlib import Path

import strategies
from common import KERNELS, RESULTS, polyseek, polyseek_json, read_table, write_table

SEEDS = range(1, 26)
BUDGETS = [5, 10, 20, 50]
NEAR = 1.05
REPEATS = 6
# The machine's speed changes by less than this factor. So many programs within it of the best get the further passes.
CONTENDING = 2.0
CONTENDERS = 250
PASSES = 5


@dataclass(frozen=True)
class Entry:
    kernel: str
    half: str
    sizes: str
    space: str

    def data(self) -> list[object]:
        return [KERNELS / f"{self.kernel}.c", "--param", self.sizes]

    def options(self) -> list[object]:
        return [*self.data(), *self.space.split()]

    def table(self) -> Path:
        return RESULTS / "contest" / f"{self.kernel}.csv.xz"


ENTRIES = [
    Entry("matmult", "development", "n=79", "--bounds=-1,1,0,0,0,1 --split 2"),
    Entry("dgemv", "development", "m=300,n=300,alpha=1.5,lda=300,beta=0.5", "--bounds=-2,3,0,0,0,1 --split 1"),
    Entry("substitute", "development", "n=96,m=96", "--bounds=0,1,0,0,-1,1 --split 1"),
    Entry("diffuse", "development", "steps=8,n=200", "--bounds=-1,2,0,0,0,1 --split 1"),
    Entry("contract", "held out", "n=14", "--bounds=-1,1,0,0,0,1 --split 0"),
    Entry("chain", "held out", "n=120", "--bounds=-2,2,0,0,0,1 --split 0"),
    Entry("convolve", "held out", "size=24,inputs=8,outputs=8", "--bounds=0,1,0,0,0,1 --split 1"),
    Entry("lu", "held out", "n=100", "--bounds=0,2,0,0,0,1 --split 2"),
]


def timed_again(entry: Entry, schedules: list[str], seed: int) -> dict[str, float]:
    """The seconds of each schedule in one more pass, in an order of its own."""
    schedules = random.Random(seed).sample(schedules, len(schedules))
    lines = [f"W = param(0, {list(range(len(schedules)))})"]
    lines += [f'if W == {at}: schedule("{schedule}")' for at, schedule in enumerate(schedules)]
    with tempfile.TemporaryDirectory() as name:
        recipe, run = Path(name) / "all.recipe", Path(name) / "run"
        recipe.write_text("\n".join(lines))
        polyseek("tune", *entry.data(), "--recipe", recipe, "--repeats", 20, "--budget", "1h", "--out", run)
        rows = read_table(run / "results.csv")
    return {schedules[int(row["W"])]: float(row["seconds"]) for row in rows if row["seconds"]}


def settle(entry: Entry, rows: list[dict[str, str]]) -> None:
    """Gives the contenders the least seconds of all passes. A `same` row shares the seconds of its program."""
    timed = sorted((row for row in rows if row["status"] == "ok"), key=lambda row: float(row["seconds"]))
    contenders = [row for row in timed if float(row["seconds"]) <= CONTENDING * float(timed[0]["seconds"])][:CONTENDERS]
    passes = [timed_again(entry, [row["schedule"] for row in contenders], seed) for seed in range(PASSES)]
    least = {row["seconds"]: min(own.get(row["schedule"], math.inf) for own in passes) for row in contenders}
    for row in rows:
        if row["seconds"] in least:
            before = float(row["seconds"])
            after = min(before, least[row["seconds"]])
            row |= {"seconds": f"{after:.9f}", "speedup": f"{float(row['speedup']) * before / after:.4f}"}


def store(entry: Entry) -> None:
    with tempfile.TemporaryDirectory() as folder:
        polyseek("explore", *entry.options(), "--strategy", "exhaustive", "--repeats", REPEATS, "--out", folder)
        rows = read_table(Path(folder) / "results.csv")
    settle(entry, rows)
    write(entry, rows)


def write(entry: Entry, rows: list[dict[str, str]]) -> None:
    entry.table().parent.mkdir(exist_ok=True)
    with lzma.open(entry.table(), "wt", newline="") as file:
        columns = ["id", "schedule", "status", "seconds", "speedup"]
        writer = csv.DictWriter(file, columns, extrasaction="ignore", lineterminator="\n")
        writer.writeheader()
        writer.writerows(rows)


def best_so_far(entry: Entry, table: Path, strategy: str, seed: int) -> list[float]:
    """The least seconds after each program, for all the budgets and until it is near the best or has no more."""
    limit = BUDGETS[-1]
    while True:
        options = ["--strategy", strategy, "--seed", seed, "--replay", table, "--max-candidates", limit]
        found = polyseek_json("explore", *entry.options(), *options)
        if found["runs"] < limit or (found["runs_to_within_5_percent"] and len(found["programs"]) >= BUDGETS[-1]):
            return list(itertools.accumulate((seconds or math.inf for seconds in found["programs"]), min))
        limit *= 4


def replay(entry: Entry) -> list[list[object]]:
    with tempfile.TemporaryDirectory() as folder, ThreadPoolExecutor(2) as pool:
        table = Path(folder) / "table.csv"
        table.write_bytes(lzma.decompress(entry.table().read_bytes()))
        timed = [float(row["seconds"]) for row in read_table(table) if row["status"] == "ok"]
        runs = list(itertools.product(strategies.STRATEGIES, SEEDS))
        curves = dict(zip(runs, pool.map(lambda run: best_so_far(entry, table, *run), runs), strict=True))
    best = min(timed)

    def speed(strategy: str, budget: int) -> float:
        """The mean share of the best speed that the strategy has reached."""
        return statistics.mean(best / curves[strategy, seed][:budget][-1] for seed in SEEDS)

    def needed(strategy: str) -> float:
        def first(curve: list[float]) -> int:
            return next((at for at, seconds in enumerate(curve, 1) if seconds <= NEAR * best), len(timed))

        return statistics.median(first(curves[strategy, seed]) for seed in SEEDS)

    rows: list[list[object]] = []
    for strategy in strategies.STRATEGIES:
        gaps = [(speed(strategy, budget) - speed("random", budget), 1 - speed("random", budget)) for budget in BUDGETS]
        closed = [f"{gain / gap:.2f}" if gap > 0 else "" for gain, gap in gaps]
        figures = [needed(strategy), f"{needed(strategy) / needed('random'):.3f}", *closed]
        rows.append([entry.kernel, entry.half, len(timed), strategy, *figures])
        print(*rows[-1], flush=True)
    return rows


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--measure", action="store_true", help="time the spaces again, though they are stored")
    parser.add_argument("--live", action="store_true", help="also run the strategies on the paper's kernels")
    options = parser.parse_args()
    for entry in ENTRIES:
        if options.measure or not entry.table().exists():
            store(entry)
    header = ["kernel", "half", "programs", "strategy", "to_within_5_percent", "share_of_random"]
    header += [f"gap_closed_at_{budget}" for budget in BUDGETS]
    write_table("contest.csv", header, [row for entry in ENTRIES for row in replay(entry)])
    if options.live:
        strategies.compare("strategies.csv", strategies.bundled())


if __name__ == "__main__":
    main()
