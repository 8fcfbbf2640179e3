"""Rosenblatt's rule, and a proof where it can never converge."""

from __future__ import annotations

from collections.abc import Hashable
from dataclasses import replace
from fractions import Fraction
from typing import Any

import numpy as np

import rings
from rings import RingError
from rna._base.arrays import Array, magnitude
from rna._base.errors import DivergenceError, NetworkError
from rna._base.limits import require_number
from rna._base.seeds import Seed
from rna.engine.kernels import rules
from rna.engine.patience import kernel_for
from rna.learning.features import cases_of, wrong_outputs
from rna.learning.multilayer import Multilayer
from rna.learning.results import Training
from rna.learning.rules.epochs import Epochs
from rna.learning.rules.last_layer import LastLayer
from rna.learning.separation import certificate_of, is_step, separate, whole_numbers
from rna.learning.verdicts import Certificate, Fit, contradicting
from rna.network import Network

_RULE = "The perceptron rule"


def perceptron(
    network: Network | Training,
    X: Any,
    D: Any,
    *,
    rate: Any = 1,
    epochs: int | None = None,
    shuffle: bool = False,
    seed: Seed = 0,
    time_limit: float | None = None,
) -> Fit:
    """Apply Δw = rate·(d − y)·x to the outputs, case by case, until an epoch has no mistake.

    The outputs are Heaviside or sign nodes over R, Q or Z; hidden nodes stay as they are. If the
    rule has not converged after `epochs`, separability is decided exactly: the status is then
    "impossible", with a `certificate`, or "unknown" if the cases are separable. There are 1,000
    epochs by default, or none if two cases contradict each other.

    >>> X, node = [[0, 0], [0, 1], [1, 0], [1, 1]], Multilayer.dense([2, 1], "heaviside", "Q")
    >>> perceptron(node, X, [0, 0, 0, 1])
    <Fit: found, by the perceptron rule>
    >>> perceptron(node, X, [0, 1, 1, 0]).certificate.firing
    {1: Fraction(1, 2), 2: Fraction(1, 2)}
    """
    layer = LastLayer(network, _RULE)
    mlp, steps = layer.mlp, _steps(layer)
    patterns, targets = cases_of(mlp, X, D)
    fires, x = _firing(layer, steps, targets), layer.features(patterns)
    gains = np.array([1 - step.below for step in steps])[:, None] * layer.learns
    edges = mlp.ring.array([[step.threshold] * 2 for step in steps])
    at_zero = np.array([step.at_zero == 1 for step in steps])
    contradiction = _contradiction(mlp, x, fires)
    if epochs is None:
        epochs = 0 if contradiction else 1000
    run = Epochs("the perceptron rule", epochs, time_limit, seed)
    kind = _Exact if mlp.ring.is_exact else _Floating
    state = kind(layer, x, _checked_rate(rate, mlp), gains, edges)
    certificate, is_decided = None, False
    with run, np.errstate(all="ignore"):
        for _ in run:
            epoch = state.kernel(len(x) * state.weights.size)
            order = run.order(len(x), shuffle)
            arrays = state.weights, state.steps, state.edges, at_zero, state.x, fires
            run.errors.append(int(epoch(*arrays, order)))
            if not run.errors[-1] and state.has_learnt(patterns, targets):
                break
        else:
            certificate, is_decided = contradiction or _refutation(layer, steps, x, fires), True
    learnt = layer.with_weights(state.elements())
    mistakes = int(wrong_outputs(Multilayer.from_network(learnt), patterns, targets).sum())
    if not mistakes:
        status, reason, certificate = "found", "The network was run on every case.", None
    elif contradiction:
        status, certificate = "impossible", contradiction
        reason = contradicting([*certificate.firing, *certificate.resting], certificate.node)
    elif certificate:
        status, reason = "impossible", str(certificate)
        if not mlp.parts.bias.entries_given[mlp.nodes.position(certificate.node)]:
            reason += " It has no bias: give it one with replace(bias=0)."
    elif is_decided:
        status = "unknown"
        reason = "The cases are separable, but the rule needs more epochs. Pass it this result."
        if not layer.learns[layer.present].all():
            reason += " With a weight or a bias fixed, it may also need a smaller rate."
    else:
        status, reason = "unknown", f"The rule was {run.status}."
    if certificate and mlp.parts.free()[layer.sources].any():
        reason += " The rule leaves hidden nodes as they are; rna.solve_weights fits those too."
    training = run.result(learnt, "mistakes", rate=rate, shuffle=shuffle)
    return Fit(
        **vars(replace(training, status=status)),
        reason=reason,
        mistakes=mistakes,
        least_mistakes=int(certificate is not None),
        certificate=certificate,
    )


def _steps(layer: LastLayer) -> list[Any]:
    mlp, ring = layer.mlp, layer.mlp.ring
    if not isinstance(ring, rings.Reals | rings.Rationals | rings.Integers):
        other = "rna.reinforce" if ring.size is None else "rna.solve_weights"
        raise NetworkError(
            f"{_RULE} needs an order that sums and products respect, as in R, Q and Z, and {ring} "
            f"has none. Use {other}."
        )
    steps = [mlp.parts.activations[node] for node in layer.nodes.tolist()]
    for node, step in zip(mlp.outputs, steps, strict=True):
        if not is_step(step):
            raise NetworkError(
                f"{_RULE} trains thresholds with two values, but node {node!r} has the activation "
                f"{step}. Use heaviside or sign, or rna.train."
            )
    return steps


