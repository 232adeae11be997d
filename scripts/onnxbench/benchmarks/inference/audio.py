"""Find the audio among a call's inputs and outputs, and report the real-time factor."""

from __future__ import annotations

import re
from collections.abc import Iterable
from typing import TYPE_CHECKING, Any

import numpy as np

if TYPE_CHECKING:
    from onnxbench.adapters.protocols import Feeds
    from onnxbench.worker.sample import Sample

_FEWEST_SAMPLES, _MOST_CHANNELS = 64, 2
_NO_AUDIO = re.compile(r"logit|score|prob|embed|hidden|state|style|mask|class|durat|f0|pitch", re.I)


def _samples(name: str, value: Any, is_stereo: bool) -> int:
    """Return how many samples of one channel a waveform has, or 0 if this is no waveform.

    A waveform has one long axis, perhaps after a batch, and at most two channels.
    """
    is_signal = isinstance(value, np.ndarray) and (value.dtype.kind == "f" or value.dtype == "i2")
    if not is_signal or max(value.shape, default=0) < _FEWEST_SAMPLES or _NO_AUDIO.search(name):
        return 0
    axis = int(np.argmax(value.shape))
    samples = value.shape[axis] * (value.shape[0] if axis and not is_stereo else 1)
    return int(samples) if value.size <= _MOST_CHANNELS * samples else 0


def report(sample: Sample, call_ns: float, calls: Iterable[tuple[Feeds, Any]]) -> None:
    """`calls` has the inputs and outputs of some calls. The longest waveform is their audio."""
    signature, count = sample.case["reference"]["signature"], 0
    names = [output["name"] for output in signature["outputs"]]
    is_stereo = any(
        len(each["declared"] or ()) == 2 and (each["declared"] or [])[0] == 2
        for each in signature["inputs"]
    )
    totals: dict[str, int] = {}
    for feeds, outputs in calls:
        count += 1
        for name, value in (*feeds.items(), *zip(names, outputs)):  # noqa: B905
            totals[name] = totals.get(name, 0) + _samples(name, value, is_stereo)
    longest = max(totals, key=totals.__getitem__)
    if not totals[longest]:
        reason = "no input or output is a waveform, so --sample-rate cannot give the audio's length"
        sample.fail(["real_time_factor"], "unsupported", reason)
        return
    audio_s = totals[longest] / count / sample.point.sample_rate
    sample.report("real_time_factor", call_ns / 1e9 / audio_s, audio=longest, audio_s=audio_s)
