"""Displays of annealing, sampling and damage."""

from __future__ import annotations

from typing import Any

import numpy as np

from rings.markup import Html, beside, block, card, facts, table
from rna.viz.displays.pieces import (
    DRAWN_CELLS,
    ROWS,
    Displays,
    brief,
    figure,
    listed,
    more,
    title_of,
)
from rna.viz.statistics import damage_curve, histogram

# Energies cost a pass over the arcs for each state.
_AFFORDABLE = 64 * DRAWN_CELLS


def annealed(found: Any) -> Html:
    summary = facts(("best state", brief(found.state)), ("sweeps", brief(len(found.temperatures))))
    spread = figure(lambda: histogram(found.energies, "energy", "restarts"))
    return card(title_of(found), beside(summary, spread))


def cut(found: Any) -> Html:
    best = found.sides[np.argmax(found.cuts)]
    sides = (np.flatnonzero(best == side) for side in (0, 1))
    rows = [listed((found.nodes[v] for v in places), len(places)) for places in sides]
    spread = figure(lambda: histogram(found.cuts, "weight of the cut", "restarts"))
    return card(title_of(found), beside(facts(("side 0", rows[0]), ("side 1", rows[1])), spread))


def independent_set(found: Any) -> Html:
    members = found.members
    summary = facts(
        ("members", listed((v for v in found.nodes if v in members), len(members))),
        ("weight", brief(found.weight)),
    )
    spread = figure(lambda: histogram(found.weights[found.feasible], "weight", "restarts"))
    return card(title_of(found), beside(summary, spread))


def distribution(found: Any) -> Html:
    summary = facts(
        ("mean energy", brief(found.mean_energy)),
        ("entropy", brief(found.entropy)),
        ("ln Z", brief(found.log_partition)),
    )
    if len(found) > DRAWN_CELLS:
        return card(title_of(found), summary)
    spread = figure(lambda: histogram(found.energies, "energy", "probability", found.probabilities))
    return card(title_of(found), beside(summary, spread))


def samples(found: Any) -> Html:
    if not 0 < len(found) * (len(found.network) + found.network.arc_count) <= _AFFORDABLE:
        return card(title_of(found))
    spreads = (
        figure(lambda: histogram(found.energies, "energy", "samples")),
        figure(lambda: histogram(found.magnetisations, "mean value of the nodes", "samples")),
    )
    ratio = found.r_hat
    return card(
        title_of(found), facts(("Gelman-Rubin ratio", ratio and brief(ratio))), beside(*spreads)
    )


def curve(found: Any) -> Html:
    trials = zip(found.levels[:ROWS], found.mean, found.std, strict=False)
    rows = ([f"{level:.1%}", f"{mean:.3f} ± {std:.3f}"] for level, mean, std in trials)
    listing = block(table(rows, ["damage", found.measure]), more(len(found.levels) - ROWS))
    return card(title_of(found), beside(listing, figure(lambda: damage_curve(found))))


DISPLAYS: Displays = {
    "Annealed": annealed,
    "Cut": cut,
    "IndependentSet": independent_set,
    "Distribution": distribution,
    "Samples": samples,
    "Curve": curve,
}
