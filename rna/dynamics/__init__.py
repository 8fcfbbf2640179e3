"""Where networks end up: attractors, fixed points and state-transition graphs."""

from rna.dynamics.results import Attractor, Attractors, FixedPoints
from rna.dynamics.search import attractors, fixed_points, state_graph

__all__ = ["Attractor", "Attractors", "FixedPoints", "attractors", "fixed_points", "state_graph"]
