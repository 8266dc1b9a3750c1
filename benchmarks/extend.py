"""Times each kernel of bench_kernels/extend with each pattern against copy, call, copy, at two sizes."""

from common import KERNELS, polyseek_json, write_table

KINDS = ["stride", "block", "permute", "scale", "scale-vector"]
# The arrays that get the pattern, and the values at 1024 elements and at 2^20. An image is one block wide.
IMAGE = ["width=32,height=32", "width=32,height=32768"]
LINE = ["n=1024", "n=1048576"]
CASES = {
    "filter": (["in", "out"], IMAGE),
    "contrast": (["in", "out"], IMAGE),
    "contrast_sse": (["in", "out"], IMAGE),
    "mvm_sse": (["matrix", "in"], ["width=32,height=32", "width=1024,height=1024"]),
    "merge_sort": (["data"], LINE),
    "sum": (["in"], LINE),
    "sum_recursive": (["in"], LINE),
    "prefix_sum": (["in", "out"], LINE),
    "fft": (["in", "out"], ["n=64", "n=65536"]),
}


def speedup(kernel: str, array: str, kind: str, values: str) -> str:
    """Empty where the pattern does not apply."""
    if array == "data" and kind.startswith("scale"):
        return ""
    names = ["--function", kernel, "--name", "fused", "--pattern", f"{array}:{kind}"]
    found = polyseek_json("extend", KERNELS / f"extend/{kernel}.c", *names, "--bench", "--param", values)
    return f"{found['bench']['speedup']:.2f}"


def main() -> None:
    rows = [
        [kernel, array, values.replace(",", " "), *(speedup(kernel, array, kind, values) for kind in KINDS)]
        for kernel, (arrays, sizes) in CASES.items()
        for array in arrays
        for values in sizes
    ]
    write_table("extend.csv", ["kernel", "array", "size", *KINDS], rows)


if __name__ == "__main__":
    main()
