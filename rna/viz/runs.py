"""States and trajectories as pictures: one moment, all of time, or a film."""

from __future__ import annotations

import math
import re
from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np
from matplotlib.animation import FuncAnimation
from matplotlib.axes import Axes
from matplotlib.ticker import MaxNLocator

from rna._base.arrays import Array
from rna._base.errors import NetworkError, TooLargeError
from rna._base.limits import MAX_DRAWN_CELLS, MAX_FRAMES, require_count
from rna.dynamics import Attractor
from rna.engine.stencil import Stencil
from rna.network import Network, Settled, require_network
from rna.network.infinite import Configuration, History, InfiniteLattice
from rna.viz import canvas
from rna.viz.digraph import Drawing, longest_texts
from rna.viz.layouts import Layout, positions
from rna.viz.palettes import Palette, palette
from rna.viz.scene import Scene
from rna.viz.sketch import NAMED_NODES, one_state, palette_of, shaped, sketch_of
from rna.viz.text import names_of

# The largest side of a cell, in inches; and the most cells in a row that get lines between them.
_CELL, _RULED = 0.3, 60
_ICONS = {"minus": "−", "plus": "+", "play": "▶", "play fa-flip-horizontal": "◀", "pause": "❚❚"}
_ICONS |= {
    "fast-backward": "|◀◀",
    "step-backward": "|◀",
    "step-forward": "▶|",
    "fast-forward": "▶▶|",
}


class _Frames(NamedTuple):
    """States by (time, *axes, *element), whose first cell has the index `origin`."""

    cells: Array
    shape: tuple[int, ...]
    origin: tuple[int, ...]
    palette: Palette


def _frames(net: Any, states: Any, steps: int | None, options: dict[str, Any]) -> _Frames:
    # A history displays itself without its lattice, so one of its configurations gives the ring.
    if not isinstance(net, InfiniteLattice | Configuration):
        require_network(net)
    if isinstance(states, Attractor | Settled):
        states = states.states if isinstance(states, Attractor) and steps is None else states.state
    if steps is not None:
        if isinstance(net, Network):
            _require_cells(len(net) * (require_count(steps, "steps") + 1))
            states = shaped(net, one_state(net, states))
        states = net.trajectory(states, steps, **options)
    elif options:
        raise NetworkError(f"{next(iter(options))}= applies to a run, so give steps too.")
    if not isinstance(net, Network):
        if not isinstance(states, Configuration | History):
            raise NetworkError("Give a starting state and steps, or this lattice's trajectory.")
        cells = np.asarray(states) if isinstance(states, History) else np.asarray(states)[None]
        return boxed(net.ring, cells, states.origin)
    read = net.read_states(states)
    if len(read.batch) > 1 or not read.array.size:
        raise NetworkError(
            f"Expected one trajectory, by (time, node), not the batch shape {read.batch}. Pick "
            "one of a batch with trajectory[:, i]."
        )
    _require_cells(len(net) * len(read.array))
    shape = net.parts.wiring.shape
    cells = read.array.reshape(-1, *shape, *net.ring.element_shape)
    return _Frames(cells, shape, (0,) * len(shape), palette_of(net, cells))


def boxed(ring: Any, cells: Array, origin: tuple[int, ...]) -> _Frames:
    """Return frames for a window on an infinite lattice, which states no alphabet."""
    shape = cells.shape[1 : cells.ndim - len(ring.element_shape)]
    if not math.prod(shape):
        raise NetworkError("The configuration is all background, so there is nothing to show.")
    _require_cells(len(cells) * math.prod(shape))
    few = cells.dtype.kind in "iu" and ring.size is None and cells.min() >= 0
    letters = range(max(int(cells.max()), 1) + 1) if few else None
    return _Frames(cells, shape, origin, palette(ring, cells, letters))


def _is_lattice(net: Any) -> bool:
    return not isinstance(net, Network) or isinstance(net.parts.wiring, Stencil)


def _require_cells(count: int) -> None:
    if count > MAX_DRAWN_CELLS:
        raise TooLargeError(
            f"The picture would have {count:,} cells, and the limit is {MAX_DRAWN_CELLS:,}. Take "
            "fewer steps or a smaller lattice, or every k-th state with trajectory[::k]."
        )


