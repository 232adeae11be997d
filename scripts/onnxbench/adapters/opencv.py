"""OpenCV's dnn module, on the CPU. It lays out its network in the first run."""

from __future__ import annotations

from onnxbench.adapters import Request, Unsupported

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Mapping
    from typing import Any

    from onnxbench.adapters.protocols import Effective, Feeds


class Session:
    lazy = True

    def __init__(self, cv2: Any, net: Any, outputs: list[str]) -> None:
        self.cv2, self.net, self.outputs = cv2, net, outputs

    def run(self, feeds: Feeds) -> list[Any]:
        for name, array in feeds.items():
            self.net.setInput(array, name)
        return list(self.net.forward(self.outputs))

    def settings(self, feeds: Feeds) -> Effective:
        return {"threads": self.cv2.getNumThreads()}


class Adapter:
    modules = ("cv2",)
    threaded = ("run",)

    def __init__(self, options: Mapping[str, object]) -> None:
        self.cv2: Any = __import__("cv2")

    @staticmethod
    def optimizes(options: object, requested: bool) -> bool:
        """Return True, because OpenCV always fuses layers as it lays out its network."""
        return True

    def open(self, path: str, request: Request) -> Session:
        for described in request.inputs:
            if described["shape"] is None or described["dtype"] in ("object", "bfloat16"):
                raise Unsupported(f"OpenCV cannot take the input '{described['name']}'")
        self.cv2.setNumThreads(request.threads)
        net = self.cv2.dnn.readNetFromONNX(path)
        return Session(self.cv2, net, [output["name"] for output in request.outputs])
