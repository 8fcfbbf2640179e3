"""What each operation of a formula means on the elements of a ring."""

import math
from collections.abc import Callable
from fractions import Fraction
from typing import Any

import numpy as np

import rings
from rings import RingError, Semiring
from rings.coordinates import scalars_of
from rna._base.errors import TooLargeError
from rna._base.limits import MAX_NUMBER_BITS
from rna.formula.numeric import NUMPY_OPERATIONS
from rna.formula.tree import ANALYTIC, CONDITIONS, Formula

Operation = Callable[..., Any]


def constant(leaf: Formula, ring: Semiring) -> Any:
    """Return the element that a constant stands for."""
    return ring.literal(leaf.value) if leaf.op == "number" else ring.convert(leaf.value)


def whole_exponent(node: Formula) -> int | None:
    """Return k if the node is a power with the integer exponent k."""
    if node.op != "pow" or node.args[1].op != "number":
        return None
    value = node.args[1].value
    whole = isinstance(value, int) or (isinstance(value, float) and value.is_integer())
    return int(value) if whole else None


def operation(op: str, ring: Semiring, signed: bool = True) -> Operation:
    """Return `op` as a function of elements, or raise RingError if the ring lacks it."""
    if op in ("and", "or", "not"):
        return NUMPY_OPERATIONS[op]
    if op in ("add", "mul"):
        return _bounded(ring.mul, ring) if op == "mul" else ring.add
    if op in ("sub", "neg"):
        if not isinstance(ring, rings.Ring):
            raise RingError(f"{ring} is a semiring, so it has no subtraction")
        return ring.sub if op == "sub" else ring.neg
    if isinstance(ring, rings.Reals | rings.Complexes):
        return _floating(op, ring)
    if op in ("eq", "ne"):
        return ring.eq if op == "eq" else lambda a, b: not ring.eq(a, b)
    if op == "div":
        if isinstance(ring, rings.Integers):
            return lambda a, b: ring.convert(Fraction(a, b))
        return lambda a, b: ring.mul(a, ring.inverse(b))
    if op == "conj":
        return ring.conjugate
    if op in ANALYTIC | {"re", "im", "arg"}:
        raise RingError(
            f"{op} has no meaning in {ring}. Use a polynomial, a threshold or a Table, "
            "or work over Reals()"
        )
    return _ordered(op, ring, signed)


def power(ring: Semiring) -> Callable[[Any, int], Any]:
    """Return a ↦ aᵏ for integers k, refusing exact results too large to hold."""
    if isinstance(ring, rings.Reals | rings.Complexes):
        return _floating("pow", ring)

    def raised(base: Any, exponent: int) -> Any:
        require_room(max(_bits(base) - 1, 0) * abs(exponent))
        return ring.power(base, exponent)

    return raised if _grows(ring) else ring.power


def _floating(op: str, ring: Semiring) -> Operation:
    function, scalar = NUMPY_OPERATIONS[op], np.dtype(ring.dtype).type
    native = complex if isinstance(ring, rings.Complexes) else float
    if op in CONDITIONS:
        return lambda a, b: bool(function(a, b))
    if op in ("floor", "floordiv", "mod"):
        return lambda *args: native(function(*(scalar(arg).real for arg in args)))
    return lambda *args: native(function(*map(scalar, args)))


def _ordered(op: str, ring: Semiring, signed: bool) -> Operation:
    # Quotients, remainders and exponents read a residue as it prints.
    signed = signed and op not in ("floordiv", "mod", "floor", "pow")
    ring.lift(ring.one, signed)

    def lift(a: Any) -> Any:
        return ring.lift(a, signed)

    raised = power(ring)
    operations: dict[str, Operation] = {
        "lt": lambda a, b: lift(a) < lift(b),
        "le": lambda a, b: lift(a) <= lift(b),
        "min": lambda a, b: min(a, b, key=lift),
        "max": lambda a, b: max(a, b, key=lift),
        "abs": lambda a: ring.convert(abs(lift(a))),
        "floor": lambda a: ring.convert(math.floor(lift(a))),
        "floordiv": lambda a, b: ring.convert(lift(a) // lift(b)),
        "mod": lambda a, b: ring.convert(lift(a) % lift(b)),
        "pow": lambda a, b: raised(a, rings.Integers().convert(lift(b))),
    }
    return operations[op]


def _grows(ring: Semiring) -> bool:
    base = scalars_of(ring)
    return isinstance(base, rings.Integers | rings.Rationals)


def _bounded(multiply: Operation, ring: Semiring) -> Operation:
    def bounded(a: Any, b: Any) -> Any:
        require_room(_bits(a) + _bits(b))
        return multiply(a, b)

    return bounded if _grows(ring) else multiply


def _bits(value: Any) -> int:
    if isinstance(value, tuple):
        return max(map(_bits, value))
    return int(max(value.numerator.bit_length(), value.denominator.bit_length()))


def require_room(bits: int) -> None:
    if bits > MAX_NUMBER_BITS:
        raise TooLargeError(
            f"an exact value would pass {MAX_NUMBER_BITS:,} bits. Take fewer steps or a smaller "
            "power, or work over IntegersMod(n) or Reals()"
        )
