"""Emits the code of a design's activations: a branch for each shape of formula or table."""

from functools import reduce

from llvmlite import ir

from rna.engine.compiled.arithmetic import Arithmetic
from rna.engine.compiled.machine import Design
from rna.engine.compiled.program import BRANCH, LOW, OFFSET, RULE_LENGTH, SIZE, TableShape
from rna.engine.compiled.vectors import Value, Vectors, scalar_type
from rna.formula.tree import Listing

# The output's words, and masks of the lanes in which it is valid.
_Emitted = tuple[list[Value], list[Value]]


def emit_activation(
    v: Vectors, design: Design, rules: Value, number: Value, a: list[Value]
) -> tuple[list[Value], Value]:
    """Return the words of f(a) for the rule of this number, and whether all lanes are valid."""
    rule = v.at(rules, number, RULE_LENGTH)
    blocks = [v.ir.append_basic_block() for _ in design.shapes]
    end = v.ir.append_basic_block()
    switch = v.ir.switch(v.ir.load(v.at(rule, BRANCH)), blocks[0])
    outcomes = []
    for branch, (block, shape) in enumerate(zip(blocks, design.shapes, strict=True)):
        switch.add_case(branch, block)
        v.ir.position_at_end(block)
        if isinstance(shape, TableShape):
            words, masks = _lookup(v, design.arithmetic, shape, rule, a)
        else:
            words, masks = _formulas(v, design.arithmetic, shape, rule, a)
        valid = v.everywhere(reduce(v.ir.and_, masks)) if masks else ir.IntType(1)(1)
        outcomes.append(([*words, valid], v.ir.block))
        v.ir.branch(end)
    v.ir.position_at_end(end)
    merged = [v.ir.phi(value.type) for value in outcomes[0][0]]
    for values, block in outcomes:
        for phi, value in zip(merged, values, strict=True):
            phi.add_incoming(value, block)
    return merged[:-1], merged[-1]


def evaluated(
    v: Vectors, arithmetic: Arithmetic, formulas: Listing, x: list[Value], constants: Value = None
) -> list[Value]:
    """Return the formulas' values at x0, x1, ... `constants` points to those taken out of them."""
    lines, roots = formulas
    values: list[Value] = []
    for op, args, value in lines:
        if op == "symbol":
            values.append(x[int(value[1:])])
        elif op == "constant":
            values.append(arithmetic.constant(v, v.at(constants, value * arithmetic.words)))
        elif op == "element":
            values.append(v.like(x[0], value))
        else:
            values.append(arithmetic.apply(v, op, *(values[arg] for arg in args)))
    return [values[root] for root in roots]


def _formulas(
    v: Vectors, arithmetic: Arithmetic, shape: Listing, rule: Value, a: list[Value]
) -> _Emitted:
    outputs = evaluated(v, arithmetic, shape, a, v.at(v.constants, v.ir.load(v.at(rule, OFFSET))))
    masks = [mask for output in outputs if (mask := arithmetic.valid(v, output)) is not None]
    return [word for output in outputs for word in arithmetic.to_words(v, output)], masks


def _lookup(
    v: Vectors, arithmetic: Arithmetic, shape: TableShape, rule: Value, a: list[Value]
) -> _Emitted:
    offset, low, size = (v.ir.load(v.at(rule, place)) for place in (OFFSET, LOW, SIZE))
    index, masks = arithmetic.position(v, a), []
    if shape.bounded:
        first, count = (v.splat(v.ir.trunc(n, scalar_type(arithmetic.work))) for n in (low, size))
        index = v.ir.sub(index, first)
        masks.append(v.ir.icmp_unsigned("<", index, count))
        index = v.ir.select(masks[0], index, v.like(index, 0))
    columns = [
        v.lookup(v.at(v.at(v.tables, offset), size, i), index, shape.size)
        for i in range(len(a) + shape.gaps)
    ]
    if shape.gaps:
        masks.append(v.ir.icmp_unsigned("!=", columns[-1], v.like(columns[-1], 0)))
    return columns[: len(a)], masks
