"""What a drawing of a network says, before anything has a place."""

from __future__ import annotations

from collections.abc import Hashable, Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np

from rna._base.arrays import Array
from rna._base.errors import NetworkError, TooLargeError
from rna._base.limits import MAX_DRAWN_ARCS, MAX_DRAWN_NODES
from rna.learning import Multilayer
from rna.network import Network, require_network
from rna.viz.palettes import Palette, palette
from rna.viz.text import label, names_of

# Past these sizes text would be too small to read, so it is left out unless asked for.
NAMED_NODES = 60
LABELLED_ARCS = 40
_NAMED_LAYER = 16

ArcLabels = bool | Mapping[tuple[Hashable, Hashable], Any] | None


@dataclass(frozen=True)
class Sketch:
    """The text of each node and arc, with "" for none. Arcs are in the order of `net.arcs()`."""

    network: Network
    names: list[str]
    labels: list[str]
    sources: Array
    targets: Array
    # Under other labels, a weight's colour would be taken for theirs.
    shows_weights: bool


def sketch_of(net: Network, names: bool | None = None, labels: ArcLabels = None) -> Sketch:
    require_network(net)
    if len(net) > MAX_DRAWN_NODES or net.arc_count > MAX_DRAWN_ARCS:
        raise TooLargeError(
            f"The network has {len(net):,} nodes and {net.arc_count:,} arcs, and a drawing holds "
            f"{MAX_DRAWN_NODES:,} and {MAX_DRAWN_ARCS:,}. Draw a part from rna.subnetwork, or use "
            "to_dot or space_time."
        )
    if names is None:
        tallest = np.bincount(net.levels).max() if isinstance(net, Multilayer) else 0
        names = bool(len(net) <= NAMED_NODES and tallest <= _NAMED_LAYER)
    if labels is None:
        labels = names and net.arc_count <= LABELLED_ARCS
    shown = names_of(net.nodes) if names else [""] * len(net)
    sources, targets, _ = net.arcs()
    texts = arc_labels(net, labels)
    return Sketch(net, shown, texts, sources, targets, not isinstance(labels, Mapping))


def arc_labels(net: Network, labels: ArcLabels) -> list[str]:
    """Return the weights that were given, or the user's own text for some arcs."""
    texts = [""] * net.arc_count
    if isinstance(labels, Mapping):
        for arc, text in labels.items():
            texts[arcs_between(net, arc, "labels")[0]] = str(text)
    elif labels:
        weights = net.ring.to_elements(net.weight_vector)
        for place in np.flatnonzero(net.parts.weights.entries_given).tolist():
            texts[place] = label(net.ring, weights[place])
    return texts


def arcs_between(net: Network, arc: Any, role: str) -> range:
    """Return the places of the arcs (u, v)."""
    if not isinstance(arc, tuple | list) or len(arc) != 2:
        raise NetworkError(f"An arc in {role} is a pair (source, target), not {arc!r:.60}.")
    if not (places := net.parts.wiring.arcs_between(*(net.nodes.position(v, role) for v in arc))):
        raise NetworkError(f"The network has no arc {arc[0]!r} → {arc[1]!r} (in {role}).")
    return places


def one_state(net: Network, state: Any) -> Array:
    """Return a state by (node, *element)."""
    states = net.read_states(state).array
    if len(states) != 1:
        raise NetworkError(
            f"A picture shows one state, not {len(states):,}. Pick one, or use space_time."
        )
    return np.asarray(states[0])


def shaped(net: Network, state: Array) -> Array:
    """Undo `one_state`, giving a lattice's state its axes back."""
    return state.reshape(*net.parts.wiring.shape, *net.ring.element_shape)


def palette_of(net: Network, states: Array) -> Palette:
    alphabets = net.listed_alphabets.distinct
    letters = dict.fromkeys(a for alphabet in alphabets[:64] for a in alphabet[:64])
    return palette(net.ring, states, list(letters))
