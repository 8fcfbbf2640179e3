"""An activation on codes: its outputs, and the net inputs that give one."""

from __future__ import annotations

from collections.abc import Callable
from functools import cached_property
from typing import Any

import numpy as np

import rings
from rna._base.arrays import Array, frozen
from rna._base.deadlines import check_deadline
from rna._base.errors import TimeLimitError
from rna._base.limits import MAX_SEARCHED_ELEMENTS
from rna.activations import Activation, Expression, Function, identity
from rna.engine import Rule
from rna.engine.kernels.fitting import UNDEFINED
from rna.engine.linear.summands import summands_of
from rna.formula import Formula, element, fold
from rna.formula.operations import constant
from rna.formula.tree import CONSTANTS
from rna.learning.fitting.codes import Codes
from rna.learning.fitting.roots import Roots, coefficients_of, roots_of

# Where roots cannot be worked out, whole net inputs are tried: these first, and more if none does.
_NEAR, _FAR = 32, 2048
_MOST_TRIED = 8


class Map:
    """It gives UNDEFINED where the activation fails."""

    def __init__(self, codes: Codes, activation: Activation, rule: Rule) -> None:
        self.codes, self.activation, self.rule = codes, activation, rule
        self.is_identity = isinstance(activation, Expression) and self.formula == identity.formula
        self.is_tabulated = 0 < codes.size <= MAX_SEARCHED_ELEMENTS
        self._tried: dict[int, dict[Any, list[Any]]] = {}
        self._images: dict[Codes, Map] = {}

    def over(self, codes: Codes, image: Callable[[Any], Any]) -> Map:
        """Return a polynomial's image in a quotient of the ring."""

        def visit(node: Formula, args: list[Formula]) -> Formula:
            if node.op in CONSTANTS:
                return element(image(constant(node, self.codes.ring)))
            if node.op == "pow":  # An exponent is a count, and no element.
                args[1] = node.args[1]
            return Formula(node.op, *args, value=node.value)

        if codes not in self._images:
            assert self.formula
            activation = Expression(fold([self.formula], visit)[0], name=str(self.activation))
            self._images[codes] = Map(codes, activation, activation.rule(codes.ring))
        return self._images[codes]

    @cached_property
    def formula(self) -> Formula | None:
        """Its whole meaning, if it is written or can be traced, and no alphabet limits it."""
        known: Activation | None = self.activation
        if isinstance(known, Function) and self.rule.array_function:
            known = known.traced(self.codes.ring)
        elif self.rule.lowered is None:
            return None
        return known.formula if isinstance(known, Expression) else None

    @cached_property
    def coefficients(self) -> list[Any] | None:
        """The elements cₖ, if it is Σ xᵏ·cₖ."""
        return coefficients_of(self.formula, self.codes.ring) if self.formula else None

    @cached_property
    def line(self) -> tuple[Any, Any] | None:
        """The codes c and e, if it is x·c + e but not the identity."""
        if self.is_identity or len(self.coefficients or ()) not in (1, 2):
            return None
        intercept, slope, *_ = *map(self.codes.code, self.coefficients or ()), self.codes.zero
        return slope, intercept

    @property
    def is_affine(self) -> bool:
        return self.is_identity or self.line is not None

    def at(self, a: Any) -> Any:
        check_deadline()
        try:
            return self.codes.code(self.rule.function(self.codes.element(a)))
        except (TimeLimitError, MemoryError):
            raise
        except Exception:  # As in a run, whatever an activation raises means that it is undefined.
            return UNDEFINED

    @cached_property
    def table(self) -> Array:
        return frozen(np.array([self.at(a) for a in range(self.codes.size)], np.int64))

    @cached_property
    @np.errstate(all="ignore")
    def is_partial(self) -> bool:
        """Whether it is known to fail somewhere."""
        if self.is_affine or not self.is_tabulated:
            return self.rule.keys is not None or self.at(self.codes.zero) == UNDEFINED
        return bool((self.table == UNDEFINED).any())

    @cached_property
    def may_fail(self) -> bool:
        if self.is_identity or (self.codes.size and self.coefficients):
            return False
        return self.is_partial or not self.is_tabulated

    def __call__(self, a: Array) -> Array:
        codes = self.codes
        if self.is_identity:
            return a
        if self.is_tabulated:
            return np.asarray(self.table[a])
        if codes.modulus and self.coefficients:
            total = codes.full(a.shape, self.coefficients[-1])
            for coefficient in reversed(self.coefficients[:-1]):
                total = codes.multiply_add(coefficient, total, a)
            return total
        at: Callable[[Any], Any] = self.at
        if codes.are_exact:
            at = {value: at(value) for value in set(a.ravel().tolist())}.__getitem__
        return np.asarray(np.frompyfunc(at, 1, 1)(a), codes.dtype)

    @cached_property
    def image(self) -> set[Any] | None:
        """Every output that it has, if those are known."""
        # At a symbol, even a threshold gives an expression.
        is_symbolic = any(isinstance(s, rings.Symbolic) for s, _ in summands_of(self.codes.ring))
        if self.is_identity or is_symbolic:
            return None
        if self.is_tabulated:
            return set(self.table.tolist())
        outputs = self.activation.finite_range(self.codes.ring)
        return None if outputs is None else set(map(self.codes.code, outputs))

    def preimages(self, y: Any) -> Roots:
        """Return net inputs that give an output. A `line` is left to the linear equations."""
        if self.is_affine:
            return Roots([y], True)
        if self.is_tabulated:
            return Roots(self._inverse.get(y, []), True)
        check_deadline()
        codes = self.codes
        roots = self.coefficients and roots_of(self.coefficients, codes.element(y), codes.ring)
        if roots:
            return roots._replace(found=list(map(codes.code, roots.found)))
        # Many an activation keeps some values, as relu does, or undoes itself, as 1/x does.
        found = [a for a in (y, self.at(y)) if a != UNDEFINED and self.at(a) == y]
        found += self._small_preimages(y, _NEAR)
        if not found and codes.ring.is_exact:
            found = self._small_preimages(y, _FAR)
        return Roots(list(dict.fromkeys(found))[:_MOST_TRIED], False)

    @cached_property
    def _inverse(self) -> dict[int, list[int]]:
        found: dict[int, list[int]] = {}
        for a, y in enumerate(self.table.tolist()):
            found.setdefault(y, []).append(a)
        return found

    def _small_preimages(self, y: Any, reach: int) -> list[Any]:
        if reach not in self._tried:
            found: dict[Any, list[Any]] = {}
            for a in [*map(self.codes.code, self.rule.keys or ()), *self.codes.small(reach)]:
                found.setdefault(self.at(a), []).append(a)
            self._tried[reach] = found
        return self._tried[reach].get(y, [])
