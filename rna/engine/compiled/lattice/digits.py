"""Logic rules on a stencil, without their sums.

If the weights are 1, b, b², ... and every value is a digit in base b, then each digit that the
activation takes from the net input is just a neighbour's value. However long the net input is,
the rule can then run in bytes.
"""

from __future__ import annotations

import numpy as np

import rings
from rna._base.arrays import Array, frozen
from rna.engine.circuit import UnrepresentableError
from rna.engine.compiled.arithmetic import Integers
from rna.engine.compiled.lattice.backend import are_digits
from rna.engine.compiled.machine import Design, Machine
from rna.engine.compiled.program import assemble, shape_of
from rna.engine.intervals import bounds
from rna.engine.kernels.primitives import Net
from rna.engine.lowering import Term, narrowest
from rna.engine.sites import Site
from rna.formula import Formula, element, fold, symbol
from rna.formula.tree import outcomes, walk

_SUM = symbol("x0")


def digit_machine(site: Site, states: Array) -> Machine | None:
    """Return a machine whose activation reads the taps as x0, x1, ..., if the rule allows."""
    found = site.circuit.prepared("digits", lambda: _machine(site))
    return found[0] if found and are_digits(states, found[1]) else None


def _machine(site: Site) -> tuple[Machine, int] | None:
    circuit = site.circuit
    if not isinstance(circuit.ring, rings.Integers) or site.stencil.channels > 1 or site.bias.any():
        return None
    weights, formulas = site.weights.tolist(), circuit.rules[site.rule_of[0]].formulas
    if len(weights) < 2 or formulas is None or not 2 <= (base := sorted(weights)[1]) <= 128:
        return None
    if sorted(weights) != [base**place for place in range(len(weights))]:
        return None
    rule, outputs = _on_taps(formulas[0], weights, base), outcomes(formulas[0])
    closed = outputs and all(y.op == "element" and 0 <= y.value < base for y in outputs)
    if not closed or any(node.value == "sum" for node in walk([rule])):
        return None
    try:
        work = narrowest(bounds([rule], base - 1)[1], ("int8", "int16", "int32"))
    except UnrepresentableError:
        return None
    if not shape_of((rule,), arithmetic := Integers("int8", work, True, base - 1)):
        return None
    program, nothing = assemble([(rule,)], arithmetic, bounded=True), frozen(np.zeros(1, np.uint8))
    design = Design(arithmetic, 1, (Term(0, 0, 0, 1),), program.shapes)
    net = Net(nothing, nothing, nothing, nothing, nothing, nothing, *program[1:])
    return Machine(design, net, lambda y: y[..., None], lambda y: y[..., 0]), base


def _on_taps(formula: Formula, weights: list[int], base: int) -> Formula:
    """Replace digits by taps, and what is left of the net input by the symbol "sum"."""
    taps: dict[Formula, Formula] = {}
    for tap, weight in enumerate(weights):
        shifted = [Formula("floordiv", _SUM, element(weight))] + [_SUM] * (weight == 1)
        taps |= {Formula("mod", x, element(base)): symbol(f"x{tap}") for x in shifted}

    def visit(node: Formula, args: list[Formula]) -> Formula:
        if node.op == "symbol":
            return symbol("sum")
        return taps.get(node) or Formula(node.op, *args, value=node.value)

    return fold([formula], visit)[0]
