"""Displays of training and of gradients."""

from __future__ import annotations

import heapq
from itertools import islice
from typing import Any

from rings.markup import Html, beside, block, card, facts, table
from rna.learning import Gradient, Training
from rna.viz.digraph import draw
from rna.viz.displays.pieces import (
    ROWS,
    Displays,
    brief,
    figure,
    is_drawable,
    more,
    title_of,
    value_text,
)
from rna.viz.learning import learning_curve
from rna.viz.sketch import LABELLED_ARCS
from rna.viz.text import label, names_of

_USUAL = (None, False, 0)


def _curve(run: Any) -> Html:
    return figure(lambda: learning_curve(run)) if len(run.errors) > 1 else Html()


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
    return card(f"{type(run).__name__}: {run.method}, {run.status}", beside(_curve(run), summary))


def fit(found: Any) -> Html:
    net = found.network
    picture = found.status == "found" and is_drawable(net) and figure(lambda: draw(net))
    reasons = dict.fromkeys(str(why) for why in (found.reason, found.certificate) if why)
    return card(title_of(found), *map(block, reasons), beside(picture, _curve(found)))


def quantised(report: Any) -> Html:
    title, *findings = repr(report).splitlines()
    widest = heapq.nlargest(6, report.ranges, key=lambda v: max(map(abs, report.ranges[v])))
    rows = zip(names_of(widest), map(report.ranges.get, widest), strict=True)
    ranges = table(
        ([name, *map(brief, ends)] for name, ends in rows), ["widest sums", "from", "to"]
    )
    return card(title, *map(block, findings), ranges)


def learnt(run: Any) -> Html:
    return card(title_of(run), block(_curve(run)))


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


DISPLAYS: Displays = {
    "Training": training,
    "Fit": fit,
    "Quantised": quantised,
    "Learnt": learnt,
    "Gradient": gradient,
}
