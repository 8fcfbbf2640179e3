"""A network as symbols, each of which is either independent or defined through others."""

from __future__ import annotations

import re
from collections import Counter
from collections.abc import Callable, Hashable, Iterable
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np

from rna._base.errors import NotDifferentiableError
from rna._base.limits import require_memory
from rna.engine import Wiring
from rna.formula import Formula
from rna.learning import Multilayer
from rna.network import Network
from rna.symbolic.algebra import Algebra
from rna.symbolic.slopes import Curve, curves_of

Arc = tuple[int, int]


class Quantity(NamedTuple):
    """What a symbol stands for. Nodes are positions.

    Independent: "w" at (u, v); "b" and "d" at (v,); "y" at an input; "constant" at (name,).
    Defined: "a", "y" and "p" (an output after the softmax) at (v,); "E"; "f" at (v, order), a
    derivative of v's activation at a[v]; "δ" at (v, sign); and "∂" at (of, wrt).
    """

    kind: str
    at: tuple[Any, ...] = ()

    @property
    def node(self) -> int:
        """The node that it belongs to, which for a weight is the arc's target."""
        return int(self.at[self.kind == "w"])


ERROR = Quantity("E")


def spellings(nodes: Iterable[Hashable]) -> list[str]:
    """Name each node so that no two collide, whether alone or in a pair."""
    nodes = list(nodes)
    counts = Counter(map(str, nodes))

    def spelled(node: Hashable) -> str:
        is_plain = re.fullmatch(r"""[^\s\[\](){}\\,'"]+( [^\s\[\](){}\\,'"]+)*""", str(node))
        if not isinstance(node, str):
            return str(node) if is_plain or isinstance(node, tuple) else repr(str(node))
        return node if is_plain and counts[node] == 1 else repr(str(node))

    names = list(map(spelled, nodes))
    counts = Counter(names)
    return [name if counts[name] == 1 else repr(f"{name} #{v}") for v, name in enumerate(names)]


