"""Runs a function of one number on a whole array, where that provably gives the same values.

The function never sees the array. It gets a stand-in that can only pass through operations in which
each entry depends on that entry alone, so no value can learn of another, or of how many there are.
"""

from __future__ import annotations

import numbers
import time
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from functools import partial, partialmethod
from types import FunctionType
from typing import Any, NoReturn

import numpy as np
from numpy.lib.mixins import NDArrayOperatorsMixin

from rna._base.arrays import Array
from rna.engine.threads import share

# The methods that NumPy's numbers have and Python's lack, of those that act value by value.
_METHODS = ("astype", "clip", "round")
# Functions besides ufuncs, and what each argument is: a (v)alue for each entry, a (l)ist of such
# values, or a (t)able.
_FUNCTIONS: dict[Any, str] = {
    **dict.fromkeys((np.real, np.imag, np.angle, np.sinc, np.nan_to_num), "v"),
    **dict.fromkeys((np.zeros_like, np.ones_like), "v"),
    **dict.fromkeys((np.where, np.clip), "vvv"),
    **dict.fromkeys((np.round, np.around, np.digitize), "vt"),
    np.isclose: "vv",
    np.select: "llv",
    np.interp: "vtt",
    np.polyval: "tv",
}
_KEYWORDS = {"a_min", "a_max", "min", "max", "decimals", "default", "left", "right", "atol", "rtol"}
_ARRAY_MAKERS = {"array", "asarray", "asanyarray"}
# Python's truth values are integers, and NumPy's are not: only here do the two act alike.
_ON_TRUTHS = {np.logical_and, np.logical_or, np.logical_xor, np.logical_not, np.multiply}
_ON_TRUTHS |= {np.bitwise_and, np.bitwise_or, np.bitwise_xor, np.equal, np.not_equal}
# Where NumPy's operators give an infinity or nan, Python's raise or give a complex number.
_PARTIAL = {np.divide, np.floor_divide, np.remainder, np.power}
_NUMPY_VALUES = (np.integer, np.ndarray)
_SAMPLE = 2**13
_WORTH_SHARING_SECONDS = 1e-3


def on_one(function: Callable[[Any], Any], a: Any) -> Any:
    """Return function(a), also if it was written for arrays. NumPy's integers do not wrap in it.

    >>> on_one(lambda x: x.clip(0), -1.5), on_one(lambda x: np.maximum(x, 0) ** 2, 2**32)
    (np.float64(0.0), 18446744073709551616)
    """
    try:
        output = function(a)
    except (AttributeError, OverflowError) as error:
        wants_method = getattr(error, "name", None) in _METHODS
        if wants_method and isinstance(a, float | complex):
            return function(np.asarray(a)[()])
        if (exact := _without_wrapping(function, a)) is None:
            raise
        return exact
    if isinstance(output, _NUMPY_VALUES) and output.dtype.kind == "i":
        exact = _without_wrapping(function, a)
        return output if exact is None else exact
    return output


def _without_wrapping(function: Callable[[Any], Any], a: Any) -> Any:
    """Return function(a) for an integer, worked out on Python's integers alone; or None."""
    outputs = on_all(function, np.array([a], object)) if type(a) is int else None
    return None if outputs is None else outputs.item()


def on_all(function: Callable[[Any], Any], values: Array) -> Array | None:
    """Return function(v) for each v of a flat array, or None if it needs single values.

    >>> on_all(lambda x: np.maximum(x, 0) ** 2, np.array([-1.0, 3.0])).tolist()
    [0.0, 9.0]
    >>> on_all(lambda x: x / np.abs(x).max(), np.array([-1.0, 3.0])) is None
    True
    """
    call = _Call(_as_python_would(values, values))
    try:
        result = _keeping_stand_ins(function)(_Each(call.values, call))
    except Exception:  # Whatever is wrong shows again, with its node, value by value.
        return None
    if call.was_refused:  # The function caught a refusal, and went on in another way.
        return None
    if type(result) is _Each:
        return result._entries
    return np.full(len(values), result) if isinstance(result, int | float | complex) else None


def _as_python_would(entries: Array, argument: Array) -> Array:
    """Widen to Python's numbers: to objects if the argument's are, else to floats. Neither wrap."""
    if entries.dtype == bool:
        return entries
    if argument.dtype.hasobject:
        return entries.astype(object, copy=False)
    wide = np.complex128 if entries.dtype.kind == "c" else np.float64
    return entries.astype(wide, casting="safe", copy=False)


@dataclass(slots=True)
class _Call:
    values: Array
    was_refused: bool = False


