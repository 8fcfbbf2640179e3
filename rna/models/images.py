"""Grey and colour images as patterns for complex and quaternion memories.

An image's values are floats from 0 to 1, or integers from 0 to 255. Decoding gives floats.
"""

from __future__ import annotations

from typing import Any

import numpy as np

from rna._base.arrays import Array
from rna._base.errors import NetworkError
from rna._base.limits import require_count
from rna.activations import roots_of_unity
from rna.activations.hypercomplex import MAX_ROOTS

MAX_BITS = 8


def encode_grey(images: Any, phases: int) -> Array:
    """Return each pixel as a root of unity: level j of `phases` becomes exp(2πi·j/phases).

    >>> encode_grey([0.0, 0.3, 1.0], 4).tolist()
    [(1+0j), 1j, -1j]
    """
    count = _read_phases(phases)
    roots = roots_of_unity(count)(np.exp(2j * np.pi * np.arange(count) / count))
    return np.asarray(roots[_levels(images, count)])


def decode_grey(states: Any, phases: int) -> Array:
    """Undo `encode_grey`."""
    count = _read_phases(phases)
    return np.asarray(np.rint(np.angle(states) * count / (2 * np.pi)) % count / (count - 1))


def _read_phases(phases: int) -> int:
    if (count := require_count(phases, "phases", 2)) > MAX_ROOTS:
        raise NetworkError(f"phases is {count:,}; the limit is {MAX_ROOTS:,}.")
    return count


def encode_colour(images: Any, bits: int = 1) -> Array:
    """Return each pixel (r, g, b) as `bits` quaternions, one for each binary digit of its channels.

    The i, j and k of a quaternion are the three digits as ±1, and its real part is their product.

    >>> encode_colour([[1.0, 0.0, 0.0]]).tolist()
    [[[1, 1, -1, -1]]]
    """
    if (bits := require_count(bits, "bits", 1)) > MAX_BITS:
        raise NetworkError(f"bits is {bits}; the limit is {MAX_BITS} for each channel.")
    levels = _levels(images, 2**bits)
    if levels.shape[-1:] != (3,):
        raise NetworkError(
            f"Colour images have a last axis of red, green and blue, not the shape {levels.shape}. "
            "Drop an alpha channel with images[..., :3]."
        )
    digits = 2 * (levels[..., None, :] >> np.arange(bits)[::-1, None] & 1) - 1
    return np.concatenate([digits.prod(axis=-1, keepdims=True), digits], axis=-1)


def decode_colour(states: Any) -> Array:
    """Undo `encode_colour`."""
    array = np.asarray(states)
    if array.ndim < 2 or array.shape[-1] != 4 or array.shape[-2] > MAX_BITS:
        raise NetworkError(f"Encoded colours end in axes (bits, 4), not the shape {array.shape}.")
    values = 2 ** np.arange(array.shape[-2])[::-1]
    return np.asarray(values @ (array[..., 1:] > 0) / values.sum())


def _levels(images: Any, count: int) -> Array:
    """Round each value to the nearest of `count` evenly spaced levels."""
    try:
        array = np.asarray(images)
        values = array.astype(float, casting="same_kind")
    except (TypeError, ValueError):
        raise NetworkError("The images must be arrays of real numbers, all of one shape.") from None
    white = 255 if array.dtype.kind in "iu" else 1
    if (wrong := ~((values >= 0) & (values <= white))).any():
        raise NetworkError(
            f"The images hold {array[wrong][0]} at {tuple(np.argwhere(wrong)[0].tolist())}. Scale "
            "them to floats from 0 to 1, or integers from 0 to 255."
        )
    # Levels 0 … count − 1 would all read as nearly black.
    if white == 255 and array.dtype != np.uint8 and 0 < values.max(initial=0) < min(count, 128):
        raise NetworkError(
            f"The images are integers up to {array.max()}, and integers are read from 0 to 255. "
            "Divide by the value of white, or convert them to uint8 if they are that dark."
        )
    return np.asarray(np.rint(values / white * (count - 1)), np.int64)
