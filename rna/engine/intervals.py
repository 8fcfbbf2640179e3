"""Proves how large an integer formula can get, so that a machine type can be trusted."""

from collections.abc import Sequence

from rna.engine.circuit import UnrepresentableError
from rna.formula.tree import CONDITIONS, Formula, fold

Interval = tuple[int, int]
_BEYOND_MACHINES = 2**70


def bounds(formulas: Sequence[Formula], limit: int) -> tuple[int, int]:
    """Bound the results, and every value on the way, when no input exceeds `limit` in size."""
    peak = limit

    def visit(node: Formula, args: list[Interval]) -> Interval:
        nonlocal peak
        low, high = (-limit, limit) if node.op == "symbol" else _interval(node, args)
        peak = max(peak, -low, high)
        return max(low, -_BEYOND_MACHINES), min(high, _BEYOND_MACHINES)

    results = fold(formulas, visit)
    return max(max(-low, high) for low, high in results), peak


def _interval(node: Formula, args: list[Interval]) -> Interval:
    if node.op == "element":
        return node.value, node.value
    if node.op in CONDITIONS:
        return 0, 1
    (a, b), (c, d) = args[-2:] if len(args) > 1 else args * 2
    match node.op:
        case "add":
            return a + c, b + d
        case "sub":
            return a - d, b - c
        case "neg":
            return -b, -a
        case "mul":
            return min(a * c, a * d, b * c, b * d), max(a * c, a * d, b * c, b * d)
        case "abs":
            return 0, max(-a, b)
        case "floor":
            return a, b
        case "min":
            return min(a, c), min(b, d)
        case "max":
            return max(a, c), max(b, d)
        case "where":
            return min(a, c), max(b, d)
        case "floordiv" if node.args[1].op == "element" and c > 0:
            return a // c, b // c
        case "mod" if node.args[1].op == "element" and c > 0:
            return 0, c - 1
    raise UnrepresentableError(f"{node.op} has no machine form over the integers")
