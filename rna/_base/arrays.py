"""Small array helpers that every layer shares."""

from typing import Any, TypeAlias

from numpy.typing import NDArray

Array: TypeAlias = NDArray[Any]


def frozen(array: Array) -> Array:
    """Return a read-only view, so that immutable values can hand out their arrays."""
    view = array.view()
    view.flags.writeable = False
    return view


def magnitude(integers: Array) -> int:
    """Return the largest absolute value, as a Python int."""
    if 0 < integers.size < 64:
        return int(max(map(abs, integers.ravel().tolist())))
    return max(-int(integers.min()), int(integers.max())) if integers.size else 0