class _Each(NDArrayOperatorsMixin):
    """Every entry of an array, posing as one number, or if `is_boxed` as an array of no axes."""

    def __init__(self, entries: Array, call: _Call, is_boxed: bool = False) -> None:
        self._entries, self._call, self._is_boxed = entries, call, is_boxed

    def _refuse(self, *_: Any, **__: Any) -> NoReturn:
        self._call.was_refused = True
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
                return _Each(_as_python_would(entries, self._call.values), self._call)
        except Exception:  # On a single number it may yet work, or fail for some values only.
            pass
        self._refuse()

    def __array_ufunc__(self, ufunc: Any, method: str, *inputs: Any, **options: Any) -> _Each:
        if method != "__call__" or options or ufunc.signature or ufunc.nout != 1:
            self._refuse()
        return self._applied(ufunc, inputs, "v" * ufunc.nin, {})

    def __array_function__(self, function: Any, _: Any, inputs: Any, options: Any) -> _Each:
        # Its result has the type of its input, which is certain only for the argument itself.
        if function is np.piecewise and self._entries is self._call.values and not options:
            return self._applied(partial(_piecewise, inputs[2:]), inputs[:2], "vl", {})
        if function not in _FUNCTIONS or options.keys() - _KEYWORDS:
            self._refuse()
        return self._applied(function, inputs, _FUNCTIONS[function], options)

    def __bool__(self) -> bool:
        return bool(self._entries[0]) if len(self._entries) == 1 else self._refuse()

    def conjugate(self) -> Any:
        return np.conjugate(self)

    def clip(self, *bounds: Any, **options: Any) -> _Each:
        return self._applied(np.ndarray.clip, (self, *bounds), "vvv", options)

    def round(self, *places: Any, **options: Any) -> _Each:
        return self._applied(np.round, (self, *places), "vt", options)

    def astype(self, dtype: Any) -> _Each:
        # In a narrower type, what follows would round or wrap.
        if np.dtype(dtype) not in (bool, int, float, complex):
            self._refuse()
        return self._applied(partial(np.asarray, dtype=dtype), (self,), "v", {})

    def _class(self) -> type:
        """Answer `isinstance` as a single value would, which is known only for the argument."""
        if self._is_boxed or self._entries is not self._call.values:
            self._refuse()
        return type(self._entries.item(0))

    def _in_place(self, operator: str, other: Any) -> Any:
        """`x += 1` rebinds a number, where it would overwrite an array."""
        return self._refuse() if self._is_boxed else getattr(self, operator)(other)

    real, imag, __class__ = property(np.real), property(np.imag), property(_class)
    __getattr__ = __array__ = __hash__ = __repr__ = __format__ = _refuse
    __float__ = __complex__ = __int__ = __round__ = __floor__ = __ceil__ = __trunc__ = _refuse


for _name in ("add", "sub", "mul", "truediv", "floordiv", "mod", "pow", "and", "or", "xor"):
    setattr(_Each, f"__i{_name}__", partialmethod(_Each._in_place, f"__{_name}__"))


class _Numpy:
    """NumPy, except that making an array of a stand-in gives a stand-in."""

    def __getattr__(self, name: str) -> Any:
        member = getattr(np, name)
        return partial(_boxed, member) if name in _ARRAY_MAKERS else member


def _boxed(make: Callable[..., Array], x: Any, dtype: Any = None, **options: Any) -> Any:
    if type(x) is not _Each or options:
        return make(x, dtype, **options)
    return _Each((x if dtype is None else x.astype(dtype))._entries, x._call, is_boxed=True)


def _keeping_stand_ins(function: Callable[[Any], Any]) -> Callable[[Any], Any]:
    """Return a copy that calls `_Numpy`, since `np.asarray` offers its argument no say."""
    if type(function) is not FunctionType or _ARRAY_MAKERS.isdisjoint(function.__code__.co_names):
        return function
    code, names = function.__code__, function.__globals__
    names = names | {name: _Numpy() for name in code.co_names if names.get(name) is np}
    copy = FunctionType(code, names, None, function.__defaults__, function.__closure__)
    copy.__kwdefaults__ = function.__kwdefaults__
    return copy


def _piecewise(rest: Sequence[Any], x: Array, conditions: list[Any]) -> Array:
    (pieces,) = rest

    def on_some(piece: Callable[[Any], Any], values: Array) -> Array:
        if (outputs := on_all(piece, values)) is None:
            raise TypeError("a piece needs single numbers")
        return outputs

    masks = [np.broadcast_to(condition, x.shape) for condition in conditions]
    return np.piecewise(
        x, masks, [partial(on_some, p) if callable(p) else _operand(p) for p in pieces]
    )


def _operand(argument: Any, role: str = "v") -> Any:
    if type(argument) is _Each and role == "v":
        return argument._entries
    if role == "l" and type(argument) in (list, tuple):
        return [_operand(item) for item in argument]
    argument = argument[()] if type(argument) is np.ndarray else argument
    is_table = role == "t" and np.asarray(argument).ndim <= 1
    is_constant = argument is None or isinstance(argument, numbers.Number | np.bool_)
    if is_table or (is_constant and role == "v"):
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
