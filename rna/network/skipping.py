"""Very long runs of a finite network, which need not go round their cycle more than once."""

import numpy as np

from rna._base.arrays import Array
from rna.engine import Circuit, Stages, advance
from rna.engine.choice import Job
from rna.engine.driver import by_powers
from rna.network.settling import Search

LONG_RUN = 2**24
# Looking for the cycle costs a few times as much as stepping, and may find none.
_SEARCHED_SHARE = 64


def after_long_run(circuit: Circuit, states: Array, steps: int, stages: Stages) -> Array:
    """Return what `advance` would, for a deterministic schedule."""
    if (powered := by_powers(Job(circuit, states, steps, stages))) is not None:
        return powered
    search = Search(circuit, states, stages, min(steps // _SEARCHED_SHARE, 2**60), tolerance=0)
    search.deterministic()
    cycles = zip(search.transient.tolist(), search.period.tolist(), strict=True)
    left = np.array([(steps - first) % period if period else steps for first, period in cycles])
    ends, done = search.states, 0
    for stop in sorted(set(left.tolist())):
        ends[left >= stop] = advance(circuit, ends[left >= stop], stop - done, stages)
        done = stop
    return ends
