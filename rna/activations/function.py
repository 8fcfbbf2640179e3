"""Activations given as Python callables."""

import sys
from collections.abc import Callable, Hashable
from typing import Any

from rings import RingError, Semiring
from rna._base.errors import NetworkError
from rna.activations.base import Activation
from rna.activations.expression import Expression
from rna.engine import Rule
from rna.engine.elementwise import on_one
from rna.formula import Formula
from rna.formula.trace import agrees, probes, trace


class Function(Activation):
    """A callable from elements to values that convert to the ring.

    It must be a function in the mathematical sense, since its values may be tabulated. To learn,
    it needs a `derivative`, a callable or a formula in x, unless its own formula can be `traced`.

    >>> import rings
    >>> Function(lambda x: max(x, 0) ** 2).traced(rings.Reals())
    0 if x < 0 else x**2
    """

    def __init__(
        self,
        function: Callable[[Any], Any],
        name: str | None = None,
        *,
        derivative: Callable[[Any], Any] | str | None = None,
    ) -> None:
        if not (callable(function) and (name is None or isinstance(name, str))):
            raise NetworkError("Give a callable, as in Function(f) or Function(f, derivative=g).")
        self.function = function
        self.name = name or str(getattr(function, "__name__", type(function).__name__))
        self.derivative = None if derivative is None else _as_derivative(derivative)

    def rule(self, ring: Semiring) -> Rule:
        function, convert = self.function, ring.convert
        return Rule(self.name, lambda a: convert(on_one(function, a)), array_function=function)

    def traced(self, ring: Semiring) -> Expression | None:
        """Return its formula, if that can be followed and gives the same values in the ring."""
        if (formula := trace(self.function) or _through_sympy(self.function)) is None:
            return None
        try:
            meaning = (found := Expression(formula)).rule(ring).function
        except RingError:
            return None
        return found if agrees(self.function, meaning, probes(formula, ring), ring) else None

    def _identity(self) -> tuple[Any, ...]:
        return self.function, self.derivative

    def __hash__(self) -> int:
        return hash(self.function if isinstance(self.function, Hashable) else type(self.function))

    def __repr__(self) -> str:
        return self.name


def _through_sympy(function: Callable[[Any], Any]) -> Formula | None:
    """Follow a function that calls SymPy's own, which take no stand-in but a symbol."""
    if "sympy" not in sys.modules:
        return None
    from rna.formula.sympy_bridge import read_sympy

    x = sys.modules["sympy"].Dummy()
    try:
        return read_sympy(function(x), x)
    except Exception:  # Any failure only means that it needs numbers.
        return None


def _as_derivative(given: Any) -> Activation:
    if isinstance(given, str):
        return Expression(given)
    if not callable(given):
        raise NetworkError(f"derivative is a callable or a formula in x, not {given!r:.60}.")
    return given if isinstance(given, Activation) else Function(given)
