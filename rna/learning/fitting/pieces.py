"""A network and its cases, cut into puzzles that share no unknown."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import replace
from functools import cached_property
from itertools import pairwise

import networkx as nx
import numpy as np

import rings
from rna._base.arrays import Array
from rna._base.deadlines import check_deadline
from rna.activations import Table, identity
from rna.engine.kernels.fitting import UNDEFINED
from rna.learning.features import states_of, with_learnt
from rna.learning.fitting.codes import Codes, codes_of, first_twins
from rna.learning.fitting.maps import Map
from rna.learning.fitting.puzzles import Puzzle, Unit
from rna.learning.multilayer import Multilayer
from rna.learning.parameters import trainable


class Layout:
    """The unknowns of a network, and its pieces.

    Variables are numbered: the weights' slots, the biases' slots, then the entries of each learnt
    table. If `tables` numbers some nodes' activations, those are the unknowns; otherwise every
    weight and bias that is not frozen is. A node is live if an unknown can change it.
    """

    def __init__(self, mlp: Multilayer, tables: Mapping[int, int]) -> None:
        self.mlp, self.codes, parts = mlp, codes_of(mlp.ring), mlp.parts
        self._maps: dict[int, Map] = {}
        self._exact_maps: dict[Map, Map] = {}
        biased = parts.bias.revalued(parts.bias.values, np.ones(len(parts.bias.values), bool))
        self.masks = [mask & (not tables) for mask in trainable(replace(parts, bias=biased))]
        self.first_bias, self.first_entry = np.cumsum([len(mask) for mask in self.masks]).tolist()
        self.tables = {v: self.first_entry + t * self.codes.size for v, t in tables.items()}
        entries = len(set(tables.values())) * self.codes.size
        self.is_free = np.concatenate([*self.masks, np.ones(entries, bool)])
        wiring, slots = parts.wiring, parts.weights.slot_of().tolist()
        arcs = list(zip(slots, wiring.sources.tolist(), strict=True))
        self.arcs = [arcs[first:last] for first, last in pairwise(wiring.starts.tolist())]
        self.biases = (self.first_bias + parts.bias.slot_of()).tolist()
        self._find_pieces(np.concatenate([[], *mlp.layer_places[1:]]).astype(int).tolist())
        self.start = self._start()

    def map(self, node: int) -> Map:
        circuit = self.mlp.circuit
        if (number := int(circuit.rule_of[node])) not in self._maps:
            activation = self.mlp.parts.activations[node] or identity
            self._maps[number] = Map(self.codes, activation, circuit.rules[number])
        return self._maps[number]

    @cached_property
    def _exact(self) -> Codes:
        """Over R: codes that are the floats' exact values."""
        return Codes(self.mlp.ring)

    def _exact_map(self, own: Map) -> Map:
        if own not in self._exact_maps:
            self._exact_maps[own] = Map(self._exact, own.activation, own.rule)
        return self._exact_maps[own]

    def _variables(self, node: int) -> list[int]:
        table = self.tables.get(node)
        entries = range(0) if table is None else range(table, table + self.codes.size)
        return [*(variable for variable, _ in self.arcs[node]), self.biases[node], *entries]

    def _find_pieces(self, order: list[int]) -> None:
        self.outputs = list(self.mlp.parts.outputs or ())
        is_free, joined, live = self.is_free.tolist(), nx.utils.UnionFind(), set[int]()
        needed = set(self.outputs)
        for node in reversed(order):
            if node in needed or self.map(node).is_partial:
                needed.update([node, *(source for _, source in self.arcs[node])])
        order = [node for node in order if node in needed]
        first_readers: dict[int, int] = {}
        for node in order:
            links = {first_readers.setdefault(v, node) for v in self._variables(node) if is_free[v]}
            links.update(source for _, source in self.arcs[node] if source in live)
            if links:
                live.add(node)
                joined.union(node, *links)
        pieces: dict[int, list[int]] = {}
        for node in order:
            if node in live:
                pieces.setdefault(joined[node], []).append(node)
        self.pieces, self.live = list(pieces.values()), live
        self.fixed = [node for node in order if node not in live]

    def _start(self) -> Array:
        """Return codes for the variables that live nodes read, with unknown parameters at zero."""
        parts, codes = self.mlp.parts, self.codes
        start = codes.full(len(self.is_free), codes.zero)
        read = np.zeros(len(start), bool)
        read[[variable for node in self.live for variable in self._variables(node)]] = True
        given = np.flatnonzero(read & ~self.is_free)
        values = np.concatenate([parts.weights.values, parts.bias.values])
        start[given] = codes.of(values[given])
        for node, first in reversed(self.tables.items()):
            table = self.map(node).table
            start[first : first + codes.size] = np.where(table == UNDEFINED, codes.zero, table)
        return start

    def puzzles(self, patterns: Array, targets: Array) -> list[tuple[Puzzle, list[int]]]:
        """Return a puzzle for each piece, with its variables, and for each output that is fixed."""
        states, wanted = states_of(self.mlp, patterns, self.fixed), self.codes.of(targets)
        read = {source for node in self.live for _, source in self.arcs[node]}
        known = sorted(read.union(self.outputs) - self.live)
        values = np.zeros((len(patterns), len(self.mlp)), self.codes.dtype)
        values[:, known] = self.codes.of(states[:, known])
        fixed = [[node] for node in self.outputs if node not in self.live]
        cases = _Cases(values, wanted)
        return [self._puzzle(nodes, cases) for nodes in self.pieces + fixed]

    def _puzzle(self, nodes: list[int], cases: _Cases) -> tuple[Puzzle, list[int]]:
        check_deadline()
        live = [node for node in nodes if node in self.live]
        read = {source for node in live for _, source in self.arcs[node]}
        known = sorted(read.union(nodes) - self.live)
        row_of = {node: row for row, node in enumerate(known + live)}
        variables = sorted({variable for node in live for variable in self._variables(node)})
        local = {variable: place for place, variable in enumerate(variables)}
        units = [
            Unit(
                self.mlp.nodes[node],
                tuple((local[variable], row_of[source]) for variable, source in self.arcs[node]),
                local[self.biases[node]],
                self.map(node),
                local[self.tables[node]] if node in self.tables else None,
            )
            for node in live
        ]
        own = set(nodes)
        columns = [column for column, node in enumerate(self.outputs) if node in own]
        puzzle = Puzzle(
            self.codes,
            units,
            [row_of[self.outputs[column]] for column in columns],
            *cases.distinct(tuple(known), columns),
            self.start[variables],
            np.flatnonzero(self.is_free[variables]).tolist(),
        )
        if isinstance(self.codes.ring, rings.Reals) and _has_few_outputs(puzzle):
            puzzle = puzzle.over(self._exact, self._exact.of, self._exact_map)
        return puzzle, variables

    def network_with(self, values: Array) -> Multilayer:
        """Return the network, given the code of every variable."""
        mlp, codes = self.mlp, self.codes
        if not self.tables:
            slots = [np.flatnonzero(mask) for mask in self.masks]
            return with_learnt(mlp, slots, codes.elements(values[self.is_free]))
        tables = {
            first: Table(codes.ring.to_elements(codes.elements(values[first:][: codes.size])))
            for first in set(self.tables.values())
        }
        return mlp.replace(activation={mlp.nodes[v]: tables[at] for v, at in self.tables.items()})


