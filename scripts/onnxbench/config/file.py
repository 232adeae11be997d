"""Read a YAML file as people save it. Every scalar stays text until the schema gives it a type."""

from __future__ import annotations

import codecs
from pathlib import Path
from typing import Any

import yaml

from onnxbench.errors import Refused

MAX_BYTES = 2**20
_MAX_VALUES = 100_000
_ODD_SPACES = str.maketrans({"\u00a0": " ", "\u200b": None, "\ufeff": None})


def _decode(content: bytes, path: Path) -> str:
    if content.startswith((codecs.BOM_UTF32_LE, codecs.BOM_UTF32_BE)):
        encoding = "utf-32"
    elif content.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE)):
        encoding = "utf-16"
    elif b"\0" in content[:2]:
        encoding = "utf-16-be" if content[0] == 0 else "utf-16-le"
    else:
        encoding = "utf-8"
    try:
        text = content.decode(encoding).translate(_ODD_SPACES)
    except UnicodeDecodeError as error:
        raise Refused(
            f"{path} is not {encoding.upper()} text (byte {error.start}). Save it as UTF-8."
        ) from None
    return "\n".join(line.rstrip(" \t\r") for line in text.replace("\r\n", "\n").split("\n"))


class _Reader:
    def __init__(self, path: Path) -> None:
        self.path, self.count = path, 0

    def value(self, node: yaml.Node) -> Any:
        self.count += 1
        if self.count > _MAX_VALUES:
            raise Refused(f"{self.path} expands to over {_MAX_VALUES} values.")
        if isinstance(node, yaml.SequenceNode):
            return [self.value(item) for item in node.value]
        if isinstance(node, yaml.MappingNode):
            return self.mapping(node)
        # `key: null` leaves the key unset, but a bare `key:` is more likely a slip.
        return None if node.tag.endswith(":null") and node.value else node.value

    def mapping(self, node: yaml.MappingNode) -> dict[str, Any]:
        merged: dict[str, Any] = {}
        own: dict[str, Any] = {}
        for key, item in node.value:
            where, value = f"{self.path}, line {key.start_mark.line + 1}", self.value(item)
            if not isinstance(key, yaml.ScalarNode):
                raise Refused(f"{where}: a key must be text. Put quotes around text with braces.")
            if key.tag.endswith(":merge"):
                for part in reversed(value) if isinstance(value, list) else [value]:
                    merged |= part if isinstance(part, dict) else {"<<": part}
            elif key.value in own:
                raise Refused(f"{where}: duplicate key '{key.value}'. Keep one of the two.")
            else:
                own[key.value] = value
        return {**merged, **own}


def read(path: Path) -> dict[str, Any]:
    try:
        with path.open("rb") as file:
            content = file.read(MAX_BYTES + 1)
    except OSError as error:
        raise Refused(f"the config file {path} cannot be read: {error.strerror}.") from None
    if len(content) > MAX_BYTES:
        raise Refused(f"{path} is over 1 MiB, the limit for a config file. Is it the right file?")
    try:
        root = yaml.compose(_decode(content, path), yaml.SafeLoader)
        document = (_Reader(path).value(root) if root else None) or None
    except yaml.MarkedYAMLError as error:
        line = error.problem_mark.line + 1 if error.problem_mark else 1
        hint = " Indent with spaces, not tabs." if "\\t" in str(error.problem) else ""
        raise Refused(f"{path}, line {line}: not valid YAML: {error.problem}.{hint}") from None
    except (yaml.YAMLError, RecursionError) as error:
        raise Refused(f"{path} is not valid YAML: {str(error).splitlines()[0]}.") from None
    if not isinstance(document, dict | None):
        raise Refused(f"{path} must hold `key: value` lines, with a space after each colon.")
    return document or {}
