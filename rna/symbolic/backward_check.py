"""Checks the numbers that a user's own backward function returns."""

from __future__ import annotations

from collections.abc import Hashable
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import reduce
from typing import Any, NamedTuple

import numpy as np

import rings
from rings import RingError
from rna._base.arrays import Array
from rna._base.display import Displayed
from rna._base.errors import NetworkError, RNAError
from rna.activations import Expression
from rna.engine.lowering import join, split
from rna.formula import parse
from rna.formula.differentiate import differentiate, plus
from rna.formula.numeric import straight_line
from rna.formula.tree import ORDERED, walk
from rna.learning import Multilayer, gradient
from rna.learning.cases import read_cases, read_pairs
from rna.learning.jobs import is_by_coordinates, is_real, plan_of
from rna.network import Network
from rna.symbolic.answers import read_answer
from rna.symbolic.model import Quantity, spellings


class Mismatch(NamedTuple):
    name: str
    found: Any
    expected: Any


class Kink(NamedTuple):
    """In row `case` of X, a node's net input is where its slope changes from `left` to `right`."""

    node: Hashable
    case: int
    left: float
    right: float


@dataclass(frozen=True, eq=False, repr=False)
class GradientCheck(Displayed):
    """`verdict` is "agrees", "differs" or "not differentiable". Only "differs" is false.

    `compared` counts the derivatives that were compared, and `mismatches` lists the wrong ones,
    the worst first.
    """

    verdict: str
    hint: str
    network: Multilayer
    compared: int
    mismatches: tuple[Mismatch, ...] = ()
    kinks: tuple[Kink, ...] = ()

    @property
    def passed(self) -> bool:
        return self.verdict != "differs"

    def __bool__(self) -> bool:
        return self.passed

    def __repr__(self) -> str:
        return f"<GradientCheck {self.verdict}. {self.hint}>"


def check_gradient(
    network: Network,
    backward: Any,
    X: Any,
    D: Any = None,
    *,
    loss: str | None = None,
    tolerance: float | None = None,
) -> GradientCheck:
    """Compare backward(network, X, D) with the derivatives of E, which use no finite differences.

    It returns derivatives summed over the cases: a mapping from arcs and nodes, a matrix for each
    layer, or a pair of weights and biases. Without targets, E is the sum of the outputs. Each must
    be within `tolerance` of its own size (1e-5; 1e-3 in float32), give or take rounding; in an
    exact ring, equal. Cases that put a node at a kink are reported, and not held against it.

    >>> mlp = Multilayer.from_matrices([[[3]]], "1e-9*x**2")
    >>> check_gradient(mlp, lambda net, X, D: {("x1", "o1"): 3e-9}, [[1]]).mismatches[0].name
    'w[x1,o1]'
    """
    mlp = Multilayer.from_network(network)
    ring, given = mlp.ring, D
    is_number = isinstance(tolerance, int | float)
    if tolerance is not None and not (is_number and 0 <= tolerance < np.inf):
        raise NetworkError(f"tolerance must be a number of at least 0, not {tolerance!r}.")
    if D is None:
        D, loss = _for_sum_of_outputs(mlp, read_cases(ring, mlp.inputs, X, "X").array, loss)
    patterns, targets = (cases.array for cases in read_pairs(ring, *mlp.ends, X, D))

    def answer(rows: Any) -> dict[Quantity, Any]:
        if not callable(backward):
            return read_answer(mlp, backward)
        own = None if given is None else targets[rows].copy()
        return read_answer(mlp, backward(network, patterns[rows].copy(), own))

    kinks, everything = _kinks(mlp, patterns), slice(None)
    rounds: list[tuple[Any, set[int]]] = [(everything, _upstream(mlp, kinks))]
    smooth = np.setdiff1d(np.arange(len(patterns)), [kink.case for kink in kinks])
    if kinks and len(smooth) and callable(backward):
        rounds.append((smooth, set()))
    wrong: list[Mismatch] = []
    for rows, excused in rounds:
        found = answer(rows)
        excused_slots = _tied_to(mlp, excused)
        found = {q: g for q, g in found.items() if q not in excused_slots}
        wrong = wrong or _mismatches(mlp, found, patterns[rows], targets[rows], loss, tolerance)
    hints = [_described(wrong, len(found), len(patterns))] if wrong or found else []
    for kink in kinks[:1]:
        hints.insert(
            len(wrong),
            f"Not differentiable: slopes {kink.left:g} and {kink.right:g} meet at node "
            f"{kink.node!r} in case {kink.case}, so what depends on that was not compared.",
        )
    verdict = "differs" if wrong else "not differentiable" if kinks else "agrees"
    return GradientCheck(verdict, " ".join(hints), mlp, len(found), tuple(wrong), tuple(kinks))


