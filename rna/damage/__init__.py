"""Damage to a network over any ring, and how its performance declines with it."""

from rna.damage.curves import Curve, curve
from rna.damage.faults import corrupt, cut_arcs, perturb_weights, remove_nodes

__all__ = ["Curve", "corrupt", "curve", "cut_arcs", "perturb_weights", "remove_nodes"]
