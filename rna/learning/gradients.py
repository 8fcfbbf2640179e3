"""Derivatives of an acyclic network, from one backward sweep."""

from __future__ import annotations

from collections.abc import Callable, Hashable, Mapping
from functools import cached_property
from typing import Any

import numpy as np

from rna._base.arrays import Array, frozen
from rna._base.display import Displayed
from rna._base.errors import ActivationError, NetworkError
from rna._base.limits import require_memory
from rna.engine.backward.choice import variant_for
from rna.engine.backward.formulas import Loss
from rna.engine.backward.plan import is_finite
from rna.engine.backward.variant import Job, Variant
from rna.learning.cases import read_cases, read_pairs
from rna.learning.formal import formal_jacobians, formal_sums
from rna.learning.jobs import is_real, parameters_of, plan_of
from rna.learning.losses import GivenLoss, with_loss
from rna.learning.multilayer import Multilayer
from rna.network import Network
from rna.network.views import ArcView, NodeView


class Gradient(Displayed):
    """The error E of some cases, and its derivatives.

    `weights[u, v]` is ∂E/∂w and `bias[v]` is ∂E/∂b, summed over the cases and over whatever is tied
    to that parameter; `weight_vector` and `bias_vector` hold the same as arrays. `deltas[v]` is
    δ = −∂E/∂a and `inputs[x]` is ∂E/∂x, for each case.
    """

    def __init__(
        self, mlp: Multilayer, error: Any, weights: Array, bias: Array, signals: Callable[[], Array]
    ) -> None:
        parts = mlp.parts
        self.network, self.error, self._signals = mlp, error, signals
        self.weight_vector = parts.weights.revalued(weights, parts.weights.given).entries
        self.bias_vector = parts.bias.revalued(bias, parts.bias.given).entries

    @property
    def weights(self) -> Mapping[tuple[Hashable, Hashable], Any]:
        # Parallel arcs act through their sum, whose derivative is that of any one.
        return ArcView(self.network.parts, self.weight_vector, lambda first, _: first)

    @property
    def bias(self) -> Mapping[Hashable, Any]:
        ring, vector = self.network.ring, self.bias_vector
        return NodeView(self.network.nodes, lambda v: ring.to_elements(vector[v : v + 1])[0])

    @cached_property
    def _by_node(self) -> Array:
        """By (node, *cases): the derivative by an input's value, or by another's net input."""
        return frozen(self._signals())

    @cached_property
    def deltas(self) -> dict[Hashable, Any]:
        ring: Any = self.network.ring
        signals, free = self._by_node, np.flatnonzero(self.network.parts.free()).tolist()
        if signals.dtype.kind in "fc":
            signals = -signals
        else:
            negatives = ring.from_elements(list(map(ring.neg, ring.to_elements(signals))))
            signals = negatives.reshape(signals.shape)
        return {self.network.nodes[node]: signals[node] for node in free}

    @cached_property
    def inputs(self) -> dict[Hashable, Any]:
        return {self.network.nodes[x]: self._by_node[x] for x in self.network.parts.inputs}

    def __reduce__(self) -> tuple[Any, ...]:
        state = vars(self) | {"_by_node": self._by_node, "_signals": None}
        return object.__new__, (type(self),), state

    def __repr__(self) -> str:
        shown = f"{self.error:.6g}" if isinstance(self.error, float) else f"{self.error!s:.60}"
        return f"<Gradient over {self.network.ring}: E = {shown}, {len(self.weights):,} weights>"


