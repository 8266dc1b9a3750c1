"""The sizes of the bundled kernels' spaces beside LetSee's, and the bias of random draws."""

import random
from collections import Counter
from collections.abc import Sequence

from common import KERNELS, polyseek_json, write_table

# Statements, dependences, dimensions, all, legal, iterators, from the LetSee paper's table.
PAPER = {
    "locality": [1, 2, 1, "5.9e4", "6561", "9"],
    "matmult": [2, 7, 1, "1.9e4", "912", "76"],
    "compress": [6, 56, 2, "6.2e24", "6480", "9"],
    "edge": [3, 30, 3, "1.7e24", "3.1e7", "1467"],
    "latnrm": [11, 75, 2, "4.1e18", "1.9e9", "678"],
    "lmsfir": [9, 112, 2, "1.2e19", "2.6e9", "19962"],
}
FIELDS = ["statements", "dependences", "dimensions", "all", "legal", "iterators"]
DRAWS = 300_000
SMALL_SPACES = [
    ("locality", "-1,1,-1,1,-1,1"),
    ("matmult", "-1,1,-1,1,-1,1"),
    ("lu", "-1,1,0,0,-1,1"),
    ("chain", "-1,1,0,0,-1,1"),
    ("diffuse", "-1,1,0,0,0,1"),
]


def distance_from_uniform(points: Sequence[object], size: int) -> float:
    """The total variation distance: 0 is uniform, and 1 is as far from it as can be."""
    counts = Counter(points)
    return (sum(abs(count / len(points) - 1 / size) for count in counts.values()) + (size - len(counts)) / size) / 2


def main() -> None:
    sizes: list[list[object]] = []
    biases: list[list[object]] = []
    for kernel, paper in PAPER.items():
        region = polyseek_json("space", KERNELS / f"{kernel}.c")["regions"][0]
        sizes.append([kernel, "polyseek", *(region[field] for field in FIELDS), all(region["exact"].values())])
        sizes.append([kernel, "paper", *paper, ""])
    for kernel, bounds in SMALL_SPACES:
        options = [f"--bounds={bounds}", "--points", DRAWS]
        region = polyseek_json("space", KERNELS / f"{kernel}.c", *options)["regions"][0]
        size = int(region["legal"])
        ideal = random.Random(1).choices(range(size), k=DRAWS)
        distances = (f"{distance_from_uniform(points, size):.3f}" for points in [region["points"], ideal])
        biases.append([kernel, bounds, size, DRAWS, *distances])
    write_table("spaces.csv", ["kernel", "source", *FIELDS, "exact"], sizes)
    write_table("bias.csv", ["kernel", "bounds", "points", "draws", "distance", "distance_of_uniform_draws"], biases)


if __name__ == "__main__":
    main()
