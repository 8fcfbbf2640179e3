"""Sets of states as binary decision diagrams (AEON's), which count without listing."""

from __future__ import annotations

import heapq
from collections.abc import Callable
from typing import Any

from rna._base.deadlines import check_deadline
from rna._base.errors import TooLargeError
from rna._base.extras import require
from rna.dynamics.listings import Listing
from rna.dynamics.solvers.encoding import Cases, Encoding, Logic, Question
from rna.dynamics.solvers.layout import Layout
from rna.engine import Stages

# Below so many bits any order will do, and below so many nodes any growth.
_WORTH_REORDERING = 40
_SMALL_DIAGRAM = 500
_GROWTH = 1.1
# All the diagrams of a search may together have so many times the nodes of the largest.
_TOTAL_WORK = 32


class Diagrams(Logic):
    """Diagrams of at most `limit` nodes. AEON reports a larger one as an InterruptedError."""

    def __init__(self, variables: Any, limit: int) -> None:
        self.variables, self.limit, self._spare = variables, limit, _TOTAL_WORK * limit
        self.true, self.false = variables.mk_true(), variables.mk_false()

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
        """Take first the conditions that make the diagram grow least, as far as is known."""
        result, pending = self.true, [(0.0, *entry) for entry in enumerate(conditions)]
        while pending:
            _, place, condition = heapq.heappop(pending)
            growth = _GROWTH * max(pending[0][0], 1) if pending else self.limit
            room = max(int(len(result) * growth), _SMALL_DIAGRAM)
            try:
                result = result.l_and(condition, min(room, self.limit))
            except InterruptedError:
                if room >= self.limit:
                    raise
                heapq.heappush(pending, (_GROWTH * room / len(result), place, condition))
            if room > _SMALL_DIAGRAM:
                self._spend(room // 4 if pending else 0)
        return result

    def state(self, layout: Layout, copy: int = 0) -> tuple[list[Cases], list[Any]]:
        """Return an unknown state, and the conditions that its bits spell letters."""
        literal, ids = (
            self.variables.mk_literal,
            self.variables.variable_ids()[copy :: layout.copies],
        )
        state, spelled = [], []
        for node, letters in enumerate(layout.encoding.letters):
            first, width = layout.firsts[node], layout.encoding.widths[node]
            if width == 1:
                cubes = [literal(ids[first], False), literal(ids[first], True)]
            else:
                cubes = [self.true]
                for bit in ids[first : first + width]:
                    cubes = [cube.l_and(literal(bit, on)) for cube in cubes for on in (False, True)]
                spelled += [cube.l_not() for cube in cubes[len(letters) :]]
            state.append(dict(zip(letters, cubes, strict=False)))
        return state, spelled


def _within(
    encoding: Encoding, limit: int, copies: int, build: Callable[[Diagrams, Layout], Any]
) -> Listing:
    layout = Layout(encoding, sum(encoding.widths) > _WORTH_REORDERING, copies)
    variables = require("biodivine_aeon", "solvers").BddVariableSet(copies * layout.bits)
    try:
        return layout.listing(build(Diagrams(variables, limit), layout))
    except InterruptedError:
        raise TooLargeError(f"Its decision diagrams pass {limit:,} nodes.") from None


def solutions(encoding: Encoding, question: Question, limit: int) -> Listing:
    def build(algebra: Diagrams, layout: Layout) -> Any:
        state, spelled = algebra.state(layout)
        return algebra.all_of(spelled + encoding.conditions(algebra, state, question))

    return _within(encoding, limit, 1, build)


def gardens(encoding: Encoding, stages: Stages, limit: int) -> Listing:
    """Return the states that follow none, forgetting each old bit once no equation needs it."""

    def build(algebra: Diagrams, layout: Layout) -> Any:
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

    return _within(encoding, limit, 2, build)
