"""Go through a dataset once: check and digest its requests, and store them for the workers.

The plan does this without storing, so that it refuses a bad request at once and knows the digest.
"""

from __future__ import annotations

import contextlib
import hashlib
import json
import os
import sys
from array import array
from collections.abc import Callable, Iterator
from functools import lru_cache
from typing import Any

import numpy as np

from onnxbench import records
from onnxbench.contracts.reference import DatasetSource, DatasetSummary, FeedSettings, Reference
from onnxbench.errors import Refused
from onnxbench.inputs import datasets, given, roles
from onnxbench.inputs.datasets import Request
from onnxbench.inputs.filling import Attempt, Feeds, Filler
from onnxbench.inputs.given import Given
from onnxbench.inputs.maker import Maker, Sizing
from onnxbench.store import digests
from onnxbench.worker import streams, values
from onnxbench.workloads import description, variants

MAX_REQUESTS, MAX_BYTES = 100_000, 32 * 2**30
_Shapes = tuple[tuple[str, tuple[int, ...]], ...]


def _arrays(inputs: Given | Feeds) -> Iterator[tuple[str, Any]]:
    for name, held in sorted(inputs.items()):
        items = held if isinstance(held, list) else [held]
        yield from ((name, item) for item in items if isinstance(item, np.ndarray))


def _shapes(inputs: Given | Feeds) -> _Shapes:
    return tuple((name, item.shape) for name, item in _arrays(inputs))


class _Completer:
    """Adds the inputs that the requests leave out, such as a mask or a decoder's empty cache."""

    def __init__(self, maker: Maker, first: Request) -> None:
        self.maker, self.request = maker, first
        self._for_shapes = lru_cache(256)(lambda _: self._made(maker.feed["seed"]))
        feed, made = maker.feed, self._for_shapes(_shapes(first.inputs))
        links = maker.decoder.links if maker.decoder else []
        allowed = {*feed["ranges"], *(link.input.name for link in links)}
        other = self._made(feed["seed"] + 1)
        for name in (name for name in made if name not in allowed):
            if not np.array_equal(made[name], other[name]):  # type: ignore[arg-type]
                raise Refused(
                    f"{first.place} lacks the input '{name}'. Add it to each request, or give all "
                    f"of them one value with --value {name}=VALUE."
                )

    def _made(self, seed: int) -> Feeds:
        inputs, feed = self.request.inputs, self.maker.feed
        if all(v.name in inputs for v in self.maker.declared) and not feed.get("values"):
            return {}
        try:
            maker = self.maker.given_other(inputs, feed | {"seed": seed, "decode_tokens": 0})
        except Refused as error:
            raise Refused(f"{self.request.place}: {error}") from None
        is_sized = all(name in maker.set_sizes for name in maker.symbols)
        sizing = Sizing(maker.first_guess(), []) if is_sized else next(maker.sizings())
        filled = Filler(maker, Attempt(sizing)).feeds
        return {name: fed for name, fed in filled.items() if name not in maker.given}

    def whole(self, request: Request) -> Feeds:
        self.request = request
        return {**request.inputs, **self._for_shapes(_shapes(request.inputs))}


