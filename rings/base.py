"""Semirings and rings: a few required operations, and a default for everything else."""

from __future__ import annotations

import cmath
import contextlib
import math
import numbers
from abc import ABC, abstractmethod
from collections.abc import Callable, Iterable
from fractions import Fraction
from functools import cached_property
from typing import TYPE_CHECKING, Any

import numpy as np

from rings._arrays import Array, outer_shape
from rings._carrier import MAX_LISTED, Carrier, Element
from rings._numbers import whole
from rings.errors import LawError, RingError, show
from rings.markup import or_plain

if TYPE_CHECKING:
    from rings.coordinates import Coordinates

MAX_TABULATED = 256
"""The largest ring that has `tables`."""
MAX_SAMPLED_NUMBERS = 2**30
MAX_SAMPLED_OBJECTS = 2**26
"""The most numbers in a sample, in a machine array and as Python objects: some 8 GiB."""


def repeat(operation: Callable[[Any, Any], Any], a: Element, count: int) -> Element:
    """Combine count ≥ 1 copies of an element, by doubling."""
    result = a
    for bit in bin(count)[3:]:
        result = operation(result, result)
        if bit == "1":
            result = operation(result, a)
    return result


def _has_floats(a: Element) -> bool:
    return any(map(_has_floats, a)) if isinstance(a, tuple) else isinstance(a, float | complex)


def _near(a: Any, b: Any, relative: float, absolute: float) -> bool:
    if isinstance(a, tuple) and isinstance(b, tuple) and len(a) == len(b):
        return all(_near(x, y, relative, absolute) for x, y in zip(a, b, strict=True))
    if isinstance(a, numbers.Complex) and isinstance(b, numbers.Complex):
        return cmath.isclose(a, b, rel_tol=relative, abs_tol=absolute)
    return bool(a == b)


