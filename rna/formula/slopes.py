"""The derivative of each analytic function, in its argument a and its value y."""

from rna.formula.parse import parse
from rna.formula.tree import Formula, substitute

# Stated through y where the mechanical derivative would overflow.
_SLOPES = {
    "exp": "y",
    "log": "1/a",
    "sqrt": "1/(2*y)",
    "sin": "cos(a)",
    "cos": "-sin(a)",
    "tan": "1 + y**2",
    "atan": "1/(1 + a**2)",
    "sinh": "cosh(a)",
    "cosh": "sinh(a)",
    "tanh": "1 - y**2",
    "sigmoid": "y*(1 - y)",
}


def slope(op: str, a: Formula, y: Formula) -> Formula:
    """Return f'(a), where f is the function named `op` and y = f(a)."""
    return substitute(parse(_SLOPES[op], ("a", "y")), {"a": a, "y": y})
