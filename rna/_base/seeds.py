"""Randomness comes from a `seed=` argument, never from global state."""

from __future__ import annotations

from typing import TypeAlias

import numpy as np

from rna._base.errors import NetworkError

Seed: TypeAlias = "int | np.random.Generator | None"


def generator(seed: Seed) -> np.random.Generator:
    """Return the generator that `seed` names; None draws fresh entropy."""
    try:
        return np.random.default_rng(seed)
    except (TypeError, ValueError):
        raise NetworkError(
            f"seed must be a non-negative int or a NumPy Generator, not {seed!r}."
        ) from None
