"""What the widget remembers, and what each control does to it. Nothing here needs a notebook."""

from __future__ import annotations

from collections import deque
from collections.abc import Callable, Hashable
from typing import Any

import numpy as np

import rings
from rings import RingError, Semiring
from rna._base.arrays import Array
from rna._base.errors import NetworkError, RNAError
from rna._base.limits import require_count
from rna.learning import Multilayer, Training, train
from rna.learning.cases import read_cases
from rna.network import Network, require_network
from rna.network.reading import as_ring
from rna.schedules import Schedule, as_schedule
from rna.viz.sketch import one_state, shaped

_REMEMBERED_TIMES = 200
_REMEMBERED_VALUES = 2**21


class Session:
    """A network under edit, with its run so far. A call that fails changes nothing.

    `history` holds the latest states, by (node, *element), and the last is that of `time`.
    """

    training: Training | None

    def __init__(
        self,
        net: Network,
        state: Any = None,
        cases: tuple[Any, Any] | None = None,
        schedule: Schedule | str | None = None,
        seed: int = 0,
        **options: Any,
    ) -> None:
        require_network(net)
        if not len(net):
            raise NetworkError("The network has no nodes, so there is nothing to explore.")
        if options and cases is None:
            raise NetworkError(
                f"There is no option {next(iter(options))!r} without cases to train on. Give X "
                "and D too, or choose from state, schedule and seed."
            )
        self.seed, self.cases, self.options = require_count(seed, "seed"), cases, options
        # Each ring is reached from what was last edited, so a round trip loses nothing.
        self._edited = self._untrained = self.network = net
        self.set_schedule(schedule)
        if state is None and cases is not None and net.parts.inputs:
            state = _first_case(net, cases[0])
        self._start = self._resting(net) if state is None else one_state(net, state)
        self._typed_start = net.ring, self._start
        self.reset()

    @property
    def state(self) -> Array:
        """The current state, as `network.step` takes it."""
        return shaped(self.network, self.history[-1]).copy()

    def _resting(self, net: Network) -> Array:
        """Return a random state of the alphabets, or else ones, since zeros mostly stay zeros."""
        try:
            return one_state(net, net.random_state(self.seed))
        except RNAError:
            letters = (net.listed_alphabets[place] for place in range(len(net)))
            return net.ring.from_elements([own[0] if own else net.ring.one for own in letters])

    def reset(self) -> None:
        """Go back to time 0, and to the weights from before any training. Edits stay."""
        self.network, self.training = self._untrained, None
        self._rewind()

    def _rewind(self) -> None:
        kept = min(_REMEMBERED_TIMES, max(_REMEMBERED_VALUES // self._start.size, 1))
        self.time, self.history = 0, deque([self._start], kept)
        self._rng = np.random.default_rng(self.seed)

    def step(self) -> None:
        following = self.network.step(self.state, self.schedule, seed=self._rng)
        self.history.append(one_state(self.network, following))
        self.time += 1

    def set_node(self, node: Hashable, value: Any) -> None:
        """Change a node's value now. At time 0, that changes the start."""
        net, state = self.network, self.history[-1]
        given = net.ring.from_elements([net.ring.convert(value)])
        changed = state.astype(np.result_type(state, given))
        place = net.nodes.position(node)
        changed[place : place + 1] = given
        self.history[-1] = one_state(net, shaped(net, changed))
        if self.time == 0:
            self._start = self.history[-1]
            self._typed_start = net.ring, self._start

    def set_weight(self, source: Hashable, target: Hashable, value: Any) -> None:
        self._edit(weights={(source, target): value})

    def set_bias(self, node: Hashable, value: Any) -> None:
        self._edit(bias={node: value})

    def _edit(self, **changes: Any) -> None:
        self._edited = self._untrained = self.network = self.network.replace(**changes)
        self.training = None

    def set_schedule(self, schedule: Schedule | str | None) -> None:
        chosen = as_schedule(schedule, self.network.nodes)
        self.network.stages(chosen)
        self.schedule = chosen

    def set_ring(self, ring: Semiring | str, activation: Any = None) -> str:
        """Move to another ring, perhaps with another activation, and say what else changed."""
        ring, old = as_ring(ring), self.network if self.training else self._edited
        changes = {} if activation is None else {"activation": activation}
        carry, remark = _carrier(old.ring, ring)
        net = old.over(ring, carry, **changes)
        try:
            source, values = self._typed_start
            carry = _carrier(source, ring)[0] or rings.canonical_map(source, ring)
            start = ring.from_elements([carry(value) for value in source.to_elements(values)])
            start = one_state(net, shaped(net, start))
        except (RNAError, RingError):
            start, remark = self._resting(net), f"{remark} The start did not fit, so it is new."
        self._edited = net if changes else old
        self._untrained, self._start = net, start
        self.reset()
        return remark.strip()

    def train(self, epochs: int, **options: Any) -> None:
        """Carry on training for some more epochs. The run starts again, with the new weights."""
        if self.cases is None:
            raise NetworkError("There are no cases to train on. Call rna.explore(mlp, X, D).")
        options = {"seed": self.seed} | self.options | options | {"epochs": epochs}
        self.training = train(self.training or self.network, *self.cases, **options)
        self.network = self.training.network
        self._rewind()

    @property
    def can_train(self) -> bool:
        return self.cases is not None or isinstance(self.network, Multilayer)


def _first_case(net: Network, X: Any) -> Array:
    """Return the state with the first pattern on the inputs, and zero elsewhere."""
    patterns = read_cases(net.ring, net.inputs, X, "X").array
    state = net.ring.from_elements([net.ring.zero] * len(net))
    state = state.astype(np.result_type(state, patterns))
    if len(patterns):
        state[list(net.parts.inputs)] = patterns[0]
    return state


def _carrier(source: Semiring, target: Semiring) -> tuple[Callable[[Any], Any] | None, str]:
    """Return None if the rings have a canonical map, and else one that rereads each element."""
    try:
        rings.canonical_map(source, target)
    except RingError:
        remark = f"There is no canonical map from {source} to {target}, so weights keep their text."
        return (lambda element: target.convert(source.format(element))), remark
    return None, ""
