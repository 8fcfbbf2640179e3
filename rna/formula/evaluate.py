"""A formula as a function on the elements of a ring."""

from collections.abc import Callable
from typing import Any

import numpy as np

import rings
from rings import RingError, Semiring
from rna.formula.lower import NotLowerableError, lower
from rna.formula.numeric import straight_line
from rna.formula.operations import constant, operation, power, whole_exponent
from rna.formula.tree import CONSTANTS, Formula, walk

Function = Callable[[Any], Any]
_RING_OPERATIONS = CONSTANTS | {"symbol", "add", "sub", "neg", "mul"}


def scalar_function(formula: Formula, ring: Semiring, signed: bool = True) -> Function:
    """Return x ↦ formula(x) in the ring, or raise RingError if the formula has no meaning there.

    Residues are compared by their signed lift unless `signed` is false. Floats follow IEEE 754,
    so an undefined result is nan or infinite.

    >>> from rna.formula import parse
    >>> scalar_function(parse("x^3 + 1"), rings.IntegersMod(7))(3)
    0
    """
    coordinates = ring.coordinates
    if coordinates and isinstance(coordinates.base, rings.Reals) and not is_polynomial(formula):
        try:
            lowered = straight_line(lower(formula, ring))
        except NotLowerableError:
            return _build(formula, ring, signed)
        if not isinstance(ring, rings.Complexes):
            return lambda x: coordinates.element(
                tuple(map(float, lowered(np.array(coordinates.of(x), coordinates.base.dtype))))
            )
    return _build(formula, ring, signed)


def is_polynomial(formula: Formula) -> bool:
    """Whether the formula uses the ring's operations alone."""
    return all(map(_is_ring_operation, walk([formula])))


def _is_ring_operation(node: Formula) -> bool:
    exponent = whole_exponent(node)
    return node.op in _RING_OPERATIONS or (exponent is not None and exponent >= 0)


def _require_divisor(divisor: Formula, ring: Semiring) -> None:
    """Refuse a number that the ring's characteristic turns into zero."""
    is_number = divisor.op == "number" and divisor.value != 0
    if is_number and ring.characteristic and ring.eq(constant(divisor, ring), ring.zero):
        raise RingError(
            f"{divisor.value} is 0 in {ring}, so nothing can be divided by it. Sum in Integers()"
        )


def _build(root: Formula, ring: Semiring, signed: bool) -> Function:
    in_sympy = isinstance(ring, rings.Symbolic) and not ring.characteristic
    if in_sympy:
        from rna.formula.sympy_bridge import to_sympy

        return lambda x: to_sympy(root, {"x": x})

    def build(node: Formula) -> Function:
        if node.op == "symbol":
            return lambda x: x
        if node.op in CONSTANTS:
            value = constant(node, ring)
            return lambda _: value
        if node.op == "apply":
            raise RingError(f"the unspecified function {node.value} needs Symbolic()")
        if (exponent := whole_exponent(node)) is not None:
            base, raised = build(node.args[0]), power(ring)
            return lambda x: raised(base(x), exponent)
        first, *rest = map(build, node.args)
        # Branches are lazy, so that "1/x if x != 0 else 0" is defined everywhere.
        if node.op == "where":
            yes, no = rest
            return lambda x: yes(x) if first(x) else no(x)
        if not rest:
            unary = operation(node.op, ring, signed)
            return lambda x: unary(first(x))
        (second,) = rest
        if node.op == "and":
            return lambda x: first(x) and second(x)
        if node.op == "or":
            return lambda x: first(x) or second(x)
        binary = operation(node.op, ring, signed)
        if node.op in ("floordiv", "mod"):
            _require_divisor(node.args[1], ring)
        return lambda x: binary(first(x), second(x))

    return build(root)
