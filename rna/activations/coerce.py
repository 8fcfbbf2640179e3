"""Whatever a user offers as an activation, as an Activation."""

from typing import Any

from rna._base.errors import FormulaError, NetworkError
from rna.activations.base import Activation
from rna.activations.expression import BUILT_IN, Expression
from rna.activations.function import Function


def as_activation(value: Any) -> Activation:
    """Read a built-in's name, a formula in x, a SymPy expression or a callable."""
    if isinstance(value, Activation):
        return value
    if isinstance(value, str) and value.strip().lower() == "softmax":
        raise NetworkError(
            "Softmax couples the outputs, so it is no node's activation. Give a Multilayer "
            "readout='softmax'."
        )
    if isinstance(value, str):
        return BUILT_IN.get(value.strip().lower()) or Expression(value)
    if isinstance(value, type) and issubclass(value, Activation):
        raise NetworkError(f"{value.__name__} is a class of activations. Call it to make one.")
    if any(str(kind.__module__).startswith("sympy.") for kind in type(value).__mro__):
        from rna.formula.sympy_bridge import as_lambda, read_sympy

        function = as_lambda(value)
        try:
            return Expression(read_sympy(function.expr, *function.variables))
        except FormulaError:  # It uses a function that only SymPy can evaluate.
            return Function(function, name=str(function.expr))
    if callable(value):
        return Function(value)
    raise NetworkError(
        f"{value!r:.60} is not an activation. Give one from rna.activations, a formula in x, a "
        "SymPy expression or a callable; wrap a list of outputs in activations.Table."
    )
