"""Plots of numbers that results hold: trials of damage, eigenvalues and histograms."""

from __future__ import annotations

from collections.abc import Mapping
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.ticker import MaxNLocator, PercentFormatter

from rna._base.arrays import Array
from rna._base.errors import NetworkError
from rna.damage import Curve
from rna.dynamics import Stability
from rna.viz import canvas
from rna.viz.palettes import BLUE, GREY, category
from rna.viz.text import names_of


def damage_curve(curves: Curve | Mapping[Any, Curve], *, ax: Axes | None = None) -> Axes:
    """Plot the mean score at each level of damage, in a band that holds 90% of the trials.

    `curves` is one from `rna.damage`, or a mapping from names to several.
    """
    named = curves if isinstance(curves, Mapping) else {"": curves}
    if not named or not all(isinstance(curve, Curve) for curve in named.values()):
        raise NetworkError(f"Expected a curve from rna.damage, not {curves!r:.60}.")
    names, lines = names_of(named), []
    ax = canvas.axes(ax, 4.6, 2.9)
    for index, curve in enumerate(named.values()):
        ax.fill_between(curve.levels, *curve.band(), color=category(index), alpha=0.2, lw=0)
        lines += ax.plot(curve.levels, curve.mean, "o-", ms=4, color=category(index))
    kinds = " or ".join(dict.fromkeys(curve.kind for curve in named.values()))
    ax.set_xlabel(f"damage to {kinds}", **canvas.LITERAL)
    ax.set_ylabel(curve.measure, **canvas.LITERAL)
    ax.xaxis.set_major_formatter(PercentFormatter(1))
    canvas.open_frame(ax)
    if named is curves:
        canvas.legend(ax, lines, names)
    return ax


def spectrum(stability: Stability, *, ax: Axes | None = None) -> Axes:
    """Plot the eigenvalues of a result of `rna.stability`, against the unit circle."""
    if not isinstance(stability, Stability):
        raise NetworkError(f"Expected the result of rna.stability, not {stability!r:.60}.")
    values, ax = np.asarray(stability.eigenvalues, complex), canvas.axes(ax, 2.9, 2.7)
    circle = np.exp(2j * np.pi * np.linspace(0, 1, 200))
    ax.plot(circle.real, circle.imag, color=GREY, lw=0.8)
    ax.plot(values.real, values.imag, "o", color=BLUE, ms=5 if len(values) < 50 else 2)
    reach = 1.15 * np.abs(values).max(initial=1)
    ax.set(aspect="equal", xlim=(-reach, reach), ylim=(-reach, reach), xlabel="Re λ", ylabel="Im λ")
    return ax


def histogram(values: Array, name: str, unit: str, weights: Array | None = None) -> Axes:
    """Return a small histogram, with a bar for each value if there are few."""
    values, ax = np.asarray(values, float), canvas.axes(None, 3.6, 2.1)
    levels, found = np.unique(values, return_inverse=True)
    gap = np.diff(levels).min() if len(levels) > 1 else 1
    if np.ptp(levels) <= 60 * gap:
        ax.bar(levels, np.bincount(found, weights), 0.8 * gap, color=BLUE)
        ax.set_xlim(levels[0] - gap, levels[-1] + gap)
    else:
        ax.hist(values, 40, weights=weights, color=BLUE)
    ax.xaxis.set_major_locator(MaxNLocator(4, integer=bool((levels % 1 == 0).all())))
    ax.yaxis.set_major_locator(MaxNLocator(4, integer=weights is None))
    ax.ticklabel_format(useOffset=False)
    ax.set(xlabel=name, ylabel=unit)
    canvas.open_frame(ax)
    return ax
