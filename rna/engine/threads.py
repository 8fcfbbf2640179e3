"""Threads for kernels that release the GIL.

Numba's own parallel loops do not survive a fork or a call from several threads; this pool does.
"""

from __future__ import annotations

import os
from collections.abc import Callable
from functools import cache
from itertools import pairwise
from typing import TYPE_CHECKING, Any, TypeVar

import numpy as np

from rna._base.arrays import Array

if TYPE_CHECKING:
    from concurrent.futures import ThreadPoolExecutor

T = TypeVar("T")

# Shorter work is over before a second thread has woken.
WORTH_SHARING_SECONDS = 2e-4
_WORTH_SHARING_ITEMS = 2**20


def thread_count() -> int:
    """Return RNA_THREADS, or else the number of cores that this process may use."""
    if (setting := os.environ.get("RNA_THREADS", "")).isdigit():
        return max(int(setting), 1)
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1


@cache
def _pool(process: int, workers: int) -> ThreadPoolExecutor:
    from concurrent.futures import ThreadPoolExecutor

    # Keyed by process, since a forked child inherits the pool without its threads.
    return ThreadPoolExecutor(workers, thread_name_prefix="rna")


def share(work: Callable[[int, int], T], count: int, seconds: float) -> list[T]:
    """Call work(first, last) on parts of range(count), side by side if `seconds` is worth it."""
    threads = thread_count() if seconds > WORTH_SHARING_SECONDS else 1
    parts = min(threads, count, 1 + int(seconds / WORTH_SHARING_SECONDS))
    if parts <= 1:
        return [work(0, count)]
    own, *others = pairwise(count * part // parts for part in range(parts + 1))
    futures = [_pool(os.getpid(), threads - 1).submit(work, *part) for part in others]
    try:
        first = work(*own)
    finally:
        for future in futures:
            future.exception()  # Waits, and raises nothing of the work's.
    return [first, *(future.result() for future in futures)]


def converted(array: Array, dtype: Any) -> Array:
    """Return `array.astype(dtype, copy=False)`, on all threads if the array is large."""
    if array.size < _WORTH_SHARING_ITEMS or array.dtype == dtype or not array.flags.c_contiguous:
        return array.astype(dtype, copy=False)
    result = np.empty(array.shape, dtype)
    source, target = array.reshape(-1), result.reshape(-1)

    def copy(first: int, last: int) -> None:
        target[first:last] = source[first:last]

    share(copy, array.size, 3e-10 * array.size)
    return result
