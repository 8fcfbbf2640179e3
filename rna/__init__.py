"""Neural networks as the triple (ring, digraph, activations).

Names load on first use, so that importing the package costs next to nothing.
"""

from importlib import import_module
from typing import TYPE_CHECKING, Any

# Type checkers read these; `_HOMES` serves the same names at run time.
if TYPE_CHECKING:
    from rna import activations as activations
    from rna import models as models
    from rna import schedules as schedules
    from rna._base.errors import *  # noqa: F403
    from rna.dynamics import *  # noqa: F403
    from rna.io import *  # noqa: F403
    from rna.learning import *  # noqa: F403
    from rna.network import *  # noqa: F403
    from rna.network.infinite import *  # noqa: F403
    from rna.sweeps import *  # noqa: F403

__version__ = "0.1.0"

_SUBMODULES = ["activations", "models", "schedules"]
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
        "FixedPoints",
        "attractors",
        "fixed_points",
        "state_graph",
    ],
    "rna.learning": [
        "Gradient",
        "Multilayer",
        "Training",
        "gradient",
        "initialised",
        "jacobian",
        "train",
        "unroll",
    ],
    "rna.sweeps": ["SweepWarning", "sweep"],
    "rna.io": ["load", "save", "to_onnx", "to_pandas", "to_scipy"],
}
_HOME_OF = {name: home for home, names in _HOMES.items() for name in names}


def __dir__() -> list[str]:
    return sorted([*_SUBMODULES, *_HOME_OF])


if not TYPE_CHECKING:
    __all__ = __dir__()

    def __getattr__(name: str) -> Any:
        if name in _SUBMODULES:
            return import_module(f"rna.{name}")
        if name not in _HOME_OF:
            raise AttributeError(f"module 'rna' has no attribute {name!r}")
        globals()[name] = value = getattr(import_module(_HOME_OF[name]), name)
        return value
