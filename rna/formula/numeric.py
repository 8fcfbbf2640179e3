"""What each operation means on NumPy floats and complex numbers."""

from collections.abc import Callable, Mapping, Sequence
from typing import Any

import numpy as np

from rna.formula.tree import CONSTANTS, Formula, listing


def _sigmoid(x: Any) -> Any:
    return 1 / (1 + np.exp(-x))


NUMPY_OPERATIONS: dict[str, Callable[..., Any]] = {
    "add": np.add,
    "sub": np.subtract,
    "mul": np.multiply,
    "div": np.divide,
    "neg": np.negative,
    "pow": np.power,
    "floordiv": np.floor_divide,
    "mod": np.mod,
    "floor": np.floor,
    "abs": np.abs,
    "min": np.minimum,
    "max": np.maximum,
    "exp": np.exp,
    "log": np.log,
    "sqrt": np.sqrt,
    "sin": np.sin,
    "cos": np.cos,
    "tan": np.tan,
    "atan": np.arctan,
    "atan2": np.arctan2,
    "sinh": np.sinh,
    "cosh": np.cosh,
    "tanh": np.tanh,
    "sigmoid": _sigmoid,
    "conj": np.conjugate,
    "re": np.real,
    "im": np.imag,
    "arg": np.angle,
    "lt": np.less,
    "le": np.less_equal,
    "eq": np.equal,
    "ne": np.not_equal,
    "and": np.logical_and,
    "or": np.logical_or,
    "not": np.logical_not,
    "where": np.where,
}


def straight_line(
    formulas: Sequence[Formula], operations: Mapping[str, Callable[..., Any]] = NUMPY_OPERATIONS
) -> Callable[[Any], list[Any]]:
    """Return the function that takes coordinates x0, x1, ... to the lowered formulas' values.

    Both branches of a choice are computed, so it serves arrays as well as scalars.
    """
    lines, roots = listing(formulas)
    constants = [value if op in CONSTANTS else None for op, _, value in lines]
    inputs = [(i, int(name[1:])) for i, (op, _, name) in enumerate(lines) if op == "symbol"]
    steps = [(i, operations[op], args) for i, (op, args, _) in enumerate(lines) if args]

    def evaluate(coordinates: Any) -> list[Any]:
        values = constants.copy()
        for line, coordinate in inputs:
            values[line] = coordinates[coordinate]
        for line, operation, args in steps:
            values[line] = operation(*[values[arg] for arg in args])
        return [values[root] for root in roots]

    return evaluate
