"""Networks with symmetric weights: their energy, and what descending or sampling it gives."""

from rna.energetics.annealing import Annealed, anneal
from rna.energetics.distribution import Distribution, boltzmann_distribution
from rna.energetics.function import energy
from rna.energetics.recall import recall
from rna.energetics.sampling import Samples, boltzmann_samples

__all__ = [
    "Annealed",
    "Distribution",
    "Samples",
    "anneal",
    "boltzmann_distribution",
    "boltzmann_samples",
    "energy",
    "recall",
]
