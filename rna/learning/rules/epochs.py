"""The loop that every rule shares: a budget, a progress bar, and keeping the work on Ctrl-C."""

from __future__ import annotations

import math
import time
import warnings
from collections.abc import Iterator
from contextlib import ExitStack
from typing import Any, Self

import numpy as np

from rna._base.arrays import Array, frozen
from rna._base.deadlines import time_limited
from rna._base.errors import TimeLimitError
from rna._base.limits import require_rounds
from rna._base.progress import Progress
from rna._base.seeds import Seed, generator
from rna.learning.results import Training
from rna.network import Network


class Epochs:
    """A block that ends quietly when the time is up, and counts epochs when iterated."""

    def __init__(self, method: str, epochs: int, time_limit: float | None, seed: Seed) -> None:
        self.count = require_rounds(epochs, "epochs")
        self.method, self.rng = method, generator(seed)
        self.errors: list[Any] = []
        self.status, self._began = "finished", time.perf_counter()
        self._limit = time_limited(time_limit, "Learning", default=math.inf)

    def __enter__(self) -> Self:
        self._stack = ExitStack()
        self._stack.enter_context(self._limit)
        self._progress = self._stack.enter_context(Progress(self.count, "Learning", "epochs"))
        return self

    def __iter__(self) -> Iterator[int]:
        for epoch in range(self.count):
            if epoch:
                self._progress.advance(1)
            yield epoch

    def __exit__(self, kind: Any, error: BaseException | None, _: Any) -> bool:
        self._stack.close()
        if isinstance(error, KeyboardInterrupt):
            warnings.warn("Learning was interrupted; the result has the work so far.", stacklevel=3)
            self.status = "interrupted"
        elif isinstance(error, TimeLimitError):
            self.status = "out of time"
        return isinstance(error, KeyboardInterrupt | TimeLimitError)

    def order(self, cases: int, shuffle: bool) -> Array:
        return self.rng.permutation(cases) if shuffle else np.arange(cases)

    def result(self, network: Network, measure: str, **settings: Any) -> Training:
        errors, seconds = frozen(np.array(self.errors)), time.perf_counter() - self._began
        return Training(
            network, errors, self.status, self.method, measure, seconds, settings=settings
        )
