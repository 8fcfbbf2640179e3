"""One state fills no vector, so nodes go side by side instead.

A bundle is WIDTH nodes that share a rule and can update together. Kernels take it for one node,
whose arcs have a source and a weight for each lane. Every node still adds its own arcs in their
order, so results are those of a node at a time.
"""

from __future__ import annotations

from functools import cached_property
from typing import Any
from weakref import WeakKeyDictionary

import numpy as np

from rna._base.arrays import Array, frozen
from rna.engine.circuit import Circuit
from rna.engine.compiled.machine import Design, Machine
from rna.engine.kernels.primitives import Net
from rna.engine.stages import Stages
from rna.engine.wiring import Wiring

WIDTH = 16
# Nodes are sorted only within so many, since their neighbours are often near them.
_WINDOW = 4096
# In a denser digraph, few nodes in a row do not read one another.
_HOPELESS_FILL = 1 / 8
_BUNDLE_SECONDS, _ARC_SECONDS = 1e-8, 4e-9

# The latest bundles of each digraph, and what else they depend on. New weights need no new ones.
_latest: WeakKeyDictionary[Wiring, tuple[tuple[Any, ...], Bundles]] = WeakKeyDictionary()


def bundles_of(circuit: Circuit, stages: Stages) -> Bundles:
    """Return the bundles of stages whose order is not drawn."""
    basis: tuple[Any, ...] = stages.order, stages.ends, stages.together, circuit.rule_of
    known, bundles = _latest.get(circuit.wiring, ((), None))
    if bundles is None or not all(map(np.array_equal, basis, known)):
        bundles = Bundles(circuit, stages)
        _latest[circuit.wiring] = basis, bundles
    return bundles


class Bundles:
    """`members` has the nodes by (bundle, lane), and `places` their places in the stages' order.

    Spare lanes repeat the last node. The new `stages` are of bundles, and a step of real numbers
    takes roughly `seconds`.
    """

    def __init__(self, circuit: Circuit, stages: Stages) -> None:
        places, opens = (_together if stages.together else _in_turn)(circuit, stages)
        firsts = np.flatnonzero(opens)
        lasts = np.append(firsts[1:], len(places)) - 1
        by_lane = np.minimum(firsts[:, None] + np.arange(WIDTH), lasts[:, None])
        self.places = places.astype(np.uint32)[by_lane]
        self.members = frozen(stages.order[self.places])
        numbers, ends = np.arange(len(firsts), dtype=np.int32), firsts.searchsorted(stages.ends)
        self.stages = Stages(frozen(numbers), frozen(ends), stages.together)
        self._depths = np.maximum.reduceat(circuit.wiring.in_degrees[stages.order[places]], firsts)
        self._starts = frozen(np.concatenate([[0], np.cumsum(self._depths)]))
        self._plain_starts, self._plain_sources = circuit.wiring.starts, circuit.wiring.sources
        self.seconds = _BUNDLE_SECONDS * len(firsts) + _ARC_SECONDS * int(self._starts[-1])
        self._latest: tuple[Net, Net] | None = None

    @cached_property
    def _arcs(self) -> tuple[Array, Array, Array]:
        """Each lane's arcs, their sources, and the places of those that only fill a short lane."""
        # Narrow indices halve the memory, and the time that goes on fetching it.
        index = np.promote_types(np.int32, np.min_scalar_type(-2 * len(self._plain_sources)))
        starts, depths = self._plain_starts.astype(index), self._depths
        arcs = (starts[self.members] - self._starts[:-1, None].astype(index)).repeat(depths, 0)
        arcs += np.arange(len(arcs), dtype=index)[:, None]
        spare = np.flatnonzero(arcs >= starts[self.members + 1].repeat(depths, 0))
        arcs = arcs.ravel()
        arcs[spare] = 0
        return arcs, frozen(self._plain_sources[arcs].view(np.uint32)), spare

    def net(self, machine: Machine) -> Net:
        """Return the net whose nodes are the bundles."""
        latest = self._latest
        if latest is None or latest[0] is not machine.net:
            latest = self._latest = machine.net, self._laid_out(machine.net, machine.design)
        return latest[1]

    def _laid_out(self, plain: Net, design: Design) -> Net:
        arcs, sources, spare = self._arcs
        weights = plain.weights.reshape(-1, design.slots)[arcs]
        weights[spare] = design.arithmetic.zero_weight
        return plain._replace(
            starts=self._starts.view(np.uint64),
            sources=sources,
            weights=_by_lane(weights),
            bias=_by_lane(plain.bias.reshape(-1, design.rows).take(self.members.ravel(), 0)),
            rule_of=frozen(plain.rule_of[self.members[:, 0]]),
            members=self.members.ravel().view(np.uint32),
        )


def _by_lane(rows: Array) -> Array:
    """Turn each WIDTH rows of numbers into a vector for each column."""
    return frozen(rows.reshape(-1, WIDTH, rows.shape[1]).swapaxes(1, 2).ravel())


def _together(circuit: Circuit, stages: Stages) -> tuple[Array, Array]:
    """Return each stage's places by rule and in-degree, and whether each opens a bundle."""
    places = np.arange(stages.updates)
    stage_of = stages.ends.searchsorted(places, "right")
    keys = circuit.rule_of[stages.order], places // _WINDOW, stage_of
    by_kind = np.lexsort((circuit.wiring.in_degrees[stages.order], *keys))
    changes = np.any([np.diff(key[by_kind], prepend=-1) for key in keys], axis=0)
    return by_kind, (places - np.maximum.accumulate(places * changes)) % WIDTH == 0


def _in_turn(circuit: Circuit, stages: Stages) -> tuple[Array, Array]:
    """As `_together`, but in order: a node that reads one updated just before opens a bundle."""
    order, wiring, places = stages.order, circuit.wiring, np.arange(stages.updates, dtype=np.int32)
    place_of = np.full(wiring.size, -1, np.int32)
    place_of[order] = places
    has_repeats = (place_of[order] != places).any()
    if has_repeats or wiring.arc_count > _HOPELESS_FILL * max(wiring.size, 4 * WIDTH) ** 2:
        return places, np.ones(len(places), bool)
    opens = (places % WIDTH == 0) | (np.diff(circuit.rule_of[order], prepend=-1) != 0)
    reader, read = place_of.repeat(wiring.in_degrees), place_of.take(wiring.sources)
    opens[reader[(read < reader) & (read >= reader & -WIDTH)]] = True
    return places, opens
