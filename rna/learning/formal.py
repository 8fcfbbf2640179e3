"""Formal derivatives, over a ring that has no real coordinates.

Where factors do not commute, a derivative is a map h ↦ Σ a·h·b. Coordinates over a commutative base
give that map a transpose, and so a gradient. Without them, the values in it must commute.
"""

from __future__ import annotations

from collections.abc import Callable, Iterator, Sequence
from fractions import Fraction
from functools import cache, reduce
from itertools import combinations, product
from typing import Any, cast

import rings
from rings import RingError, Semiring
from rna._base.arrays import Array
from rna._base.errors import ActivationError, NotDifferentiableError, TooLargeError
from rna._base.limits import MAX_COMMUTED_VALUES
from rna.activations import Expression, Function
from rna.engine.backward.formulas import evaluator, products
from rna.engine.backward.objects import Calculus, ObjectSweep
from rna.formula import Formula, element, fold, scalar_function
from rna.formula.differentiate import ZERO, differentiate, symbols_of
from rna.formula.operations import whole_exponent
from rna.formula.tree import ORDERED, walk
from rna.learning.curves import GRADIENT_FREE, curves_of, examples_of, refuse_activation
from rna.learning.jobs import is_by_coordinates
from rna.learning.multilayer import Multilayer


class _Elements(Calculus):
    """Values are the ring's elements. E and the entries of a Jacobian lie in `base`."""

    base: Any
    # The directions in which one output can change.
    basis: list[Any]

    def __init__(self, mlp: Multilayer) -> None:
        self.mlp, self.rule_of = mlp, mlp.circuit.rule_of.tolist()
        self.ring: Any = mlp.ring

    def total(self, terms: list[Any]) -> Any:
        return reduce(self.ring.add, terms) if terms else self.ring.zero

    def times(self, w: Any, y: Any) -> Any:
        return self.ring.mul(w, y)

    def activate(self, node: int, a: Any) -> Any:
        return self._at(self.mlp.circuit.rules[self.rule_of[node]].function, node, a)

    def in_base(self, value: Any) -> Sequence[Any]:
        return (value,)

    def _at(self, function: Callable[[Any], Any], node: int, a: Any) -> Any:
        try:
            return function(a)
        except (ArithmeticError, RingError) as error:
            raise ActivationError(
                f"The activation of node {self.mlp.nodes[node]!r}, or its derivative, fails at "
                f"the net input {self.ring.format(a):.60}: {str(error).rstrip('.')}."
            ) from None

    def _require_polynomial(self, node: int, formulas: Sequence[Formula]) -> None:
        """Refuse what reads a residue's lift, which no polynomial identity survives."""
        has_residues = self.ring.size or self.ring.characteristic
        if has_residues and any(part.op in ORDERED for part in walk(formulas)):
            refuse_activation(self.mlp, node, f" over {self.ring}, as it is not a polynomial")


class _Commuting(_Elements):
    """The derivative by an element, where everything that the sweep multiplies commutes."""

    def __init__(self, mlp: Multilayer, tables: Sequence[Array]) -> None:
        super().__init__(mlp)
        ring, parts = self.ring, mlp.parts
        self.base, self.basis, self._constants = ring, [ring.one], list[Any]()
        self._slopes = {rule: self._derivative(node) for rule, node in examples_of(mlp).items()}
        if not ring.is_commutative:
            given = (parts.weights.values, parts.bias.values, *tables)
            values = [value for array in given for value in ring.to_elements(array)]
            _require_commuting(ring, [*values, *map(ring.convert, self._constants)])

    def _derivative(self, node: int) -> Callable[[Any], Any]:
        activation, ring = self.mlp.parts.activations[node], self.ring
        if isinstance(activation, Function):
            if activation.derivative is not None:
                return activation.derivative.rule(ring).function
            activation = activation.traced(ring)
        if not isinstance(activation, Expression):
            refuse_activation(self.mlp, node)
        # The user's 2 may name any element of their own ring, but the 2 of (x²)' is 1 + 1.
        formula = _with_elements(activation.formula, ring.literal)
        slope = differentiate(formula)
        if slope is ZERO and symbols_of([formula]):
            refuse_activation(self.mlp, node, " to follow: it is flat between its jumps")
        self._require_polynomial(node, [formula])
        parts = list(walk([formula]))
        if ring.coordinates and any(part.op == "conj" for part in parts):
            refuse_activation(self.mlp, node, f" over {ring}, as a conjugate is not a polynomial")
        self._constants += [part.value for part in parts if part.op == "element"]
        return scalar_function(_with_elements(slope, ring.from_integer), ring)

    def slope(self, node: int, a: Any, y: Any, g: Any) -> Any:
        return self.ring.mul(g, self._at(self._slopes[self.rule_of[node]], node, a))


def _with_elements(formula: Formula, read: Callable[[int], Any]) -> Formula:
    """Replace the integers in a formula by elements, except for exponents, which are counts."""

    def visit(node: Formula, args: list[Formula]) -> Formula:
        if node.op == "number" and isinstance(node.value, int):
            return element(read(node.value))
        if whole_exponent(node) is not None:
            return Formula("pow", args[0], node.args[1])
        return Formula(node.op, *args, value=node.value)

    return fold([formula], visit)[0]


