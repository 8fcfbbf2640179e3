"""Learning from the patterns alone: Hebb's rule, Oja's rule and competitive learning."""

from __future__ import annotations

from contextlib import suppress
from typing import Any

import numpy as np

import rings
from rings import RingError, Semiring
from rna._base.arrays import Array
from rna._base.errors import ActivationError, DivergenceError, NetworkError
from rna._base.limits import require_count, require_number
from rna._base.seeds import Seed
from rna.activations import identity
from rna.engine.array_rules import array_rule
from rna.engine.kernels import rules
from rna.engine.lowering import join, split
from rna.engine.patience import kernel_for
from rna.learning.features import cases_of, patterns_of
from rna.learning.multilayer import Multilayer
from rna.learning.results import Training
from rna.learning.rules.epochs import Epochs
from rna.learning.rules.last_layer import LastLayer
from rna.network import Network

_FLOATS = rings.Reals, rings.Complexes
# A squared length below this share of the data's is only rounding.
_ROUNDING = 1e-24


def hebb(
    network: Network | Training,
    X: Any,
    D: Any = None,
    *,
    rate: Any = None,
    epochs: int = 1,
    batch_size: int | str = "all",
    shuffle: bool = False,
    seed: Seed = 0,
    time_limit: float | None = None,
) -> Training:
    """Apply Δw = rate·y·x̄ to the output nodes, over any ring.

    y is the node's own output, or its target if `D` is given, and x̄ is conjugated where the ring
    can be. The weights move after each `batch_size` cases, and `rate` defaults to the ring's one.
    A bias reads x = 1.

    >>> memory = Multilayer.from_matrices([[[0, 0]]], "sign", "Z")
    >>> hebb(memory, [[1, 1], [1, -1]], [1, -1]).network.matrices()
    [array([[0, 2]])]
    """
    layer = LastLayer(network, "Hebb's rule")
    mlp, ring = layer.mlp, layer.mlp.ring
    patterns, targets = (patterns_of(mlp, X), None) if D is None else cases_of(mlp, X, D)
    size = len(patterns) if batch_size == "all" else require_count(batch_size, "batch_size", 1)
    try:
        gain = ring.one if rate is None else ring.convert(rate)
    except RingError as error:
        raise NetworkError(f"rate: {str(error).rstrip('.')}.") from None
    features, weights = layer.features(patterns), layer.weights
    x = _conjugated(ring, features)
    kinds = np.unique(mlp.circuit.rule_of[layer.nodes]).tolist()
    is_plain = isinstance(ring, _FLOATS) and len(kinds) == 1 and not mlp.readout

    def outputs(cases: Array) -> Array:
        if is_plain:  # Building a network for each batch costs far more than its product.
            a = split(ring, features[cases] @ weights.T)
            y, fault = array_rule(mlp.circuit, kinds[0])(a)
            if fault is None:
                return join(ring, y)
        learnt = Multilayer.from_network(layer.with_weights(weights))
        return np.asarray(learnt.forward(patterns[cases]))

    with Epochs("Hebb's rule", epochs, time_limit, seed) as run, np.errstate(all="ignore"):
        for epoch in run:
            order, before = run.order(len(x), shuffle), weights
            for cases in np.split(order, range(size, len(x), size)):
                try:
                    y = outputs(cases) if targets is None else targets[cases]
                    weights = _strengthened(layer, weights, gain, y, x[cases])
                except (ActivationError, RingError):
                    if ring.is_exact or weights is layer.weights:
                        raise
                    raise DivergenceError(
                        f"A weight became infinite in epoch {epoch + 1:,}: Hebb's rule only ever "
                        "strengthens. Use a smaller rate=, or rna.oja, which keeps the length 1."
                    ) from None
            changed = (weights != before).reshape(*layer.learns.shape, -1).any(axis=2)
            run.errors.append(int(changed.sum()))
    return run.result(layer.with_weights(weights), "weights changed", rate=gain, batch_size=size)


