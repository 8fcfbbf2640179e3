"""Neural networks as the triple (ring, digraph, activations).

Names load on first use, so that importing the package costs next to nothing.
"""

from typing import TYPE_CHECKING, Any

# The public names, for type checkers. A test holds `_base/exports.py` to these lines.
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

__version__ = "0.2.0"


def __dir__() -> list[str]:
    from rna._base.exports import HOMES

    return sorted(HOMES)


if not TYPE_CHECKING:

    def __getattr__(name: str) -> Any:
        from rna._base.exports import HOMES
        from rna._base.interrupts import import_whole

        if name == "__all__":
            return __dir__()
        home = HOMES.get(name)
        # The estimators need an extra, so `from rna import *` leaves them out.
        if home == "rna" or name == "estimators":
            return import_whole(f"rna.{name}")
        if home is None:
            raise AttributeError(f"module 'rna' has no attribute {name!r}")
        globals()[name] = value = getattr(import_whole(home), name)
        return value
