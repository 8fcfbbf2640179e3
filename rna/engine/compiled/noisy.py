"""Runs the noisy kernel: many states on vector lanes, or each by itself with its sums kept."""

from __future__ import annotations

import math
from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np

from rna._base.arrays import Array, frozen, magnitude
from rna.engine.alignment import aligned
from rna.engine.choice import Job
from rna.engine.circuit import Circuit, UnrepresentableError
from rna.engine.compiled.arithmetic import Integers
from rna.engine.compiled.backend import CompiledBackend, Tiling
from rna.engine.compiled.bundles import WIDTH, Bundles, bundles_of
from rna.engine.compiled.integers import size_limit
from rna.engine.compiled.machine import Machine, machine_for
from rna.engine.compiled.specialise import specialise
from rna.engine.compiled.variates import NARROWEST, noisy_primitives
from rna.engine.kernels import noisy
from rna.engine.kernels.primitives import NO_FAULT
from rna.engine.lowering import lowered
from rna.engine.noise import REACH, Noise
from rna.engine.stages import Stages
from rna.engine.threads import thread_count

# The share of updates that are taken to change a node, when costs are compared.
_CHANGE_RATE = 0.2
_DENSE_FILL = 1 / 12
_CYCLE_SECONDS = 3e-10
_NO_PLACES = np.empty((0, WIDTH), np.uint32)


class _Layout(NamedTuple):
    """A way to run a job, and the cycles that it takes to update a node of one tile."""

    cycles: float
    lanes: int
    keeps_sums: bool = False
    bundles: Bundles | None = None


def _with_headroom(circuit: Circuit, noise: Noise) -> Circuit:
    """Return a twin whose proofs of size allow for the noise, as if it were a bias."""
    if not circuit.ring.is_exact:
        return circuit
    reach = size_limit(math.ceil(REACH * float(noise.scales.max())))

    def twin() -> Circuit:
        roomy = replace(circuit)
        lowered(roomy).offset += reach
        return roomy

    return circuit.prepared(("headroom", reach), twin)


def _has_dense_fan(circuit: Circuit) -> bool:
    return circuit.wiring.arc_count >= _DENSE_FILL * max(circuit.wiring.size, 64) ** 2


def _layout(job: Job, machine: Machine) -> _Layout:
    """Return the quickest layout. All give the same results, so the cores may be counted."""
    design, wiring, stages = machine.design, job.circuit.wiring, job.stages
    arithmetic, size = design.arithmetic, np.dtype(design.arithmetic.work).itemsize
    terms = len(design.terms) * wiring.arc_count / wiring.size
    layouts = [_Layout(10 + terms * (1.5 if isinstance(arithmetic, Integers) else 3), 1)]
    for lanes in () if stages.drawn else (NARROWEST, 2 * NARROWEST):
        layouts.append(_Layout(12 + 0.7 * lanes + terms * max(lanes * size / 64, 1) * 1.3, lanes))
    # Corrections are exact only in integers, and safe only where values cannot grow.
    closed = isinstance(arithmetic, Integers) and arithmetic.closed
    if closed and design.rows == 1 and not stages.together:
        sending = wiring.size * size / 32 if _has_dense_fan(job.circuit) else 1.5 * terms
        share = _CHANGE_RATE + wiring.size / (job.steps * stages.updates)
        layouts.append(_Layout(5 + share * (20 + sending), 1, keeps_sums=True))
    if len(job.states) < NARROWEST and not stages.drawn:
        bundles = bundles_of(job.circuit, stages)
        cycles = bundles.seconds * len(design.terms) / _CYCLE_SECONDS / stages.updates
        layouts.append(_Layout(1 + cycles, 1, bundles=bundles))

    def cost(layout: _Layout) -> float:
        return layout.cycles * math.ceil(len(job.states) / layout.lanes / thread_count())

    return min(layouts, key=cost)


def _fan(circuit: Circuit, machine: Machine) -> noisy.Fan:
    wiring, weights = circuit.wiring, machine.net.weights
    if not _has_dense_fan(circuit):
        outward, order = wiring.transposed()
        ends = outward.starts.view(np.uint64), outward.sources.view(np.uint32)
        return noisy.Fan(*ends, frozen(weights[order]))
    matrix = np.zeros(wiring.size**2, weights.dtype)
    np.add.at(matrix, wiring.sources.astype(np.int64) * wiring.size + wiring.targets(), weights)
    matrix = matrix.astype(np.int8) if magnitude(matrix) < 128 else matrix
    return noisy.Fan(machine.net.starts, machine.net.sources, frozen(matrix))


class NoisyBackend(CompiledBackend):
    """One job's path, which has taken `time` steps so far."""

    def __init__(self, job: Job, noise: Noise) -> None:
        circuit = _with_headroom(job.circuit, noise)
        machine = machine_for(circuit, job.states)
        cycles, lanes, self.keeps_sums, bundles = _layout(job, machine)
        super().__init__(circuit, machine, Tiling(lanes), bundles)
        self.noise, self.time, self.count = noise, 0, len(job.states)
        self.update_seconds = _CYCLE_SECONDS * cycles
        self.step_seconds = self.update_seconds * job.stages.updates * math.ceil(self.count / lanes)
        dense = self.keeps_sums and _has_dense_fan(circuit)
        key = machine.design, lanes, bool(bundles), noise.contrary, self.keeps_sums, dense
        self._run_noisily = specialise(noisy, noisy_primitives, *key).run_noisily
        self._fan = noisy.Fan(*machine.net[:3])
        if self.keeps_sums:
            self._fan = circuit.prepared(("fan", id(machine)), lambda: _fan(circuit, machine))
            self.detail = f"kept sums of {machine.design.arithmetic}, one state at a time"
        self.detail += ", with noise"

    def run(self, rows: Array, steps: int, stages: Stages, orders: Array, out: Array) -> None:
        super().run(rows, steps, stages, orders, out)
        self.time += steps

    def _sweep(
        self, orders: Array, ends: Array, together: bool, steps: int, pairs: Array, *where: Any
    ) -> int:
        _, first, history = where
        design, size = self.machine.design, self.circuit.wiring.size * self.keeps_sums
        sums = aligned(np.empty, size, design.arithmetic.work)
        block = aligned(np.empty, noisy.CHUNK * design.rows * max(self.lanes, WIDTH), np.float32)
        scales = self.noise.scales[self.time : self.time + steps].astype(np.float32)
        plan = orders.view(np.uint32), ends, together, scales
        stream = self.noise.counter(self.time, self.count), self.count
        arrays = pairs, first, history, sums, block
        wires = self.net, self._fan, self.bundles.places if self.bundles else _NO_PLACES
        if self._run_noisily(*wires, *plan, *stream, *arrays) != NO_FAULT:
            # The interpreter meets the same noise, and so words the same fault.
            raise UnrepresentableError("its values outgrew machine numbers")
        return 0

    def _sweep_sharing_nodes(self, stages: Stages, steps: int, pairs: Array, history: Array) -> int:
        return self._sweep(stages.order[None, None], stages.ends, True, steps, pairs, 0, 0, history)
