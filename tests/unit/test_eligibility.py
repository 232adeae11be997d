"""Only a choice that is measured, checked and within the error limits wins or dominates."""

import copy

import numpy as np
import onnx
import pytest

from onnxbench.analysis import eligibility
from onnxbench.analysis.eligibility import ErrorLimits, Ground
from onnxbench.errors import Refused
from support import direct, fabricate

SOUND = {"relative_l2": 0.2, "cosine": 0.98, "top1_agreement": 0.95, "finite": True}
UNKNOWN = {**dict.fromkeys(SOUND), "finite": True}


def objection(last, checked=True, original="first", **limits):
    """Of a variant that is sound in all samples but its last."""
    run = fabricate.Run()
    for record in (records := run.add("base", latency=[1, 1, 1])):
        record |= {"settings": {"original": original}, "tables": {"error": [SOUND]}}
    records[-1]["tables"] = {"error": [last]} if last else {}
    records[-1]["metrics"]["latency"]["checked"] = checked
    records[-1]["checks"] = {"outputs": {"relative_l2": 0.05}}
    ((series,),) = run.loaded().comparisons
    return eligibility.objection(series, ErrorLimits(**limits))


@pytest.mark.parametrize(
    ("last", "more", "ground"),
    [
        (SOUND, {}, None),
        (SOUND, {"max_error": 0.1}, Ground.TOO_MUCH_ERROR),
        (SOUND, {"min_agreement": 0.99}, Ground.TOO_LITTLE_AGREEMENT),
        (SOUND, {"checked": False}, Ground.UNCHECKED),
        (SOUND | {"relative_l2": 0.3}, {}, Ground.TOO_MUCH_ERROR),
        (SOUND | {"relative_l2": 0.3}, {"max_error": 0.5}, None),
        (SOUND | {"top1_agreement": 0.36}, {}, Ground.TOO_LITTLE_AGREEMENT),
        (SOUND | {"relative_l2": np.nan}, {}, Ground.NOT_FINITE),
        (SOUND | {"finite": False}, {}, Ground.NOT_FINITE),
        (UNKNOWN | {"problem": "It lacks 'boxes'."}, {}, Ground.CANNOT_STAND_IN),
        (UNKNOWN, {}, Ground.UNKNOWN_ERROR),
        (SOUND | {"relative_l2": None}, {}, Ground.UNKNOWN_ERROR),
        (None, {"max_error": 1e9}, Ground.UNKNOWN_ERROR),
        (UNKNOWN, {"original": "net"}, None),
        (UNKNOWN, {"original": "net", "checked": False}, Ground.UNCHECKED),
        (None, {"original": None}, None),
        (None, {"original": None, "max_error": 0.01}, Ground.TOO_MUCH_ERROR),
    ],
)
def test_one_bad_sample_is_enough_to_leave_a_choice_out(last, more, ground):
    found = objection(last, **more)
    assert (found and found.ground) == ground


def test_the_reason_for_an_unknown_error_is_passed_on():
    found = objection(UNKNOWN | {"unknown": "Name a --reference."})
    assert str(found) == "Its error against the first model is not known. Name a --reference."


def save(name, body, declared="float[4, 6] x"):
    header = f'<ir_version: 10, opset_import: ["": 18]> g ({declared}) => (float[?, 6] y)'
    onnx.save(onnx.parser.parse_model(f"{header} {{ {body} }}"), f"{name}.onnx")
    return {name: f"{name}.onnx"}


def times(factor):
    return f"factor = Constant<value_float = {factor}>() y = Mul(x, factor)"


def test_a_fast_variant_that_is_wrong_neither_wins_nor_dominates(here):
    models = save("net", times(1.0)) | save("sound", times(1.1)) | save("coarse", times(2.0))
    models |= save("nan", "zero = Sub(x, x) y = Div(zero, zero)")
    measured = direct.measure(
        models=models,
        variants=True,
        only="onnxruntime",
        run=["inference"],
        interleave="rounds",
        benchmarks={"inference": {"confirm": False}},
    )

    def judged(error=None, **limits):
        source = copy.deepcopy(measured.source)
        source.run.manifest["config"].update(limits)
        for record in source.run.records.values():
            name, record["model_bytes"] = record["workload"], 100
            record["metrics"]["latency"]["value"] = 1 / 2 ** list(models).index(name)
            record["metrics"]["peak_rss"]["value"] = 50
            if error and name == "sound":
                record["tables"]["error"] = [error]
            if name == "coarse" and limits.get("max_error") == 0.5:
                record["tables"]["error"][0]["relative_l2"] = 0
                record["metrics"]["latency"]["checked"] = False
        summary = direct.Measured(source).summary
        rows = {row["workload"]: row for row in summary["tables"]["choices"]["rows"]}
        return rows, summary["decisions"]

    rows, said = judged()
    assert [row["dominated"] for row in rows.values()] == [False, False, None, None]
    assert [bool(row["left_out"]) for row in rows.values()] == [False, False, True, True]
    assert said[0].startswith("sound on onnxruntime with 1 thread looks fastest")
    assert said[1].startswith("Against that, nan looks 4.0x faster") and "NaN" in said[1]
    assert "but it is left out. Its relative L2 error is 1, above" in said[2]
    assert "at most 0.25 (--max-error)" in said[3] and "at least 90%" in said[3]
    assert judged(max_error=2)[1][0].startswith("coarse on")
    assert judged(max_error=0.5)[0]["net"]["dominated"] is False
    rows, said = judged(UNKNOWN | {"problem": "It lacks the output 'boxes'."})
    assert said[0].startswith("net on") and rows["sound"]["relative_l2"] is None
    assert "left out. It lacks the output 'boxes'." in " ".join(said)


def test_no_budget_is_promised_on_a_guessed_loop_count(here):
    loop = """y = Loop(trips, , x) <body = b (int64 i, bool go, float[4, 6] h)
        => (bool on, float[4, 6] next) { on = Identity(go) next = Tanh(h) }>"""
    models = save("net", loop, "float[4, 6] x, int64 trips")
    load = {"concurrency": 1, "latency_budget": 900, "loop": {"measure_s": 0.01, "warmup_s": 0}}
    measured = direct.measure(
        models=models, only="onnxruntime", run=["throughput"], benchmarks={"throughput": load}
    )
    (said,) = measured.summary["decisions"]
    assert "no latency budget can be promised" in said and "--value trips=VALUE" in said
    assert len(measured.records) == 1  # there was no run-off


def test_the_limits_are_config_keys(here):
    config = direct.resolve({"max-error": "0.1", "min_agreement": "95%"}).as_file()
    assert ErrorLimits.of(config) == ErrorLimits(0.1, 0.95)
    assert ErrorLimits.of(direct.resolve({"max_error": 0}).as_file()).max_error == 0
    for key, value in (("max_error", -1), ("max_error", "nan"), ("min_agreement", 95)):
        with pytest.raises(Refused, match=key):
            direct.resolve({key: value})
