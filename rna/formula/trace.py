"""The formula of a Python function, found by calling it on stand-ins that record what it does."""

from __future__ import annotations

import inspect
import math
import numbers
import types
from collections.abc import Callable, Iterable, Sequence
from contextlib import suppress
from fractions import Fraction
from typing import Any, NoReturn

import numpy as np
from numpy.lib.mixins import NDArrayOperatorsMixin

from rings import Semiring
from rna.formula.parse import parse
from rna.formula.tree import ANALYTIC, Formula, fold, number, substitute, symbol, walk

_MAX_BRANCHES = 64
_MAX_OPERATIONS = 600
_LISTED_ELEMENTS = 256
_MAGNITUDES: tuple[Any, ...] = (
    0,
    Fraction(1, 1024),
    Fraction(1, 8),
    Fraction(3, 4),
    1,
    2,
    Fraction(9, 2),
    12,
    40,
    300,
)
# What NumPy, SciPy and math call each function of a, b and c.
_MEANINGS = {
    **{name: f"{name}(a)" for name in (*ANALYTIC, "floor")},
    **{"add": "a + b", "subtract": "a - b", "multiply": "a*b", "divide": "a/b"},
    **{"negative": "-a", "positive": "a", "square": "a**2", "reciprocal": "1/a"},
    **{"floor_divide": "a//b", "remainder": "a % b", "power": "a**b", "pow": "a**b"},
    **{"less": "a < b", "less_equal": "a <= b", "greater": "a > b", "greater_equal": "a >= b"},
    **{"equal": "a == b", "not_equal": "a != b", "logical_not": "not a", "invert": "not a"},
    **dict.fromkeys(("logical_and", "bitwise_and"), "a and b"),
    **dict.fromkeys(("logical_or", "bitwise_or"), "a or b"),
    **{"absolute": "abs(a)", "fabs": "abs(a)", "sign": "(a > 0) - (a < 0)"},
    **{"maximum": "max(a, b)", "minimum": "min(a, b)", "clip": "min(max(a, b), c)"},
    **{"conjugate": "conj(a)", "real": "re(a)", "imag": "im(a)", "angle": "arg(a)"},
    **{"arctan": "atan(a)", "expit": "sigmoid(a)", "log1p": "log(1 + a)", "expm1": "exp(a) - 1"},
    "where": "b if a else c",
    "logaddexp": "a + log(1 + exp(b - a)) if a > b else b + log(1 + exp(a - b))",
}


class _Untraceable(BaseException):
    """Not an Exception, so that the function's own handlers cannot mistake it for a result."""


def _give_up(*_: Any, **__: Any) -> NoReturn:
    raise _Untraceable


class Traced(NDArrayOperatorsMixin):
    """A number that is only known as a formula. `decide` answers whenever Python branches on it."""

    def __init__(self, formula: Formula, decide: Callable[[Formula], bool]) -> None:
        self.formula, self.decide = formula, decide

    def through(self, meaning: Formula, **arguments: Any) -> Traced:
        """Return a formula's value, given its symbols' values."""
        values = {name: _value(argument) for name, argument in arguments.items()}
        return Traced(substitute(meaning, values), self.decide)

    def call(self, name: str, arguments: Sequence[Any], options: Any = None) -> Traced:
        if name not in _MEANINGS or options:
            _give_up()
        meaning = parse(_MEANINGS[name], "abc")
        names = sorted({node.value for node in walk([meaning]) if node.op == "symbol"})
        return self.through(meaning, **dict(zip(names, arguments, strict=True)))

    def __array_ufunc__(self, ufunc: Any, method: str, *inputs: Any, **options: Any) -> Traced:
        # `x += 1` names x as its output, but a number is only ever rebound.
        options.pop("out", None)
        return self.call(ufunc.__name__, inputs, options or method != "__call__")

    def __array_function__(self, function: Any, _: Any, inputs: Any, options: Any) -> Traced:
        return self.call(function.__name__, inputs, options)

    def __bool__(self) -> bool:
        return self.decide(Formula("ne", self.formula, number(0)))

    def conjugate(self) -> Traced:
        return self.call("conjugate", [self])

    real = property(lambda self: self.call("real", [self]))
    imag = property(lambda self: self.call("imag", [self]))
    __float__ = __complex__ = __int__ = __index__ = __array__ = __hash__ = _give_up


