"""A network on any locally finite digraph, which a function describes node by node."""

from __future__ import annotations

from collections.abc import Callable, Hashable, Iterable, Iterator, Mapping
from dataclasses import KW_ONLY, dataclass, replace
from functools import cache, partial
from itertools import islice
from typing import Any

import numpy as np

from rings import Semiring
from rna._base.arrays import Array
from rna._base.errors import NetworkError
from rna._base.limits import MAX_CONE_NODES, listed_within, require_count, require_memory
from rna._base.progress import Progress
from rna.activations import as_activation
from rna.engine import Stages, advance
from rna.network.infinite.common import Infinite, first_repeat, require_room
from rna.network.network import INFINITE_BUDGET, Network
from rna.network.reading import as_ring, is_zero
from rna.network.settling import Settled

Arcs = list[tuple[Hashable, Any]]
Values = dict[Hashable, Any]
_ARCS_A_NODE = 32
_FIRST_ROUND = 32
_LONGEST_ROUND = 64


@dataclass(frozen=True, repr=False)
class InfiniteNetwork(Infinite):
    """The triple on a digraph in which in_arcs(v) maps each source of v to the arc's weight.

    `activation` and `bias` serve all nodes, unless the functions `activation_of` or `bias_of` give
    each its own. A state is a function of the node, or a mapping that leaves the other nodes zero.

    The values of some `nodes` come from their light cone: all that is within `steps` arcs upstream.
    Given `successors(v)`, and if zero stays zero, `nodes` may be left out: the answer then lists
    every node that is not zero. A job stops with "unknown" if it needs more than `max_nodes`.

    >>> pascal = InfiniteNetwork("Z", lambda n: {n - 1: 1, n: 1}, "x")
    >>> pascal.run({0: 1}, 10, nodes=[5])
    {5: 252}
    """

    ring: Any
    in_arcs: Callable[[Any], Any]
    activation: Any = None
    _: KW_ONLY
    bias: Any = None
    successors: Callable[[Any], Iterable[Hashable]] | None = None
    activation_of: Callable[[Any], Any] | None = None
    bias_of: Callable[[Any], Any] | None = None

    def __post_init__(self) -> None:
        for name in ("in_arcs", "successors", "activation_of", "bias_of"):
            if not callable(given := getattr(self, name)) and (given or name == "in_arcs"):
                raise NetworkError(f"{name} must be a function of a node, not {given!r:.60}.")
        if (self.activation is None) == (self.activation_of is None):
            raise NetworkError("Give one activation for all nodes, or else activation_of=.")
        if self.bias is not None and self.bias_of is not None:
            raise NetworkError("Give one bias for all nodes or bias_of=, but not both.")
        vars(self)["ring"] = as_ring(self.ring)
        if self.activation is not None:
            vars(self)["activation"] = as_activation(self.activation)

    def window(self, nodes: Iterable[Hashable]) -> Network:
        """Return the finite network of these nodes. Their other sources follow them, as inputs."""
        return self._window(_listed(nodes, MAX_CONE_NODES), self._arcs)

    def step(self, x: Any, nodes: Iterable[Hashable] | None = None) -> Values:
        """Return the values after one step."""
        return self.run(x, 1, nodes)

    def run(
        self,
        x: Any,
        steps: int,
        nodes: Iterable[Hashable] | None = None,
        *,
        max_nodes: int = MAX_CONE_NODES,
    ) -> Values:
        """Return the values after the given number of steps."""
        *_, last = self._states(x, steps, nodes, max_nodes, record=False)
        return last

    def trajectory(
        self,
        x: Any,
        steps: int,
        nodes: Iterable[Hashable] | None = None,
        *,
        max_nodes: int = MAX_CONE_NODES,
    ) -> list[Values]:
        """Return the values at times 0 to `steps`."""
        steps = require_count(steps, "steps")
        require_memory(256 * steps, f"A trajectory of {steps:,} steps", "Take fewer, or use run().")
        return list(self._states(x, steps, nodes, max_nodes, record=True))

    def settle(
        self, x: Any, *, budget: int = INFINITE_BUDGET, max_nodes: int = MAX_CONE_NODES // 16
    ) -> Settled:
        """Run until a state repeats. After `budget` steps, NotSettledError says it is unknown."""
        states = self._states(x, require_count(budget, "budget", 1), None, max_nodes, record=True)
        state, _, transient, period = first_repeat(
            next(states), states, partial(self.run, x), lambda state: frozenset(state.items())
        )
        return Settled(state, transient, period)

    def over(self, ring: Semiring | str) -> InfiniteNetwork:
        """Return the network that reads the same weights and biases in another ring."""
        return replace(self, ring=ring)

    def _states(
        self, x: Any, steps: int, nodes: Any, max_nodes: int, record: bool
    ) -> Iterator[Values]:
        """Yield the values at every time, or unless `record`, at least at the last."""
        if not isinstance(x, Mapping) and not callable(x):
            raise NetworkError(f"A state is a mapping or a function of the node, not {x!r:.60}.")
        steps, most = require_count(steps, "steps"), require_count(max_nodes, "max_nodes", 1)
        arcs = cache(self._arcs)
        if nodes is None:
            return self._through_active_region(x, steps, arcs, most, record)
        return self._through_light_cone(x, steps, _listed(nodes, most), arcs, most, record)

    def _through_light_cone(
        self,
        x: Any,
        steps: int,
        nodes: list[Hashable],
        arcs: Callable[[Hashable], Arcs],
        most: int,
        record: bool,
    ) -> Iterator[Values]:
        cone, sizes = dict.fromkeys(nodes), [len(nodes)]
        upstream = _rings_around(cone, lambda v: (u for u, _ in arcs(v)), most, "light cone")
        sizes += islice(upstream, min(steps, most + 1))
        inner = sizes[min(steps, len(sizes)) - 1] if steps else 0
        net = self._window(list(cone)[:inner], arcs, also=cone)
        states = self._start(net, x)

        def wanted(states: Array) -> Values:
            return dict(zip(nodes, self.ring.to_elements(states[0, : len(nodes)]), strict=True))

        yield wanted(states)
        with Progress(steps, "Running", "steps") as progress:
            while steps:
                # A node matters only while the steps that remain can carry its value to `nodes`.
                length = 1 if record else max(steps - len(sizes) + 1, 1)
                stages = Stages.in_blocks([np.arange(sizes[min(steps, len(sizes)) - 1])])
                states, steps = advance(net.circuit, states, length, stages), steps - length
                progress.advance(length)
                if record or not steps:
                    yield wanted(states)

    def _through_active_region(
        self, x: Any, steps: int, arcs: Callable[[Hashable], Arcs], most: int, record: bool
    ) -> Iterator[Values]:
        self._require_quiescent(x)
        net = self._window([], arcs, also=x)
        yield (x := self._nonzero(net, self._start(net, x)[0]))
        done = 0
        with Progress(steps, "Running", "steps") as progress:
            while steps:
                # Whoever reads every state may stop early, so rounds lengthen only gradually.
                longest = min(steps, done + _FIRST_ROUND) if record else steps
                # The region grows while that is cheap, and serves for a step each time it does.
                region, length = dict.fromkeys(x), 0
                for size in _rings_around(region, self._successors, most, "active region"):
                    if (length := length + 1) == longest or size > min(2 * len(x) + 128, most // 2):
                        break
                else:
                    length = min(longest, _LONGEST_ROUND) if record else steps
                net = self._window(list(region), arcs)
                stages, start = net.stages("synchronous"), self._start(net, x)
                after = advance(net.circuit, start, length, stages, record=record)
                for state in after[1:, 0] if record else after:
                    x = self._nonzero(net, state)
                    if record or steps == length:
                        yield x
                steps, done = steps - length, done + length
                progress.advance(length)

    def _require_quiescent(self, x: Any) -> None:
        remedy = "Name the nodes that you want with nodes=."
        if self.successors is None:
            raise NetworkError(f"Without successors=, nothing says where a change goes. {remedy}")
        if isinstance(x, Mapping) and self.activation_of is self.bias_of is None:
            lone = self._window([0], lambda _: [])
            if is_zero(self.ring, lone.step(self._start(lone, {}))).all():
                return
        raise NetworkError(
            "Infinitely many nodes may differ from zero, unless the state is a mapping and all "
            f"nodes share an activation and a bias with f(bias) = 0. {remedy}"
        )

    def _arcs(self, node: Hashable) -> Arcs:
        # A list would be ambiguous: its pairs could be (source, weight), or nodes themselves.
        if not isinstance(arcs := self.in_arcs(node), Mapping):
            raise NetworkError(
                f"in_arcs({node!r:.60}) is {arcs!r:.60}. It must map each source to a weight, as "
                "in {n - 1: 1, n + 1: 1}."
            )
        return list(arcs.items())

    def _successors(self, node: Hashable) -> Iterable[Hashable]:
        assert self.successors is not None
        if not isinstance(found := self.successors(node), Iterable) or isinstance(found, str):
            raise NetworkError(f"successors({node!r:.60}) is {found!r:.60}. It must list nodes.")
        return found

    def _window(
        self, nodes: list[Hashable], arcs: Callable[[Hashable], Arcs], also: Iterable[Hashable] = ()
    ) -> Network:
        places = {node: place for place, node in enumerate(dict.fromkeys([*nodes, *also]))}
        sources, targets, weights = [], [], []
        for target, node in enumerate(nodes):
            for source, weight in arcs(node):
                sources.append(places.setdefault(source, len(places)))
                targets.append(target)
                weights.append(weight)
        f, bias = self.activation_of, self.bias_of
        return Network.from_arcs(
            self.ring,
            places,
            sources,
            targets,
            weights,
            {node: f(node) for node in nodes} if f else self.activation,
            bias={node: bias(node) for node in nodes} if bias else self.bias,
            inputs=list(places)[len(nodes) :],
        )

    def _start(self, net: Network, x: Any) -> Array:
        value = (lambda v: x.get(v, self.ring.zero)) if isinstance(x, Mapping) else x
        return net.read_states({node: value(node) for node in net.nodes}).array

    def _nonzero(self, net: Network, state: Array) -> Values:
        places = np.flatnonzero(~is_zero(self.ring, state))
        nodes = map(net.nodes.__getitem__, places.tolist())
        return dict(zip(nodes, self.ring.to_elements(state[places]), strict=True))

    def __repr__(self) -> str:
        return f"<InfiniteNetwork over {self.ring}; {self.activation or 'activations by node'}>"


def _listed(nodes: Any, most: int) -> list[Hashable]:
    if not isinstance(nodes, Iterable) or isinstance(nodes, str):
        raise NetworkError(f"nodes must be a list of nodes. For one, write [{nodes!r:.60}].")
    listed = listed_within(nodes, most)
    require_room(most + 1 if listed is None else len(listed), most, "list of nodes")
    return list(dict.fromkeys(listed or ()))


def _rings_around(
    region: dict[Hashable, None], near: Callable[[Any], Iterable[Hashable]], most: int, name: str
) -> Iterator[int]:
    """Add the nodes 1, 2, ... arcs away to a region, yielding its size while that grows."""
    frontier, followed = list(region), 0
    while frontier:
        found = []
        for node in frontier:
            for other in near(node):
                if other not in region:
                    region[other] = None
                    found.append(other)
                followed += 1
                require_room(max(len(region), followed // _ARCS_A_NODE), most, name)
        if frontier := found:
            yield len(region)
