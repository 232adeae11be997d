"""Inputs that decide the work get what they mean, or a plain value that is announced."""

import numpy as np
import pytest

from support.own_model import fed_to

pytestmark = pytest.mark.usefixtures("here")
LSTM = "z = LSTM<hidden_size = 2>({}, w, r, , {})"
TENTHS = ",".join(["0.1"] * 8)
WEIGHTS = f"""float[1, 8, 3] w = {{{TENTHS}, {TENTHS}, {TENTHS}}},
    float[1, 8, 2] r = {{{TENTHS}, {TENTHS}}}"""
SCALARS = (
    "int64 zero = {0}, int64 one = {1}, int64 two = {2}, int64[1] at0 = {0}, int64[1] at1 = {1}"
)

# Name -> the inputs, the nodes, and the value that the graph gives to `n`.
DERIVED = {
    "through a function": (
        "float[50, 1, 3] x, int64[1] n",
        "z = local.Recur(x, w, r, n)",
        50,
    ),
    "inside a branch": (
        "float[50, 1, 3] x, int32[1] n",
        f"""c = Equal(one, one)
        y = If(c) <then_branch = a () => (float[] z) {{ {LSTM.format("x", "n")} }},
                   else_branch = b () => (float[] z) {{ z = Identity(x) }}>
        z = Identity(y)""",
        50,
    ),
    "after subsampling": (
        "float[1, 3, 50] x, int64[1] n",
        f"""p = MaxPool<kernel_shape = [2], strides = [2]>(x)
        t = Transpose<perm = [2, 0, 1]>(p)
        h = Div(n, two)
        s = Cast<to = 6>(h)
        {LSTM.format("t", "s")}""",
        50,
    ),
    "as a share of the padding": (
        "float[50, 1, 3] x, float[1] n",
        f"""all = Shape<end = 1>(x)
        f = Cast<to = 1>(all)
        m = Mul(f, n)
        s = Cast<to = 6>(m)
        {LSTM.format("x", "s")}""",
        1,
    ),
    "against a range over an axis": (
        "float[1, 80, 30] x, int64[1] n",
        """shape = Shape(x)
        t = Gather(shape, two)
        i = Range(zero, t, one)
        m = Less(i, n)
        f = Cast<to = 1>(m)
        z = Mul(x, f)""",
        30,
    ),
    "against a range over its own maximum": (
        "float[1, 80, 30] x, int64[1] n",
        """t = ReduceMax<keepdims = 0>(n)
        i = Range(zero, t, one)
        m = GreaterOrEqual(i, n)
        f = Cast<to = 1>(m)
        z = Mul(x, f)""",
        30,
    ),
    "a loop over an axis": (
        "float[1, 9, 30] x, int64 n",
        """go = Less(zero, one)
        z = Loop(n, go) <body = b (int64 i, bool c) => (bool d, float[] row) {
            d = Identity(c)
            row = Gather<axis = 1>(x, i) }>""",
        9,
    ),
    "a padding mask that is summed": (
        "float[50, 1, 3] x, bool[1, 50] n",
        f"""real = Not(n)
        counts = Cast<to = 6>(real)
        s = ReduceSum<keepdims = 0>(counts, at1)
        {LSTM.format("x", "s")}""",
        0,
    ),
}
# Name -> the inputs, the nodes, and the announced value of `n`.
GUESSED = {
    "a branch": (
        "float[4] x, int32 n",
        """k = Constant<value_int = 22050>()
        wide = Cast<to = 7>(n)
        c = Equal(k, wide)
        z = If(c) <then_branch = a () => (float[] y) { y = Exp(x) },
                   else_branch = b () => (float[] y) { y = Identity(x) }>""",
        "22050",
    ),
    "a loop's condition": (
        "float[4] x, int64 n",
        """go = Less(zero, one)
        z = Loop(, go, x) <body = b (int64 i, bool c, float[4] s) => (bool d, float[4] t) {
            d = Less(i, n)
            t = Tanh(s) }>""",
        "1",
    ),
    "a loop that counts along an axis": (
        "float[9, 4] x, int64 n",
        """go = Less(zero, one)
        last, z = Loop(, go, zero) <body = b (int64 i, bool c, int64 t)
            => (bool d, int64 next, float[4] row) {
            row = Gather(x, t)
            next = Add(t, one)
            d = Less(next, n) }>""",
        "9",
    ),
    "a word": (
        "float[4] x, string[1] n",
        """k = Constant<value = string[1] {"English"}>()
        c = Equal(n, k)
        z = If(c) <then_branch = a () => (float[] y) { y = Exp(x) },
                   else_branch = b () => (float[] y) { y = Identity(x) }>""",
        "English",
    ),
    "a top k": ("float[1, 9] x, int64[1] n", "z, i = TopK(x, n)", "1"),
    "repeats": ("float[2, 9] x, int64[?] n", "z = Tile(x, n)", "1"),
    "a shape": ("float[2, 3, 4] x, int64[2] n", "z = Reshape(x, n)", "2,12"),
    "a filled shape": ("int64[2] n", "z = ConstantOfShape(n)", "1"),
    "sizes": ("float[1, 1, 6, 8] x, int64[4] n", "z = Resize(x, , , n)", "1,1,6,8"),
    "a factor of the sizes": (
        "float[1, 1, 6, 8] x, float[1] n",
        """shape = Shape(x)
        f = Cast<to = 1>(shape)
        m = Mul(f, n)
        s = Cast<to = 7>(m)
        z = Resize(x, , , s)""",
        "1",
    ),
    "a size before a stride": ("int64[2] n", "s = Div(n, two)\n z = ConstantOfShape(s)", "64"),
    "an end": ("float[1, 40] x, int64[1] n", "z = Slice(x, at0, n, at1)", "40"),
    "a threshold": (
        "float[40] x, float n",
        "c = Greater(x, n)\n z = Compress(x, c)",
        "0.5",
    ),
    "an overlap": (
        "float[1, 20, 4] x, float[1, 1, 20] s, float[1] n",
        "i = NonMaxSuppression(x, s, at1, n)\n z = Cast<to = 1>(i)",
        "0.5",
    ),
    "durations as floats": (
        "float[1, 3] x, float[1, 20] n",
        """whole = Cast<to = 7>(n)
        t = ReduceSum<keepdims = 0>(whole)
        i = Range(zero, t, one)
        z = Cast<to = 1>(i)""",
        "1",
    ),
    "padding that sets an end": (
        "float[1, 40] x, bool[1, 40] n",
        """real = Not(n)
        counts = Cast<to = 7>(real)
        end = ReduceSum<keepdims = 0>(counts, at1)
        z = Slice(x, at0, end, at1)""",
        "false",
    ),
    "durations": (
        "float[1, 3] x, int64[1, 20] n",
        "t = ReduceSum<keepdims = 0>(n)\n i = Range(zero, t, one)\n z = Cast<to = 1>(i)",
        "1",
    ),
}