def _pixels(colours: Palette, cells: Array, shape: tuple[int, ...]) -> Array:
    """Return an image. A third axis, of channels or of depth, is averaged."""
    image = colours.colours(cells)
    if len(shape) > 2:
        image = image.reshape(*shape[:2], -1, 4)
        opacity = image[..., 3:]
        hue = (image[..., :3] * opacity).sum(2) / np.maximum(opacity.sum(2), 1e-12)
        image = np.concatenate([hue, opacity.mean(2)], axis=-1)
    return np.asarray(image * 255 + 0.5, np.uint8)


def _image(ax: Axes, pixels: Array, top: int, left: int, **options: Any) -> Any:
    rows, columns = pixels.shape[:2]
    extent = (left - 0.5, left + columns - 0.5, top + rows - 0.5, top - 0.5)
    # Cells smaller than a pixel are averaged, since skipping some would invent patterns.
    smoothing = "auto" if max(rows, columns) > 500 else "nearest"
    for axis in (ax.xaxis, ax.yaxis):
        axis.set_major_locator(
            MaxNLocator("auto", integer=True, steps=[1, 2, 5, 10], min_n_ticks=1)
        )
    ax.tick_params(labelsize=9)
    ax.grid(False)
    if max(rows, columns) <= _RULED:
        rule: Any = {"colors": [canvas.ink_and_paper(ax)[1]], "linewidth": 0.6}
        ax.hlines(np.arange(1, rows) + extent[3], *extent[:2], **rule)
        ax.vlines(np.arange(1, columns) + extent[0], *extent[2:], **rule)
    return ax.imshow(pixels, extent=extent, interpolation=smoothing, **options)


def _grid_axes(ax: Axes | None, rows: int, columns: int, tallest: float) -> tuple[Axes, str]:
    """Return axes for cells, and their aspect: square, unless that would leave just a sliver."""
    cell = min(_CELL, 5.6 / columns, tallest / rows)
    width, height = max(cell * columns, min(_CELL * columns, 1.5)), cell * rows
    height = max(height, min(_CELL * rows, 1.5))
    is_square = max(width / columns, height / rows) < 1.6 * cell
    if is_square:
        width, height = cell * columns, cell * rows
    return canvas.axes(ax, width + 0.7, height + 0.7), "equal" if is_square else "auto"


def space_time(
    net: Any,
    states: Any,
    steps: int | None = None,
    *,
    first: int = 0,
    ax: Axes | None = None,
    legend: bool = True,
    **options: Any,
) -> Axes:
    """Draw every node's value at every time. A lattice runs downwards, and named nodes across.

    `states` is a trajectory or, with `steps`, the state that starts one; `options`, such as
    schedule and seed, then go to `net.trajectory`. `first` is the time of the first state. An
    attractor stands for its states, and the result of `settle` for its state.

    >>> from rna import models
    >>> space_time(models.elementary(90, 7), [0, 0, 0, 1, 0, 0, 0], 3).images[0].get_size()
    (4, 7)
    """
    frames = _frames(net, states, steps, options)
    times, size = len(frames.cells), math.prod(frames.shape)
    pixels = _pixels(frames.palette, frames.cells.reshape(times, size, *net.ring.element_shape), ())
    if _is_lattice(net) or size > NAMED_NODES:
        ax, aspect = _grid_axes(ax, times, size, 5.4)
        left = frames.origin[0] if len(frames.shape) == 1 else 0
        _image(ax, pixels, first, left, aspect=aspect)
        ax.set(xlabel="node", ylabel="time")
    else:
        names = names_of(net.nodes, 28)
        width = min(0.26 * times, 6) + 0.085 * max(map(len, names)) + 0.7
        ax = canvas.axes(ax, max(width, 2), 0.2 * size + 0.8)
        _image(ax, pixels.swapaxes(0, 1), 0, first, aspect="auto")
        ax.set_yticks(range(size), names, **canvas.LITERAL)
        ax.set(xlabel="time")
    if legend:
        frames.palette.explain(ax)
    return ax


def cells_on(frames: _Frames, ax: Axes | None, legend: bool) -> tuple[Axes, Callable[[int], None]]:
    """Show a lattice's last frame, and return a function that shows any other."""

    def pixels(time: int) -> Array:
        image = _pixels(frames.palette, frames.cells[time], frames.shape)
        return image if len(frames.shape) > 1 else image[None]

    last = pixels(-1)
    ax, aspect = _grid_axes(ax, last.shape[0], last.shape[1], 3.6)
    top, left = frames.origin[:2] if len(frames.shape) > 1 else (0, frames.origin[0])
    image = _image(ax, last, top, left, aspect=aspect)
    if len(frames.shape) == 1:
        ax.set_yticks([])
    if legend and len(frames.shape) <= 2:
        frames.palette.explain(ax)
    return ax, lambda time: image.set_data(pixels(time))


