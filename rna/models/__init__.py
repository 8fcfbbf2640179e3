"""Constructors of classical networks. Each returns the triple, and has no simulator of its own."""

from rna.models.random import random
from rna.models.threshold import budding_yeast, threshold

__all__ = ["budding_yeast", "random", "threshold"]