def net(inputs, nodes):
    return f"""<ir_version: 10, opset_import: ["": 19, "local": 1]>
    main ({inputs}) => (float[] z) <{WEIGHTS}, {SCALARS}> {{ {nodes} }}
    <domain: "local", opset_import: ["": 19]>
    Recur (a, w, r, b) => (z) {{ c = Cast<to = 6>(b)\n {LSTM.format("a", "c")} }}"""


@pytest.mark.parametrize("name", DERIVED)
def test_a_length_is_derived(name):
    inputs, nodes, meant = DERIVED[name]
    filled = fed_to(net(inputs, nodes))
    assert (set(filled.feeds["n"].flat), filled.guessed) == ({meant}, {})


@pytest.mark.parametrize("name", GUESSED)
def test_a_guess_is_announced_as_the_flag_takes_it(name):
    inputs, nodes, text = GUESSED[name]
    filled = fed_to(net(inputs, nodes))
    assert filled.guessed == {"n": text}
    again = fed_to(net(inputs, nodes), values={"n": text})
    assert again.guessed == {}
    np.testing.assert_equal(again.feeds, filled.feeds)


def test_data_stays_random_even_if_the_work_depends_on_it():
    nodes = "m = ReduceMean(x)\n c = Greater(x, m)\n z = Compress(x, c)"
    filled = fed_to(
        net("float[samples] x", nodes.replace("ReduceMean", "ReduceMean<keepdims = 0>"))
    )
    assert (len(set(filled.feeds["x"])), filled.guessed) == (128, {})


