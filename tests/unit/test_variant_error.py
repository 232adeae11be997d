"""A variant's error follows from what its outputs are, however the model is built."""

import tracemalloc

import numpy as np
import pytest

from onnxbench.worker.deviation import Deviation
from support import misleading_answers as cases
from support.direct import measure
from support.judged import check_of, described, error_of, net, ran, relative_l2, run
from support.misleading_answers import drawn

pytestmark = pytest.mark.usefixtures("here")
NO_FIGURES = {"relative_l2": None, "cosine": None, "top1_agreement": None}


def has_no_figures(error, key, said):
    return NO_FIGURES.items() <= error.items() and said in error[key]


def measured_case(build, here, settings=(), **more):
    build(here)
    models = {name: f"{name}.onnx" for name in ("model", "sound", "broken")}
    measured = measure(
        models=models,
        variants=True,
        benchmarks={"inference": {"confirm": False, **dict(settings)}},
        only="onnxruntime",
        run="inference",
        interleave="rounds",
        **more,
    )
    assert measured.failures() == []
    errors = {record["workload"]: record["tables"]["error"][0] for record in measured.records}
    assert errors["model"]["relative_l2"] < 1e-5
    assert errors["sound"]["relative_l2"] < 0.02
    return errors["broken"]


def test_boxes_do_not_hide_scores(here):
    assert measured_case(cases.scores_beside_boxes, here)["relative_l2"] == pytest.approx(1)


def test_a_lost_output_is_a_problem(here):
    error = measured_case(cases.variant_lacks_an_output, here)
    assert has_no_figures(error, "problem", "'detections' is missing")


def test_a_segmenter_s_answers_are_its_pixels_classes(here):
    error = measured_case(cases.classes_on_the_channel_axis, here, inputs="image.npz")
    assert error["top1_agreement"] == pytest.approx(0.36, abs=0.005)


def test_a_decoder_s_steps_count(here):
    error = measured_case(cases.cache_is_read_too_coarsely, here, {"decode_tokens": 16})
    assert error["relative_l2"] == pytest.approx(0.8, abs=0.1)


# Every output counts.

X = {"x": drawn("x", 5, 6)}
TWO = net("(float[5, 6] x) => (float[5, 6] a, float[5, 6] b)", "a = Sin(x) b = Cos(x)")


def test_renamed_and_reordered_outputs_are_found():
    body = "q = Sin(x) c = Cos(x) p = Mul(c, k) extra = Neg(x)"
    signature = "(float[5, 6] x) => (float[5, 6] extra, float[5, 6] p, float[5, 6] q)"
    assert error_of(net(signature, body, k=1.1), TWO, X)["relative_l2"] == pytest.approx(0.1, 1e-4)


@pytest.mark.parametrize(
    ("output", "body", "said"),
    [
        ("float[?, ?] b", "b = Transpose(x)", "'b' has shape (6, 5), not (5, 6)"),
        ("float[?, ?] b", "b = Slice(x, none, none)", "'b' has shape (0, 6)"),
        ("float[?, ?] c", "c = Transpose(x)", "'b' is missing"),
        ("float[?, ?] b", "b = Log(x)", "'b' has NaN"),
        ("string[?, ?] b", "b = Cast<to = 8>(x)", "'b' has type"),
        ("seq(float[?, ?]) b", "b = SequenceConstruct(x, x)", "'b' has shape"),
    ],
)
def test_what_cannot_stand_in_has_no_figures(output, body, said):
    variant = net(f"(float[5, 6] x) => (float[5, 6] a, {output})", f"a = Sin(x) {body}", none=[0])
    error = error_of(variant, TWO, X)
    assert has_no_figures(error, "problem", said)
    assert error["finite"] == ("NaN" not in said)


