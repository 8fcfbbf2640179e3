"""A step of a finite network, taken on conditions instead of values.

A node's `Cases` say under which condition it holds each letter. What a condition is, a decision
diagram, a literal or a piece of text, is up to the `Logic`.
"""

from __future__ import annotations

import operator
from abc import ABC, abstractmethod
from collections.abc import Callable, Sequence
from functools import cached_property, partial, reduce
from typing import Any, NamedTuple

import numpy as np

from rna._base.arrays import Array
from rna._base.deadlines import check_deadline
from rna._base.errors import TooLargeError
from rna._base.limits import MAX_ENCODED_BITS, MAX_ENCODED_VALUES
from rna.dynamics.spaces import Letters
from rna.engine import Stages, definition
from rna.formula import Formula
from rna.network import Network, logic
from rna.network.partial_sums import Decision, decision_of

Cases = dict[Any, Any]
_ON_LEVELS: dict[str, Callable[[int, int], Any]] = {
    name: getattr(operator, name) for name in ("eq", "ne", "lt", "le", "add", "sub", "mul")
}


class Question(NamedTuple):
    """Asks for the states that a step takes to `target`, or without one for those of a period."""

    stages: Stages
    period: int = 1
    target: Array | None = None


class Logic(ABC):
    """A Boolean algebra."""

    true: Any
    false: Any

    @abstractmethod
    def both(self, a: Any, b: Any) -> Any: ...

    @abstractmethod
    def either(self, a: Any, b: Any) -> Any: ...

    @abstractmethod
    def negated(self, a: Any) -> Any: ...

    def same(self, a: Any, b: Any) -> Any:
        return self.either(self.both(a, b), self.negated(self.either(a, b)))

    def all_of(self, conditions: list[Any]) -> Any:
        return reduce(self.both, conditions, self.true)

    def agreements(self, first: Sequence[Cases], second: Sequence[Cases]) -> list[Any]:
        """Return conditions which together say that two states are equal."""
        return [
            self.same(a.get(letter, self.false), b.get(letter, self.false))
            for a, b in zip(first, second, strict=True)
            for letter in (list(a)[1:] if len(a) == 2 and b.keys() <= a.keys() else a)
        ]

    def include(self, cases: Cases, key: Any, condition: Any) -> None:
        cases[key] = self.either(cases[key], condition) if key in cases else condition

    def moved(self, cases: Cases, letters: list[Any], moves: list[tuple[int, ...]]) -> Cases:
        """Return the cases after a layer of a `Decision`, given its source's conditions."""
        following: Cases = {}
        for case, condition in cases.items():
            check_deadline()
            if len(set(moves[case])) == 1:
                self.include(following, moves[case][0], condition)
                continue
            leading: Cases = {}
            for target, letter in zip(moves[case], letters, strict=True):
                self.include(leading, target, letter)
            for target, letter in leading.items():
                self.include(following, target, self.both(condition, letter))
        return following


