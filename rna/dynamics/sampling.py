"""Attractors from random starts: an estimate, for networks that no exact method reaches."""

from __future__ import annotations

import numbers
from collections import Counter
from collections.abc import Iterator
from functools import partial
from itertools import chain

import numpy as np

from rna._base.arrays import Array
from rna._base.deadlines import check_deadline, time_limited
from rna._base.errors import NetworkError
from rna._base.limits import require_count
from rna._base.seeds import Seed, generator
from rna.dynamics.listings import walk
from rna.dynamics.results import SHOWN, Attractor, Attractors, Kind, format_state
from rna.dynamics.spaces import as_tuples
from rna.engine import advance
from rna.network import Network, require_network
from rna.network.settling import Search, agree, default_tolerance
from rna.schedules import Schedule, as_schedule, synchronous

_SWEEPS = 10**4
_WALKED_AT_ONCE = 2**20


class SampledAttractors(Attractors):
    """The attractors that `samples` random starts reached, most often reached first.

    `unsettled` starts reached none within the budget. They count in no share.
    """

    complete, method = False, "sampling"

    def __init__(
        self,
        network: Network,
        schedule: Schedule,
        found: list[Attractor],
        samples: int,
        unsettled: int,
    ) -> None:
        self.network, self.schedule, self.count, self._found = network, schedule, len(found), found
        self.samples, self.unsettled = samples, unsettled
        sizes = Counter(attractor.size for attractor in found)
        self.kinds = [Kind(number, size, size, None) for size, number in sizes.items()]

    def items(self, places: range) -> list[Attractor]:
        return [self._found[place] for place in places]

    def __repr__(self) -> str:
        rows = [("share", "interval", "period", "first state")]
        for found in self[:SHOWN]:
            (low, high), state = found.interval, format_state(self.network, found.state)
            rows.append((f"{found.share:.3f}", f"{low:.3f}–{high:.3f}", f"{found.size:,}", state))
        lost = f"\n{self.unsettled:,} of {self.samples:,} starts did not settle within the budget"
        return self._table(rows, self.count - SHOWN) + lost * bool(self.unsettled)


def sample_attractors(
    net: Network,
    samples: int = 1000,
    schedule: Schedule | str = synchronous,
    *,
    seed: Seed = None,
    confidence: float = 0.95,
    budget: int | None = None,
    time_limit: float | None = None,
) -> SampledAttractors:
    """Settle random states, and estimate each basin's share, with a Clopper–Pearson interval.

    A start has `budget` steps, by default ten thousand sweeps. Under a random schedule only fixed
    points are recognised.

    >>> from rna import models
    >>> found = sample_attractors(models.budding_yeast(), 2000, seed=0)
    >>> low, high = found[0].interval
    >>> low < 1764 / 2048 < high, found.complete
    (True, False)
    """
    require_network(net)
    samples, rng = require_count(samples, "samples", 1), generator(seed)
    if not isinstance(confidence, numbers.Real) or not 0 < confidence < 1:
        raise NetworkError(
            f"confidence must lie between 0 and 1, as 0.95 does, not {confidence!r}."
        )
    plan, stages = as_schedule(schedule, net.nodes), net.stages(schedule)
    if budget is None:
        budget = _SWEEPS * (len(net) if stages.drawn == "one" else 1)
    budget = require_count(budget, "budget", 1)
    with time_limited(time_limit, "Sampling", "Raise time_limit=, or take fewer samples."):
        starts = net.random_state(rng, samples).reshape(samples, len(net), *net.ring.element_shape)
        search = Search(net.circuit, starts, stages, budget, default_tolerance(net.ring))
        if stages.drawn:
            search.random(net.stages(synchronous), rng)
        else:
            search.deterministic()
        cycles = [
            (hits, period, state)
            for period in np.unique(search.period[search.period > 0]).tolist()
            for state, hits in _cycles(search, net, search.states[search.period == period], period)
        ]
    cycles.sort(key=lambda cycle: -cycle[0])
    intervals = _intervals(np.array([cycle[0] for cycle in cycles]), samples, float(confidence))
    found = [
        Attractor(net, p, p, None, partial(walk, net, plan, state), hits / samples, interval)
        for (hits, p, state), interval in zip(cycles, intervals, strict=True)
    ]
    return SampledAttractors(net, plan, found, samples, int((search.period == 0).sum()))


def _cycles(search: Search, net: Network, ends: Array, period: int) -> Iterator[tuple[Array, int]]:
    """Yield a state of each cycle that some of these states are on, and how many are."""

    def stretches(state: Array) -> Iterator[Array]:
        yield (stretch := state[None])
        length = max(_WALKED_AT_ONCE // max(state.size, 1), 1)
        for left in range(period - 1, 0, -length):
            check_deadline()
            steps = min(left, length)
            stretch = advance(net.circuit, stretch[-1:], steps, search.stages, record=True)[1:, 0]
            yield stretch

    if search.tolerance:
        # Two runs stop further apart than either moves in its last step.
        while len(ends):
            check_deadline()
            met = np.zeros(len(ends), bool)
            for state in chain.from_iterable(stretches(ends[0])):
                met |= agree(net.ring, ends, state, search.tolerance**0.5)
            yield ends[0], int(met.sum())
            ends = ends[~met]
        return
    keys = as_tuples(net, ends)
    waiting = Counter(keys)
    for key, end in zip(keys, ends, strict=True):
        if key in waiting:
            visited = (state for part in stretches(end) for state in as_tuples(net, part))
            yield end, sum(waiting.pop(state, 0) for state in visited)


def _intervals(hits: Array, samples: int, confidence: float) -> list[tuple[float, float]]:
    from scipy.special import betaincinv

    tail, misses = (1 - confidence) / 2, samples - hits
    low = betaincinv(hits, misses + 1, tail)
    high = np.where(misses, betaincinv(hits + 1, np.maximum(misses, 1), 1 - tail), 1)
    return list(zip(low.tolist(), high.tolist(), strict=True))