def gradient(network: Network, X: Any, D: Any, *, loss: GivenLoss = None) -> Gradient:
    """Return the derivatives of E = ½ Σ_cases Σ_outputs |y − d|², for any acyclic network.

    Over every algebra over R or Q, and over non-commutative ones such as matrices over Z/n, it is
    the gradient coordinate by coordinate. Elsewhere it is the formal derivative Σ (y − d) ∂y/∂w,
    for which the values must commute. `error` is None without a ½. `loss` is as in `train`.

    >>> mlp = Multilayer.from_matrices([[[3]]], "x**2", "Q")
    >>> found = gradient(mlp, [[1]], [[4]])
    >>> found.error, found.weights["x1", "o1"]
    (Fraction(25, 2), Fraction(30, 1))
    """
    mlp = Multilayer.from_network(network)
    cases, wanted = read_pairs(mlp.ring, *mlp.ends, X, D)

    def by_node(signals: Array) -> Array:
        return signals.swapaxes(0, 1).reshape(len(mlp), *cases.batch, *mlp.ring.element_shape)

    if not is_real(mlp.ring):
        if loss not in (None, "squared"):
            raise NetworkError(f"Over {mlp.ring} the loss is the squared error. Leave out loss=.")
        error, weights, bias, signals = formal_sums(mlp, cases.array, wanted.array)
        return Gradient(mlp, error, weights, bias, lambda: by_node(signals))
    swept, lowered = with_loss(mlp, loss)
    plan = plan_of(swept)
    # Copies, since the deltas are worked out later if at all.
    rows = plan.rows_of(cases.array).copy(), plan.rows_of(wanted.array).copy()

    def recorded() -> Array:
        records = checked_sweep(swept, *rows, lowered, len(mlp))[0].records
        return by_node(plan.elements(records.reshape(-1, len(mlp), plan.dimension)[:, plan.place]))

    variant, error = checked_sweep(swept, *rows, lowered)
    mlp.circuit.memo["explanation"] = swept.circuit.memo["explanation"]
    return Gradient(mlp, plan.base.convert(error), *plan.unpacked(variant.gradient), recorded)


def jacobian(network: Network, X: Any) -> Array:
    """Return ∂yᵢ/∂xⱼ, by (case, output, input); a single row has no axis of cases.

    Where the gradient is taken in d coordinates, each output and each input has d places in a row.

    >>> jacobian(Multilayer.from_matrices([[[1, 2]]], "x**2", "Z"), [1, 1])
    array([[ 6, 12]])
    """
    mlp = Multilayer.from_network(network)
    cases = read_cases(mlp.ring, mlp.ends[0], X, "X")
    if not is_real(mlp.ring):
        found = formal_jacobians(mlp, cases.array)
        return found.reshape(cases.batch + found.shape[1:])
    plan = plan_of(mlp)
    patterns, height = plan.rows_of(cases.array), len(plan.output_rows)
    require_memory(16 * height * patterns.size, "This Jacobian", "Ask for fewer cases at a time.")
    # Each case is swept once for each output coordinate, which its target picks out.
    picks = np.tile(plan.base.array(np.eye(height, dtype=int)), (len(patterns), 1))
    rows = patterns.repeat(height, axis=0), picks
    records = checked_sweep(mlp, *rows, with_loss(mlp, "y*d")[1], plan.inputs)[0].records
    return plan.base.array(records).reshape(*cases.batch, height, patterns.shape[1])


def checked_sweep(
    mlp: Multilayer, patterns: Array, targets: Array, loss: Loss, recorded: int = 0
) -> tuple[Variant, Any]:
    """Sweep rows of coordinates. Return the variant and the error, if everything is finite."""
    plan, size = plan_of(mlp), max(len(patterns), 1)
    job = Job(plan, parameters_of(mlp), patterns, targets, loss, size, recorded=recorded)
    variant, mlp.circuit.memo["explanation"] = variant_for(job)
    error = variant.sum_all()
    if not all(map(is_finite, (np.asarray(error), variant.gradient, variant.records))):
        _require_outputs(mlp, patterns)
        raise ActivationError(
            "The error or one of its derivatives is infinite or undefined for these cases. Keep "
            "net inputs and outputs away from where an activation or the loss has no slope."
        )
    return variant, error


def _require_outputs(mlp: Multilayer, patterns: Array) -> None:
    """Run the definition on rows of coordinates, for an error that names the node at fault."""
    plan = plan_of(mlp)
    mlp.forward(plan.elements(patterns.reshape(len(patterns), plan.inputs, plan.dimension)))
