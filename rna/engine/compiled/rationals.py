"""Q on a machine: while outputs are whole, clearing the denominators gives a circuit over Z."""

import math
from dataclasses import replace
from fractions import Fraction

import numpy as np

import rings
from rna._base.arrays import Array
from rna.engine.circuit import Circuit, Rule, UnrepresentableError
from rna.engine.wiring import Labels
from rna.formula import Formula, element, fold
from rna.formula.lower import NotLowerableError, coordinate
from rna.formula.tree import COMPARISONS, CONDITIONS

_INTEGERS = rings.Integers()


def from_fractions(fractions: Array, scale: int = 1) -> Array:
    values = fractions.ravel().tolist()
    if any(scale % value.denominator for value in values):
        raise UnrepresentableError("its states are not whole numbers")
    whole = [value.numerator * (scale // value.denominator) for value in values]
    return _INTEGERS.from_elements(whole).reshape(fractions.shape)


def to_fractions(numbers: Array) -> Array:
    distinct, places = np.unique(numbers[..., 0], return_inverse=True)
    return np.fromiter(map(Fraction, distinct.tolist()), object)[places]


def as_integers(circuit: Circuit) -> Circuit:
    return circuit.prepared("as integers", lambda: _scaled(circuit))


def _scaled(circuit: Circuit) -> Circuit:
    weights, bias = circuit.weights.entries, circuit.bias.entries
    scale = 1
    for denominator in {value.denominator for value in (*weights.tolist(), *bias.tolist())}:
        if (scale := math.lcm(scale, denominator)) >= 2**63:
            raise UnrepresentableError("its denominators do not fit in 64 bits")
    return replace(
        circuit,
        ring=_INTEGERS,
        weights=Labels.explicit(from_fractions(weights, scale)),
        bias=Labels.explicit(from_fractions(bias, scale)),
        rules=[_scaled_rule(rule, scale) for rule in circuit.rules],
    )


def _scaled_rule(rule: Rule, scale: int) -> Rule:
    x = coordinate(0)

    def visit(node: Formula, args: list[Formula | None]) -> Formula | None:
        """Return the node on scaled inputs, or None where it is not a whole number there."""
        if node.op == "element":
            return element(int(node.value)) if node.value.denominator == 1 else None
        if node.op == "symbol":
            return x if scale == 1 else None
        if node.op in COMPARISONS and x in node.args:
            other = node.args[node.args[0] == x]
            if other.op == "element":
                scaled = Formula("mul", x, element(other.value.denominator))
                pair = scaled, element(other.value.numerator * scale)
                return Formula(node.op, *(pair if node.args[0] == x else pair[::-1]))
        known = [arg for arg in args if arg is not None]
        whole = node.op in CONDITIONS | {"where", "add", "sub", "neg", "mul", "min", "max", "abs"}
        return Formula(node.op, *known) if whole and len(known) == len(args) else None

    def formulas() -> tuple[Formula, ...]:
        if rule.formulas is None or (formula := fold(rule.formulas, visit)[0]) is None:
            raise NotLowerableError
        return (formula,)

    return Rule(rule.name, lambda a: _INTEGERS.convert(rule.function(Fraction(a, scale))), formulas)