class _Cases:
    """Values by (case, node) and targets by (case, output). Pieces that read alike share arrays."""

    def __init__(self, values: Array, wanted: Array) -> None:
        self.values, self.wanted = values, wanted
        self._patterns: dict[tuple[int, ...], Array] = {}
        self._known: dict[tuple[tuple[int, ...], bytes], Array] = {}

    def distinct(
        self, nodes: tuple[int, ...], columns: list[int]
    ) -> tuple[Array, Array, Array, Array, Array]:
        """Return a puzzle's `known`, `patterns`, `targets`, `counts` and `rows`."""
        if nodes not in self._patterns:
            self._patterns[nodes] = first_twins(self.values[:, nodes])
        twins = patterns = self._patterns[nodes]
        targets = self.wanted[:, columns]
        if (patterns != np.arange(len(patterns))).any():
            twins = first_twins(np.column_stack([patterns, first_twins(targets)]))
        rows = np.flatnonzero(counts := np.bincount(twins))
        if (key := (nodes, rows.tobytes())) not in self._known:
            self._known[key] = self.values[:, nodes][rows].T.copy()
        return self._known[key], patterns[rows], targets[rows].T.copy(), counts[rows], rows


def _has_few_outputs(puzzle: Puzzle) -> bool:
    """Whether all values are among a few that are known, so that floats can be taken exactly."""
    images = [unit.map.image for unit in puzzle.units]
    if not images or None in images:
        return False
    pairs = zip(puzzle.outputs, puzzle.targets.tolist(), strict=True)
    return all(set(wanted) <= (puzzle.unit(row).map.image or set()) for row, wanted in pairs)
