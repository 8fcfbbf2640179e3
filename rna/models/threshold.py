"""Threshold networks, which sum in Z and live on {0, 1}."""

import math
from dataclasses import replace
from typing import Any

import numpy as np

import rings
from rna import activations
from rna._base.limits import require_choice
from rna.network import Network
from rna.network.reading import from_arcs

_TIES = ("keep", "fire", "rest")


def threshold(graph: Any, tie: str = "keep", **options: Any) -> Network:
    """Return the network whose nodes become 1 on a positive net input, and 0 on a negative one.

    At 0 a node will "keep" its value, "fire" or "rest". Weights and biases may be any rationals
    or decimals: they are scaled to integers, so ties are exact. `options` are `Network`'s.

    >>> import networkx as nx
    >>> threshold(nx.DiGraph([("a", "b")])).step({"a": 0, "b": 1})
    {'a': 0, 'b': 1}
    """
    require_choice(tie, "tie", _TIES)
    exact = Network(rings.Rationals(), graph, activations.heaviside, **options)
    return _in_integers(exact, tie, options.get("alphabet"))


def _in_integers(exact: Network, tie: str, alphabet: Any = None) -> Network:
    sources, targets, fractions = exact.arcs()
    numbers = [*fractions.tolist(), *exact.parts.bias.entries.tolist()]
    scale = math.lcm(*(number.denominator for number in numbers))
    whole = [number.numerator * (scale // number.denominator) for number in numbers]
    weights, bias = whole[: len(fractions)], whole[len(fractions) :]
    if tie == "keep":
        # With the sum doubled, adding y − 1 matters only at a tie, and there fires just if y = 1.
        free = exact.parts.free()
        weights, bias = (
            [2 * w for w in weights],
            [2 * b - int(f) for b, f in zip(bias, free, strict=True)],
        )
        for arc in np.flatnonzero(sources == targets).tolist():
            weights[arc] += int(free[sources[arc]])
            free[sources[arc]] = False
        loops = np.flatnonzero(free)
        sources, targets = np.append(sources, loops), np.append(targets, loops)
        weights += [1] * len(loops)
    wired = from_arcs(rings.Integers(), exact.nodes, sources, targets, weights)
    parts = exact.parts
    return Network.from_parts(
        replace(wired, inputs=parts.inputs, outputs=parts.outputs, attributes=parts.attributes),
        activation=activations.heaviside(at_zero=int(tie != "rest")),
        bias={node: b for node, b in zip(exact.nodes, bias, strict=True) if b},
        alphabet=alphabet,
    )


# Each protein: those that activate it, and those that repress it.
_YEAST = {
    "Cln3": ("", "Cln3"),
    "MBF": ("Cln3", "Clb1_2"),
    "SBF": ("Cln3", "Clb1_2"),
    "Cln1_2": ("SBF", "Cln1_2"),
    "Cdh1": ("Cdc20_Cdc14", "Cln1_2 Clb5_6 Clb1_2"),
    "Swi5": ("Cdc20_Cdc14 Mcm1_SFF", "Clb1_2 Swi5"),
    "Cdc20_Cdc14": ("Clb1_2 Mcm1_SFF", "Cdc20_Cdc14"),
    "Clb5_6": ("MBF", "Sic1 Cdc20_Cdc14"),
    "Sic1": ("Cdc20_Cdc14 Swi5", "Cln1_2 Clb5_6 Clb1_2"),
    "Clb1_2": ("Clb5_6 Mcm1_SFF", "Sic1 Cdh1 Cdc20_Cdc14"),
    "Mcm1_SFF": ("Clb5_6 Clb1_2", "Mcm1_SFF"),
}


def budding_yeast() -> Network:
    """Return the cell cycle of budding yeast, after Li, Long, Lu, Ouyang and Tang (2004).

    It has 11 proteins and 34 interactions, and keeps its value at a tie.
    """
    proteins = list(_YEAST)
    matrix = [
        [(source in up.split()) - (source in down.split()) for source in proteins]
        for up, down in _YEAST.values()
    ]
    exact = Network.from_matrix(rings.Rationals(), matrix, activations.heaviside, nodes=proteins)
    return _in_integers(exact, "keep")
