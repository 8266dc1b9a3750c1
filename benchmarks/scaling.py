"""How the time and memory of building a space grow with the number of statements."""

import random
import tempfile
from pathlib import Path

from common import polyseek_json, seconds_and_megabytes, write_table

ARRAYS = 12


def program(statements: int, generator: random.Random) -> str:
    """Nests of one to three statements, two or three loops deep, over a dozen shared matrices."""
    lines = []
    while statements:
        counters = "ijk"[: generator.choice([2, 2, 3])]
        count = min(statements, generator.randint(1, 3))
        statements -= count

        def element(counters: str = counters) -> str:
            row, column = (f"{name} + {generator.choice([0, 1, 1, 1, 2])}" for name in generator.sample(counters, 2))
            return f"a{generator.randrange(ARRAYS)}[{row}][{column}]"

        loops = " ".join(f"for (int {name} = 0; {name} < n; {name}++)" for name in counters)
        lines.append(f"{loops} {{ {' '.join(f'{element()} += {element()} * {element()};' for _ in range(count))} }}")
    arrays = ", ".join(f"double a{at}[n + 2][n + 2]" for at in range(ARRAYS))
    return "\n".join([f"void f(int n, {arrays}) {{", "#pragma scop", *lines, "#pragma endscop", "}\n"])


def main() -> None:
    rows: list[list[object]] = []
    with tempfile.TemporaryDirectory() as folder:
        for statements, seed in ((statements, seed) for statements in [10, 30, 100] for seed in [1, 2, 3]):
            source = Path(folder) / "generated.c"
            source.write_text(program(statements, random.Random(seed)))
            seconds, megabytes = seconds_and_megabytes("space", source, "--no-count", "--points", 100)
            region = polyseek_json("space", source, "--no-count")["regions"][0]
            sizes = [region[key] for key in ["dependences", "dimensions", "coefficients"]]
            rows.append([statements, seed, *sizes, f"{seconds:.2f}", round(megabytes)])
    header = ["statements", "seed", "dependences", "dimensions", "coefficients_each", "seconds", "peak_mb"]
    write_table("scaling.csv", header, rows)


if __name__ == "__main__":
    main()
