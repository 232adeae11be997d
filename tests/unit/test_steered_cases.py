"""The cases of support/misleading_models.py: what each is fed, and how its row is flagged."""

import os
from pathlib import Path

import numpy as np
import onnx
import pytest

from onnxbench.store import layout
from onnxbench.worker import values
from support import misleading_models as make
from support.direct import measure

NOT_ABOUT_INPUTS = ("sparse_initializer_dropped", "release_built_for_numpy_1")
CASES = {b.__name__: (b, d) for b, d in make.CASES if b.__name__ not in NOT_ABOUT_INPUTS}
GUESSED = {
    "sample_rate_picks_a_branch": {"sr": "16000"},
    "loop_count_input": {"steps": "1"},
    "drawn_downsample_ratio": {"downsample_ratio": "1"},
    "image_size_as_floats": {"orig_im_size": "32"},
}


def entry(name):
    """A case's arguments, as the settings of its model."""
    build, details = CASES[name]
    settings = {"path": str(build(Path(name)))}
    for flag, text in zip(details["arguments"][::2], details["arguments"][1::2], strict=True):
        if flag == "--dim":
            settings.setdefault("dims", {}).update([text.split("=")])
        else:
            settings[flag.removeprefix("--")] = text
    return settings


@pytest.fixture(scope="module")
def measured(tmp_path_factory):
    with pytest.MonkeyPatch.context() as patch:
        patch.chdir(tmp_path_factory.mktemp("steered"))
        models = {name: entry(name) for name in CASES}
        found = measure(models=models, only="onnxruntime", run="inference")
        found.fed = {
            folder.rpartition("-")[0]: values.load(f"{layout.REFERENCES}/{folder}/inputs")
            for folder in os.listdir(layout.REFERENCES)
        }
    return found


@pytest.mark.parametrize("name", CASES)
def test_it_runs_checked_and_says_what_was_guessed(measured, name):
    row = measured.row(workload=name, metric="latency")
    assert row["status"] == "ok", row["reason"]
    assert "unchecked" not in row["flags"] or name == "ranked_near_ties"
    assert ("guessed_values" in row["flags"]) == (name in GUESSED)
    (record,) = (record for record in measured.records if record["workload"] == name)
    assert record["inputs"]["guessed_values"] == GUESSED.get(name, {})


@pytest.mark.parametrize("name", ["lengths_of_fixed_padding", "lengths_of_time_major_input"])
def test_lengths_count_all_frames(measured, name):
    assert list(measured.fed[name]["feeds"].values())[1].tolist() == [400]


@pytest.mark.parametrize(
    ("name", "fed", "shape"),
    [
        ("timestep_axis_named_steps", "timestep", (1,)),
        ("one_axis_name_two_sizes", "r1i", (1, 16, 48, 64)),
        ("step_at_long_context", "past_key_values.0.key", (1, 2048, 256)),
    ],
)
def test_shapes(measured, name, fed, shape):
    inputs = measured.fed[name]
    assert inputs["feeds"][fed].shape == shape


def test_a_decoder_s_lengths_grow_with_its_cache(measured):
    inputs = measured.fed["decoder_takes_its_lengths"]
    calls = (inputs["feeds"], *inputs["steps"])
    lengths = [(call["past_seq_len"].item(), call["total_seq_len"].item()) for call in calls]
    assert lengths == [(7, 8), (8, 9), (9, 10), (10, 11), (11, 12)]
    assert measured.row(workload="decoder_takes_its_lengths", metric="decode_rate")["median"]


def test_a_zoo_folder_is_fed_as_it_is(measured):
    meant = onnx.numpy_helper.to_array(make.weight("x", 1, 32))
    np.testing.assert_equal(measured.fed["test_data_folder"]["feeds"], {"x": meant})


@pytest.mark.usefixtures("here")
def test_a_sparse_initializer_is_not_dropped_unnoticed():
    models = {"m": str(make.sparse_initializer_dropped(Path("case")))}
    rows = measure(models=models, only="onnx_ir", run="load_save", threads=1).rows(metric="save")
    assert rows
    assert all(row["status"] != "ok" or "unchecked" in row["flags"] for row in rows)


@pytest.mark.usefixtures("here")
def test_a_value_that_is_set_is_no_guess():
    models = {"m": str(make.loop_count_input(Path("case")))}
    found = measure(models=models, values={"steps": 20}, only="onnxruntime", run="inference")
    assert "guessed_values" not in found.row(metric="latency")["flags"]
    (stored,) = Path().glob(f"{layout.REFERENCES}/*/inputs.json")
    assert values.load(str(stored.with_suffix("")))["feeds"]["steps"] == 20
