"""Displays of annealing, sampling and damage."""

from __future__ import annotations

from rings.markup import Html, beside, block, card, facts, table
from rna.damage import Curve
from rna.energetics import Annealed, Distribution, Samples
from rna.viz.displays.pieces import (
    DRAWN_CELLS,
    ROWS,
    brief,
    display,
    figure,
    more,
    title_of,
)
from rna.viz.statistics import damage_curve, histogram

# Energies cost a pass over the arcs for each state.
_AFFORDABLE = 64 * DRAWN_CELLS


@display.register
def annealed(found: Annealed) -> Html:
    summary = facts(("best state", brief(found.state)), ("sweeps", brief(len(found.temperatures))))
    spread = figure(lambda: histogram(found.energies, "energy", "restarts"))
    return card(title_of(found), beside(summary, spread))


@display.register
def distribution(found: Distribution) -> Html:
    summary = facts(
        ("mean energy", brief(found.mean_energy)),
        ("entropy", brief(found.entropy)),
        ("ln Z", brief(found.log_partition)),
    )
    if len(found) > DRAWN_CELLS:
        return card(title_of(found), summary)
    spread = figure(lambda: histogram(found.energies, "energy", "probability", found.probabilities))
    return card(title_of(found), beside(summary, spread))


@display.register
def samples(found: Samples) -> Html:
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


@display.register
def curve(found: Curve) -> Html:
    trials = zip(found.levels[:ROWS], found.mean, found.std, strict=False)
    rows = ([f"{level:.1%}", f"{mean:.3f} ± {std:.3f}"] for level, mean, std in trials)
    listing = block(table(rows, ["damage", found.measure]), more(len(found.levels) - ROWS))
    return card(title_of(found), beside(listing, figure(lambda: damage_curve(found))))