def _value(value: Any) -> Formula:
    if isinstance(value, Traced):
        return value.formula
    value = value.item() if isinstance(value, np.generic | np.ndarray) else value
    if not isinstance(value, numbers.Number):
        _give_up()
    return number(int(value) if isinstance(value, bool) else value)


def _followable(value: Any) -> Any:
    """Return the value with math's functions, which insist on floats, open to stand-ins."""
    if value is math:
        return types.SimpleNamespace(**{k: _followable(v) for k, v in vars(math).items()})
    if not (inspect.isbuiltin(value) and value.__module__ == "math"):
        return value

    def either(*arguments: Any) -> Any:
        traced = [argument for argument in arguments if isinstance(argument, Traced)]
        return traced[0].call(value.__name__, arguments) if traced else value(*arguments)

    return either


def _with_open_math(function: Any) -> Any:
    """Return a copy of a function that sees `_followable` globals. The original is untouched."""
    if not inspect.isfunction(function):
        return _followable(function)
    names = {name: _followable(value) for name, value in function.__globals__.items()}
    copy = types.FunctionType(
        function.__code__, names, None, function.__defaults__, function.__closure__
    )
    copy.__kwdefaults__ = function.__kwdefaults__
    return copy


def _tidied(condition: Formula) -> Formula:
    """Undo the detour of a comparison through the numbers 1 and 0."""
    test = condition.args[0]
    is_bit = test.op == "where" and test.args[1:] == (number(1), number(0))
    return test.args[0] if is_bit else condition


def trace(function: Callable[..., Any], symbols: Sequence[str] = ("x",)) -> Formula | None:
    """Return the formula that a function computes, or None if it cannot be followed.

    Every branch is taken in turn. A function that looks at its argument's type, or keeps state,
    may still do otherwise with numbers: compare the two before relying on the formula.

    >>> trace(lambda x: np.tanh(x) if x > 0 else x / 10)
    Formula('tanh(x) if x > 0 else x/10')
    """
    function, branches = _with_open_math(function), 0

    def explore(answers: list[bool]) -> Formula:
        """Follow the given answers, and beyond them both."""
        nonlocal branches
        asked: list[Formula] = []

        def decide(condition: Formula) -> bool:
            asked.append(_tidied(condition))
            if len(asked) > _MAX_BRANCHES:
                _give_up()
            return len(asked) > len(answers) or answers[len(asked) - 1]

        if (branches := branches + 1) > _MAX_BRANCHES:
            _give_up()
        found = _value(function(*(Traced(symbol(name), decide) for name in symbols)))
        for depth in reversed(range(len(answers), len(asked))):
            other = explore([*answers, *[True] * (depth - len(answers)), False])
            found = Formula("where", asked[depth], found, other)
        return found

    try:
        formula = explore([])
    except (Exception, _Untraceable):  # Whatever went wrong, it needs actual numbers.
        return None
    written_out = fold([formula], lambda _, sizes: 1 + sum(sizes))[0]
    return formula if written_out <= _MAX_OPERATIONS else None


def probes(formula: Formula, ring: Semiring) -> list[Any]:
    """Return elements at which to try a formula: all of a small ring, or else a spread of them."""
    if ring.size is not None and ring.size <= _LISTED_ELEMENTS:
        return list(ring.elements())
    # Branches tend to change at the formula's own constants.
    constants = [node.value for node in walk([formula]) if node.op == "number"]
    found = ring.sample(np.random.default_rng(0), 24)
    for size in (*_MAGNITUDES, *constants):
        with suppress(ValueError):
            found += [ring.convert(size), ring.convert(-size)]
    return found


def agrees(
    original: Callable[[Any], Any], traced: Callable[[Any], Any], at: Iterable[Any], ring: Semiring
) -> bool:
    """Whether the original has a value at some of the points, and `traced` the same at those."""
    compared = False
    for point in at:
        expected = None
        try:
            with np.errstate(all="ignore"):
                expected = ring.convert(original(point))
                if not ring.close(traced(point), expected):
                    return False
            compared = True
        except Exception:
            if expected is not None:
                return False
    return compared
