"""Arrays that start on a cache line, so that no vector straddles two."""

from collections.abc import Callable
from typing import Any

import numpy as np

from rna._base.arrays import Array

CACHE_LINE = 64


def aligned(make: Callable[[int, Any], Array], size: int, dtype: Any) -> Array:
    """Return make(size, dtype), where `make` is np.empty or np.zeros."""
    itemsize = np.dtype(dtype).itemsize
    raw = make(size + CACHE_LINE // itemsize, dtype)
    start = -raw.__array_interface__["data"][0] % CACHE_LINE // itemsize
    return raw[start : start + size]
