"""The states that solve an equation: fixed points, preimages and Gardens of Eden."""

from __future__ import annotations

import math
from functools import partial
from typing import Any

import rings
from rna._base.arrays import Array
from rna._base.deadlines import time_limited
from rna._base.limits import MAX_DIAGRAM_NODES, MAX_LINEAR_DIMENSION, require_count
from rna.dynamics import exhaustive, feedback, linear
from rna.dynamics.listings import Listing, listed
from rna.dynamics.methods import TRIAL_NODES, Choice
from rna.dynamics.solvers import clauses, diagrams, portfolio
from rna.dynamics.solvers.encoding import Question
from rna.dynamics.spaces import fixed_stages, is_in_alphabets, one_state
from rna.dynamics.state_sets import FixedPoints, StateSet
from rna.engine import Stages, advance
from rna.engine.linear.affine import nonlinear_node
from rna.network import Network, require_network
from rna.network.settling import agree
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
    return bool(agree(net.ring, after, state if target is None else target, 0).all())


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
    if method in ("auto", "algebra") and _is_rational(net, stages):
        with time_limited(time_limit, task):
            return linear.rational_solutions(net, stages, target)
    choice = Choice(net, stages, task, method, time_limit)
    if target is None:
        choice.narrowed()
    elif not is_in_alphabets(net, target):
        return listed(target[:0], "the alphabets")
    question, is_sweep = Question(stages, 1, target), target is None and stages.updates <= len(net)
    found: Listing = choice.answer(
        enumeration=lambda: exhaustive.solutions(net, stages, choice.letters, target),
        algebra=lambda: linear.solutions(net, stages, target),
        trial=lambda: diagrams.solutions(choice.encoding, question, TRIAL_NODES),
        shortcut=partial(feedback.fixed_points, net, choice.letters, _FEEDBACK_WORK)
        if is_sweep
        else None,
        solver=lambda: portfolio.solutions(choice.encoding, question, most),
    )
    return found._replace(size=int(most), complete=False) if found.size > most else found


def _is_rational(net: Network, stages: Stages) -> bool:
    return (
        isinstance(net.ring, rings.Integers | rings.Rationals)
        and not net.listed_alphabets.distinct
        and 0 < len(net) <= MAX_LINEAR_DIMENSION
        and nonlinear_node(net.circuit, stages) is None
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
