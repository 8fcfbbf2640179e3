"""A network and its dynamics."""

from __future__ import annotations

import math
from collections.abc import Callable
from functools import cached_property
from typing import Any

import numpy as np

import rings
from rna._base.arrays import Array
from rna._base.errors import NetworkError
from rna._base.limits import require_count, require_memory, require_number
from rna._base.seeds import Seed, generator
from rna.engine import Explanation, Stages, advance
from rna.engine.noise import Noise, read_scales
from rna.engine.stages import AllAtOnce
from rna.network.alphabets import random_states, require_letters
from rna.network.nodes import NONE
from rna.network.settling import Search, Settled, agree, default_tolerance
from rna.network.skipping import LONG_RUN, after_long_run
from rna.network.states import ArrayForm, States, among_zeros, elements_test, reach_of, read_states
from rna.network.triple import Triple
from rna.schedules import Schedule, as_schedule, synchronous

FINITE_BUDGET = 10**6
INFINITE_BUDGET = 10**4
_REMEMBERED_SCHEDULES = 8


class Network(Triple):
    """The triple (ring, digraph, activations). When its turn comes, node v computes

        y_v := f_v( Σ_(u,v) w_uv · y_u + b_v )

    `graph` is any networkx graph. `activation`, `bias` and `alphabet` are one value for all nodes,
    or a mapping from nodes to values. Nodes in `inputs` hold their value.

    A state is a mapping from nodes to values, or an array of shape batch + nodes + element, and
    results come back in the same form.

    >>> import networkx as nx
    >>> graph = nx.DiGraph([("a", "b", {"weight": 2}), ("b", "a", {"weight": 3})])
    >>> net = Network(rings.IntegersMod(7), graph, "x**3 + 1")
    >>> net.step({"a": 1, "b": 0})
    {'a': 1, 'b': 2}
    """

    def net_input(self, x: Any) -> Any:
        """Return each node's a = Σ w·y + b."""
        states, everyone = self.read_states(x), self._all_at_once
        sums = advance(self.circuit.linear, states.array, 1, everyone)
        return states.like(self.ring, self.nodes, sums, self.ring.size and self.ring.size - 1)

    def step(
        self, x: Any, schedule: Schedule | str = synchronous, *, seed: Seed = None, noise: Any = 0
    ) -> Any:
        """Return the state after one step."""
        return self._advance(x, 1, schedule, seed, noise, record=False)

    def run(
        self,
        x: Any,
        steps: int,
        schedule: Schedule | str = synchronous,
        *,
        seed: Seed = None,
        noise: Any = 0,
    ) -> Any:
        """Return the state after the given number of steps.

        `noise`, a number or one for each step, is the scale of logistic noise on every net input.
        """
        return self._advance(x, require_count(steps, "steps"), schedule, seed, noise, record=False)

    def trajectory(
        self,
        x: Any,
        steps: int,
        schedule: Schedule | str = synchronous,
        *,
        seed: Seed = None,
        noise: Any = 0,
    ) -> Any:
        """Return the states at times 0 to `steps`, with time on the first axis."""
        return self._advance(x, require_count(steps, "steps"), schedule, seed, noise, record=True)

    def settle(
        self,
        x: Any,
        schedule: Schedule | str = synchronous,
        *,
        budget: int | None = None,
        tolerance: float | None = None,
        seed: Seed = None,
    ) -> Settled:
        """Run until a state repeats; under a random schedule, until no node would change.

        Raises NotSettledError if transient + period would pass `budget`: by default a million
        sweeps if all alphabets are finite, else ten thousand; over Symbolic, ten more than there
        are nodes. Floats count as equal within `tolerance`, by default 1e-9 (1e-5 in float32). A
        network that is affine over a finite ring needs no budget: its periods come from algebra.
        """
        states = self.read_states(x)
        search = self._settled(states.array, schedule, budget, tolerance, seed)
        counts = (array.reshape(states.batch) for array in (search.transient, search.period))
        state = states.like(self.ring, self.nodes, search.states, self._reach)
        return Settled(state, *(array if states.batch else int(array) for array in counts))

    def has_learnt(
        self,
        X: Any,
        D: Any,
        schedule: Schedule | str = synchronous,
        *,
        steps: int | None = None,
        budget: int | None = None,
        tolerance: float | None = None,
        seed: Seed = None,
    ) -> bool:
        """Whether each pattern of X makes the outputs stop at its pattern of D.

        With `steps`, the outputs are read at that time instead. X has a column for each input,
        the other nodes starting at zero, or for each node; D has one for each output.
        """
        starts = self._starts(X)
        wanted = read_states(
            self.ring,
            self.outputs,
            self._as_columns(D, len(starts), len(self.outputs)),
            role="target",
        ).array
        if len(starts) != len(wanted):
            raise NetworkError(f"X has {len(starts)} patterns, but D has {len(wanted)}.")
        places = slice(None) if self.parts.outputs is None else list(self.parts.outputs)
        stages, margin = self.stages(schedule), self._tolerance(tolerance)
        if steps is not None:
            ends = self._advanced(starts, require_count(steps, "steps"), schedule, seed, 0, False)
            return bool(agree(self.ring, ends[:, places], wanted, margin).all())
        search = self._settled(
            self._hastened(starts), schedule, budget, margin / 1000 or None, seed
        )
        # Hidden nodes may keep cycling, so long as the outputs do not.
        ends, turns = search.states, int(search.period.max(initial=1))
        cycles = advance(self.circuit, ends, turns - 1, stages, record=True)
        return bool(agree(self.ring, cycles[:, :, places], wanted, margin).all())

    def random_state(self, seed: Seed = None, count: int | None = None) -> Array:
        """Return a state, or a batch of `count`, drawn uniformly from each finite alphabet."""
        rows = 1 if count is None else require_count(count, "count")
        size = 8 * rows * len(self) * math.prod(self.ring.element_shape)
        require_memory(size, f"A batch of {rows:,} states", "Draw fewer.")
        states = random_states(self.parts, self.listed_alphabets, generator(seed), rows)
        batch = () if count is None else (rows,)
        return states.reshape(batch + self.parts.wiring.shape + self.ring.element_shape)

    def explain(self) -> Explanation:
        """Say which path ran this network's last job, and why."""
        waiting = Explanation("none", "nothing has run yet", "each job chooses its own path")
        explanation: Explanation = self.circuit.memo.get("explanation", waiting)
        return explanation

    def stages(self, schedule: Schedule | str) -> Stages:
        """Lower a schedule for this network."""
        if schedule is synchronous:
            return self._synchronous
        schedule, known = as_schedule(schedule, self.nodes), self._stages
        if (stages := known.get(schedule)) is None:
            if len(known) >= _REMEMBERED_SCHEDULES:
                self.circuit.forget(known.popitem()[1])
            stages = known[schedule] = self._lowered(schedule)
        return stages

    def read_states(self, x: Any) -> States:
        """Check a state or a batch, and put it in the engine's form."""
        states = read_states(self.ring, self.nodes, x, self.parts.wiring.shape)
        if self.parts.alphabets.distinct:
            require_letters(self.parts, states.array)
        return states

    @cached_property
    def _last_form(self) -> tuple[ArrayForm | None, Callable[[Array], bool]]:
        """The form of the last array of states, and the test of its values. A loop repeats it."""
        return None, bool

    @cached_property
    def _stages(self) -> dict[Schedule, Stages]:
        return {}

    @cached_property
    def _synchronous(self) -> Stages:
        return self._lowered(synchronous) if self.parts.inputs else self._all_at_once

    @cached_property
    def _all_at_once(self) -> Stages:
        return AllAtOnce(len(self))

    def _lowered(self, schedule: Schedule) -> Stages:
        nodes = self.nodes
        return schedule.stages(
            nodes, lambda v: nodes.position(v, "the schedule"), self.parts.free()
        )

    @cached_property
    def is_finite(self) -> bool:
        """Whether it has finitely many states."""
        return self.ring.size is not None or NONE not in self.listed_alphabets.index

    @cached_property
    def _reach(self) -> int | None:
        """A bound on every integer output, as `reach_of` gives it, if there is one."""
        if self.ring.size is not None:
            return self.ring.size - 1 if self.ring.numbered else None
        if not isinstance(self.ring, rings.Integers):
            return None
        alphabets = self.listed_alphabets
        updated = slice(1) if alphabets.is_uniform else self.parts.free()
        if (alphabets.index[updated] == NONE).any():
            return None
        return reach_of([letter for letters in alphabets.distinct for letter in letters])

    def _advance(
        self, x: Any, steps: int, schedule: Any, seed: Seed, scale: Any, record: bool
    ) -> Any:
        (form, test), is_array = self._last_form, type(x) is np.ndarray
        if is_array and form and x.shape == form.outer and x.dtype is form.dtype and test(x):
            array = x.reshape(form.inner)
            if self.parts.alphabets.distinct:
                require_letters(self.parts, array)
            return form.restored(self._advanced(array, steps, schedule, seed, scale, record))
        states = self.read_states(x)
        results = self._advanced(states.array, steps, schedule, seed, scale, record)
        if not is_array:
            return states.like(self.ring, self.nodes, results, self._reach)
        form = ArrayForm(states, self.ring, self._reach)
        self._last_form = form, elements_test(self.ring, form.dtype, states.array.size)
        return form.restored(results)

    def _advanced(
        self, states: Array, steps: int, schedule: Any, seed: Seed, scale: Any, record: bool
    ) -> Array:
        stages = self.stages(schedule)
        scales = read_scales(self.ring, scale, steps)
        if stages.drawn or scales is not None:
            rng = generator(seed)
            noise = None if scales is None else Noise.drawn(rng, scales)
            return advance(self.circuit, states, steps, stages, rng, record=record, noise=noise)
        if steps >= LONG_RUN and not record and self.is_finite:
            return after_long_run(self.circuit, states, steps, stages)
        return advance(self.circuit, states, steps, stages, record=record)

    def _tolerance(self, tolerance: float | None) -> float:
        if tolerance is None:
            return default_tolerance(self.ring)
        require_number(tolerance, "tolerance")
        if tolerance and self.ring.is_exact:
            raise NetworkError(f"{self.ring} is exact, so it has no tolerance. Leave it out.")
        return tolerance

    def _settled(
        self, states: Array, schedule: Any, budget: int | None, tolerance: float | None, seed: Seed
    ) -> Search:
        stages, is_unbounded = self.stages(schedule), budget is None
        if budget is None:
            sweeps = FINITE_BUDGET if self.is_finite else INFINITE_BUDGET
            if isinstance(self.ring, rings.Symbolic) and not self.is_finite:
                sweeps = len(self) + 10  # Expressions that have not settled grow with every step.
            budget = sweeps * (len(self) if stages.drawn == "one" else 1)
        budget = require_count(budget, "budget", 1)
        search = Search(self.circuit, states, stages, budget, self._tolerance(tolerance))
        if stages.drawn:
            search.random(self._synchronous, generator(seed))
        elif not search.affine(is_unbounded):
            search.deterministic()
        search.require_settled()
        return search

    def _as_columns(self, patterns: Any, count: int | None, width: int) -> Any:
        """Let a flat list stand for a single column."""
        listed = isinstance(patterns, list | tuple | np.ndarray) and width == 1
        if not listed or (len(patterns) and hasattr(patterns[0], "keys")):
            return patterns
        array = self.ring.array(patterns)
        flat = array.ndim == 1 + len(self.ring.element_shape)
        return array[:, None] if flat and count in (None, len(array)) else array

    def _hastened(self, starts: Array) -> Array:
        """Return states that end as these do, and may be nearer to that end."""
        return starts

    def _starts(self, X: Any) -> Array:
        """Return whole states, given patterns for the inputs or for all nodes."""
        inputs = self.inputs
        try:
            given = read_states(
                self.ring, inputs, self._as_columns(X, None, len(inputs)), role="pattern"
            ).array
        except NetworkError:
            return self.read_states(X).array
        return among_zeros(self.ring, len(self), self.parts.inputs, given)


def require_network(net: Any) -> Network:
    if not isinstance(net, Network):
        raise NetworkError(
            f"Expected a finite network, not {type(net).__name__}. Get one from rna.Network, "
            "rna.load, rna.models or an infinite network's window()."
        )
    return net
