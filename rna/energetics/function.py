"""The energy of a state, and the symmetry that it needs."""

from __future__ import annotations

from fractions import Fraction
from typing import Any

import numpy as np

import rings
from rings.coordinates import scalars_of
from rna._base.arrays import Array, magnitude
from rna._base.errors import NetworkError
from rna.engine import Wiring, advance
from rna.engine.lowering import join, split
from rna.engine.stages import AllAtOnce
from rna.network import Network, require_network
from rna.network.settling import default_tolerance

_VALUES_AT_ONCE = 2**20


def energy(net: Network, x: Any) -> Any:
    """Return E(y) = −½ Σ_(u,v) Re(ȳ_v · w_uv · y_u) − Σ_v Re(ȳ_v · b_v), for a state or a batch.

    An undirected edge is two arcs, and so counts once. The weights must be symmetric, or in C and
    H conjugate: w_vu = w̄_uv. Exact rings give exact energies.

    >>> from rna import models
    >>> energy(models.ising([(0, 1, 3)]), [[1, 1], [1, -1]]).tolist()
    [-3, 3]
    """
    require_energy(net)
    states = net.read_states(x)
    values = energies(net, states.array)
    return values.reshape(states.batch) if states.batch else values.tolist()[0]


def energies(net: Network, states: Array) -> Array:
    """Return the energies of states by (state, node, *element)."""
    ring = net.ring
    bias = split(ring, net.parts.bias.entries).ravel()
    length, pieces = max(_VALUES_AT_ONCE // max(len(bias), 1), 1), []
    for first in range(0, len(states) or 1, length):
        y = states[first : first + length]
        a = advance(net.circuit.linear, y, 1, AllAtOnce(len(net)))
        y, a = (split(ring, array).reshape(len(array), len(bias)) for array in (y, a))
        pieces.append(row_products(y, a, bias))
    doubled = np.concatenate(pieces)
    if not ring.is_exact:
        return np.asarray(0 - doubled / 2)
    # Loops can leave halves.
    if isinstance(scalars_of(ring), rings.Integers) and not (doubled % 2).any():
        return rings.Integers().array(-doubled // 2)
    return rings.Rationals().from_elements([Fraction(-twice, 2) for twice in doubled.tolist()])


def row_products(y: Array, a: Array, b: Array) -> Array:
    """Return Σ y·(a + b) for each row, without overflow."""
    kind = np.result_type(y, a, b, np.int64)
    if kind.kind == "i" and magnitude(y) * (magnitude(a) + magnitude(b)) * len(b) >= 2**63:
        kind = np.dtype(object)
    return np.asarray((y.astype(kind) * (a.astype(kind) + b)).sum(axis=1))


def has_energy(ring: rings.Semiring) -> bool:
    """Whether Re(ȳ·y) is a squared length in this ring."""
    has_norm = ring.coordinates is None or isinstance(ring, rings.Complexes | rings.Quaternions)
    return has_norm and isinstance(scalars_of(ring), rings.Integers | rings.Rationals | rings.Reals)


def require_energy(net: Network) -> None:
    """Refuse a network that has no energy, or whose activations descend another one."""
    if not has_energy(ring := require_network(net).ring):
        raise NetworkError(
            f"An energy needs Z, Q, R, C or quaternions, and this network is over {ring}. Change "
            "the ring with over()."
        )
    for activation in net.parts.activations.distinct:
        if getattr(activation, "threshold", 0) != 0:
            raise NetworkError(
                f"The activation {activation} hides a threshold from the energy. Subtract it from "
                "the bias instead."
            )
    symmetric_arcs(net)


def symmetric_arcs(net: Network) -> tuple[Wiring, Array]:
    """Return the wiring and the weights' coordinates, with parallel arcs added and zeros dropped.

    Raises NetworkError unless every weight is the conjugate of its reverse.
    """
    return net.circuit.prepared("symmetric arcs", lambda: _checked(net, *_simple_arcs(net)))


def known_symmetric(net: Network) -> Network:
    """Spare the check to a network that was built symmetric, without parallel arcs."""
    net.circuit.memo["symmetric arcs"] = net.parts.wiring, split(net.ring, net.weight_vector)
    return net


def _simple_arcs(net: Network) -> tuple[Wiring, Array]:
    wiring, weights = net.parts.wiring, split(net.ring, net.weight_vector)
    sources, targets = wiring.sources, wiring.targets()
    if wiring.pair_count < wiring.arc_count:
        if weights.dtype.kind == "i" and magnitude(weights) * len(weights) >= 2**63:
            weights = weights.astype(object)
        firsts = np.flatnonzero(np.diff(sources, prepend=-1) | np.diff(targets, prepend=-1))
        sources, targets, weights = (
            sources[firsts],
            targets[firsts],
            np.add.reduceat(weights, firsts),
        )
    kept = (weights != 0).any(axis=1)
    if len(kept) == wiring.arc_count and kept.all():
        return wiring, weights
    return wiring_of(wiring.size, sources[kept], targets[kept]), weights[kept]


def wiring_of(size: int, sources: Array, targets: Array) -> Wiring:
    """Return the wiring of arcs that are already in a wiring's order."""
    return Wiring(np.searchsorted(targets, np.arange(size + 1, dtype=targets.dtype)), sources)


def _checked(net: Network, wiring: Wiring, weights: Array) -> tuple[Wiring, Array]:
    reverse, order = wiring.transposed()
    mirrored = weights[order]
    mirrored[:, 1:] *= -1
    same = np.array_equal(reverse.starts, wiring.starts)
    if same and np.array_equal(reverse.sources, wiring.sources):
        if net.ring.is_exact:
            wrong = weights != mirrored
        else:
            margin = default_tolerance(net.ring) * np.abs(weights).max(axis=1, keepdims=True)
            rounding = 8 * np.finfo(weights.dtype).eps * np.abs(weights).max(initial=0)
            wrong = np.abs(weights - mirrored) > margin + rounding
        if not wrong.any():
            return wiring, weights
        arc, back = int(wrong.any(axis=1).argmax()), True
    else:
        own, reversed_ = (
            w.targets().astype(np.int64) * w.size + w.sources for w in (wiring, reverse)
        )
        arc, back = int(np.isin(own, reversed_).argmin()), False
    u, v = net.nodes[wiring.sources[arc]], net.nodes[wiring.targets()[arc]]
    there, again = map(
        net.ring.format, net.ring.to_elements(join(net.ring, weights[[arc, order[arc]]]))
    )
    again = f"weighs {again}" if back else "is absent or 0"
    raise NetworkError(
        f"An energy needs {'conjugate' if weights.shape[1] > 1 else 'symmetric'} weights, but arc "
        f"{u!r} → {v!r} weighs {there} and {v!r} → {u!r} {again}. Use an undirected graph, "
        "or give each arc a reverse of the same weight."
    )
