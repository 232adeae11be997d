"""Environment variables: those that a worker is given, and those that can change its figures."""

from __future__ import annotations

import os

from onnxbench.store import privacy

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
_TUNING_PREFIXES = (
    *("LD_PRELOAD", "LD_LIBRARY_PATH", "LD_BIND_NOW", "DYLD_", "GLIBC_TUNABLES"),
    *("MALLOC_", "MIMALLOC_", "TCMALLOC_", "OMP_", "GOMP_", "KMP_"),
    *("OPENBLAS_", "MKL_", "ONEDNN_", "DNNL_", "NPY_", "NUMPY_", "PROTOCOL_BUFFERS_"),
    *("ORT_", "TRACT_", "ONNX_LIGHT_", "OV_", "CUDA_VISIBLE_DEVICES"),
)


def for_worker(python: str | None, threads: int) -> dict[str, str]:
    """Ours, less what steers Python. Only the workflow's own interpreter keeps its search path."""
    kept = () if python else ("PYTHONPATH", "PYTHONHOME", "PYTHONUSERBASE", "PYTHONNOUSERSITE")
    inherited = {
        name: value
        for name, value in os.environ.items()
        if name in kept or not (name.startswith("PYTHON") or name == "VIRTUAL_ENV")
    }
    return {**inherited, **NO_TELEMETRY, **dict.fromkeys(_THREADS, str(threads))}


def tuning() -> dict[str, str]:
    """The inherited ones that choose an allocator, a kernel or a device, fit to be published.

    One that is named like a secret is left out, so that a new token measures nothing again.
    """
    return {
        name: privacy.of_variable(name, os.environ[name])
        for name in sorted(os.environ)
        if name.startswith(_TUNING_PREFIXES)
        and name not in (*NO_TELEMETRY, *_THREADS)
        and not privacy.is_secret_name(name)
    }
