"""Attractors and cycles, by whichever exact method reaches them."""

from __future__ import annotations

from rna._base.limits import DEFAULT_TIME_LIMIT, SOLVER_TRIAL_SECONDS, require_count
from rna.dynamics import acyclic, equations, exhaustive, linear
from rna.dynamics.methods import Choice
from rna.dynamics.results import Attractors, GroupedAttractors
from rna.dynamics.solvers import portfolio
from rna.dynamics.spaces import fixed_stages
from rna.dynamics.terminal import terminal_attractors
from rna.network import Network, require_network
from rna.schedules import Schedule, as_schedule, synchronous

# Enumeration is slower than algebra here, but can then hand out every cycle at once.
_FEW_STATES = 2**24


def attractors(
    net: Network,
    schedule: Schedule | str = synchronous,
    *,
    method: str = "auto",
    time_limit: float | None = None,
) -> Attractors:
    """Return every cycle of the step; if it is random, every terminal strongly connected component.

    `method` is "auto", "enumeration", "algebra" or "solver". The solvers do not count basins.

    >>> from rna import models
    >>> found = attractors(models.budding_yeast())
    >>> found.count, found[0].basin_size, found[0].period, found.method
    (7, 1764, 1, 'enumeration')
    >>> attractors(models.elementary(204, 70)).count == 2**70
    True
    """
    require_network(net)
    plan, task = as_schedule(schedule, net.nodes), "Finding the attractors"
    if method == "auto" and (found := acyclic.attractors(net, plan, time_limit)):
        return found
    if plan.is_random:
        choice = Choice(net, net.stages(synchronous), task, method, time_limit)
        return terminal_attractors(choice.narrowed(), plan)
    stages = net.stages(plan)
    choice = Choice(net, stages, task, method, time_limit)
    return choice.answer(
        enumeration=lambda: exhaustive.attractors(net, plan),
        algebra=lambda: linear.attractors(net, plan),
        solver=lambda: portfolio.attractors(choice.narrowed().encoding, plan),
        solver_seconds=SOLVER_TRIAL_SECONDS if method == "auto" else DEFAULT_TIME_LIMIT,
        few=_FEW_STATES,
    )


def cycles(
    net: Network,
    period: int,
    schedule: Schedule | str = synchronous,
    *,
    method: str = "auto",
    time_limit: float | None = None,
) -> Attractors:
    """Return the cycles of exactly `period` states. The options are those of `attractors`.

    >>> from rna import models
    >>> shift = models.elementary(170, 60)
    >>> cycles(shift, 3).count
    2
    """
    stages, period = fixed_stages(net, schedule), require_count(period, "period", 1)
    plan = as_schedule(schedule, net.nodes)
    choice = Choice(net, stages, "Finding the cycles", method, time_limit)

    def solver() -> Attractors:
        if period == 1:
            states = equations.solutions(net, stages, None, choice.task, method, None, time_limit)
        else:
            states = portfolio.periodic(choice.narrowed().encoding, plan, period)
        group = portfolio.cycles_among(net, plan, period, states)
        return GroupedAttractors(net, plan, states.method, [group])

    return choice.answer(
        enumeration=lambda: exhaustive.attractors(net, plan, period),
        algebra=lambda: linear.attractors(net, plan, period),
        solver=solver,
        few=_FEW_STATES,
    )
