"""Noise on the net input: what each update of each state receives, and its plain definition.

A variate is a hash of the seed, the step, the state and the update's place in the step. Nothing is
carried from one to the next, so threads and vector lanes may take them in any order. Every
operation is exact or one rounding in float32, so all paths and all machines get the same bits.
"""

from __future__ import annotations

import math
from collections import deque
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

import rings
from rna._base.arrays import Array
from rna._base.errors import NetworkError
from rna.engine.choice import ASKED, LARGE, SMALL, Choice, Job, forced
from rna.engine.circuit import Circuit, UnrepresentableError
from rna.engine.compiled import load_compiler
from rna.engine.definition import Neuron, step
from rna.engine.interpreter import Interpreter
from rna.engine.lowering import base_of, dimension_of, join
from rna.engine.stages import Stages

# Uniform variates are odd multiples of 2⁻²⁴, so no variate exceeds 24 ln 2.
BITS = 24
REACH = 17
SMALLEST_SCALE, LARGEST_SCALE = 1e-30, 1e30

# SplitMix64 gives each state a key at each step, and a two-round mixer spreads it over the places.
STRIDE = 0x9E3779B97F4A7C15
KEY_ROUNDS = ((30, 0xBF58476D1CE4E5B9), (27, 0x94D049BB133111EB), (31, 1))
PLACE_STRIDE, FIRST_FACTOR, SECOND_FACTOR = 0x9E3779B9, 0x21F0AAAD, 0x735A2D97

# ln(p/q) = 2 atanh(z) for z = (p − q)/(p + q): the series in z², highest power first.
SERIES = (2 / 7, 2 / 5, 2 / 3, 2.0)
FRACTION_BITS = 23
_DRAWING_SECONDS = 5e-5


@dataclass(frozen=True, eq=False)
class Noise:
    """Step t adds scales[t] × a standard logistic variate to each coordinate of each net input.

    If `contrary`, the variate is exponential instead, and is subtracted where the node's own value
    is positive. A threshold node then follows Metropolis's rule in place of Glauber's.
    Over Z the product is rounded down, which leaves the chance that a + noise ≥ 0 as it was.
    """

    scales: Array
    seed: int
    contrary: bool = False

    @classmethod
    def drawn(cls, rng: np.random.Generator, scales: Array, contrary: bool = False) -> Noise:
        return cls(scales, int(rng.integers(2**62)), contrary)

    def counter(self, time: int, count: int) -> int:
        """Return what the key of the first of `count` states is made from, at a step."""
        return self.seed + time * count

    def after(self, time: int, count: int) -> Noise:
        """Return the noise that remains once `count` states have taken some steps."""
        return Noise(self.scales[time:], self.counter(time, count), self.contrary)

    def variates(self, time: int, count: int, places: int) -> Array:
        """Return a step's noise by (state, place), before any change of sign or rounding."""
        key = (np.arange(count, dtype=np.uint64) + np.uint64(self.counter(time, count))) * STRIDE
        for shift, factor in KEY_ROUNDS:
            key = (key ^ key >> shift) * factor
        low, high = (half.astype(np.uint32)[:, None] for half in (key, key >> 32))
        mixed = np.arange(places, dtype=np.uint32) * PLACE_STRIDE + low
        mixed = (mixed ^ mixed >> 16) * FIRST_FACTOR
        mixed = (mixed ^ mixed >> 15 ^ high) * SECOND_FACTOR
        uniform = (mixed >> 32 - BITS | 1).astype(np.float32)
        whole = np.full_like(uniform, 2**BITS)
        standard = log_ratio(whole if self.contrary else whole - uniform, uniform)
        return np.asarray(standard * np.float32(self.scales[time]))


def log_ratio(p: Array, q: Array) -> Array:
    """Return ln(p/q) for positive float32 arrays, from +, × and one division.

    >>> round(float(log_ratio(np.float32([10]), np.float32([1]))[0]), 6)
    2.302585
    """
    p_bits, q_bits = p.view(np.int32), q.view(np.int32)
    octaves = p_bits - q_bits + (1 << FRACTION_BITS - 1) >> FRACTION_BITS
    near = (q_bits + (octaves << FRACTION_BITS)).view(np.float32)
    z = (p - near) / (p + near)
    series = np.full_like(z, SERIES[0])
    for coefficient in SERIES[1:]:
        series = series * (z * z) + coefficient
    return np.asarray(series * z + octaves.astype(np.float32) * math.log(2))


