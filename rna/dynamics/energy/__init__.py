"""Networks with symmetric weights: their energy, and what descending or sampling it gives."""

from rna.dynamics.energy.annealing import Annealed, anneal
from rna.dynamics.energy.distribution import Distribution, boltzmann_distribution
from rna.dynamics.energy.function import energy
from rna.dynamics.energy.recall import recall
from rna.dynamics.energy.sampling import Samples, boltzmann_samples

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
