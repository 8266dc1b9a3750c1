"""Tunes Fortran programs, and times each result in turn with gfortran, alone and with -floop-nest-optimize.

A program is the Fortran files of one folder, of which one has `!$pragma scop`. It prints its seconds last.
"""

import argparse
import shlex
import statistics
import sys
import tempfile
from pathlib import Path

from common import polyseek, write_table
from harness import build, time_in_turn

# Macros often make lines longer than the standard allows.
FFLAGS = "-O3 -march=native -ffree-line-length-none"
GFORTRAN = ["gfortran", *FFLAGS.split(), "-w"]
NAMES = ["polyseek", "graphite"]
ROUNDS = 7
ENOUGH_SECONDS = 5


def contest(source: Path, folder: Path, options: argparse.Namespace) -> dict[str, float]:
    others = [*(other for other in source.parent.glob(f"*{source.suffix}") if other != source), *options.others]
    flags, tuned = [*shlex.split(options.flags), f"-I{source.parent}"], folder / source.name
    try:
        search = [f"--fflags={FFLAGS}", "--budget", options.budget, "--out", folder / "run", "-o", tuned]
        polyseek("tune", source, *flags, *(f"--with={other}" for other in others), *search)
    except SystemExit as failure:
        print(failure, file=sys.stderr)
    commands: dict[str, list[object]] = {"gfortran": [source], "polyseek": [tuned]}
    commands["graphite"] = [source, "-floop-nest-optimize"]
    programs = {name: build(folder / name, *GFORTRAN, *own, *flags, *others) for name, own in commands.items()}
    seconds = time_in_turn(programs, ROUNDS, enough=ENOUGH_SECONDS)
    is_unchanged = tuned.exists() and tuned.read_bytes() == source.read_bytes()
    return seconds | {"polyseek": seconds["gfortran"]} if is_unchanged else seconds


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("folder", type=Path, help="searched with its subfolders")
    parser.add_argument("--only", nargs="+", help="the names of the folders to run")
    parser.add_argument("--flags", default="", help="-D and -I options for every build")
    parser.add_argument("--with", dest="others", type=Path, action="append", default=[], help="another source file")
    parser.add_argument("--budget", default="60s")
    parser.add_argument("--out", default="fortran.csv", help="the table's name in results/")
    options = parser.parse_args()
    marked = [path for path in options.folder.rglob("*.[fF]*") if "$pragma scop" in path.read_text().lower()]
    found: dict[str, dict[str, float]] = {}
    for source in sorted(path for path in marked if path.parent.name in (options.only or [path.parent.name])):
        with tempfile.TemporaryDirectory() as folder:
            found[source.parent.name] = contest(source.resolve(), Path(folder), options)
        print(source.parent.name, found[source.parent.name], flush=True)
    # A program that fails counts as 1, and gets an empty cell.
    ratios = {key: {name: own["gfortran"] / own[name] for name in NAMES if name in own} for key, own in found.items()}
    rows: list[list[object]] = [
        [key, f"{found[key]['gfortran']:.4g}", *(f"{own[name]:.2f}" if name in own else "" for name in NAMES)]
        for key, own in ratios.items()
    ]
    means = (statistics.geometric_mean(own.get(name, 1) for own in ratios.values()) for name in NAMES)
    rows.append(["geometric mean", "", *(f"{mean:.2f}" for mean in means)])
    write_table(options.out, ["kernel", "gfortran_seconds", *NAMES], rows)


if __name__ == "__main__":
    main()