def _conjugated(ring: Semiring, x: Array) -> Array:
    if isinstance(ring, _FLOATS):
        return x.conj()
    if ring.coordinates is not None:
        with suppress(RingError):
            return ring.from_elements(list(map(ring.conjugate, ring.to_elements(x)))).reshape(
                x.shape
            )
    return x


def _strengthened(layer: LastLayer, weights: Array, gain: Any, y: Array, x: Array) -> Array:
    ring = layer.mlp.ring
    if isinstance(ring, _FLOATS):
        return ring.array(np.where(layer.learns, weights + gain * (y.T @ x), weights))
    # Σ y·x over the cases is a linear layer's output, which the engine works out in any ring.
    correlation = Multilayer.from_matrices([y.swapaxes(0, 1)], identity, ring)
    sums = correlation.forward(x.swapaxes(0, 1)).swapaxes(0, 1)
    pairs = zip(*(ring.to_elements(own[layer.learns]) for own in (weights, sums)), strict=True)
    moved = ring.array([ring.add(w, ring.mul(gain, total)) for w, total in pairs], ndim=1)
    weights = weights.astype(np.result_type(weights, moved))
    weights[layer.learns] = moved
    return weights


def oja(
    network: Network | Training,
    X: Any,
    *,
    rate: float | None = None,
    epochs: int = 100,
    centre: bool = True,
    shuffle: bool = True,
    seed: Seed = 0,
    time_limit: float | None = None,
) -> Training:
    """Apply Δw = rate·y·(x − y·w), where y = w·x, which leads w to the first principal component.

    Further output nodes find the next components in turn (Sanger's rule). With `centre`, x is taken
    from its mean, and a bias is set to do the same. The default rate suits each component's scale,
    and falls to zero. `errors` are the mean squared lengths of what the components leave out.

    >>> X = [[3, 4], [-3, -4], [6, 8], [-6, -8]]
    >>> abs(oja(Multilayer.dense([2, 1], "x"), X).network.matrices()[0]).round(2)
    array([[0.6, 0.8]])
    """
    layer = _normed(network, "Oja's rule", rate, _FLOATS)
    x, weights, learns = _in_floats(layer, X)
    if not weights.any(axis=1).all():
        raise NetworkError(
            "Oja's rule cannot move weights of zero. Start from mlp.initialised(seed)."
        )
    mean = x.mean(axis=0) * centre
    x = x - mean
    longest = _longest(x) or 1
    if rate is None:
        weights /= np.linalg.norm(weights, axis=1, keepdims=True) ** learns
    with Epochs("Oja's rule", epochs, time_limit, seed) as run, np.errstate(all="ignore"):
        for epoch in run:
            kernel = kernel_for(rules.oja, 3 * len(x) * weights.size)
            order = run.order(len(x), shuffle)
            if rate is None:
                share = 0.5 * (1 - epoch / run.count) ** 2
                error = _oja_in_turn(kernel, weights, learns, x, order, share, longest)
            else:
                error = kernel(weights, learns, x, order, float(rate), x[0].copy())
            run.errors.append(error / len(x))
            if not np.isfinite(weights).all():
                now = rate or 0.5 / longest
                raise DivergenceError(
                    f"Oja's rule diverged in epoch {epoch + 1:,}, at rate {now:g}. Try "
                    f"rate={min(0.5 / longest, now) / 10:.1g}, or leave it out."
                )
    bias = -weights @ mean if centre else layer.weights[:, -1]
    learnt = layer.with_weights(layer.mlp.ring.array(np.column_stack([weights, bias])))
    return run.result(learnt, "squared residual", rate=rate, centre=centre)


def _longest(x: Array) -> float:
    """Return the squared length whose inverse bounds a stable rate."""
    lengths = np.einsum("ij,ij->i", x.view(float), x.view(float))
    return float(max(lengths.max(), 2 * lengths.mean()))


