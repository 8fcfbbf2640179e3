"""A recurrent network, laid out in time as a Multilayer with tied weights."""

from __future__ import annotations

from dataclasses import replace

import numpy as np

from rna._base.arrays import Array
from rna._base.errors import NetworkError
from rna._base.limits import require_count, require_memory
from rna.activations import Expression
from rna.engine import Labels, Wiring
from rna.formula import element
from rna.learning.multilayer import Multilayer, N
from rna.network import Network
from rna.network.network import require_network
from rna.network.nodes import NONE, Nodes, PerNode


def unroll(
    network: Network, steps: int, *, inputs: str | None = None, outputs: str = "last"
) -> Multilayer:
    """Return the Multilayer whose node (v, t) is v after t synchronous steps.

    Every copy of a weight or a bias is tied to the others. Its inputs are:

    - "held": the network's own, which keep their values, while the other nodes start at zero;
    - "sequence": the network's own at each time 0 … steps−1 in turn, the others starting at zero;
    - "state": every node at time 0, which is the default if the network has no inputs.

    Its outputs are the network's at the "last" time, or at "all" times 1 … steps in turn.

    >>> doubling = Network.from_matrix("Z", [[2]], "x")
    >>> unroll(doubling, 3, outputs="all").forward([[1]])
    array([[2, 4, 8]])
    """
    parts, steps = require_network(network).parts, require_count(steps, "steps", 1)
    inputs = inputs or ("held" if parts.inputs else "state")
    if inputs not in ("held", "sequence", "state") or outputs not in ("last", "all"):
        raise NetworkError(
            "inputs is 'held', 'sequence' or 'state', and outputs is 'last' or 'all'; "
            f"not {inputs!r:.60} and {outputs!r:.60}."
        )
    if inputs != "state" and not parts.inputs:
        raise NetworkError("The network has no inputs. Name some, or use inputs='state'.")
    wiring, size, free = parts.wiring, len(network), np.flatnonzero(parts.free())
    need = steps * (80 * wiring.arc_count + 300 * size)
    require_memory(need, f"Unrolling for {steps:,} steps", "Take fewer steps.")

    # The position of each (time, node). Time 0 comes first, even where it is only a constant zero.
    own = np.array(parts.inputs, np.intp)
    given = {"held": own, "sequence": own, "state": np.arange(size)}[inputs]
    is_new = np.zeros((steps + 1, size), bool)
    is_new[1:, free], is_new[:steps, own] = True, inputs == "sequence"
    is_new[0] = True
    numbers = np.where(is_new, np.cumsum(is_new).reshape(is_new.shape) - 1, 0)
    place = np.maximum.accumulate(numbers, axis=0)
    times, nodes = np.nonzero(is_new)
    updates = (times > 0) & parts.free()[nodes]

    arcs = np.tile(wiring.arcs_into(free), steps)
    degrees = np.where(updates, wiring.in_degrees[nodes], 0)
    targets = np.repeat(np.arange(len(nodes)), degrees)
    sources = place[times[targets] - 1, wiring.sources[arcs]]
    unrolled, order = Wiring.sorting(len(nodes), sources, targets)
    arcs = arcs[order]

    read = np.arange(size) if parts.outputs is None else np.array(parts.outputs, np.intp)
    shown = place[steps if outputs == "last" else 1 :, read].ravel().tolist()
    entering = place[: steps if inputs == "sequence" else 1, given].ravel()
    starts_at_zero = (times == 0) & ~np.isin(nodes, given)
    kinds = np.where(updates, parts.activations.index[nodes], NONE)
    kinds[starts_at_zero] = len(parts.activations.distinct)
    zero = Expression(element(parts.ring.zero), name="zero")

    def marked(mask: Array | None, places: Array) -> Array | None:
        return None if mask is None else mask[places]

    return Multilayer.from_parts(
        replace(
            parts,
            nodes=Nodes(
                tuple(
                    zip(
                        map(parts.nodes.names.__getitem__, nodes.tolist()),
                        times.tolist(),
                        strict=True,
                    )
                )
            ),
            wiring=unrolled,
            weights=Labels(
                parts.weights.values, parts.weights.given, parts.weights.slot_of()[arcs]
            ),
            bias=Labels(parts.bias.values, parts.bias.given, parts.bias.slot_of()[nodes]),
            activations=PerNode((*parts.activations.distinct, zero), kinds).compacted(),
            alphabets=PerNode((), np.broadcast_to(np.int32(NONE), len(nodes))),
            inputs=tuple(entering.tolist()),
            outputs=tuple(dict.fromkeys(shown)),
            attributes={},
            frozen_weights=marked(parts.frozen_weights, arcs),
            frozen_bias=marked(parts.frozen_bias, nodes),
        )
    )


def roll(unrolled: Multilayer, network: N) -> N:
    """Return the network with the weights and biases that its unrolled form has come to.

    >>> doubling = Network.from_matrix("Z", [[2]], "x")
    >>> roll(unroll(doubling, 3).replace(weights=5), doubling).weights[0, 0]
    5
    """
    pairs = [(of.parts.weights.values, of.parts.bias.values) for of in (unrolled, network)]
    names = {name[0] if isinstance(name, tuple) and name else None for name in unrolled.nodes}
    fits = all(mine.shape == theirs.shape for mine, theirs in zip(*pairs, strict=True))
    if not fits or unrolled.ring != network.ring or names != set(network.nodes):
        raise NetworkError(f"{unrolled!r} is not what rna.unroll made of {network!r}.")
    return with_values(network, *pairs[0], unrolled.parts.bias.given)


def with_values(network: N, weights: Array, bias: Array, biased: Array | None = None) -> N:
    """Return the network with new values in the slots of its weights and biases."""
    parts = network.parts
    new_weights = parts.weights.revalued(weights, np.broadcast_to(True, len(weights)))
    new_bias = parts.bias.revalued(bias, parts.bias.given if biased is None else biased)
    return network.with_parts(replace(parts, weights=new_weights, bias=new_bias))
