"""The one recommendation among variants, from made-up records whose right answer is known."""

import pytest

from onnxbench import catalogue
from onnxbench.benchmarks.inference import recommendation
from onnxbench.runs import run
from support import fabricate
from support.fabricate import around


def decided(files, **config):
    """`files` has the first and the fresh latency, and the error, of each file and thread count."""
    whole = fabricate.Run()
    whole.manifest |= {"comparisons": [], "config": config}
    parts, fresh = {}, {}
    for index, ((name, threads), (first_ms, fresh_ms, error)) in enumerate(files.items()):
        part = parts.setdefault(name, fabricate.Run(workload=name))
        row = {"relative_l2": error, "cosine": 1.0, "top1_agreement": None, "finite": True}
        latencies = around(first_ms, 8) + (around(fresh_ms, 8) if fresh_ms else [])
        paths = []
        for number, record in enumerate(part.add("base", threads, latency=latencies)):
            record |= {"settings": {"original": "net"}, "tables": {"error": [row]}}
            record |= {"started_at": 1000.0 * number + 2 * index, "round": number % 8}
            record["ended_at"] = record["started_at"] + 1
            paths.append(f"{name}/{threads}/{number}")
            whole.records[paths[-1]] = record
        part.cases[-1]["records"], fresh[name, threads] = paths[:8], paths[8:]
        whole.manifest["implementations"] = part.manifest["implementations"]
    whole.manifest["comparisons"] = [part.manifest["comparisons"][0] for part in parts.values()]
    manifest = whole.loaded().manifest
    for comparison in manifest["comparisons"]:
        comparison |= {"group": "variants", "parameters": {"original": "net"}}
        for case in comparison["cases"]:
            case["run_off"] = fresh[comparison["workload"], case["threads"]]
    summary = catalogue.summary(run.Run(manifest, whole.records))
    rows = summary.tables["choices"].rows
    chosen = [(row["workload"], row["threads"]) for row in rows if row["recommended"]]
    return chosen, " ".join(finding.text for finding in summary.decisions), summary


NET = {("net", 1): (10, 10, 0.0)}


@pytest.mark.parametrize(
    ("files", "config", "winner", "said"),
    [
        ({("int8", 1): (5, 5, 0.2)}, {}, ("int8", 1), "it is 2.0x faster ("),
        ({("int8", 1): (5, 5, 0.2), ("int8", 2): (4.9, 6, 0.2)}, {}, ("int8", 1), "Ship int8"),
        ({("int8", 1): (5, 9.9, 0.2)}, {}, ("net", 1), "no variant within the error limits beats"),
        ({("int8", 1): (15, 15, 0.2)}, {}, ("net", 1), "int8 is 1.50x slower ("),
        (
            {("int8", 1): (5, None, 0.2)},
            {"max_error": 0.1},
            ("net", 1),
            "but it is left out. Its relative L2 error is 0.2, above the limit of 0.1.",
        ),
    ],
)
def test_the_fresh_samples_and_the_limits_decide(files, config, winner, said):
    chosen, text, _ = decided(NET | files, **config)
    assert chosen == [winner] and said in text, text


def test_nothing_is_recommended_without_fresh_samples():
    files = {("net", 1): (10, None, 0.0), ("net", 2): (8, None, 0.0), ("int8", 1): (5, None, 0.2)}
    chosen, text, summary = decided(files | {("int4", 1): (2, None, 0.6)})
    assert chosen == [] and text.startswith("int8 on base with 1 thread looks fastest")
    finalists = recommendation.finalists(summary.results("inference"))
    assert [(each.subject.workload, each.threads) for each in finalists] == [
        ("int8", 1),
        ("net", 2),
    ]