def _oja_in_turn(
    kernel: Any, weights: Array, learns: Array, x: Array, order: Array, share: float, longest: float
) -> float:
    """Take an epoch node by node, each on what those before it leave, and at a rate to suit that.

    One rate for all would barely move a node whose component is much weaker than the first.
    """
    floor = longest * _ROUNDING
    for node, w in enumerate(weights):
        own = slice(node, node + 1)
        error = kernel(weights[own], learns[own], x, order, share / longest, x[0].copy())
        if node + 1 < len(weights):
            unit, later = w / (np.linalg.norm(w) or 1), weights[node + 1 :]
            later -= np.outer(later @ unit.conj(), unit) * learns[node + 1 :]
            x = x - np.outer(x @ unit, unit.conj())
            longest = max(_longest(x), floor)
    return float(error)


def competitive(
    network: Network | Training,
    X: Any,
    *,
    rate: float | None = None,
    epochs: int = 20,
    shuffle: bool = True,
    seed: Seed = 0,
    time_limit: float | None = None,
) -> Training:
    """Apply Δw = rate·(x − w) to the output node whose weights are nearest to x, to find clusters.

    The default rate keeps w the mean of what it has lately won. Between epochs, a node that won
    nothing moves to the case that is served worst. A bias is set to −½|w|², so that the winner has
    the largest net input. `errors` are the mean squared distances to the winners.

    >>> clusters = competitive(Multilayer.dense([1, 2], "x"), [0, 2, 10, 12]).network
    >>> sorted(clusters.weight_vector.round().tolist())
    [1.0, 11.0]
    """
    layer = _normed(network, "Competitive learning", rate, (rings.Reals,), below=2)
    if not layer.present.all():
        raise NetworkError(
            "Output nodes compete only if they all read the same nodes. Use Multilayer.dense."
        )
    x, weights, learns = _in_floats(layer, X)
    wins, misfits = np.zeros(len(weights)), np.zeros(len(x))
    idle = np.zeros(len(weights), bool)
    with Epochs("competitive learning", epochs, time_limit, seed) as run:
        for _ in run:
            for node in np.flatnonzero(idle & learns.all(axis=1)):
                weights[node], wins[node] = x[misfits.argmax()], 0
                np.minimum(misfits, np.square(x - weights[node]).sum(axis=1), out=misfits)
            kernel, earlier = kernel_for(rules.compete, 2 * len(x) * weights.size), wins / 2
            wins, share = earlier.copy(), -1.0 if rate is None else float(rate)
            kernel(weights, learns, x, run.order(len(x), shuffle), share, wins, misfits)
            idle = wins == earlier
            run.errors.append(misfits.mean())
    bias = -np.square(weights).sum(axis=1) / 2
    learnt = layer.with_weights(layer.mlp.ring.array(np.column_stack([weights, bias])))
    return run.result(learnt, "squared distance", rate=rate)


def _normed(
    network: Network | Training,
    rule: str,
    rate: Any,
    kinds: tuple[type, ...],
    below: float = np.inf,
) -> LastLayer:
    layer = LastLayer(network, rule)
    if not isinstance(ring := layer.mlp.ring, kinds):
        names = " or ".join(f"{kind.__name__}()" for kind in kinds)
        raise NetworkError(
            f"{rule} needs a norm and small steps. It works over {names}, not {ring}. Use "
            "rna.hebb, which works over any ring, or change the ring with over()."
        )
    if rate is not None:
        require_number(rate, "rate", below)
    return layer


def _in_floats(layer: LastLayer, X: Any) -> tuple[Array, Array, Array]:
    """Return the features, the weights and the mask of those that learn, without the biases."""
    x = layer.features(patterns_of(layer.mlp, X))[:, :-1]
    kind = np.result_type(x, float)
    return (
        x.astype(kind, order="C"),
        layer.weights[:, :-1].astype(kind),
        layer.learns[:, :-1].copy(),
    )
