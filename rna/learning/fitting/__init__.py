"""Exact fitting: parameters that reproduce every case, or a proof that there are none."""

from rna.learning.fitting.solving import solve_weights
from rna.learning.fitting.trajectories import infer_weights
from rna.learning.verdicts import Certificate, Fit

__all__ = ["Certificate", "Fit", "infer_weights", "solve_weights"]
