"""`--dataset`: many real requests, in every form, through every benchmark."""

import json
import os
import tracemalloc
from pathlib import Path

import numpy as np
import onnx
import pyarrow
import pyarrow.parquet
import pytest

from onnxbench import cli
from onnxbench.errors import Refused
from onnxbench.inputs.maker import Maker
from onnxbench.worker import streams
from onnxbench.workloads import dataset
from support import direct, misleading_models
from support.judged import net, relative_l2

pytestmark = pytest.mark.usefixtures("here")
FEED = {"seed": 0, "dims": {}, "ranges": {}, "file": None}
TABLE = np.random.default_rng(0).normal(size=(50, 8))
ROWS = [{"ids": [7, *range(10, 10 + n)], "mask": [1] * (n + 1)} for n in (3, 1, 9, 5, 3, 7)]
ROWS[3]["ids"][1] = 49
ONLY = {"only": "onnxruntime", "run": ["inference"]}
SPY = """
import json, time
from onnxbench.adapters import onnxruntime

class Adapter(onnxruntime.Adapter):
    def open(self, path, request):
        session, seen, leaked = super().open(path, request), set(), []
        plain = session.run

        def run(feeds):
            outputs = plain(feeds)
            {change}
            return outputs

        session.run = run
        return session
"""


def save(name="net", table=TABLE, batch="b", length="n"):
    inputs = f"int64[{batch}, {length}] ids, int64[{batch}, {length}] mask"
    body = """rows = Gather(table, ids) weights = Cast<to = 1>(mask)
        column = Unsqueeze(weights, last) y = Mul(rows, column)"""
    onnx.save(net(f"({inputs}) => (float[?, ?, 8] y)", body, table=table, last=[2]), f"{name}.onnx")
    return {name: f"{name}.onnx"}


def lines(rows=ROWS, path="set.jsonl"):
    Path(path).write_text("".join(json.dumps(row) + "\n" for row in rows))
    return path


def source(path, **feed):
    save()
    return dataset.source("net.onnx", FEED | feed, os.path.abspath(path))


def spy(name, change):
    Path(f"{name}.py").write_text(SPY.format(change=change))
    return {name: {"adapter": f"{name}.py"}}


def test_every_form_gives_the_same_requests():
    pyarrow.parquet.write_table(pyarrow.Table.from_pylist(ROWS), "set.parquet")
    Path("saved.jsonl").write_bytes(
        b"\xef\xbb\xbf" + Path(lines()).read_bytes().replace(b"\n", b"\r\n\r\n")
    )
    Path("load.py").write_text(
        f"import numpy\ndef load_data():\n    for row in {ROWS}:\n"
        "        yield {name: numpy.array([each], 'int32') for name, each in row.items()}"
    )
    found = [source(path) for path in ("set.jsonl", "saved.jsonl", "set.parquet", "load.py")]
    assert len({each["digest"] for each in found}) == 1
    for number, row in enumerate(ROWS):
        os.makedirs(f"tests/test_data_set_{number}")
        np.savez(f"{number}.npz", **row)
        for index, each in enumerate(row.values()):
            tensor = onnx.numpy_helper.from_array(np.array([each]))
            onnx.save_tensor(tensor, f"tests/test_data_set_{number}/input_{index}.pb")
    for each in (*found, source("."), source("tests")):
        assert (each["requests"], each["shapes"]["ids"]) == (6, [1, 6])


@pytest.mark.parametrize(
    ("third", "said"),
    [
        ({"ids": [1]}, "row 3 lacks the input 'mask'"),
        ({"ids": [1], "mask": None}, "row 3 lacks the input 'mask'"),
        ({"ids": [1], "maks": [1]}, "row 3: unknown input 'maks'; did you mean 'mask'"),
        ({"ids": [1.5], "mask": [1]}, "row 3: 'ids' holds 1.5"),
        ({"ids": [1, None], "mask": [1, 1]}, "row 3: 'ids' holds None"),
        ({"ids": "hello", "mask": [1]}, "row 3: 'ids' has shape"),
        ({"ids": [[1], [1, 2]], "mask": [1]}, "row 3: 'ids' is not an array"),
        ([1, 2], "row 3 is of the type list"),
    ],
)
def test_a_request_that_does_not_fit_is_refused_with_its_row(third, said):
    with pytest.raises(Refused, match=said):
        source(lines([*ROWS[:2], third]))


@pytest.mark.parametrize(
    ("name", "content", "said"),
    [
        ("a.jsonl", b"", "holds no request"),
        ("a.jsonl", b'\n{"ids": [1', r"row 1 \(line 2\) is not JSON"),
        ("a.jsonl", "{}".encode("utf-16"), "not text in UTF-8"),
        ("a.jsonl", b'{"mask": [1, 1]}', "row 1 lacks the input 'ids'"),
        ("a.parquet", b"PAR1", "cannot be read as Parquet"),
        ("a.npz", b"", "For a single request, use --inputs"),
        ("a.py", b"x = 1", r"has no function load_data\(\)"),
        ("a.py", b"def load_data():\n  yield {'ids': [1]}\n  1 / 0", "row 2, in line 3: ZeroDiv"),
    ],
)
def test_a_file_that_is_no_dataset_is_refused_with_the_cause(name, content, said):
    Path(name).write_bytes(content)
    with pytest.raises(Refused, match=said):
        source(name)


def test_a_second_inputs_flag_is_refused(capsys):
    assert cli.main(["explain", "net.onnx", "--inputs", "a.npz", "--inputs", "b.npz"]) == 2
    assert "use --dataset" in capsys.readouterr().err