def _require_commuting(ring: Semiring, values: list[Any]) -> None:
    """Values that commute in pairs generate a commutative ring, which holds the whole sweep."""
    distinct = list(dict.fromkeys(values))
    if len(distinct) > MAX_COMMUTED_VALUES:
        raise TooLargeError(
            f"{ring} is not known to commute, and these weights and cases have {len(distinct):,} "
            f"values, of which at most {MAX_COMMUTED_VALUES:,} are tried in pairs. If your own "
            "ring commutes, set is_commutative = True."
        )
    for a, b in combinations(distinct, 2):
        if not ring.close(ring.mul(a, b), ring.mul(b, a)):
            raise NotDifferentiableError(
                f"The values {ring.format(a):.60} and {ring.format(b):.60} do not commute, so a "
                f"derivative over {ring} is a sum of maps h ↦ a·h·b, and no one element. A "
                "gradient needs coordinates over a commutative ring: build this one with "
                f"rings.Algebra. Or ask rna.derivative for a formula, or {GRADIENT_FREE}."
            )


class _Transposing(_Elements):
    """The gradient coordinate by coordinate, from the same formulas as over Q."""

    def __init__(self, mlp: Multilayer) -> None:
        super().__init__(mlp)
        self._coordinates = coordinates = self.ring.coordinates
        self.base, self.basis, self._of = coordinates.base, coordinates.basis, cache(coordinates.of)
        curves = curves_of(mlp)
        for rule, node in examples_of(mlp).items():
            if not callable(formulas := curves[rule].slope):
                self._require_polynomial(node, formulas)
        self._slopes = [curve.evaluators(self.base)[1] for curve in curves]
        _, self._by_source, self._by_weight = (
            evaluator(formulas, self.base) for formulas in products(self.ring)
        )

    def in_base(self, value: Any) -> Sequence[Any]:
        return tuple(self._of(value))

    def _applied(self, function: Callable[[Any], list[Any]], *values: Any) -> Any:
        found = function([x for value in values for x in self._of(value)])
        return self._coordinates.element(list(map(self.base.convert, found)))

    def by_source(self, g: Any, w: Any) -> Any:
        return self._applied(self._by_source, self.ring.zero, g, w)

    def by_weight(self, g: Any, y: Any) -> Any:
        return self._applied(self._by_weight, self.ring.zero, g, y)

    def slope(self, node: int, a: Any, y: Any, g: Any) -> Any:
        return self._at(lambda a: self._applied(self._slopes[self.rule_of[node]], a, y, g), node, a)


def _calculus(mlp: Multilayer, *tables: Array) -> _Elements:
    if not isinstance(mlp.ring, rings.Ring):
        raise NotDifferentiableError(
            f"There are no derivatives over {mlp.ring}, which has no subtraction. Change the ring, "
            f"or {GRADIENT_FREE}."
        )
    return _Transposing(mlp) if is_by_coordinates(mlp.ring) else _Commuting(mlp, tables)


def _swept(calculus: _Elements, patterns: Array) -> Iterator[ObjectSweep]:
    """Yield the sweep after the forward pass of each pattern."""
    ring, mlp, parts = calculus.ring, calculus.mlp, calculus.mlp.parts
    labels = (ring.to_elements(labels.entries) for labels in (parts.weights, parts.bias))
    sweep = ObjectSweep(parts.wiring, mlp.layer_places, calculus, *labels)
    for pattern in patterns:
        sweep.forward(ring.to_elements(pattern))
        yield sweep


def _signals(mlp: Multilayer, sweep: ObjectSweep, nodes: Any) -> list[Any]:
    found = sweep.by_output | sweep.by_net_input
    return [found.get(node, mlp.ring.zero) for node in nodes]


def formal_sums(
    mlp: Multilayer, patterns: Array, targets: Array
) -> tuple[Any, Array, Array, Array]:
    """Return E, its derivatives by each slot of weights and of biases, and by (case, node)."""
    calculus = _calculus(mlp, patterns, targets)
    ring, base, parts = calculus.ring, calculus.base, mlp.parts
    squares, signals = base.zero, []
    slots = [labels.slot_of().tolist() for labels in (parts.weights, parts.bias)]
    sums = [[ring.zero] * len(labels.values) for labels in (parts.weights, parts.bias)]
    for sweep, target in zip(_swept(calculus, patterns), targets, strict=True):
        pairs = zip(parts.outputs or (), ring.to_elements(target), strict=True)
        misses = {node: ring.sub(sweep.y[node], d) for node, d in pairs}
        gaps = [x for miss in misses.values() for x in calculus.in_base(miss)]
        squares = base.add(squares, base.dot(gaps, gaps))
        sweep.backward(misses)
        derivatives = sweep.by_weight, sweep.by_net_input
        for slot_of, totals, found in zip(slots, sums, derivatives, strict=True):
            for place, g in found.items():
                totals[slot_of[place]] = ring.add(totals[slot_of[place]], g)
        signals += _signals(mlp, sweep, range(len(mlp)))
    by_node = ring.from_elements(signals).reshape(len(patterns), len(mlp), *ring.element_shape)
    return _half(base, squares), ring.from_elements(sums[0]), ring.from_elements(sums[1]), by_node


def _half(ring: rings.Ring, total: Any) -> Any:
    if isinstance(ring, rings.Integers):
        return Fraction(total, 2)
    try:
        return ring.mul(total, ring.from_rational(Fraction(1, 2)))
    except RingError:
        return None


def formal_jacobians(mlp: Multilayer, patterns: Array) -> Array:
    """Return ∂y/∂x by (case, output, input), with a place for each coordinate if it has those."""
    calculus, inputs, outputs = _calculus(mlp, patterns), mlp.parts.inputs, mlp.parts.outputs or ()
    base, d, found = calculus.base, len(calculus.basis), []
    for sweep in _swept(calculus, patterns):
        for output, direction in product(outputs, calculus.basis):
            sweep.backward({output: direction})
            found += [x for g in _signals(mlp, sweep, inputs) for x in calculus.in_base(g)]
    shape = len(patterns), d * len(outputs), d * len(inputs), *base.element_shape
    return cast(Array, base.from_elements(found).reshape(shape))
