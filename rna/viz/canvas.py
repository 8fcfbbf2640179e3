"""Where plots go: the user's axes, a new figure, or SVG that follows a notebook's theme."""

from __future__ import annotations

import io
import re
import warnings
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from contextvars import ContextVar
from typing import Any

import matplotlib as mpl
from matplotlib.axes import Axes
from matplotlib.colors import to_rgb
from matplotlib.figure import Figure

from rna._base.errors import NetworkError

# Options of a Text that keep `$x$` and `a_b` as typed.
LITERAL: dict[str, Any] = {"parse_math": False, "usetex": False}

_is_detached = ContextVar("is_detached", default=False)
# Two colours that nothing else uses, and what stands for them in a notebook.
_INK, _PAPER = "#1a1a1b", "#fffffe"
_THEMED = {
    _INK: f"var(--jp-content-font-color1, var(--vscode-editor-foreground, {_INK}))",
    _PAPER: f"var(--jp-layout-color0, var(--vscode-editor-background, {_PAPER}))",
}
_SVG_STYLE: Any = {
    "svg.fonttype": "none",
    "svg.hashsalt": "rna",
    "text.usetex": False,
    "savefig.bbox": "standard",
    "savefig.transparent": False,
    **dict.fromkeys(["figure.facecolor", "axes.facecolor", "savefig.facecolor"], _PAPER),
    **dict.fromkeys(["text.color", "axes.edgecolor", "axes.labelcolor"], _INK),
    **dict.fromkeys(["xtick.color", "ytick.color"], _INK),
}


def axes(ax: Axes | None, width: float, height: float) -> Axes:
    """Return the given axes, or those of a new figure with this size in inches."""
    if ax is not None:
        if not isinstance(ax, Axes):
            raise NetworkError(f"ax must be one Matplotlib Axes, not {ax!r:.60}.")
        return ax
    if _is_detached.get():
        return Figure((width, height), layout="constrained").add_subplot()
    import matplotlib.pyplot as plt

    return plt.figure(figsize=(width, height), layout="constrained").add_subplot()


def _page(ax: Axes) -> Any:
    """A subfigure is transparent, so what shows behind the axes is the whole figure."""
    return ax.get_figure(root=True)


def inches(ax: Axes) -> tuple[float, float]:
    """Return the width and height of some axes, before any layout."""
    share, page, dpi = ax.get_position(), ax.figure.bbox, ax.figure.dpi
    return share.width * page.width / dpi, share.height * page.height / dpi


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
    place: Any = {"loc": "center left", "bbox_to_anchor": (1, 0.5), "frameon": False, "fontsize": 9}
    rows = inches(ax)[1] / 0.19
    options = {"ncols": -(-len(labels) // max(int(rows), 2)), "columnspacing": 0.8} | options
    # Axes of a fixed aspect shrink inside their room, and the key's room is beyond its right edge.
    ax.set_anchor("E")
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
        figure.savefig(file, format="svg", dpi=144)
    svg = file.getvalue()
    # Matplotlib's style sheet would apply to the whole page.
    svg = re.sub(r"<(metadata|style)\b.*?</\1>", "", svg[svg.index("<svg") :], flags=re.DOTALL)
    for colour, themed in _THEMED.items():
        svg = re.sub(rf'(style="[^"<>]*?){colour}', rf"\1{themed}", svg)
        svg = svg.replace(f"; stroke: {colour}", f"; stroke: {themed}")
    fitted = '<svg role="img" style="max-width: 100%; height: auto; stroke-linejoin: round"'
    return svg.replace("<svg", fitted, 1)
