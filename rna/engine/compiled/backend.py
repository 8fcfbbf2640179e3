"""Runs the sparse kernels: states go in tiles, and tiles or nodes are shared among threads."""

from __future__ import annotations

from contextlib import suppress
from functools import partial
from typing import Any, NamedTuple, NoReturn, TypeAlias, cast
from weakref import WeakKeyDictionary

import numpy as np

from rna._base.arrays import Array, frozen
from rna.engine.alignment import CACHE_LINE, aligned
from rna.engine.circuit import Circuit, UnrepresentableError
from rna.engine.compiled.arithmetic import Floats
from rna.engine.compiled.bundles import WIDTH, Bundles, bundles_of
from rna.engine.compiled.machine import Design, Machine, machine_for
from rna.engine.compiled.primitives import primitives
from rna.engine.compiled.specialise import specialise
from rna.engine.compiled.tables import Tables
from rna.engine.compiled.transposition import paired_access, transposition
from rna.engine.interpreter import diagnose
from rna.engine.kernels import layout, sweep
from rna.engine.kernels.primitives import NO_FAULT
from rna.engine.stages import Stages
from rna.engine.threads import WORTH_SHARING_SECONDS, share, thread_count
from rna.formula.tree import ANALYTIC, Listing

_GROUP_BYTES = 2**18
# No second kernel is compiled to save so little of a step.
_NEGLIGIBLE_SECONDS = 5e-8
_ByStages: TypeAlias = "WeakKeyDictionary[Stages, CompiledBackend | None]"


class Tiling(NamedTuple):
    """How a kernel takes its states, `lanes` at a time.

    In a small ring two states of `paired_bits` share each byte, and so each trip to memory.
    """

    lanes: int
    complete: bool = False
    paired_bits: int = 0

    @property
    def states(self) -> int:
        return self.lanes * (2 if self.paired_bits else 1)


def compiled_backend(circuit: Circuit, states: Array, stages: Stages) -> CompiledBackend:
    machine, count = machine_for(circuit, states), len(states)
    complete = stages.together and circuit.wiring.size >= 64 and circuit.wiring.is_complete
    # Where each state draws its own order, there is nothing to do side by side.
    lanes = 1 if stages.drawn else lanes_for(machine.design, count, complete)
    arithmetic, paired_bits = machine.design.arithmetic, 0
    if count > lanes == CACHE_LINE and isinstance(arithmetic, Tables) and arithmetic.size <= 16:
        paired_bits = 3 if arithmetic.size <= 8 else 4
    tiling = Tiling(lanes, complete, paired_bits)
    if lanes == 1 and not (complete or stages.drawn):
        # Some callers make new stages for every job.
        known: _ByStages = circuit.prepared(("bundled", id(machine.net)), WeakKeyDictionary)
        if stages not in known:
            known[stages] = _bundled(circuit, machine, stages)
        if backend := known[stages]:
            return backend
    return circuit.prepared(
        ("compiled", id(machine.net), tiling), lambda: CompiledBackend(circuit, machine, tiling)
    )


def _bundled(circuit: Circuit, machine: Machine, stages: Stages) -> CompiledBackend | None:
    """Return a backend that takes nodes in bundles, unless too many of their lanes would idle."""
    design = machine.design
    if not (design.arithmetic.can_bundle and stages.updates):
        return None
    bundles, arcs = bundles_of(circuit, stages), circuit.wiring.in_degrees[stages.order].sum()
    one_by_one = 5e-10 * arcs + (1e-8 if _has_costly_activations(design) else 2e-9) * stages.updates
    if bundles.seconds > one_by_one + _NEGLIGIBLE_SECONDS:
        return None
    return CompiledBackend(circuit, machine, Tiling(1), bundles)


def _has_costly_activations(design: Design) -> bool:
    if not isinstance(design.arithmetic, Floats):
        return False
    return any(op in ANALYTIC for shape in design.shapes for op, _, _ in cast(Listing, shape)[0])


