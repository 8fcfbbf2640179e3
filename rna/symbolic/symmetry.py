"""Which cases of a rule follow from others, because the network cannot tell their nodes apart.

Twins are nodes of one layer with the same neighbours, activation and roles. Swapping two only
renames the network's symbols, and takes each case of a rule that names neither to another case.
So one case settles its whole orbit: on dense layers, a rule about every arc has one for each layer.
"""

from __future__ import annotations

from collections import Counter
from collections.abc import Hashable, Mapping
from typing import Any

from rna.formula import Formula
from rna.symbolic.indices import LAST_LAYER, Index, Tests, nodes_in
from rna.symbolic.model import Model
from rna.symbolic.statements import Derivation


class Mentions:
    """How some trees, and the functions that they may call, use their indices.

    An index's values are nodes, or else counts within a layer. `pinned` holds the values that the
    trees name, and `variables` the letters that take such values. The trees are `even` if they
    treat all other values alike.
    """

    def __init__(self, derivation: Derivation, trees: list[Formula], ranges: Tests = ()) -> None:
        by_name = not derivation.notation.is_layered
        bodies = [body for _, body in derivation.vocabulary.functions.values()]
        nodes = list(nodes_in([*trees, *bodies]))
        refs = [node.value for node in nodes if node.op == "ref"]
        self.roles = {ref.role for ref in refs}
        uses = {(ref.role, ref.has_layer, ref.by_name) for ref in refs if ref.indices}
        layers = {ref.indices[0].variable for ref in refs if ref.has_layer}
        layers |= set() if by_name else {LAST_LAYER}
        indices = [index for ref in refs for index in ref.indices[ref.has_layer :]]
        limits: list[tuple[str, Index]] = []
        of_sums = (test for node in nodes if node.op == "sum" for test in node.value[0].tests)
        for kind, tested in (*ranges, *of_sums):
            if kind != "arcs" and {index.variable for index in tested} <= {None, *layers}:
                continue  # No swap changes a layer.
            if kind in ("from", "to"):
                limits.append((kind, tested[1]))
            else:
                indices += tested
        self.variables = {index.variable for index in indices if index.variable}
        self.pinned = {index.value for index in indices if not index.variable}

        def is_whole_range(kind: str, limit: Index) -> bool:
            if kind == "from":
                return limit in (Index(None, 0), Index(None, 1))
            return limit.variable not in {None, *self.variables, *layers}

        self.even = (
            not self.variables & layers
            and not any(index.variable and index.value for index in indices)
            and all(own == by_name for _, _, own in uses)
            and len(uses) == len({role for role, _, _ in uses})
            and all(is_whole_range(kind, limit) for kind, limit in limits)
        )


class Symmetry:
    """`kinds` gives each value of an index a key, which is the same for those that can swap."""

    def __init__(
        self, model: Model, kinds: Mapping[int, Hashable], variables: set[str], by_name: bool
    ) -> None:
        self._variables, self._sizes = variables, Counter[int]()
        numbers: dict[Hashable, int] = {}
        # Each value's class, and how many come before it there.
        self._places: dict[int, tuple[int, int]] = {}
        for value, kind in kinds.items():
            group = numbers.setdefault(kind, len(numbers))
            self._places[value] = group, self._sizes[group]
            self._sizes[group] += 1
        self._ranks = {
            v: self._places[v if by_name else i][1] for v, (_, i) in model.places.items()
        }

    def first_nodes(self, count: int) -> set[int]:
        """Return the only nodes that can appear in an orbit's first case, given so many indices."""
        return {node for node, rank in self._ranks.items() if rank < max(count, 1)}

    def orbit(self, scope: Mapping[str, Any]) -> int:
        """Return how many cases this one settles, or 0 if it is not the first of them."""
        taken, size = Counter[int](), 1
        for variable, value in scope.items():
            if variable in self._variables and value in self._places:
                group, rank = self._places[value]
                if rank > taken[group]:
                    return 0
                if rank == taken[group]:
                    size, taken[group] = size * (self._sizes[group] - rank), rank + 1
        return size


def symmetry_of(derivation: Derivation) -> Symmetry | None:
    """Return the swaps that keep both the network and every line, if that is certain."""
    model, by_name = derivation.model, not derivation.notation.is_layered
    lines = [*derivation.claims, *(line for lines in derivation.rules.values() for line in lines)]
    ranges = tuple(test for line in lines for test in line.ranges)
    mentions = Mentions(derivation, [side for line in lines for side in line.sides], ranges)
    # A bias that the network lacks exists only at the nodes whose cases are read.
    adds_bias = mentions.roles & {"bias", "threshold"} and len(model.biased) < len(model.computed)
    if not (mentions.even and mentions.variables) or model.ties or adds_bias:
        return None
    if (kinds := model.twins if by_name else _by_count(model)) is None:
        return None
    alone = {value: ("pinned", value) for value in mentions.pinned if value in kinds}
    return Symmetry(model, {**kinds, **alone}, mentions.variables, by_name)


def _by_count(model: Model) -> dict[int, Hashable] | None:
    """One subscript may count in several layers, so two counts swap in all of them at once."""
    if any(model.places[v][1] != count for count, v in enumerate(model.outputs, 1)):
        return None
    return {
        i + 1: tuple(model.twins[layer[i]] if i < len(layer) else None for layer in model.layers)
        for i in range(max(map(len, model.layers)))
    }
