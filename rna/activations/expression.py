"""Activations that are formulas, the classical ones among them."""

from __future__ import annotations

import copy
from typing import Any, Literal

import numpy as np

from rings import Semiring
from rna._base.errors import FormulaError
from rna._base.limits import require_choice
from rna.activations.base import Activation
from rna.engine import Rule
from rna.formula import Formula, X, element, lower, number, parse, scalar_function, to_text
from rna.formula.parse import DEFINITIONS
from rna.formula.trace import Traced
from rna.formula.tree import outcomes, substitute

Lift = Literal["signed", "unsigned"]


class Expression(Activation):
    """A formula in x, whose + and * are the ring's. Other symbols are given as parameters.

    Comparisons read a residue mod n as −⌊n/2⌋ … ⌈n/2⌉−1, or as 0 … n−1 if `lift` is "unsigned".

    >>> Expression("a*x^2 + 1", a=3)(2)
    13
    """

    def __init__(
        self,
        formula: str | Formula,
        *,
        lift: Lift = "signed",
        name: str | None = None,
        **parameters: Any,
    ) -> None:
        if not isinstance(formula, str | Formula):
            raise FormulaError(f"Expected the text of a formula in x, not {formula!r:.60}.")
        if X.value in parameters:
            raise FormulaError("x is the net input, and cannot be a parameter. Use another letter.")
        self.template = parse(formula, ("x", *parameters)) if isinstance(formula, str) else formula
        self.name, self.lift = name, _checked_lift(lift)
        self.parameters = {key: hashable(value) for key, value in parameters.items()}

    @property
    def formula(self) -> Formula:
        """The formula, with the parameters' values in place."""
        values = {key: element(value) for key, value in self.parameters.items()}
        return substitute(self.template, values) if values else self.template

    def __call__(self, x: Any = None, ring: Semiring | str | None = None, **options: Any) -> Any:
        if isinstance(x, Traced) and not options:
            return x.through(self.formula, x=x)
        return super().__call__(x, ring, **options)

    def with_options(self, **options: Any) -> Expression:
        variant = copy.copy(self)
        variant.lift = _checked_lift(options.pop("lift", self.lift))
        if unknown := {key: None for key in options if key not in self.parameters}:
            super().with_options(**unknown)
        variant.parameters = self.parameters | {k: hashable(v) for k, v in options.items()}
        return variant

    def rule(self, ring: Semiring) -> Rule:
        formula, signed = self.formula, self.lift == "signed"
        function = scalar_function(formula, ring, signed)

        def checked(a: Any) -> Any:
            # Floats report an undefined result as nan or an infinity, which are not elements.
            y = function(a)
            try:
                return ring.convert(y)
            except ValueError:
                raise ArithmeticError(
                    f"it gives {y}, which is not in {ring}. Keep net inputs where the activation "
                    "is defined and finite, or use an exact ring"
                ) from None

        meaning = function if ring.is_exact else checked
        return Rule(str(self), meaning, lambda: lower(formula, ring, signed))

    def finite_range(self, ring: Semiring) -> list[Any] | None:
        if (choices := outcomes(self.formula)) is None:
            return None
        signed = self.lift == "signed"
        with np.errstate(all="ignore"):
            values = [scalar_function(choice, ring, signed)(ring.zero) for choice in choices]
        return list(dict.fromkeys(values))

    def _identity(self) -> tuple[Any, ...]:
        return self.template, self.lift, tuple(self.parameters.items())

    def __repr__(self) -> str:
        options = [f"{key}={value}" for key, value in self.parameters.items()]
        options += ["lift='unsigned'"] * (self.lift == "unsigned")
        if self.name is None:
            return ", ".join([to_text(self.template), *options])
        return f"{self.name}({', '.join(options)})" if options else self.name


def _checked_lift(lift: Lift) -> Lift:
    require_choice(lift, "lift", ("signed", "unsigned"))
    return lift


def hashable(value: Any) -> Any:
    value = value.tolist() if isinstance(value, np.ndarray | np.generic) else value
    return tuple(map(hashable, value)) if isinstance(value, list | tuple) else value


class _Step(Expression):
    """1 above a threshold, `below` under it, and `at_zero` exactly at it."""

    below: int

    def __init__(self, *, at_zero: Any = 1, threshold: Any = 0, lift: Lift = "signed") -> None:
        self.at_zero, self.threshold = hashable(at_zero), hashable(threshold)
        edge, low, high = number(self.threshold), number(self.below), number(1)
        if at_zero == 1:
            formula = Formula("where", Formula("le", edge, X), high, low)
        else:
            if at_zero != self.below:
                low = Formula("where", Formula("lt", X, edge), low, number(self.at_zero))
            formula = Formula("where", Formula("lt", edge, X), high, low)
        super().__init__(formula, lift=lift, name=type(self).__name__.lower())

    def _options(self) -> dict[str, Any]:
        return {"at_zero": self.at_zero, "threshold": self.threshold, "lift": self.lift}

    def with_options(self, **options: Any) -> Expression:
        if unknown := {key: None for key in options if key not in self._options()}:
            super().with_options(**unknown)
        return type(self)(**self._options() | options)

    def __repr__(self) -> str:
        usual = {"at_zero": 1, "threshold": 0, "lift": "signed"}
        changed = [f"{k}={v!r}" for k, v in self._options().items() if v != usual[k]]
        return f"{self.name}({', '.join(changed)})" if changed else str(self.name)


class Heaviside(_Step):
    """1 for x ≥ 0, else 0."""

    below = 0


class Sign(_Step):
    """1 for x ≥ 0, else −1."""

    below = -1


def power(exponent: int) -> Expression:
    """x ↦ xᵏ. A negative k needs x to be a unit."""
    return Expression(Formula("pow", X, number(hashable(exponent))))


identity = Expression("x", name="identity")
heaviside = Heaviside()
sign = Sign()
ramp = Expression(DEFINITIONS["ramp"], name="ramp")
relu = Expression(DEFINITIONS["relu"], name="relu")
sigmoid = Expression("sigmoid(x)", name="sigmoid")
tanh = Expression("tanh(x)", name="tanh")
# Zero goes to zero, as in the S-box of AES, so that a field is permuted.
inverse = Expression("1/x if x != 0 else 0", name="inverse")

BUILT_IN = {str(f): f for f in (identity, heaviside, sign, ramp, relu, sigmoid, tanh, inverse)}