class Model:
    """Parallel arcs are one arc, whose weight is their sum, and tied parameters share a symbol."""

    def __init__(self, network: Network, activation: Any = None) -> None:
        self.network = mlp = Multilayer.from_network(network)
        parts, size = mlp.parts, len(mlp)
        self.algebra = Algebra(mlp.ring)
        require_memory(2000 * mlp.arc_count, "A symbol for each arc", "Use a smaller network.")
        self.layers: list[list[int]] = [layer.tolist() for layer in mlp.layer_places]
        self.inputs, self.outputs = set(parts.inputs), list(parts.outputs or ())
        self.computed = [v for layer in self.layers[1:] for v in layer]
        self.softmax = set(self.outputs if mlp.readout else ())
        self.biased = set(np.flatnonzero(parts.bias.entries_given).tolist()) - self.inputs
        self.names = spellings(mlp.nodes)
        self.curves: dict[int, Curve] = curves_of(mlp, self.algebra, self.computed, activation)

        ends = list(
            zip(parts.wiring.sources.tolist(), parts.wiring.targets().tolist(), strict=True)
        )
        # Each arc's place in the sweep's wiring.
        self.arcs: dict[Arc, int] = {arc: place for place, arc in enumerate(dict.fromkeys(ends))}
        sources, targets = np.array(list(self.arcs), np.int64).reshape(-1, 2).T
        self.wiring = Wiring.sorting(size, sources, targets)[0]
        self.successors: list[list[int]] = [[] for _ in range(size)]
        for u, v in self.arcs:
            if v not in self.inputs:
                self.successors[u].append(v)

        self._symbols: dict[Quantity, Formula] = {}
        # Everything that shares a tied parameter, starting with the one that names it.
        self.ties: dict[Quantity, list[Quantity]] = {}
        self._tie(parts.weights.slots, lambda arc: Quantity("w", ends[arc]))
        self._tie(parts.bias.slots, lambda v: Quantity("b", (v,)))

    def _tie(self, slots: Any, quantity: Callable[[int], Quantity]) -> None:
        """Tie the quantities that are sums of the same slots; only parallel arcs have several."""
        terms: dict[Quantity, list[int]] = {}
        for place, slot in enumerate(() if slots is None else slots.tolist()):
            terms.setdefault(quantity(place), []).append(slot)
        groups: dict[frozenset[int], list[Quantity]] = {}
        sum_of: dict[int, tuple[frozenset[int], Quantity]] = {}
        for each, own in terms.items():
            whole = frozenset(own)
            firsts = [sum_of.setdefault(slot, (whole, each)) for slot in own]
            others = [first for other, first in firsts if other != whole]
            if others or len(whole) < len(own):
                raise NotDifferentiableError(
                    f"Parallel arcs are one symbol, their sum, but {self.name(each)} is tied to "
                    f"just a part of {self.name((others or [each])[0])}, or the other way round. "
                    "Merge the parallel arcs into one."
                )
            groups.setdefault(whole, []).append(each)
        self.ties |= {q: group for group in groups.values() if len(group) > 1 for q in group}

    def symbol(self, kind: str, *at: Any) -> Formula:
        """Return the one symbol of a quantity."""
        if (found := self._symbols.get(key := Quantity(kind, at))) is None:
            first = self.ties.get(key, [key])[0]
            found = Formula("symbol", value=key) if first == key else self.symbol(kind, *first.at)
            self._symbols[key] = found
        return found

    def output(self, node: int) -> Formula:
        """Return the symbol that users call y[node]."""
        return self.symbol("p" if node in self.softmax else "y", node)

    def independent(self) -> list[Quantity]:
        """Return the inputs, the parameters and the targets."""
        symbols = [self.symbol("y", v) for v in self.layers[0]]
        symbols += [self.symbol("w", *arc) for arc in self.arcs]
        symbols += [self.symbol("b", v) for v in self.computed if v in self.biased]
        symbols += [self.symbol("d", v) for v in self.outputs]
        return list(dict.fromkeys(symbol.value for symbol in symbols))

    @cached_property
    def places(self) -> dict[int, tuple[int, int]]:
        """Each node's layer, from 0, and its number in that layer, from 1."""
        return {v: (k, i) for k, layer in enumerate(self.layers) for i, v in enumerate(layer, 1)}

    @cached_property
    def twins(self) -> dict[int, Hashable]:
        """A number for each node, shared by those that differ only in name, ties aside."""
        sources: list[list[int]] = [[] for _ in self.names]
        targets: list[list[int]] = [[] for _ in self.names]
        for u, v in self.arcs:
            sources[v].append(u)
            targets[u].append(v)
        outputs, numbers = set(self.outputs), dict[Hashable, int]()

        def kind(v: int) -> Hashable:
            roles = self.places[v][0], self.curves.get(v), v in self.biased, v in outputs
            return roles, frozenset(sources[v]), frozenset(targets[v])

        return {v: numbers.setdefault(kind(v), len(numbers)) for v in self.places}

    def name(self, quantity: Quantity) -> str:
        """Spell a quantity in rna's own notation."""
        kind, at = quantity
        if kind in ("E", "constant"):
            return str(at[0]) if at else "E"
        if kind == "∂":
            if at[0].kind != "∂":
                return f"∂{self.name(at[0])}/∂{self.name(at[1])}"
            return f"∂²{self.name(at[0].at[0])}/∂{self.name(at[1])}∂{self.name(at[0].at[1])}"
        if kind == "f":
            return "f" + "'" * int(at[1]) + f"(a[{self.names[at[0]]}])"
        letter = "logit" if kind == "y" and at[0] in self.softmax else "y" if kind == "p" else kind
        return f"{letter}[{','.join(self.names[v] for v in (at if kind == 'w' else at[:1]))}]"
