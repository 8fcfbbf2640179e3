"""Small array helpers that every layer shares."""

from typing import Any, TypeAlias

import numpy as np
from numpy.typing import NDArray

Array: TypeAlias = NDArray[Any]


def frozen(array: Array) -> Array:
    """Return a read-only view, so that immutable values can hand out their arrays."""
    view = array.view()
    view.flags.writeable = False
    return view


def all_finite(floats: Array) -> bool:
    return bool(np.count_nonzero(np.isfinite(floats)) == floats.size)  # `all` starts up slower.


def magnitude(integers: Array) -> int:
    """Return the largest absolute value, as a Python int."""
    if 0 < integers.size < 64:
        return int(max(map(abs, integers.ravel().tolist())))
    return max(-int(integers.min()), int(integers.max())) if integers.size else 0