@pytest.mark.parametrize(
    ("body", "said"),
    [("b = RandomNormalLike(x)", "noise as an input"), ("z = Sub(x, x) b = Div(z, z)", "--inputs")],
)
def test_what_cannot_be_known_has_no_figures(body, said):
    first = net("(float[5, 6] x) => (float[5, 6] a, float[5, 6] b)", f"a = Sin(x) {body}")
    error = error_of(first, first, X)
    assert has_no_figures(error, "unknown", said)
    assert "problem" not in error


def classifier(sign, as_maps):
    output = "seq(map(string, float)) p" if as_maps else "float[5, 6] p"
    zipped = 'ai.onnx.ml.ZipMap<classlabels_strings = ["f", "b", "c", "d", "e", "a"]>'
    body = f"t = Mul(x, k) s = Softmax(t) p = {zipped if as_maps else 'Identity'}(s)"
    return net(f"(float[5, 6] x) => ({output})", body, k=sign)


@pytest.mark.parametrize("as_maps", [(True, True), (True, False), (False, True)])
def test_a_list_of_maps_holds_scores(as_maps):
    same, other = (
        error_of(classifier(sign, as_maps[0]), classifier(1.0, as_maps[1]), X)
        for sign in (1.0, -1.0)
    )
    assert (same["relative_l2"], same["top1_agreement"], other["top1_agreement"]) == (0, 1, 0)
    assert other["relative_l2"] > 1


def test_a_small_item_of_a_sequence_counts():
    first, variant = (
        net(
            "(float[5, 6] x) => (seq(float[5, 6]) y)",
            "big = Mul(x, side) small = Mul(x, k) y = SequenceConstruct(big, small)",
            side=640.0,
            k=k,
        )
        for k in (1.0, 0.5)
    )
    assert error_of(variant, first, X)["relative_l2"] == pytest.approx(0.5)


# One norm over a whole output misleads.

ANCHORS = {"x": drawn("x", 1, 200, 12)}
HEAD = """s = Sigmoid(x) unit, chances = Split<axis = 2>(s, widths)
    boxes = Mul(unit, side) scores = Mul(chances, k)"""


@pytest.mark.parametrize(
    ("body", "side", "k"),
    [
        ("y = Concat<axis = 2>(scores, boxes)", 640, 1),
        ("y = Concat<axis = -1>(boxes, scores)", 1, 0.02),
        ("j = Concat<axis = 2>(boxes, scores) y = Transpose<perm = [0, 2, 1]>(j)", 640, 1),
        ("j = Concat<axis = 2>(boxes, scores) y = Concat<axis = 1>(j, j)", 640, 1),
        ("b = Flatten(boxes) c = Flatten(scores) y = Concat<axis = 1>(b, c)", 640, 1),
        ("y = Mul(s, each)", 640, 1),
    ],
)
def test_scores_count_beside_boxes(body, side, k):
    def detector(kept):
        each = np.float32([side, side, k * kept] * 4)
        weights = {"widths": [4, 8], "side": float(side), "k": k * kept, "each": each}
        output = "float[?, ?]" if "Flatten" in body else "float[?, ?, ?]"
        return net(f"(float[1, 200, 12] x) => ({output} y)", f"{HEAD} {body}", **weights)

    assert error_of(detector(0.5), detector(1.0), ANCHORS)["relative_l2"] == pytest.approx(0.5)
    assert check_of(ran("first").sample.case["reference"], ran("variant").outputs)[0] != "ok"


@pytest.mark.parametrize(
    "body", ["y = Add(e, noise)", "h = Add(e, noise) y = Concat<axis = 2>(h, e)"]
)
def test_an_embedding_with_huge_features_stays_whole(body):
    gain, noise = np.where(np.arange(12) < 2, 60.0, 1.0), drawn("noise", 1, 200, 12)
    first, variant = (
        net(
            "(float[1, 200, 12] x) => (float[1, 200, ?] y)",
            f"e = Mul(x, g) {body}",
            g=gain,
            noise=n,
        )
        for n in (0.0, noise)
    )
    error = error_of(variant, first, ANCHORS)
    plain = relative_l2(ran("variant").outputs[0], ran("first").outputs[0])
    assert (error["relative_l2"], error["top1_agreement"]) == (pytest.approx(plain), None)


