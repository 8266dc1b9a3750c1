"""Builds programs around kernels, without polyseek, and times them in turn."""

import os
import re
import signal
import subprocess
import time
import tomllib
from collections.abc import Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

GCC = ["gcc", "-O3", "-march=native", "-w"]
TIME_LIMIT = 600
BUILD_LIMIT = 60
# Its own names start with h_, so that they meet none of a kernel's arguments.
MAIN = """
#include <stdio.h>
#include <stdlib.h>
#include <time.h>
{declaration}
static double h_now(void) {{
    struct timespec time;
    clock_gettime(CLOCK_MONOTONIC, &time);
    return time.tv_sec + time.tv_nsec * 1e-9;
}}
int main(void) {{
    {variables}
    double h_least = 1e9, h_began = h_now(), h_sum = 0;
    for (int h_round = 0; h_round == 0 || h_now() - h_began < 0.2; h_round++) {{
        srand(1);
        for (long h_at = 0; h_at < {elements}; h_at++) {{ {fill} }}
        {setup}
        double h_start = h_now();
        for (int h_call = 0; h_call < {calls}; h_call++) {{ {call}; }}
        double h_seconds = (h_now() - h_start) / {calls};
        h_least = h_seconds < h_least ? h_seconds : h_least;
    }}
    for (long h_at = 0; h_at < {elements}; h_at++) h_sum += {sum};
    fprintf(stderr, "%.5g\\n", h_sum);
    printf("%.10f\\n", h_least);
}}
"""


@dataclass(frozen=True)
class Kernel:
    """A C file with no main, and its entry in the kernels.toml beside it."""

    path: Path
    values: str
    elements: int
    setup: str = ""
    blas: str = ""

    def main(self, use_blas: bool = False) -> str:
        """A program that prints the kernel's seconds, and a checksum on standard error."""
        found = re.search(rf"void {self.path.stem}\(([^{{]*)\) {{", self.path.read_text())
        if not found:
            raise SystemExit(f"{self.path} must define `void {self.path.stem}(...)`")
        values = dict(pair.split("=") for pair in self.values.split(","))
        arguments = re.findall(r"(?:^|,)\s*(?:const )?(\w+) \*?(\w+)", found[1])
        arrays = {name: kind for kind, name in arguments if name not in values}
        variables = [f"{kind} {name} = {values[name]};" for kind, name in arguments if name in values]
        variables += [f"{kind} *{name} = malloc({self.elements} * sizeof({kind}));" for name, kind in arrays.items()]
        random = {"int": "rand() % 8", "float": "0.25 + rand() % 64 / 128.0"}
        own = f"{self.path.stem}({', '.join(name for _, name in arguments)})"
        return MAIN.format(
            declaration="#include <cblas.h>\nvoid dgetrf_();" if use_blas else found[0].replace(" {", ";"),
            variables=" ".join(variables),
            elements=self.elements,
            fill=" ".join(
                f"{name}[h_at] = {random.get(kind, '0.5 + rand() % 997 / 997.0')};" for name, kind in arrays.items()
            ),
            setup=self.setup,
            calls=1000 if self.elements <= 1000 else 1,
            call=self.blas if use_blas else own,
            sum=" + ".join(f"{name}[h_at]" for name in arrays),
        )


def described(folder: Path) -> dict[str, Kernel]:
    path = folder / "kernels.toml"
    entries = tomllib.loads(path.read_text()) if path.exists() else {}
    return {name: Kernel(folder / f"{name}.c", **entry) for name, entry in entries.items()}


def succeeds(command: Sequence[object], folder: Path | None = None, limit: float = BUILD_LIMIT) -> bool:
    """Whether a build step ends well and in time. Its children end with it, or they would disturb the timing."""
    with subprocess.Popen([*map(str, command)], cwd=folder, stdout=subprocess.DEVNULL, process_group=0) as step:
        try:
            return step.wait(limit) == 0
        except subprocess.TimeoutExpired:
            return False
        finally:
            with suppress(ProcessLookupError):
                os.killpg(step.pid, signal.SIGKILL)


def build(program: Path, *command: object) -> Path | None:
    """Runs a compiler. None if it is missing, fails or takes too long."""
    try:
        return program if succeeds([*command, "-lm", "-o", program]) else None
    except FileNotFoundError:
        return None


def build_kernel(program: Path, kernel: Kernel, source: Path | None) -> Path | None:
    """The kernel's main with `source`, or with OpenBLAS if there is none."""
    main = program.with_suffix(".main.c")
    main.write_text(kernel.main(use_blas=source is None))
    return build(program, *GCC, main, source or "-lopenblas")


def time_in_turn(
    programs: Mapping[str, Path | None],
    rounds: int,
    threads: int = 1,
    enough: float = float("inf"),
    peers: Sequence[str] = (),
) -> dict[str, float]:
    """The least seconds that each program prints last. No round begins after `enough` seconds. The first
    program is the reference: one that fails or, OpenBLAS apart, writes something else to standard error is
    left out. So is one of `peers` that takes over twice as long, and five seconds more."""
    environment = os.environ | {"OMP_NUM_THREADS": str(threads), "OPENBLAS_NUM_THREADS": str(threads)}
    running = {name: program for name, program in programs.items() if program}
    least: dict[str, float] = {}
    expected: bytes | None = None
    began, patience = time.monotonic(), float(TIME_LIMIT)
    for _ in range(rounds):
        for name, program in [*running.items()]:
            limit = patience if name in peers else TIME_LIMIT
            try:
                ran = subprocess.run([program], env=environment, capture_output=True, timeout=limit, check=True)
            except subprocess.SubprocessError:
                ran = None
            if ran and expected is None:
                expected, patience = ran.stderr, 2 * (time.monotonic() - began) + 5
            if ran and (ran.stderr == expected or name == "openblas"):
                least[name] = min(float(ran.stdout.split()[-1]), least.get(name, float("inf")))
            else:
                del running[name]
                least.pop(name, None)
        if time.monotonic() - began > enough:
            break
    return least
