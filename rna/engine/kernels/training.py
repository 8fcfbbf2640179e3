"""The primitives of backpropagation as loops over a list of arcs, for a tile of cases at once."""

from typing import Any

from rna._base.arrays import Array
from rna.engine.kernels.descent import tick
from rna.engine.kernels.training_blocks import outer_block, pull_block, push_block, turn
from rna.engine.kernels.training_primitives import (
    ADAM,
    DIMENSION,
    HAS_BLOCKS,
    HAS_SPANS,
    LANES,
    ONLINE,
    SOFTMAX,
    SPAN,
    VECTOR,
    Work,
    add_by_source,
    add_by_weight,
    add_lanes,
    add_power,
    add_product,
    add_span,
    add_span_by_source,
    add_span_by_weight,
    add_span_product,
    add_vectors,
    apply_rule,
    apply_slope,
    copy,
    larger,
    less_share,
    load,
    load_row,
    load_settings,
    load_span,
    load_vector,
    log_level,
    loss_slope,
    loss_value,
    move,
    move_vector,
    no_row,
    no_span,
    no_value,
    no_vector,
    plus,
    prefetch,
    spread,
    store,
    store_row,
    store_span,
    store_vector,
    stretch,
    times,
)
from rna.engine.kernels.training_spans import outer_spans, pull_spans, push_spans

INNER = (
    "push",
    "activate",
    "slope",
    "pull",
    "outer",
    "present",
    "score",
    "record",
    "move_parameters",
)
_AHEAD = 16


def present(work: Work, order: Array, first: int, count: int) -> None:
    inputs, outputs = work.bounds[1] * DIMENSION, work.output_count
    for lane in range(LANES):
        # Spare lanes repeat a real case, so that they make no NaN of their own.
        case = order[first + min(lane, count - 1)]
        copy(work.patterns, case * inputs, work.across, lane * work.pitch, inputs)
        for row in range(outputs):
            work.wanted[row * LANES + lane] = work.targets[case * outputs + row]
    if not HAS_SPANS:
        turn(work, 0, inputs, True)


def push(work: Work, stage: int) -> None:
    weights, y = work.state, work.y
    for unit in range(work.unit_bounds[stage], work.unit_bounds[stage + 1]):
        node = work.units[unit]
        if HAS_BLOCKS and work.blocks[node]:
            if HAS_SPANS:
                push_spans(work, node, work.blocks[node])
            else:
                push_block(work, node, work.blocks[node])
            continue
        first, spans = work.starts[node], work.spans[node]
        total = spread(weights, work.bias_slots[node])
        if HAS_SPANS and spans:
            slot, source, sums = work.slots[first], work.sources[first], no_span()
            for i in range(spans):
                w = load_span(weights, slot + i * SPAN)
                sums = add_span_product(sums, w, load_span(y, source + i * SPAN))
            total = add_span(total, sums)
            first += spans * SPAN
        for arc in range(first, work.starts[node + 1]):
            total = add_product(total, spread(weights, work.slots[arc]), load(y, work.sources[arc]))
        store(work.a, node, total)


def activate(work: Work, stage: int) -> None:
    node = work.bounds[stage]
    # A span may overshoot the nodes that are alike, but only onto those whose turn comes later.
    while node < work.bounds[stage + 1]:
        a = load_span(work.a, node)
        store_span(work.y, node, apply_rule(work.rules, 2 * work.rule_of[node], work.constants, a))
        store_span(work.by_output, node, no_span())
        node += min(SPAN, work.alike[node])


def score(work: Work, count: int) -> tuple[Any, bool]:
    rows, y, seeds = work.output_rows, work.y, work.by_output
    level, error, pooled = no_row(), no_row(), no_row()
    if SOFTMAX:
        top, powers = load_row(y, rows[0]), no_row()
        for i in range(work.output_count):
            top = larger(top, load_row(y, rows[i]))
        for i in range(work.output_count):
            powers = add_power(powers, load_row(y, rows[i]), top)
        level = log_level(top, powers)
    for i in range(work.output_count):
        output, target = load_row(y, rows[i]), load_row(work.wanted, i)
        error = plus(error, loss_value(output, target, level))
        pooled = plus(pooled, loss_slope(output, target, level))
    store_row(work.lanes, 0, error)
    total, missed = 0.0, False
    for lane in range(LANES):
        total += work.lanes[lane] if lane < count else 0.0
        counts = (lane < count) & (not work.lanes[lane] < work.tolerance)
        work.lanes[lane] = counts
        missed |= counts
    for i in range(work.output_count):
        output = load_row(y, rows[i])
        seed = loss_slope(output, load_row(work.wanted, i), level)
        if SOFTMAX:
            seed = less_share(seed, output, level, pooled)
        # A lone case that does not count is not swept, so its seeds need not wait for the error.
        store_row(seeds, rows[i], times(seed, load_row(work.lanes, 0)) if LANES > 1 else seed)
    if ONLINE and ADAM and missed:
        tick(work.settings)
    return total, missed


