"""What the compiled sweep may assume of its numbers. Specialising it replaces each name here.

A tile holds LANES cases side by side: each node has DIMENSION rows, its coordinates, and each row
has a number for every lane. A value is one node's rows, in vector registers. With one case at a
time, vectors run along the nodes or the arcs instead: a span is then SPAN neighbours, and otherwise
it is just a value. A block is the values of HEIGHT real nodes. Arrays arrive as bare addresses.
"""

from collections.abc import Callable
from typing import Annotated, Any, NamedTuple

from rna._base.arrays import Array

Shorts = Annotated[Array, "int32"]
Longs = Annotated[Array, "int64"]
Doubles = Annotated[Array, "float64"]
# Of the ring's own floats.
Numbers = Annotated[Array, None]

LANES: int = 1
DIMENSION: int = 1
SPAN: int = 1
VECTOR: int = 1
HEIGHT: int = 1
# The side of the squares that are transposed.
BLOCK: int = 1
HAS_SPANS: bool = False
HAS_BLOCKS: bool = False
# Whether each parameter moves as soon as its derivative is known, with no gradient in between.
ONLINE: bool = False
SOFTMAX: bool = False
ADAM: bool = False


class Work(NamedTuple):
    """A plan, its cases and its tiles. `state` has `stride` parameters, then each moment's.

    `spans` counts those in each node's first arcs, `blocks` the nodes of the block that it starts,
    and `alike` the nodes from it on that share an activation. `units` lists the nodes that start a
    block or lie in none, and `unit_bounds` cuts them into stages.

    `across` is y transposed, with `pitch` numbers for each lane, and `turned` has the first and
    last row of it that each stage's blocks need. Each of the `parts` of a batch has its own tiles
    and gradient, `apart` numbers after the part before.
    """

    width: int
    stages: int
    cases: int
    batch_size: int
    output_count: int
    trainable: int
    stride: int
    pitch: int
    recorded: int
    tolerance: float
    learns: int
    parts: int
    apart: int
    board: Longs
    part_errors: Doubles
    bounds: Longs
    starts: Longs
    sources: Shorts
    slots: Shorts
    bias_slots: Shorts
    spans: Longs
    blocks: Longs
    units: Longs
    unit_bounds: Longs
    turned: Longs
    alike: Longs
    rule_of: Shorts
    output_rows: Longs
    rules: Longs
    constants: Numbers
    state: Numbers
    settings: Numbers
    gradient: Numbers
    patterns: Numbers
    targets: Numbers
    records: Numbers
    a: Numbers
    y: Numbers
    across: Numbers
    spare: Numbers
    by_output: Numbers
    by_net_input: Numbers
    wanted: Numbers
    lanes: Numbers


def _replaced(*arguments: Any) -> Any:
    raise NotImplementedError


_Primitive = Callable[..., Any]

# (table or its first Work, part) → the part's Work.
work_of: _Primitive = _replaced
# Atomically: (board, at, status); (board, at) → status; (board, at, old, new) → whether it was old.
post = read_post = claim = _replaced
# () lets another thread have the core.
give_way = _replaced
# (array, at) starts to fetch a cache line for writing.
prefetch = _replaced

# (array, index) → a value, a span, one row, or VECTOR numbers; (array, index, those) → None.
load = store = load_span = store_span = load_row = store_row = _replaced
load_vector = store_vector = load_block = store_block = _replaced
# (array, place) → LANES numbers from anywhere.
load_lanes = _replaced
# (vector, vector) → their sum.
add_vectors = _replaced
# (source, start, target, at, count).
copy = _replaced
# As in rna.engine.kernels.layout.
block_to_tile = block_from_tile = _replaced
# () → zeros.
no_value = no_span = no_row = no_vector = no_block = _replaced
# (array, slot) → a parameter in every lane; (value) → its one number all along a span.
spread = stretch = _replaced
# (array, slot, value) adds the sum of the lanes; (value, span) → the value plus the span's sum.
add_lanes = add_span = _replaced

# (total, w, y) → total + w·y; then its derivatives, (total, g, w) by y and (total, g, y) by w.
add_product = add_by_source = add_by_weight = _replaced
# The same, along a span.
add_span_product = add_span_by_source = add_span_by_weight = _replaced

# These reach `count` places of an array, from `at` on and `step` apart.
# (block, array, at, step, count, value) adds each number's multiple of the value to its row.
# (value, array, at, step, count, block) adds each number's multiple of its row to the value.
# (array, at, step, count, length, block) adds the first `length` lanes of each row at its place.
# (block, array, at, step, count, span) adds the product of the span and each place's to its row.
add_multiples = add_dot = add_block = add_spans = _replaced
# (target, at, array, start, block) stores each row's sum plus a number of the array.
store_sums = _replaced
# (span, other, length) → the first `length` lanes of the span, and then the other's.
first_of = _replaced

# (rules, rule, constants, a) → f(a); (rules, rule, constants, a, y, ∂E/∂y) → ∂E/∂a.
apply_rule = apply_slope = _replaced

# On rows. The level is log Σ exp y, and `Loss` explains the rest.
larger = plus = times = add_power = log_level = loss_value = loss_slope = less_share = _replaced

# (settings) → registers; (state, stride, index, ∂E/∂w, those registers) moves parameters: those
# of a value or a span, or VECTOR numbers, or given a length too, that many of a span.
load_settings = move = move_first = move_vector = _replaced
