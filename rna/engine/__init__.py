"""Arrays in, arrays out: the definition of a network, and the fast paths that match it."""

from rna.engine.choice import Explanation, forced_path
from rna.engine.circuit import Circuit, Rule
from rna.engine.driver import advance
from rna.engine.stages import Stages
from rna.engine.wiring import Labels, Wiring

__all__ = [
    "Circuit",
    "Explanation",
    "Labels",
    "Rule",
    "Stages",
    "Wiring",
    "advance",
    "forced_path",
]
