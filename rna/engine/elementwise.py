"""Runs a function of one number on a whole array, where that provably gives the same values.

The function never sees the array. It gets a stand-in that can only pass through operations in which
each entry depends on that entry alone, so no value can learn of another, or of how many there are.
"""

from __future__ import annotations

import numbers
import time
from collections.abc import Callable, Mapping, Sequence
from typing import Any, NoReturn

import numpy as np
from numpy.lib.mixins import NDArrayOperatorsMixin

from rna._base.arrays import Array
from rna.engine.threads import share

# Functions besides ufuncs, and what each argument is: a (v)alue for each entry, or a (t)able.
_FUNCTIONS: dict[Any, str] = {
    **dict.fromkeys((np.real, np.imag, np.angle, np.sinc, np.nan_to_num), "v"),
    **dict.fromkeys((np.zeros_like, np.ones_like), "v"),
    **dict.fromkeys((np.where, np.clip), "vvv"),
    **dict.fromkeys((np.round, np.around), "vt"),
    np.interp: "vtt",
    np.polyval: "tv",
}
_KEYWORDS = {"a_min", "a_max", "min", "max", "decimals"}
# Python's truth values are integers, and NumPy's are not: only here do the two act alike.
_ON_TRUTHS = {np.logical_and, np.logical_or, np.logical_xor, np.logical_not, np.multiply}
_ON_TRUTHS |= {np.bitwise_and, np.bitwise_or, np.bitwise_xor, np.equal, np.not_equal}
# Where NumPy's operators give an infinity or nan, Python's raise or give a complex number.
_PARTIAL = {np.divide, np.floor_divide, np.remainder, np.power}
_SAMPLE = 2**13
_WORTH_SHARING_SECONDS = 1e-3


def on_all(function: Callable[[Any], Any], values: Array) -> Array | None:
    """Return function(v) for each v of a flat array of floats, or None if it needs single values.

    >>> on_all(lambda x: np.maximum(x, 0) ** 2, np.array([-1.0, 3.0])).tolist()
    [0.0, 9.0]
    >>> on_all(lambda x: x / np.abs(x).max(), np.array([-1.0, 3.0])) is None
    True
    """
    refusals: list[None] = []
    try:
        result = function(_Each(_as_python_would(values), refusals))
    except Exception:  # Whatever is wrong shows again, with its node, value by value.
        return None
    if refusals:  # The function caught a refusal, and went on in another way.
        return None
    if type(result) is _Each:
        return result._entries
    return np.full(len(values), result) if isinstance(result, int | float | complex) else None


def _as_python_would(entries: Array) -> Array:
    """Widen to the precision of Python's floats. Integers become floats too, which cannot wrap."""
    if entries.dtype == bool:
        return entries
    wide = np.complex128 if entries.dtype.kind == "c" else np.float64
    return entries.astype(wide, casting="safe", copy=False)


class _Each(NDArrayOperatorsMixin):
    """Every entry of an array, posing as one number."""

    def __init__(self, entries: Array, refusals: list[None]) -> None:
        self._entries, self._refusals = entries, refusals

    def _refuse(self, *_: Any, **__: Any) -> NoReturn:
        self._refusals.append(None)
        raise TypeError("this needs a single number")

    def _applied(
        self,
        operation: Callable[..., Any],
        arguments: Sequence[Any],
        roles: str,
        options: Mapping[str, Any],
    ) -> _Each:
        try:
            operands = [_operand(a, roles[place]) for place, a in enumerate(arguments)]
            if isinstance(operation, np.ufunc):
                entries = _ufunc_of(operation, operands, len(self._entries))
            else:
                entries = operation(*operands, **{k: _operand(a) for k, a in options.items()})
            if entries.shape == self._entries.shape:
                return _Each(_as_python_would(entries), self._refusals)
        except Exception:  # On a single number it may yet work, or fail for some values only.
            pass
        self._refuse()

    def __array_ufunc__(self, ufunc: Any, method: str, *inputs: Any, **options: Any) -> _Each:
        if method != "__call__" or options or ufunc.signature or ufunc.nout != 1:
            self._refuse()
        return self._applied(ufunc, inputs, "v" * ufunc.nin, {})

    def __array_function__(self, function: Any, _: Any, inputs: Any, options: Any) -> _Each:
        if function not in _FUNCTIONS or options.keys() - _KEYWORDS:
            self._refuse()
        return self._applied(function, inputs, _FUNCTIONS[function], options)

    def conjugate(self) -> Any:
        return np.conjugate(self)

    real, imag = property(np.real), property(np.imag)
    # `isinstance` asks for the class, by which a function could tell this from a number.
    __class__ = property(_refuse)
    __getattr__ = __array__ = __bool__ = __hash__ = __repr__ = __format__ = _refuse
    __float__ = __complex__ = __int__ = __round__ = __floor__ = __ceil__ = __trunc__ = _refuse


# `x += 1` rebinds a number, where it would overwrite an array.
for _name in ("add", "sub", "mul", "truediv", "floordiv", "mod", "pow", "and", "or", "xor"):
    setattr(_Each, f"__i{_name}__", getattr(_Each, f"__{_name}__"))


def _operand(argument: Any, role: str = "v") -> Any:
    if type(argument) is _Each and role == "v":
        return argument._entries
    argument = argument[()] if type(argument) is np.ndarray else argument
    is_table = role == "t" and np.asarray(argument).ndim <= 1
    if is_table or argument is None or isinstance(argument, numbers.Number | np.bool_):
        return argument
    raise TypeError("one entry would meet several values")


def _ufunc_of(ufunc: np.ufunc, operands: list[Any], size: int) -> Array:
    if ufunc not in _ON_TRUTHS and all(np.asarray(a).dtype == bool for a in operands):
        raise TypeError("Python and NumPy differ on this")
    trouble: Any = "raise" if ufunc in _PARTIAL else "ignore"

    def on(part: slice, out: Array | None = None) -> Any:
        with np.errstate(all=trouble, under="ignore"):
            return ufunc(*(a[part] if isinstance(a, np.ndarray) else a for a in operands), out=out)

    if size < 16 * _SAMPLE:
        return np.asarray(on(slice(None)))
    # Ufuncs differ widely in cost, and threads repay only the dear ones.
    began, sample = time.perf_counter(), on(slice(_SAMPLE))
    seconds = (time.perf_counter() - began) * size / _SAMPLE
    if seconds < _WORTH_SHARING_SECONDS or sample.dtype.hasobject:
        return np.asarray(on(slice(None)))
    entries = np.empty(size, sample.dtype)
    share(lambda first, last: on(slice(first, last), entries[first:last]), size, seconds)
    return entries
