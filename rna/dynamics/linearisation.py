"""The Jacobian of a step, and what it says of a fixed point."""

from __future__ import annotations

from dataclasses import dataclass
from functools import cache, partial
from typing import Any

import numpy as np

import rings
from rings import Semiring
from rna._base.arrays import Array
from rna._base.deadlines import check_deadline, run_in_child, time_limited
from rna._base.display import Displayed
from rna._base.errors import ActivationError, NetworkError, TooLargeError
from rna._base.limits import MAX_LINEAR_DIMENSION, require_number
from rna.activations import Activation, Function
from rna.activations.hypercomplex import Split
from rna.dynamics.spaces import fixed_stages, one_state
from rna.engine import Stages, advance
from rna.engine.linear.linear_part import step_entries
from rna.engine.lowering import base_of, dimension_of, split
from rna.formula.differentiate import differentiate, in_ring
from rna.formula.lower import coordinate
from rna.formula.numeric import straight_line
from rna.formula.tree import ORDERED, walk
from rna.network import Network
from rna.network.settling import agree, default_tolerance
from rna.schedules import Schedule, synchronous

_PIECEWISE = ORDERED | {"sqrt", "atan2"}
_QUICK_ORDER = 1024
# The largest Jacobians take minutes.
_PATIENCE_SECONDS = 600


@dataclass(frozen=True, eq=False)
class Stability(Displayed):
    """`verdict` is "stable", "unstable" or "marginal", as the spectral radius is below, above or 1.

    `eigenvalues` are those of `jacobian` on the nodes that update, largest modulus first.
    """

    verdict: str
    spectral_radius: float
    eigenvalues: Array
    jacobian: Array

    def __repr__(self) -> str:
        return f"<Stability: {self.verdict}, spectral radius {self.spectral_radius:.6g}>"


def stability(
    net: Network,
    x: Any,
    schedule: Schedule | str = synchronous,
    *,
    tolerance: float | None = None,
    time_limit: float | None = None,
) -> Stability:
    """Return whether states near the fixed point x return to it, with the inputs held.

    A step may move x by `tolerance`, by default 1e-6 (1e-3 in float32). A spectral radius so near
    to 1 is "marginal": the Jacobian does not decide.

    >>> net = Network.from_matrix("R", [[2]], "tanh")
    >>> stability(net, [0]), stability(net, net.settle([1]).state).verdict
    (<Stability: unstable, spectral radius 2>, 'stable')
    """
    stages, state = _checked(net, x, schedule)
    if tolerance is None:
        tolerance = min(1e3 * default_tolerance(net.ring), 1e-3)
    require_number(tolerance, "tolerance", below=1)
    after = advance(net.circuit, state, 1, stages)
    if not (stays := agree(net.ring, after[0, :, None], state[0, :, None], tolerance)).all():
        raise NetworkError(
            f"The state is no fixed point: a step moves node {net.nodes[int(stays.argmin())]!r}. "
            "Find one with settle(), or raise tolerance=."
        )
    free = np.repeat(net.parts.free(), dimension_of(net.ring))
    with time_limited(time_limit, "Judging stability", default=_PATIENCE_SECONDS):
        matrix = _jacobian(net, state, stages)
        eigenvalues = _eigenvalues(matrix[np.ix_(free, free)])
    eigenvalues = eigenvalues[np.argsort(-np.abs(eigenvalues), kind="stable")]
    radius = float(np.abs(eigenvalues).max(initial=0))
    verdict = "marginal" if abs(radius - 1) <= tolerance else "stable" if radius < 1 else "unstable"
    return Stability(verdict, radius, eigenvalues, matrix)


def _eigenvalues(matrix: Array) -> Array:
    """LAPACK heeds neither Ctrl-C nor a time limit, so a large matrix gets a process of its own."""
    if len(matrix) > _QUICK_ORDER:
        return run_in_child(np.linalg.eigvals, matrix)
    return np.linalg.eigvals(matrix)


def step_jacobian(net: Network, x: Any, schedule: Schedule | str = synchronous) -> Array:
    """Return J[i, j] = ∂F(x)ᵢ/∂xⱼ. Over C or an algebra, i and j run over real coordinates.

    >>> step_jacobian(Network.from_matrix("R", [[0, 2], [3, 0]], "x**2"), [1, 1]).tolist()
    [[0.0, 8.0], [18.0, 0.0]]
    """
    stages, state = _checked(net, x, schedule)
    return _jacobian(net, state, stages)


