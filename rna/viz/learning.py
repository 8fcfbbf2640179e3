"""How learning went, and what was learnt."""

from __future__ import annotations

from collections.abc import Mapping
from itertools import cycle
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.colors import to_rgba_array
from matplotlib.lines import Line2D
from matplotlib.ticker import MaxNLocator

import rings
from rings import Semiring
from rna._base.arrays import Array
from rna._base.errors import NetworkError
from rna._base.limits import require_count
from rna.learning import Multilayer, Training
from rna.learning.cases import read_cases
from rna.viz import canvas
from rna.viz.palettes import CATEGORIES, GREY, category, distinct, hues, palette
from rna.viz.text import label, names_of

_MARKERS = "os^DvP*Xph<"
_DASHES = ("-", "-.", ":")
_STYLES = len(_DASHES) * len(CATEGORIES)


def learning_curve(*runs: Any, ax: Axes | None = None, log: bool | None = None) -> Axes:
    """Plot the error of each epoch, with any validation error dashed.

    Each run is a result of training, or its errors; a mapping gives them names. The scale is
    logarithmic if the errors are positive and span a factor of 30, unless `log` says otherwise.

    >>> learning_curve({"fast": [4, 1, 0.1], "slow": [4, 3, 2]}).get_yscale()
    'log'
    """
    is_named = len(runs) == 1 and isinstance(runs[0], Mapping)
    named = runs[0] if is_named else {f"run {i + 1}": run for i, run in enumerate(runs)}
    trained = [run for run in named.values() if isinstance(run, Training)]
    curves = []
    for index, (name, run) in enumerate(zip(names_of(named), named.values(), strict=True)):
        style: Any = {"color": category(index), "ls": _DASHES[index // len(CATEGORIES) % 3]}
        if index >= _STYLES:
            style = {"color": GREY, "lw": 0.5, "zorder": 1}
        alone = len(named) == 1 and not is_named
        curves.append(("training" if alone else name, _errors(run), style))
        if isinstance(run, Training) and run.validation_errors is not None:
            name = "validation" if alone else f"{name}, validation"
            curves.append((name, _errors(run.validation_errors), style | {"ls": "--"}))
    if not curves:
        raise NetworkError("There is nothing to plot. Give at least one result of rna.train.")
    ax = canvas.axes(ax, 4.6, 2.9)
    lines = [
        ax.plot(np.arange(len(errors)) + 1, errors, marker="." * (len(errors) < 30), **style)[0]
        for _, errors, style in curves
    ]
    everything = np.concatenate([errors for _, errors, _ in curves])
    if log is None:
        log = bool(len(everything) and 0 < 30 * everything.min() < everything.max())
    measure = " or ".join(dict.fromkeys(run.measure for run in trained)) or "error"
    ax.set(xlabel="epoch", ylabel=measure, yscale="log" if log else "linear")
    ax.xaxis.set_major_locator(MaxNLocator(6, integer=True, steps=[1, 2, 5, 10], min_n_ticks=1))
    canvas.open_frame(ax)
    if is_named or len(curves) > 1:
        words = [name for name, _, style in curves if style["color"] != GREY]
        words += [f"{len(named) - _STYLES:,} more"] * (len(named) > _STYLES)
        canvas.legend(ax, lines[: len(words)], words)
    return ax


def _errors(given: Any) -> Array:
    from rna.models.boltzmann_learning import Learnt

    errors = given.errors if isinstance(given, Training | Learnt) else given
    try:
        return np.array([float(error) for error in errors])
    except (TypeError, ValueError, OverflowError):
        raise NetworkError(
            f"Expected a result of training or a list of real errors, not {given!r:.60}."
        ) from None


def decision_regions(
    mlp: Any,
    X: Any = None,
    D: Any = None,
    *,
    ax: Axes | None = None,
    threshold: float | None = None,
    resolution: int = 240,
    legend: bool = True,
) -> Axes:
    """Colour the plane of inputs by the network's answer, and mark the cases X by their targets D.

    The plane is two inputs, or one complex one; over a finite ring it has a cell for each pair of
    elements. Several real outputs answer with the largest. One answers by its side of
    `threshold`: by default midway between the extremes of D, or else of its activation.

    >>> mlp = Multilayer.from_matrices([[[1, 1]]], "x", "Z/3")
    >>> decision_regions(mlp).images[0].get_size()
    (3, 3)
    """
    mlp = Multilayer.from_network(mlp.network if isinstance(mlp, Training) else mlp)
    ring, resolution = mlp.ring, min(require_count(resolution, "resolution", 2), 2000)
    is_complex = isinstance(ring, rings.Complexes)
    if len(mlp.inputs) != 2 - is_complex:
        raise NetworkError(
            f"Decision regions need two inputs, or one complex one, and this network has "
            f"{len(mlp.inputs)} over {ring}."
        )
    finite = ring.size is not None and ring.size <= 256
    if not (finite or is_complex or isinstance(ring, rings.Reals)):
        if not isinstance(ring, rings.Integers | rings.Rationals):
            raise NetworkError(f"The inputs over {ring} form no plane. Plot forward(X) yourself.")
        mlp = mlp.over(ring := rings.Reals())
    points = np.empty((0, 2)) if X is None else _points(mlp, X)
    if finite:
        xs = ys = np.arange(ring.size or 0)
    else:
        xs, ys = (_span(column, resolution) for column in points.T)
    grid = np.stack(np.meshgrid(xs, ys), axis=-1).reshape(-1, 2)
    outputs = mlp.forward(ring.at(grid) if finite else ring.pack(grid))
    targets = None if D is None else _targets(ring, D, len(points))
    ax = canvas.axes(ax, 3.7, 3.4)
    if finite and len(mlp.outputs) == 1:
        shades = _by_element(ax, ring, outputs, points, targets, legend)
    else:
        classes, marks, words = _classes(mlp, outputs, targets, threshold)
        shades = _by_class(ax, points, marks, words, legend)[classes]
    edges = [(a[0] - (a[1] - a[0]) / 2, a[-1] + (a[1] - a[0]) / 2) for a in (xs, ys)]
    extent: Any = (*edges[0], *edges[1])
    shades = shades.reshape(len(ys), len(xs), 4)
    ax.imshow(shades, origin="lower", extent=extent, aspect="auto", interpolation="nearest")
    if targets is None:
        ax.plot(*points.T, ".", color=canvas.ink_and_paper(ax)[0])
    _name_axes(ax, mlp, finite)
    return ax


def _by_element(
    ax: Axes, ring: Semiring, outputs: Array, points: Array, targets: Array | None, legend: bool
) -> Array:
    """Mark the cases and colour the outputs as elements are coloured in every other plot."""
    colours = palette(ring, outputs)
    if targets is not None:
        ink, paper = canvas.ink_and_paper(ax)
        size = min(50, 20_000 / len(outputs))
        for faces in ([paper], colours.colours(targets[:, 0])):
            ax.scatter(
                points[:, 0], points[:, 1], size, facecolors=faces, edgecolors=ink, linewidths=0.8
            )
    if legend:
        colours.explain(ax)
    return colours.colours(outputs)


def _by_class(
    ax: Axes, points: Array, marks: Array | None, words: list[str], legend: bool
) -> Array:
    """Mark the cases, and return a paler colour for the region of each class."""
    colours = hues(len(words))
    look: Any = {"mec": canvas.ink_and_paper(ax)[0], "mew": 0.6, "ls": ""}
    styles = [look | {"marker": m, "mfc": hue} for m, hue in zip(cycle(_MARKERS), colours)]
    for index in () if marks is None else np.unique(marks):
        ax.plot(*points[marks == index].T, ms=7 if len(points) < 60 else 4, **styles[index])
    if legend and len(words) <= _STYLES:
        canvas.legend(ax, [Line2D([], [], **style) for style in styles], words)
    return to_rgba_array(colours, 0.35)


def _points(mlp: Multilayer, X: Any) -> Array:
    ring, width = mlp.ring, len(mlp.inputs)
    cases = read_cases(ring, mlp.inputs, X, "X").array.reshape(-1, width, *ring.element_shape)
    return np.asarray(ring.unpack(cases) if ring.size is None else ring.indices(cases), float)


def _span(column: Array, resolution: int) -> Array:
    low, high = (column.min(), column.max()) if len(column) else (-1, 1)
    margin = 0.15 * (high - low) or 1
    return np.linspace(low - margin, high + margin, resolution)


def _targets(ring: Semiring, D: Any, count: int) -> Array:
    targets = ring.array(D)
    if not count or targets.shape[:1] != (count,):
        raise NetworkError(f"X has {count} cases, so D needs {count} rows, not {targets.shape}.")
    return targets.reshape(count, -1, *ring.element_shape)


def _classes(
    mlp: Multilayer, outputs: Array, targets: Array | None, threshold: float | None
) -> tuple[Array, Array | None, list[str]]:
    """Return the class of each output and of each target, and what each class is called."""
    ring, names = mlp.ring, names_of(mlp.outputs)
    if ring.size is not None:
        both = outputs if targets is None else np.concatenate([outputs, targets])
        rows, found = np.unique(ring.indices(both), axis=0, return_inverse=True)
        words = [", ".join(label(ring, ring.element_at(i)) for i in row) for row in rows.tolist()]
        return found[: len(outputs)], None if targets is None else found[len(outputs) :], words
    if len(names) > 1:
        if targets is not None and targets.shape[1] == 1:
            if not np.isin(targets, np.arange(len(names))).all():
                raise NetworkError(f"D needs a column for each output, or 0 to {len(names) - 1}.")
            targets = np.eye(len(names))[targets[:, 0].real.astype(int)]
        marks = None if targets is None else targets.real.argmax(axis=1)
        return outputs.real.argmax(axis=1), marks, names
    if isinstance(ring, rings.Complexes) and targets is not None:
        # A complex answer is the target nearest to it.
        values = np.array(distinct(ring, targets)[:64])
        nearest = [np.abs(z - values).argmin(axis=1) for z in (outputs, targets)]
        return nearest[0], nearest[1], [label(ring, z) for z in values.tolist()]
    if threshold is None:
        threshold = _midway(mlp, targets)
    words = [f"{names[0]} {sign} {threshold:.3g}" for sign in "<≥"]
    marks = None if targets is None else (targets[:, 0] >= threshold).astype(int)
    return (outputs[:, 0].real >= threshold).astype(int), marks, words


def _midway(mlp: Multilayer, targets: Array | None) -> float:
    if targets is not None and targets.min() < targets.max():
        return float(targets.min() + targets.max()) / 2
    low, high = np.real(mlp.activations[mlp.outputs[0]]([-30, 30], mlp.ring))
    return round(float(low + high) / 2, 6) if max(abs(low), abs(high)) <= 1 else 0.0


def _name_axes(ax: Axes, mlp: Multilayer, finite: bool) -> None:
    ring, names = mlp.ring, names_of(mlp.inputs)
    names = names if len(names) == 2 else [f"Re {names[0]}", f"Im {names[0]}"]
    for axis, name in zip((ax.xaxis, ax.yaxis), names, strict=True):
        axis.set_label_text(name, **canvas.LITERAL)
        if finite:
            places = range(0, ring.size or 0, -(-(ring.size or 0) // 8))
            words = [label(ring, ring.element_at(place)) for place in places]
            axis.set_ticks(places, words, **canvas.LITERAL)
