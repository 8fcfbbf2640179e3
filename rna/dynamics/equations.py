"""The states that solve an equation: fixed points, preimages and Gardens of Eden."""

from __future__ import annotations

import math
from functools import partial
from typing import Any

from rna._base.arrays import Array
from rna._base.deadlines import time_limited
from rna._base.limits import MAX_DIAGRAM_NODES, require_count
from rna.dynamics import acyclic, affine_equations, exhaustive, feedback, lifting, linear
from rna.dynamics.listings import Listing, listed
from rna.dynamics.methods import FEWER_THAN_ALGEBRA, TRIAL_NODES, Choice, attempt
from rna.dynamics.solvers import clauses, diagrams, portfolio
from rna.dynamics.solvers.encoding import Question
from rna.dynamics.spaces import fixed_stages, held_inputs, is_in_alphabets, one_state
from rna.dynamics.state_sets import FixedPoints, StateSet
from rna.engine import Stages, advance
from rna.network import Network, require_network
from rna.network.settling import agree, default_tolerance
from rna.schedules import Schedule, as_schedule, synchronous

_FEEDBACK_WORK = 2**31


def fixed_points(
    net: Network,
    schedule: Schedule | str = synchronous,
    *,
    method: str = "auto",
    limit: int | None = None,
    time_limit: float | None = None,
) -> FixedPoints:
    """Return the states x with F(x) = x. Only a block-parallel schedule can have others.

    `method` is "auto", "enumeration", "algebra" or "solver". With `limit`, the search may stop at
    so many, and the result is marked incomplete if there are more.

    >>> import networkx as nx
    >>> fixed_points(Network("Z/3", nx.DiGraph([(0, 0)]), "x**2"))
    2 fixed points (all, by enumeration)
    0
    1
    """
    require_network(net)
    stages, kind = net.stages(schedule), as_schedule(schedule, net.nodes).kind
    stages = stages if kind == "block_parallel" else net.stages(synchronous)
    found = solutions(net, stages, None, "Finding the fixed points", method, limit, time_limit)
    return FixedPoints(net, found, partial(_leads_to, net, stages, None))


def preimages(
    net: Network,
    y: Any,
    schedule: Schedule | str = synchronous,
    *,
    method: str = "auto",
    limit: int | None = None,
    time_limit: float | None = None,
) -> StateSet:
    """Return the states x with F(x) = y. The options are those of `fixed_points`.

    y is a Garden of Eden if there are none, which `limit=1` decides soonest.

    >>> list(preimages(Network.from_matrix("Z/6", [[2]], "x"), [4]))
    [array([2]), array([5])]
    """
    stages, target = fixed_stages(net, schedule), one_state(net, y)
    found = solutions(net, stages, target, "Finding the preimages", method, limit, time_limit)
    return StateSet(net, found, partial(_leads_to, net, stages, target), ("preimage", "preimages"))


def _leads_to(net: Network, stages: Stages, target: Array | None, state: Array) -> bool:
    after = advance(net.circuit, state, 1, stages)
    # Letters are exact, but a solved equation has been rounded.
    tolerance = 0 if net.is_finite else default_tolerance(net.ring)
    return bool(agree(net.ring, after, state if target is None else target, tolerance).all())


def _is_garden(net: Network, stages: Stages, state: Array) -> bool:
    return not solutions(net, stages, state, "Seeking a preimage", "auto", 1, None).size


def solutions(
    net: Network,
    stages: Stages,
    target: Array | None,
    task: str,
    method: str,
    limit: int | None,
    time_limit: float | None,
) -> Listing:
    """Return the states that a step takes to `target`, or without one to themselves."""
    most = math.inf if limit is None else require_count(limit, "limit", 1)
    if target is not None and not is_in_alphabets(net, target):
        return listed(target[:0], "the alphabets")
    if forward := target is None and method == "auto" and acyclic.fixed_points(net, time_limit):
        found = forward
    elif not net.is_finite and method in ("auto", "algebra") and (held := held_inputs(net)):
        with time_limited(time_limit, task):
            found = affine_equations.solutions(net, stages, target, held)
    else:
        found = _among_finitely_many(Choice(net, stages, task, method, time_limit), target, most)
    return found._replace(size=int(most), complete=False) if found.size > most else found


def _among_finitely_many(choice: Choice, target: Array | None, most: float) -> Listing:
    net, stages = choice.net, choice.stages
    if target is None:
        choice.narrowed()

    def algebra() -> Listing:
        is_other = not linear.is_affine(net, stages) and affine_equations.can_solve(net, stages)
        if is_other and (held := held_inputs(net)):
            return affine_equations.solutions(net, stages, target, held)
        return linear.solutions(net, stages, target)

    def modulo_prime(reduced: Network, target: Array | None, most: int) -> Listing:
        return solutions(reduced, stages, target, choice.task, "auto", most, None)

    def for_each_setting() -> Listing | None:
        if not (held := held_inputs(net)) or choice.is_within(held.settings * FEWER_THAN_ALGEBRA):
            return None
        with choice.limited():
            if affine_equations.can_solve(net, stages):
                return algebra()
            can_lift = lifting.can_lift(net)
            return lifting.solutions(net, stages, target, held, modulo_prime) if can_lift else None

    def shortcut() -> Listing | None:
        found = attempt(for_each_setting, choice.refusals)
        if found or target is not None or stages.updates > len(net):
            return found
        return feedback.fixed_points(net, choice.letters, _FEEDBACK_WORK)

    question = Question(stages, 1, target)
    return choice.answer(
        enumeration=lambda: exhaustive.solutions(net, stages, choice.letters, target),
        algebra=algebra,
        trial=lambda: diagrams.solutions(choice.encoding, question, TRIAL_NODES),
        shortcut=shortcut,
        solver=lambda: portfolio.solutions(choice.encoding, question, most),
    )


def gardens_of_eden(
    net: Network,
    schedule: Schedule | str = synchronous,
    *,
    method: str = "auto",
    time_limit: float | None = None,
) -> StateSet:
    """Return the states that have no preimage.

    >>> from rna import models
    >>> gardens_of_eden(models.elementary(90, 60)).count == 2**60 - 2**58
    True
    """
    stages = fixed_stages(net, schedule)
    choice = Choice(net, stages, "Finding the Gardens of Eden", method, time_limit)
    found = choice.answer(
        enumeration=lambda: exhaustive.gardens(net, stages, choice.letters),
        algebra=lambda: linear.gardens(net, stages),
        trial=lambda: diagrams.gardens(choice.encoding, stages, TRIAL_NODES),
        solver=lambda: diagrams.gardens(choice.encoding, stages, MAX_DIAGRAM_NODES),
    )
    return StateSet(
        net, found, partial(_is_garden, net, stages), ("Garden of Eden", "Gardens of Eden")
    )


def is_reversible(
    net: Network,
    schedule: Schedule | str = synchronous,
    *,
    method: str = "auto",
    time_limit: float | None = None,
) -> bool:
    """Whether the step of a finite network is a bijection.

    >>> from rna import models
    >>> [is_reversible(models.elementary(150, cells)) for cells in (99, 100)]
    [False, True]
    """
    stages = fixed_stages(net, schedule)
    choice = Choice(net, stages, "Deciding reversibility", method, time_limit)
    answer: bool = choice.answer(
        enumeration=lambda: not exhaustive.gardens(net, stages, choice.letters).size,
        algebra=lambda: linear.is_invertible(net, stages),
        trial=lambda: not diagrams.gardens(choice.encoding, stages, TRIAL_NODES // 8).size,
        solver=lambda: not clauses.merges(choice.encoding, stages),
    )
    return answer
