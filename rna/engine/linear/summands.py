"""Any ring as a direct sum of free modules, over scalars that have no parts of their own."""

from __future__ import annotations

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

import rings
from rings import Semiring
from rna._base.arrays import Array, magnitude


class Summand(NamedTuple):
    scalars: Semiring
    dimension: int


def summands_of(ring: Semiring) -> list[Summand]:
    """Return one summand, unless the ring is built from a product of unlike factors.

    >>> summands_of(rings.Product(rings.Complexes(), rings.Integers()))
    [Summand(scalars=Reals(), dimension=2), Summand(scalars=Integers(), dimension=1)]
    """
    if own := ring.coordinates:
        return [Summand(scalars, own.dimension * d) for scalars, d in summands_of(own.base)]
    if isinstance(ring, rings.Product):
        return [summand for factor in ring.factors for summand in summands_of(factor)]
    return [Summand(ring, 1)]


def parts_of(ring: Semiring, elements: Array) -> list[Array]:
    """Return the elements' coordinates in each summand, on a last axis."""
    if own := ring.coordinates:
        parts = parts_of(own.base, own.split(elements))
        return [part.reshape(*part.shape[:-2], own.dimension * part.shape[-1]) for part in parts]
    if isinstance(ring, rings.Product):
        factors = zip(ring.factors, ring.factor_arrays(elements), strict=True)
        return [part for factor, array in factors for part in parts_of(factor, array)]
    return [elements[..., None]]


def assembled(ring: Semiring, parts: Sequence[Array]) -> Array:
    """Invert `parts_of`."""
    if own := ring.coordinates:
        d = own.dimension
        inner = [part.reshape(*part.shape[:-1], d, part.shape[-1] // d) for part in parts]
        return own.join(assembled(own.base, inner))
    if isinstance(ring, rings.Product):
        rest = iter(parts)
        arrays = [assembled(f, [next(rest) for _ in summands_of(f)]) for f in ring.factors]
        return ring.from_factor_arrays(arrays)
    return parts[0][..., 0]


def filled(ring: Semiring, element: object, *shape: int) -> Array:
    """Return an array of one element."""
    return ring.from_elements([element])[np.zeros(shape, np.intp)]


def difference(scalars: Semiring, a: Array, b: Array) -> Array:
    """Return a − b, for arrays that broadcast."""
    if isinstance(scalars, rings.Reals):
        return np.asarray(a - b)
    if isinstance(scalars, rings.IntegersMod) and (scalars.size or 0) < 2**63:
        return np.asarray((a - b) % scalars.size)
    if isinstance(scalars, rings.Integers) and max(magnitude(a), magnitude(b)) < 2**62:
        return np.asarray(a - b)
    assert isinstance(scalars, rings.Ring)
    return np.asarray(np.frompyfunc(scalars.sub, 2, 1)(a, b))
