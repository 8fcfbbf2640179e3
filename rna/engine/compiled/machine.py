"""A circuit in machine numbers: which arithmetic holds it, and its arrays in that arithmetic."""

from __future__ import annotations

from collections.abc import Callable, Hashable
from dataclasses import dataclass
from functools import partial
from typing import TypeVar

import numpy as np

import rings
from rna._base.arrays import Array, frozen, magnitude
from rna.engine.circuit import Circuit, Rule, UnrepresentableError
from rna.engine.compiled import tables
from rna.engine.compiled.arithmetic import Arithmetic, Floats, Tropical
from rna.engine.compiled.integers import integer_forms, size_limit
from rna.engine.compiled.program import MAX_TABLE, Form, Shape, Table, assemble, shape_of
from rna.engine.compiled.rationals import as_integers, from_fractions, to_fractions
from rna.engine.compiled.residues import FloatResidues, residue_arithmetic
from rna.engine.compiled.vectors import byte_shuffles
from rna.engine.kernels.primitives import Net
from rna.engine.lowering import Term, base_of, dimension_of, join, lowered, split

T = TypeVar("T")

MAX_TERMS = 1024


@dataclass(frozen=True)
class Design:
    """Everything that a kernel's code depends on, but for the width of its tiles."""

    arithmetic: Arithmetic
    dimension: int
    terms: tuple[Term, ...]
    shapes: tuple[Shape, ...]

    @property
    def rows(self) -> int:
        return self.dimension * self.arithmetic.words

    @property
    def slots(self) -> int:
        """How many numbers make a weight."""
        return 1 + max(term.slot for term in self.terms)


@dataclass(frozen=True, eq=False)
class Machine:
    """`to_numbers` takes elements to (..., coordinate) arrays, and `to_elements` back."""

    design: Design
    net: Net
    to_numbers: Callable[[Array], Array]
    to_elements: Callable[[Array], Array]

    def encode(self, states: Array) -> Array:
        """Return one row of storage for each item of the first axis."""
        return self.design.arithmetic.encode(self.to_numbers(states)).reshape(len(states), -1)

    def decode(self, rows: Array) -> Array:
        numbers = self.design.arithmetic.decode(rows)
        return self.to_elements(numbers.reshape(*rows.shape[:-1], -1, self.design.dimension))


def machine_for(circuit: Circuit, states: Array) -> Machine:
    """Return a machine that holds these elements, or raise UnrepresentableError."""
    ring = circuit.ring
    if isinstance(ring, rings.Rationals):
        whole = machine_for(as_integers(circuit), from_fractions(states))
        return Machine(
            whole.design, whole.net, lambda q: from_fractions(q)[..., None], to_fractions
        )
    limit = 0
    if isinstance(base_of(ring), rings.Integers):
        limit = size_limit(magnitude(split(ring, states)))

    build = _from_tables if _suits_tables(ring) else partial(_from_numbers, limit=limit)
    return attempted(circuit, ("machine", limit), lambda: build(circuit))


def attempted(circuit: Circuit, key: Hashable, prepare: Callable[[], T]) -> T:
    """As `circuit.prepared`, but an UnrepresentableError is remembered too."""

    def result_or_reason() -> T | str:
        try:
            return prepare()
        except UnrepresentableError as why:
            return str(why)

    if isinstance(found := circuit.prepared(key, result_or_reason), str):
        raise UnrepresentableError(found)
    return found


def _suits_tables(ring: rings.Semiring) -> bool:
    if ring.size is None or ring.size > tables.MAX_SIZE:
        return False
    return not isinstance(ring, rings.IntegersMod) or (ring.size <= 128 and bool(byte_shuffles()))


def _from_tables(circuit: Circuit) -> Machine:
    ring = circuit.ring
    arithmetic = tables.table_arithmetic(ring, int(circuit.wiring.in_degrees.max()))

    def to_numbers(elements: Array) -> Array:
        return (elements if ring.numbered else ring.indices(elements))[..., None]

    def to_elements(numbers: Array) -> Array:
        return numbers[..., 0] if ring.numbered else ring.at(numbers[..., 0].astype(np.int64))

    forms: list[Form] = []
    for rule in circuit.rules:
        outputs, defined = rule.outputs_at(ring.elements(), ring)
        forms.append(Table(0, to_numbers(outputs), defined))
    weights, bias = to_numbers(circuit.weights.entries), to_numbers(circuit.bias.entries)
    design, net = _assembled(circuit, arithmetic, (Term(0, 0, 0, 1),), forms, weights, bias)
    return Machine(design, net, to_numbers, to_elements)


def _from_numbers(circuit: Circuit, limit: int) -> Machine:
    ring, base = circuit.ring, base_of(circuit.ring)
    if base is None and not isinstance(ring, rings.MaxPlus | rings.MinPlus):
        raise UnrepresentableError(f"{ring} has no machine form")
    numbers = lowered(circuit)
    if len(numbers.terms) > MAX_TERMS:
        raise UnrepresentableError(f"a product in {ring} has over {MAX_TERMS} terms")
    arithmetic: Arithmetic
    if isinstance(base, rings.Integers):
        arithmetic, forms = integer_forms(numbers, limit)
    else:
        if base is None:
            best = "max" if isinstance(ring, rings.MaxPlus) else "min"
            arithmetic = Tropical("float64", "float64", best)
        elif base.size is None:
            arithmetic = Floats(base.dtype.name, base.dtype.name)
        else:
            arithmetic = residue_arithmetic(numbers, base.size)
        forms = [_form(rule, ring, arithmetic) for rule in circuit.rules]
    centred = isinstance(arithmetic, FloatResidues)
    weights = numbers.centred_weights() if centred else numbers.weights
    design, net = _assembled(circuit, arithmetic, numbers.terms, forms, weights, numbers.bias)

    def to_elements(coordinates: Array) -> Array:
        widen = ring.coordinates is not None and coordinates.dtype.kind in "iu"
        return join(ring, coordinates.astype(numbers.base.dtype) if widen else coordinates)

    return Machine(design, net, partial(split, ring), to_elements)


def _form(rule: Rule, ring: rings.Semiring, arithmetic: Arithmetic) -> Form:
    if rule.formulas is not None and shape_of(rule.formulas, arithmetic):
        return rule.formulas
    base = base_of(ring)
    if base is None or base.size is None or ring.size is None or ring.size > MAX_TABLE:
        raise UnrepresentableError(f"the activation {rule.name} has no machine form in {ring}")
    dimension = dimension_of(ring)
    digits = np.indices((base.size,) * dimension).reshape(dimension, -1).T
    outputs, defined = rule.outputs_at(ring.to_elements(join(ring, digits)), ring)
    return Table(0, split(ring, outputs), defined)


def _assembled(
    circuit: Circuit,
    arithmetic: Arithmetic,
    terms: tuple[Term, ...],
    forms: list[Form],
    weights: Array,
    bias: Array,
) -> tuple[Design, Net]:
    program = assemble(forms, arithmetic, bounded=circuit.ring.size is None)
    # Unsigned indices spare kernels Python's check for negative ones.
    net = Net(
        circuit.wiring.starts.view(np.uint64),
        circuit.wiring.sources.view(np.uint32),
        frozen(arithmetic.encode_weights(weights).ravel()),
        frozen(arithmetic.encode_constants(bias).ravel()),
        frozen(np.ascontiguousarray(circuit.rule_of, np.uint32)),
        frozen(np.empty(0, np.uint32)),
        *program[1:],
    )
    return Design(arithmetic, bias.shape[-1], terms, program.shapes), net
