"""The values that each node can hold, and those that it can take on."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

import numpy as np

from rna._base.arrays import Array
from rna._base.errors import NetworkError
from rna._base.wording import first_few
from rna.network.editing import in_order
from rna.network.nodes import NONE, PerNode
from rna.network.parts import Alphabet, Parts


def listed_alphabets(parts: Parts) -> PerNode[Alphabet]:
    """Return each node's alphabet, or nothing where that is the whole ring, finite or not."""
    given, activations = parts.alphabets, parts.activations
    if parts.ring.size is not None or (not given.is_uniform and given.index.min(initial=0) > NONE):
        return given
    if given.is_uniform and given.distinct:
        return given
    ranges = [activation.finite_range(parts.ring) for activation in activations.distinct]
    if given.is_uniform and activations.is_uniform:
        default = in_order(ranges[0]) if ranges and ranges[0] else None
        return PerNode.uniform(given[0] or default, len(parts.nodes))
    known = [len(given.distinct) + i if letters else NONE for i, letters in enumerate(ranges)]
    index = np.where(given.index == NONE, np.array([*known, NONE])[activations.index], given.index)
    return PerNode((*given.distinct, *(in_order(r or ()) for r in ranges)), index).compacted()


def letters_of(parts: Parts, alphabets: PerNode[Alphabet], node: int) -> Sequence[Any] | None:
    """Return a node's alphabet as a sequence, or None if it is infinite."""
    ring = parts.ring
    if (letters := alphabets[node]) is not None or ring.size is None:
        return letters
    return range(ring.size) if ring.numbered else tuple(ring.elements())


def require_letters(parts: Parts, states: Array) -> None:
    """Refuse states, by (state, node, *element), that leave an alphabet which was given."""
    ring = parts.ring
    for number, letters in enumerate(parts.alphabets.distinct):
        if _are_few_and_known(states, letters) or _fills_a_range(states, letters):
            continue
        nodes = np.flatnonzero(parts.alphabets.index == number)
        values = states if len(nodes) == len(parts.nodes) else states[:, nodes]
        if values.dtype != object and not ring.element_shape:
            known = np.isin(values, ring.from_elements(letters)).ravel()
        else:
            known = np.fromiter(map(set(letters).__contains__, ring.to_elements(values)), bool)
        for place in np.flatnonzero(~known):
            state, node = divmod(int(place), len(nodes))
            (value,) = ring.to_elements(values[state, node : node + 1])
            if ring.is_exact or not any(ring.close(value, letter) for letter in letters):
                shown = first_few(map(ring.format, letters), 12)
                raise NetworkError(
                    f"The state gives node {parts.nodes[nodes[node]]!r} the value "
                    f"{ring.format(value)}, but its alphabet is {{{shown}}}. Use one of those, "
                    "or widen alphabet=."
                )


def _are_few_and_known(states: Array, letters: Alphabet) -> bool:
    """Whether a set vouches for every value, which on a few it does sooner than NumPy."""
    is_few = states.ndim == 2 and states.size + len(letters) < 256 and states.dtype != object
    return is_few and set(letters).issuperset(states.ravel().tolist())


def _fills_a_range(states: Array, letters: Alphabet) -> bool:
    """Whether the letters are 0, 1, 2, ... and every value is one of them, found in one pass."""
    plain = states.dtype.kind in "iu" and states.size > 0
    if not plain or len(letters) > 128 or letters != tuple(range(len(letters))):
        return False
    return int(states.view(f"u{states.itemsize}").max()) < len(letters)


def random_states(
    parts: Parts, alphabets: PerNode[Alphabet], rng: np.random.Generator, count: int
) -> Array:
    """Draw each node uniformly from its alphabet, or as the ring samples if that is infinite."""
    ring = parts.ring
    states = np.empty((count, len(parts.nodes), *ring.element_shape), ring.dtype)
    for number in range(NONE, len(alphabets.distinct)):
        nodes = np.flatnonzero(alphabets.index == number)
        if number == NONE:
            drawn = ring.sample_array(rng, count * len(nodes))
        else:
            letters = ring.from_elements(alphabets.distinct[number])
            drawn = letters[rng.integers(len(letters), size=count * len(nodes))]
        states = states.astype(np.result_type(states, drawn), copy=False)
        states[:, nodes] = drawn.reshape(count, len(nodes), *ring.element_shape)
    return states
