"""The four kinds of damage. Each returns a copy, whose nodes are those of the original."""

from __future__ import annotations

import numbers
from collections.abc import Iterable
from dataclasses import replace
from typing import Any, TypeVar

import numpy as np

from rna._base.arrays import Array, frozen
from rna._base.errors import NetworkError
from rna._base.seeds import Seed, generator
from rna.damage.values import disturbed, other_letters, read_scale
from rna.engine import Labels, Wiring
from rna.learning.cases import read_cases
from rna.network import Network, require_network
from rna.network.editing import arcs_named
from rna.network.nodes import NONE
from rna.network.parts import Parts
from rna.network.states import States

N = TypeVar("N", bound=Network)


def remove_nodes(
    net: N, nodes: Any = None, *, fraction: float | None = None, seed: Seed = None
) -> N:
    """Kill the listed nodes, or a random fraction: they lose their arcs and their biases.

    A dead node keeps its place, so states keep their shape, and it computes f(0). The random ones
    are hidden nodes, or if there are none, any that are not inputs.

    >>> from rna import models
    >>> remove_nodes(models.hopfield([[1, -1, 1]]), [0]).arc_count
    2
    """
    parts = require_network(net).parts
    _require_one(nodes, fraction, "nodes")
    dead = np.zeros(len(net), bool)
    if nodes is None:
        hidden = parts.free()
        hidden[list(parts.outputs or ())] = False
        candidates = np.flatnonzero(hidden if hidden.any() else parts.free())
        dead[candidates[chosen(len(candidates), fraction, generator(seed))]] = True
    else:
        dead[list(parts.nodes.places(nodes, "nodes"))] = True
    if parts.bias.entries_given[dead].any():
        values, zero = parts.bias.entries.copy(), parts.ring.from_elements([parts.ring.zero])
        values[dead] = zero
        parts = replace(
            parts, bias=Labels(frozen(values), frozen(parts.bias.entries_given & ~dead))
        )
    return net.with_parts(
        _without(parts, dead[parts.wiring.sources] | dead[parts.wiring.targets()])
    )


def cut_arcs(
    net: N,
    arcs: Iterable[Any] | None = None,
    *,
    fraction: float | None = None,
    both_ways: bool = False,
    seed: Seed = None,
) -> N:
    """Remove the listed arcs (u, v), or a random fraction of all arcs.

    With `both_ways`, two nodes lose all their arcs or none, so a network keeps its energy.

    >>> from rna import models
    >>> cut_arcs(models.ising((10, 10)), fraction=0.25, both_ways=True, seed=0).arc_count
    300
    """
    parts = require_network(net).parts
    _require_one(arcs, fraction, "arcs")
    wiring, groups, count = parts.wiring, np.arange(net.arc_count), net.arc_count
    if both_ways:
        ends = wiring.sources, wiring.targets()
        pairs, order = Wiring.sorting(len(net), np.maximum(*ends), np.minimum(*ends))
        firsts = (np.diff(pairs.sources, prepend=-1) | np.diff(pairs.targets(), prepend=-1)) != 0
        groups[order], count = np.cumsum(firsts) - 1, int(firsts.sum())
    cut = np.zeros(count, bool)
    if arcs is None:
        cut[chosen(count, fraction, generator(seed))] = True
    else:
        listed = list(arcs) if isinstance(arcs, Iterable) else [arcs]
        if not all(isinstance(arc, tuple) and len(arc) == 2 for arc in listed):
            raise NetworkError(f"arcs is a list of pairs, such as [(u, v)], not {arcs!r:.60}.")
        cut[groups[[place for arc in listed for place in arcs_named(parts, arc)]]] = True
    return net.with_parts(_without(parts, cut[groups]))