class Encoding:
    """A network whose nodes hold `letters`, which a step must not lead out of."""

    def __init__(self, net: Network, letters: Sequence[Letters]) -> None:
        ring = net.ring
        sizes = [(ring.size or 0) if own is None else len(own) for own in letters]
        self.widths = [(size - 1).bit_length() for size in sizes]
        if max(sizes, default=0) > MAX_ENCODED_VALUES or sum(self.widths) > MAX_ENCODED_BITS:
            raise TooLargeError(
                f"The solvers take up to {MAX_ENCODED_VALUES:,} values a node, and "
                f"{MAX_ENCODED_BITS:,} bits a state."
            )
        whole = list(ring.elements()) if None in letters else []
        self.net, self.letters = net, [whole if own is None else own for own in letters]
        self.rules = logic.rules_of(net)
        self._decisions: dict[int, Decision] = {}

    def states(self, ranks: Array) -> Array:
        """Return the states whose nodes have the letters of these ranks, by (state, node)."""
        letters, firsts = self._table
        return np.asarray(letters[ranks + firsts])

    @cached_property
    def _table(self) -> tuple[Array, Array]:
        firsts, table = dict[int, int](), list[Any]()
        for letters in self.letters:
            if id(letters) not in firsts:
                firsts[id(letters)] = len(table)
                table.extend(letters)
        starts = np.array([firsts[id(letters)] for letters in self.letters], np.intp)
        return self.net.ring.from_elements(table), starts

    def conditions(self, algebra: Logic, state: list[Cases], question: Question) -> list[Any]:
        """Return conditions which together say that the state answers the question."""
        stages, period, target = question
        path = [state]
        for _ in range(period):
            path.append(self.after(algebra, path[-1], stages))
        if target is not None:
            values = zip(path[-1], self.net.ring.to_elements(target), strict=True)
            return [cases.get(value, algebra.false) for cases, value in values]
        shorter = [time for time in range(1, period) if period % time == 0]
        early = (algebra.all_of(algebra.agreements(state, path[time])) for time in shorter)
        return [*algebra.agreements(state, path[-1]), *map(algebra.negated, early)]

    def after(self, algebra: Logic, state: list[Cases], stages: Stages) -> list[Cases]:
        """Return the cases of every node after one step."""
        state, neurons = list(state), [partial(self._output, algebra, v) for v in range(len(state))]
        definition.step(neurons, state, stages.order.tolist(), stages)
        return state

    def _output(self, algebra: Logic, node: int, state: Sequence[Cases]) -> Cases:
        check_deadline()
        if (rule := self.rules.get(node)) is not None:
            cases = _evaluated(algebra, rule, state)
            # Otherwise the expansion below finds out whether the stray level can occur.
            if all(map(self.letters[node].__contains__, cases)):
                return cases
        if node not in self._decisions:
            self._decisions[node] = decision_of(self.net, node, self.letters)
        layers, outputs = self._decisions[node]
        cases = {0: algebra.true}
        for source, moves in layers:
            held = [state[source].get(letter, algebra.false) for letter in self.letters[source]]
            cases = algebra.moved(cases, held, moves)
        return {outputs[case]: condition for case, condition in cases.items()}


def _evaluated(algebra: Logic, rule: Formula, state: Sequence[Cases]) -> Cases:
    """Return the levels of a logical rule. It recurses, as `fold` would take thrice as long."""
    both, either, negated, false = algebra.both, algebra.either, algebra.negated, algebra.false
    known: dict[int, Any] = {}

    def test(node: Formula) -> Any:
        op, args = node.op, node.args
        if op == "eq" and args[0].op == "symbol" and args[1].op == "number":
            return state[args[0].value].get(args[1].value, false)
        if op == "not":
            return negated(test(args[0]))
        if (found := known.get(id(node))) is None:
            if op == "and":
                found = both(test(args[0]), test(args[1]))
            elif op == "or":
                found = either(test(args[0]), test(args[1]))
            else:
                found = paired(node).get(True, false)
            known[id(node)] = found
        return found

    def paired(node: Formula) -> Cases:
        cases: Cases = {}
        left, right = map(level, node.args)
        for a, first in left.items():
            check_deadline()
            for b, second in right.items():
                algebra.include(cases, _ON_LEVELS[node.op](a, b), both(first, second))
        return cases

    def chosen(node: Formula) -> Cases:
        holds, (yes, no) = test(node.args[0]), node.args[1:]
        if yes.op == no.op == "number" and yes.value != no.value:
            return {yes.value: holds, no.value: negated(holds)}
        cases: Cases = {}
        for guard, branch in ((holds, yes), (negated(holds), no)):
            for value, condition in level(branch).items():
                algebra.include(cases, value, both(guard, condition))
        return cases

    def level(node: Formula) -> Cases:
        if not node.args:
            return state[node.value] if node.op == "symbol" else {node.value: algebra.true}
        if id(node) not in known:
            known[id(node)] = chosen(node) if node.op == "where" else paired(node)
        cases: Cases = known[id(node)]
        return cases

    return level(rule)
