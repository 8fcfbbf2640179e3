"""The A of a step x ↦ Ax + b, found without subtracting b, which floats and semirings cannot do."""

from __future__ import annotations

from dataclasses import replace
from typing import Any

import numpy as np

import rings
from rings import Semiring
from rings.coordinates import scalars_of
from rna._base.arrays import Array
from rna._base.limits import require_memory
from rna.engine.circuit import Circuit, Rule
from rna.engine.linear.entries import Entries
from rna.engine.lowering import base_of, dimension_of, join, lowered, split
from rna.engine.stages import Stages
from rna.engine.wiring import Labels
from rna.formula.numeric import NUMPY_OPERATIONS, straight_line
from rna.formula.operations import operation
from rna.formula.tree import Formula, element, fold, walk

_ARITHMETIC = {"add", "sub", "neg", "mul", "div"}


def linear_part(circuit: Circuit) -> Circuit:
    """Return an affine circuit without its biases and its activations' constant terms."""

    def stripped() -> Circuit:
        ring = circuit.ring
        bias = Labels.absent(ring.from_elements([ring.zero]), circuit.wiring.size)
        return replace(circuit, bias=bias, rules=[_linear_rule(r, ring) for r in circuit.rules])

    return circuit.prepared("linear part", stripped)


def _linear_rule(rule: Rule, ring: Semiring) -> Rule:
    coordinates = ring.coordinates
    base = scalars_of(ring)
    formulas = tuple(f or element(base.zero) for f in fold(rule.formulas or (), _varying_terms))
    if formulas == (rule.formulas or ()):
        return rule
    used = {node.op for node in walk(formulas)} & _ARITHMETIC
    operations = {**NUMPY_OPERATIONS, **{op: operation(op, base, True) for op in used}}
    evaluate = straight_line(formulas, operations)

    def function(a: Any) -> Any:
        if coordinates:
            return coordinates.element(tuple(evaluate(coordinates.of(a))))
        return evaluate([a])[0]

    return Rule(rule.name, function, lambda: formulas)


def _varying_terms(node: Formula, args: list[Formula | None]) -> Formula | None:
    """Drop the constant terms of a formula of degree one. None stands for a constant."""
    if not any(args):
        return node if node.op == "symbol" else None
    if node.op in ("add", "sub") and not all(args):
        first, second = args
        return Formula("neg", second) if second and node.op == "sub" else first or second
    return Formula(node.op, *(new or old for new, old in zip(args, node.args, strict=True)))


def has_entries(circuit: Circuit, stages: Stages) -> bool:
    """Whether A holds floats, and has entries only where there are arcs."""
    ring = circuit.ring
    is_float = isinstance(base_of(ring) or ring, rings.Reals | rings.MaxPlus | rings.MinPlus)
    return is_float and stages.together and len(stages.ends) == 1


def step_entries(circuit: Circuit, stages: Stages) -> Entries:
    """Return the A of an affine circuit that `has_entries`, as if its stages were one."""
    ring, wiring, d = circuit.ring, circuit.wiring, dimension_of(circuit.ring)
    scalars, what = base_of(ring) or ring, f"The equations of {wiring.arc_count:,} arcs"
    require_memory(64 * d * d * wiring.arc_count, what, "Use fewer arcs.")
    targets, sources = wiring.targets(), wiring.sources
    total: np.ufunc
    if isinstance(scalars, rings.Reals):
        blocks, total = _real_blocks(circuit, targets), np.add
    else:
        blocks = circuit.weights.entries[:, None, None]
        total = np.maximum if isinstance(scalars, rings.MaxPlus) else np.minimum
    # Parallel arcs lie side by side.
    is_first = np.ones(len(sources), bool)
    is_first[1:] = (sources[1:] != sources[:-1]) | (targets[1:] != targets[:-1])
    if not is_first.all():
        blocks = total.reduceat(blocks, np.flatnonzero(is_first))
        targets, sources = targets[is_first], sources[is_first]
    is_input = np.ones(wiring.size, bool)
    is_input[stages.order] = False
    inside = np.arange(d, dtype=np.int32)
    rows, columns = np.broadcast_arrays(
        d * targets[:, None, None] + inside[:, None], d * sources[:, None, None] + inside
    )
    entries = Entries(rows.ravel(), columns.ravel(), blocks.ravel(), (d * wiring.size,) * 2)
    is_input = is_input.repeat(d)
    entries = entries.where((entries.values != scalars.zero) & ~is_input[entries.rows])
    return entries.with_diagonal(np.flatnonzero(is_input), scalars.one)


def _real_blocks(circuit: Circuit, targets: Array) -> Array:
    """Return each arc's weight, and then its target's slope, as a matrix on coordinates."""
    ring, numbers, d = circuit.ring, lowered(circuit), dimension_of(circuit.ring)
    if ring.coordinates:
        weights = np.zeros((len(targets), d, d))
        for row, column, slot, sign in numbers.terms:
            weights[:, row, column] = sign * numbers.weights[:, slot]
    else:
        weights = np.asarray(numbers.weights[:, None], float)
    basis = ring.to_elements(join(ring, np.eye(d, dtype=numbers.base.dtype)))
    outputs = [rule.outputs_at(basis, ring)[0] for rule in linear_part(circuit).rules]
    slopes = np.array([split(ring, own).T for own in outputs], float)
    if (slopes == np.eye(d)).all():
        return weights
    with np.errstate(over="ignore"):
        return np.asarray(slopes[circuit.rule_of[targets]] @ weights)
