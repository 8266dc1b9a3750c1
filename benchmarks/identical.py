"""Checks that the winners kept by compare.py print exactly what their originals do, with -ffp-contract=off.

Each --flags is one build to compare, such as another size. The programs should print every bit of their results;
with `-include benchmarks/every-bit.h` among the flags, those that use fprintf do.
"""

import argparse
import os
import shlex
import subprocess
import sys
import tempfile
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from harness import GCC, TIME_LIMIT, build


def options() -> argparse.Namespace:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("folder", type=Path, help="the kernels, each with a main")
    parser.add_argument("kept", type=Path, nargs="+", help="compare.py's --keep folders")
    parser.add_argument("--flags", action="append", required=True)
    parser.add_argument("--with", dest="others", action="append", default=[], help="another source file")
    parser.add_argument("--threads", type=int, default=2, help="for the winners that have parallel loops")
    return parser.parse_args()


def printed(source: Path, flags: list[str], threads: int) -> tuple[bytes, bytes] | None:
    """None if the program does not build, or fails."""
    with tempfile.TemporaryDirectory() as scratch:
        program = build(Path(scratch) / "program", *GCC, "-ffp-contract=off", "-fopenmp", source, *flags)
        if not program:
            return None
        environment = os.environ | {"OMP_NUM_THREADS": str(threads), "OMP_WAIT_POLICY": "passive"}
        ran = subprocess.run([program], env=environment, capture_output=True, timeout=TIME_LIMIT, check=False)
        return None if ran.returncode else (ran.stdout, ran.stderr)


def main() -> None:
    chosen = options()

    def verdicts(source: Path, build_flags: str) -> list[bool]:
        winners = [path for kept in chosen.kept if (path := kept / source.stem / "run/best.c").exists()]
        flags = [*shlex.split(build_flags), f"-I{source.parent}", *chosen.others]
        expected = printed(source, flags, 1) if winners else None
        found = [expected is not None and printed(winner, flags, chosen.threads) == expected for winner in winners]
        for winner, same in zip(winners, found, strict=True):
            if not same:
                print(f"{winner} differs or fails with {build_flags}", flush=True)
        return found

    with ThreadPoolExecutor(os.cpu_count()) as pool:
        sources = sorted(chosen.folder.resolve().rglob("*.c"))
        jobs = [pool.submit(verdicts, source, flags) for flags in chosen.flags for source in sources]
        found = [same for job in jobs for same in job.result()]
    print(f"{sum(found)} of {len(found)} are identical")
    sys.exit(not (found and all(found)))


if __name__ == "__main__":
    main()
