"""Collects the nodes and arcs of formats that attach named attributes to each."""

from collections import defaultdict
from collections.abc import Hashable, Mapping, Sequence
from dataclasses import replace

import numpy as np

from rna.io.arc_list import ArcList
from rna.io.columns import choose_weight, find_key
from rna.io.files import file_error, quoted
from rna.io.numerals import plain_numbers
from rna.io.options import Options


class MarkedGraph:
    """Nodes and arcs in the file's order. An arc may come before the nodes that it joins."""

    def __init__(self, origin: object) -> None:
        self.origin = origin
        self.positions: dict[str, int] = {}
        self._bias: dict[int, tuple[str, int]] = {}
        self._ends: list[str] = []
        self._lines: list[int] = []
        self._undirected: list[bool] = []
        self._attributes: dict[str, dict[int, str]] = defaultdict(dict)

    def add_node(self, identifier: str, attributes: Mapping[str, str], line: int) -> None:
        """Declare a node, keeping its bias."""
        if identifier in self.positions:
            cause = f"node {quoted(identifier)} is declared twice. Give each node its own id."
            raise file_error(self.origin, line, cause)
        if (key := find_key(attributes, "bias")) and attributes[key]:
            self._bias[len(self.positions)] = attributes[key], line
        self.positions[identifier] = len(self.positions)

    def add_arc(
        self, source: str, target: str, attributes: Mapping[str, str], line: int, undirected: bool
    ) -> None:
        """Add an arc, or an undirected edge, between two identifiers."""
        for name, value in attributes.items():
            self._attributes[name][len(self._lines)] = value
        self._ends += source, target
        self._lines.append(line)
        self._undirected.append(undirected)

    def arc_list(self, options: Options, names: Sequence[Hashable] | None = None) -> ArcList:
        """Return the graph, with `names` in place of the identifiers if they are given."""
        try:
            ends = np.array(list(map(self.positions.__getitem__, self._ends)), dtype=np.int64)
        except KeyError as error:
            raise file_error(
                self.origin,
                self._lines[self._ends.index(error.args[0]) // 2],
                f"this edge joins {quoted(error.args[0])}, which is not a node. Declare the node.",
            ) from None
        nodes = list(self.positions) if names is None else names
        arcs = ArcList(
            self.origin,
            nodes,
            ends[0::2],
            ends[1::2],
            lines=np.array(self._lines, dtype=np.int64),
            undirected=np.array(self._undirected, dtype=bool),
            bias={nodes[position]: bias for position, bias in self._bias.items()},
        )
        columns = {name: values.values() for name, values in self._attributes.items()}
        if (key := choose_weight(self.origin, columns, options)) is None:
            return arcs
        values = self._attributes[key]
        cells = [values.get(arc, "") for arc in range(len(self._lines))]
        weights = plain_numbers(cells, " ", options.decimal, arcs.error)
        return replace(arcs, weights=weights, weight_key=key)
