"""Fetch `hf://owner/repo[@revision]/path.onnx` and its data files into the Hugging Face cache."""

from __future__ import annotations

import os
from typing import TYPE_CHECKING

from onnxbench.config import downloads
from onnxbench.errors import Refused
from onnxbench.graph import modelfile

if TYPE_CHECKING:
    from huggingface_hub import HfUri

PREFIX = "hf://"


class NotFetched(Exception):
    """Downloads are off, and the file is not in the cache."""


def _download(address: str, uri: HfUri, name: str, revision: str | None, allowed: bool) -> str:
    from huggingface_hub import hf_hub_download
    from huggingface_hub.errors import GatedRepoError

    offline = downloads.are_off() or not allowed
    try:
        return str(
            hf_hub_download(
                uri.id, name, repo_type=uri.type, revision=revision, local_files_only=offline
            )
        )
    except Exception as error:  # the library's errors have no common base
        if not allowed:
            raise NotFetched(f"{name} of {uri.id} is not fetched yet; a run does it") from None
        if offline:
            raise NotFetched(
                f"{name} of {uri.id} is not in the Hugging Face cache, and "
                "ONNXBENCH_NO_DOWNLOADS is set; unset it, or fetch the model first"
            ) from None
        if isinstance(error, GatedRepoError):
            raise Refused(
                f"{address}: {uri.id} is a gated repository. Ask for access on its page on the "
                "Hugging Face Hub. Once it is granted, set HF_TOKEN to a token of that account."
            ) from None
        cause = " ".join(str(error).split())[:300]
        raise Refused(
            f"{address}: could not download {name} ({type(error).__name__}: {cause}). "
            "Check the address, the network, and HF_TOKEN for a private repository."
        ) from None


def fetch(address: str, download: bool = True) -> tuple[str, str]:
    """Return the model's path in the cache, with its links unresolved, and its revision."""
    from huggingface_hub import parse_hf_uri

    try:
        uri = parse_hf_uri(address)
    except ValueError:
        uri = None
    if not uri or not uri.path_in_repo or uri.type == "bucket":
        raise Refused(f"{address} is not of the form hf://owner/repo[@revision]/path.onnx.")
    name = uri.path_in_repo
    path = _download(address, uri, name, uri.revision, download)
    commit = path.removesuffix(os.path.normpath(name)).rstrip("/").rpartition("/")[2]
    try:
        tensors = modelfile.scan(path)[0]
    except modelfile.Malformed:
        tensors = []  # the intake will say what is wrong
    for location in sorted({t.external.get("location", "") for t in tensors if t.external}):
        if location and not os.path.isabs(location) and ".." not in location.split("/"):
            data = os.path.normpath(os.path.join(os.path.dirname(name), location))
            _download(address, uri, data, commit, download)
    return path, commit
