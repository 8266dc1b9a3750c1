"""Tunes each kernel of a folder, and times the result in turn with gcc, Polly, OpenBLAS and other peers.

A kernel is a C file with `#pragma scop`. Either it has a main that prints its seconds last, or the
folder's kernels.toml describes it. A contender that fails, or writes something other than gcc's program
does to standard error, gets an empty cell, which counts as 1. So does a peer that is stopped for being far slower.
"""

import argparse
import csv
import os
import shlex
import statistics
import sys
import tempfile
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import matplotlib.pyplot as plot
from common import polyseek, read_table
from harness import BUILD_LIMIT, GCC, Kernel, build, build_kernel, described, succeeds, time_in_turn

POLLY = ["-O3", "-march=native", "-w", "-mllvm", "-polly", "-mllvm", "-polly-vectorizer=stripmine"]


def options() -> argparse.Namespace:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("folder", type=Path, help="searched with its subfolders")
    parser.add_argument("--out", type=Path, required=True, help="the CSV to write; the chart goes beside it")
    parser.add_argument("--only", nargs="+", help="the names of the kernels to run")
    parser.add_argument("--flags", default="", help="-D and -I options for every build")
    parser.add_argument("--with", dest="others", action="append", default=[], help="another source file")
    parser.add_argument("--budget", default="120s")
    parser.add_argument("--threads", type=int, default=1)
    parser.add_argument("--reassociate", action="store_true")
    parser.add_argument("--isl-only", action="store_true", help="also tune without polyseek's own spaces")
    parser.add_argument("--rounds", type=int, default=9, help="the most rounds")
    parser.add_argument("--enough", type=float, default=10, help="the seconds after which no round begins")
    parser.add_argument("--after", type=int, nargs="+", default=[], help="also time the best of these first seconds")
    parser.add_argument("--clang", default="clang-19", help="a clang with Polly; empty leaves it out")
    parser.add_argument("--peer", action="append", default=[], metavar="NAME=COMMAND", help="with {in} and {out}")
    parser.add_argument("--peer-limit", type=float, default=BUILD_LIMIT, help="the seconds that its command may take")
    parser.add_argument("--keep", type=Path, help="a folder in which the runs and their outputs stay")
    return parser.parse_args()


def peer_output(command: str, source: Path, output: Path, limit: float) -> Path:
    """A peer that fails leaves no file, so its build fails."""
    words = [word.replace("{in}", str(source)).replace("{out}", str(output)) for word in shlex.split(command)]
    if not succeeds(words, output.parent, limit):
        output.unlink(missing_ok=True)
    return output


def early_output(source: Path, flags: list[str], run: Path, seconds: int) -> Path:
    """The source with the fastest candidate that each region had after `seconds` of a run."""
    rows = [row for row in read_table(run / "results.csv") if float(row["elapsed"]) <= seconds]
    gains = sorted((row for row in rows if float(row["speedup"] or 0) > 1), key=lambda row: float(row["speedup"]))
    best = {row["region"]: row["schedule"] for row in gains}
    if not best:
        return source
    recipe = run.parent / f"after{seconds}.recipe"
    recipe.write_text("".join(f"region({region})\n{steps}\n" for region, steps in best.items()))
    polyseek("apply", source, *flags, "--recipe", recipe, "-o", recipe.with_suffix(".c"))
    return recipe.with_suffix(".c")


