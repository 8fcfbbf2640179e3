"""From a trained real network to fixed point: how many bits, and where."""

from __future__ import annotations

import math
from contextlib import suppress
from functools import cache, partial
from typing import Any

import numpy as np

import rings
from rings import RingError, Semiring
from rna._base.arrays import Array
from rna._base.errors import NetworkError, TooLargeError
from rna._base.limits import MAX_QUANTISED_BITS, MAX_SEARCHED_ELEMENTS, require_count
from rna.learning.features import cases_of, patterns_of
from rna.learning.multilayer import Multilayer
from rna.learning.quantising.fixed_point import FixedPoint, bands_of, modulus_for
from rna.learning.quantising.report import Quantised
from rna.learning.quantising.residues import has_formula, modulo
from rna.learning.results import Training
from rna.network import Network
from rna.network.nodes import Nodes
from rna.network.reading import as_ring
from rna.network.states import by_label

_SAMPLE = 256
_MOST_BITS = 40
# A proof that nothing wraps is worth an error of this share of the outputs' spread.
_PRICE_OF_PROOF = 0.01
_HEADROOM = 2


def quantise(
    network: Network | Training,
    ring: Semiring | str,
    X: Any = None,
    D: Any = None,
    *,
    fraction_bits: int | None = None,
    weight_bits: int | None = None,
    input_range: Any = None,
) -> Quantised:
    """Return a real network in fixed point over Z/n, where a value y is the residue of y·2^f.

    f is `fraction_bits`. Weights have `weight_bits`, by default as many, and each activation scales
    its sum back. If neither is given, both are chosen: so that nothing can wrap around, if that
    costs little precision, and otherwise so that the sums on X could double before they do.

    `input_range` is (low, high), for all inputs or for each, and defaults to the range of X. `D`
    holds a classifier's targets, or with several outputs the number of the right one.

    >>> product = Multilayer.from_matrices([[[1.5]]], "x")
    >>> quantise(product, "Z/65536", fraction_bits=4, input_range=(-8, 8)).forward([-2.5])
    array([-3.75])
    """
    mlp, ring = _over_reals(network), as_ring(ring)
    if not isinstance(ring, rings.IntegersMod) or (ring.size or 0) < 3:
        raise NetworkError(
            f"Fixed point needs residues with a sign, as in 'Z/65536' or 'Z/65521', and {ring} has "
            "none. Choose Z/n for some n of at least 3."
        )
    if X is None and (D is not None or input_range is None):
        raise NetworkError("Give some patterns X, or at least input_range=(low, high) and no D.")
    patterns, targets = (None if X is None else patterns_of(mlp, X)), None
    if D is not None:
        targets = cases_of(mlp, X, _one_hot(D, len(mlp.outputs)))[1]
    limits = _extremes(patterns) if input_range is None else _read_range(input_range, mlp.inputs)
    if weight_bits is None:
        weight_bits = fraction_bits
    given = {"fraction_bits": fraction_bits, "weight_bits": weight_bits}
    for name, bits in given.items():
        if bits is not None and require_count(bits, name) > MAX_QUANTISED_BITS:
            raise TooLargeError(f"{name} may be up to {MAX_QUANTISED_BITS}, not {bits}.")
    if fraction_bits is None:
        design = _chosen(mlp, ring.size or 0, patterns, limits, weight_bits)
    else:
        design = FixedPoint(mlp, bands_of(mlp), int(fraction_bits), int(weight_bits or 0))
    ranges = design.ranges(_covering(limits, patterns))[0]
    report = Quantised(design, modulo(design, ring, ranges), limits)
    if patterns is not None:
        report.measure(patterns, targets)
    return report


def _over_reals(network: Network | Training) -> Multilayer:
    mlp = Multilayer.from_network(network.network if isinstance(network, Training) else network)
    if not isinstance(mlp.ring, rings.Reals | rings.Rationals | rings.Integers):
        raise NetworkError(
            f"Fixed point stands for real numbers, but the network is over {mlp.ring}. Quantise "
            "one over Reals(); to reduce whole weights, use over()."
        )
    return mlp if mlp.ring == rings.Reals() else mlp.over(rings.Reals())


