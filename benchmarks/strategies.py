"""The strategies of `explore`, run live with equally many candidates, on the LetSee paper's kernels or others.

A search scores the speed-up of its best schedule, which may be under 1. All the best schedules of a
kernel are timed again side by side, as the choices of one recipe.
"""

import argparse
import re
import shlex
import statistics
import tempfile
from dataclasses import dataclass, field
from pathlib import Path

from common import KERNELS, polyseek, polyseek_json, read_table, write_table

STRATEGIES = ["decoupling", "genetic", "model", "random"]
SEEDS = range(1, 6)
CANDIDATES = 50
ROUNDS = 3


@dataclass(frozen=True)
class Subject:
    """A file, the options that reading it needs, and those that running it needs."""

    source: Path
    reading: list[str] = field(default_factory=list)
    running: list[str] = field(default_factory=list)
    expands: bool = False

    def expansion(self) -> list[str]:
        return ["--expand"] if self.expands else []


SIZES = {"compress": "n=96", "edge": "n=400", "latnrm": "n=2048,order=64", "lmsfir": "n=1024,taps=256"}
BUNDLED = [Subject(KERNELS / f"{name}.c", running=["--param", sizes], expands=True) for name, sizes in SIZES.items()]


def search(subject: Subject, strategy: str, seed: int) -> tuple[str, float]:
    """The best schedule, and the share of the rows that are different programs."""
    with tempfile.TemporaryDirectory() as folder:
        options = [*subject.reading, *subject.running, *subject.expansion(), "--strategy", strategy, "--seed", seed]
        polyseek("explore", subject.source, *options, "--max-candidates", CANDIDATES, "--out", folder)
        rows = read_table(Path(folder) / "results.csv")
    best = max(rows, key=lambda row: float(row["speedup"] or 0))
    return best["schedule"], statistics.mean(row["status"] != "same" for row in rows)


def speedups(subject: Subject, schedules: list[str]) -> dict[str, float]:
    with tempfile.TemporaryDirectory() as name:
        folder, source = Path(name), [subject.source, *subject.reading]
        variant = Path(polyseek("sample", *source, *subject.expansion(), "--count", 1, "--out", folder).strip())
        lines = [f"W = param(0, {list(range(len(schedules)))})"]
        lines += re.findall(r"(?:privatize|expand)\(\".*\)", variant.read_text())
        lines += [f'if W == {at}: schedule("{schedule}")' for at, schedule in enumerate(schedules)]
        (folder / "all.recipe").write_text("\n".join(lines))
        baselines: list[float] = []
        seconds: dict[str, list[float]] = {schedule: [] for schedule in schedules}
        for run in (folder / f"run{at}" for at in range(ROUNDS)):
            options = ["--recipe", folder / "all.recipe", *subject.running, "--repeats", 20, "--out", run]
            baselines.append(polyseek_json("tune", *source, *options)["baseline_seconds"])
            for row in read_table(run / "results.csv"):
                # A race cuts off what is far behind its leader, and then says how long that took.
                lost = re.search(r"lost with ([\d.]+) s", row["note"])
                seconds[schedules[int(row["W"])]].append(float(row["seconds"] or (lost[1] if lost else "inf")))
        return {schedule: min(baselines) / min(own) for schedule, own in seconds.items()}


def compare(table: str, subjects: list[Subject]) -> None:
    rows: list[list[object]] = []
    for subject in subjects:
        found = {name: [search(subject, name, seed) for seed in SEEDS] for name in STRATEGIES}
        gains = speedups(subject, sorted({schedule for runs in found.values() for schedule, _ in runs}))
        for strategy, runs in found.items():
            own = [gains[schedule] for schedule, _ in runs]
            figures = [statistics.mean(share for _, share in runs), statistics.geometric_mean(own), *own]
            rows.append([subject.source.stem, strategy, *(f"{figure:.2f}" for figure in figures)])
            print(*rows[-1], flush=True)
    write_table(table, ["kernel", "strategy", "distinct", "geometric_mean", *(f"seed_{seed}" for seed in SEEDS)], rows)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("sources", type=Path, nargs="*", help="programs with a main [default: the paper's kernels]")
    parser.add_argument("--flags", default="", help="-D and -I options for them")
    parser.add_argument("--with", dest="others", action="append", default=[], help="another source file")
    parser.add_argument("--out", default="strategies.csv", help="the table's name in results/")
    options = parser.parse_args()
    running = [word for other in options.others for word in ("--with", other)]
    subjects = [Subject(source, shlex.split(options.flags), running) for source in options.sources]
    compare(options.out, subjects or BUNDLED)


if __name__ == "__main__":
    main()
