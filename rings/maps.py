"""The canonical maps between rings."""

from __future__ import annotations

import contextlib
from collections.abc import Callable
from dataclasses import dataclass
from functools import reduce
from numbers import Real
from typing import Any

import numpy as np

from rings import _arrays
from rings._arrays import Array
from rings._carrier import Element
from rings._module import Module
from rings._numbers import rational
from rings.algebras import Algebra
from rings.base import Ring, Semiring
from rings.builtin import Builtin
from rings.domains import SymPyDomain
from rings.errors import RingError, show
from rings.exact import Integers, Rationals
from rings.fields import FiniteField
from rings.floats import Complexes, Reals
from rings.hypercomplex import Octonions, Quaternions, Tessarines
from rings.modular import IntegersMod
from rings.products import Product
from rings.quotients import Quotient
from rings.semirings import Tropical
from rings.symbolic import Symbolic

_REAL = Integers | Rationals | Reals


@dataclass(frozen=True)
class RingMap:
    """A map between two rings: call it on an element, or give `array` an array of them."""

    source: Semiring
    target: Semiring
    function: Callable[[Element], Element]
    vectorised: Callable[[Array], Array] | None = None

    def __call__(self, a: Element) -> Element:
        return self.function(a)

    def __repr__(self) -> str:
        return f"<map from {self.source} to {self.target}>"

    def array(self, array: Array) -> Array:
        """Map every element; an error's `index` locates one that has no image."""
        if self.vectorised is not None:
            return self.vectorised(array)
        source, target = self.source, self.target
        outer = _arrays.outer_shape(array, source.element_shape)
        if array.dtype != object and not source.element_shape:
            distinct, inverse = _arrays.distinct(array)
            with contextlib.suppress(RingError):  # The loop below finds the first at fault.
                images = target.from_elements([self(a) for a in distinct.tolist()])
                return images[inverse].reshape(outer + target.element_shape)
        mapped = _arrays.map_entries(self.function, source.to_elements(array), outer)
        return target.from_elements(mapped).reshape(outer + target.element_shape)


def image_ring(source: Semiring, target: Semiring) -> Semiring:
    """Return the ring in which a change of ring really lands.

    That is the target, except that a finite ring made symbolic keeps its characteristic.

    >>> image_ring(IntegersMod(7), Symbolic())
    Symbolic(characteristic=7)
    """
    if isinstance(target, Algebra) and target.base == Symbolic():
        base = image_ring(source.base if isinstance(source, Algebra) else source, target.base)
        assert isinstance(base, Ring)
        return target.over(base, base.convert)
    if target != Symbolic() or not source.characteristic:
        return target
    if isinstance(source, Symbolic):
        return source
    if isinstance(source, Quotient) and isinstance(source.base, IntegersMod):
        return Symbolic(source.characteristic, source.polynomial[::-1])
    return Symbolic(source.characteristic)


def canonical_map(source: Semiring, target: Semiring) -> RingMap:
    """Return the natural map from one ring to another, or raise `RingError` if there is none.

    Maps out of Q and R may be partial: 1/7 has no image in Z/7. The map lands in
    `image_ring(source, target)`.

    >>> canonical_map(IntegersMod(12), IntegersMod(4))(7)
    3
    """
    for ring in (source, target):
        if not isinstance(ring, Semiring):
            raise RingError(f"{show(ring)} is not a ring; rings.parse reads names such as 'Z/7'")
    found = _find(source, image_ring(source, target))
    if found is None:
        raise RingError(
            f"there is no canonical map from {source} to {target}; "
            "over(ring, map=...) takes a map of your own"
        )
    return found


def _find(source: Semiring, target: Semiring) -> RingMap | None:
    if source == target:
        return RingMap(source, target, lambda a: a, lambda array: array)
    if isinstance(target, Product):
        return _into_product(source, target)
    if isinstance(target, Module):
        return _into_module(source, target)
    if _keeps_numbers(source, target):
        if source == Reals("float32") and target.is_exact:
            return RingMap(source, target, lambda a: target.convert(np.float32(a)), target.array)
        return RingMap(source, target, target.convert, target.array)
    function = _scalar_function(source, target)
    return function and RingMap(source, target, function)


def _divides_characteristic(target: Semiring, source: Semiring) -> bool:
    n, m = source.characteristic, target.characteristic
    return n == m or (n is not None and bool(m) and n % (m or 1) == 0)


def _keeps_numbers(source: Semiring, target: Semiring) -> bool:
    """Tell whether the map is the target's own `convert`."""
    if isinstance(source, _REAL):
        return isinstance(target, Builtin) and isinstance(target, Ring | Tropical)
    if isinstance(source, Complexes):
        return isinstance(target, Complexes | Symbolic | SymPyDomain) and not target.characteristic
    if isinstance(source, IntegersMod):
        takes_integers = isinstance(target, IntegersMod | Symbolic | SymPyDomain)
        return takes_integers and _divides_characteristic(target, source)
    if isinstance(source, Symbolic) and isinstance(target, Symbolic):
        return source.modulus in ((), target.modulus) and _divides_characteristic(target, source)
    return False


def _is_cyclic(ring: Semiring) -> bool:
    """Tell whether a small ring is Z/n under other names: every element is 1 + … + 1."""
    return 1 < (ring.size or 0) <= 2**16 and ring.size == ring.characteristic


