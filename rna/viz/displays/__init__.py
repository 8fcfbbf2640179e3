"""Rich displays. Each is a function from an object to HTML, listed under its class's name.

Going by names keeps a display of one thing from importing the modules of all the others.
"""

from __future__ import annotations

from typing import Any

from rings.markup import Html, or_plain
from rna.viz.displays import dynamics, energy, learning, networks, symbolic
from rna.viz.displays.pieces import record

_TOPICS = networks, dynamics, energy, learning, symbolic
_DISPLAYS = {name: display for topic in _TOPICS for name, display in topic.DISPLAYS.items()}


def rendered(value: Any) -> Html:
    """Return the display of the nearest class that has one, or else a table of the attributes."""
    ours = (kind.__name__ for kind in type(value).__mro__ if kind.__module__.startswith("rna."))
    return next((_DISPLAYS[name] for name in ours if name in _DISPLAYS), record)(value)


def html_of(value: Any) -> str | None:
    return or_plain(rendered, value)


def html_of_expression(value: Any) -> str | None:
    return or_plain(symbolic.expression, value)
