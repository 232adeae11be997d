import os

import onnx as _onnx

__version__ = "1.24.0"  # the mirrored ONNX version, not the library's


class ModelProto:
    """Not an onnx.ModelProto."""

    def __init__(self, inner=None, mapped=False):
        self.inner, self.mapped = _onnx.ModelProto() if inner is None else inner, mapped

    graph = property(lambda self: self.inner.graph)
    functions = property(lambda self: self.inner.functions)

    def SerializeToString(self, options=None):
        assert isinstance(options, SerializeOptions)
        assert not self.mapped, "serializing a mapped model reads it first, inside the timer"
        _check_threads(options.num_threads)
        return self.inner.SerializeToString()

    def ParseFromString(self, data, options=None):
        assert isinstance(options, ParseOptions)
        assert type(data) is bytes
        _check_threads(options.num_threads)
        self.inner.ParseFromString(data)


class SerializeOptions:
    __slots__ = ("num_threads",)


class ParseOptions:
    __slots__ = ("num_threads",)


def _check_threads(count):
    assert type(count) is int
    assert count > 0, "a negative count means all hardware threads: the case's count was not passed"


def load(
    f,
    *,
    skip_raw_data=False,
    raw_data_threshold=1024,
    tiny_external_data_threshold=-1,
    load_external_data=None,
    num_threads=-1,
    location="",
    min_block_size=0,
    no_copy=False,
    touch_raw_data_pages=False,
    file_load_mode="AUTO",
    format=None,
    defer_weights=False,
    resolve_references=True,
):
    _check_threads(num_threads)
    assert file_load_mode in ("AUTO", "IFSTREAM", "MMAP")
    assert not (defer_weights and (load_external_data or location or no_copy))
    mapped = no_copy and file_load_mode == "MMAP"
    assert mapped or not no_copy, "no_copy alone still copies a single file"
    assert touch_raw_data_pages or not mapped, "a mapped load was timed without its pages"
    wanted = bool(location) if load_external_data is None else load_external_data
    return ModelProto(_onnx.load(f, load_external_data=wanted), mapped)


def save(
    proto,
    f,
    format=None,
    *,
    save_as_external_data=False,
    all_tensors_to_one_file=True,
    location=None,
    size_threshold=1024,
    convert_attribute=False,
    num_threads=-1,
    min_block_size=0,
    max_external_file_size=0,
    raw_data_callback=None,
):
    _check_threads(num_threads)
    assert isinstance(proto, ModelProto)
    assert all_tensors_to_one_file
    assert not proto.mapped, "saving a mapped model copies it first, inside the timer"
    model = _onnx.ModelProto.FromString(proto.inner.SerializeToString())
    if location or save_as_external_data:
        location = location or f"{f}.data"
        assert os.path.isabs(location), "a relative location is tried in the working directory"
        assert os.path.dirname(location) == os.path.dirname(os.path.realpath(f))
        shard = filled = 0
        for tensor in model.graph.initializer:
            if (size := len(tensor.raw_data)) >= size_threshold:
                if filled and 0 < max_external_file_size < filled + size:
                    shard, filled = shard + 1, 0
                filled += size
                name = os.path.basename(location) + (f".{shard}" if shard else "")
                _onnx.external_data_helper.set_external_data(tensor, name)
    _onnx.save(model, f)