def contest(source: Path, kernel: Kernel | None, folder: Path, chosen: argparse.Namespace) -> dict[str, float]:
    flags, others = [*shlex.split(chosen.flags), f"-I{source.parent}"], list(chosen.others)
    if kernel:
        others.append(folder / "main.c")
        others[-1].write_text(kernel.main())
    search = ["--budget", chosen.budget, "--threads", chosen.threads, *(["--reassociate"] * chosen.reassociate)]
    sources = {"gcc": source}
    tune = ["tune", source, *flags, *(f"--with={other}" for other in others), *search]
    try:
        polyseek(*tune, "--out", folder / "run")
        sources["polyseek"] = folder / "run/best.c"
        if chosen.isl_only:
            polyseek(*tune, "--isl-only", "--out", folder / "isl_run")
            sources["isl_only"] = folder / "isl_run/best.c"
        sources |= {f"after_{at}s": early_output(source, flags, folder / "run", at) for at in chosen.after}
    except SystemExit as failure:
        print(failure, file=sys.stderr)
    for name, _, command in (peer.partition("=") for peer in chosen.peer):
        sources[name] = peer_output(command, source, folder / f"{name}.c", chosen.peer_limit)
    common = [*flags, *others, *(["-fopenmp"] * (chosen.threads > 1))]
    unchanged = [name for name, own in sources.items() if own == source and name != "gcc"]
    commands = {name: [*GCC, own, *common] for name, own in sources.items() if name not in unchanged}
    if chosen.clang:
        parallel = ["-mllvm", "-polly-parallel", "-lgomp"] * (chosen.threads > 1)
        commands["polly"] = [chosen.clang, *POLLY, source, *flags, *others, *parallel]
    with ThreadPoolExecutor(os.cpu_count()) as pool:
        built = pool.map(lambda name: build(folder / name, *commands[name]), commands)
        programs = dict(zip(commands, built, strict=True))
    if kernel and kernel.blas:
        programs["openblas"] = build_kernel(folder / "openblas", kernel, None)
    peers = ["polly", *(peer.partition("=")[0] for peer in chosen.peer)]
    found = time_in_turn(programs, chosen.rounds, chosen.threads, chosen.enough, peers)
    return found | dict.fromkeys(unchanged, found["gcc"]) if "gcc" in found else {}


def write(out: Path, found: dict[str, dict[str, float]], names: list[str]) -> None:
    """The table of speed-ups over gcc, and its chart."""
    ratios = {key: {name: own["gcc"] / own[name] for name in names if name in own} for key, own in found.items()}
    means = [name for name in names if name != "openblas"]
    mean = {name: statistics.geometric_mean(own.get(name, 1) for own in ratios.values()) for name in means}
    ratios["geometric mean"] = mean
    with out.open("w", newline="") as file:
        writer = csv.writer(file, lineterminator="\n")
        writer.writerow(["kernel", "gcc_seconds", *names])
        for key, own in ratios.items():
            cells = (f"{own[name]:.2f}" if name in own else "" for name in names)
            writer.writerow([key, f"{found[key]['gcc']:.4g}" if key in found else "", *cells])
    figure, axes = plot.subplots(figsize=(7, 1.2 + 0.25 * len(ratios)), layout="constrained")
    for name, marker in zip(names, "os^Dv<>p" * len(names), strict=False):
        points = [(own[name], at) for at, own in enumerate(ratios.values()) if name in own]
        if points and not name.startswith("after_"):
            axes.scatter([x for x, _ in points], [y for _, y in points], label=name, marker=marker)
    axes.set(xscale="log", xlabel="speed-up over gcc -O3 -march=native", ylim=(len(ratios), -1))
    axes.set_yticks(range(len(ratios)), list(ratios))
    axes.xaxis.set_major_formatter("{x:g}")
    axes.axvline(1, color="black", linewidth=0.8)
    axes.grid(alpha=0.3)
    figure.legend(loc="outside upper center", ncols=len(names))
    with plot.rc_context({"svg.fonttype": "none"}):
        figure.savefig(out.with_suffix(".svg"), metadata={"Date": None, "Creator": None})
    plot.close(figure)


def main() -> None:
    chosen = options()
    kernels = described(chosen.folder.resolve())
    peers = [peer.partition("=")[0] for peer in chosen.peer]
    names = ["polyseek", *(["polly"] if chosen.clang else []), *peers, *(["openblas"] if kernels else [])]
    names += [*(["isl_only"] * chosen.isl_only), *(f"after_{at}s" for at in chosen.after)]
    found: dict[str, dict[str, float]] = {}
    with tempfile.TemporaryDirectory() as scratch:
        for source in sorted(chosen.folder.resolve().rglob("*.c")):
            text = source.read_text(errors="replace")
            runnable = "pragma scop" in text and (source.stem in kernels or "main(" in text)
            if runnable and source.stem in (chosen.only or [source.stem]):
                folder = (chosen.keep or Path(scratch)).resolve() / source.stem
                folder.mkdir(parents=True, exist_ok=True)
                times = contest(source, kernels.get(source.stem), folder, chosen)
                print(source.stem, times or "is left out: gcc's program does not build or run", flush=True)
                if times:
                    found[source.stem] = times
                    write(chosen.out, found, names)


if __name__ == "__main__":
    main()
