"""Fixed points and preimages of affine networks over any ring, by linear algebra."""

from __future__ import annotations

import math
from collections.abc import Iterator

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
from rna.engine.linear.summands import filled, parts_of, summands_of
from rna.engine.linear.systems import Equations, Solutions, solve_summands
from rna.network import Network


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
    summands = summands_of(net.ring)
    linear.require_dimension(len(net) * sum(d for _, d in summands))
    if (node := nonlinear_node(net.circuit, stages)) is not None:
        raise NotLinearError(
            f"Node {net.nodes[node]!r} can hold infinitely many values of {net.ring}, so states "
            f"cannot be listed, and its activation {net.parts.activations[node]!r:.80} is not "
            "affine, so linear algebra cannot solve for them. Give alphabet=, use a finite ring, "
            "or seek stable states with settle() or sample_attractors()."
        )
    found = []
    for systems in _systems(net, stages, target, held):
        if (own := solve_summands(net.ring, systems)).size == math.inf:
            raise NetworkError(_infinitely_many(net, target, own))
        found.append(Listing(int(own.size), own.at, linear.METHOD))
    return in_order(net.ring, chained(found)) if net.ring.size else chained(found)


def _systems(
    net: Network,
    stages: Stages,
    target: Array | None,
    held: HeldInputs,
) -> Iterator[list[Equations]]:
    """Yield the equations of each summand, for each setting of the inputs."""
    ring = net.ring
    systems = [
        Equations(scalars, matrix[:-1, :-1], matrix[:-1, -1], None)
        for (scalars, _), matrix in zip(
            summands_of(ring), step_matrices(net.circuit, stages), strict=True
        )
    ]
    if target is not None:
        yield [s._replace(targets=y) for s, y in zip(systems, _vectors(net, target), strict=True)]
        return
    # An input that has been set is a constant, so it moves from A to b.
    for (scalars, d), system in zip(summands_of(ring), systems, strict=True):
        columns = (d * held.nodes[:, None] + np.arange(d)).ravel()
        system.a[:, columns] = filled(scalars, scalars.zero, 1)
    for letters in held.each_setting(net.ring):
        state = filled(ring, ring.zero, 1, len(net)).astype(letters.dtype)
        state[0, held.nodes] = letters
        offsets = _vectors(net, probe(net.circuit, stages, state))
        yield [s._replace(offsets=b) for s, b in zip(systems, offsets, strict=True)]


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
