"""Neural networks as the triple (ring, digraph, activations).

Names load on first use, so that importing the package costs next to nothing.
"""

from typing import TYPE_CHECKING, Any

# Type checkers read these; `_HOMES` serves the same names at run time.
if TYPE_CHECKING:
    from rna import activations as activations
    from rna import damage as damage
    from rna import models as models
    from rna import schedules as schedules
    from rna import viz as viz
    from rna._base.errors import *  # noqa: F403
    from rna.dynamics import *  # noqa: F403
    from rna.energetics import *  # noqa: F403
    from rna.io import *  # noqa: F403
    from rna.io.patterns import Pattern as Pattern
    from rna.io.patterns import load_pattern as load_pattern
    from rna.learning import *  # noqa: F403
    from rna.learning.fitting import *  # noqa: F403
    from rna.learning.quantising import *  # noqa: F403
    from rna.learning.rules import *  # noqa: F403
    from rna.network import *  # noqa: F403
    from rna.network.infinite import *  # noqa: F403
    from rna.sweeps import *  # noqa: F403
    from rna.symbolic import *  # noqa: F403
    from rna.viz import explore as explore

__version__ = "0.1.0"

_SUBMODULES = ["activations", "damage", "models", "schedules", "viz"]
_HOMES = {
    "rna._base.errors": [
        "ActivationError",
        "DivergenceError",
        "FileError",
        "FormulaError",
        "MissingExtraError",
        "NetworkError",
        "NotDifferentiableError",
        "NotFoundError",
        "NotLinearError",
        "NotSettledError",
        "RNAError",
        "RingMismatchError",
        "TimeLimitError",
        "TooLargeError",
    ],
    "rna.network": ["Network", "Settled", "parallel", "series", "subnetwork"],
    "rna.network.infinite": ["Configuration", "History", "InfiniteLattice", "InfiniteNetwork"],
    "rna.dynamics": [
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
    ],
    "rna.energetics": [
        "Annealed",
        "Distribution",
        "Samples",
        "anneal",
        "boltzmann_distribution",
        "boltzmann_samples",
        "energy",
        "recall",
    ],
    "rna.learning": [
        "Gradient",
        "Multilayer",
        "Training",
        "gradient",
        "initialised",
        "jacobian",
        "roll",
        "train",
        "unroll",
    ],
    "rna.viz": ["explore"],
    "rna.learning.fitting": ["Certificate", "Fit", "infer_weights", "solve_weights"],
    "rna.learning.quantising": ["Quantised", "quantise"],
    "rna.learning.rules": [
        "competitive",
        "hebb",
        "learn_activations",
        "oja",
        "perceptron",
        "reinforce",
    ],
    "rna.symbolic": [
        "Derivative",
        "GradientCheck",
        "Notation",
        "SymbolicGradient",
        "Verdict",
        "Verdicts",
        "Witness",
        "check_derivative",
        "check_gradient",
        "check_many",
        "derivative",
        "symbolic_gradient",
    ],
    "rna.sweeps": ["SweepWarning", "sweep"],
    "rna.io": ["load", "save", "to_onnx", "to_pandas", "to_scipy"],
    "rna.io.patterns": ["Pattern", "load_pattern"],
}
_HOME_OF = {name: home for home, names in _HOMES.items() for name in names}


def __dir__() -> list[str]:
    return sorted([*_SUBMODULES, *_HOME_OF])


if not TYPE_CHECKING:
    __all__ = __dir__()

    def __getattr__(name: str) -> Any:
        from rna._base.interrupts import import_whole

        # It needs an extra, so `from rna import *` leaves it out.
        if name in _SUBMODULES or name == "estimators":
            return import_whole(f"rna.{name}")
        if name not in _HOME_OF:
            raise AttributeError(f"module 'rna' has no attribute {name!r}")
        globals()[name] = value = getattr(import_whole(_HOME_OF[name]), name)
        return value
