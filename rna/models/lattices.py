"""Networks on lattices: every site has the same arcs, with the same weights."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from rings import Semiring
from rna import activations
from rna._base.arrays import frozen
from rna._base.errors import NetworkError
from rna._base.limits import require_memory
from rna.engine import Labels
from rna.engine.stencil import Stencil, Tap, require_taps
from rna.models.neighbourhoods import neighbourhood, read_offset
from rna.network import Network
from rna.network.editing import edited
from rna.network.lattice import lattice_parts, read_shape
from rna.network.nodes import PerNode
from rna.network.parts import Parts
from rna.network.reading import as_ring, is_zero, naming


def lattice(
    ring: Semiring | str,
    shape: Any,
    weights: Any,
    activation: Any,
    *,
    edges: Any = "periodic",
    outside: Any = None,
    channels: int = 1,
    **options: Any,
) -> Network:
    """Return the network y[s] := f( Σ_o weights[o] · y[s + o] + b ) on a box of sites s.

    `weights` maps offsets to weights. It may also be an array with odd sides, centred on the site,
    or a neighbourhood's name, whose arcs then have no weight. With several `channels` a site has
    that many nodes, the keys are (offset, source channel, target channel), and `activation` may
    list one for each.

    `edges` is "periodic", "reflecting" or "fixed", for all axes or for each. Past a fixed edge
    there is nothing, or cells that hold the value `outside`. `options` are `Network`'s.

    >>> net = lattice("Z", 5, {-1: 1, 1: 10}, "x", edges="fixed")
    >>> net.step([1, 2, 3, 4, 5]).tolist()
    [20, 31, 42, 53, 4]
    """
    ring, extent = as_ring(ring), read_shape(shape)
    taps, values = _read_weights(ring, keyed(weights), len(extent), channels)
    stencil = Stencil(extent, taps, edges, channels)
    with naming(lambda at: f"The weight at offset {taps[at[0]].offset}", "The weights"):
        elements = ring.array([ring.one] * len(taps) if values is None else values, ndim=1)
    parts = lattice_parts(ring, stencil, elements, np.full(len(taps), values is not None))
    bias: Any = options.get("bias")
    if len(stencil.shape) > 1 and getattr(bias, "shape", 0) == stencil.shape + ring.element_shape:
        options["bias"] = np.reshape(bias, (stencil.size, *ring.element_shape))
    if channels > 1 and isinstance(activation, list | tuple):
        parts = edited(replace(parts, activations=_by_channel(activation, stencil)), **options)
    else:
        parts = edited(parts, activation=activation, **options)
    return Network.from_parts(parts if outside is None else _surrounded(parts, stencil, outside))


def linear(ring: Semiring | str, shape: Any, weights: Any, **options: Any) -> Network:
    """Return the linear automaton y[s] := Σ_o weights[o] · y[s + o]. The rest is as in `lattice`.

    >>> linear("Z/3", 7, [1, 1, 1]).run([0, 0, 0, 1, 0, 0, 0], 2).tolist()
    [0, 1, 2, 0, 2, 1, 0]
    """
    return lattice(ring, shape, weights, activations.identity, **options)


def keyed(values: Any) -> Any:
    """Return a pandas Series as a mapping, unless its labels only count its items."""
    is_series = hasattr(values, "loc") and values.ndim == 1
    is_keyed = is_series and list(values.index) != list(range(len(values)))
    return values.to_dict() if is_keyed else values


def _read_weights(ring: Semiring, weights: Any, axes: int, channels: int) -> tuple[list[Tap], Any]:
    """Return the taps, and their weights if they have any."""
    if channels != 1:
        if not isinstance(weights, Mapping):
            raise NetworkError("With channels, weights maps (offset, source, target) to a weight.")
        return [_read_tap(key) for key in weights], list(weights.values())
    if isinstance(weights, Mapping):
        return [Tap(offset) for offset in neighbourhood(weights)], list(weights.values())
    if isinstance(weights, str):
        return [Tap(offset) for offset in neighbourhood(weights, axes)], None
    with naming(lambda at: f"The weight at index {at}", "The weights"):
        array = ring.array(weights, ndim=axes)
    sides = np.array(array.shape[:axes])
    if not (sides % 2).all():
        raise NetworkError(
            f"The weights have shape {array.shape[:axes]}, so they have no centre. Make each side "
            "odd, or give a mapping from offsets to weights."
        )
    present = ~is_zero(ring, array)
    require_taps(int(present.sum()))
    return [Tap(tuple(o)) for o in (np.argwhere(present) - sides // 2).tolist()], array[present]


def _by_channel(given: Sequence[Any], stencil: Stencil) -> PerNode[activations.Activation]:
    if len(given) != stencil.channels:
        raise NetworkError(f"There are {stencil.channels} channels, but {len(given)} activations.")
    listed = tuple(map(activations.as_activation, given))
    site = PerNode(listed, np.arange(len(listed))).compacted()
    if len(site.distinct) == 1:
        return PerNode.uniform(listed[0], stencil.size)
    require_memory(40 * stencil.size, "A lattice with these channels", "Use a smaller one.")
    return PerNode(site.distinct, frozen(np.tile(site.index, stencil.size // stencil.channels)))


def _read_tap(key: Any) -> Tap:
    if not isinstance(key, tuple) or len(key) != 3:
        raise NetworkError(f"With channels, a key is (offset, source, target), not {key!r:.60}.")
    return Tap(read_offset(key[0]), *read_offset(key[1:]))


def _surrounded(parts: Parts, stencil: Stencil, outside: Any) -> Parts:
    """Add to each node's bias what it would read from cells past the fixed edges."""
    ring = parts.ring
    if "fixed" not in stencil.edges:
        raise NetworkError("outside= is the value past a fixed edge. Add edges='fixed'.")
    with naming(lambda _: "outside", "outside"):
        value = ring.convert(outside)
    if ring.eq(value, ring.zero):
        return parts
    rim = np.zeros(stencil.extent, bool)
    for axis, reach in enumerate(np.abs(stencil.offsets).max(axis=0, initial=0).tolist()):
        if reach and stencil.edges[axis] == "fixed":
            rim.swapaxes(0, axis)[:reach] = rim.swapaxes(0, axis)[-reach:] = True
    sites, bias = np.flatnonzero(rim), np.array(parts.bias.entries)
    terms = [ring.mul(weight, value) for weight in ring.to_elements(parts.weights.values)]
    for channel in range(stencil.channels):
        taps, sources = stencil.sources_at(sites, channel)
        nodes = sites * stencil.channels + channel
        sums = ring.to_elements(bias[nodes])
        for site, tap in np.argwhere(sources < 0).tolist():
            sums[site] = ring.add(sums[site], terms[taps[tap]])
        added = ring.from_elements(sums)
        bias = bias.astype(np.result_type(bias, added), copy=False)
        bias[nodes] = added
    return replace(parts, bias=Labels.explicit(bias))