def slope(work: Work, stage: int) -> None:
    node = work.bounds[stage]
    while node < work.bounds[stage + 1]:
        a, y, g = load_span(work.a, node), load_span(work.y, node), load_span(work.by_output, node)
        g = apply_slope(work.rules, 2 * work.rule_of[node] + 1, work.constants, a, y, g)
        store_span(work.by_net_input, node, g)
        node += min(SPAN, work.alike[node])


def pull(work: Work, stage: int) -> None:
    if stage == 1 and not work.recorded:
        return
    weights, sums = work.state, work.by_output
    for unit in range(work.unit_bounds[stage], work.unit_bounds[stage + 1]):
        node = work.units[unit]
        if HAS_BLOCKS and work.blocks[node]:
            if HAS_SPANS:
                pull_spans(work, node, work.blocks[node])
            else:
                pull_block(work, node, work.blocks[node])
            continue
        g, first, spans = load(work.by_net_input, node), work.starts[node], work.spans[node]
        if HAS_SPANS and spans:
            slot, source = work.slots[first], work.sources[first]
            for i in range(spans):
                w, before = load_span(weights, slot + i * SPAN), load_span(sums, source + i * SPAN)
                store_span(sums, source + i * SPAN, add_span_by_source(before, stretch(g), w))
            first += spans * SPAN
        for arc in range(first, work.starts[node + 1]):
            source, w = work.sources[arc], spread(weights, work.slots[arc])
            store(sums, source, add_by_source(load(sums, source), g, w))


def outer(work: Work, stage: int) -> None:
    settings, state, stride, y = load_settings(work.settings), work.state, work.stride, work.y
    if HAS_BLOCKS and not HAS_SPANS:
        turn(work, work.turned[2 * stage], work.turned[2 * stage + 1], False)
    for unit in range(work.unit_bounds[stage], work.unit_bounds[stage + 1]):
        node = work.units[unit]
        if HAS_BLOCKS and work.blocks[node]:
            if HAS_SPANS:
                outer_spans(work, node, work.blocks[node])
            else:
                outer_block(work, node, work.blocks[node])
            continue
        g, first, spans = load(work.by_net_input, node), work.starts[node], work.spans[node]
        slot = work.bias_slots[node]
        if not ONLINE:
            add_lanes(work.gradient, slot, g)
        elif slot < work.trainable:
            move(state, stride, slot, g, settings)
        if HAS_SPANS and spans:
            slot, source = work.slots[first], work.sources[first]
            for i in range(0 if ONLINE and slot >= work.trainable else spans):
                before = no_span() if ONLINE else load_span(work.gradient, slot + i * SPAN)
                sums = add_span_by_weight(before, stretch(g), load_span(y, source + i * SPAN))
                if ONLINE:
                    move(state, stride, slot + i * SPAN, sums, settings)
                else:
                    store_span(work.gradient, slot + i * SPAN, sums)
            first += spans * SPAN
        for arc in range(first, work.starts[node + 1]):
            slot, source = work.slots[arc], work.sources[arc]
            by_weight = add_by_weight(no_value(), g, load(y, source))
            if not ONLINE:
                add_lanes(work.gradient, slot, by_weight)
            elif slot < work.trainable:
                move(state, stride, slot, by_weight, settings)


def record(work: Work, first: int, count: int) -> None:
    for row in range(work.recorded):
        for lane in range(count):
            work.records[(first + lane) * work.recorded + row] = work.by_output[row * LANES + lane]
        store_row(work.by_output, row, no_row())


def move_parameters(work: Work, first: int, last: int) -> None:
    """Move the vectors of parameters that start from first to last, and clear their gradient."""
    settings, start = load_settings(work.settings), (first * DIMENSION + VECTOR - 1) // VECTOR
    for at in range(start * VECTOR, last * DIMENSION, VECTOR):
        total = no_vector()
        # Other cores have just used these lines, and are slow to give them up.
        prefetch(work.state, at + _AHEAD * VECTOR)
        for part in range(work.parts):
            prefetch(work.gradient, part * work.apart + at + _AHEAD * VECTOR)
            total = add_vectors(total, load_vector(work.gradient, part * work.apart + at))
            store_vector(work.gradient, part * work.apart + at, no_vector())
        move_vector(work.state, work.stride, at, total, settings)