class Semiring(Carrier, ABC):
    """A set with a commutative sum, and a product that distributes over it.

    A subclass gives `zero`, `one`, `add`, `mul` and, if it is finite, `elements`.

    >>> class Bottleneck(Semiring):
    ...     zero, one = 0, 9
    ...     def add(self, a, b): return max(a, b)
    ...     def mul(self, a, b): return min(a, b)
    ...     def elements(self): return range(10)
    >>> Bottleneck().dot([3, 8], [7, 5])
    5
    """

    @abstractmethod
    def add(self, a: Element, b: Element) -> Element:
        """Return a + b."""

    @abstractmethod
    def mul(self, a: Element, b: Element) -> Element:
        """Return a · b."""

    def __str__(self) -> str:
        return repr(self).removesuffix("()")

    def _repr_html_(self) -> str | None:
        from rings.display import ring_html

        return or_plain(ring_html, self)

    @cached_property
    def is_exact(self) -> bool:
        """Whether arithmetic never rounds."""
        return self.size is not None or not _has_floats((self.zero, self.one))

    @cached_property
    def is_commutative(self) -> bool:
        """Whether ab = ba is known to hold for all elements."""
        if self.size is None or self.size > MAX_TABULATED:
            return False
        return bool((self.tables[1] == self.tables[1].T).all())

    @cached_property
    def characteristic(self) -> int | None:
        """The additive order of 1; 0 for rings that contain Z; None if unknown or undefined."""
        total = self.zero
        for count in range(1, min(self.size or 0, MAX_LISTED) + 1):
            total = self.add(total, self.one)
            if self.eq(total, self.zero):
                return count
        return None

    @cached_property
    def coordinates(self) -> Coordinates | None:
        """The ring as a free module over a simpler one, or None if it is not built that way."""
        return None

    def close(self, a: Element, b: Element) -> bool:
        """Tell whether two elements agree up to rounding, which in an exact ring is equality."""
        if self.is_exact:
            return self.eq(a, b)
        tolerance = (1e-4, 1e-4) if self.dtype.char in "fF" else (1e-9, 1e-12)
        return self.eq(a, b) or _near(a, b, *tolerance)

    def dot(self, weights: Iterable[Element], values: Iterable[Element]) -> Element:
        """Return Σ wᵢ·yᵢ, summed from the left."""
        total, add, mul = self.zero, self.add, self.mul
        for weight, value in zip(weights, values, strict=True):
            total = add(total, mul(weight, value))
        return total

    def from_integer(self, n: int) -> Element:
        """Return 1 + … + 1, with n terms."""
        n = whole(n, "n")
        if n >= 0:
            return repeat(self.add, self.one, n) if n else self.zero
        if not isinstance(self, Ring):
            raise RingError(f"{show(n)} has no image in {self}, which has no negatives")
        return self.neg(self.from_integer(-n))

    def from_rational(self, number: int | Fraction) -> Element:
        """Return the image of p/q, where q = 1 + … + 1 has an inverse."""
        top = self.from_integer(number.numerator)
        if number.denominator == 1:
            return top
        try:
            return self.mul(top, self.inverse(self.from_integer(number.denominator)))
        except RingError as error:
            raise RingError(f"{show(number)} has no image in {self}: {error}") from None

    def literal(self, number: int | Fraction | complex) -> Element:
        """Read a formula's number: as a weight if it can be one, else as 1 + … + 1."""
        if isinstance(number, Fraction) and number.denominator == 1:
            number = number.numerator
        try:
            return self.convert(number)
        except (ValueError, TypeError):
            if not isinstance(number, int | Fraction):
                raise
        return self.from_rational(number)

    def power(self, a: Element, k: int) -> Element:
        """Return aᵏ; a negative k needs an inverse."""
        k = whole(k, "an exponent")
        return repeat(self.mul, a if k > 0 else self.inverse(a), abs(k)) if k else self.one

    def inverse(self, a: Element) -> Element:
        """Return the b with ab = ba = 1, or raise `RingError`."""
        can_search = self.size is not None and self.size <= MAX_LISTED
        for b in self.elements() if can_search else (self.one, a):
            if self.eq(self.mul(a, b), self.one) and self.eq(self.mul(b, a), self.one):
                return b
        if can_search or self.eq(a, self.zero):
            raise self._no_inverse(a)
        raise RingError(f"{self} cannot invert {self.format(a)}: its class must define inverse()")

    def _no_inverse(self, a: Element, reason: str = "it is not a unit") -> RingError:
        return RingError(f"{self.format(a)[:100]} has no inverse in {self}: {reason}")

    def conjugate(self, a: Element) -> Element:
        """Return the conjugate of an element, where the ring has a conjugation."""
        raise RingError(f"{self} has no conjugation")

    def lift(self, a: Element, signed: bool = True) -> Any:
        """Return the Python number by which an element is compared with others."""
        raise RingError(
            f"{self} has no order, so its elements cannot be compared; use an operation that needs "
            "none, or an ordered ring such as Integers() (your own ring can define lift())"
        )

    def sample(self, rng: np.random.Generator | int, count: int) -> list[Element]:
        """Return random elements, from a generator or a seed: uniform in a finite ring."""
        return self.to_elements(self._draw(*self._sample_arguments(rng, count, objects=True)))

    def sample_array(self, rng: np.random.Generator | int, count: int) -> Array:
        """Return random elements as an array of shape (count,) + element_shape."""
        if type(self).sample is Semiring.sample:
            return self._draw(*self._sample_arguments(rng, count, objects=self.dtype == object))
        return self.from_elements(self.sample(*self._sample_arguments(rng, count, objects=True)))

    def _sample_arguments(
        self, rng: Any, count: int, *, objects: bool
    ) -> tuple[np.random.Generator, int]:
        count = whole(count, "count", least=0)
        numbers_each = max(math.prod(self.element_shape), (self.size or 0).bit_length() // 64)
        most = (MAX_SAMPLED_OBJECTS if objects else MAX_SAMPLED_NUMBERS) // numbers_each
        if count > most:
            raise RingError(
                f"count is {show(count)}, and the limit for {self} is {most:,}; draw in batches"
            )
        if not isinstance(rng, np.random.Generator):
            rng = np.random.default_rng(whole(rng, "rng, unless it is a NumPy Generator,", least=0))
        return rng, count

    def _draw(self, rng: np.random.Generator, count: int) -> Array:
        """Do the work of `sample_array`. An infinite ring gives small multiples of 1."""
        if self.size is None:
            counts = rng.integers(-9 if isinstance(self, Ring) else 0, 10, count).tolist()
            return self.from_elements(list(map(self.from_integer, counts)))
        if self.size <= 2**63:
            return self.at(rng.integers(self.size, size=count))
        length = self.size.bit_length() // 8 + 17  # 128 spare bits make the bias negligible.
        drawn = (int.from_bytes(rng.bytes(length), "little") % self.size for _ in range(count))
        return self.from_elements(list(map(self.element_at, drawn)))

    @cached_property
    def tables(self) -> tuple[Array, Array]:
        """The tables of + and ·, over positions in `elements()`, for up to 256 elements."""
        if self._finite_size() > MAX_TABULATED:
            raise RingError(f"{self} has over {MAX_TABULATED} elements: too many for tables")
        # A subclass that changes an operation cannot inherit a quick way to tabulate it.
        is_own = all(
            str(getattr(f, "__module__", "")).startswith("rings.") for f in (self.add, self.mul)
        )
        found = self._tabulate() if is_own else Semiring._tabulate(self)
        add, mul = (np.ascontiguousarray(table, np.int64) for table in found)
        add.flags.writeable = mul.flags.writeable = False
        return add, mul

    def _tabulate(self) -> tuple[Array, Array]:
        def entry(name: str, a: Element, b: Element) -> int:
            result = getattr(self, name)(a, b)
            with contextlib.suppress(KeyError, TypeError):
                return positions[result]
            with contextlib.suppress(RingError):
                return self.index_of(result)
            raise LawError(
                f"{self} breaks closure: {name}({show(a)}, {show(b)}) = {show(result)}, "
                "which elements() does not list",
                "closure",
                (a, b),
            )

        positions = self._positions
        add, mul = (
            np.array([[entry(name, a, b) for b in positions] for a in positions])
            for name in ("add", "mul")
        )
        return add, mul

    def pack(self, columns: Any) -> Array:
        """Read each d consecutive columns as the coordinates of one element.

        >>> from rings import Complexes
        >>> Complexes().pack([[1, 2, 3, 4]]).tolist()
        [[(1+2j), (3+4j)]]
        """
        if self.coordinates is None:
            return self.array(columns)
        base, d = self.coordinates.base, self.coordinates.dimension
        shape = outer_shape(array := base.array(columns), base.element_shape)
        if not shape or shape[-1] % d:
            raise RingError(
                f"an element of {self} takes {d} columns, so the last axis must be a multiple "
                f"of {d}; the values have shape {shape}"
            )
        grouped = array.reshape(*shape[:-1], shape[-1] // d, d, *base.element_shape)
        return self.coordinates.join(grouped).copy()

    def unpack(self, elements: Any) -> Array:
        """Spread each element over d consecutive columns: the inverse of `pack`."""
        array = self.array(elements)
        if self.coordinates is None:
            return array
        *rows, count = outer_shape(array, self.element_shape) or (1,)
        shape = *rows, count * self.coordinates.dimension, *self.coordinates.base.element_shape
        return self.coordinates.split(array).reshape(shape).copy()


class Ring(Semiring):
    """A semiring in which every element has a negative: a subclass also gives `neg`."""

    @abstractmethod
    def neg(self, a: Element) -> Element:
        """Return −a."""

    def sub(self, a: Element, b: Element) -> Element:
        """Return a − b."""
        return self.add(a, self.neg(b))


def require_ring(value: Any, role: str) -> Ring:
    """Return an argument that must be a ring with negatives."""
    if isinstance(value, Ring):
        return value
    if isinstance(value, Semiring):
        raise RingError(f"{role} must be a ring, and the semiring {value} has no negatives")
    raise RingError(f"{role} must be a ring such as Rationals(), not {show(value)}")
