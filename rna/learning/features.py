"""What learners without gradients share: reading cases, running nodes, and storing values."""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from contextlib import nullcontext
from typing import Any, TypeVar

import numpy as np

from rna._base.arrays import Array
from rna._base.errors import NetworkError
from rna._base.limits import require_memory
from rna.engine import Stages, advance, forced_path
from rna.learning.cases import read_cases, read_pairs
from rna.learning.multilayer import Multilayer
from rna.learning.unrolling import with_values
from rna.network import Network
from rna.network.settling import agree, default_tolerance

N = TypeVar("N", bound=Network)
_INTERPRETED = 1000


def cases_of(mlp: Multilayer, X: Any, D: Any) -> tuple[Array, Array]:
    """Return the patterns and the targets, of which there must be some."""
    patterns, targets = read_pairs(mlp.ring, *mlp.ends, X, D)
    return _some(patterns.array), targets.array


def patterns_of(mlp: Multilayer, X: Any) -> Array:
    return _some(read_cases(mlp.ring, mlp.ends[0], X, "X").array)


def _some(patterns: Array) -> Array:
    if not len(patterns):
        raise NetworkError("There are no cases in X. Give at least one.")
    return patterns


def states_of(mlp: Multilayer, patterns: Array, nodes: Iterable[int]) -> Array:
    """Return values by (case, node): of the inputs, and of some nodes that read no others."""
    zero = mlp.ring.from_elements([mlp.ring.zero])
    shape = len(patterns), len(mlp), *zero.shape[1:]
    require_memory(8 * int(np.prod(shape)), "The nodes' values on these cases", "Use fewer cases.")
    states = np.empty(shape, np.result_type(zero, patterns))
    states[:] = zero
    states[:, mlp.layer_places[0]] = patterns
    if not (listed := list(nodes)):
        return states
    blocks = [layer[np.isin(layer, listed)] for layer in mlp.layer_places[1:]]
    stages = Stages.in_blocks([block for block in blocks if len(block)])
    ends = advance(mlp.circuit, states, int(stages.updates > 0), stages)
    return ends.astype(np.result_type(ends, zero), copy=False)


def wrong_outputs(mlp: Multilayer, patterns: Array, targets: Array) -> Array:
    """Run the network, and return a mask by (case, output) of what `has_learnt` calls a miss."""
    # A network that runs only once is not worth preparing for a small job.
    is_small = mlp.ring.is_exact and len(patterns) * (len(mlp) + mlp.arc_count) < _INTERPRETED
    with forced_path("interpreted") if is_small else nullcontext():
        outputs = np.asarray(mlp.forward(patterns)).reshape(targets.shape)
    return ~agree(mlp.ring, outputs[:, :, None], targets[:, :, None], default_tolerance(mlp.ring))


def with_learnt(network: N, slots: Sequence[Array], values: Array) -> N:
    """Return the network with new values for some slots of its weights, and then of its biases."""
    parts, merged = network.parts, []
    for labels, own in zip((parts.weights, parts.bias), slots, strict=True):
        merged.append(labels.values.astype(np.result_type(labels.values, values), order="C"))
        merged[-1][own], values = values[: len(own)], values[len(own) :]
    biased = parts.bias.given.copy()
    biased[slots[1]] = True
    return with_values(network, merged[0], merged[1], biased)
