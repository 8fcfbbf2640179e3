"""Recall: from a noisy or partial cue down to a stored pattern."""

from __future__ import annotations

from collections.abc import Mapping
from typing import Any

import numpy as np

from rna._base.arrays import Array
from rna._base.errors import NetworkError
from rna._base.seeds import Seed
from rna.engine import advance
from rna.engine.stages import AllAtOnce
from rna.network import Network, require_network
from rna.network.states import States, by_label
from rna.schedules import Schedule


def recall(
    net: Network,
    cue: Any,
    known: Any = None,
    *,
    hold: bool = False,
    schedule: Schedule | str = "sequential",
    budget: int | None = None,
    seed: Seed = None,
) -> Any:
    """Return the state at which the network settles from a cue, or from each of a batch.

    A partial cue is a mapping that leaves nodes out, or an array with a boolean mask `known`. The
    other nodes start at what the known ones alone tell them. With `hold`, known nodes never change.

    >>> from rna import models
    >>> memory = models.hopfield([[1, 1, -1, -1], [1, -1, 1, -1]])
    >>> recall(memory, {0: 1, 1: 1, 2: -1})
    {0: 1, 1: 1, 2: -1, 3: -1}
    """
    require_network(net)
    if known is None and not isinstance(cue, Mapping):
        if hold:
            raise NetworkError("hold=True keeps the known nodes. Say which they are with known=.")
        return net.settle(cue, schedule, budget=budget, seed=seed).state
    states, mask = _read_partial(net, cue, known)
    filled = _filled(net, states.array, mask).reshape(-1, *states.shape, *net.ring.element_shape)
    if hold:
        if (mask != mask[:1]).any():
            raise NetworkError(
                "hold=True needs the same known nodes in every cue. Recall each alone."
            )
        held = {*net.inputs, *(net.nodes[place] for place in np.flatnonzero(mask[:1]).tolist())}
        net = net.replace(inputs=held)
    ends = net.settle(filled, schedule, budget=budget, seed=seed).state
    return states.like(net.ring, net.nodes, ends.reshape(states.array.shape), None)


def _read_partial(net: Network, cue: Any, known: Any) -> tuple[States, Array]:
    """Return the cues with some letter at each unknown node, and the mask by (state, node)."""
    ring, shape = net.ring, net.parts.wiring.shape
    letters = net.random_state(0)
    if isinstance(cue, Mapping):
        if known is not None:
            raise NetworkError("A mapping names its known nodes itself. Leave known= out.")
        mask = np.zeros((1, len(net)), bool)
        mask[0, [net.nodes.position(node, "the cue") for node in cue]] = True
        rest = dict(zip(net.nodes, ring.to_elements(letters), strict=True))
        return net.read_states(rest | dict(cue)), mask
    mask, cue = (
        np.asarray(by_label(known, net.nodes, "mask")),
        np.asarray(by_label(cue, net.nodes, "cue")),
    )
    outer = cue.shape[: cue.ndim - len(ring.element_shape)]
    fits = outer[-len(shape) :] == shape and mask.shape in (shape, outer)
    if mask.dtype != bool or not fits:
        raise NetworkError(
            f"known must be an array of True and False for nodes of shape {shape}, or for each "
            f"cue. It is {mask.dtype} of shape {mask.shape}, and the cue has shape {cue.shape}."
        )
    chosen = np.where(mask.reshape(mask.shape + (1,) * len(ring.element_shape)), cue, letters)
    return net.read_states(chosen), np.broadcast_to(mask, outer).reshape(-1, len(net))


def _filled(net: Network, states: Array, known: Array) -> Array:
    """Give each unknown node its output while the unknown nodes favour no letter."""
    ring, everyone = net.ring, AllAtOnce(len(net))
    known = known.reshape(known.shape + (1,) * len(ring.element_shape))
    silent = np.where(known, states, ring.from_elements([ring.zero]))
    if ring.coordinates or ring.size or net.listed_alphabets.distinct != ((0, 1),):
        return np.where(known, states, advance(net.circuit, silent, 1, everyone))
    # Between 0 and 1 it is ½ that says nothing, and its net input is the mean of theirs.
    low, high = (
        advance(net.circuit.linear, y, 1, everyone) for y in (silent, np.where(known, states, 1))
    )
    return np.where(known, states, (low + high >= 0).astype(np.int8))
