"""The name and the driver of the GPU that a session ran on, for its record."""

from __future__ import annotations


def cuda(ordinal: int) -> dict[str, str]:
    """Return a CUDA device's name and driver.

    CUDA itself is asked, since it numbers only the devices that this process may see.
    """
    import ctypes

    driver, management = ctypes.CDLL("libcuda.so.1"), ctypes.CDLL("libnvidia-ml.so.1")
    device = ctypes.c_int()
    name, version = ctypes.create_string_buffer(256), ctypes.create_string_buffer(256)
    driver.cuDeviceGet(ctypes.byref(device), ordinal)
    driver.cuDeviceGetName(name, len(name), device)
    management.nvmlInit_v2()
    management.nvmlSystemGetDriverVersion(version, len(version))
    return {"device": name.value.decode(), "driver": version.value.decode()}


def apple() -> dict[str, str]:
    """Return the name of a Mac's GPU and its driver, which is part of macOS."""
    import json
    import platform

    from onnxbench.process import child

    printed = child.run(["system_profiler", "-json", "SPDisplaysDataType"], limit_s=60).stdout
    names = [gpu["sppci_model"] for gpu in json.loads(printed)["SPDisplaysDataType"]]
    return {"device": ", ".join(names), "driver": f"macOS {platform.mac_ver()[0]}"}
