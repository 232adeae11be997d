"""What is published of a command line: its flags, and the values that are known to be harmless."""

from __future__ import annotations

import re
import shlex
from collections.abc import Iterator, Mapping

from onnxbench.store import places, privacy
from onnxbench.store.places import MASK

_FLAG = r"--?|--?[A-Za-z][a-z-]{0,40}|-[a-z]\d+"
_KEY = r"--[a-z-]+|[A-Za-z_][\w.-]{0,40}"
_FILE = r"[\w.~/-]+\.(onnx|ya?ml|json|py|csv|png|xlsx|html|zip|npz|smk)"
_PATH_FLAGS = ("--directory", "-d", "--configfile", "--snakefile", "-s", "--profile", "--inputs")


def _texts(value: object) -> Iterator[str]:
    if isinstance(value, Mapping):
        yield from map(str, value)
        value = list(value.values())
    if isinstance(value, list):
        for item in value:
            yield from _texts(item)
    else:
        yield str(value)


def screened(line: str, config: Mapping[str, object], screen: privacy.Screen) -> str:
    """Return the command line fit to publish. It may show what the published `config` shows."""
    published = set(_texts(config))
    files = {text.rpartition("/")[2] for text in published if "/" in text}

    def is_known(part: str) -> bool:
        return part in published or privacy.is_plain(part.removeprefix("<=").removesuffix("%"))

    def shown(value: str, name: str) -> str:
        if value in screen.secrets or (privacy.is_secret_name(name) and not is_known(value)):
            return MASK
        if all(map(is_known, value.split(","))):
            return value
        is_word = re.fullmatch(privacy.WORD, value) and value not in screen.hosts
        if is_word and (not name or name.startswith("-")):
            return value
        is_path = value.startswith("/") and places.may_be_path(value) and "=" not in value
        if is_path or name in _PATH_FLAGS or value in files or re.fullmatch(_FILE, value):
            return screen.written(value)
        key, equals, rest = value.partition("=")
        if equals and re.fullmatch(_KEY, key):
            return f"{key}={shown(rest, key)}"
        return MASK

    try:
        words = shlex.split(line)
    except ValueError:
        return MASK
    found, flag = [], ""
    for word in words:
        is_flag = re.fullmatch(_FLAG, word)
        text = word if is_flag else shown(word, flag)
        found.append(text if re.fullmatch(r"~[\w/.-]*", text) else shlex.quote(text))
        flag = word if is_flag else ""
    return " ".join(found)
