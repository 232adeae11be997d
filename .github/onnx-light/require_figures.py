"""Fail unless onnx-light and onnx-light-cpu have a figure wherever one is expected.

Usage: python require_figures.py SUMMARY_CSV BENCHMARK:IMPLEMENTATION...

Each pair that is named must have at least one figure. Any other row of either library that has none
fails too, unless it is listed below.
"""

import csv
import sys

LIBRARIES = ("onnx_light", "onnx_light_cpu")
# (Implementation, workload, variant, or None for any) of the rows that may be `unsupported`.
MAY_BE_UNSUPPORTED = {
    # Contrib kernels come with onnx-light-cpu.
    ("onnx_light", "Gelu", None),
    ("onnx_light", "BiasGelu", None),
    # Its kernel takes bool only, and hands the rest over.
    ("onnx_light_cpu", "NonZero", "floats"),
    # These need Where on float16, which onnx-light's built-in kernel may lack.
    ("onnx_light", "qwen3_float16", None),
    ("onnx_light", "qwen3_onnx_light", None),
    ("onnx_light_cpu", "qwen3_float16", None),
}


def is_expected(row: dict[str, str]) -> bool:
    keys = {(row["implementation"], row["workload"], each) for each in (row["variant"], None)}
    return row["status"] == "unsupported" and bool(keys & MAY_BE_UNSUPPORTED)


def problems(path: str, required: list[str]) -> list[str]:
    with open(path, encoding="utf-8-sig", newline="") as file:
        rows = list(csv.DictReader(file))
    measured = {f"{r['benchmark']}:{r['implementation']}" for r in rows if r["status"] == "ok"}
    found = [f"{pair} has no figure." for pair in required if pair not in measured]
    for row in rows:
        if row["implementation"] in LIBRARIES and row["status"] != "ok" and not is_expected(row):
            where = f"{row['benchmark']} on {row['workload']} {row['variant']}".strip()
            found.append(f"{row['implementation']} is {row['status']} in {where}: {row['reason']}")
    return list(dict.fromkeys(found))


if __name__ == "__main__":
    sys.exit("\n".join(problems(sys.argv[1], sys.argv[2:])) or None)
