"""Each step of a decoder gets the lengths, masks and cache of its depth."""

import numpy as np
import pytest

from onnxbench.errors import Refused
from support import misleading_models as make
from support.misleading_models import INT32, INT64, constant, node, value
from support.own_model import fed_to

pytestmark = pytest.mark.usefixtures("here")


def series(filled, name):
    return [call[name].item() for call in (filled.feeds, *filled.steps)]


def by_counts(declared=32):
    """`seen` counts the tokens before this call, and the graph adds the new ones."""
    nodes = [
        node("Shape", ["input_ids"], ["new"], start=1),
        node("Add", ["seen", "new"], ["all"]),
        node("Cast", ["all"], ["total"], to=INT32),
        node("Sub", ["total", "one"], ["last_index"]),
    ]
    lengths = (nodes, [constant("one", 1, np.int32)])
    return make.grouped_decoder(32, declared, lengths, [value("seen", [1], INT64)])


@pytest.mark.parametrize("depth", [0, 50])
def test_a_count_follows_the_cache(depth):
    filled = fed_to(by_counts(), context_tokens=depth)
    assert series(filled, "seen") == [depth, depth + 4, depth + 5, depth + 6]
    assert filled.guessed == {}


def test_the_width_of_a_head_comes_from_the_attributes():
    filled = fed_to(by_counts("kv_cache_dim"), dims={"past_sequence_length": 9})
    assert filled.feeds["past_key_values.0.key"].shape == (1, 2, 9, 32)


def test_a_mask_is_known_by_what_it_feeds():
    nodes = [
        node("ReduceSum", ["valid", "rows"], ["counts"], keepdims=0),
        node("Sub", ["counts", "one"], ["last_index"]),
        node("ReduceMax", ["counts"], ["total"], keepdims=0),
    ]
    lengths = (nodes, [constant("one", 1, np.int32), constant("rows", [1])])
    net = make.grouped_decoder(32, 32, lengths, [value("valid", ["batch_size", "so_far"], INT32)])
    filled = fed_to(net, context_tokens=5)
    assert [step["valid"].tolist() for step in filled.steps] == [[[1] * n] for n in (10, 11, 12)]


def test_a_cache_is_known_by_what_it_becomes():
    filled = fed_to(make.growing_decoder(8, "word", "a_{}", "b_{}", "n"), dims={"n": 7})
    assert filled.feeds["a_key"].shape == (1, 7, 8)
    assert list(filled.steps[0]) == ["word"]


@pytest.mark.parametrize(("capacity", "room"), [("max_len", 204), (256, 256)])
def test_a_cache_that_is_written_in_place(capacity, room):
    filled = fed_to(make.scatter_decoder(capacity), context_tokens=200)
    assert series(filled, "offset") == [200, 201, 202, 203]
    assert filled.feeds["in_k_cache"].shape == (1, room, 32)


def test_a_small_cache_is_not_overrun():
    assert series(fed_to(make.scatter_decoder(2)), "offset") == [0, 1, 1, 1]
    with pytest.raises(Refused, match="holds 2 tokens"):
        fed_to(make.scatter_decoder(2), context_tokens=2)