def _one_hot(D: Any, outputs: int) -> Any:
    labels = np.asarray(D, object)
    if outputs == 1 or labels.ndim != 1 or not all(map(np.isscalar, labels)):
        return D
    if not set(labels) <= set(range(outputs)):
        raise NetworkError(f"A label in D is the number of an output, from 0 to {outputs - 1}.")
    return np.eye(outputs)[labels.astype(int)]


def _extremes(patterns: Any) -> Array:
    """Return (low, high) for each input."""
    return np.stack([patterns.min(axis=0), patterns.max(axis=0)], axis=1)


def _read_range(input_range: Any, inputs: Nodes) -> Array:
    with suppress(RingError, TypeError, ValueError):
        ends = (rings.Reals().array(by_label(end, inputs, "input_range")) for end in input_range)
        low, high = (np.broadcast_to(end, len(inputs)) for end in ends)
        if (low <= high).all():
            return np.stack([low, high], axis=1)
    raise NetworkError(
        f"input_range is (low, high), each one number or {len(inputs)}, not {input_range!r:.60}."
    )


def _covering(limits: Array, patterns: Array | None) -> Array:
    """Return the limits, widened to take in the patterns."""
    return limits if patterns is None else _extremes(np.vstack([limits.T, patterns]))


def _chosen(
    mlp: Multilayer, modulus: int, patterns: Array | None, limits: Array, weight_bits: int | None
) -> FixedPoint:
    """Return the most precise design that is safe, or else that has room for the patterns."""
    rng, bands = np.random.default_rng(0), bands_of(mlp)
    if patterns is None:
        sample = rng.uniform(limits[:, 0], limits[:, 1], (_SAMPLE, len(limits)))
    else:
        sample = patterns[rng.permutation(len(patterns))[:_SAMPLE]]
    exact, covered = mlp.replace(readout=None).forward(sample), _covering(limits, patterns)
    # Small outputs leave their leading bits empty.
    empty = max(-math.frexp(np.abs(exact).max())[1], 0)
    most = min(modulus.bit_length() + 8 + empty, _MOST_BITS)
    design = cache(partial(FixedPoint, mlp, bands))

    @cache
    def error(*bits: int) -> float:
        own = design(*bits)
        outputs = np.ldexp(own.run(sample)[0], -own.output_bits)
        return float(np.square(outputs - exact).mean() ** 0.5)

    def is_safe(own: FixedPoint) -> bool:
        return own.ranges(limits)[1] <= modulus

    def has_room(own: FixedPoint) -> bool:
        extremes = _HEADROOM * own.run(sample if patterns is None else patterns)[1]
        return modulus_for(int(extremes.min()), int(extremes.max())) <= modulus

    def fits(test: Any, *bits: int) -> bool:
        try:
            own = design(*bits)
            ranges = own.ranges(covered)[0]
            for band in bands if modulus > MAX_SEARCHED_ELEMENTS else ():
                if not has_formula(band):
                    alike = np.concatenate([b.nodes for b in bands if b.rule == band.rule])
                    own.window(band, int(ranges[alike].min()), int(ranges[alike].max()))
            return bool(test(own))
        except TooLargeError:
            return False

    def best(test: Any) -> tuple[int, int] | None:
        least, found = weight_bits or 0, []
        for total in range(most + least, least - 1, -1):
            shares = range(total + 1) if weight_bits is None else [weight_bits]
            if fits(test, total - (middle := shares[len(shares) // 2]), middle):
                splits = sorted(
                    ((total - share, share) for share in shares), key=lambda b: error(*b)
                )
                found.append(next(bits for bits in splits if fits(test, *bits)))
                # A split may fit only because it rounds nearly everything to zero.
                if error(*found[-1]) <= 2 * error(*splits[0]):
                    break
        return min(found, key=lambda bits: error(*bits), default=None)

    bits, test = best(is_safe), is_safe
    if patterns is not None and (bits is None or error(*bits) > _PRICE_OF_PROOF * exact.std()):
        roomy = best(has_room)
        if roomy and (bits is None or error(*roomy) < error(*bits)):
            bits, test = roomy, has_room
    bits = bits or (0, weight_bits or 0)
    # Bits that add no precision only cost range.
    for step in ((1, 0), (0, 1))[: 1 + (weight_bits is None)]:
        while min(fewer := (bits[0] - step[0], bits[1] - step[1])) >= 0:
            if error(*fewer) > 0 or not fits(test, *fewer):
                break
            bits = fewer
    return design(*bits)
