"""Affine networks x ↦ Ax + b, by algebra: no state is visited."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from functools import partial
from typing import Any

import numpy as np

import rings
from rna._base.arrays import Array
from rna._base.deadlines import time_limited
from rna._base.display import Displayed
from rna._base.errors import NotLinearError, TooLargeError
from rna._base.limits import MAX_LINEAR_DIMENSION
from rna.dynamics.listings import Listing, in_order, listed
from rna.dynamics.picking import CyclePicker
from rna.dynamics.results import Attractors, Group, GroupedAttractors, Kind, spell_count
from rna.dynamics.spaces import fixed_stages, one_state
from rna.engine import Stages
from rna.engine.linear import matrices
from rna.engine.linear.affine import (
    AffineMap,
    affine_map,
    nonlinear_node,
    ring_modulus,
)
from rna.engine.linear.periods import CyclesOfPeriod
from rna.engine.linear.structure import fixed_vectors, structure_of
from rna.engine.lowering import dimension_of
from rna.network import Network
from rna.schedules import Schedule, synchronous

METHOD = "algebra"


@dataclass(frozen=True)
class CycleStructure(Displayed):
    """`cycles` maps each length to the number of cycles, and `transient` is the longest way in.

    Every state on a cycle is the root of a tree of `tree` states, so a basin has length × tree.
    """

    cycles: dict[int, int]
    transient: int
    tree: int

    @property
    def count(self) -> int:
        """The number of cycles."""
        return sum(self.cycles.values())

    def __repr__(self) -> str:
        pairs = [
            f"{spell_count(n, False)} of length {spell_count(p, False)}"
            for p, n in self.cycles.items()
        ]
        if len(pairs) > 8:
            pairs[4:-2] = [f"... ({len(pairs):,} lengths in all)"]
        return f"<CycleStructure: {'; '.join(pairs)}; transient {self.transient:,}>"


def cycle_structure(
    net: Network, schedule: Schedule | str = synchronous, *, time_limit: float | None = None
) -> CycleStructure:
    """Return how many cycles of each length x ↦ Ax + b has, and its longest transient.

    The ring is Z/n or a module over it, such as GF(q) or a Galois ring. A network over Z whose
    nodes add their sources modulo their number of levels, as rule 90 does, counts too.

    >>> cycle_structure(Network.from_matrix("Z/4", [[0, 1], [1, 1]], "x")).cycles
    {1: 1, 3: 1, 6: 2}
    """
    stages = fixed_stages(net, schedule)
    with time_limited(time_limit, "Counting cycles"):
        return CycleStructure(*structure_of(step_of(net, stages)))


def period(
    net: Network,
    x: Any,
    schedule: Schedule | str = synchronous,
    *,
    budget: int | None = None,
    time_limit: float | None = None,
) -> int:
    """Return the length of the cycle that x leads to: `settle(x).period`, with a time limit.

    >>> fibonacci = Network.from_matrix(rings.IntegersMod(10**30), [[0, 1], [1, 1]], "x")
    >>> period(fibonacci, [0, 1])
    1500000000000000000000000000000
    """
    fixed_stages(net, schedule)
    one_state(net, x)
    with time_limited(time_limit, "Finding the period"):
        return int(net.settle(x, schedule, budget=budget).period)


def reaches_consensus(
    net: Network, schedule: Schedule | str = synchronous, *, time_limit: float | None = None
) -> bool:
    """Whether every state of an affine network leads to a fixed point at which all nodes agree.

    >>> reaches_consensus(Network.from_matrix("GF(3)", [[2, 2], [2, 2]], "x"))
    True
    """
    stages = fixed_stages(net, schedule)
    with time_limited(time_limit, "The consensus test"):
        step = step_of(net, stages)
        end, n = step.past_transients, step.modulus
        by_node = end[:-1].reshape(len(net), dimension_of(net.ring), len(end))
        is_still = (matrices.product(step.matrix, end, n) == end).all()
        return bool(is_still and (by_node == by_node[:1]).all())


def step_of(net: Network, stages: Stages) -> AffineMap:
    """Return the step as a matrix over Z/n, or say why there is none."""
    ring, alphabets = net.ring, net.listed_alphabets
    levels, modulus = None, ring_modulus(ring)
    if isinstance(ring, rings.Integers) and len(net) and (letters := alphabets[0]):
        levels = modulus = len(letters)
    if modulus is None and isinstance(ring, rings.Product):
        raise NotLinearError(
            f"This needs a module over one Z/n, and {ring} is none. Take one factor at a time, as "
            "in net.over(net.ring.factors[0], lambda w: w[0])."
        )
    if modulus is None:
        raise NotLinearError(
            f"This needs Z/n or a module over it, such as GF(q) or a Galois ring, and not {ring}. "
            "Move the network there with over(); over max-plus, use cycle_time()."
        )
    require_dimension(len(net) * dimension_of(ring))
    for number, node in zip(*np.unique(alphabets.index, return_index=True), strict=True):
        letters = alphabets.distinct[number] if number >= 0 else None
        is_whole = letters is None or len(letters) == ring.size
        if not (set(letters or ()) == set(range(levels)) if levels else is_whole):
            raise _not_affine(net, int(node), "does not hold every residue")
    require_affine(net, stages, levels)
    return affine_map(net.circuit, stages, modulus)


def require_dimension(size: int) -> None:
    if size > MAX_LINEAR_DIMENSION:
        raise TooLargeError(
            f"The network has {size:,} coordinates, and algebra takes up to "
            f"{MAX_LINEAR_DIMENSION:,}. Use fewer nodes."
        )


def require_affine(net: Network, stages: Stages, levels: int | None = None) -> None:
    if (culprit := nonlinear_node(net.circuit, stages, levels)) is not None:
        activation = net.parts.activations[culprit]
        raise _not_affine(net, culprit, f"has the activation {activation!r:.80}")


def _not_affine(net: Network, node: int, fault: str) -> NotLinearError:
    return NotLinearError(
        f"The network is not linear or affine: node {net.nodes[node]!r} {fault}. Use "
        "attractors(), which takes any finite network."
    )


def is_affine(net: Network, stages: Stages) -> bool:
    try:
        step_of(net, stages)
    except (NotLinearError, TooLargeError) as error:
        if isinstance(error, TimeoutError):
            raise
        return False
    return True


def attractors(net: Network, schedule: Schedule, period: int | None = None) -> Attractors:
    """Return every cycle, or those of one period."""
    step = step_of(net, net.stages(schedule))
    cycles, _, tree = structure_of(step, period)
    groups = []
    for length, number in cycles.items():
        if period in (None, length):
            candidates = partial(_returning, step, length)
            picker = CyclePicker(net, schedule, length, candidates, CyclesOfPeriod(step, length))
            groups.append(Group(Kind(number, length, length, length * tree), picker))
    return GroupedAttractors(net, schedule, METHOD, groups)


def _returning(step: AffineMap, steps: int) -> Listing:
    n = step.modulus
    return _coset(step, *fixed_vectors(matrices.power(step.matrix, steps, n), n))


def solutions(net: Network, stages: Stages, target: Array | None) -> Listing:
    """Return the states that a step takes to `target`, or without one to themselves."""
    step = step_of(net, stages)
    if target is None:
        return _returning(step, 1)
    a, b, n = step.matrix[:-1, :-1], step.matrix[:-1, -1], step.modulus
    return _coset(step, *matrices.solve(a, (step.vectors(target)[0] - b) % n, n))


def _coset(step: AffineMap, offset: Array | None, kernel: matrices.Span) -> Listing:
    if offset is None:
        return listed(step.states(kernel.rows[:0]), METHOD)
    listing = Listing(kernel.size, partial(_members, step, offset, kernel), METHOD)
    return listing if dimension_of(step.ring) == 1 else in_order(step.ring, listing)


def _members(step: AffineMap, offset: Array, kernel: matrices.Span, places: Sequence[int]) -> Array:
    return step.states(kernel.members(offset[None], places))


def gardens(net: Network, stages: Stages) -> Listing:
    """Return the states outside the image, which is one coset of the span of A's columns."""
    step = step_of(net, stages)
    image, n = matrices.span(step.matrix[:-1, :-1].T, step.modulus), step.modulus
    listing = Listing(
        n ** (len(step.matrix) - 1) - image.size, partial(_outside, step, image), METHOD
    )
    return in_order(step.ring, listing)


def _outside(step: AffineMap, image: matrices.Span, places: Sequence[int]) -> Array:
    size = image.size
    offsets = image.cosets([place // size + 1 for place in places]) + step.matrix[:-1, -1]
    return step.states(image.members(offsets, [place % size for place in places]))


def is_invertible(net: Network, stages: Stages) -> bool:
    step = step_of(net, stages)
    return bool(matrices.span_size(step.matrix, step.modulus) == step.modulus ** len(step.matrix))
