"""Formulas over a ring without coordinates, built from the few operations a machine has."""

from collections.abc import Mapping

import numpy as np

import rings
from rings import Semiring
from rings.base import repeat
from rna.formula.operations import constant, operation, whole_exponent
from rna.formula.tree import CONDITIONS, CONSTANTS, Formula, element, fold


class NotLowerableError(Exception):
    """The formula has a meaning, but only the interpreter can work it out."""


class Scalars:
    """Builds lowered formulas: constants are elements, and those that can be are folded."""

    def __init__(self, ring: Semiring, signed: bool = True) -> None:
        self.ring, self.signed = ring, signed
        self.zero, self.one = element(ring.zero), element(ring.one)
        self._residues = isinstance(ring, rings.IntegersMod)

    def lower(self, formula: Formula, values: Mapping[str, Formula]) -> Formula:
        """Lower a formula whose symbols stand for formulas that are lowered already."""

        # An exponent is a count, which the ring need not hold: constants convert only when used.
        def ready(arg: Formula) -> Formula:
            return element(constant(arg, self.ring)) if arg.op in CONSTANTS else arg

        def visit(node: Formula, args: list[Formula]) -> Formula:
            if not args:
                return values[node.value] if node.op == "symbol" else node
            if (exponent := whole_exponent(node)) is not None:
                return self.power(ready(args[0]), exponent)
            return self.apply(node.op, *map(ready, args))

        return ready(fold([formula], visit)[0])

    def power(self, base: Formula, exponent: int) -> Formula:
        if exponent < 0:
            return self.apply("div", self.one, self.power(base, -exponent))
        return repeat(self.mul, base, exponent) if exponent else self.one

    def add(self, a: Formula, b: Formula) -> Formula:
        return self.apply("add", a, b)

    def mul(self, a: Formula, b: Formula) -> Formula:
        return self.apply("mul", a, b)

    def apply(self, op: str, *args: Formula) -> Formula:
        if op == "apply":
            raise NotLowerableError
        if op not in CONDITIONS and all(arg.op == "element" for arg in args):
            try:
                with np.errstate(all="ignore"):
                    value = operation(op, self.ring, self.signed)(*(arg.value for arg in args))
                return element(self.ring.convert(value))
            except (ArithmeticError, rings.RingError):
                raise NotLowerableError from None
        if (simpler := self._simplified(op, args)) is not None:
            return simpler
        if op in ("div", "pow") and self.ring.size is not None:
            if op == "pow" or args[1].op != "element":
                raise NotLowerableError
            return self.mul(args[0], self.apply("div", self.one, args[1]))
        if self._residues and op in ("lt", "le", "min", "max", "abs"):
            return self._through_lift(op, *args)
        return Formula(op, *args)

    def _simplified(self, op: str, args: tuple[Formula, ...]) -> Formula | None:
        first, last = args[0], args[-1]
        if op in ("conj", "re") or (op == "floor" and self.ring.size is not None):
            return first
        if op == "im" or (op == "mul" and self.zero in args):
            return self.zero
        if op == "arg":
            return Formula("atan2", self.zero, first)
        if op == "where" and args[1] == last:
            return last
        neutral = {"add": self.zero, "sub": self.zero, "mul": self.one, "div": self.one}.get(op)
        if last == neutral:
            return first
        if first == neutral and op in ("add", "mul"):
            return last
        if op == "mul" and isinstance(self.ring, rings.Ring):
            minus_one = element(self.ring.neg(self.ring.one))
            if minus_one in args:
                return self.apply("neg", last if first == minus_one else first)
        return None

    def _through_lift(self, op: str, a: Formula, b: Formula | None = None) -> Formula:
        if b is None:
            return Formula("where", self.apply("lt", a, self.zero), self.apply("neg", a), a)
        if op in ("min", "max"):
            return Formula("where", self.apply("lt", a, b), *((a, b) if op == "min" else (b, a)))
        # Adding ⌊n/2⌋ puts the signed lifts in the order of the residues themselves.
        shift = element((self.ring.size or 0) // 2 if self.signed else 0)
        return Formula(op, self.add(a, shift), self.add(b, shift))
