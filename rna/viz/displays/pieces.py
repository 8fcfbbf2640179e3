"""What several displays share."""

from __future__ import annotations

import dataclasses
import reprlib
from collections.abc import Callable, Iterable, Mapping
from functools import singledispatch
from itertools import islice
from typing import Any

import numpy as np
from matplotlib.axes import Axes

from rings import Semiring
from rings.markup import Html, card, code, facts, joined, note, table, tag
from rna._base.arrays import Array
from rna._base.limits import describe_count
from rna.network import Network
from rna.viz import canvas
from rna.viz.text import elided, names_of, printable, spelled

ROWS = 12
# A display draws no more than it can at once.
DRAWN_NODES, DRAWN_ARCS, DRAWN_CELLS = 300, 1500, 2**20


def figure(plot: Callable[[], Axes]) -> Html:
    return Html(canvas.svg_of(plot))


def is_drawable(net: Network) -> bool:
    return 0 < len(net) <= DRAWN_NODES and net.arc_count <= DRAWN_ARCS


def title_of(value: Any) -> str:
    return repr(value).partition("\n")[0].removeprefix("<").removesuffix(">")


def more(count: int) -> Html:
    return note(f"… and {describe_count(count)} more") if count > 0 else Html()


def listed(items: Iterable[Any], count: int, most: int = 8) -> str:
    """Return the first few of `count` names."""
    return ", ".join(names_of(islice(items, most))) + f", … ({count:,} in all)" * (count > most)


def value_text(ring: Semiring, element: Any) -> str:
    return printable(elided(spelled(ring, element, 4), 60))


def state_table(net: Network, states: Array) -> Html:
    """Return a row for each state, under the names of the first nodes."""
    ring, shown = net.ring, min(len(net), 24)
    rows = states.reshape(len(states), len(net), *ring.element_shape)[:, :shown]
    dots = ["…"] * (shown < len(net))
    cells = [[*(value_text(ring, a) for a in ring.to_elements(row)), *dots] for row in rows]
    return table(cells, [*names_of(islice(net.nodes, shown)), *dots])


def brief(value: Any, most: int = ROWS) -> Any:
    """Return any value in a line or two, with so many entries of a mapping."""
    if isinstance(value, float | np.floating):
        return f"{value:.6g}"
    if isinstance(value, int | np.integer) and not isinstance(value, bool):
        return "-" * bool(value < 0) + describe_count(abs(int(value)))
    if isinstance(value, np.ndarray):
        return code(np.array2string(value, threshold=40, edgeitems=3, precision=4))
    if isinstance(value, Mapping):
        pairs = [
            tag(
                "span", elided(str(key), 40), ": ", brief(value[key]), style="display: inline-block"
            )
            for key in islice(value, most)
        ]
        return joined([Html(", ".join(pairs)), ", …" * (len(value) > most)])
    if isinstance(value, list | tuple | set | frozenset):
        return reprlib.repr(value)
    return elided(str(value), 200)


@singledispatch
def display(value: Any) -> Html:
    """Return the display that is registered for a type, or else a table of the dataclass."""
    known = ((field.name, getattr(value, field.name)) for field in dataclasses.fields(value))
    rows = (
        (name.replace("_", " "), brief(item))
        for name, item in known
        if not (name[0] == "_" or item is None or callable(item))
    )
    return card(type(value).__name__, facts(*rows))
