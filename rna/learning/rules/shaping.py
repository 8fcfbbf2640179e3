"""Learning the activations, while the weights stay as they are."""

from __future__ import annotations

from dataclasses import replace
from typing import Any

import numpy as np

from rings.base import MAX_TABULATED
from rna._base.arrays import Array
from rna._base.errors import ActivationError, NetworkError, TooLargeError
from rna._base.seeds import Seed
from rna.activations import Activation, Expression
from rna.engine.lowering import base_of, split
from rna.learning.features import cases_of
from rna.learning.fitting.pieces import Layout
from rna.learning.fitting.solving import fitted
from rna.learning.multilayer import Multilayer
from rna.learning.results import Training
from rna.learning.rules.epochs import Epochs
from rna.network import Network

# SciPy's defaults stop early where parameters differ widely in size.
_TOLERANCES = dict.fromkeys(("ftol", "xtol", "gtol"), 1e-14)


def learn_activations(
    network: Network | Training,
    X: Any,
    D: Any,
    *,
    nodes: Any = None,
    shared: bool = False,
    fewest_errors: bool = False,
    epochs: int = 100,
    seed: Seed = 0,
    time_limit: float | None = None,
) -> Training:
    """Find the activations f_v with which the network's own weights take X to D.

    Over a finite ring each becomes a `Table`, found or proved impossible as by `solve_weights`.
    Over R and its algebras, the parameters of each `Expression` move to minimise E = ½ Σ |y − d|²,
    for up to `epochs` trust-region steps. Only the given `nodes` learn, by default all that can.
    With `shared`, those that have the same activation now still have afterwards.

    >>> node = Multilayer.from_matrices([[[1, 1]]], "x", "Z/3")
    >>> learn_activations(node, [[0, 0], [0, 1], [1, 1]], [0, 1, 0]).network.activations["o1"]
    Table([0, 1, 0])
    """
    start = network.network if isinstance(network, Training) else network
    mlp = Multilayer.from_network(start)
    parts, ring, cases = mlp.parts, mlp.ring, cases_of(mlp, X, D)
    places = np.flatnonzero(parts.free()).tolist()
    if nodes is not None:
        places = list(mlp.nodes.places(nodes, "nodes"))
        if held := [mlp.nodes[place] for place in places if place in parts.inputs]:
            raise NetworkError(f"Node {held[0]!r} is an input, so it has no activation to learn.")
    elif ring.size is None:
        places = [place for place in places if _parameters(parts.activations[place])]
    groups: dict[Any, list[int]] = {}
    for place in places:
        groups.setdefault(parts.activations[place] if shared else place, []).append(place)
    if ring.size is None:
        run = Epochs("least squares", epochs, time_limit, seed)
        learnt = _tuned(mlp, list(groups.values()), *cases, run)
    else:
        _require_tables(mlp, places)
        tables = {place: number for number, own in enumerate(groups.values()) for place in own}
        learnt = fitted(Layout(mlp, tables), cases, seed, time_limit, fewest_errors)
    found = replace(start.parts, activations=learnt.network.parts.activations)
    return replace(learnt, network=start.with_parts(found))


def _require_tables(mlp: Multilayer, places: list[int]) -> None:
    if not places:
        raise NetworkError("nodes= names no node, so nothing can learn.")
    if (mlp.ring.size or 0) > MAX_TABULATED:
        raise TooLargeError(
            f"Tables are learnt over rings of up to {MAX_TABULATED} elements, and {mlp.ring} has "
            "more. Use a smaller ring."
        )
    for place in places:
        if mlp.parts.alphabets[place] is not None:
            raise NetworkError(
                f"A learnt table may give any element, but node {mlp.nodes[place]!r} has an "
                "alphabet. Remove it with replace(alphabet=None)."
            )


def _parameters(activation: Activation | None) -> dict[str, float]:
    own = activation.parameters if isinstance(activation, Expression) else {}
    return {
        name: float(value) for name, value in own.items() if not isinstance(value, complex | tuple)
    }


def _tuned(
    mlp: Multilayer, groups: list[list[int]], patterns: Array, targets: Array, run: Epochs
) -> Training:
    from scipy.optimize import least_squares

    ring, base = mlp.ring, base_of(mlp.ring)
    if base is None or base.is_exact:
        raise NetworkError(
            f"Activations are learnt over finite rings, and over R and its algebras, not {ring}. "
            "Change the ring with over(), or learn the weights instead, by rna.reinforce."
        )
    kinds: list[Any] = [mlp.parts.activations[own[0]] for own in groups]
    bare = [own[0] for own, kind in zip(groups, kinds, strict=True) if not _parameters(kind)]
    if bare or not groups:
        whose = "No activation has a"
        if bare:
            whose = f"The activation of node {mlp.nodes[bare[0]]!r} has no"
        raise NetworkError(f"{whose} real parameter. Write it like Expression('tanh(a*x)', a=1).")
    best = np.array([value for kind in kinds for value in _parameters(kind).values()])

    def network_at(point: Array) -> Multilayer:
        values = iter(point.tolist())
        changed = [kind(**{name: next(values) for name in _parameters(kind)}) for kind in kinds]
        pairs = zip(groups, changed, strict=True)
        return mlp.replace(activation={mlp.nodes[place]: f for own, f in pairs for place in own})

    def residuals(network: Multilayer) -> Array:
        return (split(ring, network.forward(patterns)) - split(ring, targets)).ravel().astype(float)

    def guarded(point: Array) -> Array:
        try:
            return residuals(network_at(point)) / unit
        except ActivationError:  # The method then tries a shorter step.
            return np.full(size, np.inf)

    def record(intermediate_result: Any) -> None:
        best[:] = intermediate_result.x
        run.errors.append(intermediate_result.cost * unit**2)
        if next(epochs, None) is None:
            raise StopIteration

    # The method stops at a small gradient, which small targets would give it too soon.
    unit = min(float(np.abs(split(ring, targets)).max()), 1) or 1
    size, epochs = len(residuals(mlp)), iter(run)
    with run, np.errstate(all="ignore"):
        if next(epochs, None) is not None:
            precision = float(np.finfo(base.dtype).eps) ** 0.5 if base.dtype != float else None
            options = {"callback": record, "diff_step": precision, "max_nfev": 20 * run.count}
            if least_squares(guarded, best.copy(), **options, **_TOLERANCES).status > 0:
                run.status = "converged"
    return run.result(network_at(best), "error")