def test_a_mask_that_is_left_out_is_derived_and_memory_does_not_follow_the_count():
    peaks = []
    for count in (20, 1020):
        path = lines([{"ids": [3] * (400 + row % 2)} for row in range(count)])
        found, maker = source(path), Maker("net.onnx", FEED)
        tracemalloc.start()
        dataset.Stored(maker, found, ".")
        peaks.append(tracemalloc.get_traced_memory()[1])
        tracemalloc.stop()
    assert peaks[1] - peaks[0] < 1000 * 640  # a request has 6,400 bytes
    with streams.Reader("requests") as reader:
        assert all((r["feeds"]["mask"] == np.ones_like(r["feeds"]["ids"])).all() for r in reader)


def test_the_requests_are_in_the_fingerprint_wherever_they_come_from():
    def folder(path):
        config = {**direct.SMALL, **ONLY, "models": save(), "dataset": path}
        return direct.plan(config)[1].comparisons[0].cases[0].folder

    Path("load.py").write_text(
        "import json\nload_data = lambda: map(json.loads, open('set.jsonl'))"
    )
    first = folder(lines())
    assert folder("load.py") == first
    lines(ROWS[1:])
    assert folder("load.py") == folder("set.jsonl") != first


def test_a_variant_s_error_is_that_of_the_whole_set_and_no_request_is_published():
    other = TABLE.copy()
    other[49] *= 1.5
    models = save() | save("other", other, "?", "?")
    measured = direct.measure(
        models=models,
        variants=True,
        dataset=lines(),
        only="onnxruntime,tract",
        benchmarks={"inference": {"confirm": False}},
    )
    assert measured.failures() == [] and {row["benchmark"] for row in measured.rows()} == {
        "inference"
    }
    every = np.concatenate([row["ids"] for row in ROWS])
    for row in measured.summary["tables"]["choices"]["rows"][2:]:
        assert row["relative_l2"] == pytest.approx(relative_l2(other[every], TABLE[every]), 1e-4)
        worst = relative_l2(other[ROWS[3]["ids"]], TABLE[ROWS[3]["ids"]])
        assert (row["worst_request"], row["worst_relative_l2"]) == (
            "row 4",
            pytest.approx(worst, 1e-4),
        )
    line = measured.figure("inference-requests").subfigs[1].axes[0].lines[0]
    assert list(line.get_xdata()) == [2, 4, 6, 8, 10]
    published = "".join(path.read_text() for path in Path("results").rglob("*.json"))
    assert "10, 11, 12" not in published and not list(Path("results").rglob("*.bin"))


def test_one_wrong_request_a_leak_and_slow_new_shapes_are_all_found():
    first_time = "if (shape := feeds['ids'].shape) not in seen: seen.add(shape); time.sleep(0.05)"
    rivals = spy("wrong", "outputs[0] += 49 in feeds['ids']") | spy("shapes", first_time)
    rivals |= spy("leaky", "leaked.append(b'x' * 2**16)")
    loop = {"warmup_calls": 5, "measure_calls": 100}
    measured = direct.measure(
        models=save(), dataset=lines(), implementations=rivals, only=list(rivals), loop=loop
    )
    (failure,) = measured.failures()
    assert "wrong" in failure and "row 4: output 'y' is off" in failure
    figures = {
        (row["implementation"], row["metric"]): row["median"] for row in measured.summary["rows"]
    }
    assert figures["leaky", "memory_growth"] == pytest.approx(62.5, 0.1)
    assert figures["shapes", "memory_growth"] < 1 and figures["shapes", "new_shape_cost"] > 40
    said = " ".join(measured.summary["decisions"])
    assert "Memory grows without bound: net on leaky" in said and said.count("without bound") == 1
    assert "New input shapes are slow: net on shapes" in said


def test_a_request_that_the_model_cannot_run_is_refused_with_its_row():
    path = lines([*ROWS, {"ids": [50], "mask": [1]}])
    with pytest.raises(Refused, match=r"row 7: the model cannot run this request .*out of"):
        direct.measure(models=save(), dataset=path, **ONLY)


def test_throughput_and_explain_take_a_dataset():
    rivals = spy("wrong", "outputs[0] += 49 in feeds['ids']")
    load = {"concurrency": 2, "implementations": ["onnxruntime", "wrong"]}
    measured = direct.measure(
        models=save(),
        dataset=lines(),
        implementations=rivals,
        run=["throughput", "profile"],
        benchmarks={"throughput": load, "profile": {"implementations": ["onnxruntime"]}},
    )
    rates = {row["implementation"]: row for row in measured.rows(metric="request_rate")}
    assert (
        rates["onnxruntime"]["status"] == "ok" and "unchecked" not in rates["onnxruntime"]["flags"]
    )
    assert rates["wrong"]["status"] == "wrong_output" and "row 4" in rates["wrong"]["reason"]
    assert any("request of median size, row 4" in said for said in measured.summary["decisions"])
    assert "What goes into a bug report?" not in measured.typed.answers


def test_a_decoder_s_requests_are_its_prompts():
    onnx.save(misleading_models.growing_decoder(8, "ids", "past_{}", "present_{}", "n"), "m.onnx")
    path = lines([{"ids": [1, 2, 3][:length]} for length in (1, 2, 3)])
    measured = direct.measure(models={"m": "m.onnx"}, dataset=path, **ONLY)
    assert measured.failures() == []
    assert not any("unchecked" in row["flags"] for row in measured.rows())
    assert measured.records[0]["inputs"]["dataset"]["prompt_tokens"] == 6
