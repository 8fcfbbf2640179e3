"""Constructors of classical networks. Each returns the triple, and has no simulator of its own."""

from rna.models.automata import automaton, elementary, greenberg_hastings, life, totalistic
from rna.models.lattices import lattice, linear
from rna.models.neighbourhoods import neighbourhood
from rna.models.random import random
from rna.models.threshold import budding_yeast, threshold

__all__ = ["budding_yeast", "random", "threshold"]
__all__ += [
    "automaton",
    "elementary",
    "greenberg_hastings",
    "lattice",
    "life",
    "linear",
    "neighbourhood",
    "totalistic",
]
