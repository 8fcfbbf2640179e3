"""Multilayer networks, and how they learn."""

from rna.learning.gradients import Gradient, gradient, jacobian
from rna.learning.multilayer import Multilayer, initialised
from rna.learning.results import Training
from rna.learning.training import train
from rna.learning.unrolling import roll, unroll

__all__ = [
    "Gradient",
    "Multilayer",
    "Training",
    "gradient",
    "initialised",
    "jacobian",
    "roll",
    "train",
    "unroll",
]
