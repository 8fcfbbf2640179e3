"""Where a printed formula needs brackets, which plain text and LaTeX have in common."""

from collections.abc import Mapping, Sequence
from typing import NamedTuple

from rna.formula.tree import Formula


class Level:
    CHOICE, OR, AND, NOT, COMPARISON, SUM, PRODUCT, SIGN, POWER, ATOM = range(10)


# A text, and how tightly it binds.
Printed = tuple[str, int]

_MIRRORED = {"lt": "gt", "le": "ge", "eq": "eq", "ne": "ne"}


class Form(NamedTuple):
    """A template with a %s for each operand, its level, and the level that each operand needs."""

    template: str
    level: int
    operands: tuple[int, ...]

    def filled(self, args: Sequence[Printed], brackets: str) -> Printed:
        pairs = zip(args, self.operands, strict=True)
        texts = (text if level >= least else brackets % text for (text, level), least in pairs)
        return self.template % tuple(texts), self.level


def comparisons(signs: Mapping[str, str]) -> dict[str, Form]:
    sides = Level.SUM, Level.SUM
    return {op: Form(f"%s {sign} %s", Level.COMPARISON, sides) for op, sign in signs.items()}


def as_written(node: Formula, args: list[Printed]) -> tuple[str, list[Printed]]:
    """Return an operation as it is read: x > 0 for 0 < x, and a value before its condition."""
    if node.op in _MIRRORED and node.args[0].op == "number" != node.args[1].op:
        return _MIRRORED[node.op], args[::-1]
    return node.op, [args[1], args[0], args[2]] if node.op == "where" else args
