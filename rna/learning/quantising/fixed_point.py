"""A real network in fixed point, worked out in true integers."""

from __future__ import annotations

from collections.abc import Iterator
from functools import cached_property
from typing import NamedTuple

import numpy as np

from rna._base.arrays import Array
from rna._base.errors import ActivationError, TooLargeError
from rna._base.limits import MAX_QUANTISED_BITS, MAX_QUANTISED_TABLE
from rna.activations import Activation, identity, ramp, relu, sigmoid, tanh
from rna.engine.array_rules import array_rule
from rna.learning.multilayer import Multilayer
from rna.learning.separation import Step

_RISING = [f.formula for f in (identity, relu, ramp, sigmoid, tanh)]


class Band(NamedTuple):
    """Nodes of one layer that have one activation. Those that are `whole` are not scaled back."""

    nodes: Array
    activation: Activation
    rule: int
    whole: bool


class Overflow(NamedTuple):
    """Values that a modulus cannot hold, as arrays of one length."""

    cases: Array
    nodes: Array
    values: Array


def bands_of(mlp: Multilayer) -> list[Band]:
    parts, rule_of, bands = mlp.parts, mlp.circuit.rule_of, []
    is_read = np.bincount(parts.wiring.sources, minlength=len(mlp)) > 0
    for layer in mlp.layer_places[1:]:
        kinds = 2 * rule_of[layer] + is_read[layer]
        for kind in np.unique(kinds).tolist():
            nodes = layer[kinds == kind]
            activation = parts.activations[nodes[0]] or identity
            is_linear = getattr(activation, "formula", None) == identity.formula
            bands.append(Band(nodes, activation, kind // 2, is_linear and not kind % 2))
    return bands


def rounded(values: Array, bits: int) -> Array:
    """Return the integers nearest to values·2^bits, halves going up."""
    scaled = np.floor(np.ldexp(np.asarray(values, float), bits) + 0.5)
    _require_room(np.abs(scaled).max(initial=0))
    return np.asarray(scaled, np.int64)


def _require_room(peak: float) -> None:
    if not peak < 2**MAX_QUANTISED_BITS:
        raise TooLargeError(
            f"A fixed-point value would pass 2^{MAX_QUANTISED_BITS}. Use fewer fraction_bits or "
            "weight_bits, or a narrower input_range."
        )


def lifted(values: Array, modulus: int) -> Array:
    """Return the signed residues of integers."""
    if modulus > 2 ** (MAX_QUANTISED_BITS + 1):
        return values
    return np.asarray((values + modulus // 2) % modulus - modulus // 2)


def modulus_for(low: int, high: int) -> int:
    """Return the least n whose signed residues, −⌊n/2⌋ … ⌈n/2⌉−1, include low … high."""
    return max(-2 * low, 2 * high + 1, 2)


class FixedPoint:
    """Values have `fraction_bits` and weights `weight_bits`, so sums and biases have both."""

    def __init__(self, mlp: Multilayer, bands: list[Band], fraction_bits: int, weight_bits: int):
        from scipy.sparse import csr_array

        self.mlp, self.bands, self.inputs = mlp, bands, mlp.layer_places[0]
        self.fraction_bits, self.weight_bits = fraction_bits, weight_bits
        self.bits, wiring = fraction_bits + weight_bits, mlp.parts.wiring
        self.weights = rounded(mlp.parts.weights.entries, weight_bits)
        self.bias = rounded(mlp.parts.bias.entries, self.bits)
        arcs = self.weights.astype(float), wiring.sources.copy(), wiring.starts.copy()
        matrix = csr_array(arcs, shape=(len(mlp),) * 2)
        # Floats are exact here, since every sum of magnitudes is checked to stay below 2⁵².
        self.matrices = [matrix[band.nodes] for band in bands]
        self.outputs = np.array(mlp.parts.outputs, np.intp)

    @cached_property
    def output_bits(self) -> Array:
        bits = np.full(len(self.mlp), self.fraction_bits)
        for band in self.bands:
            bits[band.nodes] += self.weight_bits * band.whole
        return bits[self.outputs]

    def activated(self, band: Band, a: Array) -> Array:
        """Return the fixed-point outputs for some net inputs."""
        if band.whole:
            return a
        real = np.ldexp(a.astype(float), -self.bits).reshape(-1, 1, 1)
        with np.errstate(all="ignore"):
            y, fault = array_rule(self.mlp.circuit, band.rule)(real)
        if fault is not None:
            raise ActivationError(
                f"The activation {band.activation} of node {self.mlp.nodes[band.nodes[0]]!r} fails "
                f"at {real[fault[0]].item():g}, which a net input can reach. Define it everywhere."
            )
        return rounded(y, self.fraction_bits).reshape(a.shape)

    def _sums(self, place: int, y: Array) -> Array:
        matrix, bias = self.matrices[place], self.bias[self.bands[place].nodes, None]
        _require_room((abs(matrix) @ np.abs(y).max(axis=1) + np.abs(bias.T)).max())
        return np.asarray((matrix @ y).astype(np.int64) + bias)

    def run(self, patterns: Array, modulus: int | None = None) -> tuple[Array, Array, Overflow]:
        """Return the outputs, each node's extremes, and what wraps, just as it would modulo n."""
        y = np.zeros((len(self.mlp), len(patterns)))
        y[self.inputs] = rounded(patterns, self.fraction_bits).T
        extremes = np.zeros((len(self.mlp), 2), np.int64)
        found = [Overflow(*np.empty((3, 0), np.int64))]

        def read(nodes: Array, values: Array) -> Array:
            extremes[nodes, 0] = np.minimum(extremes[nodes, 0], values.min(axis=1))
            extremes[nodes, 1] = np.maximum(extremes[nodes, 1], values.max(axis=1))
            if modulus is None:
                return values
            places, cases = np.nonzero((held := lifted(values, modulus)) != values)
            found.append(Overflow(cases, nodes[places], values[places, cases]))
            return held

        for place, band in enumerate(self.bands):
            y[band.nodes] = self.activated(band, read(band.nodes, self._sums(place, y)))
        # Other values may wrap without harm, since only sums of them are ever read.
        outputs = read(self.outputs, y[self.outputs].astype(np.int64)).T
        return outputs, extremes, Overflow(*map(np.concatenate, zip(*found, strict=True)))

    def ranges(self, limits: Array) -> tuple[Array, int]:
        """Return each node's (least, greatest) net input or input, and the modulus that is safe."""
        y, ranges = np.zeros((len(self.mlp), 2)), np.zeros((len(self.mlp), 2), np.int64)
        y[self.inputs] = ranges[self.inputs] = rounded(limits, self.fraction_bits)
        for place, (band, matrix) in enumerate(zip(self.bands, self.matrices, strict=True)):
            ends = self._sums(place, y)
            # A negative weight meets its source's other end.
            gaps = (matrix.minimum(0) @ (y[:, 1] - y[:, 0])).astype(np.int64)
            ranges[band.nodes] = a = ends + np.outer(gaps, [1, -1])
            y[band.nodes] = list(self._images(band, a))
        read = np.vstack([np.delete(ranges, self.inputs, axis=0), y[self.outputs].astype(np.int64)])
        return ranges, modulus_for(int(read.min()), int(read.max()))

    def _images(self, band: Band, ranges: Array) -> Iterator[Array]:
        activation = band.activation
        rises = isinstance(activation, Step) and activation.below <= activation.at_zero <= 1
        if rises or getattr(activation, "formula", None) in _RISING:
            yield from self.activated(band, ranges)
            return
        low = int(ranges.min())
        values = self.activated(band, self.window(band, low, int(ranges.max())))
        for first, last in (ranges - low).tolist():
            yield np.array([values[first : last + 1].min(), values[first : last + 1].max()])

    def window(self, band: Band, low: int, high: int) -> Array:
        """Return the net inputs from low to high, if an activation can be tabulated on them."""
        if high - low >= MAX_QUANTISED_TABLE:
            raise TooLargeError(
                f"The activation {band.activation} of node {self.mlp.nodes[band.nodes[0]]!r} would "
                f"become a table of {high - low + 1:,} entries, and the limit is "
                f"{MAX_QUANTISED_TABLE:,}. Use fewer fraction_bits or weight_bits."
            )
        return np.arange(low, high + 1)