def _is_like_max_plus(ring: Semiring) -> bool:
    """Tell whether a semiring of numbers has 1 + 1 = 1, so that counting would lose them all."""
    is_numeric = ring.size is None and isinstance(ring.one, Real)
    return is_numeric and ring.eq(ring.add(ring.one, ring.one), ring.one)


def _scalar_function(source: Semiring, target: Semiring) -> Callable[[Element], Element] | None:
    if isinstance(source, _REAL):
        if isinstance(source, Reals) and target.size is not None:
            return lambda a: target.from_integer(Integers().convert(a))
        if _is_like_max_plus(target) or (isinstance(source, Reals) and type(target.one) is float):
            return target.convert
        return lambda a: target.from_rational(rational(a))
    if isinstance(source, IntegersMod) and _divides_characteristic(target, source):
        return target.from_integer
    if isinstance(source, Tropical) and isinstance(target, Tropical):
        return lambda a: target.zero if a == source.zero else a
    if isinstance(source, SymPyDomain) and isinstance(target, SymPyDomain | Symbolic | Complexes):
        can_map = _divides_characteristic(target, source)
        return (lambda a: target.convert(source.to_sympy(a))) if can_map else None
    if isinstance(source, Quotient) and isinstance(target, Symbolic):
        if target == image_ring(source, Symbolic()) and target.modulus:
            return lambda a: target.polynomial(source.coefficients(a))
    elif not isinstance(source, IntegersMod) and source.size and _is_cyclic(source):
        onward = _find(IntegersMod(source.size), target)
        counts = {source.from_integer(n): n for n in range(source.size if onward else 0)}
        return onward and (lambda a: onward(counts[a]))
    return None


def _into_product(source: Semiring, target: Product) -> RingMap | None:
    factors = target.factors
    if isinstance(source, Product) and len(source.factors) == len(factors):
        maps = [m for m in map(_find, source.factors, factors) if m]
        if len(maps) == len(factors):
            return _factorwise(source, target, maps, tuple, source.factor_arrays)
    maps = [m for factor in factors if (m := _find(source, factor))]
    if len(maps) < len(factors):
        return None
    return _factorwise(source, target, maps, lambda a: [a] * len(maps), lambda a: [a] * len(maps))


def _factorwise(
    source: Semiring,
    target: Product,
    maps: list[RingMap],
    parts: Callable[[Element], Any],
    arrays: Callable[[Array], list[Array]],
) -> RingMap:
    return RingMap(
        source,
        target,
        lambda a: tuple(m(part) for m, part in zip(maps, parts(a), strict=True)),
        lambda a: target.from_factor_arrays(
            [m.array(x) for m, x in zip(maps, arrays(a), strict=True)]
        ),
    )


def _into_module(source: Semiring, target: Module) -> RingMap | None:
    if source != target.base and isinstance(source, Module):
        on_base = _find(source.base, target.base)
        with contextlib.suppress(RingError):  # Structure constants may have no image.
            if on_base and (found := _between_modules(source, target, on_base)):
                return found
    inner = _find(source, target.base)
    if inner is not None:
        return RingMap(
            source,
            target,
            lambda a: target.scalar(inner(a)),
            lambda array: target.scalar_array(inner.array(array)),
        )
    has_i = isinstance(target, Quaternions | Octonions | Tessarines)
    if isinstance(source, Complexes) and has_i and isinstance(target.base, _REAL):
        return RingMap(source, target, target.convert, lambda z: target.array(z, z.ndim))
    return None


def _between_modules(source: Module, target: Module, on_base: RingMap) -> RingMap | None:
    if isinstance(source, Quotient) and isinstance(target, Quotient):
        if tuple(map(on_base, source.polynomial)) == target.polynomial:
            return _coefficientwise(source, target, on_base)
        return _by_root(source, target, on_base)
    if isinstance(source, Algebra):
        embeds = isinstance(source, Quaternions) and isinstance(target, Octonions)
        if embeds or source.over(target.base, on_base) == target:
            return _coefficientwise(source, target, on_base)
    return None


def _coefficientwise(source: Module, target: Module, on_base: RingMap) -> RingMap:
    padding = [target.base.zero] * (target.rank - source.rank)

    def function(a: Element) -> Element:
        return target.from_coefficients([*map(on_base, source.coefficients(a)), *padding])

    def vectorised(array: Array) -> Array:
        try:
            return target.from_coefficient_array(on_base.array(source.coefficient_array(array)))
        except RingError as error:
            raise RingError(str(error), error.index and error.index[:-1]) from None

    return RingMap(source, target, function, None if padding else vectorised)


def _by_root(source: Quotient, target: Quotient, on_base: RingMap) -> RingMap | None:
    """Send x to x, or in a larger field to the power of x that Conway polynomials single out."""
    root = target.generator
    if isinstance(source, FiniteField) and isinstance(target, FiniteField):
        root = target.power(root, (target._finite_size() - 1) // (source._finite_size() - 1))

    def evaluate(coefficients: tuple[Element, ...]) -> Element:
        terms = (target.scalar(on_base(c)) for c in reversed(coefficients))
        return reduce(lambda total, c: target.add(target.mul(total, root), c), terms)

    if not target.eq(evaluate(source.polynomial), target.zero):
        return None
    return RingMap(source, target, lambda a: evaluate(source.coefficients(a)))
