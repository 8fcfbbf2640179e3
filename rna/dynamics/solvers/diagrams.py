"""Sets of states as binary decision diagrams (AEON's), which count without listing."""

from __future__ import annotations

import heapq
import sys
from collections.abc import Callable
from functools import lru_cache
from typing import Any

from rna._base.deadlines import check_deadline
from rna._base.errors import TooLargeError
from rna._base.extras import require
from rna.dynamics.listings import Listing
from rna.dynamics.solvers.encoding import Cases, Encoding, Logic, Question
from rna.dynamics.solvers.layout import Layout
from rna.engine import Stages

_AEON = "biodivine_aeon"
# Below so many bits any order will do, and below so many nodes any growth.
_WORTH_REORDERING = 40
_SMALL_DIAGRAM = 200
_GROWTH, _IMPATIENCE = 1.1, 0.02
# All the diagrams of a search may together have so many times the nodes of the largest.
_TOTAL_WORK = 64


@lru_cache(maxsize=16)
def _variables(count: int, _loaded: object) -> tuple[Any, list[list[Any]]]:
    """Return a set of variables, and for each the diagrams that say it is off and on.

    They are kept for the module that is loaded, as asking for it takes a tenth of a small search.
    """
    variables = require(_AEON, "solvers").BddVariableSet(count)
    bits = variables.variable_ids()
    return variables, [[variables.mk_literal(bit, on) for on in (False, True)] for bit in bits]


class Diagrams(Logic):
    """Diagrams of at most `limit` nodes. AEON reports a larger one as an InterruptedError."""

    def __init__(self, bits: int, limit: int) -> None:
        self.variables, self._literals = _variables(bits, sys.modules.get(_AEON))
        self.limit, self._spare = limit, _TOTAL_WORK * limit
        self.true, self.false = self.variables.mk_true(), self.variables.mk_false()

    def both(self, a: Any, b: Any) -> Any:
        return a.l_and(b, self.limit)

    def either(self, a: Any, b: Any) -> Any:
        return a.l_or(b, self.limit)

    def negated(self, a: Any) -> Any:
        return a.l_not()

    def same(self, a: Any, b: Any) -> Any:
        return a.l_iff(b, self.limit)

    def moved(self, cases: Cases, letters: list[Any], moves: list[tuple[int, ...]]) -> Cases:
        following = super().moved(cases, letters, moves)
        self._spend(sum(map(len, following.values())) * len(letters))
        return following

    def _spend(self, nodes: int) -> None:
        check_deadline()
        self._spare -= nodes
        if self._spare < 0:
            raise InterruptedError

    def all_of(self, conditions: list[Any]) -> Any:
        """Put off the conditions that would make the diagram grow, as others may yet shrink it."""
        if len(self._literals) > _WORTH_REORDERING:
            conditions = sorted(
                conditions, key=lambda c: -min(map(int, c.support_set()), default=0)
            )
        result, setbacks, pending = self.true, 0, [(1.0, *entry) for entry in enumerate(conditions)]
        while pending:
            _, place, condition = heapq.heappop(pending)
            growth = (pending[0][0] if pending else self.limit) * (_GROWTH + setbacks * _IMPATIENCE)
            room = int(growth * (len(result) + len(condition))) + _SMALL_DIAGRAM
            try:
                result, setbacks = result.l_and(condition, min(room, self.limit)), 0
                work = len(result)
            except InterruptedError:
                if room >= self.limit:
                    raise
                heapq.heappush(pending, (_GROWTH * growth, place, condition))
                setbacks, work = setbacks + 1, room
            if work > _SMALL_DIAGRAM:
                self._spend(work)
        return result

    def state(self, layout: Layout, copy: int = 0) -> tuple[list[Cases], list[Any]]:
        """Return an unknown state, and the conditions that its bits spell letters."""
        bits = self._literals[copy :: layout.copies]
        state, spelled = [], []
        for node, letters in enumerate(layout.encoding.letters):
            first, width = layout.firsts[node], layout.encoding.widths[node]
            if width == 1:
                cubes = bits[first]
            else:
                cubes = [self.true]
                for bit in bits[first : first + width]:
                    cubes = [cube.l_and(literal) for cube in cubes for literal in bit]
                spelled += [cube.l_not() for cube in cubes[len(letters) :]]
            state.append(dict(zip(letters, cubes, strict=False)))
        return state, spelled


def _layout(encoding: Encoding, copies: int = 1) -> Layout:
    return Layout(encoding, sum(encoding.widths) > _WORTH_REORDERING, copies)


def _built(layout: Layout, limit: int, build: Callable[[Diagrams], Any]) -> Any:
    try:
        return build(Diagrams(layout.copies * layout.bits, limit))
    except InterruptedError:
        raise TooLargeError(f"Its decision diagrams pass {limit:,} nodes.") from None


def diagram_of(layout: Layout, question: Question, limit: int) -> Any:
    def build(algebra: Diagrams) -> Any:
        state, spelled = algebra.state(layout)
        return algebra.all_of(spelled + layout.encoding.conditions(algebra, state, question))

    return _built(layout, limit, build)


def solutions(encoding: Encoding, question: Question, limit: int) -> Listing:
    layout = _layout(encoding)
    return layout.listing(diagram_of(layout, question, limit))


def gardens(encoding: Encoding, stages: Stages, limit: int) -> Listing:
    """Return the states that follow none, forgetting each old bit once no equation needs it."""
    layout = _layout(encoding, copies=2)

    def build(algebra: Diagrams) -> Any:
        (old, old_spelled), (new, new_spelled) = algebra.state(layout), algebra.state(layout, 1)
        outputs, bits = encoding.after(algebra, old, stages), algebra.variables.variable_ids()[::2]
        equations = [
            algebra.all_of(algebra.agreements([new[v]], [outputs[v]])) for v in layout.order
        ]
        equations = old_spelled + equations
        last_use = {
            bit: i for i, equation in enumerate(equations) for bit in equation.support_set()
        }
        image, old_bits = algebra.true, set(bits)
        for place, equation in enumerate(equations):
            check_deadline()
            done = [bit for bit in equation.support_set() & old_bits if last_use[bit] == place]
            image = algebra.both(image, equation).r_exists(done)
        zeros = algebra.variables.mk_conjunctive_clause(dict.fromkeys(bits, False))
        return algebra.all_of([*new_spelled, image.l_not()]).l_and(zeros)

    return layout.listing(_built(layout, limit, build))