def _for_sum_of_outputs(mlp: Multilayer, X: Array, loss: str | None) -> tuple[Array, str | None]:
    """Return targets and a loss whose gradient is that of the sum of the outputs."""
    ring: Any = mlp.ring
    shape = len(X), len(mlp.outputs), *ring.element_shape
    zeros = ring.from_elements([ring.zero] * (len(X) * len(mlp.outputs))).reshape(shape)
    if is_real(ring):
        return zeros, loss or "y"
    if not isinstance(ring, rings.Ring):
        return zeros, loss
    # Other rings have only the squared error, whose slope is 1 where each output misses by 1.
    basis = ring.coordinates.basis if ring.coordinates and is_by_coordinates(ring) else [ring.one]
    miss = reduce(ring.add, basis)
    targets = [ring.sub(y, miss) for y in ring.to_elements(mlp.forward(X))]
    return ring.from_elements(targets).reshape(shape), loss


def _expected(mlp: Multilayer, wanted: list[Quantity], X: Array, D: Array, loss: Any) -> Array:
    found, nodes = gradient(mlp, X, D, loss=loss), mlp.nodes
    weights, bias = found.weights, found.bias
    values = [
        weights[nodes[q.at[0]], nodes[q.at[1]]] if q.kind == "w" else bias[nodes[q.node]]
        for q in wanted
    ]
    return mlp.ring.from_elements(values)


def _numbers(ring: rings.Semiring, elements: Any) -> Array:
    """Return a vector of elements as real or complex floats, with nothing dropped."""
    if isinstance(ring, rings.Product):
        return ring.unpack(ring.array(elements, ndim=1)).astype(float)
    return np.array(elements, complex if ring.dtype.kind == "c" else float)


def _mismatches(
    mlp: Multilayer, found: dict[Quantity, Any], X: Array, D: Array, loss: Any, tolerance: Any
) -> list[Mismatch]:
    ring, wanted, names = mlp.ring, list(found), spellings(mlp.nodes)
    if not wanted:
        return []
    exact = _expected(mlp, wanted, X, D, loss)
    expected, typed = ring.to_elements(exact), list(found.values())
    if ring.is_exact:
        excess = np.array([not _equal(ring, *pair) for pair in zip(typed, expected, strict=True)])
    else:
        excess = _excess(mlp, found, exact, (X, D, loss), tolerance)
    order = (i for i in np.argsort(-excess.astype(float), kind="stable").tolist() if excess[i])
    spelled = [f"{q.kind}[{','.join(names[v] for v in q.at)}]" for q in wanted]
    return [Mismatch(spelled[i], typed[i], expected[i]) for i in order]


def _excess(
    mlp: Multilayer, found: dict[Quantity, Any], exact: Array, job: tuple[Any, ...], tolerance: Any
) -> Array:
    """Return each error as a multiple of what is allowed, or 0 where it is within that."""
    ring, wanted, typed, (X, D, loss) = mlp.ring, list(found), list(found.values()), job
    try:
        ours = _numbers(ring, exact)
        theirs = _numbers(ring, typed).reshape(ours.shape)
    except (TypeError, ValueError):
        raise NetworkError(f"The backward function must return elements of {ring}.") from None
    # The factors of a product differ in shape, so its elements are no arrays.
    given = ring.dtype if isinstance(ring, rings.Product) else np.asarray(typed[0]).dtype
    is_single = ring.dtype.char in "fF" or given.char in "fF"
    epsilon = float(np.finfo(np.float32 if is_single else np.float64).eps)
    tolerance = (1e-3 if is_single else 1e-5) if tolerance is None else tolerance

    def size(values: Array) -> Array:
        return np.asarray(np.abs(values).reshape(len(wanted), -1).max(axis=1))

    def shift(net: Multilayer, patterns: Array) -> Array:
        return size(_numbers(ring, _expected(net, wanted, patterns, D, loss)) - ours)

    allowed, floor = tolerance * size(ours), 16 * epsilon * size(ours).max()
    with suppress(RNAError):
        # What a last digit's change does to a derivative shows how much cancels within it.
        for seed in range(3):
            allowed += 2 * shift(*_shaken(mlp, X, 16 * epsilon, seed))
    with np.errstate(all="ignore"):
        error = np.nan_to_num(size(theirs - ours), nan=np.inf)
        if ((allowed < error) & (error <= allowed + floor)).any():
            # Only what a rounded activation can move is lost beside the largest derivative.
            with suppress(RNAError):
                bent = (_bent(mlp, 256 * epsilon, wave) for wave in ("sin", "cos"))
                floor = np.fmin(floor, sum(shift(net, X) for net in bent))
        allowed += floor
        return np.where(error > allowed, error / allowed, 0)


def _equal(ring: rings.Semiring, typed: Any, expected: Any) -> bool:
    try:
        return ring.eq(ring.convert(typed), expected)
    except RingError:
        return False


def _shaken(mlp: Multilayer, X: Array, by: float, seed: int) -> tuple[Multilayer, Array]:
    rng, ring, parts = np.random.default_rng(seed), mlp.ring, mlp.parts

    def shaken(values: Array) -> Array:
        numbers = split(ring, values)
        noise = 1 + by * rng.uniform(-1, 1, numbers.shape)
        return join(ring, (numbers * noise).astype(numbers.dtype))

    weights, bias = (of.revalued(shaken(of.values), of.given) for of in (parts.weights, parts.bias))
    return mlp.with_parts(replace(parts, weights=weights, bias=bias)), shaken(X)


