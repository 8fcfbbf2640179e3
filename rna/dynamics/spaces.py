"""The states that an exhaustive search visits."""

from __future__ import annotations

import itertools
import math
from collections import Counter
from collections.abc import Iterator, Sequence
from typing import Any, NamedTuple

import numpy as np

from rings import Semiring
from rna._base.arrays import Array
from rna._base.errors import NetworkError, TooLargeError
from rna._base.limits import MAX_ALPHABET, MAX_INPUT_SETTINGS, describe_count
from rna.engine import Stages
from rna.engine.space import Space
from rna.network import Network, require_network
from rna.network.nodes import NONE
from rna.schedules import Schedule, as_schedule

_MAX_TABULATED = 2**12
# None stands for the whole ring.
Letters = Sequence[Any] | None


def fixed_stages(net: Network, schedule: Schedule | str) -> Stages:
    """Lower a schedule, refusing a random one."""
    require_network(net)
    if (schedule := as_schedule(schedule, net.nodes)).is_random:
        raise NetworkError(
            f"The schedule {schedule} is random, so a state has no one successor. Use a "
            "deterministic schedule."
        )
    return net.stages(schedule)


def one_state(net: Network, x: Any) -> Array:
    """Check a single state, and return it as a batch of one."""
    states = net.read_states(x)
    if states.batch:
        raise NetworkError(f"Expected one state, not a batch of shape {states.batch}.")
    return states.array


def is_in_alphabets(net: Network, state: Array) -> bool:
    """Whether each node has one of its letters, in a batch of one state."""
    listed, values = net.listed_alphabets, net.ring.to_elements(state)
    return all((letters := listed[v]) is None or y in letters for v, y in enumerate(values))


def alphabets_of(net: Network) -> list[Letters]:
    require_network(net)
    listed = net.listed_alphabets
    if not net.is_finite:
        node = net.nodes[int(np.argmax(listed.index == NONE))]
        raise NetworkError(
            f"Node {node!r} can hold infinitely many values of {net.ring}, so states cannot be "
            "listed. Give alphabet=, use a finite ring, or follow one state with settle()."
        )
    choices = [*listed.distinct, None]
    return [choices[number] for number in listed.index.tolist()]


class HeldInputs(NamedTuple):
    """The inputs that hold only some of the ring's elements, and those elements."""

    nodes: Array
    alphabets: list[Sequence[Any]]

    @property
    def settings(self) -> int:
        return math.prod(map(len, self.alphabets))

    def each_setting(self, ring: Semiring) -> Iterator[Array]:
        if self.settings > MAX_INPUT_SETTINGS:
            raise TooLargeError(
                f"The inputs have {describe_count(self.settings)} settings, and equations are "
                f"solved for up to {MAX_INPUT_SETTINGS:,}. Narrow them with alphabet=."
            )
        return map(ring.from_elements, itertools.product(*self.alphabets))


def held_inputs(net: Network) -> HeldInputs | None:
    """Return None if some node that is no input holds only a part of the ring."""
    listed = net.listed_alphabets
    is_narrow = [len(letters) != net.ring.size for letters in listed.distinct]
    nodes = np.flatnonzero(np.array([*is_narrow, False])[listed.index])
    if net.parts.free()[nodes].any():
        return None
    return HeldInputs(nodes, [listed[node] or () for node in nodes.tolist()])


def images_of(net: Network, alphabets: list[Letters]) -> list[Letters]:
    """Return the letters that each node can have once it has been updated."""
    ring, activations, free = net.ring, net.parts.activations, net.parts.free()
    ranges = [_outputs(net, activation) for activation in activations.distinct]
    known: dict[tuple[int, int], Letters] = {}
    images = list(alphabets)
    for node in np.flatnonzero(free).tolist():
        number, letters = int(activations.index[node]), alphabets[node]
        if (outputs := ranges[number]) is None:
            continue
        if (number, id(letters)) not in known:
            if letters is None:
                kept = sorted(outputs, key=ring.index_of)
            else:
                # Floats that merely round to a letter are caught when the node is updated.
                exact = ring.is_exact or outputs.issubset(letters)
                kept = [letter for letter in letters if letter in outputs or not exact]
            known[number, id(letters)] = kept or letters
        images[node] = known[number, id(letters)]
    return images


def _outputs(net: Network, activation: Any) -> set[Any] | None:
    ring = net.ring
    if (listed := activation.finite_range(ring)) is not None:
        return set(listed)
    if ring.size is None or ring.size > _MAX_TABULATED:
        return None
    outputs, defined = activation.rule(ring).outputs_at(ring.elements(), ring)
    return set(ring.to_elements(outputs[defined]))


def count_states(net: Network, alphabets: list[Letters]) -> Counter[int]:
    """Return how many nodes have each number of letters."""
    return Counter(
        (net.ring.size or 0) if letters is None else len(letters) for letters in alphabets
    )


def is_within(radices: Counter[int], limit: int) -> bool:
    bits = sum(count * math.log2(radix) for radix, count in radices.items())
    return bits < 100 and math.prod(radix**count for radix, count in radices.items()) <= limit


def spelled_size(radices: Counter[int]) -> str:
    """Spell a number of states as a product of powers.

    >>> spelled_size(Counter({2: 10, 3: 1}))
    '2^10 × 3 = 3,072'
    """
    powers = [(radix, count) for radix, count in sorted(radices.items()) if radix > 1]
    spelled = " × ".join(
        f"{describe_count(r)}^{n}" if n > 1 else describe_count(r) for r, n in powers[:8]
    )
    spelled += " × ..." * (len(powers) > 8)
    if is_within(radices, 10**24) and sum(n for _, n in powers) > 1:
        spelled += f" = {math.prod(r**n for r, n in powers):,}"
    return spelled or "1"


def as_tuples(net: Network, states: Array) -> list[tuple[Any, ...]]:
    """Return each state of a batch as a tuple of elements, which can be hashed."""
    values, size = net.ring.to_elements(states), len(net)
    return [tuple(values[row * size : (row + 1) * size]) for row in range(len(states))]


def space_of(net: Network, alphabets: list[Letters], limit: int, remedy: str) -> Space:
    """Return the space of these alphabets, or refuse one of more than `limit` states."""
    ring, radices = net.ring, count_states(net, alphabets)
    if not is_within(radices, limit):
        raise TooLargeError(
            f"The network has {spelled_size(radices)} states to visit, and the limit is "
            f"{limit:,}. {remedy}"
        )
    if max(radices, default=1) > MAX_ALPHABET:
        raise TooLargeError(
            f"A node has {max(radices):,} values, and the limit is {MAX_ALPHABET:,}. {remedy}"
        )
    arrays: dict[int, Array] = {}
    for letters in alphabets:
        if id(letters) not in arrays:
            whole = letters is None
            arrays[id(letters)] = (
                ring.at(np.arange(ring.size or 0)) if whole else ring.from_elements(letters or ())
            )
    return Space(ring, [arrays[id(letters)] for letters in alphabets])
