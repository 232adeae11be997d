"""Padding is no error, and only padding is left out."""

import numpy as np
import pytest

from onnxbench.worker.deviation import Deviation
from support.judged import check_of, described, error_of, net, ran, relative_l2, run
from support.misleading_answers import drawn

pytestmark = pytest.mark.usefixtures("here")
# As many tokens as features and as sentences, so that no shape tells the axes apart.
RIGHT = np.arange(8) < np.array([8, 3, 5, 2, 6, 4, 7, 3])[:, None]
LEFT = RIGHT[:, ::-1]
IDS = np.random.default_rng(0).integers(1, 50, (8, 8))
NONZERO = "real = Cast<to = 9>({})"
ZERO = "hidden = Cast<to = 9>({}) real = Not(hidden)"
MASKS = {
    "attention_mask": ("int64[b, t]", NONZERO, lambda real: real.astype(np.int64)),
    "m": ("float[b, t]", NONZERO, lambda real: real.astype(np.float32)),
    "skip": ("bool[b, t]", ZERO, lambda real: ~real),
    "padding_mask": ("int32[b, t]", NONZERO, lambda real: real.astype(np.int32)),
    "src_mask": ("bool[b, t]", ZERO, lambda real: ~real),
    "bias": ("float[b, t]", ZERO, lambda real: np.float32(-1e4) * ~real),
    "n": ("int64[b]", "c = Unsqueeze({}, one) real = Less(count, c)", lambda real: real.sum(1)),
    "": ("", "hidden = Equal(ids, zero) real = Not(hidden)", None),
}


def encoder(mask, spoilt, perm=(0, 1, 2)):
    """Self-attention. Its tokens are off by `spoilt` at real positions, and far more elsewhere."""
    declared, reading, _ = MASKS[mask]
    inputs = f"int64[b, t] ids, {declared} {mask}" if mask else "int64[b, t] ids"
    body = f"""{reading.format(mask)}
        e = Gather(table, ids) turned = Transpose<perm = [0, 2, 1]>(e) raw = MatMul(e, turned)
        keys = Unsqueeze(real, one) seen = Where(keys, raw, never) shares = Softmax(seen)
        mixed = MatMul(shares, e) h = Add(mixed, e) rows = Unsqueeze(real, two)
        gain = Where(rows, near, far) moved = Mul(h, gain)
        tokens = Transpose<perm = {list(perm)}>(moved)
        kept = Where(rows, h, nothing) pooled = ReduceSum<keepdims = 0>(kept, one)"""
    weights = {"table": drawn("table", 50, 8) / 2, "one": [1], "two": [2], "count": np.arange(8)}
    weights |= {
        "never": -1e9,
        "zero": 0,
        "nothing": 0.0,
        "near": 1 + spoilt,
        "far": 1 + 90 * spoilt,
    }
    return net(f"({inputs}) => (float[?, ?, ?] tokens, float[?, ?] pooled)", body, **weights)


def fed(mask, real):
    return {"ids": IDS * real} | ({mask: MASKS[mask][2](real)} if mask else {})


@pytest.mark.parametrize(
    ("mask", "real", "perm"),
    [
        *((mask, RIGHT, (0, 1, 2)) for mask in MASKS),
        ("attention_mask", LEFT, (1, 0, 2)),
        ("skip", LEFT, (0, 2, 1)),
        ("m", RIGHT[1:2], (0, 1, 2)),
    ],
)
def test_only_real_positions_count(mask, real, perm):
    inputs = {name: each[: len(real)] for name, each in fed(mask, real).items()}
    error = error_of(encoder(mask, 0.01, perm), encoder(mask, 0.0, perm), inputs)
    assert error["relative_l2"] == pytest.approx(0.01, 1e-3)
    assert "padding" not in ran("first").sample.case["reference"]["meanings"]["pooled"]


def test_the_check_passes_over_padding_and_nothing_else():
    made = described("m", encoder("attention_mask", 0.0), fed("attention_mask", RIGHT))
    tokens, pooled = run(made).outputs
    assert check_of(made, [np.where(RIGHT[..., None], tokens, np.nan), pooled])[0] == "ok"
    assert check_of(made, [tokens, np.where(RIGHT, pooled, 0)])[0] == "wrong_output"
    tokens[1, 2] = 0
    assert check_of(made, [tokens, pooled])[0] == "wrong_output"


def test_each_request_has_its_own_padding():
    made = described("m", encoder("attention_mask", 0.0), fed("attention_mask", RIGHT))
    real, tokens, pooled = LEFT[:3, 2:], drawn("tokens", 3, 6, 8), drawn("pooled", 3, 8)
    spoilt = tokens * np.where(real, 1.1, 9)[..., None]
    error = Deviation(made, made).add([spoilt, pooled], [tokens, pooled], {"attention_mask": real})
    assert error["relative_l2"] == pytest.approx(0.1)


@pytest.mark.parametrize(
    "flag", ["e2 = Gather(table, types)", "f = Cast<to = 1>(types) e2 = Unsqueeze(f, two)"]
)
def test_a_second_sentence_is_no_padding(flag):
    first, variant = (
        net(
            "(int64[b, t] ids, int64[b, t] types) => (float[b, t, 8] y)",
            f"e = Gather(table, ids) {flag} both = Add(e, e2) y = Add(both, noise)",
            table=drawn("table", 50, 8),
            two=[2],
            noise=noise,
        )
        for noise in (0.0, np.float32(~RIGHT[..., None]))
    )
    error = error_of(variant, first, {"ids": IDS, "types": np.int64(~RIGHT)})
    plain = relative_l2(ran("variant").outputs[0], ran("first").outputs[0])
    assert error["relative_l2"] == pytest.approx(plain)


def test_a_last_token_that_the_graph_looks_for_is_no_padding():
    model = net(
        "(int64[b, t] ids) => (float[b, t, 8] y, bool[b, t] ends)",
        "y = Gather(table, ids) ends = Equal(ids, zero)",
        table=drawn("table", 50, 8),
        zero=0,
    )
    assert described("m", model, {"ids": IDS * RIGHT})["meanings"]["y"] == {}