def masked(fill, gain, is_added):
    shown = np.arange(6) < 4
    body = "y = Add(t, bias)" if is_added else "y = Where(shown, t, fill)"
    weights = {"k": gain, "shown": shown, "fill": fill, "bias": np.where(shown, 0, fill)}
    return net("(float[5, 6] x) => (float[5, 6] y)", f"t = Mul(x, k) {body}", **weights)


@pytest.mark.parametrize("is_added", [False, True])
@pytest.mark.parametrize(
    ("theirs", "ours"),
    [(float(np.finfo(np.float32).min), -65504.0), (-np.inf, -1e4), (-1e4, -np.inf), (-1e3, -1e3)],
)
def test_a_fill_is_no_error_and_hides_none(theirs, ours, is_added):
    error = error_of(masked(ours, 1.01, is_added), masked(theirs, 1.0, is_added), X)
    assert error["relative_l2"] == pytest.approx(0.01, 1e-3)


@pytest.mark.parametrize("fill", [-np.inf, -1e9])
def test_a_lost_mask_is_an_error(fill):
    assert error_of(masked(0.0, 1.0, True), masked(fill, 1.0, True), X)["relative_l2"] > 1


def test_a_fill_hides_nothing_from_the_check():
    made = described("m", masked(-1e9, 1.0, False), X)
    (right,) = run(made).outputs
    assert check_of(made, [right])[0] == "ok"
    assert check_of(made, [np.where(right < -99, right, 0)])[0] == "wrong_output"


def quantized(scale, zero, axis=1, columns=6):
    body = f"t = Transpose(x) q = QuantizeLinear<axis = {1 - axis}>(t, s, z) y = Transpose(q)"
    kind = np.asarray(zero).dtype.name
    return net(f"(float[5, {columns}] x) => ({kind}[5, {columns}] y)", body, s=scale, z=zero)


def plain(columns=6):
    return net(f"(float[5, {columns}] x) => (float[5, {columns}] y)", "y = Identity(x)")


@pytest.mark.parametrize(
    ("variant", "first"),
    [
        (quantized(0.03, np.uint8(128)), plain()),
        (plain(), quantized(0.03, np.int8(0))),
        (quantized(0.03, np.int8(-5)), quantized(0.025, np.uint8(120))),
        (quantized(np.linspace(0.02, 0.04, 6), np.arange(6, dtype=np.int8)), plain()),
        (quantized(np.linspace(0.02, 0.04, 5), np.arange(5, dtype=np.int8), axis=0), plain()),
        (quantized(np.linspace(0.03, 0.04, 2000), np.zeros(2000, np.int8), 1, 2000), plain(2000)),
    ],
)
def test_a_quantized_output_is_compared_with_its_scale(variant, first):
    columns = first.graph.input[0].type.tensor_type.shape.dim[1].dim_value
    assert 0.003 < error_of(variant, first, {"x": drawn("x", 5, columns)})["relative_l2"] < 0.02


def test_a_zero_point_hides_nothing_from_the_check():
    made = described("m", quantized(0.5, np.uint8(128)), X)
    (right,) = run(made).outputs
    assert check_of(made, [right]) == ("ok", check_of(made, [right])[1] | {"unchecked": []})
    assert check_of(made, [np.where(X["x"] > 0.5, 128, right).astype(np.uint8)])[0] != "ok"


@pytest.mark.parametrize(
    "body", ["y, s, z = DynamicQuantizeLinear(x)", "a = Abs(x) m = Mul(a, k) y = Cast<to = 2>(m)"]
)
def test_an_unknown_scale_gives_no_figure(body):
    variant = net("(float[5, 6] x) => (uint8[5, 6] y)", body, k=50.0)
    assert has_no_figures(error_of(variant, plain(), X), "unknown", "DequantizeLinear")


# Answers.

IMAGE = {"x": drawn("x", 1, 5, 5, 5)}


