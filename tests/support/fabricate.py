"""Made-up runs with known values, so that analysis is tested with no clock."""

import copy
import json

from onnxbench import catalogue
from onnxbench.plan.manifest import describe
from onnxbench.report import json_summary
from onnxbench.runs import migration, run

HOST = {
    "node": "a",
    "hardware": {"processor": "Test", "logical_cores": 4, "physical_cores": 2, "usable_cores": 4},
    "os": "Linux",
    "governor": None,
    "cpu_quota": None,
    "file_system": "ext4",
    "variables": {},
}


def around(centre, rounds=8, spread=0.004):
    return [centre * (1 + spread * ((3 * index) % 7 - 3)) for index in range(rounds)]


class Run:
    """One comparison of one benchmark. Cases are interleaved in the order of adding."""

    def __init__(self, benchmark="inference", workload="net"):
        self.label = {"benchmark": benchmark, "workload": workload, "variant": "", "size": ""}
        definition = catalogue.built_in()[benchmark].with_settings(benchmark, {})
        facts = describe(definition, {"runtime": "base", "loader": "base"})
        self.metrics = facts["metrics"]
        self.cases, self.records = [], {}
        self.manifest = {
            "format_version": 1,
            "benchmarks": {benchmark: facts},
            "comparisons": [{**self.label, "cases": self.cases}],
            **{key: {} for key in ("implementations", "config", "packages", "models")},
            "job_spans": [],
            "gate": None,
            "host": HOST,
            "python": "3.11",
            "onnxbench": {},
            **dict.fromkeys(("digest", "created_at", "command"), ""),
        }

    def add(self, name, threads=1, role="runtime", start_ms=10.0, **series):
        made, paths = [], []
        for round_, values in enumerate(zip(*series.values(), strict=True)):
            started = 1000.0 * round_ + 2 * len(self.cases)
            metrics = {
                metric: {
                    "status": "ok",
                    "value": value,
                    "checked": True,
                    "first_call_ns": 0,
                    "unit": self.metrics[metric]["unit"],
                }
                for metric, value in zip(series, values, strict=True)
            }
            made.append(
                {
                    **self.label,
                    "implementation": name,
                    "role": role,
                    "status": "ok",
                    "metrics": metrics,
                    "attempt": 0,
                    "round": round_,
                    "run_id": "one",
                    "started_at": started,
                    "ended_at": started + 1,
                    "host": copy.deepcopy(HOST),
                    "cache": {},
                    "fingerprint": name,
                    "implementation_digest": name,
                    "model_sha256": "m",
                    "model_bytes": 1,
                    "start_up": {"open_ns": start_ms * 1e6},
                }
            )
            paths.append(f"{name}/{threads}/{round_}")
        self.records.update(zip(paths, made, strict=True))
        self.manifest["implementations"][name] = {"accelerates": None, "packages": {}}
        self.cases.append(
            {
                "implementation": name,
                "role": role,
                "threads": threads,
                "metrics": list(series),
                "unavailable": None,
                "records": paths,
            }
        )
        return made

    def loaded(self):
        """The manifest is written as the first release wrote it, with labels only."""
        return run.Run(migration.manifest(self.manifest), self.records)

    def typed(self):
        return catalogue.summary(self.loaded())

    def summary(self):
        return json.loads(json.dumps(json_summary.document(self.typed())))

    def row(self, name, metric="latency", threads=1):
        wanted = {"implementation": name, "metric": metric, "threads": threads}
        (row,) = (row for row in self.summary()["rows"] if wanted.items() <= row.items())
        return row

    def answer(self, words):
        (answer,) = (a for a in self.summary()["answers"] if words in a["question"])
        return " ".join(answer["sentences"])


def sweep(times, rounds=8, workload="net", benchmark="inference"):
    """`times` holds, for each size, the latencies of `base` and `new`."""
    whole = Run(benchmark, workload)
    whole.manifest["comparisons"] = []
    for index, (size, pair) in enumerate(times.items()):
        part = Run(benchmark, workload)
        for name, latency in zip(("base", "new"), pair, strict=True):
            for record in part.add(name, latency=around(latency, rounds)):
                record["started_at"] += 10 * index
                record["ended_at"] += 10 * index
        whole.manifest["implementations"] = part.manifest["implementations"]
        for case in part.cases:
            whole.records.update({size + path: part.records[path] for path in case["records"]})
            case["records"] = [size + path for path in case["records"]]
        whole.manifest["comparisons"].append({**part.manifest["comparisons"][0], "size": size})
    return whole
