"""Z on a machine: prove how large values get, then choose the narrowest types that hold them."""

from __future__ import annotations

from contextlib import suppress

import numpy as np

from rna._base.arrays import magnitude
from rna.engine.circuit import Rule, UnrepresentableError
from rna.engine.compiled.arithmetic import Integers
from rna.engine.compiled.program import MAX_SHAPES, MAX_TABLE, Form, Table, shape_of
from rna.engine.intervals import bounds
from rna.engine.lowering import Lowered, as_int64, narrowest

_TYPES = ("int8", "int16", "int32", "int64")
_SMALL_REACH = 2**9
_ANY_INTEGERS = Integers("int64", "int64", False, 0)


def size_limit(size: int) -> int:
    """Round a size up to 2ᵏ − 1, so that similar states share a machine."""
    return (1 << max(size.bit_length(), 1)) - 1


def integer_forms(numbers: Lowered, limit: int) -> tuple[Integers, list[Form]]:
    """Return an arithmetic for states within ±limit, and each rule's form in it."""
    forms, output, peak = _proof(numbers, limit)
    if output > limit:
        # Bounded activations close on a second try.
        with suppress(UnrepresentableError):
            wider = _proof(numbers, output)
            if wider[1] <= output:
                (forms, _, peak), limit = wider, output
    if output <= limit:
        return Integers(narrowest(limit, _TYPES), narrowest(peak, _TYPES[1:]), True, limit), forms
    # Values may grow. Allow as much as is safe, and let the kernel stop when they pass that.
    for bits in range(62, limit.bit_length(), -2):
        with suppress(UnrepresentableError):
            forms, limit = _proof(numbers, 2**bits - 1)[0], 2**bits - 1
            break
    for form in forms:
        if isinstance(form, Table):
            form.defined[np.abs(form.outputs[:, 0]) > limit] = False
    return Integers("int64", "int64", False, limit), forms


def _proof(numbers: Lowered, limit: int) -> tuple[list[Form], int, int]:
    """Return the rules' forms, and bounds on one step's outputs and on all its values."""
    net_input = numbers.gain * limit + numbers.offset
    # A look-up subtracts its table's first key, which may double the size.
    forms, output, peak = [], 0, max(2 * net_input + 1, limit)
    reaches = _reaches_of_surplus_shapes(numbers, limit)
    for number, rule in enumerate(numbers.circuit.rules):
        form: Form
        if number not in reaches and rule.formulas and shape_of(rule.formulas, _ANY_INTEGERS):
            form, (largest, inner) = rule.formulas, bounds(rule.formulas, net_input)
        else:
            form = _tabulated(numbers, rule, reaches.get(number, net_input))
            largest = inner = magnitude(form.outputs)
        forms.append(form)
        output, peak = max(output, largest), max(peak, inner)
    narrowest(peak, _TYPES)  # Raises if no type holds it.
    return forms, output, peak


def _reaches_of_surplus_shapes(numbers: Lowered, limit: int) -> dict[int, int]:
    """If a kernel cannot hold every shape, bound the net inputs of the rules fit for a table."""
    circuit = numbers.circuit
    if len(circuit.rules) <= MAX_SHAPES or numbers.dimension > 1:
        return {}
    shaped = (shape_of(rule.formulas, _ANY_INTEGERS) for rule in circuit.rules)
    if len({shape[0] for shape in shaped if shape}) < MAX_SHAPES:
        return {}
    gains = np.zeros(len(circuit.rules))
    totals = circuit.wiring.totals(np.abs(numbers.centred_weights(), dtype=np.float64))
    np.maximum.at(gains, circuit.rule_of, totals[:, 0])
    reaches = (int(gain) * limit + numbers.offset for gain in gains.tolist())
    return {rule: reach for rule, reach in enumerate(reaches) if reach < _SMALL_REACH}


def _tabulated(numbers: Lowered, rule: Rule, reach: int) -> Table:
    low, high, longest = -reach, reach, MAX_TABLE
    if rule.keys is not None and numbers.dimension == 1:
        keys = [key for key in rule.keys if low <= key <= high] or [0]
        low, high, longest = min(keys), max(keys), max(MAX_TABLE, 4 * len(keys))
    if numbers.dimension > 1 or high - low >= longest:
        raise UnrepresentableError(f"the activation {rule.name} has too many inputs to tabulate")
    outputs, defined = rule.outputs_at(range(low, high + 1), numbers.base)
    return Table(low, as_int64(outputs)[:, None], defined)
