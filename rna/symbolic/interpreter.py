"""Gives formulas a value of some kind, following definitions and visiting shared parts once."""

from __future__ import annotations

from abc import ABC, abstractmethod
from collections.abc import Callable, Sequence
from typing import Generic, TypeVar

from rna._base.deadlines import check_deadline
from rna.formula import Formula
from rna.symbolic.model import Quantity

T = TypeVar("T")
Definitions = Callable[[Quantity], Formula | None]


class Interpreter(ABC, Generic[T]):
    """A sum or a product may come with many arguments, and a defined symbol comes with one."""

    def __init__(self, definition: Definitions) -> None:
        self.definition = definition
        # Holding the formula keeps its id from being reused.
        self.known: dict[int, tuple[Formula, T]] = {}

    @abstractmethod
    def apply(self, node: Formula, args: list[T]) -> T:
        """Return a node's value, given its arguments'."""

    def value(self, root: Formula) -> T:
        known = self.known
        pending: list[tuple[Formula, Sequence[Formula] | None]] = [(root, None)]
        while pending:
            node, args = pending.pop()
            if args is not None:
                known[id(node)] = node, self.apply(node, [known[id(arg)][1] for arg in args])
                if not len(known) % 256:
                    check_deadline()
            elif id(node) not in known:
                pending.append((node, args := self._arguments(node)))
                pending += [(arg, None) for arg in reversed(args) if id(arg) not in known]
        return known[id(root)][1]

    def _arguments(self, node: Formula) -> Sequence[Formula]:
        op = node.op
        if op == "symbol":
            return () if (definition := self.definition(node.value)) is None else (definition,)
        if op not in ("add", "mul"):
            return node.args
        later = []
        while node.op == op and id(node) not in self.known:
            node, last = node.args
            later.append(last)
        return [node, *reversed(later)]