def _checked(net: Network, x: Any, schedule: Schedule | str) -> tuple[Stages, Array]:
    stages = fixed_stages(net, schedule)
    if not isinstance(base_of(net.ring), rings.Reals):
        raise NetworkError(
            f"A Jacobian needs R, C or an algebra over R, and not {net.ring}. Move the network "
            "there with over()."
        )
    if (size := len(net) * dimension_of(net.ring)) > MAX_LINEAR_DIMENSION:
        raise TooLargeError(
            f"The network has {size:,} coordinates, and a Jacobian takes up to "
            f"{MAX_LINEAR_DIMENSION:,}. Use fewer nodes."
        )
    return stages, one_state(net, x)


def _jacobian(net: Network, state: Array, stages: Stages) -> Array:
    """Carry the derivatives by the starting state through each stage in turn."""
    from scipy.sparse import csr_array

    circuit, d = net.circuit, dimension_of(net.ring)
    rows, columns, values, (size, _) = step_entries(circuit.linear, stages)
    weights = csr_array((values, (rows, columns)), (size, size))
    matrix, slopes_of = np.eye(size), cache(lambda activation: _Slopes(net, activation))
    for nodes in stages.blocks if stages.together else stages.order[:, None]:
        check_deadline()
        block, places = Stages.in_blocks([nodes]), (d * nodes[:, None] + np.arange(d)).ravel()
        sums = split(net.ring, advance(circuit.linear, state, 1, block)[0, nodes])
        slopes = np.zeros((len(nodes), d, d))
        for slope, node, a in zip(slopes, nodes.tolist(), sums.astype(float), strict=True):
            try:
                slope[:] = slopes_of(net.parts.activations[node]).at(a)
            except ArithmeticError as error:
                raise ActivationError(
                    f"There is no Jacobian: the activation {net.parts.activations[node]} of node "
                    f"{net.nodes[node]!r} {error}."
                ) from None
        pushed = (weights[places] @ matrix).reshape(len(nodes), d, size)
        matrix[places] = (slopes @ pushed).reshape(len(places), size)
        state = advance(circuit, state, 1, block)
    return matrix


class _Slopes:
    """An activation's derivatives, by (coordinate of y, coordinate of a)."""

    def __init__(self, net: Network, activation: Activation) -> None:
        ring, self._is_piecewise = net.ring, True
        inner, acts_on = activation, ring
        while isinstance(inner, Split):
            inner, acts_on = inner.inner, base_of(ring) or ring
        if isinstance(inner, Function) and (traced := inner.traced(acts_on)):
            activation = traced if acts_on == ring else Split(traced)
        if (outputs := activation.rule(ring).formulas) is not None:
            names = [coordinate(j).value for j in range(len(outputs))]
            slopes = [in_ring(differentiate(y, a), rings.Reals()) for y in outputs for a in names]
            self._evaluate = straight_line([*outputs, *slopes])
            self._is_piecewise = any(node.op in _PIECEWISE for node in walk(outputs))
        elif isinstance(inner, Function) and inner.derivative and not acts_on.coordinates:
            self._evaluate = partial(_as_stated, inner, inner.derivative, acts_on)
        else:
            raise ArithmeticError(
                "has no formula to differentiate. Give it as one, like 'tanh(x)', or state a real "
                "function's derivative, as in Function(f, derivative=g)"
            )
        self._nudge = 10 * default_tolerance(net.ring)

    def at(self, a: Array) -> Array:
        d = len(a)
        nudges = np.concatenate([np.zeros((1, d)), np.eye(d), -np.eye(d)])
        points = a + nudges * self._nudge * (1 + np.abs(a))
        with np.errstate(all="ignore"):
            values = np.array(np.broadcast_arrays(points[:, 0], *self._evaluate(points.T))[1:])
            here, near = values[:, :1], values[:, 1:]
            jumps = ~(np.abs(near - here) <= self._nudge**0.5 * (1 + np.abs(here)))
        if not np.isfinite(here).all() or (self._is_piecewise and jumps.any()):
            raise ArithmeticError(
                "has a kink, a jump or a pole at its net input. Run from nearby states instead"
            )
        return here[d:].reshape(d, d)


def _as_stated(f: Activation, derivative: Activation, reals: Semiring, points: Array) -> list[Any]:
    """Return the values of f on each coordinate, and then the rows of its diagonal Jacobian."""

    def on_each(activation: Activation) -> Array:
        outputs, defined = activation.rule(reals).outputs_at(points.ravel().tolist(), reals)
        return np.where(defined, outputs, np.nan).reshape(points.shape)

    slopes = np.eye(len(points))[:, :, None] * on_each(derivative)
    return [*on_each(f), *slopes.reshape(-1, points.shape[1])]
