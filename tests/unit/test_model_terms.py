"""A decoder's tokens, an audio model's real-time factor, and the shapes of outputs."""

import numpy as np
import onnx
import pytest

from onnxbench.analysis import questions
from onnxbench.errors import Refused
from support import direct, judged, misleading_models

pytestmark = pytest.mark.usefixtures("here")
ONLY = {"only": "onnxruntime", "run": ["inference"], "models": {"m": "m.onnx"}}
DECODER = misleading_models.growing_decoder(8, "ids", "past_{}", "present_{}", "n")
VOICE = judged.net(
    "(int64[1, n] tokens) => (float[1, ?] waveform)",
    """each = Gather(durations, tokens) total = ReduceSum<keepdims = 0>(each)
    length = Unsqueeze(total, zero) size = Concat<axis = 0>(one, length)
    waveform = Expand(level, size)""",
    durations=100 * np.arange(1, 21),
    zero=[0],
    one=[1],
    level=[0.5],
)


def test_decoding_continues_from_the_cache_of_the_prompt():
    taken = judged.run(judged.described("m", DECODER, prefill_tokens=5, decode_tokens=3))
    cache = taken.decoded[-1][0]
    assert cache.shape[1] == 8
    np.testing.assert_equal(cache[:, :5], taken.outputs[-1])


def test_a_decoder_s_headline_states_its_prompt():
    onnx.save(DECODER, "m.onnx")
    measured = direct.measure(**ONLY, prompt_tokens=24, decode_tokens=3)
    first_ms, rate = (
        measured.row(metric=m)["median"] for m in ("time_to_first_token", "prefill_rate")
    )
    assert first_ms == pytest.approx(24_000 / rate)
    said = measured.summary["decisions"][0]
    assert said.startswith("For a prompt of 24 tokens, m on") and "the next 3 at" in said
    np.savez("real.npz", ids=[[1, 2]])
    with pytest.raises(Refused, match="--prompt-tokens 24 cannot apply"):
        direct.plan({**direct.SMALL, **ONLY, "prompt_tokens": 24, "inputs": "real.npz"})


def test_generated_values_that_set_the_work_are_named_and_real_ones_give_the_real_time_factor():
    onnx.save(VOICE, "m.onnx")
    measured = direct.measure(**ONLY)
    assert "generated_work" in measured.row(metric="latency")["flags"]
    (said,) = measured.typed.answers[questions.OUTPUTS]
    assert "waveform depends on the input's values" in said.text and "--dataset" in said.text
    np.savez("real.npz", tokens=[[9, 19, 9]])
    measured = direct.measure(**ONLY, inputs="real.npz", sample_rate=8000)
    latency, factor = (measured.row(metric=m) for m in ("latency", "real_time_factor"))
    assert factor["median"] == pytest.approx(latency["median"] / 500)
    assert "generated_work" not in latency["flags"]
    assert measured.records[0]["inputs"]["output_shapes"] == {"waveform": [1, 4000]}
