"""Activations given as Python callables."""

from collections.abc import Callable, Hashable
from typing import Any

from rings import Semiring
from rna.activations.base import Activation
from rna.engine import Rule


class Function(Activation):
    """A callable from elements to values that convert to the ring.

    It must be a function in the mathematical sense, since its values may be tabulated.
    """

    def __init__(self, function: Callable[[Any], Any], name: str | None = None) -> None:
        self.function = function
        self.name = name or str(getattr(function, "__name__", type(function).__name__))

    def rule(self, ring: Semiring) -> Rule:
        function, convert = self.function, ring.convert
        return Rule(self.name, lambda a: convert(function(a)), array_function=function)

    def _identity(self) -> tuple[Any, ...]:
        return (self.function,)

    def __hash__(self) -> int:
        return hash(self.function if isinstance(self.function, Hashable) else type(self.function))

    def __repr__(self) -> str:
        return self.name
