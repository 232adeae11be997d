"""Find which of the model's nodes each of a runtime's kernels stands for.

A kernel's name or outputs give some of its nodes. The nodes that no kernel names were fused into
a neighbour, or removed. Where it is unclear which neighbour has them, both are put in one group:
a group may be larger than a kernel, but a kernel's time should never be booked to other nodes.
"""

from __future__ import annotations

from onnxbench.benchmarks.profile.graph import LAYOUTS, PRODUCTS, Groups, mentioned, outermost

TYPE_CHECKING = False
if TYPE_CHECKING:
    from onnxbench.adapters.protocols import Kernel
    from onnxbench.benchmarks.profile.graph import StagedNode


class _Placer:
    def __init__(self, nodes: list[StagedNode], kernels: list[Kernel]) -> None:
        self.nodes, self.kernels = nodes, kernels
        self.producer = {name: n for n, node in enumerate(nodes) for name in node["outputs"]}
        self.readers: list[set[int]] = [set() for _ in nodes]
        for number, node in enumerate(nodes):
            if node["source"] == "data":
                for source in self._sources(number):
                    self.readers[source].add(number)
        self.surviving = {
            self.producer[name]
            for kernel in kernels
            for name in (*kernel.get("inputs", ()), *kernel.get("outputs", ()))
            if name in self.producer
        }
        """Nodes whose output is still a tensor after optimizing, so that no fusion goes on past."""
        self.claims = [self._named(kernel) for kernel in kernels]
        self.groups = Groups()
        self.multiplying: set[int] = set()
        """The products that a kernel is known to compute."""

    def _sources(self, number: int) -> list[int]:
        """The nodes of the same graph that give it data, the latest first."""
        node = self.nodes[number]
        found = {self.producer[name] for name in node["inputs"] if name in self.producer}
        return [
            source
            for source in sorted(found, reverse=True)
            if self.nodes[source]["source"] == "data"
            and self.nodes[source]["parent"] == node["parent"]
        ]

    def _named(self, kernel: Kernel) -> set[int]:
        by_outputs = {self.producer[t] for t in kernel.get("outputs", ()) if t in self.producer}
        if by_outputs:
            return by_outputs
        inner = [number for name in kernel.get("inside", ()) for number in mentioned(name)]
        found = {outermost(self.nodes, n) for n in inner if self.nodes[n]["parent"] is not None}
        for name in kernel["names"]:
            found.update(mentioned(name))
            # A kernel may be named after an output of the model, with a suffix.
            for stem in (name, name.rpartition("/")[0], name.rpartition(".")[0]):
                if stem in self.producer:
                    found.add(self.producer[stem])
        # A conversion is named after the tensor that it reads, and belongs to who needs it.
        return found - {self.producer.get(name) for name in kernel.get("inputs", ())}

    def _add_products(self) -> None:
        """A product's kernel may bear the name of a bias or an activation that follows it."""
        lacking = []
        for index, claim in enumerate(self.claims):
            if claim and self.kernels[index].get("product"):
                own = {n for n in claim if self.nodes[n]["operator"] in PRODUCTS}
                self.multiplying |= own
                if not own:
                    lacking.append(claim)
        for claim in sorted(lacking, key=max):
            paths, seen = [[number] for number in sorted(claim)], set(claim)
            for path in paths:  # breadth first, as it grows
                if self.nodes[path[-1]]["operator"] in PRODUCTS:
                    claim.update(path)
                    self.multiplying.add(path[-1])
                    break
                for source in self._sources(path[-1]):
                    # It cannot have fused a value that something else still reads.
                    is_free = source not in self.surviving and source not in self.multiplying
                    if is_free and source not in seen and self.readers[source] <= seen:
                        seen.add(source)
                        paths.append([*path, source])

    def _add_unnamed(self) -> None:
        """A kernel that the runtime added, such as a change of layout, goes with its reader."""
        for side, other in (("outputs", "inputs"), ("inputs", "outputs")):
            by_tensor: dict[str, list[int]] = {}
            for index, kernel in enumerate(self.kernels):
                for name in _tensors(kernel, other):
                    by_tensor.setdefault(name, []).append(index)
            # Kernels come in the order that they ran, so this follows whole chains.
            for index in range(len(self.kernels))[:: -1 if side == "outputs" else 1]:
                beside = [
                    i for t in _tensors(self.kernels[index], side) for i in by_tensor.get(t, ())
                ]
                placed = [self.claims[i] for i in beside if self.claims[i]]
                if placed and not self.claims[index]:
                    self.claims[index] = {min(placed[0])}

    def _opened(self) -> set[int]:
        """Each If and Loop whose inside was timed apart. Any other is taken as a whole."""
        opened, whole = set(), set()
        for index, claim in enumerate(self.claims):
            if not self.kernels[index].get("without_subgraphs"):
                whole.update(self._named(self.kernels[index]) & claim)
        for number, node in enumerate(self.nodes):
            if node["parent"] is not None and (number in self.groups or number in opened):
                opened.add(node["parent"])
        return opened - whole

    def _add_fused(self) -> None:
        nodes, groups = self.nodes, self.groups
        parents = {node["parent"] for node in nodes}
        silent = [
            number
            for number, node in enumerate(nodes)
            if node["source"] == "data" and number not in groups and number not in parents
        ]
        before_product = set(self.multiplying)
        for number in reversed(silent):
            readers, moves = self.readers[number], nodes[number]["operator"] in LAYOUTS
            if number in self.surviving or not all(reader in groups for reader in readers):
                continue
            # Arithmetic is fused behind a product, hardly ever in front of one.
            if readers & before_product and not moves and self._fusable_sources(number):
                continue
            if len({groups.leader(reader) for reader in readers}) == 1:
                groups.join(number, *readers)
                if moves and readers & before_product:
                    before_product.add(number)
        for number in silent:
            sources = [source for source in self._fusable_sources(number) if source in groups]
            only_mine = [source for source in sources if self.readers[source] == {number}]
            operator = nodes[number]["operator"]
            if number not in groups:
                groups.join(number, *(only_mine or sources[:1]))
            elif operator not in LAYOUTS and operator not in PRODUCTS:
                groups.join(number, *only_mine)

    def _fusable_sources(self, number: int) -> list[int]:
        return [source for source in self._sources(number) if source not in self.surviving]

    def place(self) -> None:
        self._add_products()
        self._add_unnamed()
        for claim in filter(None, self.claims):
            self.groups.join(*claim)
        opened = self._opened()
        self._add_fused()
        for number in reversed(range(len(self.nodes))):
            parent = self.nodes[number]["parent"]
            if parent is not None and parent not in opened and parent in self.groups:
                self.groups.join(number, parent)


def _tensors(kernel: Kernel, side: str) -> list[str]:
    return kernel.get("inputs", []) if side == "inputs" else kernel.get("outputs", [])


def place(nodes: list[StagedNode], kernels: list[Kernel]) -> list[tuple[list[int], list[Kernel]]]:
    """Groups of node numbers, each with its kernels. A kernel that fits nowhere is left out."""
    placer = _Placer(nodes, kernels)
    placer.place()
    held: dict[int, list[Kernel]] = {}
    for index, claim in enumerate(placer.claims):
        if claim:
            held.setdefault(placer.groups.leader(min(claim)), []).append(kernels[index])
    members = placer.groups.members()
    return [(members[leader], held[leader]) for leader in sorted(held)]
