"""Recognises a step of the form x ↦ Ax + b, and writes it as a matrix."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cached_property, partial
from typing import Any

import numpy as np

import rings
from rings import Semiring
from rings.coordinates import scalars_of
from rna._base.arrays import Array
from rna._base.deadlines import check_deadline
from rna.engine import driver
from rna.engine.circuit import Circuit, Rule
from rna.engine.linear.linear_part import linear_part
from rna.engine.linear.matrices import power, residues
from rna.engine.linear.summands import (
    Summand,
    assembled,
    difference,
    filled,
    parts_of,
    summands_of,
)
from rna.engine.lowering import base_of, dimension_of, join, split
from rna.engine.stages import Stages
from rna.formula.lower import coordinate
from rna.formula.tree import CONSTANTS, Formula, fold

_MAX_TABULATED = 2**12
_MAX_SUMS = 2**16
_PROBED_AT_ONCE = 2**20
_FIELDS = rings.Rationals | rings.Reals | rings.Symbolic


def ring_modulus(ring: Semiring) -> int | None:
    """Return n, if the ring is Z/n or a module over it."""
    base = base_of(ring)
    return base.size if base else None


def nonlinear_node(circuit: Circuit, stages: Stages, levels: int | None = None) -> int | None:
    """Return the first updated node that is not known to be affine, if there is one.

    With `levels`, the ring is Z, nodes hold 0 … levels − 1, and those are read as residues.
    """

    def first() -> int | None:
        nodes = np.flatnonzero(np.bincount(stages.order))
        if levels:
            return _first_nonlinear_in_levels(circuit, nodes.tolist(), levels)
        numbers, places = np.unique(circuit.rule_of[nodes], return_index=True)
        for place, number in sorted(zip(places.tolist(), numbers.tolist(), strict=True)):
            if not _is_affine(circuit.rules[number], circuit.ring):
                return int(nodes[place])
        return None

    # Every schedule updates the same nodes.
    return circuit.prepared(("nonlinear node", levels, stages.updates > 0), first)


def _is_affine(rule: Rule, ring: Semiring) -> bool:
    if (formulas := rule.formulas) is not None:
        if not isinstance(ring, rings.Ring):
            return formulas == (coordinate(0),)
        scalars = scalars_of(ring)
        if max(fold(formulas, partial(_degree, scalars))) <= 1:
            return True
    # As functions, x³ over Z/3 and x² over GF(4) are affine too.
    modulus = ring_modulus(ring)
    if modulus is None or (ring.size or 0) > _MAX_TABULATED:
        return False
    d = dimension_of(ring)
    inputs = np.indices((modulus,) * d).reshape(d, -1).T
    for count in (16, len(inputs)):
        probes = np.concatenate([np.eye(d + 1, d, -1, np.int64), inputs[:count]])
        outputs, defined = rule.outputs_at(ring.to_elements(join(ring, probes)), ring)
        values = residues(split(ring, outputs), modulus)
        slopes = values[1 : d + 1] - values[0]
        if not defined.all() or ((probes @ slopes + values[0] - values) % modulus).any():
            return False
    return True


def _degree(scalars: Semiring, node: Formula, degrees: list[int]) -> int:
    """Bound a formula's degree, where 2 stands for anything that is not affine."""
    if not node.args:
        return 0 if node.op in CONSTANTS else 1
    if node.op in ("add", "sub", "neg"):
        return max(degrees)
    # x·c is no multiple a·x, unless c commutes with everything.
    if node.op == "mul" and (scalars.is_commutative or not degrees[0]):
        return min(sum(degrees), 2)
    if node.op == "div" and isinstance(scalars, _FIELDS) and not degrees[1]:
        return degrees[0]
    return 2 if any(degrees) else 0


def _first_nonlinear_in_levels(circuit: Circuit, nodes: list[int], levels: int) -> int | None:
    starts, sources = circuit.wiring.starts, circuit.wiring.sources
    passed = set()
    for node in nodes:
        arcs, merged = slice(starts[node], starts[node + 1]), dict[int, int]()
        for source, weight in zip(
            sources[arcs].tolist(), circuit.weights.entries[arcs].tolist(), strict=True
        ):
            merged[source] = merged.get(source, 0) + weight
        number, bias = int(circuit.rule_of[node]), int(circuit.bias.entries[node])
        if (kind := (number, bias, *sorted(merged.values()))) not in passed:
            check_deadline()
            if not _adds_levels(circuit.rules[number].function, bias, kind[2:], levels):
                return node
            passed.add(kind)
    return None


