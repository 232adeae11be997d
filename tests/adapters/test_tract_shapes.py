"""tract is told no size that a later call breaks, and gets fixed sizes only where it needs them."""

import onnx
import pytest

from support.direct import measure

pytestmark = pytest.mark.usefixtures("here")

DECODER = """
<ir_version: 10, opset_import: ["": 18]>
main (int64[{batch}, {new}] input_ids, float[{batch}, {total}] attention_mask,
      float[{batch}, {past}, 2] past_key)
    => (float[?, ?, 2] logits, float[?, ?, 2] present_key)
    <float[3, 2] table = {{1, 2, 3, 4, 5, 6}}, int64[1] last = {{2}}> {{
    keys = Gather(table, input_ids)
    present_key = Concat<axis = 1>(past_key, keys)
    mask = Unsqueeze(attention_mask, last)
    logits = Mul(present_key, mask)
}}
"""
# tract cannot multiply two symbols.
FLATTEN = """
<ir_version: 10, opset_import: ["": 18]>
main (float[batch, length, 2] x) => (float[?, 2] y) { y = Flatten<axis = 2>(x) }
"""


def by_tract(text, **options):
    onnx.save(onnx.parser.parse_model(text), "m.onnx")
    return measure(
        models={"m": {"path": "m.onnx"}},
        implementations={"t": {"adapter": "tract", "options": options}},
        only="t",
        run="inference",
    )


@pytest.mark.parametrize(
    ("dims", "options"),
    [
        (("batch", "new", "past", '"past + new"'), {}),
        (("batch", "new", "past", '"past + 1"'), {}),
        (("?", "?", "?", "?"), {}),
        (("1", "1", "past", '"past + 1"'), {}),
        (("batch", "new", "past", "total"), {"fixed_shapes": True}),
    ],
)
def test_a_decoder_s_lengths_stay_free(dims, options):
    named = dict(zip(("batch", "new", "past", "total"), dims, strict=True))
    measured = by_tract(DECODER.format(**named), **options)
    assert measured.failures() == []
    assert not {"unchecked", "fallback"} & set(measured.row(metric="decode_rate")["flags"])


def test_a_declined_model_is_tried_again_with_fixed_shapes():
    measured = by_tract(FLATTEN)
    assert "fallback" in measured.row(metric="latency", status="ok")["flags"]
    assert measured.records[0]["fallback"]["options"] == {"fixed_shapes": True}
    assert "Flatten" in measured.records[0]["fallback"]["reason"]
    assert "only t with fixed_shapes was measured" in str(measured.summary["answers"])


@pytest.mark.parametrize(("fixed", "status"), [(True, "ok"), (False, "unsupported")])
def test_a_choice_of_shapes_stands(fixed, status):
    row = by_tract(FLATTEN, fixed_shapes=fixed).row(metric="latency")
    assert (row["status"], "fallback" in row["flags"]) == (status, False)
