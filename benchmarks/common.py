"""What the benchmarks share: running polyseek, and writing a table into results/."""

import csv
import json
import os
import subprocess
import sys
from collections.abc import Sequence
from pathlib import Path
from typing import Any

ROOT = Path(__file__).resolve().parent.parent
KERNELS = ROOT / "bench_kernels"
RESULTS = ROOT / "results"
POLYSEEK = os.environ.get("POLYSEEK", str(ROOT / "target/release/polyseek"))


def polyseek(*arguments: object) -> str:
    """Runs polyseek and returns what it printed."""
    ran = subprocess.run([POLYSEEK, *map(str, arguments)], capture_output=True, text=True, check=False)
    if ran.returncode:
        sys.exit(ran.stderr)
    return ran.stdout


def polyseek_json(*arguments: object) -> dict[str, Any]:
    result: dict[str, Any] = json.loads(polyseek(*arguments, "--json"))
    return result


def seconds_and_megabytes(*arguments: object) -> tuple[float, float]:
    """The wall time of one polyseek command, and the peak memory of the largest process in it."""
    start = os.times().elapsed
    process = subprocess.Popen([POLYSEEK, *map(str, arguments)], stdout=subprocess.DEVNULL)
    _, status, usage = os.wait4(process.pid, 0)
    if status:
        sys.exit(f"polyseek failed: {arguments}")
    return os.times().elapsed - start, usage.ru_maxrss / 1024


def read_table(path: Path) -> list[dict[str, str]]:
    with path.open(newline="") as file:
        return list(csv.DictReader(file))


def write_table(name: str, header: Sequence[str], rows: Sequence[Sequence[object]]) -> None:
    """Writes results/NAME and prints it."""
    with (RESULTS / name).open("w", newline="") as file:
        csv.writer(file, lineterminator="\n").writerows([header, *rows])
    print((RESULTS / name).read_text())
