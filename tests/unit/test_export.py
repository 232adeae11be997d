import json
import re

import jsonschema
import pytest

from onnxbench import cli
from onnxbench.history import exports, intake
from support import archives
from support.fabricate import Run, around

_METRIC = {
    "properties": {key: {"type": "number"} for key in ("value", "lower_value", "upper_value")},
    "required": ["value"],
    "additionalProperties": False,
}
BENCHER = {
    "type": "object",
    "propertyNames": {"minLength": 1, "maxLength": 1024},
    "additionalProperties": {
        "type": "object",
        "propertyNames": {"minLength": 1, "maxLength": 64},
        "additionalProperties": {"type": "object", **_METRIC},
    },
}
"""What https://bencher.dev/bmf.json requires, with the limits on names from Bencher's manual."""
ACTION = {
    "type": "array",
    "minItems": 1,
    "items": {
        "properties": {
            **{key: {"type": "string"} for key in ("name", "unit", "range", "extra")},
            "value": {"type": "number"},
        },
        "required": ["name", "unit", "value"],
        "additionalProperties": False,
    },
}
"""The type BenchmarkResult, in src/extract.ts of github-action-benchmark."""
NAME = "inference/net/batch=1/tract/threads=1"


def exported(capsys, *flags, source=archives.SECOND):
    assert cli.main(["export", str(source), "--format", *flags]) == 0
    out, said = capsys.readouterr()
    return json.loads(out), said


def row(metric):
    wanted = "inference", "net", "", "batch=1", "tract", 1, metric
    return next(r for r in archives.summary(archives.SECOND).rows if intake.key_of(r) == wanted)


def test_bencher_gets_nanoseconds_and_intervals(capsys):
    document, _ = exported(capsys, "bencher")
    jsonschema.validate(document, BENCHER)
    latency = row("latency")
    factor = {"ms": 1e6, "us": 1e3}[latency.unit]
    expected = [value * factor for value in (latency.median, *latency.interval)]
    assert list(document[NAME]["latency"].values()) == pytest.approx(expected)
    assert document[NAME]["peak_rss (MiB)"]["value"] == row("peak_rss").median


def test_a_file_for_the_action_has_one_direction(capsys):
    lower, said = exported(capsys, "github-action-benchmark")
    higher, _ = exported(capsys, "github-action-benchmark", "--higher-is-better")
    assert "with --higher-is-better" in said and "few_calls" in said
    assert {item["unit"].endswith("/s") for item in lower} == {False}
    assert {item["unit"].endswith("/s") for item in higher} == {True}
    jsonschema.validate([*lower, *higher], ACTION)
    assert len({item["name"] for item in lower}) == len(lower)
    (item,) = (item for item in lower if item["name"] == f"{NAME}/latency")
    (low, high), reach = row("latency").interval, float(re.fullmatch(r"± (\d.+)", item["range"])[1])
    assert reach == pytest.approx(max(item["value"] - low, high - item["value"]), rel=1e-3)


def test_the_first_release_exports_without_floors_or_made_up_intervals(capsys):
    document, said = exported(capsys, "bencher", source=archives.FIRST)
    jsonschema.validate(document, BENCHER)
    assert "unavailable" in said
    assert not any(re.search("floor|control|onnx_light/", name) for name in document)
    assert document["cold_start/gemm_chain/single-file/onnx/threads=1"]["import (ns)"].keys() == {
        "value"
    }


def test_long_names_are_cut_but_stay_distinct():
    names = set()
    for ending in "ab":
        made = Run(workload="é" * 600 + ending)
        made.add("base", latency=around(1))
        names |= exports.bencher(made.typed().rows).keys()
    assert len(names) == 2 and all(len(name.encode()) <= 1024 for name in names)
