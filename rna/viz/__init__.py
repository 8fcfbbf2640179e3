"""Pictures of networks and of results. Each plot takes `ax=`, and returns Matplotlib axes."""

from rna.viz.attractors import basin_sizes, basins
from rna.viz.digraph import draw
from rna.viz.learning import decision_regions, learning_curve
from rna.viz.runs import animate, snapshot, space_time

__all__ = [
    "animate",
    "basin_sizes",
    "basins",
    "decision_regions",
    "draw",
    "learning_curve",
    "snapshot",
    "space_time",
]
