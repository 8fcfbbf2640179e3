"""Train in R, run in Z/n: fixed-point networks, and what can go wrong in them."""

from rna.learning.quantising.choosing import quantise
from rna.learning.quantising.report import Quantised

__all__ = ["Quantised", "quantise"]
