"""Formulas as immutable trees that may share subtrees."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from typing import Any, TypeVar

T = TypeVar("T")

ANALYTIC = frozenset(
    {"exp", "log", "sqrt", "sin", "cos", "tan", "atan", "sinh", "cosh", "tanh", "sigmoid"}
)
COMPARISONS = frozenset({"lt", "le", "eq", "ne"})
CONDITIONS = COMPARISONS | {"and", "or", "not"}
# What needs an order, and is smooth only piece by piece.
ORDERED = CONDITIONS | {"abs", "min", "max", "floor", "floordiv", "mod"}
CONSTANTS = frozenset({"number", "element"})


class Formula:
    """An operation `op` applied to `args`.

    Leaves keep a `value`: a "symbol" its name, a "number" what was typed, which each ring reads in
    its own way, and an "element" a member of the ring. "apply" is an unspecified function, named
    by its value. Conditions appear only in other conditions and as the first argument of "where".
    """

    __slots__ = ("_hash", "args", "op", "value")

    def __init__(self, op: str, *args: Formula, value: Any = None) -> None:
        self.op, self.args, self.value = op, args, value
        self._hash = hash((op, args, value))

    def __hash__(self) -> int:
        return self._hash

    def __eq__(self, other: object) -> bool:
        if not isinstance(other, Formula) or self._hash != other._hash:
            return False
        return self is other or listing([self]) == listing([other])

    def __reduce__(self) -> tuple[Any, ...]:
        # The hash of a string differs between processes, so it must not travel.
        return from_listing, (listing([self])[0],)

    def __repr__(self) -> str:
        from rna.formula.text import to_text

        return f"Formula({to_text(self)!r})"


def symbol(name: str) -> Formula:
    return Formula("symbol", value=name)


def number(value: Any) -> Formula:
    return Formula("number", value=value)


def element(value: Any) -> Formula:
    return Formula("element", value=value)


X = symbol("x")


def walk(roots: Iterable[Formula]) -> Iterator[Formula]:
    """Yield each shared subtree once, after its arguments."""
    seen: set[int] = set()
    pending = [(root, False) for root in reversed(list(roots))]
    while pending:
        node, expanded = pending.pop()
        if expanded:
            yield node
        elif id(node) not in seen:
            seen.add(id(node))
            pending.append((node, True))
            pending.extend((arg, False) for arg in reversed(node.args))


def fold(roots: Sequence[Formula], visit: Callable[[Formula, list[T]], T]) -> list[T]:
    """Return the roots' results, where `visit` makes a node's result from its arguments'."""
    results: dict[int, T] = {}
    for node in walk(roots):
        results[id(node)] = visit(node, [results[id(arg)] for arg in node.args])
    return [results[id(root)] for root in roots]


def substitute(formula: Formula, replacements: Mapping[str, Formula]) -> Formula:
    """Replace symbols by formulas."""

    def visit(node: Formula, args: list[Formula]) -> Formula:
        if node.op == "symbol":
            return replacements.get(node.value, node)
        return Formula(node.op, *args, value=node.value)

    return fold([formula], visit)[0]


Line = tuple[str, tuple[int, ...], Any]
Listing = tuple[tuple[Line, ...], tuple[int, ...]]


def listing(roots: Sequence[Formula]) -> Listing:
    """Flatten formulas to lines (op, argument lines, value), and the lines of the roots.

    Equal subtrees get one line, however they were shared.
    """
    lines: dict[tuple[Line, type], int] = {}

    def visit(node: Formula, args: list[int]) -> int:
        return lines.setdefault(((node.op, tuple(args), node.value), type(node.value)), len(lines))

    results = fold(roots, visit)
    return tuple(line for line, _ in lines), tuple(results)


def from_listing(lines: Sequence[Line]) -> Formula:
    nodes: list[Formula] = []
    for op, args, value in lines:
        nodes.append(Formula(op, *(nodes[arg] for arg in args), value=value))
    return nodes[-1]


def outcomes(formula: Formula) -> list[Formula] | None:
    """Return the constants that the formula chooses among, or None if it may take other values."""

    def visit(node: Formula, args: list[list[Formula] | None]) -> list[Formula] | None:
        if node.op in CONSTANTS:
            return [node]
        if node.op in CONDITIONS:
            return []
        choices = [arg for arg in args if arg is not None]
        if node.op == "symbol" or len(choices) < len(args):
            return None
        if node.op == "where":
            return list(dict.fromkeys(choices[1] + choices[2]))
        combined: list[tuple[Formula, ...]] = [()]
        for choice in choices:
            combined = [(*chosen, last) for chosen in combined for last in choice]
            if len(combined) > 1024:
                return None
        return [Formula(node.op, *chosen, value=node.value) for chosen in combined]

    return fold([formula], visit)[0]
