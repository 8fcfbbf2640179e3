"""What every learner returns."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from rna._base.arrays import Array
from rna._base.display import Displayed
from rna._base.wording import counted
from rna.network import Network


@dataclass(frozen=True, eq=False, repr=False)
class Training(Displayed):
    """A network after learning, and how the learning went.

    `errors` has an entry for each epoch, or each round of a search, and `measure` says what they
    are. `status` says why it ended; that of `train` is "finished", "converged", "stopped early",
    "stopped" (by the callback), "out of time" or "interrupted". `validation_errors` are those of
    held-out cases, if there were any, and `best_epoch` counts the epochs behind a network that
    early stopping chose. `settings` are the options that it ran with.
    """

    network: Network
    errors: Array = field(default_factory=lambda: np.empty(0))
    status: str = "finished"
    method: str = "delta rule"
    measure: str = "error"
    seconds: float = 0.0
    validation_errors: Array | None = None
    best_epoch: int | None = None
    settings: Mapping[str, Any] = field(default_factory=dict)
    # Whatever else the learner needs in order to carry on exactly where it stopped.
    checkpoint: Any = None

    @property
    def epochs(self) -> int:
        return len(self.errors)

    @property
    def error(self) -> Any:
        """The last of `errors`, or None if there are none."""
        return self.errors.item(-1) if self.epochs else None

    def __repr__(self) -> str:
        words = f"{self.method}, {self.status}"
        if self.epochs:
            first, last = (f"{float(self.errors[at]):.4g}" for at in (0, -1))
            words += f" after {counted(self.epochs, 'epoch')}; {self.measure} "
            words += f"{first} → {last}" if self.epochs > 1 else last
        return f"<{type(self).__name__}: {words}>"
