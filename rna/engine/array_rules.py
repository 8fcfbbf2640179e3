"""Activations on NumPy arrays of net inputs, by (state, node, coordinate)."""

from collections.abc import Callable
from typing import Any, Literal

import numpy as np

import rings
from rna._base.arrays import Array, all_finite, magnitude
from rna.engine.circuit import Circuit, Rule, UnrepresentableError
from rna.engine.elementwise import on_all
from rna.engine.intervals import bounds
from rna.engine.lowering import as_int64, join, lowered, split
from rna.formula.lower import coordinate
from rna.formula.numeric import NUMPY_OPERATIONS, straight_line
from rna.formula.tree import Formula, substitute, walk

# The outputs, and the (state, node) at which the activation failed, if it did.
Outcome = tuple[Array, tuple[int, int] | None]
ArrayRule = Callable[[Array], Outcome]


def reduced(a: Array, modulus: int | None) -> Array:
    # NumPy vectorises a division by a scalar, but not a remainder.
    return a if modulus is None else a - a // modulus * modulus


def array_rule(circuit: Circuit, index: int) -> ArrayRule:
    return circuit.prepared(("array rule", index), lambda: _make(circuit, circuit.rules[index]))


def residue_table(circuit: Circuit, rules: list[int], reach: int) -> Array | None:
    """Return the outputs over Z/n for sums under `reach` in size, if all have one. n divides it.

    The k-th rule's output for the unreduced sum a is at index a + 2·reach·k, negative or not.
    """
    residues, tables = np.arange(circuit.ring.size or 0).reshape(1, -1, 1), []
    for rule in rules:
        with np.errstate(all="ignore"):
            outputs, failed = array_rule(circuit, rule)(residues)
        if failed is not None:
            return None
        tables.append(np.tile(outputs.ravel(), 2 * reach // residues.size))
    return np.roll(np.concatenate(tables), -reach)


def _make(circuit: Circuit, rule: Rule) -> ArrayRule:
    base, formulas = lowered(circuit).base, rule.formulas

    def value_by_value(a: Array) -> Outcome:
        return _on_distinct_values(circuit.ring, rule, a)

    if isinstance(base, rings.Reals):
        if formulas is None:
            return lambda a: _at_once(circuit.ring, rule, a) or value_by_value(a)
        on_floats = _evaluator(formulas, NUMPY_OPERATIONS)
        return lambda a: _checked(on_floats(a))
    if formulas is None or not _divides_by_constants(formulas) or (base.size or 0) ** 2 >= 2**63:
        return value_by_value
    if modulus := base.size:
        modular = {op: _modular(op, modulus) for op in ("add", "sub", "mul", "neg")}
        on_residues = _evaluator(formulas, NUMPY_OPERATIONS | modular)
        # A product in a large field is thousands of calls to NumPy, however few the values are.
        few = sum(1 for _ in walk(formulas)) // 4
        return lambda a: value_by_value(a) if a[..., 0].size < few else (on_residues(a), None)
    on_integers, proved = _evaluator(formulas, NUMPY_OPERATIONS), -1

    def when_safe(a: Array) -> Outcome:
        nonlocal proved
        size = magnitude(a)
        if size > proved:
            if bounds(formulas, 2 * size)[1] >= 2**63:
                raise UnrepresentableError("its values outgrew machine numbers")
            proved = 2 * size
        return on_integers(a), None

    return when_safe


def _divides_by_constants(formulas: tuple[Formula, ...]) -> bool:
    for node in walk(formulas):
        divisor = node.args[1] if node.op in ("floordiv", "mod") else None
        if node.op in ("div", "pow") or (
            divisor and (divisor.op != "element" or divisor.value < 1)
        ):
            return False
    return True


def _modular(op: str, modulus: int) -> Callable[..., Array]:
    return lambda *args: reduced(NUMPY_OPERATIONS[op](*args), modulus)


def _evaluator(formulas: tuple[Formula, ...], operations: Any) -> Callable[[Array], Array]:
    alike = (substitute(formulas[0], {"x0": coordinate(i)}) for i in range(len(formulas)))
    alone = all(node.op != "symbol" or node.value == "x0" for node in walk(formulas[:1]))
    if alone and tuple(alike) == formulas:
        formulas = formulas[:1]  # It treats every coordinate alike, and so can take them at once.
    evaluate = straight_line(formulas, operations)

    def outputs(a: Array) -> Array:
        results = evaluate([a] if len(formulas) == 1 else a.transpose(2, 0, 1))
        if getattr(results[0], "shape", None) == a.shape:
            return np.asarray(results[0], a.dtype)
        y = np.empty_like(a)
        for place, result in enumerate(results):
            y[..., place if len(results) > 1 else slice(None)] = result
        return y

    return outputs


def _checked(y: Array) -> Outcome:
    if all_finite(y):
        return y, None
    state, node, _ = np.argwhere(~np.isfinite(y))[0].tolist()
    return y, (state, node)


def _at_once(ring: rings.Semiring, rule: Rule, a: Array) -> Outcome | None:
    """Run a user's callable on the whole array, if it acts value by value."""
    if rule.array_function is None or ring.element_shape:
        return None
    grid = join(ring, a)
    order: Literal["C", "F"] = "F" if grid.flags.f_contiguous else "C"
    values = grid.ravel(order)
    if (y := on_all(rule.array_function, values)) is None:
        return None
    try:
        y = ring.array(y)
        # A callable that draws numbers or keeps state is no function, and is called for each node.
        is_function = ring.close(y.item(0), rule.function(values.item(0)))
    except Exception:  # Whatever is wrong shows again, with its node, value by value.
        return None
    return (split(ring, y.reshape(grid.shape, order=order)), None) if is_function else None


def _on_distinct_values(ring: rings.Semiring, rule: Rule, a: Array) -> Outcome:
    rows = a.reshape(-1, a.shape[2])
    distinct, places = rows, np.arange(len(rows))
    if a.dtype.kind == "i" and a.shape[2] == 1:
        low, span = int(rows.min()), int(rows.max()) - int(rows.min())
        if span < 4 * len(rows):
            offsets = rows[:, 0] - low
            present = np.bincount(offsets) > 0
            distinct, places = np.argwhere(present) + low, (np.cumsum(present) - 1)[offsets]
    outputs = []
    for value in ring.to_elements(join(ring, distinct)):
        try:
            outputs.append(rule.function(value))
        except Exception:  # The definition words the error, once it is told where.
            return a, divmod(int(np.argmax(places == len(outputs))), a.shape[1])
    y = split(ring, ring.from_elements(outputs))
    return (as_int64(y) if a.dtype.kind == "i" else y)[places].reshape(a.shape), None
