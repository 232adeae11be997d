"""The files in which users give real inputs."""

from __future__ import annotations

import glob
import os

from onnxbench.errors import Refused

MAX_INPUT_BYTES = 4 * 2**30
INPUT_FORMS = "an .npz file, a folder of .npy files, or a folder with input_0.pb and so on"


def input_files(path: str) -> list[str]:
    """Return the files that the setting `inputs` stands for."""
    if os.path.isfile(path):
        return [path]
    names = [name for each in ("*.npy", "input_*.pb") for name in glob.glob(each, root_dir=path)]
    if not names:
        raise Refused(
            f"{path} holds no inputs. Give {INPUT_FORMS}. For many requests, use --dataset."
        )
    return [os.path.join(path, name) for name in sorted(names)]
