"""How tightly printed formulas bind, which plain text and LaTeX have in common."""

from collections.abc import Callable, Mapping

from rna.formula.tree import Formula


class Level:
    CHOICE, OR, AND, NOT, COMPARISON, SUM, PRODUCT, SIGN, POWER, ATOM = range(10)


Printed = tuple[str, int]
Wrap = Callable[[Printed, int], str]


def wrapper(opening: str, closing: str) -> Wrap:
    """Return a function that brackets whatever binds less tightly than a given level."""
    return lambda part, least: part[0] if part[1] >= least else opening + part[0] + closing


def comparison(
    node: Formula, args: list[Printed], signs: Mapping[str, tuple[str, str]], wrap: Wrap
) -> Printed:
    """Print a comparison with any number last. `signs` has each sign and its mirror image."""
    left, right = (wrap(arg, Level.SUM) for arg in args)
    sign, mirrored = signs[node.op]
    if node.args[0].op == "number" != node.args[1].op:
        return f"{right} {mirrored} {left}", Level.COMPARISON
    return f"{left} {sign} {right}", Level.COMPARISON
