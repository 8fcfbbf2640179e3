"""Fixed points and preimages of affine networks over any ring, by linear algebra."""

from __future__ import annotations

import math
from collections.abc import Callable, Iterator, Sequence
from functools import partial

import numpy as np

import rings
from rna._base.arrays import Array
from rna._base.errors import NetworkError, NotLinearError
from rna.dynamics import linear
from rna.dynamics.listings import Listing, chained, in_order
from rna.dynamics.results import format_state
from rna.dynamics.spaces import HeldInputs
from rna.engine import Stages
from rna.engine.linear.affine import nonlinear_node, probe, step_matrices
from rna.engine.linear.entries import Entries
from rna.engine.linear.linear_part import has_entries, step_entries
from rna.engine.linear.summands import filled, parts_of, summands_of
from rna.engine.linear.systems import Equations, Solutions, SparseEquations, solve_summands
from rna.network import Network
from rna.network.states import among_zeros


def can_solve(net: Network, stages: Stages) -> bool:
    """Whether a finite network is affine, and each summand of its ring is a module over a Z/n."""
    are_residues = all(isinstance(own, rings.IntegersMod) for own, _ in summands_of(net.ring))
    return are_residues and nonlinear_node(net.circuit, stages) is None


def solutions(
    net: Network,
    stages: Stages,
    target: Array | None,
    held: HeldInputs,
) -> Listing:
    """Solve Ax + b = target, or without one Ax + b = x, where some inputs have alphabets."""
    if (node := nonlinear_node(net.circuit, stages)) is not None:
        raise NotLinearError(
            f"Node {net.nodes[node]!r} can hold infinitely many values of {net.ring}, so states "
            f"cannot be listed, and its activation {net.parts.activations[node]!r:.80} is not "
            "known to be affine, like '2*x + 1', so linear algebra cannot solve for them. Give "
            "alphabet=, use a finite ring, or seek stable states with settle() or "
            "sample_attractors()."
        )
    found = []
    for systems in _systems(net, stages, target, held):
        if (own := solve_summands(net.ring, systems)).size == math.inf:
            raise NetworkError(_infinitely_many(net, target, own))
        at = own.at if target is None else partial(_with_inputs, own.at, held.nodes, target)
        found.append(Listing(int(own.size), at, linear.METHOD))
    return in_order(net.ring, chained(found)) if net.ring.size else chained(found)


def _with_inputs(
    at: Callable[[Sequence[int]], Array], inputs: Array, target: Array, places: Sequence[int]
) -> Array:
    """Give the inputs their letters again, since elimination in floats rounds them."""
    states = at(places)
    states[:, inputs] = target[:, inputs]
    return states


def _systems(
    net: Network,
    stages: Stages,
    target: Array | None,
    held: HeldInputs,
) -> Iterator[list[Equations | SparseEquations]]:
    """Yield the equations of each summand, for each setting of the inputs."""
    ring, summands = net.ring, summands_of(net.ring)
    # An input that has been set is a constant, so it moves from A to b.
    constants = held.nodes if target is None else held.nodes[:0]
    settings = held.each_setting(ring) if target is None else [ring.from_elements([])]
    goals = [None] * len(summands) if target is None else _vectors(net, target)
    matrices = _matrices(net, stages, constants)
    for letters in settings:
        state = among_zeros(ring, len(net), constants, letters[None])
        offsets = _vectors(net, probe(net.circuit, stages, state))
        yield [
            SparseEquations(scalars, a, b, y)
            if isinstance(a, Entries)
            else Equations(scalars, a, b, y)
            for (scalars, _), a, b, y in zip(summands, matrices, offsets, goals, strict=True)
        ]


def _matrices(net: Network, stages: Stages, constants: Array) -> Sequence[Array | Entries]:
    """Return each summand's A, with nothing in the columns of the nodes that are constants."""
    summands, is_constant = summands_of(net.ring), np.zeros(len(net), bool)
    is_constant[constants] = True
    if has_entries(net.circuit, stages):
        a = step_entries(net.circuit, stages)
        return [a.where(~is_constant.repeat(summands[0].dimension)[a.columns])]
    linear.require_dimension(len(net) * sum(d for _, d in summands))
    matrices = [matrix[:-1, :-1] for matrix in step_matrices(net.circuit, stages)]
    for (scalars, d), matrix in zip(summands, matrices, strict=True):
        matrix[:, is_constant.repeat(d)] = filled(scalars, scalars.zero, 1)
    return matrices


def _vectors(net: Network, state: Array) -> list[Array]:
    return [part.ravel() for part in parts_of(net.ring, state)]


def _infinitely_many(net: Network, target: Array | None, found: Solutions) -> str:
    space = f" (a space of dimension {found.freedom})" if found.freedom else ""
    example = format_state(net, found.at([0])[0])
    is_loose = target is None and not all(map(net.listed_alphabets.__getitem__, net.parts.inputs))
    return (
        f"There are infinitely many {'fixed points' if target is None else 'preimages'} over "
        f"{net.ring}{space}, so they cannot be listed. One is {example}. "
        + (
            "Give each input its value, as in replace(alphabet={node: [value]})."
            if is_loose
            else "Give alphabet=, or work over IntegersMod(n)."
        )
    )
