"""Read a YAML file as people save it. Every scalar stays text until the schema gives it a type."""

from __future__ import annotations

from pathlib import Path

import yaml
from yaml.reader import ReaderError

from onnxbench.errors import Refused
from onnxbench.records import Json

MAX_BYTES = 2**20
MAX_VALUES = 100_000
MAX_CHARACTERS = 2**22
MAX_DEPTH = 32
# The C parser takes a tab at the end of a line, as the YAML standard does.
_LOADER = yaml.CSafeLoader


class _Reader:
    """Expands aliases, and counts what they expand to."""

    def __init__(self, path: Path) -> None:
        self.path, self.values, self.characters = path, 0, 0

    def value(self, node: yaml.Node, depth: int = 0) -> object:
        self.values += 1
        self.characters += len(node.value) if isinstance(node, yaml.ScalarNode) else 0
        if self.values > MAX_VALUES or self.characters > MAX_CHARACTERS:
            raise Refused(
                f"{self.path} expands to over {MAX_VALUES:,} values or 4 MiB of text, the limit "
                "for a config file."
            )
        _check_depth(self.path, depth)
        if isinstance(node, yaml.SequenceNode):
            return [self.value(item, depth + 1) for item in node.value]
        if isinstance(node, yaml.MappingNode):
            return self.mapping(node, depth + 1)
        # `key: null` leaves the key unset, but a bare `key:` is more likely a slip.
        return None if node.tag.endswith(":null") and node.value else node.value

    def mapping(self, node: yaml.MappingNode, depth: int) -> dict[str, object]:
        merged: dict[str, object] = {}
        own: dict[str, object] = {}
        for key, item in node.value:
            where, value = f"{self.path}, line {key.start_mark.line + 1}", self.value(item, depth)
            if not isinstance(key, yaml.ScalarNode):
                raise Refused(f"{where}: a key must be text. Put quotes around text with braces.")
            self.value(key)
            if key.tag.endswith(":merge"):
                for part in reversed(value) if isinstance(value, list) else [value]:
                    merged |= part if isinstance(part, dict) else {"<<": part}
            elif key.value in own:
                raise Refused(f"{where}: duplicate key '{key.value}'. Keep one of the two.")
            else:
                own[key.value] = value
        return {**merged, **own}


def _check_depth(path: Path, depth: int) -> None:
    if depth > MAX_DEPTH:
        raise Refused(
            f"{path} is nested over {MAX_DEPTH} levels deep, the limit for a config file."
        )


def _compose(content: bytes, path: Path) -> yaml.Node | None:
    depth = 0
    for event in yaml.parse(content, _LOADER):  # composing recurses, in C and without a limit
        depth += isinstance(event, yaml.CollectionStartEvent)
        depth -= isinstance(event, yaml.CollectionEndEvent)
        _check_depth(path, depth)
    root: yaml.Node | None = yaml.compose(content, _LOADER)
    return root


def read(path: Path) -> Json:
    try:
        with path.open("rb") as file:
            content = file.read(MAX_BYTES + 1)
    except OSError as error:
        raise Refused(f"the config file {path} cannot be read: {error.strerror}.") from None
    if len(content) > MAX_BYTES:
        raise Refused(f"{path} is over 1 MiB, the limit for a config file. Is it the right file?")
    try:
        # Text that was copied from a web page has no-break and zero-width spaces.
        root = _compose(content.replace(b"\xc2\xa0", b" ").replace(b"\xe2\x80\x8b", b""), path)
    except ReaderError as error:
        raise Refused(
            f"{path} is not UTF-8 text (byte {error.position}: {error.reason}). Save it as UTF-8."
        ) from None
    except yaml.MarkedYAMLError as error:
        line = error.problem_mark.line + 1 if error.problem_mark else 1
        raise Refused(
            f"{path}, line {line}: not valid YAML: {error.problem}. Indent with spaces, not tabs."
        ) from None
    document = (_Reader(path).value(root) if root else None) or None
    if not isinstance(document, dict | None):
        raise Refused(f"{path} must hold `key: value` lines, with a space after each colon.")
    return document or {}