def _bent(mlp: Multilayer, by: float, wave: str) -> Multilayer:
    """Return the network with a ripple on every activation, which shifts values and slopes."""
    ripple, activations = parse(f"{by!r} * {wave}(x)"), mlp.activations
    distinct = set(activations.values())
    bent: dict[Any, Expression] = {
        f: Expression(plus(f.formula, ripple)) for f in distinct if isinstance(f, Expression)
    }
    if len(bent) < len(distinct):
        raise NetworkError("Only a formula can be given a ripple.")
    return mlp.replace(activation={node: bent[f] for node, f in activations.items()})


def _kinks(mlp: Multilayer, patterns: Array) -> list[Kink]:
    circuit, ring, kinks = mlp.circuit, mlp.ring, []
    # A curve has the formula of a Python function that can be traced.
    values = [curve.value for curve in plan_of(mlp).curves] if is_real(ring) else None
    rules = {
        number: formulas
        for number, formulas in enumerate(values or [rule.formulas for rule in circuit.rules])
        if isinstance(formulas, tuple) and any(node.op in ORDERED for node in walk(formulas))
    }
    if not rules or ring.characteristic or isinstance(ring, rings.Symbolic):
        return []
    states = mlp.replace(outputs=mlp.nodes, readout=None).forward(patterns)
    net_inputs = split(ring, mlp.net_input(states)).astype(float)
    for number, formulas in rules.items():
        nodes = np.flatnonzero((circuit.rule_of == number) & mlp.parts.free())
        a = np.moveaxis(net_inputs[:, nodes], -1, 0)
        for j, formula in enumerate(formulas):
            slope, nudge = straight_line([differentiate(formula, f"x{j}")]), np.zeros_like(a)
            nudge[j] = np.abs(a[j]) * 1e-14 + 1e-100
            with np.errstate(all="ignore"):
                left, right = (
                    np.asarray(slope(a + s * nudge)[0], float) + 0 * a[j] for s in (-1, 1)
                )
            for case, at in np.argwhere(~np.isclose(left, right, 1e-6, 1e-40, True)).tolist():
                sides = float(left[case, at]), float(right[case, at])
                kinks.append(Kink(mlp.nodes[nodes[at]], case, *sides))
    return sorted(kinks, key=lambda kink: kink.case)


def _upstream(mlp: Multilayer, kinks: list[Kink]) -> set[int]:
    wiring, found = mlp.parts.wiring, {mlp.nodes.position(kink.node) for kink in kinks}
    for v in np.concatenate(mlp.layer_places)[::-1].tolist() if kinks else ():
        if v in found:
            found.update(wiring.sources[wiring.starts[v] : wiring.starts[v + 1]].tolist())
    return found


def _tied_to(mlp: Multilayer, nodes: set[int]) -> set[Quantity]:
    """Return the parameters of some nodes, and whatever is tied to those."""
    parts, found = mlp.parts, set[Quantity]()
    sources, targets = parts.wiring.sources, parts.wiring.targets()
    for kind, labels, ends in (
        ("w", parts.weights, np.column_stack([sources, targets])),
        ("b", parts.bias, np.arange(len(mlp))[:, None]),
    ):
        slots = labels.slot_of()
        shared = np.isin(slots, slots[np.isin(ends[:, -1], list(nodes))])
        found |= {Quantity(kind, tuple(at)) for at in ends[shared].tolist()}
    return found


def _described(wrong: list[Mismatch], compared: int, cases: int) -> str:
    if not wrong:
        return f"{compared:,} derivative{'s agree' if compared != 1 else ' agrees'}."
    name, found, expected = wrong[0]
    text = f"∂E/∂{name} is {expected}, not {found}; {len(wrong):,} of {compared:,} differ."
    if len(wrong) > 1:
        text += (
            f" Others: {', '.join(each.name for each in wrong[1:5])}{', ...' * (len(wrong) > 5)}."
        )
    if not all(isinstance(each.expected, float | complex) and each.expected for each in wrong):
        return text
    ratios = np.array([complex(each.found) / each.expected for each in wrong])
    if np.allclose(ratios, -1, 1e-4):
        return f"{text} Each has the wrong sign."
    if np.allclose(ratios, ratios[0].real, 1e-4, 0) and ratios[0]:
        is_mean = cases > 1 and np.isclose(ratios[0] * cases, [1, 2], 1e-4).any()
        why = ": E is a sum over the cases, not a mean" * bool(is_mean)
        return f"{text} Each is off by a factor of {ratios[0].real:.4g}{why}."
    if np.allclose([np.conj(each.found) / each.expected for each in wrong], 1, 1e-4):
        return f"{text} Each is the conjugate: the gradient is ∂E/∂Re + i ∂E/∂Im."
    return text
