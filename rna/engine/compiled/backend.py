"""Runs the sparse kernels: states go in tiles, and tiles or nodes are shared among threads."""

from __future__ import annotations

from typing import NoReturn

import numpy as np

from rna._base.arrays import Array, frozen
from rna.engine.circuit import Circuit
from rna.engine.compiled.machine import Design, Machine, machine_for
from rna.engine.compiled.specialise import specialise
from rna.engine.definition import diagnose
from rna.engine.kernels.sweep import NO_FAULT
from rna.engine.stages import Stages
from rna.engine.threads import WORTH_SHARING_SECONDS, share, thread_count

CACHE_LINE = 64


def compiled_backend(circuit: Circuit, states: Array, stages: Stages) -> CompiledBackend:
    machine = machine_for(circuit, states)
    # Where each state draws its own order, there is nothing to do side by side.
    lanes = 1 if stages.drawn else lanes_for(machine.design, len(states))
    return circuit.prepared(
        ("compiled", machine.design, id(machine.net), lanes),
        lambda: CompiledBackend(circuit, machine, lanes),
    )


def lanes_for(design: Design, count: int) -> int:
    """Return how many states make a tile: one, a vector of them, or enough to hide latency."""
    arithmetic = design.arithmetic
    if count <= 2 or arithmetic.total.startswith("bits"):
        return 1
    size = np.dtype(arithmetic.total).itemsize
    narrow = 16 if size <= 4 else 8
    vectors = 4 if design.dimension == 1 else 2 if design.dimension <= 4 else 1
    wide = min(vectors * CACHE_LINE // size, 64)
    return narrow if count <= max(wide // 2, narrow) else wide


def new_tiles(count: int, size: int, dtype: str) -> Array:
    """Return `count` tiles of `size` numbers that start on cache lines."""
    itemsize = np.dtype(dtype).itemsize
    length = -(-size * itemsize // CACHE_LINE) * CACHE_LINE
    raw = np.empty(count * length + CACHE_LINE, np.uint8)
    start = -raw.__array_interface__["data"][0] % CACHE_LINE
    return raw[start : start + count * length].view(dtype).reshape(count, -1)


class CompiledBackend:
    path = "compiled"

    def __init__(self, circuit: Circuit, machine: Machine, lanes: int) -> None:
        self.circuit, self.machine, self.lanes = circuit, machine, lanes
        self.kernels = specialise(machine.design, lanes)
        self.encode, self.decode = machine.encode, machine.decode
        design, wiring = machine.design, circuit.wiring
        self.width = wiring.size * design.rows
        states = "one state" if lanes == 1 else f"{lanes} states"
        self.detail = f"sparse sums of {design.arithmetic}, {states} at a time"
        work = wiring.arc_count * len(design.terms) + 4 * self.width
        self.update_seconds = 1e-9 * work / wiring.size

    def tiles(self, count: int) -> Array:
        return new_tiles(count, self.width * self.lanes, self.machine.design.arithmetic.storage)

    def fail(self, node: int, tile: Array) -> NoReturn:
        rows = tile[: self.width * self.lanes].reshape(-1, self.lanes).T
        diagnose(self.circuit, node, self.decode(np.ascontiguousarray(rows)))

    def run(self, rows: Array, steps: int, stages: Stages, orders: Array, out: Array) -> None:
        count, lanes = len(rows), self.lanes
        flat, flat_out = frozen(rows.reshape(-1)), out.reshape(len(out), -1)
        tile_count, step_seconds = -(-count // lanes), self.update_seconds * stages.updates
        long_stages = stages.together and step_seconds > WORTH_SHARING_SECONDS * len(stages.ends)
        if long_stages and tile_count == 1 < thread_count():
            self._run_sharing_nodes(flat, count, steps, stages, flat_out)
            return
        job = self.machine.net, orders.view(np.uint32), stages.ends, stages.together, steps

        def run_tiles(first: int, last: int) -> None:
            tiles, states = self.tiles(2), (first * lanes, min(last * lanes, count))
            fault, side = self.kernels.run_tiles(*job, flat, flat_out, self.width, *states, tiles)
            if fault != NO_FAULT:
                self.fail(fault, tiles[side])

        share(run_tiles, tile_count, tile_count * steps * step_seconds)

    def _run_sharing_nodes(
        self, states: Array, count: int, steps: int, stages: Stages, out: Array
    ) -> None:
        kernels, width, tiles = self.kernels, self.width, self.tiles(2)
        kernels.fill_tiles(states, width, count, tiles)
        y, new = tiles
        for t in range(steps):
            for block in stages.blocks:
                self._update_shared(block.view(np.uint32), y, new)
                if len(stages.blocks) > 1:
                    kernels.commit(block.view(np.uint32), new, y)
                else:
                    y, new = new, y
            if len(out) == steps or t == steps - 1:
                kernels.transpose(y, self.lanes, out[min(t, len(out) - 1)], width, width, count)

    def _update_shared(self, nodes: Array, y: Array, new: Array) -> None:
        def update(first: int, last: int) -> None:
            fault = self.kernels.update(self.machine.net, nodes[first:last], y, new)
            if fault != NO_FAULT:
                self.fail(fault, y)

        share(update, len(nodes), self.update_seconds * len(nodes))