def _adds_levels(
    function: Callable[[int], int], bias: int, weights: Sequence[int], levels: int
) -> bool:
    """Whether f(Σ wᵢyᵢ + b) is Σ cᵢyᵢ + c₀ mod `levels`, for all levels yᵢ."""
    try:
        offset = function(bias)
        expected = {bias: offset % levels}
        for weight in weights:
            slope = function(bias + weight) - offset
            for total, value in list(expected.items()):
                for level in range(levels):
                    at, wanted = total + level * weight, (value + level * slope) % levels
                    if function(at) != wanted or len(expected) > _MAX_SUMS:
                        return False
                    expected[at] = wanted
    except Exception:  # A run words the error, if it gets there.
        return False
    return 0 <= offset < levels


def probe(circuit: Circuit, stages: Stages, states: Array) -> Array:
    """Step a batch that may be large, and return it in a type wide enough to subtract in."""
    rows = max(_PROBED_AT_ONCE // max(circuit.wiring.size * dimension_of(circuit.ring), 1), 1)
    parts = np.split(states, range(rows, len(states), rows))
    after = np.concatenate([driver.advance(circuit, part, 1, stages) for part in parts])
    return after if after.dtype == object else after.astype(circuit.ring.dtype, copy=False)


@dataclass(frozen=True, eq=False)
class AffineMap:
    """x ↦ Ax + b on (Z/n)ᴺ, held as the matrix [[A, b], [0, 1]], which acts on columns (x, 1)."""

    ring: Semiring
    nodes: int
    modulus: int
    matrix: Array

    def vectors(self, states: Array) -> Array:
        """Return a row of coordinates for each state."""
        flat = split(self.ring, states).reshape(len(states), len(self.matrix) - 1)
        return residues(flat, self.modulus)

    def columns(self, states: Array) -> Array:
        ones = np.ones((1, len(states)), np.int64)
        return residues(np.concatenate([self.vectors(states).T, ones]), self.modulus)

    def states(self, vectors: Array) -> Array:
        base: Any = base_of(self.ring)
        shape = len(vectors), self.nodes, dimension_of(self.ring)
        return join(self.ring, vectors.astype(base.dtype).reshape(shape))

    @cached_property
    def past_transients(self) -> Array:
        """A power of the matrix that takes every state onto a cycle."""
        # No chain of submodules is longer, so no transient is.
        longest = len(self.matrix) * self.modulus.bit_length()
        return power(self.matrix, 1 << longest.bit_length(), self.modulus)


def affine_map(circuit: Circuit, stages: Stages, modulus: int) -> AffineMap:
    """Return the step of a circuit that is known to be affine over Z/n."""
    known = circuit.memo.get("affine map")
    if not known or known[0] is not stages or known[1].modulus != modulus:
        matrix = residues(step_matrices(circuit, stages)[0], modulus)
        step = AffineMap(circuit.ring, circuit.wiring.size, modulus, matrix)
        known = circuit.memo["affine map"] = stages, step
    found: AffineMap = known[1]
    return found


def step_matrices(circuit: Circuit, stages: Stages) -> list[Array]:
    """Return [[A, b], [0, 1]] in each summand of the ring, for a circuit that is affine."""
    summands = summands_of(circuit.ring)
    return [_step_matrix(circuit, stages, summands, number) for number in range(len(summands))]


def _step_matrix(circuit: Circuit, stages: Stages, summands: list[Summand], number: int) -> Array:
    """Read b off the state 0, and each column of A off a state with one coordinate that is not."""
    ring, nodes, (scalars, d) = circuit.ring, circuit.wiring.size, summands[number]

    def images(circuit: Circuit, count: int, value: Any = scalars.one) -> Array:
        parts = [filled(own, own.zero, count, nodes * size) for own, size in summands]
        np.fill_diagonal(parts[number], scalars.from_elements([value]))
        parts = [
            p.reshape(count, nodes, own.dimension) for p, own in zip(parts, summands, strict=True)
        ]
        after = parts_of(ring, probe(circuit, stages, assembled(ring, parts)))[number]
        return after.reshape(count, nodes * d).T

    b = images(circuit, 1, scalars.zero)
    if isinstance(scalars, rings.Ring) and not isinstance(scalars, rings.Reals):
        a = difference(scalars, images(circuit, len(b)), b)
    else:
        a = images(linear_part(circuit), len(b))
    last = scalars.from_elements([scalars.zero] * len(b) + [scalars.one])
    return np.block([[a, b], [last]])
