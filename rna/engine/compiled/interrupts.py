"""Keeps Ctrl-C and fork from leaving Numba's compiler locked for good.

Python raises KeyboardInterrupt wherever it happens to be. Just after the compiler's lock is taken,
that would block every later compilation on another thread; in a callback from LLVM, it is lost.
"""

from __future__ import annotations

import os
from collections.abc import Callable
from typing import Any

from numba.core import event
from numba.core.compiler_lock import global_compiler_lock

from rna._base.interrupts import postponing_interrupts

if hasattr(os, "register_at_fork"):
    # A child has no other threads, so none may hold the lock when it is made.
    os.register_at_fork(
        before=global_compiler_lock.acquire,
        after_in_parent=global_compiler_lock.release,
        after_in_child=global_compiler_lock.release,
    )


class _BeforeEachPass(event.Listener):  # type: ignore[misc]
    def __init__(self, action: Callable[[], None]) -> None:
        self.action = action

    def on_start(self, _: Any) -> None:
        self.action()

    def on_end(self, _: Any) -> None:
        pass


def compile_safely(compile_: Callable[[Any], Any], signature: Any) -> Any:
    """Return compile_(signature), which Ctrl-C ends only between two of the compiler's passes."""
    with (
        postponing_interrupts() as deliver,
        event.install_listener("numba:run_pass", _BeforeEachPass(deliver)),
    ):
        return compile_(signature)