def lanes_for(design: Design, count: int, complete: bool = False) -> int:
    """Return how many states make a tile: one, a vector of them, or enough to hide latency."""
    arithmetic = design.arithmetic
    if count <= 2 or arithmetic.total.startswith("bits"):
        return 1
    size = np.dtype(arithmetic.total).itemsize
    sums = design.dimension * len(arithmetic.empty_sum()) * (4 if complete else 1)
    vectors = 4 if sums == 1 else 2 if sums <= 4 else 1
    narrow, wide = 16 if size <= 4 else 8, min(vectors * CACHE_LINE // size, 64)
    return narrow if count <= max(wide // 2, narrow) else wide


def _sweeping(design: Design, tiling: Tiling, bundled: bool) -> dict[str, Any]:
    bound = primitives(design, WIDTH if bundled else tiling.states, bundled)
    bound["COMPLETE"] = tiling.complete
    if tiling.paired_bits:
        bound |= paired_access(tiling.lanes, tiling.paired_bits)
    return bound


class CompiledBackend:
    path = "compiled"

    def __init__(
        self, circuit: Circuit, machine: Machine, tiling: Tiling, bundles: Bundles | None = None
    ) -> None:
        design, wiring = machine.design, circuit.wiring
        self.circuit, self.machine, self.tiling, self.lanes = circuit, machine, tiling, tiling.lanes
        self.bundles, self.net = bundles, bundles.net(machine) if bundles else machine.net
        self._run_tiles = specialise(sweep, _sweeping, design, tiling, bool(bundles)).run_tiles
        shape = design.arithmetic.storage, tiling.lanes, bool(tiling.paired_bits)
        self._exchange = specialise(layout, transposition, *shape).exchange
        self.encode, self.decode = machine.encode, machine.decode
        self.width = wiring.size * design.rows
        kind = "dense" if tiling.complete else "sparse"
        states = "one state" if tiling.states == 1 else f"{tiling.states} states"
        self.detail = f"{kind} sums of {design.arithmetic}, {states} at a time"
        work = wiring.arc_count * len(design.terms) + 4 * self.width
        self.update_seconds = 1e-9 * work / wiring.size
        if bundles:
            self.detail += f", {WIDTH} nodes side by side"
            self.update_seconds = bundles.seconds * len(design.terms) / bundles.members.size

    def tiles(self, count: int) -> Array:
        """Return room for tiles, each of which starts on a cache line."""
        dtype, size = np.dtype(self.machine.design.arithmetic.storage), self.width * self.lanes
        size += -size % (CACHE_LINE // dtype.itemsize)
        return aligned(np.empty, count * size, dtype).reshape(count, size)

    def fail(self, node: int, tile: Array) -> NoReturn:
        rows = tile[: self.width * self.lanes].reshape(-1, self.lanes).T
        if self.tiling.paired_bits:
            rows = np.concatenate([rows & 15, rows >> 4])
        states = self.decode(np.ascontiguousarray(rows))
        *others, last = self.bundles.members[node].tolist() if self.bundles else [node]
        for member in others:
            with suppress(UnrepresentableError):
                diagnose(self.circuit, member, states)
        diagnose(self.circuit, last, states)

    def run(self, rows: Array, steps: int, stages: Stages, orders: Array, out: Array) -> None:
        count, lanes, width, each = len(rows), self.lanes, self.width, self.tiling.states
        step_seconds = self.update_seconds * stages.updates
        long_stages = stages.together and step_seconds > WORTH_SHARING_SECONDS * len(stages.ends)
        # A step that swaps sides needs the nodes that it skips on both.
        both_sides = stages.together and stages.updates < self.circuit.wiring.size
        if self.bundles:
            stages, orders = self.bundles.stages, self.bundles.stages.order[None, None]
        if count == len(out) == lanes == 1 and not long_stages:
            # A lone state is a tile already.
            pair = np.empty((1, 2, width), rows.dtype)
            pair[0, : 1 + both_sides] = rows
            side = self._sweep(orders, stages.ends, stages.together, steps, pair, 0, 0, pair[:0])
            out[0] = pair[0, side]
            return
        rows = (rows if rows.flags.writeable else rows.copy()).reshape(1, -1)
        out = out.reshape(len(out), -1)
        tile_count = -(-count // each)
        by_nodes = long_stages and tile_count == 1 < thread_count()

        def run_groups(first: int, last: int) -> None:
            group = min(last - first, max(_GROUP_BYTES // (width * lanes * rows.itemsize), 1))
            pairs = self.tiles(2 * group).reshape(group, 2, -1)
            flat, side_length = pairs.reshape(1, group, -1), pairs.shape[2]
            history = (
                self.tiles(steps * group).reshape(steps, group, -1) if len(out) > 1 else flat[:0]
            )
            for tile in range(first, last, group):
                used = pairs[: last - tile]
                states = tile * each, min((tile + len(used)) * each, count), width
                self._exchange(rows, *states, flat, 0, True)
                if both_sides:
                    used[:, 1] = used[:, 0]
                if by_nodes:
                    side = self._sweep_sharing_nodes(stages, steps, used, history)
                else:
                    side = self._sweep(
                        orders, stages.ends, stages.together, steps, used, 0, tile, history
                    )
                if len(history):
                    self._exchange(out, *states, history, 0, False)
                else:
                    self._exchange(out, *states, flat, side * side_length, False)

        share(run_groups, tile_count, tile_count * steps * step_seconds)

    def _sweep(
        self, orders: Array, ends: Array, together: bool, steps: int, pairs: Array, *where: Any
    ) -> int:
        plan = orders.view(np.uint32), ends, together, steps
        fault, tile, side = self._run_tiles(self.net, *plan, pairs, *where)
        if fault != NO_FAULT:
            self.fail(fault, pairs[tile, side])
        return int(side)

    def _sweep_sharing_nodes(self, stages: Stages, steps: int, pairs: Array, history: Array) -> int:
        """Advance one tile, with each thread updating some nodes of every stage."""
        by_node = pairs[0, :, : self.width * self.lanes].reshape(2, self.circuit.wiring.size, -1)
        side = 0

        def update(nodes: Array, first: int, last: int) -> None:
            ends = frozen(np.array([last - first]))
            self._sweep(nodes[None, None, first:last], ends, True, 1, pairs, side, 0, history[:0])

        for t in range(steps):
            for block in stages.blocks:
                nodes = self.bundles.members[block] if self.bundles else block
                share(partial(update, block), len(block), self.update_seconds * nodes.size)
                if len(stages.blocks) > 1:
                    by_node[side, nodes] = by_node[1 - side, nodes]
                else:
                    side = 1 - side
            if len(history):
                history[t] = pairs[0, side]
        return side
