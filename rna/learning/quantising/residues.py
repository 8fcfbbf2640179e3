"""A fixed-point network as a plain Multilayer over Z/n."""

from __future__ import annotations

import math
from contextlib import suppress
from dataclasses import replace
from fractions import Fraction
from typing import Any

import numpy as np

from rings import Semiring
from rna._base.arrays import Array
from rna._base.errors import ActivationError, TooLargeError
from rna._base.limits import MAX_SEARCHED_ELEMENTS
from rna.activations import Activation, Expression, Table, identity, ramp, relu
from rna.engine import Labels
from rna.learning.multilayer import Multilayer
from rna.learning.quantising.fixed_point import Band, FixedPoint, lifted, rounded
from rna.learning.separation import Step
from rna.network.editing import edited

_SHIFTS = [f.formula for f in (identity, relu, ramp)]


def has_formula(band: Band) -> bool:
    return isinstance(band.activation, Step) or getattr(band.activation, "formula", None) in _SHIFTS


def modulo(design: FixedPoint, ring: Semiring, ranges: Array) -> Multilayer:
    """Return the network over Z/n. In a large ring, a table covers the net inputs' `ranges`."""
    mlp, modulus, parts = design.mlp, ring.size or 0, design.mlp.parts
    kinds: dict[tuple[int, bool], list[Band]] = {}
    for band in design.bands:
        kinds.setdefault((band.rule, band.whole), []).append(band)
    activations: dict[Any, Activation] = {}
    for bands in kinds.values():
        nodes = np.concatenate([band.nodes for band in bands])
        made = _formula(design, bands[0], modulus) or _table(
            design, bands[0], modulus, ranges[nodes]
        )
        activations |= {mlp.nodes[node]: made for node in nodes.tolist()}

    def scaled(labels: Labels, bits: int, given: Array) -> Labels:
        return labels.revalued(ring.array(rounded(labels.values, bits)), given)

    weights = scaled(parts.weights, design.weight_bits, np.ones(len(parts.weights.values), bool))
    bias = scaled(parts.bias, design.bits, parts.bias.given)
    bare = replace(parts, ring=ring, weights=weights, bias=bias, readout=None)
    bare = edited(bare, activation=None, alphabet=None)
    return mlp.with_parts(edited(bare, activation=activations))


def _formula(design: FixedPoint, band: Band, modulus: int) -> Activation | None:
    """Return a shift or a comparison, if that is what it takes and its constants fit the ring."""
    activation, formula = band.activation, getattr(band.activation, "formula", None)
    if band.whole or (formula == identity.formula and not design.weight_bits):
        return identity
    if isinstance(activation, Step):
        edge = Fraction(activation.threshold) * 2**design.bits
        levels = np.array([activation.below, activation.at_zero, 1], float)
        low, middle, high = rounded(levels, design.fraction_bits).tolist()
        above, below = math.floor(edge), math.ceil(edge)
        text = f"{high} if x > {above} else ({low} if x < {below} else {middle})"
        return Expression(text) if 2 * max(above, -above, below) < modulus else None
    # A quotient reads a residue as 0 … n−1, so it is only ever taken of what is not negative.
    unit, one = 2**design.weight_bits, 2**design.bits
    if formula not in _SHIFTS or 2 * (one if formula == ramp.formula else unit) >= modulus:
        return None
    half = unit // 2
    if formula == identity.formula:
        return Expression(f"(x + {half})//{unit} if x >= 0 else -(({half - 1} - x)//{unit})")
    clipped = "max(x, 0)" if formula == relu.formula else f"min(max(x, 0), {one})"
    return Expression(f"({clipped} + {half})//{unit}" if half else clipped)


def _table(design: FixedPoint, band: Band, modulus: int, ranges: Array) -> Table:
    if modulus <= MAX_SEARCHED_ELEMENTS:
        # Far from its range, an activation may be undefined or huge.
        with suppress(ActivationError, TooLargeError):
            outputs = design.activated(band, lifted(np.arange(modulus), modulus))
            return Table((outputs % modulus).tolist())
    low, high = int(ranges.min()), int(ranges.max())
    if low < -(modulus // 2) or 2 * high >= modulus:
        low, high = -(modulus // 2), (modulus - 1) // 2
    keys = design.window(band, low, high)
    return Table(dict(zip(keys.tolist(), design.activated(band, keys).tolist(), strict=True)))
