"""The primitives of backpropagation as loops over a list of arcs, for a tile of cases at once."""

from typing import Any

from rna._base.arrays import Array
from rna.engine.kernels.descent import accumulate, descend, tick
from rna.engine.kernels.training_primitives import (
    ADAM,
    DIMENSION,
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
    add_span_product,
    addresses,
    apply_rule,
    apply_slope,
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
    no_row,
    no_span,
    no_value,
    no_vector,
    plus,
    spread,
    store,
    store_row,
    store_span,
    store_vector,
    stretch,
    times,
)

INNER = (
    "push",
    "activate",
    "slope",
    "pull",
    "outer",
    "present",
    "score",
    "update",
    "sum_batch",
    "record",
)


def run_descent(
    work: Work, order: Array, shuffled: bool, start: int, batches: int, goal: float, errors: Array
) -> int:
    return descend(addresses(work), addresses(order), shuffled, start, batches, goal, errors)


def run_batch(work: Work, order: Array, first: int, last: int) -> tuple[Any, bool]:
    return accumulate(addresses(work), addresses(order), first, last)


def run_update(work: Work) -> None:
    update(addresses(work))


def sum_batch(work: Work, order: Array, first: int, last: int) -> tuple[Any, bool]:
    return accumulate(work, order, first, last)


def present(work: Work, order: Array, first: int, count: int) -> None:
    inputs, outputs = work.bounds[1] * DIMENSION, work.output_count
    for lane in range(LANES):
        # Spare lanes repeat a real case, so that they make no NaN of their own.
        case = order[first + min(lane, count - 1)]
        for row in range(inputs):
            work.y[row * LANES + lane] = work.patterns[case * inputs + row]
        for row in range(outputs):
            work.wanted[row * LANES + lane] = work.targets[case * outputs + row]


def push(work: Work, stage: int) -> None:
    weights, y = work.state, work.y
    for node in range(work.bounds[stage], work.bounds[stage + 1]):
        total, first = spread(weights, work.bias_slots[node]), work.starts[node]
        spanned = work.spanned[node]
        if HAS_SPANS and spanned:
            slot, source, sums = work.slots[first], work.sources[first], no_span()
            for i in range(0, spanned, SPAN):
                w = load_span(weights, slot + i)
                sums = add_span_product(sums, w, load_span(y, source + i))
            total = add_span(total, sums)
            first += spanned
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
        seed = less_share(
            loss_slope(output, load_row(work.wanted, i), level), output, level, pooled
        )
        store_row(seeds, rows[i], times(seed, load_row(work.lanes, 0)))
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
    for node in range(work.bounds[stage], work.bounds[stage + 1]):
        g, first = load(work.by_net_input, node), work.starts[node]
        spanned = work.spanned[node]
        if HAS_SPANS and spanned:
            slot, source = work.slots[first], work.sources[first]
            for i in range(0, spanned, SPAN):
                w, before = load_span(weights, slot + i), load_span(sums, source + i)
                store_span(sums, source + i, add_span_product(before, stretch(g), w))
            first += spanned
        for arc in range(first, work.starts[node + 1]):
            source, w = work.sources[arc], spread(weights, work.slots[arc])
            store(sums, source, add_by_source(load(sums, source), g, w))


def outer(work: Work, stage: int) -> None:
    settings, state, stride, y = load_settings(work.settings), work.state, work.stride, work.y
    for node in range(work.bounds[stage], work.bounds[stage + 1]):
        g, first = load(work.by_net_input, node), work.starts[node]
        spanned = work.spanned[node]
        if HAS_SPANS and spanned:
            slot, source = work.slots[first], work.sources[first]
            for i in range(0, spanned if slot < work.trainable or not ONLINE else 0, SPAN):
                before = no_span() if ONLINE else load_span(work.gradient, slot + i)
                sums = add_span_product(before, stretch(g), load_span(y, source + i))
                if ONLINE:
                    move(state, stride, slot + i, sums, settings)
                else:
                    store_span(work.gradient, slot + i, sums)
            first += spanned
        for arc in range(first, work.starts[node + 1]):
            slot, by_weight = (
                work.slots[arc],
                add_by_weight(no_value(), g, load(y, work.sources[arc])),
            )
            if not ONLINE:
                add_lanes(work.gradient, slot, by_weight)
            elif slot < work.trainable:
                move(state, stride, slot * DIMENSION, by_weight, settings)
        slot = work.bias_slots[node]
        if not ONLINE:
            add_lanes(work.gradient, slot, g)
        elif slot < work.trainable:
            move(state, stride, slot * DIMENSION, g, settings)


def record(work: Work, first: int, count: int) -> None:
    for row in range(work.recorded):
        for lane in range(count):
            work.records[(first + lane) * work.recorded + row] = work.by_output[row * LANES + lane]
        store_row(work.by_output, row, no_row())


def update(work: Work) -> None:
    if ONLINE:
        return
    if ADAM:
        tick(work.settings)
    settings = load_settings(work.settings)
    for at in range(0, work.trainable * DIMENSION, VECTOR):
        move(work.state, work.stride, at, load_vector(work.gradient, at), settings)
        store_vector(work.gradient, at, no_vector())
