"""Formal derivatives over a commutative ring that has no real coordinates."""

from __future__ import annotations

from collections.abc import Callable, Iterator
from fractions import Fraction
from functools import reduce
from typing import Any

import rings
from rings import RingError
from rna._base.arrays import Array
from rna._base.errors import ActivationError, NotDifferentiableError
from rna.activations import Expression, Function
from rna.engine.backward.objects import Calculus, ObjectSweep
from rna.formula import Formula, element, fold, scalar_function
from rna.formula.differentiate import ZERO, differentiate, symbols_of
from rna.formula.operations import whole_exponent
from rna.formula.tree import CONDITIONS, walk
from rna.learning.curves import GRADIENT_FREE, examples_of, refuse_activation
from rna.learning.multilayer import Multilayer

# These read a residue's lift, which no polynomial identity survives.
_ORDERED = CONDITIONS | {"abs", "min", "max", "floor", "floordiv", "mod"}


def _with_elements(formula: Formula, read: Callable[[int], Any]) -> Formula:
    """Replace the integers in a formula by elements, except for exponents, which are counts."""

    def visit(node: Formula, args: list[Formula]) -> Formula:
        if node.op == "number" and isinstance(node.value, int):
            return element(read(node.value))
        if whole_exponent(node) is not None:
            return Formula("pow", args[0], node.args[1])
        return Formula(node.op, *args, value=node.value)

    return fold([formula], visit)[0]


class _Formal(Calculus):
    def __init__(self, mlp: Multilayer) -> None:
        self.mlp, self.ring = mlp, mlp.ring
        if not (isinstance(self.ring, rings.Ring) and self.ring.is_commutative):
            why = (
                "is not known to commute (your own ring can set is_commutative = True), and is no "
                "algebra over Reals() or Rationals()"
                if isinstance(self.ring, rings.Ring)
                else "has no subtraction"
            )
            raise NotDifferentiableError(
                f"There are no derivatives over {self.ring}, which {why}. Change the ring, or "
                f"{GRADIENT_FREE}."
            )
        self.rule_of = mlp.circuit.rule_of.tolist()
        self.slopes = {rule: self._derivative(node) for rule, node in examples_of(mlp).items()}

    def _derivative(self, node: int) -> Callable[[Any], Any]:
        activation = self.mlp.parts.activations[node]
        if isinstance(activation, Function):
            if activation.derivative is not None:
                return activation.derivative.rule(self.ring).function
            activation = activation.traced(self.ring)
        if not isinstance(activation, Expression):
            refuse_activation(self.mlp, node)
        # The user's 2 may name any element of their own ring, but the 2 of (x²)' is 1 + 1.
        formula = _with_elements(activation.formula, self.ring.literal)
        slope = differentiate(formula)
        if slope is ZERO and symbols_of([formula]):
            refuse_activation(self.mlp, node, " to follow: it is flat between its jumps")
        has_residues = self.ring.size or self.ring.characteristic
        if has_residues and any(part.op in _ORDERED for part in walk([formula])):
            refuse_activation(self.mlp, node, f" over {self.ring}, as it is not a polynomial")
        return scalar_function(_with_elements(slope, self.ring.from_integer), self.ring)

    def total(self, terms: list[Any]) -> Any:
        return reduce(self.ring.add, terms) if terms else self.ring.zero

    def times(self, w: Any, y: Any) -> Any:
        return self.ring.mul(w, y)

    def activate(self, node: int, a: Any) -> Any:
        return self._at(self.mlp.circuit.rules[self.rule_of[node]].function, node, a)

    def slope(self, node: int, a: Any, y: Any, g: Any) -> Any:
        return self.ring.mul(g, self._at(self.slopes[self.rule_of[node]], node, a))

    def _at(self, function: Callable[[Any], Any], node: int, a: Any) -> Any:
        try:
            return function(a)
        except (ArithmeticError, RingError) as error:
            raise ActivationError(
                f"The activation of node {self.mlp.nodes[node]!r}, or its derivative, fails at "
                f"the net input {self.ring.format(a):.60}: {str(error).rstrip('.')}."
            ) from None


def _swept(mlp: Multilayer, patterns: Array) -> Iterator[ObjectSweep]:
    """Yield the sweep after the forward pass of each pattern."""
    ring, parts = mlp.ring, mlp.parts
    labels = (ring.to_elements(labels.entries) for labels in (parts.weights, parts.bias))
    sweep = ObjectSweep(parts.wiring, mlp.layer_places, _Formal(mlp), *labels)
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
    ring: Any = mlp.ring
    parts, squares, signals = mlp.parts, ring.zero, []
    slots = [labels.slot_of().tolist() for labels in (parts.weights, parts.bias)]
    sums = [[ring.zero] * len(labels.values) for labels in (parts.weights, parts.bias)]
    for sweep, target in zip(_swept(mlp, patterns), targets, strict=True):
        pairs = zip(parts.outputs or (), ring.to_elements(target), strict=True)
        misses = {node: ring.sub(sweep.y[node], d) for node, d in pairs}
        squares = ring.add(squares, ring.dot(misses.values(), misses.values()))
        sweep.backward(misses)
        derivatives = sweep.by_weight, sweep.by_net_input
        for slot_of, totals, found in zip(slots, sums, derivatives, strict=True):
            for place, g in found.items():
                totals[slot_of[place]] = ring.add(totals[slot_of[place]], g)
        signals += _signals(mlp, sweep, range(len(mlp)))
    by_node = ring.from_elements(signals).reshape(len(patterns), len(mlp), *ring.element_shape)
    return _half(ring, squares), ring.from_elements(sums[0]), ring.from_elements(sums[1]), by_node


def _half(ring: rings.Ring, total: Any) -> Any:
    if isinstance(ring, rings.Integers):
        return Fraction(total, 2)
    try:
        return ring.mul(total, ring.from_rational(Fraction(1, 2)))
    except RingError:
        return None


def formal_jacobians(mlp: Multilayer, patterns: Array) -> Array:
    """Return ∂y/∂x by (case, output, input)."""
    ring, inputs, outputs, found = mlp.ring, mlp.parts.inputs, mlp.parts.outputs or (), []
    for sweep in _swept(mlp, patterns):
        for output in outputs:
            sweep.backward({output: ring.one})
            found += _signals(mlp, sweep, inputs)
    shape = len(patterns), len(outputs), len(inputs), *ring.element_shape
    return ring.from_elements(found).reshape(shape)
