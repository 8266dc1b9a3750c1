"""An exhaustive run of matmult beside a loop that compiles and runs each of its points alone.

The loop gets its C files ready-made, and checks no results. Both do one warm-up and three timed runs.
"""

import shutil
import subprocess
import tempfile
import time
from pathlib import Path

from common import KERNELS, RESULTS, polyseek, read_table, seconds_and_megabytes, write_table

SOURCE = KERNELS / "matmult.c"
TABLE = RESULTS / "matmult-exhaustive.csv"
SIZE = 250
REPEATS = 3
MAIN = f"""
void matmult(int, void *, void *, void *);
static double a[3][{SIZE + 1} * {SIZE + 1}];
int main(void) {{
    for (int at = 0; at < {SIZE + 1} * {SIZE + 1}; at++) a[0][at] = a[1][at] = 0.5 + at % 7 / 7.0;
    for (int run = 0; run <= {REPEATS}; run++) matmult({SIZE}, a[0], a[1], a[2]);
}}
"""


def one_at_a_time(folder: Path, schedules: list[str]) -> float:
    compiler = ["cc", "-O3", "-march=native"]
    (folder / "main.c").write_text(MAIN)
    subprocess.run([*compiler, "-c", "main.c"], cwd=folder, check=True)
    seconds = 0.0
    for schedule in schedules:
        polyseek("apply", SOURCE, "--schedule", schedule, "-o", folder / "point.c")
        start = time.perf_counter()
        subprocess.run([*compiler, "point.c", "main.o", "-o", "point"], cwd=folder, check=True)
        subprocess.run([folder / "point"], check=True)
        seconds += time.perf_counter() - start
    return seconds


def main() -> None:
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        options = ["--strategy", "exhaustive", "--param", f"n={SIZE}", "--repeats", REPEATS, "--out", folder / "run"]
        ours, megabytes = seconds_and_megabytes("explore", SOURCE, *options)
        shutil.copy(folder / "run/results.csv", TABLE)
        polyseek("report", TABLE, "-o", TABLE.with_suffix(".svg"))
        rows = read_table(TABLE)
        naive = one_at_a_time(folder, [row["schedule"] for row in rows])
    counts = [sum(row["status"] == status for row in rows) for status in ["ok", "same"]]
    best = max(float(row["speedup"] or 0) for row in rows)
    write_table(
        "matmult-throughput.csv",
        ["rows", "ok", "same", "best_speedup", "peak_mb", "explore_seconds", "one_at_a_time_seconds", "ratio"],
        [[len(rows), *counts, f"{best:.2f}", round(megabytes), f"{ours:.1f}", f"{naive:.1f}", f"{naive / ours:.2f}"]],
    )


if __name__ == "__main__":
    main()
