"""What `quantise` returns."""

from __future__ import annotations

from collections.abc import Hashable
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np

from rna._base.arrays import Array
from rna._base.display import Displayed
from rna._base.wording import counted
from rna.engine.backward.softmax import softmax
from rna.learning.cases import read_cases
from rna.learning.features import patterns_of
from rna.learning.multilayer import Multilayer
from rna.learning.quantising.fixed_point import FixedPoint, Overflow, lifted, modulus_for, rounded


class Wrap(NamedTuple):
    """In this row of X, a node's `true` integer is read as `wrapped`; it needs so many `bits`."""

    case: int
    node: Hashable
    true: int
    wrapped: int
    bits: int


class Quantised(Displayed):
    """A `network` over Z/n that imitates the `original` over R, and a report on it.

    `ranges[v]` bounds v's net input, in fixed point, for all inputs within `input_range`. From
    `smallest_modulus` up, which takes `bits` bits, none of those can wrap around. The rest is about
    the given cases, and None without them: the `wraps`, the largest `error` of an output, and with
    targets of several labels the `accuracy` and `original_accuracy`.
    """

    error: float | None = None
    accuracy: float | None = None
    original_accuracy: float | None = None
    _overflow: Overflow | None = None

    def __init__(self, design: FixedPoint, network: Multilayer, limits: Array) -> None:
        self._design, self.network, self.original = design, network, design.mlp
        self.fraction_bits, self.weight_bits = design.fraction_bits, design.weight_bits
        self.modulus, self.input_range = network.ring.size or 0, limits
        ranges, self.smallest_modulus = design.ranges(limits)
        self.ranges = dict(zip(network.nodes, map(tuple, ranges.tolist()), strict=True))

    @property
    def bits(self) -> int:
        return (self.smallest_modulus - 1).bit_length()

    @property
    def is_safe(self) -> bool:
        """Whether it is proved that nothing wraps around, for any input in range."""
        return self.modulus >= self.smallest_modulus

    @property
    def accuracy_lost(self) -> float | None:
        if self.accuracy is None or self.original_accuracy is None:
            return None
        return self.original_accuracy - self.accuracy

    @cached_property
    def wraps(self) -> list[Wrap] | None:
        return None if self._overflow is None else self._listed(self._overflow)

    def wraps_on(self, X: Any) -> list[Wrap]:
        """Return every wrap-around that these real patterns cause, by case and then by layer."""
        return self._listed(self._design.run(patterns_of(self.original, X), self.modulus)[2])

    def _listed(self, overflow: Overflow, most: int | None = None) -> list[Wrap]:
        order = overflow.cases.argsort(kind="stable")[:most]
        columns = *overflow, lifted(overflow.values, self.modulus)
        rows, names = np.column_stack(columns)[order].tolist(), self.network.nodes
        return [
            Wrap(case, names[node], true, held, (modulus_for(true, true) - 1).bit_length())
            for case, node, true, held in rows
        ]

    def encode(self, X: Any) -> Array:
        """Return real patterns as the residues that the network takes."""
        cases = read_cases(self.original.ring, self.original.inputs, X, "X")
        whole = rounded(cases.array, self.fraction_bits).reshape(*cases.batch, cases.array.shape[1])
        return self.network.ring.array(whole)

    def decode(self, Y: Any) -> Array:
        """Return the real numbers that the network's outputs stand for, before any read-out."""
        cases = read_cases(self.network.ring, self.network.outputs, Y, "D")
        n = self.modulus
        residues = cases.array.astype(object if n >= 2**62 else np.int64)
        signed = np.where(residues > (n - 1) // 2, residues - n, residues).astype(float)
        real: Array = np.ldexp(signed, -self._design.output_bits)
        return real.reshape(*cases.batch, signed.shape[1])

    def forward(self, X: Any) -> Array:
        """Encode, run over Z/n, decode, and apply the original's read-out."""
        y = self.decode(self.network.forward(self.encode(X)))
        return softmax(y.reshape(-1, y.shape[-1])).reshape(y.shape) if self.original.readout else y

    def measure(self, patterns: Array, targets: Array | None) -> None:
        """Fill in what the report says of some cases."""
        self._overflow = self._design.run(patterns, self.modulus)[2]
        exact, found = self.original.forward(patterns), self.forward(patterns)
        self.error = float(np.abs(found - exact).max())
        # One output with one label would be nearest to it, whatever its value.
        if targets is not None and (targets.shape[1] > 1 or np.ptp(targets)):
            self.original_accuracy, self.accuracy = (_accuracy(y, targets) for y in (exact, found))

    def __repr__(self) -> str:
        verdict = "safe" if self.is_safe else "not proved safe"
        lines = [
            f"Quantised to {self.network.ring}, with {self.fraction_bits} fraction bits for values "
            f"and {self.weight_bits} for weights.",
            f"Worst case: {verdict}; it needs a modulus of {self.smallest_modulus:,} "
            f"({self.bits} bits).",
        ]
        if self._overflow is not None:
            count = len(self._overflow.cases)
            lines.append(f"On the data: {counted(count, 'wrap-around')}; ")
            lines[-1] += f"outputs are off by up to {self.error:.3g}."
            lines += [
                f"  Row {wrap.case}, node {wrap.node!r}: {wrap.true} is read as {wrap.wrapped}, "
                f"and needs {wrap.bits} bits."
                for wrap in self._listed(self._overflow, 3)
            ]
        if self.accuracy is not None:
            lines.append(f"Accuracy: {self.original_accuracy:.2%} → {self.accuracy:.2%}.")
        return "\n".join(lines)


def _accuracy(outputs: Array, targets: Array) -> float:
    """Return the share of cases in which the largest output, or the nearest label, is right."""
    if outputs.shape[1] > 1:
        return float((outputs.argmax(axis=1) == targets.argmax(axis=1)).mean())
    labels = np.unique(targets)
    nearest = labels[np.searchsorted((labels[1:] + labels[:-1]) / 2, outputs, "right")]
    return float((nearest == targets).mean())