def _stage(
    net: Any, frames: _Frames, ax: Axes | None, layout: Layout, legend: bool
) -> tuple[Axes, Callable[[int], None]]:
    if layout is None and (_is_lattice(net) or len(frames.shape) > 1):
        return cells_on(frames, ax, legend)
    states = frames.cells.reshape(-1, len(net), *net.ring.element_shape)
    sketch = sketch_of(net)
    scene = Scene(sketch, positions(net, layout), longest_texts(sketch, states))
    drawing = Drawing(scene, ax, states, legend)
    return drawing.ax, drawing.show


def snapshot(
    net: Any,
    state: Any,
    *,
    shape: tuple[int, int] | None = None,
    ax: Axes | None = None,
    legend: bool = True,
) -> Axes:
    """Draw one state: as cells if the nodes form a grid or get a `shape`, else on the digraph.

    >>> from rna import models
    >>> snapshot(models.life((4, 6)), np.eye(4, 6, dtype=int)).images[0].get_size()
    (4, 6)
    """
    frames = _frames(net, state.state if isinstance(state, Attractor) else state, None, {})
    if len(frames.cells) != 1:
        one_state(net, state)
    if shape is None:
        return _stage(net, frames, ax, None, legend)[0]
    return cells_on(_reshaped(net, frames, shape), ax, legend)[0]


def _reshaped(net: Any, frames: _Frames, shape: Any) -> _Frames:
    size = math.prod(frames.shape)
    if np.shape(shape) != (2,) or math.prod(require_count(n, "shape", 1) for n in shape) != size:
        raise NetworkError(f"shape must be (rows, columns) with {size:,} cells, not {shape!r:.60}.")
    cells = frames.cells.reshape(-1, *shape, *net.ring.element_shape)
    return _Frames(cells, tuple(shape), (0, 0), frames.palette)


class Animation(FuncAnimation):
    """A Matplotlib animation that plays in a notebook. `save("run.gif")` writes a file."""

    def _repr_html_(self) -> str:
        # Matplotlib's player fetches a font for its buttons, which would need a network.
        page = re.sub(r"<link[^>]*>", "", self.to_jshtml())
        return re.sub(r'<i class="fa fa-([^"]*)">\s*</i>', lambda icon: _ICONS[icon[1]], page)


def animate(
    net: Any,
    states: Any,
    steps: int | None = None,
    *,
    shape: tuple[int, int] | None = None,
    ax: Axes | None = None,
    layout: Layout = None,
    legend: bool = True,
    fps: float = 8,
    **options: Any,
) -> Animation:
    """Return a film of snapshots. `states`, `steps` and `options` are as in `space_time`."""
    if not isinstance(fps, int | float) or not 0 < fps < math.inf:
        raise NetworkError(f"fps must be a positive number, not {fps!r:.60}.")
    _require_frames(0 if steps is None else require_count(steps, "steps") + 1)
    frames = _frames(net, states, steps, options)
    _require_frames(len(frames.cells))
    # A new figure stays out of pyplot, which would show a still of it under the film.
    with canvas.detached():
        if shape is None:
            stage, show = _stage(net, frames, ax, layout, legend)
        else:
            stage, show = cells_on(_reshaped(net, frames, shape), ax, legend)
    figure: Any = stage.figure
    title = stage.set_title("t = 0", fontsize=10)
    if ax is None:
        # Laying out each frame afresh would take most of the time, and make the picture jump.
        figure.draw_without_rendering()
        figure.set_layout_engine(None)

    def update(time: int) -> list[Any]:
        show(time)
        title.set_text(f"t = {time}")
        return []

    return Animation(figure, update, len(frames.cells), interval=1000 / fps)


def _require_frames(count: int) -> None:
    if count > MAX_FRAMES:
        raise TooLargeError(
            f"The film would have {count:,} frames, and the limit is {MAX_FRAMES:,}. Pass every "
            "k-th state, with net.trajectory(x, steps)[::k]."
        )
