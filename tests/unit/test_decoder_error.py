"""A decoder continues from the cache that it would really have, and its steps are judged."""

import numpy as np
import onnxruntime
import pytest

from onnxbench.inputs import filling
from onnxbench.worker import values
from onnxbench.worker.deviation import Deviation
from support import misleading_models as make
from support.judged import described, error_of, net, ran, run
from support.misleading_answers import drawn

pytestmark = pytest.mark.usefixtures("here")
TABLE = drawn("table", 50, 8)


def summing(written=1.0, present="present_key"):
    """Its logits come from the sum of its cache. It writes each key times `written`."""
    return net(
        f"(int64[1, n] input_ids, float[1, past, 8] past_key) "
        f"=> (float[1, n, 50] logits, float[1, ?, 8] {present})",
        f"""e = Gather(table, input_ids) new = Mul(e, written)
        {present} = Concat<axis = 1>(past_key, new) old = ReduceSum(past_key, one)
        h = Add(e, old) logits = MatMul(h, head)""",
        table=TABLE,
        head=drawn("head", 8, 50),
        written=written,
        one=[1],
    )


@pytest.mark.parametrize("depth", [7, 300])
def test_each_variant_has_its_own_cache_of_one_context(depth):
    error = error_of(summing(0.5, "renamed"), summing(), context_tokens=depth)
    first, variant = ran("first"), ran("variant")
    cache = first.feeds["past_key"]
    assert cache.shape == (1, depth, 8)
    assert np.isin(cache, TABLE).all()
    np.testing.assert_equal(variant.feeds["past_key"], cache / 2)
    assert 0.35 < error["relative_l2"] < 0.55


def test_a_given_cache_is_kept_and_the_steps_read_the_given_text():
    inputs = {"input_ids": np.array([[5, 6, 7, 8]]), "past_key": drawn("cache", 1, 3, 8)}
    assert error_of(summing(), summing(), inputs)["relative_l2"] == 0
    variant = ran("variant")
    np.testing.assert_equal(variant.feeds["past_key"], inputs["past_key"])
    assert [step["input_ids"].item() for step in variant.steps] == [5, 6, 7, 8, 5, 6]


def test_a_cache_that_is_written_in_place_is_filled_up_to_its_depth():
    cache = run(described("m", make.scatter_decoder(16), context_tokens=5)).feeds["in_k_cache"]
    assert list(cache[0].any(1)) == [True] * 5 + [False] * 11
    assert cache.min() < 0  # generated values are positive


def test_a_filled_cache_is_that_of_one_pass_over_the_context():
    nodes = [
        make.node("ReduceSum", ["attention_mask", "rows"], ["counts"], keepdims=0),
        make.node("Sub", ["counts", "one"], ["last_index"]),
        make.node("ReduceMax", ["counts"], ["total"], keepdims=0),
    ]
    lengths = (nodes, [make.constant("one", 1, np.int32), make.constant("rows", [1])])
    mask = make.value("attention_mask", ["batch_size", "so_far"], make.INT32)
    made = described("m", make.grouped_decoder(32, 32, lengths, [mask]), context_tokens=300)
    calls = values.load("m/context")
    feeds = calls[0] | {
        "input_ids": np.concatenate([call["input_ids"] for call in calls], 1),
        "attention_mask": calls[-1]["attention_mask"],
    }
    key = onnxruntime.InferenceSession("m.onnx").run(None, feeds)[1]
    np.testing.assert_allclose(run(made).feeds["past_key_values.0.key"], key, atol=1e-5)


def translator(gain):
    """As merged exports do, it computes the encoder's cache once, and reads it from then on."""
    return net(
        """(int64[1, n] input_ids, float[1, 5, 8] encoder_hidden_states, bool[1] use_cache_branch,
        float[1, past, 8] past_decoder_key, float[1, 5, 8] past_encoder_key) => (float[1, n, 8]
        logits, float[1, ?, 8] present_decoder_key, float[1, 5, 8] present_encoder_key)""",
        """e = Gather(table, input_ids) present_decoder_key = Concat<axis = 1>(past_decoder_key, e)
        made = Mul(encoder_hidden_states, gain)
        present_encoder_key = Where(use_cache_branch, past_encoder_key, made)
        source = ReduceSum(present_encoder_key, one) logits = Mul(e, source)""",
        table=TABLE,
        gain=gain,
        one=[1],
    )


@pytest.mark.parametrize("depth", [0, 9])
def test_an_encoder_s_cache_is_the_variant_s_own(depth):
    error = error_of(translator(-1.2), translator(-1.0), context_tokens=depth)
    assert error["relative_l2"] == pytest.approx(0.2, 1e-4)


def test_a_cache_that_cannot_be_filled_gives_no_figure():
    needs_a_past = summing()
    needs_a_past.graph.node[3].CopyFrom(make.node("Gather", ["past_key", "one"], ["old"], axis=1))
    error = error_of(needs_a_past, needs_a_past, context_tokens=7)
    assert (error["relative_l2"], error["top1_agreement"]) == (None, None)
    assert "Give a real cache with --inputs" in error["unknown"]
    assert ran("first").sample.case["reference"]["missing"] == {}


def test_a_depth_of_too_many_calls_gives_no_figure(monkeypatch):
    monkeypatch.setattr(filling, "_MOST_CONTEXT_CALLS", 1)
    assert "too deep" in error_of(summing(), summing(), context_tokens=300)["unknown"]


@pytest.mark.parametrize(("wrong_steps", "agreement"), [(3, 129 / 144), (12, 4 / 16)])
def test_the_steps_agreement_stands_alone_only_if_it_is_clearly_worse(wrong_steps, agreement):
    made = described("m", summing())
    right = drawn("logits", 1, 128, 50)

    def call(start, count, wrong):
        theirs = right[:, start : start + count]
        return [theirs * np.where(np.arange(count) < wrong, -1, 1)[:, None], None], [theirs, None]

    steps = [call(index, 1, index < wrong_steps) for index in range(16)]
    error = Deviation(made, made).add(*call(0, 128, 12), {}, steps)
    assert error["top1_agreement"] == agreement
