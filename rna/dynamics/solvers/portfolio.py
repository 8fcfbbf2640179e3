"""Searches that need both solvers: diagrams count well, and SAT finds the few among many."""

from __future__ import annotations

import math
from collections import defaultdict
from functools import partial
from itertools import takewhile
from typing import Any

import numpy as np

from rna._base.errors import NotSettledError, TooLargeError
from rna._base.limits import MAX_DIAGRAM_NODES, MAX_UNROLLED_STEPS
from rna.dynamics.listings import Listing, listed, walk
from rna.dynamics.methods import TRIAL_NODES, attempt
from rna.dynamics.picking import CyclePicker
from rna.dynamics.results import Attractors, Group, GroupedAttractors, Kind
from rna.dynamics.solvers import clauses, diagrams
from rna.dynamics.solvers.encoding import Encoding, Question
from rna.dynamics.spaces import as_tuples
from rna.network import Network
from rna.schedules import Schedule

_TRIAL_SOLUTIONS = 2**11
_TRIAL_CONFLICTS = 2**16
# With so many cycles of one period, it may pay to count the rest.
_WORTH_COUNTING = 16


def solutions(encoding: Encoding, question: Question, most: float = math.inf) -> Listing:
    """Return a question's solutions, or over `most` of them, once small diagrams have failed."""
    few = min(most, _TRIAL_SOLUTIONS)
    found = attempt(lambda: clauses.solutions(encoding, question, few, _TRIAL_CONFLICTS))
    if found is not None and (found.complete or found.size > most):
        return found
    # Larger diagrams are worth more where SAT has shown the solutions to be many.
    nodes = MAX_DIAGRAM_NODES // (1 if found else 8)
    counted = attempt(lambda: diagrams.solutions(encoding, question, nodes))
    return counted or clauses.solutions(encoding, question, most)


def periodic(encoding: Encoding, schedule: Schedule, period: int) -> Listing:
    """Return the states of exactly this period."""
    if period > MAX_UNROLLED_STEPS:
        raise TooLargeError(f"The solvers follow up to {MAX_UNROLLED_STEPS:,} steps.")
    return _counted(encoding, schedule, period) or solutions(
        encoding, Question(encoding.net.stages(schedule), period)
    )


def _counted(encoding: Encoding, schedule: Schedule, period: int) -> Listing | None:
    question = Question(encoding.net.stages(schedule), period)
    return attempt(lambda: diagrams.solutions(encoding, question, TRIAL_NODES))


def cycles_among(net: Network, schedule: Schedule, period: int, states: Listing) -> Group:
    picker = CyclePicker(net, schedule, period, partial(Listing, *states))
    return Group(Kind(states.size // period, period, period, None), picker)


def attractors(encoding: Encoding, schedule: Schedule) -> Attractors:
    """Return every cycle, by Dubrova and Teslenko's method: seek a path that ends on no known one.

    Where the path leads is a new cycle, or else the path was too short and doubles. If there is no
    path, there are no more cycles. Periods that have many cycles are counted by diagrams instead.
    """
    net, stages = encoding.net, encoding.net.stages(schedule)
    shape = net.parts.wiring.shape + net.ring.element_shape

    def cycle_from(state: Any) -> Any:
        try:
            end = net.settle(state.reshape(shape), schedule, budget=MAX_UNROLLED_STEPS)
        except NotSettledError:
            raise TooLargeError(
                f"Some take over {MAX_UNROLLED_STEPS:,} steps to repeat, too many for the solvers."
            ) from None
        return walk(net, schedule, end.state.reshape(state.shape), end.period)

    # A chaotic network shows itself at once.
    for start in net.random_state(0, 4):
        cycle_from(start.reshape(len(net), *net.ring.element_shape))
    counted = {1: periodic(encoding, schedule, 1)}
    cycles, known = defaultdict[int, list[Any]](list), set[tuple[Any, ...]]()
    algebra = clauses.Clauses(encoding.letters)
    path = [algebra.state()]

    def forbid(period: int) -> None:
        algebra.add([-algebra.all_of(algebra.agreements(path[-1], path[-1 - period]))])

    def lengthen(steps: int) -> None:
        if steps > MAX_UNROLLED_STEPS:
            raise TooLargeError(f"Some take over {MAX_UNROLLED_STEPS // 2:,} steps to settle.")
        while len(path) <= steps:
            path.append(encoding.after(algebra, path[-1], stages))
        for period in counted:
            forbid(period)
        for state in known:
            algebra.exclude(path[-1], state)

    lengthen(4)
    while len(ranks := algebra.models(path[-1], 1)):
        cycle = cycle_from(encoding.states(ranks)[0])
        states, period = as_tuples(net, cycle), len(cycle)
        if period in counted or states[0] in known:
            lengthen(2 * (len(path) - 1))
            continue
        cycles[period].append(cycle)
        known.update(states)
        for state in states:
            algebra.exclude(path[-1], state)
        if len(cycles[period]) == _WORTH_COUNTING:
            # Forbidding a period forbids its divisors too.
            divisors = [d for d in range(period, 0, -1) if period % d == 0 and d not in counted]
            sets = list(takewhile(bool, (_counted(encoding, schedule, d) for d in divisors)))
            if len(sets) == len(divisors):
                counted.update(zip(divisors, filter(None, sets), strict=True))
                lengthen(max(len(path) - 1, period))
    found = {p: listed(np.concatenate(arrays), clauses.METHOD) for p, arrays in cycles.items()}
    groups = [cycles_among(net, schedule, *entry) for entry in (found | counted).items()]
    return GroupedAttractors(net, schedule, clauses.METHOD, groups)
