"""`rna maxcut`: split a graph's nodes in two, seeking the greatest weight between the sides."""

import argparse
import json
from typing import Any

import numpy as np

import rings
from rna._base.errors import NetworkError
from rna.cli import states
from rna.cli.arguments import add_file_arguments, count, load_file
from rna.energetics.annealing import DEFAULT_RESTARTS, DEFAULT_SWEEPS
from rna.energetics.function import symmetric_arcs
from rna.models import max_cut
from rna.models.couplings import undirected
from rna.network import Network


def add_arguments(parser: argparse.ArgumentParser) -> None:
    """Declare the options."""
    add_file_arguments(parser)
    for option, default, what in (
        ("--sweeps", DEFAULT_SWEEPS, "sweeps of all the nodes in each restart"),
        ("--restarts", DEFAULT_RESTARTS, "independent runs, of which the best is printed"),
        ("--seed", 0, "seeds the runs"),
    ):
        help = f"{what} (default: {default})"
        parser.add_argument(option, type=count, default=default, metavar="N", help=help)
    parser.add_argument("--ring", help="Z or Q, to add the weights exactly (default: Z if whole)")
    parser.add_argument("--json", action="store_true", help="print JSON, with exact values")


def execute(options: argparse.Namespace) -> None:
    """Anneal, and print the best cut with each node's side."""
    net = _load_edges(options)
    found = max_cut(net, options.sweeps, options.restarts, options.seed)
    best, side = int(found.cuts.argmax()), list(found.side.values())
    cuts: list[Any] = states.as_json(found.cuts, net)
    if options.json:
        settings = {name: getattr(options, name) for name in ("sweeps", "restarts", "seed")}
        report = {**states.describe(net), **settings, "cut": cuts[best], "cuts": cuts, "side": side}
        print(json.dumps(report))
        return
    mean = float(sum(found.cuts.tolist()) / len(cuts))
    print(f"# {states.headline(net)}: {options.restarts:,} restarts of {options.sweeps:,} sweeps")
    print(f"cut {cuts[best]} (the best found; the mean is {mean:.7g})")
    names = states.node_names(net)
    for which in (0, 1):
        members = [name for name, own in zip(names, side, strict=True) if own == which]
        print(" ".join([f"side {which}:", *members]))


def _load_edges(options: argparse.Namespace) -> Network:
    """Load the file. One that lists no pair of nodes both ways is a list of undirected edges."""
    net = load_file(options, ring=options.ring)
    u, v, weights = net.arcs()
    forward, backward = (a.astype(np.int64) * len(net) + b for a, b in ((u, v), (v, u)))
    if not np.isin(forward[u != v], backward).any():
        net = undirected(net.parts, u, v, weights)
    try:
        symmetric_arcs(net)
    except NetworkError as error:
        problem = str(error).partition(". Use")[0]
        raise NetworkError(f"{problem}. Pass --undirected to add the two directions.") from None
    whole = options.ring is None and isinstance(net.ring, rings.Reals)
    return net.over("Z") if whole and ((weights % 1 == 0) & (abs(weights) < 1e15)).all() else net