def perturb_weights(
    net: N, fraction: float = 1.0, *, scale: float | None = None, seed: Seed = None
) -> N:
    """Change a random fraction of the weights, each by itself even if they were tied.

    Where elements have a size, a weight gains Gaussian noise of `scale` (by default 1) times the
    weights' root mean square, rounded in Z. In any other ring it becomes another element.

    >>> from rna import models
    >>> net = models.random("Z/7", 10, 4, "x", seed=0)
    >>> int((perturb_weights(net, 0.5, seed=0).weight_vector != net.weight_vector).sum())
    20
    """
    parts, rng = require_network(net).parts, generator(seed)
    places = chosen(net.arc_count, fraction, rng)
    values = disturbed(net.ring, net.weight_vector, places, read_scale(net.ring, scale), rng)
    given = parts.weights.entries_given.copy()
    given[places] = True
    return net.with_parts(replace(parts, weights=Labels(frozen(values), frozen(given))))


def corrupt(
    net: Network, x: Any, fraction: float, *, scale: float | None = None, seed: Seed = None
) -> Any:
    """Change a random fraction of the values of a state or an input pattern, or of each of a batch.

    A value becomes another letter of its node's alphabet. Without a finite alphabet it changes as
    a weight does in `perturb_weights`.

    >>> from rna import models
    >>> int(corrupt(models.ising(10), [1] * 10, 0.3, seed=0).sum())
    4
    """
    ring, rng = require_network(net).ring, generator(seed)
    states, nodes = read_patterns(net, x)
    scale, count = read_scale(ring, scale), share_of(len(nodes), fraction)
    hit = rng.permuted(np.tile(np.arange(len(nodes)) < count, (len(states.array), 1)), axis=1)
    values = states.array.reshape(hit.size, *ring.element_shape)
    values = values.astype(np.result_type(values, ring.dtype))
    kinds = np.broadcast_to(net.listed_alphabets.index[nodes], hit.shape)
    for kind in np.unique(kinds[:1]).tolist():
        places = np.flatnonzero(hit & (kinds == kind))
        if kind == NONE:
            values = disturbed(ring, values, places, scale, rng)
        else:
            letters = ring.from_elements(net.listed_alphabets.distinct[kind])
            values[places] = other_letters(letters, values[places], rng)
    names = net.nodes if len(nodes) == len(net) else net.inputs
    return states.like(ring, names, values.reshape(states.array.shape), None)


def read_patterns(net: Network, x: Any) -> tuple[States, Array]:
    """Read values for the inputs or for all nodes, and return them with those nodes' places."""
    if 0 < len(net.parts.inputs) < len(net):
        try:
            return read_cases(net.ring, net.inputs, x, "X"), np.array(net.parts.inputs)
        except NetworkError as error:
            try:
                return net.read_states(x), np.arange(len(net))
            except NetworkError:
                raise error from None
    return net.read_states(x), np.arange(len(net))


def share_of(count: int, fraction: Any) -> int:
    if not isinstance(fraction, numbers.Real) or not 0 <= float(fraction) <= 1:
        raise NetworkError(f"fraction must be a number from 0 to 1, not {fraction!r:.60}.")
    return round(count * float(fraction))


def chosen(count: int, fraction: Any, rng: np.random.Generator) -> Array:
    """Return the nearest whole share of range(count), at random."""
    return rng.choice(count, share_of(count, fraction), replace=False, shuffle=False)


def _require_one(listed: Any, fraction: float | None, name: str) -> None:
    if (listed is None) == (fraction is None) or isinstance(listed, float):
        raise NetworkError(
            f"Give either a list of {name}, or fraction= for a random share of them."
        )


def _without(parts: Parts, cut: Array) -> Parts:
    wiring, kept = parts.wiring, np.flatnonzero(~cut)
    if len(kept) == wiring.arc_count:
        return parts
    return replace(
        parts,
        wiring=Wiring(np.searchsorted(kept, wiring.starts), wiring.sources[kept], wiring.shape),
        weights=parts.weights.taken(kept),
        frozen_weights=None if parts.frozen_weights is None else frozen(parts.frozen_weights[kept]),
    )