def test_drawn_tokens_avoid_the_padding_id():
    nodes = """e = Gather<axis = 1>(r, ids)
    pad = Equal(ids, zero)
    z = Cast<to = 1>(pad)"""
    assert set(fed_to(net("int64[1, 200] ids", nodes)).feeds["ids"].flat) == set(range(1, 8))


# Name -> the inputs, the nodes, the set dimensions, and the shape that `n` must get.
SIZES = {
    "a state's attributes": (
        "float[a, b, c] x, float[?, ?, ?] n",
        "z = LSTM<hidden_size = 2>(x, w, r, , , n)",
        {"b": 5},
        (1, 5, 2),
    ),
    "time first, whatever its name": ("float[a, b, c] n", LSTM.format("n", ""), {}, (128, 1, 3)),
    "a concatenation": (
        "float[2, 7, 5] x, float[p, q, batch] n",
        "z = Concat<axis = 0>(x, n)",
        {},
        (1, 7, 5),
    ),
    "a set batch": ("float[b, 6] x, float[?, ?] n", "z = Add(x, n)", {"b": 4}, (4, 6)),
    "one value for each item": (
        "float[1, 4, 8] x, float[steps] n",
        "s = Constant<value_ints = [-1, 1, 1]>()\n c = Reshape(n, s)\n z = Add(x, c)",
        {},
        (1,),
    ),
    "one row for each item": (
        "float[1, 4, 8] x, float[num_samples, 8] n",
        "c = Unsqueeze(n, at1)\n z = Add(x, c)",
        {},
        (1, 8),
    ),
    "behind a computed padding": (
        "float[2, 6] x, float[?, ?] n",
        """pads = Concat<axis = 0>(at0, at1, at0, at1)
        negative = Neg(pads)
        amounts = Neg(negative)
        wide = Pad(x, amounts)
        z = Concat<axis = 0>(wide, n)""",
        {},
        (1, 8),
    ),
    "a constant shape": (
        "float[b, features] n",
        "s = Constant<value_ints = [0, 28, 28]>()\n z = Reshape(n, s)",
        {},
        (1, 784),
    ),
    "half of another input": (
        "float[1, 1, h, w2] x, float[1, 1, rows, columns] n",
        "p = MaxPool<kernel_shape = [2, 2], strides = [2, 2]>(x)\n z = Add(p, n)",
        {"h": 20},
        (1, 1, 10, 112),
    ),
    "half, under the same name": (
        "float[1, 1, height, width] x, float[1, 1, height, width] n",
        "p = MaxPool<kernel_shape = [2, 2], strides = [2, 2]>(x)\n z = Add(p, n)",
        {},
        (1, 1, 112, 112),
    ),
    "a stacked state": ("float[?, ?] x, float[2, ?, 6] n", "z = Relu(n)", {}, (2, 1, 6)),
    "not its own mean": ("float[samples] n", "m = ReduceMean(n)\n z = Sub(n, m)", {}, (128,)),
}


@pytest.mark.parametrize("name", SIZES)
def test_an_axis_takes_its_size_from_the_graph(name):
    inputs, nodes, dims, shape = SIZES[name]
    assert fed_to(net(inputs, nodes), dims=dims).feeds["n"].shape == shape
