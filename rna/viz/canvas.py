"""Where plots go: the user's axes, a new figure, or SVG that follows a notebook's theme."""

from __future__ import annotations

import io
import re
import warnings
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from contextvars import ContextVar
from functools import lru_cache
from typing import Any
from weakref import WeakKeyDictionary

import matplotlib as mpl
from matplotlib.axes import Axes
from matplotlib.backends.backend_svg import FigureCanvasSVG
from matplotlib.colors import to_rgb
from matplotlib.figure import Figure
from matplotlib.font_manager import FontProperties
from matplotlib.textpath import text_to_path

from rna._base.errors import NetworkError

# Options of a Text that keep `$x$` and `a_b` as typed.
LITERAL: dict[str, Any] = {"parse_math": False, "usetex": False}

_is_detached = ContextVar("is_detached", default=False)
# The figures that were made here, with the inches that each has gained for a key.
_key_widths: WeakKeyDictionary[Figure, float] = WeakKeyDictionary()
_KEY_SIZE, _KEY_ROW, _KEY_ROWS = 9, 0.19, 12
# Two colours that nothing else uses, and what stands for them in a notebook.
_INK, _PAPER = "#1a1a1b", "#fffffe"
_THEMED = {
    _INK: f"var(--jp-content-font-color1, var(--vscode-editor-foreground, {_INK}))",
    _PAPER: f"var(--jp-layout-color0, var(--vscode-editor-background, {_PAPER}))",
}
_SPARE_DIGITS = re.compile(r"(\.\d\d)\d+")
_SVG_STYLE: Any = {
    "svg.fonttype": "none",
    "svg.hashsalt": "rna",
    "text.usetex": False,
    "figure.autolayout": False,
    "figure.constrained_layout.use": False,
    "savefig.bbox": "standard",
    "savefig.transparent": False,
    **dict.fromkeys(["figure.facecolor", "axes.facecolor", "savefig.facecolor"], _PAPER),
    **dict.fromkeys(["text.color", "axes.edgecolor", "axes.labelcolor"], _INK),
    **dict.fromkeys(["xtick.color", "ytick.color"], _INK),
}


def axes(ax: Axes | None, width: float, height: float) -> Axes:
    """Return the given axes, or those of a new figure with this size in inches, plus any key."""
    if ax is not None:
        if not isinstance(ax, Axes):
            raise NetworkError(f"ax must be one Matplotlib Axes, not {ax!r:.60}.")
        return ax
    if _is_detached.get():
        figure = Figure((width, height), layout="constrained")
    else:
        import matplotlib.pyplot as plt

        figure = plt.figure(figsize=(width, height), layout="constrained")
    _key_widths[figure] = 0
    return figure.add_subplot()


def make_room(ax: Axes, width: float, height: float) -> None:
    """Enlarge a figure to hold a key of this size in inches, unless the figure is the user's."""
    # Axes of a fixed aspect shrink inside their room, and the key's room is beyond its right edge.
    ax.set_anchor("E")
    if (page := _page(ax)) in _key_widths:
        wide, tall = page.get_size_inches()
        page.set_size_inches(wide - _key_widths[page] + width, max(tall, height))
        _key_widths[page] = width


def _page(ax: Axes) -> Any:
    """A subfigure is transparent, so what shows behind the axes is the whole figure."""
    return ax.get_figure(root=True)


def inches(ax: Axes) -> tuple[float, float]:
    """Return the width and height of some axes, before any layout."""
    share, page, dpi = ax.get_position(), ax.figure.bbox, ax.figure.dpi
    return share.width * page.width / dpi, share.height * page.height / dpi


@lru_cache(4096)
def _width(character: str) -> float:
    font = FontProperties(family=["DejaVu Sans"], size=100)
    if ord(character) >= 0x2E80:
        return 1.0
    return float(text_to_path.get_text_width_height_descent(character, font, False)[0]) / 100


def half_size(text: str, size: float) -> tuple[float, float]:
    """Return half the width and height of a text."""
    lines = text.split("\n")
    return size * max(sum(map(_width, line)) for line in lines) / 2, 0.6 * size * len(lines)


def luminance(colour: Any) -> float:
    red, green, blue = to_rgb(colour)
    return 0.299 * red + 0.587 * green + 0.114 * blue


def ink_and_paper(ax: Axes) -> tuple[Any, Any]:
    """Return the colours of lines and of the background."""
    ink, paper = mpl.rcParams["text.color"], _page(ax).get_facecolor()
    if abs(luminance(ink) - luminance(paper)) < 0.3:
        ink = "black" if luminance(paper) > 0.5 else "white"
    return ink, to_rgb(paper)


def legend(ax: Axes, handles: Sequence[Any], labels: Sequence[str], **options: Any) -> None:
    """Put a key to the right of the axes, where it hides nothing."""
    rows = max(int(inches(ax)[1] / _KEY_ROW), _KEY_ROWS if _page(ax) in _key_widths else 2)
    columns = -(-len(labels) // rows)
    widest, tallest = map(max, zip(*(half_size(text, _KEY_SIZE) for text in labels), strict=True))
    height = -(-len(labels) // columns) * (tallest / 36 + 0.04)
    make_room(ax, columns * (widest / 36 + 0.45) + 0.15, height + 0.3)
    place: Any = {"loc": "center left", "bbox_to_anchor": (1, 0.5), "frameon": False}
    place |= {"fontsize": _KEY_SIZE, "ncols": columns, "columnspacing": 0.8}
    key = ax.legend(handles, [""] * len(labels), **place | options)
    for text, label in zip(key.get_texts(), labels, strict=True):
        text.set(text=label, **LITERAL)


def open_frame(ax: Axes) -> None:
    ax.spines[["top", "right"]].set_visible(False)


@contextmanager
def detached() -> Iterator[None]:
    """Keep new figures out of pyplot, which would hold on to them and show them."""
    token = _is_detached.set(True)
    try:
        yield
    finally:
        _is_detached.reset(token)


def svg_of(plot: Callable[[], Axes]) -> str:
    """Return a plot as an element of a page, leaving pyplot's figures alone."""
    file = io.StringIO()
    with detached(), mpl.rc_context(_SVG_STYLE), warnings.catch_warnings():
        # The browser draws the text, with fonts of its own.
        warnings.filterwarnings("ignore", "Glyph .* missing from")
        figure: Any = plot().figure
        # Left to savefig, the layout would cost a second drawing of everything.
        FigureCanvasSVG(figure)
        figure.set_dpi(72)
        figure.get_layout_engine().execute(figure)
        figure.set_layout_engine(None)
        figure.savefig(file, format="svg", dpi=144)
    svg = file.getvalue()
    # Matplotlib's style sheet would apply to the whole page.
    svg = re.sub(r"<(metadata|style)\b.*?</\1>", "", svg[svg.index("<svg") :], flags=re.DOTALL)
    svg = re.sub(r'<path d="[^"]*"', lambda path: _SPARE_DIGITS.sub(r"\1", path[0]), svg)
    for colour, themed in _THEMED.items():
        svg = re.sub(rf'(style="[^"<>]*?){colour}', rf"\1{themed}", svg)
        svg = svg.replace(f"; stroke: {colour}", f"; stroke: {themed}")
    fitted = '<svg role="img" style="max-width: 100%; height: auto; stroke-linejoin: round"'
    return svg.replace("<svg", fitted, 1)