def segmenter(output, tail, shift, classes=5):
    weights = {"w": drawn("w", classes, 5, 1, 1), "b": np.float32([shift, 0, 0, 0, 0][:classes])}
    return net(f"(float[1, 5, 5, 5] x) => ({output})", f"c = Conv(x, w, b) {tail}", **weights)


def true_agreement(classes=5):
    logits = np.einsum("oc,chw->ohw", drawn("w", classes, 5, 1, 1)[..., 0, 0], IMAGE["x"][0])
    moved = logits + np.float32([2, 0, 0, 0, 0][:classes])[:, None, None]
    if classes == 1:
        return np.mean((logits > 0) == (moved > 0))
    return np.mean(logits.argmax(0) == moved.argmax(0))


@pytest.mark.parametrize(
    ("output", "tail", "classes"),
    [
        ("float[?, ?, ?, ?] logits", "logits = Transpose<perm = [0, 2, 3, 1]>(c)", 5),
        (
            "float[?, ?, ?, ?] y",
            "s = Softmax<axis = 1>(c) y = Transpose<perm = [2, 3, 1, 0]>(s)",
            5,
        ),
        ("float16[?, ?, ?, ?] scores", "scores = Cast<to = 10>(c)", 5),
        (
            "float[?, ?, ?] logits",
            "t = Constant<value_ints = [1, 4, 25]>() logits = Reshape(c, t)",
            4,
        ),
        ("int64[?, ?, ?, ?] y", "y = ArgMax<axis = 1>(c)", 5),
        ("uint8[?, ?, ?, ?] y", "a = ArgMax<axis = 1>(c) y = Cast<to = 2>(a)", 5),
        ("float[?, ?, ?, ?] y", "a = ArgMax<axis = 1>(c) y = Cast<to = 1>(a)", 5),
        ("float[?, ?, ?, ?] logits", "logits = Identity(c)", 1),
        ("float[?, ?, ?, ?] y", "y = Sigmoid(c)", 1),
        ("bool[?, ?, ?, ?] y", "z = Constant<value_float = 0.0>() y = Greater(c, z)", 1),
    ],
)
def test_agreement_is_the_share_of_pixels_that_keep_their_class(output, tail, classes):
    first, variant = (segmenter(output, tail, shift, classes) for shift in (0, 2))
    assert 0.2 < true_agreement(classes) < 0.9
    assert error_of(variant, first, IMAGE)["top1_agreement"] == true_agreement(classes)


@pytest.mark.parametrize(
    ("output", "tail"),
    [
        ("float[?, ?, ?, ?] y", "y = Sigmoid(c)"),
        ("float[?, ?, ?, ?] logits", 'logits = Einsum<equation = "abcd->acbd">(c)'),
        (
            "uint8[?, ?, ?, ?] y",
            "k = Constant<value_float = 99.0>() a = Add(c, k) y = Cast<to = 2>(a)",
        ),
    ],
)
def test_there_is_no_agreement_without_known_classes(output, tail):
    error = error_of(segmenter(output, tail, 2), segmenter(output, tail, 0), IMAGE)
    assert error["top1_agreement"] is None
    plain = relative_l2(ran("variant").outputs[0], ran("first").outputs[0])
    assert error["relative_l2"] == pytest.approx(plain)


# Detectors.


