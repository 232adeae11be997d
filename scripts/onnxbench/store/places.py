"""Shorten paths and addresses to what tells a reader which file is meant."""

from __future__ import annotations

import os
import re

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable

MASK = "****"
LEFT_OUT = ".../"
"""The stand-in for the folders of a path outside the home folder and the working folder."""
_ADDRESS = r"(?i)\b(?!file:|hf:)([a-z][a-z0-9+.-]{1,20}://)([^\s'\"`<>]+)"
_PATH_START = r"(?:(?<![\w.~/*-])|(?<=file://)|(?<=-[IL])|(?<=\\n)|(?<=\dm))(?:\.\./|(?<!:)//?|/)"
_PATH_END = r"[\s'\"`<>|;,()\[\]{}\\]|(?<!hidden):|$"
_LONGEST_PATH, _MOST_WORDS = 4096, 8
_USUAL_ROOTS = (
    *("home", "Users", "root", "tmp", "var", "mnt", "media", "opt", "usr", "srv", "nfs", "net"),
    *("data", "scratch", "work", "workspace", "builds", "gpfs", "lustre", "private", "Volumes"),
)
_SYSTEM = r"/(usr/)?(lib|lib32|lib64|bin)/|/(usr/share|proc|sys)/|/etc/(os-release|ld.so.cache)$"
"""The folders whose files came with the system or with one of its packages."""
_FILE_NAME = r"\.(py|pyc|so[.\d]*|dylib|onnx|npz|npy|pb|bin|whl|txt|json|ya?ml|cc?|cpp|h|rs)$"
_BUILT = r"((?:\.onnxbench/envs|results/envs|results/bisect)/)[0-9a-f-]{14,}"
"""These folders are named by a digest of requirements or of a command, which may hold a secret."""


def is_surely_path(text: str) -> bool:
    """Say whether text is surely a path. Node names such as /encoder/layer.0/Add are not."""
    parts = text.lstrip("/").split("/")
    return bool(
        parts[0] in (*_USUAL_ROOTS, "..")
        or (len(parts) > 1 and os.path.exists(f"/{parts[0]}/{parts[1]}"))
        or re.search(_FILE_NAME, text)
    )


def may_be_path(text: str) -> bool:
    root = text.lstrip("/").partition("/")[0]
    return is_surely_path(text) or bool(root and os.path.isdir(f"/{root}"))


def _end_of_path(text: str, start: int) -> int:
    """Find a path's end: at a space or a bracket, unless a longer file or folder name exists."""
    known = start
    while (slash := text.find("/", known + 1)) > 0 and os.path.isdir(text[start:slash]):
        known = slash
    rest = text[known : known + _LONGEST_PATH]
    ends = [known + len(rest[: end.start()].rstrip(".")) for end in re.finditer(_PATH_END, rest)]
    there = (end for end in ends[:_MOST_WORDS] if os.path.exists(text[start:end]))
    return max(there, default=ends[0])


class Folders:
    """The two folders within which a path is published whole."""

    def __init__(self, work: str | None) -> None:
        self.home = self._spellings(os.path.expanduser("~"))
        self.work = self._spellings(work) if work else []

    @staticmethod
    def _spellings(folder: str) -> list[str]:
        return [each for each in (os.path.abspath(folder), os.path.realpath(folder)) if each != "/"]

    def shorten(self, path: str, to_work: str = "./") -> str:
        """Return a path fit to publish.

        `to_work` leads to the working folder, from wherever the result is to be read.
        """
        path = re.sub(_BUILT, rf"\1{MASK}", os.path.normpath(path))
        for folders, start in ((self.home, "~/"), (self.work, to_work)):
            for folder in folders:
                if f"{path}/".startswith(f"{folder}/"):
                    return (start + path[len(folder) + 1 :]).rstrip("/")
        if re.match(_SYSTEM, path):
            return path
        if package := re.search(r"/((?:site|dist)-packages/.*|[^/]+/__init__\.py)", path):
            return LEFT_OUT + package[1]
        name = os.path.basename(path)
        is_a_home = os.path.dirname(path) in ("/home", "/Users")
        return LEFT_OUT + (MASK if is_a_home else name)

    def shorten_all(self, text: str, is_path: Callable[[str], bool], to_work: str = "./") -> str:
        """Shorten each path in a text.

        A path that names an outside folder is removed altogether.
        """
        pieces, done = [], 0
        for found in re.finditer(_PATH_START, text) if "/" in text else ():
            start = found.start()
            if start < done or text[start - 1 : start + 2] == "://":
                continue
            if is_path(path := text[start : (end := _end_of_path(text, start))]):
                short = self.shorten(path, to_work)
                if short.startswith(LEFT_OUT) and os.path.isdir(path):
                    short = LEFT_OUT + MASK
                pieces += [text[done:start], short]
                done = end
        return "".join(pieces) + text[done:]


def _looks_like_token(folder: str) -> bool:
    has_digits = re.fullmatch(r"(?=.*\d)(?=.*[A-Za-z])[\w=+%-]{16,}", folder)
    return bool(has_digits or re.fullmatch(r"(?=.*[a-z])(?=.*[A-Z])[\w=+%]{16,}", folder))


def clean_addresses(text: str, is_secret: Callable[[str], bool] = lambda _: False) -> str:
    """Remove from each URL any part that is a secret or looks like one. Keep its host and path."""

    def cleaned(match: re.Match[str]) -> str:
        whole = match[2].rstrip(").,;:]")
        # A password may hold a slash, a question mark or a hash.
        user = re.match(r"[^/?#]*@|[^/:]*:(?!\d+/)[^@]*@", whole)
        rest, _, fragment = whole[user.end() if user else 0 :].partition("#")
        rest, _, query = rest.partition("?")
        parts = (re.sub(r";.*", f";{MASK}", part) for part in rest.split("/"))
        path = "/".join(MASK if _looks_like_token(p) or is_secret(p) else p for p in parts)
        if user:
            path = ("git@" if user[0] == "git@" else f"{MASK}@") + path
        if query:
            path += f"?{MASK}"
        if fragment:
            is_pip_s = re.fullmatch(r"((egg|subdirectory|sha256)=[\w./\[\],-]+&?)+", fragment)
            path += f"#{fragment if is_pip_s else MASK}"
        return match[1] + path + match[2][len(whole) :]

    return re.sub(_ADDRESS, cleaned, text) if "://" in text else text


def credentials(text: str) -> list[str]:
    """Return the passwords and query values in a text's URLs. A lone user name counts too."""
    if "://" not in text:
        return []
    passwords = re.findall(r"://(?:[^/\s:@]*:)?([^/\s]+)@", text)
    return passwords + re.findall(r"[?&][\w.-]+=([^&#\s]{8,})", text)
