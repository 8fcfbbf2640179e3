"""What the compiled sweep may assume of its numbers. Specialising it replaces each name here.

A tile holds LANES cases side by side: each node has DIMENSION rows, its coordinates, and each row
has a number for every lane. A value is one node's rows, in vector registers. With one real case
at a time, vectors run along the nodes or the arcs instead: a span is then SPAN neighbours, and
otherwise it is just a value. Arrays arrive as bare addresses.
"""

from collections.abc import Callable
from typing import Any, NamedTuple

from rna._base.arrays import Array

LANES: int = 1
DIMENSION: int = 1
SPAN: int = 1
VECTOR: int = 1
HAS_SPANS: bool = False
# Whether each parameter moves as soon as its derivative is known, with no gradient in between.
ONLINE: bool = False
SOFTMAX: bool = False
ADAM: bool = False


class Work(NamedTuple):
    """A plan, its cases and its tiles. `state` has `stride` parameters, then each moment's."""

    width: int
    stages: int
    cases: int
    batch_size: int
    output_count: int
    trainable: int
    stride: int
    recorded: int
    tolerance: float
    bounds: Array
    starts: Array
    sources: Array
    slots: Array
    bias_slots: Array
    spanned: Array
    alike: Array
    rule_of: Array
    output_rows: Array
    rules: Array
    constants: Array
    state: Array
    settings: Array
    gradient: Array
    patterns: Array
    targets: Array
    records: Array
    a: Array
    y: Array
    by_output: Array
    by_net_input: Array
    wanted: Array
    lanes: Array


def _replaced(*arguments: Any) -> Any:
    raise NotImplementedError


_Primitive = Callable[..., Any]

# (work) → the same, with addresses for arrays.
addresses: _Primitive = _replaced

# (array, index) → a value, a span, one row, or VECTOR numbers; (array, index, those) → None.
load = store = load_span = store_span = load_row = store_row = _replaced
load_vector = store_vector = _replaced
# () → zeros.
no_value = no_span = no_row = no_vector = _replaced
# (array, slot) → a parameter in every lane; (value) → its one number all along a span.
spread = stretch = _replaced
# (array, slot, value) adds the sum of the lanes; (value, span) → the value plus the span's sum.
add_lanes = add_span = _replaced

# (total, w, y) → total + w·y; then its derivatives, (total, g, w) by y and (total, g, y) by w.
add_product = add_by_source = add_by_weight = _replaced
# (total, p, q) → total + p·q, number by number along a span.
add_span_product = _replaced

# (rules, rule, constants, a) → f(a); (rules, rule, constants, a, y, ∂E/∂y) → ∂E/∂a.
apply_rule = apply_slope = _replaced

# On rows. The level is log Σ exp y, and `Loss` explains the rest.
larger = plus = times = add_power = log_level = loss_value = loss_slope = less_share = _replaced

# (settings) → registers; (state, stride, index, ∂E/∂w, those registers) moves parameters.
load_settings = move = _replaced
