"""The strategies of `explore`, run live with equally many candidates, on the LetSee paper's kernels or others.

A search is represented by its winner. If nothing clearly beat the source, its fastest row stands in, and may score
under 1. All of a kernel's are built into programs with gcc, and timed in turn with the original.
"""

import argparse
import os
import re
import shlex
import statistics
import tempfile
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, field
from pathlib import Path

from common import KERNELS, polyseek, read_table, write_table
from harness import GCC, Kernel, build, time_in_turn

STRATEGIES = ["decoupling", "genetic", "model", "random"]
SEEDS = range(1, 6)
CANDIDATES = 50
# The most rounds in which the programs are timed, and the seconds after which none begins.
ROUNDS = 200
ENOUGH = 20


@dataclass(frozen=True)
class Subject:
    """A file, the flags that it is built with, and the program's other files or the kernel that gives it a main."""

    source: Path
    flags: list[str] = field(default_factory=list)
    others: list[Path] = field(default_factory=list)
    kernel: Kernel | None = None

    def reading(self) -> list[object]:
        """A scalar accumulator leaves the paper's kernels little but their own order, so they are expanded."""
        return [self.source, *self.flags, *(["--expand"] if self.kernel else [])]


def bundled() -> list[Subject]:
    sizes = {
        "compress": ("n=120", 120 * 120),
        "edge": ("n=400,scale=9", 400 * 400),
        "latnrm": ("n=2048,order=64", 2048),
        "lmsfir": ("n=1024,taps=256,gain=0.1", 1280),
    }
    kernels = [Kernel(KERNELS / f"{name}.c", *size) for name, size in sizes.items()]
    return [Subject(kernel.path, kernel=kernel) for kernel in kernels]


def search(subject: Subject, others: list[Path], strategy: str, seed: int) -> tuple[str, float]:
    """The schedule that represents the search, and the share of the rows that are different programs."""
    with tempfile.TemporaryDirectory() as folder:
        options = [*subject.reading(), *(f"--with={other}" for other in others), "--strategy", strategy, "--seed", seed]
        polyseek("explore", *options, "--max-candidates", CANDIDATES, "--out", folder)
        rows = read_table(Path(folder) / "results.csv")
        winner = re.search(r'schedule\("(.*)"\)', (Path(folder) / "best.recipe").read_text())
    fastest = max(rows, key=lambda row: float(row["speedup"] or 0))
    return winner[1] if winner else fastest["schedule"], statistics.mean(row["status"] != "same" for row in rows)


def speedups(subject: Subject, others: list[Path], schedules: list[str], folder: Path) -> dict[str, float]:
    variant = Path(polyseek("sample", *subject.reading(), "--count", 1, "--out", folder).strip())
    preparation = re.findall(r"(?:privatize|expand)\(\".*\)", variant.read_text())

    def program(at: int, schedule: str) -> Path | None:
        source, recipe = subject.source, folder / f"{at}.recipe"
        if schedule:
            source = recipe.with_suffix(".c")
            recipe.write_text("\n".join([*preparation, f'schedule("{schedule}")']))
            polyseek("apply", subject.source, *subject.flags, "--recipe", recipe, "-o", source)
        return build(recipe.with_suffix(""), *GCC, source, *subject.flags, f"-I{subject.source.parent}", *others)

    names = ["", *schedules]
    with ThreadPoolExecutor(os.cpu_count()) as pool:
        programs = dict(zip(names, pool.map(program, range(len(names)), names), strict=True))
    seconds = time_in_turn(programs, ROUNDS, enough=ENOUGH)
    return {schedule: seconds[""] / seconds[schedule] for schedule in schedules}


def rows_of(subject: Subject, folder: Path) -> list[list[object]]:
    others = list(subject.others)
    if subject.kernel:
        others.append(folder / "main.c")
        others[-1].write_text(subject.kernel.main())
    found = {name: [search(subject, others, name, seed) for seed in SEEDS] for name in STRATEGIES}
    gains = speedups(subject, others, sorted({schedule for runs in found.values() for schedule, _ in runs}), folder)
    rows: list[list[object]] = []
    for strategy, runs in found.items():
        own = [gains[schedule] for schedule, _ in runs]
        figures = [statistics.mean(share for _, share in runs), statistics.geometric_mean(own), *own]
        rows.append([subject.source.stem, strategy, *(f"{figure:.2f}" for figure in figures)])
        print(*rows[-1], runs[own.index(max(own))][0], flush=True)
    return rows


def compare(table: str, subjects: list[Subject]) -> None:
    rows: list[list[object]] = []
    for subject in subjects:
        with tempfile.TemporaryDirectory() as folder:
            rows += rows_of(subject, Path(folder))
    write_table(table, ["kernel", "strategy", "distinct", "geometric_mean", *(f"seed_{seed}" for seed in SEEDS)], rows)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("sources", type=Path, nargs="*", help="programs that print seconds [default: the paper's]")
    parser.add_argument("--flags", default="", help="-D and -I options for them")
    parser.add_argument("--with", dest="others", type=Path, action="append", default=[], help="another source file")
    parser.add_argument("--out", default="strategies.csv", help="the table's name in results/")
    options = parser.parse_args()
    subjects = [Subject(source, shlex.split(options.flags), options.others) for source in options.sources]
    compare(options.out, subjects or bundled())


if __name__ == "__main__":
    main()
