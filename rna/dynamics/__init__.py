"""Where networks end up: attractors, fixed points, preimages and stability."""

from rna.dynamics.equations import fixed_points, gardens_of_eden, is_reversible, preimages
from rna.dynamics.exhaustive import state_graph
from rna.dynamics.linear import CycleStructure, cycle_structure, period, reaches_consensus
from rna.dynamics.linearisation import Stability, stability, step_jacobian
from rna.dynamics.results import Attractor, Attractors
from rna.dynamics.sampling import SampledAttractors, sample_attractors
from rna.dynamics.search import attractors, cycles
from rna.dynamics.state_sets import FixedPoints, StateSet
from rna.dynamics.tropical import CycleTime, cycle_time

__all__ = [
    "Attractor",
    "Attractors",
    "CycleStructure",
    "CycleTime",
    "FixedPoints",
    "SampledAttractors",
    "Stability",
    "StateSet",
    "attractors",
    "cycle_structure",
    "cycle_time",
    "cycles",
    "fixed_points",
    "gardens_of_eden",
    "is_reversible",
    "period",
    "preimages",
    "reaches_consensus",
    "sample_attractors",
    "stability",
    "state_graph",
    "step_jacobian",
]