def _firing(layer: LastLayer, steps: list[Any], targets: Array) -> Array:
    fires = targets == 1
    for row, column in np.argwhere(~fires & (targets != [step.below for step in steps])):
        raise NetworkError(
            f"Row {row} of D asks node {layer.mlp.outputs[column]!r} for {targets[row, column]}, "
            f"but {steps[column]} gives {steps[column].below} or 1. Recode D, or change the "
            "activation."
        )
    return np.ascontiguousarray(fires)


def _checked_rate(rate: Any, mlp: Multilayer) -> Any:
    require_number(rate, "rate")
    if not rate:
        raise NetworkError("rate must be above 0.")
    try:
        return mlp.ring.convert(rate)
    except RingError:
        raise NetworkError(
            f"The rate {rate} is not in {mlp.ring}. Use a whole number, or work over Rationals()."
        ) from None


class _Floating:
    """The kernel's arrays over R."""

    def __init__(self, layer: LastLayer, x: Array, rate: Any, gains: Array, edges: Array) -> None:
        self.layer, self.x, self.steps = layer, np.ascontiguousarray(x, float), rate * gains
        self.weights, self.edges = layer.weights.astype(float), edges.astype(float)

    def kernel(self, operations: int) -> Any:
        return kernel_for(rules.perceptron, operations)

    def elements(self) -> Array:
        if not np.isfinite(self.weights).all():
            raise DivergenceError("A weight became infinite. Scale the inputs to about 1.")
        return self.layer.mlp.ring.array(self.weights)

    def has_learnt(self, patterns: Array, targets: Array) -> bool:
        """Run the network. If it rounds a tie the other way, ask for a margin from now on."""
        learnt = Multilayer.from_network(self.layer.with_weights(self.elements()))
        if not wrong_outputs(learnt, patterns, targets).any():
            return True
        rounding = np.finfo(learnt.ring.dtype).eps * self.x.shape[1]
        margins = rounding * (np.abs(self.weights) @ np.abs(self.x).max(axis=0))
        self.edges += np.outer(margins, [-1, 1])
        return False


class _Exact(_Floating):
    """The kernel's arrays over Z and Q: numerators, in machine integers while those are safe."""

    def __init__(self, layer: LastLayer, x: Array, rate: Any, gains: Array, edges: Array) -> None:
        self.layer, (self.x, x_unit) = layer, whole_numbers(x)
        width, steps = x.shape[1], gains.astype(object) * Fraction(rate, x_unit)
        joined = np.hstack([layer.weights.astype(object), steps, edges.astype(object) * x_unit])
        whole, self.unit = whole_numbers(joined)
        self.weights, self.steps, self.edges = (
            part.copy() for part in np.split(whole, [width, 2 * width], axis=1)
        )
        self.x, self.peak = np.ascontiguousarray(self.x), magnitude(self.x)
        self.growth = len(x) * self.peak * magnitude(self.steps)

    def kernel(self, operations: int) -> Any:
        reach = (magnitude(self.weights) + self.growth) * self.peak * self.x.shape[1]
        if reach < 2**63 and object not in (self.weights.dtype, self.x.dtype):
            return super().kernel(operations)
        for name in ("weights", "steps", "edges", "x"):
            setattr(self, name, getattr(self, name).astype(object, copy=False))
        return rules.perceptron

    def elements(self) -> Array:
        return self.layer.mlp.ring.array(self.weights.astype(object) * Fraction(1, self.unit))

    def has_learnt(self, patterns: Array, targets: Array) -> bool:
        return True


def _contradiction(mlp: Multilayer, x: Array, fires: Array) -> Certificate | None:
    """Return a certificate if two cases have the same features, but not the same targets."""
    firsts: dict[Hashable, int] = {}
    keys = map(tuple, x.tolist()) if x.dtype == object else map(np.ndarray.tobytes, x)
    twins = [firsts.setdefault(key, case) for case, key in enumerate(keys)]
    for case, row in np.argwhere(fires != fires[twins])[:1].tolist():
        both = dict.fromkeys([twins[case], case], Fraction(1))
        return certificate_of(mlp.outputs[row], both, fires[:, row], range(len(x)))
    return None


def _refutation(layer: LastLayer, steps: list[Any], x: Array, fires: Array) -> Certificate | None:
    """Return a certificate for the first node that cannot separate its cases, if there is one."""
    whole, unit = whole_numbers(x)
    for row, (node, step) in enumerate(zip(layer.mlp.outputs, steps, strict=True)):
        learns, offsets = layer.learns[row], None
        fixed = np.flatnonzero(~learns & (layer.weights[row] != 0))
        edge = 0 if learns[-1] else Fraction(layer.mlp.ring.convert(step.threshold)) * unit
        if edge or len(fixed):
            kept = np.array(list(map(Fraction, layer.weights[row, fixed].tolist())), object)
            offsets = whole_numbers(whole[:, fixed].astype(object) @ kept - edge)[0]
        answer = separate(whole[:, learns], offsets, fires[:, row], step)
        if isinstance(answer, dict):
            return certificate_of(node, answer, fires[:, row], range(len(x)))
    return None