def detector(least=0.5, noise=0.0, gain=1.0, is_joined=False, top=0):
    """It keeps those of 200 boxes whose score passes `least`, or else the `top` ones."""
    select = (
        "kept = NonMaxSuppression(all, rows, most, one, least) at = Gather<axis = 1>(kept, two)"
    )
    if top:
        select = "best, at = TopK(flat, top)"
    outputs = "float[n, 4] boxes, float[n, 1] scores, int64[n, 1] labels"
    body = f"""s = Sigmoid(x) unit, chances = Split<axis = 2>(s, widths) all = Mul(unit, side)
        noisy = Add(chances, noise) high = ReduceMax<keepdims = 0>(noisy, last)
        rows = Unsqueeze(high, first) flat = Squeeze(high, first) {select}
        b = Squeeze(all, first) boxes = Gather(b, at) c = Squeeze(noisy, first) g = Gather(c, at)
        m = ReduceMax(g, last) scores = Mul(m, gain) labels = ArgMax<axis = 1>(g)"""
    if is_joined:
        outputs = "float[1, n, 6] found"
        body += """ f = Cast<to = 1>(labels) j = Concat<axis = 1>(boxes, scores, f)
            found = Unsqueeze(j, first)"""
    weights = {"widths": [4, 8], "side": 640.0, "last": [-1], "first": [0], "two": 2, "top": [top]}
    weights |= {"most": [200], "one": [1.0], "least": [least], "gain": gain}
    return net(
        f"(float[1, 200, 12] x) => ({outputs})",
        body,
        noise=noise * drawn("noise", 1, 200, 1),
        **weights,
    )


@pytest.mark.parametrize(
    "built", [{}, {"is_joined": True}, {"top": 90}, {"top": 90, "is_joined": True}]
)
def test_detections_are_paired_whatever_their_order_and_number(built):
    first = detector(0.8, **built)
    sound = error_of(detector(0.8, noise=0.005, **built), first, ANCHORS)
    assert not np.array_equal(ran("variant").outputs[0], ran("first").outputs[0])
    assert 0 < sound["relative_l2"] < 0.06
    assert sound["top1_agreement"] > 0.94
    halved = error_of(detector(0.8, gain=0.5, **built), first, ANCHORS)
    assert halved["relative_l2"] == pytest.approx(0.5, abs=0.05)


@pytest.mark.parametrize("is_joined", [False, True])
def test_lost_detections_count(is_joined):
    first = detector(0.8, is_joined=is_joined)
    error = error_of(detector(0.83, is_joined=is_joined), first, ANCHORS)
    kept = ran("variant").outputs[0].size / ran("first").outputs[0].size
    assert 0.5 < kept < 0.9
    assert (error["top1_agreement"], error["relative_l2"]) == pytest.approx((kept, 1 - kept))
    for least in (0.93, 2.0):
        error = error_of(detector(least, is_joined=is_joined), first, ANCHORS)
        assert has_no_figures(error, "problem", "items, where the first model's lists")


def test_a_detector_that_finds_nothing_needs_other_inputs():
    assert has_no_figures(error_of(detector(2.0), detector(2.0), ANCHORS), "unknown", "--inputs")


def test_the_check_of_a_coarse_detector_allows_one_detection_fewer():
    made = described("m", detector(0.8), ANCHORS)
    made["tolerance"] = {"relative_l2": 0.25, "coarse": True}
    right = run(made).outputs
    status, check = check_of(made, [each[1:] for each in right])
    assert (status, check["flipped"], check["relative_l2"]) == ("ok", 1, 0)
    assert check_of(made, [each[:9] for each in right])[0] == "wrong_output"


# Many requests.


def test_requests_add_up_in_constant_memory():
    made = described("m", classifier(1.0, as_maps=False), X)
    deviation, random = Deviation(made, made), np.random.default_rng(0)
    theirs = random.random((200, 50, 6))
    ours = theirs + random.normal(0, 0.1, theirs.shape)
    tracemalloc.start()
    for index in range(200):
        one = deviation.add([ours[index]], [theirs[index]], {})
        if index == 20:
            early = tracemalloc.get_traced_memory()[0]
    grown = tracemalloc.get_traced_memory()[0] - early
    tracemalloc.stop()
    assert grown < 20 * theirs[0].nbytes
    assert one["relative_l2"] == pytest.approx(relative_l2(ours[-1], theirs[-1]))
    assert deviation.total()["relative_l2"] == pytest.approx(relative_l2(ours, theirs))
    assert deviation.total()["top1_agreement"] == np.mean(ours.argmax(2) == theirs.argmax(2))
    deviation.add([ours[0] * np.nan], [theirs[0]], {})
    assert has_no_figures(deviation.total(), "problem", "NaN")