class Survey:
    """What is kept of each request is its shape's number and one flag, so memory stays small."""

    def __init__(self, maker: Maker, path: str, keep: Callable[[str, Feeds], None] | None) -> None:
        self.maker, self.path = maker, path
        self.shapes: dict[_Shapes, int] = {}
        self.shape_numbers, self.is_padded = array("q"), array("b")
        self.nbytes, self._hash = 0, hashlib.sha256()
        self._masks = {
            v.name for v in maker.declared if roles.is_mask(maker.graph, v) or "len" in v.name
        }
        completer = None
        with contextlib.chdir(os.getcwd()):  # a loader may leave the folder
            for request in datasets.requests(
                path, maker.required, maker.optional, maker.feed["seed"]
            ):
                self._count(request)
                completer = completer or _Completer(maker, request)
                if keep:
                    keep(request.name, completer.whole(request))
        self.digest = self._hash.hexdigest()
        self.size_name, by_shape = self._sizes()
        self.sizes = np.array(by_shape)[self.shape_numbers]
        # Which outputs are padded is learnt from the typical request, so it must have padding.
        distances = np.abs(self.sizes - np.sort(self.sizes)[len(self.sizes) // 2])
        self.typical = int(np.lexsort((distances, np.logical_not(self.is_padded)))[0])

    def _count(self, request: Request) -> None:
        shapes = _shapes(request.inputs)
        if shapes not in self.shapes:
            self._check_dims(request)
        self.shape_numbers.append(self.shapes.setdefault(shapes, len(self.shapes)))
        self._hash.update(json.dumps([request.name, shapes]).encode())
        is_padded = False
        for name, item in _arrays(request.inputs):
            is_text = item.dtype.hasobject
            self._hash.update(json.dumps(item.tolist()).encode() if is_text else item.tobytes())
            self.nbytes += item.nbytes
            is_padded |= name in self._masks and item.size > 0 and (item != item.flat[0]).any()
        self.is_padded.append(bool(is_padded))
        if len(self.is_padded) > MAX_REQUESTS or self.nbytes > MAX_BYTES:
            raise Refused(
                f"{self.path} holds over {MAX_REQUESTS:,} requests or {MAX_BYTES // 2**30} GiB, "
                "which is the limit. Give a sample of a few hundred requests."
            )

    def _free_sizes(self, shapes: _Shapes) -> Iterator[tuple[str, int]]:
        """Yield the name and the size of each free dimension in a request of these shapes."""
        by_name = dict(shapes)
        for value in (v for v in self.maker.required if v.name in by_name):
            yield from ((value.symbol(a), by_name[value.name][a]) for a in value.free_axes())

    def _check_dims(self, request: Request) -> None:
        for name, size in self._free_sizes(_shapes(request.inputs)):
            if (wanted := self.maker.feed["dims"].get(name, size)) != size:
                raise Refused(
                    f"{request.place} makes {name} {size}, but --dim makes it {wanted}. A "
                    "dataset's requests have their own sizes, so leave that --dim out."
                )

    def _sizes(self) -> tuple[str, list[int]]:
        """Return what a request's size counts, and that size for each shape."""
        named = [dict(self._free_sizes(shapes)) for shapes in self.shapes]
        columns = {name: [each.get(name, 0) for each in named] for name in reversed(named[0])}
        varying = {tuple(found): name for name, found in columns.items() if len(set(found)) > 1}
        if len(varying) == 1:
            ((found, name),) = varying.items()
            return name, list(found)
        return "input values", [sum(int(np.prod(s)) for _, s in each) for each in self.shapes]

    def source(self) -> DatasetSource:
        shapes = list(self.shapes)[self.shape_numbers[self.typical]]
        return {
            "path": self.path,
            "digest": self.digest,
            "requests": len(self.sizes),
            "nbytes": self.nbytes,
            "shapes": {name: list(shape) for name, shape in shapes},
        }


class Stored:
    """A dataset in a reference's folder, in the seeded order in which every rival gets it."""

    def __init__(self, maker: Maker, source: DatasetSource, folder: str) -> None:
        self._fed_shapes: dict[_Shapes, None] = {}
        self._prompt_tokens = 0
        with streams.Writer(os.path.abspath(f"{folder}/requests")) as writer:

            def keep(name: str, feeds: Feeds) -> None:
                self._fed_shapes[_shapes(feeds)] = None
                if maker.decoder:
                    tokens = dict(_arrays(feeds))[maker.decoder.tokens.name]
                    self._prompt_tokens += int(np.prod(tokens.shape[:2]))
                writer.add({"name": name, "feeds": description.as_stored([feeds])[0]})

            self.survey = found = Survey(maker, source["path"], keep)
            order = np.random.default_rng(maker.feed["seed"]).permutation(len(found.sizes))
            writer.reorder(order)
        self._require_unchanged(source)
        numbers = np.array(found.shape_numbers)[order]
        new = np.sort(np.unique(numbers, return_index=True)[1])
        new = new[numbers[new] != found.shape_numbers[found.typical]]  # the warm-up has that one
        values.save(f"{folder}/index", {"sizes": found.sizes[order], "new_shapes": new})
        with streams.Reader(f"{folder}/requests") as reader:
            typical = reader[int(np.flatnonzero(order == found.typical)[0])]
        self.typical_name = typical["name"]
        own = {name: typical["feeds"][name] for name, _ in next(iter(found.shapes))}
        self.typical = given.fitted(source["path"], own, maker.required, maker.optional)

    def _require_unchanged(self, source: DatasetSource) -> None:
        """Refuse a dataset that changed during the run.

        A loader that never repeats itself is fine, as no later run can have its digest.
        """
        found = self.survey
        if source["digest"] != found.digest == Survey(found.maker, source["path"], None).digest:
            raise Refused(f"the requests of {source['path']} changed during the run. Run again.")

    def _note_varying(self, described: Reference) -> None:
        """Name each axis whose size changes, so that a runtime which fixes sizes leaves it free."""
        symbols: dict[tuple[int, ...], str] = {}
        fed = [dict(shapes) for shapes in self._fed_shapes]
        for entry in described["signature"]["inputs"]:
            shapes = [each.get(entry["name"], ()) for each in fed]
            if entry["shape"] and "varying" not in entry:
                entry["varying"] = [
                    symbols.setdefault(sizes, f"size{len(symbols)}")
                    if len(set(sizes)) > 1
                    else None
                    for sizes in zip(*shapes, strict=False)
                ]

    def describe(self, described: Reference) -> None:
        found, summary = self.survey, described["summary"]
        self._note_varying(described)
        summary["digest"] = digests.of_value([summary["digest"], found.digest])
        summary["dataset"] = DatasetSummary(
            requests=len(found.sizes),
            typical=self.typical_name,
            size_name=found.size_name,
            sizes=[int(size) for size in np.percentile(found.sizes, (0, 50, 100), method="higher")],
            shapes=len(found.shapes),
            prompt_tokens=self._prompt_tokens,
        )


def copy_for_variant(original: Reference, path: str, folder: str) -> None:
    """Store the first model's requests in the types that the model at `path` takes."""
    convert = variants.converter(original, path)
    values.save(f"{folder}/index", values.load(f"{original['folder']}/index"))
    with (
        streams.Reader(f"{original['folder']}/requests") as reader,
        streams.Writer(f"{folder}/requests") as writer,
    ):
        for request in reader:
            try:
                (feeds,) = description.as_stored(convert([request["feeds"]]))
            except Refused as error:
                raise Refused(f"{request['name']} of the dataset: {error}") from None
            writer.add({**request, "feeds": feeds})


def source(model_path: str, feed: FeedSettings, path: str) -> DatasetSource:
    return Survey(Maker(model_path, feed), path, None).source()


def main(arguments: list[str]) -> int:
    """Answer `source` in a process of its own, so that a user's loader cannot affect the plan."""
    answer: dict[str, object]
    try:
        answer = {"source": source(*json.load(sys.stdin))}
    except Refused as error:
        answer = {"refused": str(error)}
    records.write_json(arguments[0], answer)
    os._exit(0)  # the loader may have left threads running
