"""Pictures of networks and of results. Each plot takes `ax=`, and returns Matplotlib axes."""

from rna.viz.attractors import basin_sizes, basins
from rna.viz.derivatives import paths
from rna.viz.digraph import draw
from rna.viz.export import to_dot, to_latex, to_tikz
from rna.viz.learning import decision_regions, learning_curve
from rna.viz.runs import animate, snapshot, space_time
from rna.viz.statistics import damage_curve, spectrum
from rna.viz.widget import explore

__all__ = [
    "animate",
    "basin_sizes",
    "basins",
    "damage_curve",
    "decision_regions",
    "draw",
    "explore",
    "learning_curve",
    "paths",
    "snapshot",
    "space_time",
    "spectrum",
    "to_dot",
    "to_latex",
    "to_tikz",
]
