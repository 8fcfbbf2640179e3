"""Losses, optimisers and an algebra's products, each written once as formulas in x0, x1, ...

The variants of the sweep evaluate them on numbers or on arrays, or compile them.
"""

from __future__ import annotations

from collections.abc import Callable, Sequence
from functools import lru_cache
from operator import itemgetter
from typing import Any, NamedTuple

import numpy as np

from rings import RingError, Semiring
from rings.coordinates import scalars_of
from rna.engine.lowering import dimension_of
from rna.formula import Formula, element, parse, substitute
from rna.formula.differentiate import differentiate, in_ring
from rna.formula.lower import coordinate
from rna.formula.numeric import straight_line
from rna.formula.operations import operation
from rna.formula.scalars import Scalars
from rna.formula.tree import walk

Formulas = tuple[Formula, ...]
Evaluator = Callable[[Sequence[Any]], list[Any]]

# In the order of the places in rna.engine.kernels.descent.
SETTINGS = ("rate", "momentum", "smoothing", "epsilon", "decay", "mass1", "mass2", "step", "scale")
_MEAN = "(momentum*m + (1 - momentum)*g)"
_SQUARE = "(smoothing*s + (1 - smoothing)*g*g)"
# The new parameter w, then its new moments m and s, given its derivative g.
_UPDATES = {
    "plain": ("w - rate*g",),
    "momentum": ("w + (momentum*m - rate*g)", "momentum*m - rate*g"),
    "adam": (f"w - step*{_MEAN}/(sqrt(scale*{_SQUARE}) + epsilon)", _MEAN, _SQUARE),
}


def numbered(formula: Formula | str, names: Sequence[str], base: Semiring) -> Formula:
    """Return a formula over `base`, with x0, x1, ... for the named symbols."""
    formula = parse(formula, names) if isinstance(formula, str) else formula
    return in_ring(substitute(formula, {name: coordinate(i) for i, name in enumerate(names)}), base)


class Curve(NamedTuple):
    """An activation's coordinates, in those of a; and those of ∂E/∂a, in a, y and ∂E/∂y.

    Python functions of the coordinates may stand in for formulas, but cannot be compiled.
    """

    value: Formulas | Evaluator
    slope: Formulas | Evaluator

    def evaluators(self, base: Semiring) -> list[Evaluator]:
        parts = self.value, self.slope
        return [part if callable(part) else evaluator(part, base) for part in parts]


class Optimiser(NamedTuple):
    """A rule of _UPDATES. If it `decays`, each parameter w adds decay·w to its own derivative."""

    name: str
    decays: bool = False

    @property
    def moments(self) -> int:
        return len(_UPDATES[self.name]) - 1


@lru_cache(maxsize=64)
def update_formulas(optimiser: Optimiser, base: Semiring) -> Formulas:
    """Return the new w and moments, in w, the moments, g, and then the settings."""
    names = (*"wms"[: 1 + optimiser.moments], "g", *SETTINGS)
    pulled = {"g": parse("g + decay*w" if optimiser.decays else "g", names)}
    texts = _UPDATES[optimiser.name]
    return tuple(numbered(substitute(parse(text, names), pulled), names, base) for text in texts)


class Loss(NamedTuple):
    """One output coordinate's share of E, and its derivative by y, in y, its target and a level.

    With `softmax`, the level is log Σ exp y over the outputs, and the derivative holds it fixed:
    the rest of ∂E/∂y is then −exp(y − level) times the sum of these derivatives.
    """

    value: Formula
    slope: Formula
    softmax: bool


CROSS_ENTROPY = parse("-d*log(y)", ("y", "d"))
SQUARED_ERROR = parse("(y - d)**2/2", ("y", "d"))
_LOSS_NAMES = ("y", "d", "level")


@lru_cache(maxsize=64)
def lowered_loss(formula: Formula, softmax: bool, base: Semiring) -> Loss:
    """Return the loss of a formula in y and d; with `softmax`, y stands for a probability."""
    if softmax and formula == CROSS_ENTROPY:
        formula = parse("d*(level - y)", _LOSS_NAMES)  # Finite where the probability underflows.
    elif softmax:
        formula = substitute(formula, {"y": parse("exp(y - level)", _LOSS_NAMES)})
    slope = parse("y - d", _LOSS_NAMES) if formula == SQUARED_ERROR else differentiate(formula, "y")
    return Loss(numbered(formula, _LOSS_NAMES, base), numbered(slope, _LOSS_NAMES, base), softmax)


class Products(NamedTuple):
    """total + w·y, and its derivatives by y and by w, each in three values of d coordinates."""

    product: Formulas  # (total, w, y)
    by_source: Formulas  # (total, g, w)
    by_weight: Formulas  # (total, g, y)


@lru_cache(maxsize=64)
def products(ring: Semiring) -> Products:
    """All three contract one table: (w·y)ₖ = Σ table[i, j, k] wᵢ yⱼ."""
    coordinates = ring.coordinates
    base = Scalars(scalars_of(ring))
    constants = coordinates.constants if coordinates else [(0, 0, 0, ring.one)]
    d = dimension_of(ring)

    def contraction(*axes: int) -> Formulas:
        totals = [coordinate(k) for k in range(d)]
        for k, p, q, value in sorted(map(itemgetter(*axes, 3), constants)):
            factor = base.mul(element(value), coordinate(d + p))
            totals[k] = base.add(totals[k], base.mul(factor, coordinate(2 * d + q)))
        return tuple(totals)

    return Products(contraction(2, 0, 1), contraction(1, 2, 0), contraction(0, 2, 1))


@lru_cache(maxsize=1024)
def evaluator(formulas: Formulas, base: Semiring) -> Evaluator:
    """Return the formulas as a function of numbers, or over floats also of arrays.

    An undefined result is NaN, which is harmless in a branch that is not taken.
    """
    if not base.is_exact:
        return straight_line(formulas)
    used = {node.op for node in walk(formulas) if node.args} - {"where"}
    operations = {op: _total(operation(op, base)) for op in used}
    return straight_line(formulas, operations | {"where": lambda c, yes, no: yes if c else no})


def _total(function: Callable[..., Any]) -> Callable[..., Any]:
    def defined_everywhere(*args: Any) -> Any:
        try:
            return np.nan if any(arg is np.nan for arg in args) else function(*args)
        except (ZeroDivisionError, RingError):
            return np.nan

    return defined_everywhere
