"""Displays of training and of gradients."""

from __future__ import annotations

import heapq
from itertools import islice
from typing import TYPE_CHECKING

from rings.markup import Html, beside, block, card, facts, table
from rna.learning import Gradient, Training
from rna.learning.quantising.report import Quantised
from rna.learning.verdicts import Fit
from rna.viz.digraph import draw
from rna.viz.displays.networks import picture_and_equations
from rna.viz.displays.pieces import (
    ROWS,
    brief,
    display,
    figure,
    more,
    title_of,
    value_text,
)
from rna.viz.learning import learning_curve
from rna.viz.sketch import LABELLED_ARCS
from rna.viz.text import label, names_of

if TYPE_CHECKING:
    from rna.models.boltzmann_learning import Learnt

_USUAL = (None, False, 0)


def progress(run: Training | Learnt) -> Html:
    return figure(lambda: learning_curve(run)) if len(run.errors) > 1 else Html()


@display.register
def training(run: Training) -> Html:
    chosen = {k: v for k, v in run.settings.items() if all(v is not usual for usual in _USUAL)}
    errors = [brief(float(run.errors[at])) for at in (0, -1)[-run.epochs :]] if run.epochs else []
    summary = facts(
        ("network", run.network and title_of(run.network)),
        ("epochs", brief(run.epochs) if run.epochs else None),
        (run.measure, " → ".join(errors) or None),
        ("best epoch", run.best_epoch),
        ("seconds", f"{run.seconds:.3g}"),
        *((name.replace("_", " "), brief(value)) for name, value in chosen.items()),
    )
    return card(f"{type(run).__name__}: {run.method}, {run.status}", beside(progress(run), summary))


@display.register
def fit(found: Fit) -> Html:
    answer = picture_and_equations(found.network) if found.status == "found" else ""
    reasons = dict.fromkeys(str(why) for why in (found.reason, found.certificate) if why)
    return card(title_of(found), *map(block, reasons), answer, block(progress(found)))


@display.register
def quantised(report: Quantised) -> Html:
    title, *findings = repr(report).splitlines()
    widest = heapq.nlargest(6, report.ranges, key=lambda v: max(map(abs, report.ranges[v])))
    named = zip(names_of(widest), widest, strict=True)
    rows = ([name, *map(brief, report.ranges[node])] for name, node in named)
    ranges = table(rows, ["widest sums", "from", "to"])
    return card(title, *map(block, findings), ranges)


@display.register
def gradient(found: Gradient) -> Html:
    net, ring = found.network, found.network.ring
    title = f"Gradient, at the error {brief(found.error)}"
    free = (node for node in net.nodes if node not in net.ends[0])
    nodes = list(islice(free, ROWS))
    rows = (
        [name, value_text(ring, found.bias[v])]
        for name, v in zip(names_of(nodes), nodes, strict=True)
    )
    biases = block(table(rows, ["node", "∂E/∂b"]), more(len(net) - len(net.parts.inputs) - ROWS))
    if 0 < net.arc_count <= LABELLED_ARCS:
        labels = {arc: label(ring, value) for arc, value in found.weights.items()}
        return card(
            f"{title}; ∂E/∂w is on each arc",
            beside(figure(lambda: draw(net, labels=labels)), biases),
        )
    arcs = islice(found.weights.items(), ROWS)
    weights = table(([f"{u} → {v}", value_text(ring, w)] for (u, v), w in arcs), ["arc", "∂E/∂w"])
    return card(title, beside(block(weights, more(net.arc_count - ROWS)), biases))
