"""Rich displays: a function from each type of object to HTML."""

from __future__ import annotations

from typing import Any

from rings.markup import Html, or_plain
from rna._base.interrupts import import_whole
from rna.viz.displays import networks as networks
from rna.viz.displays.pieces import display

# A package's displays load with the first of its objects, since they import all its types.
_TOPICS = {
    "rna.dynamics": "dynamics",
    "rna.energetics": "energy",
    "rna.damage": "energy",
    "rna.learning": "learning",
    "rna.symbolic": "symbolic",
    "rna.models": "models",
    "rna.io": "models",
}


def rendered(value: Any) -> Html:
    for kind in type(value).__mro__:
        if topic := _TOPICS.get(".".join(kind.__module__.split(".")[:2])):
            import_whole(f"{__name__}.{topic}")
    return display(value)


def html_of(value: Any) -> str | None:
    return or_plain(rendered, value)


def html_of_expression(value: Any) -> str | None:
    return or_plain(import_whole(f"{__name__}.symbolic").expression, value)