def read_scales(ring: rings.Semiring, noise: Any, steps: int) -> Array | None:
    """Return a scale for each step, given one for all or for each; or None if there is no noise."""
    if isinstance(noise, (int, float)) and noise == 0:
        return None
    try:
        given = np.asarray(noise, np.float64)
        scales = np.broadcast_to(given, steps)
    except (TypeError, ValueError, OverflowError):
        raise NetworkError(
            f"noise must be a number, or one for each of the {steps:,} steps, not {noise!r:.60}."
        ) from None
    valid = (given == 0) | ((given >= SMALLEST_SCALE) & (given <= LARGEST_SCALE))
    if not valid.all():
        raise NetworkError(
            f"noise must be 0, or from {SMALLEST_SCALE} to {LARGEST_SCALE}, not {given[~valid][0]}."
        )
    if not given.any():
        return None
    if not isinstance(base_of(ring), rings.Reals | rings.Integers):
        raise NetworkError(
            f"Noise needs Z, R or an algebra over one of them, and this network is over {ring}. "
            "Change the ring with over(), or use rna.damage.corrupt on its states."
        )
    return scales


class NoisyInterpreter(Interpreter):
    """The definition with noise, for one job, which has taken `time` steps so far."""

    detail = f"{Interpreter.detail}, with noise"

    def __init__(self, circuit: Circuit, noise: Noise) -> None:
        super().__init__(circuit)
        self.noise, self.time = noise, 0

    def run(self, rows: Array, steps: int, stages: Stages, orders: Array, out: Array) -> None:
        states, count = rows.tolist(), len(rows)
        pending: deque[tuple[Any, Any]] = deque()

        def disturbed(node: int) -> Neuron:
            def output(y: Sequence[Any]) -> Any:
                usual, opposite = pending.popleft()
                opposed = self.noise.contrary and y[node] > 0
                return self._neurons[node](y, opposite if opposed else usual)

            return output

        neurons = list(map(disturbed, range(self._size)))
        with np.errstate(all="ignore"):
            for t in range(steps):
                pending.extend(self._elements(self.time + t, count, stages.updates))
                for index, y in enumerate(states):
                    order = orders[t, index] if stages.drawn else stages.order
                    step(neurons, y, order.tolist(), stages)
                    if len(out) == steps or t == steps - 1:
                        out[min(t, len(out) - 1), index] = np.fromiter(y, object, self._size)
        self.time += steps

    def _elements(self, time: int, count: int, updates: int) -> Iterator[tuple[Any, Any]]:
        """Return a step's noise and its opposite as elements, in the order of the updates."""
        ring, dimension = self._ring, dimension_of(self._ring)
        variates = self.noise.variates(time, count, updates * dimension).astype(np.float64)

        def elements(numbers: Array) -> list[Any]:
            if ring.is_exact:
                numbers = rings.Integers().from_elements(list(map(math.floor, numbers.flat)))
            return ring.to_elements(join(ring, numbers.reshape(-1, dimension)))

        return zip(elements(variates), elements(-variates), strict=True)


def choose_noisy(job: Job, noise: Noise) -> Choice:
    """Return the path for a job with noise."""
    reason = ASKED if forced() else SMALL
    if not job.is_small(job.step_seconds("interpreted") + _DRAWING_SECONDS):
        load_compiler()
        from rna.engine.compiled.noisy import NoisyBackend

        try:
            backend = NoisyBackend(job, noise)
            choice = Choice.of(job, backend, ASKED if forced() else LARGE)
            return replace(choice, step_seconds=backend.step_seconds)
        except UnrepresentableError as why:
            if forced():
                raise
            reason = str(why)
    return Choice.of(job, NoisyInterpreter(job.circuit, noise), reason)
