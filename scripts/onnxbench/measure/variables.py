"""Environment variables: which ones a worker gets, and which ones can change its results.

Native code can read any variable unseen, so one that a worker gets is part of its fingerprint.
"""

from __future__ import annotations

import json
import os
import re
import sys

from onnxbench import records
from onnxbench.measure import sessions
from onnxbench.store import layout, privacy, pseudonyms

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Iterable

NO_TELEMETRY = {
    "ORT_DISABLE_TELEMETRY": "1",
    "OPENVINO_TELEMETRY_OPTOUT": "1",
    "HF_HUB_DISABLE_TELEMETRY": "1",
}
_THREADS = (
    "OMP_NUM_THREADS",
    "GOTO_NUM_THREADS",
    "OPENBLAS_NUM_THREADS",
    "MKL_NUM_THREADS",
    "NUMEXPR_NUM_THREADS",
    "VECLIB_MAXIMUM_THREADS",
    "RAYON_NUM_THREADS",
)
_CACHE = "XDG_CACHE_HOME"
"""The variable of the cache folder. Each worker gets an empty folder."""
_PLACES = ("PATH", "TMPDIR", "TMP", "TEMP", "TEMPDIR")
"""Variables that differ between terminals and jobs. Only the programs found by them count."""
_CREDENTIALS = ("TOKEN", "SECRET", "PASSWORD", "PASSWD", "PAT", "CREDENTIALS", "JWT")
_TOKEN_CHARACTERS = 20
_TUNING_PREFIXES = (
    *("LD_PRELOAD", "LD_LIBRARY_PATH", "LD_BIND_NOW", "DYLD_", "GLIBC_TUNABLES"),
    *("MALLOC_", "MIMALLOC_", "TCMALLOC_", "OMP_", "GOMP_", "KMP_"),
    *("OPENBLAS_", "MKL_", "ONEDNN_", "DNNL_", "NPY_", "NUMPY_", "PROTOCOL_BUFFERS_"),
    *("ORT_", "TRACT_", "ONNX_LIGHT_", "OV_", "CUDA_VISIBLE_DEVICES"),
)


def _describes_the_session(name: str) -> bool:
    has_affix = name.startswith(sessions.PREFIXES) or f"_{name}".endswith(sessions.ENDINGS)
    return has_affix or name in sessions.NAMES


def _is_credential(name: str, value: str) -> bool:
    """Say whether a variable holds a credential.

    A name such as `CACHE_KEY` or `OPT_PASS` with a number, a word or a path as its value is a
    setting.
    """
    if name.upper().rpartition("_")[2] in _CREDENTIALS:
        return value.lower() not in ("0", "1", "true", "false")
    is_setting = privacy.is_plain(value) or value.replace("_", "").isalpha() or value[:1] == "/"
    return privacy.is_secret_name(name) and not (is_setting and len(value) < _TOKEN_CHARACTERS)


def _inherited(named: Iterable[str]) -> dict[str, str]:
    return {
        name: value
        for name, value in os.environ.items()
        if not (name.startswith("PYTHON") or _describes_the_session(name)) or name in named
    }


def for_worker(python: str | None, threads: int, named: Iterable[str] = ()) -> dict[str, str]:
    """Return a worker's variables.

    They are ours, less those that steer Python, and those that describe the session and are not
    `named`.

    Only the workflow's own interpreter keeps its search path.
    """
    kept = () if python else ("PYTHONPATH", "PYTHONHOME", "PYTHONUSERBASE", "PYTHONNOUSERSITE")
    if sys.getfilesystemencoding() != "utf-8":  # the worker must spell paths as we do
        named = (*named, "LANG", "LC_ALL", "LC_CTYPE")
    inherited = _inherited((*kept, *named))
    return {**inherited, **NO_TELEMETRY, **dict.fromkeys(_THREADS, str(threads))}


def named_in(sources: Iterable[bytes]) -> tuple[str, ...]:
    """Return the session's variables whose names stand in quotes in an adapter's source."""
    quoted = (re.findall(rb"(?<=['\"])[A-Z]\w+(?=['\"])", source) for source in sources)
    names = {name.decode() for each in quoted for name in each}
    return tuple(sorted(filter(_describes_the_session, names - {_CACHE})))


def counted(named: Iterable[str] = ()) -> dict[str, str]:
    """Return the variables that are part of a fingerprint.

    They are all that a worker gets, except credentials, those that we set, and those that are
    tracked in another way.
    """
    return {
        name: re.sub(r"://[^/\s]*@", "://", value)
        for name, value in _inherited(named).items()
        if name not in (*NO_TELEMETRY, *_THREADS, *_PLACES) and not _is_credential(name, value)
    }


def digest(named: Iterable[str] = ()) -> str:
    """Digest the counted variables. The digest is published, so it must not help guess a secret."""
    return pseudonyms.digest(json.dumps(counted(named), sort_keys=True))


def notice_of_changes() -> str | None:
    """Name the variables that differ from the last run's, to show why it is measured again."""
    from onnxbench.store import digests

    path = f"{layout.STATE}/variables.json"
    now = {name: digests.of_value(value)[:8] for name, value in counted().items()}
    try:
        before = dict(records.read_json(path))
    except (OSError, ValueError, TypeError):
        before = now
    records.write_json(path, now)
    changed = sorted({name for name, _ in now.items() ^ before.items()})
    if not changed:
        return None
    return (
        f"these environment variables differ from the last run's: {', '.join(changed)}. "
        "A library may read them, so that run's samples are not used."
    )


def tuning() -> dict[str, str]:
    """Return the variables that choose an allocator, a kernel or a device, fit to be published.

    One that is named like a secret is left out, so that a new token measures nothing again.
    """
    return {
        name: privacy.of_variable(name, os.environ[name])
        for name in sorted(os.environ)
        if name.startswith(_TUNING_PREFIXES)
        and name not in (*NO_TELEMETRY, *_THREADS)
        and not privacy.is_secret_name(name)
    }
