"""Tuned recipes and specialised variants, beside gcc and OpenBLAS."""

import tempfile
from dataclasses import replace
from pathlib import Path

from common import KERNELS, polyseek, write_table
from harness import Kernel, build_kernel, described, time_in_turn

BUDGET = "30s"
ROUNDS = 5
SHAPES = [(8, 8, 8), (10, 10, 10), (12, 12, 12), (8, 10, 8), (10, 8, 10), (9, 9, 9), (11, 11, 11), (10, 12, 8)]


def side_by_side(folder: Path, kernel: Kernel, sources: dict[str, Path]) -> dict[str, float]:
    contenders: dict[str, Path | None] = {"gcc": kernel.path, **sources, "openblas": None}
    programs = {name: build_kernel(folder / name, kernel, source) for name, source in contenders.items()}
    return time_in_turn(programs, ROUNDS)


def tuned(folder: Path, name: str, kernel: Kernel, recipe: Path, *options: object) -> Path:
    (folder / "main.c").write_text(kernel.main())
    run = ["--with", folder / "main.c", "--budget", BUDGET, "--out", folder / f"{kernel.path.stem}-{name}"]
    polyseek("tune", kernel.path, "--recipe", recipe, *run, *options, "-o", folder / f"{name}.c")
    return folder / f"{name}.c"


def recipes(folder: Path, kernels: dict[str, Kernel]) -> None:
    rows: list[list[object]] = []
    for name in ["dgemm", "dgemv", "dger", "lu", "lu_pivot"]:
        kernel, written = kernels[name], folder / "written.recipe"
        polyseek("recipe", kernel.path, "-o", written)
        sources = {"generated": tuned(folder, "generated", kernel, written)}
        if name == "lu":
            sources["lecture"] = tuned(folder, "lecture", kernel, KERNELS / "lu.recipe", "--set", "LANES=1")
            sources["lecture_with_vectors"] = tuned(folder, "vectors", kernel, KERNELS / "lu.recipe")
        seconds = side_by_side(folder, kernel, sources)
        for source in sources:
            ratios = (f"{seconds[other] / seconds[source]:.2f}" for other in ["gcc", "openblas"])
            rows.append([name, source, *(f"{seconds[key]:.6f}" for key in ["gcc", source, "openblas"]), *ratios])
    header = ["kernel", "recipe", "gcc_seconds", "seconds", "openblas_seconds", "over_gcc", "over_openblas"]
    write_table("recipes.csv", header, rows)


def small_products(folder: Path, kernel: Kernel) -> None:
    sizes = [f"m={m},n={n},depth={depth}" for m, n, depth in SHAPES]
    options = [word for values in sizes for word in ["--specialize", values]]
    polyseek("tune", kernel.path, *options, "--budget", "48s", "--out", folder / "small", "-o", folder / "small.c")
    rows: list[list[object]] = []
    for shape, values in zip(SHAPES, sizes, strict=True):
        seconds = side_by_side(folder, replace(kernel, values=values), {"specialised": folder / "small.c"})
        ratios = (f"{seconds[other] / seconds['specialised']:.2f}" for other in ["gcc", "openblas"])
        rows.append([*shape, *(round(1e9 * one) for one in seconds.values()), *ratios])
    header = ["m", "n", "depth", "general_ns", "specialised_ns", "openblas_ns", "over_general", "over_openblas"]
    write_table("small-products.csv", header, rows)


def main() -> None:
    with tempfile.TemporaryDirectory() as folder:
        kernels = described(KERNELS)
        recipes(Path(folder), kernels)
        small_products(Path(folder), kernels["small_product"])


if __name__ == "__main__":
    main()
