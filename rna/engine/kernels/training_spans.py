"""The primitives of backpropagation for a block, with one case: vectors run along the sources.

The last span of a row overshoots it, and the lanes past its end are left as they were.
"""

from typing import Any

from rna.engine.kernels.training_primitives import (
    ONLINE,
    SPAN,
    Work,
    add_span_product,
    add_spans,
    add_vectors,
    first_of,
    load,
    load_settings,
    load_span,
    move_first,
    no_block,
    no_span,
    store_span,
    store_sums,
    stretch,
)

INNER = ("push_spans", "pull_spans", "outer_spans", "learn")


def push_spans(work: Work, node: int, count: int) -> None:
    first, sums = work.starts[node], no_block()
    slot, source, degree = work.slots[first], work.sources[first], work.starts[node + 1] - first
    for i in range(0, degree, SPAN):
        y = first_of(load_span(work.y, source + i), no_span(), degree - i)
        sums = add_spans(sums, work.state, slot + i, degree, count, y)
    store_sums(work.a, node, work.state, work.bias_slots[node], sums)


def pull_spans(work: Work, node: int, count: int) -> None:
    first = work.starts[node]
    slot, source, degree = work.slots[first], work.sources[first], work.starts[node + 1] - first
    for i in range(0, degree, SPAN):
        before = total = load_span(work.by_output, source + i)
        for row in range(count):
            g = load(work.by_net_input, node + row)
            w = load_span(work.state, slot + row * degree + i)
            total = add_span_product(total, stretch(g), w)
        store_span(work.by_output, source + i, first_of(total, before, degree - i))


def outer_spans(work: Work, node: int, count: int) -> None:
    first, settings = work.starts[node], load_settings(work.settings)
    slot, source, degree = work.slots[first], work.sources[first], work.starts[node + 1] - first
    for i in range(0, 0 if ONLINE and slot >= work.trainable else degree, SPAN):
        y = load_span(work.y, source + i)
        for row in range(count):
            g = add_span_product(no_span(), stretch(load(work.by_net_input, node + row)), y)
            learn(work, slot + row * degree + i, g, settings, degree - i)
    if not ONLINE or work.bias_slots[node] < work.trainable:
        learn(work, work.bias_slots[node], load_span(work.by_net_input, node), settings, count)


def learn(work: Work, slot: int, g: Any, settings: Any, length: int) -> None:
    if ONLINE:
        move_first(work.state, work.stride, slot, g, settings, length)
    else:
        before = load_span(work.gradient, slot)
        store_span(work.gradient, slot, first_of(add_vectors(before, g), before, length))
